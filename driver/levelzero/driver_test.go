package levelzero_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/drivertest"
	"github.com/gantry-go/gantry/driver/host"
	"github.com/gantry-go/gantry/driver/levelzero"
	"github.com/gantry-go/gantry/driver/opencl"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/testing/fakeicd"
	"github.com/gantry-go/gantry/internal/testing/fakeze"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// This one has a process of its own, whose loader has not seen the test driver.
func TestHardwareConforms(t *testing.T) {
	if !testenv.Isolated(t) {
		return
	}
	rt := testdev.Runtime(t, gantry.WithDrivers(levelzero.New()))
	if _, err := rt.Device("levelzero"); err != nil {
		testenv.Missing(t, testenv.LevelZero, err.Error())
	}
	drivertest.Run(t, levelzero.New())
}

func TestTestDriverConforms(t *testing.T) {
	r := newRig(t)
	if testing.Short() {
		drivertest.Config{Selector: "levelzero:0"}.Run(t, levelzero.New(), r.options()...)
		return
	}
	drivertest.Run(t, levelzero.New(), r.options()...)
}

func TestValidationLayerAndTestDriverBothObject(t *testing.T) {
	r := newRig(t)
	n := r.lasting(0)
	const invalidNullHandle = 0x78000005
	before := r.Get(fakeze.Calls)
	if result := r.Call("zeEventHostReset", 0); result != invalidNullHandle || r.Get(fakeze.Calls) != before {
		t.Errorf("a null handle gave %#x, or got past the validation layer", result)
	}

	list, memory, event := n.later("zeCommandListDestroy", n.list()), n.later("zeMemFree", n.memory()), n.later("zeEventDestroy", n.event())
	other := r.lasting(0)
	foreign := other.later("zeMemFree", other.memory())
	r.Set(fakeze.Held, 1)
	r.c("zeCommandListAppendMemoryCopy", list, memory, memory+8, 8, event, 0, 0)
	for want, call := range map[string]func(){
		"still uses the memory": func() { r.Call("zeMemFree", n.Context, memory) },
		"still uses the list":   func() { r.Call("zeCommandListDestroy", list) },
		"still uses the event":  func() { r.Call("zeEventHostReset", event) },
		"context still has":     func() { r.Call("zeContextDestroy", n.Context) },
		"has not been reset":    func() { r.Call("zeCommandListAppendBarrier", list, event, 0, 0) },
		"nothing orders":        func() { r.Call("zeCommandListAppendMemoryCopy", list, memory, memory+8, 8, 0, 0, 0) },
		"no live event":         func() { r.Call("zeEventQueryStatus", list) },
		"no allocation":         func() { r.Call("zeMemFree", n.Context, foreign) },
	} {
		call()
		r.refused(errors.New(r.TakeViolations()), want)
	}
	r.Set(fakeze.Held, 0)
	r.c("zeCommandListHostSynchronize", list, ^uintptr(0))
}

func TestDevicesAreDescribedAndAnNPUIsExplained(t *testing.T) {
	r := newRig(t)
	r.Set(fakeze.Devices, 3)
	rt := r.runtime()
	discrete := gantry.DeviceInfo{
		Selector: "levelzero:0", Driver: "levelzero", Name: "Test device 0", Vendor: "Intel", DriverVersion: "0x1030001",
		Kind: driver.GPU, Memory: 16 << 30, MaxAlloc: 8 << 30, LocalMemory: 64 << 10, ComputeUnits: 6,
		MaxGroupSize: 256, MaxGroup: [3]int{256, 256, 64}, MaxGroups: [3]int{1<<32 - 1, 1<<32 - 1, 1<<16 - 1},
		Target: devimage.Target{
			Formats: []devimage.Format{devimage.FormatZebin, devimage.FormatSPIRV}, SPIRVVersion: devimage.Version{Major: 1, Minor: 4},
			Features: devimage.Float64 | devimage.Atomics64,
			Traits:   uint32(goabi.KeepsSubnormals32 | goabi.KeepsSubnormals64 | goabi.AddsFloats32 | goabi.AddsFloats64 | goabi.AddsShared32),
		},
	}
	integrated := discrete
	integrated.Selector, integrated.Name, integrated.Integrated = "levelzero:1", "Test device 1", true
	integrated.FlushesSubnormals, integrated.Traits = true, uint32(goabi.KeepsSubnormals64|goabi.AddsShared32)
	integrated.Memory, integrated.MaxAlloc, integrated.Features = 2<<30, 1<<30, devimage.Atomics64|devimage.SubGroups
	if have, want := got(rt.Devices())(r), []gantry.DeviceInfo{discrete, integrated}; !reflect.DeepEqual(have, want) {
		t.Errorf("got  %+v\nwant %+v", have, want)
	}
	statuses := rt.Drivers()
	r.refused(statuses[len(statuses)-1].Err, "Test device 2", "NPU")
}

