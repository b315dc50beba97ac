package command

import (
	"errors"
	"maps"
	"slices"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// captureAfter is how many replays of a changed graph save what a capture costs.
const captureAfter = 8

// Replay queues the work of a graph that the call holds.
func (c *Call) Replay(g *Graph) error {
	ch := &g.changes
	if !ch.made.Load() {
		return c.Enqueue(&Command{Kind: Replay, Graph: g})
	}
	v, captured, replays, err := c.read(ch)
	if err != nil {
		return err
	}
	defer func() {
		defer slim.Hold(&ch.mu)()
		v.readers--
	}()
	if replays == captureAfter && g.native != 0 {
		c.capture(g, v)
	}
	if captured != nil {
		return c.Enqueue(&Command{Kind: Replay, Graph: captured})
	}
	return c.Enqueue(&Command{Kind: Replay, Graph: g, Steps: v.commands})
}

// read makes the call a reader of the present version, and has it hold what that uses.
func (c *Call) read(ch *changes) (v *version, captured *Graph, replays int, err error) {
	defer slim.Hold(&ch.mu)()
	if v = ch.now; v.replays == 0 {
		if err := check(v.commands); err != nil {
			return nil, nil, 0, err
		}
	}
	v.readers++
	v.replays++
	for m := range ch.held {
		m.Retain()
		c.Take(&m.Object)
		if !m.readyOn(c.queue) {
			c.unready = append(c.unready, m)
		}
	}
	if v.captured != nil {
		v.captured.Retain()
		c.Take(&v.captured.Object)
	}
	return v, v.captured, v.replays, nil
}

// check refuses what is wrong only in combination, and so may be between two changes.
func check(commands []Command) error {
	for i := range commands {
		switch cmd := &commands[i]; {
		case cmd.Kind == Launch:
			if err := cmd.Origin.Serves(cmd.Kernel); err != nil {
				return err
			}
		case cmd.Kind == Copy && overlap(cmd.Dst, cmd.Src):
			return errors.New("with the graph's new buffers, the two sides of a copy overlap")
		case cmd.Kind == Fill && cmd.Dst.Offset%len(cmd.Bytes) != 0:
			return errs.Errorf("one of the graph's fills needs a buffer that begins at a multiple of %d bytes", len(cmd.Bytes))
		}
	}
	return nil
}

// capture gives a version that the call is reading a native graph. After a failure its
// replays are only slower.
func (c *Call) capture(g *Graph, v *version) {
	h, err := g.Context().Calls.NewStream()
	if err != nil {
		return
	}
	q := new(Queue)
	q.Init(g.Context(), g.Owner(), h)
	defer q.Discard()
	captured, _ := q.Record(func() bool {
		recorder, _ := q.Begin()
		defer recorder.End()
		for _, o := range slices.AppendSeq(c.held(), maps.Keys(g.kept)) {
			if o != &g.Object {
				o.Retain()
				recorder.Take(o)
			}
		}
		return recorder.Enqueue(&Command{Kind: Sequence, Steps: v.commands}) == nil
	})
	if captured == nil {
		return
	}
	captured.scratch, captured.unready = g.scratch, g.unready
	ch := &g.changes
	ch.mu.Lock()
	defer ch.unlock()
	if ch.now == v {
		v.captured = captured
	} else {
		ch.unused = append(ch.unused, &captured.Object)
	}
}
