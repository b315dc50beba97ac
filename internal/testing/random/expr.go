package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Expressions have one value that Go's specification fixes. They never panic,
// change nothing but the trace, and round every product, so none may be fused.

// expr returns an expression of type t that is not constant. A constant one
// might overflow or divide by zero, and so fail to compile.
func (g *generator) expr(t *typ, depth int) string {
	if depth <= 0 || g.oneIn(6) {
		return g.leaf(t, depth)
	}
	depth--
	switch g.IntN(20) {
	case 0:
		return fmt.Sprintf("parts.Note(tr, %d, %s)", g.IntN(1000), g.expr(t, depth))
	case 1:
		return fmt.Sprintf("parts.Pick(%s, %s, %s)", g.expr(boolT, depth), g.expr(t, depth), g.operand(t, depth))
	case 2, 3, 4:
		if call := g.pureCall(t, depth); call != "" {
			return call
		}
	}
	switch t.kind {
	case boolean:
		return g.condition(depth)
	case integer:
		return g.intExpr(t, depth)
	case float:
		return g.floatExpr(t, depth)
	case complexNumber:
		return g.complexExpr(t, depth)
	}
	return g.aggregate(t, depth)
}

// operand is expr, or a constant.
func (g *generator) operand(t *typ, depth int) string {
	if t.scalar() && g.oneIn(3) {
		return g.constant(t)
	}
	return g.expr(t, depth)
}

func (g *generator) binary(t *typ, depth int, operators ...string) string {
	x, y := g.expr(t, depth), g.operand(t, depth)
	if g.oneIn(4) {
		x, y = y, x
	}
	return "(" + x + " " + pick(g, operators...) + " " + y + ")"
}

func (g *generator) leaf(t *typ, depth int) string {
	if x, found := g.place(anyVariable, t.is, depth); found != nil && (t.kind != integer || !g.oneIn(4)) {
		return x
	}
	switch t.kind {
	case boolean:
		return g.binary(g.intType(), 0, "<", ">")
	case integer, float:
		x, _ := g.place(anyVariable, integer.of, depth) // each function has an int
		return t.name + "(" + x + ")"
	case complexNumber:
		return "complex(" + g.leaf(t.elem, 0) + ", " + g.operand(t.elem, 0) + ")"
	}
	return g.composite(t, func(t *typ) string { return g.operand(t, 0) })
}

func (g *generator) constant(t *typ) string {
	switch t.kind {
	case boolean:
		return pick(g, "true", "false")
	case integer:
		x := pick(g, g.Uint64N(4), g.Uint64N(70), -g.Uint64N(4), 1<<g.IntN(t.bits), 1<<g.IntN(t.bits)-1, 1<<(t.bits-1), g.Uint64())
		if x <<= 64 - t.bits; t.signed {
			return fmt.Sprintf("%s(%d)", t.name, int64(x)>>(64-t.bits))
		}
		if x >>= 64 - t.bits; t == g.generic.integer && x > math.MaxInt64 { // Go would take it for an int first
			return fmt.Sprintf("%s(uint64(%d))", t.name, x)
		}
		return fmt.Sprintf("%s(%d)", t.name, x)
	case float:
		return fmt.Sprintf("%s(%v)", t.name, pick(g, 0, 1, -1, 2, 0.5, 0.1, 3, 1e30, -1e-30, 1<<24+1, g.NormFloat64()))
	case complexNumber:
		return "complex(" + g.constant(t.elem) + ", " + g.constant(t.elem) + ")"
	}
	return g.composite(t, g.constant)
}

func (g *generator) condition(depth int) string {
	switch g.IntN(10) {
	case 0:
		return "!" + g.expr(boolT, depth)
	case 1, 2:
		return g.binary(boolT, depth, "&&", "||")
	case 3:
		return g.binary(g.valueType(), depth, "==", "!=")
	case 4:
		return g.binary(g.floatType(), depth, "==", "!=", "<", "<=", ">", ">=")
	case 5:
		return fmt.Sprintf("(%s&%d == 0)", g.expr(g.intType(), depth), 1+g.IntN(7))
	case 6:
		if name := pick(g, "Float16", "BFloat16"); g.oneIn(4) {
			return g.half(name, depth) + ".Less(" + g.half(name, 0) + ")"
		}
	}
	return g.binary(g.intType(), depth, "==", "!=", "<", "<=", ">", ">=")
}

