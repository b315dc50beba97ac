package host

import (
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
)

// find looks h up with a table's Get or Remove.
func find[H ~uint64, P comparable](lookup func(H) P, h H) (none P, err error) {
	v := lookup(h)
	if v == none {
		return none, errs.Errorf("%T %#x: %w", h, uint64(h), driver.ErrClosed)
	}
	return v, nil
}
