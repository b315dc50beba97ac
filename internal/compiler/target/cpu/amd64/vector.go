package amd64

import "github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"

func (e *encoder) loadVector(n int64, r mach.Reg) {
	if !e.isIn(r, n) {
		e.vector(vload, e.whole, n, 0, e.where(r))
	}
}

// heldVector returns a register with a vector in it: its own, or else spare.
func (e *encoder) heldVector(r mach.Reg, spare int64) int64 {
	n := e.result(r, spare)
	e.loadVector(n, r)
	return n
}

// with appends a whole-length instruction that ends in a byte.
//
//go:noinline
func (e *encoder) with(last byte, op *opcode, r, v int64, rm operand) {
	e.vector(op, e.whole, r, v, rm)
	e.bytes(last)
}

// compute appends arithmetic. If one lane of floats is enough it takes only that, since others might hold numbers that are slow.
//
//go:noinline
func (e *encoder) compute(in *mach.Instr, ops pair, r, v int64, rm operand) {
	if e.p.OneLane && in.Op >= mach.FAdd {
		e.vector(ops.single(in.Size/8), xmm, r, v, rm)
	} else {
		e.vector(ops[in.Size/8], e.whole, r, v, rm)
	}
}

// either returns the instruction of AVX2, or that of AVX-512.
func (e *encoder) either(avx2, avx512 *opcode) *opcode {
	if e.evex {
		return avx512
	}
	return avx2
}

func (e *encoder) vectorInstr(in *mach.Instr) {
	switch {
	case in.Op == mach.VStore:
		e.storeVector(in)
	case in.Op == mach.StoreBlocks:
		e.storeBlocks(e.address(in, rax), e.p.Places[in.Args[2]].N, e.heldVector(in.Args[1], t0))
	case !e.p.Places[in.To].Vector:
		e.keep(in.To, e.toScalar(in, e.result(in.To, rax)))
	default:
		if n := e.toVector(in, e.result(in.To, t0)); !e.isIn(in.To, n) {
			e.vector(vstore, e.whole, n, 0, e.where(in.To))
		}
	}
}

func (e *encoder) toScalar(in *mach.Instr, to int64) int64 {
	if in.Op == mach.Bits && in.Imm != 0 {
		e.compareInto(k1, mach.Op(in.Imm), in)
		e.vex(kmovw, xmm, to, 0, reg(k1))
		return to
	}
	wide, from := in.Size/8, e.heldVector(in.Args[0], t0)
	switch {
	case in.Op == mach.First:
		e.vector(fromVector[wide], xmm, from, 0, reg(to))
	case in.Op == mach.RealToLong:
		e.vector(realToLong[wide], xmm, to, 0, reg(from))
	case e.evex:
		e.vector(toMask[wide], zmm, k1, 0, reg(from))
		e.vex(kmovw, xmm, to, 0, reg(k1))
	default:
		e.vector(movmsk[wide], ymm, to, 0, reg(from))
	}
	return to
}

