package algo_test

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/algo"
)

func comparison[K algo.Number](descending bool) func(a, b K) int {
	if descending {
		return func(a, b K) int { return cmp.Compare(b, a) }
	}
	return cmp.Compare[K]
}

// stableOrder returns the indices of v's parts in sorted order: in v, and in their part.
func stableOrder[K algo.Number](v []K, d division, descending bool) (absolute, relative []int) {
	compare := comparison[K](descending)
	d.each(func(lo, hi int) {
		order := indices(hi - lo)
		slices.SortFunc(order, func(i, j int) int { return cmp.Or(compare(v[lo+i], v[lo+j]), i-j) })
		for _, i := range order {
			absolute, relative = append(absolute, lo+i), append(relative, i)
		}
	})
	return absolute, relative
}

func (r *rig) direction(opts []algo.Option) ([]algo.Option, bool) {
	if r.IntN(2) == 0 {
		return append(opts, algo.Descending()), true
	}
	return opts, false
}

func TestSortsAreThoseOfPackageSlices(t *testing.T) {
	each(t, func(r *rig) {
		r.types(sorts[float32, int32], sorts[int8, float32], sorts[uint16, line], sorts[int32, [3]byte], sorts[uint32, int], sorts[int, int32], sorts[float64, int16])
	})
}

func sorts[K algo.Number, V any](r *rig) {
	r.divisions(false, func(n int, d division) {
		opts, descending := r.direction(d.opts)
		v, riders := numbers[K](r, n), anyBits[V](r, n)
		order, _ := stableOrder(v, d, descending)
		keys, values := up(r, v), up(r, riders)
		r.ok(algo.SortPairs(r.s, keys, values, opts...))
		holds(r, "the keys, "+d.name, keys, pick(v, order))
		holds(r, "the values, "+d.name, values, pick(riders, order))
		if keys = up(r, v); r.everyType || d.name == "whole" {
			r.ok(algo.Sort(r.s, keys, opts...))
			holds(r, "keys alone, "+d.name, keys, pick(v, order))
		}
	})
}

// More tiles than one look along the chain takes in, some with no key of a digit.
func TestLongChainsSort(t *testing.T) {
	if testing.Short() {
		t.Skip("many barriers are slow under the race detector")
	}
	eachChain(t, patient, func(r *rig) {
		v := anyBits[uint8](r, 10*7680+7)
		slices.Sort(v[5000:30_000])
		keys := up(r, v)
		r.ok(algo.Sort(r.s, keys))
		slices.Sort(v)
		holds(r, "the keys", keys, v)
	})
}

func TestArgSortAndTopKGiveTheIndicesOfAStableSort(t *testing.T) {
	each(t, func(r *rig) { r.types(tops[uint8], tops[float32], tops[int16], tops[int]) })
}

func tops[K algo.Number](r *rig) {
	check := func(n int, d division) {
		opts, descending := r.direction(d.opts)
		v := numbers[K](r, n)
		order, within := stableOrder(v, d, descending)
		src := up(r, v)
		if got := blank[int](r, n); n < 100_000 {
			r.ok(algo.ArgSort(r.s, got, src, opts...))
			holds(r, "ArgSort, "+d.name, got, within)
		}
		ks := []int{[]int{0, 1, 10, 20, 130}[r.IntN(5)]}
		if n > 300_000 {
			ks = []int{3, 20, 130}
		}
		for _, k := range ks {
			var values []K
			var places []int
			d.each(func(lo, hi int) {
				k = min(k, hi-lo)
				values, places = append(values, pick(v, order[lo:lo+k])...), append(places, within[lo:lo+k]...)
			})
			choose, gotValues, gotPlaces := algo.BottomK[K], blank[K](r, len(values)), blank[int](r, len(places))
			if descending {
				choose = algo.TopK[K]
			}
			r.ok(choose(r.s, gotValues, gotPlaces, src, k, d.opts...))
			holds(r, "the indices, "+d.name, gotPlaces, places)
			holds(r, "the values, "+d.name, gotValues, values)
		}
	}
	if r.divisions(false, check); len(r.lengths) > 5 && (long || r.everyType || r.info.Kind != gantry.CPU) {
		check(2*170_001, rowsOf(2, 170_001)) // several rounds
	}
}

type byHighBits struct{ Shift uint32 }

func (c byHighBits) Less(a, b uint32) bool { return a>>c.Shift < b>>c.Shift }

type bySlope struct{}

func (bySlope) Less(a, b line) bool { return a.Slope%64 < b.Slope%64 }

type byFirstSlope struct{}

func (byFirstSlope) Less(a, b bundle) bool { return bySlope{}.Less(a[0], b[0]) }

func TestSortFuncIsThatOfPackageSort(t *testing.T) {
	each(t, func(r *rig) {
		r.types(func(r *rig) { sortsBy[uint32](r, byHighBits{22}) }, func(r *rig) { sortsBy[line](r, bySlope{}) }, func(r *rig) { sortsBy[bundle](r, byFirstSlope{}) })
	})
}

func sortsBy[T any, C algo.Comparison[T]](r *rig, order C) {
	for _, n := range append(r.lengths, 9001) {
		v := anyBits[T](r, n)
		data := up(r, v)
		r.ok(algo.SortFunc(r.s, data, order))
		sort.SliceStable(v, func(i, j int) bool { return order.Less(v[i], v[j]) })
		holds(r, "the elements", data, v)
	}
}

type fickle struct{}

func (fickle) Less(a, b uint32) bool { return a < b != ((a^b)%64 == 1) }

func TestAComparisonThatContradictsItselfLosesNothingUnseen(t *testing.T) {
	each(t, func(r *rig) {
		for _, n := range r.lengths {
			v := anyBits[uint32](r, n)
			data := up(r, v)
			r.ok(algo.SortFunc(r.s, data, fickle{}))
			err := r.s.Sync(r.Context())
			if _, faulted := errors.AsType[*gantry.FaultError](err); !faulted || !strings.Contains(err.Error(), "contradicts itself") {
				r.ok(err)
				same(r, "the elements, sorted again", slices.Sorted(slices.Values(read(r, data))), slices.Sorted(slices.Values(v)))
			}
			r.guarded[data]()
		}
	})
}

func TestBoundsAreThoseOfABinarySearch(t *testing.T) {
	each(t, func(r *rig) { r.types(searches[float32], searches[int8], searches[uint16], searches[int]) })
}

func searches[K algo.Number](r *rig) {
	for _, n := range r.lengths {
		opts, descending := r.direction(nil)
		v, wanted, compare := numbers[K](r, n), numbers[K](r, 100), comparison[K](descending)
		slices.SortFunc(v, compare)
		var lower, upper []int
		for _, x := range wanted {
			at, _ := slices.BinarySearchFunc(v, x, compare)
			lower, upper = append(lower, at), append(upper, sort.Search(n, func(i int) bool { return compare(v[i], x) > 0 }))
		}
		sorted, values, dst := up(r, v), up(r, wanted), blank[int](r, len(wanted))
		r.ok(algo.LowerBound(r.s, dst, sorted, values, opts...))
		holds(r, "the lower bounds", dst, lower)
		r.ok(algo.UpperBound(r.s, dst, sorted, values, opts...))
		holds(r, "the upper bounds", dst, upper)
	}
}
