package opencl

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gantry-go/gantry/internal/worklist"
)

// A relay carries events from one context to another, which OpenCL cannot. The
// waiting queue gets a gate, a user event, and a goroutine opens that when the
// real event has ended. It polls, as callbacks would outlive a vendor library.
//
// One goroutine serves a stream, and only while it has gates: the stream passes
// them in order, so nothing is gained by opening a later one first.
type relay struct {
	// order is held while gates are queued, so that jobs has the stream's order.
	order  sync.Mutex
	jobs   worklist.List
	failed atomic.Pointer[error]
}

const longestPause = 500 * time.Microsecond

// pass makes q wait for an event of any device, and takes over a reference to it.
// Unless pass fails, before runs, if it is not nil, between the event's end and q
// going on. The caller holds r.order, and flushes q.
func (r *relay) pass(from *device, e eventID, q queue, before func() error) error {
	to := q.dev
	reach := func() {
		r.note(from.await(e))
		r.note(drop(&from.releaseEvent, e, false))
		if before != nil {
			r.note(before())
		}
	}
	if to.name == oclgrind { // its flush would wait at the gate, and keep its opener out
		reach()
		return nil
	}

	h, err := to.createUserEvent.create(uintptr(to.context))
	gate := eventID(h)
	if err == nil {
		err = q.barrier(gate)
	}
	if err != nil {
		return errors.Join(err, drop(&to.releaseEvent, gate, false), drop(&from.releaseEvent, e, false))
	}

	r.jobs.Add(func() {
		reach()
		// The gate opens even after a failure, which the stream then reports:
		// drivers hang or crash on a user event that fails.
		if err := to.setUserEventStatus.call(uintptr(gate), complete); err != nil {
			r.note(err)
			r.note(to.setUserEventStatus.call(uintptr(gate), complete))
		}
		r.note(drop(&to.releaseEvent, gate, false))
	})
	return nil
}

// handOver is pass for all that one queue holds so far.
func (r *relay) handOver(from, to queue, before func() error) error {
	e, err := from.marker()
	if err != nil {
		return err
	}
	return r.pass(from.dev, e, to, before)
}

// await returns when the event has ended, well or not.
func (d *device) await(e eventID) error {
	for pause := time.Microsecond; ; pause = min(2*pause, longestPause) {
		if ended, err := d.ended(e); err != nil {
			_ = d.wait(e) // in case only the asking failed, and the work goes on
			return err
		} else if ended {
			return nil
		}
		time.Sleep(pause)
	}
}

func (r *relay) note(err error) {
	if err != nil {
		r.failed.CompareAndSwap(nil, new(fmt.Errorf("waiting for another device: %w", err)))
	}
}

// failure returns the first thing that went wrong. It stays, because all the
// stream's later work may have run too early.
func (r *relay) failure() error {
	if err := r.failed.Load(); err != nil {
		return *err
	}
	return nil
}
