package gantry

import (
	"errors"
	"slices"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/calltable"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/gokernel"
	"github.com/gantry-go/gantry/internal/lifetime"
	"github.com/gantry-go/gantry/internal/mempool"
	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/staging"
)

// A deviceContext is one native context, and all that the Device handles on it
// share. The last handle closes it.
type deviceContext struct {
	lifetime.Context // its Calls have the layers on top

	rt     *Runtime
	device candidate
	info   DeviceInfo

	shared  bool          // made by Gantry, so that other handles may join it
	handles int           // guarded by rt.mu
	opened  chan struct{} // closed when the embedded Context and the next three fields are final
	openErr error
	native  NativeDevice // zero where the driver has no native API
	// goKernels finds the kernels whose arguments a plan packs by itself. It is nil
	// if a layer takes the launches, which it must see unpacked.
	goKernels gokernel.Finder

	own      Ownership
	programs loadedPrograms
	staging  staging.Pool
	pool     mempool.Pool
}

// shareContext returns the device's context with one more handle counted, and
// opens it if it has none.
func (rt *Runtime) shareContext(device candidate) (*deviceContext, error) {
	rt.mu.Lock()
	i := slices.IndexFunc(rt.contexts, func(c *deviceContext) bool { return c.shared && c.device == device })
	if i >= 0 {
		c := rt.contexts[i]
		if reentry.WouldWaitForItself(c.opened) {
			rt.mu.Unlock()
			return nil, errStillMaking
		}
		c.handles++
		rt.mu.Unlock()
		<-c.opened
		return c, c.openErr
	}
	c := rt.addContext(true)
	c.device = device
	rt.mu.Unlock()

	return c, c.open(func() (*driver.Device, error) { return device.slot.instance.Open(device.index) })
}

// addContext lists a context that is yet to be opened. The caller holds rt.mu.
func (rt *Runtime) addContext(shared bool) *deviceContext {
	c := &deviceContext{rt: rt, shared: shared, handles: 1, opened: make(chan struct{})}
	rt.contexts = append(rt.contexts, c)
	return c
}

// open gives the context its table, or takes it off the runtime's list.
func (c *deviceContext) open(create func() (*driver.Device, error)) error {
	defer close(c.opened)
	c.openErr = reentry.Step(&c.rt.lifecycle, func() error {
		base, err := create()
		if err != nil {
			return err
		}
		if base == nil {
			return errors.New("the driver returned no device")
		}
		return c.stack(*base)
	})
	if c.openErr != nil {
		defer slim.Hold(&c.rt.mu)()
		c.unlist()
	}
	return c.openErr
}

// stack builds the table that the runtime calls from the driver's own.
func (c *deviceContext) stack(base driver.Device) (err error) {
	c.info = *c.device.info()
	if c.shared && base.NativeDevice != nil {
		err = reentry.Contain(func() (err error) {
			c.native, err = base.NativeDevice()
			return err
		})
	}
	c.Waits, c.Natives = &c.rt.waits, &c.device.slot.natives
	c.Logger, c.Selector = c.rt.env.Logger, c.info.Selector
	calltable.FillUnsupported(&base)
	c.Calls = &base
	if err == nil {
		var convention *driver.Device
		convention, c.goKernels = gokernel.Wrap(&base)
		pooled := c.pool.Start(&c.Context, &c.info, c.rt.poolLimit, calltable.Inherit(convention, &base))
		c.staging.Init(&c.Context, &c.pool, &base)
		c.Calls, err = c.rt.layers.WrapDevice(c.info, pooled, c.covered)
	}
	if err != nil {
		// Closing would destroy a transferred context, which is still the caller's.
		if c.own.mode == driver.Transfer {
			if base.Disown == nil {
				return err
			}
			base.Disown()
		}
		return errs.Join(err, c.Calls.Close())
	}
	if c.native.Context != 0 {
		c.Natives.Add(lifetime.ContextKey(c.native.Context))
	}
	return nil
}

// covered gives up the short cuts that would pass by a layer's table.
func (c *deviceContext) covered(over, next *driver.Device) {
	c.pool.Cover(over, next)
	if over.Launch != nil {
		c.goKernels = nil
	}
	if over.Write != nil || over.Read != nil {
		c.staging.StageAll()
	}
}

// unlist hides the context from new handles. The caller holds rt.mu.
func (c *deviceContext) unlist() {
	c.rt.contexts = slim.DeleteFunc(c.rt.contexts, func(other *deviceContext) bool { return other == c })
}

// dropHandle reports whether that was the last handle.
func (c *deviceContext) dropHandle() bool {
	defer slim.Hold(&c.rt.mu)()
	if c.handles--; c.handles > 0 {
		return false
	}
	c.unlist()
	return true
}

// close destroys what the handles shared, and then the context. It returns the
// failures that belong to no open handle.
func (c *deviceContext) close() error {
	c.programs.dropAll()
	c.pool.Close()
	c.Wait()
	c.staging.Close()
	c.Background.Wait()
	if c.native.Context != 0 && (c.shared || c.own.mode == driver.Transfer) {
		c.Natives.Remove(lifetime.ContextKey(c.native.Context))
	}
	c.Report(reentry.Contain(c.Calls.Close))
	c.Report(c.HandBack(c.own.done))
	return c.Failures.Take()
}
