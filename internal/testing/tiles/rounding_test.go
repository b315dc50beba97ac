package tiles

import (
	"math"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
	"github.com/gantry-go/gantry/kernel"
)

// TestTensorCoresRoundWithinTheBound logs how much of the bound in docs/tiles.md they use.
func TestTensorCoresRoundWithinTheBound(t *testing.T) {
	for _, setting := range []string{"GANTRY_WGMMA=0", "GANTRY_WGMMA=1"} {
		t.Run(setting, func(t *testing.T) {
			r := newRig(t, testdev.Open(t, testenv.CUDA, gantry.WithEnv(testenv.Settings(setting))))
			checkRounding(r, broad{}, kernel.ToFloat16, 0, launchPipelined[kernel.Float16, float32, broad])
			checkRounding(r, crossed{}, kernel.ToBFloat16, 0, launchPipelined[kernel.BFloat16, float32, crossed])
			checkRounding(r, crossed{}, number[kernel.TFloat32], 0x1p-9, launchPipelined[kernel.TFloat32, float32, crossed])
		})
	}
}

// checkRounding has positive factors, so that errors which go one way add up. In each row and column
// they are smaller than the first by some power of two, so that some sums lose all their later products.
func checkRounding[T kernel.Element](r rig, f form, from func(float32) T, shortening float64,
	launch func(*gantry.Stream, gantry.Grid, MatrixArg[float32], MatrixArg[T], MatrixArg[T], int) error,
) {
	m, n, _ := f.sides()
	ta, tb := f.transposed()
	factor := func(outer, depth int, alongRows bool) (MatrixArg[T], []float64) {
		arg, data, values := MatrixArg[T]{Rows: outer, Cols: depth}, make([]T, outer*depth), make([]float64, outer*depth)
		if !alongRows {
			arg.Rows, arg.Cols = depth, outer
		}
		for i := range values {
			o, k, at := i/depth, i%depth, i
			if !alongRows {
				at = k*outer + o
			}
			data[at] = from(float32(math.Ldexp(1+r.Float64()*r.Float64(), -o%15*min(k, 1))))
			values[i] = kernel.Widen[float64](data[at])
		}
		var err error
		arg.Data, err = gantry.Upload(r.Context(), r.s, data)
		expect.OK(r, err)
		return arg, values
	}
	worst := 0.0
	for _, depth := range []int{1, 2, 3, 16, 17, 64, 1024} {
		a, as := factor(m, depth, !ta)
		b, bs := factor(n, depth, tb)
		got := make([]float32, m*n)
		c, err := gantry.Upload(r.Context(), r.s, got)
		expect.OK(r, err)
		expect.OK(r, launch(r.s, gantry.Over(16, 8), MatrixArg[float32]{Data: c, Rows: m, Cols: n}, a, b, depth))
		expect.OK(r, c.Read(r.Context(), r.s, got))
		for i, sum := range got {
			exact := 0.0
			for k := range depth {
				exact += as[i/n*depth+k] * bs[i%n*depth+k]
			}
			worst = max(worst, math.Abs(float64(sum)-exact)/exact/(float64(depth)*0x1p-22+shortening))
		}
	}
	if r.Logf("%T uses %.2f of the bound", *new(T), worst); !(worst <= 1) {
		r.Fail()
	}
}
