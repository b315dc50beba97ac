package native

import (
	"errors"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
)

// Owns reports whether an import is to be destroyed, for a kind of object whose
// references the API does not count.
func Owns(api, kind string, own driver.Ownership) (bool, error) {
	switch own {
	case driver.Transfer, driver.Borrow:
		return own == driver.Transfer, nil
	case driver.Retain:
		return false, errs.Errorf("%w: %s counts no references to %s, so use Transfer or Borrow", errors.ErrUnsupported, api, kind)
	}
	return false, errors.New("no ownership is given: use Transfer or Borrow")
}

// Null refuses the import of a null handle.
//
//go:noinline
func Null(kind string) error { return errs.Errorf("the %s is null", kind) }

// Foreign refuses the import of another context's handle.
//
//go:noinline
func Foreign(kind string) error { return errs.Errorf("the %s belongs to another context", kind) }

// CheckRange checks an import of size bytes, which begin at an offset within an
// allocation of that length. Only an allocation's start can be owned.
func CheckRange(offset, length uintptr, size int, owned bool) error {
	switch {
	case uintptr(size) > length-offset:
		return errs.Errorf("the memory is shorter than claimed: it has %d bytes, not %d", length-offset, size)
	case owned && offset != 0:
		return errs.Errorf("the address is %d bytes into its allocation, so it cannot be freed: use Borrow", offset)
	}
	return nil
}
