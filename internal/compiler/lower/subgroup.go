package lower

import (
	"cmp"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// lanes returns the size of the item's own sub-group.
func (b expander) lanes() *ir.Instr {
	full := b.Typed(ir.OpSubGroupSize, ir.I32)
	rest := b.Op(ir.OpSub, i32(b.k.Items()), b.Op(ir.OpMul, b.Typed(ir.OpSubGroupID, ir.I32), full))
	return b.Op(ir.OpMinS, full, b.Op(ir.OpMaxS, rest, i32(1)))
}

func (b expander) shuffle(x, lane *ir.Instr) *ir.Instr {
	switch {
	case x.Type.IsFloat():
		return b.Typed(ir.OpBitcast, x.Type, b.shuffle(b.Bits(x), lane))
	case x.Type == ir.I64:
		half := func(x *ir.Instr) *ir.Instr {
			return b.Typed(ir.OpExtendU, ir.I64, b.shuffle(b.Typed(ir.OpNarrow, ir.I32, x), lane))
		}
		return b.Op(ir.OpOr, half(x), b.Op(ir.OpShl, half(b.Op(ir.OpShrU, x, i32(32))), i32(32)))
	}
	return b.Op(ir.OpShuffle, x, lane)
}

// reduce doubles the run of lanes that each lane has combined, until lane 0 has
// them all. That works for any number of lanes.
func (b expander) reduce(op ir.Op, x *ir.Instr) *ir.Instr {
	lane, lanes := b.Typed(ir.OpLane, ir.I32), b.lanes()
	for distance := 1; distance < min(64, b.k.Items()); distance *= 2 {
		other := b.Op(ir.OpAdd, lane, i32(distance))
		exists := b.Op(ir.OpLtS, other, lanes)
		theirs := b.shuffle(x, b.Op(ir.OpSelect, exists, other, lane))
		x = b.Op(ir.OpSelect, exists, b.combine(op, x, theirs), x)
	}
	return b.shuffle(x, i32(0))
}

// combine is one step of a reduction.
func (b expander) combine(op ir.Op, x, y *ir.Instr) *ir.Instr {
	switch {
	case x.Type.IsInt():
		return b.Op([ir.NumOps]ir.Op{
			ir.OpReduceAdd: ir.OpAdd, ir.OpReduceMin: ir.OpMinS, ir.OpReduceMax: ir.OpMaxS, ir.OpReduceMinU: ir.OpMinU, ir.OpReduceMaxU: ir.OpMaxU,
		}[op], x, y)
	case op == ir.OpReduceAdd:
		return b.Op(ir.OpFAdd, x, y)
	}
	return b.extreme(op == ir.OpReduceMin, x, y)
}

// FixedSubGroups is for a target whose sub-groups always have 1<<shift items.
//
//go:noinline
func FixedSubGroups(k *ir.Kernel, shift int64) {
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		switch in.Op {
		case ir.OpSubGroupID:
			return b.With(ir.OpShrU, b.LocalIndex(k.Group), shift)
		case ir.OpSubGroupSize:
			return i32(1 << shift)
		}
		return in
	})
}

// NoSubGroups makes each item a sub-group of its own, for a device that has none.
func NoSubGroups(k *ir.Kernel) {
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr { return cmp.Or(alone(b, k, in), in) })
}

// alone returns what an operation gives in a sub-group of one, or nil if it is no such operation.
func alone(b *ir.Builder, k *ir.Kernel, in *ir.Instr) *ir.Instr {
	switch in.Op {
	case ir.OpLane:
		return i32(0)
	case ir.OpSubGroupSize:
		return i32(1)
	case ir.OpSubGroupID:
		return b.LocalIndex(k.Group)
	case ir.OpShuffle:
		return in.Args[0]
	case ir.OpBallot:
		return b.Op(ir.OpSelect, in.Args[0], ir.Const(ir.I64, 1), ir.Zero(ir.I64))
	}
	return nil
}

// DeviceSubGroups is for a target whose sub-groups are whatever its driver makes
// them. Afterwards the operations mean those, and the kernel uses them only if
// they are what it counts on: at most 64 items, and only the last one short. If
// not, each item is a sub-group of its own. It takes the Concrete form.
func DeviceSubGroups(k *ir.Kernel) {
	if !ir.Contains(k.Body, func(in *ir.Instr) bool { return in.Op.IsSubGroup() }) {
		return
	}
	b := ir.Builder{Pos: &k.Pos}
	size := b.Typed(ir.OpSubGroupSize, ir.I32)
	spare := b.Op(ir.OpSub, b.Op(ir.OpMul, size, b.Typed(ir.OpSubGroups, ir.I32)), i32(k.Items()))
	usable := b.Op(ir.OpAnd, b.With(ir.OpLeU, size, 64), b.Op(ir.OpLtU, spare, size))

	// Any items may run the driver's operations, so they need no branch.
	k.Body = append(b.List, ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		instead := alone(b, k, in)
		if instead == nil {
			return in
		}
		if in.Op == ir.OpShuffle {
			in.Args[1] = b.Op(ir.OpSelect, usable, in.Args[1], b.Typed(ir.OpLane, ir.I32))
		}
		return b.Op(ir.OpSelect, usable, b.Add(new(*in)), instead)
	})...)
}
