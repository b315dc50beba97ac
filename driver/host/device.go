package host

import (
	"sync"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
)

// A device is one context.
type device struct {
	*instance
	running sync.WaitGroup // the goroutines of its streams
}

func (in *instance) open(index int) (*driver.Device, error) {
	if index != 0 {
		return nil, errs.Errorf("%w: the host has no device %d", driver.ErrNoDevice, index)
	}
	d := &device{instance: in}
	return &driver.Device{
		Close:      d.close,
		FreeMemory: d.freeMemory,

		NewStream:     d.newStream,
		DestroyStream: d.destroyStream,
		Idle:          d.idle,
		Drain:         d.drain,
		Fault:         d.fault,
		Discard:       d.discard,
		JobFault:      d.jobFault,
		EndJob:        d.endJob,

		Mark:         d.mark,
		DestroyEvent: d.destroyEvent,
		Query:        d.query,
		Watch:        d.watch,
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
		InlineWrite:  smallCopy,
		Reach:        d.reach,
		WhileIdle:    d.whileIdle,

		Load:   d.load,
		Unload: d.unload,
		Kernel: d.kernel,
		Launch: d.launch,
	}, nil
}

func (d *device) close() error {
	d.running.Wait()
	return nil
}

func (d *device) freeMemory() (int64, error) { return d.memory.spare(), nil }
