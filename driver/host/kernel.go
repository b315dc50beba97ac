package host

import (
	"context"
	"reflect"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
)

// A function is a loaded kernel.
type function struct {
	devimage.Kernel
	value reflect.Value
	whole bool // it runs whole groups

	labels context.Context // only carries the labels for profiles
	code   *code           // nil if only the Go function can run

	current func() error // fails if not even the Go function is as the source says
}

func (d *device) kernel(h driver.Module, name string) (driver.Kernel, driver.KernelInfo, error) {
	m, err := find(d.modules.Get, h)
	if err != nil {
		return 0, driver.KernelInfo{}, err
	}
	k := m.kernels[name]
	f := d.kernels.Get(k)
	if f == nil {
		return 0, driver.KernelInfo{}, driver.ErrNoKernel
	}
	return k, driver.KernelInfo{Kernel: f.Kernel, Go: true}, f.current()
}
