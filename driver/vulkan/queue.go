package vulkan

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/relay"
	"github.com/gantry-go/gantry/driver/internal/vk"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/worklist"
)

// A queue is a VkQueue, which streams share.
type queue struct {
	native  vk.Queue
	streams int

	mu       sync.Mutex     // held during a submit, and to change borrower
	borrower atomic.Uintptr // the thread that it is lent to, or 0
}

// isMine reports whether the queue is lent to the calling thread.
func (q *queue) isMine() bool {
	thread := q.borrower.Load()
	return thread != 0 && thread == dl.Thread()
}

// submit does not take the run while another thread has the queue.
func (q *queue) submit(d *device, l *line, r run) (taken bool, err error) {
	defer slim.Hold(&q.mu)()
	if q.borrower.Load() != 0 && !q.isMine() {
		return false, nil
	}
	info := vk.SubmitInfo{SignalSemaphoreCount: 1, PSignalSemaphores: &l.semaphore}.Typed()
	values := link(&info.PNext, vk.TimelineSemaphoreSubmitInfo{SignalSemaphoreValueCount: 1, PSignalSemaphoreValues: new(r.value)}.Typed())
	if r.batch != nil {
		info.CommandBufferCount, info.PCommandBuffers = 1, &r.batch.commands
	} else {
		info.CommandBufferCount, info.PCommandBuffers = 1, &r.graph.batch.commands
	}
	if after := r.after; after.line != nil {
		info.WaitSemaphoreCount, info.PWaitSemaphores, info.PWaitDstStageMask = 1, &after.line.semaphore, new(uint32(vk.PipelineStageAllCommandsBit))
		values.WaitSemaphoreValueCount, values.PWaitSemaphoreValues = 1, new(after.value)
	}
	if err := d.vk.QueueSubmit(q.native, 1, info, 0); err != nil {
		return false, err
	}
	l.submitted.Store(r.value)
	return true, nil
}

// A line is a timeline semaphore, which counts the runs of one stream. It goes to
// a later stream as it is, and lives as long as the device, so events can outlive theirs.
type line struct {
	dev       *device
	semaphore vk.Semaphore

	issued, submitted, reached atomic.Uint64
}

// A point is the end of a run.
type point struct {
	line  *line
	value uint64
}

func (d *device) takeLine() (*line, error) {
	if l := pop(&d.mu, &d.lines); l != nil {
		return l, nil
	}
	l, info := &line{dev: d}, vk.SemaphoreCreateInfo{}.Typed()
	link(&info.PNext, vk.SemaphoreTypeCreateInfo{SemaphoreType: vk.SemaphoreTypeTimeline}.Typed())
	return l, d.vk.CreateSemaphore(d.native, info, &l.semaphore)
}

func (p point) ended() (bool, error) {
	l, d := p.line, p.line.dev
	if err := d.failure(); err != nil || l.reached.Load() >= p.value || l.submitted.Load() < p.value {
		return err == nil && l.reached.Load() >= p.value, err
	}
	var now uint64
	if err := d.vk.GetSemaphoreCounterValue(d.native, l.semaphore, &now); err != nil {
		return false, d.lose(err)
	}
	if now > l.issued.Load() {
		return false, d.lose(errors.New("its driver has given up the work")) // some raise every semaphore to the top
	}
	for seen := l.reached.Load(); seen < now && !l.reached.CompareAndSwap(seen, now); {
		seen = l.reached.Load()
	}
	return now >= p.value, nil
}

// await blocks until one of the points, which have been submitted, is reached.
func (d *device) await(atMost time.Duration, points ...point) (ended bool, err error) {
	var semaphores []vk.Semaphore
	var values []uint64
	for _, p := range points {
		semaphores, values = append(semaphores, p.line.semaphore), append(values, p.value)
	}
	info := vk.SemaphoreWaitInfo{Flags: vk.SemaphoreWaitAnyBit, SemaphoreCount: uint32(len(points)), PSemaphores: &semaphores[0], PValues: &values[0]}
	if err = d.vk.WaitSemaphores(d.native, info.Typed(), uint64(atMost)); err != nil && native.CodeOf[vk.Result](err) != vk.Timeout {
		return false, d.lose(err)
	}
	return err == nil, nil
}

// awaitSubmit blocks until the run that ends at p has been submitted.
//
//go:noinline
func (d *device) awaitSubmit(p point) error {
	return relay.Await(func() (bool, error) {
		if p.line.submitted.Load() < p.value {
			d.feeder.serve() // only this thread can, if it has borrowed the queue
		}
		return p.line.submitted.Load() >= p.value, d.failure()
	})
}

// A feeder submits what streams have gathered or kept back. Its goroutine exists
// only while there is any.
type feeder struct {
	jobs worklist.List

	mu      sync.Mutex // guards the fields below
	streams []*stream
	running bool
}

func (d *device) feed(s *stream) {
	f := &d.feeder
	defer slim.Hold(&f.mu)()
	if f.streams = append(f.streams, s); !f.running {
		f.running = true
		f.jobs.Add(d.keepFeeding)
	}
}

func (d *device) keepFeeding() {
	f := &d.feeder
	for {
		if full := f.serve(); len(full) > 0 {
			_, _ = d.await(time.Millisecond, full...) // the device keeps its failure
		} else {
			time.Sleep(gathering)
		}
		f.mu.Lock()
		f.running = len(f.streams) > 0
		done := !f.running
		f.mu.Unlock()
		if done {
			return
		}
	}
}

// serve advances each stream, and returns where those that lack room will have some.
func (f *feeder) serve() (full []point) {
	f.mu.Lock()
	streams := slim.Clone(f.streams)
	f.mu.Unlock()
	for _, s := range streams {
		s.mu.Lock()
		s.retire()
		switch {
		case !s.fed:
		case s.dev.failure() != nil || s.advance() != nil || !s.isBehind():
			s.fed = false
			f.mu.Lock()
			f.streams = slim.DeleteFunc(f.streams, func(other *stream) bool { return other == s })
			f.mu.Unlock()
		case !s.hasRoom():
			full = append(full, point{s.line, s.flying[0].value})
		}
		s.mu.Unlock()
	}
	return full
}
