package cpu

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"
)

// overread is how far beyond a memory in the context a gang may read with lanes
// that do not run. As much comes before the first.
const overread = longestStride*maxWidth + 16

// An address is a register plus a constant.
type address struct {
	base   mach.Reg
	offset int64
}

func (a address) plus(n int64) address { return address{a.base, a.offset + n} }

//go:noinline
func (e *emitter) read(op mach.Op, size int, at address) mach.Reg {
	return e.Value(mach.Of(op, size, at.offset, at.base))
}

//go:noinline
func (e *emitter) write(size int, at address, x mach.Reg) {
	e.Emit(mach.Of(mach.Store, size, at.offset, at.base, x))
}

// partAt returns the address of one part of neighbouring lanes of that many bytes.
func (e *emitter) partAt(width int, at address, part int) address {
	return at.plus(int64(part * e.perPart * min(width, 4)))
}

//go:noinline
func (e *emitter) loadLanes(width int, at address) vec {
	return e.parted(max(width, 4), func(i int) mach.Reg { return e.read(mach.VLoad, width, e.partAt(width, at, i)) })
}

func (e *emitter) storeLanes(width int, at address, v vec) {
	for i, r := range v {
		part := e.partAt(width, at, i)
		e.Emit(mach.Of(mach.VStore, width, part.offset, part.base, r))
	}
}

func (e *emitter) gatherLanes(size int, at address, offsets, mask vec) vec {
	e.spent += laneCost * e.width
	return e.eachWith(mach.Gather, size, at.offset, e.repeat(size, at.base), offsets, mask)
}

// start returns the address to which an access adds its first operand.
func (e *emitter) start(access *ir.Instr) address {
	m := access.Mem
	if m.Space == ir.Global {
		return address{e.input(Input{Op: ir.OpAddress, Index: m.Param}), access.Imm}
	}
	if i := slices.Index(e.sizedShared, m); i >= 0 {
		return address{e.input(Input{Op: ir.OpReserve, Index: i}), access.Imm}
	}
	if _, ok := e.memories[m]; !ok {
		switch m.Space {
		case ir.Private:
			e.memories[m] = e.ReserveInFrame(m.Size * e.width)
		case ir.Table:
			e.memories[m] = e.Data(m.Data)
		default:
			// A store under a mask writes back the lanes on either side, which must be nobody's.
			e.memories[m] = e.Reserve(slotSize+m.Size+slotSize) + slotSize
		}
	}
	at := address{mach.Context, int64(e.memories[m]) + access.Imm}
	if m.Space == ir.Private {
		at.base = mach.Frame
	}
	return at
}

// at returns the address of an access for one offset, which has that many bytes and a sign.
func (e *emitter) at(access *ir.Instr, size int, offset mach.Reg) address {
	at := e.start(access)
	if size == 4 {
		offset = e.Op(mach.ExtendS, 8, offset)
	}
	return address{e.Op(mach.Add, 8, at.base, offset), at.offset}
}

// first returns the address of lane 0 of an access whose offset does not vary.
func (e *emitter) first(access *ir.Instr) address {
	offset := access.Args[0]
	switch {
	case offset.IsConst() && offset.Int() >= 0 && offset.Int() < NearSize:
		return e.start(access).plus(offset.Int())
	case e.fact(offset).lo >= 0:
		return e.at(access, 8, e.scalar(offset))
	case offset.Op == ir.OpNarrow && e.magnitude(offset.Args[0], 6) < tooLarge:
		return e.at(access, 8, e.scalar(offset.Args[0]))
	case offset.Op == ir.OpNarrow && !e.fact(offset.Args[0]).varies:
		return e.at(access, 4, e.scalar(offset.Args[0]))
	}
	return e.at(access, sizeOf(offset.Type), e.scalar(offset))
}

// tooLarge is the magnitude of what may not fit 32 bits.
const tooLarge = 1 << 31

// magnitude bounds that of a uniform integer, by its fact and the checks that it has passed.
//
//go:noinline
func (e *emitter) magnitude(in *ir.Instr, depth int) int64 {
	switch f := e.fact(in); {
	case !f.uniform() || depth == 0:
	case e.forms.Get(form{of: in, kind: asIndex}) != nil:
		return 2 * shortArray
	case f.fits():
		return max(-f.lo, f.hi)
	case in.Op == ir.OpAdd || in.Op == ir.OpSub || in.Op == ir.OpMul:
		x, y := e.magnitude(in.Args[0], depth-1), e.magnitude(in.Args[1], depth-1)
		if in.Op == ir.OpMul {
			return min(x*y, tooLarge)
		}
		return min(x+y, tooLarge)
	}
	return tooLarge
}

