package analysis

import (
	"math"
	"math/bits"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/goabi"
)

// A Span is a range of integers, ends included. An I32 counts as signed.
type Span struct{ Lo, Hi int64 }

// Limits that no machine reaches, and which keep sums of indices from overflowing.
const (
	maxLen       = 1 << 52
	maxGroups    = goabi.MaxGroups
	maxGroupSize = 1 << 16
)

// Whole is the span of all values of a type.
func Whole(t ir.Type) Span {
	switch t {
	case ir.Bool:
		return Span{0, 1}
	case ir.I32:
		return Span{math.MinInt32, math.MaxInt32}
	}
	return Span{math.MinInt64, math.MaxInt64}
}

// Union is the least span that holds both.
func (r Span) Union(q Span) Span { return Span{min(r.Lo, q.Lo), max(r.Hi, q.Hi)} }

// Fits reports whether a t can hold every value in r.
//
//go:noinline
func (r Span) Fits(t ir.Type) bool { return r.Union(Whole(t)) == Whole(t) }

// Ones returns the least 2ⁿ-1 that is not below x >= 0.
func Ones(x int64) int64 { return 1<<bits.Len64(uint64(x)) - 1 }

// exact returns the span of a sum, difference or product, unless it may overflow t.
func exact(op ir.Op, t ir.Type, a, b Span) (Span, bool) {
	r := Span{math.MaxInt64, math.MinInt64}
	for _, x := range [2]int64{a.Lo, a.Hi} {
		for _, y := range [2]int64{b.Lo, b.Hi} {
			z, ok := x+y, (x+y > x) == (y > 0)
			switch op {
			case ir.OpSub:
				z, ok = x-y, (x-y < x) == (y > 0)
			case ir.OpMul:
				z = x * y
				ok = x == 0 || z/x == y && (x != -1 || y != math.MinInt64)
			}
			if !ok {
				return Span{}, false
			}
			r = r.Union(Span{z, z})
		}
	}
	return r, r.Fits(t)
}

// Span returns what is known here of an integer or a Bool.
func (s *Ranges) Span(x *ir.Instr) Span {
	if x.Op == ir.OpConst {
		return Span{x.Int(), x.Int()}
	}
	r, ok := s.spans.Lookup(x)
	if !ok {
		r = Whole(x.Type)
	}
	if x.Op == ir.OpExtendS { // more may have been learnt of its operand since
		if q := s.Span(x.Args[0]); q.Lo <= r.Hi && r.Lo <= q.Hi {
			r = Span{max(r.Lo, q.Lo), min(r.Hi, q.Hi)}
		}
	}
	return r
}

// OfType returns the span of a value that could be any of its width.
//
//go:noinline
func OfType(in *ir.Instr) Span {
	if in.Width == 1 || in.Width == 2 {
		return Span{0, 1<<(8*in.Width) - 1}
	}
	return Whole(in.Type)
}

