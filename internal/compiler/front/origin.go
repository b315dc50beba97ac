package front

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/compiler/marks"
	"github.com/gantry-go/gantry/internal/compiler/source"
)

// dependOn marks a declaration that the kernel is made from, and the constants,
// types and variables that it names. A function counts only once it is called.
func (b *builder) dependOn(obj types.Object) {
	if b.depends[obj] {
		return
	}
	b.depends[obj] = true
	p, node := b.declaration(obj)
	if node == nil || isLibrary(p) {
		return
	}
	mark, idents := b.markOf(p, obj)
	if idents != nil {
		b.marks[p] = append(b.marks[p], mark)
	}
	for _, id := range idents {
		b.dependOnName(p, fileAt(p, obj.Pos()), p.Info.Uses[id])
	}
}

// dependOnName marks what a name in a file of p stands for.
func (b *builder) dependOnName(p *source.Package, file *ast.File, used types.Object) {
	if path := hiddenImport(b.marksOf(p, file), used); path != "" {
		b.marks[p] = append(b.marks[p], stored.Mark{Name: marks.ImportName(path)})
	}
	switch used.(type) {
	case nil, *types.Func, *types.PkgName:
	default:
		if used.Parent() == types.Universe {
			b.marks[p] = append(b.marks[p], stored.Mark{Name: used.Name(), Absent: true})
		} else if IsPackageLevel(used) {
			b.dependOn(used)
		}
	}
}

// dependOnGroup makes a kernel's first marks. The generated Go repeats the text of
// the group, with its imports, and holds the value of each size that it cannot spell.
func (b *builder) dependOnGroup(fn *types.Func, sizes []Size) {
	p := b.frame.pkg
	file := fileAt(p, fn.Pos())
	d, _ := b.declOf(p, fn)
	b.marks[p] = append(b.marks[p], stored.Mark{Name: marks.GroupName(d.Name), Sum: d.Group})
	for _, size := range sizes {
		for _, used := range size.Uses {
			if !size.Spelled {
				b.dependOnName(p, file, used)
			} else if path := hiddenImport(b.marksOf(p, file), used); path != "" {
				b.marks[p] = append(b.marks[p], stored.Mark{Name: marks.ImportName(path)})
			}
		}
	}
	for _, all := range b.marks {
		for i := range all {
			all[i].Copied = true
		}
	}
	for _, size := range sizes {
		for _, used := range size.Uses {
			b.dependOnName(p, file, used)
		}
	}
}

// IsPackageLevel reports whether an object, which may be nil, is declared in a package's scope.
func IsPackageLevel(obj types.Object) bool {
	return obj != nil && obj.Pkg() != nil && obj.Parent() == obj.Pkg().Scope()
}

func fileAt(p *source.Package, at token.Pos) *ast.File {
	return p.Files[slices.IndexFunc(p.Files, func(f *ast.File) bool { return f.FileStart <= at && at <= f.FileEnd })]
}

// hiddenImport returns the path of the import through which a file uses an object, if
// its tokens do not tell: the import has a dot, or its package is not named like its folder.
func hiddenImport(file *marks.File, used types.Object) string {
	if name, ok := used.(*types.PkgName); ok {
		if path := name.Imported().Path(); !slices.Contains(file.Imports, [2]string{name.Name(), path}) {
			return path
		}
	} else if IsPackageLevel(used) && slices.Contains(file.Imports, [2]string{".", used.Pkg().Path()}) {
		return used.Pkg().Path()
	}
	return ""
}

func (t *Translator) marksOf(p *source.Package, file *ast.File) *marks.File {
	if t.marks[file] == nil {
		t.marks[file] = marks.Read(p.Text(file))
	}
	return t.marks[file]
}

// declOf returns what the tokens tell of an object, if it is a package-level declaration.
func (t *Translator) declOf(p *source.Package, obj types.Object) (marks.Decl, bool) {
	file := fileAt(p, obj.Pos())
	for _, d := range t.marksOf(p, file).Decls {
		if file.FileStart+token.Pos(d.At) == obj.Pos() {
			return d, true
		}
	}
	return marks.Decl{}, false
}

// markOf returns the mark of a package-level declaration, and the identifiers
// that give it its meaning. Any other object has none.
func (t *Translator) markOf(p *source.Package, obj types.Object) (mark stored.Mark, idents []*ast.Ident) {
	d, ok := t.declOf(p, obj)
	if !ok {
		return mark, nil
	}
	file := fileAt(p, obj.Pos())
	ast.Inspect(file, func(n ast.Node) bool {
		if n == nil || n.End() <= file.FileStart+token.Pos(d.First) || n.Pos() > file.FileStart+token.Pos(d.Last) {
			return false
		}
		if id, ok := n.(*ast.Ident); ok {
			idents = append(idents, id)
		}
		return true
	})
	return stored.Mark{Name: d.Name, Sum: d.Sum}, idents
}

// dependOnPromotion marks that the types on the way to a promoted method lack one of that name.
func (b *builder) dependOnPromotion(t types.Type, path []int, method string) {
	for _, i := range path[:len(path)-1] {
		if is[*types.Pointer](t) {
			t = elem(t)
		}
		if named, ok := types.Unalias(t).(*types.Named); ok {
			if p := b.byPath[named.Obj().Pkg().Path()]; !isLibrary(p) {
				b.marks[p] = append(b.marks[p], stored.Mark{Name: named.Obj().Name() + "." + method, Absent: true})
			}
		}
		t = t.Underlying().(*types.Struct).Field(i).Type()
	}
}

func (b *builder) sources() (all []stored.Source) {
	for _, p := range slices.SortedFunc(maps.Keys(b.marks), func(p, q *source.Package) int { return cmp.Compare(p.Path, q.Path) }) {
		slices.SortStableFunc(b.marks[p], func(m, n stored.Mark) int { return cmp.Or(cmp.Compare(m.Name, n.Name), cmp.Compare(m.Sum, n.Sum)) })
		// Of two that are alike, a Copied one came first.
		distinct := slices.CompactFunc(b.marks[p], func(m, n stored.Mark) bool { return m.Name == n.Name && m.Sum == n.Sum })
		all = append(all, stored.Source{Module: p.Module(), Package: p.Path, Marks: distinct})
	}
	return all
}

// layoutOf describes a parameter's type as marks.LayoutOf does.
func layoutOf(t types.Type) string {
	if types.Unalias(t).String() == marks.BFloat16 {
		return marks.BFloat16
	}
	switch u := t.Underlying().(type) {
	case *types.Slice:
		return "[]" + layoutOf(u.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", u.Len(), layoutOf(u.Elem()))
	case *types.Struct:
		var fields []string
		for v := range u.Fields() {
			fields = append(fields, v.Name()+" "+layoutOf(v.Type()))
		}
		return "{" + strings.Join(fields, ";") + "}"
	}
	return types.Typ[t.Underlying().(*types.Basic).Kind()].Name()
}
