package gantry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
)

// A Runtime owns a set of drivers and layers, and all that is made through
// them. Runtimes are independent of each other.
type Runtime struct {
	env      driver.Env
	slots    []*driverSlot
	layers   *layerStack
	programs registry
	natives  ownedHandles
	waits    waitBudget

	poolLimit int64 // negative for the default

	calls     *gate
	lifecycle atomic.Int32 // starts and stops of drivers and layers under way

	mu       sync.Mutex    // guards the fields below, and each context's handles
	started  []*driverSlot // in the order of their start
	contexts []*deviceContext
	devices  []*Device

	closing teardown
}

// Open makes a runtime. It starts the layers but no driver: each starts when it
// is first needed. The caller closes it: no garbage collection does.
func Open(opts ...Option) (*Runtime, error) {
	cfg := newConfig(opts)
	rt := &Runtime{calls: newGate(), closing: newTeardown()}
	rt.waits.init()
	rt.env = driver.Env{
		Lookup:   cfg.lookup,
		Logger:   cfg.logger,
		Register: func(images ...devimage.Image) error { return rt.Register(NewProgram(images...)) },
	}
	var err error
	if rt.poolLimit, err = poolLimit(cfg.lookup); err != nil {
		return nil, opError("open", nil, err)
	}
	if rt.slots, err = newSlots(cfg.drivers); err != nil {
		return nil, opError("open", nil, err)
	}
	if rt.layers, err = startLayers(rt, cfg.layers); err != nil {
		return nil, opError("open", nil, err)
	}
	return rt, nil
}

func (rt *Runtime) valid() bool { return rt != nil && rt.calls != nil }

// enter admits a call, which must then leave rt.calls.
func (rt *Runtime) enter() error {
	if !rt.valid() {
		return errNil("runtime")
	}
	if !rt.calls.enter() {
		return errClosed("runtime")
	}
	return nil
}

// Flush has the layers write out their traces and profiles, and frees nothing.
// Call it before an os.Exit that skips Close, or after a Shutdown that ran out
// of time.
func (rt *Runtime) Flush() error {
	if !rt.valid() {
		return opError("flush", nil, errNil("runtime"))
	}
	return opError("flush", nil, rt.layers.flush())
}

// Close closes everything that was made through the runtime, waits for the work
// in flight, and stops the layers and drivers. From inside a callback it cannot
// wait, and says so; use Shutdown there.
func (rt *Runtime) Close() error { return rt.Shutdown(context.Background()) }

// Shutdown is Close with a limit on the waiting. When ctx ends it returns ctx's
// error, and teardown goes on in the background, freeing nothing that is still
// in use. A later Close waits for the rest.
func (rt *Runtime) Shutdown(ctx context.Context) error {
	if !rt.valid() {
		return nil
	}
	if ctx == nil {
		return opError("close", nil, errNilContext)
	}
	rt.calls.shut()
	devices := rt.openDevices()
	for _, d := range devices {
		d.calls.shut()
	}
	rt.closing.begin(rt.tearDown)

	if _, bounded := ctx.Deadline(); !bounded && ctx.Err() == nil && rt.inCallback(devices) {
		return opError("close", nil, errCloseInCallback)
	}
	err := rt.closing.wait(ctx)
	if err != nil && errors.Is(err, ctx.Err()) {
		err = fmt.Errorf("%w; closing goes on in the background", err)
	}
	return opError("close", nil, err)
}

func (rt *Runtime) inCallback(devices []*Device) bool {
	return slices.ContainsFunc(devices, (*Device).inCallback) ||
		rt.lifecycle.Load() > 0 && calledFrom(callLifecycle)
}

func (rt *Runtime) openDevices() []*Device {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return slices.Clone(rt.devices)
}

// tearDown mirrors start-up. Each step ends on every device before the next
// begins on any, because work may span devices.
func (rt *Runtime) tearDown() error {
	rt.calls.drain()
	devices := rt.openDevices()
	for _, d := range devices {
		d.calls.drain()
	}
	for _, d := range devices {
		d.drainStreams()
	}
	var errs []error
	for _, d := range slices.Backward(devices) {
		d.closing.begin(d.tearDown)
		errs = append(errs, d.closing.wait(context.Background()))
	}
	errs = append(errs, rt.layers.stop())
	for _, slot := range slices.Backward(rt.started) {
		if err := callLifecycle(&rt.lifecycle, slot.stop); err != nil {
			errs = append(errs, fmt.Errorf("stop driver %s: %w", slot.name, err))
		}
	}
	rt.programs.clear()
	return errors.Join(errs...)
}
