package lifetime

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/timeline"
)

// Holdings are references that a stream keeps between its calls. A program
// uses the same few objects again and again, and a lock on each, twice a call,
// would be the largest part of what Gantry adds to a launch. An object that is
// closed takes its references back, so it goes no later for having been held.
type Holdings struct {
	Line *timeline.Line // of the stream

	// The mutex guards the fields below, and is taken before an object's. It is
	// exposed so that a call can hold all its objects under one lock.
	sync.Mutex
	taken   uint64 // a bit for each place that has an object
	places  [64]holding
	refused int // objects that found no place
}

type holding struct {
	object *Object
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

// A Claim is one call's hold on its objects.
type Claim struct {
	busy   bool      // guarded by the holdings' lock; the rest belongs to the call that set it
	places uint64    // among the stream's holdings
	loose  []*Object // those on which the call has a reference of its own
	last   uint64    // the number of the call's last work, or 0
}

// Open takes the claim for a call, which must settle it. Like Busy, it is called
// with the holdings locked.
func (c *Claim) Open() { c.busy = true }

// Busy reports whether a call has the claim.
func (c *Claim) Busy() bool { return c.busy }

// Take passes a reference that the caller has on o to the claim.
func (c *Claim) Take(o *Object) { c.loose = append(c.loose, o) }

// Extend keeps the claim's objects until the stream's work up to seq has ended.
func (c *Claim) Extend(seq uint64) { c.last = max(c.last, seq) }

// Last returns the highest number that Extend was given.
func (c *Claim) Last() uint64 { return c.last }

// HasLoose reports whether the claim has references of its own.
func (c *Claim) HasLoose() bool { return len(c.loose) > 0 }

// Hold adds o to a claim, unless o is closed. It is called with h locked.
func (h *Holdings) Hold(c *Claim, o *Object) bool {
	i := o.place.Load() % uint32(len(h.places))
	if h.places[i].object != o {
		place := h.find(o)
		if place == 0 {
			return h.admit(c, o)
		}
		i = uint32(bits.TrailingZeros64(place))
	}
	if o.closed.Load() {
		return false
	}
	if c.places&(1<<i) == 0 {
		c.places |= 1 << i
		h.places[i].calls++
	}
	return true
}

// find returns the bit of o's place, or 0.
func (h *Holdings) find(o *Object) uint64 {
	for rest := h.taken; rest != 0; rest &= rest - 1 {
		if h.places[bits.TrailingZeros64(rest)].object == o {
			return rest & -rest
		}
	}
	return 0
}

func (h *Holdings) admit(c *Claim, o *Object) bool {
	defer slim.Hold(&o.mu)()
	if o.closed.Load() {
		return false
	}
	o.refs++
	switch i := bits.TrailingZeros64(^h.taken); {
	case i == len(h.places):
		h.refused++
	case len(o.holders) < mostHolders:
		o.holders = append(o.holders, h)
		h.places[i] = holding{object: o, calls: 1}
		o.place.Store(uint32(i))
		h.taken |= 1 << i
		c.places |= 1 << i
		return true
	}
	c.loose = append(c.loose, o)
	return true
}

// Objects lists what a claim holds.
func (h *Holdings) Objects(c *Claim) []*Object {
	h.Lock()
	defer h.Unlock()
	all := slim.Clone(c.loose)
	for rest := c.places; rest != 0; rest &= rest - 1 {
		all = append(all, h.places[bits.TrailingZeros64(rest)].object)
	}
	return all
}

// ReleaseLoose drops the claim's own references, once its work has ended.
func (h *Holdings) ReleaseLoose(c *Claim) {
	for _, o := range c.loose {
		o.ReleaseAfter(timeline.Point{Line: h.Line, Seq: c.last})
	}
	clear(c.loose)
	c.loose = c.loose[:0]
}

// SettleAndUnlock ends a claim that has nothing loose, and keeps its objects until
// its work has ended. The claim may then be used again.
func (h *Holdings) SettleAndUnlock(c *Claim) {
	var unwanted uint64
	for rest := c.places; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros64(rest)
		p := &h.places[i]
		p.last = max(p.last, c.last)
		if p.calls--; p.object.closed.Load() {
			unwanted |= 1 << i
		}
	}
	if h.refused >= mostRefusals {
		h.refused, unwanted = 0, h.taken
	}
	c.places, c.last, c.busy = 0, 0, false
	if unwanted == 0 {
		h.Unlock()
		return
	}
	h.vacateAndUnlock(unwanted)
}

// giveUp lets go of o, which is closed. If calls are using it, the last one does.
func (h *Holdings) giveUp(o *Object) {
	h.Lock()
	h.vacateAndUnlock(h.find(o))
}

// GiveUpAll is called when the stream is destroyed.
func (h *Holdings) GiveUpAll() {
	h.Lock()
	h.vacateAndUnlock(h.taken)
}

// vacateAndUnlock empties those of the places that no call is using. Their
// references are dropped outside the lock, because that may destroy an object.
func (h *Holdings) vacateAndUnlock(places uint64) {
	left := make([]holding, 0, len(h.places))
	for ; places != 0; places &= places - 1 {
		if i := bits.TrailingZeros64(places); h.places[i].calls == 0 {
			h.places[i].object.forgetHolder(h)
			left = append(left, h.places[i])
			h.places[i] = holding{}
			h.taken &^= 1 << i
		}
	}
	h.Unlock()
	for _, p := range left {
		p.object.ReleaseAfter(timeline.Point{Line: h.Line, Seq: p.last})
	}
}

func (o *Object) forgetHolder(h *Holdings) {
	if o.closed.Load() {
		return // the list went to whoever closed it
	}
	defer slim.Hold(&o.mu)()
	if i := slices.Index(o.holders, h); i >= 0 {
		o.holders = slim.Delete(o.holders, i, i+1)
	}
}
