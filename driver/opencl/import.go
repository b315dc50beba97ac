package opencl

import (
	"errors"
	"runtime/debug"
	"slices"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// Every import only reads until it has accepted the handle. Its last step, and
// its only effect, is adopt.

// adopt takes the reference that own asks for.
func adopt(retain *function, h uintptr, own driver.Ownership) (borrowed bool, err error) {
	switch own {
	case driver.Transfer, driver.Borrow:
		return own == driver.Borrow, nil
	case driver.Retain:
		return false, retain.Call(h)
	}
	return false, errors.New("no ownership is given")
}

// recognises reports whether h is an object of this platform's library, which
// would crash on another vendor's. A loader sorts that out itself.
func (p *platform) recognises(h uintptr) (ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }() // h pointed at no memory
	table := dispatchTable(h)
	return p.dispatch == 0 || table == p.dispatch || slot(table, slotGetContextInfo) == uintptr(p.getContextInfo.Addr)
}

// inspect starts a query about a handle, unless it is not of this context.
func (d *device) inspect(kind string, h uintptr, info *function, contextName uintptr) *query {
	q := info.about(h)
	if !d.recognises(h) {
		q.err = errs.Errorf("%#x is no %s of platform %s, and so not of this device's context", h, kind, d.name)
	} else if context := get[contextID](q, contextName); q.err == nil && context != d.context {
		q.err = errs.Errorf("%s %#x belongs to another context (%#x) than this device's (%#x); import that context first", kind, h, context, d.context)
	}
	return q
}

func (in *instance) importContext(n driver.NativeDevice, own driver.Ownership) (*driver.Device, int, error) {
	if n.API != apiName {
		return nil, 0, errs.Errorf("the handles are of API %q, not %q", n.API, apiName)
	}
	i := slices.IndexFunc(in.adapters, func(a *adapter) bool { return a.recognises(n.Context) })
	if i < 0 {
		return nil, 0, errs.Errorf("%w: %#x is no cl_context of an OpenCL driver that this runtime has loaded", driver.ErrNoDevice, n.Context)
	}
	id, err := in.adapters[i].deviceIn(contextID(n.Context), deviceID(n.Device))
	if err != nil {
		return nil, 0, err
	}
	root := in.adapters[i].rootOf(id)
	if i = slices.IndexFunc(in.adapters, func(a *adapter) bool { return a.device == root }); i < 0 {
		return nil, 0, errs.Errorf("%w: cl_device_id %#x is not among this runtime's", driver.ErrNoDevice, id)
	}
	a := *in.adapters[i]
	if n.Platform != 0 && platformID(n.Platform) != a.id {
		return nil, 0, errs.Errorf("the context is of platform %#x, not %#x", a.id, n.Platform)
	}
	a.device = id
	d := &device{adapter: &a, instance: in, context: contextID(n.Context)}
	if d.borrowed, err = adopt(&a.retainContext, n.Context, own); err != nil {
		return nil, 0, err
	}
	table := d.table()
	table.Disown = func() { d.borrowed = true }
	return table, i, nil
}

// deviceIn checks that a context has the device. Zero stands for its only one.
func (p *platform) deviceIn(context contextID, id deviceID) (deviceID, error) {
	q := p.getContextInfo.about(uintptr(context))
	switch ids := getAll[deviceID](q, contextDevices); {
	case q.err != nil:
		return 0, q.err
	case id == 0 && len(ids) == 1:
		return ids[0], nil
	case id == 0:
		return 0, errs.Errorf("the context has %d devices; name one in Device", len(ids))
	case !slim.Contains(ids, id):
		return 0, errs.Errorf("cl_device_id %#x is not in the context", id)
	}
	return id, nil
}

// rootOf returns the whole device that a sub-device is a part of.
func (p *platform) rootOf(id deviceID) deviceID {
	if parent := get[deviceID](p.getDeviceInfo.about(uintptr(id)), deviceParentDevice); parent != 0 && parent != id {
		return p.rootOf(parent)
	}
	return id
}

