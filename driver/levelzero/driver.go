// Package levelzero is the driver for Intel GPUs through oneAPI Level Zero. It
// needs only the loader, libze_loader 1.16 or newer, and Intel's compute runtime.
//
// It loads SPIR-V and Intel's native binaries. The setting
// GANTRY_LEVELZERO_LIBRARY names the loader, which is otherwise searched for.
//
// It is tested under the real loader, but has not run on Intel hardware.
package levelzero

import (
	"math"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/handle"
)

const (
	name           = "levelzero"
	librarySetting = "GANTRY_LEVELZERO_LIBRARY"

	// rank puts a GPU's OpenCL driver first, as this one is unproven on hardware.
	rank = 2
)

// New returns the Level Zero driver. It loads nothing until a runtime starts it.
func New() driver.Driver { return factory{} }

type factory struct{}

func (factory) Name() string { return name }

// An instance is the state of the driver in one runtime. Its objects are in
// shared tables because events and buffers cross between devices.
type instance struct {
	ze      api
	gpus    []*gpu
	batches native.Pool[native.Batch] // for calls that hold no stream

	streams  handle.Table[driver.Stream, *stream]
	events   handle.Table[driver.Event, *event]
	buffers  handle.Table[driver.Buffer, *buffer]
	stagings handle.Table[driver.Staging, *buffer]
	modules  handle.Table[driver.Module, *module]
	kernels  handle.Table[driver.Kernel, *kernel]
}

func (factory) Start(env driver.Env) (*driver.Instance, error) {
	lib, found, err := search().Open(env)
	if err != nil {
		return nil, err
	}
	// The loader stays mapped: it does not say that it can be unloaded.
	stop := func() error { return lib.Close(false) }

	in := new(instance)
	var skipped []error
	if err = native.Bind(&in.ze, lib, "ze", explain); err != nil {
		err = errs.Errorf("%w; install Level Zero's loader 1.16 or newer", err)
	} else {
		// The loader sorts its drivers at the first enumeration, and they bring LLVM.
		lib.Exclusive(func() { dl.Guard(func() { skipped, err = in.discover() }) })
	}
	if err != nil {
		return nil, errs.Join(errs.Errorf("%s: %w", found.Name, err), stop())
	}

	started := &driver.Instance{Rank: rank, Libraries: []driver.Library{found}, Open: in.open, Import: in.importContext, Stop: stop}
	for _, g := range in.gpus {
		started.Devices = append(started.Devices, g.info)
	}
	for _, why := range skipped {
		started.Libraries = append(started.Libraries, driver.Library{Name: found.Name, Source: found.Source, Err: why})
	}
	return started, nil
}

// discover lists the devices, and says why it left any out. Level Zero has two
// ways to start, which a process must not mix, so the older is only for a loader
// or a GPU's driver that lacks the newer. Neither call rules a driver out, as the
// first may decide for the whole process.
func (in *instance) discover() (skipped []error, err error) {
	if in.ze.InitDrivers.Present() {
		desc := initDesc{base: base{stype: typeInitDesc}, flags: math.MaxUint32}
		drivers, err := native.Enumerate(0, func(count *uint32, first *zeDriver) error {
			return in.ze.InitDrivers.Call(uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(first)), uintptr(unsafe.Pointer(&desc)))
		})
		if s := statusOf(err); err != nil && s != errUninitialized && s != errUnsupported {
			return nil, err
		}
		if skipped = in.addDevices(drivers); len(in.gpus) > 0 {
			return skipped, nil
		}
	}

	var drivers []zeDriver
	if err = in.ze.Init.Call(0); err == nil {
		drivers, err = enumerate(&in.ze.DriverGet, zeDriver(0))
	}
	if statusOf(err) == errUninitialized {
		return nil, errs.Errorf("the loader found no device (%w); for an Intel GPU, install Intel's compute runtime "+
			"(libze-intel-gpu1), and see that you may open /dev/dri/renderD*", err)
	}
	return in.addDevices(drivers), err
}

func (in *instance) addDevices(drivers []zeDriver) (skipped []error) {
	for i, drv := range drivers {
		properties := driverProperties{base: base{stype: typeDriverProperties}}
		devices, err := enumerate(&in.ze.DeviceGet, zeDevice(0), uintptr(drv))
		if err = errs.Join(err, get(&in.ze.DriverGetProperties, drv, &properties)); err != nil {
			skipped = append(skipped, errs.Errorf("driver %d: %w", i, err))
			continue
		}
		for j, dev := range devices {
			g := &gpu{driver: drv, native: dev}
			if err := g.describe(&in.ze, properties.driverVersion); err != nil {
				skipped = append(skipped, errs.Errorf("device %d of driver %d: %w", j, i, err))
				continue
			}
			in.gpus = append(in.gpus, g)
		}
	}
	return skipped
}
