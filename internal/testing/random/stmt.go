package main

import (
	"fmt"
	"go/token"
	"strings"
)

// nesting is how deep the expressions of a statement go.
const nesting = 2

// statements returns up to n statements for the current block, and then
// observes the variables that the block has declared.
func (g *generator) statements(n int) string {
	var lines []string
	for ; n > 0 && (g.budget > 0 || len(lines) == 0); n-- {
		g.budget--
		lines = append(lines, g.statement())
	}
	for _, v := range g.vars {
		if v.depth == g.depth {
			lines = append(lines, g.observe(v))
		}
	}
	return strings.Join(lines, "\n")
}

// block returns a block in braces.
func (g *generator) block() string {
	return "{\n" + g.within(func() string { return g.statements(1 + g.IntN(4)) }) + "\n}"
}

// statement tries kinds of statement until one fits the scope.
func (g *generator) statement() string {
	simple := []func() string{
		g.declaration, g.declaration, g.declaration, g.shadow, g.assignment, g.assignment, g.assignment,
		g.update, g.update, g.update, g.tuple, g.referenceDeclaration, g.retarget, g.builtin,
		g.callStatement, g.callStatement, g.jump, g.jump, g.hazard, g.count, g.ownAtomic, g.neighbours, g.neighbours,
		g.makeSlice, g.appendWithin,
	}
	compound := []func() string{g.ifStatement, g.ifStatement, g.loop, g.loop, g.loop, g.switchStatement, g.closure}
	if hasChains(g.seed) {
		simple = append(simple, g.carryChain, g.carryChain, g.carryChain, g.draw)
	}
	for {
		kinds := simple
		if g.budget > 0 && g.depth < 7 && g.oneIn(3) {
			kinds = compound
		}
		if s := pick(g, kinds...)(); s != "" {
			return s
		}
	}
}

func (g *generator) declaration() string {
	name, t := g.local("v"), g.valueType()
	s := "var " + name + " " + t.name
	if !g.oneIn(5) {
		s = name + " := " + g.operand(t, nesting)
	}
	g.declare(name, t, false)
	return s
}

func (g *generator) shadow() string {
	v, ok := g.variable(func(v variable) bool {
		return !v.fixed && v.kind == integer && v.depth < g.depth && token.IsIdentifier(v.name)
	})
	if !ok {
		return ""
	}
	s := fmt.Sprintf("_ = %s\n%[1]s := %[1]s + %s", v.name, g.operand(v.typ, 1))
	g.declare(v.name, v.typ, false)
	return s
}

func (g *generator) assignment() string {
	x, t := g.place(writable, (*typ).value, nesting)
	if t == nil {
		return ""
	}
	return x + " = " + g.operand(t, nesting)
}

func (g *generator) update() string {
	x, t := g.place(writable, func(t *typ) bool { return t.scalar() && t.kind != boolean }, nesting)
	switch {
	case t == nil:
		return ""
	case g.oneIn(6):
		return x + pick(g, "++", "--")
	case t.kind != integer:
		return x + pick(g, " += ", " -= ") + g.operand(t, nesting)
	case g.oneIn(6):
		return x + pick(g, " <<= ", " >>= ") + g.shiftCount(1)
	case g.oneIn(6):
		return x + pick(g, " /= ", " %= ") + g.divisor(t, 1)
	}
	return x + pick(g, " += ", " -= ", " *= ", " ^= ", " |= ", " &= ", " &^= ") + g.operand(t, nesting)
}

// tuple assigns to several places, which may overlap or index one another.
func (g *generator) tuple() string {
	x, t := g.place(writable, (*typ).value, 1)
	if t == nil {
		return ""
	}
	if y, _ := g.place(writable, t.is, 1); g.oneIn(2) {
		return fmt.Sprintf("%s, %s = %[2]s, %[1]s", x, y)
	}
	left, right := []string{x}, []string{g.operand(t, 1)}
	for range 1 + g.IntN(2) {
		x, t = g.place(writable, (*typ).value, nesting)
		left, right = append(left, x), append(right, g.operand(t, 1))
	}
	return strings.Join(left, ", ") + " = " + strings.Join(right, ", ")
}

func (g *generator) referenceDeclaration() string {
	t := g.referenceType()
	if t == nil {
		return ""
	}
	name, x := g.local("p"), g.reference(t, writable)
	if g.oneIn(3) {
		x = fmt.Sprintf("parts.Pick(%s, %s, %s)", g.expr(boolT, 1), x, g.reference(t, writable))
	}
	g.declare(name, t, false)
	return name + " := " + x
}

func (g *generator) makeSlice() string {
	name, t, room := g.local("p"), sliceOf(g.elementType()), 1+g.IntN(6)
	n := pick(g, "", "1, ", fmt.Sprintf("1+uint(%s)%%%d, ", g.expr(g.intType(), 1), room))
	g.declare(name, t, false)
	return fmt.Sprintf("%s := make(%s, %s%d)", name, t.name, n, room)
}

// appendWithin appends only where there is room, beyond which a device faults.
func (g *generator) appendWithin() string {
	v, ok := g.variable(func(v variable) bool { return !v.fixed && v.kind == slice })
	if !ok {
		return ""
	}
	head, n, added := "", "1", g.operand(v.elem, 1)
	switch form := g.IntN(4); {
	case form == 0:
		n, added = "2", added+", "+g.operand(v.elem, 1)
	case form == 1 && !g.called: // which may overlap the room
		more := g.local("p")
		head, n, added = more+" := "+g.reference(v.typ, writable)+"; ", "len("+more+")", more+"..."
	}
	return fmt.Sprintf("if %slen(%s)+%s <= cap(%[2]s) {\n%[2]s = append(%[2]s, %[4]s)\n}", head, v.name, n, added)
}

