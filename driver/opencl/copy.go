package opencl

import (
	"runtime"
	"slices"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/relay"
	"github.com/gantry-go/gantry/internal/errs"
)

func (d *device) copy(h driver.Stream, dst, src driver.View) error {
	to, from := d.buffers.Get(dst.Buffer), d.buffers.Get(src.Buffer)
	if to == nil {
		return native.Stale("buffer")
	}
	if from == nil {
		return native.Stale("buffer")
	}
	return d.submit(h, func(s *stream) error {
		toHere, fromHere := to.dev.context == d.context, from.dev.context == d.context
		switch {
		case toHere && fromHere:
			return d.enqueueCopy.Call(uintptr(s.id), uintptr(from.root), uintptr(to.root),
				uintptr(from.base+src.Offset), uintptr(to.base+dst.Offset), uintptr(src.Size), 0, 0, 0)
		case toHere && from.host != nil:
			return s.transfer(&d.enqueueWrite, to, dst.Offset, from.host[src.Offset:][:src.Size])
		case fromHere && to.host != nil:
			return s.transfer(&d.enqueueRead, from, src.Offset, to.host[dst.Offset:][:dst.Size])
		}
		return s.cross(to, dst.Offset, from, src.Offset, src.Size)
	})
}

// cross copies between contexts. Every context can use Go's memory, so both sides
// have the same.
func (s *stream) cross(to *buffer, toOffset int, from *buffer, fromOffset, size int) error {
	bounce, queues := make([]byte, min(size, relay.Piece)), []queue{s.queue}
	release := func() (err error) {
		for _, q := range queues[1:] {
			err = errs.Join(err, q.release())
		}
		runtime.KeepAlive(bounce)
		return err
	}
	side := func(f *function, b *buffer, start int) (relay.Side, error) {
		i := slices.IndexFunc(queues, func(q queue) bool { return q.dev.context == b.dev.context })
		if i < 0 {
			q, err := b.dev.newQueue(0)
			if err != nil {
				return relay.Side{}, errs.Join(err, release())
			}
			i, queues = len(queues), append(queues, q)
		}
		move := func(offset, n int) error { return queues[i].transfer(f, b, start+offset, bounce[:n]) }
		return relay.Side{Queue: queues[i], Bounce: bounce, Move: move}, nil
	}
	src, err := side(&from.dev.enqueueRead, from, fromOffset)
	if err != nil {
		return err
	}
	dst, err := side(&to.dev.enqueueWrite, to, toOffset)
	if err != nil {
		return err
	}
	return s.relay.Copy(s.queue, dst, src, size, release)
}