// isFar reports whether the offsets of an access need all their 64 bits.
func (e *emitter) isFar(access *ir.Instr) bool { return e.far && access.Mem.Space == ir.Global }

// offsets returns the low halves of the offsets of an access that is not far.
//
//go:noinline
func (e *emitter) offsets(access *ir.Instr) vec {
	e.code.Near = e.code.Near || access.Mem.Space == ir.Global
	return e.low(access.Args[0])
}

// addresses returns a function that gives the address of one lane's access. It uses slot 0.
func (e *emitter) addresses(access *ir.Instr) func(lane) address {
	offset := access.Args[0]
	f, size := e.fact(offset), sizeOf(offset.Type)
	if !f.varies && f.stride > -1<<16 && f.stride < 1<<16 {
		first := e.first(access)
		return func(l lane) address {
			if l.reg == 0 || f.stride == 0 {
				return first.plus(int64(l.n) * f.stride)
			}
			return address{e.Op(mach.Add, 8, first.base, e.Op(mach.Mul, 8, l.reg, e.Const(f.stride))), first.offset}
		}
	}
	var pick func(lane) mach.Reg
	if e.isFar(access) {
		pick = e.picker(offset, 0)
	} else {
		size, pick = 4, e.pickerOf(4, e.offsets(access), 0)
	}
	return func(l lane) address { return e.at(access, size, pick(l)) }
}

// neighbours returns the address of an access whose lanes can be taken as one
// row, or jumps to a label. It reports false, with no code, if that is unlikely.
func (e *emitter) neighbours(access *ir.Instr, otherwise mach.Target) (address, bool) {
	f, width := e.fact(access.Args[0]), int64(access.Width)
	switch {
	case !f.varies && f.stride == width:
		at := e.first(access)
		if e.diverged && access.Op == ir.OpLoad { // it does no harm to read for the others
			start, places := e.room(access, width*int64(e.width))
			e.Branch(mach.GeU, 8, start, places, otherwise)
		} else {
			e.unlessFull(otherwise)
		}
		return at, true
	case !f.varies || e.far || access.Mem.Space != ir.Global || !mayBeNeighbours(access.Args[0], width):
		return address{}, false
	}
	// Clamped and wrapped indices mostly are neighbours.
	offsets := e.offsets(access)
	first := e.Op(mach.First, 4, offsets[0])
	row := e.each(mach.VAdd, 4, e.splat(4, first), e.constant(4, func(i int) int64 { return int64(i) * width }))
	at := e.at(access, 4, first)
	e.Branch(mach.Ne, 4, e.Op(mach.And, 4, e.bitsOf(4, e.each(mach.VEq, 4, offsets, row)), e.active()), e.all(), otherwise)
	return at, true
}

// mayBeNeighbours rules out the fields of larger elements, and indices that come from memory.
func mayBeNeighbours(offset *ir.Instr, width int64) bool {
	if offset.Op == ir.OpMul && offset.Args[1].IsConst() {
		if !offset.Args[1].Is(width) {
			return false
		}
		offset = offset.Args[0]
	}
	if offset.Op == ir.OpExtendS || offset.Op == ir.OpExtendU {
		offset = offset.Args[0]
	}
	return offset.Op != ir.OpLoad
}

// isOwnRow reports whether the lanes of an access lie side by side in the context.
func (e *emitter) isOwnRow(access *ir.Instr) bool {
	f := e.fact(access.Args[0])
	return access.Mem.Space != ir.Global && !f.varies && f.stride == int64(access.Width)
}

// loadUniform reads a buffer only once, so that a race cannot change an index after its check.
func (e *emitter) loadUniform(in *ir.Instr, width int, at address) {
	if isReal(in.Type) || in.Op == ir.OpShuffle {
		e.define(in, kindOf(width), e.repeat(width, e.read(mach.LoadSplat, width, at))...)
	}
	if !isReal(in.Type) {
		e.define(in, asScalar, e.read(mach.Load, width, at))
	}
}

