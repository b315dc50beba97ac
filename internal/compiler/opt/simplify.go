package opt

import (
	"cmp"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// A simplifier rebuilds a kernel from top to bottom, using all that it has
// learnt on the way to each instruction.
type simplifier struct {
	*analysis.Ranges
	k *ir.Kernel
	b ir.Builder

	narrows   bool
	unrolling unrolling
	unrolled  bool
	inMemory  map[*ir.Memory]bool // see analysis.IndexedByData

	replaced analysis.Scoped[*ir.Instr, *ir.Instr]
	consts   analysis.Scoped[constant, *ir.Instr]
	joins    map[*ir.Instr]*join       // by block or loop
	loops    map[loopVar]trend         // from round to round
	assigned map[*ir.Var]analysis.Span // all that each variable is set to
	setBy    map[*ir.Var]*join         // the last that has listed each variable
	dead     bool                      // control cannot get here

	// These hold at the current instruction.
	values analysis.Scoped[*ir.Var, *ir.Instr]
	exprs  analysis.Scoped[expr, *ir.Instr]
}

// An expr is what a pure instruction computes. It has no padding, so it is hashed in one step.
type expr struct {
	kind int64 // the Op, the Type and the Width
	imm  int64
	mem  *ir.Memory
	args [3]*ir.Instr
}

func exprOf(in *ir.Instr) expr {
	e := expr{kind: int64(in.Op) | int64(in.Type)<<8 | int64(in.Width)<<24, imm: in.Imm, mem: in.Mem}
	copy(e.args[:], in.Args)
	return e
}

type constant struct {
	typ, imm int64
	mem      *ir.Memory
}

// A join gathers the values that variables have on the ways out of a statement.
type join struct {
	vars   []*ir.Var // those that the statement sets
	values []*ir.Instr
	spans  []analysis.Span
	ways   int
}

//go:noinline
func newSimplifier(k *ir.Kernel, limits analysis.Limits) *simplifier {
	return &simplifier{
		Ranges: analysis.NewRanges(k.Group, limits), k: k, loops: map[loopVar]trend{},
		setBy:    map[*ir.Var]*join{},
		joins:    map[*ir.Instr]*join{},
		assigned: map[*ir.Var]analysis.Span{},
	}
}

// run makes one round. It keeps only its loops from the last, and the room in its maps.
func (s *simplifier) run() {
	s.Restart()
	s.values.Clear()
	s.exprs.Clear()
	s.replaced.Clear()
	clear(s.joins)
	clear(s.assigned)
	s.dead, s.unrolled = false, false
	s.k.Body = s.b.Nested(func() { s.list(s.k.Body) })
}

func (s *simplifier) list(list []*ir.Instr) {
	s.b.List = slices.Grow(s.b.List, len(list))
	for _, in := range list {
		if s.dead {
			return
		}
		s.b.Pos = in.Pos
		for i, a := range in.Args {
			in.Args[i] = s.operand(a)
		}
		if result := s.instr(in); result != in && result != nil {
			s.replaced.Set(in, result)
		}
	}
}

// operand returns the best form of a value that is known here.
func (s *simplifier) operand(a *ir.Instr) *ir.Instr {
	if !a.IsConst() {
		a = cmp.Or(s.replaced.Get(a), a)
	}
	if a.IsConst() {
		return s.intern(a)
	}
	if c, ok := s.Constant(a); ok {
		return s.constant(a.Type, c)
	}
	return a
}

// intern makes equal constants the same instruction.
func (s *simplifier) intern(c *ir.Instr) *ir.Instr {
	e := constant{int64(c.Type), c.Imm, c.Mem}
	if same := s.consts.Get(e); same != nil {
		return same
	}
	s.consts.Set(e, c)
	return c
}

func (s *simplifier) constant(t ir.Type, x int64) *ir.Instr {
	if same := s.consts.Get(constant{typ: int64(t), imm: x}); same != nil {
		return same
	}
	return s.intern(ir.Const(t, x))
}

func (s *simplifier) instr(in *ir.Instr) *ir.Instr {
	switch op := in.Op; {
	case op.IsPure():
		return s.pure(in)
	case op.IsAccess():
		return s.access(in)
	case op == ir.OpGet:
		if v := s.values.Get(in.Var); v != nil {
			return v
		}
		s.values.Set(in.Var, s.define(in, analysis.OfType(in)))
		return in
	case op == ir.OpSet:
		if x := in.Args[0]; x.Type == ir.I64 {
			s.assigned[in.Var] = s.assigned[in.Var].Union(s.Span(x))
		}
		if s.values.Get(in.Var) != in.Args[0] {
			s.values.Set(in.Var, s.b.Add(in).Args[0])
		}
	case op == ir.OpCheck:
		if cond := in.Args[0]; !cond.IsConst() || cond.Imm == 0 {
			s.b.Add(in)
			s.Assume(cond, true)
		}
	case op == ir.OpIf:
		s.branch(in)
	case op == ir.OpBlock:
		j := s.open(in)
		in.Body = s.nested(func() { s.list(in.Body); s.arrive(j) })
		j.forget(in)
		s.close(in, j)
	case op == ir.OpLoop:
		s.loop(in)
	case op == ir.OpBreak, op == ir.OpReturn:
		if op == ir.OpBreak {
			s.arrive(s.joins[in.Target])
		}
		s.b.Add(in)
		s.dead = true
	default:
		return s.define(in, analysis.OfType(in))
	}
	return nil
}

// define appends a value that lies within r.
func (s *simplifier) define(in *ir.Instr, r analysis.Span) *ir.Instr {
	s.Define(in, r)
	return s.b.Add(in)
}

// op returns the simplest form of a new pure instruction.
//
//go:noinline
func (s *simplifier) op(op ir.Op, t ir.Type, args ...*ir.Instr) *ir.Instr {
	return s.pure(&ir.Instr{Op: op, Type: t, Args: args})
}

func (s *simplifier) pure(in *ir.Instr) *ir.Instr {
	if in.Op == ir.OpPack { // an expr has no room for its operands
		return s.define(in, analysis.OfType(in))
	}
	if x, ok := ir.FoldBits(in.Op, in.Type, in.Args); ok {
		return s.constant(in.Type, x)
	}
	// Narrowing rewrites operands too, and must not go over shared ones twice.
	if in.Op == ir.OpNarrow && s.narrows {
		if same := s.exprs.Get(exprOf(in)); same != nil {
			return s.operand(same)
		}
	}
	if r := s.rewrite(in); r != nil {
		s.exprs.Set(exprOf(in), r)
		return s.operand(r)
	}
	r := s.OfResult(in)
	if in.Type.IsInt() && r.Lo == r.Hi {
		return s.constant(in.Type, r.Lo)
	}
	e := exprOf(in)
	if same := s.exprs.Get(e); same != nil {
		if in.Type.IsInt() {
			s.Confine(same, r)
		}
		return s.operand(same)
	}
	if s.narrows {
		if n := s.narrowed(in, r); n != nil {
			return n
		}
	}
	s.exprs.Set(e, in)
	return s.define(in, r)
}

func (s *simplifier) access(in *ir.Instr) *ir.Instr {
	if ref := in.Args[len(in.Args)-1]; in.Mem == nil && ref.Op == ir.OpRef && ref.Mem != nil {
		in.Mem, in.Args = ref.Mem, in.Args[:len(in.Args)-1]
		if in.Mem.Space != ir.Global {
			in.Args[0] = s.op(ir.OpNarrow, ir.I32, in.Args[0])
		}
	}
	if in.Op == ir.OpLoad && in.Mem != nil && in.Mem.Space == ir.Table && in.Args[0].IsConst() {
		if at := in.Args[0].Int() + in.Imm; at >= 0 && int(at)+in.Width <= in.Mem.Size {
			var bits int64
			for _, b := range slices.Backward(in.Mem.Data[at:][:in.Width]) {
				bits = bits<<8 | int64(b)
			}
			return s.constant(in.Type, bits)
		}
	}
	return s.define(in, analysis.OfType(in))
}

// nested returns the list that f builds, and forgets what f has learnt.
func (s *simplifier) nested(f func()) []*ir.Instr {
	s.values.Enter()
	s.exprs.Enter()
	s.Enter()
	list := s.b.Nested(f)
	s.values.Leave()
	s.exprs.Leave()
	s.Leave()
	s.dead = false
	return list
}

func (s *simplifier) open(in *ir.Instr) *join {
	j := &join{}
	for x := range ir.Walk([]*ir.Instr{in}) {
		if x.Op == ir.OpSet && s.setBy[x.Var] != j {
			s.setBy[x.Var] = j
			j.vars = append(j.vars, x.Var)
		}
	}
	j.values, j.spans = make([]*ir.Instr, len(j.vars)), make([]analysis.Span, len(j.vars))
	s.joins[in] = j
	return j
}

func (s *simplifier) arrive(j *join) {
	if s.dead {
		return
	}
	for i, v := range j.vars {
		value, r := s.values.Get(v), analysis.Whole(v.Type)
		if value != nil {
			r = s.Span(value)
		}
		if j.ways == 0 {
			j.values[i], j.spans[i] = value, r
		} else if j.spans[i] = j.spans[i].Union(r); j.values[i] != value {
			j.values[i] = nil
		}
	}
	j.ways++
}

// forget drops the values that the statement computes, which nothing after it can see.
func (j *join) forget(statement *ir.Instr) {
	agreed := map[*ir.Instr]bool{}
	for _, value := range j.values {
		if value != nil && !value.IsConst() {
			agreed[value] = true
		}
	}
	if len(agreed) == 0 {
		return
	}
	for in := range ir.Walk([]*ir.Instr{statement}) {
		if in.Type != ir.Void {
			delete(agreed, in)
		}
	}
	for i, value := range j.values {
		if value != nil && !value.IsConst() && !agreed[value] {
			j.values[i] = nil
		}
	}
}

// close appends a statement, and goes on with what all its ways out agree on.
func (s *simplifier) close(in *ir.Instr, j *join) {
	s.b.Add(in)
	s.b.Pos = in.Pos
	if s.dead = j.ways == 0; s.dead {
		return
	}
	for i, v := range j.vars {
		if value := j.values[i]; value != nil {
			s.values.Set(v, value)
		} else {
			s.reload(v, j.spans[i])
		}
	}
}

// reload forgets the value of v, except that it lies within r.
func (s *simplifier) reload(v *ir.Var, r analysis.Span) {
	if !v.Type.IsInt() || r == analysis.Whole(v.Type) {
		s.values.Set(v, nil)
		return
	}
	s.values.Set(v, s.define(&ir.Instr{Op: ir.OpGet, Type: v.Type, Var: v}, r))
}

func (s *simplifier) branch(in *ir.Instr) {
	cond := in.Args[0]
	if cond.IsConst() {
		if cond.Imm == 0 {
			in.Body = in.Else
		}
		s.list(in.Body)
		return
	}
	if ir.Leaves(in.Else) && !ir.Leaves(in.Body) || len(in.Body) == 0 {
		cond = s.op(ir.OpNot, ir.Bool, cond)
		in.Args[0], in.Body, in.Else = cond, in.Else, in.Body
	}
	if first := in.Body; len(first) > 0 && first[0].Op == ir.OpCheck && first[0].Args[0].Is(0) {
		// A panic under a condition is a check, which later code can rely on.
		first[0].Args[0] = s.op(ir.OpNot, ir.Bool, cond)
		s.list(append(first[:1:1], in.Else...))
		return
	}
	if ir.Leaves(in.Body) {
		// The other arm moves out, so that what it learns lasts.
		rest := in.Else
		in.Body, in.Else = s.nested(func() { s.Assume(cond, true); s.list(in.Body) }), nil
		s.b.Add(in)
		s.Assume(cond, false)
		s.list(rest)
		return
	}
	j := s.open(in)
	in.Body = s.nested(func() { s.Assume(cond, true); s.list(in.Body); s.arrive(j) })
	in.Else = s.nested(func() { s.Assume(cond, false); s.list(in.Else); s.arrive(j) })
	j.forget(in)
	s.close(in, j)
}
