package ptx

import (
	"math/bits"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/lower"
)

// prepare removes what the architecture lacks, or does slowly or inexactly.
//
//go:noinline
func (a arch) prepare(k *ir.Kernel) {
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		switch in.Op {
		case ir.OpDivS, ir.OpDivU, ir.OpRemS, ir.OpRemU:
			return lower.Division(b, in)
		case ir.OpExtendS:
			// The driver multiplies these in one step only if they are unsigned.
			if op := in.Args[0].Op; op == ir.OpLocalID || op == ir.OpGroupSize {
				in.Op = ir.OpExtendU
			}
		case ir.OpMul:
			if c := in.Args[1]; c.IsConst() && bits.OnesCount64(uint64(c.Imm)) == 1 && !isWideProduct(in) {
				return b.Op(ir.OpShl, in.Args[0], ir.Const(ir.I32, int64(bits.TrailingZeros64(uint64(c.Imm)))))
			}
		case ir.OpAtomicFAdd:
			if in.Type == ir.F32 && in.Mem.Space == ir.Global {
				return exactAtomicAdd(b, in)
			}
			if in.Type == ir.F64 && a.number < pascal {
				return b.Update(in, func(old *ir.Instr) *ir.Instr { return b.Op(ir.OpFAdd, old, in.Args[1]) })
			}
		}
		return in
	})
}

// exactAtomicAdd works round the hardware's addition in global memory, which
// takes subnormals for zero. That cannot show unless the addend is tiny.
func exactAtomicAdd(b *ir.Builder, in *ir.Instr) *ir.Instr {
	x := in.Args[1]
	tiny := b.Op(ir.OpFLt, b.Op(ir.OpFAbs, x), ir.ConstFloat(ir.F32, 0x1p-100))
	return b.Either(ir.F32, tiny, func() *ir.Instr {
		return b.Either(ir.F32, b.Op(ir.OpFEq, x, ir.Zero(ir.F32)), func() *ir.Instr {
			// Zero is common, and changes nothing but -0, so it needs no loop.
			swap := b.Access(ir.OpAtomicCAS, ir.I32, in.Mem, in.Args[0], ir.Const(ir.I32, 1<<31), b.Typed(ir.OpBitcast, ir.I32, x))
			swap.Imm = in.Imm
			return b.Typed(ir.OpBitcast, ir.F32, swap)
		}, func() *ir.Instr {
			return b.Update(in, func(old *ir.Instr) *ir.Instr { return b.Op(ir.OpFAdd, old, x) })
		})
	}, func() *ir.Instr {
		add := *in
		return b.Add(&add)
	})
}
