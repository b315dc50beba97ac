package host

import (
	"context"
	"math"
	"path"
	"reflect"
	"runtime"
	"runtime/pprof"
	"slices"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/native"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/work"
	"github.com/gantry-go/gantry/kernel"
)

func (d *device) launch(s driver.Stream, l *driver.Launch) error {
	f, err := find(d.kernels.Get, l.Kernel)
	if err != nil {
		return err
	}
	grid, err := gridOf(l)
	if err != nil {
		return err
	}
	args, err := d.arguments(f.value.Type(), l.Args)
	if err != nil {
		return err
	}
	t := &task{job: l.Job}
	t.run = func() error {
		if t.dropped.Load() {
			return nil
		}
		return f.run(native.Launch{Grid: grid, Whole: f.whole, Args: args, Dropped: &t.dropped})
	}
	return d.queueTask(s, t)
}

func gridOf(l *driver.Launch) (work.Grid, error) {
	items := 1
	for i := range l.Group {
		for _, n := range [...]int{l.Group[i], l.Groups[i]} {
			if n < 1 || items > math.MaxInt/n {
				return work.Grid{}, errs.Errorf("the items of %v groups of %v cannot be counted in an int", l.Groups, l.Group)
			}
			items *= n
		}
	}
	dim := func(d [3]int) work.Dim { return work.Dim{X: d[0], Y: d[1], Z: d[2]} }
	return work.Grid{Size: dim(l.Size), Group: dim(l.Group), Groups: dim(l.Groups)}, nil
}

// arguments returns the bytes of each buffer of a call of fn, and a copy of those of each value.
func (d *device) arguments(fn reflect.Type, args []driver.Arg) ([][]byte, error) {
	if want := fn.NumIn() - 1; len(args) != want {
		return nil, errs.Errorf("the kernel takes %d arguments, not %d", want, len(args))
	}
	all := make([][]byte, len(args))
	for i := range args {
		var err error
		if all[i], err = d.argument(fn.In(i+1), &args[i]); err != nil {
			return nil, errs.Errorf("argument %d: %w", i+1, err)
		}
	}
	return all, nil
}

func (d *device) argument(t reflect.Type, arg *driver.Arg) ([]byte, error) {
	slice := t.Kind() == reflect.Slice
	switch {
	case !slice && arg.Kind == driver.ArgValue && len(arg.Value) == int(t.Size()):
		return slim.Clone(arg.Value), nil
	case !slice || arg.Kind != driver.ArgBuffer || arg.View.Size%int(t.Elem().Size()) != 0:
		return nil, errs.Errorf("it does not fit a parameter of type %v", t)
	case arg.View.Size == 0:
		return nil, nil
	}
	return d.bytes(arg.View)
}

func (f *function) run(l native.Launch) error {
	pprof.SetGoroutineLabels(f.labels) // which the workers inherit
	defer pprof.SetGoroutineLabels(context.Background())
	var fault *work.Fault
	if k := f.code.kernelFor(&l); k != nil {
		fault = k.Run(l)
	} else {
		fault = f.runInGo(&l)
	}
	if fault == nil {
		return nil
	}
	if fault.File == "" {
		pc := f.value.Pointer()
		fault.File, fault.Line = runtime.FuncForPC(pc).FileLine(pc)
	}
	// Compiled kernels know only the base name, and devices should agree.
	return &driver.FaultError{
		Kernel: f.Name, File: path.Base(fault.File), Line: fault.Line, Reason: fault.Reason,
		Callers: fault.Callers, Item: [3]int{fault.Item.X, fault.Item.Y, fault.Item.Z}, HasItem: fault.HasItem,
	}
}

func (f *function) runInGo(l *native.Launch) *work.Fault {
	args := make([]reflect.Value, 1, len(l.Args)+1)
	for i, b := range l.Args {
		args = append(args, valueOf(f.value.Type().In(i+1), b))
	}
	return (&work.Launch{Grid: l.Grid, Name: f.Name, Whole: l.Whole, Dropped: l.Dropped, Body: func(b work.Batch) { f.call(kernel.Batch(b), args) }}).Run()
}

func valueOf(t reflect.Type, b []byte) reflect.Value {
	switch {
	case len(b) == 0:
		return reflect.Zero(t)
	case t.Kind() == reflect.Slice:
		return reflect.SliceAt(t.Elem(), unsafe.Pointer(&b[0]), len(b)/int(t.Elem().Size()))
	}
	p := reflect.New(t)
	copy(unsafe.Slice((*byte)(p.UnsafePointer()), t.Size()), b)
	return p.Elem()
}

func (f *function) call(b kernel.Batch, args []reflect.Value) {
	args = slices.Clone(args)
	if f.value.Type().In(0) == reflect.TypeFor[kernel.Batch]() {
		args[0] = reflect.ValueOf(b)
		f.value.Call(args)
		return
	}
	var t kernel.Thread
	args[0] = reflect.ValueOf(&t).Elem()
	for t = range b.Threads() {
		f.value.Call(args)
	}
}
