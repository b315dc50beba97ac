package spirv

import "github.com/gantry-go/gantry/internal/compiler/ir"

// A rounder builds correctly rounded operations on one type of float, for a
// device whose own are off by a few units in the last place.
type rounder struct {
	*ir.Builder
	float, bits ir.Type

	width, point, bias   int64 // point is the number of stored bits in a fraction
	sign, infinity, lead int64
}

func newRounder(b *ir.Builder, float ir.Type) *rounder {
	r := &rounder{Builder: b, float: float, bits: ir.Int(float.Size()), width: 32, point: 23, bias: 127}
	if float == ir.F64 {
		r.width, r.point, r.bias = 64, 52, 1023
	}
	r.sign, r.infinity, r.lead = -1<<(r.width-1), (2*r.bias+1)<<r.point, 1<<r.point
	return r
}

// rounded appends an OpFDiv, OpSqrt or OpFMA in integer arithmetic.
func (b *rounder) rounded(op ir.Op, args ...*ir.Instr) *ir.Instr {
	switch op {
	case ir.OpSqrt:
		return b.number(b.root(b.Bits(args[0])))
	case ir.OpFMA:
		return b.fused(args[0], args[1], args[2])
	}
	return b.number(b.quotient(b.Bits(args[0]), b.Bits(args[1])))
}

func (b *rounder) c(x int64) *ir.Instr            { return ir.Const(b.bits, x) }
func (b *rounder) nan() *ir.Instr                 { return b.c(b.infinity | b.lead>>1) }
func (b *rounder) number(x *ir.Instr) *ir.Instr   { return b.Typed(ir.OpBitcast, b.float, x) }
func (b *rounder) nearest(x *ir.Instr) *ir.Instr  { return b.Typed(ir.OpSToF, b.float, x) }
func (b *rounder) size(x *ir.Instr) *ir.Instr     { return b.With(ir.OpAnd, x, ^b.sign) }
func (b *rounder) oneIf(cond *ir.Instr) *ir.Instr { return b.Op(ir.OpSelect, cond, b.c(1), b.c(0)) }
func (b *rounder) negated(x *ir.Instr) *ir.Instr  { return b.Op(ir.OpSub, b.c(0), x) }
func (b *rounder) times(x *ir.Instr, by float64) *ir.Instr {
	return b.Op(ir.OpFMul, x, ir.ConstFloat(b.float, by))
}

func (b *rounder) shift(op ir.Op, x, n *ir.Instr) *ir.Instr {
	if n.Type == ir.I64 {
		n = b.Typed(ir.OpNarrow, ir.I32, n)
	}
	return b.Op(op, x, n)
}

// unpack returns the significant bits of a positive finite number, and its biased
// exponent, which is below 1 for a subnormal. Zero counts as the least.
func (b *rounder) unpack(x *ir.Instr) (fraction, exponent *ir.Instr) {
	shift := b.With(ir.OpMaxS, b.With(ir.OpSub, b.Op(ir.OpClz, x), b.width-b.point-1), 0)
	x = b.shift(ir.OpShl, x, shift)
	return b.With(ir.OpOr, b.With(ir.OpAnd, x, b.lead-1), b.lead), b.Op(ir.OpSub, b.With(ir.OpShrU, x, b.point), shift)
}

// pack rounds a fraction that has a bit to round on, and one for all that follow.
// e is one less than its biased exponent.
func (b *rounder) pack(q, e *ir.Instr) *ir.Instr {
	drop := b.With(ir.OpAdd, b.With(ir.OpMinS, b.With(ir.OpMaxS, b.negated(e), 0), b.point+3), 2)
	belowHalf, odd := b.With(ir.OpSub, b.shift(ir.OpShl, b.c(1), b.With(ir.OpSub, drop, 1)), 1), b.With(ir.OpAnd, b.shift(ir.OpShrU, q, drop), 1)
	q = b.shift(ir.OpShrU, b.Op(ir.OpAdd, q, b.Op(ir.OpAdd, belowHalf, odd)), drop)
	return b.With(ir.OpMinU, b.Op(ir.OpAdd, b.With(ir.OpShl, b.With(ir.OpMinS, b.With(ir.OpMaxS, e, 0), 2*b.bias), b.point), q), b.infinity)
}

