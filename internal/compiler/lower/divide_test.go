package lower

import (
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// evaluate computes a value that depends on constants alone.
func evaluate(in *ir.Instr) *ir.Instr {
	if in.IsConst() {
		return in
	}
	x, y := evaluate(in.Args[0]), evaluate(in.Args[1])
	a, b := uint64(x.Imm), uint64(y.Imm)
	switch in.Op {
	case ir.OpAdd:
		a += b
	case ir.OpSub:
		a -= b
	case ir.OpMul:
		a *= b
	case ir.OpXor:
		a ^= b
	case ir.OpShrU:
		a >>= b
	case ir.OpShrS:
		a = uint64(x.Int() >> b)
	case ir.OpMulHiU:
		a, _ = bits.Mul64(a<<(64-8*in.Type.Size()), b)
	case ir.OpDivU:
		a /= b
	case ir.OpRemU:
		a %= b
	case ir.OpDivS:
		a = uint64(x.Int() / y.Int())
	case ir.OpRemS:
		a = uint64(x.Int() % y.Int())
	default:
		panic(in.Op)
	}
	return ir.Const(in.Type, int64(a))
}

func TestDivisionByAConstantIsExact(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, typ := range []ir.Type{ir.I32, ir.I64} {
		number := func() int64 {
			n := 8 * typ.Size()
			x := []int64{r.Int64N(20), 1 << r.IntN(n), 1 << (n - 1), int64(r.Uint64()) >> r.IntN(64)}[r.IntN(4)]
			return (x + r.Int64N(3) - 1) * (2*r.Int64N(2) - 1)
		}
		for range 4000 {
			x, d := ir.Const(typ, number()), ir.Const(typ, number())
			if d.Imm == 0 {
				continue
			}
			// An error in the reciprocal shows first just below a multiple.
			below := ir.Const(typ, int64(uint64(x.Imm)/uint64(d.Imm))*d.Imm-1)
			for _, op := range []ir.Op{ir.OpDivS, ir.OpDivU, ir.OpRemS, ir.OpRemU} {
				for _, x := range []*ir.Instr{x, below} {
					var b ir.Builder
					in := b.Op(op, x, d)
					if got, want := evaluate(constantDivision(&b, in)), evaluate(in); got.Imm != want.Imm {
						t.Fatalf("%v %v of %d and %d = %d, want %d", op, typ, x.Int(), d.Int(), got.Int(), want.Int())
					}
				}
			}
		}
	}
}
