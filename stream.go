package gantry

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/autotune"
	"github.com/gantry-go/gantry/internal/command"
	"github.com/gantry-go/gantry/internal/lifetime"
	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/staging"
)

// A Stream is a queue of work on a device. Its work runs in order, and at the
// same time as that of other streams and of the program. Calls that take no
// context only queue work; they block only when the program is far ahead of the
// device.
type Stream struct {
	device *Device
	calls  *lifetime.Gate // the device's, or the recording's
	state  *streamState
	tether lifetime.Tether

	// These are set in the handles that Sequence and Do make.
	seq *sequence
	job *command.Job // of the innermost Do
}

// streamState is the part of a stream that outlives the program's handle.
type streamState struct {
	command.Queue
	staging staging.Slots
	plans   plans

	collective atomic.Bool // it has recorded a LendCollective
}

// NewStream makes a stream. The caller closes it, or else the device's Close does.
func (d *Device) NewStream() (s *Stream, err error) {
	err = d.call("new stream", func() error {
		h, err := d.ctx.Calls.NewStream()
		if err != nil {
			return err
		}
		s = d.newStream(h)
		s.handOut()
		return nil
	})
	return s, err
}

// newStream wraps h, which is zero in a recording that the driver knows nothing of.
func (d *Device) newStream(h driver.Stream) *Stream {
	st := new(streamState)
	st.Init(&d.ctx.Context, &d.owner, h)
	st.staging.Init(&d.ctx.staging, st.Line)
	return &Stream{device: d, calls: d.calls, state: st}
}

// handOut makes s the program's.
func (s *Stream) handOut() { s.tether.HandOut(&s.state.Object, driver.Stream(0)) }

// Device returns the handle that the stream was made through.
func (s *Stream) Device() *Device {
	if s == nil {
		return nil
	}
	return s.device
}

func (s *Stream) context() *deviceContext { return s.Device().context() }

// admit lets a call through the stream's gate, which it must then leave.
func (s *Stream) admit() error { return s.admitUnless(s.refusal(false)) }

func (s *Stream) admitUnless(refusal error) error {
	if refusal != nil {
		return refusal
	}
	if !s.calls.Enter() {
		return errClosed("stream")
	}
	return nil
}

// call runs f as one call on the stream.
func (s *Stream) call(op string, f func(*command.Call) error) error {
	return s.callUnless(s.refusal(false), op, f)
}

func (s *Stream) callUnless(refusal error, op string, f func(*command.Call) error) error {
	if err := s.admitUnless(refusal); err != nil {
		return s.note(opError(op, s.context(), err))
	}
	defer s.calls.Leave()
	c, open := s.state.Begin()
	defer c.End()
	if !open {
		return s.note(opError(op, s.device.ctx, errClosed("stream")))
	}
	c.For(s.job)
	return s.note(opError(op, s.device.ctx, f(c)))
}

// callLive is call for what cannot be recorded.
func (s *Stream) callLive(op string, f func(*command.Call) error) error {
	return s.call(op, func(c *command.Call) error {
		if s.state.Records() {
			return command.ErrNotRecordable
		}
		return f(c)
	})
}

// callWaiting is callLive for what may wait.
func (s *Stream) callWaiting(ctx context.Context, op string, f func(*command.Call) error) error {
	return s.callLive(op, func(c *command.Call) error {
		if err := usable(ctx); err != nil {
			return err
		}
		c.Within(ctx)
		return f(c)
	})
}

// callback runs a function of the program's, whose error is that of the call.
func (s *Stream) callback(f func() error) error {
	return s.note(reentry.Callback(&s.device.ctx.Callbacks, f))
}

// Sync waits for all the work queued so far. If a Go kernel in that work
// failed, it returns a [*FaultError], once.
func (s *Stream) Sync(ctx context.Context) error {
	return s.callWaiting(ctx, "sync", func(c *command.Call) error { return c.Sync(ctx) })
}

// Discard drops the work that is queued, as far as the device can, and waits for what
// is left. On CUDA and the host, Go kernels that have not started do not run, and one
// that has may end early. On Vulkan, kernels that have not been submitted do not run.
// All else still runs: other kernels, copies and fills. Faults that no wait has returned
// are forgotten, and the stream is then as new.
//
// On the handle of a [Stream.Do] it drops only that handle's kernels, even after an error.
//
// ctx limits only the wait: the work is dropped even if ctx has ended. Those who
// were waiting for the work, or for an event after it, get [ErrDiscarded].
func (s *Stream) Discard(ctx context.Context) error {
	return s.callUnless(s.refusal(true), "discard", func(c *command.Call) error {
		switch {
		case s.state.Records():
			return command.ErrNotRecordable
		case ctx == nil:
			return errNilContext
		}
		return c.Discard(ctx)
	})
}

// Close gives up the stream, and does not wait: the work on it still runs. A
// [*FaultError] that no wait has returned comes from the device's Close.
func (s *Stream) Close() error {
	if s.context() == nil {
		return nil
	}
	return s.note(opError("close stream", s.device.ctx, s.root().tether.Close(&s.state.Object)))
}

// Fastest returns the index of the quickest of several ways to queue the same work on
// s, such as launches with different group sizes. The first call for a name runs each
// way many times and waits for it, so the work must be safe to repeat, and what it writes
// is then of no use. A way that returns an error at once is left out.
//
// The winner is remembered for the name, the number of ways, the model of the device, its
// driver and their Traits: by the runtime, and in the cache on disk. Later calls run nothing.
// Put in the name whatever else the winner depends on, such as a rough size.
func (s *Stream) Fastest(ctx context.Context, name string, ways ...func() error) (winner int, err error) {
	const op = "find the fastest way"
	if err := s.admit(); err != nil {
		return 0, s.note(opError(op, s.context(), err))
	}
	c := s.context()
	s.calls.Leave()
	switch err = usable(ctx); {
	case err != nil:
	case len(ways) == 0 || slices.ContainsFunc(ways, func(way func() error) bool { return way == nil }):
		err = errors.New("there is no way to time, or one is nil")
	default:
		race := autotune.Race{Ways: ways, Now: time.Now, Wait: func() error { return s.Sync(ctx) }}
		winner, err = c.rt.winners.Winner(ctx, c.rt.compiler.Cache, c.model(), name, race)
	}
	if err != nil {
		return 0, s.note(opError(op+" of "+name, c, err))
	}
	return winner, nil
}

// KnownFastest returns what [Stream.Fastest] has found for a name and that many ways, in this
// runtime or in a program that left it in the cache. It runs nothing and never waits for the
// device, so it may be used inside Record. Only its first call for a name allocates or reads the disk.
func (d *Device) KnownFastest(name string, ways int) (winner int, known bool) {
	c := d.context()
	if c == nil {
		return 0, false
	}
	return c.rt.winners.Known(c.rt.compiler.Cache, c.model(), name, ways)
}

func (c *deviceContext) model() autotune.Device {
	return autotune.Device{Driver: c.info.Driver, Model: c.info.Name, Version: c.info.DriverVersion, Traits: c.info.Traits}
}
