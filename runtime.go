package gantry

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/autotune"
	"github.com/gantry-go/gantry/internal/compiler/jit"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/layerstack"
	"github.com/gantry-go/gantry/internal/lifetime"
	"github.com/gantry-go/gantry/internal/mempool"
	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/timeline"
	"github.com/gantry-go/gantry/layer"
)

// A Runtime owns a set of drivers and layers, and all that is made through
// them. Runtimes are independent of each other.
type Runtime struct {
	env      driver.Env
	slots    []*driverSlot
	layers   *layerstack.Stack
	programs registry
	waits    timeline.Budget

	compiler  *jit.Compiler
	winners   autotune.Memory
	poolLimit int64 // negative for the default

	calls     *lifetime.Gate
	lifecycle atomic.Int32 // starts and stops of drivers and layers under way

	mu       sync.Mutex    // guards the fields below, and each context's handles
	started  []*driverSlot // in the order of their start
	contexts []*deviceContext
	devices  []*Device

	closing lifetime.Teardown
}

// Open makes a runtime. It starts the layers but no driver: each starts when it
// is first needed. The caller closes it: no garbage collection does.
func Open(opts ...Option) (*Runtime, error) {
	cfg := newConfig(opts)
	rt := &Runtime{calls: lifetime.NewGate(), closing: lifetime.NewTeardown()}
	rt.waits.Init()
	rt.env = driver.Env{
		Lookup:   cfg.lookup,
		Logger:   cfg.logger,
		Register: func(images ...devimage.Image) error { return rt.Register(NewProgram(images...)) },
	}
	rt.compiler = jit.New(cfg.lookup, cfg.logger)
	var err error
	if rt.poolLimit, err = mempool.ReadLimit(cfg.lookup); err != nil {
		return nil, opError("open", nil, err)
	}
	if rt.slots, err = newSlots(cfg.drivers); err != nil {
		return nil, opError("open", nil, err)
	}
	if rt.layers, err = rt.startLayers(cfg.layers); err != nil {
		return nil, opError("open", nil, err)
	}
	return rt, nil
}

func (rt *Runtime) startLayers(layers []driver.Layer) (*layerstack.Stack, error) {
	if spec, _ := rt.env.Lookup("GANTRY_LAYERS"); spec != "" {
		named, err := layer.Parse(spec)
		if err != nil {
			return nil, errs.Errorf("GANTRY_LAYERS: %w", err)
		}
		layers = slices.Concat(named, layers)
	}
	return layerstack.Start(rt.env, &rt.lifecycle, layers)
}

func (rt *Runtime) valid() bool { return rt != nil && rt.calls != nil }

// enter admits a call, which must then leave rt.calls.
func (rt *Runtime) enter() error {
	if !rt.valid() {
		return errNil("runtime")
	}
	if !rt.calls.Enter() {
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
	return opError("flush", nil, rt.layers.Flush())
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
	rt.calls.Shut()
	devices := rt.openDevices()
	for _, d := range devices {
		d.calls.Shut()
	}
	rt.closing.Begin(rt.tearDown)

	if _, bounded := ctx.Deadline(); !bounded && ctx.Err() == nil && rt.inCallback(devices) {
		return opError("close", nil, errCloseInCallback)
	}
	err := rt.closing.Wait(ctx)
	if err != nil && errors.Is(err, ctx.Err()) {
		err = errs.Errorf("%w; closing goes on in the background", err)
	}
	return opError("close", nil, err)
}

func (rt *Runtime) inCallback(devices []*Device) bool {
	return slices.ContainsFunc(devices, (*Device).inCallback) ||
		rt.lifecycle.Load() > 0 && reentry.InStep()
}

func (rt *Runtime) openDevices() []*Device {
	defer slim.Hold(&rt.mu)()
	return slim.Clone(rt.devices)
}

// tearDown mirrors start-up. Each step ends on every device before the next
// begins on any, because work may span devices.
func (rt *Runtime) tearDown() error {
	rt.calls.Drain()
	devices := rt.openDevices()
	for _, d := range devices {
		d.calls.Drain()
	}
	for _, d := range devices {
		d.owner.Drain()
	}
	var failures []error
	for _, d := range slices.Backward(devices) {
		d.closing.Begin(d.tearDown)
		failures = append(failures, d.closing.Wait(context.Background()))
	}
	failures = append(failures, rt.layers.Stop())
	for _, slot := range slices.Backward(rt.started) {
		if err := reentry.Step(&rt.lifecycle, slot.stop); err != nil {
			failures = append(failures, errs.Errorf("stop driver %s: %w", slot.name, err))
		}
	}
	rt.programs.clear()
	return errs.Join(failures...)
}
