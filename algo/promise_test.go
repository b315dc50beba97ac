package algo_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/algo"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// eachChain runs f on the devices whose groups may wait for each other.
func eachChain(t *testing.T, patience int, f func(*rig)) {
	testdev.Each(t, func(t *testing.T, dev *gantry.Device) {
		if !dev.Info().Features.Has(devimage.ForwardProgress) {
			t.Skip("it promises no forward progress")
		}
		algo.UseForm(t, true, patience)
		f(newRig(t, dev))
	})
}

type divides struct{ N uint32 }

func (p divides) Keep(v uint32) bool { return p.N%v == 0 }

func TestAFaultInOneGroupEndsAChain(t *testing.T) {
	eachChain(t, 1<<12, func(r *rig) {
		v := slices.Repeat([]uint32{3}, 4*5888)
		v[17] = 0
		dst, count := blank[uint32](r, len(v)), blank[int](r, 1)
		reason := "" // where groups run at once, another may give up first
		if testdev.Simulated(r.info) {
			reason = "divi"
		}
		r.faults(algo.Filter(r.s, dst, count, up(r, v), divides{6}), reason)
		r.guarded[dst]()
		filters[uint32](r, 100, divides{6}) // the stream is still usable
	})
}

func TestAGroupThatNeverRunsEndsAChain(t *testing.T) {
	eachChain(t, 1<<7, func(r *rig) {
		r.faults(algo.SumWithoutFirstTile(r.s, blank[uint32](r, 4*5888)), "waited in vain")
		keys := up(r, anyBits[uint32](r, 2*5120))
		r.faults(algo.SortWithoutCounts(r.s, keys), "waited in vain")
		r.guarded[keys]()
	})
}

func TestDiscardEndsAChain(t *testing.T) {
	eachChain(t, 1<<12, func(r *rig) {
		keys := up(r, anyBits[uint8](r, 3*5120))
		for range 2 {
			r.ok(errors.Join(algo.Sort(r.s, keys), algo.InclusiveSum(r.s, keys, keys), r.s.Discard(r.Context())))
		}
		r.guarded[keys]()
		scanSum[uint8](r, 100, division{name: "afterwards"})
	})
}

func TestBadIndicesAndOffsetsAreFaults(t *testing.T) {
	each(t, func(r *rig) {
		src, dst := blank[float32](r, 3), blank[float32](r, 3)
		for _, bad := range []int32{-1, 3} {
			r.faults(algo.Gather(r.s, dst, src, up(r, []int32{0, bad, 1})), "out of range")
			r.faults(algo.Scatter(r.s, dst, src, up(r, []int32{0, bad, 1})), "out of range")
		}
		for _, bad := range [][]int{{-1, 0, 1, 2}, {0, 2, 1, 3}, {0, 1, 2, 4}} {
			r.faults(algo.Sum(r.s, dst, src, algo.Segments(up(r, bad))), "offsets")
			r.faults(algo.InclusiveSum(r.s, dst, src, algo.Segments(up(r, bad))), "offsets")
		}
		r.guarded[dst]()
	})
}

func onHost(t *testing.T) *rig {
	if testdev.OnlyVulkan() {
		t.Skip("this process has no host device")
	}
	dev, err := testdev.Runtime(t).Device("host")
	if err != nil {
		t.Fatal(err)
	}
	return newRig(t, dev)
}

func TestBadArgumentsAreErrorsThatChangeNothing(t *testing.T) {
	r := onHost(t)
	v, w := anyBits[int](r, 12), anyBits[int](r, 12)
	s, x, y, flags := r.s, up(r, v), up(r, w), up(r, make([]bool, 12))
	closed, foreign, one := blank[int](r, 12), blank[int](onHost(t), 12), y.Slice(0, 1)
	closed.Close()
	for cause, err := range map[string]error{
		"algo.Sum: dst has 12 elements, and needs 1": algo.Sum(s, y, x),
		"dst has 1 elements, and needs 3":            algo.Max(s, one, x, algo.Rows(3)),
		"dst and src overlap":                        algo.Sum(s, x.Slice(11, 12), x),
		"12 elements do not make 5 rows":             algo.Sort(s, x, algo.Rows(5)),
		"12 elements do not make 0 rows":             algo.Transpose(s, y, x, 0),
		"do not make -1 rows":                        algo.InclusiveSum(s, y, x, algo.Rows(-1)),
		"does not take Segments":                     algo.Sort(s, x, algo.Segments(y)),
		"does not take Descending":                   algo.Sum(s, one, x, algo.Descending()),
		"the zero Option":                            algo.Sort(s, x, algo.Option{}),
		"only once":                                  algo.Sum(s, one, x, algo.Rows(1), algo.Rows(1)),
		"offsets is empty":                           algo.Sum(s, one, x, algo.Segments(x.Slice(0, 0))),
		"dst and offsets overlap":                    algo.Sum(s, one, x, algo.Segments(y.Slice(0, 2))),
		"src is empty":                               algo.ArgMin(s, one, x.Slice(0, 0)),
		"overlap, and are not the same":              algo.ExclusiveSum(s, x.Slice(1, 12), x.Slice(0, 11)),
		"values and keys overlap":                    algo.SortPairs(s, x, x),
		"values has 1 elements":                      algo.SortPairs(s, x, one),
		"count and dst overlap":                      algo.FilterBy(s, y, one, x, flags),
		"keep has 11 elements":                       algo.FilterBy(s, y, one, x, flags.Slice(0, 11)),
		"k is 13":                                    algo.TopK(s, y, y, x, 13),
		"indices and values overlap":                 algo.TopK(s, one, one, x, 1),
		"edges has 12 elements, and needs 13":        algo.HistogramEdges(s, y, x, x),
		"dst and indices overlap":                    algo.Gather(s, y, x, y),
		"values: the buffer is nil":                  algo.SortPairs(s, x, (*gantry.Buffer[int])(nil)),
		"closed":                                     algo.SortPairs(s, x, closed),
		"algo.Histogram: src: the buffer belongs to another device": algo.Histogram(s, y, foreign),
		"[0:13] are out of range":                                   algo.Iota(s, x.Slice(0, 13), 0, 1),
		"stream":                                                    algo.Sort(nil, x),
		"algo.Unique: dst has 1 elements, and needs ":               algo.Unique(s, one, one, x),
	} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	if err := algo.Sort(s, closed); !errors.Is(err, gantry.ErrClosed) {
		t.Errorf("got %v, want ErrClosed", err)
	}
	first := s.Sequence(func(s *gantry.Stream) error {
		_ = algo.Sum(s, y, x)
		_ = algo.Sort(s, x)
		return nil
	})
	if first == nil || !strings.Contains(first.Error(), "algo.Sum") {
		t.Errorf("a sequence gave %v", first)
	}
	holds(r, "x", x, v)
	holds(r, "y", y, w)
}

