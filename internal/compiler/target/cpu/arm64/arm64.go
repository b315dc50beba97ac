// Package arm64 encodes programs for NEON. It needs nothing beyond ARMv8.0.
package arm64

import "github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"

// The registers that are not given out. Go keeps 28 to 30, and the platform 18.
const (
	s0, s1, s2, s3       = 16, 17, 27, 22 // for the encoder
	distant              = 23             // for a large offset
	fuel, frame, context = 24, 25, 26
	zero                 = 31

	t0, t1, t2 = 31, 30, 29 // vectors for the encoder
)

// NEON returns the machine.
func NEON() *mach.Machine {
	m := &mach.Machine{Name: "neon", VectorSize: 16, Scalars: []int64{19, 20, 21}, Context: context, Frame: frame}
	for n := range int64(t2) {
		if m.Vectors = append(m.Vectors, n); n < s0 {
			m.Scalars = append(m.Scalars, n)
		}
	}
	m.Encode = func(p *mach.Program) []byte {
		e := &encoder{assembler: assembler{labels: make([]int, p.Labels)}, p: p, m: m}
		if e.program(); len(e.words) >= 1<<18 {
			e = &encoder{assembler: assembler{labels: make([]int, p.Labels), far: true}, p: p, m: m}
			e.program()
		}
		return e.finish()
	}
	return m
}

type encoder struct {
	assembler
	p     *mach.Program
	m     *mach.Machine
	carry mach.Flag

	pause, exit int      // labels, which take an address and a status in s0
	later       []func() // what follows the program
}

func (e *encoder) program() {
	resume := e.newLabel()
	e.pause, e.exit = e.newLabel(), e.newLabel()
	e.access(loads, 8, fuel, context, mach.FuelAt)
	e.access(loads, 8, s0, context, mach.ResumeAt)
	e.op(subsConstant|long, zero, s0)
	e.jumpIf(conditions[mach.Ne], resume)
	for i := range e.p.Code {
		e.instr(&e.p.Code[i])
	}
	for _, f := range e.later {
		f()
	}

	e.place(resume)
	e.registers(loads)
	e.op(br, 0, s0)

	e.place(e.pause)
	e.access(0, 8, s0, context, mach.ResumeAt)
	e.registers(0)
	e.constant(s0, mach.Paused)

	e.place(e.exit)
	e.access(0, 8, s0, context, mach.StatusAt)
	e.access(0, 8, fuel, context, mach.FuelAt)
	e.op(ret)
}

// registers saves or restores all that the program uses.
func (e *encoder) registers(kind opcode) {
	for _, n := range append([]int64{frame}, e.m.Scalars...) {
		e.access(kind, 8, n, context, mach.ScalarsAt+8*n)
	}
	for _, n := range e.m.Vectors {
		e.access(kind|ofVector, 16, n, context, mach.VectorsAt+16*n)
	}
}

func (e *encoder) instr(in *mach.Instr) {
	switch hasResult, hasOperand := e.carry.Step(in); in.Op {
	case mach.Sum, mach.Carry, mach.Difference, mach.Borrow:
		e.link(in, hasResult, hasOperand)
	case mach.Label:
		e.place(int(in.Imm))
	case mach.Jump:
		e.to(int(in.Imm), jump)
	case mach.Branch:
		e.compare(in)
		e.jumpIf(conditions[in.Cond], int(in.Imm))
	case mach.Tick:
		empty, back := e.newLabel(), e.newLabel()
		e.subtract(fuel, 8, fuel, in.Imm)
		e.jumpIf(conditions[mach.LtS], empty)
		e.place(back)
		e.later = append(e.later, func() {
			e.place(empty)
			e.ahead(s0, 2)
			e.to(e.pause, jump)
			e.to(back, jump)
		})
	case mach.Exit:
		e.constant(s0, in.Imm)
		e.to(e.exit, jump)
	case mach.Round:
		e.plus(frame, context, int64(e.p.ContextSize))
	case mach.Next:
		e.plus(frame, frame, int64(e.p.FrameSize))
	case mach.Prefetch:
		e.op(prfm, 0, e.address(in))
	case mach.Fence:
		e.op(dmb)
	case mach.Store:
		at := e.base(in)
		e.access(0, int(in.Size), e.held(in.Args[1], s1), at, in.Imm)
	case mach.VStore, mach.StoreBlocks:
		e.storeVector(in)
	default:
		if e.p.Places[in.To].Vector {
			e.keep(in.To, e.vector(in, e.result(in.To, t0)))
		} else {
			e.keep(in.To, e.scalar(in, e.result(in.To, s0)))
		}
	}
}

// result returns the register in which to make a result: its own, or else spare.
func (e *encoder) result(r mach.Reg, spare int64) int64 {
	if p := e.p.Places[r]; p.Kind == mach.InRegister {
		return p.N
	}
	return spare
}

// transfer copies between one of the processor's registers and a place in memory.
func (e *encoder) transfer(kind opcode, n int64, p mach.Place) {
	size, base := 8, int64(context)
	if p.Vector {
		size, kind = 16, kind|ofVector
	}
	if p.Kind == mach.InFrame {
		base = frame
	}
	e.access(kind, size, n, base, p.N)
}

// held returns a register with a scalar or a vector in it: its own, or else spare.
func (e *encoder) held(r mach.Reg, spare int64) int64 {
	switch p := e.p.Places[r]; p.Kind {
	case mach.InRegister:
		return p.N
	case mach.Constant:
		e.constant(spare, p.N)
	default:
		e.transfer(loads, spare, p)
	}
	return spare
}

// keep moves a result to its place.
func (e *encoder) keep(r mach.Reg, n int64) {
	switch p := e.p.Places[r]; {
	case p.Kind != mach.InRegister:
		e.transfer(0, n, p)
	case p.N == n:
	case p.Vector:
		e.op(vorr, p.N, n, n)
	default:
		e.op(orr|long, p.N, zero, n)
	}
}
