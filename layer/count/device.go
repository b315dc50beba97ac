package count

import (
	"cmp"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/finetime"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/layer/internal/timer"
)

// A context counts into the total of its device, which other contexts may share.
type context struct {
	*counter
	total *Device
	timer *timer.Timer

	buffers  map[driver.Buffer]allocation
	captures map[driver.Stream][]work
	graphs   map[driver.Graph][]work
}

type allocation struct {
	bytes int64
	in    *Memory
}

// work is what a call adds to the totals each time that it runs.
type work struct {
	op     driver.Op
	kernel string
	bytes  int64
}

func (c *counter) device(info driver.DeviceInfo, next *driver.Device) *driver.Device {
	x := &context{
		counter: c, buffers: map[driver.Buffer]allocation{},
		captures: map[driver.Stream][]work{}, graphs: map[driver.Graph][]work{},
	}
	x.timer = timer.New(next, x.report)

	defer slim.Hold(&c.mu)()
	if c.totals[info.Selector] == nil {
		c.totals[info.Selector] = &Device{
			Selector: info.Selector, Name: info.Name,
			Calls: map[driver.Op]Calls{}, Kernels: map[string]Kernel{},
		}
	}
	x.total = c.totals[info.Selector]
	c.timers[x.timer] = true
	return driver.Intercept(next, x.hook)
}

func (x *context) hook(c *driver.Call) (func(error), error) {
	if c.Op == driver.OpLeaked {
		return nil, nil
	}
	after := x.timer.Before(c, c.Op == driver.OpLaunch || c.Op == driver.OpLaunchGraph, 0)
	if c.Op.Releases() {
		x.forget(c)
	}
	start := finetime.Now()
	return func(err error) {
		took := finetime.Since(start)
		after(err)
		x.add(c, took, err)
	}, nil
}

func (x *context) forget(c *driver.Call) {
	defer slim.Hold(&x.mu)()
	switch o := c.Object.(type) {
	case driver.Buffer:
		if a, ok := x.buffers[o]; ok {
			a.in.Bytes -= a.bytes
			delete(x.buffers, o)
		}
	case driver.Stream:
		delete(x.captures, o)
	case driver.Graph:
		delete(x.graphs, o)
	}
	if c.Op == driver.OpClose {
		delete(x.timers, x.timer)
	}
}

func (x *context) add(c *driver.Call, took time.Duration, err error) {
	defer slim.Hold(&x.mu)()
	calls := x.total.Calls[c.Op]
	calls.Count++
	calls.Time += took
	if err != nil {
		calls.Errors++
	}
	x.total.Calls[c.Op] = calls

	captured, capturing := x.captures[c.Stream]
	if c.Op == driver.OpEndCapture {
		delete(x.captures, c.Stream)
	}
	if err != nil {
		return
	}
	switch c.Op {
	case driver.OpAlloc:
		a := allocation{int64(c.Bytes), &x.total.Memory}
		if c.Pinned {
			a.in = &x.total.Pinned
		}
		x.buffers[c.Object.(driver.Buffer)] = a
		a.in.Bytes += a.bytes
		a.in.Peak = max(a.in.Peak, a.in.Bytes)
	case driver.OpBeginCapture:
		x.captures[c.Stream] = nil
	case driver.OpEndCapture:
		x.graphs[c.Object.(driver.Graph)] = captured
	case driver.OpLaunchGraph:
		x.total.ran(work{op: driver.OpLaunch, kernel: Graphs})
		for _, w := range x.graphs[c.Object.(driver.Graph)] {
			x.total.ran(w)
		}
	case driver.OpLaunch, driver.OpFill, driver.OpCopy, driver.OpWrite, driver.OpRead:
		w := work{c.Op, c.Name, int64(c.Bytes)}
		if capturing {
			x.captures[c.Stream] = append(captured, w)
		} else {
			x.total.ran(w)
		}
	}
}

//go:noinline
func (d *Device) ran(w work) {
	switch w.op {
	case driver.OpLaunch:
		k := d.Kernels[w.kernel]
		k.Launches++
		d.Kernels[w.kernel] = k
	case driver.OpFill:
		d.BytesFilled += w.bytes
	case driver.OpCopy:
		d.BytesCopied += w.bytes
	case driver.OpWrite:
		d.BytesWritten += w.bytes
	case driver.OpRead:
		d.BytesRead += w.bytes
	}
}

func (x *context) report(s timer.Span) {
	defer slim.Hold(&x.mu)()
	name := cmp.Or(s.Name, Graphs)
	k := x.total.Kernels[name]
	k.Timed++
	k.Time += s.Duration
	x.total.Kernels[name] = k
}
