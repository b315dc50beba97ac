package opencl

import (
	"strings"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
)

const formatVariable = "GANTRY_OPENCL_FORMAT"

// chooseFormats says which of a Go kernel's images each device tries first. That
// is SPIR-V only where it was measured to be as right and as fast as the source,
// which can work round a driver's faults: PoCL miscompiles some barriers.
func chooseFormats(adapters []*adapter, set *settings) (err error) {
	chosen := devimage.Format(strings.ToLower(set.get(formatVariable)))
	if chosen != "" && chosen != devimage.FormatSPIRV && chosen != devimage.FormatOpenCLC {
		chosen, err = "", errs.Errorf("%s is %q, but should be %s or %s", formatVariable, chosen, devimage.FormatSPIRV, devimage.FormatOpenCLC)
	}
	for _, a := range adapters {
		switch {
		case chosen != "":
			a.info.GoFormat = chosen
		case a.name == intel && a.info.Kind == driver.CPU:
			a.info.GoFormat = devimage.FormatSPIRV
		default:
			a.info.GoFormat = devimage.FormatOpenCLC
		}
	}
	return err
}
