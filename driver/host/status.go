package host

import (
	"errors"
	"fmt"
)

var errNoObject = errors.New("no such handle")

// find looks h up with a table's Get or Remove.
func find[H ~uint64, T any](lookup func(H) *T, h H) (*T, error) {
	v := lookup(h)
	if v == nil {
		return nil, fmt.Errorf("%T %#x: %w", h, uint64(h), errNoObject)
	}
	return v, nil
}
