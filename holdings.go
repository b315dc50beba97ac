package gantry

import (
	"math/bits"
	"slices"
	"sync"
)

// holdings are references that a stream keeps between its hot calls. A program
// uses the same few objects again and again, and a lock on each, twice a call,
// would be the largest part of what Gantry adds to a launch. An object that is
// closed takes its references back, so it goes no later for having been held.
type holdings struct {
	line *timeline

	mu      sync.Mutex // guards the fields below; taken before an object's
	taken   uint32     // a bit for each place that has an object
	places  [32]holding
	refused int // objects that found no place
}

type holding struct {
	object *object
	last   uint64 // its last use on the stream
	calls  int    // those that are using it
}

const (
	// mostHolders keeps the cost of a Close flat. Further streams take a
	// reference in each call.
	mostHolders = 64
	// After so many refusals, the stream makes room for what it uses now.
	mostRefusals = 1024
)

// A claim is one call's hold on its objects.
type claim struct {
	busy   bool      // guarded by holdings.mu; the rest belongs to the call that set it
	places uint32    // among the stream's holdings
	loose  []*object // those on which the call has a reference of its own
	at     point     // where the call's work was queued, if it was
}

// hold adds o to a claim, unless o is closed. It is called with h.mu held.
func (h *holdings) hold(c *claim, o *object) bool {
	for rest := h.taken; rest != 0; rest &= rest - 1 {
		if i := bits.TrailingZeros32(rest); h.places[i].object == o {
			if o.closed.Load() {
				return false
			}
			if c.places&(1<<i) == 0 {
				c.places |= 1 << i
				h.places[i].calls++
			}
			return true
		}
	}
	return h.admit(c, o)
}

func (h *holdings) admit(c *claim, o *object) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed.Load() {
		return false
	}
	o.refs++
	switch i := bits.TrailingZeros32(^h.taken); {
	case i == len(h.places):
		h.refused++
	case len(o.holders) < mostHolders:
		o.holders = append(o.holders, h)
		h.places[i] = holding{object: o, calls: 1}
		h.taken |= 1 << i
		c.places |= 1 << i
		return true
	}
	c.loose = append(c.loose, o)
	return true
}

// objects lists what a claim holds.
func (h *holdings) objects(c *claim) []*object {
	h.mu.Lock()
	defer h.mu.Unlock()
	all := slices.Clone(c.loose)
	for rest := c.places; rest != 0; rest &= rest - 1 {
		all = append(all, h.places[bits.TrailingZeros32(rest)].object)
	}
	return all
}

// settle ends a claim, and keeps its objects until its work has ended. The
// claim may then be used again.
func (h *holdings) settle(c *claim) {
	for i, o := range c.loose {
		o.releaseAfter(c.at)
		c.loose[i] = nil
	}
	h.mu.Lock()
	var unwanted uint32
	for rest := c.places; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros32(rest)
		p := &h.places[i]
		p.last = max(p.last, c.at.seq)
		if p.calls--; p.object.closed.Load() {
			unwanted |= 1 << i
		}
	}
	if h.refused >= mostRefusals {
		h.refused, unwanted = 0, h.taken
	}
	c.places, c.loose, c.at, c.busy = 0, c.loose[:0], point{}, false
	if unwanted == 0 {
		h.mu.Unlock()
		return
	}
	h.vacateAndUnlock(unwanted)
}

// giveUp lets go of o, which is closed. If calls are using it, the last one does.
func (h *holdings) giveUp(o *object) {
	h.mu.Lock()
	var place uint32
	for rest := h.taken; rest != 0 && place == 0; rest &= rest - 1 {
		if h.places[bits.TrailingZeros32(rest)].object == o {
			place = rest & -rest
		}
	}
	h.vacateAndUnlock(place)
}

// giveUpAll is called when the stream is destroyed.
func (h *holdings) giveUpAll() {
	h.mu.Lock()
	h.vacateAndUnlock(h.taken)
}

// vacateAndUnlock empties those of the places that no call is using. Their
// references are dropped outside the lock, because that may destroy an object.
func (h *holdings) vacateAndUnlock(places uint32) {
	left := make([]holding, 0, len(h.places))
	for ; places != 0; places &= places - 1 {
		if i := bits.TrailingZeros32(places); h.places[i].calls == 0 {
			h.places[i].object.forgetHolder(h)
			left = append(left, h.places[i])
			h.places[i] = holding{}
			h.taken &^= 1 << i
		}
	}
	h.mu.Unlock()
	for _, p := range left {
		p.object.releaseAfter(point{h.line, p.last})
	}
}

func (o *object) forgetHolder(h *holdings) {
	if o.closed.Load() {
		return // the list went to whoever closed it
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if i := slices.Index(o.holders, h); i >= 0 {
		o.holders = slices.Delete(o.holders, i, i+1)
	}
}
