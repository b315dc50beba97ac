package front

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// A variable is a place, or a function that is known at compile time.
type variable struct {
	place
	fn *function
}

func (b *builder) variable(v *types.Var) variable {
	if found, ok := b.frame.vars[v]; ok {
		return found
	}
	if v.Kind() != types.PackageVar {
		b.refuseAfter("the declaration of %s was not compiled; please report this", v.Name())
	}
	return variable{place: b.table(v)}
}

func (b *builder) declare(obj types.Object, v value) {
	if v = b.assignable(v, b.frame.concrete(obj.Type())); v.fn != nil {
		b.frame.vars[obj] = variable{fn: v.fn}
	} else {
		b.frame.vars[obj] = variable{place: b.spill(obj.Name(), v)}
	}
}

// A target is what break, continue and goto leave, or nil for those that cannot name it.
type target struct {
	label           string
	end, next, jump *ir.Instr
}

func (b *builder) withTarget(t target, body func()) {
	f := b.frame
	f.targets = append(f.targets, t)
	body()
	f.targets = f.targets[:len(f.targets)-1]
}

func (b *builder) stmts(list []ast.Stmt) {
	// A goto leaves a block of all that comes before its label.
	for i, s := range slices.Backward(list) {
		if labelled, ok := s.(*ast.LabeledStmt); ok && i > 0 {
			b.Block(func(end *ir.Instr) {
				b.withTarget(target{label: labelled.Label.Name, jump: end}, func() { b.stmts(list[:i]) })
			})
			list = list[i:]
			break
		}
	}
	for _, s := range list {
		if b.stmt(s, ""); ir.Leaves(b.List) {
			return
		}
	}
}

func (b *builder) stmt(s ast.Stmt, label string) {
	if s != nil && !b.attempt(s, func() { b.statement(s, label) }) && !b.salvaged[s] {
		b.salvaged[s] = true // once, or nested refusals would multiply the work
		b.losesThread = b.losesThread || b.movesThread(s)
		b.salvage(s, label)
	}
}

func (b *builder) statement(s ast.Stmt, label string) {
	b.move(s.Pos())
	switch s := s.(type) {
	case *ast.DeclStmt:
		b.declStmt(s.Decl.(*ast.GenDecl))
		return
	case *ast.AssignStmt:
		b.assignStmt(s)
		return
	}
	if b.frame.caller == nil {
		b.leading = false
	}
	switch s := s.(type) {
	case *ast.EmptyStmt:
	case *ast.BlockStmt:
		b.stmts(s.List)
	case *ast.LabeledStmt:
		b.stmt(s.Stmt, s.Label.Name)
	case *ast.ExprStmt:
		if _, ok := ast.Unparen(s.X).(*ast.CallExpr); !ok {
			b.refuseChannel()
		}
		b.hoist(s.X)
	case *ast.IncDecStmt:
		b.hoist(s.X)
		p, op := b.destination(s.X), token.ADD
		if s.Tok == token.DEC {
			op = token.SUB
		}
		b.store(p, b.binary(op, b.load(p), b.constant(constant.MakeInt64(1), p.typ)))
	case *ast.IfStmt:
		b.ifStmt(s)
	case *ast.SwitchStmt:
		b.switchStmt(s, label)
	case *ast.ForStmt:
		b.forStmt(s, label)
	case *ast.RangeStmt:
		b.rangeStmt(s, label)
	case *ast.BranchStmt:
		b.branchStmt(s)
	case *ast.ReturnStmt:
		b.returnStmt(s)
	case *ast.GoStmt:
		b.refuse("a kernel cannot start a goroutine; launch more items")
	case *ast.DeferStmt:
		b.refuse("a kernel cannot defer; make the call before each return")
	case *ast.TypeSwitchStmt:
		b.refuse("a kernel cannot use interfaces or type switches; switch on a tag field")
	default:
		b.refuseChannel()
	}
}

func (b *builder) returnStmt(s *ast.ReturnStmt) {
	if len(s.Results) == 0 || !b.endsKernel(s) {
		b.hoist(s.Results...)
		b.returnValues(b.exprs(s.Results))
		return
	}
	// The results have been refused, and an error or a string among them would only be so again.
	for _, e := range s.Results {
		if has(b.typeOf(e), types.IsNumeric|types.IsBoolean) {
			b.attempt(e, func() { b.evaluate(e) })
		}
	}
	b.returnValues(nil)
}

// endsKernel reports whether a return statement is the kernel's own.
func (b *builder) endsKernel(s *ast.ReturnStmt) bool {
	if b.frame.scope != b.returning {
		return false
	}
	for n := range ast.Preorder(b.decl.Func.Body) {
		if lit, ok := n.(*ast.FuncLit); ok && lit.Pos() <= s.Pos() && s.Pos() < lit.End() {
			return false
		}
	}
	return true
}

func (b *builder) refuseChannel() { b.shape(types.NewChan(types.SendRecv, types.Typ[types.Int])) }

func (b *builder) declStmt(d *ast.GenDecl) {
	if d.Tok != token.VAR {
		return
	}
	for _, spec := range d.Specs {
		spec := spec.(*ast.ValueSpec)
		b.hoist(spec.Values...)
		values := b.exprs(spec.Values)
		for i, name := range spec.Names {
			b.move(name.Pos())
			if obj := b.info().Defs[name]; values == nil {
				b.declare(obj, b.zero(b.frame.concrete(obj.Type())))
			} else {
				b.declare(obj, values[i])
			}
		}
	}
}

