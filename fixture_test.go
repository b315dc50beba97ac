package gantry_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/fakedriver"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// patience only turns a hang into a failure. No test passes by being quick.
const patience = 30 * time.Second

var errInjected = errors.New("FAKE_INJECTED_ERROR")

type buffer = gantry.Buffer[uint32]

// A fixture is a runtime on the fake driver, with a device and a stream. The
// driver checks every lifetime, so each test also shows that nothing is
// destroyed early, twice or never.
type fixture struct {
	*testing.T
	fake    *fakedriver.Driver
	rt      *gantry.Runtime
	dev     *gantry.Device
	s       *gantry.Stream
	program *gantry.Program
}

func fakeProgram() *gantry.Program {
	return gantry.NewProgram(fakedriver.Image("step", "stall", "fault", "idle"))
}

// flavours are drivers whose optional calls send the runtime down different paths.
func flavours() map[string]fakedriver.Config {
	return map[string]fakedriver.Config{
		"bare":    {Edit: func(d *driver.Device) { d.Idle = nil }},
		"polled":  {Capture: true, SlowFree: true, HostMemory: true},
		"watched": {Watch: true},
	}
}

func eachFlavour(t *testing.T, test func(*fixture)) {
	for name, config := range flavours() {
		t.Run(name, func(t *testing.T) { test(setUp(t, config)) })
	}
}

func twoGPUs() []driver.DeviceInfo {
	return []driver.DeviceInfo{fakedriver.Info("First", driver.GPU), fakedriver.Info("Second", driver.GPU)}
}

// open opens a runtime that reads no settings, and closes it when the test ends.
func open(t *testing.T, opts ...gantry.Option) *gantry.Runtime {
	t.Helper()
	rt, err := gantry.Open(append([]gantry.Option{settings()}, opts...)...)
	must(t, err)
	t.Cleanup(func() {
		if err := shutdown(rt); err != nil && !errors.Is(err, errInjected) {
			t.Error(err)
		}
	})
	return rt
}

// settings turns the memory pool off unless the pairs say otherwise, so that the
// driver sees each buffer come and go.
func settings(pairs ...string) gantry.Option {
	return gantry.WithEnv(testenv.Settings(append([]string{"GANTRY_POOL_SIZE=0"}, pairs...)...))
}

// eachSetup runs a test for each flavour, with the pool off, on, below a layer
// that watches, and below one that has it take only idle memory.
func eachSetup(t *testing.T, test func(*testing.T, fakedriver.Config, ...gantry.Option)) {
	for name, config := range flavours() {
		t.Run(name, func(t *testing.T) { test(t, config, settings()) })
		t.Run(name+",pool", func(t *testing.T) { test(t, config, pooled()) })
		t.Run(name+",pool,hook", func(t *testing.T) { test(t, config, pooled(), idleHook()) })
		t.Run(name+",pool,layer", func(t *testing.T) { test(t, config, pooled(), idleLayer()) })
	}
}

func pooled() gantry.Option { return settings("GANTRY_POOL_SIZE=") }

func idleHook() gantry.Option {
	return gantry.WithLayers(hooked(func(*driver.Call) (func(error), error) { return nil, nil }, func(_, _ *driver.Device) {}))
}

func idleLayer() gantry.Option {
	return gantry.WithLayers(overlay("idle", driver.Overlay{Device: func(_ driver.DeviceInfo, next *driver.Device) *driver.Device {
		return &driver.Device{Free: func(b driver.Buffer) error { return next.Free(b) }}
	}}))
}

func shutdown(rt *gantry.Runtime) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return rt.Shutdown(ctx)
}

func setUp(t *testing.T, config fakedriver.Config, opts ...gantry.Option) *fixture {
	t.Helper()
	return setUpOn(t, fakedriver.New(t, config), opts...)
}

func setUpOn(t *testing.T, fake *fakedriver.Driver, opts ...gantry.Option) *fixture {
	t.Helper()
	f := fixture{T: t, fake: fake, program: fakeProgram()}
	f.rt = open(t, append([]gantry.Option{gantry.WithDrivers(fake)}, opts...)...)
	t.Cleanup(fake.Resume)
	return f.device(fake.Name())
}

func plain(t *testing.T) *fixture {
	t.Helper()
	return setUp(t, fakedriver.Config{})
}

// device returns a fixture with another device handle.
func (f fixture) device(selector string) *fixture {
	f.Helper()
	return f.on(made[*gantry.Device](f.T)(f.rt.Device(selector)))
}

// on returns a fixture with a new stream on dev.
func (f fixture) on(dev *gantry.Device) *fixture {
	f.Helper()
	f.dev, f.s = dev, made[*gantry.Stream](f.T)(dev.NewStream())
	return &f
}

func (f *fixture) fork() *fixture { return f.on(f.dev) }

// made checks a constructor's result, and keeps it from the garbage collector.
func made[T any](t *testing.T) func(T, error) T {
	return func(v T, err error) T {
		t.Helper()
		must(t, err)
		t.Cleanup(func() { runtime.KeepAlive(v) })
		return v
	}
}

func (f *fixture) alloc(n int, opts ...gantry.AllocOption) *buffer {
	f.Helper()
	return made[*buffer](f.T)(gantry.Alloc[uint32](f.s, n, opts...))
}

