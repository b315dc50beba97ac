package cuda_test

import (
	_ "embed"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/cuda"
	"github.com/gantry-go/gantry/driver/drivertest"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/testing/fakecuda"
	"github.com/gantry-go/gantry/internal/testing/testenv"
	"github.com/gantry-go/gantry/internal/work"
)

//go:embed testdata/advance.ptx
var advancePTX []byte

const cells = 8

// A chain queues work whose result depends on its order, and knows that result.
type chain struct {
	*machine
	s       *gantry.Stream
	kernels []*gantry.Kernel
	v       *gantry.Buffer[uint32]
	want    [cells]uint32
	steps   uint32
}

// gathering returns a device whose GANTRY_GATHER is set.
func (m *machine) gathering(drv driver.Driver, set string) *gantry.Device {
	return must(m.gatheringRuntime(drv, set).Device("cuda:0"))(m)
}

func (m *machine) gatheringRuntime(drv driver.Driver, set string) *gantry.Runtime {
	rt := must(gantry.Open(gantry.WithDrivers(drv), gantry.WithEnv(testenv.Settings(append(m.settings, "GANTRY_GATHER="+set)...))))(m)
	m.Cleanup(func() { m.ok(rt.Close()) })
	return rt
}

// advances returns n kernels that do the same, each in a module of its own.
func (m *machine) advances(n int) (all []*gantry.Kernel) {
	for range n {
		all = append(all, gantry.NewProgram(must(devimage.Parse(advancePTX))(m)...).Kernel("advance"))
	}
	return all
}

func (m *machine) chain(dev *gantry.Device, kernels []*gantry.Kernel) *chain {
	s := must(dev.NewStream())(m)
	return &chain{machine: m, s: s, kernels: kernels, v: must(gantry.Alloc[uint32](s, cells))(m)}
}

func (m *machine) patientChain(kernels int) *chain {
	return m.chain(m.gathering(cuda.NewPatient(false), "1"), m.advances(kernels))
}

// step advances the first n cells, in groups of one.
func (c *chain) step(kernel, n int) {
	c.steps++
	for i := range n {
		c.want[i] = 3*c.want[i] + c.steps
	}
	if err := c.s.Launch(c.kernels[kernel], gantry.Over(n).InGroups(1), c.v, uint32(3), c.steps, uint32(1), uint32(n)); err != nil {
		c.Error(err)
	}
}

// loop launches the kernels in turn.
func (c *chain) loop(launches int) {
	for i := range launches {
		c.step(i%len(c.kernels), cells)
	}
}

func (c *chain) check() {
	c.Helper()
	var got [cells]uint32
	if err := c.v.Read(c.Context(), c.s, got[:]); err != nil || got != c.want {
		c.Errorf("after %d launches: got %v and the error %v, want %v", c.steps, got, err, c.want)
	}
}

// sent returns how many kernels the fake gets during f, one by one and in graphs.
func (m *machine) sent(f func()) (alone, graphed int) {
	m.fake.Set(fakecuda.Launched, 0)
	m.fake.Set(fakecuda.Graphed, 0)
	f()
	return m.fake.Get(fakecuda.Launched), m.fake.Get(fakecuda.Graphed)
}

