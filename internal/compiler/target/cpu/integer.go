package cpu

import (
	"math"
	"math/bits"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"
)

var (
	scalarOps = [ir.NumOps]mach.Op{
		ir.OpAdd: mach.Add, ir.OpSub: mach.Sub, ir.OpMul: mach.Mul, ir.OpMulHiU: mach.MulHi,
		ir.OpDivS: mach.DivS, ir.OpDivU: mach.DivU, ir.OpRemS: mach.RemS, ir.OpRemU: mach.RemU,
		ir.OpAnd: mach.And, ir.OpOr: mach.Or, ir.OpXor: mach.Xor, ir.OpShl: mach.Shl, ir.OpShrS: mach.ShrS, ir.OpShrU: mach.ShrU,
		ir.OpClz: mach.Clz, ir.OpPopCount: mach.PopCount, ir.OpNarrow: mach.ExtendU, ir.OpExtendS: mach.ExtendS,
	}
	orders   = [ir.NumOps]mach.Cond{ir.OpMinS: mach.LtS, ir.OpMinU: mach.LtU, ir.OpMaxS: mach.GtS, ir.OpMaxU: mach.GtU}
	lanewise = [ir.NumOps]mach.Op{
		ir.OpAdd: mach.VAdd, ir.OpSub: mach.VSub, ir.OpMul: mach.VMul, ir.OpAnd: mach.VAnd, ir.OpOr: mach.VOr, ir.OpXor: mach.VXor,
		ir.OpMinS: mach.VMinS, ir.OpMinU: mach.VMinU, ir.OpMaxS: mach.VMaxS, ir.OpMaxU: mach.VMaxU,
		ir.OpShl: mach.VShl, ir.OpShrS: mach.VShrS, ir.OpShrU: mach.VShrU,
	}
)

// exponent returns n for the constant 1<<n.
func exponent(in *ir.Instr) (n int64, ok bool) {
	return int64(bits.TrailingZeros64(uint64(in.Imm))), in.IsConst() && bits.OnesCount64(uint64(in.Imm)) == 1
}

var links = [...]mach.Op{target.AddSum: mach.Sum, target.AddCarry: mach.Carry, target.SubDifference: mach.Difference, target.SubBorrow: mach.Borrow}

// scalarInteger computes lane 0.
func (e *emitter) scalarInteger(in *ir.Instr) mach.Reg {
	if in.Op == ir.OpSelect {
		return e.pick(in.Args[0], e.scalar(in.Args[1]), e.scalar(in.Args[2]))
	}
	if in.Op == ir.OpNative {
		return e.Op(links[in.Imm], 8, e.scalar(in.Args[0]), e.scalar(in.Args[1]), e.scalar(in.Args[2]))
	}
	size, last := sizeOf(in.Type), in.Args[len(in.Args)-1]
	x, y := e.scalar(in.Args[0]), e.scalar(last)
	switch n, power := exponent(last); {
	case in.Op == ir.OpExtendU, in.Op == ir.OpExtendS && e.fact(last).lo >= 0:
		return x
	case in.Op == ir.OpNarrow && e.fact(last).lo >= 0 && e.fact(last).fits():
		return x
	case in.Op.Orders():
		return e.Choose(orders[in.Op], size, x, y, x, y)
	case in.Op == ir.OpMul && power:
		return e.Op(mach.Shl, size, x, e.Const(n))
	case in.Op.Divides() && last.IsConst() && last.Int() > 2 && !power:
		return e.scalarByConstant(in, last.Int())
	case in.Op == ir.OpMulHiU && size == 4:
		return e.Op(mach.ShrU, 8, e.Op(mach.Mul, 8, x, y), e.Const(32))
	case scalarOps[in.Op] == 0:
		e.unknown(in)
		return x
	case len(in.Args) == 1:
		return e.Op(scalarOps[in.Op], size, x)
	}
	return e.Op(scalarOps[in.Op], size, x, y)
}

