// Package lifetime decides when each native object is destroyed: once, after its
// last reference has gone and the work that used it has ended.
//
// An [Object] lives in a [Context]. One that the program holds belongs to an
// [Owner] too, which closes it if the program does not. A call on a stream holds
// the objects of its work through a [Claim].
package lifetime

import (
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/timeline"
)

// A Context counts the objects of one native context. Its exported fields are
// set before the first object is made.
type Context struct {
	timeline.Device
	Natives  *Natives
	Logger   *slog.Logger
	Selector string // names the device in the log

	// Callbacks counts the functions of the program's that are running.
	Callbacks atomic.Int32
	// Background runs the calls that may wait for unrelated work.
	Background Background
	// Failures are those that belong to no open Owner.
	Failures Failures

	objects   sync.WaitGroup // those not yet destroyed
	releasing atomic.Int64
	anchors   sync.Pool
}

// Releasing counts the buffers and graphs that only wait for work to end.
func (c *Context) Releasing() int64 { return c.releasing.Load() }

// Wait waits until every object has been destroyed.
func (c *Context) Wait() { c.objects.Wait() }

// Report logs and keeps the error, if any, of a step that has no caller.
func (c *Context) Report(err error) {
	if err != nil {
		c.log(err)
		c.Failures.Add(err)
	}
}

func (c *Context) log(err error) {
	c.Logger.Error("gantry: clean-up failed", "device", c.Selector, "error", err)
}

// HandBack calls the function, if any, that tells a lender that Gantry is done
// with a handle.
func (c *Context) HandBack(done func()) error {
	if done == nil {
		return nil
	}
	err := reentry.Contain(func() error {
		return reentry.Callback(&c.Callbacks, func() error { done(); return nil })
	})
	if err != nil {
		return errs.Errorf("a Borrow's done function: %w", err)
	}
	return nil
}
