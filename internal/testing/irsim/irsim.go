// Package irsim is a driver with a device for each pass of the compiler. A device
// interprets Go kernels as its pass leaves them, so the first one that differs
// from Go names the pass that is wrong. Each device serves one stream at a time.
package irsim

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/host"
	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/ir/interp"
	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/kernel"
)

// Name is the driver's name.
const Name = "irsim"

// New returns the driver. It leaves memory, streams and events to the host driver.
func New() driver.Driver { return factory{} }

type factory struct{}

func (factory) Name() string { return Name }

// A stage is a pass of one target.
type stage struct {
	target *target.Target
	pass   string
}

// stages leaves out those that a target has in common with the first.
func stages() (all []stage) {
	first := compiler.TargetFor(devimage.FormatPTX, devimage.Target{})
	for _, t := range []*target.Target{first, compiler.TargetFor(devimage.FormatOpenCLC, devimage.Target{})} {
		t.Named = nil // the interpreter knows no target's own instructions
		shared := t != first
		for i, pass := range compiler.Passes(t) {
			if shared = shared && compiler.Passes(first)[i] == pass; !shared {
				all = append(all, stage{t, pass})
			}
		}
	}
	return all
}

// An instance lowers each kernel once for all the devices of a target.
type instance struct {
	mu       sync.Mutex // guards programs
	programs map[version]*interp.Program
}

type version struct {
	stage
	content string
}

func (factory) Start(env driver.Env) (*driver.Instance, error) {
	below, err := host.New().Start(env)
	if err != nil {
		return nil, err
	}
	in, all := &instance{programs: map[version]*interp.Program{}}, stages()
	var devices []driver.DeviceInfo
	for _, s := range all {
		info := below.Devices[0]
		info.Selector, info.Name = "", fmt.Sprintf("%s, after %s", s.target.Format, s.pass)
		info.Formats, info.SubGroupSize = []devimage.Format{devimage.FormatIR}, interp.SubGroupSize
		devices = append(devices, info)
	}
	return &driver.Instance{Devices: devices, Rank: 50, Stop: below.Stop, Open: func(index int) (*driver.Device, error) {
		h, err := below.Open(0)
		if err != nil {
			return nil, err
		}
		d, calls := &device{instance: in, stage: all[index], below: h}, *h
		calls.Load, calls.Fault = d.load, d.fault
		return &calls, nil
	}}, nil
}

func (in *instance) program(img *devimage.Image, name string, s stage) (*interp.Program, error) {
	file, err := stored.Open(string(img.Data))
	if err != nil {
		return nil, err
	}
	k, content, err := file.Kernel(name)
	if err != nil {
		return nil, err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	// The interpreter cannot make a call that is yet to be lowered. The passes before that get the kernel with every call inlined.
	for _, calls := range []bool{true, false} {
		if in.programs[version{s, content}] != nil || err != nil {
			break
		}
		to := *s.target
		to.Calls = calls
		_, err = compiler.Lower(k.Kernel, &to, func(pass string, form ir.Form, k *ir.Kernel) (err error) {
			if v := (version{stage{s.target, pass}, content}); in.programs[v] == nil && !ir.Has(k.Body, ir.OpCall) {
				in.programs[v], err = interp.Prepare(k.Clone(), form)
			}
			return err
		})
	}
	return in.programs[version{s, content}], err
}

type device struct {
	*instance
	stage
	below *driver.Device

	faultMu sync.Mutex // guards failure
	failure error
}

// load gives the host a function of the same type for each kernel.
func (d *device) load(img *devimage.Image) (driver.Module, []string, error) {
	funcs := slices.Clone(img.Funcs)
	for i, f := range funcs {
		program := sync.OnceValues(func() (*interp.Program, error) { return d.program(img, f.Name, d.stage) })
		funcs[i].Exact = true
		funcs[i].Func = reflect.MakeFunc(reflect.TypeOf(f.Func), func(args []reflect.Value) []reflect.Value {
			for t := range args[0].Interface().(kernel.Batch).Threads() {
				if t.Global() == (kernel.Dim{}) {
					d.run(f.Name, program, launchOf(t, args[1:]))
				}
			}
			return nil
		}).Interface()
	}
	return d.below.Load(new(devimage.Go(funcs...)))
}

func launchOf(t kernel.Thread, args []reflect.Value) interp.Launch {
	dims := func(d kernel.Dim) [3]int { return [3]int{d.X, d.Y, d.Z} }
	l := interp.Launch{Size: dims(t.Size()), Group: dims(t.GroupSize()), Groups: dims(t.Groups())}
	for _, v := range args {
		if v.Kind() != reflect.Slice {
			v = reflect.Append(reflect.Zero(reflect.SliceOf(v.Type())), v)
		}
		l.Args = append(l.Args, unsafe.Slice((*byte)(v.UnsafePointer()), v.Len()*int(v.Type().Elem().Size())))
	}
	return l
}

func (d *device) run(name string, program func() (*interp.Program, error), l interp.Launch) {
	p, err := program()
	if err == nil {
		var at *interp.Fault
		if at, err = p.Run(l); at != nil {
			err = &driver.FaultError{Kernel: name, File: at.File, Line: at.Line, Reason: at.Reason, Callers: at.Callers, Item: at.Item, HasItem: true}
		}
	}
	d.faultMu.Lock()
	defer d.faultMu.Unlock()
	d.failure = cmp.Or(d.failure, err)
}

func (d *device) fault(s driver.Stream) error {
	d.faultMu.Lock()
	defer d.faultMu.Unlock()
	err := errors.Join(d.failure, d.below.Fault(s))
	d.failure = nil
	return err
}
