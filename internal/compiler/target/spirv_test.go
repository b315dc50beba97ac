package target_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target/spirv"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func TestOperationsMeanTheSameInSPIRV(t *testing.T) {
	if testing.Short() {
		t.Skip("builds slowly")
	}
	testdev.AgainInSPIRV(t,
		"TestIntegerOperationsMeanWhatGoDoes", "TestFloat32OperationsMeanWhatGoDoes", "TestFloat64OperationsMeanWhatGoDoes",
		"TestDivisionAndRootsRoundCorrectlyWithoutTheDevicesHelp", "TestProductsAreNotFused", "TestRotationsAndReciprocalRoots",
		"TestBranchesNestToAnyDepth", "TestMemoryIsUntypedBytes", "TestAtomicsGiveTheOldValue", "TestAtomicFloatAdditionLosesNothing",
		"TestSubGroupsAreWhatKernelsCountOn", "TestFaultsReachTheirStreamOnce")
}

// checkSPIRV validates a kernel's module, and has spirv-as make the same one from
// the listing, which proves the number that the emitter has for each name.
func checkSPIRV(t *testing.T, k *ir.Kernel) {
	all := []goabi.Traits{0}
	if ir.Has(k.Body, ir.OpAtomicFAdd) {
		all = append(all, math.MaxUint32)
	}
	for _, traits := range all {
		to := spirv.OpenCL(traits)
		kernels := concrete(t, k, to)
		img := to.Emit(kernels)
		testenv.ValidateSPIRV(t, img.Data)
		checkListing(t, testenv.Program(t, testenv.SPIRV, "spirv-as"), img, to.List(kernels))
	}
}

func checkListing(t *testing.T, assembler string, img devimage.Image, listing []byte) {
	file := filepath.Join(t.TempDir(), "kernel")
	if err := os.WriteFile(file, listing, 0o600); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, assembler, "--preserve-numeric-ids", "--target-env", "spv"+img.Version.String(), "-o", file+".spv", file)
	assembled, err := os.ReadFile(file + ".spv")
	if err != nil {
		t.Fatal(err)
	}
	if clear(assembled[8:12]); !bytes.Equal(assembled, img.Data) { // but for the generator's number
		t.Error("the listing is not that of the image")
	}
}

// selfRounding makes a module's flag an OpConstantNull, which goabi leaves false.
func selfRounding(t *testing.T, module []byte) {
	const opConstantFalse, opConstantNull = 42, 46
	le := binary.LittleEndian
	for rest := module[20:]; len(rest) > 0; rest = rest[4*int(le.Uint16(rest[2:])):] {
		if le.Uint16(rest) == opConstantFalse && le.Uint32(rest[8:]) == goabi.RoundedID {
			le.PutUint16(rest, opConstantNull)
			return
		}
	}
	t.Fatal("the module has no flag for rounding")
}

func TestSPIRVAsksOnlyForWhatItUses(t *testing.T) {
	for _, c := range []struct {
		version, extra string
		body           func(b *builder)
	}{
		{"1.0", "", func(b *builder) { b.Access(ir.OpAtomicAdd, ir.I32, b.in, i64(0), b.Typed(ir.OpLane, ir.I32)) }},
		{"1.0", "Float64", func(b *builder) { b.put(b.get(ir.F64, 0, 1)) }},
		{"1.0", "Int16", func(b *builder) { b.get(ir.I32, 0, 1).Width = 2 }},
		{"1.0", "Int16 Float16Buffer", halfAndBack},
		{"1.0", "Int64Atomics", func(b *builder) { b.Access(ir.OpAtomicAdd, ir.I64, b.in, i64(0), i64(1)) }},
		{"1.3", "GroupNonUniformShuffle", func(b *builder) { b.Op(ir.OpShuffle, i32(1), i32(0)) }},
		{"1.3", "GroupNonUniformBallot", func(b *builder) { b.Typed(ir.OpBallot, ir.I64, ir.ConstBool(true)) }},
	} {
		kernels := concrete(t, build("k", [3]int{8, 2, 1}, c.body), spirv.OpenCL(0))
		img, listing := spirv.OpenCL(0).Emit(kernels), string(spirv.OpenCL(0).List(kernels))
		var got []string
		for _, match := range regexp.MustCompile(`OpCapability (\w+)`).FindAllStringSubmatch(listing, -1) {
			if !slices.Contains([]string{"Addresses", "Kernel", "Linkage", "Int8", "Int64"}, match[1]) {
				got = append(got, match[1])
			}
		}
		if strings.Join(got, " ") != c.extra || img.Version.String() != c.version || !strings.Contains(listing, "ContractionOff") {
			t.Errorf("got version %v with %v, want %s with [%s] and no contraction:\n%s", img.Version, got, c.version, c.extra, listing)
		}
		parsed, err := devimage.Parse(img.Data)
		if err != nil || parsed[0].Version != img.Version || parsed[0].Kernels[0].Group != kernels[0].Group {
			t.Errorf("the module reads as %#v, %v", parsed, err)
		}
	}
}

