package target_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target/cfamily"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func TestMemoryIsUntypedBytes(t *testing.T) {
	type param struct {
		A uint8
		B int8
		C int16
		D float32
		E uint64
	}
	table := &ir.Memory{Space: ir.Table, Size: 8, Align: 4, Data: []byte{1, 2, 3, 4, 0xfe, 0xff, 0x80, 0x3f}}
	k := build("bytes", [3]int{1, 1, 1}, func(b *builder) {
		var results []*ir.Instr
		// Each offset starts below zero, and its constant part brings it back.
		access := func(op ir.Op, t ir.Type, m *ir.Memory, width, offset int, x ...*ir.Instr) *ir.Instr {
			in := b.Access(op, t, m, append([]*ir.Instr{b.get(m.Space.OffsetType(), 0, 1)}, x...)...)
			in.Width, in.Imm = width, int64(offset+1<<20)
			return in
		}
		for _, m := range []*ir.Memory{{Space: ir.Private, Size: 16, Align: 8}, {Space: ir.Shared, Size: 16, Align: 8}, b.in} {
			access(ir.OpStore, ir.I64, m, 8, 8, i64(-1))
			access(ir.OpStore, ir.F32, m, 4, 12, ir.ConstFloat(ir.F32, 1))
			access(ir.OpStore, ir.I32, m, 2, 10, i32(0x12345678))
			access(ir.OpStore, ir.I32, m, 1, 8, b.Op(ir.OpAdd, b.Dim(ir.OpLocalID, 0), i32(0x1ab)))
			results = append(results, access(ir.OpLoad, ir.I64, m, 8, 8), access(ir.OpLoad, ir.I32, m, 2, 8))
		}
		b.put(append(results, access(ir.OpLoad, ir.I32, table, 1, 4), access(ir.OpLoad, ir.F32, table, 4, 4),
			b.Param(ir.I32, 1, 2, 1), b.Param(ir.I32, 2, 2, 2), b.Param(ir.F32, 4, 2, 4), b.Param(ir.I64, 8, 2, 8),
			b.Add(&ir.Instr{Op: ir.OpLen, Type: ir.I64, Mem: b.in}))...)
	})
	k.Params = append(k.Params, &ir.Param{Param: devimage.Param{Kind: devimage.ParamValue, Size: 16}, Align: 8})
	onDevices(t, k, images(t, k), func(r runner) {
		want := append(slices.Repeat([]uint64{0x3f8000005678ffab, 0xffab}, 3), 0xfe, 0x3f80fffe, 0xfd, 0xfffc, 0x40000000, 1<<63, 2)
		if got := r.run(gantry.Over(1), []uint64{1<<64 - 1<<20, 0}, len(want), param{1, -3, -4, 2, 1 << 63}); !slices.Equal(got, want) {
			r.Errorf("got  %#x\nwant %#x", got, want)
		}
	})
}

func TestAtomicsGiveTheOldValue(t *testing.T) {
	steps := []struct {
		op   ir.Op
		args []int
		now  int
	}{
		{ir.OpAtomicSwap, []int{5}, 5}, {ir.OpAtomicAdd, []int{-8}, -3}, {ir.OpAtomicMinS, []int{2}, -3},
		{ir.OpAtomicMinU, []int{6}, 6}, {ir.OpAtomicMaxS, []int{-1}, 6}, {ir.OpAtomicMaxU, []int{-2}, -2},
		{ir.OpAtomicAnd, []int{13}, 12}, {ir.OpAtomicOr, []int{5}, 13}, {ir.OpAtomicXor, []int{6}, 11},
		{ir.OpAtomicCAS, []int{1, 2}, 11}, {ir.OpAtomicCAS, []int{11, 3}, 3}, {ir.OpAtomicLoad, nil, 3},
	}
	for _, typ := range []ir.Type{ir.I32, ir.I64} {
		var want []uint64
		k := build("atomics", [3]int{1, 1, 1}, func(b *builder) {
			var results []*ir.Instr
			for _, m := range []*ir.Memory{{Space: ir.Shared, Size: 8, Align: 8}, b.in} {
				at, old := ir.Zero(m.Space.OffsetType()), 9
				b.Access(ir.OpStore, typ, m, at, ir.Const(typ, 9))
				for _, s := range steps {
					args := []*ir.Instr{at}
					for _, x := range s.args {
						args = append(args, ir.Const(typ, int64(x)))
					}
					results = append(results, b.Access(s.op, typ, m, args...))
					want, old = append(want, uint64(ir.Const(typ, int64(old)).Imm)), s.now
				}
				b.Typed(ir.OpFence, ir.Void)
			}
			b.put(results...)
		})
		t.Run(typ.String(), func(t *testing.T) {
			onDevices(t, k, images(t, k), func(r runner) {
				if got := r.run(gantry.Over(1), []uint64{0}, len(want)); !slices.Equal(got, want) {
					r.Errorf("got  %#x\nwant %#x", got, want)
				}
			})
		})
	}
}

