package amd64

import "github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"

// small returns a constant that fits an instruction of that size.
//
//go:noinline
func (e *encoder) small(r mach.Reg, size int) (int64, bool) {
	p := e.p.Places[r]
	return int64(int32(p.N)), p.Kind == mach.Constant && (size == 4 || p.N == int64(int32(p.N)))
}

func (e *encoder) is(r mach.Reg, constant int64) bool {
	x, ok := e.small(r, 8)
	return ok && x == constant
}

// load puts a scalar in a register.
func (e *encoder) load(n int64, r mach.Reg) {
	if p := e.p.Places[r]; p.Kind == mach.Constant {
		e.constant(n, p.N)
	} else if !e.isIn(r, n) {
		e.plain(mov, 8, n, e.where(r))
	}
}

// held returns a register with a scalar in it: its own, or else spare.
func (e *encoder) held(r mach.Reg, spare int64) int64 {
	n := e.result(r, spare)
	e.load(n, r)
	return n
}

// operand returns a scalar as an operand. A constant goes to spare.
func (e *encoder) operand(r mach.Reg, spare int64) operand {
	if e.p.Places[r].Kind == mach.Constant {
		return reg(e.held(r, spare))
	}
	return e.where(r)
}

// keep moves a result to its place.
func (e *encoder) keep(r mach.Reg, n int64) {
	if !e.isIn(r, n) {
		e.plain(store, 8, n, e.where(r))
	}
}

//go:noinline
func (e *encoder) address(in *mach.Instr, spare int64) operand {
	return mem(e.held(in.Args[0], spare), in.Imm)
}

// indexed is address for an access that may have an index. It uses rax, and rdx only until it returns.
func (e *encoder) indexed(in *mach.Instr) operand {
	at := e.address(in, rax)
	if index := in.Args[mach.Index]; index != 0 {
		at.indexed, at.index, at.scale = true, e.held(index, rdx), in.Scale
	}
	if at.indexed && at.index == rdx {
		e.plain(lea, 8, rax, at)
		return mem(rax, 0)
	}
	return at
}

func (e *encoder) compare(in *mach.Instr) {
	size := int(in.Size)
	if x, ok := e.small(in.Args[1], size); ok {
		e.immediate(cmp, size, e.operand(in.Args[0], rax), x)
		return
	}
	e.plain(cmp, size, e.held(in.Args[0], rax), e.operand(in.Args[1], rdx))
}

func (e *encoder) scalarInstr(in *mach.Instr) {
	size, a, b, to := int(in.Size), in.Args[0], in.Args[1], e.result(in.To, rax)
	switch in.Op {
	case mach.Move:
		to = e.held(a, to)
	case mach.Add, mach.Sub, mach.Mul, mach.And, mach.Or, mach.Xor:
		to = e.arithmetic(in, to)
	case mach.MulHi, mach.DivS, mach.DivU, mach.RemS, mach.RemU:
		to = e.double(in)
	case mach.Shl, mach.ShrS, mach.ShrU:
		if n, ok := e.small(b, 4); ok {
			e.load(to, a)
			e.plain(shift, size, int64([...]byte{mach.Shl: 4, mach.ShrU: 5, mach.ShrS: 7}[in.Op]), reg(to))
			e.bytes(byte(n) & byte(8*size-1))
			break
		}
		op := scalars[in.Op]
		op.w = width(size / 8)
		e.vex(op, xmm, to, e.held(b, rdx), e.operand(a, rax))
	case mach.Clz, mach.Ctz, mach.PopCount:
		e.plain(scalars[in.Op], size, to, e.operand(a, rax))
	case mach.ExtendS:
		e.plain(movsxd, 8, to, e.operand(a, rax))
	case mach.ExtendU:
		e.plain(mov, 4, to, e.operand(a, rax))
	case mach.Choose:
		e.compare(in)
		c, yes, no := in.Cond, in.Args[2], in.Args[3]
		if e.is(yes, 1) && e.is(no, 0) {
			e.truth(c, to)
			break
		}
		if e.isIn(yes, to) {
			c, yes, no = c.Not(), no, yes
		}
		e.load(to, no)
		e.plain(cmov(c), 8, to, e.operand(yes, rdx))
	case mach.Load, mach.LoadAcquire:
		e.plain([...]*opcode{1: movzxByte, 2: movzxWord, 4: mov, 8: mov}[size], max(size, 4), to, e.indexed(in))
	case mach.Store:
		at := e.indexed(in)
		if x, ok := e.small(b, size); ok && size >= 4 {
			e.plain(movConstant, size, 0, at)
			e.int32(x)
		} else {
			e.plain([...]*opcode{1: storeByte, 2: store, 4: store, 8: store}[size], size, e.held(b, rdx), at)
		}
		return
	case mach.AtomicAdd:
		to = rax
		e.load(to, b)
		e.locked(xadd, size, to, e.address(in, rdx))
	case mach.AtomicCAS:
		to = e.compareAndSwap(in)
	}
	e.keep(in.To, to)
}

