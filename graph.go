package gantry

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/gantry-go/gantry/driver"
)

// A Graph is recorded work that can be replayed many times. It keeps the
// buffers and programs that it uses alive, even after they are closed. It
// belongs to the Device of the stream that recorded it.
type Graph struct {
	state  *graph
	tether tether
}

// A command queues one piece of work on a stream.
type command func(driver.Stream) error

type graph struct {
	object
	graph driver.Graph // zero where the driver cannot capture
	recorded
}

// recorded is what a recording gathers.
type recorded struct {
	commands []command
	lent     bool // it has foreign work, which only the driver's graph holds
	kept     map[*object]struct{}
	unready  map[*allocation]struct{} // those whose first contents may still be in flight
}

// A recording is the state of the stream that Record makes.
type recording struct {
	device  *Device
	capture driver.Stream // zero where the driver cannot capture

	mu sync.Mutex // guards recorded
	recorded
}

var errNotRecordable = fmt.Errorf("not allowed inside Record: %w", errors.ErrUnsupported)

// Record calls f with a private stream, and returns the work that f queued
// there as a graph. None of it runs until [Stream.Replay]. Launch, Fill, Copy
// and Replay can be recorded, and on CUDA Lend too; scalars are frozen as they
// were. What f queues on any other stream, s included, is not recorded and runs
// as usual. If f fails, Record returns its error and no graph.
func (s *Stream) Record(f func(*Stream) error) (g *Graph, err error) {
	var result error
	err = s.callLive("record", func() error {
		if f == nil {
			return errNil("function")
		}
		state, err := s.device.record(func(private *Stream) bool {
			result = callUser(&s.device.ctx.callbacks, func() error { return f(private) })
			return result == nil
		})
		if state != nil {
			g = &Graph{state: state}
			state.track(driver.Graph(0))
			state.giveTo(s.device)
			g.tether.tie(&state.object)
		}
		return err
	})
	if result != nil {
		return nil, result
	}
	return g, err
}

// record returns the graph of what f queues, or nil if f gives up.
func (d *Device) record(f func(*Stream) bool) (g *graph, err error) {
	c := d.ctx
	r := &recording{device: d}
	r.kept, r.unready = map[*object]struct{}{}, map[*allocation]struct{}{}
	if c.table.BeginCapture != nil {
		if r.capture, err = c.table.NewStream(); err != nil {
			return nil, err
		}
	}
	private := d.newStream(r.capture)
	private.calls, private.recording = newGate(), r
	private.state.retain() // f may close it
	defer func() {
		c.report(private.state.close())
		private.state.release()
	}()
	if r.capture != 0 {
		if err := c.table.BeginCapture(r.capture); err != nil {
			return nil, err
		}
	}

	wanted := false
	defer func() {
		private.calls.drain()
		if g, err = r.finish(); !wanted || err != nil {
			g.release()
			g = nil
		}
	}()
	wanted = f(private)
	return nil, nil
}

// finish ends the recording. The graph holds what was kept, even on an error.
func (r *recording) finish() (*graph, error) {
	c := r.device.ctx
	g := &graph{recorded: r.recorded}
	g.init(c, nil, g)
	g.memory = true
	if r.capture == 0 {
		return g, nil
	}
	return g, contain(func() error {
		h, err := c.table.EndCapture(r.capture)
		if err == nil {
			g.graph, g.handle = h, h
		}
		return err
	})
}

func (g *graph) destroy() error {
	defer func() {
		for o := range g.kept {
			o.release()
		}
	}()
	if g.graph == 0 {
		return nil
	}
	return g.ctx.table.DestroyGraph(g.graph)
}

// add records a command on objects that the caller holds.
func (r *recording) add(cmd command, uses []*object) error {
	if err := r.keep(uses); err != nil {
		return err
	}
	if r.capture != 0 {
		if err := cmd(r.capture); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.commands = append(r.commands, cmd)
	return nil
}

func (r *recording) keep(uses []*object) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, o := range uses {
		if o.ctx != r.device.ctx {
			return fmt.Errorf("work across devices is %w", errNotRecordable)
		}
		if _, kept := r.kept[o]; kept {
			continue
		}
		o.retain()
		r.kept[o] = struct{}{}
		if o.device != r.device {
			o.stopAwaiting() // or closing that handle would wait for this graph
		}
	}
	return nil
}

// needs has each replay wait for a's first contents.
func (r *recording) needs(a *allocation) error {
	if err := r.keep([]*object{&a.object}); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unready[a] = struct{}{}
	return nil
}

// Replay queues a graph's work, on any stream of the device that recorded it.
func (s *Stream) Replay(g *Graph) error {
	return s.call("replay", func() error {
		if g == nil || g.state == nil {
			return errNil("graph")
		}
		if g.state.ctx != s.device.ctx {
			return g.state.errNotOn("graph", s.device.ctx)
		}
		if !g.state.acquire() {
			return errClosed("graph")
		}
		runtime.KeepAlive(g)
		defer g.state.release()
		return s.replay(g.state)
	})
}

func (s *Stream) replay(g *graph) error {
	if r := s.recording; r != nil {
		if g.lent {
			return fmt.Errorf("a graph that holds a Lend is %w", errNotRecordable)
		}
		// What g keeps may now outlive its own handle too.
		if err := r.keep(slices.Collect(maps.Keys(g.kept))); err != nil {
			return err
		}
	}
	for a := range g.unready {
		if err := s.afterAllocation(a); err != nil {
			return err
		}
	}
	if g.graph != 0 && s.recording == nil {
		return s.submit(func(h driver.Stream) error { return g.ctx.table.LaunchGraph(h, g.graph) }, &g.object)
	}
	for _, cmd := range g.commands {
		if err := s.submit(cmd, &g.object); err != nil {
			return err
		}
	}
	return nil
}

// Close gives up the graph, and does not wait: replays in flight still run.
func (g *Graph) Close() error {
	if g == nil || g.state == nil {
		return nil
	}
	return g.tether.close("close graph", &g.state.object)
}
