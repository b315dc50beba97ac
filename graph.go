package gantry

import (
	"cmp"
	"errors"
	"reflect"
	"runtime"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/command"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/lifetime"
)

// A Graph is recorded work that can be replayed many times. It keeps the
// buffers and programs that it uses alive, even after they are closed. It
// belongs to the Device of the stream that recorded it.
type Graph struct {
	device *Device
	state  *command.Graph
	tether lifetime.Tether

	collective bool // it holds a LendCollective
}

// Record calls f with a private stream, and returns the work that f queued
// there as a graph. None of it runs until [Stream.Replay]. Launch, Fill, Copy
// and Replay can be recorded, as can an Alloc of [Scratch], and on CUDA and HIP 6
// Lend too; arguments are frozen until [Graph.SetArg] or [Rebind]. What f queues on any
// other stream, s included, is not recorded and runs as usual. If f fails, Record
// returns its error and no graph.
func (s *Stream) Record(f func(*Stream) error) (g *Graph, err error) {
	var result error
	err = s.callLive("record", func(*command.Call) error {
		if f == nil {
			return errNil("function")
		}
		var recorder *streamState
		state, err := s.device.record(func(private *Stream) bool {
			recorder = private.state
			result = s.callback(func() error { return f(private) })
			return result == nil
		})
		if state != nil {
			g = &Graph{device: s.device, state: state, collective: recorder.collective.Load()}
			g.tether.HandOut(&state.Object, driver.Graph(0))
		}
		return err
	})
	if result != nil {
		return nil, result
	}
	return g, err
}

// record returns the graph of what f queues, or nil if f gives up.
func (d *Device) record(f func(*Stream) bool) (_ *command.Graph, err error) {
	var capture driver.Stream
	if d.ctx.Calls.BeginCapture != nil {
		if capture, err = d.ctx.Calls.NewStream(); err != nil {
			return nil, err
		}
	}
	private := d.newStream(capture)
	private.calls = lifetime.NewGate()
	private.state.Retain() // f may close it
	defer private.state.Release()
	defer private.state.Discard()
	return private.state.Record(func() bool {
		defer private.calls.Drain()
		return f(private)
	})
}

// graphMemory returns scratch memory that the graph of s, a recording, will own.
// The allocation has a lease on a block, and so a lifetime of its own.
func (s *Stream) graphMemory(size int, pinned bool) (*allocation, error) {
	a := &allocation{device: s.device, pinned: pinned, onDevice: !pinned}
	err := s.state.LeaseScratch(&a.Memory, size, pinned, func() (*lifetime.Object, error) {
		block, _, err := s.newAllocation(size, pinned)
		if err != nil {
			return nil, err
		}
		return &block.Object, nil
	})
	a.buffer, _ = a.Handle.(driver.Buffer)
	return a, err
}

// Replay queues a graph's work, on any stream of the device that recorded it. No
// other goroutine's work on the stream lands inside it. A graph with [Scratch]
// memory runs after its earlier replays, on whichever streams they are.
func (s *Stream) Replay(g *Graph) error {
	return s.call("replay", func(c *command.Call) error {
		if g == nil || g.state == nil {
			return errNil("graph")
		}
		defer runtime.KeepAlive(g)
		if g.device.ctx != s.device.ctx {
			return errNotOn("graph", &g.state.Object, g.device.ctx, s.device.ctx)
		}
		if !c.Hold(&g.state.Object) {
			return errClosed("graph")
		}
		if err := g.state.Check(); err != nil {
			return err
		}
		enqueue := func() error { return c.Replay(g.state) }
		if g.collective && !s.state.Records() {
			return s.collectively(c, enqueue)
		}
		return enqueue()
	})
}

// SetArg gives an argument of a recorded launch a new value, for the replays that are
// queued from now on. Both are counted from 0: the launches in the order of the
// recording, and the arguments as Launch took them. The value has the type that was
// recorded, and may be a [*Buffer] of any length, which the graph keeps alive until it
// is replaced.
func (g *Graph) SetArg(launch, arg int, value any) error {
	return g.change("set argument", func() error {
		to := command.Argument{Type: reflect.TypeOf(value)}
		switch {
		case to.Type == nil:
		case bufferElem(to.Type) != nil:
			return g.withBuffer((*Buffer[byte])(pointerIn(&value)).asView(), func(v driver.View, m *command.Memory) error {
				to.View, to.Memory = v, m
				return g.state.SetArg(launch, arg, to)
			})
		case plain(to.Type):
			to.Bytes = unsafe.Slice((*byte)(pointerIn(&value)), to.Type.Size())
		}
		return g.state.SetArg(launch, arg, to)
	})
}

