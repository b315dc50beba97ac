package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/algo"
	"github.com/gantry-go/gantry/examples"
	"github.com/gantry-go/gantry/kernel"
)

// A matMul is a batch of products of m by k and k by n.
type matMul struct {
	element        string // as PyTorch and NumPy name it
	batch, m, n, k int
}

// String is also how c/tiles.py takes the product, and prints it.
func (p matMul) String() string {
	return fmt.Sprintf("%s:%dx%dx%dx%d", p.element, p.batch, p.m, p.n, p.k)
}

func (p matMul) workload() workload {
	return workload{name: p.String(), setUp: func(s *stage, _ int) *trial {
		switch p.element {
		case "float16":
			return matMulTrial(s, p, kernel.ToFloat16, 4e-3)
		case "bfloat16":
			return matMulTrial(s, p, kernel.ToBFloat16, 1e-2)
		}
		return matMulTrial(s, p, func(x float32) float32 { return x }, 3e-4)
	}}
}

// repeating is generate for a large input, which repeats after a prime number of elements.
func repeating[T any](n int, next func() T) []T {
	values := make([]T, n)
	for done := copy(values, generate(min(n, 1_000_003), next)); done < n; {
		done += copy(values[done:], values[:done])
	}
	return values
}

func matMulTrial[T algo.MatMulElement](s *stage, p matMul, round func(float32) T, tolerance float64) *trial {
	next := func() T { return round(2*s.random.Float32() - 1) }
	as, bs := repeating(p.batch*p.m*p.k, next), repeating(p.batch*p.k*p.n, next)
	a := algo.Matrix[T]{Data: upload(s, as), Rows: p.m, Cols: p.k, Batch: p.batch}
	b := algo.Matrix[T]{Data: upload(s, bs), Rows: p.k, Cols: p.n, Batch: p.batch}
	to, out := result(s, make([]T, p.batch*p.m*p.n), func(cs []T, i int) float64 { return kernel.Widen[float64](cs[i]) }, 1)
	c := algo.Matrix[T]{Data: to, Rows: p.m, Cols: p.n, Batch: p.batch}
	multiply := func() error { return algo.MatMul(s.stream, c, a, b, 1, 0) }
	tune := sync.OnceValue(func() error { return algo.TuneMatMul(s.ctx, s.stream, c, a, b) })
	return &trial{
		untuned: multiply,
		launch:  func() error { return errors.Join(tune(), multiply()) },
		out:     out, tolerance: tolerance,
		want: func(i int) (sum float64) {
			for k := range p.k {
				sum += kernel.Widen[float64](as[i/p.n*p.k+k]) * kernel.Widen[float64](bs[(i/p.n/p.m*p.k+k)*p.n+i%p.n])
			}
			return sum
		},
	}
}

const (
	heads     = 32
	headWidth = 128
	sequence  = 4096
)

func attention(s *stage, n int) *trial {
	random := func() []kernel.Float16 {
		return repeating(heads*n*headWidth, func() kernel.Float16 { return kernel.ToFloat16(float32(s.random.NormFloat64())) })
	}
	qs, ks, vs := random(), random(), random()
	q, k, v := upload(s, qs), upload(s, ks), upload(s, vs)
	to, out := result(s, make([]kernel.Float16, len(qs)), func(all []kernel.Float16, i int) float64 { return float64(all[i].Float32()) }, 1)
	return &trial{
		launch: func() error { return examples.Attend(s.stream, to, q, k, v, n) },
		out:    out, tolerance: 2e-3,
		want: func(i int) float64 {
			head := i - i%(n*headWidth)
			return examples.AttendPlainly(qs[i-i%headWidth:][:headWidth], ks[head:][:n*headWidth], vs[head:][:n*headWidth])[i%headWidth]
		},
	}
}

// tileJobs returns the jobs, most telling first. The last odd ones have one target together.
func tileJobs() (jobs []job, odd int) {
	add := func(goal target, p matMul) { jobs = append(jobs, job{p.workload(), "cuBLAS", p.String(), goal}) }
	for _, side := range []int{4096, 8192} {
		add(atLeast(0.85), matMul{"float16", 1, side, side, side})
		add(atLeast(0.85), matMul{"bfloat16", 1, side, side, side})
	}
	add(atLeast(0.85), matMul{"float32", 1, 4096, 4096, 4096})
	key := fmt.Sprintf("attention:%dx%dx%d", heads, sequence, headWidth)
	jobs = append(jobs, job{workload{name: key, setUp: attention, large: sequence}, "Triton", key, atLeast(0.7)})
	add(atLeast(0.9), matMul{"float16", 1, 16384, 1, 16384})
	add(atLeast(0.9), matMul{"float32", 1, 16384, 1, 16384})
	sizes := [][4]int{
		{1, 1000, 1000, 1000}, {1, 4097, 4095, 4093}, {1, 3000, 5000, 760}, {1, 2048, 50257, 768}, {1, 16, 4096, 4096}, {1, 128, 14336, 4096},
		{1, 8192, 64, 8192}, {1, 8192, 8192, 64}, {1, 256, 256, 16384}, {512, 64, 64, 64}, {96, 512, 512, 64}, {16, 1024, 1024, 1024},
	}
	for _, size := range sizes {
		add(target{}, matMul{"float16", size[0], size[1], size[2], size[3]})
	}
	return jobs, len(sizes)
}

