// Package amd64 encodes programs for AVX2 and for AVX-512. Both need all of
// x86-64-v3, and the second also AVX-512's F, DQ and VL.
package amd64

import "github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"

// The registers that are not given out.
const (
	rax, rdx             = 0, 2 // for the encoder
	fuel, frame, context = 13, 14, 15

	t0, t1, t2 = 15, 14, 13 // vectors for the encoder
	k1         = 1
)

// AVX2 returns the machine with vectors of 32 bytes.
func AVX2() *mach.Machine { return machine("avx2", ymm, 16) }

// AVX512 returns the machine with vectors of 64 bytes.
func AVX512() *mach.Machine { return machine("avx512", zmm, 32) }

//go:noinline
func machine(name string, length int, vectors int64) *mach.Machine {
	m := &mach.Machine{Name: name, VectorSize: 16 << length, Scalars: []int64{1, 3, 6, 7, 5, 8, 9, 10, 11, 12}, Context: context, Frame: frame}
	for n := range vectors {
		if n < t2 || n > t0 {
			m.Vectors = append(m.Vectors, n)
		}
	}
	m.Encode = func(p *mach.Program) []byte {
		e := &encoder{assembler: assembler{evex: length == zmm, labels: make([]int, p.Labels)}, p: p, m: m, whole: length}
		return e.program()
	}
	return m
}

type encoder struct {
	assembler
	p     *mach.Program
	m     *mach.Machine
	whole int // the length of a vector
	carry mach.Flag

	pause, exit int      // labels, which take an address and a status in rax
	later       []func() // what follows the program
	shuffles    [3]int   // labels of vpshufb's tables, by the bytes kept of a lane
}

func (e *encoder) program() []byte {
	resume := e.newLabel()
	e.pause, e.exit = e.newLabel(), e.newLabel()
	e.plain(mov, 8, fuel, mem(context, mach.FuelAt))
	e.immediate(cmp, 8, mem(context, mach.ResumeAt), 0)
	e.jumpIf(conditions[mach.Ne], resume)
	for code := e.p.Code; len(code) > 0; code = code[1:] {
		if code[0].Op == mach.Tick && len(code) > 1 && code[1].Op == mach.Jump {
			e.carry.Step(&code[0])
			e.repeat(code[0].Imm, int(code[1].Imm))
			code = code[1:]
		} else {
			e.instr(&code[0])
		}
	}
	for _, f := range e.later {
		f()
	}

	e.place(resume)
	e.registers(mov, vload)
	e.plain(jmp, 4, 4, mem(context, mach.ResumeAt))

	e.place(e.pause)
	e.plain(store, 8, rax, mem(context, mach.ResumeAt))
	e.registers(store, vstore)
	e.constant(rax, mach.Paused)

	e.place(e.exit)
	e.plain(store, 8, rax, mem(context, mach.StatusAt))
	e.plain(store, 8, fuel, mem(context, mach.FuelAt))
	e.bytes(0xc5, 0xf8, 0x77, 0xc3) // vzeroupper, ret
	return e.finish()
}

// repeat is a Tick and a Jump, in one branch.
func (e *encoder) repeat(cost int64, label int) {
	e.immediate(sub, 8, reg(fuel), cost)
	e.jumpIf(conditions[mach.GeS], label)
	e.addressOf(label)
	e.jump(e.pause)
}

// registers saves or restores all that the program uses.
func (e *encoder) registers(scalar, vector *opcode) {
	for _, n := range append([]int64{frame}, e.m.Scalars...) {
		e.plain(scalar, 8, n, mem(context, mach.ScalarsAt+8*n))
	}
	for _, n := range e.m.Vectors {
		e.vector(vector, e.whole, n, 0, mem(context, mach.VectorsAt+64*n))
	}
}

func (e *encoder) instr(in *mach.Instr) {
	switch hasResult, hasOperand := e.carry.Step(in); in.Op {
	case mach.Sum, mach.Carry, mach.Difference, mach.Borrow:
		e.link(in, hasResult, hasOperand)
	case mach.Label:
		e.place(int(in.Imm))
	case mach.Jump:
		e.jump(int(in.Imm))
	case mach.Branch:
		c := in.Cond
		if e.p.Places[in.Args[0]].Vector {
			e.vector(compareReals[in.Size/8], xmm, e.heldVector(in.Args[0], t0), 0, e.where(in.Args[1]))
			c += mach.LtU - mach.LtS // a NaN counts as below
		} else {
			e.compare(in)
		}
		e.jumpIf(conditions[c], int(in.Imm))
	case mach.Tick:
		empty, back := e.newLabel(), e.newLabel()
		e.immediate(sub, 8, reg(fuel), in.Imm)
		e.jumpIf(conditions[mach.LtS], empty)
		e.place(back)
		e.later = append(e.later, func() {
			e.place(empty)
			e.addressOf(back)
			e.jump(e.pause)
		})
	case mach.Exit:
		e.constant(rax, in.Imm)
		e.jump(e.exit)
	case mach.Round:
		e.plain(lea, 8, frame, mem(context, int64(e.p.ContextSize)))
	case mach.Next:
		e.immediate(add, 8, reg(frame), int64(e.p.FrameSize))
	case mach.Prefetch:
		e.plain(prefetch, 4, 2, e.address(in, rax))
	case mach.Fence:
		e.bytes(0x0f, 0xae, 0xf0) // mfence
	default:
		if e.p.Places[in.To].Vector || e.p.Places[in.Args[0]].Vector || in.Op == mach.VStore || in.Op == mach.StoreBlocks {
			e.vectorInstr(in)
		} else {
			e.scalarInstr(in)
		}
	}
}

// where returns the operand for a register that is no constant.
//
//go:noinline
func (e *encoder) where(r mach.Reg) operand {
	switch p := e.p.Places[r]; p.Kind {
	case mach.InContext:
		return mem(context, p.N)
	case mach.InFrame:
		return mem(frame, p.N)
	default:
		return reg(p.N)
	}
}

// result returns the register in which to make a result: its own, or else spare.
//
//go:noinline
func (e *encoder) result(r mach.Reg, spare int64) int64 {
	if p := e.p.Places[r]; p.Kind == mach.InRegister {
		return p.N
	}
	return spare
}

//go:noinline
func (e *encoder) isIn(r mach.Reg, n int64) bool { return e.result(r, -1) == n }
