package native

import (
	"golang.org/x/sys/cpu"

	"github.com/gantry-go/gantry/internal/compiler/target/cpu/amd64"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"
	"github.com/gantry-go/gantry/internal/cpuid"
)

// Machines returns the instruction sets that the processor has, widest first.
func Machines() (all []*mach.Machine) {
	x := &cpu.X86
	if !x.HasAVX2 || !x.HasFMA || !x.HasBMI1 || !x.HasBMI2 || !x.HasPOPCNT || !cpuid.HasF16C() || !cpuid.HasLZCNT() {
		return nil
	}
	if x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512VL {
		all = append(all, amd64.AVX512())
	}
	return append(all, amd64.AVX2())
}

//go:noescape
func call(code, context *byte)
