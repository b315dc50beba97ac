package kernel_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/gantry-go/gantry/internal/maths/exact"
	"github.com/gantry-go/gantry/kernel"
)

var effort = flag.Int("effort", 1, "multiplies the number of random arguments of each maths function")

// A function is one row of the table in docs/maths.md. Those of one argument
// ignore y.
type function struct {
	name  string
	ulps  float64 // the bound on the error at both widths
	f32   func(x, y float32) float32
	f64   func(x, y float64) float64
	std   func(x, y float64) float64
	exact func(x, y exact.Real) exact.Real
	pairs bool
	span  float64 // the size of the arguments that are most worth trying
}

func unary(name string, ulps, span float64, f32 func(float32) float32, f64, std func(float64) float64, ref func(exact.Real) exact.Real) function {
	return function{
		name: name, ulps: ulps, span: span,
		f32:   func(x, _ float32) float32 { return f32(x) },
		f64:   func(x, _ float64) float64 { return f64(x) },
		std:   func(x, _ float64) float64 { return std(x) },
		exact: func(x, _ exact.Real) exact.Real { return ref(x) },
	}
}

func functions() []function {
	type R = exact.Real
	one := exact.Of(1)
	sin := func(x R) R { s, _ := exact.Sincos(x); return s }
	cos := func(x R) R { _, c := exact.Sincos(x); return c }
	// signed extends f to an odd function, and holds it constant beyond limit.
	signed := func(limit float64, f func(R) R) func(R) R {
		return func(x R) R {
			return f(exact.Of(min(x.Abs().Float64(), limit))).Mul(exact.Of(float64(x.Sign())))
		}
	}
	clamped := func(lo, hi float64, f func(R) R) func(R) R {
		return func(x R) R { return f(exact.Of(min(max(x.Float64(), lo), hi))) }
	}
	const all = math.MaxFloat64
	return []function{
		unary("Sqrt", 0.5, 4, kernel.Sqrt, kernel.Sqrt, math.Sqrt, R.Sqrt),
		unary("Rsqrt", 2, 4, kernel.Rsqrt, kernel.Rsqrt, func(x float64) float64 { return 1 / math.Sqrt(x) },
			func(x R) R { return one.Div(x.Sqrt()) }),
		unary("Cbrt", 1, 8, kernel.Cbrt, kernel.Cbrt, math.Cbrt,
			signed(all, func(x R) R { return exact.Exp(exact.Log(x).Over(3)) })),
		unary("Exp", 1, 750, kernel.Exp, kernel.Exp, math.Exp, clamped(-2000, 2000, exact.Exp)),
		unary("Exp2", 1, 1080, kernel.Exp2, kernel.Exp2, math.Exp2,
			clamped(-2000, 2000, func(x R) R { return exact.Exp(x.Mul(exact.Ln2())) })),
		unary("Expm1", 2, 50, kernel.Expm1, kernel.Expm1, math.Expm1, clamped(-2000, 2000, exact.Expm1)),
		unary("Log", 1.5, 4, kernel.Log, kernel.Log, math.Log, exact.Log),
		unary("Log2", 1.5, 4, kernel.Log2, kernel.Log2, math.Log2, func(x R) R { return exact.Log(x).Div(exact.Ln2()) }),
		unary("Log10", 1, 4, kernel.Log10, kernel.Log10, math.Log10,
			func(x R) R { return exact.Log(x).Div(exact.Log(exact.Of(10))) }),
		unary("Log1p", 2, 4, kernel.Log1p, kernel.Log1p, math.Log1p, exact.Log1p),
		unary("Sin", 2, 1<<31, kernel.Sin, kernel.Sin, math.Sin, sin),
		unary("Cos", 2, 1<<31, kernel.Cos, kernel.Cos, math.Cos, cos),
		unary("Tan", 4, 1<<31, kernel.Tan, kernel.Tan, math.Tan, func(x R) R { s, c := exact.Sincos(x); return s.Div(c) }),
		unary("Asin", 2, 1, kernel.Asin, kernel.Asin, math.Asin, exact.Asin),
		unary("Acos", 1.5, 1, kernel.Acos, kernel.Acos, math.Acos,
			func(x R) R { return exact.Atan2(one.Sub(x.Mul(x)).Sqrt(), x) }),
		unary("Atan", 1.5, 8, kernel.Atan, kernel.Atan, math.Atan, func(x R) R { return exact.Atan2(x, one) }),
		unary("Sinh", 2, 712, kernel.Sinh, kernel.Sinh, math.Sinh, signed(2000, exact.Sinh)),
		unary("Cosh", 2, 712, kernel.Cosh, kernel.Cosh, math.Cosh,
			clamped(-2000, 2000, func(x R) R { return exact.Exp(x).Add(exact.Exp(x.Neg())).Scale(-1) })),
		unary("Tanh", 1.5, 20, kernel.Tanh, kernel.Tanh, math.Tanh, signed(2000, exact.Tanh)),
		unary("Asinh", 2.5, 8, kernel.Asinh, kernel.Asinh, math.Asinh, signed(all, func(x R) R {
			return exact.Log1p(x.Add(x.Mul(x).Div(x.Mul(x).Plus(1).Sqrt().Plus(1))))
		})),
		unary("Acosh", 3, 8, kernel.Acosh, kernel.Acosh, math.Acosh,
			func(x R) R { return exact.Log(x.Add(x.Mul(x).Plus(-1).Sqrt())) }),
		unary("Atanh", 2.5, 1, kernel.Atanh, kernel.Atanh, math.Atanh,
			func(x R) R { return exact.Log1p(x).Sub(exact.Log1p(x.Neg())).Scale(-1) }),
		unary("Erf", 1.5, 7, kernel.Erf, kernel.Erf, math.Erf, signed(7, exact.Erf)),
		unary("Erfc", 4, 28, kernel.Erfc, kernel.Erfc, math.Erfc, clamped(-7, 30, exact.Erfc)),
		{"Pow", 1, kernel.Pow[float32], kernel.Pow[float64], math.Pow, exactPow, true, 30},
		{"Atan2", 2, kernel.Atan2[float32], kernel.Atan2[float64], math.Atan2, exact.Atan2, true, 8},
		{"Hypot", 1.5, kernel.Hypot[float32], kernel.Hypot[float64], math.Hypot,
			func(x, y R) R { return x.Mul(x).Add(y.Mul(y)).Sqrt() }, true, 8},
	}
}

