package front

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"hash/crc32"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/compiler/source"
)

// asked says where an instance comes from.
func (t *Translator) asked(d Decl) string {
	if d.TypeArgs == nil {
		return ""
	}
	at := t.fset.Position(d.Used)
	return fmt.Sprintf(" (in %s, which %s:%d asks for)", d.Name, filepath.Base(at.Filename), at.Line)
}

// With returns an instance of a generic kernel.
func (d Decl) With(args []types.Type) Decl {
	var names []string
	for _, t := range args {
		names = append(names, types.TypeString(t, (*types.Package).Name))
	}
	d.TypeArgs, d.Name = args, d.Func.Name.Name+"["+strings.Join(names, ",")+"]"
	return d
}

// Instances lists the instances of generic kernels that some files of a checked
// package use, directly or through generic functions and types. The generic kernels
// come by their launchers. Only packages for which reaches is true can use one.
func Instances(p *source.Package, files []*ast.File, generics map[types.Object]Decl, reaches func(*source.Package) bool) []Decl {
	f := finder{builder: New(p).newBuilder(Decl{}), generics: generics, reaches: reaches, seen: map[string]bool{}}
	for _, file := range files {
		ast.Inspect(file, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.FuncDecl:
				fn, ok := p.Info.Defs[n.Name].(*types.Func)
				return ok && fn.Signature().TypeParams() == nil && fn.Signature().RecvTypeParams() == nil
			case *ast.TypeSpec:
				return n.TypeParams == nil
			case *ast.Ident:
				f.visit(&scope{pkg: p}, n, n.Pos())
			}
			return true
		})
	}
	return f.found
}

type finder struct {
	*builder
	generics map[types.Object]Decl
	reaches  func(*source.Package) bool
	seen     map[string]bool
	found    []Decl
}

// visit follows a name, if it instantiates something.
func (f *finder) visit(in *scope, id *ast.Ident, used token.Pos) {
	instance, ok := in.pkg.Info.Instances[id]
	obj := in.pkg.Info.Uses[id]
	if !ok || obj == nil || obj.Pkg() == nil || f.byPath[obj.Pkg().Path()] == nil || !f.reaches(f.byPath[obj.Pkg().Path()]) {
		return
	}
	args := in.concreteList(instance.TypeArgs)
	key := fmt.Sprintf("%p%s", obj, f.identify(nil, &function{typeArgs: args}))
	if f.seen[key] || slices.Contains(args, nil) {
		return
	}
	f.seen[key] = true
	if d, ok := f.generics[obj]; ok {
		d.Used = used
		f.found = append(f.found, d.With(args))
		return
	}
	if generic, ok := obj.Type().(interface{ TypeParams() *types.TypeParamList }); ok {
		f.within(obj, generic.TypeParams(), args, used)
	}
	if named, ok := obj.Type().(*types.Named); ok {
		for method := range named.Methods() {
			f.within(method, method.Signature().RecvTypeParams(), args, used)
		}
	}
}

func (f *finder) within(obj types.Object, params *types.TypeParamList, args []types.Type, used token.Pos) {
	p, node := f.declaration(obj)
	if node == nil || params.Len() != len(args) {
		return
	}
	s := &scope{pkg: p, typeArgs: map[*types.TypeParam]types.Type{}, types: map[types.Type]types.Type{}}
	for i, t := range args {
		s.typeArgs[params.At(i)] = t
	}
	for n := range ast.Preorder(node) {
		if id, ok := n.(*ast.Ident); ok {
			f.visit(s, id, used)
		}
	}
}

// Identity names a generic kernel, with a checksum of all that it uses of its own
// module. So an instance from another version of that is never taken for one of this.
//
// Other modules are left out: the launcher has the identity too, and a user who
// upgrades one of those cannot generate it again. Kernel.Version has them.
func Identity(d Decl) string {
	t, home := New(d.Package), d.Package
	sums := map[types.Object]string{}
	var add func(obj types.Object)
	add = func(obj types.Object) {
		if fn, ok := obj.(*types.Func); ok {
			obj = fn.Origin()
		}
		if _, ok := sums[obj]; ok || obj == nil || obj.Pkg() == nil {
			return
		}
		p, node := t.declaration(obj)
		if node == nil || isLibrary(p) || p.Module() != home.Module() {
			return
		}
		mark, idents := t.markOf(p, obj)
		if idents != nil {
			sums[obj] = fmt.Sprint(strings.TrimPrefix(p.Path, home.Path), mark.Name, mark.Sum)
		}
		for _, id := range idents {
			add(p.Info.Uses[id])
			for arg := range p.Info.Instances[id].TypeArgs.Types() { // its methods are called through a constraint
				for method := range types.NewMethodSet(types.NewPointer(arg)).Methods() {
					if !strings.HasSuffix(t.fset.Position(method.Obj().Pos()).Filename, "_test.go") {
						add(method.Obj())
					}
				}
			}
		}
	}
	add(home.Info.Defs[d.Func.Name])
	_, sizes, _ := t.groupOf(home, d) // header refuses a wrong one
	for _, size := range sizes {
		for _, obj := range size.Uses {
			add(obj)
		}
	}
	return fmt.Sprintf("%s.%s@%08x", home.Path, d.Func.Name.Name, crc32.ChecksumIEEE(fmt.Append(nil, slices.Sorted(maps.Values(sums)))))
}

// Version is a checksum of all the declarations that the kernel was made from.
func (k *Kernel) Version() uint32 {
	var text []byte
	for _, s := range k.Sources {
		for _, m := range s.Marks {
			if !m.Absent {
				text = fmt.Appendln(text, s.Package, m.Name, m.Sum)
			}
		}
	}
	return crc32.ChecksumIEEE(text)
}

// SelfContained reports whether an instance that p holds is made from p's module
// alone, so that no upgrade of another can outdate it.
func SelfContained(p *source.Package, d Decl) bool {
	k, refusals := New(p).translate(d)
	return len(refusals) == 0 && !slices.ContainsFunc(k.Sources, func(s stored.Source) bool { return s.Module != p.Module() })
}
