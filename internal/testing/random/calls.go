package main

import (
	"fmt"
	"strings"
)

// hasCalls picks the kernels that are so large that the compiler calls their functions, and does not inline
// them. They are few, because the host and Vulkan inline them all the same.
func hasCalls(seed uint64) bool { return seed%12 == firstLarge }

const firstLarge = 4

// largeSource is how many bytes of source, with every call inlined, make a kernel that large.
const largeSource = 26_000

// declareLarge declares a long function, and another that calls it in several places.
func (g *generator) declareLarge() {
	const innerCalls = 4
	size, funcs := 0, g.funcs
	g.budget, g.funcs, g.called = 8, nil, true
	defer func() { g.funcs, g.called = funcs, false }()
	inner := g.function(nil, func() string {
		var blocks string
		for ; len(blocks) < 1500; g.budget = 4 {
			blocks += g.block() + "\n"
		}
		size = len(blocks)
		return blocks
	})
	outer := g.function(nil, func() string { return g.dispatch(inner, innerCalls) + "\n" + g.shortBody() })
	g.large = func() string {
		return g.dispatch(outer, max(2, largeSource/(innerCalls*size))) + "\n" + g.dispatch(inner, 2)
	}
}

// dispatch has n calls of f, of which an item makes one or two.
func (g *generator) dispatch(f *function, n int) string {
	budget := g.budget
	lines := []string{fmt.Sprintf("switch (uint(%s) + uint(tr.Sum>>7)) %% %d {", g.leaf(intT, 0), n)}
	for i := range n {
		g.budget = 0
		lines = append(lines, fmt.Sprintf("case %d:", i), g.surelyCall(f))
		if i < n-1 && i%2 == 0 && g.oneIn(3) {
			lines = append(lines, "fallthrough")
		}
	}
	g.budget = budget
	return strings.Join(lines, "\n") + "\n}"
}

// surelyCall returns a block that calls f. It declares what the pointers and slices need, if that is missing.
func (g *generator) surelyCall(f *function) string {
	return g.within(func() string {
		var lines []string
		for _, t := range f.params {
			if !t.value() && g.reference(t, writable) == "" {
				name, room := g.local("v"), arrayOf(3, t.elem)
				lines = append(lines, "var "+name+" "+room.name)
				g.declare(name, room, false)
			}
		}
		return "{\n" + strings.Join(append(lines, g.useCall(f), g.statements(0)), "\n") + "\n}"
	})
}
