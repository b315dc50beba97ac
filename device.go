package gantry

import (
	"context"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/lifetime"
	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/slim"
)

// A Device is a handle on a device. It owns the streams made through it, and
// the buffers, events and graphs made through those.
type Device struct {
	ctx     *deviceContext
	calls   *lifetime.Gate
	owner   lifetime.Owner
	closing lifetime.Teardown
}

type (
	// DeviceInfo describes a device: its Selector, Name and Kind, its memory, the
	// limits of a launch, and its Features. [driver.DeviceInfo] lists the fields.
	// Each one that this package returns is the caller's own copy.
	DeviceInfo = driver.DeviceInfo
	// DeviceKind is the sort of hardware that a device is.
	DeviceKind = driver.DeviceKind
)

// The kinds of device.
const (
	GPU         = driver.GPU
	Accelerator = driver.Accelerator
	CPU         = driver.CPU
)

func cloneInfo(info DeviceInfo) DeviceInfo {
	info.Formats = slim.Clone(info.Formats)
	return info
}

// newDevice makes the handle that c has already counted. The caller is inside
// rt.calls, so teardown will find it.
func (rt *Runtime) newDevice(c *deviceContext) *Device {
	d := &Device{ctx: c, calls: lifetime.NewGate(), closing: lifetime.NewTeardown()}
	defer slim.Hold(&rt.mu)()
	rt.devices = append(rt.devices, d)
	if rt.calls.IsShut() {
		d.calls.Shut()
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
	if !d.calls.Enter() {
		return errClosed("device")
	}
	return nil
}

// call runs f as one call on the device.
func (d *Device) call(op string, f func() error) error {
	if err := d.enter(); err != nil {
		return opError(op, d.context(), err)
	}
	defer d.calls.Leave()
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
		free, err = d.ctx.Calls.FreeMemory()
		return err
	})
	return free, err
}

// Trim gives the memory that Gantry keeps from closed buffers back to the
// device, and waits until it is free, which is after the work that used it.
// That also happens when an allocation runs out of memory, and to memory that
// is not used again within seconds.
func (d *Device) Trim(ctx context.Context) error {
	return d.call("trim", func() error {
		if err := usable(ctx); err != nil {
			return err
		}
		return d.ctx.pool.Trim(ctx)
	})
}

// Close closes what was made through this handle, and waits for the work on it.
// The last handle on a device also frees the context. Close reports any failure
// to destroy one of the handle's objects in the background, and any [*FaultError]
// on its streams that no wait has returned.
func (d *Device) Close() error {
	if d.context() == nil {
		return nil
	}
	d.calls.Shut()
	d.closing.Begin(d.tearDown)
	if d.inCallback() {
		return opError("close", d.ctx, errCloseInCallback)
	}
	return opError("close", d.ctx, d.closing.Wait(context.Background()))
}

func (d *Device) inCallback() bool { return d.ctx.Callbacks.Load() > 0 && reentry.InCallback() }

func (d *Device) tearDown() error {
	c := d.ctx
	d.calls.Drain()
	d.owner.Drain()
	err := d.owner.Close()
	if c.dropHandle() {
		err = errs.Join(err, c.close())
	}

	// Only now, so that Runtime.Close waits for a handle that is closing.
	c.rt.mu.Lock()
	c.rt.devices = slim.DeleteFunc(c.rt.devices, func(other *Device) bool { return other == d })
	c.rt.mu.Unlock()
	return err
}
