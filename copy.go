package gantry

import (
	"errors"
	"fmt"

	"github.com/gantry-go/gantry/driver"
)

// Copy queues a copy from src to dst, which have one length and do not overlap.
// They may be on any devices of the stream's driver.
func Copy[T any](s *Stream, dst, src *Buffer[T]) error {
	return s.call("copy", func() error { return s.copy(dst.asView(), src.asView()) })
}

func (s *Stream) copy(dst, src *view) error {
	if err := s.usePeer(dst); err != nil {
		return fmt.Errorf("destination: %w", err)
	}
	defer dst.alloc.release()
	if err := s.usePeer(src); err != nil {
		return fmt.Errorf("source: %w", err)
	}
	defer src.alloc.release()

	switch {
	case dst.len != src.len:
		return fmt.Errorf("length mismatch: the destination has %d elements and the source %d", dst.len, src.len)
	case dst.size == 0:
		return nil
	case dst.alloc == src.alloc && dst.offset < src.offset+src.size && src.offset < dst.offset+dst.size:
		return errors.New("the destination and the source overlap")
	}
	return s.submit(s.device.ctx.copyCommand(dst.all(), src.all()), &dst.alloc.object, &src.alloc.object)
}

func (c *deviceContext) copyCommand(dst, src driver.View) command {
	return func(s driver.Stream) error { return c.table.Copy(s, dst, src) }
}
