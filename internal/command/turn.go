package command

import (
	"slices"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/reentry"
)

// A turn is a call's leave to queue work on a stream. Turns keep the work of other
// goroutines from landing between the driver's calls that make up one command.
type turn uint8

const (
	shared    turn = iota // for a single call of the driver's
	lent                  // for a loan, which is shared too, but may last and may wait for other goroutines
	exclusive             // for several calls
)

// turns are given in the order in which they are asked for, except that no call
// waits behind one that waits for a loan. They are guarded by the holdings' lock.
type turns struct {
	held    [exclusive + 1]int32
	waiting []waiter
	// only, unless it is zero, is the one buffer of the exclusive turn. Work on
	// others need not wait.
	only driver.Buffer
}

type waiter struct {
	wants   turn
	only    driver.Buffer   // for an exclusive turn
	buffers []driver.Buffer // for a shared one
	given   chan struct{}
}

func (ts *turns) fits(t turn) bool {
	return ts.held[exclusive] == 0 && (t != exclusive || ts.held[shared]+ts.held[lent] == 0)
}

func (ts *turns) try(t turn) bool {
	if !ts.fits(t) || len(ts.waiting) > 0 {
		return false
	}
	ts.held[t]++
	return true
}

func (ts *turns) giveBack(t turn) {
	if ts.held[t]--; len(ts.waiting) > 0 {
		ts.wake()
	}
}

func (ts *turns) wake() {
	for len(ts.waiting) > 0 && ts.admit(ts.waiting[0]) {
		ts.waiting = ts.waiting[1:]
	}
	if ts.held[lent] > 0 || ts.only != 0 {
		ts.waiting = slices.DeleteFunc(ts.waiting, ts.admit)
	}
}

func (ts *turns) admit(w waiter) bool {
	switch {
	case ts.fits(w.wants):
		ts.only = w.only
	case w.wants != shared || ts.only == 0 || slices.Contains(w.buffers, ts.only):
		return false
	}
	ts.held[w.wants]++
	close(w.given)
	return true
}

// takeTurn waits for a turn for cmd. A call from inside a driver, a layer or a
// borrower takes it without waiting, because it may be what the others wait for.
func (q *Queue) takeTurn(t turn, cmd *Command) {
	w := waiter{wants: t}
	if cmd.Kind == Sequence {
		w.only = cmd.Dst.Buffer
	}
	q.Holdings.Lock()
	taken := q.turns.try(t)
	if taken {
		q.turns.only = w.only
	}
	q.Holdings.Unlock()
	if taken {
		return
	}
	if w.given = make(chan struct{}); t == shared {
		w.buffers = cmd.appendBuffers(nil)
	}
	inside := reentry.CalledFrom((*Call).submit, (*Call).perform)

	q.Holdings.Lock()
	if inside {
		q.turns.held[t]++
		q.turns.only = 0
		close(w.given)
	} else {
		q.turns.waiting = append(q.turns.waiting, w)
	}
	q.turns.wake()
	q.Holdings.Unlock()
	<-w.given
}

func (q *Queue) endTurn(t turn) {
	q.Holdings.Lock()
	defer q.Holdings.Unlock()
	if t == exclusive {
		q.turns.only = 0
	}
	q.turns.giveBack(t)
}

// InTurn runs f, which touches v from the host, in the turn of a command that would.
func (c *Call) InTurn(v driver.View, f func()) {
	c.yield()
	c.queue.takeTurn(shared, &Command{Dst: v})
	defer c.queue.endTurn(shared)
	f()
}

// ReserveLocked takes the turn for a single command, if it is free, and so saves
// Enqueue a lock. The call must then wait for nothing before it ends.
func (c *Call) ReserveLocked() { c.reserved = c.queue.turns.try(shared) }

func (c *Call) yield() {
	if c.reserved {
		c.reserved = false
		c.queue.endTurn(shared)
	}
}
