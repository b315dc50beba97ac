package cuda

import (
	"errors"
	"runtime"
	"slices"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/culike"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
)

func owns(kind string, own driver.Ownership) (bool, error) { return native.Owns("CUDA", kind, own) }

func (in *instance) importContext(n driver.NativeDevice, own driver.Ownership) (*driver.Device, int, error) {
	if n.API != name {
		return nil, 0, errs.Errorf("the API is %q, not %q", n.API, name)
	}
	if n.Context == 0 {
		return nil, 0, native.Null("context")
	}
	d := in.newDevice()
	d.Context = n.Context
	var on cuDevice
	if err := d.Do(func() error { return in.cu.CtxGetDevice.Call(uintptr(unsafe.Pointer(&on))) }); err != nil {
		return nil, 0, err
	}
	index := slices.IndexFunc(in.gpus, func(g *gpu) bool { return g.native == on })
	if index < 0 || uintptr(on) != n.Device {
		return nil, 0, errs.Errorf("the context is on CUdevice %d, not %d", on, n.Device)
	}
	d.gpu = in.gpus[index]
	if own != driver.Borrow {
		if err := d.adopt(own); err != nil {
			return nil, 0, err
		}
	}
	table := d.table()
	table.Disown = func() { d.release = nil }
	return table, index, nil
}

// adopt sets how the context is given up. A primary context is the one object
// whose references CUDA counts, and it must never be destroyed.
func (d *device) adopt(own driver.Ownership) error {
	primary, err := d.retainIfPrimary()
	if err != nil {
		return err
	}
	if primary {
		d.release = d.releasePrimary
		if own == driver.Retain {
			return nil
		}
		_ = d.releasePrimary() // the caller's reference keeps the context
	} else {
		d.release = func() error { return d.cu.CtxDestroy.Call(d.Context) }
	}
	_, err = owns("a context other than the primary one", own)
	return err
}

// retainIfPrimary never starts the primary context just to compare with it.
func (d *device) retainIfPrimary() (bool, error) {
	var flags, active uint32
	err := d.cu.PrimaryCtxGetState.Call(uintptr(d.gpu.native), uintptr(unsafe.Pointer(&flags)), uintptr(unsafe.Pointer(&active)))
	if err != nil || active == 0 {
		return false, err
	}
	primary, err := d.retainPrimary()
	if err != nil || primary == d.Context {
		return err == nil, err
	}
	return false, d.releasePrimary()
}

func (d *device) importStream(h uintptr, own driver.Ownership) (driver.Stream, error) {
	return d.ImportStream(h, own, func() error {
		var context uintptr
		err := d.cu.StreamGetCtx.Call(h, uintptr(unsafe.Pointer(&context)))
		if err == nil && context != d.Context {
			return native.Foreign("stream")
		}
		return err
	})
}

// An allocation is what CUDA knows of an address. All is zero if it knows nothing.
type allocation struct {
	context     cuContext // zero for pools and mapped ranges, which belong to a device
	ordinal     int32
	memoryType  uint32
	managed     uint32
	onDevice    cuPointer
	onHost      *byte
	start, size uintptr
	pool        uintptr
}

func (cu *api) allocation(address uintptr) (*allocation, error) {
	a := new(allocation)
	var pinner runtime.Pinner
	pinner.Pin(a)
	defer pinner.Unpin()
	attributes := [...]pointerAttribute{
		pointerContext, pointerOrdinal, pointerMemoryType, pointerManaged, pointerOnDevice,
		pointerOnHost, pointerRangeStart, pointerRangeSize, pointerPool,
	}
	results := [len(attributes)]unsafe.Pointer{
		unsafe.Pointer(&a.context), unsafe.Pointer(&a.ordinal), unsafe.Pointer(&a.memoryType),
		unsafe.Pointer(&a.managed), unsafe.Pointer(&a.onDevice), unsafe.Pointer(&a.onHost),
		unsafe.Pointer(&a.start), unsafe.Pointer(&a.size), unsafe.Pointer(&a.pool),
	}
	return a, cu.PointerGetAttributes.Call(uintptr(len(attributes)),
		uintptr(unsafe.Pointer(&attributes)), uintptr(unsafe.Pointer(&results)), address)
}

func (d *device) importBuffer(h uintptr, size int, own driver.Ownership) (driver.Memory, error) {
	owned, err := owns("memory", own)
	if err != nil {
		return driver.Memory{}, err
	}
	var a *allocation
	if err := d.Do(func() (err error) { a, err = d.cu.allocation(h); return err }); err != nil {
		return driver.Memory{}, err
	}
	switch offset := h - a.start; {
	case a.memoryType == 0 || a.onDevice == 0 || offset >= a.size:
		err = errs.Errorf("%#x is not the address of memory that this device can use", h)
	case uintptr(a.context) != d.Context && (a.context != 0 || int(a.ordinal) != d.gpu.ordinal):
		err = native.Foreign("memory")
	case owned && a.context == 0 && a.pool == 0:
		err = errors.New("cuMemFree cannot free a range that cuMemMap made: use Borrow")
	default:
		err = native.CheckRange(offset, a.size, size, owned)
	}
	if err != nil {
		return driver.Memory{}, err
	}
	var host []byte
	if a.memoryType == memoryOnHost && a.managed == 0 {
		host = unsafe.Slice(a.onHost, a.start+a.size-h)[:size]
	}
	return d.AddBuffer(uintptr(a.onDevice), host, owned)
}

func (d *device) importModule(h uintptr, own driver.Ownership) (driver.Module, []string, error) {
	owned, err := owns("a module", own)
	if err != nil {
		return 0, nil, err
	}
	if h == 0 {
		return 0, nil, native.Null("module")
	}
	m := &culike.Module{Native: h, Owned: owned}
	if err := d.Do(func() error { return d.checkModuleContext(m.Native) }); err != nil {
		return 0, nil, err
	}
	names, err := d.kernelNames(m)
	if err != nil {
		return 0, nil, err
	}
	d.Output.Expect(nil)
	return d.AddModule(m), names, nil
}

// checkModuleContext tries a kernel, since no call names a module's context.
// Before 12.4 CUDA lists no kernels to try, and only a real launch will tell.
func (d *device) checkModuleContext(m culike.Handle) error {
	functions, err := d.cu.functions(m)
	if len(functions) == 0 {
		return err
	}
	misplaced, err := d.API.Misplaced(functions[0])
	if misplaced {
		return native.Foreign("module")
	}
	return err
}
