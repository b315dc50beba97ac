package algo_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/algo"
	"github.com/gantry-go/gantry/internal/autotune"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/work"
	"github.com/gantry-go/gantry/kernel"
)

// eachProduct runs f on the host in its own form, and in a GPU's on a simulator that has tensor
// cores. A real GPU runs it too, and with GANTRY_TEST_LONG every device does.
func eachProduct(t *testing.T, f func(*rig)) {
	testdev.EachReal(t, func(t *testing.T, dev *gantry.Device) {
		if info := dev.Info(); info.Kind == gantry.CPU && info.Driver != "host" && !long {
			t.Skip("it builds kernels slowly; set GANTRY_TEST_LONG")
		}
		f(newRig(t, dev))
	})
	if !work.RaceEnabled {
		t.Run("sm_80", func(t *testing.T) {
			algo.UseRoomyTiles(t)
			f(newRig(t, testdev.Simulator(t, "sm_80")))
		})
	}
}

// An operand has small integers, whose sums are exact, also between its rows.
type operand[T any] struct {
	algo.Matrix[T]
	values     []float64
	transposed bool
}

func newOperand[T any](r *rig, rows, cols, batch int, transposed bool, from func(float64) T) operand[T] {
	if transposed {
		rows, cols = cols, rows
	}
	m := algo.Matrix[T]{Rows: rows, Cols: cols, Stride: []int{cols, cols + 1, (cols + 15) &^ 15}[r.IntN(3)], Batch: batch}
	values, data := make([]float64, batch*rows*m.Stride), make([]T, batch*rows*m.Stride)
	for i := range values {
		values[i] = float64(r.IntN(5) - 2)
		data[i] = from(values[i])
	}
	if m.Data = up(r, data); transposed {
		m = m.T()
	}
	return operand[T]{m, values, transposed}
}

func (o operand[T]) at(which, row, col int) *float64 {
	if o.transposed {
		row, col = col, row
	}
	return &o.values[(which%o.Batch*o.Rows+row)*o.Stride+col]
}

type sizes struct {
	m, n, k, batch int
	ta, tb         bool
}

func checkProduct[D, T any](r *rig, z sizes, to func(float64) D, from func(float64) T, finish func(sum, old float64, row, col int) float64,
	multiply func(c algo.Matrix[D], a, b algo.Matrix[T]) error,
) {
	r.Helper()
	a, b := newOperand(r, z.m, z.k, z.batch, z.ta, from), newOperand(r, z.k, z.n, []int{1, z.batch}[z.k%2], z.tb, from)
	c := newOperand(r, z.m, z.n, z.batch, false, to)
	r.ok(multiply(c.Matrix, a.Matrix, b.Matrix))
	for i := range z.batch * z.m * z.n {
		which, row, col, sum := i/z.n/z.m, i/z.n%z.m, i%z.n, 0.0
		for k := range z.k {
			sum += *a.at(which, row, k) * *b.at(which, k, col)
		}
		*c.at(which, row, col) = finish(sum, *c.at(which, row, col), row, col)
	}
	var want []D
	for _, v := range c.values {
		want = append(want, to(v))
	}
	holds(r, "c", c.Data, want)
}

func exactly[T algo.Number](x float64) T       { return T(x) }
func toFloat16(x float64) kernel.Float16       { return kernel.ToFloat16(float32(x)) }
func toBFloat16(x float64) kernel.BFloat16     { return kernel.ToBFloat16(float32(x)) }
func axpby(sum, old float64, _, _ int) float64 { return 2*sum + 3*old }

func checkReals[T algo.MatMulElement](r *rig, from func(float64) T, all ...sizes) {
	r.Helper()
	for _, z := range all {
		if !lacks[T](r) {
			checkProduct(r, z, from, from, axpby, func(c, a, b algo.Matrix[T]) error { return algo.MatMul(r.s, c, a, b, 2, 3) })
		}
	}
}

func TestMatMulIsThatOfALoop(t *testing.T) {
	eachProduct(t, func(r *rig) {
		checkReals(r, toFloat16, sizes{129, 70, 67, 1, false, false}, sizes{2, 3, 0, 2, false, false}, sizes{0, 3, 4, 1, false, false},
			sizes{19, 1, 70, 2, false, false}, sizes{19, 1, 33, 2, true, true}, sizes{1, 19, 33, 1, true, false}, sizes{1, 9, 70, 3, false, true})
		checkReals(r, toBFloat16, sizes{580, 9, 5, 1, true, true}, sizes{9, 70, 5, 2, true, true})
		checkReals(r, exactly[float64], sizes{5, 33, 18, 2, true, false})
		checkProduct(r, sizes{17, 9, 70, 2, false, true}, exactly[int32], exactly[int8], axpby, func(c algo.Matrix[int32], a, b algo.Matrix[int8]) error {
			return algo.MatMulInt8(r.s, c, a, b, 2, 3)
		})
		for i := 0; i < 8 && (long || r.info.Kind != gantry.CPU); i++ {
			z := sizes{150, 130, 45, 1, i&1 != 0, i&2 != 0}
			if z.n = []int{130, 40}[i/4]; !testdev.Simulated(r.info) {
				z.batch = 40
			}
			checkReals(r, toFloat16, z)
			checkReals(r, exactly[float32], z)
		}
	})
}

