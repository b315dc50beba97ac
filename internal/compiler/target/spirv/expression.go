package spirv

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target"
)

// core has the operations that are one instruction with the same operands.
var core = map[ir.Op]name{
	ir.OpAdd: "OpIAdd", ir.OpSub: "OpISub", ir.OpMul: "OpIMul",
	ir.OpDivS: "OpSDiv", ir.OpRemS: "OpSRem", ir.OpDivU: "OpUDiv", ir.OpRemU: "OpUMod",
	ir.OpAnd: "OpBitwiseAnd", ir.OpOr: "OpBitwiseOr", ir.OpXor: "OpBitwiseXor",
	ir.OpFAdd: "OpFAdd", ir.OpFSub: "OpFSub", ir.OpFMul: "OpFMul", ir.OpFDiv: "OpFDiv", ir.OpFNeg: "OpFNegate",
	ir.OpEq: "OpIEqual", ir.OpNe: "OpINotEqual",
	ir.OpLtS: "OpSLessThan", ir.OpLeS: "OpSLessThanEqual", ir.OpLtU: "OpULessThan", ir.OpLeU: "OpULessThanEqual",
	ir.OpFEq: "OpFOrdEqual", ir.OpFNe: "OpFUnordNotEqual", ir.OpFLt: "OpFOrdLessThan", ir.OpFLe: "OpFOrdLessThanEqual",
	ir.OpSelect: "OpSelect",
	ir.OpNarrow: "OpUConvert", ir.OpExtendS: "OpSConvert", ir.OpExtendU: "OpUConvert",
	ir.OpSToF: "OpConvertSToF", ir.OpUToF: "OpConvertUToF", ir.OpFToS: "OpConvertFToS", ir.OpFToU: "OpConvertFToU",
	ir.OpFToF: "OpFConvert", ir.OpBitcast: "OpBitcast",
}

// extended has those that are one of OpenCL.std. Its mad would do for OpMulAdd,
// but is slower on Intel's CPU runtime.
var extended = map[ir.Op]name{
	ir.OpMulHiU: "u_mul_hi", ir.OpMinS: "s_min", ir.OpMinU: "u_min", ir.OpMaxS: "s_max", ir.OpMaxU: "u_max",
	ir.OpClz: "clz", ir.OpPopCount: "popcount",
	ir.OpFAbs: "fabs", ir.OpSqrt: "sqrt", ir.OpRsqrt: "rsqrt", ir.OpFMA: "fma", ir.OpMulAdd: "fma",
	ir.OpFloor: "floor", ir.OpCeil: "ceil", ir.OpTrunc: "trunc", ir.OpRoundEven: "rint",
}

var approximations = [...]name{
	ir.Reciprocal: "native_recip", ir.Root: "native_sqrt", ir.Exp2: "native_exp2", ir.Log2: "native_log2", ir.Sin: "native_sin", ir.Cos: "native_cos",
}

var (
	logical  = map[ir.Op]name{ir.OpAnd: "OpLogicalAnd", ir.OpOr: "OpLogicalOr", ir.OpXor: "OpLogicalNotEqual"}
	shifts   = map[ir.Op]name{ir.OpShl: "OpShiftLeftLogical", ir.OpShrS: "OpShiftRightArithmetic", ir.OpShrU: "OpShiftRightLogical"}
	workItem = map[ir.Op]name{
		ir.OpLocalID: "LocalInvocationId", ir.OpGroupSize: "WorkgroupSize", ir.OpGroupID: "WorkgroupId", ir.OpGroups: "NumWorkgroups",
	}
)

func (f *function) value(in *ir.Instr) id {
	if in.IsConst() {
		return f.constant(in.Type, in.Imm)
	}
	return f.values[in]
}

//go:noinline
func (f *function) operands(args []*ir.Instr) (all []operand) {
	for _, a := range args {
		all = append(all, f.value(a))
	}
	return all
}

