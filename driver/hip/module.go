package hip

import (
	"errors"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/culike"
	"github.com/gantry-go/gantry/internal/amdgpu"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

func (d *device) load(img *devimage.Image) (driver.Module, []string, error) {
	var m *culike.Module
	load := func(code []byte) (err error) {
		m, err = d.loadCode(img, code)
		return err
	}
	var err error
	switch img.Format {
	case devimage.FormatAMDGPU:
		err = load(img.Data)
	case devimage.FormatOpenCLC, devimage.FormatHIPC:
		err = d.compiler.build(img, d.gpu.target, load)
	default:
		err = errs.Errorf("%w: HIP does not load %s", errors.ErrUnsupported, img)
	}
	if err != nil {
		return 0, nil, err
	}
	return d.AddModule(m), m.Names(), nil
}

// loadCode loads the code object that img is, or was compiled to.
func (d *device) loadCode(img *devimage.Image, code []byte) (*culike.Module, error) {
	parsed, err := d.check(code)
	if err != nil {
		return nil, &driver.BuildError{Image: img.String(), Err: err}
	}
	d.Output.Expect(img)
	// HIP goes on reading the bytes for as long as the module lives.
	m := &culike.Module{Owned: true, Described: img.Kernels, Declared: parsed.Kernels, Code: slim.Clone(code)}
	if m.Described == nil {
		m.Described = parsed.Kernels
	}
	return m, d.Do(func() error {
		err := dl.Guarded(func() error {
			return d.hip.ModuleLoadData.Call(uintptr(unsafe.Pointer(&m.Native)), uintptr(unsafe.Pointer(&m.Code[0])))
		})
		if err == nil || errors.Is(err, driver.ErrOutOfMemory) || errors.Is(err, driver.ErrDeviceLost) {
			return err
		}
		return &driver.BuildError{Image: img.String(), Err: errs.Errorf("%w; the code may be too new for HIP %s, or lack a symbol", err, d.version)}
	})
}

// check refuses all but a whole code object for the device, in no container. HIP
// is not told its size, and believes its headers.
func (d *device) check(code []byte) (*devimage.Image, error) {
	found, err := devimage.Parse(code)
	if err != nil {
		return nil, err
	}
	img := &found[0]
	if img.Format != devimage.FormatAMDGPU || len(img.Data) != len(code) || &img.Data[0] != &code[0] {
		return nil, errors.New("the data is not an AMD code object")
	}
	if target, known := amdgpu.Parse(img.Arch); known && !target.RunsOn(d.gpu.target) {
		return nil, errs.Errorf("the code is for %s, and the device is %s", target, d.gpu.target)
	}
	return img, img.Err
}
