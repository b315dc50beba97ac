package ptx

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target"
)

// simple has the operations that are one instruction. A # stands for the bits
// of the first operand, and a $ for those of the result. Floats always name
// their rounding, without which the driver would fuse them.
var simple = map[ir.Op]string{
	ir.OpAdd: "add.s#", ir.OpSub: "sub.s#", ir.OpMul: "mul.lo.s#", ir.OpMulHiU: "mul.hi.u#",
	ir.OpDivS: "div.s#", ir.OpRemS: "rem.s#", ir.OpDivU: "div.u#", ir.OpRemU: "rem.u#",
	ir.OpMinS: "min.s#", ir.OpMinU: "min.u#", ir.OpMaxS: "max.s#", ir.OpMaxU: "max.u#",
	ir.OpShl: "shl.b#", ir.OpShrS: "shr.s#", ir.OpShrU: "shr.u#",

	ir.OpFAdd: "add.rn.f#", ir.OpFSub: "sub.rn.f#", ir.OpFMul: "mul.rn.f#", ir.OpFDiv: "div.rn.f#",
	ir.OpFNeg: "neg.f#", ir.OpFAbs: "abs.f#", ir.OpSqrt: "sqrt.rn.f#", ir.OpRsqrt: "rsqrt.approx.f32", ir.OpFMA: "fma.rn.f#", ir.OpMulAdd: "fma.rn.f#",
	ir.OpFMin: "min.NaN.f#", ir.OpFMax: "max.NaN.f#",
	ir.OpFloor: "cvt.rmi.f#.f#", ir.OpCeil: "cvt.rpi.f#.f#", ir.OpTrunc: "cvt.rzi.f#.f#", ir.OpRoundEven: "cvt.rni.f#.f#",

	ir.OpEq: "setp.eq.s#", ir.OpNe: "setp.ne.s#",
	ir.OpLtS: "setp.lt.s#", ir.OpLeS: "setp.le.s#", ir.OpLtU: "setp.lt.u#", ir.OpLeU: "setp.le.u#",
	ir.OpFEq: "setp.eq.f#", ir.OpFNe: "setp.neu.f#", ir.OpFLt: "setp.lt.f#", ir.OpFLe: "setp.le.f#",
	ir.OpNot: "not.pred",

	ir.OpNarrow: "cvt.u32.u64", ir.OpExtendS: "cvt.s64.s32", ir.OpExtendU: "cvt.u64.u32",
	ir.OpSToF: "cvt.rn.f$.s#", ir.OpUToF: "cvt.rn.f$.u#", ir.OpFToS: "cvt.rzi.s$.f#", ir.OpFToU: "cvt.rzi.u$.f#",
}

var approximations = [...]string{ir.Reciprocal: "rcp", ir.Root: "sqrt", ir.Exp2: "ex2", ir.Log2: "lg2", ir.Sin: "sin", ir.Cos: "cos"}

var special = map[ir.Op]string{
	ir.OpLocalID: "%tid", ir.OpGroupSize: "%ntid", ir.OpGroupID: "%ctaid", ir.OpGroups: "%nctaid",
}

// wholeWarp is right for a short warp too: lanes that do not exist count as exited.
const wholeWarp = "0xffffffff"

func width(t ir.Type) string { return strconv.Itoa(t.Bits()) }

