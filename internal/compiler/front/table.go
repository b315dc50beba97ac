package front

import (
	"go/ast"
	"go/scanner"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/source"
)

// maxTableSize is what every OpenCL device has of constant memory.
const maxTableSize = 64 << 10

// A table is a package-level variable that kernels read as a constant.
type table struct {
	memory *ir.Memory
	read   token.Pos // by a kernel
}

func (b *builder) table(v *types.Var) place {
	if b.tables[v] == nil {
		b.tables[v] = &table{read: b.at, memory: b.tableMemory(v)}
	}
	b.watch(v)
	return place{v.Type(), ir.ConstRef(b.tables[v].memory), i64(0)}
}

// A Table is a package-level variable, and the bytes that a kernel has of it.
type Table struct {
	Var  *types.Var
	Data []byte
}

// watch lists a table for the launcher, because CheckTables sees neither the
// importers of a package nor its tests.
func (b *builder) watch(v *types.Var) {
	pkg := b.byPath[v.Pkg().Path()]
	switch {
	case isLibrary(pkg), pkg != b.root && !v.Exported():
	case !mayImport(b.root.Path, pkg.Path):
		b.refuse("packages out of sight may change %s.%s, and a launcher cannot import it to check; unexport it, and read it through a function", pkg.Name, v.Name())
	case !slices.ContainsFunc(b.k.Tables, func(t Table) bool { return t.Var == v }):
		b.k.Tables = append(b.k.Tables, Table{v, b.tables[v].memory.Data[:b.shape(v.Type()).size]})
	}
}

// mayImport applies the go command's rule for internal packages.
func mayImport(importer, path string) bool {
	i := strings.LastIndex(path+"/", "/internal/")
	return i < 0 || strings.HasPrefix(strings.TrimSuffix(importer, "_test")+"/", path[:i+1])
}

func (b *builder) tableMemory(v *types.Var) *ir.Memory {
	s := b.shape(v.Type())
	pkg, node := b.declaration(v)
	spec, ok := node.(*ast.ValueSpec)
	switch {
	case s.local || !ok:
		b.refuse("a kernel cannot read the package-level variable %s; make it an array of constants, as in [...]T{...}, or pass it as a parameter", v.Name())
	case pkg.Standard() && len(spec.Values) == 0 && s.size > 0: // assembly or the runtime may set it unseen
		b.refuse("the package-level variable %s gets its value at run time; pass it as a parameter", v.Name())
	case s.size > maxTableSize:
		b.refuse("the table %s takes %d bytes, and a table may take %d; pass it in a slice", v.Name(), s.size, maxTableSize)
	}
	b.requireTyped(pkg, spec)
	data := make([]byte, max(s.size, 1))
	if len(spec.Values) > 0 {
		i := slices.IndexFunc(spec.Names, func(name *ast.Ident) bool { return pkg.Info.Defs[name] == v })
		if len(spec.Values) != len(spec.Names) || !b.encode(data, pkg.Info, spec.Values[i], v.Type()) {
			b.refuse("the package-level variable %s gets its value at run time; write it out in constants, or pass it as a parameter", v.Name())
		}
	}
	return &ir.Memory{Name: v.Name(), Space: ir.Table, Size: len(data), Align: s.align, Data: data}
}

// encode writes a constant, or a literal of constants, and reports whether e is one.
func (b *builder) encode(data []byte, info *types.Info, e ast.Expr, t types.Type) bool {
	if c := info.Types[e].Value; c != nil {
		for i, x := range b.constant(c, t).parts {
			l := b.shape(t).leaves[i]
			for j := range l.width {
				data[l.offset+j] = byte(x.Imm >> (8 * j))
			}
		}
		return true
	}
	lit, ok := ast.Unparen(e).(*ast.CompositeLit)
	if !ok {
		return false
	}
	all, _ := entries(info, lit, t)
	for _, entry := range all {
		p := place{typ: t, offset: i64(0)}
		if is[*types.Struct](t) {
			p = b.field(p, entry.index)
		} else {
			start, _ := first(p)
			p = b.element(start, i64(entry.index))
		}
		if !b.encode(data[p.offset.Imm:], info, entry.expr, p.typ) {
			return false
		}
	}
	return true
}

