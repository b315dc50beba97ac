package command

import (
	"cmp"
	"slices"
)

// A Loan is work that foreign code queues by itself, so nothing can be known of it.
type Loan struct {
	// Streams are those that the borrower is lent, the call's own among them.
	Streams  []*Queue
	Borrower func() error
}

// sorted puts the streams in the order in which they are always taken, because a
// driver may keep other threads off a stream that it has lent.
func (l *Loan) sorted() []*Queue {
	slices.SortStableFunc(l.Streams, func(a, b *Queue) int { return cmp.Compare(a.line.Stream(), b.line.Stream()) })
	l.Streams = slices.Compact(l.Streams)
	return l.Streams
}

// withLoans performs a Lend with a turn on each of the streams.
func (c *Call) withLoans(cmd *Command, streams []*Queue) error {
	if len(streams) == 0 {
		return c.perform(cmd)
	}
	streams[0].takeTurn(lent, cmd)
	defer streams[0].endTurn(lent)
	return c.withLoans(cmd, streams[1:])
}

// lend runs a loan. The borrower may queue work on the call's objects on any of
// the streams.
func (c *Call) lend(l *Loan) error {
	if !c.queue.Records() {
		defer c.stampAll(l.Streams)
	}
	return l.within(l.Streams)
}

func (l *Loan) within(streams []*Queue) error {
	if len(streams) == 0 {
		return l.Borrower()
	}
	q := streams[0]
	return q.Context().Calls.Lend(q.line.Stream(), func() error { return l.within(streams[1:]) })
}

// stampAll numbers a borrower's work on each of its streams.
func (c *Call) stampAll(streams []*Queue) {
	for _, q := range streams {
		at := q.line.Stamp()
		if q == c.queue {
			c.claim.Extend(at.Seq)
			continue
		}
		for _, o := range c.held() {
			o.UsedAt(at)
		}
	}
}
