package opencl

import (
	"cmp"
	"errors"
	"slices"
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

type module struct {
	dev      *device
	id       programID
	borrowed bool
	names    []string

	// known has the kernels' parameters, from the compiler, the image or the cache:
	// a program made from SPIR-V or a binary need not have argument information.
	known map[string][]devimage.Param

	locals map[string]int // by kernel, from localBytes

	kernels native.Kernels[*kernel]
}

func (d *device) load(img *devimage.Image) (driver.Module, []string, error) {
	if !slim.Contains(d.info.Formats, img.Format) {
		return 0, nil, errs.Errorf("%w: %s takes no %s", errors.ErrUnsupported, d.info.Name, img.Format)
	}
	img, err := d.withMacros(img)
	if err != nil {
		return 0, nil, err
	}
	var unreadable error
	if img.Format == devimage.FormatOpenCLC {
		trimmed := *img
		trimmed.Data, unreadable = csource.Trim(img.Data), csource.CheckBytes(img.Data)
		img = &trimmed
	}
	img = d.adapt(*img)
	options, err := d.readOptions(img.Options)
	if err = cmp.Or(err, unreadable); err != nil {
		return 0, nil, &driver.BuildError{Image: img.String(), Err: err}
	}
	var m *module
	err = d.withOptions(options, func(line string) (err error) {
		dl.Guard(func() { m, err = d.buildCached(img, line) })
		return err
	})
	if err != nil {
		return 0, nil, err
	}
	m.locals = d.localBytes(img)
	d.output.Expect(img)
	return d.modules.Add(m), slim.Clone(m.names), nil
}

// buildAnew builds an image, and learns its parameters for the checks of a launch.
func (d *device) buildAnew(img *devimage.Image, options string) (*module, error) {
	m, err := d.buildImage(img, options)
	if err != nil || img.Format == devimage.FormatSPIRV {
		return m, err
	}
	source := img.Data
	if img.Kernels != nil { // it is generated, and checked above the driver
		source = nil
	}
	if err := m.learnParams(source, options); err != nil {
		return nil, errs.Join(err, drop(&d.releaseProgram, m.id, false))
	}
	return m, nil
}

func (d *device) buildImage(img *devimage.Image, options string) (*module, error) {
	if img.Format == devimage.FormatSPIRV {
		return d.buildSPIRV(img, options)
	}
	m, err := d.compile(img, strings.TrimSpace("-cl-kernel-arg-info "+options))
	// NVIDIA's assembler cannot parse what the option adds for a kernel that has
	// no parameters.
	if rejected, ok := errors.AsType[*driver.BuildError](err); ok && strings.Contains(rejected.Log, "ptxas") {
		return d.compile(img, options)
	}
	return m, err
}

func (d *device) compile(img *devimage.Image, options string) (*module, error) {
	// A length of 0, that of an empty source, stands for "up to the NUL".
	source, length := dl.CString(string(img.Data)), len(img.Data)
	h, err := d.createProgramWithSource.create(uintptr(d.context), 1, uintptr(unsafe.Pointer(&source)), uintptr(unsafe.Pointer(&length)))
	return d.build(img, programID(h), err, options)
}

func (d *device) buildSPIRV(img *devimage.Image, options string) (*module, error) {
	h, err := d.createProgramWithIL.create(uintptr(d.context), uintptr(unsafe.Pointer(unsafe.SliceData(img.Data))), uintptr(len(img.Data)))
	m, err := d.build(img, programID(h), err, options)
	if err != nil {
		return nil, err
	}
	for _, k := range img.Kernels {
		m.known[k.Name] = k.Params
	}
	return m, nil
}

// build takes the result of a clCreateProgram call, and owns the program.
func (d *device) build(img *devimage.Image, id programID, err error, options string) (*module, error) {
	var log string
	if err == nil {
		err = d.buildProgram.Call(uintptr(id), 1, uintptr(unsafe.Pointer(&d.device)), uintptr(unsafe.Pointer(dl.CString(options))), 0, 0)
		if err != nil {
			log = d.getBuildInfo.about(uintptr(id), uintptr(d.device)).text(programBuildLog)
		}
	}
	var m *module
	switch {
	case err == nil:
		if m, err = d.newModule(id); err == nil {
			return m, nil
		}
	case !exhausted(err):
		// PoCL gives no reason if it cannot write the source to a file.
		said := strings.TrimSpace(log)
		silent := said == "" || strings.HasPrefix(said, "Device ") && !strings.Contains(said, "\n")
		if silent && d.name == pocl && statusOf(err) == buildProgramFailure {
			err = errs.Errorf("%w; see %s", err, poclCacheAdvice())
		}
		err = &driver.BuildError{Image: img.String(), Log: log, Err: err}
	}
	if failed := drop(&d.releaseProgram, id, false); failed != nil {
		err = errs.Join(err, failed)
	}
	return nil, err
}

func (d *device) newModule(id programID) (*module, error) {
	q := d.getProgramInfo.about(uintptr(id))
	names := strings.FieldsFunc(q.text(programKernelNames), func(r rune) bool { return r == ';' })
	if q.err != nil {
		return nil, q.err
	}
	slices.Sort(names)
	return &module{dev: d, id: id, names: names, known: map[string][]devimage.Param{}}, nil
}

func (d *device) unload(h driver.Module) error {
	m := d.modules.Remove(h)
	if m == nil {
		return native.Stale("module")
	}
	var err error
	for _, k := range m.kernels.Remove(&d.kernels) {
		err = errs.Join(err, k.release())
	}
	return errs.Join(err, drop(&d.releaseProgram, m.id, m.borrowed))
}
