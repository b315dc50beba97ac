package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/internal/testing/random/compare"
)

// A plain kernel is of the kind that people write most: a few lines on the elements
// near an index. The compiler bundles its items, or has its loop take strides.
type plain struct {
	*generator
	inputs  []variable
	outputs []variable // each with the names "again", for the same memory, and "next", for that from its second element
	alone   bool       // the item has the elements on both sides of i to itself
}

// isPlain says which seeds give plain kernels.
func isPlain(seed uint64) bool { return seed%3 == 2 }

func (g *generator) plainKernel() (decl, launch string) {
	p := &plain{generator: g}
	short := ""
	if g.hazards {
		short = pick(g, "in0", "in0", "out0", "order")
	}
	g.hazards = false // its faults are those of a slice that is too short
	add := func(name string, t *typ, from string) variable {
		if name == short {
			from = "compare.Short(r, " + from + ")"
		}
		g.params, g.args, g.setup = append(g.params, name+" []"+t.name), append(g.args, name), append(g.setup, name+" := "+from)
		return variable{name: name, typ: t}
	}
	element := func() *typ {
		return pick(g, uint8T, int8T, uint16T, int16T, float32T, float32T, int32T, uint32T, int64T, g.floatType(), vecT, pairT, arrayOf(3, uint8T), boolT)
	}
	for i := range 1 + g.IntN(3) {
		t := element()
		p.inputs = append(p.inputs, add(fmt.Sprint("in", i), t, "compare.Buffer["+t.name+"](r)"))
	}
	for i := range 1 + g.IntN(2) {
		t := pick(g, element(), p.inputs[0].typ)
		out := add(fmt.Sprint("out", i), t, "compare.Buffer["+t.name+"](r)")
		p.outputs = append(p.outputs, out)
		add(out.name+"again", t, out.name)
		add(out.name+"next", t, "compare.Next(r, "+out.name+")")
	}
	add("order", int32T, "compare.Order(r)")
	add("counts", uint32T, "compare.Buffer[uint32](r)")
	add("totals", uint32T, "compare.Buffer[uint32](r)")

	body := g.within(p.body)
	options := ""
	if short == "" && g.oneIn(4) {
		options = " checks=off"
	}
	decl = fmt.Sprintf("//gantry:kernel%s\nfunc k%d(t kernel.Thread, w, n, far int, %s) {\n%s\n}", options, g.seed, strings.Join(g.params, ", "), body)
	launch = fmt.Sprintf("{Seed: %d, Plain: true, Needs: %d, Launch: func(r *compare.Run) error {\n%s\n"+
		"return launchK%[1]d(r.Stream, r.Grid, r.Width, r.Items, r.Far, %[4]s)\n}},", g.seed, g.needs, strings.Join(g.setup, "\n"), strings.Join(g.args, ", "))
	return decl, launch
}

func (p *plain) body() string {
	lines := []string{"var trace parts.Trace", "tr, x := &trace, t.Global().X", "_, _ = tr, x"}
	index := pick(p.generator, "t.Global().Y*w + x", "t.Global().Y*t.Size().X + x", "x + far + t.Global().Y*w - far")
	if p.oneIn(2) {
		lines, index = append(lines, "if t.Global().Y > 0 {\nreturn\n}"), "x"
	}
	p.declare("i", intT, true)
	if !p.oneIn(3) {
		lines = append(lines, "i := "+index, "_ = i", pick(p.generator, "", "", "if i >= n {\nreturn\n}", "if x == 0 || x >= w-1 {\nreturn\n}", "if i > n/2 {\nreturn\n}"))
		return strings.Join(append(lines, p.steps(2, "return")), "\n")
	}
	loop := pick(p.generator, "for i := id; i < n*%d-n/2; i += n {", "for i := id; i < n*%d-int(order[id]); i += n {")
	if p.alone = p.oneIn(2); p.alone {
		loop = pick(p.generator, "for i := id*%d + 1; i < (id+1)*%[1]d-2; i++ {", "for i := id*%d + %[1]d - 3; i > id*%[1]d; i-- {",
			"for i := id*%d + 4; i < (id+1)*%[1]d-2; i += 1 + far>>40 {")
	}
	lines = append(lines, "id := "+index, "var total uint32", fmt.Sprintf(loop, compare.Trips))
	body := p.within(func() string {
		step := p.load
		if !p.oneIn(3) {
			step = func() string { return p.steps(1, "continue") }
		}
		return step() + "\ntotal = total*3 + " + p.expr(uint32T, 1)
	})
	return strings.Join(append(lines, body, "}", "totals[id] = total"), "\n")
}

