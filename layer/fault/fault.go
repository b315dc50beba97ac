// Package fault is a layer that makes calls fail, so that a program's recovery
// from a full or lost device can be tested.
package fault

import (
	"errors"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
)

// ErrInjected is in each failure, beside the rule's Err. The runtime does not
// retry such a call, as it would after a real shortage of memory.
var ErrInjected error = injected{}

type injected struct{}

func (injected) Error() string { return "injected fault" }

// Permanent is what [driver.ErrOutOfMemory] asks for.
func (injected) Permanent() bool { return true }

// A Rule says which calls fail, and how. Each runtime counts its own calls.
type Rule struct {
	// Op is the kind of call that counts. If it is empty, all the calls count
	// that make an object or queue work for the program. The others come and
	// go with timing, and would make the Nth call a different one in each run.
	Op driver.Op

	// N is which of those calls fails, from 1. If it is 0, each one does.
	N int
	// Onward makes all those after the Nth fail too.
	Onward bool

	// Err is what the failure wraps; nil means ErrOutOfMemory. After
	// ErrDeviceLost every call on that context fails, until it is closed.
	Err error

	_ struct{}
}

// New returns a layer that follows the rule. A failed call does not reach the
// driver, unless it releases something.
func New(r Rule) driver.Layer { return layer{r} }

type layer struct{ rule Rule }

func (layer) Name() string { return "fault" }

func (l layer) Start(driver.Env) (*driver.Overlay, error) {
	if err := l.rule.check(); err != nil {
		return nil, err
	}
	in := &injector{Rule: l.rule}
	if in.Err == nil {
		in.Err = driver.ErrOutOfMemory
	}
	return &driver.Overlay{
		Instance: func(_ string, next *driver.Instance) *driver.Instance {
			return driver.InterceptInstance(next, func(c *driver.Call) (func(error), error) { return nil, in.judge(c) })
		},
		Device: in.device,
	}, nil
}

type injector struct {
	Rule
	calls atomic.Int64
}

func (in *injector) device(_ driver.DeviceInfo, next *driver.Device) *driver.Device {
	var lost atomic.Pointer[error]
	return driver.Intercept(next, func(c *driver.Call) (func(error), error) {
		// Cleaning up after the loss succeeds, so that it hides no other error.
		if err := lost.Load(); err != nil && (!c.Op.Releases() || c.Op == driver.OpDrain || c.Op == driver.OpEndCapture) {
			return nil, *err
		}
		err := in.judge(c)
		if errors.Is(err, driver.ErrDeviceLost) {
			lost.Store(&err)
		}
		return nil, err
	})
}

func (in *injector) judge(c *driver.Call) error {
	if !in.counts(c) {
		return nil
	}
	n := in.calls.Add(1)
	if first := int64(in.N); first == 0 || n == first || in.Onward && n > first {
		return errs.Errorf("%w: call %d, %s: %w", ErrInjected, n, c.Op, in.Err)
	}
	return nil
}

func (in *injector) counts(c *driver.Call) bool {
	if in.Op != "" {
		return c.Op == in.Op
	}
	switch c.Op {
	case driver.OpMark:
		return c.Timed
	case driver.OpEndCapture:
		return true
	case driver.OpAfter, driver.OpAllocStaging, driver.OpElapsed, driver.OpFreeMemory, driver.OpNative, driver.OpNativeDevice:
		return false
	}
	return !c.Op.Polls() && !c.Op.Releases()
}