func (f *function) expression(in *ir.Instr) id {
	t := f.typeOf(in.Type)
	if f.shader != nil {
		if x := f.shaderExpression(in); x != 0 {
			return x
		}
	} else if x, n, ok := target.Rotation(in); ok {
		return f.library("rotate", t, f.value(x), f.constant(in.Type, n.Imm))
	}
	switch op := in.Op; {
	case in.Type == ir.F32 && (op == ir.OpFDiv || op == ir.OpSqrt) && !f.isHelper():
		return f.compute("OpFunctionCall", t, append([]operand{f.rounded(op)}, f.operands(in.Args)...)...)
	case (op == ir.OpFToF || op == ir.OpBitcast) && (in.Type == ir.F16 || in.Args[0].Type == ir.F16):
		return f.half(in)
	case in.Type == ir.Bool && logical[op] != "":
		return f.compute(logical[op], t, f.operands(in.Args)...)
	case op == ir.OpNot: // Intel's GPU compiler 1.0.12504 ends the process on an OpLogicalNot
		return f.compute("OpLogicalNotEqual", t, f.value(in.Args[0]), f.constant(ir.Bool, 1))
	case core[op] != "":
		x := f.compute(core[op], t, f.operands(in.Args)...)
		if op == ir.OpFToS || op == ir.OpFToU {
			// Out of range it would be undefined, and let a compiler drop a later check.
			f.decorate(x, "SaturatedConversion")
		}
		return x
	case extended[op] != "":
		return f.library(extended[op], t, f.operands(in.Args)...)
	case shifts[op] != "":
		return f.compute(shifts[op], t, f.value(in.Args[0]), f.count(in))
	case workItem[op] != "":
		return f.dimension(in.Type, workItem[op], int(in.Imm))
	case op.IsAtomic():
		return f.atomic(in)
	case op.IsSubGroup():
		return f.subGroup(in)
	case op == ir.OpApprox:
		return f.library(approximations[in.Imm], t, f.operands(in.Args)...)
	case op == ir.OpPack:
		return f.compute("OpCompositeConstruct", t, f.operands(in.Args)...)
	case op == ir.OpExtract:
		return f.compute("OpCompositeExtract", t, f.value(in.Args[0]), literal(in.Imm))
	case op == ir.OpGet:
		return f.compute("OpLoad", t, f.vars[in.Var])
	case op == ir.OpLoad:
		return f.load(in)
	case op == ir.OpArg:
		return f.passed[in.Imm]
	case op == ir.OpWord:
		return f.word(int(in.Imm))
	case op == ir.OpAddress:
		return f.compute("OpConvertPtrToU", t, f.bases[in.Mem])
	}
	panic("spirv: no translation for " + in.Op.String())
}

func (f *function) library(op name, typ id, args ...operand) id {
	set := text("OpenCL.std")
	if f.shader != nil {
		set = "GLSL.std.450"
	}
	return f.compute("OpExtInst", typ, append([]operand{f.declare(imports, "OpExtInstImport", set), op}, args...)...)
}

// count returns a shift's count below the width, from where it is undefined.
func (f *function) count(shift *ir.Instr) id {
	n, mask := shift.Args[1], int64(8*shift.Type.Size()-1)
	if n.IsConst() {
		return f.constant(shift.Type, n.Imm&mask)
	}
	return f.resize(f.compute("OpBitwiseAnd", f.typeOf(ir.I32), f.value(n), f.constant(ir.I32, mask)), 4, shift.Type.Size())
}

// resize cuts an integer of some bytes, or extends it with zeros.
func (f *function) resize(x id, from, to int) id {
	if from == to {
		return x
	}
	return f.compute("OpUConvert", f.integer(to), x)
}

// builtIn reads a variable that the driver provides. Translators know it by the
// name that it is imported under.
func (f *function) builtIn(which name, typ id) id {
	v := f.once(string(which), func() id {
		v := f.define(globals, "OpVariable", f.pointerTo("Input", typ), name("Input"))
		if f.decorate(v, "BuiltIn", which); f.shader == nil {
			f.require("Linkage")
			f.decorate(v, "Constant")
			f.decorate(v, "LinkageAttributes", text("__spirv_BuiltIn"+which), name("Import"))
		}
		return v
	})
	if !slices.Contains(f.inputs, operand(v)) {
		f.inputs = append(f.inputs, v)
	}
	return f.compute("OpLoad", typ, v)
}

func (f *function) dimension(t ir.Type, which name, dim int) id {
	x := f.compute("OpCompositeExtract", f.typeOf(ir.I64), f.builtIn(which, f.vector(ir.I64, 3)), literal(dim))
	return f.resize(x, 8, t.Size())
}
