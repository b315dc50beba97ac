package validate

import (
	"cmp"
	"errors"
	"maps"
	"sync"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// A stream numbers its work from 1. Only the program's own events and waits
// order streams here: the layer's waits go straight to the driver.
type stream struct {
	handle   driver.Stream
	number   int  // for messages
	imported bool // the program may order it by native calls

	queued uint64 // the latest work
	seen   uint64 // the latest work that the host saw end
	after  clock  // the work of other streams that it has waited for

	capturing bool
	captured  []use
	graphJob  driver.Job

	reaping sync.Mutex // held while jobs are taken from overdue
	overdue []*job     // those that their callers gave up waiting for
	late    error      // the first finding among them, until it is reported
}

// A clock holds the latest work of each stream that comes before some point.
type clock map[*stream]uint64

// now returns the point after the stream's work so far. Callers take it after
// the driver's call, so that work queued meanwhile counts as ordered: in doubt,
// nothing is reported.
func (s *stream) now() clock {
	maps.DeleteFunc(s.after, func(other *stream, n uint64) bool { return n <= other.seen })
	c := maps.Clone(s.after)
	c[s] = s.queued
	return c
}

// follows reports whether new work on s runs after work n of other.
func (s *stream) follows(other *stream, n uint64) bool {
	return s == other || n <= other.seen || n <= s.after[other] || s.imported || other.imported
}

func (c clock) see() {
	for s, n := range c {
		s.seen = max(s.seen, n)
	}
}

// seeAll forgives all work so far, where native calls may have ordered any of it.
func (c *checker) seeAll() {
	for _, s := range c.streams {
		s.seen = s.queued
	}
}

// stream is called with c.mu held.
//
//go:noinline
func (c *checker) stream(h driver.Stream) *stream {
	if s := c.streams[h]; s != nil {
		return s
	}
	return &stream{handle: h, after: clock{}} // the driver will refuse it
}

func (d *device) addStream(h driver.Stream, imported bool, err error) (driver.Stream, error) {
	if err == nil {
		defer slim.Hold(&d.mu)()
		d.made++
		d.streams[h] = &stream{handle: h, number: d.made, imported: imported, after: clock{}}
	}
	return h, err
}

func (d *device) newStream() (driver.Stream, error) {
	h, err := d.next.NewStream()
	return d.addStream(h, false, err)
}

func (d *device) importStream(native uintptr, own driver.Ownership) (driver.Stream, error) {
	h, err := d.next.ImportStream(native, own)
	return d.addStream(h, true, err)
}

// destroyStream is the last chance to report what no Sync came to ask for.
func (d *device) destroyStream(h driver.Stream) error {
	late := d.takeLate(h)
	if _, ok := errors.AsType[*driver.FaultError](late); ok {
		late = nil // as without the layer
	}
	d.mu.Lock()
	s := d.stream(h)
	s.seen, s.after = s.queued, clock{}
	delete(d.streams, h)
	d.mu.Unlock()
	return errs.Join(late, d.next.DestroyStream(h))
}

func (d *device) fault(h driver.Stream) error {
	return cmp.Or(d.takeLate(h), d.driverFault(h))
}

// discard forgets a late fault as the driver does, and keeps the layer's own findings.
func (d *device) discard(h driver.Stream, j driver.Job) error {
	err := d.next.Discard(h, j)
	defer slim.Hold(&d.mu)()
	if s := d.stream(h); j == 0 && !errors.Is(s.late, ErrOverrun) && !errors.Is(s.late, ErrRace) {
		if _, ok := errors.AsType[*driver.FaultError](s.late); ok {
			s.late = nil
		}
	}
	return err
}

func (d *device) driverFault(h driver.Stream) error {
	if d.next.Fault == nil {
		return nil
	}
	return d.next.Fault(h)
}

func (d *device) takeLate(h driver.Stream) error {
	d.mu.Lock()
	s := d.stream(h)
	d.mu.Unlock()
	d.reap(s)

	defer slim.Hold(&d.mu)()
	late := s.late
	s.late = nil
	return late
}

func (d *device) sawIdle(h driver.Stream) {
	defer slim.Hold(&d.mu)()
	s := d.stream(h)
	s.now().see()
	if s.imported {
		d.seeAll()
	}
}

func (d *device) idle(h driver.Stream) (bool, error) {
	idle, err := d.next.Idle(h)
	if idle {
		d.sawIdle(h)
	}
	return idle, err
}

func (d *device) drain(h driver.Stream) error {
	defer d.sawIdle(h)
	return d.next.Drain(h)
}

func (d *device) lend(h driver.Stream, f func() error) error {
	count := func(n int) {
		defer slim.Hold(&d.mu)()
		d.lending += n
		d.seeAll()
	}
	count(1)
	defer count(-1)
	return d.next.Lend(h, f)
}
