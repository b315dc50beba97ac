// Package fakeze builds a strict Level Zero driver for tests, and puts it under
// the real loader and its validation layer.
//
// The driver runs each immediate list on a thread of its own, and has PoCL
// execute its SPIR-V. It notes as a violation what the specification forbids and
// hardware might let pass: a stale handle, an object of another context or
// device, two threads on one list or kernel, an event that was not reset, commands
// that nothing orders, or destroying what is still in use.
//
// Device 0 is a discrete GPU. Device 1 is an integrated one that claims
// sub-groups, and neither float64, subnormals nor correct rounding. It adds floats
// atomically only in shared memory. Device 2 is an NPU.
package fakeze

import (
	"debug/elf"
	"embed"
	"encoding/binary"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/testing/fakec"
	"github.com/gantry-go/gantry/internal/testing/fakecuda"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

//go:embed c/*.c
var sources embed.FS

// The loader picks its drivers once in a process, so there is one fake in each.
var process struct {
	mu     sync.Mutex // guards loaded
	loaded *Driver
}

// The settings. Each test begins with their defaults.
const (
	Devices        = fakec.Own + iota // how many, up to 3; 2 at first
	Outdated                          // not 0: as a driver from before in-order lists
	OldStart                          // not 0: as a driver from before zeInitDrivers
	OldStarts                         // how many calls of zeDriverGet there have been
	NoExtensions                      // not 0: as a driver that lacks ZE_extension_float_atomics
	FloatAdditions                    // how many OpAtomicFAddEXT the latest module has

	Held     = fakec.Held
	FailIn   = fakec.FailIn
	FailWith = fakec.FailWith // ZE_RESULT_ERROR_UNKNOWN at first
	Calls    = fakec.Calls
)

// A Driver is the loaded fake.
type Driver struct {
	fakec.Controls
	loader *dl.Library
}

// Loader returns the path of the real loader.
func Loader(t testing.TB) string {
	t.Helper()
	return testenv.File(t, testenv.ZeLoader, testenv.Tools("levelzero", "lib", "libze_loader.so.1"))
}

// Env builds the fake, and returns the variables that give it to a new process.
// There it prints each violation to standard error. The validation layer's check
// of handle lifetimes stays off, because it is not thread-safe.
func Env(t testing.TB) []string {
	t.Helper()
	return environment(t, build(t))
}

func environment(t testing.TB, fake string) []string {
	return []string{
		"GANTRY_LEVELZERO_LIBRARY=" + Loader(t), "ZE_ENABLE_ALT_DRIVERS=" + fake,
		"ZE_ENABLE_VALIDATION_LAYER=1", "ZE_ENABLE_PARAMETER_VALIDATION=1",
		"POCL_WORK_GROUP_METHOD=cbs", // the default miscompiles some barriers under branches
	}
}

func build(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "libze_fake.so")
	pocl := testenv.File(t, testenv.SPIRV, testenv.Tools("pocl", "lib", "libpocl.so.2"))
	testenv.Fake(t, path, fakecuda.WithBase(t, sources), "-std=gnu2x", fmt.Sprintf("-DPOCL=%q", pocl),
		"-I"+testenv.OpenCLInclude(t), "-I"+testenv.LevelZeroInclude(t), "-ldl")
	return path
}

// New loads the fake into this process, where tests take turns with it. When the
// test ends, it fails unless the fake has seen no violation and holds no object.
func New(t testing.TB) *Driver {
	t.Helper()
	d := load(t)
	t.Cleanup(func() {
		d.ExpectClean(t)
		for setting, value := range map[fakec.Setting]int{Devices: 2, Outdated: 0, OldStart: 0, NoExtensions: 0, Held: 0, FailIn: 0, FailWith: 0x7ffffffe} {
			d.Set(setting, value)
		}
	})
	return d
}

func load(t testing.TB) *Driver {
	t.Helper()
	process.mu.Lock()
	defer process.mu.Unlock()
	if process.loaded != nil {
		return process.loaded
	}
	path := build(t)
	for _, pair := range environment(t, path) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	var d Driver
	var err error
	if d.loader, err = dl.Open(Loader(t)); err == nil {
		d.Library, err = dl.Open(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	process.loaded = &d
	d.Handle(t) // the loader reads the variables now
	return &d
}

// Handle starts the loader, and returns the fake's ze_driver_handle_t.
func (d *Driver) Handle(t testing.TB) (h uintptr) {
	t.Helper()
	count, everyType := uint32(1), [3]uint64{0x20021, 2: math.MaxUint32}
	if result := d.Call("zeInitDrivers", uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&h)), uintptr(unsafe.Pointer(&everyType))); result != 0 {
		t.Fatalf("zeInitDrivers returned %#x", result)
	}
	return h
}

// Call calls a function of the loader, as a C library beside Gantry would.
//
//go:uintptrescapes
func (d *Driver) Call(function string, args ...uintptr) uint32 {
	return uint32(d.loader.Func(function).Call(args...))
}

// Native returns a native binary that the fake takes: SPIR-V behind the ELF
// header of an Intel GPU's.
func Native(spirv []byte) []byte {
	const machineIntelGT = 205
	header := elf.Header64{Type: uint16(elf.ET_REL), Machine: machineIntelGT, Version: 1, Ehsize: 64}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	data, _ := binary.Append(nil, binary.LittleEndian, header) // its size is fixed
	return append(data, spirv...)
}