func TestAtomicFloatAdditionLosesNothing(t *testing.T) {
	const items = 256
	negativeZero := math.Copysign(0, -1)
	for typ, tiny := range map[ir.Type]float64{ir.F32: math.SmallestNonzeroFloat32, ir.F64: math.SmallestNonzeroFloat64} {
		sums := [][2]float64{{0.5, 1}, {negativeZero, 0}, {negativeZero, negativeZero}, {tiny, 0}, {tiny, 1}, {0, tiny}}
		k := build("add", [3]int{64, 1, 1}, func(b *builder) {
			for i := range sums {
				b.Access(ir.OpAtomicFAdd, typ, b.in, i64(0), b.Access(ir.OpLoad, typ, b.in, i64(16*i+8))).Imm = int64(16 * i)
			}
		})
		t.Run(typ.String(), func(t *testing.T) {
			onDevices(t, k, images(t, k), func(r runner) {
				var got []uint64
				for _, s := range sums {
					got = append(got, uint64(ir.ConstFloat(typ, s[0]).Imm), uint64(ir.ConstFloat(typ, s[1]).Imm))
				}
				r.run(gantry.Over(items), got, 1)
				for i, s := range sums {
					if want := uint64(ir.ConstFloat(typ, s[0]+items*s[1]).Imm); got[2*i] != want && !flushes(r, typ == ir.F64, []uint64{want}) {
						r.Errorf("%g + %d × %g has bits %#x, want %#x", s[0], items, s[1], got[2*i], want)
					}
				}
			})
		})
	}
}

// No such GPU is at hand, so this asks clang, on which both vendors' compilers are built.
func TestAFenceReachesTheWholeDeviceOnAMDAndIntel(t *testing.T) {
	clang, file := testenv.Program(t, testenv.Clang, "clang-19"), filepath.Join(t.TempDir(), "fence.cl")
	k := build("fence", [3]int{1, 1, 1}, func(b *builder) { b.Typed(ir.OpFence, ir.Void) })
	if err := os.WriteFile(file, images(t, k)[1].Data, 0o600); err != nil {
		t.Fatal(err)
	}
	for want, flags := range map[string][]string{
		`fence syncscope("agent") seq_cst`: {"-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib"},
		"@_Z22atomic_work_item_fencej12memory_order12memory_scope(i32 noundef 3, i32 noundef 5, i32 noundef 2)": {"-target", "spir64"},
	} {
		if code := testenv.Run(t, clang, append(flags, "-cl-std=CL1.2", "-S", "-emit-llvm", "-o", "-", file)...); !strings.Contains(code, want) {
			t.Errorf("%v gives no %s:\n%s", flags, want, code)
		}
	}
}

// This asks clang too, and has ptxas read what it makes of NVIDIA's inline PTX.
func TestOpenCLCAddsFloatsAndBytesInHardware(t *testing.T) {
	clang, file := testenv.Program(t, testenv.Clang, "clang-19"), filepath.Join(t.TempDir(), "k.cl")
	k := build("k", [3]int{64, 1, 1}, func(b *builder) {
		shared := &ir.Memory{Name: "shared", Space: ir.Shared, Size: 8, Align: 8}
		for _, typ := range []ir.Type{ir.F32, ir.F64} {
			old := b.Access(ir.OpAtomicFAdd, typ, shared, ir.Zero(ir.I32), b.Access(ir.OpLoad, typ, b.in, i64(8)))
			b.Access(ir.OpAtomicFAdd, typ, b.in, i64(0), old)
		}
		for i := range int64(2) {
			load := func(at int) *ir.Instr { return b.Access(ir.OpLoad, ir.I32, b.in, i64(at)) }
			b.Access(ir.OpStore, ir.I32, b.in, i64(16), b.Add(&ir.Instr{Op: ir.OpNative, Type: ir.I32, Imm: i, Args: []*ir.Instr{load(8), load(12), load(16)}}))
		}
	})
	to := cfamily.OpenCL()
	if err := os.WriteFile(file, to.Emit(concrete(t, k, to)).Data, 0o600); err != nil {
		t.Fatal(err)
	}
	const (
		amd = "-target amdgcn-amd-amdhsa -nogpulib -mcpu="
		// Macros stand in for NVIDIA's library.
		nvidia = "-target nvptx64-nvidia-nvcl -march=sm_61 -Datomic_cmpxchg=__sync_val_compare_and_swap -Datom_cmpxchg=__sync_val_compare_and_swap " +
			"-Dfabs=__builtin_fabsf -D__NV_CL_C_VERSION -DGO_SM="
	)
	for _, c := range []struct{ flags, has, lacks string }{
		{nvidia + "61", "atom.shared.add.f32 atom.shared.add.f64 atom.global.add.f32 atom.global.add.f64 dp4a.s32.s32 dp4a.u32.u32", ""},
		{nvidia + "52", "atom.shared.add.f32", "dp4a atom.shared.add.f64 atom.global.add.f64"},
		{amd + "gfx900", "ds_add_rtn_f32", "v_dot4 global_atomic_add_f"},
		{amd + "gfx90a", "ds_add_rtn_f32 ds_add_rtn_f64 v_dot4c_i32_i8 v_dot4_u32_u8", "global_atomic_add_f"},
		{amd + "gfx942", "ds_add_rtn_f32 ds_add_rtn_f64 global_atomic_add_f32 global_atomic_add_f64", ""},
		{amd + "gfx1100", "ds_add_rtn_f32 v_dot4_i32_iu8 v_dot4_u32_u8", "global_atomic_add_f"},
	} {
		code := testenv.Run(t, clang, append(strings.Fields(c.flags), "-cl-std=CL1.2", "-O1", "-S", "-o", "-", file)...)
		for word := range strings.FieldsSeq(c.has + " " + c.lacks) {
			if want := slices.Contains(strings.Fields(c.has), word); strings.Contains(code, word) != want {
				t.Errorf("with %s, whether there is %s should be %t", c.flags, word, want)
			}
		}
		if c.flags == nvidia+"61" {
			if err := os.WriteFile(file+".ptx", []byte(code), 0o600); err != nil {
				t.Fatal(err)
			}
			testenv.Run(t, testenv.Program(t, testenv.CUDATools, "ptxas"), "-arch=sm_90", "-o", file+".o", file+".ptx")
		}
	}
}
