package cpu

import (
	"math"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"
)

var (
	conditions = map[ir.Op]mach.Cond{
		ir.OpEq: mach.Eq, ir.OpNe: mach.Ne, ir.OpLtS: mach.LtS, ir.OpLeS: mach.LeS, ir.OpLtU: mach.LtU, ir.OpLeU: mach.LeU,
	}
	floatComparisons = [ir.NumOps]mach.Op{ir.OpFEq: mach.FEq, ir.OpFNe: mach.FEq, ir.OpFLt: mach.FLt, ir.OpFLe: mach.FLe}
	logic            = [ir.NumOps]mach.Op{ir.OpAnd: mach.And, ir.OpOr: mach.Or, ir.OpXor: mach.Xor}
)

// all returns the mask of a whole gang.
//
//go:noinline
func (e *emitter) all() mach.Reg { return e.Const(1<<e.width - 1) }

func (e *emitter) without(bits mach.Reg) mach.Reg { return e.Op(mach.Xor, 4, bits, e.all()) }

// active returns the items that run.
//
//go:noinline
func (e *emitter) active() mach.Reg {
	if e.full {
		return e.all()
	}
	return e.mask
}

// activeLanes returns the same as a vector.
func (e *emitter) activeLanes(size int) vec {
	if e.full {
		return e.everywhere(size, -1)
	}
	return e.cached(form{kind: kindOf(size), epoch: e.epoch}, func() vec {
		own := e.constant(size, func(i int) int64 { return 1 << i })
		return e.each(mach.VEq, size, e.each(mach.VAnd, size, e.splat(size, e.mask), own), own)
	})
}

// unlessFull jumps to a label if some items do not run.
func (e *emitter) unlessFull(l mach.Target) {
	if !e.full {
		e.Branch(mach.Ne, 4, e.mask, e.all(), l)
	}
}

// unlessAll jumps to a label unless a mask is set for every item that runs.
func (e *emitter) unlessAll(size int, mask vec, l mach.Target) {
	e.Branch(mach.Ne, 4, e.Op(mach.And, 4, e.without(e.bitsOf(size, mask)), e.active()), e.Const(0), l)
}

func (e *emitter) bitsOf(size int, mask vec) mach.Reg {
	bits := e.Op(mach.Bits, size, mask[0])
	for i := 1; i < len(mask); i++ {
		part := e.Op(mach.Shl, 4, e.Op(mach.Bits, size, mask[i]), e.Const(int64(i*e.perPart*4/size)))
		bits = e.Op(mach.Or, 4, bits, part)
	}
	return bits
}

func (e *emitter) not(size int, v vec) vec { return e.each(mach.VXor, size, v, e.everywhere(size, -1)) }

// compare returns the mask of a comparison, or of its opposite.
func (e *emitter) compare(in *ir.Instr) (size int, mask vec, opposite bool) {
	a, b := in.Args[0], in.Args[1]
	size = sizeOf(a.Type)
	if op := floatComparisons[in.Op]; op != 0 {
		return size, e.each(op, size, e.vec(a), e.vec(b)), in.Op == ir.OpFNe
	}
	fa, fb := e.fact(a), e.fact(b)
	var x, y vec
	switch {
	case fa.fits() && fb.fits():
		size, x, y = 4, e.low(a), e.low(b)
	case in.Op == ir.OpLtU && fa.fits() && fb.uniform() && fb.lo >= 0:
		// An index of 32 bits needs no more of a length.
		most := e.Const(1 << 31)
		length := e.splat(4, e.Choose(mach.LtU, 8, e.scalar(b), most, e.scalar(b), most))
		return 4, e.greater(4, length, e.low(a), true), false
	default:
		x, y = e.vec(a), e.vec(b)
	}
	unsigned := (in.Op == ir.OpLtU || in.Op == ir.OpLeU) && min(fa.lo, fb.lo) < 0
	switch in.Op {
	case ir.OpEq, ir.OpNe:
		return size, e.each(mach.VEq, size, x, y), in.Op == ir.OpNe
	case ir.OpLtS, ir.OpLtU:
		return size, e.greater(size, y, x, unsigned), false
	}
	return size, e.greater(size, x, y, unsigned), true
}

func (e *emitter) greater(size int, x, y vec, unsigned bool) vec {
	if unsigned {
		sign := e.everywhere(size, -1<<(8*size-1))
		x, y = e.each(mach.VXor, size, x, sign), e.each(mach.VXor, size, y, sign)
	}
	return e.each(mach.VGt, size, x, y)
}

