package gantry

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
)

// An AllocOption changes what [Alloc] returns.
type AllocOption func(allocConfig) allocConfig

type allocConfig struct {
	uninitialized, pinned bool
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

// An allocation is the memory behind a buffer and its views.
type allocation struct {
	object
	buffer   driver.Buffer // zero if it is empty
	pinned   bool
	onDevice bool // allocated by Gantry, and not pinned

	// Other streams must wait for the work up to first: the zeroing, the upload,
	// or the last use of the memory before the pool lent it again.
	first point
	ready atomic.Pointer[event] // follows first; made when needed if first is a last use
}

// Alloc makes a buffer of n zeros on the stream's device. Any stream of the
// device may use it at once: its first use waits for the zeroing.
func Alloc[T any](s *Stream, n int, opts ...AllocOption) (*Buffer[T], error) {
	var how allocConfig
	for _, opt := range opts {
		if opt != nil {
			how = opt(how)
		}
	}
	return allocate[T](s, "alloc", n, how.pinned, func(v *view, zeroed bool) (bool, error) {
		if zeroed || how.uninitialized {
			return false, nil
		}
		return true, s.fill(v, make([]byte, widestWord(v.size)))
	})
}

// Upload makes a buffer that holds a copy of src. Any stream of the device may
// use it at once: its first use waits for the copy.
func Upload[T any](ctx context.Context, s *Stream, src []T) (*Buffer[T], error) {
	if err := usable(ctx); err != nil {
		return nil, s.callLive("upload", func() error { return err })
	}
	return allocate[T](s, "upload", len(src), false, func(v *view, _ bool) (bool, error) {
		return true, s.write(ctx, v, asBytes(src))
	})
}

// allocate makes a buffer, and calls prepare to queue its first contents.
func allocate[T any](s *Stream, op string, n int, pinned bool, prepare func(v *view, zeroed bool) (queued bool, err error)) (b *Buffer[T], err error) {
	err = s.callLive(op, func() error {
		size, err := byteSize[T](n)
		if err != nil {
			return err
		}
		a, zeroed, err := s.newAllocation(size, pinned)
		if err != nil {
			return fmt.Errorf("%d bytes: %w", size, err)
		}
		defer func() {
			if b == nil {
				a.release()
			}
		}()
		made := newBuffer[T](a, n)
		if size > 0 {
			queued, err := prepare(&made.view, zeroed)
			if queued && err == nil {
				err = a.markReady(&s.state.line)
			}
			if err != nil {
				return err
			}
		}
		made.view.handOut(s.device)
		b = made
		return nil
	})
	return b, err
}

func wrapMemory(c *deviceContext, mem driver.Memory) *allocation {
	a := &allocation{buffer: mem.Buffer}
	a.init(c, nil, a)
	if a.buffer != 0 {
		a.handle, a.slow, a.memory = a.buffer, mem.SlowFree, true
	}
	return a
}

func (s *Stream) newAllocation(size int, pinned bool) (a *allocation, zeroed bool, err error) {
	c := s.device.ctx
	if limit := c.info.MaxAlloc; limit > 0 && int64(size) > limit {
		return nil, false, fmt.Errorf("%w: a buffer on this device holds at most %d bytes", ErrOutOfMemory, limit)
	}
	// Layers are promised that memory is idle when it is allocated and freed, so
	// only without them is it reused in stream order.
	direct := c.pool.limit > 0 && !pinned && len(c.rt.layers.started) == 0
	var mem driver.Memory
	var earlier point
	var pooled bool
	err = c.withReclaim(func() (err error) {
		switch {
		case size == 0:
		case direct:
			mem, earlier, pooled, err = c.pool.alloc(size, &s.state.line)
		default:
			mem, err = c.table.Alloc(size, pinned)
		}
		return err
	})
	if err != nil {
		return nil, false, err
	}
	a = wrapMemory(c, mem)
	a.pinned, a.onDevice, a.pooled = pinned, !pinned, pooled
	if !earlier.ended() {
		a.first = earlier
		a.usedAt(earlier)
	}
	return a, mem.Zeroed, nil
}

func (a *allocation) markReady(t *timeline) error {
	e, err := t.newEvent(false)
	if err == nil {
		a.first = e.at
		a.ready.Store(e)
	}
	return err
}

func (a *allocation) destroy() error {
	if e := a.ready.Load(); e != nil {
		e.release()
	}
	switch {
	case a.buffer == 0:
		return nil
	case a.pooled && len(a.uses) > 0:
		return a.ctx.pool.free(a.buffer, a.uses[0])
	}
	return a.ctx.table.Free(a.buffer)
}

// readyOn reports whether work on t is sure to follow the allocation.
func (a *allocation) readyOn(t *timeline) bool { return a.first.timeline == t || a.first.ended() }

// afterAllocation makes the stream's later work follow the allocation.
func (s *Stream) afterAllocation(a *allocation) error {
	if a.readyOn(&s.state.line) {
		return nil
	}
	if s.recording != nil {
		return s.recording.needs(a)
	}
	e, err := a.readyEvent()
	if e == nil {
		return err
	}
	if reached, err := e.reached(); reached || err != nil {
		return err
	}
	return s.after(e)
}

// readyEvent returns nil if there is nothing left to wait for.
func (a *allocation) readyEvent() (*event, error) {
	if t := a.first.timeline; a.ready.Load() == nil && a.first.retainStream() {
		defer t.owner.release()
		e, err := t.newEvent(false)
		if err != nil {
			return nil, err
		}
		if !a.ready.CompareAndSwap(nil, e) {
			e.release()
		}
	}
	return a.ready.Load(), nil
}

// byteSize checks T and n, and returns the size of n elements.
func byteSize[T any](n int) (int, error) {
	if t := reflect.TypeFor[T](); !plain(t) {
		return 0, fmt.Errorf("the element type %s holds pointers, which a device cannot follow", t)
	}
	size := sizeOf[T]()
	switch {
	case n < 0:
		return 0, fmt.Errorf("the length %d is negative", n)
	case size > 0 && n > math.MaxInt/size:
		return 0, fmt.Errorf("the size of %d elements of %d bytes overflows an int", n, size)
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
