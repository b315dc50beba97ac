package front

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/source"
)

// constants lists the user's constants that the kernel is made from, if its generated file
// can name them, and only an edit can change them.
func (b *builder) constants() (all []*types.Const) {
	line := "" // of the generated file, as far as this kernel tells
	if b.decl.Package == nil || b.decl.Package == b.root {
		line = source.BuildLine(fileAt(b.root, b.decl.Func.Pos()))
	}
	known := map[types.Object]bool{}
	var varies func(types.Object) bool // between builds
	varies = func(obj types.Object) bool {
		if _, seen := known[obj]; seen || !IsPackageLevel(obj) {
			return known[obj]
		}
		switch p, _ := b.declaration(obj); {
		case isLibrary(p):
			known[obj] = p.Opaque()
		case p.Opaque() || !b.isAlwaysBuilt(obj, line):
			known[obj] = true
		default:
			known[obj] = false // a type may name itself
			_, idents := b.markOf(p, obj)
			known[obj] = slices.ContainsFunc(idents, func(id *ast.Ident) bool { return varies(p.Info.Uses[id]) })
		}
		return known[obj]
	}
	for obj := range b.depends {
		c, ok := obj.(*types.Const)
		if !ok {
			continue
		}
		p := b.byPath[c.Pkg().Path()]
		if !isLibrary(p) && (p == b.root || c.Exported() && b.root.MayImport(p.Path)) && c.Val().Kind() != constant.Unknown && !varies(c) {
			all = append(all, c)
		}
	}
	return all
}

// isAlwaysBuilt reports whether a package-level object is in every build of a file with a //go:build line.
func (t *Translator) isAlwaysBuilt(obj types.Object, line string) bool {
	if obj.Pkg() == types.Unsafe {
		return true
	}
	file := fileAt(t.byPath[obj.Pkg().Path()], obj.Pos())
	own := source.BuildLine(file)
	return (own == "" || own == line) && !source.NamesPlatform(t.fset, file)
}