// wander queues runs of launches, with every other kind of call between them.
func (c *chain) wander(r *rand.Rand, rounds int) {
	other, size := must(c.s.Device().NewStream())(c), must(gantry.Alloc[uint32](c.s, 1))(c)
	zero := must(c.s.Record(func(s *gantry.Stream) error { return c.v.Slice(3, 4).Fill(s, 0) }))(c)
	for range rounds {
		varied := r.IntN(2)
		for i := range []int{1, 5, 20, 20, 70, r.IntN(140)}[r.IntN(6)] {
			c.step((i+varied*r.IntN(5))%len(c.kernels), cells-varied*r.IntN(3))
			if varied == 1 && r.IntN(8) == 0 { // other parameters, and shared memory
				c.noError(c.s.Launch(c.program.Kernel("shared_size"), gantry.Over(32), size, gantry.Local(4+4*r.IntN(9))))
				c.noError(c.s.Launch(c.program.Kernel("nothing"), gantry.Over(1)))
			}
		}
		switch r.IntN(8) {
		case 0:
			c.want[0] = 7
			c.noError(c.v.Slice(0, 1).Fill(c.s, 7))
		case 1:
			c.want[1] = c.want[2]
			c.noError(gantry.Copy(c.s, c.v.Slice(1, 2), c.v.Slice(2, 3)))
		case 2:
			c.want[2] = 9
			c.noError(c.v.Slice(2, 3).Write(c.Context(), c.s, []uint32{9}))
		case 3:
			c.want[3] = 0
			c.noError(c.s.Replay(zero))
		case 4:
			e, err := c.s.Mark()
			c.noError(errors.Join(err, other.After(e), e.Close()))
			c.s, other = other, c.s
		case 5:
			c.noError(c.s.Sync(c.Context()))
		case 6:
			c.check()
		}
	}
	c.check()
	c.noError(errors.Join(size.Close(), zero.Close()))
}

// noError is ok for any goroutine.
func (m *machine) noError(err error) {
	m.Helper()
	if err != nil {
		m.Error(err)
	}
}

// All the tests of gathering share one fake, which takes a while to compile.
func TestGathering(t *testing.T) {
	onBoth(t, func(m *machine) {
		m.primary() // or a GPU would make it anew for each runtime
		m.sub("GoroutinesKeepTheirOrderWithItOnAndOff", goroutinesKeepTheirOrder)
		m.sub("HeldLaunchesRunWithNoFurtherCall", heldLaunchesRunWithNoFurtherCall)
		m.sub("LaunchesDoNotWaitForAGraphInFlight", launchesDoNotWaitForAGraphInFlight)
		m.sub("ABorrowerFollowsHeldLaunches", aBorrowerFollowsHeldLaunches)
		m.sub("NoGraphOutlivesAModule", noGraphOutlivesAModule)
		m.sub("OnlyKernelsThatWaitOverlap", onlyKernelsThatWaitOverlap)
		m.sub("ItConforms", func(m *machine) {
			if m.fake != nil && testing.Short() {
				m.Skip("it takes a second")
			}
			m.settings = append(m.settings, "GANTRY_GATHER=1", "GANTRY_OVERLAP=1", "GANTRY_NVRTC_LIBRARY="+findNVRTC())
			drivertest.Config{Selector: "cuda:0"}.Run(m.T, cuda.NewPatient(true), gantry.WithEnv(testenv.Settings(m.settings...)))
		})
		if m.fake == nil {
			return
		}
		m.sub("RunsGoAsGraphsWithNoAllocation", runsGoAsGraphs)
		m.sub("SomeLaunchesAreNeverHeld", someLaunchesAreNeverHeld)
		m.sub("AFailureLosesNoLaunchUnreported", aFailureLosesNoLaunchUnreported)
		m.sub("AFailureGoesToItsOwnDo", aFailureGoesToItsOwnDo)
		m.sub("TheCacheIsBounded", theCacheIsBounded)
		m.sub("DroppedGraphsAreCollected", droppedGraphsAreCollected)
		m.refused(errOf(cuda.New().Start(env("GANTRY_GATHER=yes"))), nil, "GANTRY_GATHER", "0 or 1")
	})
}

func goroutinesKeepTheirOrder(m *machine) {
	rounds := 20
	if m.fake == nil {
		rounds = 150
	}
	for _, dev := range []*gantry.Device{m.gathering(cuda.New(), "0"), m.gathering(cuda.New(), "1"), m.gathering(cuda.NewPatient(true), "1")} {
		kernels, shared := m.advances(5), must(dev.NewStream())(m)
		var wg sync.WaitGroup
		for g := range uint64(6) {
			c := m.chain(dev, kernels)
			if g%2 == 0 {
				c.s = shared
			}
			wg.Go(func() { c.wander(rand.New(rand.NewPCG(g, 1)), rounds) })
		}
		wg.Wait()
	}
}

