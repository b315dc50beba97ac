package culike

import (
	"maps"
	"sync"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// mostSpareGatherers keep their graphs between streams, for a program that makes a
// stream for each request.
const mostSpareGatherers = 8

// gatherers are those of one device.
type gatherers struct {
	mu    sync.Mutex // guards the fields below
	all   map[*gatherer]struct{}
	spare []*gatherer
}

// now is never 0.
func (d *Device) now() int64 { return int64(time.Since(d.began)) + 1 }

func (d *Device) takeGatherer(stream Handle) *gatherer {
	gs := &d.gatherers
	var g *gatherer
	gs.mu.Lock()
	if n := len(gs.spare); n > 0 {
		g, gs.spare = gs.spare[n-1], gs.spare[:n-1]
	} else {
		g = &gatherer{device: d, graphs: graphCache{device: d}}
		gs.all[g] = struct{}{}
	}
	gs.mu.Unlock()

	defer slim.Hold(&g.mu)()
	g.stream, g.graphs.broken = stream, false
	g.failures.forget()
	return g
}

// retire takes back the gatherer, if any, of a stream that is being destroyed.
func (d *Device) retire(g *gatherer) error {
	if g == nil {
		return nil
	}
	g.endRun()
	gs := &d.gatherers
	gs.mu.Lock()
	kept := len(gs.spare) < mostSpareGatherers
	if kept {
		gs.spare = append(gs.spare, g)
	}
	gs.mu.Unlock()
	if kept {
		return nil
	}
	err := g.dropGraphs()
	defer slim.Hold(&gs.mu)()
	delete(gs.all, g)
	return err
}

func (g *gatherer) dropGraphs() error {
	defer slim.Hold(&g.mu)()
	return g.graphs.empty()
}

// dropGraphs comes before a module is unloaded, since any graph may name its functions.
func (d *Device) dropGraphs() (err error) {
	d.gatherers.mu.Lock()
	all := slim.Collect(maps.Keys(d.gatherers.all))
	d.gatherers.mu.Unlock()
	for _, g := range all {
		err = errs.Join(err, g.dropGraphs())
	}
	return err
}

// gathererOf returns nil if the stream gathers nothing, or is stale.
func (d *Device) gathererOf(h driver.Stream) *gatherer {
	if s := d.streams.Get(h); s != nil {
		return s.gatherer
	}
	return nil
}

// gatherIn makes all the calls but Launch end their stream's run. Idle, and those that
// use operands, do that themselves.
func (d *Device) gatherIn(t *driver.Device) {
	d.began, d.gatherers.all = time.Now(), map[*gatherer]struct{}{}
	ended := func(s driver.Stream) driver.Stream { d.gathererOf(s).endRun(); return s }

	t.Drain = func(s driver.Stream) error { return d.drain(ended(s)) }
	t.Mark = func(s driver.Stream, timed bool) (driver.Event, error) { return d.mark(ended(s), timed) }
	t.After = func(s driver.Stream, e driver.Event) error { return d.after(ended(s), e) }
	t.BeginCapture = func(s driver.Stream) error { return d.beginCapture(ended(s)) }
	t.LaunchGraph = func(s driver.Stream, g driver.Graph) error { return d.launchGraph(ended(s), g) }
	t.Lend = func(s driver.Stream, f func() error) error {
		g := d.gathererOf(s)
		g.lend(1)
		defer g.lend(-1)
		return d.lendStream(s, f)
	}
	t.Fault = func(s driver.Stream) error { return d.lateFailure(s, 0) }
	t.Discard = d.discard
	t.JobFault = d.lateFailure
	t.EndJob = func(s driver.Stream, j driver.Job) { _ = d.lateFailure(s, j) } // nobody will ask
}
