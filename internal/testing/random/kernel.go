package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/testing/random/compare"
)

const window = compare.Window

// A generator writes one kernel, with the types and functions that it uses.
type generator struct {
	*rand.Rand
	scope

	seed    uint64
	names   int
	budget  int // statements left
	decls   []string
	structs []*typ
	palette []*typ // the types that functions take, few so that calls find arguments

	hazards bool // it may panic
	needs   devimage.Features
	counter *typ          // of the elements of the parameter counters, where that is in scope
	large   func() string // makes the calls of the large functions, if there are any

	params, setup, args []string // of the kernel, and of the code that launches it
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// wide reports whether the kernel may use float64.
func (g *generator) wide() bool { return g.needs.Has(devimage.Float64) }

func (g *generator) local(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *generator) global(prefix string) string {
	return g.local(fmt.Sprint("k", g.seed, prefix))
}

// generate returns the declarations of the kernel of that seed, which has about
// size statements, and its compare.Case.
func generate(seed uint64, size int) (decls, launch string) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), seed: seed}
	if g.oneIn(3) {
		g.needs |= devimage.Float64
	}
	if g.hazards = g.oneIn(3); isPlain(seed) {
		return g.plainKernel()
	}
	for range g.IntN(3) {
		g.declareStruct()
	}
	for range g.IntN(3) {
		g.declareTable()
	}
	g.palette = append([]*typ{intT, g.intType(), g.elementType(), g.elementType()}, g.structs...)
	for range g.IntN(4) {
		g.declareFunction()
	}
	if hasCalls(seed) {
		g.declareLarge()
	}
	if g.oneIn(3) {
		g.declareTypeParams()
	}
	g.budget = size
	grouped := g.oneIn(3)
	body := g.within(func() string { return g.body(grouped) })

	directive := "//gantry:kernel"
	if grouped {
		directive += " group=" + pick(g, fmt.Sprintf("%d,%d", compare.GroupX, compare.GroupY), fmt.Sprintf("groupX,%d/groupX", groupSize))
	}
	g.decls = append(g.decls, fmt.Sprintf("%s\nfunc k%d%s(t kernel.Thread, first, far int, traces []parts.Trace, %s) {\n%s\n}",
		directive, seed, g.generic.declaration(), strings.Join(g.params, ", "), body))
	run := g.launcher(fmt.Sprintf("%s\nreturn launchK%d%s(r.Stream, r.Grid, r.First+r.Far, r.Far, compare.Buffer[parts.Trace](r), %s)",
		strings.Join(g.setup, "\n"), seed, g.generic.use(), strings.Join(g.args, ", ")))
	launch = fmt.Sprintf("{Seed: %d, Grouped: %t, Large: %t, Needs: %d, Launch: %s},", seed, grouped, hasCalls(seed), g.needs, run)
	return strings.Join(g.decls, "\n\n"), launch
}

func (g *generator) declareTable() {
	name, t := g.global("table"), arrayOf(2+g.IntN(7), g.elementType())
	var elements []string
	for range t.len {
		x := g.constant(t.elem)
		switch { // gen has to work out some of them
		case t.elem.kind == float && g.oneIn(4):
			x = fmt.Sprintf("%s(math.Inf(%d))", t.elem.name, pick(g, 1, -1))
		case g.oneIn(4):
			x = fmt.Sprintf("parts.Pick(%t, %s, %s)", g.oneIn(2), x, g.constant(t.elem))
		}
		elements = append(elements, x)
	}
	g.decls = append(g.decls, fmt.Sprintf("var %s = %s{%s}", name, t.name, strings.Join(elements, ", ")))
	g.declare(name, t, true)
}

func (g *generator) body(grouped bool) string {
	lines := []string{"id := first + t.Global().Y*t.Size().X + t.Global().X"}
	if grouped {
		lines = []string{
			"me := t.Local().Y*t.GroupSize().X + t.Local().X",
			"id := first + t.Group().X*t.GroupSize().X*t.GroupSize().Y + me",
		}
	}
	lines = append([]string{"first -= far"}, lines...)
	g.declare("id", intT, true)
	lines = append(lines, pick(g, "tr := &traces[id]", "var trace parts.Trace\ntr := &trace", "trace := traces[id]\ntr := &trace"))
	lines = append(lines, g.parameters()...)
	if g.oneIn(4) {
		lines = append(lines, g.message())
	}
	if g.generic.operation != nil {
		lines = append(lines, g.surelyCall(g.generic.operation))
	}
	if g.large != nil {
		lines = append(lines, g.large())
	}
	const finish = "traces[id] = *tr"
	leave := func() string { return finish + "\nreturn" }
	if !grouped {
		g.leave = leave
		return strings.Join(append(lines, g.statements(g.budget), finish), "\n")
	}
	t := g.valueType()
	shared := fmt.Sprintf("tile := kernel.Shared[[%d]%s](t)\ntotal := kernel.Shared[uint32](t)\nstage := kernel.Shared[[%[1]d]uint32](t)\n_, _, _ = tile, total, stage",
		groupSize, t.name)
	g.parameter("source", "[]uint32", "compare.Buffer[uint32](r)")
	lines = append(lines, g.collective(), g.together(t, 2), g.collective())
	g.leave = leave // past the last barrier
	return shared + "\n" + strings.Join(append(lines, g.statements(3), finish), "\n")
}