// Rebind makes the replays that are queued from now on use a buffer of the same
// length in place of one that g was recorded with, in every Launch, Fill and Copy,
// and also where that was a part of it. recorded is always the buffer of the
// recording, even after an earlier Rebind, and may be closed. The graph keeps now
// alive until it is replaced.
func Rebind[T any](g *Graph, recorded, now *Buffer[T]) error {
	return g.change("rebind", func() error {
		old := recorded.asView()
		switch {
		case old == nil || old.alloc == nil || old.err != nil:
			return old.check()
		case old.alloc.device.ctx != g.device.ctx:
			return errOtherDevice("recorded buffer", old.alloc.device.ctx, g.device.ctx)
		case old.alloc.scratchOf != nil:
			return errScratchInChange
		}
		return g.withBuffer(now.asView(), func(v driver.View, m *command.Memory) error {
			if now.Len() != old.len {
				return errs.Errorf("length mismatch: the recorded buffer has %d elements and the new one %d", old.len, now.Len())
			}
			return g.state.Rebind(old.all(), &old.alloc.Object, v, m)
		})
	})
}

var errScratchInChange = errors.New("a Scratch buffer belongs to its stream, and cannot be changed in a graph")

// change runs f as one call on the graph.
func (g *Graph) change(op string, f func() error) error {
	if g == nil || g.state == nil {
		return opError(op, nil, errNil("graph"))
	}
	defer runtime.KeepAlive(g)
	return g.device.call(op, func() error {
		if !g.state.Acquire() {
			return errClosed("graph")
		}
		defer g.state.Release()
		return f()
	})
}

// withBuffer runs f with a reference on a buffer that the graph can take.
func (g *Graph) withBuffer(v *view, f func(driver.View, *command.Memory) error) error {
	if err := v.check(); err != nil {
		return err
	}
	defer runtime.KeepAlive(v.whole)
	switch a := v.alloc; {
	case a.device.ctx != g.device.ctx:
		return errNotOn("buffer", &a.Object, a.device.ctx, g.device.ctx)
	case a.scratchOf != nil:
		return errScratchInChange
	case !a.Acquire():
		return errClosed("buffer")
	}
	defer v.alloc.Release()
	return f(v.all(), &v.alloc.Memory)
}

// An origin is what a recorded launch was checked against.
type origin struct {
	kernel *loadedKernel
	sig    *signature
	device *DeviceInfo
}

// Takes implements command.Origin.
func (o *origin) Takes(arg int, t reflect.Type) error {
	if arg < 0 || arg >= len(o.sig.args) {
		return errs.Errorf("there is no argument %d: the launch of %s has %d, counted from 0", arg, o.kernel.name, len(o.sig.args))
	}
	switch a := &o.sig.args[arg]; {
	case a.kind == driver.ArgLocal:
		return errs.Errorf("changing the local memory of %s is %w", o.kernel.name, errors.ErrUnsupported)
	case a.typ != t:
		return errs.Errorf("%s was recorded with %s there, and was given a %v", o.kernel.name, a, t)
	}
	return nil
}

// Serves implements command.Origin.
func (o *origin) Serves(l *driver.Launch) error {
	sizer := o.kernel.module.Sizer
	if sizer == nil {
		return nil
	}
	shared, err := sizer.Choose(l, orUnlimited(o.device.LocalMemory))
	if shared != o.kernel.shape.Shared {
		return cmp.Or(err, errs.Errorf("%w: the new arguments of %s change the size of its shared memory; record the graph again", errors.ErrUnsupported, o.kernel.name))
	}
	return err
}

// Close gives up the graph, and does not wait: replays in flight still run.
func (g *Graph) Close() error {
	if g == nil || g.state == nil {
		return nil
	}
	return opError("close graph", g.device.ctx, g.tether.Close(&g.state.Object))
}
