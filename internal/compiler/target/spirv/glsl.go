package spirv

import (
	"math"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/goabi"
)

// glsl has the operations that are one instruction of GLSL.std.450.
var glsl = map[ir.Op]name{
	ir.OpMinS: "SMin", ir.OpMinU: "UMin", ir.OpMaxS: "SMax", ir.OpMaxU: "UMax",
	ir.OpSqrt: "Sqrt", ir.OpRsqrt: "InverseSqrt", ir.OpMulAdd: "Fma",
	ir.OpFloor: "Floor", ir.OpCeil: "Ceil", ir.OpTrunc: "Trunc", ir.OpRoundEven: "RoundEven",
}

// shaderExpression returns 0 for an operation that both flavours write alike.
func (f *function) shaderExpression(in *ir.Instr) id {
	t, args := f.typeOf(in.Type), f.operands(in.Args)
	switch op := in.Op; op {
	case ir.OpFAdd, ir.OpFSub, ir.OpFMul:
		return f.precise(f.compute(core[op], t, args...))
	case ir.OpFDiv, ir.OpSqrt:
		if !f.isHelper() {
			return f.compute("OpFunctionCall", t, append([]operand{f.exact(op, in.Type)}, args...)...)
		}
	case ir.OpFMA:
		return f.fma(in.Type, args)
	case ir.OpRemS: // OpSRem takes no negative numbers in Vulkan
		return f.compute("OpISub", t, args[0], f.compute("OpIMul", t, f.compute("OpSDiv", t, args...), args[1]))
	case ir.OpNative:
		return f.link(in.Imm, t, args)
	case ir.OpMulHiU:
		return f.compute("OpCompositeExtract", t, f.compute("OpUMulExtended", f.declare(globals, "OpTypeStruct", t, t), args...), literal(1))
	case ir.OpClz, ir.OpPopCount:
		return f.countBits(in)
	case ir.OpFToS, ir.OpFToU:
		return f.compute(core[op], t, f.inRange(in))
	case ir.OpRoundEven, ir.OpTrunc, ir.OpFloor, ir.OpCeil:
		if in.Type == ir.F64 && (op == ir.OpRoundEven || f.shader.traits&goabi.IsLavapipe != 0) {
			whole := func(_ *function, b *rounder, args []*ir.Instr) *ir.Instr { return b.whole(op, args[0]) }
			return f.compute("OpFunctionCall", t, f.helper(op, in.Type, whole), args[0])
		}
	case ir.OpFAbs: // NVIDIA's compiler takes its own for a number, even that of a NaN
		bits := ir.Int(in.Type.Size())
		x := f.compute("OpBitcast", f.typeOf(bits), args[0])
		return f.compute("OpBitcast", t, f.compute("OpBitwiseAnd", f.typeOf(bits), x, f.constant(bits, 1<<(bits.Bits()-1)-1)))
	case ir.OpFToF, ir.OpSToF, ir.OpUToF: // Mesa would take a conversion there and back for none
		if f.shader.traits&goabi.IsNVIDIA == 0 {
			return f.precise(f.compute(core[op], t, args...))
		}
	case ir.OpApprox:
		if ir.Approximation(in.Imm) == ir.Reciprocal {
			return f.compute("OpFDiv", t, f.value(ir.ConstFloat(ir.F32, 1)), args[0])
		}
		return f.library([...]name{ir.Root: "Sqrt", ir.Exp2: "Exp2", ir.Log2: "Log2", ir.Sin: "Sin", ir.Cos: "Cos"}[in.Imm], t, args...)
	case ir.OpLoad:
		p, element := f.pointer(in, in.Type)
		x := f.compute("OpLoad", element, append([]operand{p}, f.shaderAccess(in)...)...)
		if in.Type.IsFloat() {
			return f.compute("OpBitcast", t, x)
		}
		return f.resize(x, in.Width, in.Type.Size())
	case ir.OpWord:
		return f.shaderWord(int(in.Imm))
	case ir.OpAddress:
		return f.bases[in.Mem]
	case ir.OpGroupSize:
		if f.group != [3]int{} {
			return f.constant(ir.I32, int64(f.group[in.Imm]))
		}
		return f.compute("OpCompositeExtract", t, f.groupSizes(), literal(in.Imm))
	}
	switch op := in.Op; {
	case glsl[op] != "":
		return f.library(glsl[op], t, args...)
	case workItem[op] != "":
		x := f.compute("OpCompositeExtract", f.typeOf(ir.I32), f.builtIn(workItem[op], f.vector(ir.I32, 3)), literal(in.Imm))
		return f.resize(x, 4, in.Type.Size())
	case op.IsSubGroup():
		f.require("GroupNonUniform")
	}
	return 0
}

