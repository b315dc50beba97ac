package opencl_test

import (
	"slices"
	"testing"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver/drivertest"
	"github.com/gantry-go/gantry/driver/opencl"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func TestRealDevicesConform(t *testing.T) {
	eachReal(t, func(t *testing.T, selector string) { drivertest.Config{Selector: selector}.Run(t, opencl.New()) }, cpuVendors...)
}

// The suite tests the formats and features that a device lists, so it cannot
// notice one that is missing.
func TestDevicesListWhatTheyHave(t *testing.T) {
	const adds = goabi.AddsFloats32 | goabi.AddsFloats64 | goabi.AddsShared32 | goabi.AddsShared64
	for n, want := range map[testenv.Need]struct{ spirv, float64 bool }{
		testenv.PoCL:    {false, true},
		testenv.SPIRV:   {true, true},
		testenv.Rusticl: {false, false},
	} {
		t.Run(string(n), func(t *testing.T) {
			if !opencl.Isolated(t, only(t, n)...) {
				return
			}
			info := got(open(t).Devices())(t)[0]
			if slices.Contains(info.Formats, devimage.FormatSPIRV) != want.spirv || (info.SPIRVVersion.Major == 1) != want.spirv ||
				info.Features.Has(devimage.Float64) != want.float64 || (goabi.Traits(info.Traits)&adds == adds) != want.spirv {
				t.Errorf("got %+v, want %+v", info.Target, want)
			}
		})
	}
}
