package cfamily

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/goabi"
)

// templates has the operations that are one expression of their operands $0 to
// $2. $T is the result's type and $S its signed form; $A is the signed form of
// the first operand's. Floats saturate on their way to an integer, because a
// cast out of range is undefined, and would let a compiler drop a later check.
var templates = map[ir.Op]string{
	ir.OpAdd: "($0 + $1)", ir.OpSub: "($0 - $1)", ir.OpMul: "($0 * $1)", ir.OpMulHiU: "mul_hi($0, $1)",
	ir.OpDivS: "as_$T(as_$A($0) / as_$A($1))", ir.OpDivU: "($0 / $1)",
	ir.OpRemS: "as_$T(as_$A($0) % as_$A($1))", ir.OpRemU: "($0 % $1)",
	ir.OpMinS: "as_$T(min(as_$A($0), as_$A($1)))", ir.OpMinU: "min($0, $1)",
	ir.OpMaxS: "as_$T(max(as_$A($0), as_$A($1)))", ir.OpMaxU: "max($0, $1)",
	ir.OpAnd: "($0 & $1)", ir.OpOr: "($0 | $1)", ir.OpXor: "($0 ^ $1)",
	ir.OpShl: "($0 << $1)", ir.OpShrS: "as_$T(as_$A($0) >> $1)", ir.OpShrU: "($0 >> $1)",
	ir.OpClz: "clz($0)", ir.OpPopCount: "popcount($0)",

	ir.OpFNeg: "(-$0)", ir.OpFAbs: "fabs($0)", ir.OpSqrt: "sqrt($0)", ir.OpRsqrt: "rsqrt($0)",
	ir.OpFloor: "floor($0)", ir.OpCeil: "ceil($0)", ir.OpTrunc: "trunc($0)", ir.OpRoundEven: "rint($0)",

	ir.OpEq: "($0 == $1)", ir.OpNe: "($0 != $1)",
	ir.OpLtS: "(as_$A($0) < as_$A($1))", ir.OpLtU: "($0 < $1)",
	ir.OpLeS: "(as_$A($0) <= as_$A($1))", ir.OpLeU: "($0 <= $1)",
	ir.OpNot: "(!$0)", ir.OpSelect: "($0 ? $1 : $2)",

	ir.OpNarrow: "((uint)$0)", ir.OpExtendS: "((ulong)as_int($0))", ir.OpExtendU: "((ulong)$0)",
	ir.OpSToF: "convert_$T(as_$A($0))", ir.OpUToF: "convert_$T($0)", ir.OpFToF: "convert_$T($0)",
	ir.OpFToS: "as_$T(convert_$S_sat($0))", ir.OpFToU: "convert_$T_sat($0)", ir.OpBitcast: "as_$T($0)",
}

var approximations = [...]string{
	ir.Reciprocal: "native_recip($0)", ir.Root: "native_sqrt($0)", ir.Exp2: "native_exp2($0)",
	ir.Log2: "native_log2($0)", ir.Sin: "native_sin($0)", ir.Cos: "native_cos($0)",
}

var workItem = map[ir.Op]string{
	ir.OpLocalID: "get_local_id", ir.OpGroupSize: "get_local_size", ir.OpGroupID: "get_group_id", ir.OpGroups: "get_num_groups",
}

// signed is the signed form of an integer type.
func signed(t ir.Type) string { return strings.TrimPrefix(typeNames[t], "u") }

// expression returns C for a value, in a form that any operator can take.
func (e *entry) expression(in *ir.Instr) string {
	if name := e.helperFor(in); name != "" {
		args := make([]string, len(in.Args))
		for i, a := range in.Args {
			args[i] = e.bare(a)
		}
		return e.helper(name, args...)
	}
	// Oclgrind cannot run what LLVM makes of the two shifts.
	if x, n, ok := target.Rotation(in); ok {
		return fmt.Sprintf("rotate(%s, %s)", e.bare(x), literal(ir.Const(in.Type, n.Imm)))
	}
	if in.Op == ir.OpBitcast && in.Type.Size() != in.Args[0].Type.Size() {
		return e.expand("(($T)$0)", in)
	}
	if template, ok := templates[in.Op]; ok {
		return e.expand(template, in)
	}
	if function, ok := workItem[in.Op]; ok {
		return fmt.Sprintf("((%s)%s(%d))", typeNames[in.Type], function, in.Imm)
	}
	switch in.Op {
	case ir.OpGet:
		return e.vars[in.Var]
	case ir.OpApprox:
		return e.expand(approximations[in.Imm], in)
	case ir.OpPack:
		lanes := make([]string, len(in.Args))
		for i, a := range in.Args {
			lanes[i] = e.operand(a)
		}
		return fmt.Sprintf("((%s)(%s))", typeName(in.Type), strings.Join(lanes, ", "))
	case ir.OpExtract:
		return fmt.Sprintf("(%s.s%d)", e.operand(in.Args[0]), in.Imm)
	case ir.OpArg:
		return fmt.Sprint("a", in.Imm)
	case ir.OpWord:
		return word(int(in.Imm))
	case ir.OpQuirk:
		return e.helper("llvmpipe_cut", word(goabi.BlockSize))
	case ir.OpAddress:
		return "((ulong)(size_t)" + e.bases[in.Mem] + ")"
	case ir.OpLoad:
		return "(*" + e.pointer(in, in.Type) + ")"
	}
	if in.Op.IsAtomic() {
		return e.atomic(in)
	}
	panic("cfamily: no translation for " + in.Op.String())
}

func (e *entry) expand(template string, in *ir.Instr) string {
	var out bytes.Buffer
	for {
		before, after, found := strings.Cut(template, "$")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		switch c := after[0]; {
		case c == 'T':
			out.WriteString(typeNames[in.Type])
		case c == 'S':
			out.WriteString(signed(in.Type))
		case c == 'A':
			out.WriteString(signed(in.Args[0].Type))
		case strings.HasSuffix(before, "(") && after[1] == ')':
			out.WriteString(e.bare(in.Args[c-'0']))
		default:
			out.WriteString(e.operand(in.Args[c-'0']))
		}
		template = after[1:]
	}
}

func (e *entry) operand(in *ir.Instr) string {
	if in.IsConst() {
		return literal(in)
	}
	return e.values[in]
}

// bare is operand for a place where precedence does not matter.
func (e *entry) bare(in *ir.Instr) string { return unwrap(e.operand(in)) }

func unwrap(x string) string {
	if x[0] == '(' {
		return x[1 : len(x)-1]
	}
	return x
}

func literal(c *ir.Instr) string {
	switch {
	case c.Type == ir.Bool:
		return strconv.FormatBool(c.Imm != 0)
	case c.Type.IsInt():
		return integer(c.Imm, c.Type.Size())
	case math.IsNaN(c.Float()) || math.IsInf(c.Float(), 0):
		return fmt.Sprintf("as_%s(%s)", typeNames[c.Type], integer(c.Imm, c.Type.Size()))
	}
	s := strconv.FormatFloat(c.Float(), 'g', -1, 8*c.Type.Size())
	if !strings.ContainsAny(s, ".e") {
		s += ".0"
	}
	if c.Type == ir.F32 {
		s += "f"
	}
	if s[0] == '-' {
		return "(" + s + ")"
	}
	return s
}

func integer(bits int64, size int) string {
	suffix := "u"
	if size == 8 {
		suffix = "ul"
	}
	if uint64(bits) > 1<<20 {
		return fmt.Sprintf("%#x%s", uint64(bits), suffix)
	}
	return fmt.Sprint(bits, suffix)
}
