package command

import (
	"context"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/lifetime"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/timeline"
)

// A Call is one call of the program's on a stream. It holds the stream, and the
// objects that its commands name, until it has ended and so has their work. It
// belongs to one goroutine.
type Call struct {
	claim    lifetime.Claim
	queue    *Queue
	ctx      context.Context // may be nil
	reserved bool            // it has a shared turn
	unready  []*Memory       // the buffers whose first contents the work must wait for

	job    *Job
	since  uint64         // the count of discards when it began, of its job or else of its stream
	launch *driver.Launch // for inJob
}

// The methods that end in Locked, and Busy, are called with the queue's holdings
// locked. They let a launch keep its own Call, and take one lock for all it holds.

// Busy reports whether the call has begun and not ended.
func (c *Call) Busy() bool { return c.claim.Busy() }

// BeginLocked starts the call, and reports whether the stream is open. Either way
// the call must End.
func (c *Call) BeginLocked(q *Queue) bool {
	c.claim.Open()
	c.queue = q
	return q.Holdings.Hold(&c.claim, &q.Object)
}

// Within has the call stop being held back when ctx ends.
func (c *Call) Within(ctx context.Context) { c.ctx = ctx }

// HoldLocked is Hold.
func (c *Call) HoldLocked(o *lifetime.Object) bool { return c.queue.Holdings.Hold(&c.claim, o) }

// UseLocked is Use.
func (c *Call) UseLocked(m *Memory) bool {
	if !m.readyOn(c.queue) {
		c.unready = append(c.unready, m)
	}
	return c.HoldLocked(&m.Object)
}

// Hold adds o to what the call holds, unless o is closed.
func (c *Call) Hold(o *lifetime.Object) bool {
	c.queue.Holdings.Lock()
	open := c.HoldLocked(o)
	c.queue.Holdings.Unlock()
	return open
}

// Use is Hold for a buffer. The call's work will follow its first contents.
// After a refusal the call must queue nothing.
func (c *Call) Use(m *Memory) bool {
	c.queue.Holdings.Lock()
	open := c.UseLocked(m)
	c.queue.Holdings.Unlock()
	return open
}

// Take passes a reference that the caller has on o to the call.
func (c *Call) Take(o *lifetime.Object) { c.claim.Take(o) }

// End ends the call, which may then be used again.
func (c *Call) End() {
	if len(c.unready) > 0 {
		c.forgetUnready()
	}
	c.ctx, c.job = nil, nil
	q := c.queue
	if c.claim.HasLoose() {
		c.yield() // a release may call the driver
		q.Holdings.ReleaseLoose(&c.claim)
	}
	q.Holdings.Lock()
	if c.reserved {
		c.reserved = false
		q.turns.giveBack(shared)
	}
	q.Holdings.SettleAndUnlock(&c.claim)
}

// Last returns the place of the last work that the call has queued.
func (c *Call) Last() timeline.Point { return timeline.Point{Line: &c.queue.line, Seq: c.claim.Last()} }

// Fork returns n calls through which other goroutines can queue work on what c
// holds. They do not End: c must Join them.
func (c *Call) Fork(n int) ([]Call, error) {
	if err := c.Order(); err != nil {
		return nil, err
	}
	parts := make([]Call, n)
	for i := range parts {
		parts[i].queue, parts[i].ctx = c.queue, c.ctx
	}
	return parts, nil
}

// Join makes the work of forked calls the call's own.
func (c *Call) Join(parts []Call) {
	for i := range parts {
		c.claim.Extend(parts[i].claim.Last())
	}
}

// held lists the call's objects, but for its stream.
func (c *Call) held() []*lifetime.Object {
	q := c.queue
	return slim.DeleteFunc(q.Holdings.Objects(&c.claim), func(o *lifetime.Object) bool { return o == &q.Object })
}
