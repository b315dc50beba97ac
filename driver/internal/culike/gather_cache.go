package culike

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

const (
	// A graph costs a few launches a kernel to build, so a batch gets its own only when
	// it comes for the third time. Batches that never repeat go through general graphs,
	// in which the kernels and grids change too. That is slower, but still pays.
	ownAfter     = 3
	generalAfter = 8
	leastOwn     = 4 // launches

	mostOwn   = 32    // for one stream
	mostNodes = 16384 // for one device
	// A graph makes room for another only after so many batches without use.
	staleAfter = 1024
)

// A cachedGraph is a chain of kernels.
type cachedGraph struct {
	template, exec Handle
	places         []place
	shape          uint64
	usedAt         int
}

// A place is one kernel of a cachedGraph.
type place struct {
	handle Handle // in the template
	set    *node  // what exec would run now
	first  node   // what set starts as
}

// A graphCache serves one stream, because the launches of one graph never overlap.
type graphCache struct {
	device *Device
	broken bool // the library has refused a graph, so the stream gathers no more

	batches int
	own     []*cachedGraph
	seen    [64]struct {
		shape uint64
		times int
	}
	general [4]struct { // from leastRun to mostBatch
		graph  *cachedGraph
		wanted int
	}
	updates dl.Batch
	popped  uintptr  // for the library to write
	edge    edgeData // and to read
}

// launchOwn reports whether it has launched a batch through a graph for that shape.
func (c *graphCache) launchOwn(stream Handle, batch []*node, shape uint64) bool {
	if c.batches++; len(batch) < leastOwn || c.broken {
		return false
	}
	for _, g := range c.own {
		if g.shape == shape && len(g.places) == len(batch) {
			return c.launch(stream, g, batch)
		}
	}
	if !c.recurs(shape) || !c.makeRoom() {
		return false
	}
	g := c.build(batch, true)
	if g == nil {
		return false
	}
	g.shape, c.own = shape, append(c.own, g)
	return c.launch(stream, g, batch)
}

// recurs counts a batch among the recent ones that have no graph.
func (c *graphCache) recurs(shape uint64) bool {
	for i := range c.seen {
		if seen := &c.seen[i]; seen.shape == shape {
			seen.times++
			return seen.times >= ownAfter
		}
	}
	seen := &c.seen[c.batches%len(c.seen)]
	seen.shape, seen.times = shape, 1
	return false
}

func (c *graphCache) makeRoom() bool {
	if len(c.own) < mostOwn {
		return true
	}
	i := slices.IndexFunc(c.own, func(g *cachedGraph) bool { return c.batches-g.usedAt > staleAfter })
	if i >= 0 {
		_ = c.destroy(c.own[i]) // it is gone either way
		c.own = slim.Delete(c.own, i, i+1)
	}
	return i >= 0
}

// launchGeneral is launchOwn for any batch whose length is a power of two.
func (c *graphCache) launchGeneral(stream Handle, batch []*node) bool {
	general := &c.general[bits.Len(uint(len(batch)/leastRun))-1]
	if general.wanted++; general.graph == nil && general.wanted >= generalAfter && !c.broken {
		general.graph = c.build(batch, false)
	}
	return general.graph != nil && c.launch(stream, general.graph, batch)
}

// build returns nil if there is no room, or the library refuses. Kernels overlap only
// in a graph that keeps them, since those that replace them might not wait.
func (c *graphCache) build(batch []*node, keepsKernels bool) *cachedGraph {
	d := c.device
	if d.cachedNodes.Add(int64(len(batch))) > mostNodes {
		d.cachedNodes.Add(-int64(len(batch)))
		return nil
	}
	g := &cachedGraph{places: make([]place, len(batch))}
	err := d.Call(&d.API.GraphCreate, uintptr(unsafe.Pointer(&g.template)), 0)
	for i := 0; i < len(batch) && err == nil; i++ {
		g.places[i].set = &g.places[i].first
		err = c.addNode(g, i, batch[i], keepsKernels)
	}
	if err == nil {
		err = d.Call(&d.API.GraphInstantiate, uintptr(unsafe.Pointer(&g.exec)), g.template, 0)
	}
	if err != nil {
		c.broken, g.exec = true, 0
		_ = c.destroy(g) // the launches themselves report a lost device
		return nil
	}
	return g
}

// addNode puts n at the end of a graph that has i nodes.
func (c *graphCache) addNode(g *cachedGraph, i int, n *node, mayOverlap bool) error {
	d, added := c.device, uintptr(unsafe.Pointer(&g.places[i].handle))
	if i == 0 {
		return d.Call(&d.API.GraphAddKernelNode, added, g.template, 0, 0, uintptr(unsafe.Pointer(&n.params)))
	}
	before := uintptr(unsafe.Pointer(&g.places[i-1].handle))
	if !mayOverlap || !n.kernel.mayStartEarly(&n.params.geometry) {
		return d.Call(&d.API.GraphAddKernelNode, added, g.template, before, 1, uintptr(unsafe.Pointer(&n.params)))
	}
	if err := d.Call(&d.API.GraphAddKernelNode, added, g.template, 0, 0, uintptr(unsafe.Pointer(&n.params))); err != nil {
		return err
	}
	c.edge = edgeData{fromPort: portOverlap, kind: edgeOverlap}
	return d.Call(&d.API.GraphAddDependencies, g.template, before, added, uintptr(unsafe.Pointer(&c.edge)), 1)
}

// launch changes the nodes that differ, which does not affect the graph's launches in
// flight. The graph takes the batch's nodes, and leaves its old ones in their place.
func (c *graphCache) launch(stream Handle, g *cachedGraph, batch []*node) bool {
	d, b := c.device, &c.updates
	b.Reset()
	b.Require(d.API.Enter.Addr, d.Context)
	for i, n := range batch {
		if !n.equal(g.places[i].set) {
			b.Add(d.API.GraphExecKernelNodeSetParams.Addr, g.exec, g.places[i].handle, uintptr(unsafe.Pointer(&n.params)))
		}
	}
	b.Add(d.API.Leave.Addr, uintptr(unsafe.Pointer(&c.popped)))
	steps := b.Run()
	for i := range max(1, len(steps)-1) { // a failure to leave says nothing of the rest
		c.broken = c.broken || steps[i].Result() != 0
	}
	if c.broken || d.Call(&d.API.GraphLaunch, g.exec, stream) != nil {
		c.broken = true
		_ = c.empty() // as in build
		return false
	}
	for i := range batch {
		batch[i], g.places[i].set = g.places[i].set, batch[i]
	}
	g.usedAt = c.batches
	return true
}

// destroy does not wait: the library frees a graph in flight when that has ended.
func (c *graphCache) destroy(g *cachedGraph) (err error) {
	d := c.device
	d.cachedNodes.Add(-int64(len(g.places)))
	// A first node that lives on keeps these places, which must not keep an older graph's in turn.
	for i := range g.places {
		g.places[i].set = nil
	}
	if g.exec != 0 {
		err = d.destroy(&d.API.GraphExecDestroy, g.exec)
	}
	if g.template != 0 {
		err = errs.Join(err, d.destroy(&d.API.GraphDestroy, g.template))
	}
	return err
}

func (c *graphCache) empty() (err error) {
	for _, g := range c.own {
		err = errs.Join(err, c.destroy(g))
	}
	for _, general := range c.general {
		if general.graph != nil {
			err = errs.Join(err, c.destroy(general.graph))
		}
	}
	c.own = nil
	clear(c.general[:])
	clear(c.seen[:])
	return err
}
