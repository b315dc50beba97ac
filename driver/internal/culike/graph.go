package culike

import (
	"sync"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

type graph struct {
	mu     sync.Mutex // orders launches: the libraries do not lock their graphs
	native Handle
}

// beginCapture uses relaxed mode, the one that forbids other threads nothing
// and may end on another thread than it began.
func (d *Device) beginCapture(h driver.Stream) error {
	s := d.streams.Get(h)
	if s == nil {
		return native.Stale("stream")
	}
	if err := d.Call(&d.API.StreamBeginCapture, s.native, captureRelaxed); err != nil {
		return err
	}
	s.capturing.Store(true)
	return nil
}

func (d *Device) endCapture(h driver.Stream) (driver.Graph, error) {
	s := d.streams.Get(h)
	if s == nil {
		return 0, native.Stale("stream")
	}
	g := new(graph)
	err := d.insist(func() error {
		captured, err := d.stopCapture(s)
		if err != nil {
			return err
		}
		err = d.API.GraphInstantiate.Call(uintptr(unsafe.Pointer(&g.native)), captured, 0)
		// The executable graph stands alone, so it is good whatever this says.
		_ = d.API.GraphDestroy.Call(captured)
		return err
	})
	if err != nil {
		return 0, err
	}
	return d.graphs.Add(g), nil
}

func (d *Device) stopCapture(s *stream) (captured Handle, err error) {
	s.capturing.Store(false)
	err = d.API.StreamEndCapture.Call(s.native, uintptr(unsafe.Pointer(&captured)))
	return captured, err
}

// abandonCapture drops what s has captured, if it is still capturing.
func (d *Device) abandonCapture(s *stream) error {
	if !s.capturing.Load() {
		return nil
	}
	captured, err := d.stopCapture(s)
	if captured != 0 {
		err = errs.Join(err, d.API.GraphDestroy.Call(captured))
	}
	return err
}

func (d *Device) launchGraph(hs driver.Stream, hg driver.Graph) error {
	s, g := d.streams.Get(hs), d.graphs.Get(hg)
	if s == nil || g == nil {
		return native.Stale("stream or graph")
	}
	defer slim.Hold(&g.mu)()
	return d.Call(&d.API.GraphLaunch, g.native, s.native)
}

func (d *Device) destroyGraph(h driver.Graph) error {
	g := d.graphs.Remove(h)
	if g == nil {
		return native.Stale("graph")
	}
	return d.destroy(&d.API.GraphExecDestroy, g.native)
}
