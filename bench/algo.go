package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/algo"
)

// operands are the buffers of an algorithm, which reads x and leaves its result in the others.
type operands struct {
	x, y, values *gantry.Buffer[uint32]
	ints         *gantry.Buffer[int]
}

// An outcome is a copy of the operands.
type outcome struct {
	x, y, values []uint32
	ints         []int
}

type algorithm struct {
	name, peer string
	goal       float64 // at the largest size
	inPlace    bool    // y has to be a copy of x
	queue      func(*gantry.Stream, operands) error
	right      func(outcome) bool
}

type (
	odd    struct{}
	rising struct{}
)

func (odd) Keep(v uint32) bool       { return v&1 != 0 }
func (rising) Less(a, b uint32) bool { return a < b }

const topRows, topK = 256, 10

func algorithms() []algorithm {
	return []algorithm{
		{"sum", "CUB", 0.97, false,
			func(s *gantry.Stream, o operands) error { return algo.Sum(s, o.y.Slice(0, 1), o.x) },
			func(o outcome) bool { return o.y[0] == plainSum(o.x) }},
		{"scan", "CUB", 0.9, false,
			func(s *gantry.Stream, o operands) error { return algo.ExclusiveSum(s, o.y, o.x) },
			func(o outcome) bool { plainScan(o.values, o.x); return slices.Equal(o.y, o.values) }},
		{"filter", "CUB", 0.9, false,
			func(s *gantry.Stream, o operands) error { return algo.Filter(s, o.y, o.ints.Slice(0, 1), o.x, odd{}) },
			func(o outcome) bool {
				return slices.Equal(o.y[:o.ints[0]], slices.DeleteFunc(o.x, func(v uint32) bool { return v&1 == 0 }))
			}},
		{"sort", "CUB", 0.85, true, func(s *gantry.Stream, o operands) error { return algo.Sort(s, o.y) }, outcome.sorted},
		{"sort-pairs", "CUB", 0.85, true, func(s *gantry.Stream, o operands) error { return algo.SortPairs(s, o.y, o.values) }, outcome.paired},
		{"sort-func", "CUB", 0.7, true, func(s *gantry.Stream, o operands) error { return algo.SortFunc(s, o.y, rising{}) }, outcome.sorted},
		{"top-10", "PyTorch", 3, false,
			func(s *gantry.Stream, o operands) error {
				top, topErr := gantry.ViewAs[float32](o.y.Slice(0, topRows*topK))
				x, xErr := gantry.ViewAs[float32](o.x)
				return errors.Join(topErr, xErr, algo.TopK(s, top, o.ints, x, topK, algo.Rows(topRows)))
			}, outcome.topped},
	}
}

// fill gives a the numbers that its peer has. PyTorch's are floats from 0 to 1, which are in the order of their bits.
func (a algorithm) fill(s *gantry.Stream, x *gantry.Buffer[uint32]) error {
	if a.peer != "PyTorch" {
		return algo.Uniform(s, x, 1)
	}
	floats, err := gantry.ViewAs[float32](x)
	return errors.Join(err, algo.Uniform(s, floats, 1))
}

func plainSum(x []uint32) (sum uint32) {
	for _, v := range x {
		sum += v
	}
	return sum
}

func plainScan(dst, src []uint32) {
	var sum uint32
	for i, v := range src {
		dst[i], sum = sum, sum+v
	}
}

func (o outcome) sorted() bool { return slices.IsSorted(o.y) && plainSum(o.y) == plainSum(o.x) }

func (o outcome) paired() bool {
	for i, from := range o.values {
		if int(from) >= len(o.x) || o.x[from] != o.y[i] {
			return false
		}
	}
	return o.sorted()
}

func (o outcome) topped() bool {
	for i, width := 0, len(o.x)/topRows; i < len(o.ints); i += topK {
		row, top := o.x[i/topK*width:][:width], o.y[i:][:topK]
		best := slices.DeleteFunc(slices.Clone(row), func(v uint32) bool { return v < top[topK-1] })
		slices.Sort(best)
		if slices.Reverse(best); len(best) < topK || !slices.Equal(best[:topK], top) || row[o.ints[i]] != top[0] {
			return false
		}
	}
	return true
}

