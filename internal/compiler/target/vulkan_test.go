package target_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target/spirv"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func TestOperationsMeanTheSameOnVulkan(t *testing.T) {
	if testing.Short() {
		t.Skip("builds slowly")
	}
	testdev.AgainOnVulkan(t,
		"TestIntegerOperationsMeanWhatGoDoes", "TestFloat32OperationsMeanWhatGoDoes", "TestFloat64OperationsMeanWhatGoDoes",
		"TestHardCasesRoundOnce", "TestProductsAreNotFused", "TestRotationsAndReciprocalRoots",
		"TestBranchesNestToAnyDepth", "TestMemoryIsUntypedBytes", "TestAtomicsGiveTheOldValue", "TestAtomicFloatAdditionLosesNothing",
		"TestNarrowAccessesSpareTheirNeighbours", "TestSubGroupsAreWhatKernelsCountOn", "TestFaultsReachTheirStreamOnce",
		"TestEachLongDivisionGivesItsOwnAddress", "TestALowBitTimesANumberAndTheLeastShortNegated", "TestTheOnesOfNarrowLoadsAreCounted",
		"TestAWidenedIntegerIsShiftedBy31", "TestLocalCopiesOfArgumentsAreIndexed", "TestAMultipleOfANegativeNumberIsCompared")
}

// shadersFor returns a kernel's code for a Vulkan device and, if it differs, for
// one that has no fused product and no atomic addition.
func shadersFor(t *testing.T, k *ir.Kernel, device devimage.Target) (all []devimage.Image) {
	const aids = goabi.HasFMA32 | goabi.HasFMA64 | goabi.FusesFMA | goabi.AddsFloats32 | goabi.AddsFloats64
	for _, traits := range []goabi.Traits{goabi.Traits(device.Traits), goabi.Traits(device.Traits) &^ aids} {
		to := spirv.Vulkan(traits)
		all = append(all, to.Emit(concrete(t, k, to)))
	}
	return slices.CompactFunc(all, func(a, b devimage.Image) bool { return slices.Equal(a.Data, b.Data) })
}

// checkShader is checkSPIRV for Vulkan's flavour, with every trait and with none.
func checkShader(t *testing.T, k *ir.Kernel) {
	for _, traits := range []goabi.Traits{0, math.MaxUint32} {
		to := spirv.Vulkan(traits)
		kernels := concrete(t, k, to)
		img := to.Emit(kernels)
		testenv.ValidateShader(t, img.Data)
		checkListing(t, testenv.VulkanTool(t, "spirv-as"), img, to.List(kernels))
	}
}

// Sums that cancel, quotients and roots that lie next to a tie, and results at the edge of the range.
func TestHardCasesRoundOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("drivers take seconds to compile it")
	}
	t.Run("float32", func(t *testing.T) { testHardCases[float32](t, ir.F32, 23, 140) })
	t.Run("float64", func(t *testing.T) { testHardCases[float64](t, ir.F64, 52, 1040) })
}

func testHardCases[F float32 | float64](t *testing.T, typ ir.Type, point, reach int) {
	ops := slices.DeleteFunc(floatOperations[F](typ), func(o operation) bool { return o.op != ir.OpFDiv && o.op != ir.OpSqrt && o.op != ir.OpFMA })
	k := build("hard", [3]int{32, 1, 1}, func(b *builder) {
		x := []*ir.Instr{b.get(typ, 0, 3), b.get(typ, 1, 3), b.get(typ, 2, 3)}
		var results []*ir.Instr
		for _, o := range ops {
			results = append(results, b.Typed(o.op, typ, x[:len(o.args)]...))
		}
		b.put(results...)
	})
	const items = 1 << 13
	r := rand.New(rand.NewPCG(3, 4))
	number := func(reach int) float64 {
		return math.Ldexp(float64(1<<point|r.Uint64N(1<<point)>>r.IntN(point)<<r.IntN(2)), r.IntN(2*reach)-reach-point)
	}
	near := func(x float64) uint64 { return uint64(ir.ConstFloat(typ, x).Imm) ^ r.Uint64N(3) }
	var in []uint64
	for i := range items {
		x, y := number(reach/2), -number(reach/2)
		z := [...]float64{-x * y, math.Ldexp(x*y, r.IntN(4*point)-2*point), number(reach)}[r.IntN(3)]
		in = append(in, near([...]float64{x, x * y, y * y, number(reach)}[i%4]), near(y), near(z))
	}
	onDevices(t, k, images(t, k), func(r runner) {
		if r.stream.Device().Info().Driver != "vulkan" {
			r.Skip("only Vulkan's code does all three by itself")
		}
		out := r.run(gantry.Over(items), in, items*len(ops))
		for i := 0; i < len(out) && !r.Failed(); i++ {
			ops[i%len(ops)].check(r, [3]uint64(in[i/len(ops)*3:]), out[i])
		}
	})
}

