package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/discovery"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// A library is a vendor's library or a loader, loaded or skipped.
type library struct {
	driver.Library

	handle     *dl.Library // nil unless it is open
	unloadable bool
	platforms  []platformID
	adapters   []*adapter
	leftOut    []string // why some platforms give no device, when others do
}

//go:noinline
func named(name, source string, err error) *library {
	return &library{Library: driver.Library{Name: name, Source: source, Err: err}}
}

func (lib *library) origin() string { return cmp.Or(lib.Source, "the default search") }

func (lib *library) close() error {
	if lib.handle == nil {
		return nil
	}
	h := lib.handle
	lib.handle = nil
	return h.Close(lib.unloadable)
}

// skip gives a library up, for a reason.
func (lib *library) skip(reason error) {
	lib.Err, lib.platforms, lib.adapters = errs.Join(reason, lib.close()), nil, nil
}

var errRepeated = errors.New("it is loaded already")

const installHint = "install your GPU vendor's OpenCL driver, or PoCL for the CPU (Debian's pocl-opencl-icd)"

// loadVendors opens every library before it asks any for its devices: PoCL then
// makes its LLVM global, and a vendor opened later would bind to that one.
func loadVendors(set *settings) ([]*library, error) {
	var libs []*library
	for _, lib := range discover(set) {
		if lib.Err == nil {
			lib.open(set, libs)
		}
		guessed := lib.Source == "" && slim.Contains(set.unlisted, lib.Name)
		if guessed && (errors.Is(lib.Err, errRepeated) || lib.absent()) {
			continue
		}
		libs = append(libs, lib)
	}
	if len(libs) == 0 {
		return nil, errs.Errorf("no vendor file (*.icd) in %s; %s", set.folders[0], installHint)
	}
	for i, lib := range libs {
		if lib.handle != nil {
			lib.start(set, func() error { return lib.startVendor(set, libs[:i]) })
		}
	}
	return libs, nil
}

func (lib *library) load(set *settings) (err error) {
	if err = discovery.Check(set.get(discovery.SkipSetting), lib.Name); err == nil {
		set.announce(discovery.Loading, lib)
		lib.handle, err = dl.Open(lib.Name)
	}
	return err
}

func (lib *library) open(set *settings, earlier []*library) {
	if err := lib.load(set); err != nil {
		lib.Err = errs.Errorf("cannot load it: %w", err)
		return
	}
	for _, first := range earlier {
		if first.handle != nil && first.handle.Same(lib.handle) {
			lib.unloadable = true // leaves the choice to the first
			lib.skip(errs.Errorf("%w, from %s", errRepeated, first.origin()))
			return
		}
	}
}

// absent reports whether the linker found no such library, as against a broken one.
func (lib *library) absent() bool {
	return lib.Err != nil && (strings.Contains(lib.Err.Error(), lib.Name+": cannot open shared object file: No such") ||
		strings.Contains(lib.Err.Error(), lib.Name+": No such file"))
}

// start runs a library's first calls, one runtime at a time: a second thread
// finds no devices in a PoCL that is still starting.
func (lib *library) start(set *settings, f func() error) {
	set.announce(discovery.Starting, lib)
	var err error
	lib.handle.Exclusive(func() { err = dl.Guarded(f) })
	if err != nil {
		lib.skip(err)
	}
}

func (lib *library) startVendor(set *settings, earlier []*library) error {
	// Any call would make a loader start every vendor, so look at its name first.
	if lib.handle.AnswersTo(set.layered) || lib.extension("clGetICDLoaderInfoOCLICD") != 0 {
		return errors.New("it is an OpenCL loader, not a vendor's driver; to go through it, set GANTRY_OPENCL_LOADER")
	}
	const listName = "clIcdGetPlatformIDsKHR"
	list := newFunction(listName, cmp.Or(lib.extension(listName), lib.handle.Func(listName)), nil)
	if list.Addr == 0 {
		return errors.New("it is no OpenCL ICD: it has no " + listName)
	}
	ids, err := listPlatforms(&list)
	if err != nil {
		return err
	}
	for _, first := range earlier {
		if slim.Contains(first.platforms, ids[0]) { // a wrapper that links to it
			return errs.Errorf("%w, as %s", errRepeated, first.Name)
		}
	}

	lib.unloadable = set.mayUnload()
	return lib.addPlatforms(ids, func(id platformID) (*platform, error) {
		p, err := lib.vendorPlatform(id)
		lib.unloadable = lib.unloadable && p != nil && p.unloadable()
		if err == nil && !p.extensions.has("cl_khr_icd") && !set.on("OCL_ICD_ASSUME_ICD_EXTENSION") {
			err = errors.New("it lacks the extension cl_khr_icd; set OCL_ICD_ASSUME_ICD_EXTENSION=1 to use it anyway")
		}
		return p, err
	})
}

// extension asks the library for a function that it need not export.
func (lib *library) extension(name string) dl.Func {
	find := lib.handle.Func("clGetExtensionFunctionAddress")
	if find == 0 {
		return 0
	}
	return dl.Func(find.Call(uintptr(unsafe.Pointer(dl.CString(name)))))
}

// vendorPlatform builds a private table of calls. For cl_khr_icd 2 it leaves out
// clIcdSetPlatformDispatchDataKHR, which would take the platform from a loader
// in the same process, and which only loaders need.
func (lib *library) vendorPlatform(id platformID) (*platform, error) {
	if id == 0 || dispatchTable(uintptr(id)) == 0 {
		return nil, errors.New("its platform has no dispatch table")
	}
	table := dispatchTable(uintptr(id))
	tagged := slot(table, slotGetPlatformIDs) == icd2Tag
	if tagged != (slot(table, slotUnloadCompiler) == icd2Tag) {
		return nil, errors.New("its dispatch table has only one of the two tags of cl_khr_icd 2")
	}
	if !tagged {
		return lib.newPlatform(id, table, func(e entry) dl.Func { return dl.Func(slot(table, e.slot)) })
	}
	const findName = "clIcdGetFunctionAddressForPlatformKHR"
	find := cmp.Or(lib.extension(findName), lib.handle.Func(findName))
	if find == 0 {
		return nil, errors.New("it uses cl_khr_icd 2 but lacks " + findName)
	}
	return lib.newPlatform(id, table, func(e entry) dl.Func {
		return dl.Func(find.Call(uintptr(id), uintptr(unsafe.Pointer(dl.CString(e.name)))))
	})
}

// addPlatforms gathers the devices of the platforms, and fails if there are none.
func (lib *library) addPlatforms(ids []platformID, open func(platformID) (*platform, error)) error {
	var reasons []string
	for _, id := range ids {
		p, err := open(id)
		if err == nil {
			var found []*adapter
			found, err = p.adapters()
			lib.adapters = append(lib.adapters, found...)
		}
		if err != nil {
			reasons = append(reasons, err.Error())
		}
	}
	lib.platforms = ids
	if len(lib.adapters) == 0 {
		return errors.New(strings.Join(reasons, "; "))
	}
	lib.leftOut = reasons
	return nil
}

func (lib *library) outcome() string {
	if lib.Err != nil {
		return "skipped: " + lib.Err.Error()
	}
	return fmt.Sprintf("loaded, with %d devices", len(lib.adapters))
}

// report has a row for the library, and one for each platform that it left out.
func (lib *library) report() []driver.Library {
	rows := []driver.Library{lib.Library}
	for _, reason := range lib.leftOut {
		rows = append(rows, driver.Library{Name: lib.Name, Source: lib.Source, Err: errors.New("one of its platforms is skipped: " + reason)})
	}
	return rows
}
