// Package ptxsim is a driver that interprets PTX, so that tests can run it with
// no GPU. It follows NVIDIA's PTX ISA, and knows nothing of Gantry's emitter.
//
// It is stricter than a GPU. Load refuses an instruction that [instructions]
// lacks or that the module's target is too old for, and an operand that does not
// fit its type. A launch fails at an access that is misaligned or outside its
// variable or view, and at a barrier or warp operation that only some threads
// reach. Registers, shared memory and local memory start out as garbage.
//
// Groups run one after another, and every access is seen at once. So it proves
// nothing about fences between groups, or about what NVIDIA's compiler makes of the
// code. But asynchronous copies and products leave garbage until they are waited for,
// and a product fails if its fences are missing or its factors change while it runs.
package ptxsim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/host"
	"github.com/gantry-go/gantry/internal/handle"
)

// Name is the driver's name.
const Name = "ptxsim"

// The limits of every NVIDIA GPU.
const (
	warpSize     = 32
	maxGroupSize = 1024
	maxShared    = 48 << 10
)

// optInShared returns what a group may share with dynamic shared memory.
func optInShared(arch string) int {
	switch targets[arch].sm {
	case 70, 72:
		return 96 << 10
	case 75:
		return 64 << 10
	case 80, 87:
		return 163 << 10
	case 86, 89, 120:
		return 99 << 10
	case 90, 100:
		return 227 << 10
	}
	return 96 << 10
}

// New returns a driver with a device for each architecture, such as "sm_90". The
// empty one states none and runs PTX for any target; it is the default.
func New(archs ...string) driver.Driver {
	if len(archs) == 0 {
		return factory{""}
	}
	return factory(archs)
}

type factory []string

func (factory) Name() string { return Name }

// An instance leaves memory, streams and events to the host driver.
type instance struct {
	archs []string
	host  *driver.Instance

	modules handle.Table[driver.Module, *loaded]
	kernels handle.Table[driver.Kernel, *kernel]
	queued  handle.Table[uint64, *launch]

	atomics sync.Mutex // held during each atom instruction

	mu       sync.Mutex // guards the fields below
	buffers  map[driver.Buffer]region
	serial   uint64 // of the last buffer
	failures map[driver.Stream]error
}

func (f factory) Start(env driver.Env) (*driver.Instance, error) {
	var devices []driver.DeviceInfo
	for _, arch := range f {
		if _, known := targets[arch]; !known && arch != "" {
			return nil, fmt.Errorf("%q is no architecture that the simulator knows", arch)
		}
		devices = append(devices, describe(arch))
	}
	below, err := host.New().Start(env)
	if err != nil {
		return nil, err
	}
	in := &instance{archs: f, host: below, buffers: map[driver.Buffer]region{}, failures: map[driver.Stream]error{}}
	return &driver.Instance{Devices: devices, Rank: 50, Open: in.open, Stop: below.Stop}, nil
}

func describe(arch string) driver.DeviceInfo {
	return driver.DeviceInfo{
		Name: "PTX simulator for " + cmp.Or(arch, "any target"), Vendor: "Gantry", DriverVersion: "1", Kind: driver.CPU,
		Memory: 1 << 30, MaxAlloc: 1 << 30, LocalMemory: optInShared(arch), ComputeUnits: 1,
		MaxGroupSize: maxGroupSize, MaxGroup: [3]int{maxGroupSize, maxGroupSize, 64},
		MaxGroups: [3]int{math.MaxInt32, math.MaxUint16, math.MaxUint16}, SubGroupSize: warpSize,
		Target: devimage.Target{
			Formats: []devimage.Format{devimage.FormatPTX}, Arch: arch,
			Features: devimage.Float64 | devimage.Atomics64 | devimage.SubGroups | devimage.ForwardProgress,
		},
	}
}

type device struct {
	*instance
	arch  string
	below *driver.Device

	// carrier is a host kernel that runs one of the queued launches.
	carrier     driver.Kernel
	carrierInfo driver.KernelInfo
}