func benchTiles(s *session) (err error) {
	// The cache may have the winners of an earlier run, and then no product would be untuned.
	s, err = s.again(gantry.WithEnv(func(name string) (string, bool) {
		if name == "GANTRY_CACHE" {
			return "off", true
		}
		return os.LookupEnv(name)
	}))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.dev.Runtime().Close()) }()
	peers, err := s.startWorker("python3", "tiles.py", "cuda")
	if err != nil {
		return err
	}
	defer peers.stop()
	ballast, err := gantry.Alloc[uint32](s.stream, 1<<28)
	if err != nil {
		return err
	}
	defer ballast.Close()
	jobs, odd := tileJobs()
	return s.compareTiles(jobs, odd, peers, ballast)
}

// compareTiles goes on after a job has failed. Filling the ballast keeps a GPU busy until the host has queued all that is timed.
func (s *session) compareTiles(jobs []job, odd int, peers *worker, ballast *gantry.Buffer[uint32]) (failures error) {
	means := [2]float64{1, 1}
	for i, j := range jobs {
		ours, theirs, err := s.raceTiles(j, peers, ballast)
		if failures = errors.Join(failures, err); err != nil && s.ctx.Err() != nil {
			break
		} else if err != nil {
			continue
		}
		best, line := math.Inf(1), ""
		for _, t := range theirs {
			if line += fmt.Sprintf("  %s %.1f", t.Name, t.NS/1e3); strings.HasPrefix(t.Name, j.peer) {
				best = min(best, t.NS)
			}
		}
		for way, ns := range ours {
			if line += fmt.Sprintf("  %s %.1f", [...]string{"Gantry", "untuned"}[way], ns/1e3); i >= len(jobs)-odd {
				means[way] *= math.Pow(best/ns, 1/float64(odd))
			}
		}
		if fmt.Fprintf(s.report.out, "    in us:%s\n", line); math.IsInf(best, 0) {
			failures = errors.Join(failures, fmt.Errorf("%s has no time for %s", j.peer, j.name))
			continue
		}
		s.report.speed(j.name+", against "+j.peer, ours[0], best, j.goal)
		if at := slices.IndexFunc(theirs, func(t timing) bool { return t.Name == "PyTorch" }); at >= 0 {
			s.report.speed(j.name+", against PyTorch", ours[0], theirs[at].NS, target{})
		}
	}
	if failures == nil {
		s.report.figure("odd shapes' geometric mean", means[0], "x speed", atLeast(0.7))
		s.report.figure("odd shapes' geometric mean, untuned", means[1], "x speed", target{})
	}
	return failures
}

// raceTiles checks and times a job. If the job has a way without tuning, that runs first, and its time comes second.
func (s *session) raceTiles(j job, peers *worker, ballast *gantry.Buffer[uint32]) (ours []float64, theirs []timing, err error) {
	rounds := min(s.rounds, 5)
	var ready sync.WaitGroup
	var peersErr error
	ready.Go(func() { _, peersErr = peers.ask(j.key) })
	finish := sync.OnceFunc(func() {
		if ready.Wait(); peersErr == nil {
			theirs, peersErr = peers.ask(rounds)
		}
	})
	err = s.withTrial(j.workload, j.large, func(t *trial) error {
		finish()
		for _, t.launch = range []func() error{t.untuned, t.launch} {
			if t.launch == nil {
				continue
			}
			_, err := t.check()
			times := make([]float64, rounds)
			for i := 0; i < rounds && err == nil; i++ {
				if err = errors.Join(ballast.Fill(s.stream, 1), ballast.Fill(s.stream, 2)); err == nil {
					times[i], err = s.timeOnDevice(t.launch)
				}
			}
			if ours = slices.Insert(ours, 0, median(times)); err != nil {
				return err
			}
		}
		return nil
	})
	finish()
	return ours, theirs, errors.Join(err, peersErr)
}

func benchHostProduct(s *session) error {
	p := matMul{"float32", 1, 1024, 1024, 1024}
	j := job{p.workload(), "NumPy's BLAS", p.String(), atLeast(0.6)}
	ns, err := s.timeJob(j)
	if err != nil {
		return err
	}
	s.report.figure(j.name, 2*float64(p.m*p.n*p.k)/ns, "GFLOP/s", target{})
	if _, err := s.tool("python3", "-c", "import numpy"); err != nil {
		fmt.Fprintln(s.report.out, "  NumPy is not installed")
		return nil //nolint:nilerr // like PoCL, this peer is optional
	}
	printed, err := s.tool("python3", "tiles.py", "host", fmt.Sprint(s.rounds), j.key)
	if theirs := peerTimes(printed)[j.key]; theirs > 0 {
		s.report.speed(j.name+", against "+j.peer, ns, theirs, j.goal)
	} else if err == nil {
		err = fmt.Errorf("%s printed no time for %s", j.peer, j.key)
	}
	return err
}
