package levelzero

import (
	"cmp"
	"errors"
	"runtime"
	"strings"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/csource"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

const (
	// Without this option Intel's compiler may address buffers with 32 bits. Every
	// device needs it, since an import may be larger than the device's own limit.
	wideOffsets = "-ze-opt-greater-than-4GB-buffer-required"
	// This option begins with -cl- or -ze-. A device that cannot may ignore it.
	rounding = "-fp32-correctly-rounded-divide-sqrt"
)

type module struct {
	native    zeModule
	owned     bool
	described []devimage.Kernel // nil if only the driver knows them

	kernels native.Kernels[*kernel]
}

func (d *device) load(img *devimage.Image) (driver.Module, []string, error) {
	if !slim.Contains(d.gpu.info.Formats, img.Format) {
		return 0, nil, errs.Errorf("%w: the device does not load %s", errors.ErrUnsupported, img)
	}
	// Compilers crash on code that is cut short, and an Image can be made by hand.
	parsed, err := devimage.Parse(img.Data)
	if err == nil && parsed[0].Format != img.Format {
		err = errs.Errorf("its data is %s", parsed[0])
	}
	list, badOption := csource.Split(img.Options)
	options := csource.Join(list)
	err = cmp.Or(badOption, err)
	if strings.Contains(options, rounding) && !d.gpu.rounds {
		err = errors.New("the device cannot round float32 division and square roots correctly")
	}
	if err != nil {
		return 0, nil, &driver.BuildError{Image: img.String(), Err: err}
	}

	m := &module{owned: true, described: img.Kernels}
	if m.described == nil {
		m.described = parsed[0].Kernels
	}
	if m.native, err = d.build(&parsed[0], options); err != nil {
		return 0, nil, err
	}
	names, err := d.kernelNames(m.native)
	if err != nil {
		return 0, nil, errs.Join(err, d.ze.ModuleDestroy.Call(uintptr(m.native)))
	}
	d.output.Expect(&parsed[0])
	return d.modules.Add(m), names, nil
}

func (d *device) build(img *devimage.Image, options string) (m zeModule, err error) {
	desc := moduleDesc{base: base{stype: typeModuleDesc}, format: formatNative, inputSize: uintptr(len(img.Data))}
	if img.Format == devimage.FormatSPIRV {
		desc.format, options = formatSPIRV, strings.TrimSpace(wideOffsets+" "+options)
	}
	// The copy is aligned, which a part of a container need not be.
	desc.pInputModule, desc.pBuildFlags = &slim.Clone(img.Data)[0], dl.CString(options)
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(desc.pInputModule)
	pinner.Pin(desc.pBuildFlags)

	var log zeLog
	dl.Guard(func() {
		err = d.ze.ModuleCreate.Call(uintptr(d.context), uintptr(d.gpu.native), uintptr(unsafe.Pointer(&desc)),
			uintptr(unsafe.Pointer(&m)), uintptr(unsafe.Pointer(&log)))
	})
	text := d.takeLog(log)
	if err == nil || errors.Is(err, driver.ErrOutOfMemory) || errors.Is(err, driver.ErrDeviceLost) {
		return m, err
	}
	return 0, &driver.BuildError{Image: img.String(), Log: text, Err: err}
}

// takeLog reads and destroys a build log. Its failure is no reason to give up a
// module, and so is told only in the text.
func (d *device) takeLog(log zeLog) string {
	if log == 0 {
		return ""
	}
	var size uintptr
	var text []byte
	err := d.ze.ModuleBuildLogGetString.Call(uintptr(log), uintptr(unsafe.Pointer(&size)), 0)
	if err == nil && size > 0 {
		text = make([]byte, size)
		err = d.ze.ModuleBuildLogGetString.Call(uintptr(log), uintptr(unsafe.Pointer(&size)), uintptr(unsafe.Pointer(&text[0])))
	}
	if err = errs.Join(err, d.ze.ModuleBuildLogDestroy.Call(uintptr(log))); err != nil {
		return dl.Text(text) + "\n" + err.Error()
	}
	return dl.Text(text)
}

func (d *device) kernelNames(m zeModule) ([]string, error) {
	texts, err := enumerate(&d.ze.ModuleGetKernelNames, uintptr(0), uintptr(m))
	names := make([]string, len(texts))
	for i, text := range texts {
		names[i] = dl.GoString(text)
	}
	return names, err
}

// unload destroys the kernels that Gantry made, in a borrowed module too.
func (d *device) unload(h driver.Module) (err error) {
	m := d.modules.Remove(h)
	if m == nil {
		return native.Stale("module")
	}
	for _, k := range m.kernels.Remove(&d.kernels) {
		err = errs.Join(err, d.ze.KernelDestroy.Call(uintptr(k.native)))
	}
	if m.owned {
		err = errs.Join(err, d.ze.ModuleDestroy.Call(uintptr(m.native)))
	}
	return err
}
