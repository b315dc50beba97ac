package kerneltest_test

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/kernel"
	"github.com/gantry-go/gantry/kernel/kerneltest"
	"github.com/gantry-go/gantry/layer/count"
)

//gantry:kernel
func saxpy(t kernel.Thread, a float32, x, y []float32) {
	i := t.Global().X
	y[i] += a * x[i]
}

func TestEachRunsOnEveryDeviceFromTheSameInput(t *testing.T) {
	var want, ran []string
	infos, err := testdev.Runtime(t).Devices()
	if err != nil {
		t.Fatal(err)
	}
	for _, info := range infos {
		want = append(want, info.Selector)
	}
	t.Setenv("GANTRY_DEVICE", "")
	x, y := []float32{1, 2, 3}, []float32{4, 5, 6}
	kerneltest.Each(t, func(t *testing.T, d *kerneltest.Device) {
		ran = append(ran, d.Stream.Device().Info().Selector)
		d.Wait(launchSaxpy(d.Stream, gantry.Over(3), 2, kerneltest.Buffer(d, x), kerneltest.Buffer(d, y)))
		d.Wait(launchSaxpy(d.Stream, gantry.Over(3), 1, kerneltest.Buffer(d, y), kerneltest.Buffer(d, y)))
		if !slices.Equal(y, []float32{12, 18, 24}) {
			t.Errorf("y is %v", y)
		}
	})
	if !slices.Equal(ran, want) || !slices.Equal(y, []float32{4, 5, 6}) {
		t.Errorf("ran on %v of %v, and left %v", ran, want, y)
	}
}

func TestEachRuntimeGetsTheOptions(t *testing.T) {
	t.Setenv("GANTRY_DEVICE", "host")
	counter := count.New(io.Discard)
	kerneltest.Each(t, func(_ *testing.T, d *kerneltest.Device) {
		x := kerneltest.Buffer(d, []float32{1})
		d.Wait(launchSaxpy(d.Stream, gantry.Over(1), 2, x, x))
	}, kerneltest.Runtime(gantry.WithLayers(counter)))
	if seen := counter.Snapshot().Devices; len(seen) != 1 || seen[0].Kernels["saxpy"].Launches != 1 {
		t.Errorf("the layer saw %+v", seen)
	}
}

func TestTheVariableNarrowsTheDevicesAndSoDoFeatures(t *testing.T) {
	t.Setenv("GANTRY_DEVICE", "HOST")
	runs := 0
	kerneltest.Each(t, func(*testing.T, *kerneltest.Device) { runs++ }, kerneltest.Needs(devimage.Float64), nil)
	kerneltest.Each(t, func(*testing.T, *kerneltest.Device) { runs += 10 }, kerneltest.Needs(1<<31))
	if runs != 1 {
		t.Errorf("the count is %d", runs)
	}
}

func TestCompareAcceptsDevicesThatAgree(t *testing.T) {
	x, y := []float32{0.1, 0.2, 0.3}, []float32{4, 5, 6}
	kerneltest.Compare(t, func(d *kerneltest.Device) error {
		return launchSaxpy(d.Stream, gantry.Over(3), 0.7, kerneltest.Buffer(d, x), kerneltest.Buffer(d, y))
	}, kerneltest.Tolerance(1e-6))
}

// mistakes are tests that must fail, and what they must say.
var mistakes = map[string]struct {
	says string
	test func(*testing.T)
}{
	"difference": {"[1] is 3, and the Go function gives 2", func(t *testing.T) {
		a := float32(1)
		kerneltest.Compare(t, func(d *kerneltest.Device) error {
			a++
			return launchSaxpy(d.Stream, gantry.Over(2), a, kerneltest.Buffer(d, []float32{0, 1}), kerneltest.Buffer(d, []float32{0, 0}))
		})
	}},
	"unwaited": {"index out of range", func(t *testing.T) {
		kerneltest.Each(t, func(_ *testing.T, d *kerneltest.Device) {
			x := kerneltest.Buffer(d, []float32{1})
			_ = launchSaxpy(d.Stream, gantry.Over(2), 1, x, x)
		})
	}},
	"refused": {"the buffer is nil", func(t *testing.T) {
		kerneltest.Compare(t, func(d *kerneltest.Device) error { return launchSaxpy(d.Stream, gantry.Over(1), 1, nil, nil) })
	}},
	"nothing": {"nothing to compare", func(t *testing.T) {
		kerneltest.Compare(t, func(*kerneltest.Device) error { return nil })
	}},
	"overlap": {"overlaps the one given to Buffer at kerneltest_test.go:", func(t *testing.T) {
		kerneltest.Each(t, func(_ *testing.T, d *kerneltest.Device) {
			x := make([]int32, 4)
			kerneltest.Buffer(d, x[:3])
			kerneltest.Buffer(d, x[2:])
		})
	}},
	"tolerance": {"negative", func(t *testing.T) { kerneltest.Compare(t, nil, kerneltest.Tolerance(-1)) }},
}

func TestMistakesFailTheTestAndSayWhy(t *testing.T) {
	const variable = "KERNELTEST_MISTAKE"
	if name := os.Getenv(variable); name != "" {
		mistakes[name].test(t)
		return
	}
	for name, m := range mistakes {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), variable+"="+name, "GANTRY_DEVICE=host")
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), m.says) || strings.Contains(string(out), "panic:") {
			t.Errorf("%s: want a failure that says %q, got %v:\n%s", name, m.says, err, out)
		}
	}
}
