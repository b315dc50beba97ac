package ptx

import (
	"bytes"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// machine writes an OpMachine, and returns the registers of its results.
func (e *entry) machine(in *ir.Instr) string {
	var text bytes.Buffer
	var results []string
	args := in.Args
	for _, c := range in.Func.Name {
		switch c {
		case '$':
			results = append(results, e.register(in.Func.Results[len(results)]))
			text.WriteString(results[len(results)-1])
		case '@':
			text.WriteString(e.def(ir.I32, "add.s32", e.bases[in.Mem], e.operand(args[0])))
			args = args[1:]
		case '#':
			operand := e.operand(args[0])
			if t := args[0].Type; args[0].IsConst() {
				operand = e.def(t, "mov."+kinds[t], operand)
			}
			if args[0].Type == ir.F32 && strings.HasPrefix(in.Func.Name, "st.") {
				operand = e.detached(e.def(ir.I32, "mov.b32", operand))
			}
			text.WriteString(operand)
			args = args[1:]
		default:
			text.WriteRune(c)
		}
	}
	e.op(text.String())
	return strings.Join(results, ", ")
}

//go:noinline
func hasWarpgroups(k *ir.Kernel) bool {
	return ir.Contains(k.Body, func(in *ir.Instr) bool {
		return in.Op == ir.OpMachine && (strings.HasPrefix(in.Func.Name, "wgmma") || strings.HasPrefix(in.Func.Name, "fence.proxy"))
	})
}
