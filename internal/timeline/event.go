package timeline

import (
	"context"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/slim"
)

// An Event is a marker that has a number of its own, and lasts until its owner
// destroys it.
type Event struct {
	marker Marker
	device *Device
	at     Point // zero for an imported event
}

// EventAt returns the event of a marker that was stamped at a point.
func EventAt(m Marker, at Point) Event {
	if m.place = at.Seq; m.place == m.covers+1 {
		m.covers++
	}
	return Event{m, at.Line.device, at}
}

// Imported returns an event that is on no line.
func Imported(d *Device, h driver.Event) Event { return Event{marker: Marker{Event: h}, device: d} }

// Handle returns the driver's event.
func (e *Event) Handle() driver.Event { return e.marker.Event }

// At returns the event's place, or the zero Point if it was imported.
func (e *Event) At() Point { return e.at }

// Reached asks the device, unless the answer is known.
func (e *Event) Reached() (bool, error) {
	t := e.at.Line
	if t != nil && e.at.Ended() {
		err := t.Lost()
		return err == nil, err
	}
	reached, err := e.device.Calls.Query(e.marker.Event)
	if err != nil {
		return false, err
	}
	if reached && t != nil {
		t.advance(e.marker.covers)
	}
	return reached, nil
}

// Wait waits until the event has been reached. The caller holds a reference on
// its owner. An imported event may never be reached, so that wait also ends with
// the first error from giveUp.
func (e *Event) Wait(ctx context.Context, owner Owner, giveUp func() error) error {
	if reached, err := e.device.spin(ctx, e.Reached); reached || err != nil {
		return err
	}
	if e.at.Line == nil {
		return e.poll(ctx, giveUp)
	}
	if f := e.fence(owner); f != nil {
		return f.wait(ctx)
	}
	return e.at.Line.Lost()
}

// fence returns the one fence that all the event's waiters share, or nil if the
// event has been reached.
func (e *Event) fence(owner Owner) *fence {
	t := e.at.Line
	defer slim.Hold(&t.mu)()
	if e.at.Ended() {
		return nil
	}
	if f := t.findFence(e.marker.place, func(f *fence) bool { return f.Event == e.marker.Event }); f != nil {
		return f
	}
	owner.Retain()
	return t.enlist(e.marker, owner.Release)
}

func (e *Event) poll(ctx context.Context, giveUp func() error) error {
	for start := time.Now(); ctx.Err() == nil; {
		if reached, err := e.Reached(); reached || err != nil {
			return err
		}
		if err := giveUp(); err != nil {
			return err
		}
		e.device.Waits.nap(time.Since(start), ctx.Done())
	}
	return ctx.Err()
}