func exactPow(x, y exact.Real) exact.Real {
	l := exact.Log(x.Abs()).Mul(y)
	if math.Abs(l.Float64()) > 2000 {
		l = exact.Of(float64(2000 * l.Sign()))
	}
	if x.Sign() < 0 && math.Mod(y.Float64(), 2) != 0 {
		return exact.Exp(l).Neg()
	}
	return exact.Exp(l)
}

// limits returns the precision of T, and the exponents of its least and
// beyond its greatest number.
func limits[T kernel.Float]() (precision, least, beyond int) {
	if unsafe.Sizeof(T(0)) == 4 {
		return 24, -149, 128
	}
	return 53, -1074, 1024
}

// step returns the number n floats further from zero than x.
func step[T kernel.Float](x T, n int) T {
	if unsafe.Sizeof(x) == 4 {
		return T(math.Float32frombits(math.Float32bits(float32(x)) + uint32(n)))
	}
	return T(math.Float64frombits(math.Float64bits(float64(x)) + uint64(n)))
}

func withNegatives[T kernel.Float](xs []T) []T {
	for _, x := range xs {
		xs = append(xs, -x)
	}
	return xs
}

// specials returns the arguments that package math's special cases tell apart.
func specials[T kernel.Float]() []T {
	precision, _, _ := limits[T]()
	infinity, even := T(math.Inf(1)), T(math.Ldexp(1, precision))
	return withNegatives([]T{0, step(T(0), 1), 0.25, 0.5, 1, 1.5, 2, 2.5, 3, even - 1, even, step(infinity, -1), infinity, T(math.NaN())})
}

// edges returns the floats around each place where a function changes method,
// overflows, or comes close to zero.
func edges[T kernel.Float]() (xs []T) {
	for _, x := range []float64{
		0x1p-1022, 0x1p-126, 0x1p-53, 0x1p-24, math.Ln2 / 2, 0.41, math.Sqrt2 - 1, 0.5, 0.625, math.Sqrt2 / 2, 1, math.Sqrt2,
		3.92, 5.93, 10.1, 27.3, 40, 126, 128, 149, 150, 1022, 1024, 1074, 1075, 0x1p17, 0x1p28, 0x1p30, 0x1p64,
		126 * math.Ln2, 128 * math.Ln2, 129 * math.Ln2, 150 * math.Ln2, 1022 * math.Ln2, 1024 * math.Ln2, 1025 * math.Ln2, 1075 * math.Ln2,
		math.Pi / 4, math.Pi / 2, math.Pi, 1.5 * math.Pi, 29 * math.Pi / 2, 161 * math.Pi / 2,
		16367173 * 0x1p72, 6381956970095103 * 0x1p797, // the nearest of each width to a multiple of π/2
	} {
		xs = append(xs, step(T(x), -1), T(x), step(T(x), 1))
	}
	return withNegatives(xs)
}

func randomArgument[T kernel.Float](r *rand.Rand, span float64) T {
	precision, least, beyond := limits[T]()
	x := 2*r.Float64() - 1
	switch r.IntN(8) {
	case 0, 1:
		return T(math.Ldexp(x, least+r.IntN(beyond-least+1)))
	case 2:
		return T(1 + math.Ldexp(x, -r.IntN(precision)))
	case 3:
		return T(2 * x)
	case 4:
		return T(math.Round(x*math.Pow(span, r.Float64())) * math.Pi / 2)
	}
	return T(x * math.Pow(span, r.Float64()))
}

