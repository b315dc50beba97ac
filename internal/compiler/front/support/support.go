// Package support holds what Go's runtime does for a program, written in Go for
// the kernel compiler to inline.
package support

import "math"

// Divide returns (a+bi) / (c+di) by Smith's method, with the infinities and
// zeros of C99's annex G.
func Divide(a, b, c, d float64) (re, im float64) {
	inf, abs := math.Inf(1), math.Abs
	if abs(c) >= abs(d) {
		ratio := d / c
		scale := c + ratio*d
		re, im = (a+b*ratio)/scale, (b-a*ratio)/scale
	} else {
		ratio := c / d
		scale := d + ratio*c
		re, im = (a*ratio+b)/scale, (b*ratio-a)/scale
	}
	if abs(re) <= inf || abs(im) <= inf {
		return re, im
	}
	// direction is ±1 for an infinity, and ±0 for all else.
	direction := func(x float64) float64 {
		if abs(x) == inf {
			return sign(x)
		}
		return 0 * sign(x)
	}
	switch {
	case c == 0 && d == 0 && (abs(a) <= inf || abs(b) <= inf):
		return sign(c) * inf * a, sign(c) * inf * b
	case (abs(a) == inf || abs(b) == inf) && abs(c) < inf && abs(d) < inf:
		a, b = direction(a), direction(b)
		return inf * (a*c + b*d), inf * (b*c - a*d)
	case (abs(c) == inf || abs(d) == inf) && abs(a) < inf && abs(b) < inf:
		c, d = direction(c), direction(d)
		return 0 * (a*c + b*d), 0 * (b*c - a*d)
	}
	return re, im
}

func sign(x float64) float64 {
	if x < 0 || 1/x < 0 {
		return -1
	}
	return 1
}

// EqualBytes is bytes.Equal.
func EqualBytes(a, b []byte) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range a {
		if a[i] != b[i] {
			return false
		}
	}
	return true
}
