package levelzero

import (
	"sync/atomic"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
)

// A device is one context, used on one GPU.
type device struct {
	*instance
	output  native.Output
	gpu     *gpu
	context zeContext
	owned   bool

	lists atomic.Uint32 // how many it has made
	stock stock
}

func (in *instance) open(index int) (*driver.Device, error) {
	g, err := native.Pick("Level Zero", in.gpus, index)
	if err != nil {
		return nil, err
	}
	d := &device{instance: in, gpu: g, owned: true}
	desc := contextDesc{base: base{stype: typeContextDesc}}
	err = in.ze.ContextCreate.Call(uintptr(d.gpu.driver), uintptr(unsafe.Pointer(&desc)), uintptr(unsafe.Pointer(&d.context)))
	if err != nil {
		return nil, err
	}
	return d.table(), nil
}

// shares reports whether d can use the events and the memory of other.
func (d *device) shares(other *device) bool { return d.context == other.context && d.gpu == other.gpu }

// table has no FreeMemory, which only the management API tells; no Watch, as
// there are no callbacks; and no capture, which immediate lists cannot do.
func (d *device) table() *driver.Device {
	return &driver.Device{
		Close: d.close,

		NewStream:     d.newStream,
		DestroyStream: d.destroyStream,
		Idle:          d.idle,
		Drain:         d.drain,

		Mark:         d.mark,
		DestroyEvent: d.destroyEvent,
		Query:        d.query,
		Elapsed:      d.elapsed,
		After:        d.after,

		Alloc:        d.alloc,
		Free:         d.free,
		Fill:         d.fill,
		Copy:         d.copy,
		Map:          d.mapView,
		Unmap:        func(driver.Stream, driver.View, []byte) error { return nil },
		AllocStaging: d.allocStaging,
		FreeStaging:  d.freeStaging,
		Write:        d.write,
		Read:         d.read,

		Load:   d.load,
		Unload: d.unload,
		Kernel: d.kernel,
		Launch: d.launch,

		ImportStream: d.importStream,
		ImportEvent:  d.importEvent,
		ImportBuffer: d.importBuffer,
		ImportModule: d.importModule,
		Lend:         d.lend,
		NativeDevice: d.nativeDevice,
		Native:       d.native,
	}
}

func (d *device) close() error {
	err := d.destroyStock()
	if d.owned {
		err = errs.Join(err, d.ze.ContextDestroy.Call(uintptr(d.context)))
	}
	return err
}
