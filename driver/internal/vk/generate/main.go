// Command generate writes package vk: the commands, structs and constants of the
// registry that package vulkan names, and the types that those need. It runs in
// vk's folder, and reads the registry that .ci/install has fetched.
package main

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func registryFile() string { return testenv.Tools("vulkan", "share", "vulkan", "registry", "vk.xml") }

func main() {
	file := flag.String("registry", registryFile(), "the path of vk.xml")
	flag.Parse()
	w, err := generate(*file, "../../vulkan")
	var source []byte
	if err == nil {
		source, err = w.source()
	}
	if err == nil {
		err = os.WriteFile("vk.gen.go", source, 0o666)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// A writer gathers declarations by their names in C.
type writer struct {
	*registry
	constants, types, funcs map[string]string
	named                   map[string]bool // every identifier of the package that uses the bindings
}

func generate(registryFile, user string) (*writer, error) {
	r, err := readRegistry(registryFile)
	if err != nil {
		return nil, err
	}
	w := &writer{r, map[string]string{}, map[string]string{}, map[string]string{}, map[string]bool{}}
	var used []string
	files, _ := filepath.Glob(filepath.Join(user, "*.go")) // the pattern is sound
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			return nil, err
		}
		for node := range ast.Preorder(file) {
			if s, ok := node.(*ast.SelectorExpr); ok && lastName(s.X) == "vk" {
				used = append(used, s.Sel.Name)
			} else if id, ok := node.(*ast.Ident); ok {
				w.named[id.Name] = true
			}
		}
	}
	for _, name := range used {
		w.use(name)
	}
	return w, nil
}

// lastName returns the name that an expression ends in. The package and the
// driver's table of functions are both called vk.
func lastName(x ast.Expr) string {
	switch x := x.(type) {
	case *ast.Ident:
		return x.Name
	case *ast.SelectorExpr:
		return x.Sel.Name
	}
	return ""
}

func (w *writer) use(name string) {
	if c, ok := w.commands["vk"+name]; ok {
		w.command(name, c)
	} else if _, ok := w.registry.types["Vk"+name]; ok {
		w.goType("Vk" + name)
	} else if c, ok := w.enums[strings.ToLower(name)]; ok {
		w.constants[c.Name] = fmt.Sprintf("%s = %s\n", name, c.Value)
	}
}

var basics = map[string]string{
	"char": "byte", "uint8_t": "byte", "uint16_t": "uint16", "uint32_t": "uint32", "uint64_t": "uint64", "int32_t": "int32",
	"int64_t": "int64", "size_t": "uintptr", "float": "float32", "VkBool32": "uint32", "VkFlags": "uint32", "VkFlags64": "uint64",
	"VkDeviceSize": "uint64", "VkDeviceAddress": "uint64",
}

// goType declares a type of C, and returns its name in Go.
func (w *writer) goType(name string) string {
	t, short := w.registry.types[name], strings.TrimPrefix(name, "Vk")
	switch {
	case basics[name] != "":
		return basics[name]
	case name == "VkResult":
	case t.Category == "enum":
		return "int32"
	case t.Category == "bitmask":
		return basics[t.Type]
	case t.Category == "funcpointer":
		return "dl.Func"
	case t.Category == "handle":
		w.types[name] = fmt.Sprintf("type %s uintptr\n\n", short)
	case t.Category != "struct":
		log.Fatalf("%s is a %q, which has no translation", name, t.Category)
	case w.types[name] == "":
		w.types[name] = "in progress"
		text, typed := "type "+short+" struct {\n", ""
		if t.Members[0].Name == "sType" {
			// This spares every program the struct's function for ==. It has no size, and the alignment of pNext.
			text += "_ [0]func()\n"
		}
		for i := 0; i < len(t.Members); i++ {
			m := t.Members[i]
			if n := w.unnamed(t.Members[i:]); n > 1 && strings.HasPrefix(short, "PhysicalDevice") {
				// Every program would carry a description of each of these fields.
				text += fmt.Sprintf("_ [%d]%s\n", n, w.declared(m))
				i += n - 1
				continue
			}
			text += fieldName(m.Name) + " " + w.declared(m) + "\n"
			if m.Values != "" {
				typed = fmt.Sprintf("// Typed returns a copy that has its SType.\nfunc (s %[1]s) Typed() *%[1]s { s.SType = %s; return &s }\n\n", short, w.value(m.Values))
			}
		}
		w.types[name] = text + "}\n\n" + typed
	}
	return short
}

