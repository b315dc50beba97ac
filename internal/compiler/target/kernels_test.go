package target_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/compiler/target/cfamily"
	"github.com/gantry-go/gantry/internal/compiler/target/ptx"
	"github.com/gantry-go/gantry/internal/compiler/target/spirv"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// These tests hold every emitter to the IR's meaning, with kernels that are
// built by hand, so that no optimiser stands between.

// A builder builds a kernel whose parameters are two []uint64.
type builder struct {
	ir.Builder
	in, out *ir.Memory
	item    *ir.Instr // its index in the grid, where groups lie side by side
}

func build(name string, group [3]int, body func(b *builder)) *ir.Kernel {
	k := &ir.Kernel{Name: name, Group: group, Pos: ir.Pos{Filename: `a "b"/é??/.go`, Line: 1, Column: 1}}
	for i, name := range []string{"int", "é"} {
		k.Params = append(k.Params, &ir.Param{
			Param:  devimage.Param{Name: name, Kind: devimage.ParamBuffer, Size: 8},
			Align:  8,
			Memory: &ir.Memory{Name: name, Space: ir.Global, Align: 8, Param: i},
		})
	}
	b := &builder{in: k.Params[0].Memory, out: k.Params[1].Memory}
	b.Pos = &k.Pos
	b.item = b.Op(ir.OpAdd, b.Op(ir.OpMul, b.Dim(ir.OpGroupID, 0), i64(group[0]*group[1]*group[2])), b.bits(b.LocalIndex(group)))
	body(b)
	k.Body = b.List
	return k
}

func i32(x int) *ir.Instr { return ir.Const(ir.I32, int64(x)) }
func i64(x int) *ir.Instr { return ir.Const(ir.I64, int64(x)) }

// bits returns any value as an I64, extended with zeros.
func (b *builder) bits(x *ir.Instr) *ir.Instr {
	switch x.Type {
	case ir.Bool:
		return b.Op(ir.OpSelect, x, i64(1), i64(0))
	case ir.I32:
		return b.Typed(ir.OpExtendU, ir.I64, x)
	case ir.F32:
		return b.bits(b.Typed(ir.OpBitcast, ir.I32, x))
	case ir.F64:
		return b.Typed(ir.OpBitcast, ir.I64, x)
	}
	return x
}

// get loads the item's ith of n inputs.
func (b *builder) get(t ir.Type, i, n int) *ir.Instr {
	if t == ir.Bool {
		return b.Op(ir.OpNe, b.Op(ir.OpAnd, b.get(ir.I32, i, n), i32(1)), i32(0))
	}
	load := b.Access(ir.OpLoad, t, b.in, b.Op(ir.OpMul, b.item, i64(8*n)))
	load.Imm = int64(8 * i)
	return load
}

// put stores all the item's outputs.
func (b *builder) put(values ...*ir.Instr) {
	at := b.Op(ir.OpMul, b.item, i64(8*len(values)))
	for i, x := range values {
		b.Access(ir.OpStore, ir.I64, b.out, at, b.bits(x)).Imm = int64(8 * i)
	}
}

// concrete runs a target's own passes on a copy of a Guarded kernel.
func concrete(t *testing.T, k *ir.Kernel, to *target.Target) []*ir.Kernel {
	t.Helper()
	k = k.Clone()
	err := ir.Verify(k, ir.Guarded)
	for _, pass := range to.Passes {
		pass.Run(k)
		err = errors.Join(err, ir.Verify(k, pass.Form))
	}
	if err != nil {
		t.Fatal(err)
	}
	return []*ir.Kernel{k}
}

func images(t *testing.T, k *ir.Kernel) (all []devimage.Image) {
	t.Helper()
	for _, to := range []*target.Target{ptx.For(devimage.Target{}), cfamily.OpenCL(), spirv.OpenCL(0)} {
		all = append(all, to.Emit(concrete(t, k, to)))
	}
	return all
}

// A runner runs a kernel on one device.
type runner struct {
	*testing.T
	stream *gantry.Stream
	kernel *gantry.Kernel
}

// onDevices has the vendors' tools check the kernel, and tests it on each device
// that runs compiled code and has what it needs.
func onDevices(t *testing.T, k *ir.Kernel, all []devimage.Image, test func(r runner)) {
	t.Run("ptxas", func(t *testing.T) {
		if testdev.OnlyVulkan() {
			t.Skip("the parent process has")
		}
		file := filepath.Join(t.TempDir(), "kernel.ptx")
		if err := os.WriteFile(file, all[0].Data, 0o600); err != nil {
			t.Fatal(err)
		}
		testenv.Run(t, testenv.Program(t, testenv.CUDATools, "ptxas"), "-arch=sm_75", "-Werror", "-lineinfo", "-o", file+".cubin", file)
	})
	t.Run("spirv-val", func(t *testing.T) { checkSPIRV(t, k) })
	if testdev.OnlyVulkan() {
		t.Run("shader", func(t *testing.T) { checkShader(t, k) })
	}
	testdev.Each(t, func(t *testing.T, dev *gantry.Device) {
		if info := dev.Info(); info.Driver == "host" || !info.Features.Has(k.Needs()) {
			t.Skipf("runs no compiled kernel that needs [%v]", k.Needs())
		}
		s, err := dev.NewStream()
		if err != nil {
			t.Fatal(err)
		}
		if info := dev.Info(); info.Driver == "vulkan" {
			for _, img := range shadersFor(t, k, info.Target) {
				test(runner{t, s, gantry.NewProgram(img).Kernel(k.Name)})
			}
			return
		}
		test(runner{t, s, gantry.NewProgram(all...).Kernel(k.Name)})
		if traits := goabi.Traits(dev.Info().Traits); traits&goabi.AddsFloats32 != 0 && ir.Has(k.Body, ir.OpAtomicFAdd) {
			to := spirv.OpenCL(traits)
			test(runner{t, s, gantry.NewProgram(all[0], all[1], to.Emit(concrete(t, k, to))).Kernel(k.Name)})
		}
	})
}

func (r runner) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// run returns n outputs, and leaves in with what the kernel made of it.
func (r runner) run(grid gantry.Grid, in []uint64, n int, more ...any) []uint64 {
	r.Helper()
	out := make([]uint64, n)
	x, err := gantry.Upload(r.Context(), r.stream, in)
	r.must(err)
	y, err := gantry.Alloc[uint64](r.stream, n+1)
	r.must(err)
	view := y.Slice(1, n+1)
	r.must(r.stream.Launch(r.kernel, grid, append([]any{x, view}, more...)...))
	r.must(errors.Join(x.Read(r.Context(), r.stream, in), view.Read(r.Context(), r.stream, out)))
	return out
}