func heldLaunchesRunWithNoFurtherCall(m *machine) {
	c := m.chain(m.gathering(cuda.NewPatient(true), "1"), m.advances(1))
	c.v = must(gantry.Alloc[uint32](c.s, cells, gantry.Pinned()))(m)
	var seen *uint32
	m.ok(c.v.Map(m.Context(), c.s, func(v []uint32) error { seen = &v[0]; return nil }))
	for round := range 6 {
		c.loop(12)
		for limit := time.Now().Add(30 * time.Second); atomic.LoadUint32(seen) != c.want[0]; runtime.Gosched() {
			if time.Now().After(limit) {
				m.Fatal("the launches are still held")
			}
		}
		time.Sleep(time.Duration(round) * time.Millisecond / 2) // the sweeper may leave
	}
}

func launchesDoNotWaitForAGraphInFlight(m *machine) {
	g := m.gate(m.primary())
	c := m.patientChain(3)
	m.ok(c.s.Launch(m.program.Kernel("nothing"), gantry.Over(1)))
	c.loop(3)
	c.check()
	m.ok(g.block(c.s, m.program))
	stalled := must(c.s.Mark())(m)
	c.loop(400)
	if must(stalled.Done())(m) {
		m.Error("the launches waited until the stalled kernel gave up")
	}
	g.open()
	c.check()
}

func aBorrowerFollowsHeldLaunches(m *machine) {
	c := m.patientChain(2)
	set := func(n gantry.Native, cell int) {
		h, offset, err := n.Handle(c.v)
		m.ok(err)
		c.want[cell] = 5
		m.c("cuMemsetD32Async", h+uintptr(offset+4*cell), 5, 1, n.Stream())
	}
	c.loop(20)
	m.ok(c.s.Lend(func(n gantry.Native) error {
		set(n, 0)
		c.loop(20)
		set(n, 1)
		return nil
	}, c.v))
	c.loop(20)
	c.check()
}

func noGraphOutlivesAModule(m *machine) {
	rt := m.gatheringRuntime(cuda.NewPatient(false), "1")
	c := m.chain(must(rt.Device("cuda:0"))(m), nil)
	for range 3 {
		p := gantry.NewProgram(must(devimage.Parse(advancePTX))(m)...)
		c.kernels = []*gantry.Kernel{p.Kernel("advance")}
		c.loop(200)
		c.check()
		m.ok(rt.Unregister(p))
		m.awaitNo("graph")
	}
}

func onlyKernelsThatWaitOverlap(m *machine) {
	dev := m.gathering(cuda.NewPatient(false), "1")
	if dev.Info().Arch != "sm_90" {
		m.Skip("the kernel is for Hopper")
	}
	ptx := strings.NewReplacer(".version 6.0", ".version 7.8", "sm_50", "sm_90", "%at;\n\n", "%at;\n"+goabi.Overlap+";\n").Replace(string(advancePTX))
	waiting := gantry.NewProgram(must(devimage.Parse([]byte(ptx)))(m)...).Kernel("advance")
	c := m.chain(dev, []*gantry.Kernel{waiting, waiting, m.advances(1)[0]})
	edges := func(want int, f func()) {
		m.Helper()
		if m.fake != nil {
			m.fake.Set(fakecuda.Overlapped, 0)
			defer func() {
				if got := m.fake.Get(fakecuda.Overlapped); got != want {
					m.Errorf("%d kernels may start early, want %d", got, want)
				}
			}()
		}
		f()
		c.check()
	}
	edges(4, func() {
		s := c.s
		m.ok(s.Replay(must(s.Record(func(private *gantry.Stream) error {
			c.s, c.want[0] = private, 7
			defer func() { c.s = s }()
			defer c.loop(6)
			return c.v.Slice(0, 1).Fill(private, 7)
		}))(m)))
	})
	edges(6, func() { // a graph of the 11 that are held, whose first follows none
		for range 5 {
			c.loop(12)
			c.check()
		}
	})
	edges(0, func() { // these would keep other streams from the GPU while they wait
		m.ok(c.s.Replay(must(c.s.Record(func(s *gantry.Stream) (err error) {
			for _, g := range []gantry.Grid{gantry.Over(257).InGroups(1), gantry.Over(33 << 10).InGroups(1024)} {
				err = errors.Join(err, s.Launch(waiting, g, c.v, uint32(1), uint32(0), uint32(1), uint32(0)))
			}
			return err
		}))(m)))
	})
	c.wander(rand.New(rand.NewPCG(3, 4)), 40)
}

