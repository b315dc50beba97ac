package levelzero

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/gantry-go/gantry/internal/worklist"
)

const longestPause = 500 * time.Microsecond

// await asks until the answer is yes. The work may go on after a failure, so it
// gives up only at the second, but it reports the first either way.
func await(ask func() (bool, error)) (first error) {
	for pause := time.Microsecond; ; pause = min(2*pause, longestPause) {
		switch yes, err := ask(); {
		case yes, err != nil && first != nil:
			return first
		case err != nil:
			first = err
		}
		time.Sleep(pause)
	}
}

// A relay carries events between contexts, which Level Zero cannot. The waiting
// list gets a gate, an event of its own context, and a goroutine opens that when
// the real event is signalled. Each stream has a relay, whose jobs run in order.
type relay struct {
	jobs    worklist.List // added to under the stream's mu, and so in its order
	failure atomic.Pointer[error]
}

// pass makes a list wait for an event of any device. Unless it fails, between
// runs after the event and before the list goes on. The caller has claimed both
// that list and the relay's stream.
func (r *relay) pass(e *event, to *stream, between func() error) error {
	gate, err := to.dev.takeEvent()
	if err != nil {
		return err
	}
	passed, err := to.dev.takeEvent()
	if err != nil {
		gate.recycle()
		return err
	}
	recycle := func() { gate.recycle(); passed.recycle() }
	if err := to.submit(&to.dev.ze.CommandListAppendBarrier, uintptr(to.native), uintptr(passed.native), 1, to.listOf(gate)); err != nil {
		recycle()
		return err
	}
	r.jobs.Add(func() {
		r.note(await(e.signalled))
		if e.stream != nil {
			_, err := e.stream.relay.verdict(true, nil)
			r.note(err)
		}
		// The gate opens even after a failure, which the stream then reports.
		r.note(between())
		r.note(gate.open())
		r.note(await(passed.signalled))
		recycle()
	})
	return nil
}

// handOver is pass for all that another claimed list holds so far.
func (r *relay) handOver(from, to *stream, between func() error) error {
	e, err := from.dev.takeEvent()
	if err != nil {
		return err
	}
	if err := from.signal(e); err != nil {
		e.recycle()
		return err
	}
	if err := r.pass(e, to, func() error { e.recycle(); return between() }); err != nil {
		defer e.recycle()
		return errors.Join(err, await(e.signalled))
	}
	return nil
}

// note keeps the first failure for good: all later work may have run too early.
func (r *relay) note(err error) {
	if err != nil {
		r.failure.CompareAndSwap(nil, &err)
	}
}

// verdict passes on an answer about the stream's work, unless it says that the
// work has ended and something has failed that no call could report.
func (r *relay) verdict(ended bool, err error) (bool, error) {
	if failure := r.failure.Load(); failure != nil && ended && err == nil {
		return false, *failure
	}
	return ended, err
}
