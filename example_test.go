package gantry_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver/host"
	"github.com/gantry-go/gantry/kernel"
)

// A program holds the same kernels in several forms, and each device takes the
// one that suits it.
func Example() {
	program := gantry.NewProgram(
		devimage.OpenCLC(`kernel void scale(global float *x, float a, int n) {
			int i = get_global_id(0);
			if (i < n) x[i] *= a;
		}`),
		devimage.Go(devimage.GoKernel{Name: "scale", Func: func(t kernel.Thread, x []float32, a float32, _ int32) {
			x[t.Global().X] *= a
		}}),
	)

	rt, err := gantry.Open()
	check(err)
	defer rt.Close() // and all that is made below
	dev, err := rt.Device("host")
	check(err)
	s, err := dev.NewStream()
	check(err)

	ctx, values := context.Background(), []float32{1, 2, 3}
	x, err := gantry.Upload(ctx, s, values)
	check(err)
	check(s.Launch(program.Kernel("scale"), gantry.Over(x.Len()), x, float32(10), int32(x.Len())))
	check(x.Read(ctx, s, values))
	fmt.Println(values)
	// Output: [10 20 30]
}

// Work is recorded once, and replayed with one call.
func ExampleGraph() {
	s, done := hostStream()
	defer done()
	double := gantry.NewProgram(devimage.Go(devimage.GoKernel{Name: "double", Func: func(t kernel.Thread, x []int32) {
		x[t.Global().X] *= 2
	}})).Kernel("double")

	ctx, values := context.Background(), []int32{1, 3}
	x, err := gantry.Upload(ctx, s, values)
	check(err)
	g, err := s.Record(func(s *gantry.Stream) error { return s.Launch(double, gantry.Over(x.Len()), x) })
	check(err)
	for range 4 {
		check(s.Replay(g))
	}
	check(x.Read(ctx, s, values))
	fmt.Println(values)
	// Output: [16 48]
}

// Two streams run in any order, unless an event orders them.
func ExampleStream() {
	producer, done := hostStream()
	defer done()
	consumer, err := producer.Device().NewStream()
	check(err)

	x, err := gantry.Alloc[byte](producer, 3)
	check(err)
	check(x.Fill(producer, 'z'))
	filled, err := producer.Mark()
	check(err)

	text := make([]byte, x.Len())
	check(consumer.After(filled))
	check(x.Read(context.Background(), consumer, text))
	fmt.Printf("%s\n", text)
	// Output: zzz
}

func ExampleBuffer_Map() {
	s, done := hostStream()
	defer done()
	x, err := gantry.Alloc[int16](s, 5, gantry.Pinned())
	check(err)
	check(x.Slice(1, 4).Fill(s, 7))
	check(x.Map(context.Background(), s, func(values []int16) error {
		fmt.Println(values)
		return nil
	}))
	// Output: [0 7 7 7 0]
}

func ExampleBuffer() {
	s, done := hostStream()
	defer done()
	x, err := gantry.Alloc[int32](s, 4)
	check(err)
	defer x.Close()

	ctx, values := context.Background(), make([]int32, x.Len())
	check(x.Slice(0, 2).Write(ctx, s, []int32{1, 2}))
	check(gantry.Copy(s, x.Slice(3, 4), x.Slice(0, 1)))
	check(x.Read(ctx, s, values))
	fmt.Println(values)
	// Output: [1 2 0 1]
}

// Two events time the work between them, on the device's own clock.
func ExampleEvent() {
	s, done := hostStream()
	defer done()
	x, err := gantry.Alloc[float32](s, 1<<16)
	check(err)

	start, err := s.Mark()
	check(err)
	defer start.Close()
	check(x.Fill(s, 1))
	end, err := s.Mark()
	check(err)
	defer end.Close()

	check(end.Wait(context.Background()))
	took, err := end.Since(start)
	check(err)
	fmt.Println(took >= 0)
	// Output: true
}

func ExampleGrid() {
	s, done := hostStream()
	defer done()
	table := gantry.NewProgram(devimage.Go(devimage.GoKernel{Name: "table", Func: func(t kernel.Thread, out []int) {
		at := t.Global()
		out[at.Y*t.Size().X+at.X] = 10*at.Y + at.X
	}})).Kernel("table")

	values := make([]int, 3*2)
	out, err := gantry.Alloc[int](s, len(values))
	check(err)
	check(s.Launch(table, gantry.Over(3, 2), out))
	check(out.Read(context.Background(), s, values))
	fmt.Println(values)
	// Output: [0 1 2 10 11 12]
}

