package spirv

import "github.com/gantry-go/gantry/internal/compiler/ir"

// A pair is an integer of twice a rounder's width.
type pair struct{ high, low *ir.Instr }

func (b *rounder) choose(cond *ir.Instr, x, y pair) pair {
	return pair{b.Op(ir.OpSelect, cond, x.high, y.high), b.Op(ir.OpSelect, cond, x.low, y.low)}
}

func (b *rounder) negatedIf(cond *ir.Instr, x pair) pair {
	return b.choose(cond, pair{b.Op(ir.OpSub, b.negated(x.high), b.oneIf(b.With(ir.OpNe, x.low, 0))), b.negated(x.low)}, x)
}

// jam shifts x right by any n from 0, and sets its lowest bit if ones were lost.
func (b *rounder) jam(x pair, n *ir.Instr) pair {
	n = b.With(ir.OpMinS, n, 2*b.width-1)
	far := b.Op(ir.OpLeS, b.c(b.width), n)
	lost := b.Op(ir.OpSelect, far, x.low, b.c(0))
	x, n = b.choose(far, pair{b.c(0), x.high}, x), b.With(ir.OpAnd, n, b.width-1)
	spill := func(x *ir.Instr) *ir.Instr {
		return b.shift(ir.OpShl, b.With(ir.OpShl, x, 1), b.With(ir.OpXor, n, b.width-1))
	}
	sticky := b.oneIf(b.With(ir.OpNe, b.Op(ir.OpOr, lost, spill(x.low)), 0))
	return pair{b.shift(ir.OpShrU, x.high, n), b.Op(ir.OpOr, b.Op(ir.OpOr, b.shift(ir.OpShrU, x.low, n), spill(x.high)), sticky)}
}

// fused is x*y + z, rounded once.
func (b *rounder) fused(x, y, z *ir.Instr) *ir.Instr {
	bx, by, bz := b.Bits(x), b.Bits(y), b.Bits(z)
	fx, ex := b.unpack(b.size(bx))
	fy, ey := b.unpack(b.size(by))
	fz, ez := b.unpack(b.size(bz))

	// In both terms, a one is the fourth bit from the top.
	fx, fy = b.With(ir.OpShl, fx, b.width-b.point-2), b.With(ir.OpShl, fy, b.width-b.point-2)
	product, ep := pair{b.Op(ir.OpMulHiU, fx, fy), b.Op(ir.OpMul, fx, fy)}, b.With(ir.OpSub, b.Op(ir.OpAdd, ex, ey), b.bias)
	none := b.With(ir.OpEq, b.size(bz), 0)
	addend := pair{b.Op(ir.OpSelect, none, b.c(0), b.With(ir.OpShl, fz, b.width-b.point-4)), b.c(0)}
	ez = b.Op(ir.OpSelect, none, ep, ez)
	e, sign := b.Op(ir.OpMaxS, ep, ez), b.Op(ir.OpXor, bx, by)
	product = b.jam(product, b.Op(ir.OpSub, e, ep))
	addend = b.negatedIf(b.With(ir.OpLtS, b.Op(ir.OpXor, sign, bz), 0), b.jam(addend, b.Op(ir.OpSub, e, ez)))

	low := b.Op(ir.OpAdd, product.low, addend.low)
	sum := pair{b.Op(ir.OpAdd, b.Op(ir.OpAdd, product.high, addend.high), b.oneIf(b.Op(ir.OpLtU, low, addend.low))), low}
	sign = b.With(ir.OpAnd, b.Op(ir.OpXor, sign, sum.high), b.sign)
	sum = b.negatedIf(b.With(ir.OpLtS, sum.high, 0), sum)

	zeros := b.Op(ir.OpSelect, b.With(ir.OpEq, sum.high, 0), b.With(ir.OpAdd, b.Op(ir.OpClz, sum.low), b.width), b.Op(ir.OpClz, sum.high))
	excess := b.Op(ir.OpSub, b.c(2*b.width-b.point-3), zeros)
	q := b.shift(ir.OpShl, b.jam(sum, b.With(ir.OpMaxS, excess, 0)).low, b.With(ir.OpMaxS, b.negated(excess), 0))
	q = b.Op(ir.OpOr, sign, b.pack(q, b.Op(ir.OpSub, b.With(ir.OpAdd, e, 2), zeros)))
	result := b.number(b.Op(ir.OpSelect, b.With(ir.OpEq, zeros, 2*b.width), b.c(0), q))

	// A product with a zero, an infinity or a NaN is exact.
	usual := func(x *ir.Instr) *ir.Instr { return b.With(ir.OpLtU, b.With(ir.OpSub, b.size(x), 1), b.infinity-1) }
	result = b.Op(ir.OpSelect, b.With(ir.OpLtU, b.size(bz), b.infinity), result, z)
	return b.Op(ir.OpSelect, b.Op(ir.OpAnd, usual(bx), usual(by)), result, b.Op(ir.OpFAdd, b.Op(ir.OpFMul, x, y), z))
}
