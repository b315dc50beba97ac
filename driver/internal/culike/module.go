package culike

import (
	"runtime"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
)

// A Module is code that a driver has loaded or imported.
type Module struct {
	Native Handle
	Owned  bool
	// The kernels as the image lists them, and as the code itself declares
	// them. Either is nil if it is unknown.
	Described, Declared []devimage.Kernel
	// Code keeps bytes alive that the library still reads.
	Code []byte
	// Overlaps says that each kernel begins with goabi.Overlap.
	Overlaps bool

	kernels native.Kernels[*Kernel]
}

// Names lists the kernels that the image describes.
func (m *Module) Names() (names []string) {
	for _, k := range m.Described {
		names = append(names, k.Name)
	}
	return names
}

// AddModule hands m to the runtime.
func (d *Device) AddModule(m *Module) driver.Module { return d.modules.Add(m) }

func (d *Device) unload(h driver.Module) error {
	m := d.modules.Remove(h)
	if m == nil {
		return native.Stale("module")
	}
	m.kernels.Remove(&d.kernels)
	return errs.Join(d.dropGraphs(), d.UnloadCode(m))
}

// UnloadCode is for a module that the runtime does not have.
func (d *Device) UnloadCode(m *Module) error {
	if !m.Owned {
		return nil
	}
	defer runtime.KeepAlive(m.Code)
	return d.destroy(&d.API.ModuleUnload, m.Native)
}

// Fetch reads one of the results of a program of NVRTC or hiprtc.
func Fetch(program uintptr, getSize, get *function) ([]byte, error) {
	var size uintptr
	if err := getSize.Call(program, uintptr(unsafe.Pointer(&size))); err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size)
	return data, get.Call(program, uintptr(unsafe.Pointer(&data[0])))
}