// unnamed counts the first members that have one type, and that the user never names.
func (w *writer) unnamed(members []declaration) int {
	for i, m := range members {
		if m.Values != "" || w.named[fieldName(m.Name)] || w.declared(m) != w.declared(members[0]) {
			return i
		}
	}
	return len(members)
}

func fieldName(name string) string { return strings.ToUpper(name[:1]) + name[1:] }

func (w *writer) declared(d declaration) string {
	stars := strings.Repeat("*", strings.Count(d.Text, "*"))
	switch _, size, isArray := strings.Cut(d.Text, "["); {
	case d.Type == "void" && stars == "**":
		return "*uintptr"
	case d.Type == "void":
		return "unsafe.Pointer"
	case d.Enum != "":
		return "[" + w.value(d.Enum) + "]" + stars + w.goType(d.Type)
	case isArray:
		return "[" + strings.TrimSpace(size) + stars + w.goType(d.Type)
	}
	return stars + w.goType(d.Type)
}

func (w *writer) command(name string, c command) {
	var params, args []string
	for _, p := range c.Params {
		if p.Type == "VkAllocationCallbacks" {
			args = append(args, "0")
			continue
		}
		arg, t := p.Name, w.declared(p)
		if params = append(params, arg+" "+t); t[0] == '*' {
			arg = "unsafe.Pointer(" + arg + ")"
		}
		args = append(args, "uintptr("+arg+")")
	}
	result, body := "", "f.Raw.%s.Raw(%s)"
	switch {
	case strings.HasPrefix(name, "Cmd"):
		params, body = slices.Insert(params, 0, "batch *dl.Batch"), "batch.Add(f.Raw.%s.Addr, %s)"
	case c.Proto.Type == "VkResult":
		result, body = "error", "return f.Raw.%s.Call(%s)"
	case c.Proto.Type != "void":
		result = w.goType(c.Proto.Type)
		body = "return " + result + "(" + body + ")"
	}
	w.funcs[name] = fmt.Sprintf("func (f *Funcs) %s(%s) %s {\n"+body+"\n}\n\n", name, strings.Join(params, ", "), result, name, strings.Join(args, ", "))
}

func (w *writer) source() ([]byte, error) {
	var b bytes.Buffer
	inOrder := func(m map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(m)) {
			b.WriteString(m[name])
		}
	}
	b.WriteString(`// Code generated by ./generate from the Vulkan registry. DO NOT EDIT.

package vk

import (
"unsafe"

"github.com/gantry-go/gantry/driver/internal/native"
"github.com/gantry-go/gantry/internal/dl"
)

const (
`)
	inOrder(w.constants)
	b.WriteString(")\n\nvar resultNames = map[Result]string{\n")
	for _, e := range slices.SortedFunc(slices.Values(w.results), func(a, b enum) int { return cmp.Compare(a.Name, b.Name) }) {
		fmt.Fprintf(&b, "%s: %q,\n", e.Value, e.Name)
	}
	b.WriteString("}\n\n")
	inOrder(w.types)
	b.WriteString("// Funcs are the commands of one instance.\ntype Funcs struct {\nRaw struct {\n")
	for _, name := range slices.Sorted(maps.Keys(w.funcs)) {
		b.WriteString(name + " native.Func\n")
	}
	b.WriteString("}\n}\n\n")
	inOrder(w.funcs)
	return format.Source(b.Bytes())
}
