package cooperative

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/ir/interp"
	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/compiler/lower"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/compiler/target/spirv"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
	"github.com/gantry-go/gantry/internal/work"
	"github.com/gantry-go/gantry/kernel"
)

// plainly returns a random matrix, and what chain makes of it.
func plainly(rows, cols, m, n, k int, reduces bool) (x, want []int) {
	r := rand.New(rand.NewPCG(1, 2))
	for range rows * cols {
		x = append(x, r.IntN(7)-3)
	}
	at := func(row, col int) int {
		if row >= rows || col >= cols {
			return 0
		}
		return x[row*cols+col]
	}
	for row := range m {
		first := make([]int, n)
		for col := range first {
			for i := range cols {
				if first[col] += at(row, i) * at(m+col, i); i == 2*k-1 {
					first[col] = row - col - first[col]
				}
			}
		}
		second := slices.Clone(first)
		for i := range n * n {
			second[i%n] += min(max(first[i/n], -9), 9) * at(i/n, i%n)
		}
		for _, v := range second {
			if reduces {
				v -= slices.Max(second)
			}
			want = append(want, v)
		}
	}
	return x, want
}

func convert[A, B any](from []A, f func(A) B) (to []B) {
	for _, v := range from {
		to = append(to, f(v))
	}
	return to
}

func lowered(t *testing.T, name string, to *target.Target) *ir.Kernel {
	data, err := os.ReadFile("gantry_gen_test.txt")
	if err != nil {
		t.Skip(err)
	}
	file, err := stored.Open(string(data))
	expect.OK(t, err)
	k, _, err := file.Kernel(name)
	expect.OK(t, err)
	low, err := compiler.Lower(k.Kernel, to, func(string, ir.Form, *ir.Kernel) error { return nil })
	expect.OK(t, err)
	return low
}

func TestSumsTakeInTheirProducts(t *testing.T) {
	if testing.Short() || work.RaceEnabled {
		t.Skip("builds slowly")
	}
	if !testdev.OnlyVulkan() {
		testdev.AgainOnVulkan(t, t.Name())
		return
	}
	testdev.Each(t, func(t *testing.T, dev *gantry.Device) {
		to := spirv.Vulkan(goabi.Traits(dev.Info().Traits))
		code := to.List([]*ir.Kernel{lowered(t, "halves", to)})
		if uses := strings.Contains(string(code), "OpCooperativeMatrixMulAddKHR"); !uses && testdev.Lavapipe(dev.Info()) && dev.Info().SubGroupSize == 8 {
			t.Error("the kernel has no cooperative matrices")
		}
		t.Logf("the device has %+v", to.Matrices)
		s, err := dev.NewStream()
		expect.OK(t, err)
		for _, size := range [][2]int{{32, 48}, {29, 53}} { // whole tiles, and pieces that are misaligned or cut off
			x, want := plainly(size[0], size[1], 16, 16, 16, true)
			in, err := gantry.Upload(t.Context(), s, convert(x, func(v int) kernel.Float16 { return kernel.ToFloat16(float32(v)) }))
			expect.OK(t, err)
			got := make([]float32, len(want))
			out, err := gantry.Upload(t.Context(), s, got)
			expect.OK(t, err)
			expect.OK(t, launchHalves(s, gantry.Over(32), out, in, size[0], size[1]))
			if expect.OK(t, out.Read(t.Context(), s, got)); !slices.Equal(got, convert(want, func(v int) float32 { return float32(v) })) {
				t.Errorf("of %v: got %v, want %v", size, got, want)
			}
		}
	})
}

// Lavapipe has only products of 8 by 8 by 8. These are those of NVIDIA, AMD and Intel.
func TestEveryVendorsShapeGivesTheSameSums(t *testing.T) {
	if work.RaceEnabled {
		t.Skip("has nothing to race")
	}
	for _, c := range [][4]int{{32, 16, 16, 32}, {32, 16, 8, 32}, {64, 16, 16, 16}, {32, 8, 8, 32}, {16, 8, 16, 32}} {
		for name, n := range map[string]int{"bytes": 32, "squares": 64} {
			t.Run(fmt.Sprint(name, c), func(t *testing.T) {
				m := goabi.Matrices{SubGroup: c[0], Int8: goabi.MatrixShape{Rows: c[1], Cols: c[2], Depth: c[3]}}
				to := spirv.Vulkan(m.Traits() | goabi.HasMemoryModel | goabi.Reconverges)
				k := lowered(t, name, to)
				testenv.ValidateShader(t, to.Emit([]*ir.Kernel{k}).Data)
				if products := spellOut(t, k, m); products == 0 {
					t.Error("the kernel has no cooperative matrices")
				}
				p, err := interp.Prepare(k, ir.Concrete)
				expect.OK(t, err)
				x, want := plainly(93, 80, 64, n, 32, name == "bytes")
				out, word := make([]byte, 4*len(want)), func(n uint64) []byte { return binary.LittleEndian.AppendUint64(nil, n) }
				fault, err := p.Run(interp.Launch{
					Size: k.Group, Group: k.Group, Groups: [3]int{1, 1, 1}, Args: [][]byte{out, convert(x, func(v int) byte { return byte(v) }), word(93), word(80)},
				})
				got := convert(slices.Collect(slices.Chunk(out, 4)), func(b []byte) int { return int(int32(binary.LittleEndian.Uint32(b))) })
				if err != nil || fault != nil || !slices.Equal(got, want) {
					t.Errorf("got %v, %v and %v, want %v", err, fault, got, want)
				}
			})
		}
	}
}