// OfResult returns the span of a pure instruction, from those of its operands.
func (s *Ranges) OfResult(in *ir.Instr) Span {
	if !in.Type.IsInt() {
		return Whole(in.Type)
	}
	if len(in.Args) == 0 {
		return s.spanOfInput(in)
	}
	all := Whole(in.Type)
	if in.Args[0].Type.IsFloat() {
		return all
	}
	a, b := s.Span(in.Args[0]), s.Span(in.Args[len(in.Args)-1])
	width := int64(8 * in.Type.Size())
	natural, shifts := a.Lo >= 0 && b.Lo >= 0, b.Lo >= 0 && b.Hi < width
	switch op := in.Op; {
	case op == ir.OpAdd, op == ir.OpSub, op == ir.OpMul:
		if r, ok := exact(op, in.Type, a, b); ok {
			return s.tighten(in, r)
		}
	case op == ir.OpShl && shifts && b.Hi < 63:
		if r, ok := exact(ir.OpMul, in.Type, a, Span{1 << b.Lo, 1 << b.Hi}); ok {
			return r
		}
	case op == ir.OpShrS && shifts, op == ir.OpShrU && shifts && natural:
		return Span{min(a.Lo>>b.Lo, a.Lo>>b.Hi), max(a.Hi>>b.Lo, a.Hi>>b.Hi)}
	case op == ir.OpShrU && shifts && b.Lo > 0:
		return Span{0, all.Hi >> (b.Lo - 1)}
	case op == ir.OpDivU && natural:
		return Span{a.Lo / max(b.Hi, 1), a.Hi / max(b.Lo, 1)}
	case op == ir.OpDivS && b.Lo > 0:
		return Span{min(a.Lo/b.Lo, 0), max(a.Hi/b.Lo, 0)}
	case op == ir.OpRemU && b.Lo >= 0 && b.Hi > 0:
		return Span{0, b.Hi - 1}
	case op == ir.OpRemS && b.Lo > 0:
		return Span{1 - b.Hi, b.Hi - 1}
	case op == ir.OpMinS, op == ir.OpMinU && natural:
		return Span{min(a.Lo, b.Lo), min(a.Hi, b.Hi)}
	case op == ir.OpMaxS, op == ir.OpMaxU && natural:
		return Span{max(a.Lo, b.Lo), max(a.Hi, b.Hi)}
	case op == ir.OpAnd && natural:
		return Span{0, min(a.Hi, b.Hi)}
	case (op == ir.OpAnd || op == ir.OpMinU) && b.Lo >= 0:
		return Span{0, b.Hi}
	case (op == ir.OpAnd || op == ir.OpMinU) && a.Lo >= 0:
		return Span{0, a.Hi}
	case (op == ir.OpOr || op == ir.OpXor) && natural:
		return Span{0, Ones(a.Hi | b.Hi)}
	case op == ir.OpClz, op == ir.OpPopCount:
		return Span{0, width}
	case op == ir.OpSelect:
		return s.Span(in.Args[1]).Union(b)
	case op == ir.OpExtendS, op == ir.OpNarrow && a.Fits(ir.I32):
		return a
	case op == ir.OpExtendU:
		return Span{0, math.MaxUint32}
	}
	return all
}

// tighten narrows the span of a result that has not overflowed, by how its operands are related.
func (s *Ranges) tighten(in *ir.Instr, r Span) Span {
	a, b := in.Args[0], in.Args[1]
	switch {
	case in.Op == ir.OpSub && r.Lo < 0 && r.Hi >= 0 && s.Less(b, a, false):
		r.Lo = 0
	case in.Op == ir.OpMul && a.Op == ir.OpGroupID && b.Op == ir.OpExtendS && b.Args[0].Op == ir.OpGroupSize && b.Args[0].Imm == a.Imm:
		// A group starts inside the grid.
		if most, ok := s.limits.of(gridSize(a.Imm)); ok && r.Lo < most {
			r.Hi = min(r.Hi, most-1)
		}
	}
	return r
}

func (s *Ranges) spanOfInput(in *ir.Instr) Span {
	group := Span{1, maxGroupSize}
	groups, items := int64(maxGroups), int64(maxGroups*maxGroupSize)
	if in.Op.HasDim() {
		if n := int64(s.group[in.Imm]); n > 0 {
			group = Span{n, n}
		}
		if most, ok := s.limits.of(gridSize(in.Imm)); ok {
			groups, items = (most-1)/group.Lo+1, most
		}
	} else if most, ok := s.limits.of(inputOf(in)); ok {
		return Span{0, most}
	}
	switch in.Op {
	case ir.OpLen:
		return Span{0, maxLen}
	case ir.OpLocalID:
		return Span{0, group.Hi - 1}
	case ir.OpGroupSize:
		return group
	case ir.OpGroupID:
		return Span{0, groups - 1}
	case ir.OpGroups:
		return Span{1, groups}
	case ir.OpGridSize:
		return Span{1, items}
	case ir.OpGlobalID:
		return Span{0, items - 1}
	case ir.OpLane:
		return Span{0, 63}
	case ir.OpSubGroupSize:
		return Span{1, 64}
	case ir.OpSubGroupID:
		return Span{0, maxGroupSize - 1}
	}
	return OfType(in)
}
