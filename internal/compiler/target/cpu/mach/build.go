package mach

import (
	"encoding/binary"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/analysis"
)

// A Builder makes a Program. It computes no pure operation twice in a scope.
type Builder struct {
	p       Program
	machine *Machine
	changes []bool // by Reg: it is a variable
	fixed   map[Place]Reg
	vectors map[string]Reg
	known   analysis.Scoped[Instr, Reg]
	weight  float32
	cold    bool
	usual   int
}

// NewBuilder starts a program.
func NewBuilder(m *Machine) *Builder {
	b := &Builder{machine: m, fixed: map[Place]Reg{}, vectors: map[string]Reg{}, weight: 1}
	b.p.ContextSize = headerSize
	for _, p := range []Place{{}, {Kind: InRegister, N: m.Context}, {Kind: InRegister, N: m.Frame}} {
		b.add(p)
	}
	return b
}

//go:noinline
func (b *Builder) add(p Place) Reg {
	b.changes = append(b.changes, false)
	return b.p.add(p)
}

//go:noinline
func (b *Builder) at(p Place) Reg {
	if b.fixed[p] == 0 {
		b.fixed[p] = b.add(p)
	}
	return b.fixed[p]
}

// Temp returns a register that is set once on each path to its uses.
func (b *Builder) Temp(vector bool) Reg { return b.add(Place{Vector: vector}) }

// Var returns a register that may be set again and again.
//
//go:noinline
func (b *Builder) Var(vector bool) Reg {
	r := b.Temp(vector)
	b.changes[r] = true
	return r
}

// Const returns a scalar constant.
//
//go:noinline
func (b *Builder) Const(x int64) Reg { return b.at(Place{Kind: Constant, N: x}) }

// Word returns the scalar at an offset in the context, which the code never writes.
//
//go:noinline
func (b *Builder) Word(at int) Reg { return b.at(Place{Kind: InContext, N: int64(at)}) }

// Lanes returns a constant vector, with lanes of that size.
func (b *Builder) Lanes(size int, lane func(i int) int64) Reg {
	var data []byte
	for i := range b.machine.VectorSize / size {
		data = binary.LittleEndian.AppendUint64(data, uint64(lane(i)))[:(i+1)*size]
	}
	if b.vectors[string(data)] == 0 {
		b.vectors[string(data)] = b.add(Place{Kind: InContext, Vector: true, N: int64(b.Data(data))})
	}
	return b.vectors[string(data)]
}

// Data puts constant bytes in the context, and returns their offset.
//
//go:noinline
func (b *Builder) Data(data []byte) int {
	at := b.Reserve(len(data))
	b.p.Data = append(b.p.Data, Datum{at, data})
	return at
}

// Reserve returns the offset of that many bytes of the context.
//
//go:noinline
func (b *Builder) Reserve(size int) int { return reserve(&b.p.ContextSize, size) }

// ReserveInFrame returns the offset of that many bytes of each frame.
func (b *Builder) ReserveInFrame(size int) int { return reserve(&b.p.FrameSize, size) }

//go:noinline
func reserve(used *int, size int) int {
	align := 8
	for align < min(size, 64) {
		align *= 2
	}
	at := (*used + align - 1) &^ (align - 1)
	*used = at + size
	return at
}

// Vectors counts the processor's vector registers that may be given out.
func (b *Builder) Vectors() int { return len(b.machine.Vectors) }

// Len counts the instructions so far.
func (b *Builder) Len() int { return len(b.p.Code) }

// Usual counts those that are not rare, and that are likely to be left in the finished code.
func (b *Builder) Usual() int { return b.usual }

// Emit appends an instruction as it is.
//
//go:noinline
func (b *Builder) Emit(in Instr) {
	in.cold, in.weight = b.cold, b.weight
	b.p.Code = push(b.p.Code, in)
	if !b.cold && in.Op > Undef && in.Op != Label && in.Op != Jump {
		b.usual++
	}
}

// Value appends an instruction, and returns its result.
func (b *Builder) Value(in Instr) Reg {
	if r := b.fold(&in); r != 0 && !b.changes[r] {
		return r
	}
	key := in
	if (in.Op == Mul || in.Op == MulHi) && in.Args[0] > in.Args[1] {
		key.Args[0], key.Args[1] = in.Args[1], in.Args[0]
	}
	reusable := in.Op.isPure() && !slices.ContainsFunc(in.Args[:], func(r Reg) bool { return b.changes[r] })
	if r := b.known.Get(key); reusable && r != 0 {
		return r
	}
	in.To = b.Temp(in.Op.givesVector() || in.Op == Move && b.p.Places[in.Args[0]].Vector)
	if b.Emit(in); reusable {
		b.known.Set(key, in.To)
	}
	return in.To
}

