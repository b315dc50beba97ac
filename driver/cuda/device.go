package cuda

import (
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/culike"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
)

// A device is one context.
type device struct {
	*instance
	culike.Device
	gpu *gpu
	// release gives up the context, and is nil if it is borrowed.
	release func() error

	copier copier
}

// inlineWrite is well within the 64 KB of pageable memory that CUDA takes into
// its command queue without waiting, which is quicker than a copy from pinned memory.
const inlineWrite = 16 << 10

func (in *instance) newDevice() *device {
	d := &device{instance: in}
	d.Instance = &in.shared
	return d
}

// open joins the primary context, which the CUDA runtime and the libraries on
// top of it use too.
func (in *instance) open(index int) (*driver.Device, error) {
	g, err := native.Pick("CUDA", in.gpus, index)
	if err != nil {
		return nil, err
	}
	d := in.newDevice()
	d.gpu = g
	if d.Context, err = d.retainPrimary(); err != nil {
		return nil, err
	}
	d.release, d.Gathering = d.releasePrimary, in.gathering
	return d.table(), nil
}

func (d *device) retainPrimary() (c uintptr, err error) {
	err = d.cu.PrimaryCtxRetain.Call(uintptr(unsafe.Pointer(&c)), uintptr(d.gpu.native))
	return c, err
}

func (d *device) releasePrimary() error { return d.cu.PrimaryCtxRelease.Call(uintptr(d.gpu.native)) }

func (d *device) table() *driver.Device {
	d.Dialect = culike.Dialect{
		Context:       d.Context,
		LocalMemory:   d.gpu.info.LocalMemory,
		InlineWrite:   inlineWrite,
		HoldsWork:     d.wddm && !d.gpu.tcc,
		PrintsAtWaits: true,
		Gathering:     d.Gathering,
		Plain:         d.isPlain,
		Copy:          d.copy,
		BeforePinned:  func() error { _, err := d.loadCopier(); return err },
		Lend:          d.lend,
	}
	t := d.Table()
	t.Close, t.Load, t.NativeDevice = d.close, d.load, d.nativeDevice
	t.ImportStream, t.ImportBuffer, t.ImportModule = d.importStream, d.importBuffer, d.importModule
	return t
}

func (d *device) nativeDevice() (driver.NativeDevice, error) {
	return driver.NativeDevice{API: name, Context: d.Context, Device: uintptr(d.gpu.native)}, nil
}

func (d *device) close() error {
	err := errs.Join(d.Close(), d.unloadCopier())
	if d.release != nil {
		err = errs.Join(err, d.release())
	}
	return err
}
