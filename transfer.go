package gantry

import (
	"cmp"
	"context"
	"errors"
	"unsafe"

	"github.com/gantry-go/gantry/internal/command"
	"github.com/gantry-go/gantry/internal/errs"
)

// Write copies src, which has the buffer's length, into the buffer, after the
// stream's earlier work. It may return before the device has the data, but src
// is free on return. A cancelled Write may have written a part.
func (b *Buffer[T]) Write(ctx context.Context, s *Stream, src []T) error {
	if err := s.writeElements(ctx, b.asView(), asBytes(src), len(src)); err != nil {
		return s.note(opError("write", s.context(), err))
	}
	return nil
}

// writeElements does what callWaiting would, with one lock and no closures, because
// those are a large part of a small Write.
func (s *Stream) writeElements(ctx context.Context, v *view, src []byte, n int) error {
	if err := s.admit(); err != nil {
		return err
	}
	defer s.calls.Leave()
	err := usable(ctx)

	s.state.Holdings.Lock()
	c := s.state.IdleCallLocked()
	defer c.End()
	switch {
	case !c.BeginLocked(&s.state.Queue):
		err = errClosed("stream")
	case s.state.Records():
		err = command.ErrNotRecordable
	case err == nil:
		if err = s.useLocked(c, v); err == nil && s.takesInline(v) {
			c.ReserveLocked()
		}
	}
	s.state.Holdings.Unlock()
	switch {
	case err != nil:
		return err
	case n != v.len:
		return errLength(v, n)
	}
	c.For(s.job)
	c.Within(ctx)
	return s.write(ctx, c, v, src)
}

// Read waits for the stream's earlier work, and copies the buffer into dst,
// which has the buffer's length. It reports a [*FaultError] as Sync does. It
// never touches dst after it returns, but a cancelled Read may have filled a part.
func (b *Buffer[T]) Read(ctx context.Context, s *Stream, dst []T) error {
	return s.callWaiting(ctx, "read", func(c *command.Call) error {
		switch err := s.use(c, b.asView()); {
		case err != nil:
			return err
		case len(dst) != b.view.len:
			return errLength(&b.view, len(dst))
		case b.view.size == 0:
			return c.Sync(ctx)
		}
		return c.Outcome(s.state.staging.Read(ctx, c, asBytes(dst), b.view.all()))
	})
}

func errLength(v *view, n int) error {
	return errs.Errorf("length mismatch: the buffer has %d elements and the slice %d", v.len, n)
}

// takesInline reports whether the driver can write v straight from a slice.
func (s *Stream) takesInline(v *view) bool {
	return v.size <= s.device.ctx.Calls.InlineWrite && v.alloc.onDevice
}

func (s *Stream) write(ctx context.Context, c *command.Call, v *view, src []byte) error {
	switch {
	case len(src) == 0:
		return nil
	case s.takesInline(v):
		return c.Enqueue(&command.Command{Kind: command.Write, Dst: v.all(), Bytes: src})
	}
	return s.state.staging.Write(ctx, c, v.all(), src)
}

// Map waits for the stream's earlier work, and calls f with the memory of a
// [Pinned] buffer. f may read and write the slice, but must not keep it, nor
// queue work on the buffer. Map returns f's error, or a [*FaultError] as Sync does.
func (b *Buffer[T]) Map(ctx context.Context, s *Stream, f func([]T) error) error {
	var result error
	err := s.callWaiting(ctx, "map", func(c *command.Call) error {
		if err := s.use(c, b.asView()); err != nil {
			return err
		}
		if f == nil {
			return errNil("function")
		}
		return s.mapped(ctx, c, &b.view, func(bytes []byte) {
			elements := make([]T, 0)
			if sizeOf[T]() == 0 {
				elements = make([]T, b.view.len)
			} else if len(bytes) > 0 {
				elements = unsafe.Slice((*T)(unsafe.Pointer(&bytes[0])), b.view.len)
			}
			result = s.callback(func() error { return f(elements) })
		})
	})
	return cmp.Or(result, err)
}

func (s *Stream) mapped(ctx context.Context, c *command.Call, v *view, f func([]byte)) (err error) {
	if !v.alloc.pinned {
		return errs.Errorf("only a buffer allocated with Pinned() can be mapped: %w", errors.ErrUnsupported)
	}
	mapping := command.Command{Kind: command.Map, Dst: v.all()}
	if v.size > 0 {
		if err := c.Enqueue(&mapping); err != nil {
			return err
		}
		defer func() {
			mapping.Kind = command.Unmap
			err = cmp.Or(err, c.Enqueue(&mapping))
		}()
	}
	if err := c.Sync(ctx); err != nil {
		return err
	}
	f(mapping.Bytes)
	return nil
}

// Fill queues the setting of every element to v.
func (b *Buffer[T]) Fill(s *Stream, v T) error {
	return s.call("fill", func(c *command.Call) error {
		if err := s.use(c, b.asView()); err != nil || b.view.size == 0 {
			return err
		}
		return c.Fill(b.view.all(), asBytes([]T{v}))
	})
}

// Copy queues a copy from src to dst, which have one length and do not overlap.
// They may be on any devices of the stream's driver.
func Copy[T any](s *Stream, dst, src *Buffer[T]) error {
	return s.call("copy", func(c *command.Call) error { return s.copy(c, dst.asView(), src.asView()) })
}

func (s *Stream) copy(c *command.Call, dst, src *view) error {
	if err := s.usePeer(c, dst); err != nil {
		return errs.Errorf("destination: %w", err)
	}
	if err := s.usePeer(c, src); err != nil {
		return errs.Errorf("source: %w", err)
	}
	switch {
	case dst.len != src.len:
		return errs.Errorf("length mismatch: the destination has %d elements and the source %d", dst.len, src.len)
	case dst.size == 0:
		return nil
	case dst.overlaps(src):
		return errors.New("the destination and the source overlap")
	}
	return c.Enqueue(&command.Command{Kind: command.Copy, Dst: dst.all(), Src: src.all()})
}
