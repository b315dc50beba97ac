package arm64

import "github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"

// small returns a constant that fits an addition.
func (e *encoder) small(r mach.Reg) (int64, bool) {
	p := e.p.Places[r]
	return p.N, p.Kind == mach.Constant && p.N >= 0 && p.N < 1<<12
}

// subtract takes a constant from a register, and sets the flags.
func (e *encoder) subtract(to int64, size int, from, x int64) {
	if x >= 0 && x < 1<<12 {
		e.op(subsConstant.sized(size)|opcode(x)<<10, to, from)
		return
	}
	e.constant(s1, x)
	e.op(subs.sized(size), to, from, s1)
}

func (e *encoder) compare(in *mach.Instr) {
	if e.p.Places[in.Args[0]].Vector {
		e.op(fcmp.lanes(int(in.Size)), 0, e.held(in.Args[0], t0), e.held(in.Args[1], t1))
		return
	}
	size, a := int(in.Size), e.held(in.Args[0], s0)
	if p := e.p.Places[in.Args[1]]; p.Kind == mach.Constant {
		e.subtract(zero, size, a, p.N)
	} else {
		e.op(subs.sized(size), zero, a, e.held(in.Args[1], s1))
	}
}

// scalar returns the register with a result, which is to if that is handy.
func (e *encoder) scalar(in *mach.Instr, to int64) int64 {
	size, a, b := int(in.Size), in.Args[0], in.Args[1]
	switch in.Op {
	case mach.Move:
		return e.held(a, to)
	case mach.RemS, mach.RemU:
		x, y := e.held(a, s0), e.held(b, s1)
		e.op(map[mach.Op]opcode{mach.RemS: sdiv, mach.RemU: udiv}[in.Op].sized(size), s2, x, y)
		e.op(msub.sized(size), to, s2, y, x)
	case mach.Clz:
		e.op(clz.sized(size), to, e.held(a, s0))
	case mach.Ctz:
		e.op(rbit.sized(size), to, e.held(a, s0))
		e.op(clz.sized(size), to, to)
	case mach.PopCount:
		e.op(dup.lane(8, 0), t0, e.held(a, s0))
		e.op(cnt, t0, t0)
		e.op(addv, t0, t0)
		e.op(umov.lane(4, 0), to, t0)
	case mach.ExtendS:
		e.op(sxtw, to, e.held(a, s0))
	case mach.ExtendU:
		e.op(orr, to, zero, e.held(a, s0))
	case mach.Choose:
		e.compare(in)
		e.op(csel|long|conditions[in.Cond]<<12, to, e.held(in.Args[2], s0), e.held(in.Args[3], s1))
	case mach.Bits:
		e.op(ushr.by(size, int64(8*size-1)), t0, e.held(a, t0))
		if size == 4 {
			e.op(usra.by(8, 31), t0, t0)
		}
		e.op(umov.lane(4, 0), s0, t0)
		e.op(umov.lane(4, 2), s1, t0)
		e.op(orr, to, s0, s1, int64(8/size))
	case mach.First:
		e.op(umov.lane(size, 0)|opcode(size/8)*upper, to, e.held(a, t0))
	case mach.RealToLong:
		e.op(realToLong.lanes(size), to, e.held(a, t0))
	case mach.Load:
		e.access(loads, size, to, e.base(in), in.Imm)
	case mach.LoadAcquire:
		e.op(ldar|opcode(size/8)*upper, to, e.address(in))
	case mach.AtomicAdd, mach.AtomicCAS:
		return e.exclusive(in)
	default:
		op, ok := map[mach.Op]opcode{mach.Add: addConstant, mach.Sub: subConstant}[in.Op]
		if x, small := e.small(b); ok && small {
			e.op(op.sized(size)|opcode(x)<<10, to, e.held(a, s0))
		} else {
			e.op(scalars[in.Op].sized(size), to, e.held(a, s0), e.held(b, s1))
		}
	}
	return to
}

// link appends one of a chain. See mach.Flag.Step for what the flag may have. A borrow is a clear flag.
func (e *encoder) link(in *mach.Instr, hasResult, hasOperand bool) {
	c, to := in.Args[2], e.result(in.To, s0)
	first, later, none := adds, adcs, mach.LtU
	if in.Op.Subtracts() {
		first, later, none = subs, sbcs, mach.GeU
	}
	if !hasResult {
		switch x, small := e.small(c); {
		case small && x == 0:
			later = first
		case hasOperand:
		case in.Op.Subtracts():
			e.op(subs|long, zero, zero, e.held(c, s0))
		default:
			e.subtract(zero, 8, e.held(c, s0), 1)
		}
		e.op(later|long, to, e.held(in.Args[0], s0), e.held(in.Args[1], s1))
	}
	if in.Op.GivesFlag() {
		e.op(csinc|long|conditions[none]<<12, to, zero, zero)
	}
	e.keep(in.To, to)
}

// base returns a register with the address of an access, less its Imm.
func (e *encoder) base(in *mach.Instr) int64 {
	at := e.held(in.Args[0], s0)
	if in.Args[mach.Index] == 0 {
		return at
	}
	e.op(add|long, s0, at, e.held(in.Args[mach.Index], s1), int64(in.Scale))
	return s0
}

// address returns a register with the whole address of an access.
func (e *encoder) address(in *mach.Instr) int64 { return e.plus(s0, e.base(in), in.Imm) }

// exclusive repeats an update until nothing has come between its load and its store.
func (e *encoder) exclusive(in *mach.Instr) int64 {
	const old, failed = s3, distant
	size, again, done := int(in.Size), e.newLabel(), e.newLabel()
	at, operand, next := e.address(in), e.held(in.Args[1], s1), int64(s2)
	if in.Op == mach.AtomicCAS {
		next = e.held(in.Args[2], s2)
	}
	e.place(again)
	e.op(ldaxr|opcode(size/8)*upper, old, at)
	if in.Op == mach.AtomicCAS {
		e.op(subs.sized(size), zero, old, operand)
		e.to(done, jumpIf|conditions[mach.Ne])
	} else {
		e.op(add.sized(size), next, old, operand)
	}
	e.op(stlxr|opcode(size/8)*upper, next, at, failed)
	e.to(again, cbnz|failed)
	e.place(done)
	return old
}
