// Package layerstack starts and stops a runtime's layers, and puts their tables
// in front of the drivers'.
package layerstack

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/calltable"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/lifetime"
	"github.com/gantry-go/gantry/internal/reentry"
)

// A Stack is a runtime's started layers.
type Stack struct {
	started []started // nearest the driver first
	flushes *lifetime.Gate
	steps   *atomic.Int32
}

type started struct {
	name string
	*driver.Overlay
}

// Start starts the layers, of which the first is outermost. Their starts, flushes
// and stops are counted in steps while they run.
func Start(env driver.Env, steps *atomic.Int32, layers []driver.Layer) (*Stack, error) {
	stack := &Stack{flushes: lifetime.NewGate(), steps: steps}
	for i, l := range slices.Backward(layers) {
		s := started{name: fmt.Sprint(i + 1)}
		err := reentry.Step(steps, func() (err error) {
			if l == nil {
				return errors.New("the layer is nil")
			}
			s.name = l.Name()
			s.Overlay, err = l.Start(env)
			return err
		})
		if err != nil {
			return nil, errs.Join(errs.Errorf("start layer %s: %w", s.name, err), stack.Stop())
		}
		if s.Overlay != nil {
			stack.started = append(stack.started, s)
		}
	}
	return stack, nil
}

// WrapInstance puts the layers on a driver's table.
func (s *Stack) WrapInstance(name string, table *driver.Instance) *driver.Instance {
	for _, l := range s.started {
		if l.Instance != nil {
			table = calltable.Inherit(l.Instance(name, table), table)
		}
	}
	return table
}

// WrapDevice puts the layers on a device's table, and shows covered each table
// that a layer puts over the next. If one panics, it returns the table so far,
// through which the device can be closed.
func (s *Stack) WrapDevice(info driver.DeviceInfo, table *driver.Device, covered func(over, next *driver.Device)) (*driver.Device, error) {
	for _, l := range s.started {
		if l.Device == nil {
			continue
		}
		err := reentry.Contain(func() error {
			if over := l.Device(info, table); over != nil {
				covered(over, table)
				table = calltable.Inherit(over, table)
			}
			return nil
		})
		if err != nil {
			return table, errs.Errorf("layer %s: %w", l.name, err)
		}
	}
	return table, nil
}

// Flush flushes the layers, unless they have begun to stop.
func (s *Stack) Flush() error {
	if !s.flushes.Enter() {
		return errs.Errorf("the runtime is %w", driver.ErrClosed)
	}
	defer s.flushes.Leave()
	return s.outermostFirst(func(l started) func() error { return l.Flush })
}

// Stop waits for the flushes under way, and stops the layers.
func (s *Stack) Stop() error {
	s.flushes.Drain()
	return s.outermostFirst(func(l started) func() error { return l.Stop })
}

func (s *Stack) outermostFirst(pick func(started) func() error) error {
	var failures []error
	for _, l := range slices.Backward(s.started) {
		if f := pick(l); f != nil {
			if err := reentry.Step(s.steps, f); err != nil {
				failures = append(failures, errs.Errorf("layer %s: %w", l.name, err))
			}
		}
	}
	return errs.Join(failures...)
}
