package culike

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/handle"
)

// A Status is a CUresult or a hipError_t.
type Status int32

// StatusOf returns the result behind err, or zero if the library gave none.
func StatusOf(err error) Status { return native.CodeOf[Status](err) }

// An Instance is the state of a driver in one runtime. Its objects are in shared
// tables because events and buffers cross between devices.
type Instance struct {
	Title string // "CUDA" or "HIP", for errors
	API   API

	streams  handle.Table[driver.Stream, *stream]
	events   handle.Table[driver.Event, *event]
	buffers  handle.Table[driver.Buffer, *buffer]
	stagings handle.Table[driver.Staging, *buffer]
	modules  handle.Table[driver.Module, *Module]
	kernels  handle.Table[driver.Kernel, *Kernel]
	graphs   handle.Table[driver.Graph, *graph]
}

// A Dialect is how one context differs from those of the other library.
type Dialect struct {
	Context     uintptr // what API.Enter takes
	LocalMemory int     // as in driver.DeviceInfo
	InlineWrite int     // as in driver.Device

	// HoldsWork says that queued work starts only when the library is asked about it.
	HoldsWork bool
	// PrintsAtWaits says that a query does not deliver what kernels have printed.
	PrintsAtWaits bool
	// EventsNeedStreams says that an event refers to the stream that it was
	// recorded on, which must therefore outlive it.
	EventsNeedStreams bool

	// Gathering is nil unless runs of launches are sent as graphs.
	Gathering *Gathering
	// Plain reports whether a function, in the current context, makes no demands on
	// its grid that only the library knows of. Gathering needs it.
	Plain func(function Handle) (bool, error)

	// Copy queues a copy between any two addresses of the library's.
	Copy func(stream Handle, dst, src uintptr, size int, bothPinned bool) error
	// BeforePinned, if it is not nil, runs before each pinned buffer appears.
	BeforePinned func() error
	// Lend calls other people's code on a thread where the context is current.
	Lend func(func() error) error
}

// A Device is one context.
type Device struct {
	*Instance
	Dialect
	Output native.Output

	frames native.Pool[frame]
	spare  spareEvents

	began       time.Time
	gatherers   gatherers
	sweeper     sweeper
	cachedNodes atomic.Int64 // in the gatherers' graphs
}

// Table returns the calls that the libraries share. The driver adds Close, Load,
// NativeDevice and the imports of streams, buffers and modules.
//
// There is no Watch: being woken through a host function takes ten times as long
// as polling, and holds up the stream.
func (d *Device) Table() *driver.Device {
	t := &driver.Device{
		FreeMemory: d.freeMemory,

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
		Unmap:        d.unmapView,
		AllocStaging: d.allocStaging,
		FreeStaging:  d.freeStaging,
		Write:        d.write,
		InlineWrite:  d.InlineWrite,
		Read:         d.read,

		Unload: d.unload,
		Kernel: d.kernel,
		Launch: d.launch,

		BeginCapture: d.beginCapture,
		EndCapture:   d.endCapture,
		LaunchGraph:  d.launchGraph,
		DestroyGraph: d.destroyGraph,

		ImportEvent: d.importEvent,
		Lend:        d.lendStream,
		Native:      d.native,
		Address:     func(h uintptr) (uint64, error) { return uint64(h), nil },
		Global:      d.global,
	}
	if d.HoldsWork {
		d.flushEachCall(t)
	}
	if d.Gathering != nil {
		d.gatherIn(t)
	}
	return t
}

// Close destroys what the device keeps for itself.
func (d *Device) Close() error {
	d.sweeper.goroutines.Wait()
	return errs.Join(d.dropGraphs(), d.destroySpareEvents())
}

func (d *Device) freeMemory() (int64, error) {
	var free, total uintptr
	err := d.Do(func() error {
		return d.API.MemGetInfo.Call(uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	})
	return int64(free), err
}
