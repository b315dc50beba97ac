// Package hip is the driver for AMD GPUs. It needs only HIP's runtime, libamdhip64
// from version 5 on, and the compiler library comgr that comes with it.
//
// It loads code objects and OpenCL C, and HIP C++ where hiprtc is installed. The
// settings GANTRY_HIP_LIBRARY, GANTRY_COMGR_LIBRARY and GANTRY_HIPRTC_LIBRARY name
// the three libraries, which are otherwise searched for.
//
// It has not run on AMD hardware. It is a [driver.OnRequest].
package hip

import (
	"cmp"
	"errors"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/culike"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
)

const (
	name  = "hip"
	title = "HIP"

	// rank follows OpenCL's, which has more to show for itself on the same GPUs.
	rank = 3
)

// New returns the HIP driver. It loads nothing until a runtime starts it.
func New() driver.Driver { return factory{wddm: culike.OnWDDM, access: access} }

type factory struct {
	wddm   func() bool
	access func(pattern string) error
}

func (factory) Name() string { return name }

func (factory) OnRequest() {}

// An instance is the state of the driver in one runtime.
type instance struct {
	shared   culike.Instance
	lib      *dl.Library
	hip      api
	version  release
	compiler *compiler
	gpus     []*gpu
	wddm     bool
}

func (f factory) Start(env driver.Env) (*driver.Instance, error) {
	lib, found, err := search(env).Open(env)
	if err != nil {
		return nil, err
	}
	in := &instance{shared: culike.Instance{Title: title}, lib: lib, wddm: f.wddm()}
	if err := in.start(env); err != nil {
		if s := culike.StatusOf(err); s == culike.ErrNoDevice || s == errInvalidDevice {
			err = errs.Errorf("%w; %s", err, f.whyNoDevice())
		}
		return nil, errs.Join(errs.Errorf("%s: %w", found.Name, err), lib.Close(false))
	}
	devices := make([]driver.DeviceInfo, len(in.gpus))
	for i, g := range in.gpus {
		devices[i] = g.info
	}
	return &driver.Instance{
		Devices:   devices,
		Rank:      rank,
		Libraries: []driver.Library{found},
		Open:      in.open,
		Import:    in.importDevice,
		Stop:      in.stop,
	}, nil
}

func (in *instance) start(env driver.Env) error {
	hip := &in.hip
	if err := cmp.Or(native.Bind(hip, in.lib, "", hip.explain), native.BindTagged(&in.shared.API, in.lib, name, hip.explain)); err != nil {
		return errs.Errorf("%w; install ROCm 5 or newer", err)
	}
	if err := in.initialize(); err != nil {
		return err
	}
	var count int32
	if err := hip.GetDeviceCount.Call(uintptr(unsafe.Pointer(&count))); err != nil {
		return err
	}
	if err := hip.RuntimeGetVersion.Call(uintptr(unsafe.Pointer(&in.version))); err != nil {
		return err
	}
	for ordinal := range int(count) {
		g, err := in.describe(ordinal)
		if err != nil {
			return errs.Errorf("device %d: %w", ordinal, err)
		}
		in.gpus = append(in.gpus, g)
	}
	in.compiler = newCompiler(env, in.version, hip.Init.Addr.File())
	return nil
}

// initialize starts HIP, which loads tools and their libraries meanwhile. Those may
// call back into the program, but any call of HIP's would then wait for itself.
func (in *instance) initialize() (err error) {
	if in.lib.InExclusive() {
		return errors.New("HIP is still starting, and this call comes from a library that it is loading")
	}
	in.lib.Exclusive(func() { err = dl.Guarded(func() error { return in.hip.Init.Call(0) }) })
	return err
}

// stop leaves the libraries mapped: HIP has threads, and no call that ends them.
func (in *instance) stop() error {
	return errs.Join(in.compiler.close(), in.lib.Close(false))
}