// refined improves the device's x/y, or its root of x if y is nil. Vulkan lets
// those of a float64 be as rough as a float32's.
func (b *rounder) refined(guess, x, y *ir.Instr) *ir.Instr {
	if b.float == ir.F32 {
		return guess
	}
	slope := ir.ConstFloat(b.float, 1)
	if y == nil {
		slope = b.Op(ir.OpFDiv, slope, b.times(guess, 2))
	} else {
		slope = b.Op(ir.OpFDiv, slope, y)
	}
	for range 2 {
		factor := y
		if y == nil {
			factor = guess
		}
		guess = b.Op(ir.OpFAdd, guess, b.Op(ir.OpFMul, b.Op(ir.OpFSub, x, b.Op(ir.OpFMul, guess, factor)), slope))
	}
	return guess
}

func (b *rounder) quotient(x, y *ir.Instr) *ir.Instr {
	sign := b.With(ir.OpAnd, b.Op(ir.OpXor, x, y), b.sign)
	x, y = b.size(x), b.size(y)
	fx, ex := b.unpack(x)
	fy, ey := b.unpack(y)
	less := b.oneIf(b.Op(ir.OpLtU, fx, fy))
	fx = b.shift(ir.OpShl, fx, less)

	// The device's quotient is near, so the remainder is small, and right in spite of overflow.
	n, d := b.nearest(fx), b.nearest(fy)
	q := b.Typed(ir.OpFToS, b.bits, b.times(b.refined(b.Op(ir.OpFDiv, n, d), n, d), float64(2*b.lead)))
	rest := b.Op(ir.OpSub, b.With(ir.OpShl, fx, b.point+1), b.Op(ir.OpMul, q, fy))
	off := b.Typed(ir.OpFToS, b.bits, b.Op(ir.OpRoundEven, b.Op(ir.OpFDiv, b.nearest(rest), d)))
	rest = b.Op(ir.OpSub, rest, b.Op(ir.OpMul, off, fy))
	q = b.Op(ir.OpSub, b.Op(ir.OpAdd, q, off), b.oneIf(b.With(ir.OpLtS, rest, 0)))
	q = b.pack(b.Op(ir.OpOr, b.With(ir.OpShl, q, 1), b.oneIf(b.With(ir.OpNe, rest, 0))),
		b.Op(ir.OpSub, b.With(ir.OpAdd, b.Op(ir.OpSub, ex, ey), b.bias-1), less))

	huge := b.Op(ir.OpOr, b.With(ir.OpEq, x, b.infinity), b.With(ir.OpEq, y, 0))
	tiny := b.Op(ir.OpOr, b.With(ir.OpEq, x, 0), b.With(ir.OpEq, y, b.infinity))
	nan := b.Op(ir.OpOr, b.Op(ir.OpAnd, huge, tiny), b.Op(ir.OpLtU, b.c(b.infinity), b.Op(ir.OpMaxU, x, y)))
	q = b.Op(ir.OpSelect, huge, b.c(b.infinity), b.Op(ir.OpSelect, tiny, b.c(0), q))
	return b.Op(ir.OpSelect, nan, b.nan(), b.Op(ir.OpOr, sign, q))
}

