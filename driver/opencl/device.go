package opencl

import (
	"errors"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// A device is a context on one adapter.
type device struct {
	*adapter
	*instance
	context  contextID
	borrowed bool

	allocated atomic.Int64 // bytes of the adapter's memory
	shared    atomic.Int32 // the buffers that are shared virtual memory
	freed     atomic.Int64 // bytes of a CPU's memory, since C's heap was last trimmed
	beacons   beacons
	output    native.Output
	inPlace   trial

	mu      sync.Mutex // guards service
	service queueID    // for work of no stream; made when first needed
}

func (in *instance) open(index int) (*driver.Device, error) {
	a, err := native.Pick("OpenCL", in.adapters, index)
	if err != nil {
		return nil, err
	}
	d := &device{adapter: a, instance: in}
	err = dl.Guarded(func() error {
		properties := [3]uintptr{contextPlatform, uintptr(a.id)}
		h, err := a.createContext.create(uintptr(unsafe.Pointer(&properties)), 1, uintptr(unsafe.Pointer(&a.device)), 0, 0)
		d.context = contextID(h)
		return err
	})
	if err != nil {
		return nil, err
	}
	return d.table(), nil
}

// table has no Idle: OpenCL cannot ask a queue, so that would only hide a marker.
func (d *device) table() *driver.Device {
	return &driver.Device{
		Close:      d.close,
		FreeMemory: d.freeMemory,

		NewStream:     d.newStream,
		DestroyStream: d.destroyStream,
		Drain:         d.drain,

		Mark:         d.mark,
		DestroyEvent: d.destroyEvent,
		Query:        d.query,
		Elapsed:      d.elapsed,
		After:        d.after,

		Alloc: d.alloc,
		Free:  d.free,
		Fill:  d.fill,
		Copy:  d.copy,
		Map:   d.mapView,
		Unmap: d.unmapView,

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
	err := d.beacons.stop(d) // it uses the service queue
	return errs.Join(err, drop(&d.releaseQueue, d.service, false), drop(&d.releaseContext, d.context, d.borrowed))
}

// drop releases a handle, unless it is null or only borrowed.
//
//go:noinline
func drop[ID ~uintptr](release *function, id ID, borrowed bool) error {
	if id == 0 || borrowed {
		return nil
	}
	return release.Call(uintptr(id))
}

func (d *device) freeMemory() (int64, error) {
	if !d.tellsFree {
		return 0, errs.Errorf("%w: OpenCL tells free memory only through cl_amd_device_attribute_query, which %s lacks", errors.ErrUnsupported, d.info.Name)
	}
	q := d.getDeviceInfo.about(uintptr(d.device))
	kibibytes := get[[2]int64](q, deviceGlobalFreeMemoryAmd) // in all, and in the largest block
	return kibibytes[0] << 10, q.err
}

// serviceQueue never holds a stream's work, so waiting for it waits for none.
func (d *device) serviceQueue() (queue, error) {
	defer slim.Hold(&d.mu)()
	if d.service == 0 {
		q, err := d.newQueue(0)
		if err != nil {
			return queue{}, err
		}
		d.service = q.id
	}
	return queue{d, d.service}, nil
}
