package opencl

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/relay"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/finetime"
	"github.com/gantry-go/gantry/internal/slim"
)

type event struct {
	dev      *device
	id       eventID
	borrowed bool
	relay    *relay.Relay // its stream's; nil if it was imported

	seen   func() time.Time // when it ended, if the host had to time it
	beacon *atomic.Uint32   // not zero once it has ended, where events are slow to say so
}

func (d *device) mark(h driver.Stream, timed bool) (driver.Event, error) {
	s := d.streams.Get(h)
	if s == nil {
		return 0, native.Stale("stream")
	}
	e := &event{dev: d, relay: &s.relay}
	var err error
	switch {
	case timed && !d.timer:
		e.id, e.seen, err = s.watchedMarker()
	case !timed && d.slowEvents:
		e.id, e.beacon, err = s.beacon()
	case !timed:
		e.id, err = s.end()
	default:
		if e.id, err = s.marker(); err == nil && !s.profiled {
			e.id, err = s.clocked(e.id)
		}
	}
	s.dropTail()
	if err != nil {
		return 0, err
	}
	return d.events.Add(e), nil
}

// end returns an event that follows all the commands so far.
func (s *stream) end() (eventID, error) {
	if e := s.tail.take(); e != 0 {
		return e, nil
	}
	return s.marker()
}

// watchedMarker is for a device with no timer: the relay notes when it ends.
func (s *stream) watchedMarker() (eventID, func() time.Time, error) {
	d := s.dev
	var e eventID
	at := make(chan time.Time, 1)
	err := s.relay.Follow(func() (err error) {
		if e, err = s.marker(); err != nil {
			return err
		}
		if err := d.retainEvent.Call(uintptr(e)); err != nil {
			return errs.Join(err, drop(&d.releaseEvent, e, false))
		}
		return nil
	}, func() error {
		_ = d.wait(e) // Query reports a failure
		at <- finetime.Now()
		return drop(&d.releaseEvent, e, false)
	})
	if err != nil {
		return 0, nil, err
	}
	return e, sync.OnceValue(func() time.Time { return <-at }), nil
}

// clocked trades an event for one that follows it on a profiled queue.
func (s *stream) clocked(e eventID) (timed eventID, err error) {
	d := s.dev
	defer slim.Hold(&s.mu)()
	clock := queue{d, s.clock}
	if clock.id == 0 {
		clock, err = d.newQueue(queueProfilingEnable)
		s.clock = clock.id
	}
	if err == nil {
		err = clock.barrier(e)
	}
	if err = errs.Join(err, drop(&d.releaseEvent, e, false)); err != nil {
		return 0, err
	}
	return clock.marker()
}

func (d *device) destroyEvent(h driver.Event) error {
	e := d.events.Remove(h)
	if e == nil {
		return native.Stale("event")
	}
	if e.beacon != nil {
		e.dev.beacons.recycle(e.beacon)
	}
	if e.borrowed {
		return nil
	}
	fr := d.frames.Get()
	defer d.frames.Put(fr)
	return fr.call(&e.dev.releaseEvent, uintptr(e.id))
}

func (d *device) query(h driver.Event) (bool, error) {
	e := d.events.Get(h)
	if e == nil {
		return false, native.Stale("event")
	}
	if e.beacon != nil && e.beacon.Load() != 0 {
		return e.dev.output.Deliver(e.relay.Verdict(true, nil))
	}
	return e.dev.output.Deliver(e.relay.Verdict(e.dev.ended(e.id)))
}

// ended reports whether an event is complete. One that failed gives an error.
func (d *device) ended(e eventID) (bool, error) {
	fr := d.frames.Get()
	defer d.frames.Put(fr)
	err := fr.call(&d.getEventInfo, uintptr(e), eventCommandExecutionStatus,
		unsafe.Sizeof(fr.status), uintptr(unsafe.Pointer(&fr.status)), 0)
	if err == nil && fr.status < complete {
		err = errs.Errorf("queued work failed: %w", explain(int32(fr.status)))
	}
	return err == nil && fr.status == complete, err
}

func (d *device) elapsed(start, end driver.Event) (time.Duration, error) {
	from, to := d.events.Get(start), d.events.Get(end)
	switch {
	case from == nil:
		return 0, native.Stale("event")
	case to == nil:
		return 0, native.Stale("event")
	case from.seen != nil && to.seen != nil:
		return to.seen().Sub(from.seen()), nil
	case !d.timer:
		return 0, errs.Errorf("%w: %s has no timer for an imported event", errors.ErrUnsupported, d.info.Name)
	}
	first, second := d.getProfilingInfo.about(uintptr(from.id)), d.getProfilingInfo.about(uintptr(to.id))
	elapsed := get[time.Duration](second, profilingCommandEnd) - get[time.Duration](first, profilingCommandEnd)
	if err := cmp.Or(first.err, second.err); err != nil {
		return 0, err
	}
	return elapsed, nil
}

func (d *device) after(h driver.Stream, wait driver.Event) error {
	e := d.events.Get(wait)
	if e == nil {
		return native.Stale("event")
	}
	return d.submit(h, func(s *stream) error {
		if e.dev.context == d.context {
			return s.barrier(e.id)
		}
		return s.relay.After(s.queue, func() (bool, error) { return e.dev.ended(e.id) }, e.relay)
	})
}
