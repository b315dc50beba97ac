//go:build linux && amd64

// Package x86 is the driver for OpenMP's x86_64 images, which are shared libraries.
// Its devices have memory of their own, in the process. Each call does its work on
// the calling thread before it returns, because a kernel belongs to that thread's
// OpenMP team; so streams and events have nothing to wait for.
package x86

import (
	"fmt"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/handle"
)

// Format is that of an ELF shared library for x86-64.
const Format devimage.Format = "x86_64"

// devices is as many as LLVM's runtime has, on which programs may have come to rely.
const devices = 4

// New returns the driver named "x86".
func New() driver.Driver { return factory{} }

type factory struct{}

func (factory) Name() string { return "x86" }

func (factory) Start(driver.Env) (*driver.Instance, error) {
	libc, err := dl.Open("libc.so.6")
	if err != nil {
		return nil, err
	}
	in := &instance{malloc: libc.Func("malloc"), free: libc.Func("free")}
	started := &driver.Instance{Open: in.open, Stop: func() error { return libc.Close(false) }}
	for range devices {
		started.Devices = append(started.Devices, driver.DeviceInfo{
			Name: "x86-64 processor", Kind: driver.CPU, ComputeUnits: runtime.NumCPU(),
			MaxGroupSize: 1, MaxGroup: [3]int{1, 1, 1}, MaxGroups: [3]int{1, 1, 1},
			Target: devimage.Target{Formats: []devimage.Format{Format}},
		})
	}
	return started, nil
}

// An instance holds the objects of all its devices, which have no other state.
type instance struct {
	malloc, free dl.Func

	streams  atomic.Uint64 // the last handle
	events   handle.Table[driver.Event, *time.Time]
	buffers  handle.Table[driver.Buffer, *block]
	stagings handle.Table[driver.Staging, *block]
	modules  handle.Table[driver.Module, *module]
	kernels  handle.Table[driver.Kernel, *kernel]
}

func (in *instance) open(int) (*driver.Device, error) {
	return &driver.Device{
		Close: func() error { return nil },

		NewStream:     func() (driver.Stream, error) { return driver.Stream(in.streams.Add(1)), nil },
		DestroyStream: func(driver.Stream) error { return nil },
		Idle:          func(driver.Stream) (bool, error) { return true, nil },
		Drain:         func(driver.Stream) error { return nil },

		Mark:         func(driver.Stream, bool) (driver.Event, error) { return in.events.Add(new(time.Now())), nil },
		DestroyEvent: func(e driver.Event) error { _, err := find(in.events.Remove, e); return err },
		Query:        func(driver.Event) (bool, error) { return true, nil },
		Elapsed:      in.elapsed,
		After:        func(driver.Stream, driver.Event) error { return nil },

		Alloc:        in.alloc,
		Free:         func(h driver.Buffer) error { return in.freeBlock(find(in.buffers.Remove, h)) },
		Fill:         in.fill,
		Copy:         in.copy,
		AllocStaging: in.allocStaging,
		FreeStaging:  func(h driver.Staging) error { return in.freeBlock(find(in.stagings.Remove, h)) },
		Write:        in.write,
		InlineWrite:  math.MaxInt,
		Read:         in.read,

		Load:   in.load,
		Unload: in.unload,
		Kernel: in.kernel,
		Launch: in.launch,

		ImportBuffer: in.importBuffer,
		Native:       in.native,
		Address:      func(h uintptr) (uint64, error) { return uint64(h), nil },
		Global:       in.global,
	}, nil
}

func (in *instance) elapsed(start, end driver.Event) (time.Duration, error) {
	from, err := find(in.events.Get, start)
	if err != nil {
		return 0, err
	}
	to, err := find(in.events.Get, end)
	if err != nil {
		return 0, err
	}
	return to.Sub(*from), nil
}

func find[H ~uint64, T any](get func(H) *T, h H) (*T, error) {
	if v := get(h); v != nil {
		return v, nil
	}
	return nil, fmt.Errorf("the %T %#x is %w", h, uint64(h), driver.ErrClosed)
}
