package command

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/lifetime"
	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/timeline"
)

// A Graph is recorded work, and the objects that it uses.
type Graph struct {
	lifetime.Object
	native   driver.Graph // zero where the driver cannot capture
	commands []Command
	checks   []Checker // of the commands, each once
	lent     bool      // it has foreign work, which only the driver's graph holds
	kept     map[*lifetime.Object]struct{}
	unready  []*Memory  // those whose first contents may still be in flight
	scratch  []*scratch // its own, and that of the graphs in it
	changes  changes
}

// A recording is a graph in the making.
type recording struct {
	scratch *scratch

	mu      sync.Mutex // guards the fields below, and those of the graph
	graph   *Graph
	unready map[*Memory]struct{}
}

// ErrNotRecordable refuses what a graph cannot hold.
var ErrNotRecordable = errs.Errorf("not allowed inside Record: %w", errors.ErrUnsupported)

// Record returns the graph of what f queues on q, which is new, or nil if f gives
// up. No call on q may outlast f. q has a native stream if the driver can capture.
func (q *Queue) Record(f func() (wanted bool)) (g *Graph, err error) {
	if q.captures() {
		if err := q.Context().Calls.BeginCapture(q.line.Stream()); err != nil {
			return nil, err
		}
	}
	q.recording = &recording{scratch: new(scratch), graph: &Graph{kept: map[*lifetime.Object]struct{}{}}, unready: map[*Memory]struct{}{}}
	wanted := false
	defer func() {
		if g, err = q.finish(); !wanted || err != nil {
			g.Discard()
			g = nil
		}
	}()
	wanted = f()
	return nil, nil
}

// Records reports whether the queue is one that Record was called on.
func (q *Queue) Records() bool { return q.recording != nil }

// CanLend returns an error if q cannot take a Lend.
func (q *Queue) CanLend() error {
	if q.Records() && !q.captures() {
		return errs.Errorf("on this driver it is %w", ErrNotRecordable)
	}
	return nil
}

func (q *Queue) captures() bool { return q.line.Stream() != 0 }

// finish ends the recording. The graph holds what was kept, even on an error.
func (q *Queue) finish() (*Graph, error) {
	g := q.recording.graph
	g.Init(q.Context(), q.Owner(), nil, g)
	g.HasMemory, g.unready = true, slim.Collect(maps.Keys(q.recording.unready))
	if own := q.recording.scratch; own.end() {
		g.scratch = joinScratch(g.scratch, own)
	}
	if !q.captures() {
		return g, nil
	}
	return g, reentry.Contain(func() error {
		h, err := q.Context().Calls.EndCapture(q.line.Stream())
		if err == nil {
			g.native, g.Handle = h, h
		}
		return err
	})
}

// Check returns an error if one of the graph's launches must not be queued now.
func (g *Graph) Check() error {
	for _, c := range g.checks {
		if err := c.Check(); err != nil {
			return err
		}
	}
	return nil
}

// Destroy implements lifetime.Destroyer.
func (g *Graph) Destroy(timeline.Point) error {
	g.changes.release()
	defer func() {
		for o := range g.kept {
			o.Release()
		}
	}()
	if g.native == 0 {
		return nil
	}
	return g.Context().Calls.DestroyGraph(g.native)
}

// add records a command.
func (r *recording) add(c *Call, cmd *Command) error {
	q, uses := c.queue, c.held()
	var commands []Command
	switch cmd.Kind {
	case Launch, Fill, Copy:
		commands = []Command{cmd.frozen()}
	case Sequence:
		commands = frozen(cmd.Steps)
	case Replay:
		if cmd.Graph.lent {
			return errs.Errorf("a graph that holds a Lend is %w", ErrNotRecordable)
		}
		// What that graph keeps may now outlive its own handle too.
		commands, uses = cmd.Graph.commands, slices.AppendSeq(uses, maps.Keys(cmd.Graph.kept))
		if cmd.Steps != nil {
			commands = frozen(cmd.Steps)
		}
		r.mu.Lock()
		r.graph.scratch = joinScratch(r.graph.scratch, cmd.Graph.scratch...)
		r.mu.Unlock()
	case Lend:
	default:
		return ErrNotRecordable
	}
	if err := r.keep(c, uses, cmd.Kind == Lend); err != nil {
		return err
	}
	if cmd.Kind == Lend {
		return c.lend(cmd.Loan)
	}
	for i := 0; q.captures() && i < len(commands); i++ {
		if err := commands[i].issue(&q.line); err != nil {
			r.append(commands[:i])
			return err
		}
	}
	r.append(commands)
	return nil
}

func (r *recording) append(commands []Command) {
	defer slim.Hold(&r.mu)()
	r.graph.commands = append(r.graph.commands, commands...)
	for i := range commands {
		if c := commands[i].Check; c != nil && !slices.Contains(r.graph.checks, c) {
			r.graph.checks = append(r.graph.checks, c)
		}
	}
}

// keep has the graph hold the objects, and each replay wait for the first
// contents of the call's buffers.
func (r *recording) keep(c *Call, uses []*lifetime.Object, lent bool) error {
	defer slim.Hold(&r.mu)()
	for _, o := range uses {
		if o.Context() != c.queue.Context() {
			return errs.Errorf("work across devices is %w", ErrNotRecordable)
		}
		if _, kept := r.graph.kept[o]; kept {
			continue
		}
		retainFor(c.queue.Owner(), o)
		r.graph.kept[o] = struct{}{}
		r.graph.Bytes += o.Bytes
	}
	for _, m := range c.unready {
		r.unready[m] = struct{}{}
	}
	r.graph.lent = r.graph.lent || lent
	return nil
}

// retainFor takes a reference for a graph of an owner.
func retainFor(owner *lifetime.Owner, o *lifetime.Object) {
	if o.Retain(); o.Owner() != owner {
		o.StopAwaiting() // or closing that handle would wait for this graph
	}
}
