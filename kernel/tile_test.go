package kernel_test

import (
	"slices"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/kernel"
)

// TestTilesHaveNoRaces has each operation follow each that it could race with. Package internal/testing/tiles
// checks the arithmetic, but is too slow for CI to run with the race detector.
func TestTilesHaveNoRaces(t *testing.T) {
	if testdev.OnlyVulkan() {
		t.Skip("this process has no host device")
	}
	const n, trips = 16, 2
	powers := func(t kernel.Thread, out, in []float32) {
		a, total := kernel.NewTile[float32](t, n, n), kernel.NewSums[float32](t, n, 1)
		for range trips {
			s := kernel.NewSums[float32](t, n, n)
			a.Load(kernel.Matrix[float32]{Data: in, Rows: n, Cols: n}, 0, 0)
			kernel.MulAdd(s, a, a)
			kernel.Convert(a, s, func(v float32) float32 { return v })
			kernel.MulAdd(s, a, a.T())
			total.Combine(s.RowSum(), func(v, w float32) float32 { return v + w })
		}
		kernel.Store(kernel.Matrix[float32]{Data: out, Rows: n, Cols: 1}, 0, 0, total, func(_, _ int, v float32, _ *float32) float32 { return v })
	}
	k := gantry.NewProgram(devimage.Go(devimage.GoKernel{Name: "powers", Group: [3]int{32}, Func: powers})).Kernel("powers")
	s := expect.Value(expect.Value(testdev.Runtime(t).Device("host"))(t).NewStream())(t)
	got := make([]float32, n)
	in := expect.Value(gantry.Upload(t.Context(), s, slices.Repeat([]float32{1}, n*n)))(t)
	out := expect.Value(gantry.Alloc[float32](s, n))(t)
	expect.OK(t, s.Launch(k, gantry.Over(32), out, in))
	expect.OK(t, out.Read(t.Context(), s, got))
	if want := slices.Repeat([]float32{trips * n * (n + n*n*n)}, n); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