func (e *emitter) load(in *ir.Instr) {
	size := sizeOf(in.Type)
	switch {
	case e.fact(in).uniform():
		e.loadUniform(in, in.Width, e.first(in))
	case e.isOwnRow(in):
		e.result(in, size, e.loadLanes(in.Width, e.first(in)))
	case e.blockSize(in) > 0:
		e.result(in, size, e.field(in, e.blockSize(in)))
	default:
		apart := e.NewLabel()
		if at, ok := e.neighbours(in, apart); ok {
			e.result(in, size, e.orRarely(apart, func() vec { return e.loadLanes(in.Width, at) }, func() vec { return e.gather(in) }))
		} else {
			e.result(in, size, e.gather(in))
		}
	}
}

func (e *emitter) gather(in *ir.Instr) vec {
	size := sizeOf(in.Type)
	if e.isFar(in) {
		at := e.addresses(in)
		return e.collect(size, true, func(l lane) mach.Reg { return e.read(mach.Load, in.Width, at(l)) })
	}
	at, offsets := e.start(in), vec(nil)
	if f := e.fact(in.Args[0]); !f.varies && f.stride > -1<<16 && f.stride < 1<<16 {
		at, offsets = e.first(in), e.constant(4, func(i int) int64 { return int64(i) * f.stride })
	} else {
		offsets = e.offsets(in)
	}
	switch in.Width {
	case 8:
		return e.gatherLanes(8, at, e.widen(mach.WidenS, offsets), e.activeLanes(8))
	case 4:
		return e.gatherLanes(4, at, offsets, e.activeLanes(4))
	}
	// The aligned word round a byte is on the same page.
	start := e.Op(mach.Add, 8, at.base, e.Const(at.offset))
	offsets = e.each(mach.VAdd, 4, offsets, e.splat(4, e.Op(mach.And, 4, start, e.Const(3))))
	words := e.gatherLanes(4, address{base: e.Op(mach.And, 8, start, e.Const(-4))}, e.each(mach.VAnd, 4, offsets, e.everywhere(4, -4)), e.activeLanes(4))
	shifts := e.shift(mach.VShl, 4, e.each(mach.VAnd, 4, offsets, e.everywhere(4, 3)), 3)
	return e.each(mach.VAnd, 4, e.each(mach.VShrU, 4, words, shifts), e.everywhere(4, 1<<(8*in.Width)-1))
}

// storeRow stores four vectors of bytes at once, where it can.
func (e *emitter) storeRow(width int, at address, x *ir.Instr) {
	v := e.vec(x)
	if width > 1 || len(v)%4 != 0 {
		e.storeLanes(width, at, v)
		return
	}
	if f := e.fact(x); f.lo < 0 || f.hi > 255 {
		v = e.each(mach.VAnd, 4, v, e.everywhere(4, 255))
	}
	var packed vec
	for ; len(v) > 0; v = v[4:] {
		packed = append(packed, e.Op(mach.PackBytes, 4, v[:4]...))
	}
	e.storeLanes(4, at, packed)
}

// storeZeros clears as much of one item's array as a vector holds, if a list starts with stores that do that. It returns how many.
func (e *emitter) storeZeros(list []*ir.Instr) int {
	first, size := list[0], 0
	if e.width > 1 || first.Mem.Space != ir.Private {
		return 0
	}
	for n, in := range list {
		if in.Op != ir.OpStore || in.Mem != first.Mem || !in.Args[0].IsConst() || !in.Args[1].IsConst() || in.Args[1].Imm != 0 ||
			in.Imm+in.Args[0].Int() != first.Imm+first.Args[0].Int()+int64(size) {
			break
		}
		if size += in.Width; size == 4*e.perPart {
			e.storeLanes(4, e.first(first), e.everywhere(4, 0))
			return n + 1
		}
	}
	return 0
}

func (e *emitter) store(in *ir.Instr) {
	x := in.Args[1]
	size := sizeOf(x.Type)
	scatter := func(short bool) {
		at, value := e.addresses(in), e.picker(x, 1)
		e.eachLane(short, func(l lane) { e.write(in.Width, at(l), value(l)) })
	}
	switch {
	case e.fact(in.Args[0]).uniform() && e.fact(x).uniform():
		e.write(in.Width, e.first(in), e.scalar(x))
	case e.isOwnRow(in):
		at, value := e.first(in), e.vec(x)
		if !e.full {
			value = e.each(mach.Blend, size, e.activeLanes(size), value, e.loadLanes(in.Width, at))
		}
		e.storeLanes(in.Width, at, value)
	default:
		apart := e.NewLabel()
		if at, ok := e.neighbours(in, apart); ok {
			e.scope(1, func() { e.storeRow(in.Width, at, x) })
			e.rarely(apart, func() { scatter(false) })
		} else {
			scatter(true)
		}
	}
}