func (g *generator) retarget() string {
	v, ok := g.variable(func(v variable) bool { return !v.fixed && !v.value() })
	if !ok {
		return ""
	}
	return v.name + " = " + g.reference(v.typ, outlives(v.depth))
}

func (g *generator) builtin() string {
	if x, t := g.place(writable, vecT.is, 1); t != nil && g.oneIn(2) {
		return pick(g, x, strings.TrimSuffix(x, ".Vec")) + ".Turn()"
	}
	t := g.referenceType()
	switch {
	case t == nil:
		return ""
	case t.kind == pointer:
		return "parts.Swap(" + g.reference(t, writable) + ", " + g.reference(t, writable) + ")"
	case g.called || g.oneIn(4):
		return "clear(" + g.reference(t, writable) + ")"
	}
	return "tr.Mix(uint64(copy(" + g.reference(t, writable) + ", " + g.reference(t, writable) + ")))"
}

// hazard returns a statement that may panic, often only just, to tempt the
// compiler into removing a check that is needed.
func (g *generator) hazard() string {
	if !g.hazards {
		return ""
	}
	t := g.intType()
	// Go does not order a panic against that of a call in the same statement.
	funcs := g.funcs
	g.funcs = nil
	defer func() { g.funcs = funcs }()

	x := g.expr(t, 1)
	switch g.IntN(8) {
	case 0:
		return mix(fmt.Sprintf("%s %s (%s & 15)", g.expr(t, 1), pick(g, "/", "%"), x), t)
	case 1:
		return mix(fmt.Sprintf("%s %s (int32(%s)&15 - 1)", x, pick(g, "<<", ">>"), g.expr(t, 1)), t)
	case 2:
		return fmt.Sprintf("if %s&15 == 3 {\npanic(\"three\")\n}", x)
	}
	s, u := g.place(writable, (*typ).indexed, 0)
	if u == nil {
		return ""
	}
	n := pick(g, max(u.len, 1), u.len+1, window)
	i := pick(g, fmt.Sprintf("%s%%%d", x, n), fmt.Sprintf("%s&%d", x, n), fmt.Sprintf("min(%s, %d)", x, n),
		fmt.Sprintf("uint8(%s)>>%d", x, 5+g.IntN(3)), fmt.Sprintf("int(%s)%%len(%s)", x, s), x)
	if counter, ok := g.variable(func(v variable) bool { return v.fixed && v.kind == integer }); ok && g.oneIn(3) {
		i = counter.name + pick(g, "", "+1", "-1", "*2")
	}
	if g.oneIn(4) {
		return mix("len("+s+pick(g, "["+i+":]", "[:"+i+"]", "[1:"+i+"]")+")", intT)
	}
	name := g.local("i")
	guard := pick(g, "true", "%s >= 0", "int(%s) < len("+s+")", "uint(%s) <= uint(len("+s+"))", "uint32(%s) < uint32(len("+s+"))")
	return fmt.Sprintf("if %s := %s; %s {\n%s[%[1]s] = %[5]s\n}", name, i, strings.ReplaceAll(guard, "%s", name), s, g.operand(u.elem, 0))
}

// hasChains picks the kernels with carry chains and random numbers. They are few,
// because the host leaves a kernel with many wide products to its Go function.
func hasChains(seed uint64) bool { return seed%10 == 0 }

// carryChain passes a carry along additions and subtractions, with other code between them.
func (g *generator) carryChain() string {
	carry, word := g.local("carry"), g.local("word")
	lines := []string{fmt.Sprintf("%s, %s := %s, %s", word, carry, g.operand(uint64T, 1), pick(g, "uint64(0)", "uint64(1)", g.expr(uint64T, 1)+"&1"))}
	for range 2 + g.IntN(5) {
		x := func() string { return pick(g, word, "^"+word, carry, g.constant(uint64T), g.expr(uint64T, 1)) }
		lines = append(lines, fmt.Sprintf("%s, %s = bits.%s64(%s, %s, %s)",
			pick(g, word, word, word, "_"), pick(g, carry, carry, carry, "_"), pick(g, "Add", "Add", "Sub"), x(), x(), pick(g, carry, carry, carry, "0")))
		switch g.IntN(8) {
		case 0:
			lines = append(lines, fmt.Sprintf("if hi, lo := bits.Mul64(%s, %s); %s {\n%s = hi + lo\n}", word, x(), pick(g, "true", g.condition(0)), word))
		case 1:
			lines = append(lines, mix(carry, uint64T))
		case 2, 3, 4:
			lines = append(lines, mix(word, uint64T))
		}
	}
	return "{\n" + strings.Join(append(lines, mix(word, uint64T), mix(carry, uint64T)), "\n") + "\n}"
}

// draw takes a few random numbers, as many as differ from item to item.
func (g *generator) draw() string {
	r := g.local("r")
	use := pick(g, mix(r+".Uint32()", uint32T), mix(r+".Uint64()", uint64T), mix(r+".Float32()", float32T))
	return fmt.Sprintf("{\n%s := kernel.NewRand(%s, %s)\nfor range %s & 7 {\n%s\n}\n}", r, g.operand(uint64T, 1), g.operand(uint64T, 1), g.expr(intT, 0), use)
}