// awaitNo waits until the fake, if there is one, holds no object of a kind.
func (m *machine) awaitNo(kind string) {
	m.Helper()
	for limit := time.Now().Add(30 * time.Second); m.fake != nil && strings.Contains(m.fake.Live(), kind); time.Sleep(100 * time.Microsecond) {
		if time.Now().After(limit) {
			m.Fatal("the fake still holds", m.fake.Live())
		}
	}
}

func runsGoAsGraphs(m *machine) {
	dev, kernels, r := m.gathering(cuda.NewPatient(false), "1"), m.advances(32), rand.New(rand.NewPCG(1, 2))
	for _, test := range []struct {
		name                string
		kernels             int
		work                func(*chain)
		launches, mostAlone int
	}{
		{"one kernel", 1, func(c *chain) { c.loop(200) }, 200, 1},
		{"a loop of 31", 31, func(c *chain) { c.loop(310) }, 310, 1},
		{"a loop of 32", 32, func(c *chain) { c.loop(320) }, 320, 1},
		{"a step of 20", 20, func(c *chain) { c.loop(20) }, 20, 1},
		{"random order", 32, func(c *chain) {
			for range 257 {
				c.step(r.IntN(32), 1+r.IntN(cells))
			}
		}, 257, 24},
	} {
		// Each time on a new stream, as in a service.
		run := func() {
			c := m.chain(dev, kernels[:test.kernels])
			test.work(c)
			c.check()
			m.ok(errors.Join(c.v.Close(), c.s.Close()))
			m.awaitNo("stream")
		}
		for range 10 {
			run()
		}
		if alone, graphed := m.sent(run); alone > test.mostAlone || alone+graphed != test.launches {
			m.Errorf("%s: %d kernels went alone, and %d in graphs", test.name, alone, graphed)
		}
	}
	c := m.chain(dev, kernels)
	c.loop(640)
	// A pause may end the sweeper, whose next start allocates, so the best try counts.
	for try := 1; !work.RaceEnabled; try++ {
		n := testing.AllocsPerRun(1, func() { c.loop(96) })
		if n == 0 {
			break
		} else if try == 100 {
			m.Fatalf("96 launches allocate %g times", n)
		}
	}
	c.check()
}

func someLaunchesAreNeverHeld(m *machine) {
	atOnce := func(what string, n int, f func()) {
		m.Helper()
		if alone, _ := m.sent(f); alone != n {
			m.Errorf("%s: %d of %d launches were sent at once", what, alone, n)
		}
	}
	context := m.primary()
	c := m.patientChain(1)
	for range 3 {
		atOnce("short runs", 4, func() { c.loop(4) })
		c.check()
	}
	atOnce("a long run", 8, func() { c.loop(20) })
	m.refused(c.s.Launch(c.kernels[0], gantry.Over(1), c.v), nil, "arguments")
	c.check()
	atOnce("a lone launch", 1, func() { c.loop(1) })
	c.check()

	dev := c.s.Device()
	onStream, ofBuffer := m.chain(dev, c.kernels), m.chain(dev, c.kernels)
	onStream.s = must(dev.ImportStream(0, gantry.Borrow(nil)))(m)
	var memory uintptr
	m.in(context, func() { memory = m.get("cuMemHostAlloc", 4*cells, 3) })
	*dl.At[[cells]uint32](memory) = [cells]uint32{}
	ofBuffer.v = must(gantry.ImportBuffer[uint32](dev, memory, cells, gantry.Transfer()))(m)
	rt := m.gatheringRuntime(cuda.NewPatient(false), "1")
	for what, c := range map[string]*chain{
		"an imported stream": onStream,
		"an imported buffer": ofBuffer,
		"an imported device": m.chain(must(rt.ImportDevice(gantry.NativeDevice{API: "cuda", Context: context}, gantry.Borrow(nil)))(m), c.kernels),
		"the setting 0":      m.chain(m.gathering(cuda.NewPatient(false), "0"), c.kernels),
	} {
		atOnce(what, 20, func() { c.loop(20) })
		c.check()
	}

	m.fake.Set(fakecuda.Cluster, 2)
	defer m.fake.Set(fakecuda.Cluster, 0)
	c = m.chain(dev, m.advances(1))
	c.loop(20)
	m.refused(c.s.Launch(c.kernels[0], gantry.Over(3).InGroups(1), c.v, uint32(1), uint32(0), uint32(1), uint32(3)), nil, "cuLaunchKernel")
}