func (e *encoder) arithmetic(in *mach.Instr, to int64) int64 {
	op, size, a, b := scalars[in.Op], int(in.Size), in.Args[0], in.Args[1]
	if _, constant := e.small(a, size); in.Op != mach.Sub && (constant || e.isIn(b, to)) {
		a, b = b, a
	}
	x, constant := e.small(b, size)
	if first, second := e.result(a, -1), e.result(b, -1); in.Op == mach.Add && first >= 0 && first != to {
		if constant {
			e.plain(lea, size, to, mem(first, x))
			return to
		} else if second >= 0 {
			e.plain(lea, size, to, operand{reg: first, memory: true, indexed: true, index: second})
			return to
		}
	}
	if in.Op == mach.Mul && constant {
		if x == 3 || x == 5 || x == 9 {
			n := e.held(a, rax)
			e.plain(lea, size, to, operand{reg: n, memory: true, indexed: true, index: n, scale: uint8(x/4 + 1)})
		} else {
			e.plain(imulConstant, size, to, e.operand(a, rax))
			e.int32(x)
		}
		return to
	}
	if e.isIn(b, to) {
		to = rax
	}
	if e.load(to, a); constant {
		e.immediate(op, size, reg(to), x)
	} else {
		e.plain(op, size, to, e.operand(b, rdx))
	}
	return to
}

// link appends one of a chain. See mach.Flag.Step for what the flag may have.
func (e *encoder) link(in *mach.Instr, hasResult, hasOperand bool) {
	b, c, to := in.Args[1], in.Args[2], e.result(in.To, rax)
	if !hasResult {
		first, later := add, adc
		if in.Op.Subtracts() {
			first, later = sub, sbb
		}
		if e.is(c, 0) {
			later = first
		} else if !hasOperand {
			e.load(rax, c)
			e.immediate(add, 8, reg(rax), -1)
		}
		if e.isIn(b, to) {
			to = rax
		}
		e.load(to, in.Args[0])
		e.plain(later, 8, to, e.operand(b, rdx))
	}
	if in.Op.GivesFlag() {
		e.truth(mach.LtU, to)
	}
	e.keep(in.To, to)
}

// truth sets a register to 1 if the flags meet a condition, and otherwise to 0.
func (e *encoder) truth(c mach.Cond, to int64) {
	e.plain(set(c), 1, 0, reg(to))
	e.plain(movzxByte, 1, to, reg(to))
}

// double appends an operation on rdx and rax together, and returns the one with the result.
func (e *encoder) double(in *mach.Instr) int64 {
	size, by := int(in.Size), e.operand(in.Args[1], rax)
	if by == reg(rax) {
		by = mem(context, mach.ScalarsAt+8*rax) // a pause does not use this word
		e.plain(store, 8, rax, by)
	}
	e.load(rax, in.Args[0])
	switch in.Op {
	case mach.MulHi:
		e.plain(unary, size, 4, by)
	case mach.DivU, mach.RemU:
		e.plain(xor, 4, rdx, reg(rdx))
		e.plain(unary, size, 6, by)
	default:
		e.bytes(0x40|byte(size&8), 0x99) // cdq or cqo
		e.plain(unary, size, 7, by)
	}
	if in.Op == mach.DivS || in.Op == mach.DivU {
		return rax
	}
	return rdx
}

func (e *encoder) locked(op *opcode, size int, r int64, at operand) {
	e.bytes(0xf0)
	e.plain(op, size, r, at)
}

// compareAndSwap needs a third register, and borrows the fuel's.
func (e *encoder) compareAndSwap(in *mach.Instr) int64 {
	e.plain(store, 8, fuel, mem(context, mach.FuelAt))
	e.load(rax, in.Args[1])
	e.locked(cmpxchg, int(in.Size), e.held(in.Args[2], fuel), e.address(in, rdx))
	e.plain(mov, 8, fuel, mem(context, mach.FuelAt))
	return rax
}
