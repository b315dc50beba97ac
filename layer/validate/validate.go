// Package validate is a layer with the checks that cost too much to be always on:
//
//   - Guard zones around each buffer catch a foreign kernel that writes outside it.
//   - Uninitialised memory holds [Poison].
//   - Two streams may not write the same bytes unless something orders them.
//   - A call waits for its work, so that a failure is reported by its own launch.
//
// A finding is the error of the call that caused it. List this layer last: those
// after it see its guard zones and its own calls as if they were the program's.
package validate

import (
	"errors"
	"sync"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// The findings, for errors.Is.
var (
	ErrOverrun = errors.New("write outside a buffer")
	ErrRace    = errors.New("unordered writes")
)

// Poison is each byte of uninitialised memory: NaN as a float, -1 as an integer.
const Poison = 0xFF

// DefaultPatience is the patience of GANTRY_LAYERS=validate.
const DefaultPatience = 2 * time.Second

// New returns the layer. A call waits for its work no longer than patience,
// because the work may in turn be waiting for the program. The stream then runs
// ahead until it has caught up, and its next Sync or Read reports any finding.
// With a patience of 0, no call waits.
func New(patience time.Duration) driver.Layer { return layer{patience} }

type layer struct{ patience time.Duration }

func (layer) Name() string { return "validate" }

func (l layer) Start(driver.Env) (*driver.Overlay, error) {
	if l.patience < 0 {
		return nil, errs.Errorf("its patience, %v, is negative", l.patience)
	}
	var mu sync.Mutex
	checkers := map[string]*checker{}
	return &driver.Overlay{Device: func(info driver.DeviceInfo, next *driver.Device) *driver.Device {
		defer slim.Hold(&mu)()
		if checkers[info.Driver] == nil {
			checkers[info.Driver] = &checker{
				patience: l.patience, buffers: map[driver.Buffer]*buffer{},
				streams: map[driver.Stream]*stream{}, events: map[driver.Event]clock{},
			}
		}
		return newDevice(checkers[info.Driver], info, next).table()
	}}, nil
}

// A checker serves all the devices of one driver, which share their handles.
type checker struct {
	patience time.Duration

	// mu guards the fields below, the maps of each device, and whatever changes
	// in a buffer or stream. It is never held across a call to the driver.
	mu      sync.Mutex
	buffers map[driver.Buffer]*buffer
	streams map[driver.Stream]*stream
	events  map[driver.Event]clock // all but the imported ones
	made    int                    // streams, ever
	lending int                    // calls of Lend in progress
}

// A device is one context.
type device struct {
	*checker
	next     *driver.Device
	maxAlloc int64
	staging  pool
	own      ownStream

	graphs   map[driver.Graph][]use
	compiled map[driver.Module][]driver.Kernel // the modules that gantry gen built
	exact    map[driver.Kernel]bool            // their kernels, whose ReadOnly is known
}

func newDevice(c *checker, info driver.DeviceInfo, next *driver.Device) *device {
	return &device{
		checker: c, next: next, maxAlloc: info.MaxAlloc, staging: pool{next: next},
		graphs: map[driver.Graph][]use{}, compiled: map[driver.Module][]driver.Kernel{}, exact: map[driver.Kernel]bool{},
	}
}

func (d *device) table() *driver.Device {
	t := &driver.Device{
		Close: d.close,

		NewStream: d.newStream, ImportStream: d.importStream, DestroyStream: d.destroyStream,
		Drain: d.drain, Fault: d.fault, Discard: d.discard, GraphJob: d.graphJob, Lend: d.lend,
		Mark: d.mark, DestroyEvent: d.destroyEvent, Query: d.query, After: d.after,

		Alloc: d.alloc, ImportBuffer: d.importBuffer, Free: d.free, Native: d.native,
		Fill: d.fill, Copy: d.copy, Write: d.write, Read: d.read, Map: d.mapView, Unmap: d.unmap,

		Load: d.load, Unload: d.unload, Kernel: d.kernel, Launch: d.launch,
	}
	if d.next.Idle != nil {
		t.Idle = d.idle
	}
	if d.next.Watch != nil {
		t.Watch = d.watch
	}
	if d.next.BeginCapture != nil && d.next.EndCapture != nil && d.next.LaunchGraph != nil && d.next.DestroyGraph != nil {
		t.BeginCapture, t.EndCapture = d.beginCapture, d.endCapture
		t.LaunchGraph, t.DestroyGraph = d.launchGraph, d.destroyGraph
	}
	return t
}

func (d *device) close() error {
	return errs.Join(d.own.close(d.next), d.staging.close(), d.next.Close())
}
