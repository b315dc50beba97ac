package command

import (
	"cmp"
	"context"
)

// Enqueue is the one way in for work. It waits for the call's turn, orders cmd
// after the first contents of the call's buffers, and records it or gives it to
// the driver. It then numbers the work, which keeps what the call holds alive, and
// holds back a program that is far ahead of the device. It keeps no pointer to cmd
// or its memory, except as the driver's contract says.
func (c *Call) Enqueue(cmd *Command) (err error) {
	q := c.queue
	if c.reserved && cmd.Kind < Replay && len(c.unready) == 0 && q.recording == nil {
		err = c.submit(cmd) // all that perform would do
	} else {
		err = c.inTurn(cmd)
	}
	if err == nil && q.line.Ahead() {
		c.yield()
		q.line.Pace(cmp.Or(c.ctx, context.Background()))
	}
	return err
}

func (c *Call) inTurn(cmd *Command) error {
	c.yield()
	if cmd.Kind == Lend {
		return c.withLoans(cmd, cmd.Loan.sorted())
	}
	t := shared
	if steps, several := cmd.steps(); cmd.Kind == Sequence || len(steps) > 1 && (several || c.queue.Records()) {
		t = exclusive
	} else if cmd.Kind == Replay && c.job != nil && !several {
		t = exclusive // for replayInJob
	}
	c.queue.takeTurn(t, cmd)
	defer c.queue.endTurn(t)
	return c.perform(cmd)
}

// perform and submit are the markers by which a call can tell that it comes from
// inside one that has a turn.
//
//go:noinline
func (c *Call) perform(cmd *Command) error {
	if cmd.Kind == Replay {
		c.unready = append(c.unready, cmd.Graph.unready...)
	}
	if r := c.queue.recording; r != nil {
		return r.add(c, cmd)
	}
	if err := c.Order(); err != nil {
		return err
	}
	if cmd.Kind == Lend {
		return c.lend(cmd.Loan)
	}
	if cmd.Kind == Replay {
		return c.alone(cmd.Graph.scratch, cmd)
	}
	return c.run(cmd)
}

func (c *Call) run(cmd *Command) error {
	if steps, several := cmd.steps(); several {
		return c.submitAll(steps)
	}
	if cmd.Kind == Replay && c.job != nil {
		return c.replayInJob(cmd)
	}
	return c.submit(cmd)
}

// submit numbers the work even if the driver fails or panics, because it may
// have queued a part.
//
//go:noinline
func (c *Call) submit(cmd *Command) error {
	t := &c.queue.line
	defer func() { c.claim.Extend(t.Stamp().Seq) }()
	return cmd.issue(t)
}

func (c *Call) submitAll(commands []Command) error {
	for i := range commands {
		cmd := &commands[i]
		if c.job != nil && cmd.Kind == Launch {
			cmd = &Command{Kind: Launch, Kernel: c.inJob(cmd.Kernel)}
		}
		if err := c.submit(cmd); err != nil {
			return err
		}
	}
	return nil
}

// Order makes the stream's later work follow the first contents of the call's buffers.
func (c *Call) Order() error {
	defer c.forgetUnready()
	for _, m := range c.unready {
		e, err := m.awaited(c)
		if e != nil {
			err = c.submit(&Command{Kind: After, Event: e.Point.Handle()})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Call) forgetUnready() {
	clear(c.unready)
	c.unready = c.unready[:0]
}
