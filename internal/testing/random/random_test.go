package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/compiler/gen"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/native"
	"github.com/gantry-go/gantry/internal/testing/fakehip"
	"github.com/gantry-go/gantry/internal/testing/irsim"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func TestRandomKernelsDoWhatGoDoes(t *testing.T) {
	testenv.Program(t, testenv.Go, "go")
	b := batch{dir: t.TempDir(), seed: 1, count: 2 * perPackage, size: defaultSize}
	// Real drivers take a second to build a kernel, so they get the first few.
	few := []string{"-first", "8"}
	if testenv.Sampled() {
		b.count = 3
	}
	program := filepath.Join(t.TempDir(), "random.exe")
	if err := b.build(t.Context(), program); err != nil {
		t.Fatal(err)
	}
	agree := func(t *testing.T, out string) {
		if t.Log(out); !regexp.MustCompile(`: [1-9]\d* agree.* 0 differ`).MatchString(out) {
			t.Error("no kernel ran")
		}
	}
	testdev.Each(t, func(t *testing.T, dev *gantry.Device) {
		if strings.HasPrefix(dev.Info().Code, "go") {
			t.Skip("it is what the others are compared with")
		}
		args := []string{"-devices", dev.Info().Selector}
		if !testdev.Simulated(dev.Info()) && dev.Info().Driver != "host" {
			args = append(append(args, few...), "-small")
		}
		agree(t, testenv.Run(t, program, args...))
	})
	t.Run("every pass", func(t *testing.T) {
		agree(t, testenv.Run(t, program, "-devices", irsim.Name, "-first", "24", "-small"))
		if b.count >= firstLarge { // before and after the pass that lowers its calls
			agree(t, testenv.Run(t, program, "-devices", "irsim:2,irsim:3", "-seed", fmt.Sprint(firstLarge)))
		}
	})
	t.Run("narrower", func(t *testing.T) {
		if len(native.Machines()) == 0 {
			t.Skip(native.ErrNoMachine)
		}
		codes := []string{"scalar"}
		for _, m := range native.Machines()[1:] { // AVX2, where the host takes AVX-512
			codes = append(codes, m.Name)
		}
		for _, code := range codes {
			t.Setenv("GANTRY_HOST_CODE", code)
			agree(t, testenv.Run(t, program, "-devices", "host", "-first", "40", "-small"))
		}
	})
	t.Run("arm64", func(t *testing.T) {
		if runtime.GOOS != "linux" || runtime.GOARCH == "arm64" || testing.Short() {
			t.Skip("needs Linux on another processor, and no -short")
		}
		qemu, program := testenv.Program(t, testenv.QEMU, "qemu-aarch64-static"), filepath.Join(t.TempDir(), "arm64")
		const libraries = "/usr/aarch64-linux-gnu"
		if _, err := os.Stat(libraries + "/lib/ld-linux-aarch64.so.1"); err != nil {
			testenv.Missing(t, testenv.QEMU, err.Error())
		}
		t.Setenv("GOARCH", "arm64")
		t.Setenv("GANTRY_HOST_CODE", "neon")
		if err := b.link(t.Context(), program); err != nil {
			t.Fatal(err)
		}
		agree(t, testenv.Run(t, qemu, "-L", libraries, program, "-devices", "host", "-first", "24", "-small"))
	})
	t.Run("spir-v", func(t *testing.T) {
		agree(t, testdev.RunSPIRV(t, program, append(few, "-devices", "opencl:0", "-format", "spir-v")...))
		testdev.ValidateGenerated(t, b.dir)
	})

	t.Run("tuned for a GPU", func(t *testing.T) {
		testdev.Open(t, testenv.PoCL)
		args := []string{"-first", "5", "-small", "-tuned", "-devices", "opencl:0"}
		agree(t, testenv.Run(t, program, args...))
		agree(t, testdev.RunSPIRV(t, program, append(args, "-format", "spir-v")...))
	})

	t.Run("comgr", func(t *testing.T) {
		data, err := os.ReadFile(filepath.Join(b.dir, "from1", "gantry_gen.txt"))
		if err != nil {
			t.Fatal(err)
		}
		want := min(b.count, 4)
		if os.Getenv("GANTRY_TEST_LONG") != "" {
			want = min(b.count, perPackage)
		}
		if n := fakehip.Build(t, want, string(data)); n != want {
			t.Errorf("%d kernels were built, not %d", n, want)
		}
	})

	t.Run("vulkan", func(t *testing.T) {
		agree(t, testdev.RunVulkan(t, program, "-first", "20", "-small", "-devices", "vulkan"))
	})

	t.Run("ptxas", func(t *testing.T) {
		ptxas := testenv.Program(t, testenv.CUDATools, "ptxas")
		var all bytes.Buffer
		if err := gen.Run(t.Context(), gen.Options{Dir: b.dir, Patterns: []string{"./from1"}, Emit: "ptx", Out: &all}); err != nil {
			t.Fatal(err)
		}
		if n := strings.Count(all.String(), ".entry"); n != min(b.count, perPackage) {
			t.Errorf("%d entry points for %d kernels", n, b.count)
		}
		for seed := b.seed; seed < b.seed+uint64(min(b.count, perPackage)); seed++ {
			if hasCalls(seed) && !regexp.MustCompile(fmt.Sprintf(`\.func \w+k%df\d`, seed)).Match(all.Bytes()) {
				t.Errorf("kernel %d has all its calls inlined", seed)
			}
		}
		for i, module := range strings.Split(all.String(), ".version")[1:] {
			file := filepath.Join(b.dir, fmt.Sprint(i, ".ptx"))
			if err := os.WriteFile(file, []byte(".version"+module), 0o600); err != nil {
				t.Fatal(err)
			}
			testenv.Run(t, ptxas, "-arch=sm_90", "-Werror", "-o", file+".cubin", file)
		}
	})
}

