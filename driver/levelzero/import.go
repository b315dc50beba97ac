package levelzero

import (
	"cmp"
	"errors"
	"slices"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
)

// owns checks what all imports share, and reports whether h is to be destroyed.
func owns(kind string, h uintptr, own driver.Ownership) (bool, error) {
	owned, err := native.Owns("Level Zero", "the "+kind, own)
	if err == nil && h == 0 {
		return false, native.Null(kind)
	}
	return owned, err
}

func (in *instance) importContext(n driver.NativeDevice, own driver.Ownership) (*driver.Device, int, error) {
	owned, err := owns("context", n.Context, own)
	index := slices.IndexFunc(in.gpus, func(g *gpu) bool { return uintptr(g.native) == n.Device })
	switch {
	case err != nil:
	case index < 0:
		err = errs.Errorf("%#x is not the handle of a listed device; a sub-device cannot be imported", n.Device)
	case n.Platform != 0 && n.Platform != uintptr(in.gpus[index].driver):
		err = errs.Errorf("the Platform %#x is not the device's ze_driver_handle_t", n.Platform)
	default:
		err = in.ze.ContextGetStatus.Call(n.Context)
	}
	if err != nil {
		return nil, 0, err
	}
	d := &device{instance: in, gpu: in.gpus[index], context: zeContext(n.Context), owned: owned}
	table := d.table()
	table.Disown = func() { d.owned = false }
	return table, index, nil
}

func (d *device) importStream(h uintptr, own driver.Ownership) (driver.Stream, error) {
	owned, err := owns("command list", h, own)
	if err != nil {
		return 0, err
	}
	var (
		list    = zeList(h)
		context zeContext
		on      zeDevice
		ordinal uint32
	)
	immediate, err := d.isImmediate(list)
	if err == nil {
		err = cmp.Or(get(&d.ze.CommandListGetContextHandle, list, &context), get(&d.ze.CommandListGetDeviceHandle, list, &on),
			get(&d.ze.CommandListGetOrdinal, list, &ordinal))
	}
	switch {
	case err != nil:
		return 0, err
	case !immediate:
		return 0, errors.New("the command list is not an immediate one, so its work would not run")
	case context != d.context:
		return 0, native.Foreign("command list")
	case on != d.gpu.native:
		return 0, errors.New("the command list is on another device")
	case int(ordinal) >= len(d.gpu.groups) || !d.gpu.groups[ordinal].computes():
		return 0, errors.New("the command list is on a queue that runs no kernels")
	}
	s := d.wrapList(list)
	s.owned, s.unordered = owned, true
	return d.streams.Add(s), nil
}

func (d *device) importEvent(h uintptr, own driver.Ownership) (driver.Event, error) {
	owned, err := owns("event", h, own)
	if err != nil {
		return 0, err
	}
	var (
		from    zePool
		context zeContext
		flags   uint32
	)
	// A counter-based event may have no pool, and then nothing tells its context.
	if err = get(&d.ze.EventGetEventPool, h, &from); err == nil && from != 0 {
		err = cmp.Or(get(&d.ze.EventPoolGetContextHandle, from, &context), get(&d.ze.EventPoolGetFlags, from, &flags))
	}
	switch {
	case err != nil:
		return 0, err
	case from != 0 && context != d.context:
		return 0, native.Foreign("event")
	case from != 0 && flags&poolHostVisible == 0:
		return 0, errors.New("the host cannot see the event: make its pool with ZE_EVENT_POOL_FLAG_HOST_VISIBLE")
	}
	return d.events.Add(&event{dev: d, native: zeEvent(h), owned: owned}), nil
}

func (d *device) importBuffer(h uintptr, size int, own driver.Ownership) (driver.Memory, error) {
	owned, err := owns("pointer", h, own)
	if err != nil {
		return driver.Memory{}, err
	}
	var (
		p             = allocProperties{base: base{stype: typeAllocProperties}}
		on            zeDevice
		start, length uintptr
	)
	err = d.ze.MemGetAllocProperties.Call(uintptr(d.context), h, uintptr(unsafe.Pointer(&p)), uintptr(unsafe.Pointer(&on)))
	if err == nil && p.kind != memoryUnknown {
		err = d.ze.MemGetAddressRange.Call(uintptr(d.context), h, uintptr(unsafe.Pointer(&start)), uintptr(unsafe.Pointer(&length)))
	}
	switch {
	case err != nil:
	case p.kind == memoryUnknown:
		err = errs.Errorf("%#x belongs to another context, or is not Level Zero's memory", h)
	case p.kind == memoryOnDevice && on != d.gpu.native:
		err = errors.New("the memory is on another device")
	default:
		err = native.CheckRange(h-start, length, size, owned)
	}
	if err != nil {
		return driver.Memory{}, err
	}
	// Shared memory counts as the device's: it comes to the host through a fault
	// handler, which is not made for Go's threads.
	b := &buffer{dev: d, native: zePointer(h), owned: owned}
	if p.kind == memoryOnHost {
		b.host = dl.Bytes(h, size)
	}
	return driver.Memory{Buffer: d.buffers.Add(b), Host: b.host}, nil
}

// importModule has to trust the caller: no call tells a module's context.
func (d *device) importModule(h uintptr, own driver.Ownership) (driver.Module, []string, error) {
	owned, err := owns("module", h, own)
	if err != nil {
		return 0, nil, err
	}
	names, err := d.kernelNames(zeModule(h))
	if err != nil {
		return 0, nil, err
	}
	d.output.Expect(nil)
	return d.modules.Add(&module{native: zeModule(h), owned: owned}), names, nil
}