func (in *instance) open(index int) (*driver.Device, error) {
	if index < 0 || index >= len(in.archs) {
		return nil, fmt.Errorf("%w: the simulator has no device %d", driver.ErrNoDevice, index)
	}
	h, err := in.host.Open(0)
	if err != nil {
		return nil, err
	}
	d := &device{instance: in, arch: in.archs[index], below: h}
	img := devimage.Go(devimage.GoKernel{Name: "carry", Func: in.carry})
	m, _, err := h.Load(&img)
	if err == nil {
		d.carrier, d.carrierInfo, err = h.Kernel(m, "carry")
	}
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return &driver.Device{
		Close:     func() error { return errors.Join(h.Unload(m), h.Close()) },
		NewStream: h.NewStream, DestroyStream: d.destroyStream, Idle: h.Idle, Drain: h.Drain, Fault: d.fault,
		Mark: h.Mark, DestroyEvent: h.DestroyEvent, Query: h.Query, Watch: h.Watch, Elapsed: h.Elapsed, After: h.After,
		Alloc: d.alloc, Free: d.free, Fill: h.Fill, Copy: h.Copy, Map: h.Map, Unmap: h.Unmap,
		AllocStaging: h.AllocStaging, FreeStaging: h.FreeStaging, Write: h.Write, Read: h.Read,
		Load: d.load, Unload: d.unload, Kernel: d.kernel, Launch: d.launch,
	}, nil
}

func (d *device) alloc(size int, pinned bool) (driver.Memory, error) {
	m, err := d.below.Alloc(size, pinned)
	if err != nil {
		return m, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.serial++
	// Just short of a multiple of 4 GiB, so that a lost carry shows.
	d.buffers[m.Buffer] = region{base: firstBuffer + d.serial<<36 - 256, bytes: m.Host}
	if !pinned {
		m.Host = nil
	}
	return m, nil
}

func (d *device) free(b driver.Buffer) error {
	d.mu.Lock()
	delete(d.buffers, b)
	d.mu.Unlock()
	return d.below.Free(b)
}

func (d *device) fault(s driver.Stream) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer delete(d.failures, s)
	return cmp.Or(d.failures[s], d.below.Fault(s))
}

// destroyStream is the last chance for a failure that no wait has seen.
func (d *device) destroyStream(s driver.Stream) error {
	return errors.Join(d.fault(s), d.below.DestroyStream(s))
}

// loaded has a module's kernels by name.
type loaded map[string]driver.Kernel

func (d *device) load(img *devimage.Image) (driver.Module, []string, error) {
	kernels, err := parse(string(img.Data), d.arch)
	if err != nil {
		return 0, nil, &driver.BuildError{Image: img.String(), Log: err.Error()}
	}
	m, names := loaded{}, []string{}
	for _, k := range kernels {
		m[k.name], names = d.kernels.Add(k), append(names, k.name)
	}
	return d.modules.Add(&m), names, nil
}

var errStale = fmt.Errorf("a handle is %w", driver.ErrClosed)

func (d *device) unload(h driver.Module) error {
	m := d.modules.Remove(h)
	if m == nil {
		return errStale
	}
	for _, k := range *m {
		d.kernels.Remove(k)
	}
	return nil
}

func (d *device) kernel(h driver.Module, name string) (driver.Kernel, driver.KernelInfo, error) {
	m := d.modules.Get(h)
	if m == nil {
		return 0, driver.KernelInfo{}, errStale
	}
	k := d.kernels.Get((*m)[name])
	if k == nil {
		return 0, driver.KernelInfo{}, fmt.Errorf("%w %q", driver.ErrNoKernel, name)
	}
	params := make([]devimage.Param, len(k.variables[param]))
	for i, v := range k.variables[param] {
		if params[i] = (devimage.Param{Name: v.name, Size: v.size}); v.size != 8 {
			params[i].Kind = devimage.ParamValue
		}
	}
	return (*m)[name], driver.KernelInfo{Kernel: devimage.Kernel{Name: name, Params: params, Group: k.group}, DynamicLocal: true, MaxGroupSize: k.maxThreads}, nil
}
