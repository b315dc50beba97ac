package gantry

import (
	"errors"
	"reflect"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/command"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/lifetime"
)

// A Buffer is an array of T in a device's memory. T holds no Go pointers.
//
// A buffer that the program drops without Close is freed after a garbage
// collection. The collector does not see device memory fill up, so do not rely
// on that.
type Buffer[T any] struct {
	_    [0]*T // lets Launch find T; all buffers have one layout
	view view
}

// A view is a range of an allocation.
type view struct {
	alloc  *allocation
	whole  *view // the buffer that was allocated, which every view keeps reachable
	offset int   // in bytes
	size   int   // in bytes
	len    int
	err    error // bad bounds
	closed atomic.Bool
	tether lifetime.Tether // of the whole
}

func newBuffer[T any](a *allocation, n int) *Buffer[T] {
	b := &Buffer[T]{view: view{alloc: a, size: n * sizeOf[T](), len: n}}
	b.view.whole = &b.view
	return b
}

// handOut makes a whole buffer the program's.
func (v *view) handOut() { v.tether.HandOut(&v.alloc.Object, driver.Buffer(0)) }

func (b *Buffer[T]) asView() *view {
	if b == nil {
		return nil
	}
	return &b.view
}

// Len returns the number of elements. It is 0 for a view with bad bounds.
func (b *Buffer[T]) Len() int {
	if b == nil {
		return 0
	}
	return b.view.len
}

// Device returns the handle that the buffer was made through.
func (b *Buffer[T]) Device() *Device {
	if b == nil || b.view.alloc == nil {
		return nil
	}
	return b.view.alloc.device
}

// Slice returns a view of the elements from i up to j, which shares b's memory
// and need not be closed. If the bounds are bad, each use of the view fails.
func (b *Buffer[T]) Slice(i, j int) *Buffer[T] {
	if b == nil {
		return nil
	}
	of := &b.view
	part := &Buffer[T]{view: view{alloc: of.alloc, whole: of.whole, err: of.check()}}
	switch v := &part.view; {
	case v.err != nil:
	case i < 0 || j < i || j > of.len:
		v.err = errs.Errorf("the slice bounds [%d:%d] are out of range for a buffer of length %d", i, j, of.len)
	default:
		v.offset, v.size, v.len = of.offset+i*sizeOf[T](), (j-i)*sizeOf[T](), j-i
	}
	return part
}

// ViewAs returns a view of b's bytes as elements of type U, which shares b's memory
// and need not be closed. The bytes must be a whole number of elements, and begin
// at a multiple of U's alignment, as every allocation does.
func ViewAs[U, T any](b *Buffer[T]) (*Buffer[U], error) {
	of := b.asView()
	err := of.check()
	if err == nil {
		err = fits[U](of)
	}
	if err != nil {
		return nil, opError("view as "+reflect.TypeFor[U]().String(), b.Device().context(), err)
	}
	return &Buffer[U]{view: view{alloc: of.alloc, whole: of.whole, offset: of.offset, size: of.size, len: of.size / sizeOf[U]()}}, nil
}

// fits says why v cannot hold elements of type U.
func fits[U any](v *view) error {
	size, err := byteSize[U](1)
	switch align := reflect.TypeFor[U]().Align(); {
	case err != nil:
		return err
	case v.alloc.Closed():
		return errClosed("buffer")
	case size == 0:
		return errors.New("an element has no bytes, so the view would have no length")
	case v.size%size != 0:
		return errs.Errorf("the buffer's %d bytes are not a whole number of elements of %d bytes", v.size, size)
	case v.size > 0 && (int(v.alloc.skew)+v.offset)%align != 0:
		return errs.Errorf("the elements need an alignment of %d bytes, and the buffer begins %d past that", align, (int(v.alloc.skew)+v.offset)%align)
	}
	return nil
}

// Overlap reports whether a and b are parts of one buffer, and have a byte in common.
func Overlap[T, U any](a *Buffer[T], b *Buffer[U]) bool {
	return a != nil && b != nil && a.view.overlaps(&b.view)
}

func (v *view) overlaps(w *view) bool {
	return v.alloc == w.alloc && max(v.offset, w.offset) < min(v.offset+v.size, w.offset+w.size)
}

// Close gives up the buffer and its views, and does not wait: the memory is
// freed when the work and the graphs that use it are gone. Closing a view
// closes that view alone.
func (b *Buffer[T]) Close() error {
	v := b.asView()
	if v == nil || v.alloc == nil {
		return nil
	}
	if v != v.whole {
		v.closed.Store(true)
		return nil
	}
	return opError("close buffer", v.alloc.device.ctx, v.tether.Close(&v.alloc.Object))
}

func (v *view) check() error {
	switch {
	case v == nil || v.alloc == nil:
		return errNil("buffer")
	case v.closed.Load():
		return errClosed("buffer")
	}
	return v.err
}

// all returns the view as a driver takes it.
func (v *view) all() driver.View {
	if v.size == 0 {
		return driver.View{}
	}
	return driver.View{Buffer: v.alloc.buffer, Offset: v.offset, Size: v.size}
}

// use has a call hold a buffer of the stream's device.
func (s *Stream) use(c *command.Call, v *view) error {
	s.state.Holdings.Lock()
	defer s.state.Holdings.Unlock()
	return s.useLocked(c, v)
}

// useLocked is use with the stream's holdings locked.
func (s *Stream) useLocked(c *command.Call, v *view) error {
	switch {
	case v == nil || v.alloc == nil:
		return v.check()
	case v.alloc.Context() != s.state.Context():
		return errNotOn("buffer", &v.alloc.Object, v.alloc.device.ctx, s.device.ctx)
	case v.closed.Load() || v.err != nil:
		return v.check()
	case v.alloc.isScratchOfAnother(s):
		return errOthersScratch
	}
	open := c.UseLocked(&v.alloc.Memory)
	runtime.KeepAlive(v.whole)
	if !open {
		return errClosed("buffer")
	}
	return nil
}

// usePeer is use for a buffer on any device of the stream's driver.
func (s *Stream) usePeer(c *command.Call, v *view) error {
	if err := v.check(); err != nil {
		return err
	}
	defer runtime.KeepAlive(v.whole)
	a := v.alloc
	if err := sameDriver("buffer", a.device.ctx, s.device.ctx); err != nil && !a.Closed() {
		return err
	}
	if a.isScratchOfAnother(s) {
		return errOthersScratch
	}
	if !c.Use(&a.Memory) {
		return errClosed("buffer")
	}
	return nil
}

var errOthersScratch = errors.New("the buffer is the Scratch of another stream; the stream inside Record is one of its own")

func (a *allocation) isScratchOfAnother(s *Stream) bool {
	return a.scratchOf != nil && a.scratchOf != s.state && !a.Closed()
}

func sizeOf[T any]() int {
	var p *T
	return int(unsafe.Sizeof(*p))
}

func asBytes[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*sizeOf[T]())
}
