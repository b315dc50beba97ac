package lifetime

import (
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/timeline"
)

// An Object is the lifetime of one native object. It is destroyed when it has
// no references left and the work that used it has ended.
//
// Whoever made it holds the first reference, and drops it with Close. A call
// holds one while it runs, a graph for as long as it exists, and a stream's
// holdings until the object is closed.
type Object struct {
	// These are set before the object is shared.
	Handle    driver.Object  // nil if there is no native object
	Line      *timeline.Line // if the object is a stream
	Slow      bool           // its destruction may wait for unrelated work
	HasMemory bool           // its destruction gives memory back
	Bytes     int            // at most how much
	Pooled    bool           // it can be destroyed with one use on its device pending

	ctx       *Context
	owner     *Owner // nil if all the context's handles share it
	destroyer Destroyer

	// These are set if the program holds the object.
	given        bool
	older, newer *Object           // guarded by owner.mu
	tracked      func(leaked bool) // tells layers of the close, if there is no native object

	closed atomic.Bool   // set with mu held
	place  atomic.Uint32 // in the holdings that took it last, which saves them a search

	mu        sync.Mutex // guards the fields below
	refs      int
	releasing bool // counted in ctx.releasing
	awaited   bool // counted in owner.objects
	mode      driver.Ownership
	done      func()
	native    *Key
	uses      uses
	holders   []*Holdings // the streams that keep a reference, until o is closed
	oneHolder [1]*Holdings
}

// A Destroyer destroys a native object.
type Destroyer interface {
	// Destroy is given the last use of a Pooled object, if that may not have ended.
	Destroy(pending timeline.Point) error
}

// Init gives o its first reference.
func (o *Object) Init(c *Context, owner *Owner, handle driver.Object, d Destroyer) {
	o.ctx, o.owner, o.Handle, o.destroyer = c, owner, handle, d
	o.refs, o.holders = 1, o.oneHolder[:0]
	c.objects.Add(1)
}

// Context returns the context that o lives in.
func (o *Object) Context() *Context { return o.ctx }

// Owner returns the handle that o was made through, or nil.
func (o *Object) Owner() *Owner { return o.owner }

// HandOut makes o one of the objects that its owner closes, which must not have
// begun to. kind is a zero handle, for layers, if the driver knows nothing of o.
func (o *Object) HandOut(kind driver.Object) {
	if track := o.ctx.Calls.Track; track != nil && o.Handle == nil {
		o.Report(reentry.Contain(func() error { o.tracked = track(kind); return nil }))
	}
	o.given, o.awaited = true, true
	o.owner.link(o)
}

// Report logs the error, if any, of a step on o that has no caller, and keeps it
// for the Close of o's owner or, failing that, of the context.
func (o *Object) Report(err error) {
	if err == nil {
		return
	}
	o.ctx.log(err)
	if o.owner == nil || !o.owner.keep(err) {
		o.ctx.Failures.Add(err)
	}
}

// ReportFault keeps a kernel's fault that no wait on the stream o has returned.
func (o *Object) ReportFault(fault error) {
	o.ctx.Logger.Error("gantry: nothing waited for a fault", "device", o.ctx.Selector, "error", fault)
	o.owner.faults.Add(errs.Errorf("a stream was closed with no wait after this: %w", fault))
}

// Closed reports whether the first reference has been dropped.
func (o *Object) Closed() bool { return o.closed.Load() }

// Acquire takes a reference for a call that queues no work, unless o is closed.
func (o *Object) Acquire() bool {
	o.mu.Lock()
	open := !o.closed.Load()
	if open {
		o.refs++
	}
	o.mu.Unlock()
	return open
}

// Retain takes a reference on an object that is known not to be destroyed.
func (o *Object) Retain() {
	o.mu.Lock()
	o.refs++
	o.mu.Unlock()
}

// TryRetain takes a reference, even on a closed object, unless that is being destroyed.
func (o *Object) TryRetain() bool {
	defer slim.Hold(&o.mu)()
	if o.refs > 0 {
		o.refs++
	}
	return o.refs > 0
}

