package gantry

import (
	"errors"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/command"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/lifetime"
	"github.com/gantry-go/gantry/internal/timeline"
)

// NativeDevice holds a device's Platform, Context and Device handles, and names
// their API. [driver.NativeDevice] gives their C types.
type NativeDevice = driver.NativeDevice

// Ownership says who destroys an imported handle. The zero Ownership is an error.
type Ownership struct {
	mode driver.Ownership
	done func()
}

// Transfer gives the handle to Gantry, which destroys it once, after its last
// use. After a failed import the caller still owns it.
func Transfer() Ownership { return Ownership{mode: driver.Transfer} }

// Retain has Gantry take a reference of its own, so that the caller may release
// its own at once. It is errors.ErrUnsupported where the API counts no references.
func Retain() Ownership { return Ownership{mode: driver.Retain} }

// Borrow leaves the handle to the caller, who must keep it alive until done is
// called. That happens once, on a goroutine of Gantry's and outside any lock,
// after the handle's last use, direct or indirect, and before Runtime.Close
// returns. done may destroy the handle, and may be nil. After a failed import
// it is not called.
func Borrow(done func()) Ownership { return Ownership{mode: driver.Borrow, done: done} }

func (o Ownership) check() error {
	if o.mode == 0 {
		return errors.New("no ownership was given: pass Transfer(), Retain() or Borrow(done)")
	}
	return nil
}

// ImportDevice returns a device that works in someone else's context. own
// covers n.Context. Each import is a device of its own, whose buffers kernels
// on other devices cannot take. Its Close, or the runtime's, ends the use of the
// context.
func (rt *Runtime) ImportDevice(n NativeDevice, own Ownership) (*Device, error) {
	const op = "import device"
	if err := rt.enter(); err != nil {
		return nil, opError(op, nil, err)
	}
	defer rt.calls.Leave()
	slot := rt.slotNamed(n.API)
	if slot == nil {
		return nil, opError(op, nil, errs.Errorf("unknown API %q; the drivers are %s", n.API, rt.driverNames()))
	}
	n.API = slot.name

	if err := own.check(); err != nil {
		return nil, opError(op, nil, err)
	}

	var c *deviceContext
	err := slot.natives.Adopt(lifetime.ContextKey(n.Context), own.mode, func() error {
		if err := rt.start(slot); err != nil {
			return errs.Errorf("driver %s did not start: %w", slot.name, err)
		}
		rt.mu.Lock()
		c = rt.addContext(false)
		rt.mu.Unlock()
		c.own = own
		return c.open(func() (*driver.Device, error) {
			table, index, err := slot.instance.Import(n, own.mode)
			c.device = candidate{slot, index}
			return table, err
		})
	})
	if err != nil {
		return nil, opError(op, nil, err)
	}
	c.native = n
	return rt.newDevice(c), nil
}

// adopt runs the import of a handle of kind's kind, which returns the new object.
func (d *Device) adopt(op string, kind driver.Object, h uintptr, own Ownership, importIt func() (*lifetime.Object, error)) error {
	return d.call(op, func() error {
		if err := own.check(); err != nil {
			return err
		}
		key := lifetime.KeyOf(kind, h)
		return d.ctx.Natives.Adopt(key, own.mode, func() error {
			o, err := importIt()
			if err == nil {
				o.Imported(key, own.mode, own.done)
			}
			return err
		})
	})
}

// ImportStream returns a stream that queues its work on a native stream of the
// device's context: a CUstream, a hipStream_t, an in-order cl_command_queue, an
// immediate ze_command_list_handle_t or a VkQueue. own says who destroys h. Its
// Sync waits for what others have queued there too.
func (d *Device) ImportStream(h uintptr, own Ownership) (s *Stream, err error) {
	err = d.adopt("import stream", driver.Stream(0), h, own, func() (*lifetime.Object, error) {
		handle, err := d.ctx.Calls.ImportStream(h, own.mode)
		if err != nil {
			return nil, err
		}
		s = d.newStream(handle)
		s.state.Share(own.mode)
		s.handOut()
		return &s.state.Object, nil
	})
	return s, err
}

// ImportEvent returns an event for a native event of the device's context: a
// CUevent, a hipEvent_t, a cl_event, a ze_event_handle_t or a VkFence. own says
// who destroys h.
func (d *Device) ImportEvent(h uintptr, own Ownership) (e *Event, err error) {
	err = d.adopt("import event", driver.Event(0), h, own, func() (*lifetime.Object, error) {
		handle, err := d.ctx.Calls.ImportEvent(h, own.mode)
		if err != nil {
			return nil, err
		}
		e = d.newEvent(command.NewEvent(&d.ctx.Context, &d.owner, timeline.Imported(&d.ctx.Device, handle)))
		return &e.state.Object, nil
	})
	return e, err
}

// ImportBuffer returns a buffer of the first n elements of native memory in the
// device's context: a CUdeviceptr, a cl_mem, a VkBuffer, or a pointer of HIP or
// Level Zero. own says who frees h. Work that others have queued on the memory is
// not waited for: import their stream or an event for that.
func ImportBuffer[T any](d *Device, h uintptr, n int, own Ownership) (b *Buffer[T], err error) {
	err = d.adopt("import buffer", driver.Buffer(0), h, own, func() (*lifetime.Object, error) {
		size, err := byteSize[T](n)
		if err != nil {
			return nil, err
		}
		mem, err := d.ctx.Calls.ImportBuffer(h, size, own.mode)
		if err != nil {
			return nil, err
		}
		b = newBuffer[T](d.wrapMemory(mem, size), n)
		b.view.alloc.skew = uint8(h)
		b.view.handOut()
		return &b.view.alloc.Object, nil
	})
	return b, err
}

// ImportProgram returns a registered program for native code in the device's
// context: a CUmodule, a hipModule_t, a built cl_program or a ze_module_handle_t.
// own says who destroys h. Unlike others the program runs on that device alone,
// and lasts until it is unregistered or the device is closed.
func (d *Device) ImportProgram(h uintptr, own Ownership) (p *Program, err error) {
	err = d.adopt("import program", driver.Module(0), h, own, func() (*lifetime.Object, error) {
		c := d.ctx
		handle, kernels, err := c.Calls.ImportModule(h, own.mode)
		if err != nil {
			return nil, err
		}
		m := newModule(c, &d.owner, handle, kernels)
		program := &Program{imported: m}
		m.forget = func() {
			c.rt.programs.remove(program)
			c.programs.drop(program)
		}
		m.HandOut(driver.Module(0))
		c.programs.mu.Lock()
		c.programs.entry(program)
		c.programs.mu.Unlock()
		c.rt.programs.add(program, kernels...)
		p = program
		return &m.Object, nil
	})
	return p, err
}
