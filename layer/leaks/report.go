package leaks

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/units"
)

// A place is what the leaks of one group have in common.
type place struct{ device, kind, stack string }

type group = units.Sizes

//go:noinline
func (t *tracker) add(p place, bytes int) {
	t.leaks[p] = cmp.Or(t.leaks[p], new(group))
	t.leaks[p].Add(int64(bytes))
}

func kind(o driver.Object) string {
	switch o.(type) {
	case driver.Buffer:
		return "buffer"
	case driver.Stream:
		return "stream"
	case driver.Event:
		return "event"
	}
	return "graph"
}

// report lists the groups, the largest first.
func report(leaks map[place]*group) string {
	places := slices.Collect(maps.Keys(leaks))
	sort.SliceStable(places, func(i, j int) bool {
		a, b := places[i], places[j]
		return cmp.Or(leaks[b].Compare(leaks[a]), cmp.Compare(a.stack, b.stack), cmp.Compare(a.device, b.device)) < 0
	})
	var b bytes.Buffer
	var all group
	for _, p := range places {
		g := leaks[p]
		all.Count += g.Count
		all.Total += g.Total
		fmt.Fprintf(&b, "\n%s on %s, made by\n%s", g.Describe(p.kind), p.device, p.stack)
	}
	return fmt.Sprintf("gantry leaks: %s never closed, %s in all\n%s", units.Count(all.Count, "object"), units.Bytes(all.Total), &b)
}
