package ir

import (
	"math"
	"math/bits"
)

// Fold returns the result of a pure operation on constants, or nil.
func Fold(op Op, t Type, args []*Instr) *Instr {
	if x, ok := FoldBits(op, t, args); ok {
		return Const(t, x)
	}
	return nil
}

// FoldBits is Fold that gives only the constant's Imm.
func FoldBits(op Op, t Type, args []*Instr) (imm int64, ok bool) {
	for _, a := range args {
		if a.Op != OpConst {
			return 0, false
		}
	}
	if len(args) == 0 || op == OpSelect || t == F16 || args[0].Type == F16 {
		return 0, false
	}
	a, b := args[0], args[len(args)-1]
	if (op == OpFToS || op == OpFToU) && !(math.Abs(a.Float()) < 1<<31 && (a.Float() >= 0 || op == OpFToS)) {
		return 0, false // processors may differ
	}
	x, ok := Eval(op, t, a.Type, uint64(a.Imm), uint64(b.Imm))
	if ok && t.IsFloat() && op != OpBitcast && math.IsNaN(Const(t, int64(x)).Float()) {
		return ConstFloat(t, math.NaN()).Imm, true // processors make different ones, and the output must not tell
	}
	return int64(x), ok
}

// Eval computes an operation of one or two numbers, the first of type from, on
// their bits as Const holds them. It reports false for any other operation, and
// for a division by zero.
func Eval(op Op, t, from Type, a, b uint64) (result uint64, ok bool) {
	switch {
	case op == OpBitcast:
		result, ok = a, true
	case from == F32:
		result, ok = evalFloat(op, t, float64(math.Float32frombits(uint32(a))), float64(math.Float32frombits(uint32(b))))
	case from == F64:
		result, ok = evalFloat(op, t, math.Float64frombits(a), math.Float64frombits(b))
	case from == I32:
		result, ok = evalInt(op, t, int64(int32(a)), int64(int32(b)), a, b)
	default:
		result, ok = evalInt(op, t, int64(a), int64(b), a, b)
	}
	if t.Size() == 4 {
		result = uint64(uint32(result))
	}
	return result, ok
}

func truth(x bool) (uint64, bool) {
	if x {
		return 1, true
	}
	return 0, true
}

// evalInt gets each operand with a sign and without.
func evalInt(op Op, t Type, x, y int64, ux, uy uint64) (uint64, bool) {
	if op.Divides() && y == 0 {
		return 0, false
	}
	var r int64
	switch op {
	case OpAdd:
		r = x + y
	case OpSub:
		r = x - y
	case OpMul:
		r = x * y
	case OpMulHiU:
		hi, lo := bits.Mul64(ux, uy)
		if r = int64(hi); t == I32 {
			r = int64(lo >> 32)
		}
	case OpDivS:
		r = x / y
	case OpRemS:
		r = x % y
	case OpDivU:
		r = int64(ux / uy)
	case OpRemU:
		r = int64(ux % uy)
	case OpMinS:
		r = min(x, y)
	case OpMaxS:
		r = max(x, y)
	case OpMinU:
		r = int64(min(ux, uy))
	case OpMaxU:
		r = int64(max(ux, uy))
	case OpAnd:
		r = x & y
	case OpOr:
		r = x | y
	case OpXor:
		r = x ^ y
	case OpShl:
		r = x << uy
	case OpShrS:
		r = x >> uy
	case OpShrU:
		r = int64(ux >> uy)
	case OpClz:
		r = int64(8*t.Size() - bits.Len64(ux))
	case OpPopCount:
		r = int64(bits.OnesCount64(ux))
	case OpNot:
		r = x ^ 1
	case OpNarrow, OpExtendS:
		r = x
	case OpExtendU:
		r = int64(ux)
	case OpEq, OpNe:
		return truth((x == y) == (op == OpEq))
	case OpLtS, OpLeS:
		return truth(x < y || x == y && op == OpLeS)
	case OpLtU, OpLeU:
		return truth(ux < uy || x == y && op == OpLeU)
	case OpSToF:
		return floatBits(t, x), true
	case OpUToF:
		return floatBits(t, ux), true
	default:
		return 0, false
	}
	return uint64(r), true
}

// floatBits rounds once.
func floatBits[T int64 | uint64 | float64](t Type, x T) uint64 {
	if t == F32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(float64(x))
}

// evalFloat computes in float64, which has enough bits to give the float32
// result of each operation here after a second rounding.
func evalFloat(op Op, t Type, x, y float64) (uint64, bool) {
	var r float64
	switch op {
	case OpFAdd:
		r = x + y
	case OpFSub:
		r = x - y
	case OpFMul:
		r = x * y
	case OpFDiv:
		r = x / y
	case OpFNeg:
		r = -x
	case OpFAbs:
		r = math.Abs(x)
	case OpSqrt:
		r = math.Sqrt(x)
	case OpFloor:
		r = math.Floor(x)
	case OpCeil:
		r = math.Ceil(x)
	case OpTrunc:
		r = math.Trunc(x)
	case OpRoundEven:
		r = math.RoundToEven(x)
	case OpFMin:
		r = min(x, y)
	case OpFMax:
		r = max(x, y)
	case OpFToF:
		r = x
	case OpFEq, OpFNe:
		return truth((x == y) == (op == OpFEq))
	case OpFLt:
		return truth(x < y)
	case OpFLe:
		return truth(x <= y)
	case OpFToS:
		return uint64(int64(x)), true
	case OpFToU:
		return uint64(x), true
	default:
		return 0, false
	}
	return floatBits(t, r), true
}