func (f *fixture) upload(v ...uint32) *buffer {
	f.Helper()
	return made[*buffer](f.T)(gantry.Upload(f.Context(), f.s, v))
}

func (f *fixture) mark() *gantry.Event {
	f.Helper()
	return made[*gantry.Event](f.T)(f.s.Mark())
}

func (f *fixture) record(body func(*gantry.Stream) error) *gantry.Graph {
	f.Helper()
	return made[*gantry.Graph](f.T)(f.s.Record(body))
}

func (f *fixture) launch(kernel string, args ...any) error {
	return f.s.Launch(f.program.Kernel(kernel), gantry.Over(1), args...)
}

// step queues v[i] = 3*v[i] + k.
func (f *fixture) step(s *gantry.Stream, v *buffer, k uint32) error {
	return s.Launch(f.program.Kernel("step"), gantry.Over(max(v.Len(), 1)), v, k)
}

// stall holds the stream, and uses the arguments, until f.fake.Resume.
func (f *fixture) stall(args ...any) {
	f.Helper()
	must(f.T, f.launch("stall", args...))
}

func (f *fixture) sync() {
	f.Helper()
	must(f.T, f.s.Sync(f.Context()))
}

func (f *fixture) close(all ...io.Closer) {
	f.Helper()
	for _, c := range all {
		must(f.T, result(f.T, spawn(c.Close)))
	}
}

func (f *fixture) holds(b *buffer, want ...uint32) {
	f.Helper()
	got := make([]uint32, b.Len())
	must(f.T, b.Read(f.Context(), f.s, got))
	same(f.T, got, want)
}

// usable checks that the stream still computes.
func (f *fixture) usable() {
	f.Helper()
	v := f.upload(1, 2)
	must(f.T, f.step(f.s, v, 1))
	f.holds(v, 4, 7)
	f.close(v)
}

// stays checks that the driver has n objects of a kind, even after a pause.
func (f *fixture) stays(kind fakedriver.Kind, n int) {
	f.Helper()
	pause()
	equal(f.T, "live objects of kind "+string(kind), f.fake.Live(kind), n)
}

// becomes waits until the driver has n objects of a kind.
func (f *fixture) becomes(kind fakedriver.Kind, n int) {
	f.Helper()
	eventually(f.T, "the right number of objects of kind "+string(kind), func() bool { return f.fake.Live(kind) == n })
}

var must, is, names = expect.OK, expect.Is, expect.Names

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func same[T comparable](t *testing.T, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got[:min(len(got), 40)], want[:min(len(want), 40)])
	}
}

// errOf drops a constructor's result.
func errOf[T any](_ T, err error) error { return err }

// pause gives a wrong action time to happen. Too short a pause can only let a
// test pass.
func pause() { time.Sleep(5 * time.Millisecond) }

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for limit := time.Now().Add(patience); !happened(); time.Sleep(200 * time.Microsecond) {
		if time.Now().After(limit) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func spawn(f func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	return done
}

func result[T any](t *testing.T, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(patience):
		t.Fatal("the call hangs")
	}
	return v
}

func stillWaits(t *testing.T, done <-chan error) {
	t.Helper()
	pause()
	select {
	case err := <-done:
		t.Fatalf("the call returned %v, but had to wait", err)
	default:
	}
}

// soon returns a context that ends while its user waits for something stalled.
// Its time runs from when the wait begins, so even a slow call gets that far.
func soon(t *testing.T) context.Context {
	return &fuse{Context: context.WithoutCancel(t.Context()), done: make(chan struct{})}
}

// A fuse is a context that expires shortly after the first call of Done.
type fuse struct {
	context.Context
	lit  sync.Once
	done chan struct{}
}

func (*fuse) Deadline() (time.Time, bool) { return time.Now().Add(patience), true }

func (f *fuse) Done() <-chan struct{} {
	f.lit.Do(func() { time.AfterFunc(3*time.Millisecond, func() { close(f.done) }) })
	return f.done
}

func (f *fuse) Err() error {
	select {
	case <-f.done:
		return context.DeadlineExceeded
	default:
		return nil
	}
}

func cancelled(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}

// recovered returns what f panics with.
func recovered(f func()) (p any) {
	defer func() { p = recover() }()
	f()
	return nil
}

// cut returns n, or a tenth of it under -short.
func cut(n int) int {
	if testenv.Sampled() {
		return n / 10
	}
	return n
}

// A diary lists what happened, in order.
type diary struct {
	mu      sync.Mutex
	entries []string
}

func (d *diary) note(entry string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.entries = append(d.entries, entry)
}

func (d *diary) read() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.entries)
}

// follow notes the driver's calls of the given names.
func (d *diary) follow(fake *fakedriver.Driver, ops ...string) {
	for _, op := range ops {
		fake.On(op, func(fakedriver.Call) error { d.note(fake.Name() + "." + op); return nil })
	}
}

// A testLayer is a driver.Layer made of a function.
type testLayer struct {
	name  string
	start func(driver.Env) (*driver.Overlay, error)
}

func (l testLayer) Name() string                                  { return l.name }
func (l testLayer) Start(env driver.Env) (*driver.Overlay, error) { return l.start(env) }

func overlay(name string, o driver.Overlay) driver.Layer {
	return testLayer{name, func(driver.Env) (*driver.Overlay, error) { return &o, nil }}
}