// timeAlgorithm checks a on n random numbers, and returns the nanoseconds of a call,
// less those of the copy that one in place needs.
func (s *session) timeAlgorithm(a algorithm, n, calls int) (float64, error) {
	all, allErr := gantry.Alloc[uint32](s.stream, 3*n)
	ints, intsErr := gantry.Alloc[int](s.stream, topRows*topK)
	if err := errors.Join(allErr, intsErr); err != nil {
		return 0, err
	}
	defer all.Close()
	defer ints.Close()
	o := operands{all.Slice(0, n), all.Slice(n, 2*n), all.Slice(2*n, 3*n), ints}
	repeat := func(calls int, work bool) func() error {
		return func() error {
			return s.stream.Sequence(func(stream *gantry.Stream) error {
				for range calls {
					if a.inPlace {
						_ = gantry.Copy(stream, o.y, o.x)
					}
					if work {
						_ = a.queue(stream, o)
					}
				}
				return s.spinUntilIdle(stream)
			})
		}
	}
	words, got := make([]uint32, 3*n), make([]int, ints.Len())
	err := errors.Join(a.fill(s.stream, o.x), algo.Iota(s.stream, o.values, 0, 1), repeat(1, true)(),
		all.Read(s.ctx, s.stream, words), ints.Read(s.ctx, s.stream, got))
	if err != nil {
		return 0, err
	} else if !a.right(outcome{words[:n], words[n : 2*n], words[2*n:], got}) {
		return 0, fmt.Errorf("%s of %d numbers is wrong", a.name, n)
	}
	ns, err := s.race(calls, repeat(calls, true), repeat(calls, false))
	if err != nil {
		return 0, err
	} else if a.inPlace {
		ns[0] -= ns[1]
	}
	return ns[0], nil
}

// spinUntilIdle waits for a GPU as the peers do. Sync sleeps after a while, and
// would add its lateness to the time of the algorithm.
func (s *session) spinUntilIdle(stream *gantry.Stream) error {
	if s.dev.Info().Kind != gantry.CPU {
		end, err := stream.Mark()
		if err != nil {
			return err
		}
		defer end.Close()
		for done := false; !done && err == nil && s.ctx.Err() == nil; {
			done, err = end.Done()
		}
	}
	return stream.Sync(s.ctx)
}

// benchAlgo runs the peers in processes of their own, and then package algo.
func benchAlgo(s *session) error {
	sizes, args := []struct{ log, calls int }{{12, 100}, {20, 100}, {28, 4}}, []string{fmt.Sprint(s.rounds)}
	for _, size := range sizes {
		args = append(args, fmt.Sprint(1<<size.log), fmt.Sprint(size.calls))
	}
	printed, err := s.runPeers(append([]string{"algo.py"}, args...), "algo", args...)
	if err != nil {
		return err
	}
	type key struct {
		name string
		n    int
	}
	peers := map[key]float64{}
	for line := range strings.Lines(printed) {
		var k key
		var ns float64
		if _, err := fmt.Sscan(line, &k.name, &k.n, &ns); err == nil { // others are warnings
			peers[k] = ns
		}
	}
	for _, a := range algorithms() {
		for _, size := range sizes {
			theirs, goal := peers[key{a.name, 1 << size.log}], 0.7
			if size == sizes[len(sizes)-1] {
				goal = a.goal
			}
			ours, err := s.timeAlgorithm(a, 1<<size.log, size.calls)
			if err != nil {
				return err
			} else if theirs == 0 {
				return fmt.Errorf("%s printed no time for %s", a.peer, a.name)
			}
			s.report.speed(fmt.Sprintf("%s of 2^%d, against %s", a.name, size.log, a.peer), ours, theirs, atLeast(goal))
		}
	}
	return nil
}

func benchAlgoOnHost(s *session) error {
	const n = 1 << 24
	x, y := make([]uint32, n), make([]uint32, n)
	for i := range x {
		x[i] = rand.Uint32()
	}
	peers := map[string]struct {
		name string
		goal float64
		run  func()
	}{
		"sum":  {"a loop", 1, func() { y[0] = plainSum(x) }},
		"scan": {"a loop", 1, func() { plainScan(y, x) }},
		"sort": {"slices.Sort", 5, func() { copy(y, x); slices.Sort(y) }},
	}
	for _, a := range algorithms() {
		peer, ok := peers[a.name]
		if !ok {
			continue
		}
		ours, oursErr := s.timeAlgorithm(a, n, 1)
		theirs, theirsErr := s.race(1, func() error { peer.run(); return s.ctx.Err() })
		if err := errors.Join(oursErr, theirsErr); err != nil {
			return err
		}
		s.report.speed(a.name+" of 2^24, against "+peer.name, ours, theirs[0], atLeast(peer.goal))
	}
	return nil
}
