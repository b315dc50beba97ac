package gantry

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
)

// A Stream is a queue of work on a device. Its work runs in order, and at the
// same time as that of other streams and of the program. Calls that take no
// context only queue work; they block only when thousands are ahead of them.
type Stream struct {
	device    *Device
	calls     *gate // the device's, or the recording's
	state     *streamState
	tether    tether
	recording *recording // set in the stream that Record makes
}

// streamState is the part of a stream that outlives the program's handle.
type streamState struct {
	object
	line     timeline
	staging  stagingSlots
	holdings holdings
	plans    plans
	writing  claim // for an inline Write

	pacedAt atomic.Uint64
	pacer   atomic.Pointer[marker]
}

// NewStream makes a stream. The caller closes it, or else the device's Close does.
func (d *Device) NewStream() (s *Stream, err error) {
	err = d.call("new stream", func() error {
		h, err := d.ctx.table.NewStream()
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
	st := &streamState{staging: newStagingSlots()}
	st.line.ctx, st.line.stream, st.line.owner = d.ctx, h, &st.object
	st.line.wake = make(chan struct{}, 1)
	st.timeline, st.holdings.line = &st.line, &st.line
	st.init(d.ctx, h, destroyFunc(func() error {
		d.mu.Lock()
		delete(d.streams, &st.line)
		d.mu.Unlock()
		st.holdings.giveUpAll()
		if m := st.pacer.Load(); m != nil {
			st.line.destroyMarker(*m)
		}
		if h == 0 {
			return nil
		}
		d.keepUnseenFault(h)
		return d.ctx.table.DestroyStream(h)
	}))
	return &Stream{device: d, calls: d.calls, state: st}
}

// keepUnseenFault hands d's Close a fault that no wait on the stream has returned.
func (d *Device) keepUnseenFault(h driver.Stream) {
	c := d.ctx
	if c.table.Fault == nil {
		return
	}
	if fault := contain(func() error { return c.table.Fault(h) }); fault != nil {
		c.rt.env.Logger.Error("gantry: nothing waited for a fault", "device", c.info.Selector, "error", fault)
		d.faults.add(fmt.Errorf("a stream was closed with no wait after this: %w", fault))
	}
}

// handOut makes s the program's.
func (s *Stream) handOut() {
	d := s.device
	d.mu.Lock()
	d.streams[&s.state.line] = struct{}{}
	d.mu.Unlock()
	s.state.giveTo(d)
	s.tether.tie(&s.state.object)
}

// Device returns the handle that the stream was made through.
func (s *Stream) Device() *Device {
	if s == nil {
		return nil
	}
	return s.device
}

func (s *Stream) context() *deviceContext { return s.Device().context() }

// admit lets a call through the stream's gate, which it must then leave.
func (s *Stream) admit() error {
	if s.context() == nil {
		return errNil("stream")
	}
	if !s.calls.enter() {
		return errClosed("stream")
	}
	return nil
}

// enter is admit with a reference on the stream, for a call that must then leave.
func (s *Stream) enter() error {
	if err := s.admit(); err != nil {
		return err
	}
	if !s.state.acquire() {
		s.calls.leave()
		return errClosed("stream")
	}
	return nil
}

func (s *Stream) leave() {
	s.state.release()
	s.calls.leave()
}

// call runs f as one call on the stream.
func (s *Stream) call(op string, f func() error) error {
	if err := s.enter(); err != nil {
		return opError(op, s.context(), err)
	}
	defer s.leave()
	return opError(op, s.device.ctx, f())
}

// callLive is call for what cannot be recorded.
func (s *Stream) callLive(op string, f func() error) error {
	return s.call(op, func() error {
		if s.recording != nil {
			return errNotRecordable
		}
		return f()
	})
}

// callWaiting is callLive for what may wait.
func (s *Stream) callWaiting(ctx context.Context, op string, f func() error) error {
	return s.callLive(op, func() error {
		if err := usable(ctx); err != nil {
			return err
		}
		return f()
	})
}

// queue makes a driver call that queues work on the objects, which the caller
// holds. A call that fails may have queued a part, so it counts too.
func (s *Stream) queue(call func() error, uses ...*object) error {
	return s.queueAt(new(point), call, uses...)
}

// queueAt is queue that notes the work's place in *p, even if call panics.
func (s *Stream) queueAt(p *point, call func() error, uses ...*object) error {
	defer func() {
		*p = s.state.line.stamp()
		for _, o := range uses {
			o.usedAt(*p)
		}
	}()
	return call()
}

// submit queues a command, or records it.
func (s *Stream) submit(cmd command, uses ...*object) error {
	if s.recording != nil {
		return s.recording.add(cmd, uses)
	}
	if err := s.queue(func() error { return cmd(s.state.line.stream) }, uses...); err != nil {
		return err
	}
	s.state.pace()
	return nil
}

// paceWindow is how much work may be queued between two looks at the device.
const paceWindow = 4096

// pace holds back a program that is more than two windows ahead of the device,
// because most drivers would queue work until memory ran out.
func (st *streamState) pace() {
	t := &st.line
	queued, last := t.queued.Load(), st.pacedAt.Load()
	if queued < max(last, t.ended.Load())+paceWindow || !st.pacedAt.CompareAndSwap(last, queued) {
		return
	}
	m, err := t.mark(false)
	if err == nil {
		if earlier := st.pacer.Swap(&m); earlier != nil {
			err = t.waitMarker(context.Background(), *earlier)
		}
	}
	// The caller's own work was queued, so this is for the next wait to report.
	if err != nil {
		t.fail(err)
	}
}

// Sync waits for all the work queued so far. If a Go kernel in that work
// failed, it returns a [*FaultError], once.
func (s *Stream) Sync(ctx context.Context) error {
	return s.callWaiting(ctx, "sync", func() error { return s.sync(ctx) })
}

func (s *Stream) sync(ctx context.Context) error {
	if s.state.line.strangers.Load() > 0 {
		s.state.line.stamp()
	}
	return s.outcome(s.state.line.wait(ctx))
}

// outcome is the result of a wait, given what the waiting itself returned.
func (s *Stream) outcome(err error) error {
	t := &s.state.line
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if failure := t.takeFailure(); failure != nil {
		return failure
	}
	if fault := t.ctx.table.Fault; err == nil && fault != nil {
		return fault(t.stream)
	}
	return err
}

// Close gives up the stream, and does not wait: the work on it still runs. A
// [*FaultError] that no wait has returned comes from the device's Close.
func (s *Stream) Close() error {
	if s.context() == nil {
		return nil
	}
	return s.tether.close("close stream", &s.state.object)
}