// precise keeps the driver from fusing or reordering an operation.
func (m *module) precise(x id) id {
	m.decorate(x, "NoContraction")
	return x
}

func (m *module) extend(extension text, capability name) {
	m.once(string(extension), func() id { m.add(extensions, "OpExtension", extension); return 0 })
	m.require(capability)
}

func (s *shader) fuses(t ir.Type) bool {
	return s.traits&goabi.FusesFMA != 0 || s.traits.Has(goabi.HasFMA32, t.Size())
}

func (f *function) fma(t ir.Type, args []operand) id {
	switch {
	case f.shader.traits.Has(goabi.HasFMA32, t.Size()):
		f.extend("SPV_KHR_fma", "FMAKHR")
		return f.precise(f.compute("OpFmaKHR", f.typeOf(t), args...))
	case f.shader.fuses(t):
		return f.precise(f.library("Fma", f.typeOf(t), args...))
	}
	return f.compute("OpFunctionCall", f.typeOf(t), append([]operand{f.exact(ir.OpFMA, t)}, args...)...)
}

// exact returns the function for an operation that Vulkan need not round correctly.
//
//go:noinline
func (m *module) exact(op ir.Op, t ir.Type) id {
	return m.helper(op, t, func(_ *function, b *rounder, args []*ir.Instr) *ir.Instr {
		if m.shader.fuses(t) {
			return b.checked(op, args...)
		}
		return b.rounded(op, args...)
	})
}

// countBits works in halves, because Vulkan counts the bits of 32 at most.
func (f *function) countBits(in *ir.Instr) id {
	t, x := f.typeOf(ir.I32), f.value(in.Args[0])
	count := func(x id) id {
		if in.Op == ir.OpPopCount {
			return f.compute("OpBitCount", t, x)
		}
		return f.compute("OpISub", t, f.constant(ir.I32, 31), f.library("FindUMsb", t, x))
	}
	if in.Type == ir.I32 {
		return count(x)
	}
	top := f.resize(f.compute("OpShiftRightLogical", f.typeOf(ir.I64), x, f.constant(ir.I32, 32)), 8, 4)
	low := count(f.resize(x, 8, 4))
	if zero := f.constant(ir.I32, 0); in.Op == ir.OpClz {
		low = f.compute("OpSelect", t, f.compute("OpIEqual", f.typeOf(ir.Bool), top, zero), low, zero)
	}
	return f.resize(f.compute("OpIAdd", t, count(top), low), 4, 8)
}

// inRange returns the operand of a conversion to an integer, or the least in range if
// the result would be undefined, which could let a compiler drop a later check.
func (f *function) inRange(in *ir.Instr) id {
	from, x, truth := in.Args[0].Type, f.value(in.Args[0]), f.typeOf(ir.Bool)
	if f.isHelper() {
		return x
	}
	bound := func(x float64) id { return f.constant(from, ir.ConstFloat(from, x).Imm) }
	least, end := 0.0, math.Ldexp(1, in.Type.Bits())
	if in.Op == ir.OpFToS {
		least, end = -end/2, end/2
	}
	below := f.compute("OpFOrdLessThan", truth, x, bound(end))
	inside := f.compute("OpLogicalAnd", truth, below, f.compute("OpFOrdLessThanEqual", truth, bound(least), x))
	return f.compute("OpSelect", f.typeOf(from), inside, x, bound(least))
}

// link writes a step of a chain of carries. See target.Carries.
func (f *function) link(which int64, t id, args []operand) id {
	op := name("OpIAddCarry")
	if which >= target.SubDifference {
		op = "OpISubBorrow"
	}
	pair := f.declare(globals, "OpTypeStruct", t, t)
	part := func(of id, i int) id { return f.compute("OpCompositeExtract", t, of, literal(i)) }
	first := f.compute(op, pair, args[0], args[1])
	second := f.compute(op, pair, part(first, 0), args[2])
	if which == target.AddSum || which == target.SubDifference {
		return part(second, 0)
	}
	return f.compute("OpBitwiseOr", t, part(first, 1), part(second, 1))
}
