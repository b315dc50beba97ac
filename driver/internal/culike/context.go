package culike

import (
	"runtime"
	"unsafe"

	"github.com/gantry-go/gantry/internal/dl"
)

// A frame is the memory that one goroutine's hot call needs. Frames are pooled,
// so that such calls allocate nothing, and on the heap, where C may point to them.
type frame struct {
	batch   dl.Batch
	place   int // of the call, between those that enter and leave; 0 in a new frame
	popped  uintptr
	capture int32 // a stream's state of capture
	params  params
	inline  []byte
}

// takeFrame returns a frame whose batch lacks only the call.
func (d *Device) takeFrame() *frame {
	f := d.frames.Get()
	if f.place == 0 {
		d.bracket(f)
	}
	return f
}

func (d *Device) bracket(f *frame) {
	b, saves := &f.batch, d.API.Current.Present()
	if f.place = 1; saves {
		b.Require(0)
		f.place++
	}
	b.Require(d.API.Enter.Addr, d.Context)
	b.Add(0)
	b.Add(d.API.Leave.Addr, uintptr(unsafe.Pointer(&f.popped)))
	if saves {
		b.Set(f.place+1, d.API.Leave.Addr, 0)
		b.Set(0, d.API.Current.Addr, b.FirstArg(f.place+1))
	}
}

// try calls fn in the context, and restores the thread whatever was current. The
// arguments hold no Go pointers, or only ones into f. The error is that of entering.
// Leaving fails only once the library has shut down, which is no reason to disown
// the result before it.
func (d *Device) try(f *frame, fn *function, args ...uintptr) (Status, error) {
	f.batch.Set(f.place, fn.Addr, args...)
	steps := f.batch.Run()
	switch ran := len(steps); {
	case ran > f.place:
		return Status(steps[f.place].Result()), nil
	case ran == f.place:
		return 0, d.API.Enter.Check(steps[ran-1].Result())
	}
	return 0, d.API.Current.Check(steps[0].Result())
}

// callWith is try with one error for both.
func (d *Device) callWith(f *frame, fn *function, args ...uintptr) error {
	result, err := d.try(f, fn, args...)
	if err != nil {
		return err
	}
	return fn.Check(int32(result))
}

// Call makes one call in the context, with arguments that hold no Go pointers.
func (d *Device) Call(fn *function, args ...uintptr) error {
	f := d.takeFrame()
	defer d.frames.Put(f)
	return d.callWith(f, fn, args...)
}

// poll calls a query function, whose "not ready" is no error.
func (d *Device) poll(fn *function, h uintptr) (done bool, err error) {
	f := d.takeFrame()
	defer d.frames.Put(f)
	result, err := d.try(f, fn, h)
	if err != nil || result == errNotReady {
		return false, err
	}
	return result == 0, fn.Check(int32(result))
}

// Do runs calls on a locked thread where the context is current.
func (d *Device) Do(calls func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var saved uintptr
	if d.API.Current.Present() {
		if err := d.API.Current.Call(uintptr(unsafe.Pointer(&saved))); err != nil {
			return err
		}
	}
	if err := d.API.Enter.Call(d.Context); err != nil {
		return err
	}
	if d.API.Current.Present() {
		defer d.API.Leave.Raw(saved)
	} else {
		defer func() { d.API.Leave.Raw(uintptr(unsafe.Pointer(&saved))) }()
	}
	return calls()
}

// insist is Do for calls that nobody will repeat, such as those that destroy:
// it makes a second attempt to enter the context.
func (d *Device) insist(calls func() error) error {
	entered := false
	err := d.Do(func() error {
		entered = true
		return calls()
	})
	if entered {
		return err
	}
	return d.Do(calls)
}

// destroy calls fn on the handle h.
//
//go:noinline
func (d *Device) destroy(fn *function, h uintptr) error {
	return d.insist(func() error { return fn.Call(h) })
}
