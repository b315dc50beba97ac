//go:build linux && amd64

package libomptarget_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/fakecuda"
	"github.com/gantry-go/gantry/internal/testing/fakehip"
	"github.com/gantry-go/gantry/internal/testing/testenv"
	"github.com/gantry-go/gantry/libomptarget"
)

func TestProgramsOfClang(t *testing.T) {
	r := newRig(t)
	data, process := r.build(t, "data", "data.c", x86, "-g"), r.build(t, "process", "process.c", x86)
	plugin := expect.Value(os.ReadFile(r.build(t, "0.so", "plugin.c", x86, "-shared", "-fPIC")))(t)
	for i := 1; i < 4; i++ {
		expect.OK(t, os.WriteFile(filepath.Join(r.dir, fmt.Sprint(i, ".so")), plugin, 0o700))
	}

	t.Run("KeepTheDataEnvironment", func(t *testing.T) {
		wantQuiet(t, r.run(t, succeeds, data), "from the device: 42", "ok threads")
		wantQuiet(t, r.run(t, succeeds, "OMP_DEFAULT_DEVICE=2", "GANTRY_LAYERS=validate,leaks", data), "ok threads")
		wantQuiet(t, r.run(t, succeeds, r.build(t, "shared", "shared.c", x86)), "ok host_memory")
		wantQuiet(t, r.run(t, succeeds, "GANTRY_LAYERS=leaks", r.build(t, "objects", "objects.cpp", x86)),
			"ok lambdas", "destroyed on the device: 42", "unmapped late: 1")
	})
	t.Run("GetErrorsThatNameTheCause", func(t *testing.T) { r.errors(t, data) })
	t.Run("AreSeenByLayers", func(t *testing.T) {
		wantMatches(t, r.run(t, succeeds, "GANTRY_LAYERS=count,leaks", data, "bad_leak"),
			`leak on device 0 \(x86:0\): forgotten, mapped at \S*data.c:\d+ \(100 bytes`, `100 B written`, `bad_leak_l\d+\S* +1 `)
		wantMatches(t, r.run(t, succeeds, "GANTRY_LAYERS=count", data, "pinned"), `Copy +4 `)
	})
	t.Run("ObeyTheVariables", func(t *testing.T) {
		wantQuiet(t, r.run(t, succeeds, "OMP_TARGET_OFFLOAD=disabled", process, "where"), "on the host, of 0")
		wantQuiet(t, r.run(t, succeeds, "OMP_DEFAULT_DEVICE=4", process, "where"), "on the host, of 4")
		wantMatches(t, r.run(t, succeeds, "OMP_TARGET_OFFLOAD=maybe", process, "where"), `"maybe", which is not`, "on the device")
		wantMatches(t, r.run(t, succeeds, "OMP_DEFAULT_DEVICE=1", "LIBOMPTARGET_INFO=-1", data, "counts"),
			`\Agantry omp: started device 1`, `to: a \(16 bytes`, `a .* is now mapped`, `is present`, `copied to the host: 4 bytes`, `with count 2`)
		wantMatches(t, r.run(t, succeeds, "GANTRY_LAYERS=absent", process, "sets_variables"), "started device 0")
		wantMatches(t, r.run(t, succeeds, "GANTRY_LAYERS=count", "OMP_DEFAULT_DEVICE=4", process, "where"), "no report, because no device was used")
	})
	t.Run("RunWithItPreloaded", func(t *testing.T) {
		preload := "LD_PRELOAD=" + filepath.Join(r.dir, libomptarget.Files()[0])
		wantQuiet(t, r.run(t, succeeds, preload, process, "where"), "on the device, of 4")
		wantQuiet(t, r.run(t, succeeds, preload, process, "has_a_child"), "ok has_a_child")
		wantQuiet(t, r.run(t, succeeds, preload, data, "interop"), "ok interop")
	})
	t.Run("RunWithoutLibomp", func(t *testing.T) {
		bare := r.build(t, "bare", r.write(t, "bare.c", "int main(void) {\n#pragma omp target\n;\n}"), x86, "-Wl,--as-needed")
		wantMatches(t, r.run(t, succeeds, "LIBOMPTARGET_INFO=16", "OMP_DEFAULT_DEVICE=2", bare), "device 2 .* launching")
	})
	t.Run("StartEarlyOnRequest", func(t *testing.T) {
		wantQuiet(t, r.run(t, succeeds, "LIBOMPTARGET_INFO=16", process, "none"))
		wantMatches(t, r.run(t, succeeds, "LIBOMPTARGET_INFO=16", "GANTRY_OPENMP_EARLY=1", process, "none"), "started device 0")
		wantQuiet(t, r.run(t, succeeds, "GANTRY_OPENMP_EARLY=1", process, "races"), "ok races")
	})
	t.Run("LoseNoImage", func(t *testing.T) {
		for _, name := range []string{"reloads", "races"} {
			wantQuiet(t, r.run(t, succeeds, process, name), "ok "+name)
			wantQuiet(t, r.run(t, succeeds, "PLUGIN_EARLY=1", process, name), "ok "+name)
		}
	})
	t.Run("ForkAndExit", func(t *testing.T) {
		wantMatches(t, r.run(t, succeeds, process, "forks"), "was forked after", "ok forks")
		wantMatches(t, r.run(t, "exit status 1", "OMP_TARGET_OFFLOAD=mandatory", process, "forks"), "mandatory.*was forked after")
		wantQuiet(t, r.run(t, succeeds, process, "exits_while_busy"), "ok exits_while_busy")
		wantMatches(t, r.run(t, succeeds, "GANTRY_LAYERS=count", process, "exits_while_busy"), "ok exits_while_busy", "Launch")
		for _, setting := range []string{"OFFLOAD_EARLY=1", "OFFLOAD_LATE=1"} {
			wantQuiet(t, r.run(t, succeeds, setting, process, "main_ends_first"), "the last thread has ended\nthe handlers of exit have run")
		}
	})
	t.Run("StartNothingUnlessTheyOffload", r.emptyLibraries)
	t.Run("WithCubins", r.cubins)
	t.Run("WithCodeObjects", r.codeObjects)
	t.Run("OfAnotherABIAreRefused", func(t *testing.T) {
		wantMatches(t, r.run(t, aborts, "LD_PRELOAD=libomptarget.so.22.1", process, "where"), "unknown ABI.*LLVM 22")
	})
	t.Run("FindEachExportOfLLVMs", func(t *testing.T) {
		ours := exports(t, filepath.Join(r.dir, libomptarget.Files()[0]))
		for _, name := range exports(t, filepath.Join(r.llvm, libomptarget.Files()[0])) {
			if !slices.Contains(ours, name) {
				t.Errorf("%s is not exported", name)
			}
		}
	})
}

