package lifetime

import (
	"maps"
	"sync"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/timeline"
)

// An Owner is one handle on a context. It closes what the program made through
// it, and hears of the failures of those objects and of no others.
type Owner struct {
	objects sync.WaitGroup // those that Close waits for
	faults  Failures       // of kernels, apart so that other failures cannot crowd them out

	mu       sync.Mutex // guards the fields below, and the links in each object
	newest   *Object    // the last of the objects that the program has not closed
	streams  map[*timeline.Line]struct{}
	failures Failures
	closed   bool
}

// Drain waits for the work on all the owner's streams, closed ones too.
func (w *Owner) Drain() {
	w.mu.Lock()
	lines := slim.Collect(maps.Keys(w.streams))
	w.mu.Unlock()

	var drained sync.WaitGroup
	for _, t := range lines {
		drained.Add(1)
		t.Now().WhenEnded(drained.Done)
	}
	drained.Wait()
}

// Close closes what the program did not, newest first, with the streams last
// because everything else was made through them. It waits until all are gone,
// and returns the failures that had no caller.
func (w *Owner) Close() error {
	var streams, others []*Object
	w.mu.Lock()
	for o := w.newest; o != nil; o = o.older {
		if o.Line != nil {
			streams = append(streams, o)
		} else {
			others = append(others, o)
		}
	}
	w.mu.Unlock()
	for _, o := range append(others, streams...) {
		o.abandon()
	}
	w.objects.Wait()

	defer slim.Hold(&w.mu)()
	w.closed = true
	return errs.Join(w.faults.Take(), w.failures.Take())
}

// keep takes an error for Close, unless that has returned.
func (w *Owner) keep(err error) bool {
	defer slim.Hold(&w.mu)()
	if !w.closed {
		w.failures.Add(err)
	}
	return !w.closed
}

// link adds an object to those that the program has to close.
func (w *Owner) link(o *Object) {
	w.objects.Add(1)
	defer slim.Hold(&w.mu)()
	if o.older = w.newest; o.older != nil {
		o.older.newer = o
	}
	w.newest = o
	if o.Line != nil {
		if w.streams == nil {
			w.streams = map[*timeline.Line]struct{}{}
		}
		w.streams[o.Line] = struct{}{}
	}
}

func (w *Owner) unlink(o *Object) {
	defer slim.Hold(&w.mu)()
	if o.older != nil {
		o.older.newer = o.newer
	}
	if o.newer != nil {
		o.newer.older = o.older
	} else {
		w.newest = o.older
	}
	o.older, o.newer = nil, nil
}

func (w *Owner) forgetStream(t *timeline.Line) {
	defer slim.Hold(&w.mu)()
	delete(w.streams, t)
}
