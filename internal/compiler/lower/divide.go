package lower

import (
	"math"
	"math/bits"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// Division returns a quicker form of a quotient or remainder of integers, or in itself. It is for NVIDIA's
// GPUs, which cannot divide integers, and whose drivers make nothing of a constant divisor.
func Division(b *ir.Builder, in *ir.Instr) *ir.Instr {
	if d := in.Args[1]; d.IsConst() && d.Imm != 0 {
		return constantDivision(b, in)
	} else if in.Type == ir.I64 {
		return shortDivision(b, in)
	}
	return in
}

func isRemainder(op ir.Op) bool { return op == ir.OpRemS || op == ir.OpRemU }

// shortDivision divides in 32 bits when the operands allow it, as Go's ints
// mostly do. The long way is a subroutine that takes several times as long.
func shortDivision(b *ir.Builder, in *ir.Instr) *ir.Instr {
	x, y, op := in.Args[0], in.Args[1], ir.OpDivU
	if isRemainder(in.Op) {
		op = ir.OpRemU
	}
	short := b.Op(ir.OpLeU, b.Op(ir.OpOr, x, y), ir.Const(ir.I64, math.MaxUint32))
	return b.Either(ir.I64, short, func() *ir.Instr {
		return b.Typed(ir.OpExtendU, ir.I64, b.Op(op, b.Typed(ir.OpNarrow, ir.I32, x), b.Typed(ir.OpNarrow, ir.I32, y)))
	}, func() *ir.Instr { return b.Op(in.Op, x, y) })
}

// constantDivision multiplies by the reciprocal of a divisor other than 0.
func constantDivision(b *ir.Builder, in *ir.Instr) *ir.Instr {
	x, d := in.Args[0], in.Args[1]
	var q *ir.Instr
	if in.Op == ir.OpDivU || in.Op == ir.OpRemU {
		q = quotient(b, x, uint64(d.Imm), false)
	} else {
		sign := b.Op(ir.OpShrS, x, ir.Const(ir.I32, int64(8*x.Type.Size()-1)))
		withSign := func(x *ir.Instr) *ir.Instr { return b.Op(ir.OpSub, b.Op(ir.OpXor, x, sign), sign) }
		q = withSign(quotient(b, withSign(x), uint64(max(d.Int(), -d.Int())), true))
		if d.Int() < 0 {
			q = b.Op(ir.OpSub, ir.Zero(x.Type), q)
		}
	}
	if isRemainder(in.Op) {
		return b.Op(ir.OpSub, x, b.Op(ir.OpMul, q, d))
	}
	return q
}

// quotient divides unsigned numbers, by the method of Granlund and Montgomery.
// A magnitude x is that of a signed number, which leaves a bit to spare.
func quotient(b *ir.Builder, x *ir.Instr, d uint64, magnitude bool) *ir.Instr {
	shift := func(x *ir.Instr, n int) *ir.Instr { return b.Op(ir.OpShrU, x, ir.Const(ir.I32, int64(n))) }
	size, log := 8*x.Type.Size(), bits.Len64(d-1)
	// times gives the high half of x times the low bits of 2**power/d + 1.
	times := func(power int) *ir.Instr {
		high, low := uint64(0), uint64(1)<<power
		if power >= 64 {
			high = ((uint64(1)<<(power-64)-1)%d + 1) % d // what is left once the quotient's high word is taken out
		}
		m, _ := bits.Div64(high, low, d)
		return b.Op(ir.OpMulHiU, x, ir.Const(x.Type, int64(m+1)))
	}
	switch {
	case d&(d-1) == 0:
		return shift(x, log)
	case magnitude:
		return shift(times(size+log-1), log-1)
	}
	t := times(size + log)
	return shift(b.Op(ir.OpAdd, t, shift(b.Op(ir.OpSub, x, t), 1)), log-1)
}
