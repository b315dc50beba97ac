package culike

import (
	"sync"
	"time"

	"github.com/gantry-go/gantry/internal/finetime"
	"github.com/gantry-go/gantry/internal/slim"
)

const (
	// sweepEvery is the longest that the sweeper asks to sleep. Linux adds 50 us.
	sweepEvery = 50 * time.Microsecond
	// linger is how long it stays after a stream has last held a launch, so that the next
	// run need not wake a thread.
	linger = time.Millisecond
)

// A sweeper sends the launches that a program has left held. It is one goroutine
// for a device, and only while launches are being held: Go's timers are too coarse.
type sweeper struct {
	goroutines sync.WaitGroup

	mu       sync.Mutex // guards the fields below
	enlisted []*gatherer
	running  bool
}

// enlist is called after g.heldAt is set.
func (w *sweeper) enlist(g *gatherer) {
	if !g.enlisted.Load() && w.add(g) {
		w.start(g.device)
	}
}

// add enlists g, and reports whether the caller must see to it that a sweeper runs.
func (w *sweeper) add(g *gatherer) (none bool) {
	defer slim.Hold(&w.mu)()
	if !g.enlisted.Swap(true) {
		w.enlisted = append(w.enlisted, g)
	}
	none, w.running = !w.running, true
	return none
}

func (w *sweeper) start(d *Device) { w.goroutines.Go(func() { w.sweep(d) }) }

func (w *sweeper) sweep(d *Device) {
	for {
		overdue, nap := w.next(d)
		switch {
		case overdue != nil:
			// A send may wait for room in its stream, and must delay no other.
			if nap > 0 {
				w.start(d)
			}
			overdue.mu.Lock()
			overdue.send()
			overdue.mu.Unlock()
			if !w.add(overdue) {
				return
			}
		case nap == 0:
			return
		default:
			finetime.Sleep(nap)
		}
	}
}

// next returns a gatherer whose launches are to be sent, which it takes off the list, and
// how long to sleep. That is 0 if no other is enlisted, and no sweeper then counts as running.
func (w *sweeper) next(d *Device) (overdue *gatherer, nap time.Duration) {
	defer slim.Hold(&w.mu)()
	now := d.now()
	w.enlisted = slim.DeleteFunc(w.enlisted, func(g *gatherer) bool {
		if g.heldAt.Load() != 0 || now-g.busyAt.Load() < int64(linger) {
			return false
		}
		// Either this sees a launch that has just been held, or its enlist sees this.
		g.enlisted.Store(false)
		held := g.heldAt.Load() != 0
		g.enlisted.Store(held)
		return !held
	})
	nap = sweepEvery
	for i, g := range w.enlisted {
		at := g.heldAt.Load()
		if at == 0 {
			continue
		}
		// After a pause the run is over, and no launch will join those that are held.
		left := d.Gathering.Delay - time.Duration(now-at)
		if left <= 0 || time.Duration(now-g.lastAt.Load()) > d.Gathering.Gap {
			g.enlisted.Store(false)
			overdue, w.enlisted = g, slim.Delete(w.enlisted, i, i+1)
			break
		}
		nap = min(nap, left)
	}
	if w.running = len(w.enlisted) > 0; !w.running {
		nap = 0
	}
	return overdue, nap
}
