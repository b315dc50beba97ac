package culike

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
)

// A code object from OpenCL C takes its local memory as a parameter. HIP ignores the
// argument, and points it at 4 aligned bytes, which dynamic shared memory follows.
// localPointerRoom is the most that this adds.
const localPointerRoom = 128 + 4

// A Kernel is a function of a module.
type Kernel struct {
	native Handle
	info   driver.KernelInfo
	// sizes has each parameter's size, from the code or from the library, and never
	// from what an image claims. It is nil if neither can tell.
	sizes  []int
	locals int // bytes of local variables that each item keeps in memory
	// holdable says that the runtime's checks leave the library no reason to refuse a launch.
	holdable bool
	overlaps bool // it may start while the kernel before it in a graph runs

	staticShared int // bytes
	// A launch may have sharedLimit bytes of dynamic shared memory, but must ask
	// first for more than sharedAllowed.
	sharedLimit   int
	sharedAllowed atomic.Int32
}

func (d *Device) kernel(h driver.Module, name string) (driver.Kernel, driver.KernelInfo, error) {
	m := d.modules.Get(h)
	if m == nil {
		return 0, driver.KernelInfo{}, native.Stale("module")
	}
	found, k, err := m.kernels.Find(&d.kernels, name, func() (*Kernel, error) { return d.NewKernel(m, name) })
	if err != nil {
		return 0, driver.KernelInfo{}, err
	}
	return found, k.info, nil
}

// NewKernel finds a kernel that the runtime does not have.
func (d *Device) NewKernel(m *Module, name string) (*Kernel, error) {
	k := &Kernel{info: driver.KernelInfo{Kernel: named(m.Described, name), DynamicLocal: true}}
	k.overlaps = m.Overlaps && d.API.canOverlap()
	return k, d.Do(func() error { return d.inspect(k, m) })
}

// named returns the kernel of that name, of which nothing else may be known.
//
//go:noinline
func named(kernels []devimage.Kernel, name string) devimage.Kernel {
	if i := slices.IndexFunc(kernels, func(k devimage.Kernel) bool { return k.Name == name }); i >= 0 {
		return kernels[i]
	}
	return devimage.Kernel{Name: name}
}

// inspect finds k's function, and adds what the library knows to what the image said.
func (d *Device) inspect(k *Kernel, m *Module) (err error) {
	if k.native, err = d.API.function(m.Native, k.info.Name); err != nil {
		return err
	}
	get := func(a functionAttribute) int {
		var v int32
		if err == nil {
			err = d.API.FuncGetAttribute.Call(uintptr(unsafe.Pointer(&v)), uintptr(a), k.native)
		}
		return int(v)
	}
	k.info.MaxGroupSize = get(functionMaxThreads)
	k.locals = get(functionLocals)
	k.staticShared = get(functionStaticShared)
	k.sharedLimit = d.LocalMemory - k.staticShared
	if k.sharedAllowed.Store(int32(k.sharedLimit)); d.API.FuncSetAttribute.Present() {
		k.sharedAllowed.Store(int32(get(functionDynamicShared)))
	}
	if err != nil {
		return err
	}
	declared := named(m.Declared, k.info.Name).Params
	if slices.ContainsFunc(declared, func(p devimage.Param) bool { return p.Kind == devimage.ParamOpaque }) {
		return errs.Errorf("%w: the kernel takes an image, a sampler, a pipe or a queue", errors.ErrUnsupported)
	}
	if slices.ContainsFunc(declared, func(p devimage.Param) bool { return p.Kind == devimage.ParamLocal }) {
		k.info.DynamicLocal = false
		k.sharedLimit -= localPointerRoom
		k.sharedAllowed.Store(int32(k.sharedLimit))
	}
	if d.Gathering != nil && sizesOf(declared) != nil && k.locals <= usualStack && k.info.Group == named(m.Declared, k.info.Name).Group {
		if k.holdable, err = d.Plain(k.native); err != nil {
			return err
		}
	}
	// Asking CUDA comes last: it ends in an error, which compute-sanitizer reports.
	if k.sizes = sizesOf(declared); k.sizes == nil {
		if k.sizes, err = d.API.paramSizes(k.native); err != nil {
			return err
		}
	}
	if k.sizes != nil && (k.info.Params == nil || !slices.Equal(sizesOf(k.info.Params), k.sizes)) {
		k.info.Params = make([]devimage.Param, len(k.sizes))
		for i, size := range k.sizes {
			k.info.Params[i].Size = size
			if size != pointerSize {
				k.info.Params[i].Kind = devimage.ParamValue
			}
		}
	}
	return nil
}

// sizesOf returns the parameters' sizes, or nil unless all are known.
func sizesOf(params []devimage.Param) []int {
	if params == nil {
		return nil
	}
	sizes := make([]int, len(params))
	for i, p := range params {
		if sizes[i] = p.Size; p.Kind == devimage.ParamBuffer || p.Kind == devimage.ParamLocal {
			sizes[i] = pointerSize
		}
		if sizes[i] == 0 {
			return nil
		}
	}
	return sizes
}

func (api *API) function(m Handle, name string) (fn Handle, err error) {
	if name != "" && !strings.Contains(name, "\x00") {
		err = api.ModuleGetFunction.Call(uintptr(unsafe.Pointer(&fn)), m, uintptr(unsafe.Pointer(dl.CString(name))))
		if StatusOf(err) != ErrNotFound {
			return fn, err
		}
	}
	return 0, errs.Errorf("%w %q", driver.ErrNoKernel, name)
}

func (api *API) paramSizes(fn Handle) ([]int, error) {
	if !api.FuncGetParamInfo.Present() {
		return nil, nil
	}
	sizes := []int{}
	for {
		var offset, size uintptr
		err := api.FuncGetParamInfo.Call(fn, uintptr(len(sizes)), uintptr(unsafe.Pointer(&offset)), uintptr(unsafe.Pointer(&size)))
		if StatusOf(err) == ErrInvalidValue { // past the last one
			return sizes, nil
		}
		if err != nil {
			return nil, err
		}
		sizes = append(sizes, int(size))
	}
}
