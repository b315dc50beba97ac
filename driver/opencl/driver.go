// Package opencl is Gantry's driver for OpenCL 1.2 to 3.0. It finds and calls
// the vendors' libraries itself, so it needs no libOpenCL, and goes through one
// only for C layers, on request, and on macOS and Windows.
package opencl

import (
	"log/slog"
	"slices"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/cache"
	"github.com/gantry-go/gantry/internal/discovery"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/handle"
)

const apiName = "opencl"

// New returns the OpenCL driver. Its settings are listed in docs/opencl.md.
func New() driver.Driver { return factory{thisSystem()} }

type factory struct{ system system }

func (factory) Name() string { return apiName }

// An instance is the driver as one runtime has it.
type instance struct {
	log       *slog.Logger
	cache     *cache.Cache
	libraries []*library
	adapters  []*adapter // best first

	streams  handle.Table[driver.Stream, *stream]
	events   handle.Table[driver.Event, *event]
	buffers  handle.Table[driver.Buffer, *buffer]
	stagings handle.Table[driver.Staging, *staging]
	modules  handle.Table[driver.Module, *module]
	kernels  handle.Table[driver.Kernel, *kernel]

	frames native.Pool[frame]
}

func (f factory) Start(env driver.Env) (*driver.Instance, error) {
	set := &settings{env.Lookup, env.Logger, f.system}
	in := &instance{log: env.Logger}

	var err error
	if name, why := set.loader(); name != "" {
		in.libraries, err = loadLoader(set, name, why)
	} else {
		in.libraries, err = loadVendors(set)
	}
	if err != nil {
		return nil, err
	}
	if in.cache, err = cache.Open(set.lookup); err != nil {
		in.log.Warn("gantry: compiled code is not cached", "driver", apiName, "error", err)
	}
	for _, lib := range in.libraries {
		in.adapters = append(in.adapters, lib.adapters...)
	}
	if err := errs.Join(rank(in.adapters, set), chooseFormats(in.adapters, set)); err != nil {
		in.log.Warn("gantry: a setting is ignored", "driver", apiName, "error", err)
	}

	started := &driver.Instance{Rank: 1, Open: in.open, Import: in.importContext, Stop: in.stop}
	for _, a := range in.adapters {
		started.Devices = append(started.Devices, a.info)
	}
	for _, lib := range in.libraries {
		started.Libraries = append(started.Libraries, lib.report()...)
		set.trace(lib, lib.outcome())
	}
	return started, nil
}

func (in *instance) stop() error {
	var failures []error
	for _, lib := range slices.Backward(in.libraries) {
		if lib.handle != nil && lib.unloadable {
			discovery.Announce(in.log, discovery.Unloading, lib.Name)
		}
		failures = append(failures, lib.close())
	}
	return errs.Join(failures...)
}
