package lifetime

import (
	"sync"

	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/timeline"
	"github.com/gantry-go/gantry/internal/worklist"
)

// Background runs the driver's calls that may wait for all the work on a device.
//
// While cuMemFree waits, other threads can queue nothing. Collective work ends only
// when other ranks do their part, and they may be waiting for what this one has yet
// to queue. So these calls run only in a lull, when no such work is in flight.
type Background struct {
	list worklist.List

	mu       sync.Mutex // guards the fields below; taken before a line's
	changed  sync.Cond
	pending  []func()
	running  bool
	rounds   int              // counts the batches that have run
	queueing int              // the calls between BeginCollective and EndCollective
	ends     []timeline.Point // of the collective work, one for each stream
}

// Add has f run after those added before it, and does not wait.
func (b *Background) Add(f func()) {
	b.lock()
	defer b.mu.Unlock()
	if b.pending = append(b.pending, f); len(b.pending) == 1 {
		b.list.Add(b.run)
	}
}

// Wait returns once nothing is left to run.
func (b *Background) Wait() { b.list.Wait() }

func (b *Background) lock() {
	b.mu.Lock()
	if b.changed.L == nil {
		b.changed.L = &b.mu
	}
}

// lull is called with b.mu held.
func (b *Background) lull() bool {
	b.ends = slim.DeleteFunc(b.ends, timeline.Point.Ended)
	return b.queueing == 0 && len(b.ends) == 0
}

func (b *Background) run() {
	b.lock()
	for !b.lull() {
		if b.queueing > 0 {
			b.changed.Wait()
			continue
		}
		ended, last := make(chan struct{}), b.ends[0]
		b.mu.Unlock()
		last.WhenEnded(func() { close(ended) })
		<-ended
		b.mu.Lock()
	}
	batch := b.pending
	b.pending, b.running = nil, true
	b.mu.Unlock()

	for i, f := range batch {
		batch[i] = nil // what f holds may be large, and the next may wait long
		f()
	}

	defer slim.Hold(&b.mu)()
	b.running = false
	b.rounds++
	b.changed.Broadcast()
}

// BeginCollective comes before the queueing of collective work. It first lets the
// calls run that have their lull, or a program that never pauses would starve them.
func (b *Background) BeginCollective() {
	b.lock()
	defer b.mu.Unlock()
	for round := b.rounds; b.running || b.rounds == round && len(b.pending) > 0 && b.lull(); {
		b.changed.Wait()
	}
	b.queueing++
	b.changed.Broadcast()
}

// EndCollective is told where that work ends.
func (b *Background) EndCollective(end timeline.Point) {
	b.lock()
	defer b.mu.Unlock()
	b.ends = slim.DeleteFunc(b.ends, func(p timeline.Point) bool {
		if p.Line == end.Line {
			end.Seq = max(end.Seq, p.Seq)
		}
		return p.Line == end.Line || p.Ended()
	})
	b.ends = append(b.ends, end)
	b.queueing--
	b.changed.Broadcast()
}
