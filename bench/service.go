package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/kernel"
)

// As in c/cuda.c.
const (
	mostKernels = 32
	smallGroup  = 32
)

// A pattern is a sequence of launches of several kernels, with changing scalars and buffers.
type pattern struct {
	what    string
	kernels int
	step    int  // the launches between two waits
	random  bool // the kernels and the grids come in no order
	target  target
}

const patternLength = 2000

// A mode is Gantry with some settings, in a runtime of its own on the session's device.
type mode struct {
	*session
	name    string
	judged  bool // the targets are for this one
	lanes   [lanes]*lane
	kernels [mostKernels]*gantry.Kernel // each in a module of its own, as C's are
	seed    uint32
}

// A serviceRace times each mode and C in turns.
type serviceRace struct {
	*session
	c     baseline
	modes []*mode
}

// benchService measures what matters to a service: runs of small kernels, copies and Discard.
func benchService(s *session) error {
	return errors.Join(s.withBaseline(func(c baseline) error { return raceService(s, c) }), benchGate(s))
}

func raceService(s *session, c baseline) (err error) {
	s.patience = 10 * time.Millisecond
	r := &serviceRace{session: s, c: c}
	for _, set := range []struct {
		name string
		off  []string
	}{
		{"by default", nil},
		{"no overlap", []string{"GANTRY_OVERLAP"}},
		{"no gathering or overlap", []string{"GANTRY_GATHER", "GANTRY_OVERLAP"}},
	} {
		own, openErr := s.again(gantry.WithEnv(func(name string) (string, bool) {
			if slices.Contains(set.off, name) {
				return "0", true
			}
			return os.LookupEnv(name)
		}))
		if openErr != nil {
			return openErr
		}
		defer func() { err = errors.Join(err, own.dev.Runtime().Close()) }()
		m := &mode{session: own, name: set.name, judged: set.off == nil, seed: 1}
		for i := range m.lanes {
			if m.lanes[i], err = own.newLane(); err != nil {
				return err
			}
		}
		for i := range m.kernels {
			m.kernels[i] = gantry.NewProgram(devimage.Generated(kernelProgramData, devimage.GoKernel{Name: "tiny", Func: tiny})...).Kernel("tiny")
		}
		r.modes = append(r.modes, m)
	}
	for _, step := range []func() error{r.patterns, r.graphs, r.launches, r.copies, r.each((*mode).holding), r.each((*mode).discard)} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// again returns a session on the same device in a new runtime, which the caller closes.
func (s *session) again(opts ...gantry.Option) (*session, error) {
	rt, err := gantry.Open(opts...)
	if err != nil {
		return nil, err
	}
	own := *s
	if own.dev, err = rt.Device(s.dev.Info().Selector); err == nil {
		own.stream, err = own.dev.NewStream()
	}
	if err != nil {
		return nil, errors.Join(err, rt.Close())
	}
	return &own, nil
}

func (r *serviceRace) each(f func(*mode) error) func() error {
	return func() (err error) {
		for _, m := range r.modes {
			err = errors.Join(err, f(m))
		}
		return err
	}
}

func (m *mode) label(what string) string { return what + ", " + m.name }

func (m *mode) goal(t target) target {
	if m.judged {
		return t
	}
	return target{}
}

// compare adds a row for each mode: of its time if the goal is a most, and else of its speed.
func (r *serviceRace) compare(what string, goal target, n int, ours func(*mode) error, theirs func() error) error {
	sides := []func() error{theirs}
	for _, m := range r.modes {
		sides = append(sides, func() error { return ours(m) })
	}
	ns, err := r.race(n, sides...)
	if err = errors.Join(err, r.each((*mode).check)()); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	add := r.report.speed
	if goal == atMost(goal.Bound) {
		add = r.report.time
	}
	for i, m := range r.modes {
		add(m.label(what), ns[1+i], ns[0], m.goal(goal))
	}
	return nil
}

// run does what the baseline's function pattern does. Only the first group of y is sure to be updated.
func (m *mode) run(p pattern) error {
	l := m.lanes[0]
	for i := range patternLength {
		k, groups := i%p.kernels, items/smallGroup
		if p.random {
			m.seed = m.seed*1664525 + 1013904223
			k, groups = int(m.seed>>16)%p.kernels, 1+int(m.seed>>24)%groups
		}
		a := i % 3
		l.sum += a
		err := l.stream.Launch(m.kernels[k], gantry.Over(groups*smallGroup).InGroups(smallGroup), float32(a), m.lanes[i%(lanes-1)].x, l.y)
		if err == nil && (i+1)%p.step == 0 {
			err = l.stream.Sync(m.ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *serviceRace) runC(p pattern) func() error {
	return func() error {
		return r.c.call("pattern", uintptr(p.kernels), patternLength, uintptr(p.step), cBool(p.random))
	}
}

// check checks the start of each lane's y, and empties it before a float32 could round.
func (m *mode) check() error {
	for _, l := range m.lanes {
		y := make([]float32, 1)
		if err := errors.Join(l.y.Slice(0, 1).Read(m.ctx, l.stream, y), l.y.Fill(l.stream, 0)); err != nil {
			return err
		}
		if y[0] != float32(l.sum) {
			return fmt.Errorf("%s, the launches gave %g, not %d", m.name, y[0], l.sum)
		}
		l.sum = 0
	}
	return nil
}

func (r *serviceRace) patterns() error {
	loop := pattern{"a loop of 32 kernels", mostKernels, patternLength, false, atLeast(2.5)}
	for _, p := range []pattern{
		{"a loop of 1 kernel", 1, patternLength, false, atLeast(2.5)},
		{"a loop of 7 kernels", 7, patternLength, false, atLeast(2.5)},
		loop,
		{"a step of 20 kernels and Sync", 20, 20, false, atLeast(1.8)},
		{"kernels and grids in random order", mostKernels, patternLength, true, atLeast(1.2)},
		{"a step of 4 kernels and Sync", 4, 4, false, target{}},
	} {
		if err := r.compare(p.what, p.target, patternLength, func(m *mode) error { return m.run(p) }, r.runC(p)); err != nil {
			return err
		}
	}
	return r.each(func(m *mode) (err error) {
		allocs := testing.AllocsPerRun(5, func() { err = errors.Join(err, m.run(loop)) })
		r.report.figure(m.label("allocations in that loop of 32"), allocs/patternLength, "each", atMost(0.005)) // the wait may allocate

		before := processorTime()
		const loops = 50
		for range loops {
			err = errors.Join(err, m.run(loop))
		}
		r.report.figure(m.label("CPU time for its launches"), float64(processorTime()-before)/1e3/loops/patternLength, "us each", target{})
		return errors.Join(err, m.check())
	})()
}

func (r *serviceRace) graphs() error {
	const kernels = 100
	graphs := map[*mode]*gantry.Graph{}
	if err := r.each(func(m *mode) (err error) {
		graphs[m], err = m.record(kernels)
		return err
	})(); err != nil {
		return err
	}
	replay := func(changed bool) func(*mode) error {
		return func(m *mode) (err error) {
			l, g := m.lanes[0], graphs[m]
			for i := 0; i < patternLength/kernels && err == nil; i++ {
				if l.sum += kernels; changed {
					l.sum += i - 1
					err = errors.Join(g.SetArg(0, 0, float32(i)), gantry.Rebind(g, l.x, m.lanes[i%lanes].x))
				}
				err = errors.Join(err, l.stream.Replay(g))
			}
			return errors.Join(err, l.stream.Sync(m.ctx))
		}
	}
	loop := r.runC(pattern{kernels: mostKernels, step: patternLength})
	if err := r.compare("a graph of 100 kernels", target{}, patternLength, replay(false), loop); err != nil {
		return err
	}
	return r.compare("with a new scalar and buffer", target{}, patternLength, replay(true), loop)
}

// record returns a graph that adds n to the first lane.
func (m *mode) record(n int) (*gantry.Graph, error) {
	l := m.lanes[0]
	return l.stream.Record(func(s *gantry.Stream) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = s.Launch(m.kernels[i%mostKernels], gantry.Over(items), float32(1), l.x, l.y)
		}
		return err
	})
}

// launches comes after the graphs, which long runs on many streams make slower.
func (r *serviceRace) launches() error {
	const few, many = 500, 1000
	c := &launchRace{session: r.session, c: r.c}
	err := r.compare("launch and Sync", atMost(1.10), few,
		func(m *mode) error { return m.lanes[0].launch(few, true) },
		func() error { return c.launchC(0, few, true) })
	if err != nil {
		return err
	}
	return r.compare("8 goroutines on 8 streams", atLeast(1.5), many*lanes,
		func(m *mode) error { return inParallel(func(i int) error { return m.lanes[i].launch(many, false) })() },
		inParallel(func(i int) error { return c.launchC(i, many, false) }))
}

// copies has rows for one mode, since gathering adds only a check to a copy.
func (r *serviceRace) copies() error {
	m := r.modes[slices.IndexFunc(r.modes, func(m *mode) bool { return m.judged })]
	c, err := newCopyRace(m.session, r.c)
	if err != nil {
		return err
	}
	defer c.buffer.Close()
	for _, size := range []int{4, 1 << 10, smallCopy} {
		const n = 200
		ns, err := r.race(n, c.write(size, n, false), c.copyC(false, c.src, size, n, false))
		if err != nil {
			return err
		}
		r.report.time("Write "+byteCount(size), ns[0], ns[1], smallWrite())
	}
	return errors.Join(c.pinned(), c.check(largestCopy))
}

// count is a kernel whose progress the host can watch.
//
//gantry:kernel
func count(_ kernel.Thread, to uint32, out []uint32) { out[0] = to }

// holding measures short bursts of launches that no call follows. What gathering adds to their
// CPU time is the cost of the goroutine that sends them.
func (m *mode) holding() error {
	const bursts, each, pause = 200, 12, 2 * time.Millisecond
	out, err := gantry.Alloc[uint32](m.stream, 1, gantry.Pinned())
	var seen *uint32
	if err = errors.Join(err, out.Map(m.ctx, m.stream, func(v []uint32) error { seen = &v[0]; return nil })); err != nil {
		return err
	}
	var launched uint32
	burst := func() (err error) {
		for i := 0; i < each && err == nil; i++ {
			launched++
			err = launchCount(m.stream, gantry.Over(1), launched, out)
		}
		return err
	}

	var waits []float64
	for range bursts {
		if err := burst(); err != nil {
			return err
		}
		start := time.Now()
		for atomic.LoadUint32(seen) != launched {
			if time.Since(start) > time.Second {
				return errors.New("a burst of launches has not run after a second")
			}
		}
		waits = append(waits, float64(time.Since(start))/1e3)
		time.Sleep(time.Duration(len(waits)%2) * pause)
	}
	slices.Sort(waits)
	m.report.figure(m.label("end of a burst of 12, median"), waits[bursts/2], "us", atMost(200))
	m.report.figure(m.label("the same, 95th percentile"), waits[bursts*95/100], "us", target{})

	before := processorTime()
	for range bursts {
		if err := burst(); err != nil {
			return err
		}
		time.Sleep(pause)
	}
	m.report.figure(m.label("CPU time for a burst every 2 ms"), float64(processorTime()-before)/1e3/bursts, "us", target{})
	return m.stream.Sync(m.ctx)
}

// discard drops 20 kernels, of which the first is running.
func (m *mode) discard() error {
	out, err := gantry.Alloc[uint64](m.stream, 1)
	if err != nil {
		return err
	}
	const steps = 1 << 20
	launch := func() error { return launchDawdle(m.stream, gantry.Over(1), steps, out) }
	few := *m.session
	few.rounds, few.patience = 3, 0
	ns, err := few.race(1,
		func() error { return errors.Join(launch(), m.stream.Sync(m.ctx)) },
		func() (err error) {
			for range 20 {
				err = errors.Join(err, launch())
			}
			time.Sleep(time.Millisecond)
			return errors.Join(err, m.stream.Discard(m.ctx))
		})
	if err == nil {
		m.report.add(row{What: m.label("Discard of 20, beyond the first"), Gantry: ns[1], Other: ns[0], Value: (ns[1] - ns[0]) / 1e6, Unit: "ms", Target: atMost(20)})
	}
	return err
}
