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
				return lower.AddExactly(b, in)
			}
			if in.Type == ir.F64 && a.number < pascal {
				return lower.AddInALoop(b, in)
			}
		}
		return in
	})
}