// stringTable returns the bytes of a constant string, for indexing.
func (b *builder) stringTable(s string) place {
	if b.strings[s] == nil {
		data := append([]byte(s), 0)
		b.strings[s] = &ir.Memory{Name: "text", Space: ir.Table, Size: len(data), Align: 1, Data: data}
	}
	return place{types.NewArray(types.Typ[types.Byte], int64(len(s))), ir.ConstRef(b.strings[s]), i64(0)}
}

// rootOf returns the variable that e is, or is an element or a field of, or nil.
func rootOf(info *types.Info, e ast.Expr) *types.Var {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		v, _ := info.Uses[e].(*types.Var)
		return v
	case *ast.IndexExpr:
		return rootOf(info, e.X)
	case *ast.SelectorExpr:
		if id, ok := e.X.(*ast.Ident); ok && info.Selections[e] == nil {
			if _, qualified := info.Uses[id].(*types.PkgName); qualified {
				return rootOf(info, e.Sel)
			}
		}
		return rootOf(info, e.X)
	}
	return nil
}

// CheckTables refuses the tables of the translated kernels that any package in
// sight may change, since devices would go on with the first value.
func (t *Translator) CheckTables() (errs scanner.ErrorList) {
	for _, p := range t.packages {
		if p.Info == nil || isLibrary(p) && (!p.Standard() || !t.readsTableOf(p)) {
			continue
		}
		for _, file := range p.Files {
			changes(p.Info, file, func(e ast.Expr, direct bool) {
				v := rootOf(p.Info, e)
				if t.tables[v] == nil || !direct && t.staysInKernel(p, e.Pos()) {
					return
				}
				at := t.fset.Position(e.Pos())
				how := "%s:%d writes to it; pass it as a parameter"
				if !direct {
					how = "%s:%d takes its address and so may write to it; copy it to a local variable there, or pass it as a parameter"
				}
				errs = append(errs, t.errorAt(t.tables[v].read, "a kernel can read the package-level variable %s only if it never changes, and "+how,
					v.Name(), filepath.Base(at.Filename), at.Line))
			})
		}
	}
	return errs
}

func (t *Translator) readsTableOf(p *source.Package) bool {
	for v := range t.tables {
		if v.Pkg() == p.Types {
			return true
		}
	}
	return false
}

// staysInKernel reports whether an address taken at pos is used only by kernel
// code, whose writes the compiler sees.
func (t *Translator) staysInKernel(p *source.Package, pos token.Pos) bool {
	fn := enclosingFunc(p, pos)
	if !t.inlined[fn] {
		return false
	}
	for v := range p.Info.Defs[fn.Name].(*types.Func).Signature().Results().Variables() {
		if s := t.shapes[v.Type()]; s != nil && s.local || is[*types.Pointer](v.Type()) || is[*types.Slice](v.Type()) {
			return false
		}
	}
	return true
}

// changes reports each expression that a file assigns to, which is direct, or
// takes the address of.
func changes(info *types.Info, file *ast.File, report func(e ast.Expr, direct bool)) {
	onlyRead := map[ast.Expr]bool{}
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.AssignStmt:
			for _, e := range n.Lhs {
				report(e, true)
			}
		case *ast.IncDecStmt:
			report(n.X, true)
		case *ast.RangeStmt:
			onlyRead[n.X] = true
			for _, e := range []ast.Expr{n.Key, n.Value} {
				if e != nil {
					report(e, true)
				}
			}
		case *ast.CallExpr:
			if name := builtinName(info, n); (name == "copy" || name == "append") && len(n.Args) == 2 {
				onlyRead[n.Args[1]] = name == "copy" || n.Ellipsis.IsValid()
			}
		case *ast.UnaryExpr:
			if n.Op == token.AND && !onlyRead[n] {
				report(n.X, false)
			}
		case *ast.SliceExpr:
			if !onlyRead[n] {
				report(n.X, false)
			}
		case *ast.SelectorExpr:
			if sel := info.Selections[n]; sel != nil && sel.Kind() == types.MethodVal &&
				is[*types.Pointer](sel.Obj().(*types.Func).Signature().Recv().Type()) {
				report(n.X, false)
			}
		}
		return true
	})
}
