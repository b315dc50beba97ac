package front

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// hoist evaluates, from left to right, the calls and the other operations in the
// expressions whose order Go fixes. Variables are then read after all of them:
// the language leaves that open, and it is what the host's compiler does.
func (b *builder) hoist(exprs ...ast.Expr) {
	whole := true
	part := func(e ast.Expr, values func() []value) { // its refusal does not hide those of the others
		whole = b.attempt(e, func() { b.frame.hoisted[e] = values() }) && whole
	}
	for _, root := range exprs {
		if root == nil {
			continue
		}
		ast.Inspect(root, func(n ast.Node) bool {
			e, ok := n.(ast.Expr)
			if tv := b.info().Types[e]; !ok || tv.Value != nil || tv.IsType() {
				return false
			}
			switch e := e.(type) {
			case *ast.FuncLit:
				return false
			case *ast.CallExpr:
				if !b.info().Types[e.Fun].IsType() {
					part(e, func() []value { return b.callExpr(e) })
					return false
				}
			case *ast.SliceExpr:
				part(e, func() []value { return []value{b.slice(e)} })
				return false
			case *ast.BinaryExpr:
				if e.Op == token.LAND || e.Op == token.LOR {
					part(e, func() []value { return []value{b.shortCircuit(e)} })
					return false
				}
			}
			return true
		})
	}
	if !whole {
		panic(refusal{})
	}
}

// evaluate returns the value of an expression that has not been hoisted.
func (b *builder) evaluate(e ast.Expr) value {
	b.hoist(e)
	return b.expr(e)
}

// exprs returns the values of a hoisted list, which may be one call with several results.
func (b *builder) exprs(list []ast.Expr) []value {
	var values []value
	for _, e := range list {
		if results, ok := b.frame.hoisted[ast.Unparen(e)]; ok {
			values = append(values, results...)
		} else {
			values = append(values, b.expr(e))
		}
	}
	return values
}

// expr returns the value of a hoisted expression.
func (b *builder) expr(e ast.Expr) value {
	e = ast.Unparen(e)
	if results, ok := b.frame.hoisted[e]; ok {
		return results[0]
	}
	b.move(e.Pos())
	if c := b.constantOf(e); c != nil {
		return b.constant(c, b.typeOf(e))
	}
	if b.info().Types[e].IsNil() {
		return value{typ: types.Typ[types.UntypedNil]}
	}
	t := b.typeOf(e)
	if is[*types.Signature](t) {
		return value{typ: t, fn: b.functionOf(e)}
	}
	switch e := e.(type) {
	case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr, *ast.StarExpr:
		return b.load(b.place(e))
	case *ast.CompositeLit:
		return b.composite(e, t)
	case *ast.CallExpr:
		if c := b.constantOf(e.Args[0]); c != nil && has(t, types.IsNumeric) {
			return b.constant(c, t) // to a type parameter
		} else if c != nil && is[*types.Slice](t) && b.shape(elem(t)).size == 1 {
			return sliceOver(t, b.spill("text", b.own(b.stringTable(constant.StringVal(c)))))
		}
		return b.convert(b.expr(e.Args[0]), t)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return pointerTo(t, b.place(e.X))
		}
		return b.unary(e.Op, b.expr(e.X))
	case *ast.BinaryExpr:
		return b.binaryExpr(e, t)
	}
	b.refuse("a kernel cannot use interfaces or type assertions; use a concrete type, or a type parameter")
	return value{}
}

// constantOf returns the value of a constant expression, or nil.
func (b *builder) constantOf(e ast.Expr) constant.Value {
	// Package math then takes its portable path, whatever machine gen runs on.
	if id, ok := e.(*ast.Ident); ok && b.frame.pkg.Path == "math" && strings.HasPrefix(id.Name, "haveArch") {
		return constant.MakeBool(false)
	}
	return b.info().Types[e].Value
}

func (b *builder) constant(c constant.Value, t types.Type) value {
	v := value{typ: t}
	for i, l := range b.shape(t).leaves {
		var x *ir.Instr
		switch {
		case l.t == ir.Bool:
			x = ir.ConstBool(constant.BoolVal(c))
		case l.t.IsInt():
			n, exact := constant.Int64Val(constant.ToInt(c))
			if !exact {
				u, _ := constant.Uint64Val(constant.ToInt(c))
				n = int64(u)
			}
			x = ir.Const(l.t, n)
		case i == 0:
			x = floatConstant(l.t, constant.Real(c))
		default:
			x = floatConstant(l.t, constant.Imag(c))
		}
		v.parts = append(v.parts, x)
	}
	return v
}

func floatConstant(t ir.Type, c constant.Value) *ir.Instr {
	x, _ := constant.Float64Val(c)
	if t == ir.F32 {
		single, _ := constant.Float32Val(c)
		x = float64(single)
	}
	if x == 0 {
		return ir.Zero(t) // a constant is never -0
	}
	return ir.ConstFloat(t, x)
}

