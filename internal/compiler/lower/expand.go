package lower

import (
	"math"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

//go:noinline
func i32(x int) *ir.Instr { return ir.Const(ir.I32, int64(x)) }

// Expand spells out an Inlined kernel in small operations. It also adds what Go
// does not show: the items beyond the grid return, and shared memory is zeroed.
// If it is strict, each OpFresh gets a barrier, so that Divergent speaks of it.
// With extremes, it leaves min and max of float32 to the target.
func Expand(k *ir.Kernel, strict, extremes bool) {
	x := expander{Builder: &ir.Builder{Pos: &k.Pos}, k: k, repeated: map[*ir.Instr]bool{}, extremes: extremes}
	x.findRepeated(k.Body, strict)
	if k.Exact {
		x.returnBeyondGrid()
	}
	x.zeroShared()
	k.Body = append(x.List, ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr { return expander{b, k, x.repeated, extremes}.instr(in) })...)
}

type expander struct {
	*ir.Builder
	k        *ir.Kernel
	repeated map[*ir.Instr]bool // each OpFresh whose memory may still be in use
	extremes bool
}

func (b expander) instr(in *ir.Instr) *ir.Instr {
	switch op := in.Op; op {
	case ir.OpCheck:
		in.Imm = 0
		if b.k.Unchecked {
			return nil
		}
	case ir.OpRequire:
		in.Op = ir.OpCheck
	case ir.OpFresh:
		b.fresh(in)
		return nil
	case ir.OpGlobalID:
		return b.GlobalID(int(in.Imm))
	case ir.OpFMin, ir.OpFMax:
		return b.extreme(op == ir.OpFMin, in.Args[0], in.Args[1])
	case ir.OpAtomicFMin, ir.OpAtomicFMax:
		return b.Update(in, func(old *ir.Instr) *ir.Instr { return b.extreme(op == ir.OpAtomicFMin, old, in.Args[1]) })
	case ir.OpPrecedes:
		return b.precedes(in.Args[0], in.Args[1], in.Args[2], in.Args[3])
	case ir.OpSubGroups:
		full := b.Typed(ir.OpSubGroupSize, ir.I32)
		return b.Op(ir.OpDivU, b.Op(ir.OpAdd, full, i32(b.k.Items()-1)), full)
	case ir.OpLanes:
		return b.lanes()
	case ir.OpExchange:
		exists := b.Op(ir.OpLtU, in.Args[1], b.Typed(ir.OpExtendS, ir.I64, b.lanes()))
		return b.shuffle(in.Args[0], b.Op(ir.OpSelect, exists, b.Typed(ir.OpNarrow, ir.I32, in.Args[1]), b.Typed(ir.OpLane, ir.I32)))
	case ir.OpReduceAdd, ir.OpReduceMin, ir.OpReduceMax, ir.OpReduceMinU, ir.OpReduceMaxU:
		return b.reduce(op, in.Args[0])
	}
	return in
}

func (b expander) returnBeyondGrid() {
	inside := ir.ConstBool(true)
	for dim := range 3 {
		inside = b.Op(ir.OpAnd, inside, b.Op(ir.OpLtS, b.GlobalID(dim), b.Dim(ir.OpGridSize, dim)))
	}
	b.If(b.Op(ir.OpNot, inside), b.Return, nil)
}

// extreme returns Go's min or max of two floats.
func (b expander) extreme(isMin bool, x, y *ir.Instr) *ir.Instr {
	if b.extremes && x.Type == ir.F32 {
		if isMin {
			return b.Op(ir.OpFMin, x, y)
		}
		return b.Op(ir.OpFMax, x, y)
	}
	isPlain := func(c *ir.Instr) bool {
		return c.IsConst() && !math.IsNaN(c.Float()) && (c.Float() != 0 || c.Imm == 0) // not -0
	}
	if isPlain(x) {
		x, y = y, x
	}
	switch {
	case isPlain(y) && isMin:
		return b.Op(ir.OpSelect, b.Op(ir.OpFLt, y, x), y, x)
	case isPlain(y):
		return b.Op(ir.OpSelect, b.Op(ir.OpFLe, x, y), y, x)
	}
	merge, lesser, greater := ir.OpAnd, y, x
	if isMin {
		merge, lesser, greater = ir.OpOr, x, y
	}
	tie := b.Typed(ir.OpBitcast, x.Type, b.Op(merge, b.Bits(x), b.Bits(y)))
	winner := b.Op(ir.OpSelect, b.Op(ir.OpOr, b.Op(ir.OpFLt, lesser, greater), b.Op(ir.OpFNe, x, x)), x, y)
	return b.Op(ir.OpSelect, b.Op(ir.OpFEq, x, y), tie, winner)
}

// precedes compares addresses too, because two parameters may be views of one buffer.
func (b expander) precedes(ref, offset, otherRef, otherOffset *ir.Instr) *ir.Instr {
	inBuffer, address := b.inBuffer(ref, offset)
	otherInBuffer, otherAddress := b.inBuffer(otherRef, otherOffset)
	return b.Op(ir.OpSelect, b.Op(ir.OpEq, ref, otherRef), b.Op(ir.OpLtS, offset, otherOffset),
		b.Op(ir.OpAnd, b.Op(ir.OpAnd, inBuffer, otherInBuffer), b.Op(ir.OpLtU, address, otherAddress)))
}

// inBuffer returns whether a pointer is into a slice parameter, and if so its address.
func (b expander) inBuffer(ref, offset *ir.Instr) (is, address *ir.Instr) {
	is, address = ir.ConstBool(false), ir.Zero(ir.I64)
	for _, param := range b.k.Params {
		if m := param.Memory; m != nil {
			here := b.Op(ir.OpEq, ref, ir.ConstRef(m))
			start := b.Add(&ir.Instr{Op: ir.OpAddress, Type: ir.I64, Mem: m})
			is, address = b.Op(ir.OpOr, is, here), b.Op(ir.OpSelect, here, start, address)
		}
	}
	return is, b.Op(ir.OpAdd, address, offset)
}