// integer computes one that varies: in lanes of 4 bytes as far as they are enough.
func (e *emitter) integer(in *ir.Instr) {
	a, fits := in.Args[0], e.fact(in).fits()
	switch {
	case in.Op == ir.OpNarrow, in.Op == ir.OpExtendS, in.Op == ir.OpExtendU:
		if e.result(in, 4, e.low(a)); !fits {
			e.result(in, 8, e.widen(mach.WidenU, e.low(a)))
		}
	case in.Op.Divides():
		e.divide(in)
	case in.Type == ir.I32 || e.needsOnlyLow(in):
		if e.result(in, 4, e.lanes(in, 4)); !fits {
			e.result(in, 8, e.lanes(in, 8))
		}
	default:
		e.result(in, 8, e.lanes(in, 8))
	}
}

// needsOnlyLow reports whether the low half of an I64 follows from those of its operands.
func (e *emitter) needsOnlyLow(in *ir.Instr) bool {
	a, b := e.fact(in.Args[0]), e.fact(in.Args[len(in.Args)-1])
	switch op := in.Op; {
	case op.Shifts():
		return b.lo >= 0 && b.hi < 32 && (op == ir.OpShl || a.fits() && (op == ir.OpShrS || a.lo >= 0))
	case op.Orders():
		return a.fits() && b.fits()
	}
	return in.Op.KeepsLowBits() || in.Op == ir.OpSelect
}

func (e *emitter) shift(op mach.Op, size int, v vec, n int64) vec {
	if n &= int64(8*size - 1); n == 0 {
		return v
	}
	return e.each(op, size, v, e.repeat(size, e.Const(n)))
}

// lanes computes an operation on integers in lanes of a size.
func (e *emitter) lanes(in *ir.Instr, size int) vec {
	if in.Op == ir.OpSelect {
		return e.choose(size, in.Args[0], e.sized(in.Args[1], size), e.sized(in.Args[2], size))
	}
	a, b := in.Args[0], in.Args[len(in.Args)-1]
	x := e.sized(a, size)
	switch n, power := exponent(b); {
	case in.Op.Shifts():
		return e.shiftLanes(in, size, x)
	case in.Op == ir.OpMul && power && n < int64(8*size):
		return e.shift(mach.VShl, size, x, n)
	case in.Op == ir.OpPopCount:
		return e.popCount(size, x)
	case in.Op == ir.OpClz:
		for n := int64(1); n < int64(8*size); n *= 2 {
			x = e.each(mach.VOr, size, x, e.shift(mach.VShrU, size, x, n))
		}
		return e.popCount(size, e.not(size, x))
	}
	switch y := e.sized(b, size); {
	case in.Op == ir.OpMulHiU:
		return e.mulHi(size, x, y)
	case in.Op == ir.OpMul && size == 8:
		short := func(in *ir.Instr) bool { return e.fact(in).lo >= 0 && e.fact(in).hi <= math.MaxUint32 }
		return e.multiply(x, y, short(a), short(b))
	case in.Op.Orders() && size == 8:
		greater := e.greater(8, x, y, in.Op == ir.OpMinU || in.Op == ir.OpMaxU)
		if in.Op == ir.OpMinS || in.Op == ir.OpMinU {
			x, y = y, x
		}
		return e.each(mach.Blend, 8, greater, x, y)
	case lanewise[in.Op] == 0:
		return e.unknown(in)
	default:
		return e.each(lanewise[in.Op], size, x, y)
	}
}

func (e *emitter) shiftLanes(in *ir.Instr, size int, x vec) vec {
	op, count := lanewise[in.Op], in.Args[1]
	by := func(op mach.Op, x vec) vec {
		switch {
		case count.IsConst():
			return e.shift(op, size, x, count.Imm)
		case size == 8 && e.fact(count).uniform():
			return e.each(op, 8, x, e.splat(8, e.scalar(count)))
		case size == 8:
			return e.each(op, 8, x, e.widen(mach.WidenU, e.low(count)))
		}
		return e.each(op, 4, x, e.low(count))
	}
	if op != mach.VShrS || size == 4 {
		return by(op, x)
	}
	sign := e.each(mach.VGt, 8, e.everywhere(8, 0), x)
	return e.each(mach.VXor, 8, by(mach.VShrU, e.each(mach.VXor, 8, x, sign)), sign)
}

