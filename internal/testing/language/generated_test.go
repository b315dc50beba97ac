package language

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/gen"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func TestPtxasAcceptsTheKernels(t *testing.T) {
	if testing.Short() {
		t.Skip("assembles much code")
	}
	ptxas, file := testenv.Program(t, testenv.CUDATools, "ptxas"), filepath.Join(t.TempDir(), "kernels.ptx")
	for _, img := range testdev.Lowered(t, testKernelProgramData, devimage.FormatPTX) {
		must(t, os.WriteFile(file, img.Data, 0o666))
		testenv.Run(t, ptxas, "-arch=sm_90", "-O0", "-o", file+".cubin", file)
	}
}

func TestAllSPIRVInTheModuleIsValid(t *testing.T) {
	testdev.ValidateGenerated(t, filepath.Join("..", "..", ".."))
}

func TestKernelsMeanTheSameInSPIRV(t *testing.T) {
	if testing.Short() {
		t.Skip("builds slowly")
	}
	testdev.AgainInSPIRV(t,
		"TestKernelsMeanWhatGoMeans", "TestWhatPanicsInGoIsTheSameFaultOnEveryDevice", "TestFaultHangsNoBarrierAndStopsItsGroup",
		"TestFaultHangsNoSubGroup", "TestOnlyUnconvertedProductsMayFuse",
		"TestPackageMathWorksInKernels", "TestGroupsShareZeroedMemoryAcrossBarriers", "TestAtomicsLoseNoUpdate",
		"TestSubGroupOperationsAssumeNoWidth", "TestBuffersAndParametersHaveGosLayout", "TestKernelsTakeManyParametersOfAnyName",
		"TestKernelWithNoGroupOperationRunsExactlyTheGrid", "TestCopyHandlesParametersThatOverlap", "TestANameOfAnyLengthRuns",
		"TestScansAndReductionsOverSubGroupsAndGroups", "TestAtomicLoadsStoresAndExchanges", "TestLargeFunctionsAreCalledAndMeanTheSame")
}

func TestKernelsMeanTheSameOnVulkan(t *testing.T) {
	testdev.AllAgainOnVulkan(t, "Ptxas", "SPIRV", "UpToDate")
}

func TestGeneratedFilesAreUpToDate(t *testing.T) {
	testenv.OnlyInFull(t, "it compiles every kernel")
	testenv.Program(t, testenv.Go, "go")
	must(t, gen.Run(t.Context(), gen.Options{Check: true}))
}
