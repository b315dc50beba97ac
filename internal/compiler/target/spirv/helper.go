package spirv

import (
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/goabi"
)

// isHelper tells a kernel from a function that the module has once, and that is
// written here in the IR.
func (f *function) isHelper() bool { return f.block == 0 && f.passed == nil }

// bind lets IR use a value that it did not compute.
func (f *function) bind(t ir.Type, x id) *ir.Instr {
	in := &ir.Instr{Op: ir.OpArg, Type: t}
	f.values[in] = x
	return in
}

func (f *function) argument(t ir.Type) *ir.Instr { return f.bind(t, f.parameter(f.typeOf(t))) }

// helper returns the function that stands for an operation on floats of type t.
func (m *module) helper(op ir.Op, t ir.Type, build func(f *function, b *rounder, args []*ir.Instr) *ir.Instr) id {
	symbol := "gantry_" + op.String() + "_" + t.String()
	return m.once(symbol, func() id {
		f := m.newFunction(symbol)
		var args []*ir.Instr
		for range max(map[ir.Op]int{ir.OpFDiv: 2, ir.OpFMA: 3}[op], 1) {
			args = append(args, f.argument(t))
		}
		var b ir.Builder
		x := build(f, newRounder(&b, t), args)
		f.body(b.List)
		f.leave("OpReturnValue", f.value(x))
		return f.finish(t)
	})
}

// rounded returns the function for an OpFDiv or OpSqrt of an F32, which OpenCL's
// drivers do not round correctly unasked. See goabi.RoundedID.
func (m *module) rounded(op ir.Op) id {
	return m.helper(op, ir.F32, func(f *function, b *rounder, args []*ir.Instr) *ir.Instr {
		agreed := m.once("rounded", func() id {
			in := instruction{op: "OpConstantFalse", typ: m.typeOf(ir.Bool), result: goabi.RoundedID}
			m.sections[globals] = append(m.sections[globals], in)
			return in.result
		})
		return b.Either(ir.F32, f.bind(ir.Bool, agreed),
			func() *ir.Instr { return b.Op(op, args...) }, func() *ir.Instr { return b.rounded(op, args...) })
	})
}
