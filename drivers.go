package gantry

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/calltable"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/lifetime"
	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/slim"
)

// DriverStatus tells what became of a driver, or of one of its vendor libraries.
type DriverStatus struct {
	Driver  string
	Library string // the library, or empty in the status of the driver itself
	Source  string // the vendor file or variable that named the library, if any
	Err     error  // why it was skipped and what to do about it; nil if it loaded

	_ struct{}
}

// Drivers starts every driver and returns its status, followed by that of each
// vendor library that it considered.
func (rt *Runtime) Drivers() []DriverStatus {
	if !rt.valid() {
		return nil
	}
	closed := rt.enter()
	if closed == nil {
		defer rt.calls.Leave()
	}
	var all []DriverStatus
	for _, slot := range rt.slots {
		err := closed
		if err == nil {
			err = rt.start(slot)
		}
		all = append(all, DriverStatus{Driver: slot.name, Err: err})
		if err != nil {
			continue
		}
		for _, lib := range slot.instance.Libraries {
			all = append(all, DriverStatus{Driver: slot.name, Library: lib.Name, Source: lib.Source, Err: lib.Err})
		}
	}
	return all
}

// A driverSlot is one driver's place in a runtime.
type driverSlot struct {
	name    string
	driver  driver.Driver
	natives lifetime.Natives
	claimed atomic.Bool   // someone has begun the start
	settled chan struct{} // closed when the start has ended; the fields below are then final

	instance *driver.Instance // with the layers on top
	stop     func() error
	err      error
}

func newSlots(drivers []driver.Driver) ([]*driverSlot, error) {
	var slots []*driverSlot
	for i, d := range drivers {
		if d == nil {
			return nil, errs.Errorf("driver %d is nil", i+1)
		}
		var name string
		if err := reentry.Contain(func() error { name = strings.ToLower(d.Name()); return nil }); err != nil {
			return nil, errs.Errorf("driver %d is nil, or has no name: %w", i+1, err)
		}
		if name == "" || strings.ContainsAny(name, ": \t") {
			return nil, errs.Errorf("the driver name %q cannot be part of a selector", name)
		}
		if slices.ContainsFunc(slots, func(s *driverSlot) bool { return s.name == name }) {
			return nil, errs.Errorf("two drivers are named %s", name)
		}
		slots = append(slots, &driverSlot{name: name, driver: d, settled: make(chan struct{})})
	}
	return slots, nil
}

func (s *driverSlot) onRequest() bool {
	_, marked := s.driver.(driver.OnRequest)
	return marked
}

var errStillStarting = errors.New("the driver is still starting, and this call comes from inside a start")

// start starts a driver once, and returns why it failed. The caller is inside
// rt.calls.
func (rt *Runtime) start(slot *driverSlot) error {
	select {
	case <-slot.settled:
		return slot.err
	default:
	}
	if !slot.claimed.CompareAndSwap(false, true) {
		if reentry.InStep() {
			return errStillStarting
		}
		<-slot.settled
		return slot.err
	}

	// The log comes last, so that its handler may call back too.
	defer func() {
		close(slot.settled)
		rt.env.Logger.Debug("gantry: driver start", "driver", slot.name, "error", slot.err)
	}()
	slot.err = errors.New("the driver's start ended its goroutine")
	slot.err = reentry.Step(&rt.lifecycle, func() error { return rt.bringUp(slot) })
	return slot.err
}

func (rt *Runtime) bringUp(slot *driverSlot) error {
	started, err := slot.driver.Start(rt.env)
	if err != nil {
		return err
	}
	if started == nil {
		return errors.New("the driver's Start returned nil")
	}
	base := *started
	slot.stop = base.Stop
	if slot.stop == nil {
		slot.stop = func() error { return nil }
	}
	base.Devices = labelDevices(slot.name, base.Devices)
	calltable.FillUnsupported(&base)

	err = reentry.Contain(func() error {
		slot.instance = rt.layers.WrapInstance(slot.name, &base)
		return nil
	})
	if err != nil {
		return errs.Join(errs.Errorf("a layer failed: %w", err), slot.stop())
	}
	slot.instance.Devices = labelDevices(slot.name, slot.instance.Devices)

	defer slim.Hold(&rt.mu)()
	rt.started = append(rt.started, slot)
	return nil
}

func labelDevices(name string, devices []DeviceInfo) []DeviceInfo {
	devices = slices.Clone(devices)
	for i := range devices {
		devices[i].Driver = name
		if devices[i].Selector == "" {
			devices[i].Selector = fmt.Sprintf("%s:%d", name, i)
		}
	}
	return devices
}

// slotNamed returns nil if the runtime has no such driver.
func (rt *Runtime) slotNamed(name string) *driverSlot {
	for _, slot := range rt.slots {
		if strings.EqualFold(slot.name, name) {
			return slot
		}
	}
	return nil
}

func (rt *Runtime) driverNames() string {
	var names []string
	for _, slot := range rt.slots {
		names = append(names, slot.name)
	}
	return listOrNone(names)
}

func listOrNone(items []string) string {
	if len(items) == 0 {
		return "none"
	}
	return strings.Join(items, ", ")
}
