package levelzero_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/levelzero"
	"github.com/gantry-go/gantry/internal/testing/fakeze"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/kernel"
	"github.com/gantry-go/gantry/layer/leaks"
)

//go:generate go tool gantry gen

//gantry:kernel
func divide(t kernel.Thread, out []uint32, by float32) {
	i := t.Global().X
	out[i] = math.Float32bits(float32(i+1) / by)
}

// One device is asked to round correctly, and on the other the kernel has to.
func TestGoKernelsRoundAndFaultAsInGo(t *testing.T) {
	r := newRig(t)
	rt := r.runtime()
	for _, selector := range []string{"levelzero:0", "levelzero:1"} {
		s := r.stream(rt, selector)
		out := got(gantry.Alloc[uint32](s, 3))(r)
		r.must(launchDivide(s, gantry.Over(3).InGroups(1), out.Slice(1, 3), 3))
		if fault, ok := errors.AsType[*gantry.FaultError](s.Sync(t.Context())); !ok || fault.Kernel != "divide" {
			t.Errorf("%s: got %v, want the fault of the third item", selector, fault)
		}
		r.holds(s, out, 0, math.Float32bits(1.0/3), math.Float32bits(2.0/3))
	}
}

//gantry:kernel group=64
func tally(t kernel.Thread, total []float32, x float32) {
	part := kernel.Shared[float32](t)
	kernel.AtomicAdd(part, x)
	if t.Barrier(); t.Local().X == 0 {
		kernel.AtomicAdd(&total[0], *part)
	}
}

// A driver that lacks the extension must not be asked about it, and gets loops.
func TestFloatsAreAddedAsTheDeviceAllows(t *testing.T) {
	r := newRig(t)
	for plain := range 2 {
		r.Set(fakeze.NoExtensions, plain)
		rt := r.runtime()
		for i := range 2 {
			s := r.stream(rt, fmt.Sprint("levelzero:", i))
			total := got(gantry.Upload(t.Context(), s, []float32{1}))(r)
			r.Set(fakeze.FloatAdditions, 0)
			r.must(launchTally(s, gantry.Over(256), total, 0.5))
			r.holds(s, got(gantry.ViewAs[uint32](total))(r), math.Float32bits(129))
			if n := r.Get(fakeze.FloatAdditions); (n > 0) != (plain == 0) {
				t.Errorf("device %d got %d additions, where NoExtensions is %d", i, n, plain)
			}
		}
		r.must(rt.Close())
	}
}

// An announcer is a driver that calls a function as each launch reaches it.
type announcer struct {
	driver.Driver
	launching func()
}

func (a announcer) Start(env driver.Env) (*driver.Instance, error) {
	in, err := a.Driver.Start(env)
	if err != nil {
		return nil, err
	}
	open := in.Open
	in.Open = func(index int) (*driver.Device, error) {
		d, err := open(index)
		if err == nil {
			launch := d.Launch
			d.Launch = func(s driver.Stream, l *driver.Launch) error { a.launching(); return launch(s, l) }
		}
		return d, err
	}
	return in, nil
}

// The other goroutine's launch waits in the driver until the Lend is over, so it
// may hold nothing that the borrower's launch needs.
func TestABorrowerLaunchesGoWhileAnotherLaunchWaits(t *testing.T) {
	for name, layers := range map[string][]driver.Layer{"direct": nil, "layer": {leaks.New(io.Discard)}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			reached := make(chan struct{}, 2)
			ze := announcer{levelzero.New(), func() { reached <- struct{}{} }}
			s := r.stream(testdev.Runtime(r, append(r.options(), gantry.WithDrivers(ze), gantry.WithLayers(layers...))...), "")
			out := got(gantry.Alloc[uint32](s, 2))(r)
			one := gantry.Over(1).InGroups(1)

			results := make(chan error, 2)
			go func() {
				results <- s.Lend(func(gantry.Native) error {
					go func() { results <- launchDivide(s, one, out.Slice(0, 1), 2) }()
					<-reached
					return launchDivide(s, one, out.Slice(1, 2), 4)
				})
			}()
			r.eventually(func() bool { return len(results) == 2 })
			r.must(errors.Join(<-results, <-results))
			r.holds(s, out, math.Float32bits(0.5), math.Float32bits(0.25))
		})
	}
}