// spellOut has the first item of each sub-group do all its work on matrices of integers, as
// SPV_KHR_cooperative_matrix defines that. It counts the products.
func spellOut(t *testing.T, k *ir.Kernel, device goabi.Matrices) (products int) {
	c := func(n int) *ir.Instr { return ir.Const(ir.I32, int64(n)) }
	variables := map[int64]*ir.Memory{}
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		switch in.Op {
		case ir.OpSubGroupID:
			return b.With(ir.OpDivU, b.LocalIndex(k.Group), int64(device.SubGroup))
		case ir.OpMachine:
		default:
			return in
		}
		place := func(row *ir.Instr, down int, col *ir.Instr, across int) *ir.Instr {
			return b.Op(ir.OpAdd, b.Op(ir.OpMul, row, c(down)), b.Op(ir.OpMul, col, c(across)))
		}
		element := func(op ir.Op, operand int, row, col *ir.Instr, v ...*ir.Instr) *ir.Instr {
			name := in.Args[operand]
			m := lower.MatrixOf(name)
			if variables[name.Imm] == nil {
				variables[name.Imm] = &ir.Memory{Space: ir.Private, Size: 4 * m.Rows * m.Cols, Align: 4}
			}
			return b.Access(op, ir.I32, variables[name.Imm], append([]*ir.Instr{place(row, 4*m.Cols, col, 4)}, v...)...)
		}
		address := func(row, col *ir.Instr, size int) *ir.Instr {
			if in.Args[4].Is(1) {
				row, col = col, row
			}
			start := b.With(ir.OpAnd, in.Args[1], -in.Args[3].Imm) // a pointer to a cell
			return b.Op(ir.OpAdd, start, place(row, int(in.Args[2].Imm), col, size))
		}
		step := func(row, col *ir.Instr) {
			switch in.Func.Name {
			case lower.MatrixZero:
				element(ir.OpStore, 0, row, col, c(0))
			case lower.MatrixLoad:
				v := b.Access(ir.OpLoad, ir.I32, in.Mem, address(row, col, 1))
				v.Width = 1
				element(ir.OpStore, 0, row, col, b.With(ir.OpShrS, b.With(ir.OpShl, v, 24), 24))
			case lower.MatrixStore:
				b.Access(ir.OpStore, ir.I32, in.Mem, address(row, col, 4), element(ir.OpLoad, 0, row, col))
			case lower.MatrixMulAdd:
				sum, left, right := lower.MatrixOf(in.Args[0]), lower.MatrixOf(in.Args[1]), lower.MatrixOf(in.Args[2])
				if products++; device.Int8 != (goabi.MatrixShape{Rows: sum.Rows, Cols: sum.Cols, Depth: left.Cols}) || right.Rows != left.Cols {
					t.Errorf("the device cannot add %v by %v to %v", left, right, sum)
				}
				b.Count(c(left.Cols), ir.OpLeS, func(i, _ *ir.Instr) {
					product := b.Op(ir.OpMul, element(ir.OpLoad, 1, row, i), element(ir.OpLoad, 2, i, col))
					element(ir.OpStore, 0, row, col, b.Op(ir.OpAdd, element(ir.OpLoad, 0, row, col), product))
				})
			}
		}
		m := lower.MatrixOf(in.Args[0])
		b.If(b.With(ir.OpEq, b.With(ir.OpRemU, b.LocalIndex(k.Group), int64(device.SubGroup)), 0), func() {
			b.Count(c(m.Rows), ir.OpLeS, func(row, _ *ir.Instr) { b.Count(c(m.Cols), ir.OpLeS, func(col, _ *ir.Instr) { step(row, col) }) })
		}, nil)
		return nil
	})
	return products
}
