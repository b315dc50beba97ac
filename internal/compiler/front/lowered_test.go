package front

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target/ptx"
	"github.com/gantry-go/gantry/internal/compiler/target/spirv"
	"github.com/gantry-go/gantry/internal/testing/expect"
)

// byName compiles a package of testdata that has no refusals.
func byName(t *testing.T, name string) map[string]*ir.Kernel {
	t.Helper()
	kernels, refusals, _ := compile(t, name, "want")
	expect.OK(t, refusals.Err())
	all := map[string]*ir.Kernel{}
	for _, k := range kernels {
		all[k.Name] = k.Kernel.Kernel
	}
	return all
}

func TestPTXHasEachHardwareFormFromItsFirstArchitectureOn(t *testing.T) {
	kernels := byName(t, "native")
	for _, c := range []struct {
		kernel, instruction string
		since               int
	}{
		{"addChain", "add.cc.u64", 50}, {"addChain", "addc.cc.u64", 50},
		{"subChain", "sub.cc.u64", 50}, {"subChain", "subc.cc.u64", 50},
		{"dotInt8", "dp4a.s32.s32", 61}, {"dotUint8", "dp4a.u32.u32", 61},
		{"addFloat16", "add.rn.f16", 53}, {"subFloat16", "sub.rn.f16", 53}, {"mulFloat16", "mul.rn.f16", 53}, {"fmaFloat16", "fma.rn.f16", 53},
		{"addBFloat16", "add.rn.bf16", 90}, {"subBFloat16", "sub.rn.bf16", 90}, {"mulBFloat16", "mul.rn.bf16", 90}, {"fmaBFloat16", "fma.rn.bf16", 80},
		{"toBFloat16", "cvt.rn.bf16.f32", 80},
	} {
		for _, arch := range []int{50, 52, 53, 60, 61, 75, 80, 89, 90, 120} {
			to := ptx.For(devimage.Target{Arch: fmt.Sprint("sm_", arch)})
			lowered, err := compiler.Lower(kernels[c.kernel], to, nil)
			expect.OK(t, err)
			if has := strings.Contains(string(to.Emit([]*ir.Kernel{lowered}).Data), c.instruction+" "); has != (arch >= c.since) {
				t.Errorf("%s for sm_%d has %s: %v; want it from sm_%d on", c.kernel, arch, c.instruction, has, c.since)
			}
		}
	}
}

func TestVulkanHasItsOwnInstructionsForChains(t *testing.T) {
	kernels, to := byName(t, "native"), spirv.Vulkan(0)
	for kernel, instruction := range map[string]string{"addChain": "OpIAddCarry", "subChain": "OpISubBorrow"} {
		lowered, err := compiler.Lower(kernels[kernel], to, nil)
		if expect.OK(t, err); !strings.Contains(string(to.List([]*ir.Kernel{lowered})), instruction) {
			t.Errorf("%s has no %s", kernel, instruction)
		}
	}
}

func TestUnzeroedSharedMemoryCostsNoZeroingAndNoBarrier(t *testing.T) {
	type cost struct{ zeroings, barriers int }
	kernels := byName(t, "unzeroed")
	to := ptx.For(devimage.Target{})
	to.Tuning.Kernel = 0 // one body
	costOf := func(name string) (c cost) {
		lowered, err := compiler.Lower(kernels[name], to, nil)
		expect.OK(t, err)
		for in := range ir.Walk(lowered.Body) {
			if in.Op == ir.OpBarrier {
				c.barriers++
			} else if in.Op == ir.OpStore && in.Touches(ir.Shared) && in.Args[1].Is(0) {
				c.zeroings++
			}
		}
		return c
	}
	for _, name := range []string{"first", "late", "slice"} {
		if got := costOf(name); got.zeroings == 0 || got.barriers != 2 {
			t.Errorf("%s has %+v, want zeroing, and a barrier beside its own", name, got)
		}
		if got := costOf(name + "Unzeroed"); got != (cost{barriers: 1}) {
			t.Errorf("%sUnzeroed has %+v, want only its own barrier", name, got)
		}
	}
}
