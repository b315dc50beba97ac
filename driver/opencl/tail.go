package opencl

import (
	"sync"

	"github.com/gantry-go/gantry/internal/slim"
)

// A tail is the event of a stream's last command, if that is a kernel. PoCL makes
// an event for every command anyway, and its marker adds a third to the time of
// a small launch and its wait, so there this event stands in for the marker.
// Other streams have a nil tail.
type tail struct {
	mu    sync.Mutex // guards the fields below; a launch holds it while it queues
	event eventID
	lends int // while the queue is lent, any command may follow
	// The last event was not taken. A run of launches is quicker without events,
	// so there are none until something else follows.
	wasted bool
}

// follow runs enqueue, which queues a kernel and leaves its event in *event,
// unless that is nil.
func (t *tail) follow(d *device, fr *frame, enqueue func(event *uintptr) error) (err error) {
	t.mu.Lock()
	earlier := t.event
	t.event, t.wasted = 0, t.wasted || earlier != 0
	if t.wasted || t.lends > 0 {
		err = enqueue(nil)
	} else if err = enqueue(&fr.event); err == nil {
		t.event = eventID(fr.event)
	}
	t.mu.Unlock()
	d.forget(fr, earlier)
	return err
}

// take returns the event, which is then the caller's, or zero.
func (t *tail) take() (e eventID) {
	if t != nil {
		defer slim.Hold(&t.mu)()
		e, t.event, t.wasted = t.event, 0, false
	}
	return e
}

// dropTail follows every command that is not a kernel.
func (s *stream) dropTail() {
	if e := s.tail.take(); e != 0 {
		fr := s.dev.frames.Get()
		defer s.dev.frames.Put(fr)
		s.dev.forget(fr, e)
	}
}

// lend adds n to the number of lends.
func (t *tail) lend(n int) {
	if t != nil {
		defer slim.Hold(&t.mu)()
		t.lends += n
	}
}

// forget releases an event that nobody has seen. Its command is queued, so a
// failure is no reason to fail the call.
func (d *device) forget(fr *frame, e eventID) {
	if e == 0 {
		return
	}
	if err := fr.call(&d.releaseEvent, uintptr(e)); err != nil {
		d.log.Error("gantry: clean-up failed", "driver", apiName, "device", d.info.Name, "error", err)
	}
}
