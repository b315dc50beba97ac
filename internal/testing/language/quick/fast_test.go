package quick

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/kernel"
)

type results [11]float32

//gantry:kernel math=fast
func roughly(t kernel.Thread, in []float32, out []results) {
	x := in[t.Global().X]
	size := kernel.Abs(x)
	out[t.Global().X] = results{
		3 / x, kernel.Sqrt(size), kernel.Exp(x), kernel.Exp2(x), kernel.Log(size), kernel.Log2(size), kernel.Log10(size),
		kernel.Sin(x), kernel.Cos(x), kernel.Tanh(x), kernel.Atan(x),
	}
}

// The bounds are those of docs/maths.md.
func TestFastMathsKeepsItsBounds(t *testing.T) {
	const e = 0x1p-21
	relative := func(_, y float64) float64 { return e * math.Abs(y) }
	logarithmic := func(_, y float64) float64 { return e * max(1, math.Abs(y)) }
	angular := func(x, _ float64) float64 { return 2 * e * max(1, math.Abs(x)) }
	ofSize := func(f func(float64) float64) func(float64) float64 {
		return func(x float64) float64 { return f(math.Abs(x)) }
	}
	functions := [len(results{})]struct {
		name  string
		exact func(float64) float64
		bound func(x, y float64) float64
	}{
		{"division", func(x float64) float64 { return 3 / x }, relative},
		{"Sqrt", ofSize(math.Sqrt), relative},
		{"Exp", math.Exp, func(x, y float64) float64 { return e * (1 + math.Abs(x)/4) * y }},
		{"Exp2", math.Exp2, relative},
		{"Log", ofSize(math.Log), logarithmic},
		{"Log2", ofSize(math.Log2), logarithmic},
		{"Log10", ofSize(math.Log10), logarithmic},
		{"Sin", math.Sin, angular},
		{"Cos", math.Cos, angular},
		{"Tanh", math.Tanh, func(_, _ float64) float64 { return e }},
		{"Atan, which keeps its bits", func(x float64) float64 { return float64(kernel.Atan(float32(x))) }, func(_, _ float64) float64 { return 0 }},
	}
	onEachDevice(t, func(t *testing.T, s *gantry.Stream) {
		random, in := rand.New(rand.NewPCG(1, 2)), make([]float32, 500)
		if info := s.Device().Info(); info.Driver == "cuda" && !testdev.Simulated(info) {
			in = make([]float32, 1<<18)
		} else if info.Driver == "opencl" && info.Kind == driver.CPU {
			t.Skip("it approximates nothing, and builds slowly")
		}
		for i := range in {
			in[i] = float32(math.Ldexp(random.Float64()*160-80, -random.IntN(3)*random.IntN(12)))
		}
		out := upload(t, s, make([]results, len(in)))
		expect.OK(t, launchRoughly(s, gantry.Over(len(in)), upload(t, s, in), out))
		var worst [len(functions)]float64
		for i, got := range download(t, s, out) {
			for j, f := range functions {
				x, want := float64(in[i]), f.exact(float64(in[i]))
				off := math.Abs(float64(got[j]) - want)
				if !(off <= f.bound(x, want)) {
					t.Fatalf("%s of %v is %v, not %v", f.name, x, got[j], want)
				}
				worst[j] = max(worst[j], off/max(f.bound(x, want), math.SmallestNonzeroFloat64))
			}
		}
		t.Logf("the worst errors, as shares of their bounds: %.2f", worst)
	})
}

//gantry:kernel
func extremes(t kernel.Thread, in, out [][2]float32) {
	p := in[t.Global().X]
	out[t.Global().X] = [2]float32{min(p[0], p[1]), max(p[0], p[1])}
}

// From sm_80 on, these are one instruction.
func TestMinAndMaxTellZerosApartAndKeepNaNs(t *testing.T) {
	const subnormal = 1e-45
	edges := []float32{0, float32(math.Copysign(0, -1)), 1, -1, subnormal, float32(math.NaN()), float32(math.Inf(-1))}
	var in [][2]float32
	for _, x := range edges {
		for _, y := range edges {
			in = append(in, [2]float32{x, y})
		}
	}
	test := func(t *testing.T, s *gantry.Stream) {
		out := upload(t, s, in)
		expect.OK(t, launchExtremes(s, gantry.Over(len(in)), upload(t, s, in), out))
		for i, got := range download(t, s, out) {
			if x, y := in[i][0], in[i][1]; s.Device().Info().FlushesSubnormals && (x == subnormal || y == subnormal) {
				continue
			}
			for j, want := range [2]float32{min(in[i][0], in[i][1]), max(in[i][0], in[i][1])} {
				if math.Float32bits(got[j]) != math.Float32bits(want) && !(math.IsNaN(float64(got[j])) && math.IsNaN(float64(want))) {
					t.Errorf("of %v: got %v", in[i], got)
				}
			}
		}
	}
	onEachDevice(t, test)
	t.Run("sm_90", func(t *testing.T) { test(t, expect.Value(testdev.Simulator(t, "sm_90").NewStream())(t)) })
}