// PoCL can crash on a shuffle that only some sub-groups get to.
func TestPoCLsSubGroupsAreUsedOnlyByTheWholeGroup(t *testing.T) {
	for _, by := range []ir.Op{ir.OpSubGroupID, ir.OpSubGroupSize} {
		k := build("k", [3]int{64, 1, 1}, func(b *builder) {
			b.If(b.With(ir.OpEq, b.Typed(by, ir.I32), 4), func() { b.put(b.Op(ir.OpShuffle, b.get(ir.I32, 0, 1), i32(0))) }, nil)
		})
		for _, traits := range []goabi.Traits{0, goabi.IsPoCL} {
			to := spirv.Fit(spirv.OpenCL(traits), devimage.Target{Features: devimage.SubGroups, Traits: uint32(traits)})
			want := traits == 0 || by == ir.OpSubGroupSize
			if bytes.Contains(to.List(concrete(t, k, to)), []byte("OpGroupNonUniformShuffle")) != want {
				t.Errorf("under a branch on %v, with the traits %#x, whether there is a shuffle should be %t", by, traits, want)
			}
		}
	}
}

func halfAndBack(b *builder) {
	bits := b.Typed(ir.OpBitcast, ir.I32, b.Typed(ir.OpFToF, ir.F16, b.get(ir.F32, 0, 1)))
	b.put(b.Typed(ir.OpFToF, ir.F32, b.Typed(ir.OpBitcast, ir.F16, bits)))
}

// Package kernel tests their results.
func TestSPIRVLeavesConversionsOfHalvesToTheDevice(t *testing.T) {
	if spirv.OpenCL(0).Named == nil {
		t.Fatal("it takes the library's integer code")
	}
	checkSPIRV(t, build("half", [3]int{1, 1, 1}, halfAndBack))
}

func TestSPIRVAddsFloatsOnlyWhereTheDeviceDoes(t *testing.T) {
	traits := []goabi.Traits{goabi.AddsFloats32, goabi.AddsFloats64, goabi.AddsShared32, goabi.AddsShared64}
	for i, needed := range traits {
		k := build("k", [3]int{8, 1, 1}, func(b *builder) {
			typ, mem, at := []ir.Type{ir.F32, ir.F64}[i%2], b.in, i64(0)
			if i >= 2 {
				mem, at = &ir.Memory{Name: "shared", Space: ir.Shared, Size: 8, Align: 8}, i32(0)
			}
			b.put(b.Access(ir.OpAtomicFAdd, typ, mem, at, b.get(typ, 0, 1)))
		})
		for _, has := range traits {
			to := spirv.OpenCL(has)
			listing := string(to.List(concrete(t, k, to)))
			if adds := has == needed; strings.Contains(listing, "OpAtomicFAddEXT") != adds || strings.Contains(listing, "CompareExchange") == adds {
				t.Errorf("an addition that needs the trait %#x gives, with %#x:\n%s", needed, has, listing)
			}
		}
	}
}

func TestSPIRVLeavesOutWhatCannotRun(t *testing.T) {
	k := build("dead", [3]int{1, 1, 1}, func(b *builder) {
		cond := b.get(ir.Bool, 0, 1)
		b.If(cond, nil, nil)
		b.Block(func(block *ir.Instr) { b.If(cond, func() { b.Break(block) }, func() { b.Break(block) }) })
		b.If(cond, b.Return, func() { b.Loop(func(*ir.Instr) {}) })
		b.put(i32(1))
	})
	if checkSPIRV(t, k); bytes.Contains(spirv.OpenCL(0).List(concrete(t, k, spirv.OpenCL(0))), []byte("OpStore")) {
		t.Error("the store is still there")
	}
}

func TestSPIRVHoldsTheLargestTable(t *testing.T) {
	table := &ir.Memory{Space: ir.Table, Size: 64<<10 - 1, Align: 1, Data: bytes.Repeat([]byte{1, 2, 3}, 64<<10/3)}
	checkSPIRV(t, build("table", [3]int{1, 1, 1}, func(b *builder) {
		b.Access(ir.OpLoad, ir.I32, table, b.get(ir.I32, 0, 1)).Width = 1
	}))
}
