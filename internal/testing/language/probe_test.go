package language

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
	"github.com/gantry-go/gantry/kernel"
)

// A probe is a function from two numbers to a row of results, which a test calls
// both in Go and in a kernel. Probes share kernels, since each takes a while to build.
type (
	pair struct{ a, b int64 }
	row  [12]int64
)

//gantry:kernel
func probeIntegers(t kernel.Thread, which int, in []pair, out []row) {
	out[t.Global().X] = integers(which, in[t.Global().X].a, in[t.Global().X].b)
}

//gantry:kernel
func probeControl(t kernel.Thread, which int, in []pair, out []row) {
	out[t.Global().X] = control(which, in[t.Global().X].a, in[t.Global().X].b)
}

//gantry:kernel
func probeData(t kernel.Thread, which int, in []pair, out []row) {
	out[t.Global().X] = data(which, in[t.Global().X].a, in[t.Global().X].b)
}

//gantry:kernel
func probeBigValues(t kernel.Thread, _ int, in []pair, out []row) {
	out[t.Global().X] = bigValues(in[t.Global().X].a, in[t.Global().X].b)
}

//gantry:kernel
func probeCalls(t kernel.Thread, which int, in []pair, out []row) {
	out[t.Global().X] = calls(which, in[t.Global().X].a, in[t.Global().X].b)
}

//gantry:kernel
func probeSingles(t kernel.Thread, which int, in []pair, out []row) {
	out[t.Global().X] = singles(which, in[t.Global().X].a, in[t.Global().X].b)
}

//gantry:kernel
func probeDoubles(t kernel.Thread, which int, in []pair, out []row) {
	out[t.Global().X] = doubles(which, in[t.Global().X].a, in[t.Global().X].b)
}

func pairs() []pair {
	edges := []int64{
		0, 1, -1, 2, 3, 5, 7, 8, -8, 15, 16, 31, 32, 33, 63, 64, 65, 127, -128, 255, 256, 32767, -32768,
		math.MaxInt32, math.MinInt32, 1 << 32, 1<<32 + 1, math.MaxInt64, math.MinInt64,
	}
	var all []pair
	for _, a := range edges {
		for _, b := range edges {
			all = append(all, pair{a, b})
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		all = append(all, pair{int64(r.Uint64()) >> r.IntN(64), int64(r.Uint64()) >> r.IntN(64)})
	}
	return all
}

func TestKernelsMeanWhatGoMeans(t *testing.T) {
	const nextafter = 8 // the place of math.Nextafter in the row of packageMath
	sets := []struct {
		names  string
		inGo   func(which int, a, b int64) row
		launch func(*gantry.Stream, gantry.Grid, int, *gantry.Buffer[pair], *gantry.Buffer[row]) error
		needs  devimage.Features
	}{
		{integerProbes, integers, launchProbeIntegers, 0},
		{controlProbes, control, launchProbeControl, 0},
		{dataProbes, data, launchProbeData, 0},
		{"bigValues", func(_ int, a, b int64) row { return bigValues(a, b) }, launchProbeBigValues, 0},
		{callProbes, calls, launchProbeCalls, 0},
		{singleProbes, singles, launchProbeSingles, 0},
		{sequenceProbes, sequences, launchProbeSequences, 0},
		{numberProbes, numbers, launchProbeNumbers, 0},
		{doubleProbes, doubles, launchProbeDoubles, devimage.Float64},
	}
	inputs := pairs()
	onEachDevice(t, func(t *testing.T, d device) {
		in, out := upload(t, d, inputs), upload(t, d, make([]row, len(inputs)))
		slow := testdev.Is(d.DeviceInfo, testenv.Rusticl) || testdev.Lavapipe(d.DeviceInfo)
		for _, set := range sets {
			if set.names == "bigValues" && slow && os.Getenv("GANTRY_TEST_LONG") == "" {
				t.Log("llvmpipe takes a minute to build the copies of bigValues; set GANTRY_TEST_LONG to run it")
				continue
			}
			if set.names == dataProbes && slow && testenv.Sampled() {
				t.Log("llvmpipe is slow to build the data probes; they run with GANTRY_TEST_REQUIRE=go, and without -short")
				continue
			}
			for which, name := range strings.Fields(set.names) {
				t.Run(name, func(t *testing.T) {
					if !d.ran(t, set.needs, set.launch(d.Stream, gantry.Over(len(inputs)), which, in, out)) {
						return
					}
					for i, got := range download(t, d, out) {
						p := inputs[i]
						want := set.inGo(which, p.a, p.b)
						if name == "packageMath" && testdev.Lavapipe(d.DeviceInfo) && special[float64](p.a) == 0 {
							got[nextafter] = want[nextafter] // it is subnormal, and lavapipe flushes those of float64 too
						}
						if got != want {
							t.Fatalf("for %d and %d\n got %d\nwant %d", p.a, p.b, got, want)
						}
					}
				})
			}
		}
	})
}

// A device is a stream, and what its device can do.
type device struct {
	*gantry.Stream
	gantry.DeviceInfo
}

func onEachDevice(t *testing.T, f func(*testing.T, device)) {
	testdev.Each(t, func(t *testing.T, dev *gantry.Device) {
		s, err := dev.NewStream()
		must(t, err)
		f(t, device{s, dev.Info()})
	})
}

// ran reports whether a launch succeeded. It has to, unless the device lacks
// something that the kernel needs, and then it has to say what.
func (d device) ran(t *testing.T, needs devimage.Features, err error) bool {
	t.Helper()
	missing := needs &^ d.Features
	if missing == 0 {
		must(t, err)
	} else if !errors.Is(err, gantry.ErrNoImage) || !strings.Contains(err.Error(), missing.Names()[0]) {
		t.Fatalf("got %v, want an error that names %v", err, missing)
	}
	return missing == 0
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func upload[T any](t *testing.T, d device, src []T) *gantry.Buffer[T] {
	t.Helper()
	b, err := gantry.Upload(t.Context(), d.Stream, src)
	must(t, err)
	return b
}

func download[T any](t *testing.T, d device, b *gantry.Buffer[T]) []T {
	t.Helper()
	dst := make([]T, b.Len())
	must(t, b.Read(t.Context(), d.Stream, dst))
	return dst
}

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