// Memory with a 64-bit atomic is an array of such words on Vulkan.
func TestNarrowAccessesSpareTheirNeighbours(t *testing.T) {
	const items = 8
	shared := &ir.Memory{Space: ir.Shared, Size: 24, Align: 8}
	k := build("narrow", [3]int{items, 1, 1}, func(b *builder) {
		own := b.Dim(ir.OpLocalID, 0)
		b.If(b.With(ir.OpLtU, own, 3), func() { b.Access(ir.OpStore, ir.I64, shared, b.With(ir.OpMul, own, 8), i64(-1)) }, nil)
		b.Typed(ir.OpBarrier, ir.Void)
		b.Access(ir.OpAtomicAdd, ir.I64, shared, i32(0), i64(1))
		b.Access(ir.OpStore, ir.I32, shared, b.With(ir.OpAdd, own, 8), b.With(ir.OpAdd, own, 0x110)).Width = 1
		b.Access(ir.OpAtomicAdd, ir.I32, shared, i32(16), i32(1))
		b.Access(ir.OpAtomicMinU, ir.I32, shared, i32(20), b.With(ir.OpAdd, own, 5))
		b.Typed(ir.OpBarrier, ir.Void)
		half := b.Access(ir.OpLoad, ir.I32, shared, i32(10))
		half.Width = 2
		b.put(b.Access(ir.OpLoad, ir.I64, shared, i32(0)), b.Access(ir.OpLoad, ir.I64, shared, i32(8)), b.Access(ir.OpLoad, ir.I64, shared, i32(16)), half)
	})
	onDevices(t, k, images(t, k), func(r runner) {
		want := slices.Repeat([]uint64{items - 1, 0x17161514_13121110, 5<<32 | (items - 1), 0x1312}, items)
		if out := r.run(gantry.Over(items), []uint64{0}, len(want)); !slices.Equal(out, want) {
			r.Errorf("got %#x", out)
		}
	})
}

// NVIDIA's Vulkan driver 580 would make one load of the three for each operation.
func TestEachLongDivisionGivesItsOwnAddress(t *testing.T) {
	const divisor = 1 << 32
	k := build("places", [3]int{1, 1, 1}, func(b *builder) {
		x, y := b.get(ir.I64, 0, 1), b.get(ir.I64, 1, 1)
		var loads []*ir.Instr
		for _, op := range []ir.Op{ir.OpRemU, ir.OpRemS, ir.OpDivU, ir.OpDivS} {
			for i := range int64(3) {
				at := b.Op(op, b.With(ir.OpAdd, x, i*(divisor+1)), y)
				loads = append(loads, b.Access(ir.OpLoad, ir.I64, b.in, b.With(ir.OpMul, at, 8)))
			}
		}
		b.put(loads...)
	})
	onDevices(t, k, images(t, k), func(r runner) {
		want := []uint64{12, 13, 14, 12, 13, 14, 15, 16, 17, 15, 16, 17}
		if out := r.run(gantry.Over(1), []uint64{5*divisor + 2, divisor, 12, 13, 14, 15, 16, 17}, len(want)); !slices.Equal(out, want) {
			r.Errorf("got %d, want %d", out, want)
		}
	})
}

// NVIDIA's Vulkan driver 580 gets these wrong in some random kernels, where a sum takes the product and a choice is compared.
func TestALowBitTimesANumberAndTheLeastShortNegated(t *testing.T) {
	k := build("narrowed", [3]int{2, 1, 1}, func(b *builder) {
		short := func(x *ir.Instr) *ir.Instr { return b.With(ir.OpShrS, b.With(ir.OpShl, x, 16), 16) }
		n, x, y := b.get(ir.I64, 0, 4), b.get(ir.I32, 1, 4), b.get(ir.I32, 2, 4)
		z := b.get(ir.I32, 3, 4)
		x.Width, y.Width, z.Width = 2, 2, 2
		at := b.Op(ir.OpAdd, b.With(ir.OpMul, b.item, 32), b.With(ir.OpMul, b.With(ir.OpAnd, n, 1), 24))
		chosen := b.Op(ir.OpSelect, b.With(ir.OpLtU, n, 7), short(y), short(z))
		b.put(b.Access(ir.OpLoad, ir.I64, b.in, at), b.Op(ir.OpLeS, chosen, short(b.Op(ir.OpSub, i32(0), short(x)))))
	})
	onDevices(t, k, images(t, k), func(r runner) {
		want := []uint64{6, 0, 9, 1}
		if out := r.run(gantry.Over(2), []uint64{6, 0x8000, 5, 4, 7, 0xfff0, 99, 9}, len(want)); !slices.Equal(out, want) {
			r.Errorf("got %d, want %d", out, want)
		}
	})
}

// NVIDIA's Vulkan driver 580 gets this wrong, but only in a kernel that also calls a subroutine, as the division does.
func TestTheOnesOfNarrowLoadsAreCounted(t *testing.T) {
	k := build("ones", [3]int{2, 1, 1}, func(b *builder) {
		x, y := b.get(ir.I32, 0, 2), b.get(ir.I32, 1, 2)
		x.Width, y.Width = 1, 2
		ones, wide := b.Op(ir.OpPopCount, x), b.Op(ir.OpPopCount, b.Typed(ir.OpExtendS, ir.I64, y))
		b.put(ones, wide, b.Op(ir.OpFDiv, ir.ConstFloat(ir.F32, 3), ir.ConstFloat(ir.F32, 4)))
	})
	onDevices(t, k, images(t, k), func(r runner) {
		quotient := uint64(math.Float32bits(0.75))
		want := []uint64{3, 2, quotient, 7, 15, quotient}
		if out := r.run(gantry.Over(2), []uint64{0x83, 0x8001, 0x7f, 0x7fff}, len(want)); !slices.Equal(out, want) {
			r.Errorf("got %d, want %d", out, want)
		}
	})
}

