package opencl

import (
	"errors"
	"slices"
	"strconv"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/cache"
	"github.com/gantry-go/gantry/internal/errs"
)

// A cache entry is the kernels' parameters as a value, then the binary
// unless the driver keeps that itself.
const entryFormat = "opencl 3"

// buildCached builds an image, or takes its binary from the cache. No failure
// of the cache is a failure of the build.
func (d *device) buildCached(img *devimage.Image, options string) (*module, error) {
	key, keyed := d.cacheKey(img, options)
	if !keyed {
		return d.buildAnew(img, options)
	}
	if entry, ok := d.cache.Get(key); ok {
		m, err := d.buildEntry(img, entry, options)
		if err == nil {
			return m, nil
		}
		d.log.Debug("gantry: cached code is rejected", "driver", apiName, "device", d.info.Name, "error", err)
	}

	m, err := d.buildAnew(img, options)
	if err != nil {
		return nil, err
	}
	binary, err := m.binary()
	if err == nil {
		err = d.cache.PutValue(key, m.known, binary)
	}
	if err != nil {
		d.log.Debug("gantry: compiled code is not cached", "driver", apiName, "device", d.info.Name, "error", err)
	}
	return m, nil
}

func (d *device) cacheKey(img *devimage.Image, options string) (cache.Key, bool) {
	if d.cache == nil {
		return "", false
	}
	q := d.getDeviceInfo.about(uintptr(d.device)) // the version and the extensions are macros
	key, ok := d.cache.KeyOf(cache.Build{
		Library: d.buildProgram.Addr.File(), Source: img.Data, Options: []string{options},
		Compiler: []string{
			entryFormat, string(img.Format), strconv.FormatBool(img.Kernels != nil),
			d.name, d.version, d.info.Name, d.info.DriverVersion, q.text(deviceVersion), q.text(deviceExtensions),
		},
	})
	return key, ok && q.err == nil
}

func (d *device) buildEntry(img *devimage.Image, entry []byte, options string) (m *module, err error) {
	var known map[string][]devimage.Param
	binary, err := cache.Decode(entry, &known)
	if err != nil {
		return nil, err
	}
	if len(binary) == 0 {
		m, err = d.buildImage(img, options)
	} else {
		m, err = d.buildBinary(img, binary, options)
	}
	if err != nil {
		return nil, err
	}
	m.known = known
	return m, nil
}

func (d *device) buildBinary(img *devimage.Image, binary []byte, options string) (*module, error) {
	data, length := unsafe.SliceData(binary), len(binary)
	h, err := d.createProgramWithBinary.create(uintptr(d.context), 1, uintptr(unsafe.Pointer(&d.device)),
		uintptr(unsafe.Pointer(&length)), uintptr(unsafe.Pointer(&data)), 0)
	return d.build(img, programID(h), err, options)
}

// binary returns nothing if the driver keeps that itself.
func (m *module) binary() ([]byte, error) {
	d := m.dev
	// PoCL makes a kernel's machine code at its first launch, and keeps that in a
	// cache of its own. Asked for a binary, it first compiles every kernel.
	if d.name == pocl && len(m.names) > 1 {
		return nil, nil
	}

	// An imported context may have more devices, and the program has them all.
	q := d.getProgramInfo.about(uintptr(m.id))
	ours, sizes := slices.Index(getAll[deviceID](q, programDevices), d.device), getAll[int](q, programBinarySizes)
	if q.err != nil || ours < 0 || ours >= len(sizes) || sizes[ours] == 0 {
		return nil, errs.Join(errors.New("the driver gives no binary"), q.err)
	}
	binaries := make([]*byte, len(sizes))
	for i, size := range sizes {
		binaries[i] = &make([]byte, size+1)[0]
	}
	q.read(programBinaries, uintptr(len(binaries))*wordSize, unsafe.Pointer(&binaries[0]))
	return unsafe.Slice(binaries[ours], sizes[ours]), q.err
}
