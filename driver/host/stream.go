package host

import (
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/work"
)

// maxQueued bounds the memory of a stream that is fed faster than it runs. As on
// a GPU, a call that finds the queue full waits for room.
const maxQueued = 1 << 15

// A stream has a goroutine only while it has work.
type stream struct {
	device *device

	mu     sync.Mutex // guards the fields below, and the stream's tasks and points
	room   sync.Cond  // signalled when a full queue has shrunk
	first  *task      // the one that is running
	last   *task      // nil when all the work has ended
	queued int
	faults map[driver.Job]error // the first of each that has not been reported
}

// A task is one piece of queued work. Only a kernel's task can fail.
type task struct {
	run  func() error
	end  *point // nil unless someone is interested
	next *task

	job     driver.Job
	dropped atomic.Bool // only a kernel's task looks at it
}

func (d *device) newStream() (driver.Stream, error) {
	s := &stream{device: d, faults: map[driver.Job]error{}}
	s.room.L = &s.mu
	return d.streams.Add(s), nil
}

func (d *device) destroyStream(h driver.Stream) error {
	_, err := find(d.streams.Remove, h)
	return err
}

func (d *device) idle(h driver.Stream) (bool, error) {
	s, err := find(d.streams.Get, h)
	if err != nil {
		return false, err
	}
	defer slim.Hold(&s.mu)()
	return s.last == nil, nil
}

func (d *device) drain(h driver.Stream) error {
	s, err := find(d.streams.Get, h)
	if err != nil {
		return err
	}
	<-s.mark().reached
	return nil
}

func (d *device) fault(h driver.Stream) error { return d.jobFault(h, 0) }

func (d *device) jobFault(h driver.Stream, j driver.Job) error {
	s, err := find(d.streams.Get, h)
	if err != nil {
		return err
	}
	defer slim.Hold(&s.mu)()
	defer delete(s.faults, j)
	return s.faults[j]
}

func (d *device) endJob(h driver.Stream, j driver.Job) { _ = d.jobFault(h, j) }

func (d *device) discard(h driver.Stream, j driver.Job) error {
	s, err := find(d.streams.Get, h)
	if err != nil {
		return err
	}
	defer slim.Hold(&s.mu)()
	for t := s.first; t != nil; t = t.next {
		if j == 0 || t.job == j {
			t.dropped.Store(true)
		}
	}
	if delete(s.faults, j); j == 0 {
		clear(s.faults)
	}
	return nil
}

// queue adds work to the stream h.
func (d *device) queue(h driver.Stream, run func() error) error {
	return d.queueTask(h, &task{run: run})
}

func (d *device) queueTask(h driver.Stream, t *task) error {
	s, err := find(d.streams.Get, h)
	if err != nil {
		return err
	}
	defer slim.Hold(&s.mu)()
	for s.queued >= maxQueued {
		s.room.Wait()
	}
	if s.last == nil {
		s.first = t
		s.device.running.Go(func() {
			for next := t; next != nil; {
				next = s.finish(next, next.run())
			}
		})
	} else {
		s.last.next = t
	}
	s.last = t
	s.queued++
	return nil
}

// whileIdle calls f at once if the stream h has no work, and reports whether it did.
func (d *device) whileIdle(h driver.Stream, f func()) bool {
	s := d.streams.Get(h)
	if s == nil || work.RaceEnabled { // the detector must see a stream's work as concurrent with its caller
		return false
	}
	defer slim.Hold(&s.mu)()
	if s.last == nil {
		f()
	}
	return s.last == nil
}

// finish records the end of t, and returns the next task, if any. The fault, the
// point and the stream's idleness all become visible at once.
func (s *stream) finish(t *task, fault error) (next *task) {
	s.mu.Lock()
	if fault != nil && s.faults[t.job] == nil && !t.dropped.Load() {
		s.faults[t.job] = fault
	}
	s.first = t.next
	// Unlinked, so that the goroutine's first task does not keep all the others.
	if next, t.next = t.next, nil; next == nil {
		s.last = nil
	}
	if s.queued--; s.queued == maxQueued-1 {
		s.room.Broadcast()
	}
	var watchers []func()
	if t.end != nil {
		watchers = t.end.reach()
	}
	s.mu.Unlock()

	for _, wake := range watchers {
		wake()
	}
	return next
}
