package gen

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/format"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/front"
)

// What generated code names, Go's compiler keeps up to date, even in a program that
// is deployed without its source. This file writes those names.

// name returns what the generated file calls a package-level object.
func (w *writer) name(obj types.Object) string {
	if p := obj.Pkg(); p != w.pkg.Types {
		return w.importAs(p.Path(), p.Name()) + "." + obj.Name()
	}
	return obj.Name()
}

// groupField spells a group's sizes where it can, so that the host follows an edit
// of their constants, as it does in the kernel's body.
func (w *writer) groupField(d front.Decl) string {
	group, written := front.GroupOf(w.pkg, d)
	if group == [3]int{} {
		return ""
	}
	sizes := [3]any{group[0], group[1], group[2]}
	for i, size := range written {
		if size.Spelled {
			sizes[i] = "int(" + w.spell(size) + ")"
		}
	}
	return fmt.Sprintf(" Group: [3]int{%v, %v, %v},", sizes[:]...)
}

// spell writes a size with the generated file's imports. It uses up its syntax.
func (w *writer) spell(size front.Size) string {
	var rename func(ast.Node) bool
	rename = func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			ast.Inspect(n.X, rename)
			return false
		case *ast.Ident:
			if p, ok := size.Uses[n].(*types.PkgName); ok {
				n.Name = w.importAs(p.Imported().Path(), p.Imported().Name())
			} else if front.IsPackageLevel(size.Uses[n]) {
				n.Name = w.name(size.Uses[n])
			}
		}
		return true
	}
	ast.Inspect(size.Expr, rename)
	var text strings.Builder
	_ = format.Node(&text, token.NewFileSet(), size.Expr) // it prints any expression
	return text.String()
}

// tables names the variables that the kernels have copies of.
func (w *writer) tables() string {
	var b strings.Builder
	for _, k := range w.kernels {
		for _, v := range k.Tables {
			fmt.Fprintf(&b, "%s.TableOf(%q, %q, &%s),\n", w.devimage(), k.Name, v.Pkg().Name()+"."+v.Name(), w.name(v))
		}
	}
	return b.String()
}

// constants compares the kernels' constants with the values that they have now.
func (w *writer) constants() string {
	all := map[string]*types.Const{}
	for _, k := range w.kernels {
		for _, c := range k.Constants {
			all[c.Pkg().Path()+"."+c.Name()] = c
		}
	}
	var b strings.Builder
	for _, key := range slices.Sorted(maps.Keys(all)) {
		name, value := w.name(all[key]), literal(all[key].Val())
		if wide := widening(all[key]); wide != "" {
			name = wide + "(" + name + ")"
		}
		fmt.Fprintf(&b, "%q: %s == %s,\n", key, name, value)
	}
	return b.String()
}

// widening returns the type in which to compare a constant, if its value would
// overflow its own on a platform of 32 bits.
func widening(c *types.Const) string {
	switch t, _ := c.Type().Underlying().(*types.Basic); {
	case t.Info()&types.IsInteger == 0 || constant.BitLen(c.Val()) < 32:
	case t.Kind() == types.Int:
		return "int64"
	case t.Kind() == types.Uint || t.Kind() == types.Uintptr:
		return "uint64"
	}
	return ""
}

// literal returns an expression that has exactly a value.
func literal(v constant.Value) string {
	switch v.Kind() {
	case constant.Complex:
		return "(" + literal(constant.Real(v)) + ")+(" + literal(constant.Imag(v)) + ")*1i"
	case constant.Float:
		near, _ := constant.Float64Val(v)
		short := strconv.FormatFloat(near, 'g', -1, 64)
		if constant.Compare(v, token.EQL, constant.MakeFromLiteral(short, token.FLOAT, 0)) {
			return short
		}
		exact := v.ExactString()
		if strings.Contains(exact, "x") {
			return exact
		}
		return strings.Replace(exact, "/", ".0/", 1) + ".0" // Go limits the digits of an integer
	}
	return v.ExactString()
}

// builtins lists the predeclared names in the sizes and comparisons of this file.
func (u *unit) builtins() (names []string) {
	decls := slices.Clone(u.generics)
	for _, k := range u.kernels {
		if k.Decl.TypeArgs == nil {
			decls = append(decls, k.Decl)
		}
		for _, c := range k.Constants {
			if c.Val().Kind() == constant.Bool {
				names = append(names, literal(c.Val()))
			} else if wide := widening(c); wide != "" {
				names = append(names, wide)
			}
		}
	}
	for _, d := range decls {
		_, sizes := front.GroupOf(u.pkg, d)
		for _, size := range sizes {
			for _, obj := range size.Uses {
				if size.Spelled && obj.Parent() == types.Universe {
					names = append(names, obj.Name())
				}
			}
		}
	}
	return names
}
