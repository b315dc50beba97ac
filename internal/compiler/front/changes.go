package front

import (
	"go/ast"
	"go/scanner"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/source"
)

// checkTables refuses the tables of the translated kernels that any package in
// sight may change, since devices would go on with the first value.
func (t *Translator) checkTables() (errs scanner.ErrorList) {
	for _, p := range t.packages {
		if p.Info == nil || isLibrary(p) && (!p.Standard() || !t.readsTableOf(p)) {
			continue
		}
		for _, file := range p.Files {
			changes(p.Info, file, func(e ast.Expr, direct bool) {
				v := rootOf(p.Info, e)
				if t.tables[v] == nil || !direct && t.staysInKernel(p, e.Pos(), t.tables[v].hidden) {
					return
				}
				errs = append(errs, t.mayChange(v, e, direct))
			})
		}
	}
	errs = append(errs, t.checkOtherBuilds()...)
	errs.Sort()
	return slices.CompactFunc(errs, func(a, b *scanner.Error) bool { return a.Pos == b.Pos }) // one for each table
}

// checkOtherBuilds refuses a hidden table that may be changed in a file which gen
// does not compile: one for another platform, or a test that imports the kernels.
func (t *Translator) checkOtherBuilds() (errs scanner.ErrorList) {
	others := map[*types.Package][]*ast.File{}
	for v, table := range t.tables {
		if !table.hidden {
			continue
		}
		if _, ok := others[v.Pkg()]; !ok {
			others[v.Pkg()] = t.byPath[v.Pkg().Path()].OtherBuilds(t.root.Path)
		}
		for _, file := range others[v.Pkg()] {
			// With no types, every name that the file does not declare is taken for the table's.
			info := source.NewInfo()
			for _, id := range file.Unresolved {
				if id.Name == v.Name() {
					info.Uses[id] = v
				}
			}
			changes(info, file, func(e ast.Expr, direct bool) {
				if rootOf(info, e) == v {
					errs = append(errs, t.mayChange(v, e, direct))
				}
			})
		}
	}
	return errs
}

func (t *Translator) mayChange(v *types.Var, e ast.Expr, direct bool) *scanner.Error {
	at, how := t.fset.Position(e.Pos()), "writes to it; pass it as a parameter"
	if !direct {
		how = "takes its address and so may write to it; copy it to a local variable there, or pass it as a parameter"
	}
	return t.errorAt(t.tables[v].read, "a kernel can read the package-level variable %s only if it never changes, and %s:%d %s",
		v.Name(), filepath.Base(at.Filename), at.Line, how)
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
// code, whose writes the compiler sees. The host may call the function too, so
// it must not return the address, nor leave that of a hidden table in an argument.
func (t *Translator) staysInKernel(p *source.Package, pos token.Pos, hidden bool) bool {
	fn := enclosingFunc(p, pos)
	if !t.entered[fn] {
		return false
	}
	sig := p.Info.Defs[fn.Name].(*types.Func).Signature()
	if holds(sig.Results(), mayRefer) {
		return false
	}
	takesAddress := func(t types.Type) bool {
		if is[*types.Pointer](t) || is[*types.Slice](t) {
			return holds(elem(t), mayRefer)
		}
		return mayRefer(t)
	}
	// Another instance of a generic function may have code that this one lacks.
	return !hidden || !holds(sig.Params(), takesAddress) && (sig.Recv() == nil || !holds(sig.Recv().Type(), takesAddress)) &&
		sig.TypeParams().Len()+sig.RecvTypeParams().Len() == 0 && !t.panicsWithAddress(p)
}

// panicsWithAddress reports whether kernel code of p gives panic an address, which the host could recover.
func (t *Translator) panicsWithAddress(p *source.Package) bool {
	isAddress := func(t types.Type) bool { return is[*types.Pointer](t) || is[*types.Slice](t) }
	for _, file := range p.Files {
		for n := range ast.Preorder(file) {
			call, ok := n.(*ast.CallExpr)
			if !ok || builtinName(p.Info, call) != "panic" || !t.entered[enclosingFunc(p, call.Pos())] {
				continue
			}
			found := false
			ast.Inspect(call.Args[0], func(n ast.Node) bool {
				e, ok := n.(ast.Expr)
				if ok && p.Info.Types[e].IsValue() && !isMessageLiteral(e) {
					found = found || holds(p.Info.TypeOf(e), isAddress)
					return !is[*types.Basic](p.Info.TypeOf(e))
				}
				return true
			})
			if found {
				return true
			}
		}
	}
	return false
}

// mayRefer reports whether a value of a type that is no array or struct can carry an address.
func mayRefer(t types.Type) bool {
	if param, ok := types.Unalias(t).(*types.TypeParam); ok {
		return !types.Satisfies(param, scalars())
	}
	return !is[*types.Basic](t)
}

// scalars returns the constraint of all numbers and booleans.
func scalars() *types.Interface {
	var terms []*types.Term
	for kind := types.Bool; kind <= types.Complex128; kind++ {
		terms = append(terms, types.NewTerm(true, types.Typ[kind]))
	}
	return types.NewInterfaceType(nil, []types.Type{types.NewUnion(terms)}).Complete()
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
