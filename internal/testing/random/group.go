package main

import (
	"fmt"
	"strings"

	"github.com/gantry-go/gantry/internal/testing/random/compare"
)

const groupSize = compare.GroupX * compare.GroupY

// uniform returns a small int that is the same throughout a group.
func (g *generator) uniform() string {
	return pick(g, "2", "t.Size().Y", "(t.Group().X + 1)", "(t.Groups().X - t.Group().X)", "(first + 1)", "(t.Global().X/groupX + 1)")
}

// together returns statements that the whole group runs, in which the items
// share values of type t, with ordinary statements between the barriers.
func (g *generator) together(t *typ, depth int) string {
	nested := func() string { return g.together(t, depth-1) }
	return g.within(func() string {
		if depth == 0 {
			exchange := func() string { return g.exchange(t) }
			return pick(g, exchange, exchange, exchange, exchange, g.tiled, g.reduction, g.collective, g.collective)()
		}
		switch g.IntN(4) {
		case 0:
			return nested() + "\n" + nested()
		case 1:
			s := fmt.Sprintf("if t.Group().X+1 %s %s {\n%s\n}", pick(g, "<", "==", ">="), g.uniform(), nested())
			if g.oneIn(2) {
				s += " else {\n" + nested() + "\n}"
			}
			return s
		}
		round, jump := g.local("round"), ""
		if g.oneIn(2) {
			jump = fmt.Sprintf("if %s == t.Group().X {\n%s\n}\n", round, pick(g, "break", "continue", "traces[id] = *tr\nreturn"))
		}
		g.declare(round, intT, true)
		return fmt.Sprintf("for %s := range %s {\ntr.Mix(uint64(%[1]s))\n%[3]s\n%s%s\n}", round, g.uniform(), nested(), jump, pick(g, "", g.block()))
	})
}

func (g *generator) exchange(t *typ) string {
	got := g.local("v")
	lines := []string{
		g.block(), "if " + g.condition(1) + " {\ntile[me] = " + g.expr(t, nesting) + "\n}", "t.Barrier()",
		fmt.Sprintf("%s := tile[(me+int(%s))&%d]", got, g.expr(g.intType(), 1), groupSize-1),
	}
	g.declare(got, t, false)
	return "{\n" + strings.Join(append(lines, g.statements(3), "t.Barrier()"), "\n") + "\n}"
}

// tiled loads tiles in a loop, and works on each with so many sums that its loads start a trip early.
func (g *generator) tiled() string {
	index := pick(g, "k+me", "k*16 + me", "2*me + k", "me*t.Size().Y + k")
	if g.hazards && g.oneIn(2) {
		index = "k*256 + me"
	}
	load := fmt.Sprintf(pick(g, "v = source[%s]", "v = source[%s] + source[%[1]s+1]*source[%[1]s+2]", "if me+k < 60 {\nv = source[%s]\n}",
		"if me%%3 == k {\nv = source[%s]\n} else if k > 0 {\nv = source[%[1]s-1]\n}", "v = source[source[%s]&255]"), index)
	return fmt.Sprintf(`{
var sums [24]uint64
for k := %s; k < %s; k += %s {
var v uint32
%s
stage[me] = v
t.Barrier()
for j := range sums {
sums[j] += uint64(stage[(me+j)&%d]) << (j & 3)
}
t.Barrier()
}
for j := range sums {
tr.Mix(sums[j])
}
}`, pick(g, "0", "t.Group().X"), g.uniform(), pick(g, "1", "2"), load, groupSize-1)
}

// collective returns a block in which the items combine values by a function of package kernel.
func (g *generator) collective() string {
	return g.within(pick(g, g.overGroup, g.overGroup, g.subGroupScan, g.subGroupExchange))
}

// addend returns a number whose sums over a group are the same in any order.
func (g *generator) addend(t *typ) string {
	if t.kind == float {
		return t.name + "(" + g.expr(int16T, nesting) + ")"
	}
	return g.expr(t, nesting)
}

// overGroup calls a function that takes a value from each item of the group.
func (g *generator) overGroup() string {
	t := g.numberType()
	var call string
	names := []string{g.local("v")}
	switch g.IntN(7) {
	case 0:
		call = fmt.Sprintf("kernel.Group%sAdd(t, %s)", pick(g, "Reduce", "Scan"), g.addend(t))
	case 1, 2:
		call = fmt.Sprintf("kernel.Group%s%s(t, %s)", pick(g, "Reduce", "Scan"), pick(g, "Min", "Max"), g.expr(t, nesting))
	case 3:
		call, names = "kernel.GroupExclusiveScanAdd(t, "+g.addend(t)+")", append(names, g.local("v"))
	case 4:
		t = g.elementType()
		call = fmt.Sprintf("kernel.GroupBroadcast(t, %s, %s*%d&%d)", g.expr(t, nesting), g.uniform(), 1+g.IntN(40), groupSize-1)
	default:
		call = fmt.Sprintf("parts.Mirror(t, %s, %s)", g.expr(t, nesting), pick(g, "0", "len(source)/4", "t.Size().X*t.Groups().X"))
	}
	for _, name := range names {
		g.declare(name, t, false)
	}
	return "{\n" + strings.Join(names, ", ") + " := " + call + "\n" + g.statements(1) + "\n}"
}