// fold returns the operand that is the result of an instruction, if it can tell. A carry that cannot happen leaves many of those.
func (b *Builder) fold(in *Instr) Reg {
	x, y := in.Args[0], in.Args[1]
	isZero := func(r Reg) bool { return b.p.Places[r] == Place{Kind: Constant} }
	switch sums := (in.Op == Add || in.Op == Or) && in.Size == 8; {
	case in.Op == Choose && in.Cond == LtU && (x == y || isZero(y)):
		return in.Args[3]
	case in.Op.IsLink() && isZero(in.Args[2]) && (isZero(y) || isZero(x) && !in.Op.Subtracts()):
		if in.Op.GivesFlag() {
			return in.Args[2]
		} else if isZero(y) {
			return x
		}
		return y
	case sums && isZero(x):
		return y
	case sums && isZero(y):
		return x
	}
	return 0
}

// Of returns an instruction with no result yet.
//
//go:noinline
func Of(op Op, size int, imm int64, args ...Reg) Instr {
	in := Instr{Op: op, Size: uint8(size), Imm: imm}
	copy(in.Args[:], args)
	return in
}

// Op appends an operation that has no Imm, and returns its result.
//
//go:noinline
func (b *Builder) Op(op Op, size int, args ...Reg) Reg { return b.Value(Of(op, size, 0, args...)) }

// Set appends an operation whose result goes to a given register.
func (b *Builder) Set(to Reg, op Op, size int, args ...Reg) {
	in := Of(op, size, 0, args...)
	in.To = to
	b.Emit(in)
}

// Move copies a register to another.
//
//go:noinline
func (b *Builder) Move(to, from Reg) { b.Set(to, Move, 8, from) }

// Copy returns the value that a register has now.
//
//go:noinline
func (b *Builder) Copy(from Reg) Reg { return b.Op(Move, 8, from) }

// Choose appends a Choose.
//
//go:noinline
func (b *Builder) Choose(c Cond, size int, x, y, yes, no Reg) Reg {
	return b.Value(Instr{Op: Choose, Size: uint8(size), Cond: c, Args: [4]Reg{x, y, yes, no}})
}

// A Target is a label.
type Target int64

// NewLabel returns a label that is yet to be placed.
//
//go:noinline
func (b *Builder) NewLabel() Target { return Target(b.p.newLabel()) }

// Place appends a Label.
func (b *Builder) Place(l Target) { b.Emit(Of(Label, 0, int64(l))) }

// Jump appends a Jump.
func (b *Builder) Jump(l Target) { b.Emit(Of(Jump, 0, int64(l))) }

// Branch appends a Branch.
func (b *Builder) Branch(c Cond, size int, x, y Reg, l Target) {
	if p := b.p.Places[x]; p.Kind == Constant && c <= Ne && (x == y || b.p.Places[y] == Place{Kind: Constant} && p.N == 1) {
		if (x == y) == (c == Eq) {
			b.Jump(l)
		}
		return
	} else if p.Kind == Constant {
		c, x, y = c.mirrored(), y, x
	}
	b.Emit(Instr{Op: Branch, Size: uint8(size), Cond: c, Args: [4]Reg{x, y}, Imm: int64(l)})
}

// Scope builds code that may be skipped, and that runs about so many times as often.
func (b *Builder) Scope(times float32, body func()) {
	outer := b.weight
	b.weight = min(max(outer*times, 1e-6), 1e12)
	b.known.Enter()
	body()
	b.known.Leave()
	b.weight = outer
}

// Rarely builds code that is reached only through a label, and then goes on from
// here. It is laid out after all the rest.
func (b *Builder) Rarely(l Target, body func()) {
	after, outer := b.NewLabel(), b.cold
	b.Jump(after)
	b.cold = true
	b.Scope(1.0/64, func() {
		b.Place(l)
		body()
		b.Jump(after)
	})
	b.cold = outer
	b.Place(after)
}

// Finish removes what is not needed, places the registers and lays out the code.
func (b *Builder) Finish(oneLane bool) *Program {
	p := &b.p
	p.OneLane = oneLane
	p.sweep()
	if folded := b.foldAddresses(); b.machine.VectorSize == 64 && b.foldComparisons() || folded {
		p.sweep()
	}
	b.schedule()
	allocate(p, b.machine)
	p.ContextSize, p.FrameSize = (p.ContextSize+63)&^63, (p.FrameSize+63)&^63
	p.layOut()
	return p
}

// sweep removes the instructions whose results no effect depends on.
func (p *Program) sweep() {
	setters, needed := make([][]int32, len(p.Places)), make([]bool, len(p.Places))
	var work []int32
	for i, in := range p.Code {
		if in.Op.hasEffect() {
			work = append(work, int32(i))
		} else {
			setters[in.To] = append(setters[in.To], int32(i))
		}
	}
	for i := 0; i < len(work); i++ {
		for _, r := range p.Code[work[i]].Args {
			if !needed[r] {
				needed[r], work = true, append(work, setters[r]...)
			}
		}
	}
	kept := p.Code[:0]
	for i := range p.Code {
		if in := &p.Code[i]; in.Op.hasEffect() || needed[in.To] {
			kept = push(kept, *in)
		}
	}
	p.Code = kept
}
