package lower

import (
	"slices"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/printing"
	"github.com/gantry-go/gantry/internal/slim"
)

// Prints gives a Resolved kernel that prints one more parameter, the log that
// package printing describes, and makes each OpPrint add a record to it.
func Prints(k *ir.Kernel) {
	if !ir.Has(k.Body, ir.OpPrint) {
		return
	}
	log := &ir.Memory{Name: "log", Space: ir.Global, Align: 8, Param: len(k.Params)}
	k.Params = append(slices.Clip(k.Params), &ir.Param{Param: devimage.Param{Name: "log", Kind: devimage.ParamBuffer, Size: 8}, Align: 8, Memory: log})
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		if in.Op != ir.OpPrint {
			return in
		}
		if !slim.Contains(k.Prints, in.Reason) {
			k.Prints = append(k.Prints, in.Reason)
		}
		count := ir.Zero(ir.I64)
		b.If(b.With(ir.OpLtU, b.Access(ir.OpAtomicLoad, ir.I32, log, count), printing.MaxCount), func() {
			n := b.Access(ir.OpAtomicAdd, ir.I32, log, count, i32(1))
			b.If(b.With(ir.OpLtU, n, printing.MaxLines), func() {
				at := b.With(ir.OpMul, b.Typed(ir.OpExtendU, ir.I64, n), printing.RecordSize)
				for i, x := range append([]*ir.Instr{ir.Const(ir.I64, int64(slim.Index(k.Prints, in.Reason)))}, in.Args...) {
					b.Access(ir.OpStore, ir.I64, log, at, x).Imm = int64(8 + 8*i)
				}
			}, nil)
		}, nil)
		return nil
	})
}
