package opencl

import (
	"unsafe"

	"github.com/gantry-go/gantry/internal/dl"
)

// A function is a call that knows its name, for errors.
type function struct {
	addr dl.Func
	name string

	// alone, if it is set, is a library that takes one call at a time.
	alone *dl.Library
}

// raw returns whatever the function does.
//
//go:uintptrescapes
func (f *function) raw(args ...uintptr) (result uintptr) {
	if f.alone == nil {
		return f.addr.Call(args...)
	}
	f.alone.Exclusive(func() { result = f.addr.Call(args...) })
	return result
}

// check turns the function's status into an error.
func (f *function) check(code status) error {
	if code == success {
		return nil
	}
	return &callError{f.name, code}
}

// call calls a function that returns its status.
//
//go:uintptrescapes
func (f *function) call(args ...uintptr) error { return f.check(status(f.raw(args...))) }

// create calls a function that returns an object, and its status through one
// more argument.
//
//go:uintptrescapes
func (f *function) create(args ...uintptr) (uintptr, error) {
	fr := new(frame)
	object := f.raw(append(append(fr.args[:0], args...), uintptr(unsafe.Pointer(&fr.status)))...)
	if object == 0 && fr.status == success {
		fr.status = outOfResources
	}
	if err := f.check(fr.status); err != nil {
		return 0, err
	}
	return object, nil
}

// A frame is reusable memory for a call to point to. It always lies on the heap,
// where addresses hold still.
type frame struct {
	batch         dl.Batch
	args          [10]uintptr
	object, event uintptr
	status        status
	global, local [3]uintptr
}

// call is function.call for the hot paths. It allocates nothing, and keeps
// nothing alive but the frame.
func (fr *frame) call(f *function, args ...uintptr) error {
	if f.alone != nil {
		return f.call(append(fr.args[:0], args...)...)
	}
	fr.batch.Reset()
	fr.batch.Add(f.addr, args...)
	return f.check(status(fr.batch.Run()[0].Result()))
}
