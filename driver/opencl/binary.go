package opencl

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/cache"
)

// A cache entry is the kernels' parameters as one line of JSON, then the binary.
const entryFormat = "opencl 1"

// buildCached builds an image, or takes its binary from the cache. No failure
// of the cache is a failure of the build.
func (d *device) buildCached(img *devimage.Image, options string) (*module, error) {
	if d.cache == nil || img.Format == devimage.FormatOpenCLC && readsFiles(img.Data, options) {
		return d.buildAnew(img, options)
	}
	key := cache.NewKey(entryFormat, d.name, d.version, d.info.Name, d.info.DriverVersion, options, string(img.Data))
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
	entry, err := m.entry()
	if err == nil {
		err = d.cache.Put(key, entry)
	}
	if err != nil {
		d.log.Debug("gantry: compiled code is not cached", "driver", apiName, "device", d.info.Name, "error", err)
	}
	return m, nil
}

// readsFiles reports whether a build may depend on files, which no key covers.
// The bare word also catches "# include" and __has_include.
func readsFiles(source []byte, options string) bool {
	for line := range bytes.Lines(source) {
		if _, directive, ok := bytes.Cut(line, []byte("#")); ok && bytes.Contains(directive, []byte("include")) {
			return true
		}
	}
	return strings.Contains(options, "-include")
}

func (d *device) buildEntry(img *devimage.Image, entry []byte, options string) (*module, error) {
	header, binary, _ := bytes.Cut(entry, []byte("\n"))
	var known map[string][]devimage.Param
	if err := json.Unmarshal(header, &known); err != nil {
		return nil, err
	}
	data, length := unsafe.SliceData(binary), len(binary)
	h, err := d.createProgramWithBinary.create(uintptr(d.context), 1, uintptr(unsafe.Pointer(&d.device)),
		uintptr(unsafe.Pointer(&length)), uintptr(unsafe.Pointer(&data)), 0)
	m, err := d.build(img, programID(h), err, options)
	if err != nil {
		return nil, err
	}
	m.known = known
	return m, nil
}

func (m *module) entry() ([]byte, error) {
	d := m.dev
	known := map[string][]devimage.Param{}
	for _, name := range m.names {
		k, err := m.newKernel(name)
		if err != nil {
			return nil, err
		}
		known[name] = k.info.Params
		if err := k.release(); err != nil {
			return nil, err
		}
	}
	header, err := json.Marshal(known)
	if err != nil {
		return nil, err
	}

	// An imported context may have more devices, and the program has them all.
	q := d.getProgramInfo.about(uintptr(m.id))
	ours, sizes := slices.Index(getAll[deviceID](q, programDevices), d.device), getAll[int](q, programBinarySizes)
	if q.err != nil || ours < 0 || ours >= len(sizes) || sizes[ours] == 0 {
		return nil, errors.Join(errors.New("the driver gives no binary"), q.err)
	}
	binaries := make([]*byte, len(sizes))
	for i, size := range sizes {
		binaries[i] = &make([]byte, size+1)[0]
	}
	q.read(programBinaries, uintptr(len(binaries))*wordSize, unsafe.Pointer(&binaries[0]))
	return slices.Concat(header, []byte("\n"), unsafe.Slice(binaries[ours], sizes[ours])), q.err
}
