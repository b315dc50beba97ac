// Package trace is a layer that writes a timeline in Chrome's Trace Event
// Format, which https://ui.perfetto.dev opens. Each goroutine and each stream
// is a track, and an arrow leads from a call to its work on the device. Calls
// are also regions of the Go execution trace, while one is being taken.
package trace

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"runtime"
	gotrace "runtime/trace"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/finetime"
	"github.com/gantry-go/gantry/internal/slim"
)

// New returns a layer that writes to the file at path, which each runtime
// replaces. To keep them apart, put %d in the path: it stands for the first
// number that gives a new file.
func New(path string) driver.Layer { return layer{path} }

type layer struct{ path string }

func (layer) Name() string { return "trace" }

func (l layer) Start(driver.Env) (*driver.Overlay, error) {
	out, err := create(l.path)
	if err != nil {
		return nil, err
	}
	t := &tracer{out: out, epoch: finetime.Now(), devices: map[*device]bool{}, goroutines: map[int64]uint64{}}
	out.add(metadata("process_name", hostProcess, 0, "Go"))
	return &driver.Overlay{Instance: t.instance, Device: t.device, Flush: t.flush, Stop: out.close}, nil
}

const (
	hostProcess = 1
	// maxGoroutines bounds what is remembered. A goroutine that was forgotten
	// has its track named again, which does no harm.
	maxGoroutines = 1 << 12
)

type tracer struct {
	out   *file
	epoch time.Time

	calls, streams, contexts atomic.Uint64 // the last number given to each

	mu         sync.Mutex // guards the maps
	devices    map[*device]bool
	goroutines map[int64]uint64 // the latest call of each
}

//go:noinline
func metadata(what string, process int, thread int64, name string) event {
	return event{Phase: "M", Name: what, Process: process, Thread: thread, Args: details{Name: name}}
}

func (t *tracer) slice(name, category string, process int, thread int64, start time.Time, d time.Duration) event {
	return event{
		Phase: "X", Name: name, Category: category, Process: process, Thread: thread,
		Time: toMicros(start.Sub(t.epoch)), Duration: new(toMicros(d)),
	}
}

// flow returns one end of an arrow, which is bound to the slice that holds it.
//
//go:noinline
func flow(phase string, id uint64, at event) event {
	return event{Phase: phase, Name: "work", Category: "flow", ID: id, Binding: "e", Process: at.Process, Thread: at.Thread, Time: at.Time}
}

//go:noinline
func (t *tracer) instance(name string, next *driver.Instance) *driver.Instance {
	return driver.InterceptInstance(next, func(c *driver.Call) (func(error), error) {
		h := t.begin(c)
		return func(err error) { t.end(h, c, details{Device: name}, false, err) }, nil
	})
}

func (t *tracer) flush() error {
	t.mu.Lock()
	devices := slim.Collect(maps.Keys(t.devices))
	t.mu.Unlock()
	for _, d := range devices {
		d.timer.Collect()
	}
	return t.out.flush()
}

// A hostCall is a call in progress.
type hostCall struct {
	id        uint64
	goroutine int64
	start     time.Time
	region    *gotrace.Region
}

func (t *tracer) begin(c *driver.Call) hostCall {
	h := t.enter(goroutine())
	if gotrace.IsEnabled() {
		h.region = gotrace.StartRegion(context.Background(), "gantry "+title(c))
	}
	return h
}

// enter notes that the goroutine starts something, and gives it a track.
func (t *tracer) enter(goroutine int64) hostCall {
	h := hostCall{id: t.calls.Add(1), goroutine: goroutine}
	t.mu.Lock()
	_, named := t.goroutines[h.goroutine]
	if !named && len(t.goroutines) >= maxGoroutines {
		clear(t.goroutines)
	}
	t.goroutines[h.goroutine] = h.id
	t.mu.Unlock()
	if !named {
		t.out.add(metadata("thread_name", hostProcess, h.goroutine, fmt.Sprint("goroutine ", h.goroutine)))
	}
	h.start = finetime.Now()
	return h
}

// latest returns the id of what a goroutine started last, or 0.
func (t *tracer) latest(goroutine int64) uint64 {
	defer slim.Hold(&t.mu)()
	return t.goroutines[goroutine]
}

func (t *tracer) end(h hostCall, c *driver.Call, args details, linked bool, err error) {
	e := t.slice(title(c), "call", hostProcess, h.goroutine, h.start, finetime.Since(h.start))
	if h.region != nil {
		h.region.End()
	}
	e.Args, e.Args.Bytes = args, c.Bytes
	if c.Launch != nil {
		e.Args.Size, e.Args.Group = c.Launch.Size, c.Launch.Group
	}
	switch {
	case err != nil:
		e.Args.Error = err.Error()
		t.out.add(e)
		t.out.save() // the program may be about to give up
	case linked:
		t.out.add(e, flow("s", h.id, e))
	default:
		t.out.add(e)
	}
}

func title(c *driver.Call) string {
	if c.Name == "" {
		return string(c.Op)
	}
	return string(c.Op) + " " + c.Name
}

// goroutine returns the caller's number, which Go tells only in a stack trace.
func goroutine() int64 {
	var buf [32]byte
	text := bytes.TrimPrefix(buf[:runtime.Stack(buf[:], false)], []byte("goroutine "))
	text, _, _ = bytes.Cut(text, []byte(" "))
	id, _ := strconv.ParseInt(string(text), 10, 64)
	return id
}
