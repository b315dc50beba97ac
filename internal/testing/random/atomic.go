package main

import (
	"fmt"
	"strings"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/testing/random/compare"
)

func (g *generator) needAtomics(t *typ) {
	if t.bits == 64 {
		g.needs |= devimage.Atomics64
	}
}

// count updates a counter of all the items, in a way that no order changes.
func (g *generator) count() string {
	if g.counter == nil {
		return ""
	}
	i, x := g.IntN(6), g.expr(g.counter, 1)
	switch {
	case g.oneIn(4):
		return fmt.Sprintf("for add, old := %s, kernel.AtomicLoad(&counters[0]); ; {\nseen := kernel.AtomicCompareExchange(&counters[0], old, old+add)\n"+
			"if seen == old {\nbreak\n}\nold = seen\n}", x)
	case i == 0 && g.counter != intT && g.oneIn(2):
		return fmt.Sprintf("atomic.Add%s(&counters[0], %s)", strings.ToUpper(g.counter.name[:1])+g.counter.name[1:], x)
	}
	return fmt.Sprintf("kernel.Atomic%s(&counters[%d], %s)", []string{"Add", "Min", "Max", "And", "Or", "Xor"}[i], i, x)
}

// ownAtomic works on a place that no other item touches, so its result is fixed too. The
// ordinary accesses around it must not pass it.
func (g *generator) ownAtomic() string {
	x, t := g.place(func(v variable) bool { return !v.fixed && v.kind == slice }, (*typ).number, 1)
	if t == nil || g.oneIn(4) {
		x, t = g.place(writable, (*typ).number, 1)
	}
	if t == nil {
		return ""
	}
	g.needAtomics(t)
	p, v := g.local("p"), g.operand(t, 1)
	head := p + " := &" + x + "\n"
	g.declare(p, pointerTo(t), false)
	var call string
	switch form := g.IntN(8); {
	case form < 2:
		return fmt.Sprintf("%skernel.Atomic%s(%s, %s)", head, pick(g, "Store", "StoreRelease"), p, v)
	case form < 4:
		call = pick(g, "Load(", "LoadAcquire(") + p + ")"
	case form < 6 && t.kind == integer:
		call = fmt.Sprintf("CompareExchange(%s, *%[1]s^(%s&1), %s)", p, g.expr(t, 0), v)
	default:
		call = fmt.Sprintf("%s(%s, %s)", pick(g, "Add", "Add", "Swap", "Min", "Max"), p, v)
	}
	old := g.local("v")
	g.declare(old, t, false)
	return head + old + " := kernel.Atomic" + call
}

// message has each item publish a number, and look for another item's. Whether that is
// there yet is a race, so only a wrong one leaves a mark.
func (g *generator) message() string {
	t := pick(g, uint32T, int32T, uint64T)
	g.needAtomics(t)
	g.parameter("mail", "[]"+t.name, "compare.Buffer["+t.name+"](r)")
	return fmt.Sprintf(`mail[2*id] = %[1]s(id) * 7919
kernel.AtomicStoreRelease(&mail[2*id+1], %[2]d)
if from := (id + %[3]d) & %[4]d; kernel.AtomicLoadAcquire(&mail[2*from+1]) == %[2]d && mail[2*from] != %[1]s(from)*7919 {
tr.Mix(1)
}`, t.name, 0x5eed1e55, pick(g, 0, -1, -4, groupSize, g.IntN(compare.MaxItems)), compare.MaxItems-1)
}
