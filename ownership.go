package gantry

import (
	"errors"
	"fmt"

	"github.com/gantry-go/gantry/driver"
)

// Ownership says who destroys an imported handle. The zero Ownership is an error.
type Ownership struct {
	mode driver.Ownership
	done func()
}

// Transfer gives the handle to Gantry, which destroys it once, after its last
// use. After a failed import the caller still owns it.
func Transfer() Ownership { return Ownership{mode: driver.Transfer} }

// Retain has Gantry take a reference of its own, so that the caller may release
// its own at once. It is errors.ErrUnsupported where the API counts no references.
func Retain() Ownership { return Ownership{mode: driver.Retain} }

// Borrow leaves the handle to the caller, who must keep it alive until done is
// called. That happens once, on a goroutine of Gantry's and outside any lock,
// after the handle's last use, direct or indirect, and before Runtime.Close
// returns. done may destroy the handle, and may be nil. After a failed import
// it is not called.
func Borrow(done func()) Ownership { return Ownership{mode: driver.Borrow, done: done} }

func (o Ownership) check() error {
	if o.mode == 0 {
		return errors.New("no ownership was given: pass Transfer(), Retain() or Borrow(done)")
	}
	return nil
}

// finish tells a lender that Gantry is done with the handle.
func (o Ownership) finish(c *deviceContext) error {
	if o.done == nil {
		return nil
	}
	err := contain(func() error {
		return callUser(&c.callbacks, func() error { o.done(); return nil })
	})
	if err != nil {
		return fmt.Errorf("a Borrow's done function: %w", err)
	}
	return nil
}