func TestEachSizeOfTileGivesTheSameProduct(t *testing.T) {
	check := func(r *rig) {
		for side, z := range []sizes{{70, 64, 70, 2, true, false}, {128, 128, 33, 1, false, true}, {128, 256, 65, 1, false, false}} {
			checkProduct(r, z, toFloat16, toFloat16, axpby, func(c, a, b algo.Matrix[kernel.Float16]) error {
				return errors.Join(algo.TuneMatMul(autotune.Force(r.Context(), side), r.s, c, a, b), algo.MatMul(r.s, c, a, b, 2, 3))
			})
			if z.k += 100; long {
				checkProduct(r, z, exactly[float32], exactly[float32], axpby, func(c, a, b algo.Matrix[float32]) error {
					return errors.Join(algo.TuneMatMul(autotune.Force(r.Context(), side), r.s, c, a, b), algo.MatMul(r.s, c, a, b, 2, 3))
				})
			}
		}
	}
	eachProduct(t, check)
	if long && !work.RaceEnabled {
		t.Run("sm_90a", func(t *testing.T) {
			algo.UseRoomyTiles(t)
			check(newRig(t, testdev.Simulator(t, "sm_90a")))
		})
	}
}

func TestDeepAndThinProductsAreThoseOfALoop(t *testing.T) {
	eachProduct(t, func(r *rig) {
		checkReals(r, exactly[float32], sizes{3, 5, 263, 2, false, false}, sizes{1, 3, 272, 1, false, true})
		checkReals(r, toFloat16, sizes{9, 1, 528, 2, false, true})
	})
}

// shifted adds to the elements that are not negative something of their place.
type shifted struct{ By float32 }

func (s shifted) Finish(row, col int, sum float32, old *int16) int16 {
	return int16(max(sum, 0)+s.By) + *old + int16(row-2*col)
}

func TestMatMulWithAnEpilogueOfOnesOwn(t *testing.T) {
	eachProduct(t, func(r *rig) {
		finish := func(sum, old float64, row, col int) float64 { return max(sum, 0) + 7 + old + float64(row-2*col) }
		checkProduct(r, sizes{70, 9, 20, 1, false, false}, exactly[int16], toFloat16, finish, func(c algo.Matrix[int16], a, b algo.Matrix[kernel.Float16]) error {
			return algo.MatMulWith(r.s, c, a, b, shifted{7})
		})
		short := func(x float64) kernel.TFloat32 { return kernel.TFloat32(x) }
		checkProduct(r, sizes{64, 64, 20, 1, false, true}, exactly[int16], short, finish, func(c algo.Matrix[int16], a, b algo.Matrix[kernel.TFloat32]) error {
			return algo.MatMulWith(r.s, c, a, b, shifted{7})
		})
	})
}

func TestMatMulRefusesWhatDoesNotFit(t *testing.T) {
	r := onHost(t)
	type matrix = algo.Matrix[float32]
	nans := slices.Repeat([]float32{float32(math.NaN())}, 12)
	in, out := up(r, slices.Repeat([]float32{1}, 12)), up(r, nans)
	a, c := matrix{Data: in, Rows: 2, Cols: 3}, matrix{Data: out, Rows: 2, Cols: 2}
	for _, bad := range []struct {
		c, a matrix
		want string
	}{
		{c, a.T(), "a is 3x2 and b is 3x2"},
		{c.T(), a, "c is transposed"},
		{matrix{Data: in, Rows: 2, Cols: 2}, a, "c and a overlap"},
		{matrix{Rows: 2, Cols: 2}, a, "c: "},
		{matrix{Data: out, Rows: 2, Cols: 2, Batch: 2, BatchStride: 3}, a, "matrices of c overlap"},
		{matrix{Data: out, Rows: 2, Cols: 2, Batch: 4}, a, "c has 12 elements, and needs 16"},
		{c, matrix{Data: in, Rows: 2, Cols: 3, Batch: 2}, "a has 2 matrices, and c has 1"},
		{c, matrix{Data: in, Rows: 2, Cols: 3, Stride: 2}, "stride below"},
		{c, matrix{Data: in, Rows: -2, Cols: 3}, "negative"},
		{c, matrix{Data: in, Rows: 2, Cols: 3, Stride: math.MaxInt}, "a has 12 elements"},
	} {
		for _, err := range []error{algo.MatMul(r.s, bad.c, bad.a, a.T(), 1, 0), algo.TuneMatMul(r.Context(), r.s, bad.c, bad.a, a.T())} {
			if err == nil || !strings.Contains(err.Error(), bad.want) {
				t.Errorf("got %v, want %q", err, bad.want)
			}
		}
	}
	holds(r, "c after the errors", out, nans)
	r.ok(algo.MatMul(r.s, matrix{Data: out, Rows: 2, Cols: 2, Stride: 6, Batch: 3, BatchStride: 2}, a, a.T(), 1, 0))
	holds(r, "matrices side by side, over NaNs with a beta of 0", out, slices.Repeat([]float32{3}, 12))
}