// maskOf makes a Bool into lanes of a size.
func (e *emitter) maskOf(in *ir.Instr, size int) vec {
	arg := func(i int) vec { return e.sized(in.Args[i], size) }
	switch _, ofIntegers := conditions[in.Op]; {
	case e.fact(in).uniform() && (ofIntegers || in.Op == ir.OpGet):
		return e.splat(size, e.Op(mach.Sub, size, e.Const(0), e.scalar(in)))
	case in.Op == ir.OpGet:
		return e.widen(mach.WidenS, e.low(in))
	case in.Op == ir.OpNot:
		return e.not(size, arg(0))
	case in.Op == ir.OpSelect:
		return e.each(mach.Blend, size, arg(0), arg(1), arg(2))
	case logic[in.Op] != 0:
		return e.each(lanewise[in.Op], size, arg(0), arg(1))
	}
	own, mask, opposite := e.compare(in)
	if own < size {
		mask = e.widen(mach.WidenS, mask)
	} else if own > size {
		mask = e.narrow(mach.Pack, mask)
	}
	if opposite {
		return e.not(size, mask)
	}
	return mask
}

// choose returns yes where a Bool holds, and no elsewhere.
func (e *emitter) choose(size int, cond *ir.Instr, yes, no vec) vec {
	if cond.Op == ir.OpNot {
		return e.choose(size, cond.Args[0], no, yes)
	}
	return e.each(mach.Blend, size, e.sized(cond, size), yes, no)
}

// truth returns a uniform Bool as 0 or 1.
func (e *emitter) truth(in *ir.Instr) mach.Reg {
	switch _, ofIntegers := conditions[in.Op]; {
	case ofIntegers:
		return e.pick(in, e.Const(1), e.Const(0))
	case in.Op == ir.OpNot:
		return e.Op(mach.Xor, 4, e.scalar(in.Args[0]), e.Const(1))
	case in.Op == ir.OpSelect:
		return e.pick(in.Args[0], e.scalar(in.Args[1]), e.scalar(in.Args[2]))
	case logic[in.Op] != 0:
		return e.Op(logic[in.Op], 4, e.scalar(in.Args[0]), e.scalar(in.Args[1]))
	}
	size, mask, opposite := e.compare(in)
	bit := e.Op(mach.And, 4, e.Op(mach.Bits, size, mask[0]), e.Const(1))
	if opposite {
		return e.Op(mach.Xor, 4, bit, e.Const(1))
	}
	return bit
}

// pick returns one of two scalars, by a uniform Bool.
func (e *emitter) pick(cond *ir.Instr, yes, no mach.Reg) mach.Reg {
	if c, ok := conditions[cond.Op]; ok {
		return e.Choose(c, sizeOf(cond.Args[0].Type), e.scalar(cond.Args[0]), e.scalar(cond.Args[1]), yes, no)
	}
	return e.Choose(mach.Ne, 4, e.scalar(cond), e.Const(0), yes, no)
}

// exactBits returns a bit for each lane of a Bool.
func (e *emitter) exactBits(in *ir.Instr) mach.Reg {
	return e.bitsBy(in, e.exactBits)
}

// bits is exactBits for a Bool that is likely to be the same in all lanes.
func (e *emitter) bits(in *ir.Instr, likely bool) mach.Reg {
	if in.Op.IsCompare() && !e.canTell(in, likely, 0) {
		likely = !likely
	}
	if !in.Op.IsCompare() || e.fact(in).uniform() || !e.canTell(in, likely, 0) {
		return e.bitsBy(in, func(x *ir.Instr) mach.Reg { return e.bits(x, likely != (in.Op == ir.OpNot)) })
	}
	bits, mixed := e.Temp(false), e.NewLabel()
	e.scope(1, func() { e.surely(in, likely, mixed) })
	e.Move(bits, map[bool]mach.Reg{false: e.Const(0), true: e.all()}[likely])
	e.rarely(mixed, func() { e.Move(bits, e.exactBits(in)) })
	e.define(in, asBits, bits)
	return bits
}

func (e *emitter) bitsBy(in *ir.Instr, operand func(*ir.Instr) mach.Reg) mach.Reg {
	return e.cached(form{of: in, kind: asBits}, func() vec {
		switch {
		case e.fact(in).uniform():
			return vec{e.pick(in, e.all(), e.Const(0))}
		case in.Op == ir.OpNot:
			return vec{e.without(operand(in.Args[0]))}
		case logic[in.Op] != 0:
			return vec{e.Op(logic[in.Op], 4, operand(in.Args[0]), operand(in.Args[1]))}
		case !in.Op.IsCompare():
			return vec{e.bitsOf(4, e.low(in))}
		}
		size, mask, opposite := e.compare(in)
		if opposite {
			return vec{e.without(e.bitsOf(size, mask))}
		}
		return vec{e.bitsOf(size, mask)}
	})[0]
}

