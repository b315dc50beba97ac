package gantry

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/gantry-go/gantry/internal/command"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/lifetime"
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
	handles []nativeHandle // the stream's is the first
	few     [4]nativeHandle
	over    atomic.Bool
}

type nativeHandle struct {
	of     *lifetime.Object
	handle uintptr
	offset int
}

// Lend calls f with the stream's native handles, so that it can queue work of
// another library there, in order with Gantry's. Inside f the goroutine is
// locked to its thread and the context is current. uses lists what that work
// uses, which then stays alive until the work ends. Lend returns f's error.
func (s *Stream) Lend(f func(Native) error, uses ...Resource) error {
	return s.lendFor(f, uses, false)
}

// LendCollective is Lend for work on s that ends only when other devices or
// processes do their part, as NCCL's does. While it is in flight, also in a graph,
// the device's frees are put off: one would wait for that work, and meanwhile
// keep the program from queueing what the others are waiting for.
func (s *Stream) LendCollective(f func(Native) error, uses ...Resource) error {
	return s.lendFor(f, uses, true)
}

// collectively runs enqueue, which queues c's work, while no free is under way.
func (s *Stream) collectively(c *command.Call, enqueue func() error) error {
	if s.state.Records() {
		s.state.collective.Store(true)
		return enqueue()
	}
	frees := &s.device.ctx.Background
	frees.BeginCollective()
	defer func() { frees.EndCollective(c.Last()) }()
	return enqueue()
}

func (s *Stream) lendFor(f func(Native) error, uses []Resource, collective bool) error {
	var result error
	err := s.call("lend", func(c *command.Call) error {
		if f == nil {
			return errNil("function")
		}
		if err := s.state.CanLend(); err != nil {
			return err
		}
		lent := append(make([]resource, 0, 4), s.resource())
		for i, use := range uses {
			r, err := s.useResource(c, use)
			if err != nil {
				return errs.Errorf("resource %d: %w", i+1, err)
			}
			lent = append(lent, r)
		}
		enqueue := func() error {
			return s.lend(c, lent, func(n Native) error {
				result = s.callback(func() error { return f(n) })
				return result
			})
		}
		if collective {
			return s.collectively(c, enqueue)
		}
		return enqueue()
	})
	return cmp.Or(result, err)
}

// useResource has a call hold a resource of the stream's device.
func (s *Stream) useResource(c *command.Call, use Resource) (resource, error) {
	defer runtime.KeepAlive(use)
	r, err := resolveResource(use)
	switch {
	case err != nil || r.object == &s.state.Object:
	case r.view != nil:
		err = s.use(c, r.view)
	case r.ctx != s.device.ctx:
		err = errNotOn("resource", r.object, r.ctx, s.device.ctx)
	case !c.Hold(r.object):
		err = errClosed("resource")
	}
	return r, err
}

// lend lends the resources, of which the stream is the first.
func (s *Stream) lend(c *command.Call, lent []resource, f func(Native) error) (err error) {
	l := &loan{ctx: s.device.ctx}
	l.handles = l.few[:0]
	defer l.over.Store(true)
	if l.device, err = l.ctx.Calls.NativeDevice(); err != nil {
		return err
	}
	work := &command.Loan{Borrower: func() error { return f(Native{l}) }}
	for _, r := range lent {
		h := nativeHandle{of: r.object}
		if r.object.Handle != nil {
			if h.handle, h.offset, err = l.ctx.Calls.Native(r.object.Handle); err != nil {
				return err
			}
			r.object.Expose(h.handle)
		}
		l.handles = append(l.handles, h)
		if r.queue != nil {
			work.Streams = append(work.Streams, r.queue)
		}
	}
	l.stream = l.handles[0].handle
	return c.Enqueue(&command.Command{Kind: command.Lend, Loan: work})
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
	of, err := resolveResource(r)
	if err != nil {
		return 0, 0, opError(op, n.loan.ctx, err)
	}
	i := slices.IndexFunc(n.loan.handles, func(h nativeHandle) bool { return h.of == of.object })
	if i < 0 {
		return 0, 0, opError(op, n.loan.ctx, errors.New("the resource is not among the uses that Lend was given"))
	}
	lent := n.loan.handles[i]
	if of.view != nil {
		lent.offset += of.view.offset
	}
	return lent.handle, lent.offset, nil
}

// A Resource is what has a native handle: a [*Buffer], an [*Event], a [*Stream],
// or a [*Program] from ImportProgram.
type Resource interface {
	resource() resource
}

type resource struct {
	kind   string
	object *lifetime.Object // nil if there is none
	ctx    *deviceContext
	view   *view          // of a buffer
	queue  *command.Queue // of a stream
}

func (b *Buffer[T]) resource() resource {
	if b == nil || b.view.alloc == nil {
		return resource{kind: "buffer"}
	}
	return resource{object: &b.view.alloc.Object, ctx: b.view.alloc.device.ctx, view: &b.view}
}

func (e *Event) resource() resource {
	if e == nil || e.state == nil {
		return resource{kind: "event"}
	}
	return resource{object: &e.state.Object, ctx: e.device.ctx}
}

func (s *Stream) resource() resource {
	if s.context() == nil {
		return resource{kind: "stream"}
	}
	return resource{object: &s.state.Object, ctx: s.device.ctx, queue: &s.state.Queue}
}

func (p *Program) resource() resource {
	if p == nil || p.imported == nil {
		return resource{kind: "program"}
	}
	return resource{object: &p.imported.Object, ctx: p.imported.ctx}
}

func resolveResource(from Resource) (r resource, err error) {
	if from == nil {
		return r, errNil("resource")
	}
	switch r = from.resource(); {
	case r.kind == "program":
		err = errors.New("only a program from ImportProgram has a native handle")
	case r.object == nil:
		err = errNil(r.kind)
	case r.view != nil:
		err = r.view.check()
	}
	return r, err
}
