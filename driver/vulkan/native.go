package vulkan

import (
	"cmp"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// lending lets one thread at a time borrow a device's queues. Two that took
// several each could deadlock, since streams' order is not that of their queues.
type lending struct {
	mu     sync.Mutex
	thread atomic.Uintptr // that holds mu
}

// lend gives f the stream's queue. Other threads go on recording, and their work
// is submitted when f has returned.
func (d *device) lend(h driver.Stream, f func() error) (err error) {
	s := d.streams.Get(h)
	if s == nil {
		return native.Stale("stream")
	}
	s.mu.Lock()
	captures := s.graph != nil
	s.mu.Unlock()
	if captures {
		return errs.Errorf("%w: what is submitted to a Vulkan queue cannot be recorded", errors.ErrUnsupported)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	self, q := dl.Thread(), s.queue
	if l := &d.lending; l.thread.Load() != self {
		defer slim.Hold(&l.mu)()
		l.thread.Store(self)
		defer l.thread.Store(0)
	}
	lendTo := func(thread uintptr) uintptr {
		defer slim.Hold(&q.mu)()
		return q.borrower.Swap(thread)
	}
	defer lendTo(lendTo(self))
	if err := s.flush(); err != nil {
		return err
	}
	// The stream's next point follows all that f has submitted.
	defer func() { err = cmp.Or(err, s.change(func() error { return s.add(nil) })) }()
	return f()
}

func (d *device) nativeDevice() (driver.NativeDevice, error) {
	return driver.NativeDevice{
		API: name, Platform: uintptr(d.api.native), Context: uintptr(d.native), Device: uintptr(d.physical), QueueFamily: int(d.family),
	}, nil
}

// nativeHandle gives an event as its timeline semaphore, with its value for an offset.
func (d *device) nativeHandle(o driver.Object) (h uintptr, offset int, err error) {
	switch o := o.(type) {
	case driver.Stream:
		if s := d.streams.Get(o); s != nil {
			return uintptr(s.queue.native), 0, nil
		}
	case driver.Event:
		if e := d.events.Get(o); e != nil && e.fence != 0 {
			return uintptr(e.fence), 0, nil
		} else if e != nil { // a borrower that waited for a run still held would block its queue
			return uintptr(e.line.semaphore), int(e.value), d.awaitSubmit(e.point)
		}
	case driver.Buffer:
		if b := d.buffers.Get(o); b != nil {
			return uintptr(b.block.native), b.offset, nil
		}
	default:
		return 0, 0, errs.Errorf("%w: a %T has no native handle", errors.ErrUnsupported, o)
	}
	return 0, 0, native.Stale("object")
}