// canTell reports whether scalars can show that a Bool is as wanted in all lanes.
func (e *emitter) canTell(in *ir.Instr, want bool, depth int) bool {
	_, ofIntegers := conditions[in.Op]
	switch {
	case e.fact(in).uniform():
		return true
	case depth > 8:
		return false
	case in.Op == ir.OpNot:
		return e.canTell(in.Args[0], !want, depth+1)
	case in.Op == ir.OpAnd && want, in.Op == ir.OpOr && !want:
		return e.canTell(in.Args[0], want, depth+1) && e.canTell(in.Args[1], want, depth+1)
	case !ofIntegers, in.Op == ir.OpEq && want, in.Op == ir.OpNe && !want:
		return false
	}
	a, b := e.fact(in.Args[0]), e.fact(in.Args[1])
	stride := a.stride | b.stride
	return !a.varies && !b.varies && (a.stride == 0 || b.stride == 0) && stride > -1<<20 && stride < 1<<20
}

// surely goes on only if a Bool is as wanted in all lanes. Unless the Bool is
// uniform, it may also jump to the label when it is. The caller must have asked canTell.
//
//go:noinline
func (e *emitter) surely(in *ir.Instr, want bool, otherwise mach.Target) {
	// What is computed after the first branch is not there at the label.
	e.scope(1, func() { e.test(in, want, otherwise, 0) })
}

func (e *emitter) test(in *ir.Instr, want bool, otherwise mach.Target, depth int) {
	c, ofIntegers := conditions[in.Op]
	switch shallow := depth < 4 || !e.fact(in).uniform(); {
	case in.Op == ir.OpNot:
		e.test(in.Args[0], !want, otherwise, depth)
	case shallow && (in.Op == ir.OpAnd && want || in.Op == ir.OpOr && !want):
		e.test(in.Args[0], want, otherwise, depth+1)
		e.test(in.Args[1], want, otherwise, depth+1)
	case ofIntegers && want:
		e.testLanes(c, in.Args[0], in.Args[1], otherwise)
	case ofIntegers:
		e.testLanes(c.Not(), in.Args[0], in.Args[1], otherwise)
	case in.Op == ir.OpFLt || in.Op == ir.OpFLe:
		if c = mach.GtS; in.Op == ir.OpFLe {
			c = mach.GeS
		}
		if want {
			c = c.Not()
		}
		e.Branch(c, sizeOf(in.Args[0].Type), e.vec(in.Args[1])[0], e.vec(in.Args[0])[0], otherwise)
	default:
		e.Branch(equalIf(want), 4, e.scalar(in), e.Const(0), otherwise)
	}
}

// testLanes compares the lanes of integers by their two ends. At most one has a stride.
func (e *emitter) testLanes(c mach.Cond, a, b *ir.Instr, otherwise mach.Target) {
	size, x, y := sizeOf(a.Type), e.scalar(a), e.scalar(b)
	f, strided, other := e.fact(a), &x, y
	if f.stride == 0 {
		f, strided, other = e.fact(b), &y, x
	}
	if reach := f.stride * int64(e.width-1); reach != 0 {
		least, greatest := *strided, e.Op(mach.Add, size, *strided, e.Const(reach))
		if reach < 0 {
			least, greatest, reach = greatest, least, -reach
		}
		if c == mach.Ne {
			e.Branch(mach.LeU, size, e.Op(mach.Sub, size, other, least), e.Const(reach), otherwise)
			return
		}
		// The lanes may wrap, unless their bounds are too close for that.
		short := uint64(f.hi-f.lo) <= math.MaxUint64>>(65-8*size)
		if unsigned := c >= mach.LtU; unsigned && (!short || f.lo < 0) {
			e.Branch(mach.LtU, size, greatest, least, otherwise)
		} else if !short {
			e.Branch(mach.LtS, size, greatest, least, otherwise)
		}
		less := c == mach.LtS || c == mach.LeS || c == mach.LtU || c == mach.LeU
		if *strided = least; less == (strided == &x) {
			*strided = greatest
		}
	}
	e.Branch(c.Not(), size, x, y, otherwise)
}

func equalIf(equal bool) mach.Cond {
	if equal {
		return mach.Eq
	}
	return mach.Ne
}