func (d *device) importStream(h uintptr, own driver.Ownership) (driver.Stream, error) {
	q := d.inspect("cl_command_queue", h, &d.getQueueInfo, queueContext)
	on, properties := get[deviceID](q, queueDevice), get[uint64](q, queueProperties)
	switch {
	case q.err != nil:
		return 0, q.err
	case on != d.device:
		return 0, errs.Errorf("cl_command_queue %#x is on another device of the context", h)
	case properties&queueOutOfOrderExecModeEnable != 0:
		return 0, errs.Errorf("%w: cl_command_queue %#x is out-of-order, and a stream keeps its order; import an in-order queue", errors.ErrUnsupported, h)
	}
	borrowed, err := adopt(&d.retainQueue, h, own)
	if err != nil {
		return 0, err
	}
	s := &stream{queue: queue{d, queueID(h)}, borrowed: borrowed, profiled: properties&queueProfilingEnable != 0}
	return d.streams.Add(s), nil
}

func (d *device) importEvent(h uintptr, own driver.Ownership) (driver.Event, error) {
	q := d.inspect("cl_event", h, &d.getEventInfo, eventContext)
	// Neither polling nor another queue starts a command that was never flushed.
	if get[status](q, eventCommandExecutionStatus) == queued {
		if on := get[queueID](q, eventCommandQueue); on != 0 {
			q.err = d.flush.Call(uintptr(on))
		}
	}
	if q.err != nil {
		return 0, q.err
	}
	borrowed, err := adopt(&d.retainEvent, h, own)
	if err != nil {
		return 0, err
	}
	return d.events.Add(&event{dev: d, id: eventID(h), borrowed: borrowed}), nil
}

func (d *device) importBuffer(h uintptr, size int, own driver.Ownership) (driver.Memory, error) {
	q := d.inspect("cl_mem", h, &d.getMemInfo, memContext)
	kind, has := get[uint32](q, memType), get[int](q, memSize)
	b := &buffer{dev: d, id: memID(h), root: get[memID](q, memAssociatedMemobject), base: get[int](q, memOffset)}
	switch {
	case q.err != nil:
		return driver.Memory{}, q.err
	case kind != memObjectBuffer:
		return driver.Memory{}, errs.Errorf("cl_mem %#x is an image or a pipe, not a buffer", h)
	case has < size:
		return driver.Memory{}, errs.Errorf("cl_mem %#x has %d bytes, and is shorter than the %d claimed", h, has, size)
	case b.root == 0:
		b.root, b.base = b.id, 0
	}
	var err error
	if b.borrowed, err = adopt(&d.retainMem, h, own); err != nil {
		return driver.Memory{}, err
	}
	return driver.Memory{Buffer: d.buffers.Add(b)}, nil
}

func (d *device) importModule(h uintptr, own driver.Ownership) (driver.Module, []string, error) {
	if q := d.inspect("cl_program", h, &d.getProgramInfo, programContext); q.err != nil {
		return 0, nil, q.err
	}
	q := d.getBuildInfo.about(h, uintptr(d.device))
	if built := get[int32](q, programBuildStatus); q.err != nil {
		return 0, nil, q.err
	} else if built != buildSuccess {
		return 0, nil, errs.Errorf("cl_program %#x is not built for this device; call clBuildProgram first", h)
	}
	m, err := d.newModule(programID(h))
	if err != nil {
		return 0, nil, err
	}
	// A program that was made from a binary has no source.
	source := d.getProgramInfo.about(h).text(programSource)
	if err := dl.Guarded(func() error { return m.learnParams([]byte(source), q.text(programBuildOptions)) }); err != nil {
		return 0, nil, err
	}
	d.output.Expect(nil)
	if m.borrowed, err = adopt(&d.retainProgram, h, own); err != nil {
		return 0, nil, err
	}
	return d.modules.Add(m), slim.Clone(m.names), nil
}