func (b *rounder) root(x *ir.Instr) *ir.Instr {
	fraction, e := b.unpack(b.size(x))
	e = b.With(ir.OpAdd, e, b.bias-2)
	fraction = b.shift(ir.OpShl, fraction, b.With(ir.OpAnd, e, 1))
	n, square := b.With(ir.OpShl, fraction, b.point), b.times(b.nearest(fraction), float64(b.lead))

	// The device's root is within a few of the integer nearest to that of the square.
	nearest := &ir.Var{Name: "root", Type: b.bits}
	b.Set(nearest, b.Typed(ir.OpFToS, b.bits, b.refined(b.Op(ir.OpSqrt, square), square, nil)))
	b.Loop(func(loop *ir.Instr) {
		r := b.Get(nearest)
		rest := b.Op(ir.OpSub, n, b.Op(ir.OpMul, r, r))
		low, high := b.Op(ir.OpLtS, r, rest), b.With(ir.OpLeS, b.Op(ir.OpAdd, rest, r), 0)
		b.BreakIf(b.Op(ir.OpNot, b.Op(ir.OpOr, low, high)), loop)
		b.Set(nearest, b.Op(ir.OpAdd, r, b.Op(ir.OpSelect, low, b.c(1), b.c(-1))))
	})
	r := b.Op(ir.OpAdd, b.With(ir.OpShl, b.With(ir.OpShrU, e, 1), b.point), b.Get(nearest))

	itself := b.Op(ir.OpOr, b.With(ir.OpEq, b.With(ir.OpShl, x, 1), 0), b.With(ir.OpEq, x, b.infinity))
	return b.Op(ir.OpSelect, itself, x, b.Op(ir.OpSelect, b.With(ir.OpLtU, x, b.infinity), r, b.nan()))
}

// checked is rounded for a division or a root, on a device that has an OpFMA. One
// step nearly always makes the device's result right, and the remainder proves it.
func (b *rounder) checked(op ir.Op, args ...*ir.Instr) *ir.Instr {
	x := args[0]
	var guess, slope *ir.Instr
	factor, half := func() *ir.Instr { return args[1] }, 0.5/float64(b.lead)
	if op == ir.OpFDiv {
		slope = b.Op(ir.OpFDiv, ir.ConstFloat(b.float, 1), args[1])
		guess = b.Op(ir.OpFMul, x, slope)
	} else {
		guess = b.Op(ir.OpSqrt, x)
		slope = b.Op(ir.OpFDiv, ir.ConstFloat(b.float, 0.5), guess)
		factor, half = func() *ir.Instr { return guess }, 2*half
	}
	rest := func() *ir.Instr { return b.Op(ir.OpFMA, b.Op(ir.OpFNeg, factor()), guess, x) }
	guess = b.Op(ir.OpFMA, rest(), slope, guess)

	// Below a power of two the floats lie closer. A NaN or an underflow fails the test.
	power := b.number(b.With(ir.OpAnd, b.Bits(b.times(guess, 1-0.5/float64(b.lead))), b.infinity))
	limit := b.Op(ir.OpFMul, b.times(power, half), b.Op(ir.OpFAbs, factor()))
	return b.Either(b.float, b.Op(ir.OpFLt, b.Op(ir.OpFAbs, rest()), limit),
		func() *ir.Instr { return guess }, func() *ir.Instr { return b.rounded(op, args...) })
}

// whole is one of the four ways to round to a whole number, which lavapipe gets wrong for a float64.
func (b *rounder) whole(op ir.Op, x *ir.Instr) *ir.Instr {
	size, large, one := b.Op(ir.OpFAbs, x), ir.ConstFloat(b.float, float64(b.lead)), ir.ConstFloat(b.float, 1)
	r := b.Op(ir.OpFSub, b.Op(ir.OpFAdd, size, large), large)
	if op != ir.OpRoundEven {
		r = b.Op(ir.OpSelect, b.Op(ir.OpFLt, size, r), b.Op(ir.OpFSub, r, one), r)
	}
	r = b.Op(ir.OpSelect, b.Op(ir.OpFLt, size, large), b.number(b.Op(ir.OpOr, b.Bits(r), b.With(ir.OpAnd, b.Bits(x), b.sign))), x)
	switch op {
	case ir.OpFloor:
		return b.Op(ir.OpSelect, b.Op(ir.OpFLt, x, r), b.Op(ir.OpFSub, r, one), r)
	case ir.OpCeil:
		return b.Op(ir.OpSelect, b.Op(ir.OpFLt, r, x), b.Op(ir.OpFAdd, r, one), r)
	}
	return r
}
