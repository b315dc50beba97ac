package analysis

import (
	"math"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// Ranges tells what is known of integers and Bools at one point of a kernel. A
// pass moves that point from top to bottom, and tells it of each value that it
// meets and of each condition that then holds.
type Ranges struct {
	group  [3]int
	limits Limits
	spans  Scoped[*ir.Instr, Span]
	bounds Scoped[*ir.Instr, []bound]
}

// NewRanges starts at the top of a kernel with that group size, in a launch
// that keeps the limits.
func NewRanges(group [3]int, limits Limits) *Ranges { return &Ranges{group: group, limits: limits} }

// Restart goes back to the top of the kernel.
func (s *Ranges) Restart() {
	s.spans.Clear()
	s.bounds.Clear()
}

// Enter starts a nested list. Leave forgets all that was learnt in it.
func (s *Ranges) Enter() {
	s.spans.Enter()
	s.bounds.Enter()
}

// Leave ends what Enter began.
func (s *Ranges) Leave() {
	s.spans.Leave()
	s.bounds.Leave()
}

// Define records a new value that lies within r.
func (s *Ranges) Define(x *ir.Instr, r Span) {
	if x.Type.IsInt() && r != Whole(x.Type) {
		s.spans.Set(x, r)
	}
}

// Constant returns the one value that x is known to have here, if any.
func (s *Ranges) Constant(x *ir.Instr) (int64, bool) {
	if !x.Type.IsInt() && x.Type != ir.Bool {
		return 0, false
	}
	r, ok := s.spans.Lookup(x)
	return r.Lo, ok && r.Lo == r.Hi
}

// AtMost records that a new value is never more than another.
func (s *Ranges) AtMost(x, most *ir.Instr) { s.bounds.Set(x, []bound{{most, false}}) }

// A bound is a value that another is at most, or below if it is strict, as
// signed integers.
type bound struct {
	value  *ir.Instr
	strict bool
}

// Confine records that x lies within r. A contradiction means that control never
// gets here, and is left out so that spans are never empty.
func (s *Ranges) Confine(x *ir.Instr, r Span) {
	old := s.Span(x)
	if r = (Span{max(r.Lo, old.Lo), min(r.Hi, old.Hi)}); r.Lo > r.Hi || r == old {
		return
	}
	s.spans.Set(x, r)
	if x.Op == ir.OpExtendS {
		s.Confine(x.Args[0], r)
	}
}

// A Fact says that a Bool has a value.
type Fact struct {
	Cond  *ir.Instr
	Value bool
}

// Splits reports whether a fact is just some others, about its operands.
func (f Fact) Splits() bool {
	return f.Cond.Op == ir.OpNot || f.Cond.Op == ir.OpAnd && f.Value || f.Cond.Op == ir.OpOr && !f.Value
}

// Implied returns a fact and all that it splits into, each once however they are shared.
func Implied(cond *ir.Instr, value bool) (all []Fact) {
	seen := map[Fact]bool{}
	var visit func(f Fact)
	visit = func(f Fact) {
		if seen[f] {
			return
		}
		if seen[f], all = true, append(all, f); f.Splits() {
			for _, a := range f.Cond.Args {
				visit(Fact{a, f.Value != (f.Cond.Op == ir.OpNot)})
			}
		}
	}
	visit(Fact{cond, value})
	return all
}

// Assume records that a Bool has the given value from here on.
func (s *Ranges) Assume(cond *ir.Instr, value bool) {
	facts := []Fact{{cond, value}}
	if facts[0].Splits() {
		facts = Implied(cond, value)
	}
	for _, f := range facts {
		if f.Cond.IsConst() {
			continue
		}
		if f.Value {
			s.Confine(f.Cond, Span{1, 1})
		} else {
			s.Confine(f.Cond, Span{0, 0})
		}
		if op := f.Cond.Op; op.IsCompare() && f.Cond.Args[0].Type.IsInt() {
			a, b := f.Cond.Args[0], f.Cond.Args[1]
			if !f.Value {
				op, _ = op.Negation()
				a, b = b, a
			}
			s.assumeComparison(op, a, b)
		}
	}
}

func (s *Ranges) assumeComparison(op ir.Op, a, b *ir.Instr) {
	switch op {
	case ir.OpEq:
		s.assumeLess(a, b, false)
		s.assumeLess(b, a, false)
	case ir.OpNe:
		if s.Less(a, b, false) {
			s.assumeLess(a, b, true)
		} else if s.Less(b, a, false) {
			s.assumeLess(b, a, true)
		}
	case ir.OpLtS, ir.OpLeS:
		s.assumeLess(a, b, op == ir.OpLtS)
	case ir.OpLtU, ir.OpLeU:
		if s.Span(b).Lo >= 0 {
			s.Confine(a, Span{0, math.MaxInt64})
			s.assumeLess(a, b, op == ir.OpLtU)
		}
	}
}

func (s *Ranges) assumeLess(a, b *ir.Instr, strict bool) {
	below, above := Span{math.MinInt64, s.Span(b).Hi}, Span{s.Span(a).Lo, math.MaxInt64}
	if strict {
		below.Hi, above.Lo = below.Hi-1, above.Lo+1
	}
	s.Confine(a, below)
	s.Confine(b, above)
	if !a.IsConst() && !b.IsConst() {
		// The newest few are enough, and keep less quick.
		old := s.bounds.Get(a)
		s.bounds.Set(a, append([]bound{{b, strict}}, old[:min(len(old), 5)]...))
	}
}

// Less reports whether a is known to be at most b, or below it if strict.
func (s *Ranges) Less(a, b *ir.Instr, strict bool) bool { return s.lessWithin(a, b, strict, 3) }

func (s *Ranges) lessWithin(a, b *ir.Instr, strict bool, steps int) bool {
	ra, rb := s.Span(a), s.Span(b)
	if ra.Hi < rb.Lo || !strict && (a == b || ra.Hi == rb.Lo) {
		return true
	}
	if steps == 0 || ra.Lo > rb.Hi {
		return false
	}
	through := func(c bound) bool { return s.lessWithin(c.value, b, strict && !c.strict, steps-1) }
	if slices.ContainsFunc(s.bounds.Get(a), through) {
		return true
	}
	if step, ok := s.Step(b); ok && step.Lo >= 0 && s.lessWithin(a, b.Args[0], strict && step.Lo == 0, steps-1) {
		return true
	}
	if step, ok := s.Step(a); ok {
		return step.Hi <= 0 && through(bound{a.Args[0], step.Hi < 0}) ||
			step.Hi == 1 && !strict && s.lessWithin(a.Args[0], b, true, steps-1)
	}
	switch a.Op {
	case ir.OpMinS:
		return through(bound{a.Args[0], false}) || through(bound{a.Args[1], false})
	case ir.OpMaxS:
		return through(bound{a.Args[0], false}) && through(bound{a.Args[1], false})
	case ir.OpRemU:
		return s.Span(a.Args[1]).Lo > 0 && through(bound{a.Args[1], true})
	case ir.OpShrU, ir.OpShrS, ir.OpDivU:
		by := s.Span(a.Args[1])
		defined := by.Lo >= 0 && by.Hi < 32 && a.Op != ir.OpDivU || by.Lo > 0 && a.Op == ir.OpDivU
		return defined && s.Span(a.Args[0]).Lo >= 0 && through(bound{a.Args[0], false})
	}
	return false
}

// Step returns what x adds to its first operand, if it is a sum that cannot overflow.
func (s *Ranges) Step(x *ir.Instr) (Span, bool) {
	if x.Op != ir.OpAdd {
		return Span{}, false
	}
	step := s.Span(x.Args[1])
	_, ok := exact(ir.OpAdd, x.Type, s.Span(x.Args[0]), step)
	return step, ok
}

// Decide returns the result of a comparison of integers or Refs, if it is known.
func (s *Ranges) Decide(op ir.Op, a, b *ir.Instr) (result, known bool) {
	switch {
	case a.Type == ir.Ref:
		return (a == b) == (op == ir.OpEq), a.IsConst() && b.IsConst()
	case op == ir.OpEq || op == ir.OpNe:
		return (a == b) == (op == ir.OpEq), a == b || s.Less(a, b, true) || s.Less(b, a, true)
	case op == ir.OpLeU && a.Is(0):
		return true, true
	case (op == ir.OpLtU || op == ir.OpLeU) && (s.Span(a).Lo < 0 || s.Span(b).Lo < 0):
		return false, false
	}
	strict := op == ir.OpLtS || op == ir.OpLtU
	if s.Less(a, b, strict) {
		return true, true
	}
	return false, s.Less(b, a, !strict)
}