func exports(t *testing.T, path string) (names []string) {
	file := expect.Value(elf.Open(path))(t)
	defer file.Close()
	for _, s := range expect.Value(file.DynamicSymbols())(t) {
		if s.Section != elf.SHN_UNDEF && elf.ST_TYPE(s.Info) == elf.STT_FUNC {
			names = append(names, s.Name+"@"+s.Version)
		}
	}
	if len(names) < 60 {
		t.Fatalf("%s exports only %v", path, names)
	}
	return names
}

func (r *rig) errors(t *testing.T, data string) {
	source := expect.Value(os.ReadFile("testdata/data.c"))(t)
	line := func(text string) int {
		return 1 + bytes.Count(source[:bytes.Index(source, []byte(text))], []byte("\n"))
	}
	for name, want := range map[string]string{
		"bad_extension": fmt.Sprintf(`data.c:%d: device 0 .*: grid\[5:10\] \(40 bytes.* overlaps grid\[0:10\], mapped at \S*data.c:%d `,
			line("// the conflict"), line("// the earlier map")),
		"bad_present": `missing \(4 bytes.* has the modifier present`,
		"bad_length":  `a\[0:n\] \(-4 bytes.* impossible length`,
		"bad_memory":  `memory that cannot be used, at 0x100`,
		"bad_size":    `huge\[.* does not fit: .*out of memory`,
		"bad_device":  `no device 77: the program has 4`,
		"bad_export":  `__tgt_activate_record_replay: .* does not implement`,
	} {
		wantMatches(t, r.run(t, aborts, data, name), want)
	}
	wantMatches(t, r.run(t, succeeds, data, "bad_routines"), "past the end of the 8", "was not associated", "already freed")
	wantQuiet(t, r.run(t, "signal: segmentation fault", data, "bad_crash"))
}

