package collective

import (
	"context"
	"unsafe"
	"weak"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/kernel"
)

// An operand is a buffer whose element type has been forgotten.
type operand interface {
	resource() gantry.Resource
	isNil() bool
	len() int
	width() int
	sameType(operand) bool
	// identity is equal for one buffer or view alone, and does not keep it alive.
	identity() any
	// none returns a nil buffer of the same type.
	none() operand
	// empty allocates a buffer of the same type with no elements.
	empty(*gantry.Stream) (operand, error)
	Close() error

	// usable reports why a stream could not use the buffer, and queues nothing.
	usable(*gantry.Stream) error
	// copyFrom queues a copy from a buffer of the same type, which it may overlap.
	copyFrom(*gantry.Stream, operand) error

	read(context.Context, *gantry.Stream, []byte) error
	write(context.Context, *gantry.Stream, []byte) error
	// mapped is Buffer.Map.
	mapped(context.Context, *gantry.Stream, func([]byte) error) error
	// peeker returns a kernel for the host device that hands its buffer to f.
	peeker(name string, f func([]byte)) devimage.GoKernel
}

func bytesIn(o operand) int { return o.len() * o.width() }

type buffer[T any] struct{ *gantry.Buffer[T] }

func wrap[T any](b *gantry.Buffer[T]) operand { return buffer[T]{b} }

func (b buffer[T]) resource() gantry.Resource { return b.Buffer }
func (b buffer[T]) isNil() bool               { return b.Buffer == nil }
func (b buffer[T]) len() int                  { return b.Len() }
func (buffer[T]) none() operand               { return buffer[T]{} }
func (buffer[T]) width() int                  { return int(unsafe.Sizeof(*new(T))) }

func (buffer[T]) empty(s *gantry.Stream) (operand, error) {
	b, err := gantry.Alloc[T](s, 0)
	return wrap(b), err
}

func (b buffer[T]) identity() any { return weak.Make(b.Buffer) }

func (buffer[T]) sameType(other operand) bool {
	_, same := other.(buffer[T])
	return same
}

func (b buffer[T]) usable(s *gantry.Stream) error { return b.Slice(0, 0).Fill(s, *new(T)) }

func (b buffer[T]) copyFrom(s *gantry.Stream, from operand) error {
	src := from.(buffer[T]).Buffer
	if src == b.Buffer {
		return nil
	}
	if !gantry.Overlap(b.Buffer, src) {
		return gantry.Copy(s, b.Buffer, src)
	}
	between, err := gantry.Alloc[T](s, b.Len(), gantry.Scratch(), gantry.Uninitialized())
	if err != nil {
		return err
	}
	defer between.Close()
	if err := gantry.Copy(s, between, src); err != nil {
		return err
	}
	return gantry.Copy(s, b.Buffer, between)
}

func (b buffer[T]) read(ctx context.Context, s *gantry.Stream, dst []byte) error {
	return b.Read(ctx, s, elements[T](dst, b.Len()))
}

func (b buffer[T]) write(ctx context.Context, s *gantry.Stream, src []byte) error {
	return b.Write(ctx, s, elements[T](src, b.Len()))
}

func (b buffer[T]) mapped(ctx context.Context, s *gantry.Stream, f func([]byte) error) error {
	return b.Map(ctx, s, func(memory []T) error { return f(asBytes(memory)) })
}

func (buffer[T]) peeker(name string, f func([]byte)) devimage.GoKernel {
	return devimage.GoKernel{Name: name, Func: func(_ kernel.Thread, memory []T) { f(asBytes(memory)) }}
}
