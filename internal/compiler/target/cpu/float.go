package cpu

import (
	"math"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"
)

var (
	floatOps = [ir.NumOps]mach.Op{
		ir.OpFAdd: mach.FAdd, ir.OpFSub: mach.FSub, ir.OpFMul: mach.FMul, ir.OpFDiv: mach.FDiv, ir.OpSqrt: mach.FSqrt, ir.OpFMA: mach.FMA,
	}
	roundings = [ir.NumOps]uint8{ir.OpRoundEven: mach.ToEven, ir.OpFloor: mach.Down, ir.OpCeil: mach.Up, ir.OpTrunc: mach.ToZero}
)

func (e *emitter) real(t ir.Type, x float64) vec { return e.vec(ir.ConstFloat(t, x)) }

func (e *emitter) abs(size int, x vec) vec {
	return e.each(mach.VAnd, size, x, e.everywhere(size, 1<<(8*size-1)-1))
}

// float computes a float. The parts of one that is uniform are all the same, so the builder computes only one.
func (e *emitter) float(in *ir.Instr) vec {
	size := sizeOf(in.Type)
	switch in.Op {
	case ir.OpSelect:
		return e.choose(size, in.Args[0], e.vec(in.Args[1]), e.vec(in.Args[2]))
	case ir.OpSToF, ir.OpUToF:
		return e.toFloat(in)
	case ir.OpFMul: // a sum takes half as long
		if by := in.Args[1]; by.IsConst() && by.Float() == 2 {
			x := e.vec(in.Args[0])
			return e.each(mach.FAdd, size, x, x)
		}
	case ir.OpFNeg:
		return e.each(mach.VXor, size, e.vec(in.Args[0]), e.everywhere(size, -1<<(8*size-1)))
	case ir.OpFAbs:
		return e.abs(size, e.vec(in.Args[0]))
	case ir.OpRoundEven, ir.OpFloor, ir.OpCeil, ir.OpTrunc:
		return e.eachWith(mach.FRound, size, int64(roundings[in.Op]), e.vec(in.Args[0]))
	case ir.OpFToF:
		switch x := in.Args[0]; {
		case in.Type == ir.F64 && x.Type == ir.F32:
			return e.widen(mach.FloatToDouble, e.vec(x))
		case in.Type == ir.F32 && x.Type == ir.F64:
			return e.narrow(mach.DoubleToFloat, e.vec(x))
		case in.Type == ir.F16 && x.Type == ir.F32:
			return e.each(mach.ToHalf, 4, e.vec(x))
		case in.Type == ir.F32 && x.Type == ir.F16:
			return e.each(mach.FromHalf, 4, e.vec(x))
		}
	}
	if floatOps[in.Op] == 0 {
		return e.unknown(in)
	}
	if v := e.acrossBlocks(in); v != nil {
		return v
	}
	args := make([]vec, len(in.Args))
	for i, a := range in.Args {
		args[i] = e.vec(a)
	}
	return e.each(floatOps[in.Op], size, args...)
}

func (e *emitter) toFloat(in *ir.Instr) vec {
	a, size := in.Args[0], sizeOf(in.Type)
	f := e.fact(a)
	unsigned := in.Op == ir.OpUToF && f.lo < 0
	fromLow := func(x vec) vec {
		if size == 8 {
			return e.widen(mach.IntToDouble, x)
		}
		return e.each(mach.IntToFloat, 4, x)
	}
	// Two parts convert exactly, and their sum rounds once.
	sum := func(high vec, scale float64, low vec) vec {
		return e.each(mach.FMA, size, high, e.real(in.Type, scale), low)
	}
	switch {
	case f.uniform():
		return e.repeat(size, e.scalarToFloat(e.scalar(a), a.Type, size, unsigned))
	case f.fits() && !unsigned:
		return fromLow(e.low(a))
	case a.Type == ir.I32:
		return sum(fromLow(e.shift(mach.VShrU, 4, e.low(a), 16)), 1<<16, fromLow(e.each(mach.VAnd, 4, e.low(a), e.everywhere(4, math.MaxUint16))))
	case size == 8:
		low, high := e.smallToDouble(e.each(mach.VAnd, 8, e.vec(a), e.everywhere(8, math.MaxUint32))), e.high(e.vec(a))
		if unsigned {
			return sum(e.smallToDouble(high), 1<<32, low)
		}
		return sum(fromLow(e.narrow(mach.Pack, high)), 1<<32, low)
	}
	large := e.NewLabel()
	if !f.varies && f.stride > 0 && f.stride < 1<<20 {
		e.Branch(mach.GeU, 8, e.scalar(a), e.Const(1<<30), large)
	} else {
		x := e.vec(a)
		if !unsigned {
			x = e.shift(mach.VShrU, 8, e.each(mach.VAdd, 8, x, e.everywhere(8, 1<<31)), 1)
		}
		e.unlessAll(8, e.each(mach.VEq, 8, e.shift(mach.VShrU, 8, x, 31), e.everywhere(8, 0)), large)
	}
	return e.orRarely(large, func() vec { return fromLow(e.low(a)) }, func() vec {
		x := e.picker(a, 0)
		return e.collect(4, true, func(l lane) mach.Reg { return e.Op(mach.First, 4, e.scalarToFloat(x(l), a.Type, 4, unsigned)) })
	})
}

func (e *emitter) scalarToFloat(x mach.Reg, from ir.Type, size int, unsigned bool) mach.Reg {
	if from == ir.I32 && !unsigned {
		x = e.Op(mach.ExtendS, 8, x)
	}
	if from == ir.I32 || !unsigned {
		return e.Op(mach.LongToReal, size, x)
	}
	// Half of a large number, with the bit that it loses kept, rounds the same way.
	zero, one := e.Const(0), e.Const(1)
	half := e.Op(mach.Or, 8, e.Op(mach.ShrU, 8, x, one), e.Op(mach.And, 8, x, one))
	value := e.Op(mach.LongToReal, size, e.Choose(mach.LtS, 8, x, zero, half, x))
	again := e.Op(mach.VAnd, size, value, e.Op(mach.Splat, size, e.Op(mach.ShrS, 8, x, e.Const(63))))
	return e.Op(mach.FAdd, size, value, again)
}

func (e *emitter) toInteger(in *ir.Instr) {
	a := in.Args[0]
	size, x := sizeOf(a.Type), e.vec(a)
	low := func() vec {
		if size == 8 {
			return e.narrow(mach.DoubleToInt, x)
		}
		return e.each(mach.FloatToInt, 4, x)
	}
	switch {
	case in.Type == ir.I32:
		e.result(in, 4, low())
	case e.fact(in).uniform():
		e.fromScalar(in, e.Op(mach.RealToLong, size, x[0]))
	default:
		large := e.NewLabel()
		e.unlessAll(size, e.each(mach.FLt, size, e.abs(size, x), e.real(a.Type, 1<<31)), large)
		e.result(in, 8, e.orRarely(large, func() vec { return e.widen(mach.WidenS, low()) }, func() vec {
			x := e.picker(a, 0)
			return e.collect(8, true, func(l lane) mach.Reg { return e.Op(mach.RealToLong, size, e.Op(mach.Splat, size, x(l))) })
		}))
	}
}
