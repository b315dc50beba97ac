package main

import (
	"fmt"
	"slices"
	"strings"
)

// A jumpTarget is a loop or switch. It gets its label only if a jump uses it.
type jumpTarget struct {
	label    string
	loop     bool
	labelled bool
}

// breakable runs f, which writes a loop or switch, in a new block.
func (g *generator) breakable(loop bool, f func() string) string {
	target := &jumpTarget{label: g.local("L"), loop: loop}
	s := g.within(func() string {
		g.targets = append(slices.Clip(g.targets), target)
		return f()
	})
	if target.labelled {
		return target.label + ":\n" + s
	}
	return s
}

func (g *generator) jump() string {
	var s string
	switch {
	case len(g.targets) > 0 && !g.oneIn(5):
		target := pick(g, g.targets...)
		if s = "break"; target.loop && g.oneIn(2) {
			s = "continue"
		}
		if target != g.targets[len(g.targets)-1] || g.oneIn(4) {
			s, target.labelled = s+" "+target.label, true
		}
	case g.leave != nil && g.depth > 2:
		s = g.leave()
	default:
		return ""
	}
	return "if " + g.condition(1) + " {\n" + s + "\n}"
}

func (g *generator) ifStatement() string {
	return g.within(func() string {
		s := "if "
		if g.oneIn(4) {
			name, t := g.local("v"), g.intType()
			s += fmt.Sprintf("%s := %s; %[1]s != 1 && ", name, g.expr(t, nesting))
			g.declare(name, t, false)
		}
		s += g.condition(nesting) + " " + g.block()
		switch g.IntN(5) {
		case 0, 1:
			s += " else " + g.block()
		case 2:
			s += " else " + g.ifStatement()
		}
		return s
	})
}

func (g *generator) switchStatement() string {
	return g.breakable(false, func() string {
		t, tagged := g.intType(), !g.oneIn(3)
		lines := []string{"switch {"}
		if tagged {
			lines[0] = "switch " + g.expr(t, nesting) + " & 7 {"
		}
		n, values := 1+g.IntN(4), g.Perm(8)
		fallback := g.IntN(n + 1)
		for i := range n {
			switch {
			case i == fallback:
				lines = append(lines, "default:")
			case !tagged:
				lines = append(lines, "case "+g.condition(1)+":")
			case g.oneIn(4):
				lines = append(lines, fmt.Sprintf("case %d, %s & 7:", values[i], g.expr(t, nesting)))
			default:
				lines = append(lines, fmt.Sprintf("case %d, %d:", values[i], values[i+4]))
			}
			lines = append(lines, g.within(func() string { return g.statements(1 + g.IntN(2)) }))
			if i < n-1 && g.oneIn(3) {
				lines = append(lines, "fallthrough")
			}
		}
		return strings.Join(lines, "\n") + "\n}"
	})
}

func (g *generator) loop() string {
	if g.loops == 3 {
		return ""
	}
	return g.breakable(true, func() string {
		g.loops++
		head := pick(g, g.countingHead, g.countingHead, g.rangeHead, g.functionHead)()
		// The head's variables are observed first, where no jump skips them.
		for _, v := range g.vars {
			if v.depth == g.depth {
				head += "\n" + g.observe(v)
			}
		}
		return head + g.block()[1:]
	})
}

// countingHead opens a loop of a few rounds.
func (g *generator) countingHead() string {
	i, t := g.local("i"), g.intType()
	n := fmt.Sprintf("%s(%d)", t.name, 1+g.IntN(5))
	if g.oneIn(2) {
		n = "(" + g.expr(t, 1) + " & 3)"
	}
	form := g.IntN(7)
	// Assigning to a range's variable does not change the rounds.
	defer g.declare(i, t, form > 1)
	switch form {
	case 0, 1:
		return fmt.Sprintf("for %s := range %s {", i, n)
	case 2:
		return fmt.Sprintf("for %s := %s; %[1]s > 0; %[1]s-- {", i, n)
	case 3:
		return fmt.Sprintf("for %s := %s(0); ; {\nif %[1]s++; %[1]s > %[3]s {\nbreak\n}", i, t.name, n)
	case 4: // it ends by wrapping round
		return fmt.Sprintf("for %s := %s(1) << %d; %[1]s > 0; %[1]s += %[2]s(1) << %[3]d {", i, t.name, t.bits-2)
	}
	return fmt.Sprintf("for %s := %s(%d); %[1]s %[4]s %s; %[1]s += %[6]d {", i, t.name, g.IntN(2), pick(g, "<", "<="), n, 1+g.IntN(2))
}

// functionHead opens a range over a function.
func (g *generator) functionHead() string {
	if g.called {
		return g.rangeHead()
	}
	i := g.local("i")
	if x, t := g.place(writable, (*typ).indexed, 1); t != nil && g.oneIn(2) {
		v := g.local("v")
		g.declare(i, intT, g.oneIn(2))
		g.declare(v, t.elem, false)
		return fmt.Sprintf("for %s, %s := range parts.Backward(%s[:]) {", i, v, x)
	}
	n := g.expr(intT, 1)
	g.declare(i, intT, g.oneIn(2))
	return fmt.Sprintf("for %s := range parts.Below(tr, %s&3) {", i, n)
}

func (g *generator) rangeHead() string {
	x, t := g.place(writable, (*typ).indexed, 1)
	if t == nil {
		return g.countingHead()
	}
	if t.kind == array && g.oneIn(3) {
		x = "&" + x
	}
	i, v := g.local("i"), g.local("v")
	switch g.IntN(5) {
	case 0:
		return "for range " + x + " {"
	case 1:
		g.declare(i, intT, g.oneIn(2))
		return "for " + i + " := range " + x + " {"
	case 2:
		if outer, ok := g.variable(func(v variable) bool { return !v.fixed && v.is(t.elem) }); ok {
			return "for _, " + outer.name + " = range " + x + " {"
		}
	}
	g.declare(i, intT, g.oneIn(2))
	g.declare(v, t.elem, false)
	return "for " + i + ", " + v + " := range " + x + " {"
}