// arguments returns the special and edge arguments, and n random ones.
func arguments[T kernel.Float](f function, n int) (xs, ys []T) {
	for _, x := range specials[T]() {
		for _, y := range specials[T]() {
			if xs, ys = append(xs, x), append(ys, y); !f.pairs {
				break
			}
		}
	}
	r := rand.New(rand.NewPCG(1, uint64(n)))
	for _, x := range edges[T]() {
		xs, ys = append(xs, x), append(ys, randomArgument[T](r, f.span))
	}
	_, least, beyond := limits[T]()
	for i := range n {
		x, y := randomArgument[T](r, f.span), randomArgument[T](r, f.span)
		switch {
		case f.name == "Pow" && i%2 == 0: // aim anywhere in the range
			x = kernel.Abs(x)
			y = T((float64(least) + r.Float64()*float64(beyond-least)) / math.Log2(float64(x)))
		case f.name == "Pow" && i%4 == 1:
			y = kernel.Round(y)
		case i%2 == 0:
			y = x * T(4*r.Float64()-2)
		}
		xs, ys = append(xs, x), append(ys, y)
	}
	return xs, ys
}

func same[T kernel.Float](a, b T) bool {
	x, y := float64(a), float64(b)
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}

// ulpError returns the error of got as f(x, y), in units of the last place of the
// true result. A special case is either right or infinitely wrong.
func ulpError[T kernel.Float](f function, x, y, got T) float64 {
	precision, least, beyond := limits[T]()
	special := func(v T) bool { return v == 0 || math.IsInf(float64(v), 0) || math.IsNaN(float64(v)) }
	std := f.std(float64(x), float64(y))
	pole := kernel.Abs(x) == 1 && special(T(std))
	switch {
	case same(got, T(std)) && (special(x) || f.pairs && special(y) || pole || math.IsNaN(std)):
		return 0
	case special(x) || f.pairs && special(y) || pole || math.IsNaN(std) || math.IsNaN(float64(got)),
		got == 0 && math.Signbit(float64(got)) != math.Signbit(std):
		return math.Inf(1)
	}

	// Overflow counts as the first number beyond the range.
	if precision == 24 { // package math has bits to spare, and is quick
		limit := math.Ldexp(1, beyond)
		_, e := math.Frexp(std)
		if std = min(max(std, -limit), limit); std == 0 {
			e = least
		}
		return math.Ldexp(math.Abs(min(max(float64(got), -limit), limit)-std), -max(e-precision, least))
	}
	if !f.pairs {
		y = 0
	}
	want := f.exact(exact.Of(float64(x)), exact.Of(float64(y)))
	have := exact.Of(math.Copysign(1, float64(got))).Scale(beyond)
	if !math.IsInf(float64(got), 0) {
		have = exact.Of(float64(got))
	} else if want.Exponent() > beyond {
		return 0
	}
	return have.Sub(want).Scale(-max(want.Exponent()-precision, least)).Abs().Float64()
}

// checkErrors holds got[i] to f's bound as f(xs[i], ys[i]).
func checkErrors[T kernel.Float](t *testing.T, f function, xs, ys, got []T) {
	t.Helper()
	worst, at := 0.0, 0
	for i := range xs {
		if e := ulpError(f, xs[i], ys[i], got[i]); !(e <= worst) {
			worst, at = e, i
		}
	}
	report := t.Logf
	if !(worst <= f.ulps) {
		report = t.Errorf
	}
	report("%T: worst of %d is %.2f ULPs (bound %v): %s(%v, %v) = %v; package math has %v",
		got[at], len(xs), worst, f.ulps, f.name, xs[at], ys[at], got[at], f.std(float64(xs[at]), float64(ys[at])))
}

func apply[T kernel.Float](f func(x, y T) T, xs, ys []T) []T {
	out := slices.Clone(xs)
	for i := range out {
		out[i] = f(xs[i], ys[i])
	}
	return out
}

func samples(n int) int {
	if testing.Short() {
		n /= 20
	}
	return n * *effort
}

func TestMathsKeepsItsErrorBoundsAndSpecialCases(t *testing.T) {
	for _, f := range functions() {
		t.Run(f.name, func(t *testing.T) {
			x32, y32 := arguments[float32](f, samples(50_000))
			checkErrors(t, f, x32, y32, apply(f.f32, x32, y32))
			x64, y64 := arguments[float64](f, samples(500))
			checkErrors(t, f, x64, y64, apply(f.f64, x64, y64))
		})
	}
}

func TestSincosIsSinAndCos(t *testing.T) {
	for _, x := range []float64{0, math.Copysign(0, -1), 0.5, -2, 4, 1e6, 1e30, math.Inf(1), math.NaN()} {
		sin, cos := kernel.Sincos(x)
		sin32, cos32 := kernel.Sincos(float32(x))
		if !same(sin, kernel.Sin(x)) || !same(cos, kernel.Cos(x)) ||
			!same(sin32, kernel.Sin(float32(x))) || !same(cos32, kernel.Cos(float32(x))) {
			t.Errorf("Sincos(%v) = %v, %v, and as a float32 %v, %v", x, sin, cos, sin32, cos32)
		}
	}
}
