package command

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// ErrDiscarded tells those who waited for work that it was dropped.
var ErrDiscarded = errors.New("the work was discarded")

var errAfterDiscarded = errs.Errorf("the stream ran after an event before which %w", ErrDiscarded)

// losses are what the waits of a stream, or of a job, must know of dropped work.
type losses struct {
	// discards counts in its high half those that have begun, and in its low half
	// those that are still dropping work.
	discards atomic.Uint64
	awaits   atomic.Bool // awaited is not empty

	mu      sync.Mutex // guards the fields below
	awaited []*Event   // what the stream was made to wait for, and may yet be dropped
	sweepAt int        // the length at which to clear away those that cannot
}

const oneDiscard = 1 << 32

func (q *Queue) lossesOf(j *Job) *losses {
	if j == nil {
		return &q.losses
	}
	return &j.losses
}

// droppedSince reports whether work has been dropped since discards had a value.
func (l *losses) droppedSince(then uint64) bool {
	return then%oneDiscard != 0 || l.discards.Load() != then
}

func (l *losses) await(e *Event) {
	if e.marked == nil || e.isSound() {
		return
	}
	defer slim.Hold(&l.mu)()
	if len(l.awaited) >= l.sweepAt {
		l.sweep()
	}
	if n := len(l.awaited); n == 0 || l.awaited[n-1] != e {
		l.awaited = append(l.awaited, e)
	}
	l.awaits.Store(true)
}

// sweep keeps the events that are not reached, or just one that was dropped.
func (l *losses) sweep() {
	if i := slices.IndexFunc(l.awaited, (*Event).Dropped); i >= 0 {
		l.awaited = []*Event{l.awaited[i]}
	}
	l.awaited = slim.DeleteFunc(l.awaited, (*Event).isSound)
	l.sweepAt = 2 * len(l.awaited)
}

// takeAwaited reports, once, whether the stream has waited for dropped work.
func (l *losses) takeAwaited(forget bool) (dropped bool) {
	if !l.awaits.Load() {
		return false
	}
	defer slim.Hold(&l.mu)()
	l.awaited = slim.DeleteFunc(l.awaited, func(e *Event) bool {
		lost := e.Dropped()
		dropped = dropped || lost
		return forget || lost || e.isSound()
	})
	l.awaits.Store(len(l.awaited) > 0)
	return dropped
}

// marks are the program's events on one stream, unless they are known to be reached.
type marks struct {
	mu     sync.Mutex // guards events
	events map[*Event]*Job
}

func (m *marks) add(e *Event, j *Job) {
	defer slim.Hold(&m.mu)()
	if m.events == nil {
		m.events = map[*Event]*Job{}
	}
	m.events[e], e.marked = j, m
}

func (m *marks) remove(e *Event) {
	defer slim.Hold(&m.mu)()
	delete(m.events, e)
}

// drop tells the events of a job, or all if it is nil, that are not reached.
func (m *marks) drop(j *Job) {
	var pending []*Event
	m.mu.Lock()
	for e, of := range m.events {
		if e.Point.At().Ended() {
			delete(m.events, e)
		} else if (j == nil || of == j) && e.TryRetain() {
			pending = append(pending, e)
		}
	}
	m.mu.Unlock()
	for _, e := range pending {
		defer e.Release()
	}
	for _, e := range pending {
		if reached, _ := e.Point.Reached(); !reached { // its waiters get the error
			e.dropped.Store(true)
		}
	}
}

// Discard drops the Go kernels of the call's job, or with none all the stream's, and
// waits for the work that is left.
func (c *Call) Discard(ctx context.Context) error {
	q := c.queue
	if err := c.drop(); err != nil {
		return err
	}
	if err := q.failure(q.wait(ctx)); err != nil {
		return err
	}
	// No job has this number, so only a driver that can neither tell jobs apart nor
	// forget has a fault for it.
	err := q.Context().Calls.JobFault(q.line.Stream(), driver.Job(q.jobs.Add(1)))
	if _, ok := errors.AsType[*driver.FaultError](err); ok {
		return nil
	}
	return err
}

func (c *Call) drop() error {
	q, l := c.queue, c.queue.lossesOf(c.job)
	l.discards.Add(oneDiscard + 1)
	defer l.discards.Add(^uint64(0))
	if c.job != nil {
		c.job.since.Store(q.losses.discards.Load())
	}
	l.takeAwaited(true)
	q.marks.drop(c.job)
	return q.Context().Calls.Discard(q.line.Stream(), c.job.ID())
}

// lost reports whether work that the call has waited for was dropped.
func (c *Call) lost() bool {
	q := c.queue
	return q.lossesOf(c.job).droppedSince(c.since) || c.job != nil && q.losses.droppedSince(c.job.since.Load())
}

// MarkForProgram queues a timed event that can tell whether its work was dropped.
func (c *Call) MarkForProgram() (*Event, error) {
	e, err := c.Mark(true)
	if err != nil {
		return nil, err
	}
	if c.queue.marks.add(e, c.job); c.lost() {
		e.dropped.Store(true)
	}
	return e, nil
}
