package gokernel

import (
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/goabi"
)

// A fake is a device whose streams run only when a test says so. Its kernels
// fail at the site that their first parameter gives, unless it is negative.
type fake struct {
	t          testing.TB
	hostMemory bool
	rejects    string // an option that does not build
	failing    string // a call that fails
	discard    bool   // launches do nothing
	during     func(call string)

	calls    map[string]int
	memory   []byte // a buffer's handle is its address here
	live     int    // buffers, staging memory and events
	serial   uint64
	queues   map[driver.Stream][]func() bool // false: still waiting
	graphs   map[driver.Graph][]func() bool
	reached  map[driver.Event]bool
	image    *devimage.Image
	symbol   string
	launched driver.Launch
	ownFault error
}

var errInjected = errors.New("injected")

func (f *fake) call(name string) error {
	if f.during != nil {
		f.during(name)
	}
	f.calls[name]++
	if f.failing == name {
		return errInjected
	}
	return nil
}

func (f *fake) queue(name string, s driver.Stream, work func()) error {
	if err := f.call(name); err != nil {
		return err
	}
	f.queues[s] = append(f.queues[s], func() bool { work(); return true })
	return nil
}

// run runs a stream until it is idle or waits for another.
func (f *fake) run(s driver.Stream) {
	for len(f.queues[s]) > 0 && f.queues[s][0]() {
		f.queues[s] = f.queues[s][1:]
	}
}

func (f *fake) bytes(v driver.View) []byte { return f.memory[int(v.Buffer)+v.Offset:][:v.Size] }

func (f *fake) fail(cell int, tag uint64, site int64) {
	le := binary.LittleEndian
	if tag>>32 == 0 {
		tag += le.Uint64(f.memory[cell+goabi.CellTag:])
		cell += int(le.Uint64(f.memory[cell+goabi.CellJump:]))
	}
	if int32(tag>>32-le.Uint64(f.memory[cell+goabi.CellWord:])>>32) > 0 {
		le.PutUint64(f.memory[cell+goabi.CellWord:], tag+uint64(site))
	}
}

func (f *fake) launch(s driver.Stream, l *driver.Launch) error {
	if f.discard {
		return nil
	}
	f.launched = *l
	f.launched.Args = slices.Clone(l.Args)
	n := len(l.Args)
	if n < 2 {
		return f.call("Launch")
	}
	cell, block := int(l.Args[n-2].View.Buffer), slices.Clone(l.Args[n-1].Value)
	return f.queue("Launch", s, func() {
		if site := int64(binary.LittleEndian.Uint64(block[goabi.BlockParams:])); site >= 0 {
			f.fail(cell, binary.LittleEndian.Uint64(block[goabi.BlockTag:]), site)
		}
	})
}

func (f *fake) table() *driver.Device {
	return &driver.Device{
		Close:         func() error { return f.call("Close") },
		DestroyStream: func(driver.Stream) error { return f.call("DestroyStream") },
		Idle:          func(s driver.Stream) (bool, error) { return len(f.queues[s]) == 0, f.call("Idle") },
		Drain:         func(s driver.Stream) error { f.run(s); return f.call("Drain") },
		Fault:         func(driver.Stream) error { return f.ownFault },
		Mark: func(s driver.Stream, _ bool) (driver.Event, error) {
			f.serial++
			e := driver.Event(f.serial)
			if err := f.queue("Mark", s, func() { f.reached[e] = true }); err != nil {
				return 0, err
			}
			f.live++
			return e, nil
		},
		DestroyEvent: func(e driver.Event) error {
			if !f.reached[e] {
				f.t.Errorf("event %d is destroyed before it is reached", e)
			}
			delete(f.reached, e)
			f.live--
			return nil
		},
		Query: func(e driver.Event) (bool, error) { return f.reached[e], nil },
		After: func(s driver.Stream, e driver.Event) error {
			f.queues[s] = append(f.queues[s], func() bool { return f.reached[e] })
			return f.call("After")
		},
		Alloc: func(size int, _ bool) (driver.Memory, error) {
			if err := f.call("Alloc"); err != nil {
				return driver.Memory{}, err
			}
			f.live++
			m := driver.Memory{Buffer: driver.Buffer(len(f.memory) - 64*f.calls["Alloc"])}
			if f.hostMemory {
				m.Host = f.bytes(driver.View{Buffer: m.Buffer, Size: size})
			}
			return m, nil
		},
		Free: func(driver.Buffer) error { f.live--; return f.call("Free") },
		Fill: func(s driver.Stream, dst driver.View, pattern []byte) error {
			all := slices.Repeat(pattern, dst.Size/len(pattern))
			return f.queue("Fill", s, func() { copy(f.bytes(dst), all) })
		},
		AllocStaging: func(size int) (driver.Staging, []byte, error) {
			if err := f.call("AllocStaging"); err != nil {
				return 0, nil, err
			}
			f.live++
			return 1, slices.Repeat(garbage, size/4+4)[:size], nil
		},
		FreeStaging: func(driver.Staging) error { f.live--; return nil },
		Read: func(s driver.Stream, dst []byte, src driver.View) error {
			return f.queue("Read", s, func() { copy(dst, f.bytes(src)) })
		},
		Load: func(img *devimage.Image) (driver.Module, []string, error) {
			if slices.Contains(img.Options, f.rejects) {
				return 0, nil, &driver.BuildError{}
			}
			f.image = img
			err := f.call("Load")
			return driver.Module(f.calls["Load"] - f.calls["Unload"]), []string{"native"}, err
		},
		Unload: func(driver.Module) error { return f.call("Unload") },
		Kernel: func(_ driver.Module, name string) (driver.Kernel, driver.KernelInfo, error) {
			f.symbol = name
			return driver.Kernel(len(name)), driver.KernelInfo{MaxGroupSize: 128, DynamicLocal: true}, nil
		},
		Launch:       f.launch,
		BeginCapture: func(driver.Stream) error { return nil },
		EndCapture: func(s driver.Stream) (driver.Graph, error) {
			f.serial++
			g := driver.Graph(f.serial)
			f.graphs[g], f.queues[s] = f.queues[s], nil
			return g, f.call("EndCapture")
		},
		LaunchGraph: func(s driver.Stream, g driver.Graph) error {
			if err := f.call("LaunchGraph"); err != nil {
				return err
			}
			f.queues[s] = append(f.queues[s], f.graphs[g]...)
			return nil
		},
		DestroyGraph: func(driver.Graph) error { return nil },
		Native: func(o driver.Object) (uintptr, int, error) {
			return uintptr(o.(driver.Buffer)) - 8, 8, f.call("Native")
		},
	}
}

