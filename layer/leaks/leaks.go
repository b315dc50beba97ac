// Package leaks is a layer that reports the buffers, streams, events and graphs
// that a program never closed, and where it made them.
package leaks

import (
	"io"
	"os"
	"sync"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/layer/internal/stack"
)

// New returns a layer that writes to w when its runtime closes, if anything
// leaked. A nil w is standard error. A flush reports the objects that were
// garbage collected so far: the rest may yet be closed.
func New(w io.Writer) driver.Layer { return layer{w} }

type layer struct{ w io.Writer }

func (layer) Name() string { return "leaks" }

func (l layer) Start(driver.Env) (*driver.Overlay, error) {
	t := &tracker{w: l.w, leaks: map[place]*group{}}
	if t.w == nil {
		t.w = os.Stderr
	}
	return &driver.Overlay{Device: t.device, Flush: t.flush, Stop: t.flush}, nil
}

type tracker struct {
	mu    sync.Mutex // guards the fields below, and each device's live objects
	w     io.Writer
	leaks map[place]*group
}

// An origin is how a live object came to be.
type origin struct {
	stack stack.Stack
	bytes int
}

func (t *tracker) device(info driver.DeviceInfo, next *driver.Device) *driver.Device {
	live := map[driver.Object]origin{}
	table := driver.Intercept(next, func(c *driver.Call) (func(error), error) {
		switch {
		case makes(c):
			o := origin{stack.Here(), c.Bytes}
			return func(err error) {
				if err == nil {
					defer slim.Hold(&t.mu)()
					live[c.Object] = o
				}
			}, nil
		case c.Op.Releases() && c.Object != nil:
			defer slim.Hold(&t.mu)()
			if o, ok := live[c.Object]; ok && c.Op == driver.OpLeaked {
				t.add(place{info.Selector, kind(c.Object), o.stack.String()}, o.bytes)
			}
			delete(live, c.Object)
		}
		return nil, nil
	})
	table.Track = func(o driver.Object) func(bool) {
		made, below := stack.Here(), func(bool) {}
		if next.Track != nil {
			below = next.Track(o)
		}
		return func(leaked bool) {
			if leaked {
				t.mu.Lock()
				t.add(place{info.Selector, kind(o), made.String()}, 0)
				t.mu.Unlock()
			}
			below(leaked)
		}
	}
	return table
}

// makes reports whether the call makes an object that the program must close.
func makes(c *driver.Call) bool {
	switch c.Op {
	case driver.OpAlloc, driver.OpNewStream, driver.OpEndCapture,
		driver.OpImportBuffer, driver.OpImportStream, driver.OpImportEvent:
		return true
	}
	return c.Op == driver.OpMark && c.Timed
}

func (t *tracker) flush() error {
	defer slim.Hold(&t.mu)()
	if len(t.leaks) == 0 {
		return nil
	}
	_, err := io.WriteString(t.w, report(t.leaks))
	clear(t.leaks)
	return err
}
