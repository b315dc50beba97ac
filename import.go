package gantry

import (
	"fmt"

	"github.com/gantry-go/gantry/driver"
)

// NativeDevice holds a device's Platform, Context and Device handles, and names
// their API. [driver.NativeDevice] gives their C types.
type NativeDevice = driver.NativeDevice

// ImportDevice returns a device that works in someone else's context. own
// covers n.Context. Each import is a device of its own, whose buffers kernels
// on other devices cannot take. Its Close, or the runtime's, ends the use of the
// context.
func (rt *Runtime) ImportDevice(n NativeDevice, own Ownership) (*Device, error) {
	const op = "import device"
	if err := rt.enter(); err != nil {
		return nil, opError(op, nil, err)
	}
	defer rt.calls.leave()
	slot := rt.slotNamed(n.API)
	if slot == nil {
		return nil, opError(op, nil, fmt.Errorf("unknown API %q; the drivers are %s", n.API, rt.driverNames()))
	}
	n.API = slot.name

	var c *deviceContext
	err := rt.natives.adopt(nativeKey{driver: slot, kind: "context", handle: n.Context}, own, func() error {
		if err := rt.start(slot); err != nil {
			return fmt.Errorf("driver %s did not start: %w", slot.name, err)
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
func (d *Device) adopt(op string, kind driver.Object, h uintptr, own Ownership, importIt func() (*object, error)) error {
	return d.call(op, func() error {
		key := d.ctx.keyOf(kind, h)
		return d.ctx.rt.natives.adopt(key, own, func() error {
			o, err := importIt()
			if err != nil {
				return err
			}
			o.mu.Lock()
			defer o.mu.Unlock()
			if o.own = own; own.mode == driver.Transfer {
				o.native = &key
			}
			return nil
		})
	})
}

// ImportStream returns a stream that queues its work on a native stream of the
// device's context: a CUstream, an in-order cl_command_queue or an immediate
// ze_command_list_handle_t. own says who destroys h. Its Sync waits for what
// others have queued there too.
func (d *Device) ImportStream(h uintptr, own Ownership) (s *Stream, err error) {
	err = d.adopt("import stream", driver.Stream(0), h, own, func() (*object, error) {
		handle, err := d.ctx.table.ImportStream(h, own.mode)
		if err != nil {
			return nil, err
		}
		s = d.newStream(handle)
		s.state.line.strangers.Add(1)
		if own.mode == driver.Transfer {
			s.state.line.stamp() // the work on it so far must end before it is destroyed
		}
		s.handOut()
		return &s.state.object, nil
	})
	return s, err
}

// ImportEvent returns an event for a native event of the device's context: a
// CUevent, a cl_event or a ze_event_handle_t. own says who destroys h.
func (d *Device) ImportEvent(h uintptr, own Ownership) (e *Event, err error) {
	err = d.adopt("import event", driver.Event(0), h, own, func() (*object, error) {
		handle, err := d.ctx.table.ImportEvent(h, own.mode)
		if err != nil {
			return nil, err
		}
		e = wrapEvent(d.ctx, marker{event: handle}).handOut(d)
		return &e.state.object, nil
	})
	return e, err
}

// ImportBuffer returns a buffer of the first n elements of native memory in the
// device's context: a CUdeviceptr, a cl_mem or a Level Zero pointer. own says who
// frees h. Work that others have queued on the memory is not waited for: import
// their stream or an event for that.
func ImportBuffer[T any](d *Device, h uintptr, n int, own Ownership) (b *Buffer[T], err error) {
	err = d.adopt("import buffer", driver.Buffer(0), h, own, func() (*object, error) {
		size, err := byteSize[T](n)
		if err != nil {
			return nil, err
		}
		mem, err := d.ctx.table.ImportBuffer(h, size, own.mode)
		if err != nil {
			return nil, err
		}
		b = newBuffer[T](wrapMemory(d.ctx, mem), n)
		b.view.handOut(d)
		return &b.view.alloc.object, nil
	})
	return b, err
}

// ImportProgram returns a registered program for native code in the device's
// context: a CUmodule, a built cl_program or a ze_module_handle_t. own says who
// destroys h. Unlike others the program runs on that device alone, and lasts
// until it is unregistered or the device is closed.
func (d *Device) ImportProgram(h uintptr, own Ownership) (p *Program, err error) {
	err = d.adopt("import program", driver.Module(0), h, own, func() (*object, error) {
		c := d.ctx
		handle, kernels, err := c.table.ImportModule(h, own.mode)
		if err != nil {
			return nil, err
		}
		m := newModule(c, handle, kernels)
		program, unload := &Program{imported: m}, m.destroyer.destroy
		m.destroyer = destroyFunc(func() error {
			c.rt.programs.remove(program)
			c.programs.drop(program)
			return unload()
		})
		m.giveTo(d)
		c.programs.mu.Lock()
		c.programs.entry(program)
		c.programs.mu.Unlock()
		c.rt.programs.add(program, kernels...)
		p = program
		return &m.object, nil
	})
	return p, err
}
