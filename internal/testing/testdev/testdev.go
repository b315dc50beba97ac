// Package testdev opens the machine's devices, and the PTX simulator, for tests.
// A test fails on a device that reports less than package known says it has.
package testdev

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/testing/known"
	"github.com/gantry-go/gantry/internal/testing/ptxsim"
	"github.com/gantry-go/gantry/internal/testing/testenv"
	"github.com/gantry-go/gantry/internal/work"
)

// Runtime opens a runtime that closes with the test, in which rusticl shows its
// CPU device.
func Runtime(t testing.TB, opts ...gantry.Option) *gantry.Runtime {
	t.Helper()
	testenv.Required(t)
	if _, set := os.LookupEnv("RUSTICL_ENABLE"); !set {
		// Mesa reads this once, when it is first loaded, so it has to stay set.
		_ = os.Setenv("RUSTICL_ENABLE", "llvmpipe") //nolint:usetesting // see above
	}
	rt, err := gantry.Open(append(formatOptions(), opts...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := rt.Close(); err != nil {
			t.Errorf("closing the runtime: %v", err)
		}
	})
	return rt
}

// Is reports whether a device meets n: CUDA, OpenCL, PoCL or Rusticl.
func Is(info gantry.DeviceInfo, n testenv.Need) bool {
	switch n {
	case testenv.PoCL:
		return info.Driver == "opencl" && (strings.HasPrefix(info.Name, "pthread-") || strings.HasPrefix(info.Name, "cpu-"))
	case testenv.Rusticl:
		return info.Driver == "opencl" && strings.HasPrefix(info.Name, "llvmpipe")
	}
	return info.Driver == string(n)
}

// Open returns the best device that meets n, in a runtime of its own.
func Open(t testing.TB, n testenv.Need, opts ...gantry.Option) *gantry.Device {
	t.Helper()
	rt := Runtime(t, opts...)
	for _, info := range list(t, rt) {
		if Is(info, n) {
			return open(t, rt, info.Selector)
		}
	}
	testenv.Missing(t, n, "no such device")
	return nil
}

// Each runs f as a subtest on every device, each in a runtime of its own. A
// kind of device that the machine lacks is a subtest that skips. Vulkan's devices
// take no OpenCL C, and lavapipe is slow, so they need [OnlyVulkan].
//
// Where there is no CUDA device, the PTX simulators stand in for one. They are
// left out under the race detector, which makes them too slow.
func Each(t *testing.T, f func(*testing.T, *gantry.Device), opts ...gantry.Option) {
	t.Helper()
	if has(eachReal(t, f, opts), testenv.CUDA) || work.RaceEnabled || os.Getenv(formatVariable) != "" {
		return
	}
	opts = append([]gantry.Option{WithSimulators()}, opts...)
	rt := Runtime(t, opts...)
	if err := open(t, rt, ptxsim.Name).Close(); err != nil { // this says why it did not start
		t.Fatal(err)
	}
	each(t, rt, Simulated, f, opts)
}

// EachReal is [Each] without the simulators, for a test that picks its own
// drivers, opens the device again by its selector, writes out of bounds, or is heavy.
func EachReal(t *testing.T, f func(*testing.T, *gantry.Device), opts ...gantry.Option) {
	t.Helper()
	eachReal(t, f, opts)
}

func eachReal(t *testing.T, f func(*testing.T, *gantry.Device), opts []gantry.Option) []gantry.DeviceInfo {
	t.Helper()
	infos := each(t, Runtime(t, opts...), func(info gantry.DeviceInfo) bool { return info.Driver != "vulkan" || OnlyVulkan() }, f, opts)
	for _, n := range []testenv.Need{testenv.CUDA, testenv.OpenCL, testenv.PoCL, testenv.Rusticl} {
		if !has(infos, n) {
			t.Run(string(n), func(t *testing.T) { testenv.Missing(t, n, "no such device") })
		}
	}
	return infos
}

// each runs f on the wanted devices of rt, which it closes first, and returns all its devices.
func each(t *testing.T, rt *gantry.Runtime, wanted func(gantry.DeviceInfo) bool, f func(*testing.T, *gantry.Device), opts []gantry.Option) []gantry.DeviceInfo {
	t.Helper()
	infos := list(t, rt)
	if err := rt.Close(); err != nil {
		t.Fatal(err)
	}
	for _, info := range infos {
		if wanted(info) {
			t.Run(info.Selector, func(t *testing.T) { f(t, open(t, Runtime(t, opts...), info.Selector)) })
		}
	}
	return infos
}

func has(infos []gantry.DeviceInfo, n testenv.Need) bool {
	return slices.ContainsFunc(infos, func(info gantry.DeviceInfo) bool { return Is(info, n) })
}

func list(t testing.TB, rt *gantry.Runtime) []gantry.DeviceInfo {
	t.Helper()
	infos, err := rt.Devices()
	if err != nil {
		t.Fatal(err)
	}
	return infos
}

func open(t testing.TB, rt *gantry.Runtime, selector string) *gantry.Device {
	t.Helper()
	dev, err := rt.Device(selector)
	if err == nil {
		err = known.Check(dev.Info())
	}
	if err != nil {
		t.Fatal(err)
	}
	if Is(dev.Info(), testenv.PoCL) {
		testenv.PoCLsLinker(t)
	}
	return dev
}
