package levelzero

import (
	"errors"
	"runtime"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// lend keeps other threads off the list while f runs. f itself may go on using
// the stream through Gantry.
func (d *device) lend(h driver.Stream, f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s, err := d.enter(h)
	if err != nil {
		return err
	}
	if s.unordered {
		err = s.batch.Call(&d.ze.CommandListAppendBarrier, uintptr(s.native), 0, 0, 0)
	}
	outer := s.borrower
	s.borrower = dl.Thread()
	s.mu.Unlock()

	defer func() {
		defer slim.Hold(&s.mu)()
		s.borrower = outer
		s.claim()
		s.returned.Broadcast()
	}()
	if err != nil {
		return err
	}
	return f()
}

func (d *device) nativeDevice() (driver.NativeDevice, error) {
	return driver.NativeDevice{API: name, Platform: uintptr(d.gpu.driver), Context: uintptr(d.context), Device: uintptr(d.gpu.native)}, nil
}

func (d *device) native(o driver.Object) (h uintptr, offset int, err error) {
	switch o := o.(type) {
	case driver.Stream:
		h = handleOf(d.streams.Get(o), func(s *stream) zeList { return s.native })
	case driver.Event:
		h = handleOf(d.events.Get(o), func(e *event) zeEvent { return e.native })
	case driver.Buffer:
		h = handleOf(d.buffers.Get(o), func(b *buffer) zePointer { return b.native })
	case driver.Module:
		h = handleOf(d.modules.Get(o), func(m *module) zeModule { return m.native })
	default:
		return 0, 0, errs.Errorf("%w: a %T has no native handle", errors.ErrUnsupported, o)
	}
	if h == 0 {
		return 0, 0, native.Stale("object")
	}
	return h, 0, nil
}

func handleOf[T any, H ~uintptr](object *T, native func(*T) H) uintptr {
	if object == nil {
		return 0
	}
	return uintptr(native(object))
}
