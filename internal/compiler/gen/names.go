package gen

import (
	"fmt"
	"go/ast"
	"go/scanner"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/front"
	"github.com/gantry-go/gantry/internal/compiler/source"
)

// names are those of a package in any of its builds and tests.
type names map[string]owner

// An owner is what has a name.
type owner struct {
	at       token.Pos
	what     string // set if gantry gen declares it
	written  bool   // it is a type that an earlier file declares
	imported bool   // it is only the name of an import, which another import may have too
}

func (n names) declared(name string) bool {
	o, ok := n[name]
	return ok && !o.imported
}

func (n names) collect(p *source.Package) {
	for _, f := range slices.Concat(p.Files, p.Excluded(), p.Tests()) {
		if f.Name.Name != p.Name || source.BuildLine(f) == "//go:build ignore" {
			continue
		}
		for _, spec := range f.Imports {
			name := path.Base(strings.Trim(spec.Path.Value, "\"`"))
			obj := p.Info.PkgNameOf(spec)
			if obj != nil {
				name = obj.Name()
			} else if spec.Name != nil {
				name = spec.Name.Name
			}
			brought := []string{name}
			if name == "." && obj != nil {
				brought = slices.DeleteFunc(obj.Imported().Scope().Names(), func(name string) bool { return !token.IsExported(name) })
			}
			for _, name := range brought {
				if _, ok := n[name]; !ok {
					n[name] = owner{at: spec.Pos(), imported: true}
				}
			}
		}
		for _, id := range topLevel(f) {
			if !n.declared(id.Name) {
				n[id.Name] = owner{at: id.Pos()}
			}
		}
	}
}

func topLevel(f *ast.File) (ids []*ast.Ident) {
	ast.Inspect(f, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			if n.Recv == nil {
				ids = append(ids, n.Name)
			}
		case *ast.TypeSpec:
			ids = append(ids, n.Name)
		case *ast.ValueSpec:
			ids = append(ids, n.Names...)
		}
		return false
	})
	return ids
}

// checkNames refuses what would keep the generated file from compiling.
func (u *unit) checkNames() (refusals scanner.ErrorList) {
	refuse := func(at token.Pos, format string, args ...any) {
		refusals.Add(u.pkg.Fset().Position(at), fmt.Sprintf(format, args...))
	}
	claim := func(name, what string, at token.Pos) {
		if o, ok := u.names[name]; o.what != "" {
			refuse(at, "%s is already %s; rename this kernel", name, o.what)
		} else if ok {
			refuse(o.at, "gantry gen declares %s as %s; rename this one", name, what)
		}
		u.names[name] = owner{at: at, what: what}
	}
	predeclared := func(name string) {
		if u.names.declared(name) {
			refuse(u.names[name].at, "the code that gantry gen writes needs Go's own %s, which this hides; rename it", name)
		}
	}
	u.names.collect(u.pkg)
	u.survey()
	claim(u.program, "the package's *gantry.Program", token.NoPos)
	for _, name := range append(u.builtins(), "error", "string") {
		predeclared(name)
	}
	launcher := func(fn *types.Func, group bool) {
		claim(launcherName(fn.Name()), "the launcher of "+fn.Name(), fn.Pos())
		needs := []string{"error", fn.Name()} // of the names outside the launcher
		if group {
			needs = append(needs, "int")
			predeclared("int")
			predeclared("true")
		}
		for _, t := range mirrored(fn) {
			if name := u.mirrorNames[t.Obj()]; u.names[name].what != mirrorOwner(t) {
				claim(name, mirrorOwner(t), fn.Pos())
			}
		}
		for _, v := range slices.Collect(fn.Signature().Params().Variables())[1:] {
			for _, part := range front.Parts(v.Type()) {
				spelled := []types.Type{part.Type}
				if slice, ok := part.Type.Underlying().(*types.Slice); ok {
					spelled = append(spelled, slice.Elem())
				} else if !part.Whole {
					spelled = append(spelled, part.Type.Underlying())
				}
				if obj := unnameable(u.pkg, spelled...); obj != nil {
					refuse(v.Pos(), "a launcher cannot name %s.%s, which is part of this parameter's type; use a type that this package can write out", obj.Pkg().Name(), obj.Name())
				}
				for _, obj := range front.Mentioned(spelled...) {
					if obj.Parent() == types.Universe {
						predeclared(obj.Name())
					}
					if obj.Parent() == types.Universe || obj.Parent() == u.pkg.Types.Scope() {
						needs = append(needs, obj.Name())
					}
				}
			}
		}
		for p := range fn.Signature().TypeParams().TypeParams() {
			if name := p.Obj().Name(); slices.Contains(needs, name) {
				refuse(p.Obj().Pos(), "the launcher needs the %s that this type parameter hides; rename it", name)
			}
		}
	}
	for _, k := range u.kernels {
		if k.Decl.TypeArgs == nil {
			launcher(k.Func, k.Group != [3]int{})
			continue
		}
		predeclared(strconv.FormatBool(k.Exact))
		for _, obj := range front.Mentioned(k.Decl.TypeArgs...) {
			if obj.Parent() == types.Universe {
				predeclared(obj.Name())
			}
		}
	}
	for _, d := range u.generics {
		launcher(u.pkg.Info.Defs[d.Func.Name].(*types.Func), d.Group != [3]int{} || d.GroupText != nil)
	}
	return refusals
}
