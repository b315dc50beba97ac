package opt

import (
	"math"
	"math/bits"

	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// log2 returns the exponent of a constant power of two.
func log2(x *ir.Instr) (int64, bool) {
	return int64(bits.TrailingZeros64(uint64(x.Imm))), x.Op == ir.OpConst && bits.OnesCount64(uint64(x.Imm)) == 1
}

// rewrite returns a simpler value that equals a pure instruction, or nil.
func (s *simplifier) rewrite(in *ir.Instr) *ir.Instr {
	if len(in.Args) == 0 || in.Op == ir.OpNative {
		return nil
	}
	if in.Op.Commutes() && in.Args[0].IsConst() {
		in.Args[0], in.Args[1] = in.Args[1], in.Args[0]
	}
	a, b := in.Args[0], in.Args[len(in.Args)-1]
	switch {
	case in.Op == ir.OpSelect:
		return s.rewriteSelect(a, in.Args[1], b)
	case a.Type == ir.Bool:
		return s.rewriteLogic(in.Op, a, b)
	case a.Type.IsFloat():
		return s.rewriteFloat(in, a, b)
	case in.Op.IsCompare():
		if result, known := s.Decide(in.Op, a, b); known {
			return ir.ConstBool(result)
		}
		if in.Op == ir.OpNe && b.Is(0) && a.Op == ir.OpSelect && a.Args[1].Is(1) && a.Args[2].Is(0) {
			return a.Args[0] // a bool that has been through memory
		}
		return nil
	case in.Op.Converts():
		return s.rewriteConversion(in, a)
	}
	return s.rewriteInt(in.Op, in.Type, a, b)
}

func (s *simplifier) rewriteSelect(cond, x, y *ir.Instr) *ir.Instr {
	switch {
	case cond.Is(1), x == y:
		return x
	case cond.Is(0):
		return y
	case y.Op == ir.OpBitcast && y.Args[0].Type == ir.F16 && y.Args[0].Op == ir.OpFToF && isNaN(cond, y.Args[0].Args[0]) && makesItsNaN(cond.Args[0]):
		return y // a conversion to 16 bits need not keep the bits of a NaN that could have had any
	case cond.Op == ir.OpNot:
		return s.op(ir.OpSelect, x.Type, cond.Args[0], y, x)
	case x.Type == ir.Bool && (y.Is(0) || y == cond):
		return s.op(ir.OpAnd, ir.Bool, cond, x)
	case x.Type == ir.Bool && (x.Is(1) || x == cond):
		return s.op(ir.OpOr, ir.Bool, cond, y)
	case x.Type == ir.Bool && x.Is(0):
		return s.op(ir.OpAnd, ir.Bool, s.op(ir.OpNot, ir.Bool, cond), y)
	case x.Type == ir.Bool && y.Is(1):
		return s.op(ir.OpOr, ir.Bool, s.op(ir.OpNot, ir.Bool, cond), x)
	case cond.Op != ir.OpLtS && cond.Op != ir.OpLeS:
	case cond.Args[0] == x && cond.Args[1] == y:
		return s.op(ir.OpMinS, x.Type, x, y)
	case cond.Args[0] == y && cond.Args[1] == x:
		return s.op(ir.OpMaxS, x.Type, x, y)
	case cond.Op == ir.OpLeS && cond.Args[1] == y && x.Op == ir.OpAdd && x.Args[0] == cond.Args[0]:
		if step, ok := s.Step(x); ok && step.Lo == -1 && step.Hi == -1 { // if y >= n { y = n - 1 }
			return s.op(ir.OpMinS, x.Type, y, x)
		}
	case cond.Op == ir.OpLeS && cond.Args[1] == y && cond.Args[0].IsConst() && x.IsConst():
		if n := cond.Args[0].Int(); x.Int() < n && x.Int() == n-1 {
			return s.op(ir.OpMinS, x.Type, y, x)
		}
	}
	return nil
}

func (s *simplifier) rewriteLogic(op ir.Op, a, b *ir.Instr) *ir.Instr {
	switch {
	case op == ir.OpNot:
		if a.Op == ir.OpNot {
			return a.Args[0]
		}
		if not, ok := a.Op.Negation(); ok {
			return s.op(not, ir.Bool, a.Args[1], a.Args[0])
		}
	case op == ir.OpXor && b.Is(1):
		return s.op(ir.OpNot, ir.Bool, a)
	case op == ir.OpAnd && b.Is(0), op == ir.OpOr && b.Is(1):
		return b
	case b.IsConst(), a == b && op != ir.OpXor:
		return a
	}
	return nil
}

func (s *simplifier) rewriteInt(op ir.Op, t ir.Type, a, b *ir.Instr) *ir.Instr {
	ra, rb := s.Span(a), s.Span(b)
	shift, power := log2(b)
	if r := s.rewriteScaled(op, a, b); r != nil {
		return r
	}
	switch op {
	case ir.OpAdd, ir.OpMul:
		if op == ir.OpAdd && b.Is(0) || op == ir.OpMul && b.Is(1) {
			return a
		}
		if b.IsConst() && a.Op == op && a.Args[1].IsConst() {
			return s.op(op, t, a.Args[0], s.op(op, t, a.Args[1], b))
		}
	case ir.OpSub:
		switch {
		case a == b:
			return ir.Zero(t)
		case b.IsConst():
			return s.op(ir.OpAdd, t, a, s.constant(t, -b.Int()))
		case a.Op == ir.OpAdd && a.Args[0] == b:
			return a.Args[1]
		case a.Op == ir.OpAdd && a.Args[1] == b:
			return a.Args[0]
		case a.Op == ir.OpAdd && b.Op == ir.OpAdd && a.Args[0] == b.Args[0]:
			return s.op(ir.OpSub, t, a.Args[1], b.Args[1])
		}
	case ir.OpDivS:
		if ra.Lo >= 0 && rb.Lo >= 0 {
			return s.op(ir.OpDivU, t, a, b)
		}
	case ir.OpRemS:
		if ra.Lo >= 0 && rb.Lo >= 0 {
			return s.op(ir.OpRemU, t, a, b)
		}
	case ir.OpDivU:
		if power {
			return s.op(ir.OpShrU, t, a, s.constant(ir.I32, shift))
		}
	case ir.OpRemU:
		if power {
			return s.op(ir.OpAnd, t, a, s.constant(t, b.Imm-1))
		}
	case ir.OpMinS, ir.OpMaxS, ir.OpMinU, ir.OpMaxU:
		if (op == ir.OpMinU || op == ir.OpMaxU) && (ra.Lo < 0 || rb.Lo < 0) {
			return nil
		}
		for _, pair := range [][2]*ir.Instr{{a, b}, {b, a}} {
			if s.Less(pair[0], pair[1], false) {
				if op == ir.OpMinS || op == ir.OpMinU {
					return pair[0]
				}
				return pair[1]
			}
		}
	case ir.OpAnd:
		if a == b || b.Is(-1) || b.IsConst() && ra.Lo >= 0 && analysis.Ones(ra.Hi)&^b.Int() == 0 {
			return a
		}
	case ir.OpOr, ir.OpXor, ir.OpShl, ir.OpShrS, ir.OpShrU:
		if b.Is(0) {
			return a
		}
		// Extending the sign of a narrow integer that has not overflowed.
		if op == ir.OpShrS && a.Op == ir.OpShl && a.Args[1] == b && b.IsConst() && b.Imm < int64(t.Bits()) {
			if r, all := s.Span(a.Args[0]), analysis.Whole(t); r.Lo >= all.Lo>>b.Imm && r.Hi <= all.Hi>>b.Imm {
				return a.Args[0]
			}
		}
	}
	return nil
}

// rewriteScaled divides a = q*c + r, where 0 <= r < c, by a multiple of c. So an
// item's index in the grid, over the size of its group, is the same for the group.
func (s *simplifier) rewriteScaled(op ir.Op, a, b *ir.Instr) *ir.Instr {
	if a.Op != ir.OpAdd || !b.IsConst() || a.Args[0].Op != ir.OpMul || !a.Args[0].Args[1].IsConst() {
		return nil
	}
	q, c, r := a.Args[0].Args[0], a.Args[0].Args[1].Int(), a.Args[1]
	if c < 1 || s.Span(r).Lo < 0 || s.Span(r).Hi >= c || s.Span(q).Lo < 0 || s.Span(q).Hi >= analysis.Whole(a.Type).Hi/c {
		return nil
	}
	d := b.Int()
	if op.Shifts() && uint64(d) < 31 {
		d = 1 << d
	} else if op.Shifts() {
		return nil
	}
	switch _, power := log2(a.Args[0].Args[1]); {
	case (op == ir.OpDivU || op == ir.OpShrU || op == ir.OpShrS) && d > 0 && d%c == 0:
		return s.op(ir.OpDivU, a.Type, q, s.constant(a.Type, d/c))
	case op == ir.OpRemU && d == c, op == ir.OpAnd && power && d == c-1:
		return r
	case op == ir.OpAnd && power && d&(c-1) == 0:
		return s.op(ir.OpAnd, a.Type, a.Args[0], b)
	}
	return nil
}

func (s *simplifier) rewriteConversion(in, a *ir.Instr) *ir.Instr {
	extended := a.Op == ir.OpExtendS || a.Op == ir.OpExtendU
	switch {
	case in.Op == ir.OpBitcast && a.Op == ir.OpBitcast && a.Type != ir.F16 && a.Args[0].Type == in.Type, in.Op == ir.OpNarrow && extended:
		return a.Args[0]
	case in.Op == ir.OpExtendU && s.Span(a).Lo >= 0:
		return s.op(ir.OpExtendS, ir.I64, a)
	case in.Op == ir.OpExtendS && a.Op == ir.OpNarrow && !s.narrows && s.Span(a.Args[0]).Fits(ir.I32):
		return a.Args[0]
	case in.Op == ir.OpSToF && a.Type == ir.I64 && s.Span(a).Fits(ir.I32):
		return s.op(ir.OpSToF, in.Type, s.op(ir.OpNarrow, ir.I32, a))
	case in.Op == ir.OpNarrow && s.narrows && a.Op.KeepsLowBits():
		return s.op(a.Op, ir.I32, s.op(ir.OpNarrow, ir.I32, a.Args[0]), s.op(ir.OpNarrow, ir.I32, a.Args[1]))
	}
	return nil
}

func (s *simplifier) rewriteFloat(in, a, b *ir.Instr) *ir.Instr {
	switch {
	case in.Op == ir.OpBitcast && a.Op == ir.OpBitcast, in.Op == ir.OpFNeg && a.Op == ir.OpFNeg:
		return a.Args[0]
	case in.Op == ir.OpFMul && b.IsConst() && b.Float() == 1:
		return a
	case in.Op == ir.OpFDiv && b.IsConst():
		if frac, exp := math.Frexp(b.Float()); math.Abs(frac) == 0.5 && exp > -120 && exp < 120 {
			return s.op(ir.OpFMul, in.Type, a, s.intern(ir.ConstFloat(in.Type, 1/b.Float())))
		}
	case in.Op == ir.OpMulAdd && a.IsConst() && in.Args[1].IsConst():
		return s.op(ir.OpFAdd, in.Type, s.op(ir.OpFMul, in.Type, a, in.Args[1]), b)
	case in.Op == ir.OpFToF && in.Type == ir.F32:
		// float32(math.Sqrt(float64(x))) and its like need no float64.
		if a.Op == ir.OpFToF {
			return a.Args[0]
		}
		if a.Op.IsExact() && isSingle(a.Args[0]) {
			return s.op(a.Op, ir.F32, s.op(ir.OpFToF, ir.F32, a.Args[0]))
		}
	case in.Op.IsCompare() && a.Type == ir.F64 && isSingle(a) && isSingle(b):
		return s.op(in.Op, ir.Bool, s.op(ir.OpFToF, ir.F32, a), s.op(ir.OpFToF, ir.F32, b))
	case makesItsNaN(in) || in.Op.IsCompare():
		// Nor need one from 16 bits, for those who cannot tell.
		for i, x := range in.Args {
			if x.Op == ir.OpSelect && isNaN(x.Args[0], x.Args[2]) && x.Args[2].Op == ir.OpFToF && x.Args[2].Args[0].Type == ir.F16 {
				in.Args[i] = x.Args[2]
			}
		}
	}
	return nil
}

// makesItsNaN reports whether a value is the result of arithmetic, which may give any NaN.
func makesItsNaN(x *ir.Instr) bool {
	switch x.Op {
	case ir.OpFAdd, ir.OpFSub, ir.OpFMul, ir.OpFDiv, ir.OpFMA, ir.OpMulAdd, ir.OpSqrt, ir.OpApprox:
		return true
	}
	return false
}

// isSingle reports whether an F64 is known to hold a float32.
//
//go:noinline
func isSingle(x *ir.Instr) bool {
	return x.Op == ir.OpFToF || x.IsConst() && float64(float32(x.Float())) == x.Float()
}

func isNaN(cond, x *ir.Instr) bool {
	return cond.Op == ir.OpFNe && cond.Args[0] == x && cond.Args[1] == x
}