// place returns where a hoisted expression lies. One that is not addressable is copied.
func (b *builder) place(e ast.Expr) place {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		b.move(e.Pos())
		if v, ok := b.info().Uses[e].(*types.Var); ok {
			b.shape(b.typeOf(e))
			return b.variable(v).place
		}
	case *ast.StarExpr:
		pointer := b.expr(e.X)
		b.move(e.Pos())
		return b.deref(pointer)
	case *ast.SelectorExpr:
		if sel := b.info().Selections[e]; sel != nil {
			p := b.place(e.X)
			b.move(e.Sel.Pos())
			return b.selectPath(p, sel.Index())
		}
		return b.place(e.Sel)
	case *ast.IndexExpr:
		start, length, _ := b.row(e.X)
		i := b.index(e.Index)
		b.move(e.Lbrack)
		b.check(b.Op(ir.OpLtU, i, length), "index out of range")
		return b.element(start, i)
	}
	return b.spill("value", b.expr(e))
}

// selectPath follows field indices, through any pointers on the way.
func (b *builder) selectPath(p place, path []int) place {
	for _, i := range path {
		if is[*types.Pointer](p.typ) {
			p = b.deref(b.load(p))
		}
		p = b.field(p, i)
	}
	return p
}

// row returns the elements of what is indexed or sliced.
func (b *builder) row(e ast.Expr) (start place, length, capacity *ir.Instr) {
	switch t := b.typeOf(e); {
	case b.constantOf(e) != nil:
		start, length = first(b.stringTable(constant.StringVal(b.constantOf(e))))
	case is[*types.Array](t):
		start, length = first(b.place(e))
	case is[*types.Pointer](t):
		start, length = first(b.deref(b.expr(e)))
	default:
		b.move(e.Pos())
		b.shape(t)
		v := b.expr(e)
		return v.target(), v.length(), v.capacity()
	}
	return start, length, length
}

// index returns an integer of any type as an I64.
func (b *builder) index(e ast.Expr) *ir.Instr {
	if c := b.constantOf(e); c != nil {
		return b.constant(c, types.Typ[types.Int]).x()
	}
	return b.convert(b.expr(e), types.Typ[types.Int]).x()
}

func (b *builder) slice(e *ast.SliceExpr) value {
	b.move(e.Pos())
	b.shape(b.typeOf(e))
	b.hoist(e.X, e.Low, e.High, e.Max)
	start, length, capacity := b.row(e.X)
	bounds := []*ir.Instr{i64(0), length, capacity, capacity}
	for i, bound := range []ast.Expr{e.Low, e.High, e.Max} {
		if bound != nil {
			bounds[i] = b.index(bound)
		}
	}
	b.move(e.Lbrack)
	for i, needed := range []bool{e.Max != nil, e.High != nil, e.Low != nil} {
		if needed {
			b.check(b.Op(ir.OpLeU, bounds[2-i], bounds[3-i]), "slice bounds out of range")
			if i < 2 && !is[*types.Slice](b.typeOf(e.X)) {
				b.List[len(b.List)-1].Imm = ir.OfLength
			}
		}
	}
	// The checks have shown that neither difference is negative.
	rest := func(end *ir.Instr) *ir.Instr { return b.Op(ir.OpMaxS, b.Op(ir.OpSub, end, bounds[0]), i64(0)) }
	return sliceOf(b.typeOf(e), b.element(start, bounds[0]), rest(bounds[1]), rest(bounds[2]))
}

func (b *builder) shortCircuit(e *ast.BinaryExpr) value {
	result := &ir.Var{Name: "cond", Type: ir.Bool}
	left := b.evaluate(e.X).x()
	right := func() { b.Set(result, b.evaluate(e.Y).x()) }
	decided := func() { b.Set(result, left) }
	if e.Op == token.LAND {
		b.If(left, right, decided)
	} else {
		b.If(left, decided, right)
	}
	return scalarOf(b.typeOf(e), b.Get(result))
}

// An entry is an element or a field that a composite literal gives.
type entry struct {
	index int
	expr  ast.Expr
}

// entries returns those of a literal of type t, and one more than the highest index.
func entries(info *types.Info, lit *ast.CompositeLit, t types.Type) (all []entry, length int) {
	index := 0
	for _, e := range lit.Elts {
		if kv, ok := e.(*ast.KeyValueExpr); ok {
			if e = kv.Value; is[*types.Struct](t) {
				for index = 0; t.Underlying().(*types.Struct).Field(index).Name() != kv.Key.(*ast.Ident).Name; {
					index++
				}
			} else {
				n, _ := constant.Int64Val(constant.ToInt(info.Types[kv.Key].Value))
				index = int(n)
			}
		}
		all = append(all, entry{index, e})
		index++
		length = max(length, index)
	}
	return all, length
}

func (b *builder) composite(lit *ast.CompositeLit, t types.Type) value {
	if is[*types.Pointer](t) { // &T is left out in an outer literal
		return pointerTo(t, b.spill("literal", b.composite(lit, elem(t))))
	}
	b.shape(t)
	all, length := entries(b.info(), lit, t)
	stored := t
	if is[*types.Slice](t) {
		stored = types.NewArray(elem(t), int64(length))
	}
	p := b.spill("literal", b.zero(stored))
	for _, e := range all {
		if v := b.expr(e.expr); is[*types.Struct](t) {
			b.store(b.field(p, e.index), v)
		} else {
			start, _ := first(p)
			b.store(b.element(start, i64(e.index)), v)
		}
	}
	if is[*types.Slice](t) {
		return sliceOf(t, p, i64(length), i64(length))
	}
	return b.own(p)
}
