package gantry

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
)

// An object is the lifetime of one native object. It is destroyed when it has
// no references left and the work that used it has ended.
//
// Whoever made it holds the first reference, and drops it with close. A call
// holds one while it runs, a graph for as long as it exists, and a stream's
// holdings until the object is closed.
type object struct {
	ctx       *deviceContext
	handle    driver.Object // nil if there is no native object
	destroyer destroyer
	slow      bool      // destroy may wait for unrelated work
	memory    bool      // destroy gives memory back
	pooled    bool      // destroy can take the object with one use on its device pending
	timeline  *timeline // if the object is a stream
	own       Ownership // if the object was imported

	// These are set if the program holds the object.
	device       *Device
	older, newer *object           // guarded by device.mu
	tracked      func(leaked bool) // tells layers of the close, if there is no native object

	closed atomic.Bool // set with mu held

	mu        sync.Mutex // guards the fields below
	refs      int
	releasing bool // counted in ctx.releasing
	awaited   bool // counted in device.objects
	native    *nativeKey
	uses      []point // the last use on each stream, unless it is known to have ended
	oneUse    [1]point
	holders   []*holdings // the streams that keep a reference, until o is closed
	oneHolder [1]*holdings
}

// A destroyer destroys a native object. A type that is made often is its own,
// which saves allocating a closure.
type destroyer interface{ destroy() error }

type destroyFunc func() error

func (f destroyFunc) destroy() error { return f() }

// init gives o its first reference.
func (o *object) init(c *deviceContext, handle driver.Object, d destroyer) {
	o.ctx, o.handle, o.destroyer = c, handle, d
	o.refs = 1
	o.uses, o.holders = o.oneUse[:0], o.oneHolder[:0]
	c.objects.Add(1)
}

// giveTo makes o one of the objects that d closes. The caller is inside d.calls.
func (o *object) giveTo(d *Device) {
	o.device, o.awaited = d, true
	d.objects.Add(1)
	d.link(o)
}

// track shows o to the layers if the driver knows nothing of it. It is called
// before giveTo.
func (o *object) track(kind driver.Object) {
	if track := o.ctx.table.Track; track != nil && o.handle == nil {
		o.ctx.report(contain(func() error { o.tracked = track(kind); return nil }))
	}
}

// acquire takes a reference for a call, unless o is closed.
func (o *object) acquire() bool {
	o.mu.Lock()
	open := !o.closed.Load()
	if open {
		o.refs++
	}
	o.mu.Unlock()
	return open
}

// errNotOn is the error for using o on another context. That o is closed comes
// first, because c may be the same device, opened again.
func (o *object) errNotOn(what string, c *deviceContext) error {
	if o.closed.Load() {
		return errClosed(what)
	}
	return errOtherDevice(what, o.ctx, c)
}

// retain takes a reference on an object that is known not to be destroyed.
func (o *object) retain() {
	o.mu.Lock()
	o.refs++
	o.mu.Unlock()
}

// close drops the first reference, once. If o is idle and quick to destroy, it
// is gone on return.
func (o *object) close() error {
	if !o.markClosed(false) {
		return nil
	}
	return o.drop(point{})
}

// abandon closes an object on the program's behalf.
func (o *object) abandon() {
	if !o.markClosed(true) {
		return
	}
	_, isModule := o.handle.(driver.Module)
	if leaked := o.ctx.table.Leaked; leaked != nil && o.handle != nil && !isModule {
		o.ctx.report(contain(func() error { leaked(o.handle); return nil }))
	}
	o.release()
}

func (o *object) markClosed(leaked bool) bool {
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
	if o.device != nil {
		o.device.unlink(o)
	}
	if o.tracked != nil {
		o.ctx.report(contain(func() error { o.tracked(leaked); return nil }))
	}
	return true
}

// release drops a reference.
func (o *object) release() { o.releaseAfter(point{}) }

// releaseAfter drops a reference, and keeps o until the work at p has ended.
func (o *object) releaseAfter(p point) {
	if err := o.drop(p); err != nil {
		o.ctx.report(err)
	}
}

func (o *object) drop(p point) error {
	o.mu.Lock()
	if !p.ended() {
		o.noteUse(p)
	}
	if o.refs--; o.refs > 0 {
		o.mu.Unlock()
		return nil
	}
	if o.memory && !o.releasing {
		o.releasing = true
		o.ctx.releasing.Add(1)
	}
	if o.timeline != nil {
		o.noteUse(o.timeline.now())
	}
	o.uses = slices.DeleteFunc(o.uses, point.ended)
	if len(o.uses) > 1 || len(o.uses) == 1 && (!o.pooled || o.uses[0].timeline.ctx != o.ctx) {
		use := o.uses[0]
		o.refs++
		o.mu.Unlock()
		use.whenEnded(o.release)
		return nil
	}
	o.mu.Unlock()

	if o.slow {
		o.ctx.background.Add(func() { o.ctx.report(o.dispose()) })
		return nil
	}
	return o.dispose()
}

// usedAt keeps o until the work at p has ended. The caller holds a reference.
func (o *object) usedAt(p point) {
	o.mu.Lock()
	o.noteUse(p)
	o.mu.Unlock()
}

// noteUse is called with o.mu held.
func (o *object) noteUse(p point) {
	for i := range o.uses {
		if use := &o.uses[i]; use.timeline == p.timeline {
			use.seq = max(use.seq, p.seq)
			return
		}
	}
	o.uses = append(slices.DeleteFunc(o.uses, point.ended), p)
}

// dispose destroys the native object, outside any lock, because drivers may
// call back.
func (o *object) dispose() error {
	// The driver may hand out the same native handle as soon as this one is gone.
	if o.native != nil {
		o.ctx.rt.natives.remove(*o.native)
	}
	err := contain(o.destroyer.destroy)
	if o.releasing {
		o.ctx.releasing.Add(-1)
	}
	if o.own.done == nil {
		o.forget()
		return err
	}
	// The program's function may block, or take a lock that our caller holds.
	go func() {
		defer o.forget()
		o.ctx.report(o.own.finish(o.ctx))
	}()
	return err
}

func (o *object) forget() {
	o.stopAwaiting()
	o.ctx.objects.Done()
}

// stopAwaiting lets the Close of o's device return while o still exists.
func (o *object) stopAwaiting() {
	o.mu.Lock()
	awaited := o.awaited
	o.awaited = false
	o.mu.Unlock()
	if awaited {
		o.device.objects.Done()
	}
}