// garbage makes new memory look like a fault of the first generation.
var garbage = []byte{1, 0, 0, 0}

// A rig is a fake under the layer.
type rig struct {
	*fake
	dev *driver.Device
}

func newRig(t testing.TB, hostMemory bool) rig {
	f := &fake{
		t: t, hostMemory: hostMemory, memory: slices.Repeat(garbage, 1024), calls: map[string]int{},
		queues: map[driver.Stream][]func() bool{},
		graphs: map[driver.Graph][]func() bool{}, reached: map[driver.Event]bool{},
	}
	dev, _ := Wrap(f.table())
	over, under := reflect.ValueOf(dev).Elem(), reflect.ValueOf(f.table()).Elem()
	for i := range over.NumField() {
		if field := over.Field(i); field.Kind() == reflect.Func && field.IsNil() {
			field.Set(under.Field(i))
		}
	}
	return rig{f, dev}
}

func bothMemories(t *testing.T, test func(*testing.T, rig)) {
	t.Run("seen by the host", func(t *testing.T) { test(t, newRig(t, true)) })
	t.Run("copied", func(t *testing.T) { test(t, newRig(t, false)) })
}

func (r rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func goImage(name string, params ...devimage.Param) *devimage.Image {
	return &devimage.Image{Format: devimage.FormatPTX, ABI: goabi.Version, Kernels: []devimage.Kernel{{
		Name:   name,
		Params: append([]devimage.Param{{Name: "site", Kind: devimage.ParamValue, Size: 8}}, params...),
		Sites:  []devimage.Site{{File: name + ".go", Line: 10, Reason: "a"}, {File: name + ".go", Line: 11, Reason: "b"}},
	}}}
}

// load returns a launch of the image's kernel, with only its first argument.
func (r rig) load(img *devimage.Image) (driver.Module, *driver.Launch) {
	r.t.Helper()
	m, names, err := r.dev.Load(img)
	r.must(err)
	k, info, err := r.dev.Kernel(m, names[0])
	r.must(err)
	return m, &driver.Launch{Kernel: k, Info: &info, Size: [3]int{5, 6, 7}, Args: []driver.Arg{{Value: make([]byte, 8)}}}
}

const noSite = -1

func (r rig) failAt(s driver.Stream, l *driver.Launch, site int64) {
	r.t.Helper()
	binary.LittleEndian.PutUint64(l.Args[0].Value, uint64(site))
	r.must(r.dev.Launch(s, l))
}

// expect waits for the stream, and checks the line of its fault; 0 is none.
func (r rig) expect(s driver.Stream, kernel string, line int) {
	r.t.Helper()
	r.must(r.dev.Drain(s))
	err := r.dev.Fault(s)
	if line == 0 {
		r.must(err)
		return
	}
	fault, ok := errors.AsType[*driver.FaultError](err)
	if !ok || fault.Kernel != kernel || fault.File != kernel+".go" || fault.Line != line {
		r.t.Fatalf("stream %d: got %v, want a fault of %s at line %d", s, err, kernel, line)
	}
}

func (r rig) closeClean() {
	r.t.Helper()
	r.must(r.dev.Close())
	if r.live != 0 || r.calls["Close"] != 1 {
		r.t.Errorf("%d objects are left after %d calls of Close", r.live, r.calls["Close"])
	}
}
