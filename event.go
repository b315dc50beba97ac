package gantry

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/gantry-go/gantry/driver"
)

// An Event is a point in a stream. It is reached when all the work before it
// has ended.
type Event struct {
	state  *event
	tether tether
}

type event struct {
	object
	marker
	at point // zero for an imported event
}

// Mark returns an event at the present end of the stream. It belongs to the
// stream's Device, and may outlive the stream.
func (s *Stream) Mark() (e *Event, err error) {
	err = s.callLive("mark", func() error {
		state, err := s.state.line.newEvent(true)
		if err != nil {
			return err
		}
		e = state.handOut(s.device)
		return nil
	})
	return e, err
}

// newEvent queues an event. The caller holds a reference on the stream.
func (t *timeline) newEvent(timed bool) (*event, error) {
	m, err := t.mark(timed)
	if err != nil {
		return nil, err
	}
	e := wrapEvent(t.ctx, m)
	e.at = t.stamp()
	if e.place = e.at.seq; e.place == e.covers+1 {
		e.covers++
	}
	e.usedAt(e.at)
	return e, nil
}

func wrapEvent(c *deviceContext, m marker) *event {
	e := &event{marker: m}
	e.init(c, m.event, destroyFunc(func() error { return c.table.DestroyEvent(m.event) }))
	return e
}

func (e *event) handOut(d *Device) *Event {
	handle := &Event{state: e}
	e.giveTo(d)
	handle.tether.tie(&e.object)
	return handle
}

// acquire takes a reference for a call.
func (e *Event) acquire() (*event, error) {
	if e == nil || e.state == nil {
		return nil, errNil("event")
	}
	defer runtime.KeepAlive(e)
	if !e.state.acquire() {
		return nil, errClosed("event")
	}
	return e.state, nil
}

// call runs f as one call on the event.
func (e *Event) call(op string, f func(*event) error) error {
	if e == nil || e.state == nil {
		return opError(op, nil, errNil("event"))
	}
	return e.state.device.call(op, func() error {
		state, err := e.acquire()
		if err != nil {
			return err
		}
		defer state.release()
		return f(state)
	})
}

func (e *event) reached() (bool, error) {
	t := e.at.timeline
	if t != nil && e.at.ended() {
		err := t.lost()
		return err == nil, err
	}
	reached, err := e.ctx.table.Query(e.event)
	if err != nil {
		return false, err
	}
	if reached && t != nil {
		t.advance(e.covers)
	}
	return reached, nil
}

// Done reports whether the event has been reached, and does not wait.
func (e *Event) Done() (done bool, err error) {
	err = e.call("query event", func(state *event) (err error) {
		done, err = state.reached()
		return err
	})
	return done, err
}

// Wait waits until the event has been reached. A kernel's fault is left for
// its stream to report.
func (e *Event) Wait(ctx context.Context) error {
	return e.call("wait for event", func(state *event) error {
		if err := usable(ctx); err != nil {
			return err
		}
		if reached, err := state.ctx.spin(ctx, state.reached); reached || err != nil {
			return err
		}
		if state.at.timeline == nil {
			return state.poll(ctx)
		}
		if f := state.fence(); f != nil {
			return f.wait(ctx)
		}
		return state.at.timeline.lost()
	})
}

// fence returns the one fence that all the event's waiters share, or nil if the
// event has been reached.
func (e *event) fence() *fence {
	t := e.at.timeline
	t.mu.Lock()
	defer t.mu.Unlock()
	if e.at.ended() {
		return nil
	}
	if f := t.findFence(e.place, func(f *fence) bool { return f.event == e.event }); f != nil {
		return f
	}
	e.retain()
	return t.enlist(e.marker, e.release)
}

// poll waits for an imported event. It may never be reached, so nothing may go
// on waiting for it once ctx has ended or the device is closing.
func (e *event) poll(ctx context.Context) error {
	for start := time.Now(); ctx.Err() == nil; {
		if reached, err := e.reached(); reached || err != nil {
			return err
		}
		if e.device.calls.isShut() {
			return errClosed("device")
		}
		e.ctx.rt.waits.nap(time.Since(start), ctx.Done())
	}
	return ctx.Err()
}

// Since returns the time that passed on the device between start and e. Both
// must be on one device, and have been reached.
func (e *Event) Since(start *Event) (d time.Duration, err error) {
	err = e.call("time events", func(end *event) error {
		begin, err := start.acquire()
		if err != nil {
			return err
		}
		defer begin.release()
		if begin.ctx != end.ctx {
			return errOtherDevice("start event", begin.ctx, end.ctx)
		}
		for _, each := range []*event{begin, end} {
			if reached, err := each.reached(); err != nil {
				return err
			} else if !reached {
				return errors.New("an event has not been reached yet; call Wait first")
			}
		}
		d, err = end.ctx.table.Elapsed(begin.event, end.event)
		return err
	})
	return d, err
}

// After makes the stream's later work wait for e, which may be on another
// device of the same driver. The program does not wait.
func (s *Stream) After(e *Event) error {
	return s.callLive("after", func() error {
		state, err := e.acquire()
		if err != nil {
			return err
		}
		defer state.release()
		if err := sameDriver("event", state.ctx, s.device.ctx); err != nil {
			return err
		}
		return s.after(state)
	})
}

func (s *Stream) after(e *event) error {
	t := &s.state.line
	if e.at.timeline == t || e.at.timeline != nil && e.at.ended() {
		return nil
	}
	return s.submit(func(h driver.Stream) error { return t.ctx.table.After(h, e.event) }, &e.object)
}

// Close gives up the event. Waits and work that depend on it are not affected.
func (e *Event) Close() error {
	if e == nil || e.state == nil {
		return nil
	}
	return e.tether.close("close event", &e.state.object)
}
