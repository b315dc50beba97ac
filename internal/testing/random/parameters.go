package main

import (
	"fmt"
	"strings"
)

func (g *generator) parameter(name, t, arg string) {
	g.params, g.args = append(g.params, name+" "+t), append(g.args, arg)
}

// A holder is a parameter of a struct type, whose fields would otherwise be parameters themselves.
type holder struct{ fields, args []string }

// add declares a parameter or a field, and returns how the kernel refers to it.
func (g *generator) add(h *holder, name string, t *typ, arg string) string {
	declared, part := t.name, ""
	if t.kind == slice && h != nil {
		switch g.IntN(4) {
		case 0:
			declared, arg, part = "parts.View["+t.elem.name+"]", fmt.Sprintf("ViewArg[%s]{Tag: 1, Data: %s}", t.elem.name, arg), ".Data"
		case 1:
			declared, arg, part = "[2]"+t.name, fmt.Sprintf("[2]*gantry.Buffer[%s]{compare.Buffer[%[1]s](r), %s}", t.elem.name, arg), "[1]"
		}
	}
	if h == nil || g.oneIn(4) {
		g.parameter(name, declared, arg)
		return name + part
	}
	name = strings.ToUpper(name)
	h.fields, h.args = append(h.fields, name+" "+declared), append(h.args, name+": "+arg)
	return "held." + name + part
}

// parameters declares the parameters, and returns the statements that give
// each item its own window on the buffers that are written.
func (g *generator) parameters() (lines []string) {
	if g.oneIn(3) {
		g.counter = pick(g, int32T, uint32T, int64T, uint64T, intT)
		g.needAtomics(g.counter)
		g.parameter("counters", "[]"+g.counter.name, "compare.Buffer["+g.counter.name+"](r)")
	}
	if g.generic.operation != nil {
		g.parameter("op", "Op", "compare.Value[Op](r)")
	}
	var h *holder
	if g.oneIn(3) { // it holds a slice at least
		h = &holder{[]string{"First []uint16"}, []string{"First: compare.Buffer[uint16](r)"}}
		g.vars = append(g.vars, variable{"held.First", sliceOf(uint16T), 0, true})
	}
	// Buffers are compared whole, so they belong to no block that would observe them.
	written := func(name string, t *typ, arg string, n int) {
		name = g.add(h, name, t, arg)
		lines = append(lines, fmt.Sprintf("%s = %[1]s[id*%[2]d : id*%[2]d+%[2]d : id*%[2]d+%[2]d]", name, n))
		g.vars = append(g.vars, variable{name, t, 0, false})
	}
	for i := range pick(g, 2, 3, 4, 6, 12) {
		name := g.local("x")
		if i > 0 && g.oneIn(2) {
			t := pick(g, g.valueType(), pick(g, g.palette...))
			g.declare(g.add(h, name, t, "compare.Value["+t.name+"](r)"), t, false)
			continue
		}
		t := sliceOf(pick(g, g.elementType(), pick(g, g.palette[:4]...)))
		if i == 0 && g.generic.integer != nil {
			t = sliceOf(g.generic.integer)
		}
		g.setup = append(g.setup, name+" := compare.Buffer["+t.elem.name+"](r)")
		if i > 0 && g.oneIn(4) {
			g.vars = append(g.vars, variable{g.add(h, name, t, name), t, 0, true})
			continue
		}
		// Two parameters may be the same memory, and may see it as different types.
		written(name, t, name, window)
		if u := pick(g, uint8T, int16T, uint32T); t.elem.kind == integer && u.bits <= t.elem.bits && g.oneIn(6) {
			written(name+"view", sliceOf(u), fmt.Sprintf("compare.ViewAs[%s](r, %s)", u.name, name), window*t.elem.bits/u.bits)
		} else if g.oneIn(3) {
			written(name+"again", t, name, window)
		}
	}
	if h != nil {
		name := g.global("held")
		g.decls = append(g.decls, fmt.Sprintf("type %s%s struct {\n%s\n}", name, g.generic.declaration(), strings.Join(h.fields, "\n")))
		g.parameter("held", name+g.generic.use(), name+"Arg"+g.generic.use()+"{"+strings.Join(h.args, ", ")+"}")
	}
	return lines
}
