package frozen_test

import (
	"errors"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver/host"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/frozen/testdata/second"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
	"github.com/gantry-go/gantry/kernel"
)

// sides has a stream that runs the stored code, and one that runs the Go functions.
type sides struct{ stored, inGo *gantry.Stream }

// agree runs launch on both sides, each with a buffer of n zeros, and compares what they leave there.
func agree[T kernel.Number](t *testing.T, on sides, n int, tolerance float64, launch func(*gantry.Stream, *gantry.Buffer[T]) error) {
	t.Helper()
	run := func(s *gantry.Stream) []T {
		values := make([]T, n)
		out := upload(t, s, values)
		must(t, errors.Join(launch(s, out), out.Read(t.Context(), s, values)))
		return values
	}
	got, want := run(on.stored), run(on.inGo)
	for i := range want {
		if got[i] != want[i] && !(math.Abs(float64(got[i])/float64(want[i])-1) < tolerance) {
			t.Errorf("result %d of item %d is %v, and %v in Go", i%second.Width, i/second.Width, got[i], want[i])
		}
	}
}

func TestFormat3StillRuns(t *testing.T) {
	reference := testdev.Runtime(t, gantry.WithDrivers(host.New()), gantry.WithEnv(testenv.Settings("GANTRY_HOST_CODE=go")))
	inGo := expect.Value(expect.Value(reference.Device("host"))(t).NewStream())(t)
	testdev.Each(t, func(t *testing.T, dev *gantry.Device) {
		if info := dev.Info(); info.Driver == "opencl" && info.Kind == gantry.CPU && os.Getenv("GANTRY_TEST_LONG") == "" {
			t.Skip("it builds these kernels slowly; set GANTRY_TEST_LONG")
		}
		on := sides{expect.Value(dev.NewStream())(t), inGo}
		const items = 4
		grid, n, fractions := gantry.Over(items), items*second.Width, []float32{0.3, 0.72, 0.72, 0.05}

		agree(t, on, n, 0, func(s *gantry.Stream, out *gantry.Buffer[int64]) error {
			in := upload(t, s, []second.Pair{{A: 7, B: 7}, {A: -1 << 62, B: -2}, {A: 0x123456789abcdef, B: 300}, {A: -5, B: 2}})
			return second.LaunchIntegers(s, grid, 200, second.JobArg{In: in, Out: out})
		})
		agree(t, on, n, 1e-6, func(s *gantry.Stream, out *gantry.Buffer[float32]) error {
			return second.LaunchFloats(s, grid, upload(t, s, fractions), out)
		})
		if dev.Info().Features.Has(devimage.Float64) {
			agree(t, on, n, 1e-15, func(s *gantry.Stream, out *gantry.Buffer[float64]) error {
				return second.LaunchFloats(s, grid, upload(t, s, []float64{0.3, 0.72, 0.72, 0.05}), out)
			})
		}
		agree(t, on, n, 1e-6, func(s *gantry.Stream, out *gantry.Buffer[float32]) error {
			return second.LaunchHalves(s, grid, upload(t, s, fractions), out)
		})
		agree(t, on, 128*second.Width, 0, func(s *gantry.Stream, out *gantry.Buffer[int32]) error {
			in := make([]int32, 128)
			for i := range in {
				in[i] = int32(i*89%128 - 60)
			}
			return second.LaunchGroups(s, gantry.Over(len(in)), 70, upload(t, s, in), out)
		})
		agree(t, on, 15*14, 0, func(s *gantry.Stream, out *gantry.Buffer[float32]) error {
			in := make([]kernel.Float16, 15*40)
			for i := range in {
				in[i] = kernel.ToFloat16(float32(i*i%7 - 2))
			}
			return second.LaunchTiles(s, gantry.Over(32), upload(t, s, in), out)
		})

		s := on.stored
		ints, words, floats := upload(t, s, []int32{0, 255, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4}), upload(t, s, []uint32{99, 0}), upload(t, s, []float32{0, 0, 0})
		must(t, second.LaunchAtomics(s, grid, ints, words, floats)) // of -100, -63, -26 and 11
		holds(t, s, ints, []int32{-178, 240, 15, -100 ^ -63 ^ -26 ^ 11, -100, 11, 8, 0, 7, 8, 9, 10})
		holds(t, s, words, []uint32{11, 1<<32 - 26})
		holds(t, s, floats, []float32{-178, -100, 11})

		must(t, second.LaunchLookup(s, gantry.Over(2), upload(t, s, []int32{0, 4})))
		err := s.Sync(t.Context())
		if f, ok := errors.AsType[*gantry.FaultError](err); !ok || f.Line != 150 || !strings.Contains(f.Error(), "kernels.go:159") {
			t.Errorf("got %v, want a fault at kernels.go:150, called from line 159", err)
		}
	})
}

func TestFormat3StillRunsOnVulkan(t *testing.T) {
	if os.Getenv("GANTRY_TEST_LONG") == "" {
		t.Skip("lavapipe builds these kernels slowly; set GANTRY_TEST_LONG")
	}
	testdev.AgainOnVulkan(t, "TestFormat3StillRuns")
}
