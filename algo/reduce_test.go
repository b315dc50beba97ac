package algo_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/algo"
	"github.com/gantry-go/gantry/internal/testing/testdev"
)

type celsius float32

func TestSumsAreThoseOfALoop(t *testing.T) {
	each(t, func(r *rig) { r.types(sums[celsius], sums[int8], sums[uint16], sums[int32], sums[int], sums[float64]) })
}

func sums[T algo.Number](r *rig) {
	if lacks[T](r) {
		return
	}
	r.divisions(true, func(n int, d division) {
		v, want := addends[T](r, n), []T{}
		d.each(func(lo, hi int) {
			var sum T
			for _, x := range v[lo:hi] {
				sum += x
			}
			want = append(want, sum)
		})
		dst := blank[T](r, len(want))
		r.ok(algo.Sum(r.s, dst, up(r, v), d.opts...))
		holds(r, d.name, dst, want)
	})
}

func TestExtremesAreThoseOfPackageSlices(t *testing.T) {
	each(t, func(r *rig) {
		r.types(extremes[float32], extremes[int8], extremes[uint16], extremes[int32], extremes[uint64], extremes[int], extremes[float64])
	})
}

// Row i has its least element at i, and the last has only the greatest that there is.
func TestALoneExtremeIsFoundWhereverItIs(t *testing.T) {
	each(t, func(r *rig) {
		const width = 67
		v := slices.Repeat([]int32{math.MaxInt32}, (width+1)*width)
		for i := range width {
			v[i*width+i]--
		}
		for _, by := range []algo.Option{algo.Rows(width + 1), algo.Segments(up(r, rowsOf(width+1, width).offsets))} {
			places := blank[int](r, width+1)
			r.ok(algo.ArgMin(r.s, places, up(r, v), by))
			holds(r, "the places", places, append(indices(width), 0))
		}
	})
}

func extremes[T algo.Number](r *rig) {
	r.divisions(true, func(n int, d division) {
		if n == 0 && d.name == "whole" {
			return
		}
		v := numbers[T](r, n)
		for i, kind := 0, r.IntN(4); i < n; i++ { // NaNs would always win, and so would the ends of the range
			switch {
			case kind == 1 && v[i] != v[i], kind == 2 && v[i] != 0:
				v[i] = 0
			case kind == 3:
				v[i] = v[0]
			}
		}
		src, parts := up(r, v), len(d.offsets)-1
		value, index, best := algo.Min[T], algo.ArgMin[T], slices.Min[[]T]
		if r.IntN(2) == 0 {
			value, index, best = algo.Max[T], algo.ArgMax[T], slices.Max[[]T]
		}
		var values []T
		var places []int
		d.each(func(lo, hi int) {
			if lo == hi {
				values, places = append(values, 0), append(places, -1)
				return
			}
			want := best(v[lo:hi])
			at := slices.IndexFunc(v[lo:hi], func(x T) bool {
				return x != x || x == want && math.Signbit(float64(x)) == math.Signbit(float64(want))
			})
			values, places = append(values, v[lo+at]), append(places, at)
		})
		gotValues, gotPlaces := blank[T](r, parts), blank[int](r, parts)
		r.ok(value(r.s, gotValues, src, d.opts...))
		r.ok(index(r.s, gotPlaces, src, d.opts...))
		holds(r, d.name, gotValues, values)
		holds(r, d.name, gotPlaces, places)
	})
}

// A line is the function x -> Slope*x + Shift. Composing them does not commute.
type line struct{ Slope, Shift uint32 }

type compose struct{}

func (compose) Identity() line         { return line{1, 0} }
func (compose) Combine(a, b line) line { return line{a.Slope * b.Slope, a.Shift*b.Slope + b.Shift} }

func lines(r *rig, n int) []line {
	v := anyBits[line](r, n)
	for i := range v {
		v[i].Slope |= 1 // or else a product would soon be 0
	}
	return v
}

// A bundle is too large for a tile.
type bundle [5]line

type composeAll struct{}

func (composeAll) Identity() bundle { return bundle{{1, 0}, {1, 0}, {1, 0}, {1, 0}, {1, 0}} }

func (composeAll) Combine(a, b bundle) bundle {
	for i := range a {
		a[i] = compose{}.Combine(a[i], b[i])
	}
	return a
}

func bundles(r *rig, n int) []bundle {
	v := make([]bundle, n)
	for i := range v {
		v[i] = bundle(lines(r, 5))
	}
	return v
}

func fold[T any, O algo.Op[T]](op O, v []T) T {
	all := op.Identity()
	for _, x := range v {
		all = op.Combine(all, x)
	}
	return all
}

