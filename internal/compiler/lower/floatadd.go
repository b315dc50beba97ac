package lower

import (
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/goabi"
)

// FloatAtomics turns each OpAtomicFAdd that a device lacks into a loop. It leaves the device those
// additions in which it cannot lose a subnormal number that its other arithmetic would keep.
func FloatAtomics(k *ir.Kernel, traits goabi.Traits) {
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		if in.Op != ir.OpAtomicFAdd {
			return in
		}
		adds := goabi.AddsFloats32
		if in.Mem.Space == ir.Shared {
			adds = goabi.AddsShared32
		}
		switch {
		case !traits.Has(adds, in.Width):
			return AddInALoop(b, in)
		case traits.Has(goabi.KeepsSubnormals32, in.Width):
			return AddExactly(b, in)
		}
		return in
	})
}

// AddInALoop does the work of an OpAtomicFAdd by compare-and-swap.
func AddInALoop(b *ir.Builder, in *ir.Instr) *ir.Instr {
	return b.Update(in, func(old *ir.Instr) *ir.Instr { return b.Op(ir.OpFAdd, old, in.Args[1]) })
}

// AddExactly works round an OpAtomicFAdd that may take subnormals for zero. That
// cannot show unless the addend is tiny.
func AddExactly(b *ir.Builder, in *ir.Instr) *ir.Instr {
	x, t, bits, least := in.Args[1], in.Type, ir.Int(in.Width), 0x1p-100
	if t == ir.F64 {
		least = 0x1p-960
	}
	return b.Either(t, b.Op(ir.OpFLt, b.Op(ir.OpFAbs, x), ir.ConstFloat(t, least)), func() *ir.Instr {
		return b.Either(t, b.Op(ir.OpFEq, x, ir.Zero(t)), func() *ir.Instr {
			// Zero is common, and changes nothing but -0, so it needs no loop.
			swap := b.Access(ir.OpAtomicCAS, bits, in.Mem, in.Args[0], ir.Const(bits, 1<<(8*in.Width-1)), b.Typed(ir.OpBitcast, bits, x))
			swap.Imm = in.Imm
			return b.Typed(ir.OpBitcast, t, swap)
		}, func() *ir.Instr { return AddInALoop(b, in) })
	}, func() *ir.Instr { return b.Add(new(*in)) })
}
