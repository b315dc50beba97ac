package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
)

// The platforms that need special care, by name.
const (
	pocl    = "Portable Computing Language"
	rusticl = "rusticl"
	intel   = "Intel(R) OpenCL" // for a GPU, more words may follow
	amd     = "AMD Accelerated Parallel Processing"
	apple   = "Apple"
	// oclgrind is a simulator. It is not thread-safe, and runs a queue's commands
	// inside clFlush.
	oclgrind = "Oclgrind"
)

type platform struct {
	api
	id         platformID
	dispatch   uintptr // the vendor's dispatch table; zero behind a loader
	name       string
	version    string
	extensions extensions
}

func listPlatforms(list *function) ([]platformID, error) {
	ids, err := native.Enumerate(0, func(n *uint32, ids *platformID) error {
		return list.Call(uintptr(*n), uintptr(unsafe.Pointer(ids)), uintptr(unsafe.Pointer(n)))
	})
	if len(ids) == 0 && (err == nil || statusOf(err) == platformNotFoundKhr) {
		return nil, errors.New("it has no platform, so it found no hardware that it drives")
	}
	return ids, err
}

// newPlatform resolves the calls of a platform. With an error it still returns
// a platform that it could query, which may then say that it can be unloaded.
func (lib *library) newPlatform(id platformID, table uintptr, resolve func(entry) dl.Func) (*platform, error) {
	p := &platform{id: id, dispatch: table}
	entries := p.entries()
	first := entries[0]
	if *first.to = newFunction(first.name, resolve(first), nil); first.to.Addr == 0 {
		return nil, errors.New("it lacks the required function " + first.name)
	}
	q := p.getPlatformInfo.about(uintptr(id))
	p.name, p.version = q.text(platformName), q.text(platformVersion)
	p.extensions = strings.Fields(q.text(platformExtensions))
	if q.err != nil {
		return nil, q.err
	}
	v := parseVersion(p.version)
	if v < v12 {
		return p, errs.Errorf("platform %s has %q, and Gantry needs OpenCL 1.2", p.name, p.version)
	}

	var alone *dl.Library
	if p.name == oclgrind {
		alone = lib.handle
	}
	var missing []string
	for _, e := range entries[1:] {
		if e.since <= v {
			*e.to = newFunction(e.name, resolve(e), alone)
		}
		if e.since == v12 && e.to.Addr == 0 {
			missing = append(missing, e.name)
		}
	}
	if missing != nil {
		return p, errors.New("it lacks the required function " + strings.Join(missing, ", "))
	}
	if p.createProgramWithIL.Addr == 0 { // before OpenCL 2.1, SPIR-V is an extension
		p.createProgramWithIL = p.extension("clCreateProgramWithILKHR")
	}
	return p, nil
}

// extension looks up a call that the dispatch table lacks.
func (p *platform) extension(name string) function {
	addr := p.getExtensionFunction.Raw(uintptr(p.id), uintptr(unsafe.Pointer(dl.CString(name))))
	return newFunction(name, dl.Func(addr), p.getExtensionFunction.Alone)
}

func (p *platform) unloadable() bool {
	return p.extensions.has("cl_khr_icd_unloadable") && p.getPlatformInfo.about(uintptr(p.id)).flag(platformUnloadableKhr)
}

// adapters returns the usable devices, or why there are none.
func (p *platform) adapters() ([]*adapter, error) {
	ids, err := native.Enumerate(0, func(n *uint32, ids *deviceID) error {
		return p.getDeviceIDs.Call(uintptr(p.id), deviceTypeAll, uintptr(*n), uintptr(unsafe.Pointer(ids)), uintptr(unsafe.Pointer(n)))
	})
	if len(ids) == 0 && (err == nil || statusOf(err) == deviceNotFound) {
		err = errs.Errorf("platform %s has no device", p.name)
		switch p.name {
		case rusticl:
			err = errs.Errorf("%w; set RUSTICL_ENABLE to llvmpipe or to your GPU's Mesa driver", err)
		case pocl:
			err = errs.Errorf("%w; check POCL_DEVICES, and %s", err, poclCacheAdvice())
		}
	}
	var found []*adapter
	for _, id := range ids {
		a, unusable := newAdapter(p, id)
		if unusable != nil {
			err = unusable
			continue
		}
		found = append(found, a)
	}
	if len(found) == 0 {
		return nil, err
	}
	return found, nil
}

// poclCacheAdvice names what PoCL needs and keeps quiet about. It reads the real
// environment, because PoCL does.
func poclCacheAdvice() string {
	folder := "/tmp/pocl"
	if home, err := os.UserCacheDir(); err == nil {
		folder = filepath.Join(home, "pocl")
	}
	return fmt.Sprintf("that PoCL can write to its cache folder, %s, or name another in POCL_CACHE_DIR",
		cmp.Or(os.Getenv("POCL_CACHE_DIR"), folder))
}
