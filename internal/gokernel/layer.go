// Package gokernel calls kernels that were compiled from Go. It hides their
// calling convention from the runtime above and from the drivers below.
//
// A driver may make a call wait for a Lend whose function launches a kernel, so a
// launch holds no lock while it is in the driver.
package gokernel

import (
	"sync"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
)

// A layer is the state of the convention on one device.
type layer struct {
	next *driver.Device

	modules index[driver.Module, *module]
	kernels index[driver.Kernel, *Kernel]
	streams index[driver.Stream, *stream] // those that have run Go or are capturing
	graphs  index[driver.Graph, *graph]   // those that hold Go kernels
	sites   siteTable
	printer printer
	gates   gates

	mu    sync.Mutex // guards cells and spare
	cells []*cell
	spare []*cell
}

// A Finder returns the Go kernel that a handle names, or nil for a foreign kernel.
type Finder func(driver.Kernel) *Kernel

// Wrap returns the calls that make compiled Go kernels look like those of the
// host device, and to next like any foreign kernel. Nil fields inherit. Only
// the optional fields of next may be nil.
func Wrap(next *driver.Device) (*driver.Device, Finder) {
	l := &layer{next: next}
	d := &driver.Device{
		Close:         l.close,
		DestroyStream: l.destroyStream,
		Drain:         l.drain,
		Fault:         l.fault,
		Discard:       l.discard,
		JobFault:      l.jobFault,
		EndJob:        l.endJob,
		GraphJob:      l.graphJob,
		Mark:          l.mark,
		Query:         l.query,
		Load:          l.load,
		Unload:        l.unload,
		Kernel:        l.kernel,
		Launch:        l.launch,
	}
	if next.Idle != nil {
		d.Idle = l.idle
	}
	if next.BeginCapture != nil && next.EndCapture != nil && next.LaunchGraph != nil && next.DestroyGraph != nil {
		d.BeginCapture = l.beginCapture
		d.EndCapture = l.endCapture
		d.LaunchGraph = l.launchGraph
		d.DestroyGraph = l.destroyGraph
	}
	return d, l.kernels.get
}

func (l *layer) close() error {
	return errs.Join(l.freeLogs(), l.freeGates(), l.freeCells(), l.next.Close())
}