func (g *generator) divisor(t *typ, depth int) string {
	if c := g.constant(t); g.oneIn(2) && !strings.HasSuffix(c, "(0)") {
		return c
	}
	return "(" + g.expr(t, depth) + " | 1)"
}

func (g *generator) shiftCount(depth int) string {
	switch t := g.intType(); {
	case g.oneIn(2):
		return fmt.Sprint(g.IntN(pick(g, 8, 34, 70)))
	case !t.signed && g.oneIn(3):
		return g.expr(t, depth)
	default:
		return fmt.Sprintf("(%s & %d)", g.expr(t, depth), pick(g, 7, 31, 63, 127))
	}
}

func (g *generator) intExpr(t *typ, depth int) string {
	switch g.IntN(17) {
	case 0:
		return "(" + pick(g, "-", "^", "+") + g.expr(t, depth) + ")"
	case 1, 2:
		return "(" + g.expr(t, depth) + pick(g, " / ", " % ") + g.divisor(t, depth) + ")"
	case 3, 4:
		return "(" + g.expr(t, depth) + pick(g, " << ", " >> ") + g.shiftCount(depth) + ")"
	case 5:
		return pick(g, "min(", "max(") + g.expr(t, depth) + ", " + g.operand(t, depth) + pick(g, ")", ", "+g.constant(t)+")")
	case 6, 7:
		return t.name + "(" + g.expr(g.intType(), depth) + ")"
	case 8:
		lo, hi := 0.0, math.Ldexp(1, t.bits)
		if t.signed {
			lo, hi = -hi/2, hi/2
		}
		return fmt.Sprintf("%s(parts.Within(%s, %x, %x))", t.name, g.expr(g.floatType(), depth), lo, hi)
	case 9:
		return t.name + "(" + g.bitsCall(depth) + ")"
	case 10:
		if v, ok := g.variable(func(v variable) bool { return v.kind == slice }); ok {
			if v.elem.kind == integer && g.oneIn(2) {
				return t.name + "(parts.Sum(" + v.name + "))"
			}
			return t.name + "(len(" + v.name + "))"
		}
	case 11:
		name, sum := "DotInt8", int32T
		if g.oneIn(2) {
			name, sum = "DotUint8", uint32T
		}
		return fmt.Sprintf("%s(kernel.%s(%s, %s, %s))", t.name, name, g.expr(uint32T, depth), g.operand(uint32T, depth), g.operand(sum, depth))
	}
	return g.binary(t, depth, "+", "+", "-", "*", "&", "|", "^", "&^")
}

func (g *generator) bitsCall(depth int) string {
	t := pick(g, uint8T, uint16T, uint32T, uint64T, uintT)
	suffix, x := strings.TrimPrefix(t.name, "uint"), g.expr(t, depth)
	switch {
	case g.oneIn(3):
		return fmt.Sprintf("bits.RotateLeft%s(%s, %s)", suffix, x, g.operand(intT, depth))
	case t != uint8T && g.oneIn(6):
		return fmt.Sprintf("bits.ReverseBytes%s(%s)", suffix, x)
	}
	return fmt.Sprintf("bits.%s%s(%s)", pick(g, "OnesCount", "LeadingZeros", "TrailingZeros", "Len", "Reverse"), suffix, x)
}

func (g *generator) floatExpr(t *typ, depth int) string {
	switch g.IntN(13) {
	case 0:
		return "(-" + g.expr(t, depth) + ")"
	case 1, 2, 3:
		return t.name + g.binary(t, depth, "*", "*", "/")
	case 4:
		return pick(g, "min(", "max(") + g.expr(t, depth) + ", " + g.operand(t, depth) + ")"
	case 5:
		return t.name + "(" + g.expr(pick(g, g.intType(), g.floatType()), depth) + ")"
	case 6:
		functions := []string{"Sqrt", "Abs", "Floor", "Ceil", "Trunc", "Round", "RoundToEven"}
		if t == float64T && g.oneIn(2) {
			return "math." + pick(g, functions...) + "(" + g.expr(t, depth) + ")"
		}
		return "kernel." + pick(g, functions...) + "(" + g.expr(t, depth) + ")"
	case 7:
		return "kernel.FMA(" + g.expr(t, depth) + ", " + g.operand(t, depth) + ", " + g.operand(t, depth) + ")"
	case 8:
		return t.name + "(" + pick(g, "real(", "imag(") + g.expr(g.complexType(), depth) + "))"
	case 9:
		return t.name + "(" + g.half(pick(g, "Float16", "BFloat16"), depth+1) + ".Float32())"
	}
	return g.binary(t, depth, "+", "-")
}