func TestOperationsNeedNotCommute(t *testing.T) {
	each(t, func(r *rig) {
		r.types(func(r *rig) { operations(r, compose{}, lines) }, func(r *rig) { operations(r, composeAll{}, bundles) })
	})
}

func operations[T any, O algo.Op[T]](r *rig, op O, sample func(*rig, int) []T) {
	r.divisions(true, func(n int, d division) {
		v, want := sample(r, n), []T{}
		d.each(func(lo, hi int) { want = append(want, fold(op, v[lo:hi])) })
		dst := blank[T](r, len(want))
		r.ok(algo.Reduce(r.s, dst, up(r, v), op, d.opts...))
		holds(r, "Reduce, "+d.name, dst, want)
		checkScan(r, v, d, op, func(inclusive bool, dst, src *gantry.Buffer[T]) error {
			if inclusive {
				return algo.InclusiveScan(r.s, dst, src, op, d.opts...)
			}
			return algo.ExclusiveScan(r.s, dst, src, op, d.opts...)
		})
	})
}

type plus[T algo.Number] struct{}

func (plus[T]) Identity() T      { return 0 }
func (plus[T]) Combine(a, b T) T { return a + b }

func checkScan[T any](r *rig, v []T, d division, op algo.Op[T], scan func(inclusive bool, dst, src *gantry.Buffer[T]) error) {
	r.Helper()
	inclusive, want, acc, heads := r.IntN(2) == 0, make([]T, len(v)), op.Identity(), d.offsets
	for i, x := range v {
		for len(heads) > 0 && heads[0] == i {
			acc, heads = op.Identity(), heads[1:]
		}
		if want[i], acc = acc, op.Combine(acc, x); inclusive {
			want[i] = acc
		}
	}
	src := up(r, v)
	dst := src
	if r.IntN(2) == 0 {
		dst = blank[T](r, len(v))
	}
	r.ok(scan(inclusive, dst, src))
	holds(r, "a scan, "+d.name, dst, want)
}

func TestScansAreThoseOfALoop(t *testing.T) {
	each(t, func(r *rig) {
		r.types(scans[float32], scans[int8], scans[uint16], scans[int32], scans[int], scans[float64])
	})
}

func scans[T algo.Number](r *rig) {
	if !lacks[T](r) {
		r.divisions(true, func(n int, d division) { scanSum[T](r, n, d) })
		rows := slices.Max(r.lengths)/37 + 1 // several tiles or runs, each of whole rows
		scanSum[T](r, rows*37, rowsOf(rows, 37))
	}
}

func scanSum[T algo.Number](r *rig, n int, d division) {
	checkScan(r, addends[T](r, n), d, plus[T]{}, func(inclusive bool, dst, src *gantry.Buffer[T]) error {
		if inclusive {
			return algo.InclusiveSum(r.s, dst, src, d.opts...)
		}
		return algo.ExclusiveSum(r.s, dst, src, d.opts...)
	})
}

// Here a chain has more than one lap.
func TestLongChainsAddIntegers(t *testing.T) {
	eachChain(t, patient, func(r *rig) {
		if !r.everyType && r.info.Kind == gantry.CPU || testdev.Simulated(r.info) {
			r.Skip("too slow here")
		}
		const n = 1060 * 2 * 2816
		data, want := blank[int](r, n), indices(n)
		r.ok(data.Fill(r.s, 1))
		r.ok(algo.ExclusiveSum(r.s, data, data))
		holds(r, "the sums", data, want)
	})
}

// A chain has batches of 32 groups, and laps of 32 batches.
func TestLongChainsAddFloatsTheSameOnEachRun(t *testing.T) {
	eachChain(t, patient, func(r *rig) {
		n := 2100 * 5888
		if testdev.Simulated(r.info) || !long && r.info.Kind == gantry.CPU {
			n = 34 * 2 * 5888
		}
		src, dst, sum := blank[float32](r, n), blank[float32](r, n), blank[float32](r, 1)
		r.ok(algo.Uniform(r.s, src, 1))
		var first []float32
		for range 2 {
			r.ok(algo.InclusiveSum(r.s, dst, src))
			r.ok(algo.Sum(r.s, sum, src))
			got := append(read(r, dst), read(r, sum)...)
			if first == nil {
				first = got
			}
			same(r, "the second run", got, first)
		}
		var want float64
		for i, x := range append(read(r, src), 0) {
			if want += float64(x); math.Abs(float64(first[i])-want) > 2e-6*want {
				r.Fatalf("sum %d is %v, want %v", i, first[i], want)
			}
		}
	})
}