// Close drops the first reference, once. If o is idle and quick to destroy, it
// is gone on return.
func (o *Object) Close() error {
	if !o.markClosed(false) || !o.drop(timeline.Point{}) {
		return nil
	}
	defer o.finish()
	return o.destroy()
}

// Discard is Close with no caller to tell of a failure.
func (o *Object) Discard() {
	if o.markClosed(false) {
		o.Release()
	}
}

// abandon closes an object on the program's behalf.
func (o *Object) abandon() {
	if !o.markClosed(true) {
		return
	}
	_, isModule := o.Handle.(driver.Module)
	if leaked := o.ctx.Calls.Leaked; leaked != nil && o.Handle != nil && !isModule {
		o.Report(reentry.Contain(func() error { leaked(o.Handle); return nil }))
	}
	o.Release()
}

func (o *Object) markClosed(leaked bool) bool {
	o.mu.Lock()
	was, holders := o.closed.Swap(true), o.holders
	o.holders = nil
	o.mu.Unlock()
	if was {
		return false
	}
	for _, h := range holders {
		h.giveUp(o)
	}
	if o.given {
		o.owner.unlink(o)
	}
	if o.tracked != nil {
		o.Report(reentry.Contain(func() error { o.tracked(leaked); return nil }))
	}
	return true
}

// Release drops a reference.
func (o *Object) Release() { o.ReleaseAfter(timeline.Point{}) }

// ReleaseAfter drops a reference, and keeps o until the work at p has ended.
func (o *Object) ReleaseAfter(p timeline.Point) {
	if o.drop(p) {
		o.dispose()
	}
}

// UsedAt keeps o until the work at p has ended. The caller holds a reference.
func (o *Object) UsedAt(p timeline.Point) {
	o.mu.Lock()
	o.uses.note(p)
	o.mu.Unlock()
}

// drop drops a reference, and reports whether the caller is to destroy o.
func (o *Object) drop(p timeline.Point) bool {
	o.mu.Lock()
	o.uses.note(p)
	if o.refs--; o.refs > 0 {
		o.mu.Unlock()
		return false
	}
	if o.HasMemory && !o.releasing {
		o.releasing = true
		o.ctx.releasing.Add(1)
	}
	if o.Line != nil {
		o.uses.note(o.Line.Now())
	}
	use, only := o.uses.pending()
	waits := use.Line != nil && (!only || !o.Pooled || use.Line.Device() != &o.ctx.Device)
	if waits {
		o.refs++
	}
	o.mu.Unlock()

	switch {
	case waits:
		use.Line.Burden(o.Bytes)
		use.WhenEnded(o.Release)
	case o.Slow:
		o.ctx.Background.Add(o.dispose)
	default:
		return true
	}
	return false
}

// dispose reports a failure while the owner's Close still waits for o.
func (o *Object) dispose() {
	defer o.finish()
	o.Report(o.destroy())
}

// destroy destroys the native object, outside any lock, because drivers may
// call back.
func (o *Object) destroy() error {
	// The driver may hand out the same native handle as soon as this one is gone.
	if o.native != nil {
		o.ctx.Natives.Remove(*o.native)
	}
	if o.Line != nil {
		o.owner.forgetStream(o.Line)
	}
	pending, _ := o.uses.pending()
	return reentry.Contain(func() error { return o.destroyer.Destroy(pending) })
}

// finish tells all who wait for o that it has been destroyed.
func (o *Object) finish() {
	if o.releasing {
		o.ctx.releasing.Add(-1)
	}
	if o.done == nil {
		o.forget()
		return
	}
	// The program's function may block, or take a lock that our caller holds.
	go func() {
		defer o.forget()
		o.Report(o.ctx.HandBack(o.done))
	}()
}

func (o *Object) forget() {
	o.StopAwaiting()
	o.ctx.objects.Done()
}

// StopAwaiting lets the Close of o's owner return while o still exists.
func (o *Object) StopAwaiting() {
	o.mu.Lock()
	awaited := o.awaited
	o.awaited = false
	o.mu.Unlock()
	if awaited {
		o.owner.objects.Done()
	}
}