// steps loads, and then stores. Its variables stay in scope.
func (p *plain) steps(depth int, leave string) string {
	var lines []string
	for range 1 + p.IntN(3) {
		lines = append(lines, p.load())
	}
	for range 1 + p.IntN(2) {
		arm := func() string { return p.within(func() string { return p.steps(depth-1, leave) }) }
		switch form := p.IntN(12); {
		case depth == 0 || form > 5:
			lines = append(lines, p.store(pick(p.generator, p.outputs...)))
		case form == 0:
			lines = append(lines, "if "+p.test()+" {\n"+leave+"\n}", p.store(p.outputs[0]))
		case form == 1:
			lines = append(lines, "if "+p.test()+" {\n"+arm()+"\n}")
		case form == 2:
			lines = append(lines, "if "+p.test()+" {\n"+arm()+"\n} else {\n"+arm()+"\n}")
		case form == 3:
			lines = append(lines, "if "+p.condition(1)+" {\n"+p.store(p.outputs[0])+"\n} else {\n"+p.store(p.outputs[0])+"\n}")
		case form == 4:
			lines = append(lines, fmt.Sprintf("kernel.AtomicAdd(&counts[%s&7], %s)", p.expr(uint32T, 1), p.expr(uint32T, 1)))
		default:
			lines = append(lines, p.store(p.outputs[0]), p.load(), p.store(pick(p.generator, p.outputs...)))
		}
	}
	return strings.Join(lines, "\n")
}

func (p *plain) test() string {
	return pick(p.generator, p.condition(1), "i%3 == 1", "i < n/2", "i > 0 && i < n-1", "n > 40", "far != 0", "uint(i-5) < 9", "x%w != 0", "i < len(in0)")
}

// own returns an element of an output that no other item touches.
func (p *plain) own(out variable) string {
	if p.alone {
		return out.name + pick(p.generator, "", "", "again", "next") + pick(p.generator, "[i]", "[i]", "[i-1]", "[i+1]")
	}
	return out.name + pick(p.generator, "", "", "again") + pick(p.generator, "[i]", "[i]", "[i]", "[int32(i+w)-int32(w)]")
}

func (p *plain) load() string {
	name, from := p.local("v"), pick(p.generator, slices.Concat(p.inputs, p.inputs, p.outputs)...)
	place := from.name + "[" + pick(p.generator, "i", "i", "i", "i", "i", "i", "i+1", "i+w", "2*i+1", "i%w", "n", "i/2", "max(i-1, 0)", "order[i]",
		"uint32(i)+uint32(w)", "2*int32(i)+int32(n)>>30", "int32(i+1<<32)") + "]"
	if p.oneIn(4) {
		place = from.name + "[" + p.clamped() + "]"
	}
	if strings.HasPrefix(from.name, "out") {
		place = p.own(from)
	}
	line := fmt.Sprintf("%s := %s\n_ = %[1]s", name, place)
	if p.oneIn(8) && strings.HasPrefix(from.name, "in") {
		line = fmt.Sprintf("var %s %s\nif %s {\n%[1]s = %[4]s[i-1]\n}\n_ = %[1]s", name, from.typ.name, pick(p.generator, "i > 0", "x > 0", "i%4 != 0"), from.name)
	}
	p.declare(name, from.typ, true)
	return line
}

// clamped returns the index of a neighbour, which is held within an edge. Some edges lie amid the items.
func (p *plain) clamped() string {
	x, edge := fmt.Sprintf("x%+d", p.IntN(6)-2), pick(p.generator, "w-1", "w-1", "n-1", "w/2", "5")
	x = fmt.Sprintf(pick(p.generator, "min(max(%s, 0), %s)", "max(0, min(%[2]s, %[1]s))", "min(max(%s, -2), %s)+2"), x, edge)
	return fmt.Sprintf(pick(p.generator, "%s", "t.Global().Y*w + %s", "(w + %s)*2 + 1"), x)
}

func (p *plain) store(out variable) string { return p.own(out) + " = " + p.expr(out.typ, 2) }
