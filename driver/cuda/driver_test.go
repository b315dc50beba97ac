package cuda_test

import (
	"errors"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver/cuda"
	"github.com/gantry-go/gantry/driver/drivertest"
	"github.com/gantry-go/gantry/driver/host"
	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/testing/fakecuda"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func TestConformance(t *testing.T) {
	onBoth(t, func(m *machine) {
		if m.fake != nil {
			m.fake.Set(fakecuda.Devices, 2)
			m.settings = append(m.settings, "GANTRY_NVRTC_LIBRARY="+findNVRTC())
		}
		drivertest.Config{Selector: "cuda:0"}.Run(m.T, cuda.New(), m.options()...)
	})
	t.Run("old driver", func(t *testing.T) {
		m := newOldFake(t)
		m.fake.Set(fakecuda.Devices, 2)
		m.settings = append(m.settings, "GANTRY_NVRTC_LIBRARY=libnone.so")
		t.Setenv("GANTRY_TEST_REQUIRE", "") // NVRTC is missing on purpose
		drivertest.Config{Selector: "cuda:1"}.Run(t, cuda.New(), m.options()...)
	})
}

func TestFailedStartSaysWhatToDo(t *testing.T) {
	m := newFake(t)
	start := func(path string) error { return errOf(cuda.New().Start(env("GANTRY_CUDA_LIBRARY=" + path))) }

	missing := filepath.Join(t.TempDir(), "libcuda.so.1")
	m.refused(start(missing), nil, "GANTRY_CUDA_LIBRARY", missing)
	m.refused(start("./libcuda.so.1"), nil, "GANTRY_CUDA_LIBRARY")
	m.refused(start(testenv.SharedLibrary(t, "libother.so", "int other;")), nil, "no function cuGetErrorName", "470")
	for result, words := range map[int][]string{
		34:    {"CUDA_ERROR_STUB_LIBRARY", "install NVIDIA's driver"},
		100:   {"CUDA_ERROR_NO_DEVICE", "CUDA_VISIBLE_DEVICES"},
		803:   {"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "restart"},
		12345: {"cuInit: CUresult 12345"},
	} {
		m.fake.Set(fakecuda.InitResult, result)
		m.refused(start(m.fake.Path), nil, words...)
	}
}

func TestHopperHasWgmmaUnlessItIsTurnedOff(t *testing.T) {
	m := newFake(t)
	m.refused(errOf(cuda.New().Start(env("GANTRY_WGMMA=yes"))), nil, "GANTRY_WGMMA", "0 or 1")
	for _, c := range []struct {
		setting             string
		version, capability int
		want                bool
	}{{"", 13000, 90, true}, {"0", 13000, 90, false}, {"1", 13000, 90, true}, {"1", 11080, 90, false}, {"1", 13000, 100, false}} {
		m.fake.Set(fakecuda.Version, c.version)
		m.fake.Set(fakecuda.Capability, c.capability)
		m.settings = append(m.settings, "GANTRY_WGMMA="+c.setting)
		if got := compiler.TargetFor(devimage.FormatPTX, must(m.runtime().Devices())(t)[0].Target).Warpgroups; got != c.want {
			t.Errorf("for %+v, got %v", c, got)
		}
		m.settings = m.settings[:len(m.settings)-1]
	}
}

func TestDevicesAreDescribed(t *testing.T) {
	m := newFake(t)
	m.fake.Set(fakecuda.Devices, 3)
	for _, c := range []struct {
		version, capability int
		driver, arch        string
		ptx                 [2]int
		float16             bool
	}{
		{11040, 50, "CUDA 11.4", "sm_50", [2]int{7, 4}, false},
		{12050, 86, "CUDA 12.5", "sm_86", [2]int{8, 5}, true},
		{12060, 89, "CUDA 12.6", "sm_89", [2]int{8, 5}, true},
		{12080, 120, "CUDA 12.8", "sm_120", [2]int{8, 7}, true},
		{13000, 90, "CUDA 13.0", "sm_90", [2]int{9, 0}, true},
		{14000, 90, "CUDA 14.0", "sm_90", [2]int{}, true},
	} {
		m.fake.Set(fakecuda.Version, c.version)
		m.fake.Set(fakecuda.Capability, c.capability)
		infos := must(m.runtime().Devices())(t)
		if len(infos) != 3 {
			t.Fatalf("got %d devices, want 3", len(infos))
		}
		got := infos[2]
		if got.Name != "Fake GPU 2" || got.DriverVersion != c.driver || got.Arch != c.arch ||
			[2]int{got.PTXVersion.Major, got.PTXVersion.Minor} != c.ptx || got.Features.Has(devimage.Float16) != c.float16 ||
			got.Features.Has(devimage.ForwardProgress) != (c.capability >= 70) ||
			got.Memory != 8<<30 || got.LocalMemory != 227<<10 || got.MaxGroup != [3]int{1024, 1024, 64} {
			t.Errorf("for %+v, got %+v", c, got)
		}
	}
	if live := m.fake.Live(); live != "" {
		t.Errorf("listing devices made %s", live)
	}
}

func TestBadAddressIsErrDeviceLost(t *testing.T) {
	onBoth(t, func(m *machine) {
		if m.fake == nil && !alone(m.T) {
			return
		}
		rt := must(gantry.Open(m.options()...))(m)
		s := must(must(rt.Device("cuda"))(m).NewStream())(m)
		m.ok(gate{address: 8}.block(s, m.program))
		m.refused(s.Sync(m.Context()), gantry.ErrDeviceLost, "CUDA_ERROR_ILLEGAL_ADDRESS", "new process")
		m.refused(errOf(gantry.Alloc[byte](s, 1<<26)), gantry.ErrDeviceLost)
		m.Log("Close:", rt.Close())
	})
}

func TestOutOfMemoryNamesTheCall(t *testing.T) {
	m := newFake(t)
	m.fake.Set(fakecuda.Memory, 64<<20)
	s := m.stream()
	held := must(gantry.Alloc[byte](s, 40<<20))(t)
	m.refused(errOf(gantry.Alloc[byte](s, 40<<20)), gantry.ErrOutOfMemory, "cuMemAlloc: CUDA_ERROR_OUT_OF_MEMORY")
	runtime.KeepAlive(held)
	m.computes(s, m.program)
}

func TestALaunchThatFailsForItsLocalsSaysSo(t *testing.T) {
	m := newFake(t)
	m.fake.Set(fakecuda.Memory, 1<<30)
	m.fake.Set(fakecuda.Locals, 500_000)
	s := m.stream()
	x := must(gantry.Alloc[float32](s, 1))(t)
	m.refused(saxpy(s, m.program, x, x), gantry.ErrOutOfMemory, "500000 bytes of local variables")
}

func TestMissingDriverSaysWhatToInstall(t *testing.T) {
	in, err := cuda.New().Start(env())
	if err == nil {
		t.Skip("this machine has a driver:", in.Libraries[0].Name, in.Stop())
	}
	if !strings.Contains(strings.ToLower(err.Error()), "nvidia") {
		t.Error(err)
	}
}

// A layer may hide from the runtime which memory is on the host. A kernel makes
// the copies to that, and cannot read the program's slice.
func TestSmallWritesReachPinnedMemoryUnderALayer(t *testing.T) {
	onBoth(t, func(m *machine) {
		m.settings = append(m.settings, "GANTRY_LAYERS=validate")
		s, err := testdev.Open(m.T, testenv.CUDA, append(m.options(), gantry.WithDrivers(cuda.New()))...).NewStream()
		if err != nil {
			m.Fatal(err)
		}
		back := make([]byte, 3)
		b, err := gantry.Alloc[byte](s, 3, gantry.Pinned())
		err = errors.Join(err, b.Write(m.Context(), s, []byte("abc")), b.Read(m.Context(), s, back))
		if err != nil || string(back) != "abc" {
			m.Errorf("read back %q, with error %v", back, err)
		}
	})
}

func TestOnWindowsWorkStartsWithNoFurtherCall(t *testing.T) {
	m := newFake(t)
	m.fake.Set(fakecuda.WDDM, 1)
	rt := testdev.Runtime(t, append(m.options(), gantry.WithDrivers(cuda.NewOnWDDM()))...)
	s := must(must(rt.Device(""))(m).NewStream())(m)
	x, y := must(gantry.Alloc[float32](s, 2))(m), must(gantry.Alloc[float32](s, 2))(m)
	g := must(s.Record(func(s *gantry.Stream) error { return saxpy(s, m.program, x, y) }))(m)
	for i, queue := range []func() error{
		func() error { return x.Write(m.Context(), s, []float32{1, 2}) },
		func() error { return gantry.Copy(s, y, x) },
		func() error { return saxpy(s, m.program, x, y) },
		func() error { return s.Replay(g) },
		func() error { return m.setInC(s, x, 3) },
		func() error { return x.Fill(s, 0) },
		func() error { return errOf(s.Mark()) },
	} {
		m.ok(queue())
		if n := m.fake.Get(fakecuda.Unstarted); n != 0 {
			t.Errorf("after call %d, %d commands have not started", i, n)
		}
	}
	m.holds(s, y, 5, 10)
}

func TestAGPUTooOldForGoKernelsIsNotTheDefault(t *testing.T) {
	m := newFake(t)
	for capability, want := range map[int]string{37: "host", 50: "cuda"} {
		m.fake.Set(fakecuda.Capability, capability)
		rt := testdev.Runtime(t, append(m.options(), gantry.WithDrivers(cuda.New(), host.New()))...)
		if best, first := must(rt.Device(""))(m).Info().Driver, must(rt.Devices())(m)[0].Driver; best != want || first != want {
			t.Errorf("with sm_%d the default is %s and the first is %s, want %s", capability, best, first, want)
		}
		must(rt.Device("cuda"))(m)
	}
}

func TestGoKernelsInPTXForANewerGPUSayWhatToDo(t *testing.T) {
	m := newFake(t)
	m.fake.Set(fakecuda.Capability, 52)
	released := gantry.NewProgram(devimage.Image{Format: devimage.FormatPTX, Arch: "sm_60", ABI: 1, Data: kernelsPTX})
	m.refused(m.stream().Device().Load(m.Context(), released), gantry.ErrNoImage, "sm_52", "sm_60", "gantry gen", "opencl")
}
