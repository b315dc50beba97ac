package gantry

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// A Device is a handle on a device. It owns the streams made through it, and
// the buffers, events and graphs made through those.
type Device struct {
	ctx     *deviceContext
	calls   *gate
	objects sync.WaitGroup // those that Close waits for
	faults  failures       // on its streams, that no wait has returned

	mu      sync.Mutex // guards the fields below, and the links in each object
	newest  *object    // the last of the objects that the program has not closed
	streams map[*timeline]struct{}

	closing teardown
}

// newDevice makes the handle that c has already counted. The caller is inside
// rt.calls, so teardown will find it.
func (rt *Runtime) newDevice(c *deviceContext) *Device {
	d := &Device{ctx: c, calls: newGate(), closing: newTeardown(), streams: map[*timeline]struct{}{}}
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.devices = append(rt.devices, d)
	if rt.calls.isShut() {
		d.calls.shut()
	}
	return d
}

// context returns nil for a Device that no runtime made.
func (d *Device) context() *deviceContext {
	if d == nil {
		return nil
	}
	return d.ctx
}

// enter admits a call, which must then leave d.calls.
func (d *Device) enter() error {
	if d.context() == nil {
		return errNil("device")
	}
	if !d.calls.enter() {
		return errClosed("device")
	}
	return nil
}

// call runs f as one call on the device.
func (d *Device) call(op string, f func() error) error {
	if err := d.enter(); err != nil {
		return opError(op, d.context(), err)
	}
	defer d.calls.leave()
	return opError(op, d.ctx, f())
}

// Info describes the device. It works after Close too.
func (d *Device) Info() DeviceInfo {
	if d.context() == nil {
		return DeviceInfo{}
	}
	return cloneInfo(d.ctx.info)
}

// Runtime returns the runtime that the device belongs to.
func (d *Device) Runtime() *Runtime {
	if d.context() == nil {
		return nil
	}
	return d.ctx.rt
}

// FreeMemory returns the bytes that are free on the device, or
// errors.ErrUnsupported where its API cannot tell.
func (d *Device) FreeMemory() (free int64, err error) {
	err = d.call("query free memory", func() (err error) {
		free, err = d.ctx.table.FreeMemory()
		return err
	})
	return free, err
}

// Close closes what was made through this handle, and waits for the work on it.
// The last handle on a device also frees the context. Close reports any failure
// to destroy an object in the background, and any [*FaultError] that no wait
// has returned.
func (d *Device) Close() error {
	if d.context() == nil {
		return nil
	}
	d.calls.shut()
	d.closing.begin(d.tearDown)
	if d.inCallback() {
		return opError("close", d.ctx, errCloseInCallback)
	}
	return opError("close", d.ctx, d.closing.wait(context.Background()))
}

func (d *Device) inCallback() bool { return d.ctx.callbacks.Load() > 0 && calledFrom(callUser) }

func (d *Device) tearDown() error {
	c := d.ctx
	d.calls.drain()
	d.drainStreams()
	d.closeObjects()
	d.objects.Wait()
	if c.dropHandle() {
		c.close()
		c.report(c.own.finish(c))
	}

	// Only now, so that Runtime.Close waits for a handle that is closing.
	c.rt.mu.Lock()
	c.rt.devices = slices.DeleteFunc(c.rt.devices, func(other *Device) bool { return other == d })
	c.rt.mu.Unlock()
	return errors.Join(d.faults.take(), c.failures.take())
}

// drainStreams waits for the work on all the handle's streams, closed ones too.
func (d *Device) drainStreams() {
	d.mu.Lock()
	timelines := make([]*timeline, 0, len(d.streams))
	for t := range d.streams {
		timelines = append(timelines, t)
	}
	d.mu.Unlock()

	var drained sync.WaitGroup
	for _, t := range timelines {
		drained.Add(1)
		t.now().whenEnded(drained.Done)
	}
	drained.Wait()
}

// closeObjects closes what the program did not, newest first, with the streams
// last because everything else was made through them.
func (d *Device) closeObjects() {
	var streams, others []*object
	d.mu.Lock()
	for o := d.newest; o != nil; o = o.older {
		if o.timeline != nil {
			streams = append(streams, o)
		} else {
			others = append(others, o)
		}
	}
	d.mu.Unlock()
	for _, o := range append(others, streams...) {
		o.abandon()
	}
}

// link adds an object to those that the program has to close.
func (d *Device) link(o *object) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if o.older = d.newest; o.older != nil {
		o.older.newer = o
	}
	d.newest = o
}

func (d *Device) unlink(o *object) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if o.older != nil {
		o.older.newer = o.newer
	}
	if o.newer != nil {
		o.newer.older = o.older
	} else {
		d.newest = o.older
	}
	o.older, o.newer = nil, nil
}
