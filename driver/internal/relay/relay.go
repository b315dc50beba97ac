// Package relay carries events and bytes between contexts, for APIs that cannot.
//
// The waiting queue gets a gate, which is an event of its own context, and a
// goroutine opens that when the real event has ended. It polls, because a
// callback could outlive the vendor's library.
package relay

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/worklist"
)

// A Queue is an in-order native queue. Two that are the same compare equal.
type Queue interface {
	// Mark queues and starts an event that follows all the commands so far.
	Mark() (Mark, error)
	// Gate queues a wait for the host. It returns nil if the queue cannot wait so,
	// and then the host waits before it queues more.
	Gate() (*Gate, error)
	// Finish blocks until all the commands so far have ended.
	Finish() error
}

// An Ask reports, without waiting for it, whether some work has ended. An error
// means that the work failed, or that the asking did.
type Ask func() (ended bool, err error)

// A Mark is an event that the relay owns. It is released once it has ended.
type Mark struct {
	Ended   Ask
	Release func() error
}

// A Gate holds a queue until it is opened, and is released after that.
type Gate struct{ Open, Release func() error }

// A Relay serves one stream, with one goroutine and only while there are gates:
// the stream passes them in order, so nothing is gained by opening a later one
// first. The zero Relay is ready for use.
type Relay struct {
	order  sync.Mutex // held while gates are queued, so that jobs has the stream's order
	jobs   worklist.List
	failed atomic.Pointer[error]
}

// After makes q wait for an event of another context, which stays alive until q
// has gone on. The event's own stream has the relay source, or none. The caller
// starts q.
func (r *Relay) After(q Queue, ended Ask, source *Relay) error {
	over, err := ended()
	if err != nil {
		return err
	}
	// The work before the event may itself have run too early.
	inherit := source.Failure
	if over {
		r.noteWait(inherit())
		return nil
	}
	defer slim.Hold(&r.order)()
	return r.pass(ended, q, inherit)
}

// HandOver makes to wait for all that from holds so far. Unless it fails, between
// runs after that work and before to goes on. The caller starts to.
func (r *Relay) HandOver(from, to Queue, between func() error) error {
	defer slim.Hold(&r.order)()
	return r.handOver(from, to, between)
}

func (r *Relay) handOver(from, to Queue, between func() error) error {
	mark, err := from.Mark()
	if err != nil {
		return err
	}
	err = r.pass(mark.Ended, to, func() error { return errs.Join(mark.Release(), between()) })
	if err != nil {
		return errs.Join(err, Await(mark.Ended), mark.Release())
	}
	return nil
}

func (r *Relay) pass(ended Ask, q Queue, between func() error) error {
	gate, err := q.Gate()
	if err != nil {
		return err
	}
	reach := func() {
		r.noteWait(Await(ended))
		r.noteWait(between())
	}
	if gate == nil {
		reach()
		return nil
	}
	r.jobs.Add(func() {
		reach()
		// The gate opens even after a failure, which the stream then reports:
		// drivers hang or crash on an event that fails.
		r.Open(gate.Open)
		r.noteWait(gate.Release())
	})
	return nil
}

// Open calls what signals an event from the host, and notes a failure. It tries
// twice, since a queue may be waiting.
func (r *Relay) Open(signal func() error) {
	if err := signal(); err != nil {
		r.Note(err)
		r.Note(signal())
	}
}

// Follow calls queue while no gate is being queued. Unless that fails, job runs
// once the earlier gates have opened, and before any later one does.
func (r *Relay) Follow(queue, job func() error) error {
	defer slim.Hold(&r.order)()
	err := queue()
	if err == nil {
		r.jobs.Add(func() { r.Note(job()) })
	}
	return err
}

// Wait returns once every gate has been opened and released.
func (r *Relay) Wait() { r.jobs.Wait() }

// Note records a failure that no call can report. The first stays for good,
// because all the stream's later work may have run too early.
func (r *Relay) Note(err error) {
	if err != nil {
		r.failed.CompareAndSwap(nil, new(err))
	}
}

func (r *Relay) noteWait(err error) {
	if err != nil {
		r.Note(errs.Errorf("waiting for another device: %w", err))
	}
}

// Failure returns what was noted first. A nil Relay has none.
func (r *Relay) Failure() error {
	if r != nil {
		if err := r.failed.Load(); err != nil {
			return *err
		}
	}
	return nil
}

// Verdict passes on an answer about the stream's work, unless it says that the
// work has ended and a failure was noted.
func (r *Relay) Verdict(ended bool, err error) (bool, error) {
	if ended && err == nil {
		err = r.Failure()
	}
	return ended && err == nil, err
}

const longestPause = 500 * time.Microsecond

// Await asks until the work has ended, and returns the first error. The work may
// go on when only the asking fails, so it gives up only after two errors in a row.
func Await(ended Ask) (first error) {
	var last error
	for pause := time.Microsecond; ; pause = min(2*pause, longestPause) {
		over, err := ended()
		if first = cmp.Or(first, err); over || err != nil && last != nil {
			return first
		}
		last = err
		time.Sleep(pause)
	}
}
