// Package timeline knows how far each stream's work has come, and waits for it.
//
// Each piece of work gets a number after the driver has queued it, so no lock is
// held across the driver, and whatever is queued after reading a number follows
// all the work up to it. The device is asked only when someone needs to know: by
// the goroutine that waits, at first, and then by the stream's one watcher.
package timeline

import (
	"errors"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/slim"
)

// A Device is what the lines of one context share.
type Device struct {
	Calls *driver.Device
	Waits *Budget
}

// An Owner is the lifetime of a stream or an event, which a line extends for as
// long as it asks about it.
type Owner interface {
	Retain()
	Release()
	// Report takes the error of a step that has no caller.
	Report(error)
}

// A Line is the timeline of one stream.
type Line struct {
	device *Device
	stream driver.Stream
	owner  Owner

	pacedAt atomic.Uint64
	burden  atomic.Int64 // since then
	pacer   atomic.Pointer[Marker]

	queued atomic.Uint64
	ended  atomic.Uint64 // written with mu held
	failed atomic.Bool   // failure is set
	wake   chan struct{}

	mu       sync.Mutex // guards the fields below; taken before an object's
	watching bool
	wanted   uint64   // the watcher stays until this has ended
	fences   []*fence // those that the watcher is to ask about, in stream order
	jobs     []job    // for the watcher to run, by seq
	chores   []job    // for whoever sees them end, by seq
	failure  error    // what the watcher saw go wrong, until a wait reports it
}

// Init ties the line to a stream.
func (t *Line) Init(d *Device, s driver.Stream, owner Owner) {
	t.device, t.stream, t.owner, t.wake = d, s, owner, make(chan struct{}, 1)
}

// Device returns the device that the line was given.
func (t *Line) Device() *Device { return t.device }

// Stream returns the driver's stream.
func (t *Line) Stream() driver.Stream { return t.stream }

// A Point is a place in a stream. The zero Point has always ended.
type Point struct {
	Line *Line
	Seq  uint64
}

// Ended reports whether the work up to p is known to have ended.
func (p Point) Ended() bool { return p.Line == nil || p.Line.ended.Load() >= p.Seq }

// WhenEnded runs f as soon as the work up to p has ended.
func (p Point) WhenEnded(f func()) {
	if p.Line == nil {
		f()
		return
	}
	p.Line.whenEnded(p.Seq, f)
}

// RetainStream takes a reference on p's stream, and returns the owner to release.
// It returns nil if the work at p has ended, because the stream may then be gone.
func (p Point) RetainStream() Owner {
	defer slim.Hold(&p.Line.mu)()
	if p.Ended() {
		return nil
	}
	p.Line.owner.Retain()
	return p.Line.owner
}

type job struct {
	seq uint64
	run func()
}

// Stamp numbers the work that the driver has just queued.
func (t *Line) Stamp() Point { return Point{t, t.queued.Add(1)} }

// Now is the end of the work so far.
func (t *Line) Now() Point { return Point{t, t.queued.Load()} }

// advance notes that all the work up to seq has ended.
func (t *Line) advance(seq uint64) {
	t.mu.Lock()
	if seq > t.ended.Load() {
		t.ended.Store(seq)
	}
	var few [4]job
	due := takeDue(&t.chores, seq, few[:0])
	if t.watching {
		t.poke()
	}
	t.mu.Unlock()
	for _, j := range due {
		j.run()
	}
}

func (t *Line) whenEnded(seq uint64, f func()) {
	t.mu.Lock()
	if t.ended.Load() < seq {
		defer t.mu.Unlock()
		insertJob(&t.jobs, job{seq, f})
		t.watchUntil(seq)
		return
	}
	t.mu.Unlock()
	f()
}

// WhenSeenEnded runs f, which must be quick, once the work up to seq is known
// to have ended. It costs no call to the driver.
func (t *Line) WhenSeenEnded(seq uint64, f func()) {
	t.mu.Lock()
	if t.ended.Load() < seq {
		defer t.mu.Unlock()
		insertJob(&t.chores, job{seq, f})
		return
	}
	t.mu.Unlock()
	f()
}

func insertJob(list *[]job, j job) { *list = slim.Insert(*list, countDue(*list, j.seq), j) }

func countDue(list []job, seq uint64) int {
	return sort.Search(len(list), func(i int) bool { return list[i].seq > seq })
}

// takeDue moves the jobs up to seq from list to due.
func takeDue(list *[]job, seq uint64, due []job) []job {
	n := countDue(*list, seq)
	due = append(due, (*list)[:n]...)
	clear((*list)[:n])
	if n == len(*list) {
		*list = (*list)[:0]
	} else {
		*list = (*list)[n:]
	}
	return due
}

// watchUntil is called with t.mu held. The stream must be sure to exist: the
// caller holds a reference, or has seen that some of its work has not ended.
func (t *Line) watchUntil(seq uint64) {
	t.wanted = max(t.wanted, seq)
	if !t.watching {
		t.watching = true
		t.owner.Retain()
		go t.watch()
	}
}

func (t *Line) poke() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// fail keeps an error for the next wait, which would otherwise find that the
// work has ended and take that for success.
func (t *Line) fail(err error) {
	defer slim.Hold(&t.mu)()
	if t.failure == nil || errors.Is(err, driver.ErrDeviceLost) {
		t.failure = err
		t.failed.Store(true)
	}
}

// Lost returns the failure that says the device is lost, if there was one.
func (t *Line) Lost() error {
	if !t.failed.Load() {
		return nil
	}
	defer slim.Hold(&t.mu)()
	if errors.Is(t.failure, driver.ErrDeviceLost) {
		return t.failure
	}
	return nil
}

// Failed reports whether a failure waits to be taken.
func (t *Line) Failed() bool { return t.failed.Load() }

// TakeFailure returns what fail kept: once, unless the device is lost.
func (t *Line) TakeFailure() error {
	if !t.failed.Load() {
		return nil
	}
	defer slim.Hold(&t.mu)()
	err := t.failure
	if !errors.Is(err, driver.ErrDeviceLost) {
		t.failure = nil
		t.failed.Store(false)
	}
	return err
}
