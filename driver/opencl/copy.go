package opencl

import (
	"errors"
	"runtime"

	"github.com/gantry-go/gantry/driver"
)

// bounceSize bounds the host memory that one copy between contexts takes.
const bounceSize = 16 << 20

func (d *device) copy(h driver.Stream, dst, src driver.View) error {
	to, from := d.buffers.Get(dst.Buffer), d.buffers.Get(src.Buffer)
	if to == nil {
		return stale(dst.Buffer)
	}
	if from == nil {
		return stale(src.Buffer)
	}
	return d.submit(h, func(s *stream) error {
		toHere, fromHere := to.dev.context == d.context, from.dev.context == d.context
		switch {
		case toHere && fromHere:
			return d.enqueueCopy.call(uintptr(s.id), uintptr(from.root), uintptr(to.root),
				uintptr(from.base+src.Offset), uintptr(to.base+dst.Offset), uintptr(src.Size), 0, 0, 0)
		case toHere && from.host != nil:
			return s.transfer(&d.enqueueWrite, to, dst.Offset, from.host[src.Offset:][:src.Size])
		case fromHere && to.host != nil:
			return s.transfer(&d.enqueueRead, from, src.Offset, to.host[dst.Offset:][:dst.Size])
		}
		c := &crossing{stream: s, at: s.queue, bounce: make([]byte, min(src.Size, bounceSize))}
		return c.run(to, dst.Offset, from, src.Offset, src.Size)
	})
}

// A crossing is a copy between contexts. It reads a piece into host memory on
// one queue and writes it on another, and the stream's relay hands over between
// them. All is queued at once, so that drivers see commands in the program's order.
type crossing struct {
	stream *stream
	at     queue   // where the last command went
	own    []queue // made for this copy
	bounce []byte
}

func (c *crossing) run(to *buffer, toOffset int, from *buffer, fromOffset, size int) error {
	relay := &c.stream.relay
	relay.order.Lock()
	defer relay.order.Unlock()

	var err error
	for done := 0; done < size && err == nil; done += len(c.bounce) {
		piece := c.bounce[:min(size-done, len(c.bounce))]
		if err = c.step(&from.dev.enqueueRead, from, fromOffset+done, piece); err == nil {
			err = c.step(&to.dev.enqueueWrite, to, toOffset+done, piece)
		}
	}
	// The stream goes on only once all that is of other devices has been
	// released, since they may be closed as soon as it does.
	if err == nil {
		err = relay.handOver(c.at, c.stream.queue, c.release)
	}
	if err == nil {
		return nil
	}

	// The caller will take it that nothing is in flight, so make that true.
	for _, q := range append(c.own, c.stream.queue) {
		err = errors.Join(err, q.finish())
	}
	relay.jobs.Wait()
	return errors.Join(err, c.release())
}

// step queues a transfer, after the previous one, where the buffer lives.
func (c *crossing) step(f *function, b *buffer, offset int, piece []byte) error {
	q, err := c.queueOn(b.dev)
	if err == nil && q != c.at {
		err = c.stream.relay.handOver(c.at, q, nil)
		c.at = q
	}
	if err != nil {
		return err
	}
	return q.transfer(f, b, offset, piece)
}

func (c *crossing) queueOn(d *device) (queue, error) {
	for _, q := range append(c.own, c.stream.queue) {
		if q.dev.context == d.context {
			return q, nil
		}
	}
	q, err := d.newQueue(0)
	if err == nil {
		c.own = append(c.own, q)
	}
	return q, err
}

func (c *crossing) release() (err error) {
	for _, q := range c.own {
		err = errors.Join(err, q.release())
	}
	runtime.KeepAlive(c.bounce)
	return err
}
