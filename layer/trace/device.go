package trace

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/layer/internal/timer"
)

// firstTrack keeps streams apart from goroutines, for viewers that take a
// thread's number to be unique among all processes.
const firstTrack = 1 << 30

// A device is one context, which the trace shows as a process.
type device struct {
	*tracer
	selector string
	process  int
	timer    *timer.Timer

	mu     sync.Mutex // guards the maps and what they point to
	tracks map[driver.Stream]*track
	waits  map[driver.Stream]*wait
	marks  map[driver.Event]mark
}

type mark struct {
	stream driver.Stream
	fence  bool // it is the runtime's own, and is not shown
}

type track struct {
	number int64
	end    time.Time // of the latest work
}

func (t *tracer) device(info driver.DeviceInfo, next *driver.Device) *driver.Device {
	d := &device{
		tracer: t, selector: info.Selector, process: hostProcess + int(t.contexts.Add(1)),
		tracks: map[driver.Stream]*track{}, waits: map[driver.Stream]*wait{}, marks: map[driver.Event]mark{},
	}
	d.timer = timer.New(next, d.report)
	t.out.add(metadata("process_name", d.process, 0, info.Selector+" "+info.Name))
	defer slim.Hold(&t.mu)()
	t.devices[d] = true
	return driver.Intercept(next, d.hook)
}

func (d *device) hook(c *driver.Call) (func(error), error) {
	if d.hidden(c) {
		after := d.timer.Before(c, false, 0)
		return func(err error) { d.afterHidden(c, after, err) }, nil
	}
	h := d.begin(c)
	after := d.timer.Before(c, queuesWork(c.Op), h.id)
	args := details{Device: d.selector, Stream: d.trackNumber(c.Stream)}
	return func(err error) {
		after(err)
		d.end(h, c, args, queuesWork(c.Op), err)
		d.update(c)
	}, nil
}

func queuesWork(op driver.Op) bool {
	switch op {
	case driver.OpLaunch, driver.OpLaunchGraph, driver.OpFill, driver.OpCopy, driver.OpWrite, driver.OpRead, driver.OpLend:
		return true
	}
	return false
}

// hidden reports whether the call is the runtime's bookkeeping.
func (d *device) hidden(c *driver.Call) bool {
	if c.Op != driver.OpDestroyEvent {
		return c.Op.Polls() || c.Op == driver.OpLeaked || c.Op == driver.OpMark && !c.Timed
	}
	defer slim.Hold(&d.mu)()
	e := c.Object.(driver.Event)
	defer delete(d.marks, e)
	return d.marks[e].fence
}

func (d *device) afterHidden(c *driver.Call, collect func(error), err error) {
	switch {
	case err != nil:
		d.end(d.begin(c), c, details{Device: d.selector, Stream: d.trackNumber(c.Stream)}, false, err)
	case c.Op == driver.OpIdle || c.Op == driver.OpQuery:
		d.poll(c)
	default:
		d.update(c)
	}
	collect(err)
	if c.Done {
		d.out.save() // so that a crash loses no work that the program saw end
	}
}

// trackNumber gives a stream its track when it is first used.
func (d *device) trackNumber(s driver.Stream) int64 {
	if s == 0 {
		return 0
	}
	defer slim.Hold(&d.mu)()
	return d.track(s).number
}

func (d *device) track(s driver.Stream) *track {
	tr := d.tracks[s]
	if tr == nil {
		tr = &track{number: int64(d.streams.Add(1))}
		d.tracks[s] = tr
		d.out.add(metadata("thread_name", d.process, firstTrack+tr.number, fmt.Sprint("stream ", tr.number)))
	}
	return tr
}

// update notes what a call has made or destroyed.
func (d *device) update(c *driver.Call) {
	switch c.Op {
	case driver.OpMark:
		if e, ok := c.Object.(driver.Event); ok {
			defer slim.Hold(&d.mu)()
			d.marks[e] = mark{c.Stream, !c.Timed}
		}
	case driver.OpDestroyStream:
		defer slim.Hold(&d.mu)()
		delete(d.tracks, c.Object.(driver.Stream))
		delete(d.waits, c.Object.(driver.Stream))
	case driver.OpClose:
		defer slim.Hold(&d.tracer.mu)()
		delete(d.devices, d)
	}
}

func (d *device) report(s timer.Span) {
	d.mu.Lock()
	tr := d.track(s.Stream)
	end := s.Start.Add(s.Duration)
	// Slices of one track must not overlap. Rounding could make them, and so
	// does a Lend whose function queues work through the runtime.
	if s.Start.Before(tr.end) {
		s.Start = tr.end
		s.Duration = max(end.Sub(s.Start), 0)
	}
	tr.end = s.Start.Add(s.Duration)
	d.mu.Unlock()

	category := "copy"
	if s.Bytes == 0 {
		category = "kernel"
	}
	e := d.slice(cmp.Or(s.Name, string(s.Op)), category, d.process, firstTrack+tr.number, s.Start, s.Duration)
	e.Args.Bytes = s.Bytes
	d.out.add(e, flow("f", s.ID, e))
}