func TestRecordedCallsFollowTheirInput(t *testing.T) {
	each(t, func(r *rig) {
		const n = 6001
		keys, wide, total := blank[uint8](r, n), blank[uint8](r, n), blank[uint8](r, 1)
		g, err := r.s.Record(func(s *gantry.Stream) error {
			return errors.Join(algo.Sort(s, keys), algo.InclusiveSum(s, wide, keys), algo.Sum(s, total, keys))
		})
		r.ok(err)
		defer g.Close()
		for range 2 {
			v := anyBits[uint8](r, n)
			r.ok(keys.Write(r.Context(), r.s, v))
			r.ok(r.s.Replay(g))
			slices.Sort(v)
			holds(r, "the keys", keys, v)
			for i := 1; i < n; i++ {
				v[i] += v[i-1]
			}
			holds(r, "the sums", wide, v)
			holds(r, "the total", total, v[n-1:])
		}
	})
}

func TestLengthsBeyond32Bits(t *testing.T) {
	testdev.EachReal(t, func(t *testing.T, dev *gantry.Device) {
		n := int64(1<<32 + 12_345)
		if info := dev.Info(); !long && info.Kind == gantry.CPU || info.MaxAlloc < n || info.Memory < 4*n || int64(int(n)) != n {
			t.Skip("needs 16 GiB, and a GPU or GANTRY_TEST_LONG")
		}
		beyond(newRig(t, dev), int(n))
	})
}

func beyond(r *rig, n int) {
	x, err := gantry.Alloc[uint8](r.s, n)
	r.ok(err)
	defer x.Close()
	y, err := gantry.Alloc[uint8](r.s, n)
	r.ok(err)
	defer y.Close()
	ones := []uint8{1, 1, 1}
	r.ok(errors.Join(x.Fill(r.s, 1), x.Slice(n-2, n-1).Fill(r.s, 0)))
	sum, index, counts := blank[uint8](r, 1), blank[int](r, 1), blank[int](r, 2)
	r.ok(errors.Join(algo.Sum(r.s, sum, x), algo.ArgMin(r.s, index, x), algo.Histogram(r.s, counts, x), algo.InclusiveSum(r.s, y, x)))
	holds(r, "Sum", sum, []uint8{uint8(n - 1)})
	holds(r, "ArgMin", index, []int{n - 2})
	holds(r, "Histogram", counts, []int{1, n - 1})
	same(r, "InclusiveSum", read(r, y.Slice(n-3, n)), []uint8{uint8(n - 2), uint8(n - 2), uint8(n - 1)})

	keep, err := gantry.ViewAs[bool](x)
	r.ok(errors.Join(err, algo.FilterBy(r.s, y, index, x, keep)))
	holds(r, "the count", index, []int{n - 1})
	same(r, "FilterBy", read(r, y.Slice(n-4, n-1)), ones)
	r.ok(errors.Join(y.Close(), algo.Sort(r.s, x)))
	same(r, "Sort", slices.Concat(read(r, x.Slice(0, 2)), read(r, x.Slice(n-3, n))), append([]uint8{0, 1}, ones...))
}

func TestOneSumAddsLittleToAProgram(t *testing.T) {
	testenv.OnlyInFull(t, "it builds two programs")
	dir := t.TempDir()
	testenv.Run(t, testenv.Program(t, testenv.Go, "go"), "build", "-o", dir, "./testdata/sum", "./testdata/without")
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	with, err := os.Stat(files[0])
	without, err2 := os.Stat(files[1])
	if err = errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	if growth := with.Size() - without.Size(); growth <= 0 || growth >= 500_000 {
		t.Errorf("the program grows by %d bytes", growth)
	}
}