// toVector returns the register with the result, which is to if that is handy.
func (e *encoder) toVector(in *mach.Instr, to int64) int64 {
	wide, a, b := in.Size/8, in.Args[0], in.Args[1]
	switch in.Op {
	case mach.Move:
		return e.heldVector(a, to)
	case mach.VEq, mach.VGt, mach.FEq, mach.FLt, mach.FLe:
		e.compareLanes(in, to)
	case mach.FSqrt, mach.IntToFloat, mach.FloatToInt:
		if in.Op == mach.FSqrt && e.p.OneLane {
			from := e.heldVector(a, t0)
			e.compute(in, unaries[in.Op], to, from, reg(from))
		} else {
			e.vector(unaries[in.Op][wide], e.whole, to, 0, e.where(a))
		}
	case mach.FRound:
		e.with(8|byte(in.Imm), unaries[in.Op][wide], to, 0, e.where(a))
	case mach.FMA:
		return e.fma(in, to)
	case mach.Blend:
		return e.blend(in, to)
	case mach.Splat:
		from := e.operand(a, rax)
		if !from.memory {
			e.vector(toVector[wide], xmm, to, 0, from)
			from = reg(to)
		}
		e.vector(broadcast[wide], e.whole, to, 0, from)
	case mach.LongToReal:
		e.vector(binaries[mach.VXor][0], xmm, t0, t0, reg(t0))
		if e.vector(longToReal[wide], xmm, to, t0, e.operand(a, rax)); !e.p.OneLane {
			e.vector(broadcast[wide], e.whole, to, 0, reg(to))
		}
	case mach.WidenS, mach.WidenU, mach.IntToDouble, mach.FloatToDouble:
		e.vector(widenings[in.Op], e.whole, to, 0, e.half(a, in.Imm))
	case mach.Pack, mach.DoubleToInt, mach.DoubleToFloat:
		e.narrow(in, to)
	case mach.Unzip:
		e.with(0x88+0x55*byte(in.Imm), vshufps, to, e.heldVector(a, t0), e.where(b))
	case mach.Zip:
		e.vector([...]*opcode{vpunpckldq, vpunpckhdq}[in.Imm], e.whole, to, e.heldVector(a, t0), e.where(b))
	case mach.LoadBlocks:
		e.loadBlocks(e.address(in, rax), e.p.Places[b].N, to)
	case mach.PackBytes:
		// Each of these works on the two halves apart, which leaves the words out of order.
		e.vector(vpackusdw, ymm, t0, e.heldVector(a, t0), e.where(b))
		e.vector(vpackusdw, ymm, t1, e.heldVector(in.Args[2], t1), e.where(in.Args[3]))
		e.vector(vpackuswb, ymm, t0, t0, reg(t1))
		e.with(0xd8, vpermq, t0, 0, reg(t0))
		e.with(0xd8, vpshufd, to, 0, reg(t0))
	case mach.ToHalf:
		e.with(0, vcvtps2ph, e.heldVector(a, t0), 0, reg(t0))
		e.vector(vpmovzxwd, e.whole, to, 0, reg(t0))
	case mach.FromHalf:
		e.squeeze(e.heldVector(a, t0), 2)
		e.vector(vcvtph2ps, e.whole, to, 0, reg(t0))
	case mach.LoadSplat:
		e.vector(broadcast[wide], e.whole, to, 0, e.indexed(in))
	case mach.VLoad:
		e.vector([...]*opcode{1: vpmovzxbd, 2: vpmovzxwd, 4: vload, 8: vload}[in.Size], e.whole, to, 0, e.address(in, rax))
	case mach.Gather:
		return e.gather(in)
	default:
		if n, ok := e.small(b, 4); ok {
			e.with(byte(n), shiftLanes[wide], int64([...]byte{mach.VShl: 6, mach.VShrU: 2, mach.VShrS: 4}[in.Op]), to, reg(e.heldVector(a, t0)))
			break
		}
		if e.where(a).memory && commutes(in.Op) {
			a, b = b, a
		}
		e.compute(in, binaries[in.Op], to, e.heldVector(a, t0), e.where(b))
	}
	return to
}

func commutes(op mach.Op) bool {
	return op == mach.VAdd || op >= mach.VMul && op <= mach.VXor || op == mach.FAdd || op == mach.FMul
}

func (e *encoder) compareLanes(in *mach.Instr, to int64) {
	if !e.evex {
		e.compareInto(to, in.Op, in)
		return
	}
	e.compareInto(k1, in.Op, in)
	e.vector(fromMask[in.Size/8], zmm, to, 0, reg(k1))
}

//go:noinline
func (e *encoder) compareInto(r int64, op mach.Op, in *mach.Instr) {
	if e.vector(comparisons[op][in.Size/8], e.whole, r, e.heldVector(in.Args[0], t0), e.where(in.Args[1])); op >= mach.FEq {
		e.bytes(byte(op - mach.FEq))
	}
}

func (e *encoder) fma(in *mach.Instr, to int64) int64 {
	a, b, c := in.Args[0], in.Args[1], in.Args[2]
	if e.isIn(b, to) || e.where(b).memory && !e.isIn(a, to) {
		a, b = b, a
	}
	if e.isIn(c, to) {
		e.compute(in, fma231, to, e.heldVector(b, t1), e.where(a))
		return to
	}
	e.loadVector(to, a)
	e.compute(in, fma213, to, e.heldVector(b, t1), e.where(c))
	return to
}

func (e *encoder) blend(in *mach.Instr, to int64) int64 {
	mask, yes, no := in.Args[0], in.Args[1], in.Args[2]
	if !e.evex {
		e.with(byte(e.heldVector(mask, t1))<<4, vblendvps, to, e.heldVector(no, t0), e.where(yes))
		return to
	}
	if e.isIn(yes, to) || e.isIn(no, to) {
		to = t0
	}
	e.loadVector(to, mask)
	e.with(0xca, vpternlogd, to, e.heldVector(yes, t1), e.where(no))
	return to
}