// Each call that sends a batch fails in turn, as a graph is built and then changed.
func aFailureLosesNoLaunchUnreported(m *machine) {
	kernels, reported, survived := m.advances(1), 0, 0
	for round := 2; round <= 4; round++ {
		for call := 1; call <= []int{2: 3, 45, 15}[round]; call++ {
			rt := m.gatheringRuntime(cuda.NewPatient(false), "1")
			c := m.chain(must(rt.Device("cuda:0"))(m), kernels)
			for range round {
				c.loop(9)
				c.check()
			}
			c.loop(9)
			m.fake.Set(fakecuda.FailIn, call)
			err := c.s.Lend(func(gantry.Native) error { m.fake.Set(fakecuda.FailIn, 0); return nil })
			m.fake.Set(fakecuda.FailIn, 0)
			if late := c.s.Sync(m.Context()); late != nil {
				m.refused(late, nil, "an earlier launch did not run")
				reported++
			} else if c.loop(9); err == nil {
				c.check()
				survived++
			}
			m.ok(rt.Close())
		}
	}
	if reported == 0 || survived == 0 {
		m.Errorf("%d failures were reported, and %d did no harm", reported, survived)
	}
}

func aFailureGoesToItsOwnDo(m *machine) {
	c := m.patientChain(1)
	s, ctx := c.s, m.Context()
	for _, discard := range []bool{false, true} {
		err := s.Do(ctx, func(own *gantry.Stream) error {
			c.s = own
			c.loop(9)
			m.fake.Set(fakecuda.Cluster, 3) // so CUDA refuses what is held
			defer m.fake.Set(fakecuda.Cluster, 0)
			m.ok(errors.Join(s.Sync(ctx), s.Do(ctx, func(*gantry.Stream) error { return nil })))
			if discard {
				return own.Discard(ctx)
			}
			return nil
		})
		if discard {
			m.ok(err)
		} else {
			m.refused(err, nil, "an earlier launch did not run")
		}
	}
}

func theCacheIsBounded(m *machine) {
	c := m.patientChain(7)
	for shape := range 7 * cells {
		for range 3 {
			for range 9 {
				c.step(shape%7, 1+shape/7)
			}
			c.check()
		}
	}
	if live := strings.Split(m.fake.Live(), ", "); !slices.Contains(live, "33 executable graph") {
		m.Errorf("the fake holds %v, want 32 graphs for shapes and a general one", live)
	}
}

// Nodes pass from each graph to the next, which must not keep all the earlier ones alive.
func droppedGraphsAreCollected(m *machine) {
	rt := m.gatheringRuntime(cuda.NewPatient(false), "1")
	c := m.chain(must(rt.Device("cuda:0"))(m), nil)
	heapAfter := func(programs int) int {
		for range programs {
			p := gantry.NewProgram(must(devimage.Parse(advancePTX))(m)...)
			c.kernels = []*gantry.Kernel{p.Kernel("advance")}
			for range 3 { // the third run gets graphs
				c.loop(40)
				c.check()
			}
			m.ok(rt.Unregister(p))
			m.awaitNo("graph")
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	if before, after := heapAfter(5), heapAfter(100); after-before > 512<<10 {
		m.Errorf("the heap grew by %d KiB", (after-before)>>10)
	}
}
