package opencl

import (
	"cmp"
	"errors"
	"sync"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// A kernel is an entry point. A cl_kernel holds its arguments, and so serves one
// launch at a time; the kernel makes more as goroutines and streams need them.
type kernel struct {
	module *module
	info   driver.KernelInfo
	local  int // bytes of local memory that it declares itself

	// memory marks the parameters that take a buffer or local memory. A driver
	// would take a number there for a handle, and crash.
	memory []bool

	mu    sync.Mutex // guards spare
	spare []*launcher
}

func (d *device) kernel(h driver.Module, name string) (driver.Kernel, driver.KernelInfo, error) {
	m := d.modules.Get(h)
	if m == nil {
		return 0, driver.KernelInfo{}, native.Stale("module")
	}
	if !slim.Contains(m.names, name) {
		return 0, driver.KernelInfo{}, errs.Errorf("%w: %s", driver.ErrNoKernel, name)
	}
	found, k, err := m.kernels.Find(&d.kernels, name, func() (*kernel, error) { return m.newKernel(name) })
	if err != nil {
		return 0, driver.KernelInfo{}, err
	}
	return found, k.info, nil
}

func (m *module) newKernel(name string) (*kernel, error) {
	k := &kernel{module: m}
	k.info.Name = name
	l, err := k.newLauncher()
	if err != nil {
		return nil, err
	}
	k.spare = append(k.spare, l)
	if err := cmp.Or(k.describe(l.id), k.fitStack()); err != nil {
		return nil, errs.Join(err, k.release())
	}
	return k, nil
}

func (k *kernel) newLauncher() (*launcher, error) {
	m := k.module
	h, err := m.dev.createKernel.create(uintptr(m.id), uintptr(unsafe.Pointer(dl.CString(k.info.Name))))
	if err != nil {
		return nil, err
	}
	return &launcher{dev: m.dev, id: kernelID(h)}, nil
}

func (k *kernel) release() (err error) {
	for _, l := range k.spare {
		err = errs.Join(err, drop(&l.dev.releaseKernel, l.id, false))
	}
	return err
}

func (k *kernel) describe(id kernelID) error {
	d := k.module.dev
	group, info := d.getKernelGroupInfo.about(uintptr(id), uintptr(d.device)), d.getKernelInfo.about(uintptr(id))
	k.info.Group = get[[3]int](group, kernelCompileWorkGroupSize)
	if !d.anyGroup {
		k.info.MaxGroupSize = get[int](group, kernelWorkGroupSize)
	}
	k.local = int(get[uint64](group, kernelLocalMemSize))
	n := int(get[uint32](info, kernelNumArgs))
	if err := errs.Join(group.err, info.err); err != nil {
		return err
	}

	known := k.module.known[k.info.Name]
	k.info.Params, k.memory = make([]devimage.Param, n), make([]bool, n)
	for i := range n {
		p := &k.info.Params[i]
		if len(known) == n {
			*p = known[i]
		} else {
			*p, _ = readParam(d.getKernelArgInfo.about(uintptr(id), uintptr(i)))
		}
		if p.Kind == devimage.ParamOpaque {
			return errs.Errorf("kernel %s: %w: parameter %d (%s) is an image, a sampler, a pipe or a queue, and only buffers, local memory and values can be passed",
				k.info.Name, errors.ErrUnsupported, i+1, p.Name)
		}
		k.memory[i] = p.Kind == devimage.ParamBuffer || p.Kind == devimage.ParamLocal
		if p.Kind == "" {
			// Only memory may be set without a value.
			err := d.setKernelArg.Call(uintptr(id), uintptr(i), wordSize, 0)
			if k.memory[i] = err == nil; statusOf(err) == invalidArgValue {
				p.Kind = devimage.ParamValue
			}
		}
	}
	return nil
}
