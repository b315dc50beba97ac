package testenv

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// A Need is a word of GANTRY_TEST_REQUIRE.
type Need string

// What tests may need.
const (
	CUDA      Need = "cuda"      // an NVIDIA GPU
	HIP       Need = "hip"       // an AMD GPU
	ROCm      Need = "rocm"      // its runtime and compilers, with or without one
	LevelZero Need = "levelzero" // an Intel GPU
	ZeLoader  Need = "zeloader"  // Level Zero's loader and validation layer
	Vulkan    Need = "vulkan"    // any Vulkan device
	Lavapipe  Need = "lavapipe"  // Mesa's lavapipe, the validation layer and glslang
	OpenCL    Need = "opencl"    // any real OpenCL device
	PoCL      Need = "pocl"      // Debian's PoCL
	Rusticl   Need = "rusticl"   // Mesa's rusticl
	Oclgrind  Need = "oclgrind"  // the simulator
	SPIRV     Need = "spirv"     // a PoCL that takes SPIR-V, and llvm-spirv
	Loader    Need = "loader"    // the system's libOpenCL
	CLBlast   Need = "clblast"   // the library
	CuBLAS    Need = "cublas"    // the library
	Sanitizer Need = "sanitizer" // NVIDIA's compute-sanitizer
	NVRTC     Need = "nvrtc"     // the library
	CUDATools Need = "cudatools" // ptxas and fatbinary
	Headers   Need = "headers"   // the vendors' C headers
	Clang     Need = "clang"     // clang, its offload packager and its bundler, and LLVM's disassembler
	QEMU      Need = "qemu"      // for arm64 programs
	OpenMP    Need = "openmp"    // clang's OpenMP offloading
	CC        Need = "cc"        // a C compiler on Linux
	Go        Need = "go"        // the go command
	Modules   Need = "modules"   // a module proxy, or a module cache with what go mod tidy reads
	Checkers  Need = "checkers"  // valgrind and clang-tidy
	CLApps    Need = "clapps"    // programs that use OpenCL
	MPI       Need = "mpi"       // MPICH and Open MPI, and network namespaces to run them in
	NCCL      Need = "nccl"      // the library
)

const fetched = "the conda-forge packages that .ci/install fetches"

// remedies says what to install for each need. A word that it lacks is no need.
var remedies = map[Need]string{
	CUDA:      "an NVIDIA GPU and its driver",
	HIP:       "an AMD GPU and ROCm",
	ROCm:      fetched,
	LevelZero: "an Intel GPU, its compute runtime and Level Zero's loader",
	ZeLoader:  fetched,
	Vulkan:    "a GPU's Vulkan driver, and the loader",
	Lavapipe:  fetched,
	OpenCL:    "Debian's pocl-opencl-icd",
	PoCL:      "Debian's pocl-opencl-icd and binutils",
	Rusticl:   "Debian's mesa-opencl-icd",
	Oclgrind:  "Debian's oclgrind",
	SPIRV:     fetched,
	Loader:    "Debian's ocl-icd-libopencl1",
	CLBlast:   "Debian's libclblast-dev",
	CuBLAS:    "cuBLAS, from the CUDA toolkit",
	Sanitizer: "the CUDA toolkit, and put it on PATH",
	NVRTC:     fetched,
	CUDATools: fetched,
	Headers:   fetched,
	Clang:     "Debian's clang-19, clang-tools-19, lld-19 and llvm-19",
	QEMU:      "Debian's qemu-user-static and libc6-arm64-cross",
	OpenMP:    "Debian's clang-19, clang-tools-19, lld-19, libomp-19-dev and rocm-device-libs",
	CC:        "gcc, on Linux",
	Go:        "Go",
	Modules:   "the modules that go mod tidy fetches",
	Checkers:  "Debian's valgrind and clang-tidy-19",
	CLApps:    "Debian's clinfo, clpeak, clblast-tests and python3-pyopencl",
	MPI:       "Debian's iproute2, and " + fetched,
	NCCL:      "NCCL, on the library path",
}

// Required returns what GANTRY_TEST_REQUIRE lists. A word that is no need fails
// the test, because a misspelt one would require nothing.
func Required(t testing.TB) (needs []Need) {
	t.Helper()
	for word := range strings.SplitSeq(os.Getenv("GANTRY_TEST_REQUIRE"), ",") {
		if n := Need(strings.ToLower(strings.TrimSpace(word))); remedies[n] != "" {
			needs = append(needs, n)
		} else if n != "" {
			t.Fatalf("GANTRY_TEST_REQUIRE lists %q, which is none of %v", word, slices.Sorted(maps.Keys(remedies)))
		}
	}
	return needs
}

// Missing ends a test that lacks n for the given reason.
func Missing(t testing.TB, n Need, reason string) {
	t.Helper()
	switch {
	case slices.Contains(Required(t), n):
		t.Fatalf("GANTRY_TEST_REQUIRE lists %s, but: %s; install %s", n, reason, remedies[n])
	case remedies[n] == "":
		t.Fatalf("needs %s, which GANTRY_TEST_REQUIRE cannot list: %s", n, reason)
	}
	t.Skipf("needs %s: %s; install %s", n, reason, remedies[n])
}
