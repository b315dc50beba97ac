package cpu

import (
	"math/bits"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// A matrix is a tile or some sums. It lies row by row in the one memory that has them all.
// A tile holds its elements as floats, even those of int8: see [emitter.addProduct].
type matrix struct {
	at, rows, cols int
	element        ir.Element
}

func (m matrix) typ() ir.Type {
	switch m.element {
	case ir.Float64:
		return ir.F64
	case ir.Int32:
		return ir.I32
	}
	return ir.F32
}

//go:noinline
func (m matrix) size() int { return m.typ().Size() }

//go:noinline
func (m matrix) pitch() int { return m.cols * m.size() }

// A tiler replaces the operations on tiles. Those that call a function of the program's
// are shared by the items. The others become OpMachines, which the first gang runs for all.
type tiler struct {
	*ir.Builder
	k        *ir.Kernel
	memory   *ir.Memory
	matrices map[*ir.Memory]matrix
	waits    map[*ir.Instr]bool // it needs a barrier ahead of it
}

// Tiles is lower.Tiles for the host. It takes only a kernel which that accepts.
func Tiles(k *ir.Kernel) {
	x := &tiler{k: k, memory: &ir.Memory{Name: "tiles", Space: ir.Shared, Align: 8}, matrices: map[*ir.Memory]matrix{}, waits: map[*ir.Instr]bool{}}
	x.findWaits(k.Body, false)
	results := map[*ir.Instr][]*ir.Instr{}
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		switch x.Builder = b; {
		case in.TileOp() != "":
			results[in] = x.lower(in)
			return nil
		case in.Op == ir.OpResult:
			return results[in.Target][in.Imm]
		}
		return in
	})
}

// isShared reports whether in starts an operation that the items share. A Load is one
// unless all that it reads is known to lie in one memory of the whole group's.
func isShared(in *ir.Instr) bool {
	op := in.TileOp()
	if op == ir.TileLoad {
		from := in.Args[1]
		return from.Op != ir.OpRef || from.Mem == nil || from.Mem.Space == ir.Private
	}
	return op == ir.TileHeld || op == ir.TileRowSum || op == ir.TileRowMax
}

// findWaits puts a barrier ahead of each operation that may follow a shared one. No other
// needs any: the gangs run in order, so the first has done its work before the next starts.
func (x *tiler) findWaits(list []*ir.Instr, open bool) {
	for _, in := range list {
		switch op := in.TileOp(); {
		case in.Op.HasBody():
			after := open || ir.Contains(in.Body, isShared) || ir.Contains(in.Else, isShared)
			x.findWaits(in.Body, open || after && in.Op == ir.OpLoop)
			x.findWaits(in.Else, open)
			open = after
		case isShared(in), op == ir.TileSums, op == ir.TileLoad, op == ir.TileMulAdd:
			x.waits[in], open = open, isShared(in)
		}
	}
}

func (x *tiler) place(element ir.Element, rows, cols int) matrix {
	m := matrix{x.memory.Size + guessSize, rows, cols, element}
	x.memory.Size = m.at + x.count(m)*m.size()
	return m
}

func (x *tiler) declare(name *ir.Instr, element ir.Element, rows, cols int) matrix {
	if _, ok := x.matrices[name.Mem]; !ok {
		x.matrices[name.Mem] = x.place(element, rows, cols)
	}
	return x.matrices[name.Mem]
}

// count returns the elements in memory. A short column is there twice, so that each item has its own.
//
//go:noinline
func (x *tiler) count(m matrix) int { return max(m.rows*m.cols, x.k.Items()) }

//go:noinline
func (x *tiler) held(m matrix) int { return x.count(m) / x.k.Items() }

//go:noinline
func constant(n int) *ir.Instr { return ir.Const(ir.I64, int64(n)) }

//go:noinline
func (x *tiler) quotient(a *ir.Instr, powerOfTwo int) *ir.Instr {
	return x.With(ir.OpShrU, a, int64(bits.TrailingZeros(uint(powerOfTwo))))
}