func (r *rig) emptyLibraries(t *testing.T) {
	empty := r.write(t, "empty.c", "")
	first := r.build(t, "first.so", empty, x86, "-shared", "-fPIC")
	second := r.write(t, "second.so", string(expect.Value(os.ReadFile(first))(t)))
	program := r.build(t, "idle", r.write(t, "idle.c", "int main(void) { return 0; }"), x86, "-Wl,--no-as-needed", first, second)
	loaded := r.run(t, succeeds, "LD_DEBUG=files", "KMP_SETTINGS=1", program)
	wantMatches(t, loaded, "Effective settings", "calling init: "+r.dir+"/libomptarget", "calling init: .*second.so")
	if strings.Contains(loaded, "libgantry-omp") {
		t.Error("the engine was loaded")
	}
}

// cubins runs no kernel: the fake libcuda cannot.
func (r *rig) cubins(t *testing.T) {
	testenv.Program(t, testenv.CUDATools, "ptxas")
	toolkit := t.TempDir()
	for link, to := range map[string]string{"bin": "bin", "nvvm": "nvvm", "lib64": "lib", "include": "targets/x86_64-linux/include"} {
		expect.OK(t, os.Symlink(testenv.Tools("cuda", to), filepath.Join(toolkit, link)))
	}
	flags := []string{"-O1", "--cuda-path=" + toolkit, "-Wno-unknown-cuda-version"}
	gpu := r.build(t, "gpu", "process.c", append(flags, "--offload-arch=sm_75")...)

	absent := "GANTRY_CUDA_LIBRARY=" + filepath.Join(r.dir, "absent.so")
	wantQuiet(t, r.run(t, succeeds, absent, gpu, "where"), "on the host, of 0")
	wantMatches(t, r.run(t, aborts, absent, "OMP_TARGET_OFFLOAD=MANDATORY", gpu, "where"), "mandatory.*has cubin sm_75.*absent.so")

	fake := fakecuda.NewWith(t, `#include <dlfcn.h>
__attribute__((constructor)) static void load_another(void) {
	if (getenv("DRIVER_LOADS") && !dlopen(getenv("DRIVER_LOADS"), RTLD_NOW)) abort();
	if (getenv("DRIVER_FITS")) settings[CAPABILITY] = 75;
}
__attribute__((destructor(101))) static void last(void) {
	if (!initialized) puts("the driver has ended");
}`)
	path, _ := fake.Settings()("GANTRY_CUDA_LIBRARY")
	library := "GANTRY_CUDA_LIBRARY=" + path
	wantMatches(t, r.run(t, succeeds, library, gpu, "where"),
		`no image fits cuda:0 .* has cubin sm_75; build it with --offload-arch=sm_\d+`, "on the host, of 0")

	wantMatches(t, r.run(t, succeeds, library, "DRIVER_FITS=1", gpu, "copies_at_exit"), "read 42 at exit\nthe driver has ended")

	// The program's own region cannot run on the devices that the driver's library brings.
	wantMatches(t, r.run(t, aborts, library, "DRIVER_LOADS="+filepath.Join(r.dir, "0.so"), gpu, "finds_the_drivers_library"),
		"the driver's library counted 1", `no image fits x86:0 .* has cubin sm_75; build it with -fopenmp-targets`)
}

// codeObjects goes as far as the launch, which the fake HIP cannot run.
func (r *rig) codeObjects(t *testing.T) {
	bitcode := filepath.Dir(testenv.File(t, testenv.OpenMP, "/usr/lib/*/amdgcn/bitcode/ockl.bc"))
	amd := r.build(t, "amd", "process.c", "-O1", "--offload-arch=gfx90a", "--rocm-device-lib-path="+bitcode)
	library := "GANTRY_HIP_LIBRARY=" + fakehip.New(t, 6).Path
	wantMatches(t, r.run(t, succeeds, library, "LIBOMPTARGET_INFO=16", "GANTRY_LAYERS=count", amd, "where"),
		`started device 0 \(hip:0\)`, `launching \S+on_device\S+ with 1 teams`, `amdgcn.device.init +1 `, `amdgcn.device.fini +1 `)
	wantMatches(t, r.run(t, aborts, library, amd, "bad_variants"), `in bad_variants: .* passes 2 variables .* takes 1; .* before the metadirective`)
	wantMatches(t, r.run(t, succeeds, library, amd, "variants_that_agree"), "ok variants_that_agree")
}

func TestBuildSaysWhatItLacks(t *testing.T) {
	expect.Names(t, libomptarget.Build(t.Context(), t.TempDir(), libomptarget.Options{CC: "no-such-cc"}), "needs Go and a C compiler")
	expect.Is(t, libomptarget.Build(t.Context(), t.TempDir(), libomptarget.Options{From: t.TempDir()}), os.ErrNotExist, "libomptarget.so")
}
