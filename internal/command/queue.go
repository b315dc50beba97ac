package command

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/lifetime"
	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/timeline"
)

// A Queue is a stream, which may outlive the program's handle on it.
type Queue struct {
	lifetime.Object
	Holdings lifetime.Holdings
	line     timeline.Line

	recording *recording // set in the stream that Record makes

	imported bool

	jobs   atomic.Uint64 // how many it has had
	losses losses
	marks  marks

	// The holdings' lock guards these.
	turns turns
	calls []*Call // to use again
}

// mostCalls is how many calls can run at once with no allocation.
const mostCalls = 8

// Init wraps h, which is zero in a recording that the driver knows nothing of.
func (q *Queue) Init(c *lifetime.Context, owner *lifetime.Owner, h driver.Stream) {
	q.line.Init(&c.Device, h, &q.Object)
	q.Line, q.Holdings.Line = &q.line, &q.line
	q.Object.Init(c, owner, h, q)
}

// Destroy implements lifetime.Destroyer. The owner's Close gets any fault that no
// wait has returned.
func (q *Queue) Destroy(timeline.Point) error {
	q.Holdings.GiveUpAll()
	q.line.Close()
	calls, h := q.Context().Calls, q.line.Stream()
	if h == 0 {
		return nil
	}
	if calls.Fault != nil {
		if fault := reentry.Contain(func() error { return calls.Fault(h) }); fault != nil {
			q.ReportFault(fault)
		}
	}
	return calls.DestroyStream(h)
}

// Share notes, before the queue is used, that its stream was imported.
func (q *Queue) Share(mode driver.Ownership) {
	if q.imported = true; mode == driver.Transfer {
		q.line.Stamp() // the work on it so far must end before it is destroyed
	}
}

// Begin starts a call, and reports whether the stream is open. Either way the
// call must End.
func (q *Queue) Begin() (c *Call, open bool) {
	q.Holdings.Lock()
	c = q.IdleCallLocked()
	open = c.BeginLocked(q)
	q.Holdings.Unlock()
	return c, open
}

// IdleCallLocked returns a call to begin before the holdings are unlocked.
func (q *Queue) IdleCallLocked() *Call {
	for _, c := range q.calls {
		if !c.Busy() {
			return c
		}
	}
	c := new(Call)
	if len(q.calls) < mostCalls {
		q.calls = append(q.calls, c)
	}
	return c
}

// Sync waits for all the work queued so far, and returns its Outcome.
func (c *Call) Sync(ctx context.Context) error { return c.Outcome(c.queue.wait(ctx)) }

func (q *Queue) wait(ctx context.Context) error {
	// The owner of an imported stream, and a borrower, queue work that gets no number.
	if q.imported || q.isLent() {
		q.line.Stamp()
	}
	return q.line.Wait(ctx)
}

func (q *Queue) isLent() bool {
	q.Holdings.Lock()
	defer q.Holdings.Unlock()
	return q.turns.held[lent] > 0
}

// Outcome is the result of a wait, given what the waiting itself returned.
func (c *Call) Outcome(err error) error {
	q := c.queue
	if err := q.failure(err); err != nil {
		return err
	}
	if c.lost() {
		return ErrDiscarded
	}
	if calls := q.Context().Calls; c.job != nil {
		err = calls.JobFault(q.line.Stream(), c.job.id)
	} else {
		err = calls.Fault(q.line.Stream())
	}
	switch {
	case q.lossesOf(c.job).takeAwaited(false):
		return errs.Join(errAfterDiscarded, err)
	case err == nil && c.lost(): // the fault may just have been forgotten
		return ErrDiscarded
	}
	return err
}

// failure returns what has gone wrong with a wait, as opposed to its work.
func (q *Queue) failure(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if failure := q.line.TakeFailure(); failure != nil {
		return failure
	}
	return err
}
