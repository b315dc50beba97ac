package host

import (
	"fmt"

	"github.com/gantry-go/gantry/driver"
)

// find looks h up with a table's Get or Remove.
func find[H ~uint64, T any](lookup func(H) *T, h H) (*T, error) {
	v := lookup(h)
	if v == nil {
		return nil, fmt.Errorf("%T %#x: %w", h, uint64(h), driver.ErrClosed)
	}
	return v, nil
}
