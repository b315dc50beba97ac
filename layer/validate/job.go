package validate

import (
	"cmp"
	"runtime"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/layer/internal/stack"
)

// maxOverdue bounds memory. A stream that is this far ahead of its device gets
// only the checks that need no look at the buffers.
const maxOverdue = 1024

// A job is one call's work, from before it is queued until it has been checked.
type job struct {
	what    string
	stream  *stream
	work    uint64
	uses    []use
	caller  stack.Stack
	kernels *driver.Job // whose faults it can have; nil if it runs no kernel

	waits    bool          // the caller waits for it
	released chan struct{} // closed when the caller stops waiting

	repairs []*buffer
	guards  []guardProbe
	changes []changeProbe
	slots   []slot       // the staging memory of the probes
	fence   driver.Event // after the work and the probes; 0 if they have ended
}

// run queues work between the probes that check it, and waits for the verdict.
func (d *device) run(h driver.Stream, what string, uses []use, queue func() error) error {
	return d.runKernels(h, nil, what, uses, queue)
}

// runKernels is run for work that may fault.
func (d *device) runKernels(h driver.Stream, of *driver.Job, what string, uses []use, queue func() error) error {
	d.mu.Lock()
	s := d.stream(h)
	capturing := s.capturing
	d.mu.Unlock()
	if capturing {
		err := queue()
		if err == nil {
			defer slim.Hold(&d.mu)()
			s.capture(uses)
		}
		return err
	}

	behind := d.reap(s)
	j := &job{
		what: what, stream: s, uses: uses, caller: stack.Here(), kernels: of,
		waits: d.patience > 0 && behind == 0, released: make(chan struct{}),
	}
	if err := d.begin(j, behind < maxOverdue); err != nil {
		return err
	}
	defer d.release(j)

	d.probeBefore(j)
	if err := queue(); err != nil {
		if len(j.repairs)+len(j.slots) > 0 {
			// The runtime keeps no buffer alive for a call that failed.
			_ = d.next.Drain(h)
		}
		d.retire(j)
		return err
	}
	d.recordWrites(j)
	if behind >= maxOverdue {
		d.retire(j)
		return nil
	}
	d.probeAfter(j)

	ended, err := d.finish(j)
	if ended {
		return d.settle(j, err)
	}
	j.changes = nil // by the time it ends, other work may have written too
	if of != nil && *of != 0 {
		j.kernels = nil // a late finding goes to the stream, and this fault must not
	}
	defer slim.Hold(&d.mu)()
	s.overdue = append(s.overdue, j)
	return nil
}

// begin refuses work whose declared writes race. Otherwise it claims the buffers, and
// plans the probes.
func (d *device) begin(j *job, probe bool) error {
	defer slim.Hold(&d.mu)()
	d.awaitRivals(j)
	for _, u := range j.uses {
		if u.access == writes {
			if err := u.buffer.race(j.write(u, u.span)); err != nil {
				return err
			}
		}
	}
	j.stream.queued++
	j.work = j.stream.queued
	if probe {
		j.plan()
	}
	for _, u := range j.uses {
		b := u.buffer
		b.unsettled++
		b.touches++
		b.exposed = b.exposed || !probe
		if j.waits {
			b.holder = j
		}
	}
	for i := range j.changes {
		j.changes[i].touches = j.changes[i].buffer.touches
	}
	return nil
}

// awaitRivals lets other goroutines' work on the same buffers go first, so that
// each change has one author. It drops d.mu while it waits.
func (d *device) awaitRivals(j *job) {
	var timeout <-chan time.Time
	for i := 0; j.waits && i < len(j.uses); i++ {
		rival := j.uses[i].buffer.holder
		if rival == nil {
			continue
		}
		if timeout == nil {
			timeout = time.After(d.patience)
		}
		d.mu.Unlock()
		select {
		case <-rival.released:
			i = -1
		case <-timeout:
			i = len(j.uses)
		}
		d.mu.Lock()
	}
}

func (d *device) release(j *job) {
	defer slim.Hold(&d.mu)()
	for _, u := range j.uses {
		if u.buffer.holder == j {
			u.buffer.holder = nil
		}
	}
	close(j.released)
}

//go:noinline
func (j *job) write(u use, written span) write {
	return write{span: written, inferred: u.inferred, stream: j.stream, work: j.work, by: u.by, launch: u.launch, caller: j.caller}
}

func (d *device) recordWrites(j *job) {
	defer slim.Hold(&d.mu)()
	for _, u := range j.uses {
		if u.access == writes {
			u.buffer.record(j.write(u, u.span))
		}
	}
}

// finish puts a fence after the job and, if the job waits, waits for it.
func (d *device) finish(j *job) (ended bool, failure error) {
	fence, err := d.next.Mark(j.stream.handle, false)
	if err != nil {
		return true, d.next.Drain(j.stream.handle)
	}
	j.fence = fence
	for start := time.Now(); j.waits; {
		if ended, err := d.ended(j); ended {
			return true, err
		}
		switch waited := time.Since(start); {
		case waited >= d.patience:
			return false, nil
		case waited < 200*time.Microsecond:
			runtime.Gosched()
		default:
			time.Sleep(min(waited/8, 2*time.Millisecond))
		}
	}
	return false, nil
}

func (d *device) ended(j *job) (ended bool, failure error) {
	done, err := d.next.Query(j.fence)
	if err != nil {
		// A failed question says nothing about the work, which may still be running.
		_ = d.next.Drain(j.stream.handle)
	}
	return done || err != nil, err
}

// reap settles the overdue jobs that have ended, and counts the rest.
func (d *device) reap(s *stream) (behind int) {
	defer slim.Hold(&s.reaping)()
	for {
		d.mu.Lock()
		overdue := s.overdue
		d.mu.Unlock()
		if len(overdue) == 0 {
			return 0
		}
		j := overdue[0]
		ended, err := d.ended(j)
		if !ended {
			return len(overdue)
		}
		err = d.settle(j, err)
		d.mu.Lock()
		s.overdue[0], s.overdue = nil, s.overdue[1:]
		s.late = cmp.Or(s.late, err)
		d.mu.Unlock()
	}
}

// settle returns what went wrong in a job that has ended.
func (d *device) settle(j *job, failure error) error {
	defer d.retire(j)
	if failure != nil {
		return errs.Errorf("validate: waiting for %s%s: %w", j.what, at(j.caller), failure)
	}
	found := d.judge(j)
	if fault := d.faultOf(j); found == nil {
		return fault
	} else if fault != nil {
		return errs.Join(fault, found)
	}
	return found
}

func (d *device) faultOf(j *job) error {
	switch {
	case j.kernels == nil:
		return nil
	case *j.kernels != 0:
		return d.next.JobFault(j.stream.handle, *j.kernels)
	}
	return d.driverFault(j.stream.handle)
}

func (d *device) retire(j *job) {
	if j.fence != 0 {
		_ = d.next.DestroyEvent(j.fence) // it is gone even if that fails
	}
	d.staging.put(j.slots)
	defer slim.Hold(&d.mu)()
	for _, u := range j.uses {
		u.buffer.unsettled--
	}
}
