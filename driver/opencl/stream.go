package opencl

import (
	"sync"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/relay"
	"github.com/gantry-go/gantry/internal/errs"
)

type stream struct {
	queue
	borrowed bool
	profiled bool // its events carry times
	relay    relay.Relay
	tail     *tail

	mu    sync.Mutex // guards clock
	clock queueID    // times the events of a queue that is not profiled
}

func (d *device) newStream() (driver.Stream, error) {
	var properties uintptr
	if !d.slowEvents {
		properties = queueProfilingEnable
	}
	q, err := d.newQueue(properties)
	if err != nil {
		return 0, err
	}
	s := &stream{queue: q, profiled: !d.slowEvents}
	if d.name == pocl {
		s.tail = new(tail)
	}
	return d.streams.Add(s), nil
}

func (d *device) destroyStream(h driver.Stream) error {
	s := d.streams.Remove(h)
	if s == nil {
		return native.Stale("stream")
	}
	s.relay.Wait()
	return errs.Join(drop(&d.releaseEvent, s.tail.take(), false),
		drop(&d.releaseQueue, s.clock, false), drop(&d.releaseQueue, s.id, s.borrowed))
}

// submit runs enqueue on a stream, and starts whatever it queued.
func (d *device) submit(h driver.Stream, enqueue func(*stream) error) error {
	s := d.streams.Get(h)
	if s == nil {
		return native.Stale("stream")
	}
	err := enqueue(s)
	s.dropTail()
	if err != nil {
		return err
	}
	return s.start()
}

// start follows every command, so that work needs no later call to begin.
func (s *stream) start() error {
	fr := s.dev.frames.Get()
	defer s.dev.frames.Put(fr)
	return s.flush(fr)
}

func (d *device) drain(h driver.Stream) error {
	s := d.streams.Get(h)
	if s == nil {
		return native.Stale("stream")
	}
	defer d.output.Flush()
	return errs.Join(s.Finish(), s.relay.Failure())
}