// half returns an operand whose low half is one half of a vector.
func (e *encoder) half(r mach.Reg, which int64) operand {
	from := e.where(r)
	switch {
	case which == 0:
	case from.memory:
		from.offset += int32(e.m.VectorSize / 2)
	default:
		e.with(1, e.either(vextracti128, vextracti64x4), from.reg, 0, reg(t0))
		return reg(t0)
	}
	return from
}

func (e *encoder) narrow(in *mach.Instr, to int64) {
	a, b := in.Args[0], in.Args[1]
	switch {
	case in.Op != mach.Pack:
		e.vector(narrowings[in.Op], e.whole, t0, 0, e.where(a))
		e.vector(narrowings[in.Op], e.whole, t1, 0, e.where(b))
	case e.evex:
		e.vector(vpmovqd, zmm, e.heldVector(a, t0), 0, reg(t0))
		e.vector(vpmovqd, zmm, e.heldVector(b, t1), 0, reg(t1))
	default:
		e.with(0x88, vshufps, t0, e.heldVector(a, t0), e.where(b))
		e.with(0xd8, vpermq, to, 0, reg(t0))
		return
	}
	e.with(1, e.either(vinserti128, vinserti64x4), to, t0, reg(t1))
}

// squeeze puts the low 1 or 2 bytes of each lane of 4 at the start of t0.
func (e *encoder) squeeze(from int64, size int) {
	if e.evex {
		e.vector([...]*opcode{1: vpmovdb, 2: vpmovdw}[size], zmm, from, 0, reg(t0))
		return
	}
	e.addressOf(e.shuffle(size))
	e.vector(vpshufb, ymm, t0, from, mem(rax, 0))
	if size == 2 {
		e.with(0x08, vpermq, t0, 0, reg(t0))
		return
	}
	e.with(1, vextracti128, t0, 0, reg(t1))
	e.vector(vpunpckldq, xmm, t0, t0, reg(t1))
}

// shuffle returns the label of a table with which vpshufb squeezes each half of a vector.
func (e *encoder) shuffle(size int) int {
	if e.shuffles[size] == 0 {
		e.shuffles[size] = e.newLabel()
		e.later = append(e.later, func() {
			e.bytes(make([]byte, -len(e.code)&31)...)
			e.place(e.shuffles[size])
			for i := range 32 {
				e.bytes(byte(i/size*4+i%size) & 15)
			}
		})
	}
	return e.shuffles[size]
}

func (e *encoder) storeVector(in *mach.Instr) {
	from := e.heldVector(in.Args[1], t0)
	if in.Size >= 4 {
		e.vector(vstore, e.whole, from, 0, e.address(in, rax))
		return
	}
	e.squeeze(from, int(in.Size))
	if length := e.whole - 3 + int(in.Size); length >= xmm {
		e.vector(vstore, length, t0, 0, e.address(in, rax))
	} else {
		e.vector(fromVector[1], xmm, t0, 0, e.address(in, rax))
	}
}

func (e *encoder) loadBlocks(at operand, step, to int64) {
	if step == 16 {
		e.vector(vload, e.whole, to, 0, at)
		return
	}
	e.vector(vload, xmm, to, 0, at)
	for i := 1; i < 1<<e.whole; i++ {
		at.offset += int32(step)
		e.with(byte(i), vinserti128, to, to, at)
	}
}

func (e *encoder) storeBlocks(at operand, step, from int64) {
	e.vector(vstore, xmm, from, 0, at)
	for i := 1; i < 1<<e.whole; i++ {
		at.offset += int32(step)
		e.with(byte(i), vextracti128, from, 0, at)
	}
}

func (e *encoder) gather(in *mach.Instr) int64 {
	at, mask := e.address(in, rax), int64(t1)
	at.indexed, at.index = true, e.heldVector(in.Args[1], t2)
	if e.evex {
		e.vector(toMask[in.Size/8], zmm, k1, 0, reg(e.heldVector(in.Args[2], t1)))
		mask = 0
	} else {
		e.loadVector(t1, in.Args[2])
	}
	e.vector(binaries[mach.VXor][0], xmm, t0, t0, reg(t0))
	e.vector(gather[in.Size/8], e.whole, t0, mask, at)
	return t0
}
