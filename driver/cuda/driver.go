// Package cuda is the driver for NVIDIA GPUs. It needs only libcuda, which comes
// with NVIDIA's display driver, from CUDA 11.4 on.
//
// It loads PTX, cubins and fatbins, and CUDA C++ where NVRTC is installed. The
// settings GANTRY_CUDA_LIBRARY and GANTRY_NVRTC_LIBRARY name the two libraries,
// which are otherwise searched for.
package cuda

import (
	"cmp"
	"strings"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/culike"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
)

const (
	name           = "cuda"
	librarySetting = "GANTRY_CUDA_LIBRARY"
)

// New returns the CUDA driver. It loads nothing until a runtime starts it.
func New() driver.Driver {
	return factory{wddm: culike.OnWDDM, times: culike.Gathering{Gap: runGap, Delay: gatherDelay}}
}

type factory struct {
	wddm  func() bool
	times culike.Gathering
}

func (factory) Name() string { return name }

// An instance is the state of the driver in one runtime.
type instance struct {
	shared    culike.Instance
	lib       *dl.Library
	cu        api
	compiler  *compiler
	gpus      []*gpu
	wddm      bool
	gathering *culike.Gathering // nil if it is off
	stacks    native.Pool[stack]
}

// switchedOn reads a setting that is 0 or 1.
func switchedOn(env driver.Env, setting string, byDefault bool) (bool, error) {
	set, _ := env.Lookup(setting)
	switch word := strings.TrimSpace(set); word {
	case "":
		return byDefault, nil
	case "0", "1":
		return word == "1", nil
	}
	return false, errs.Errorf("%s is %q; it can be 0 or 1", setting, set)
}

func (f factory) Start(env driver.Env) (*driver.Instance, error) {
	gathering, err := f.gathering(env)
	if err != nil {
		return nil, err
	}
	overlap, err := switchedOn(env, "GANTRY_OVERLAP", true)
	if err != nil {
		return nil, err
	}
	wgmma, err := switchedOn(env, "GANTRY_WGMMA", true)
	if err != nil {
		return nil, err
	}
	lib, found, err := search().Open(env)
	if err != nil {
		return nil, err
	}
	in := &instance{shared: culike.Instance{Title: "CUDA"}, lib: lib, wddm: f.wddm()}
	if !in.wddm { // whose timers are too coarse
		in.gathering = gathering
	}
	if err := in.start(env); err != nil {
		return nil, errs.Join(errs.Errorf("%s: %w", found.Name, err), lib.Close(false))
	}
	devices := make([]driver.DeviceInfo, len(in.gpus))
	for i, g := range in.gpus {
		if wgmma {
			g.info.Traits |= uint32(goabi.Warpgroups)
		}
		if overlap {
			g.info.Traits |= uint32(goabi.Overlaps)
		}
		devices[i] = g.info
	}
	return &driver.Instance{
		Devices:   devices,
		Libraries: []driver.Library{found},
		Open:      in.open,
		Import:    in.importContext,
		Stop:      in.stop,
	}, nil
}

func (in *instance) start(env driver.Env) error {
	cu := &in.cu
	if err := cmp.Or(native.Bind(cu, in.lib, "", cu.explain), native.BindTagged(&in.shared.API, in.lib, name, cu.explain)); err != nil {
		return errs.Errorf("%w; install NVIDIA's driver 470 or newer", err)
	}
	switch err := dl.Guarded(func() error { return cu.Init.Call(0) }); {
	case culike.StatusOf(err) == culike.ErrNoDevice:
		return errs.Errorf("%w; see whether nvidia-smi lists a GPU, and whether CUDA_VISIBLE_DEVICES hides it", err)
	case culike.StatusOf(err) == errStubLibrary:
		return errs.Errorf("%w; this is the toolkit's stub, so install NVIDIA's driver", err)
	case culike.StatusOf(err) == errDriverMismatch:
		return errs.Errorf("%w; restart the machine if NVIDIA's driver has been updated", err)
	case err != nil:
		return err
	}
	var version, count int32
	if err := cu.DriverGetVersion.Call(uintptr(unsafe.Pointer(&version))); err != nil {
		return err
	}
	if err := cu.DeviceGetCount.Call(uintptr(unsafe.Pointer(&count))); err != nil {
		return err
	}
	for ordinal := range int(count) {
		g, err := cu.describe(ordinal, release(version))
		if err != nil {
			return errs.Errorf("device %d: %w", ordinal, err)
		}
		in.gpus = append(in.gpus, g)
	}
	in.compiler = newCompiler(env, release(version))
	return nil
}

// stop leaves the libraries mapped: neither says that it can be unloaded.
func (in *instance) stop() error {
	return errs.Join(in.compiler.close(), in.lib.Close(false))
}
