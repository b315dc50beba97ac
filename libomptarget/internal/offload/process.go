//go:build linux && amd64

// Package offload is the logic of Gantry's libomptarget: OpenMP's devices, data
// environment and kernel launches, on Gantry's public API.
//
// Whatever may call the dynamic linker runs under that linker's own lock, which the
// front lends, and on the calling goroutine. See front.c for the reason.
package offload

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/handle"
)

// A Process is the offloading state of the program. The front's first call starts it.
type Process struct {
	front
	settings
	info     atomic.Uint32 // LIBOMPTARGET_INFO
	requires atomic.Uint64
	exiting  atomic.Int64 // the thread that has called exit, or 0
	warned   sync.Map     // the warnings that were printed
	strings  sync.Map     // see cString
	warnings atomic.Int32

	devices  atomic.Pointer[[]*device] // by number; it only grows
	changes  atomic.Int64              // counts registrations
	surveyed atomic.Int64              // the changes that devices takes account of

	tasks    handle.Table[uint64, *func()] // waiting for the linker's lock
	lanes    handle.Table[uint64, *lane]   // as mappers know them
	interops handle.Table[uint64, *interop]

	// The linker's lock guards the rest.
	libraries []*library
	rt        *gantry.Runtime
	listings  map[string]*listing // by driver
	surveying bool
}

// front is what the C front passes to the start.
type front struct {
	protocol, llvm              int
	resumeLocked, watchExit     dl.Func
	defaultDevice, waitForTasks dl.Func
	malloc, free                dl.Func
	environ                     address
	holdHandlers, holdsHandlers dl.Func
}

type settings struct {
	mandatory, disabled bool
	teams, teamThreads  int // 0 if they are not set
	dynamicMemory       int
	layers              string
}

func (p *Process) start(f *front) (int, error) {
	if f.protocol != 3 {
		return 0, errors.New("libomptarget and libgantry-omp.so are from different releases of Gantry; run gantry libomptarget again")
	}
	adoptEnvironment(f.environ)
	p.front, p.listings, p.layers = *f, map[string]*listing{}, os.Getenv("GANTRY_LAYERS")
	p.devices.Store(new([]*device))
	switch policy := strings.ToLower(strings.TrimSpace(os.Getenv("OMP_TARGET_OFFLOAD"))); policy {
	case "", "default", "mandatory", "disabled":
		p.mandatory, p.disabled = policy == "mandatory", policy == "disabled"
	default:
		p.warn("OMP_TARGET_OFFLOAD is %q, which is not default, mandatory or disabled, and is ignored", policy)
	}
	p.info.Store(uint32(p.number("LIBOMPTARGET_INFO")))
	p.teams, p.teamThreads = p.number("OMP_NUM_TEAMS"), p.number("OMP_TEAMS_THREAD_LIMIT")
	p.dynamicMemory = p.number("LIBOMPTARGET_SHARED_MEMORY_SIZE")
	for _, name := range []string{"LIBOMPTARGET_STACK_SIZE", "LIBOMPTARGET_HEAP_SIZE"} {
		if os.Getenv(name) != "" {
			p.warn("%s is not supported, and is ignored", name)
		}
	}
	return 0, nil
}

// adoptEnvironment gives Go the variables as C has them now. It starts with those of the
// process's start, but Python, for one, sets them just before it loads a library.
func adoptEnvironment(list address) {
	now := map[string]string{}
	for ; list != 0 && *at[address](list) != 0; list += pointerSize {
		name, value, _ := strings.Cut(dl.GoString(*at[uintptr](list)), "=")
		if _, twice := now[name]; !twice {
			now[name] = value
		}
	}
	// Only differences are written, since Go passes each change on to C.
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if _, kept := now[name]; !kept {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range now {
		if old, set := os.LookupEnv(name); !set || old != value {
			_ = os.Setenv(name, value) // it refuses only an empty name
		}
	}
}

// number reads a variable. It takes -1 for all bits, as users of LIBOMPTARGET_INFO write it.
func (p *Process) number(name string) int {
	text := strings.TrimSpace(os.Getenv(name))
	n, err := strconv.ParseInt(text, 0, 64)
	if err != nil && text != "" {
		p.warn("%s is %q, which is not a number, and is ignored", name, text)
		return 0
	}
	return int(uint32(n))
}

// locked runs f under the dynamic linker's lock, which the same thread may take again.
func (p *Process) locked(f func() error) (err error) {
	task := p.tasks.Add(new(func() { err = f() }))
	p.resumeLocked.Call(uintptr(task))
	return err
}

func (p *Process) resume(a *struct{ task uint64 }) (int, error) {
	(*p.tasks.Remove(a.task))()
	return 0, nil
}

// register is called under the linker's lock, as unregister is.
func (p *Process) register(a *struct{ descriptor address }) (int, error) {
	if p.disabled {
		return 0, nil
	}
	lib, err := newLibrary(a.descriptor, p.llvm)
	if err != nil {
		return 0, err
	}
	p.requires.Or(lib.requires)
	p.libraries = append(p.libraries, lib)
	p.changes.Add(1)
	return 0, nil
}

func (p *Process) unregister(a *struct{ descriptor address }) (int, error) {
	i := slices.IndexFunc(p.libraries, func(lib *library) bool { return lib.descriptor == a.descriptor })
	if i < 0 {
		return 0, nil
	}
	lib := p.libraries[i]
	p.libraries = slices.Concat(p.libraries[:i], p.libraries[i+1:]) // a caller may be ranging over the old list
	if p.exiting.Load() != 0 {
		for _, d := range *p.devices.Load() {
			p.destruct(d.images[lib])
		}
		return 0, nil // other threads may still run its code, and the process takes all with it
	}
	var errs []error
	for _, d := range *p.devices.Load() {
		errs = append(errs, d.unload(lib))
	}
	if p.rt != nil {
		errs = append(errs, p.rt.Unregister(lib.program))
	}
	return 0, errors.Join(errs...)
}

// list returns the devices that the registered images fit, and starts none of them.
func (p *Process) list() ([]*device, error) {
	if p.surveyed.Load() != p.changes.Load() {
		if err := p.locked(p.survey); err != nil {
			return nil, err
		}
	}
	return *p.devices.Load(), nil
}

// device returns a started device, or nil for the host, which has two numbers.
func (p *Process) device(number int) (*device, error) {
	devices, err := p.list()
	switch {
	case err != nil || number == len(devices) || number == -1:
		return nil, err
	case number < 0 || number > len(devices):
		return nil, fmt.Errorf("there is no device %d: the program has %d, numbered from 0, and %d is the host", number, len(devices), len(devices))
	}
	d := devices[number]
	if d.current.Load() != p.changes.Load() {
		err = p.locked(d.update)
	}
	return d, err
}

// target returns the device of a construct, or nil if the host is to run it.
func (p *Process) target(number int) (*device, error) {
	devices, err := p.list()
	if err != nil || len(devices) > 0 {
		return p.device(number)
	}
	if p.mandatory {
		return nil, p.locked(func() error {
			return fmt.Errorf("OMP_TARGET_OFFLOAD is mandatory, but there is no device: %w", p.whyNone())
		})
	}
	return nil, nil
}

func (p *Process) countDevices(*struct{}) (int, error) {
	devices, err := p.list()
	return len(devices), err
}
