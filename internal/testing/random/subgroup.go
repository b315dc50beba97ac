package main

import "fmt"

// The size of a sub-group is the device's choice, and must not show. So each result
// over a sub-group is completed to one over the group, through shared memory.

// reduction adds up the group with an atomic operation for each sub-group.
func (g *generator) reduction() string {
	x := g.expr(uint32T, nesting)
	part := pick(g, "kernel.ReduceAdd(t, "+x+")", "uint32(bits.OnesCount64(kernel.Ballot(t, "+x+"&1 == 0)))")
	return fmt.Sprintf("if part := %s; t.Lane() == 0 {\nkernel.AtomicAdd(total, part)\n}\nt.Barrier()\ntr.Mix(uint64(*total))\nt.Barrier()", part)
}

// completed has the statement own set got from the x of the sub-group, which is all[lo:hi]. The
// statement rest then takes in each y of all, at index i. At times only some sub-groups run own:
// the items of the others have an empty range, and keep the got that they start with.
func (g *generator) completed(x, start, own, rest string, result *typ) string {
	if g.oneIn(3) {
		own = fmt.Sprintf("if (t.SubGroup()+%s)&1 == 0 {\n%s\n} else {\nlo, hi = 0, 0\n}", g.uniform(), own)
	}
	return fmt.Sprintf("{\nx := %s\nall, lo, hi := parts.Gather(t, x)\ngot := %s\n%s\nfor i, y := range all {\nif i < lo || i >= hi {\n%s\n}\n}\n%s\n}",
		x, start, own, rest, mix("got", result))
}

func (g *generator) subGroupScan() string {
	t := g.numberType()
	name := pick(g, "ScanAdd", "ScanAdd", "ExclusiveScanAdd", "ScanMin", "ScanMax", "ReduceMin", "ReduceMax")
	x, start, step := g.addend(t), t.name+"(0)", "got += y"
	if f, ok := map[string]string{"Min": "min", "Max": "max"}[name[len(name)-3:]]; ok {
		x, start, step = g.expr(t, nesting), "x", "got = "+f+"(got, y)"
	}
	if before, ok := map[byte]string{'S': "i <= me", 'E': "i < me"}[name[0]]; ok {
		step = "if " + before + " {\n" + step + "\n}"
	}
	return g.completed(x, start, "got = kernel."+name+"(t, x)", step, t)
}

func (g *generator) subGroupExchange() string {
	t := g.numberType()
	if t.kind == float || g.oneIn(4) {
		from := fmt.Sprintf(pick(g, "(me^%d)", "(me+%d)", "(me-%d)", "(me*%d)"), 1+g.IntN(17))
		return g.completed(g.expr(t, nesting), "x", "got = kernel.Shuffle(t, x, "+from+"-lo)", "if i == "+from+" {\ngot = y\n}", t)
	}
	// Few values differ, in bits that may be the highest.
	x := fmt.Sprintf("%s >> %d & %d << %[2]d", g.expr(t, nesting), pick(g, 0, 0, t.bits-3, g.IntN(t.bits-3)), pick(g, 1, 3, 7))
	return g.completed(x, "uint64(0)", "got = kernel.Match(t, x) << lo", "if y == x {\ngot |= 1 << i\n}", uint64T)
}
