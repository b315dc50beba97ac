package timeline

import (
	"context"
	"sort"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/slim"
)

// A Marker is a native event and its place in a stream. Other goroutines may
// queue work while it is being made, so the place has two bounds.
type Marker struct {
	Event  driver.Event
	covers uint64 // all the work up to here is before it
	place  uint64 // all the work that began after here is after it
}

// Mark queues an event. The caller holds a reference on the stream.
func (t *Line) Mark(timed bool) (Marker, error) {
	covers := t.queued.Load()
	event, err := t.device.Calls.Mark(t.stream, timed)
	return Marker{event, covers, t.queued.Load()}, err
}

// A fence is a marker that the watcher asks about, for any number of waiters.
type fence struct {
	Marker
	release func() // gives up the event, once it has been reached
	reached chan struct{}
	err     error // set before reached is closed
}

func (f *fence) wait(ctx context.Context) error {
	if err := Await(ctx, f.reached); err != nil {
		return err
	}
	return f.err
}

// enlist hands a marker to the watcher. It is called as watchUntil is.
func (t *Line) enlist(m Marker, release func()) *fence {
	f := &fence{Marker: m, release: release, reached: make(chan struct{})}
	t.fences = slim.Insert(t.fences, t.fencesUpTo(m.place), f)
	t.watchUntil(0)
	t.poke()
	return f
}

func (t *Line) fencesUpTo(place uint64) int {
	return sort.Search(len(t.fences), func(i int) bool { return t.fences[i].place > place })
}

// findFence returns a fence at that place that match accepts, or nil. It is
// called with t.mu held.
func (t *Line) findFence(place uint64, match func(*fence) bool) *fence {
	for i := t.fencesUpTo(place) - 1; i >= 0 && t.fences[i].place == place; i-- {
		if match(t.fences[i]) {
			return t.fences[i]
		}
	}
	return nil
}

// Abandon disposes of a marker that nobody will wait for. The caller holds a
// reference on the stream.
func (t *Line) Abandon(m Marker) { t.handOver(m) }

// handOver has the watcher destroy a marker's event once it has been reached.
// The caller holds a reference on the stream.
func (t *Line) handOver(m Marker) *fence {
	defer slim.Hold(&t.mu)()
	return t.enlist(m, func() { t.destroyMarker(m) })
}

func (t *Line) destroyMarker(m Marker) {
	t.owner.Report(reentry.Contain(func() error { return t.device.Calls.DestroyEvent(m.Event) }))
}

// WaitMarker waits for a marker and disposes of it, whatever the outcome. The
// caller holds a reference on the stream.
func (t *Line) WaitMarker(ctx context.Context, m Marker) error {
	reached := false
	err := reentry.Contain(func() (err error) {
		reached, err = t.device.spin(ctx, func() (bool, error) { return t.device.Calls.Query(m.Event) })
		return err
	})
	if reached && err == nil {
		t.advance(m.covers)
		t.destroyMarker(m)
		return nil
	}
	f := t.handOver(m)
	if err != nil {
		return err
	}
	return f.wait(ctx)
}

// Wait waits for all the work queued so far. The caller holds a reference on
// the stream.
func (t *Line) Wait(ctx context.Context) error {
	seq := t.queued.Load()
	t.mu.Lock()
	f := t.findFence(seq, func(f *fence) bool { return f.covers == seq })
	t.mu.Unlock()
	switch {
	case t.ended.Load() >= seq:
		return nil
	case f != nil:
		return f.wait(ctx)
	}

	idle := t.device.Calls.Idle
	if idle != nil {
		ended, err := t.device.spin(ctx, func() (bool, error) { return idle(t.stream) })
		if err != nil {
			return err
		}
		if ended {
			t.advance(seq)
			return nil
		}
	}
	m, err := t.Mark(false)
	if err != nil {
		return err
	}
	if idle == nil {
		return t.WaitMarker(ctx, m)
	}
	return t.handOver(m).wait(ctx)
}