// value writes an instruction that has a result, and returns its register.
func (e *entry) value(in *ir.Instr) string {
	if in.Op.IsAccess() {
		return e.access(in)
	}
	t, args := in.Type, e.operands(in.Args)
	if in.Op == ir.OpFDiv && in.Args[0].IsConst() && in.Args[0].Float() == 1 {
		return e.def(t, "rcp.rn.f"+width(t), args[1])
	}
	if x, n, ok := target.Rotation(in); ok && t == ir.I32 {
		return e.def(t, "shf.l.wrap.b32", e.operand(x), e.operand(x), literal(n))
	}
	if x, at, ok := byteOf(in); ok {
		return e.def(t, "bfe.u32", e.operand(x), literal(at), "8")
	}
	if isWideProduct(in) {
		return e.def(t, "mul.wide.s32", e.operand(unextended(in.Args[0])), e.operand(unextended(in.Args[1])))
	}
	if in.Op == ir.OpFAbs && t == ir.F32 { // ptxas takes abs.f32 of a NaN for a number that is at least 0
		return e.def(t, "and.b32", args[0], "0x7fffffff")
	}
	if name, ok := simple[in.Op]; ok {
		return e.def(t, strings.ReplaceAll(strings.ReplaceAll(name, "#", width(in.Args[0].Type)), "$", width(t)), args...)
	}

	switch in.Op {
	case ir.OpGet:
		return e.def(t, "mov."+kinds[t], e.vars[in.Var])
	case ir.OpNative:
		return e.native(in, args)
	case ir.OpApprox:
		return e.def(t, approximations[in.Imm]+".approx.ftz.f32", args...)
	case ir.OpArg:
		return fmt.Sprint("%a", in.Imm)
	case ir.OpWord:
		return e.word(int(in.Imm))
	case ir.OpPack:
		return e.vector(t, func(i int) string { return e.def(t.Lane(), "mov."+kinds[t.Lane()], args[i]) })
	case ir.OpExtract:
		return strings.Split(args[0], ", ")[in.Imm]
	case ir.OpAddress:
		return e.bases[in.Mem]
	case ir.OpLocalID, ir.OpGroupSize, ir.OpGroupID, ir.OpGroups:
		return e.widen(t, e.def(ir.I32, "mov.u32", special[in.Op]+"."+"xyz"[in.Imm:in.Imm+1]))
	case ir.OpAnd, ir.OpOr, ir.OpXor:
		return e.def(t, in.Op.String()+"."+kinds[t], args...)
	case ir.OpClz:
		return e.widen(t, e.def(ir.I32, "clz."+kinds[t], args...))
	case ir.OpPopCount:
		return e.widen(t, e.def(ir.I32, "popc."+kinds[t], args...))
	case ir.OpFToF:
		if from := in.Args[0].Type; from.Bits() > t.Bits() {
			return e.def(t, fmt.Sprintf("cvt.rn.%v.%v", t, from), args...)
		}
		return e.def(t, fmt.Sprintf("cvt.%v.%v", t, in.Args[0].Type), args...)
	case ir.OpBitcast:
		if from := in.Args[0].Type; from.Bits() != t.Bits() {
			return e.def(t, "cvt.u"+width(t)+".u"+width(from), args...)
		}
		return e.def(t, "mov.b"+width(t), args...)
	case ir.OpSelect:
		if t != ir.Bool {
			return e.def(t, "selp."+kinds[t], args[1], args[2], args[0])
		}
		r := e.def(t, "mov.pred", args[2])
		e.op("@"+args[0]+" mov.pred", r, args[1])
		return r
	case ir.OpLane:
		return e.def(t, "mov.u32", "%laneid")
	case ir.OpShuffle:
		return e.def(t, "shfl.sync.idx.b32", e.def(t, "mov.b32", args[0]), args[1], "31", wholeWarp)
	case ir.OpBallot:
		return e.widen(t, e.def(ir.I32, "vote.sync.ballot.b32", args[0], wholeWarp))
	case ir.OpBarrierAny:
		return e.def(t, "bar.red.or.pred", "0", args[0])
	}
	panic("ptx: no translation for " + in.Op.String())
}

// byteOf recognises a byte from the middle of a word, which the driver takes in one step only if it is told.
func byteOf(in *ir.Instr) (x, at *ir.Instr, ok bool) {
	if in.Op != ir.OpAnd || in.Type != ir.I32 || !in.Args[1].Is(0xff) || in.Args[0].Op != ir.OpShrU {
		return nil, nil, false
	}
	x, at = in.Args[0].Args[0], in.Args[0].Args[1]
	return x, at, at.Is(8) || at.Is(16)
}

// unextended returns the I32 that an I64 is the signed extension of, or nil.
func unextended(x *ir.Instr) *ir.Instr {
	switch {
	case x.Op == ir.OpExtendS:
		return x.Args[0]
	case x.IsConst() && x.Type == ir.I64 && x.Imm == int64(int32(x.Imm)):
		return ir.Const(ir.I32, x.Imm)
	}
	return nil
}

// isWideProduct recognises what the hardware does in one step, with an addition.
func isWideProduct(in *ir.Instr) bool {
	return in.Op == ir.OpMul && unextended(in.Args[0]) != nil && unextended(in.Args[1]) != nil
}

// widen extends a 32-bit register with zeros, if t is longer.
func (e *entry) widen(t ir.Type, r string) string {
	if t == ir.I64 {
		return e.def(t, "cvt.u64.u32", r)
	}
	return r
}
