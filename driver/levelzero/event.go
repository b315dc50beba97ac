package levelzero

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/relay"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/finetime"
	"github.com/gantry-go/gantry/internal/slim"
)

type event struct {
	dev    *device
	native zeEvent
	owned  bool // an import that is to be destroyed

	// The rest is zero for an import.
	stamp  []byte // where the device writes its clock
	stream *stream
	timed  bool
	queued time.Time
}

// mark does not wait for a Lend to end, because the runtime marks streams in
// the background, and the borrower may be waiting for just that.
func (d *device) mark(h driver.Stream, timed bool) (driver.Event, error) {
	s := d.streams.Get(h)
	if s == nil {
		return 0, native.Stale("stream")
	}
	e, err := d.takeEvent()
	if err != nil {
		return 0, err
	}
	if e.stream, e.timed = s, timed; timed {
		e.queued = finetime.Now()
	}

	defer slim.Hold(&s.mu)()
	if !s.claim() {
		s.deferred = append(s.deferred, e)
	} else if err := s.signal(e); err != nil {
		e.recycle()
		return 0, err
	}
	return d.events.Add(e), nil
}

// signal queues e. The caller has claimed the stream.
func (s *stream) signal(e *event) error {
	if e.timed {
		return s.submit(&s.dev.ze.CommandListAppendWriteGlobalTimestamp, uintptr(s.native), native.Address(e.stamp), uintptr(e.native), 0, 0)
	}
	return s.submit(&s.dev.ze.CommandListAppendBarrier, uintptr(s.native), uintptr(e.native), 0, 0)
}

// open signals e from the host.
func (e *event) open() error { return e.dev.ze.EventHostSignal.Call(uintptr(e.native)) }

func (d *device) destroyEvent(h driver.Event) error {
	switch e := d.events.Remove(h); {
	case e == nil:
		return native.Stale("event")
	case e.owned:
		return d.ze.EventDestroy.Call(uintptr(e.native))
	case e.stamp != nil:
		e.recycle()
	}
	return nil
}

func (e *event) signalled() (bool, error) {
	b := e.dev.batches.Get()
	defer e.dev.batches.Put(b)
	return b.Poll(int32(notReady), &e.dev.ze.EventQueryStatus, uintptr(e.native))
}

func (d *device) query(h driver.Event) (bool, error) {
	e := d.events.Get(h)
	if e == nil {
		return false, native.Stale("event")
	}
	ended, err := e.relay().Verdict(e.signalled())
	if ended && e.stream != nil && e.dev.output.Expected() {
		_, _ = e.stream.idle() // Intel prints when it is asked about the list; a failure there is later work's
	}
	return e.dev.output.Deliver(ended, err)
}

// relay returns that of the event's stream, or nil for an import.
func (e *event) relay() *relay.Relay {
	if e.stream == nil {
		return nil
	}
	return &e.stream.relay
}

func (d *device) elapsed(start, end driver.Event) (time.Duration, error) {
	from, to := d.events.Get(start), d.events.Get(end)
	switch {
	case from == nil || to == nil:
		return 0, native.Stale("event")
	case !from.timed || !to.timed:
		return 0, errs.Errorf("%w: an imported Level Zero event holds no time; Mark a stream instead", errors.ErrUnsupported)
	case d.gpu.clock.hertz == 0:
		return 0, errs.Errorf("%w: the device has no clock", errors.ErrUnsupported)
	}
	read := binary.NativeEndian.Uint64
	return d.gpu.clock.between(read(from.stamp), read(to.stamp), to.queued.Sub(from.queued)), nil
}

func (d *device) after(hs driver.Stream, he driver.Event) error {
	e := d.events.Get(he)
	if e == nil {
		return native.Stale("event")
	}
	e.awaitQueued()
	s, err := d.enter(hs)
	if err != nil {
		return err
	}
	defer s.mu.Unlock()
	if !d.shares(e.dev) {
		return s.relay.After(s, e.signalled, e.relay())
	}
	return s.submit(&d.ze.CommandListAppendWaitOnEvents, uintptr(s.native), 1, s.listOf(e))
}

// awaitQueued returns once e is in its list, which a Lend may put off. Lists that
// share a queue run their commands in the order of appending, so a wait that came
// before its signal would hold that up for good.
func (e *event) awaitQueued() {
	s := e.stream
	if s == nil {
		return
	}
	defer slim.Hold(&s.mu)()
	for slices.Contains(s.deferred, e) && !s.claim() {
		s.returned.Wait()
	}
}

// listOf returns the address of a C array of e alone, for the next batch.
func (s *stream) listOf(e *event) uintptr {
	list := s.reserve(pointerSize)
	binary.NativeEndian.PutUint64(list, uint64(e.native))
	return native.Address(list)
}