//go:noinline
func (x *tiler) remainder(a *ir.Instr, powerOfTwo int) *ir.Instr {
	return x.With(ir.OpAnd, a, int64(powerOfTwo-1))
}

func (x *tiler) scaled(a *ir.Instr, by int, plus *ir.Instr) *ir.Instr {
	return x.Op(ir.OpAdd, x.With(ir.OpMul, a, int64(by)), plus)
}

// index returns which element is the item's ith. The items of any gang have neighbours, and go on to the next ones.
func (x *tiler) index(m matrix, i *ir.Instr) *ir.Instr {
	item := x.Typed(ir.OpExtendS, ir.I64, x.LocalIndex(x.k.Group))
	return x.scaled(x.scaled(x.quotient(item, maxWidth), x.held(m), i), maxWidth, x.remainder(item, maxWidth))
}

func (x *tiler) access(op ir.Op, m matrix, index *ir.Instr, value ...*ir.Instr) *ir.Instr {
	offset := x.Typed(ir.OpNarrow, ir.I32, x.scaled(index, m.size(), constant(m.at)))
	return x.Access(op, m.typ(), x.memory, append([]*ir.Instr{offset}, value...)...)
}

// whole appends an OpMachine for [emitter.whole]. Its first operands are the fields of some matrices.
func (x *tiler) whole(name string, reads *ir.Memory, args []*ir.Instr, matrices ...matrix) {
	in := &ir.Instr{Op: ir.OpMachine, Mem: reads, Func: &ir.Func{Name: name, Memories: []*ir.Memory{x.memory}}}
	for _, m := range matrices {
		in.Args = append(in.Args, constant(m.at), constant(m.rows), constant(m.cols), constant(int(m.element)))
	}
	in.Args = append(in.Args, args...)
	x.Add(in)
}

func (x *tiler) transposed(m matrix) matrix {
	to := x.place(m.element, m.cols, m.rows)
	x.whole(wholeTranspose, x.memory, nil, to, m)
	return to
}

// lower appends the code of one operation, and returns its results.
func (x *tiler) lower(in *ir.Instr) []*ir.Instr {
	if x.waits[in] {
		x.Typed(ir.OpBarrier, ir.Void)
	}
	operand := func(i int) matrix { return x.matrices[in.Args[i].Mem] }
	switch m, op := operand(0), in.TileOp(); op {
	case ir.TileNew, ir.TileSums:
		if m = x.declare(in.Args[0], ir.Element(in.Args[1].Imm), int(in.Args[2].Imm), int(in.Args[3].Imm)); op == ir.TileSums {
			x.whole(wholeClear, x.memory, nil, matrix{m.at, x.count(m) / maxWidth, maxWidth, m.element})
		}
	case ir.TileLoad:
		x.load(in, m)
	case ir.TileMulAdd:
		b := operand(3)
		if in.Args[4].Is(1) {
			b = x.transposed(b)
		}
		x.whole(wholeMultiply, x.memory, in.Args[2:3], m, operand(1), b, operand(3))
	case ir.TileHeld:
		return []*ir.Instr{constant(x.held(m))}
	case ir.TilePlace:
		i := x.index(m, in.Args[1])
		return []*ir.Instr{x.remainder(x.quotient(i, m.cols), m.rows), x.remainder(i, m.cols), x.Op(ir.OpOr, ir.ConstBool(m.cols > 1), x.With(ir.OpLtS, i, int64(m.rows)))}
	case ir.TileGet:
		return []*ir.Instr{x.access(ir.OpLoad, m, x.quotient(x.index(operand(1), in.Args[2]), operand(1).cols/m.cols))}
	case ir.TileSet:
		x.access(ir.OpStore, m, x.index(m, in.Args[1]), in.Args[2])
	case ir.TilePut:
		x.access(ir.OpStore, m, x.index(m, in.Args[2]), x.asFloat(m.element, in.Args[3]))
	case ir.TileRowSum, ir.TileRowMax:
		s := operand(1)
		x.reduceRows(x.declare(in.Args[0], s.element, s.rows, 1), x.transposed(s), op == ir.TileRowMax)
	case ir.TileClaim:
	default:
		x.Add(&ir.Instr{Op: ir.OpMachine, Func: in.Func}) // which the emitter refuses
	}
	return nil
}

