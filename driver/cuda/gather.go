package cuda

import (
	"time"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/culike"
)

const gatherSetting = "GANTRY_GATHER"

// The delay leaves half of the 200 us that a launch may be held to the system's timer.
const (
	runGap      = 10 * time.Microsecond
	gatherDelay = 100 * time.Microsecond
)

// gathering returns nil if launches are not to be gathered.
func (f factory) gathering(env driver.Env) (*culike.Gathering, error) {
	blocking, _ := env.Lookup("CUDA_LAUNCH_BLOCKING") // whoever sets it looks for the launch that fails
	on, err := switchedOn(env, gatherSetting, blocking != "1")
	if !on {
		return nil, err
	}
	return &f.times, nil
}

// isPlain is false for a kernel in clusters, which its grid must be a multiple of.
func (d *device) isPlain(function culike.Handle) (bool, error) {
	const firstWithClusters = 90
	if d.gpu.capability < firstWithClusters {
		return true, nil
	}
	for _, limit := range []struct {
		attribute uintptr
		most      int32
	}{{functionNeedsClusters, 0}, {functionClusterX, 1}, {functionClusterY, 1}, {functionClusterZ, 1}} {
		var value int32
		if err := d.API.FuncGetAttribute.Call(uintptr(unsafe.Pointer(&value)), limit.attribute, function); err != nil || value > limit.most {
			return false, err
		}
	}
	return true, nil
}