func TestAGPURanksFirstUnderOpenCLAndTheHostLast(t *testing.T) {
	r := newRig(t)
	r.Set(fakeze.Devices, 1)
	settings := testenv.Settings(fakeicd.Settings(fakeicd.New(t, fakeicd.Config{Traits: fakeicd.GPU})), "GANTRY_LEVELZERO_LIBRARY="+fakeze.Loader(t))
	rt := testdev.Runtime(t, gantry.WithDrivers(host.New(), levelzero.New(), opencl.New()), gantry.WithEnv(settings))
	best := got(rt.Device(""))(r).Info().Driver
	var order []string
	for _, info := range got(rt.Devices())(r) {
		if info.Kind == driver.GPU || info.Driver == "host" {
			order = append(order, info.Driver)
		}
	}
	if want := []string{"opencl", "levelzero", "host"}; !slices.Equal(slices.Compact(order), want) || best != "opencl" {
		t.Errorf("the order is %v and the best is %s, want %v", order, best, want)
	}
}

func TestALoaderThatWillNotDoSaysWhatToInstall(t *testing.T) {
	old := testenv.SharedLibrary(t, "libold.so", "int zeInit(void) { return 0; }")
	for path, words := range map[string][]string{
		old:              {"libold.so", "no function zeDriverGet", "1.16"},
		old + ".missing": {"libold.so.missing", "GANTRY_LEVELZERO_LIBRARY"},
	} {
		rt := testdev.Runtime(t, gantry.WithDrivers(levelzero.New()), gantry.WithEnv(testenv.Settings("GANTRY_LEVELZERO_LIBRARY="+path)))
		(&rig{T: t}).refused(rt.Drivers()[0].Err, words...)
	}
}

func TestADriverWithoutInOrderListsIsRefused(t *testing.T) {
	r := newRig(t)
	r.Set(fakeze.Outdated, 1)
	_, err := got(r.runtime().Device(""))(r).NewStream()
	if r.refused(err, "older than Level Zero 1.9", "update"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("%v is not ErrUnsupported", err)
	}
}

func TestALostDeviceIsErrDeviceLost(t *testing.T) {
	r := newRig(t)
	s := r.stream(r.runtime(), "")
	r.Set(fakeze.FailWith, 0x70000001)
	r.Set(fakeze.FailIn, 1)
	if _, err := s.Mark(); !errors.Is(err, gantry.ErrDeviceLost) {
		t.Errorf("got %v", err)
	}
}

// Mixing zeDriverGet with zeInitDrivers, which newer libraries call, is undefined.
func TestOnlyAnOldDriverIsStartedTheOldWay(t *testing.T) {
	for old, name := range []string{"new", "old"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Set(fakeze.OldStart, old)
			before := r.Get(fakeze.OldStarts)
			r.computes(r.stream(r.runtime(), ""), r.program)
			if calls := r.Get(fakeze.OldStarts) - before; min(calls, 1) != old {
				t.Errorf("zeDriverGet was called %d times", calls)
			}
		})
	}
}
