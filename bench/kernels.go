package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
)

// A trial is a Go kernel with its data on a device.
type trial struct {
	launch func() error

	untuned func() error // gets the same output, without tuning if launch has not run; or is nil

	// The twin's name in c/kernels.cu, with its grid and arguments.
	twin string
	grid gantry.Grid
	args []any

	out       output
	want      func(i int) float64 // computes one number of the output in plain Go
	tolerance float64
}

// An output is the buffer that a kernel writes.
type output struct {
	len   int
	reset func() error
	read  func() (at func(i int) float64, err error)
}

// A stage holds the data of one trial, and the first error in making it.
type stage struct {
	*session
	random  *rand.Rand
	closers []func() error
	err     error
}

// withTrial sets a workload up at some size, and frees it after f.
func (s *session) withTrial(w workload, size int, f func(*trial) error) error {
	st := &stage{session: s, random: rand.New(rand.NewPCG(1, 2))}
	t := w.setUp(st, size)
	err := st.err
	if err == nil {
		err = f(t)
	}
	for _, free := range st.closers {
		err = errors.Join(err, free())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", w.name, err)
	}
	return nil
}

func generate[T any](n int, next func() T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = next()
	}
	return values
}

func (s *stage) floats(n int, low, high float32) []float32 {
	return generate(n, func() float32 { return low + (high-low)*s.random.Float32() })
}

func upload[T any](s *stage, values []T) *gantry.Buffer[T] {
	b, err := gantry.Upload(s.ctx, s.stream, values)
	if s.err = errors.Join(s.err, err); err == nil {
		s.closers = append(s.closers, b.Close)
	}
	return b
}

// result uploads the values that an output starts with.
func result[T any](s *stage, start []T, at func(values []T, i int) float64, each int) (*gantry.Buffer[T], output) {
	b := upload(s, start)
	return b, output{
		len:   each * len(start),
		reset: func() error { return b.Write(s.ctx, s.stream, start) },
		read: func() (func(int) float64, error) {
			got := make([]T, len(start))
			return func(i int) float64 { return at(got, i) }, b.Read(s.ctx, s.stream, got)
		},
	}
}

// numbers is result for a slice of plain numbers.
func numbers[T float32 | uint32 | uint8](s *stage, start []T) (*gantry.Buffer[T], output) {
	return result(s, start, func(values []T, i int) float64 { return float64(values[i]) }, 1)
}

// once returns the output of one launch from the start.
func (t *trial) once(launch func() error) (func(int) float64, error) {
	if err := errors.Join(t.out.reset(), launch()); err != nil {
		return nil, err
	}
	return t.out.read()
}

// compare compares every step-th number of the output, from the last.
func (t *trial) compare(got, want func(int) float64, step int, source string) error {
	for i := t.out.len - 1; i >= 0; i -= step {
		if g, w := got(i), want(i); g != w && !(math.Abs(g-w) <= t.tolerance*max(1, math.Abs(w))) {
			return fmt.Errorf("number %d of the result is %v, and %s gives %v", i, g, source, w)
		}
	}
	return nil
}

// check compares a sample of the Go kernel's output with plain Go's, and returns it.
func (t *trial) check() (func(int) float64, error) {
	got, err := t.once(t.launch)
	if err != nil {
		return nil, err
	}
	// A step prime to 6 meets every member of a small record.
	const samples = 500
	return got, t.compare(got, t.want, t.out.len/samples/6*6+1, "plain Go")
}

func benchKernels(s *session) error {
	cubin, err := s.cubin("kernels.cu")
	if err != nil {
		return err
	}
	images, err := devimage.Parse(cubin)
	if err != nil {
		return err
	}
	twins := gantry.NewProgram(images...)
	all, product := workloads(), 1.0
	for _, w := range all {
		err := s.withTrial(w, w.large, func(t *trial) error {
			twin := twins.Kernel(t.twin)
			launchTwin := func() error { return s.stream.Launch(twin, t.grid, t.args...) }
			ours, goErr := t.check()
			theirs, twinErr := t.once(launchTwin)
			if err := errors.Join(goErr, twinErr); err != nil {
				return err
			}
			if err := t.compare(ours, theirs, 1, "CUDA C++"); err != nil {
				return err
			}
			ns, err := s.raceOnDevice(t.launch, launchTwin)
			if err == nil {
				s.report.time(w.name+", against CUDA C++", ns[0], ns[1], atMost(1.05))
				product *= ns[0] / ns[1]
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	s.report.figure("geometric mean of the kernels", math.Pow(product, 1/float64(len(all))), "x time", atMost(0.9))
	return nil
}

// raceOnDevice is race for launches, timed by the device.
func (s *session) raceOnDevice(sides ...func() error) ([]float64, error) {
	times := make([][]float64, len(sides))
	for range s.rounds {
		for i, launch := range sides {
			ns, err := s.timeOnDevice(launch)
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], ns)
		}
	}
	medians := make([]float64, len(sides))
	for i := range times {
		medians[i] = median(times[i])
	}
	return medians, nil
}

// timeOnDevice starts the clock behind an untimed launch, so that the device
// never waits for the host.
func (s *session) timeOnDevice(launch func() error) (float64, error) {
	const launches = 2
	var marks [2]*gantry.Event
	for i, n := range [...]int{1, launches} {
		for range n {
			if err := launch(); err != nil {
				return 0, err
			}
		}
		mark, err := s.stream.Mark()
		if err != nil {
			return 0, err
		}
		defer mark.Close()
		marks[i] = mark
	}
	if err := s.stream.Sync(s.ctx); err != nil {
		return 0, err
	}
	took, err := marks[1].Since(marks[0])
	return float64(took) / launches, err
}
