package ir

import (
	"math"

	"github.com/gantry-go/gantry/internal/slim"
)

// Const returns the constant of type t with the low bits of x.
//
//go:noinline
func Const(t Type, x int64) *Instr {
	if t.Size() == 4 {
		x = int64(uint32(x))
	}
	return &Instr{Op: OpConst, Type: t, Imm: x}
}

// ConstBool returns a constant Bool.
//
//go:noinline
func ConstBool(x bool) *Instr {
	if x {
		return Const(Bool, 1)
	}
	return Const(Bool, 0)
}

// ConstFloat returns x, rounded to the float type t.
func ConstFloat(t Type, x float64) *Instr {
	if t == F32 {
		return Const(t, int64(math.Float32bits(float32(x))))
	}
	return Const(t, int64(math.Float64bits(x)))
}

// ConstRef returns the Ref to m, which may be nil.
func ConstRef(m *Memory) *Instr { return &Instr{Op: OpRef, Type: Ref, Mem: m} }

// Zero returns the zero of type t.
//
//go:noinline
func Zero(t Type) *Instr {
	if t == Ref {
		return ConstRef(nil)
	}
	return Const(t, 0)
}

// IsConst reports whether in is a constant, and so in no list.
func (in *Instr) IsConst() bool { return in.Op == OpConst || in.Op == OpRef }

// Is reports whether in is the integer or Bool constant c.
//
//go:noinline
func (in *Instr) Is(c int64) bool { return in.Op == OpConst && in.Int() == c }

// Int returns an integer constant, sign-extended.
func (in *Instr) Int() int64 {
	if in.Type == I32 {
		return int64(int32(in.Imm))
	}
	return in.Imm
}

// Float returns a float constant.
//
//go:noinline
func (in *Instr) Float() float64 {
	if in.Type == F32 {
		return float64(math.Float32frombits(uint32(in.Imm)))
	}
	return math.Float64frombits(uint64(in.Imm))
}

// A Builder appends instructions to a list. Its small methods have thousands of
// callers in every program, so they are kept from being inlined.
type Builder struct {
	List []*Instr
	Pos  *Pos // given to the instructions that have none
}

// Add appends in and returns it.
//
//go:noinline
func (b *Builder) Add(in *Instr) *Instr {
	if in.Pos == nil {
		in.Pos = b.Pos
	}
	b.List = append(b.List, in)
	return in
}

// Op appends a comparison, a select, or an operation with the type of its first operand.
//
//go:noinline
func (b *Builder) Op(op Op, args ...*Instr) *Instr {
	t := args[0].Type
	if op.IsCompare() {
		t = Bool
	} else if op == OpSelect {
		t = args[1].Type
	}
	return b.Typed(op, t, args...)
}

// Typed appends an operation whose result has type t.
//
//go:noinline
func (b *Builder) Typed(op Op, t Type, args ...*Instr) *Instr {
	return b.Add(&Instr{Op: op, Type: t, Args: slim.Clone(args)}) // so that no caller has code to allocate them
}

// Dim appends an operation whose Imm is a dimension.
//
//go:noinline
func (b *Builder) Dim(op Op, dim int) *Instr {
	t := I64
	if op == OpLocalID || op == OpGroupSize {
		t = I32
	}
	return b.Add(&Instr{Op: op, Type: t, Imm: int64(dim)})
}

// Param appends an OpParam.
func (b *Builder) Param(t Type, width, index, offset int) *Instr {
	return b.Add(&Instr{Op: OpParam, Type: t, Width: width, Imm: int64(index)<<32 | int64(offset)})
}

// Get appends an OpGet.
//
//go:noinline
func (b *Builder) Get(v *Var) *Instr { return b.Add(&Instr{Op: OpGet, Type: v.Type, Var: v}) }

// Set appends an OpSet.
//
//go:noinline
func (b *Builder) Set(v *Var, x *Instr) { b.Add(&Instr{Op: OpSet, Var: v, Args: []*Instr{x}}) }

// Access appends a load, store or atomic of a whole t. The offset is args[0].
//
//go:noinline
func (b *Builder) Access(op Op, t Type, m *Memory, args ...*Instr) *Instr {
	in := &Instr{Op: op, Type: t, Mem: m, Width: t.Size(), Args: slim.Clone(args)}
	if op == OpStore {
		in.Type = Void
	}
	return b.Add(in)
}

// Nested returns the list that f builds. A nil f builds nothing.
//
//go:noinline
func (b *Builder) Nested(f func()) []*Instr {
	outer := b.List
	b.List = nil
	if f != nil {
		f()
	}
	inner := b.List
	b.List = outer
	return inner
}

// If appends an OpIf. Either function may be nil.
//
//go:noinline
func (b *Builder) If(cond *Instr, then, otherwise func()) {
	in := b.Typed(OpIf, Void, cond)
	in.Body, in.Else = b.Nested(then), b.Nested(otherwise)
}

