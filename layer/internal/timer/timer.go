// Package timer measures when queued work ran on a device, by putting an event
// on each side of it. It never waits: it reads the events once they are reached.
package timer

import (
	"maps"
	"sync"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/finetime"
	"github.com/gantry-go/gantry/internal/slim"
)

const (
	// collectEvery is how much work a stream gathers between looks at its
	// events, if the program never waits.
	collectEvery = 64
	// maxPending bounds memory. Work is not timed while a stream has this much
	// timed work that has yet to end.
	maxPending = 1 << 14
)

// A Span is one call's work on the device.
type Span struct {
	ID     uint64 // what Before was given
	Op     driver.Op
	Name   string
	Stream driver.Stream
	Bytes  int

	Start    time.Time // on the host's clock
	Duration time.Duration
}

// A Timer serves one device.
type Timer struct {
	next   *driver.Device
	report func(Span)

	mu      sync.Mutex // guards the maps, and pending and captured in each stream
	streams map[driver.Stream]*stream
	marks   map[driver.Event]*stream // the events of the layers above

	collecting sync.Mutex // guards clock, and the taking of work from pending
	clock      clock
}

type stream struct {
	// order keeps other goroutines' work from coming between a pair of events.
	order    sync.Mutex
	captured bool
	pending  []work
}

type work struct {
	Span
	queued     time.Time
	start, end driver.Event
}

// New returns a timer that gives each span to report, one at a time, and in a
// stream's order.
func New(next *driver.Device, report func(Span)) *Timer {
	return &Timer{
		next: next, report: report, clock: clock{next: next},
		streams: map[driver.Stream]*stream{}, marks: map[driver.Event]*stream{},
	}
}

// Before must see every call that goes to the device. It times the work of the
// call if measure is set. The result, never nil, must run after the call.
func (t *Timer) Before(c *driver.Call, measure bool, id uint64) (after func(error)) {
	t.mu.Lock()
	s := t.streams[c.Stream]
	if s == nil && c.Stream != 0 {
		s = new(stream)
		t.streams[c.Stream] = s
	}
	if e, ok := c.Object.(driver.Event); ok && c.Stream == 0 {
		s = t.marks[e]
		if c.Op == driver.OpDestroyEvent {
			delete(t.marks, e)
		}
	}
	measure = measure && !s.captured && len(s.pending) < maxPending
	t.mu.Unlock()

	switch {
	case measure:
		return t.measure(s, c, id)
	case c.Op == driver.OpDestroyStream:
		t.retire(c.Object.(driver.Stream))
	case c.Op == driver.OpClose:
		t.close()
	case s != nil:
		return func(err error) { t.after(s, c, err) }
	}
	return func(error) {}
}

func (t *Timer) after(s *stream, c *driver.Call, err error) {
	if c.Done || c.Op == driver.OpDrain {
		t.tryCollect(s)
		return
	}
	defer slim.Hold(&t.mu)()
	switch {
	case c.Op == driver.OpEndCapture:
		s.captured = false
	case c.Op == driver.OpBeginCapture && err == nil:
		s.captured = true
	case c.Op == driver.OpMark && err == nil:
		t.marks[c.Object.(driver.Event)] = s
	}
}

func (t *Timer) measure(s *stream, c *driver.Call, id uint64) func(error) {
	// Lend runs the program's code, which may use the stream again.
	exclusive := c.Op != driver.OpLend
	if exclusive {
		s.order.Lock()
	}
	w := work{Span: Span{ID: id, Op: c.Op, Name: c.Name, Stream: c.Stream, Bytes: c.Bytes}, queued: finetime.Now()}
	w.start = t.mark(c.Stream)

	return func(err error) {
		if err == nil && w.start != 0 {
			w.end = t.mark(c.Stream)
		}
		t.mu.Lock()
		// Even a lone start waits here: an event is destroyed once it is reached.
		if w.start != 0 {
			s.pending = append(s.pending, w)
		}
		n := len(s.pending)
		t.mu.Unlock()
		if exclusive {
			s.order.Unlock()
		}
		if n%collectEvery == 0 {
			t.tryCollect(s)
		}
	}
}

// mark returns 0 if it fails: the program's call matters more than its time.
func (t *Timer) mark(s driver.Stream) driver.Event {
	e, err := t.next.Mark(s, true)
	if err != nil {
		return 0
	}
	return e
}

// Collect reports the work that has ended. It may be called at any time, also
// once the device is closed.
func (t *Timer) Collect() {
	defer slim.Hold(&t.collecting)()
	t.mu.Lock()
	streams := slim.Collect(maps.Values(t.streams))
	t.mu.Unlock()
	for _, s := range streams {
		t.collect(s, false)
	}
}

func (t *Timer) tryCollect(s *stream) {
	if t.collecting.TryLock() {
		defer t.collecting.Unlock()
		t.collect(s, false)
	}
}

// collect stops at the first work that has not ended, unless the stream is
// drained: then such work never will.
func (t *Timer) collect(s *stream, drained bool) {
	for {
		t.mu.Lock()
		pending := s.pending
		t.mu.Unlock()
		if len(pending) == 0 {
			return
		}
		w := pending[0]
		last := w.end
		if last == 0 {
			last = w.start
		}
		done, err := t.next.Query(last)
		if done = done && err == nil; !done && !drained {
			return
		}
		t.mu.Lock()
		s.pending = s.pending[1:]
		t.mu.Unlock()

		if done && w.end != 0 && t.clock.place(&w) {
			t.report(w.Span)
		}
		t.clock.destroy(w.start)
		t.clock.destroy(w.end)
	}
}

func (t *Timer) retire(h driver.Stream) {
	t.mu.Lock()
	s := t.streams[h]
	drain := s != nil && len(s.pending) > 0
	t.mu.Unlock()
	if s == nil {
		return
	}
	if drain {
		// The program's work has ended, so this waits for trailing events at most.
		_ = t.next.Drain(h)
	}
	defer slim.Hold(&t.collecting)()
	t.collect(s, true)
	defer slim.Hold(&t.mu)()
	delete(t.streams, h)
}

func (t *Timer) close() {
	defer slim.Hold(&t.collecting)()
	t.clock.setAnchor(0, time.Time{})
}
