// Package parts holds the types and functions that all random kernels share.
// Being a package of its own, it also has them call across packages.
package parts

import (
	"iter"
	"math"
	"slices"

	"github.com/gantry-go/gantry/kernel"
)

// A Hash is a named unsigned integer.
type Hash uint32

// A Level is a named narrow integer.
type Level int8

// A Metre is a named float.
type Metre float32

// A Vec has methods with both kinds of receiver.
type Vec struct{ X, Y, Z float32 }

// Plus returns the sum, and must not change the caller's v.
func (v Vec) Plus(w Vec) Vec {
	v.X, v.Y, v.Z = v.X+w.X, v.Y+w.Y, v.Z+w.Z
	return v
}

// Turn rotates the components.
func (v *Vec) Turn() { v.X, v.Y, v.Z = v.Y, v.Z, v.X }

// An Odd has padding inside and at its end.
type Odd struct {
	A uint8
	B int64
	C [3]int16
	D bool
}

// A Nest embeds a struct, and has an array of others.
type Nest struct {
	Tag Level
	Vec
	Rows [2]Odd
	C    complex64
}

// A Wide needs float64.
type Wide struct {
	N uint16
	C complex128
	F float64
}

// A Pair is a generic type.
type Pair[A, B any] struct {
	First  A
	Second B
}

// With returns a copy that has another First.
func (p Pair[A, B]) With(first A) Pair[A, B] {
	p.First = first
	return p
}

// A Trace sums up what an item has seen, in order.
type Trace struct{ Sum uint64 }

// Mix adds x to the trace.
func (t *Trace) Mix(x uint64) { t.Sum = (t.Sum^t.Sum>>29)*0x9e3779b97f4a7c15 + x }

// Note returns x, and leaves a mark that shows when it was called.
func Note[T any](t *Trace, mark uint64, x T) T {
	t.Mix(mark)
	return x
}

// Pick returns a if first, and otherwise b.
func Pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// Swap exchanges two variables, which may be the same.
func Swap[T any](a, b *T) { *a, *b = *b, *a }

// Sum adds up a slice.
func Sum[T ~int8 | ~int16 | ~int32 | ~int64 | ~int | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uint | ~uintptr](s []T) (sum T) {
	for _, x := range s {
		sum += x
	}
	return
}

// Backward is slices.Backward, which the kernels' files do not import.
func Backward[T any](s []T) iter.Seq2[int, T] { return slices.Backward(s) }

// Below yields the integers from 0 up to n, and leaves a mark of where it was stopped.
func Below(t *Trace, n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		i := 0
		for i < n && yield(i) {
			i++
		}
		t.Mix(uint64(i))
	}
}

// Within returns x if it is in [lo, hi), and otherwise 0. Go does not say what
// integer a float out of range converts to.
func Within[T ~float32 | ~float64](x, lo, hi T) T {
	if lo <= x && x < hi {
		return x
	}
	return 0
}

// Bits32 returns the bits of x, and the same for every NaN.
func Bits32(x float32) uint64 {
	if x != x {
		return 1
	}
	return uint64(math.Float32bits(x))
}

// Bits64 is Bits32 for a float64.
func Bits64(x float64) uint64 {
	if math.IsNaN(x) {
		return 1
	}
	return math.Float64bits(x)
}

func place(t kernel.Thread) int { return t.Local().Y*t.GroupSize().X + t.Local().X }

// Mirror returns the v of another item of the group, through shared memory of its own that
// the launch sizes. The values lie past a gap, and must find zeros there.
func Mirror[T kernel.Number](t kernel.Thread, v T, gap int) T {
	all := kernel.SharedSlice[T](t, gap+t.GroupSize().X*t.GroupSize().Y)
	all[gap+place(t)] += v
	t.Barrier()
	return all[len(all)-1-place(t)]
}

// Gather returns the v of each item of a group of 64. Those of the caller's sub-group are all[lo:hi].
func Gather[T any](t kernel.Thread, v T) (all *[64]T, lo, hi int) {
	all, lo = kernel.SharedUnzeroed[[64]T](t), place(t)-t.Lane()
	all[place(t)] = v
	t.Barrier()
	return all, lo, lo + t.SubGroupSize()
}

// A View is a generic parameter that holds a slice.
type View[T any] struct {
	Tag  Level
	Data []T
}