func (e *emitter) popCount(size int, x vec) vec {
	part := func(x vec, n, mask int64) vec {
		return e.each(mach.VAnd, size, e.shift(mach.VShrU, size, x, n), e.everywhere(size, mask))
	}
	x = e.each(mach.VSub, size, x, part(x, 1, 0x5555555555555555))
	x = e.each(mach.VAdd, size, part(x, 0, 0x3333333333333333), part(x, 2, 0x3333333333333333))
	x = part(e.each(mach.VAdd, size, x, e.shift(mach.VShrU, size, x, 4)), 0, 0x0f0f0f0f0f0f0f0f)
	for n := int64(8); n < int64(8*size); n *= 2 {
		x = e.each(mach.VAdd, size, x, e.shift(mach.VShrU, size, x, n))
	}
	return part(x, 0, 0x7f)
}

//go:noinline
func (e *emitter) high(x vec) vec { return e.shift(mach.VShrU, 8, x, 32) }

// multiply takes lanes of 8 bytes. Those that are short have nothing in their high half.
func (e *emitter) multiply(x, y vec, xShort, yShort bool) vec {
	product := e.each(mach.VMulWide, 8, x, y)
	if xShort && yShort {
		return product
	}
	if xShort {
		x, y = y, x
	}
	cross := e.each(mach.VMulWide, 8, e.high(x), y)
	if !xShort && !yShort {
		cross = e.each(mach.VAdd, 8, cross, e.each(mach.VMulWide, 8, x, e.high(y)))
	}
	return e.each(mach.VAdd, 8, product, e.shift(mach.VShl, 8, cross, 32))
}

func (e *emitter) mulHi(size int, x, y vec) vec {
	times := func(x, y vec) vec { return e.each(mach.VMulWide, 8, x, y) }
	if size == 4 {
		return e.narrow(mach.Pack, e.high(times(e.widen(mach.WidenU, x), e.widen(mach.WidenU, y))))
	}
	plus := func(x, y vec) vec { return e.each(mach.VAdd, 8, x, y) }
	first := plus(times(e.high(x), y), e.high(times(x, y)))
	second := plus(times(x, e.high(y)), e.each(mach.VAnd, 8, first, e.everywhere(8, math.MaxUint32)))
	return plus(plus(times(e.high(x), e.high(y)), e.high(first)), e.high(second))
}

// divide works in float64, in which the quotient of numbers below 2^52 truncates to the right integer.
func (e *emitter) divide(in *ir.Instr) {
	a, b := in.Args[0], in.Args[1]
	fa, fb := e.fact(a), e.fact(b)
	signed, remainder := in.Op == ir.OpDivS || in.Op == ir.OpRemS, in.Op == ir.OpRemS || in.Op == ir.OpRemU
	switch {
	case fa.fits() && fb.fits() && (min(fa.lo, fb.lo) >= 0 || signed && (in.Type == ir.I32 || fb.lo >= 0)):
		x, y := e.low(a), e.low(b)
		q := e.narrow(mach.DoubleToInt, e.each(mach.FDiv, 8, e.widen(mach.IntToDouble, x), e.widen(mach.IntToDouble, y)))
		if remainder {
			q = e.each(mach.VSub, 4, x, e.each(mach.VMul, 4, q, y))
		}
		e.result(in, 4, q)
	case in.Type == ir.I32:
		e.result(in, 4, e.narrow(mach.Pack, e.divideSmall(e.widen(mach.WidenU, e.low(a)), e.widen(mach.WidenU, e.low(b)), remainder)))
	case b.IsConst() && b.Imm > 2 && (!signed || fa.lo >= 0):
		e.result(in, 8, e.divideByConstant(e.vec(a), b.Imm, remainder))
	default:
		large, x, y := e.NewLabel(), e.vec(a), e.vec(b)
		e.unlessAll(8, e.each(mach.VEq, 8, e.shift(mach.VShrU, 8, e.each(mach.VOr, 8, x, y), 52), e.everywhere(8, 0)), large)
		e.result(in, 8, e.orRarely(large, func() vec { return e.divideSmall(x, y, remainder) }, func() vec {
			x, y := e.picker(a, 0), e.picker(b, 1)
			return e.collect(8, true, func(l lane) mach.Reg { return e.Op(scalarOps[in.Op], 8, x(l), y(l)) })
		}))
	}
}

