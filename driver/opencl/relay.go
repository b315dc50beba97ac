package opencl

import (
	"github.com/gantry-go/gantry/driver/internal/relay"
	"github.com/gantry-go/gantry/internal/errs"
)

// Mark is marker for the relay. The work may go on when the asking fails, and may
// be using Go's memory, so then it waits in another way.
func (q queue) Mark() (relay.Mark, error) {
	d := q.dev
	e, err := q.marker()
	ask := func() (bool, error) {
		ended, err := d.ended(e)
		if err != nil {
			_ = d.wait(e)
		}
		return ended, err
	}
	return relay.Mark{Ended: ask, Release: func() error { return drop(&d.releaseEvent, e, false) }}, err
}

// Gate queues a wait for a user event.
func (q queue) Gate() (*relay.Gate, error) {
	d := q.dev
	if d.name == oclgrind { // its flush would wait at the gate, and keep its opener out
		return nil, nil
	}
	h, err := d.createUserEvent.create(uintptr(d.context))
	release := func() error { return drop(&d.releaseEvent, eventID(h), false) }
	if err == nil {
		err = q.barrier(eventID(h))
	}
	if err != nil {
		return nil, errs.Join(err, release())
	}
	return &relay.Gate{Open: func() error { return d.setUserEventStatus.Call(h, complete) }, Release: release}, nil
}
