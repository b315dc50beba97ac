package host

import (
	"context"
	"reflect"
	"runtime/pprof"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
)

// A module's kernels, by name. The map never changes.
type module struct{ kernels map[string]driver.Kernel }

func (d *device) load(img *devimage.Image) (driver.Module, []string, error) {
	// An Image's fields can be set by hand, so trust only the functions.
	checked := devimage.Go(img.Funcs...)
	if img.Format != devimage.FormatGo {
		checked.Err = errs.Errorf("the host device runs only %s images", devimage.FormatGo)
	}
	if checked.Err != nil {
		return 0, nil, &driver.BuildError{Image: img.String(), Err: checked.Err}
	}
	m := &module{kernels: map[string]driver.Kernel{}}
	names := make([]string, len(checked.Funcs))
	for i, k := range checked.Funcs {
		names[i] = k.Name
		m.kernels[k.Name] = d.kernels.Add(&function{
			Kernel: checked.Kernels[i],
			value:  reflect.ValueOf(k.Func),
			whole:  k.Group != [3]int{} && !k.Exact,
			labels: pprof.WithLabels(context.Background(), pprof.Labels("kernel", k.Name)),
			code:   d.engine.codeOf(img, k),

			current: func() error { return d.engine.compiler.Check(img, k.Name) },
		})
	}
	return d.modules.Add(m), names, nil
}

func (d *device) unload(h driver.Module) error {
	m, err := find(d.modules.Remove, h)
	if err != nil {
		return err
	}
	for _, k := range m.kernels {
		err = errs.Join(err, d.kernels.Remove(k).code.close())
	}
	return err
}
