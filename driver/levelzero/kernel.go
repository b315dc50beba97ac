package levelzero

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
)

// A kernel is an entry point. The native object holds the arguments and the
// group size until a list takes them, and so serves one launch at a time.
type kernel struct {
	native zeKernel
	info   driver.KernelInfo
	local  int // bytes of local memory that it declares itself

	mu    sync.Mutex // guards the native object and group
	group [3]int     // what it was last given, or zeros
}

func (d *device) kernel(h driver.Module, name string) (driver.Kernel, driver.KernelInfo, error) {
	m := d.modules.Get(h)
	if m == nil {
		return 0, driver.KernelInfo{}, native.Stale("module")
	}
	found, k, err := m.kernels.Find(&d.kernels, name, func() (*kernel, error) { return d.newKernel(m, name) })
	if err != nil {
		return 0, driver.KernelInfo{}, err
	}
	return found, k.info, nil
}

func (d *device) newKernel(m *module, name string) (*kernel, error) {
	if strings.ContainsRune(name, 0) {
		return nil, errs.Errorf("%w: %q", driver.ErrNoKernel, name)
	}
	desc := kernelDesc{base: base{stype: typeKernelDesc}, pKernelName: dl.CString(name)}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(desc.pKernelName)

	k := new(kernel)
	switch err := d.ze.KernelCreate.Call(uintptr(m.native), uintptr(unsafe.Pointer(&desc)), uintptr(unsafe.Pointer(&k.native))); {
	case statusOf(err) == errInvalidKernel:
		return nil, errs.Errorf("%w: %s", driver.ErrNoKernel, name)
	case err != nil:
		return nil, err
	}
	p := kernelProperties{base: base{stype: typeKernelProperties}}
	if err := get(&d.ze.KernelGetProperties, k.native, &p); err != nil {
		return nil, errs.Join(err, d.ze.KernelDestroy.Call(uintptr(k.native)))
	}

	k.local = int(p.localMemSize)
	k.info.Name = name
	k.info.Group = sizes(p.requiredGroupSizeX, p.requiredGroupSizeY, p.requiredGroupSizeZ)
	k.info.MaxGroupSize = min(int(p.maxSubgroupSize)*int(p.maxNumSubgroups), d.gpu.info.MaxGroupSize)
	// Level Zero tells only how many parameters there are.
	k.info.Params = make([]devimage.Param, p.numKernelArgs)
	if i := slices.IndexFunc(m.described, func(known devimage.Kernel) bool {
		return known.Name == name && len(known.Params) == len(k.info.Params)
	}); i >= 0 {
		copy(k.info.Params, m.described[i].Params)
	}
	return k, nil
}
