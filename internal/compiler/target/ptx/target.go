package ptx

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/lower"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/goabi"
)

// An arch is an architecture, and the first version of PTX that has it.
type arch struct{ number, major, minor int }

// archs is in order. No version is below 6.0, of CUDA 9, which is the first to
// synchronise a warp.
var archs = [...]arch{
	{50, 6, 0}, {52, 6, 0}, {53, 6, 0}, {60, 6, 0}, {61, 6, 0}, {62, 6, 0}, {70, 6, 0}, {70, 6, 4}, {72, 6, 1}, {72, 6, 4}, {75, 6, 3}, {75, 6, 5},
	{80, 7, 0}, {86, 7, 1}, {87, 7, 4}, {89, 7, 8}, {90, 7, 8}, {100, 8, 6}, {103, 8, 8}, {110, 9, 0}, {120, 8, 7}, {121, 8, 8},
}

// early returns the tensor cores of an architecture before sm_80. PTX got their instructions later
// than the architectures themselves, so archs has each of those twice.
func (a arch) early() lower.EarlyCores {
	switch a {
	case arch{70, 6, 4}, arch{72, 6, 4}:
		return lower.Volta
	case arch{75, 6, 5}:
		return lower.Turing
	}
	return 0
}

// pascal is for a device that states no architecture. Every GPU since takes it.
const pascal = 60

// hopper has wgmma, from PTX 8.0 on.
const hopper = "sm_90a"

func (a arch) String() string { return fmt.Sprint("sm_", a.number) }

func (a arch) version() devimage.Version { return devimage.Version{Major: a.major, Minor: a.minor} }

// room returns the bytes that a group may share on an architecture from sm_80 on, or the least of them all.
func room(number int) int {
	switch number {
	case 80, 87:
		return 163 << 10
	case 90, 100, 103:
		return 227 << 10
	}
	return 99 << 10
}

// For returns the target of the newest architecture whose code the device runs
// and its driver reads, or of the oldest if there is none.
func For(device devimage.Target) *target.Target {
	number, err := strconv.Atoi(strings.TrimRight(strings.TrimPrefix(device.Arch, "sm_"), "af"))
	if err != nil {
		number = pascal
	}
	a, newest := archs[0], device.PTXVersion
	for _, next := range archs {
		if next.number <= number && (newest.Major == 0 || cmp.Or(next.major-newest.Major, next.minor-newest.Minor) <= 0) {
			a = next
		}
	}
	wanted := device.Arch == hopper || number == 90 && goabi.Traits(device.Traits)&goabi.Warpgroups != 0
	return &target.Target{
		Format: devimage.FormatPTX, Arch: a.String(), Version: a.version(),
		Tuning: target.Tuning{Kernel: 8000, Unrolled: 16000, Vector: 16, Shared: true, Bundled: 1600, Prefetches: true}, // NVIDIA's driver builds quickly
		Named:  a.named, SubGroupSize: 32, Calls: true, Approximates: true, Extremes: a.number >= 80,
		Tensor: a.number >= 80, Warpgroups: wanted && (newest.Major == 0 || newest.Major >= 8),
		Early: a.early(), Room: room(number),
		Passes: []target.Pass{
			{Name: "warps", Form: ir.Guarded, Run: func(k *ir.Kernel) { lower.FixedSubGroups(k, 5) }},
			{Name: "prepare", Form: ir.Guarded, Run: a.prepare},
			{Name: "gate", Form: ir.Guarded, Run: gate(goabi.Traits(device.Traits))},
			target.Convention(),
		},
		Emit: func(kernels []*ir.Kernel) devimage.Image {
			return a.emit(kernels, a.number >= 90 && goabi.Traits(device.Traits)&goabi.Overlaps != 0)
		},
	}
}

func gate(traits goabi.Traits) func(*ir.Kernel) {
	if traits&goabi.Ungated != 0 {
		return func(*ir.Kernel) {}
	}
	return lower.Gate
}
