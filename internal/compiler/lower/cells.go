package lower

import (
	"cmp"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// Cells is for a target in which every memory but a buffer is an array of one
// type. Afterwards all the accesses to such a memory move integers of one width,
// its cell: that of its widest atomic, or else of its narrowest access. A table's
// cell has 4 bytes. One of 16 bytes is a vector.
func Cells(k *ir.Kernel) {
	cells, atomics := map[*ir.Memory]int{}, map[*ir.Memory]int{}
	for in := range ir.Walk(k.Body) {
		switch m := in.Mem; {
		case in.Op == ir.OpMachine && m != nil:
			if width := int(in.Args[3].Imm); width < 16 {
				cells[m] = min(cmp.Or(cells[m], 4), 4)
			} else if cells[m] == 0 {
				cells[m] = width
			}
		case !in.Op.IsAccess() || m.Space == ir.Global:
		case m.Space == ir.Table:
			cells[m] = 4
		case in.Op.IsAtomic():
			atomics[m] = max(atomics[m], in.Width)
		case cells[m] == 0 || in.Width < cells[m]:
			cells[m] = in.Width
		}
	}
	for m, width := range atomics {
		cells[m] = width
	}
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		width := cells[in.Mem]
		if in.Op == ir.OpMachine && width > 0 {
			in.Args[3] = i32(width)
		}
		if !in.Op.IsAccess() || width == 0 || width == in.Width && !in.Accessed().IsFloat() {
			return in
		}
		c := cell{b, in, width, ir.Int(max(width, 4))}
		var x *ir.Instr
		if width > in.Width {
			x = c.part()
		} else {
			x = c.several()
		}
		if in.Type.IsFloat() {
			return b.Typed(ir.OpBitcast, in.Type, x)
		}
		return x
	})
}

// A cell rewrites one access.
type cell struct {
	*ir.Builder
	in    *ir.Instr
	width int
	held  ir.Type
}

func (c cell) access(op ir.Op, at *ir.Instr, imm int64, operands ...*ir.Instr) *ir.Instr {
	in := c.Access(op, c.held, c.in.Mem, append([]*ir.Instr{at}, operands...)...)
	in.Width, in.Imm = c.width, imm
	return in
}

func (c cell) resize(x *ir.Instr, to ir.Type) *ir.Instr {
	switch {
	case x.Type == to:
		return x
	case to == ir.I64:
		return c.Typed(ir.OpExtendU, to, x)
	}
	return c.Typed(ir.OpNarrow, to, x)
}

// several loads or stores whole cells.
func (c cell) several() (whole *ir.Instr) {
	in := c.in
	for at := int64(0); at < int64(in.Width); at += int64(c.width) {
		if in.Op == ir.OpStore {
			x, skip := c.Bits(in.Args[1]), at
			if x.Type.Lanes() > 1 {
				x, skip = c.Add(&ir.Instr{Op: ir.OpExtract, Type: ir.I32, Args: []*ir.Instr{x}, Imm: at / 4}), at%4
			}
			if skip > 0 {
				x = c.With(ir.OpShrU, x, 8*skip)
			}
			c.access(ir.OpStore, in.Args[0], in.Imm+at, c.resize(x, c.held))
		} else if x := c.resize(c.access(ir.OpLoad, in.Args[0], in.Imm+at), ir.Int(in.Type.Size())); at == 0 {
			whole = x
		} else {
			whole = c.Op(ir.OpOr, whole, c.With(ir.OpShl, x, 8*at))
		}
	}
	return whole
}

// part accesses some bytes of a cell, whose others another item may be writing.
func (c cell) part() *ir.Instr {
	in := c.in
	offset := c.With(ir.OpAdd, in.Args[0], in.Imm)
	at, shift := c.With(ir.OpAnd, offset, int64(-c.width)), c.With(ir.OpShl, c.With(ir.OpAnd, offset, int64(c.width-1)), 3)
	ones := ir.Const(c.held, 1<<(8*in.Width)-1)
	take := func(x *ir.Instr) *ir.Instr { return c.resize(c.Op(ir.OpAnd, c.Op(ir.OpShrU, x, shift), ones), ir.I32) }
	place := func(x *ir.Instr) *ir.Instr { return c.Op(ir.OpShl, c.Op(ir.OpAnd, c.resize(x, c.held), ones), shift) }
	switch {
	case in.Mem.Space == ir.Table:
		return take(c.access(ir.OpLoad, at, 0))
	case !in.Op.Writes():
		return take(c.access(ir.OpAtomicLoad, at, 0))
	}
	others, x := c.With(ir.OpXor, place(ones), -1), c.Bits(in.Args[1])
	if in.Op == ir.OpStore {
		bits := place(x)
		c.access(ir.OpAtomicAnd, at, 0, c.Op(ir.OpOr, others, bits))
		c.access(ir.OpAtomicOr, at, 0, bits)
		return nil
	}
	seen := &ir.Var{Name: "seen", Type: c.held}
	c.Set(seen, c.access(ir.OpAtomicLoad, at, 0))
	c.Loop(func(loop *ir.Instr) {
		want, next := c.Get(seen), x
		switch old := take(want); in.Op {
		case ir.OpAtomicSwap:
		case ir.OpAtomicCAS:
			next = c.Op(ir.OpSelect, c.Op(ir.OpEq, old, x), in.Args[2], old)
		default:
			next = c.Op(in.Op.Update(), old, x)
		}
		got := c.access(ir.OpAtomicCAS, at, 0, want, c.Op(ir.OpOr, c.Op(ir.OpAnd, want, others), place(next)))
		c.BreakIf(c.Op(ir.OpEq, got, want), loop)
		c.Set(seen, got)
	})
	return take(c.Get(seen))
}
