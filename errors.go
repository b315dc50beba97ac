package gantry

import (
	"context"
	"errors"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/command"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/lifetime"
)

// Errors to test for with errors.Is. What a driver or device cannot do is
// errors.ErrUnsupported.
var (
	// ErrClosed means that an object, or the device or runtime above it, is closed.
	ErrClosed = driver.ErrClosed
	// ErrNoDevice means that no device matches a selector.
	ErrNoDevice = driver.ErrNoDevice
	// ErrNoImage means that a program has no image that the device can run.
	ErrNoImage = driver.ErrNoImage
	// ErrNoKernel means that no kernel has the given name.
	ErrNoKernel = driver.ErrNoKernel
	// ErrNoGlobal means that no variable of a program has the given name.
	ErrNoGlobal = driver.ErrNoGlobal
	// ErrOutOfMemory means that an allocation failed. The device stays usable.
	ErrOutOfMemory = driver.ErrOutOfMemory
	// ErrDeviceLost means that the device can run no more work. It can still be closed.
	ErrDeviceLost = driver.ErrDeviceLost
	// ErrDiscarded means that a wait was for work which [Stream.Discard] has dropped.
	ErrDiscarded = command.ErrDiscarded
)

type (
	// A BuildError says that a driver rejected an Image, and carries its Log. It
	// is returned as a pointer.
	BuildError = driver.BuildError
	// A FaultError gives the Kernel, File, Line and Reason of what would panic in
	// Go. The stream and the device stay usable. It is returned as a pointer.
	FaultError = driver.FaultError
)

var (
	errNilContext      = errors.New("the context is nil")
	errCloseInCallback = errors.New("cannot wait from inside a callback; closing goes on in the background")
	errStillMaking     = errors.New("that is still under way, and this call comes from inside a driver or layer")
)

// errNil is the error for a nil pointer, or a zero value that no constructor made.
//
//go:noinline
func errNil(what string) error { return errs.Errorf("the %s is nil", what) }

//go:noinline
func errClosed(what string) error { return errs.Errorf("the %s is %w", what, ErrClosed) }

func errOtherDevice(what string, has, want *deviceContext) error {
	where := has.info.Selector
	switch {
	case has.rt != want.rt:
		where += " of another runtime"
	case has.device == want.device:
		where += " in another context"
	}
	return errs.Errorf("the %s belongs to another device: %s", what, where)
}

// errNotOn is the error for using o, which lives in has, on another context. That
// o is closed comes first, because want may be the same device, opened again.
func errNotOn(what string, o *lifetime.Object, has, want *deviceContext) error {
	if o.Closed() {
		return errClosed(what)
	}
	return errOtherDevice(what, has, want)
}

func sameDriver(what string, has, want *deviceContext) error {
	if has.device.slot == want.device.slot {
		return nil
	}
	return errs.Errorf("%w; only devices of one driver and runtime can work together: %w",
		errOtherDevice(what, has, want), errors.ErrUnsupported)
}

// opError gives an error the form that all of this package's errors have.
func opError(op string, c *deviceContext, err error) error {
	switch {
	case err == nil:
		return nil
	case c == nil:
		return errs.Errorf("gantry: %s: %w", op, err)
	}
	return errs.Errorf("gantry: %s on %s: %w", op, c.info.Selector, err)
}

// usable is the first check of each call that takes a context.
func usable(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	return ctx.Err()
}
