package gantry

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
)

// Native gives the native handles of a [Stream.Lend], until its function returns.
// They stay their owners': the borrower must not destroy one.
type Native struct {
	loan *loan
}

type loan struct {
	ctx     *deviceContext
	device  NativeDevice
	stream  uintptr
	handles map[*object]nativeHandle
	over    atomic.Bool
}

type nativeHandle struct {
	handle uintptr
	offset int
}

// Lend calls f with the stream's native handles, so that it can queue work of
// another library there, in order with Gantry's. Inside f the goroutine is
// locked to its thread and the context is current. uses lists what that work
// uses, which then stays alive until the work ends. Lend returns f's error.
func (s *Stream) Lend(f func(Native) error, uses ...Resource) error {
	var result error
	err := s.call("lend", func() error {
		if f == nil {
			return errNil("function")
		}
		if s.recording != nil && s.recording.capture == 0 {
			return fmt.Errorf("on this driver it is %w", errNotRecordable)
		}
		var held []*object
		defer func() {
			for _, o := range held {
				o.release()
			}
		}()
		for i, r := range uses {
			o, err := s.useResource(r)
			if err != nil {
				return fmt.Errorf("resource %d: %w", i+1, err)
			}
			if o != nil {
				held = append(held, o)
			}
		}
		return s.lend(held, func(n Native) error {
			result = callUser(&s.device.ctx.callbacks, func() error { return f(n) })
			return result
		})
	})
	if result != nil {
		return result
	}
	return err
}

// useResource acquires r. It returns nil for the stream itself, which is held.
func (s *Stream) useResource(r Resource) (*object, error) {
	defer runtime.KeepAlive(r)
	o, v, err := resolveResource(r)
	switch {
	case err != nil || o == &s.state.object:
		return nil, err
	case v != nil:
		return o, s.use(v)
	case o.ctx != s.device.ctx:
		return nil, o.errNotOn("resource", s.device.ctx)
	case !o.acquire():
		return nil, errClosed("resource")
	}
	return o, nil
}

func (s *Stream) lend(held []*object, f func(Native) error) error {
	c := s.device.ctx
	l := &loan{ctx: c, handles: map[*object]nativeHandle{}}
	defer l.over.Store(true)
	var err error
	if l.device, err = c.table.NativeDevice(); err != nil {
		return err
	}
	all := append([]*object{&s.state.object}, held...)
	for _, o := range all {
		var h nativeHandle
		if o.handle != nil {
			if h.handle, h.offset, err = c.table.Native(o.handle); err != nil {
				return err
			}
			o.expose(h.handle)
		}
		l.handles[o] = h
	}
	l.stream = l.handles[&s.state.object].handle

	call := func() error { return c.lendStreams(streamsOf(all), func() error { return f(Native{l}) }) }
	if r := s.recording; r != nil {
		if err := r.keep(held); err != nil {
			return err
		}
		r.mu.Lock()
		r.lent = true
		r.mu.Unlock()
		return call()
	}

	for _, o := range all {
		if t := o.timeline; t != nil {
			t.strangers.Add(1)
			defer t.strangers.Add(-1)
		}
	}
	// f may queue work on another stream that it was lent, too.
	defer func() {
		for _, other := range held {
			if other.timeline != nil {
				p := other.timeline.stamp()
				for _, o := range held {
					o.usedAt(p)
				}
			}
		}
	}()
	return s.queue(call, held...)
}

// streamsOf lists the streams among the objects, always in the same order,
// because a driver may keep other threads off a stream that it has lent.
func streamsOf(objects []*object) (streams []driver.Stream) {
	for _, o := range objects {
		if o.timeline != nil {
			streams = append(streams, o.timeline.stream)
		}
	}
	slices.Sort(streams)
	return slices.Compact(streams)
}

func (c *deviceContext) lendStreams(streams []driver.Stream, f func() error) error {
	if len(streams) == 0 {
		return f()
	}
	return c.table.Lend(streams[0], func() error { return c.lendStreams(streams[1:], f) })
}

func (n Native) valid() bool { return n.loan != nil && !n.loan.over.Load() }

// Device returns the device's native handles, or zeros after the Lend.
func (n Native) Device() NativeDevice {
	if !n.valid() {
		return NativeDevice{}
	}
	return n.loan.device
}

// Stream returns the native stream or queue, or 0 after the Lend.
func (n Native) Stream() uintptr {
	if !n.valid() {
		return 0
	}
	return n.loan.stream
}

// Handle returns the native handle of one of the Lend's uses, or of a view of
// one. A buffer's elements begin offset bytes after h. An empty buffer's h is 0.
func (n Native) Handle(r Resource) (h uintptr, offset int, err error) {
	const op = "native handle"
	if !n.valid() {
		return 0, 0, opError(op, nil, errors.New("this Native is not valid: its Lend has returned"))
	}
	o, v, err := resolveResource(r)
	if err != nil {
		return 0, 0, opError(op, n.loan.ctx, err)
	}
	lent, ok := n.loan.handles[o]
	if !ok {
		return 0, 0, opError(op, n.loan.ctx, errors.New("the resource is not among the uses that Lend was given"))
	}
	if v != nil {
		lent.offset += v.offset
	}
	return lent.handle, lent.offset, nil
}