// half returns an expression of that type of package kernel.
func (g *generator) half(name string, depth int) string {
	if depth <= 0 || g.oneIn(4) {
		return "kernel.To" + name + "(" + g.operand(float32T, depth-1) + ")"
	}
	x := g.half(name, depth-1)
	switch g.IntN(6) {
	case 0:
		return x + pick(g, ".Neg()", ".Abs()")
	case 1:
		return x + ".FMA(" + g.half(name, depth-1) + ", " + g.half(name, depth-1) + ")"
	}
	return x + pick(g, ".Add(", ".Sub(", ".Mul(", ".Div(") + g.half(name, depth-1) + ")"
}

func (g *generator) complexType() *typ {
	if g.floatType() == float64T {
		return complex128T
	}
	return complex64T
}

func (g *generator) complexExpr(t *typ, depth int) string {
	// Go does not fix the precision inside a complex product or quotient, so
	// these have exact results. The offset hides the sign of a zero.
	small := func() string {
		return fmt.Sprintf("complex(%s(%s), %[1]s(%[3]s))", t.elem.name, g.expr(int8T, depth), g.expr(uint8T, 0))
	}
	form := g.IntN(7)
	if (form == 1 || form == 2) && !g.wide() { // they are computed in float64
		form = 0
	}
	switch form {
	case 0:
		return "(-" + g.expr(t, depth) + ")"
	case 1:
		return "(" + small() + "*" + small() + " + (0.25 + 0.25i))"
	case 2:
		return fmt.Sprintf("(%s/parts.Pick[%s](%s, 2+2i, -4i) + (0.125 + 0.125i))", small(), t.name, g.expr(boolT, 0))
	case 3:
		return t.name + "(" + g.expr(g.complexType(), depth) + ")"
	case 4:
		return "complex(" + g.operand(t.elem, depth) + ", " + g.expr(t.elem, depth) + ")"
	}
	return g.binary(t, depth, "+", "-")
}

func (g *generator) aggregate(t *typ, depth int) string {
	switch {
	case t == vecT && g.oneIn(2):
		return g.expr(t, depth) + ".Plus(" + g.expr(t, depth) + ")"
	case t == pairT && g.oneIn(2):
		return g.expr(t, depth) + ".With(" + g.operand(int16T, depth) + ")"
	}
	return g.composite(t, func(t *typ) string { return g.operand(t, depth-1) })
}

// composite returns a literal. Large ones, and some others, leave parts out.
func (g *generator) composite(t *typ, element func(*typ) string) string {
	n := max(t.len, len(t.fields))
	keyed := n > 4 || g.oneIn(2)
	var elements []string
	for i := range n {
		key, u := fmt.Sprint(i), t.elem
		if t.kind == structure {
			key, u = t.fields[i].name, t.fields[i].typ
		}
		if !keyed {
			elements = append(elements, element(u))
		} else if g.oneIn(2) {
			elements = append(elements, key+": "+element(u))
		}
	}
	return "(" + t.name + "{" + strings.Join(elements, ", ") + "})"
}

// observe returns statements that add some of a variable to the trace.
func (g *generator) observe(v variable) string {
	var lines []string
	for range pick(g, 1, 2, 3) {
		x, t := g.descend(v.name, v.typ, (*typ).scalar, 0)
		lines = append(lines, mix(x, t))
	}
	return strings.Join(slices.Compact(lines), "\n")
}

func mix(x string, t *typ) string {
	switch t.kind {
	case boolean:
		return "if " + x + " {\ntr.Mix(1)\n}"
	case float:
		return fmt.Sprintf("tr.Mix(parts.Bits%d(float%[1]d(%s)))", t.bits, x)
	case complexNumber:
		return mix("real("+x+")", t.elem) + "\n" + mix("imag("+x+")", t.elem)
	}
	return "tr.Mix(uint64(" + x + "))"
}