// NVIDIA's Vulkan driver 580 gets this wrong in a random kernel.
func TestAWidenedIntegerIsShiftedBy31(t *testing.T) {
	k := build("shifted", [3]int{2, 1, 1}, func(b *builder) {
		wide := func(i int) *ir.Instr { return b.Typed(ir.OpExtendS, ir.I64, b.get(ir.I32, i, 3)) }
		left := func(x *ir.Instr, n int) *ir.Instr { return b.Op(ir.OpShl, x, i32(n)) }
		b.put(left(wide(0), 31), b.With(ir.OpMul, wide(1), 1<<31), left(left(wide(2), 29), 2))
	})
	onDevices(t, k, images(t, k), func(r runner) {
		const minusOne = math.MaxUint64
		want := []uint64{4 << 31, 5 << 31, 6 << 31, 1<<64 - 1<<31, 0, 1 << 31}
		if out := r.run(gantry.Over(2), []uint64{4, 5, 6, minusOne, 0, 1}, len(want)); !slices.Equal(out, want) {
			r.Errorf("got %#x, want %#x", out, want)
		}
	})
}

// NVIDIA's Vulkan driver 580 gets this wrong in a random kernel. It reads the arguments instead of their copy, in the wrong place.
func TestLocalCopiesOfArgumentsAreIndexed(t *testing.T) {
	value := [5]uint64{1, 2, 3<<32 | 4}
	k := build("copies", [3]int{16, 4, 1}, func(b *builder) {
		local := &ir.Memory{Space: ir.Private, Size: 8, Align: 8}
		b.Access(ir.OpStore, ir.I64, local, i32(0), b.Param(ir.I64, 8, 6, 16))
		small := b.With(ir.OpLeU, b.Typed(ir.OpNarrow, ir.I32, b.Access(ir.OpLoad, ir.I64, local, i32(0))), 0)
		b.put(b.Access(ir.OpLoad, ir.I64, local, b.Op(ir.OpSelect, small, b.Typed(ir.OpNarrow, ir.I32, b.item), i32(0))))
	})
	for i := range 4 { // so many that the arguments are too large for push constants
		more := *k.Params[0]
		more.Memory = &ir.Memory{Space: ir.Global, Align: 8, Param: 2 + i}
		k.Params = append(k.Params, &more)
	}
	k.Params = append(k.Params, &ir.Param{Param: devimage.Param{Name: "value", Kind: devimage.ParamValue, Size: 8 * len(value)}, Align: 8})
	onDevices(t, k, images(t, k), func(r runner) {
		unused, err := gantry.Alloc[uint64](r.stream, 1)
		r.must(err)
		want := slices.Repeat(value[2:3], 64)
		if out := r.run(gantry.Over(16, 4), []uint64{0}, len(want), unused, unused, unused, unused, value); !slices.Equal(out, want) {
			r.Errorf("got %#x, want %#x", out, want)
		}
	})
}

// NVIDIA's Vulkan driver 580 loses the sign, but only in a kernel that also calls a subroutine, as the remainder does.
func TestAMultipleOfANegativeNumberIsCompared(t *testing.T) {
	k := build("multiples", [3]int{2, 1, 1}, func(b *builder) {
		results := []*ir.Instr{b.Op(ir.OpRemU, i64(1<<56), b.get(ir.I64, 0, 9))}
		for i, typ := range []ir.Type{ir.I64, ir.I32} {
			x := func(n int) *ir.Instr { return b.get(typ, 1+4*i+n, 9) }
			first, limit := x(0), ir.Const(typ, 20)
			results = append(results,
				b.Op(ir.OpLtS, limit, b.Op(ir.OpAdd, first, first)), b.Op(ir.OpLeS, b.With(ir.OpShl, x(1), 2), limit),
				b.Op(ir.OpLeS, limit, b.With(ir.OpMul, x(2), 2)), b.Op(ir.OpMaxS, b.With(ir.OpMul, x(3), 4), limit))
		}
		b.put(results...)
	})
	onDevices(t, k, images(t, k), func(r runner) {
		in := slices.Concat([]uint64{1<<56 - 3}, slices.Repeat([]uint64{1<<64 - 7}, 8), slices.Repeat([]uint64{11}, 9))
		want := []uint64{3, 0, 1, 0, 20, 0, 1, 0, 20, 1 << 56 % 11, 1, 0, 1, 44, 1, 0, 1, 44}
		if out := r.run(gantry.Over(2), in, len(want)); !slices.Equal(out, want) {
			r.Errorf("got %d, want %d", out, want)
		}
	})
}