func (b *builder) assignStmt(s *ast.AssignStmt) {
	if s.Tok != token.DEFINE {
		b.hoist(s.Lhs...)
	}
	b.hoist(s.Rhs...)
	if s.Tok == token.ASSIGN || s.Tok == token.DEFINE {
		b.assign(s.Lhs, b.exprs(s.Rhs))
		return
	}
	p := b.destination(s.Lhs[0])
	b.store(p, b.apply(s.Tok-token.ADD_ASSIGN+token.ADD, s.TokPos, b.load(p), s.Rhs[0]))
}

// assign finds all the hoisted destinations first, and then writes from left to right.
func (b *builder) assign(lhs []ast.Expr, values []value) {
	places, checks := make([]place, len(lhs)), make([][]*ir.Instr, len(lhs))
	for i, e := range lhs {
		id, _ := ast.Unparen(e).(*ast.Ident)
		switch {
		case id != nil && id.Name == "_":
		case b.info().Defs[id] != nil:
			b.move(id.Pos())
			b.declare(b.info().Defs[id], values[i])
		default:
			start := len(b.List)
			places[i] = b.destination(e)
			checks[i] = b.takeLastCheck(start)
		}
	}
	for i, p := range places {
		if p.typ != nil {
			b.List = append(b.List, checks[i]...)
			b.store(p, values[i])
		}
	}
}

// takeLastCheck removes and returns the last check from start on, if there is one.
// For a destination it guards only the write, so earlier writes happen even if it fails.
func (b *builder) takeLastCheck(start int) []*ir.Instr {
	for i := len(b.List) - 1; i >= start; i-- {
		if in := b.List[i]; in.Op == ir.OpCheck {
			b.List = slices.Delete(b.List, i, i+1)
			return []*ir.Instr{in}
		} else if !in.Op.IsPure() || in.Op.Divides() {
			break
		}
	}
	return nil
}

// destination returns the place of a hoisted expression that is written.
func (b *builder) destination(e ast.Expr) place {
	b.move(e.Pos())
	b.shape(b.typeOf(e))
	if v := rootOf(b.info(), e); v != nil && v.Kind() == types.PackageVar {
		b.refuse("a kernel cannot write to the package-level variable %s; pass a slice for results", v.Name())
	}
	return b.place(e)
}

func (b *builder) ifStmt(s *ast.IfStmt) {
	b.stmt(s.Init, "")
	then, otherwise := func() { b.stmts(s.Body.List) }, func() { b.stmt(s.Else, "") }
	switch cond := b.evaluate(s.Cond).x(); {
	case !cond.IsConst():
		b.move(s.Cond.Pos())
		b.If(cond, then, otherwise)
	case cond.Imm != 0:
		then()
	default:
		otherwise()
	}
}

func (b *builder) switchStmt(s *ast.SwitchStmt, label string) {
	b.stmt(s.Init, "")
	tag := scalarOf(types.Typ[types.Bool], ir.ConstBool(true))
	if s.Tag != nil {
		tag = b.evaluate(s.Tag)
	}
	b.Block(func(end *ir.Instr) {
		// A clause that falls through is followed by a copy of the next.
		run := func(clauses []ast.Stmt) {
			for _, c := range clauses {
				body := c.(*ast.CaseClause).Body
				b.withTarget(target{label: label, end: end}, func() { b.stmts(body) })
				if !fallsThrough(body) {
					break
				}
			}
			b.Break(end)
		}
		var fallback []ast.Stmt
		for i, c := range s.Body.List {
			if list := c.(*ast.CaseClause).List; list == nil {
				fallback = s.Body.List[i:]
			} else {
				b.If(b.matches(tag, list), func() { run(s.Body.List[i:]) }, nil)
			}
		}
		run(fallback)
	})
}

func fallsThrough(body []ast.Stmt) bool {
	for _, s := range slices.Backward(body) {
		switch s := s.(type) {
		case *ast.EmptyStmt:
			continue
		case *ast.LabeledStmt:
			return fallsThrough([]ast.Stmt{s.Stmt})
		case *ast.BranchStmt:
			return s.Tok == token.FALLTHROUGH
		}
		break
	}
	return false
}

// matches compares a tag with each expression of a case, until one is equal.
func (b *builder) matches(tag value, list []ast.Expr) *ir.Instr {
	found := &ir.Var{Name: "match", Type: ir.Bool}
	b.Set(found, ir.ConstBool(false))
	for _, e := range list {
		b.If(b.Get(found), nil, func() { b.Set(found, b.equal(tag, b.evaluate(e))) })
	}
	return b.Get(found)
}

func (b *builder) branchStmt(s *ast.BranchStmt) {
	for _, t := range slices.Backward(b.frame.targets) {
		left := map[token.Token]*ir.Instr{token.BREAK: t.end, token.CONTINUE: t.next, token.GOTO: t.jump}[s.Tok]
		if left != nil && (s.Label == nil || s.Label.Name == t.label) {
			b.Break(left)
			return
		}
	}
	if b.frame.loop != nil && s.Tok != token.FALLTHROUGH {
		b.escape(s)
	} else if s.Tok == token.GOTO {
		b.refuse("a kernel cannot use goto to jump back; write a for loop")
	}
}
