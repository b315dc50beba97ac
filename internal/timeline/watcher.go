package timeline

import (
	"slices"
	"time"

	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/slim"
)

// watch follows a stream for as long as anyone needs to know how far it is. It
// holds a reference on the stream, and asks only about the earliest fence.
func (t *Line) watch() {
	defer t.owner.Release()
	var (
		current  *fence
		since    time.Time
		notified bool // the driver will say when current is reached
	)
	for {
		due, first, more := t.nextStep()
		for _, j := range due {
			j.run()
		}
		switch {
		case !more:
			return
		case len(due) > 0:
			continue
		case first == nil:
			t.placeFence()
			continue
		}

		var reached bool
		err := reentry.Contain(func() (err error) {
			reached, err = t.device.Calls.Query(first.Event)
			return err
		})
		if reached || err != nil {
			t.finish(first, err)
			continue
		}
		if first != current {
			current, since = first, time.Now()
			watch := t.device.Calls.Watch
			notified = watch != nil && reentry.Contain(func() error { return watch(first.Event, t.poke) }) == nil
		}
		if notified {
			<-t.wake
		} else {
			t.device.Waits.nap(time.Since(since), t.wake)
		}
	}
}

// nextStep returns the jobs that are due and the earliest fence. When nothing
// is left to do, the watcher is no longer counted, and must return.
func (t *Line) nextStep() (due []job, first *fence, more bool) {
	defer slim.Hold(&t.mu)()
	ended := t.ended.Load()
	due = takeDue(&t.jobs, ended, nil)
	if len(t.fences) > 0 {
		first = t.fences[0]
	}
	t.watching = len(due) > 0 || first != nil || ended < t.wanted
	return due, first, t.watching
}

func (t *Line) placeFence() {
	var m Marker
	err := reentry.Contain(func() (err error) {
		m, err = t.Mark(false)
		return err
	})
	if err != nil {
		t.drain()
		return
	}
	t.handOver(m)
}

// finish tells a fence's waiters the outcome, and retires it.
func (t *Line) finish(f *fence, err error) {
	if f.err = err; err == nil {
		t.advance(f.covers)
	} else {
		t.fail(err)
	}
	t.mu.Lock()
	if i := slices.Index(t.fences, f); i == 0 {
		t.fences[0], t.fences = nil, t.fences[1:]
	} else {
		t.fences = slim.Delete(t.fences, i, i+1)
	}
	t.mu.Unlock()
	close(f.reached)

	// A failed question says nothing about the work, which may still be running.
	if err != nil {
		t.drain()
	}
	f.release()
}

// drain is the way to learn that work has ended when events fail.
func (t *Line) drain() {
	seq := t.queued.Load()
	if err := reentry.Contain(func() error { return t.device.Calls.Drain(t.stream) }); err != nil {
		t.fail(err)
	}
	t.advance(seq)
}