// elementSizes has the bytes of each element in a slice.
var elementSizes = [...]int{ir.Float16: 2, ir.BFloat16: 2, ir.Float32: 4, ir.Float64: 8, ir.Int8: 1, ir.Int32: 4}

func (x *tiler) asFloat(element ir.Element, v *ir.Instr) *ir.Instr {
	switch element {
	case ir.Float16:
		return x.Typed(ir.OpFToF, ir.F32, x.Typed(ir.OpBitcast, ir.F16, v))
	case ir.BFloat16:
		return x.Typed(ir.OpBitcast, ir.F32, x.With(ir.OpShl, v, 16))
	case ir.Int8:
		return x.Typed(ir.OpSToF, ir.F32, x.With(ir.OpShrS, x.With(ir.OpShl, v, 24), 24))
	}
	return v
}

func (x *tiler) load(in *ir.Instr, m matrix) {
	size, from, rows, cols := elementSizes[m.element], in.Args[1], in.Args[4], in.Args[5]
	start, pitch := x.scaled(in.Args[3], size, in.Args[2]), x.With(ir.OpMul, in.Args[6], int64(size))
	if !isShared(in) {
		x.whole(wholeLoad, from.Mem, []*ir.Instr{start, pitch, x.With(ir.OpMinU, rows, int64(m.rows)), x.With(ir.OpMinU, cols, int64(m.cols))}, m)
		return
	}
	x.Count(constant(x.held(m)), ir.OpLeS, func(i, _ *ir.Instr) {
		i = x.index(m, i)
		row, col, t := x.quotient(i, m.cols), x.remainder(i, m.cols), m.typ()
		if size < 4 {
			t = ir.I32
		}
		v := x.Either(t, x.Op(ir.OpAnd, x.Op(ir.OpLtS, row, rows), x.Op(ir.OpLtS, col, cols)), func() *ir.Instr {
			return x.Add(&ir.Instr{Op: ir.OpLoad, Type: t, Width: size, Args: []*ir.Instr{x.scaled(col, size, x.Op(ir.OpAdd, start, x.Op(ir.OpMul, row, pitch))), from}})
		}, func() *ir.Instr { return ir.Zero(t) })
		x.access(ir.OpStore, m, i, x.asFloat(m.element, v))
	})
}

// reduceRows takes the transpose of some sums. It goes from the first to the last, whatever the machine.
func (x *tiler) reduceRows(column, s matrix, isMax bool) {
	x.Count(constant(x.held(column)), ir.OpLeS, func(i, _ *ir.Instr) {
		i = x.index(column, i)
		row, all := x.remainder(i, s.cols), &ir.Var{Name: "row", Type: s.typ()}
		x.Set(all, x.access(ir.OpLoad, s, row))
		x.Count(constant(s.rows-1), ir.OpLeS, func(k, _ *ir.Instr) {
			x.Set(all, x.join(x.Get(all), x.access(ir.OpLoad, s, x.scaled(x.With(ir.OpAdd, k, 1), s.cols, row)), isMax))
		})
		x.access(ir.OpStore, column, i, x.Get(all))
	})
}

func (x *tiler) join(a, b *ir.Instr, isMax bool) *ir.Instr {
	switch {
	case a.Type.IsInt() && isMax:
		return x.Op(ir.OpMaxS, a, b)
	case a.Type.IsInt():
		return x.Op(ir.OpAdd, a, b)
	case !isMax:
		return x.Op(ir.OpFAdd, a, b)
	}
	// As in Go, 0 is more than -0, and a NaN wins, which the sum then is.
	unordered := x.Op(ir.OpSelect, x.Op(ir.OpFEq, a, b), x.Typed(ir.OpBitcast, a.Type, x.Op(ir.OpAnd, x.Bits(a), x.Bits(b))), x.Op(ir.OpFAdd, a, b))
	return x.Op(ir.OpSelect, x.Op(ir.OpFLt, a, b), b, x.Op(ir.OpSelect, x.Op(ir.OpFLt, b, a), a, unordered))
}
