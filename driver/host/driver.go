// Package host is the driver that runs Go kernels on the machine's own cores.
// It needs no native library, so it is there when no other device is.
//
// A kernel from gantry gen is compiled to the processor's vector instructions at
// its first launch. In a build for a debugger, for coverage or for the race detector,
// and wherever that code could differ, the Go function itself runs. Under the race detector
// a launch is scheduled so that a missing barrier or atomic operation shows as a race.
package host

import (
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/handle"
)

// New returns the driver named "host", which has one device.
func New() driver.Driver { return factory{} }

type factory struct{}

func (factory) Name() string { return "host" }

func (factory) Start(env driver.Env) (*driver.Instance, error) {
	e, err := newEngine(env)
	if err != nil {
		return nil, err
	}
	in := &instance{memory: newMemory(systemMemory), engine: e}
	return &driver.Instance{
		Devices: []driver.DeviceInfo{in.info()},
		Rank:    100,
		Open:    in.open,
		Stop:    func() error { return nil },
	}, nil
}

// An instance holds the objects of all its contexts, which can use each other's.
type instance struct {
	memory *memory
	engine *engine

	streams  handle.Table[driver.Stream, *stream]
	events   handle.Table[driver.Event, *point]
	buffers  handle.Table[driver.Buffer, *block]
	stagings handle.Table[driver.Staging, *block]
	modules  handle.Table[driver.Module, *module]
	kernels  handle.Table[driver.Kernel, *function]
}