// Block appends an OpBlock.
//
//go:noinline
func (b *Builder) Block(body func(block *Instr)) {
	in := b.Typed(OpBlock, Void)
	in.Body = b.Nested(func() { body(in) })
}

// Loop appends an OpLoop.
//
//go:noinline
func (b *Builder) Loop(body func(loop *Instr)) {
	in := b.Typed(OpLoop, Void)
	in.Body = b.Nested(func() { body(in) })
}

// Break appends an OpBreak.
//
//go:noinline
func (b *Builder) Break(target *Instr) { b.Add(&Instr{Op: OpBreak, Target: target}) }

// BreakIf appends an OpBreak under a condition.
//
//go:noinline
func (b *Builder) BreakIf(cond, target *Instr) { b.If(cond, func() { b.Break(target) }, nil) }

// Return appends an OpReturn.
func (b *Builder) Return() { b.Typed(OpReturn, Void) }

// LocalIndex appends the item's index in a group of that size, with X fastest.
func (b *Builder) LocalIndex(group [3]int) *Instr {
	index, stride := b.Dim(OpLocalID, 0), group[0]
	for dim := 1; dim < 3; dim++ {
		if group[dim] > 1 {
			index = b.Op(OpAdd, index, b.Op(OpMul, b.Dim(OpLocalID, dim), Const(I32, int64(stride))))
			stride *= group[dim]
		}
	}
	return index
}

// GlobalID appends the thread's index in the grid, in small operations.
func (b *Builder) GlobalID(dim int) *Instr {
	wide := func(op Op) *Instr { return b.Typed(OpExtendS, I64, b.Dim(op, dim)) }
	return b.Op(OpAdd, b.Op(OpMul, b.Dim(OpGroupID, dim), wide(OpGroupSize)), wide(OpLocalID))
}

// Update appends a loop that atomically replaces the float which access
// addresses with f of it, and returns the old value. The access has one operand.
func (b *Builder) Update(access *Instr, f func(old *Instr) *Instr) *Instr {
	bits := Int(access.Width)
	atomic := func(op Op, operands ...*Instr) *Instr {
		args := append(append([]*Instr{access.Args[0]}, operands...), access.Args[2:]...)
		in := b.Access(op, bits, access.Mem, args...)
		in.Imm = access.Imm
		return in
	}
	seen := &Var{Name: "seen", Type: bits}
	b.Set(seen, atomic(OpAtomicLoad))
	b.Loop(func(loop *Instr) {
		want := b.Get(seen)
		next := b.Typed(OpBitcast, bits, f(b.Typed(OpBitcast, access.Type, want)))
		got := atomic(OpAtomicCAS, want, next)
		b.BreakIf(b.Op(OpEq, got, want), loop)
		b.Set(seen, got)
	})
	return b.Typed(OpBitcast, access.Type, b.Get(seen))
}

// Bind makes an access that goes through a Ref into one of m, and returns it.
func (b *Builder) Bind(access *Instr, m *Memory) *Instr {
	access.Mem, access.Args = m, slim.Clone(access.Args[:len(access.Args)-1])
	switch offset := access.Args[0]; {
	case m.Space == Global:
	case offset.IsConst():
		access.Args[0] = Const(I32, offset.Imm)
	default:
		access.Args[0] = b.Typed(OpNarrow, I32, offset)
	}
	return access
}

// With appends an operation whose second operand is a constant.
//
//go:noinline
func (b *Builder) With(op Op, x *Instr, c int64) *Instr {
	if op.Shifts() {
		return b.Op(op, x, Const(I32, c))
	}
	return b.Op(op, x, Const(x.Type, c))
}

// Bits returns a number as an integer of its size.
func (b *Builder) Bits(x *Instr) *Instr {
	if x.Type.IsFloat() {
		return b.Typed(OpBitcast, Int(x.Type.Size()), x)
	}
	return x
}

// Either returns the value that one of two branches builds.
func (b *Builder) Either(t Type, cond *Instr, then, otherwise func() *Instr) *Instr {
	v := &Var{Type: t}
	b.If(cond, func() { b.Set(v, then()) }, func() { b.Set(v, otherwise()) })
	return b.Get(v)
}

// Count appends a loop over the integers from 0 up to n. atMost is OpLeS or OpLeU.
func (b *Builder) Count(n *Instr, atMost Op, body func(i, end *Instr)) {
	counter := &Var{Name: "i", Type: n.Type}
	b.Set(counter, Zero(n.Type))
	b.Loop(func(end *Instr) {
		i := b.Get(counter)
		b.BreakIf(b.Op(atMost, n, i), end)
		body(i, end)
		b.Set(counter, b.With(OpAdd, i, 1))
	})
}
