package cuda

import (
	"bytes"
	"errors"
	"runtime"
	"slices"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/culike"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/csource"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/slim"
)

// logSize bounds the log of a rejected image.
const logSize = 64 << 10

func (d *device) load(img *devimage.Image) (driver.Module, []string, error) {
	var m *culike.Module
	var err error
	switch img.Format {
	case devimage.FormatPTX, devimage.FormatCubin, devimage.FormatFatbin:
		m, err = d.loadCode(img)
	case devimage.FormatCUDAC:
		err = d.compiler.build(img, d.gpu.capability, func(code *devimage.Image) (err error) {
			m, err = d.loadCode(code)
			return err
		})
	default:
		err = errs.Errorf("%w: CUDA does not load %s", errors.ErrUnsupported, img)
	}
	if err != nil {
		return 0, nil, err
	}
	names, err := d.kernelNames(m)
	if err != nil {
		return 0, nil, errs.Join(err, d.UnloadCode(m))
	}
	return d.AddModule(m), names, nil
}

func (d *device) loadCode(img *devimage.Image) (*culike.Module, error) {
	// CUDA is not told the size of an image, and believes those in a binary's
	// headers. Text ends at its NUL, and every binary header holds one.
	parsed, err := parseCode(img.Data)
	if err != nil && (img.Format != devimage.FormatPTX || csource.Check(img.Data) != nil) {
		return nil, &driver.BuildError{Image: img.String(), Err: err}
	}

	d.Output.Expect(img)
	m := &culike.Module{Owned: true, Described: img.Kernels}
	if m.Described == nil {
		m.Described = parsed.Kernels
	}
	if parsed.Format != devimage.FormatFatbin { // whose members may differ
		m.Declared = parsed.Kernels
	}
	m.Overlaps = parsed.Format == devimage.FormatPTX && bytes.Count(img.Data, []byte(goabi.Overlap)) == len(parsed.Kernels)
	code := slim.Concat(img.Data, []byte{0})
	log := make([]byte, logSize+1)
	var pinner runtime.Pinner
	pinner.Pin(&log[0])
	defer pinner.Unpin()
	options := [...]jitOption{jitErrorLog, jitErrorLogSize}
	values := [...]uintptr{native.Address(log), logSize}
	return m, d.Do(func() error {
		err := dl.Guarded(func() error {
			return d.cu.ModuleLoadDataEx.Call(uintptr(unsafe.Pointer(&m.Native)), uintptr(unsafe.Pointer(&code[0])),
				uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values)))
		})
		if s := culike.StatusOf(err); err == nil || s == culike.ErrOutOfMemory || fatal(s) {
			return err
		}
		return &driver.BuildError{Image: img.String(), Log: dl.Text(log), Err: err}
	})
}

// parseCode refuses all but PTX, or a whole cubin or fatbin in no container.
func parseCode(data []byte) (devimage.Image, error) {
	found, err := devimage.Parse(data)
	if err != nil {
		return devimage.Image{}, err
	}
	for _, img := range found {
		binary := img.Format == devimage.FormatCubin || img.Format == devimage.FormatFatbin
		if (binary || img.Format == devimage.FormatPTX) && bytes.HasPrefix(data, img.Data) {
			return img, nil
		}
	}
	return devimage.Image{}, errors.New("the data is not PTX, a cubin or a fatbin")
}

// kernelNames lists a module's kernels, or none if neither its image nor the
// driver can tell.
func (d *device) kernelNames(m *culike.Module) (names []string, err error) {
	if m.Described != nil {
		return m.Names(), nil
	}
	err = d.Do(func() error {
		functions, err := d.cu.functions(m.Native)
		for _, fn := range functions {
			var name uintptr
			if err := d.cu.FuncGetName.Call(uintptr(unsafe.Pointer(&name)), fn); err != nil {
				return err
			}
			names = append(names, dl.GoString(name))
		}
		return err
	})
	slices.Sort(names)
	return names, err
}

// functions lists a module's functions, or none before CUDA 12.4.
func (cu *api) functions(m culike.Handle) ([]culike.Handle, error) {
	if !cu.ModuleGetFunctionCount.Present() || !cu.ModuleEnumerateFunctions.Present() || !cu.FuncGetName.Present() {
		return nil, nil
	}
	return native.Enumerate(0, func(count *uint32, first *culike.Handle) error {
		if first == nil {
			return cu.ModuleGetFunctionCount.Call(uintptr(unsafe.Pointer(count)), m)
		}
		return cu.ModuleEnumerateFunctions.Call(uintptr(unsafe.Pointer(first)), uintptr(*count), m)
	})
}