// twoTo52 is the bits of the float64 whose mantissa counts in ones.
const twoTo52 = 0x433 << 52

// smallToDouble converts integers from 0 up to 2^52.
func (e *emitter) smallToDouble(x vec) vec {
	magic := e.everywhere(8, twoTo52)
	return e.each(mach.FSub, 8, e.each(mach.VOr, 8, x, magic), magic)
}

func (e *emitter) divideSmall(x, y vec, remainder bool) vec {
	x, y = e.smallToDouble(x), e.smallToDouble(y)
	q, magic := e.eachWith(mach.FRound, 8, mach.ToZero, e.each(mach.FDiv, 8, x, y)), e.everywhere(8, twoTo52)
	if remainder {
		q = e.each(mach.FSub, 8, x, e.each(mach.FMul, 8, q, y))
	}
	return e.each(mach.VXor, 8, e.each(mach.FAdd, 8, q, magic), magic)
}

// reciprocal returns the low 64 bits of one that has 65, after Granlund and Montgomery, and the shift that goes with it.
//
//go:noinline
func reciprocal(by int64) (low, shift int64) {
	length := bits.Len64(uint64(by - 1))
	q, _ := bits.Div64(1<<length-uint64(by), 0, uint64(by))
	return int64(q + 1), int64(length - 1)
}

func (e *emitter) divideByConstant(x vec, by int64, remainder bool) vec {
	low, shift := reciprocal(by)
	t := e.mulHi(8, x, e.everywhere(8, low))
	q := e.shift(mach.VShrU, 8, e.each(mach.VAdd, 8, t, e.shift(mach.VShrU, 8, e.each(mach.VSub, 8, x, t), 1)), shift)
	if remainder {
		return e.each(mach.VSub, 8, x, e.multiply(q, e.everywhere(8, by), false, by <= math.MaxUint32))
	}
	return q
}

// scalarByConstant divides by a number that is no power of two. It divides the magnitude of one with a sign.
func (e *emitter) scalarByConstant(in *ir.Instr, by int64) mach.Reg {
	size, x, negative := sizeOf(in.Type), e.scalar(in.Args[0]), e.fact(in.Args[0]).lo < 0
	signed := in.Op == ir.OpDivS || in.Op == ir.OpRemS
	withSign := func(y mach.Reg) mach.Reg {
		if !signed || !negative {
			return y
		}
		sign := e.Op(mach.ShrS, size, x, e.Const(int64(8*size-1)))
		return e.Op(mach.Sub, size, e.Op(mach.Xor, size, y, sign), sign)
	}
	q := withSign(x)
	switch low, shift := reciprocal(by); {
	case size == 4:
		q = e.Op(mach.MulHi, 8, e.Op(mach.ExtendU, 4, q), e.Const(int64(math.MaxUint64/uint64(by)+1)))
	case signed || !negative: // up to 2^63, for which 64 bits are enough
		m, _ := bits.Div64(1<<shift, 0, uint64(by))
		q = e.Op(mach.ShrU, 8, e.Op(mach.MulHi, 8, q, e.Const(int64(m+1))), e.Const(shift))
	default:
		t := e.Op(mach.MulHi, 8, q, e.Const(low))
		q = e.Op(mach.ShrU, 8, e.Op(mach.Add, 8, t, e.Op(mach.ShrU, 8, e.Op(mach.Sub, 8, q, t), e.Const(1))), e.Const(shift))
	}
	if q = withSign(q); in.Op == ir.OpRemS || in.Op == ir.OpRemU {
		return e.Op(mach.Sub, size, x, e.Op(mach.Mul, size, q, e.Const(by)))
	}
	return q
}