// What would panic in Go is an error of the next wait, and the stream goes on.
func ExampleFaultError() {
	s, done := hostStream()
	defer done()
	zero := gantry.NewProgram(devimage.Go(devimage.GoKernel{Name: "zero", Func: func(t kernel.Thread, x []int32) {
		x[t.Global().X] = 0
	}})).Kernel("zero")
	x, err := gantry.Alloc[int32](s, 4)
	check(err)

	ctx := context.Background()
	check(s.Launch(zero, gantry.Over(x.Len()+1), x))
	if fault, ok := errors.AsType[*gantry.FaultError](s.Sync(ctx)); ok {
		fmt.Println(fault.Kernel, "failed")
	}
	fmt.Println(s.Sync(ctx))
	// Output:
	// zero failed
	// <nil>
}

// Loading at start-up finds a program that does not fit before its first launch.
func ExampleDevice_Load() {
	s, done := hostStream()
	defer done()
	program := gantry.NewProgram(devimage.OpenCLC(`kernel void zero(global int *x) { x[get_global_id(0)] = 0; }`))

	err := s.Device().Load(context.Background(), program)
	if build, ok := errors.AsType[*gantry.BuildError](err); ok {
		fmt.Println("the compiler says:", build.Log)
	} else if errors.Is(err, gantry.ErrNoImage) {
		fmt.Println("nothing for", s.Device().Info().Driver)
	}
	// Output: nothing for host
}

// One part of a program registers kernels, and another finds them by name.
func ExampleProgram() {
	rt, err := gantry.Open()
	check(err)
	defer rt.Close()
	program := gantry.NewProgram(devimage.OpenCLC(`kernel void zero(global int *x) { x[get_global_id(0)] = 0; }`))

	check(rt.Register(program))
	k, err := rt.Kernel("zero")
	check(err)
	fmt.Println(k.Name())

	check(rt.Unregister(program))
	_, err = rt.Kernel("zero")
	fmt.Println(errors.Is(err, gantry.ErrNoKernel))
	// Output:
	// zero
	// true
}

// A kernel is only a name in a program, so it can be made before any runtime.
func ExampleKernel() {
	negate := gantry.NewProgram(devimage.Go(devimage.GoKernel{Name: "negate", Func: func(t kernel.Thread, x []int32) {
		x[t.Global().X] *= -1
	}})).Kernel("negate")

	s, done := hostStream()
	defer done()
	x, err := gantry.Alloc[float32](s, 4)
	check(err)
	fmt.Println(s.Launch(negate, gantry.Over(x.Len()), x))
	// Output:
	// gantry: launch negate on host: argument 1: the kernel takes a buffer with integer elements of 4 bytes, and was given a buffer of float32
}

// Each part of a program takes a handle of its own, and one Close frees what
// that part made.
func ExampleDevice() {
	rt, err := gantry.Open()
	check(err)
	defer rt.Close()
	kept, err := rt.Device("host")
	check(err)
	request, err := rt.Device("host")
	check(err)
	fmt.Println(request.Info().Kind == gantry.CPU)

	s, err := request.NewStream()
	check(err)
	x, err := gantry.Alloc[byte](s, 1<<10)
	check(err)
	check(request.Close())
	fmt.Println(errors.Is(x.Fill(s, 1), gantry.ErrClosed))

	_, err = kept.NewStream()
	fmt.Println(err)
	// Output:
	// true
	// true
	// <nil>
}

// A library that must not depend on the process's environment brings its own
// drivers and settings.
func ExampleOption() {
	settings := map[string]string{"GANTRY_DEVICE": "host"}
	rt, err := gantry.Open(
		gantry.WithDrivers(host.New()),
		gantry.WithEnv(func(name string) (string, bool) {
			value, ok := settings[name]
			return value, ok
		}),
	)
	check(err)
	defer rt.Close()
	dev, err := rt.Device("")
	check(err)
	fmt.Println(dev.Info().Selector)
	// Output: host
}

func ExampleRuntime() {
	rt, err := gantry.Open()
	check(err)
	defer rt.Close()

	infos, err := rt.Devices()
	check(err)
	for _, info := range infos {
		fmt.Println(info.Selector, info.Name)
	}
	for _, status := range rt.Drivers() {
		if status.Err != nil {
			fmt.Println("skipped", status.Driver, status.Library, status.Err)
		}
	}
}

func ExampleRuntime_Shutdown() {
	rt, err := gantry.Open()
	check(err)

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := rt.Shutdown(ctx); errors.Is(err, context.DeadlineExceeded) {
		check(rt.Flush()) // a kernel is still running; save the traces before exiting
	}
	_, err = rt.Device("")
	fmt.Println(errors.Is(err, gantry.ErrClosed))
	// Output: true
}

func hostStream() (s *gantry.Stream, done func()) {
	rt, err := gantry.Open()
	check(err)
	dev, err := rt.Device("host")
	check(err)
	s, err = dev.NewStream()
	check(err)
	return s, func() { check(rt.Close()) }
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
