package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"

	"github.com/gantry-go/gantry"
)

// A Run is one launch. Its arguments depend on the seed alone.
type Run struct {
	Stream *gantry.Stream
	Grid   gantry.Grid
	First  int // what the kernel adds to each item's number
	Far    int // the kernel gets this too, and First plus this

	Width, Items int // of a plain kernel's grid

	aligned bool // each view starts at a multiple of 16 bytes
	length  int  // of each view
	short   bool
	tame    bool // its floats are far from those whose products and quotients are subnormal

	rand    *rand.Rand
	buffers []contents
	reads   []func() error // each fills one of buffers, or closes a handle
	err     error
}

func newRun(s *gantry.Stream, l launch, seed uint64) *Run {
	return &Run{
		Stream: s, Grid: l.grid, First: l.first, Far: l.far, Width: l.width, Items: l.items,
		aligned: l.aligned, length: cmp.Or(l.length, MaxItems*Window), short: l.short, tame: l.tame, rand: rand.New(rand.NewPCG(seed, 1)),
	}
}

// contents is a whole buffer, of which the kernel gets the view [lo:hi].
type contents struct {
	all    reflect.Value
	lo, hi int
}

// Value returns a random T.
func Value[T any](r *Run) (v T) {
	r.fill(reflect.ValueOf(&v).Elem())
	return v
}

// Buffer returns a view of random elements, with others on both sides of it.
func Buffer[T any](r *Run) *gantry.Buffer[T] {
	return upload(r, func(data []T) { r.fill(reflect.ValueOf(data)) })
}

// Order returns a buffer of indices into the others.
func Order(r *Run) *gantry.Buffer[int32] {
	return upload(r, func(data []int32) {
		for i := range data {
			data[i] = r.rand.Int32N(int32(r.Items))
		}
	})
}

// Short returns b, or in some launches so little of it that a few items fail.
func Short[T any](r *Run, b *gantry.Buffer[T]) *gantry.Buffer[T] {
	if !r.short {
		return b
	}
	return view(r, b, 0, r.Items-1)
}

// Next returns b without its first element.
func Next[T any](r *Run, b *gantry.Buffer[T]) *gantry.Buffer[T] { return view(r, b, 1, b.Len()) }

// ViewAs returns the bytes of b as elements of type U, which must be no larger.
func ViewAs[U, T any](r *Run, b *gantry.Buffer[T]) *gantry.Buffer[U] {
	v, err := gantry.ViewAs[U](b)
	r.err = errors.Join(r.err, err)
	return v
}

func view[T any](r *Run, b *gantry.Buffer[T], lo, hi int) *gantry.Buffer[T] {
	v := b.Slice(lo, hi)
	r.reads = append(r.reads, v.Close)
	return v
}

func upload[T any](r *Run, fill func([]T)) *gantry.Buffer[T] {
	lo := r.rand.IntN(4)
	if r.aligned {
		lo *= 16
	}
	hi := lo + r.length
	data := make([]T, hi+Window)
	fill(data)
	b, err := gantry.Upload(context.Background(), r.Stream, data)
	if err != nil {
		r.err = err
		return nil
	}
	r.buffers = append(r.buffers, contents{reflect.ValueOf(data), lo, hi})
	r.reads = append(r.reads, func() error {
		return errors.Join(b.Read(context.Background(), r.Stream, data), b.Close())
	})
	return view(r, b, lo, hi)
}

func (r *Run) fill(v reflect.Value) {
	switch {
	case v.Kind() == reflect.Bool:
		v.SetBool(r.rand.IntN(2) == 0)
	case v.CanInt():
		v.SetInt(int64(r.integer(v.Type().Bits())))
	case v.CanUint():
		v.SetUint(r.integer(v.Type().Bits()))
	case v.CanFloat():
		v.SetFloat(r.float())
	case v.CanComplex():
		v.SetComplex(complex(r.float(), r.float()))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			r.fill(v.Field(i))
		}
	default:
		for i := range v.Len() {
			r.fill(v.Index(i))
		}
	}
}

// integer favours small numbers, and those at the edge of some width.
func (r *Run) integer(bits int) uint64 {
	near := r.rand.Uint64N(3) - 1
	switch r.rand.IntN(6) {
	case 0:
		return near
	case 1:
		return r.rand.Uint64N(70)
	case 2:
		return 1<<(bits-1) + near
	case 3:
		return 1<<r.rand.IntN(bits) + near
	}
	return r.rand.Uint64()
}

func (r *Run) float() float64 {
	largest, scale := math.MaxFloat32, 1
	if r.tame {
		largest, scale = 0x1p65, 3
	}
	switch r.rand.IntN(8) {
	case 0:
		edges := [...]float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), largest, 1 << 31, -1 << 63}
		return edges[r.rand.IntN(len(edges))]
	case 1, 2:
		return float64(r.rand.IntN(41)-20) / 2
	case 3:
		return math.Ldexp(r.rand.NormFloat64(), (r.rand.IntN(130)-65)/scale)
	}
	return 100 * r.rand.NormFloat64()
}

// differs describes the first difference from what Go left, if there is one.
// After a fault among several items, the view itself may hold anything.
func (want contents) differs(got contents, raced bool) string {
	for i := range want.all.Len() {
		if raced && want.lo <= i && i < want.hi {
			continue
		}
		if w, g := want.all.Index(i), got.all.Index(i); !same(w, g) {
			return fmt.Sprintf("[%d] is %+v, and in Go %+v", i-want.lo, g, w)
		}
	}
	return ""
}

// same ignores padding, and tells zeros apart but not NaNs.
func same(a, b reflect.Value) bool {
	switch {
	case a.CanFloat():
		return sameFloat(a.Float(), b.Float())
	case a.CanComplex():
		return sameFloat(real(a.Complex()), real(b.Complex())) && sameFloat(imag(a.Complex()), imag(b.Complex()))
	case a.Kind() == reflect.Struct:
		for i := range a.NumField() {
			if !same(a.Field(i), b.Field(i)) {
				return false
			}
		}
		return true
	case a.Kind() == reflect.Array:
		for i := range a.Len() {
			if !same(a.Index(i), b.Index(i)) {
				return false
			}
		}
		return true
	}
	return a.Equal(b)
}

func sameFloat(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}
