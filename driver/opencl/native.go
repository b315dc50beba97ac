package opencl

import (
	"runtime"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
)

// lend has no context to make current. It starts what f queued, even if f panics.
func (d *device) lend(h driver.Stream, f func() error) (err error) {
	s := d.streams.Get(h)
	if s == nil {
		return native.Stale("stream")
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s.tail.lend(1)
	s.dropTail()
	defer func() {
		s.tail.lend(-1)
		if failed := s.start(); failed != nil {
			err = errs.Join(err, failed)
		}
	}()
	return f()
}

func (d *device) nativeDevice() (driver.NativeDevice, error) {
	return driver.NativeDevice{API: apiName, Platform: uintptr(d.id), Context: uintptr(d.context), Device: uintptr(d.device)}, nil
}

func (d *device) native(object driver.Object) (h uintptr, offset int, err error) {
	switch o := object.(type) {
	case driver.Stream:
		if s := d.streams.Get(o); s != nil {
			return uintptr(s.id), 0, nil
		}
	case driver.Event:
		if e := d.events.Get(o); e != nil {
			return uintptr(e.id), 0, nil
		}
	case driver.Buffer:
		if b := d.buffers.Get(o); b != nil {
			return uintptr(b.id), 0, nil
		}
	case driver.Module:
		if m := d.modules.Get(o); m != nil {
			return uintptr(m.id), 0, nil
		}
	}
	return 0, 0, native.Stale("object")
}
