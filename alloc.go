package gantry

import (
	"context"
	"math"
	"reflect"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/command"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/mempool"
	"github.com/gantry-go/gantry/internal/timeline"
)

// An AllocOption changes what [Alloc] returns.
type AllocOption func(allocConfig) allocConfig

type allocConfig struct {
	uninitialized, pinned, scratch bool
}

// Uninitialized skips the zeroing. The buffer then holds whatever was there.
func Uninitialized() AllocOption {
	return func(c allocConfig) allocConfig { c.uninitialized = true; return c }
}

// Pinned puts the buffer in host memory that the device can reach. [Buffer.Map]
// gives it to the program with no copy, but a GPU's kernels read it over the bus.
func Pinned() AllocOption {
	return func(c allocConfig) allocConfig { c.pinned = true; return c }
}

// Scratch makes a buffer for work on one stream, such as the temporary memory of
// a library's call, which closes it as soon as that work is queued. Other streams
// are refused. Unlike other buffers it can be allocated inside [Stream.Record]: the
// graph then owns the memory, and each replay repeats the zeroing.
func Scratch() AllocOption {
	return func(c allocConfig) allocConfig { c.scratch = true; return c }
}

// An allocation is the memory behind a buffer and its views.
type allocation struct {
	command.Memory
	scratchOf *streamState // the one stream that may use it, if it is scratch memory
	skew      uint8        // the low bits of an imported address

	device   *Device
	buffer   driver.Buffer // zero if it is empty
	pinned   bool
	onDevice bool    // allocated by Gantry, and not pinned
	within   *module // held, if the memory is one of its globals
}

// Alloc makes a buffer of n zeros on the stream's device. Any stream of the
// device may use it at once, unless it is [Scratch]: its first use waits for the zeroing.
func Alloc[T any](s *Stream, n int, opts ...AllocOption) (*Buffer[T], error) {
	var how allocConfig
	for _, opt := range opts {
		if opt != nil {
			how = opt(how)
		}
	}
	return allocate[T](s, "alloc", n, how, func(c *command.Call, v *view, zeroed bool) (bool, error) {
		if zeroed || how.uninitialized {
			return false, nil
		}
		return true, c.Zero(v.all())
	})
}

// Upload makes a buffer that holds a copy of src. Any stream of the device may
// use it at once: its first use waits for the copy.
func Upload[T any](ctx context.Context, s *Stream, src []T) (*Buffer[T], error) {
	if err := usable(ctx); err != nil {
		return nil, s.callLive("upload", func(*command.Call) error { return err })
	}
	return allocate[T](s, "upload", len(src), allocConfig{}, func(c *command.Call, v *view, _ bool) (bool, error) {
		c.Within(ctx)
		return true, s.write(ctx, c, v, asBytes(src))
	})
}

var errNotScratch = errs.Errorf("any buffer but one from Alloc with Scratch() is %w", command.ErrNotRecordable)

// allocate makes a buffer, and calls prepare to queue its first contents.
func allocate[T any](s *Stream, op string, n int, how allocConfig, prepare func(c *command.Call, v *view, zeroed bool) (queued bool, err error)) (b *Buffer[T], err error) {
	err = s.call(op, func(c *command.Call) error {
		if s.state.Records() && !how.scratch {
			return errNotScratch
		}
		size, err := byteSize[T](n)
		if err != nil {
			return err
		}
		a, zeroed, err := s.memoryFor(size, how)
		if err != nil {
			return errs.Errorf("%d bytes: %w", size, err)
		}
		a.Retain()
		c.Take(&a.Object)
		defer func() {
			if b == nil {
				a.Discard()
			}
		}()
		made := newBuffer[T](a, n)
		if size > 0 {
			queued, err := prepare(c, &made.view, zeroed)
			if queued && err == nil && !how.scratch {
				err = a.MarkReady(c)
			}
			if err != nil {
				return err
			}
		}
		made.view.handOut()
		b = made
		return nil
	})
	return b, err
}

func (d *Device) wrapMemory(mem driver.Memory, size int) *allocation {
	a := &allocation{device: d, buffer: mem.Buffer}
	a.Init(&d.ctx.Context, &d.owner, nil, a)
	if a.buffer != 0 {
		a.Handle, a.Slow, a.HasMemory, a.Bytes = a.buffer, mem.SlowFree, true, size
	}
	return a
}

func (s *Stream) memoryFor(size int, how allocConfig) (a *allocation, zeroed bool, err error) {
	if s.state.Records() && size > 0 {
		a, err = s.graphMemory(size, how.pinned)
	} else {
		a, zeroed, err = s.newAllocation(size, how.pinned)
	}
	if err == nil && how.scratch {
		a.scratchOf = s.state
	}
	return a, zeroed, err
}

func (s *Stream) newAllocation(size int, pinned bool) (a *allocation, zeroed bool, err error) {
	c := s.device.ctx
	if limit := c.info.MaxAlloc; limit > 0 && int64(size) > limit {
		return nil, false, errs.Errorf("%w: a buffer on this device holds at most %d bytes", ErrOutOfMemory, limit)
	}
	var lease mempool.Lease
	if size > 0 {
		if lease, err = c.pool.Alloc(size, pinned, s.state.Line); err != nil {
			return nil, false, err
		}
	}
	a = s.device.wrapMemory(lease.Memory, size)
	a.pinned, a.onDevice, a.Pooled = pinned, !pinned, lease.Pooled
	a.Follow(lease.Use)
	return a, lease.Zeroed, nil
}

// Destroy implements lifetime.Destroyer.
func (a *allocation) Destroy(pending timeline.Point) error {
	a.Forget()
	if a.within != nil {
		defer a.within.Release()
	}
	if a.buffer == 0 {
		return nil
	}
	return a.device.ctx.pool.Free(a.buffer, pending)
}

// byteSize checks T and n, and returns the size of n elements.
func byteSize[T any](n int) (int, error) {
	if t := reflect.TypeFor[T](); !plain(t) {
		return 0, errs.Errorf("the element type %s holds pointers, which a device cannot follow", t)
	}
	size := sizeOf[T]()
	switch {
	case n < 0:
		return 0, errs.Errorf("the length %d is negative", n)
	case size > 0 && n > math.MaxInt/size:
		return 0, errs.Errorf("the size of %d elements of %d bytes overflows an int", n, size)
	}
	return n * size, nil
}

// plain reports whether a type holds no Go pointers.
func plain(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return t.Len() == 0 || plain(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() { // ranging over Fields would make every call allocate
			if !plain(t.Field(i).Type) {
				return false
			}
		}
		return true
	}
	return reflect.Bool <= t.Kind() && t.Kind() <= reflect.Complex128
}
