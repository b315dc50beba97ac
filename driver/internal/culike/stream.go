package culike

import (
	"sync/atomic"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
)

type stream struct {
	native    Handle
	owned     bool
	capturing atomic.Bool
	gatherer  *gatherer // nil unless its launches are gathered
	// events counts those that keep the stream alive, less one once it is closed.
	events atomic.Int64
}

func (d *Device) newStream() (driver.Stream, error) {
	s := &stream{owned: true}
	err := d.Do(func() error {
		return d.API.StreamCreate.Call(uintptr(unsafe.Pointer(&s.native)), streamNonBlocking)
	})
	if err != nil {
		return 0, err
	}
	if d.Gathering != nil {
		s.gatherer = d.takeGatherer(s.native)
	}
	return d.streams.Add(s), nil
}

func (d *Device) destroyStream(h driver.Stream) error {
	s := d.streams.Remove(h)
	if s == nil {
		return native.Stale("stream")
	}
	return errs.Join(d.retire(s.gatherer), d.release(s))
}

// release destroys a stream once it and its events have all been closed.
func (d *Device) release(s *stream) error {
	if s.events.Add(-1) >= 0 || !s.owned {
		return nil
	}
	return d.insist(func() error {
		return errs.Join(d.abandonCapture(s), d.API.StreamDestroy.Call(s.native))
	})
}

func (d *Device) idle(h driver.Stream) (bool, error) {
	s := d.streams.Get(h)
	if s == nil {
		return false, native.Stale("stream")
	}
	if !s.gatherer.tryEndRun() {
		return false, nil
	}
	ended, err := d.poll(&d.API.StreamQuery, s.native)
	switch {
	case !ended || !d.Output.Expected():
		return ended, err
	case d.PrintsAtWaits:
		return d.printed(h)
	}
	return d.Output.Deliver(ended, err)
}

// printed has the library print for a stream that was idle. It goes through an event,
// because a wait for the stream would block if more work has just been queued.
func (d *Device) printed(h driver.Stream) (ended bool, err error) {
	e, err := d.mark(h, false)
	if err != nil {
		return false, err
	}
	const patience = 100 // queries; an idle stream reaches an event in microseconds
	for i := 0; i < patience && !ended && err == nil; i++ {
		ended, err = d.query(e)
	}
	return ended, errs.Join(err, d.destroyEvent(e))
}

func (d *Device) drain(h driver.Stream) error {
	s := d.streams.Get(h)
	if s == nil {
		return native.Stale("stream")
	}
	if s.capturing.Load() {
		return nil // nothing runs, and waiting would spoil the capture
	}
	defer d.Output.Flush()
	return d.insist(func() error { return d.API.StreamSynchronize.Call(s.native) })
}