func TestAKernelDependsOnItsSeedAlone(t *testing.T) {
	alone, _ := generate(7, defaultSize)
	if !strings.Contains(source("p", 5, 4, defaultSize), alone) {
		t.Error("kernel 7 is different in a batch")
	}
}

func TestKernelsCoverTheLanguage(t *testing.T) {
	all := source("p", 1, 300, defaultSize)
	for _, pattern := range []string{
		`break L\d`, `continue L\d`, `fallthrough`, `switch \{`, `:= range &`, `for _, \w+ = range`, `:= func\(`, `func \(\w+ \*`,
		`\nreturn\n`, `, v\d+ := `, `panic\(`, `t\.Barrier`, `kernel\.AtomicMin`, `atomic\.Add`, `copy\(`, `table\d+\[`,
		`complex128`, `uintptr`, `parts\.Swap`, `\.Turn\(`, `again`, `<<=`, `bits\.Rotate`, `kernel\.FMA`, `\[3\] = x\d+again\[`,
		`make\(`, `append\(\w+, p\d+\.\.\.`, `range parts\.Backward`, `range parts\.Below`, `kernel\.DotInt8`, `ToFloat16\(.*\.FMA\(`, `ToBFloat16\(.*\.Mul\(`,
		`bits\.Add64`, `bits\.Sub64`, `bits\.Mul64`, `kernel\.NewRand`,
	} {
		if !regexp.MustCompile(pattern).MatchString(all) {
			t.Errorf("nothing matches %s", pattern)
		}
	}
}

// A feature that only a few kernels have would hardly meet the others.
func TestFeaturesAreCommon(t *testing.T) {
	const seeds = 300
	var kernels []string
	for seed := range uint64(seeds) {
		decls, launch := generate(seed, defaultSize)
		kernels = append(kernels, decls+launch)
	}
	for percent, features := range map[int][]string{
		10: {
			"AtomicLoad(", "AtomicLoadAcquire(", "AtomicStoreRelease(", "AtomicCompareExchange(", "[N ~", "held.", "parts.View[", "[2]*gantry.Buffer",
			"Float16(", "kernel.Dot", "make(", "append(", "range parts.",
		},
		3: {
			"AtomicStore(", "AtomicSwap(", "kernel.Match(", "kernel.Scan", "kernel.Shuffle(", "kernel.Group", "parts.Gather(", "group=groupX",
			"[Op interface", "F ~float", "compare.ViewAs[", "uint(tr.Sum>>7)", "kernel.NewRand(", "bits.Add64(", ".Less(", "math.Inf(",
		},
		1: {"ExclusiveScanAdd(", "kernel.GroupReduce", "kernel.GroupScan", "GroupBroadcast(", "parts.Mirror(", "kernel.Ballot(", "X/groupX"},
	} {
		for _, feature := range features {
			n := 0
			for _, k := range kernels {
				if strings.Contains(k, feature) {
					n++
				}
			}
			if t.Logf("%3d %s", n, feature); 100*n < percent*seeds {
				t.Errorf("%d of %d kernels have %s, which is under %d%%", n, seeds, feature, percent)
			}
		}
	}
}
