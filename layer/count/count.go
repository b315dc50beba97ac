// Package count is a layer that adds up calls, errors, bytes moved, memory and
// each kernel's time on the device.
package count

import (
	"io"
	"maps"
	"os"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/layer/internal/timer"
)

// A Layer counts for each runtime that starts it, from zero. Its methods are safe
// from any goroutine.
type Layer struct {
	w      io.Writer
	latest atomic.Pointer[counter]
}

// New returns a layer that writes a table to w when its runtime flushes or
// closes. A nil w is standard error; use io.Discard for snapshots alone.
func New(w io.Writer) *Layer { return &Layer{w: w} }

// Name returns "count".
func (*Layer) Name() string { return "count" }

// Start implements [driver.Layer].
func (l *Layer) Start(driver.Env) (*driver.Overlay, error) {
	c := &counter{totals: map[string]*Device{}, timers: map[*timer.Timer]bool{}}
	l.latest.Store(c)
	w := l.w
	if w == nil {
		w = os.Stderr
	}
	var writing sync.Mutex
	write := func() error {
		table := c.snapshot().String()
		defer slim.Hold(&writing)()
		_, err := io.WriteString(w, table)
		return err
	}
	return &driver.Overlay{Device: c.device, Flush: write, Stop: write}, nil
}

// Snapshot returns the figures of the runtime that started the layer last. It
// may be called at any time, also after Close, and does not wait for a device.
func (l *Layer) Snapshot() Snapshot {
	if c := l.latest.Load(); c != nil {
		return c.snapshot()
	}
	return Snapshot{}
}

type counter struct {
	mu     sync.Mutex // guards the maps, the totals and each context's fields
	totals map[string]*Device
	timers map[*timer.Timer]bool // of the open contexts
}

func (c *counter) snapshot() Snapshot {
	c.mu.Lock()
	timers := slim.Collect(maps.Keys(c.timers))
	c.mu.Unlock()
	for _, t := range timers {
		t.Collect()
	}

	defer slim.Hold(&c.mu)()
	var s Snapshot
	for _, total := range c.totals {
		d := *total
		d.Calls, d.Kernels = maps.Clone(d.Calls), maps.Clone(d.Kernels)
		s.Devices = append(s.Devices, d)
	}
	sort.SliceStable(s.Devices, func(i, j int) bool { return s.Devices[i].Selector < s.Devices[j].Selector })
	return s
}
