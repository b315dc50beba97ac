package front

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// count builds a loop over the integers from 0 up to n.
func (b *builder) count(n *ir.Instr, signed bool, body func(i, end *ir.Instr)) {
	b.Count(n, leaf{signed: signed}.pick(ir.OpLeS, ir.OpLeU), body)
}

// enterLoop makes what is declared from here on new in each trip.
func (b *builder) enterLoop() (leave func()) {
	b.loop = &loop{outer: b.loop}
	return func() { b.loop = b.loop.outer }
}

func (b *builder) loopBody(body *ast.BlockStmt, label string, end *ir.Instr) {
	b.Block(func(next *ir.Instr) {
		b.withTarget(target{label: label, end: end, next: next}, func() { b.stmts(body.List) })
	})
}

func (b *builder) forStmt(s *ast.ForStmt, label string) {
	b.stmt(s.Init, "")
	defer b.enterLoop()()
	// Each trip has its own copy of these, which starts as the last one ended.
	if init, ok := s.Init.(*ast.AssignStmt); ok && init.Tok == token.DEFINE {
		for _, name := range init.Lhs {
			if v := b.frame.vars[b.info().Defs[name.(*ast.Ident)]]; v.ref != nil {
				b.lives[v.ref.Mem] = life{born: b.loop, keeps: b.loop.outer}
			}
		}
	}
	b.Loop(func(end *ir.Instr) {
		if s.Cond != nil {
			b.BreakIf(b.Op(ir.OpNot, b.evaluate(s.Cond).x()), end)
		}
		b.loopBody(s.Body, label, end)
		b.stmt(s.Post, "")
	})
}

func iterationVariables(s *ast.RangeStmt) (lhs []ast.Expr) {
	if s.Key != nil {
		lhs = append(lhs, s.Key)
	}
	if id, _ := s.Value.(*ast.Ident); s.Value != nil && (id == nil || id.Name != "_") {
		lhs = append(lhs, s.Value)
	}
	return lhs
}

func (b *builder) rangeStmt(s *ast.RangeStmt, label string) {
	if is[*types.Signature](b.typeOf(s.X)) {
		b.rangeOverFunc(s, label)
		return
	}
	lhs := iterationVariables(s)
	n, element := b.ranged(s, len(lhs) == 2)
	defer b.enterLoop()()
	b.count(n.x(), isSigned(n.typ), func(i, end *ir.Instr) {
		if s.Tok == token.ASSIGN {
			b.hoist(lhs...)
		}
		values := []value{scalarOf(n.typ, i)}
		if len(lhs) == 2 {
			values = append(values, b.load(element(i)))
		}
		b.assign(lhs, values)
		b.loopBody(s.Body, label, end)
		b.move(s.Pos())
	})
}

// ranged evaluates the operand of range, as far as Go does. It returns the
// number of trips and, if they are wanted, a way to the elements.
func (b *builder) ranged(s *ast.RangeStmt, wanted bool) (n value, element func(i *ir.Instr) place) {
	e, t, integer := s.X, b.typeOf(s.X), types.Typ[types.Int]
	b.move(e.Pos())
	// Go's compiler evaluates the operand for a second variable, even a blank one.
	if b.shape(t); s.Value == nil && b.hasConstantLength(e) {
		return scalarOf(integer, arrayLength(t)), nil
	}
	b.hoist(e)
	switch {
	case has(t, types.IsInteger):
		return b.expr(e), nil
	case is[*types.Slice](t):
		v := b.expr(e)
		return scalarOf(integer, v.length()), func(i *ir.Instr) place { return b.element(v.target(), i) }
	case !wanted:
		b.touch(e)
		return scalarOf(integer, arrayLength(t)), nil
	}
	v := b.expr(e)
	var array func() place
	switch {
	case is[*types.Pointer](t):
		array = func() place { return b.deref(v) }
	case v.at != nil:
		array = func() place { return *v.at }
	default:
		copied := b.spill("ranged", v)
		array = func() place { return copied }
	}
	return scalarOf(integer, arrayLength(t)), func(i *ir.Instr) place {
		start, _ := first(array())
		return b.element(start, i)
	}
}

// hasConstantLength reports whether len(e) is a constant, so that Go does not
// evaluate e for it: e is an array or a pointer to one, and makes no call.
func (b *builder) hasConstantLength(e ast.Expr) bool {
	t := b.info().TypeOf(e) // a type parameter does not count
	constant := is[*types.Array](t) || is[*types.Pointer](t)
	ast.Inspect(e, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			return false
		case *ast.CallExpr:
			if b.constantOf(n) != nil {
				return false
			}
			constant = constant && b.info().Types[n.Fun].IsType()
		case *ast.UnaryExpr:
			constant = constant && n.Op != token.ARROW
		}
		return constant
	})
	return constant
}

// touch evaluates a hoisted array, or a pointer to one, for its faults alone.
func (b *builder) touch(e ast.Expr) {
	if is[*types.Array](b.typeOf(e)) {
		b.place(e)
	} else {
		b.expr(e)
	}
}

// arrayLength returns the length of an array, or of the one that t points to.
func arrayLength(t types.Type) *ir.Instr {
	if is[*types.Pointer](t) {
		t = elem(t)
	}
	_, n := first(place{typ: t})
	return n
}
