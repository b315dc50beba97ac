package spirv

import "github.com/gantry-go/gantry/internal/compiler/ir"

func (m *module) halfType() id { return m.declare(globals, "OpTypeFloat", literal(16)) }

// half converts to or from an F16, which is held as an integer of two bytes. It goes
// through memory, since only those conversions of OpenCL's need no extension.
func (f *function) half(in *ir.Instr) id {
	x, t := in.Args[0], f.typeOf(in.Type)
	if in.Op == ir.OpBitcast {
		return f.compute("OpUConvert", t, f.value(x))
	}
	f.require("Float16Buffer")
	bits := f.local(f.typeOf(ir.F16))
	p, first := f.compute("OpBitcast", f.pointerTo("Function", f.halfType()), bits), f.constant(ir.I64, 0)
	if in.Type == ir.F32 {
		f.do("OpStore", bits, f.value(x))
		return f.library("vload_half", t, first, p)
	}
	f.library("vstore_half_r", f.typeOf(ir.Void), f.value(x), first, p, name("RTE"))
	return f.compute("OpLoad", t, bits)
}
