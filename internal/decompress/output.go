// Package decompress reads the two compressions that device code comes in. The
// standard library exports neither.
//
// Each function is told how long the result must be, and allocates only as the
// input bears that out, so a false length costs nothing.
package decompress

import "errors"

var (
	errDamaged = errors.New("the compressed data is damaged")
	errLength  = errors.New("the compressed data does not have its stated length")
)

// An output is a result that grows towards a known size.
type output struct {
	data []byte
	size int
}

// grow makes room for n more bytes. Doubling, where append adds a quarter, keeps
// all that is allocated within three times the result.
//
//go:noinline
func (o *output) grow(n int) error {
	if n > o.size-len(o.data) {
		return errLength
	}
	if need := len(o.data) + n; need > cap(o.data) {
		o.data = append(make([]byte, 0, min(2*need, o.size)), o.data...)
	}
	return nil
}

//go:noinline
func (o *output) write(literal []byte) error {
	if err := o.grow(len(literal)); err != nil {
		return err
	}
	o.data = append(o.data, literal...)
	return nil
}

// repeat appends n bytes from distance back, which may run into the new bytes.
func (o *output) repeat(distance, n int) error {
	if distance <= 0 || distance > len(o.data) {
		return errDamaged
	}
	if err := o.grow(n); err != nil {
		return err
	}
	for start := len(o.data) - distance; n > 0; {
		step := min(n, len(o.data)-start)
		o.data = append(o.data, o.data[start:start+step]...)
		n -= step
	}
	return nil
}

func (o *output) result() ([]byte, error) {
	if len(o.data) != o.size {
		return nil, errLength
	}
	return o.data, nil
}
