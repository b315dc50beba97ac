package cuda

import (
	"fmt"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/culike"
	"github.com/gantry-go/gantry/internal/dl"
)

// A gpu is a device that the driver lists.
type gpu struct {
	native     cuDevice
	ordinal    int
	capability int  // 90 for sm_90
	tcc        bool // on Windows, it is not driven as a display
	info       driver.DeviceInfo
}

// oldestForGo is the first architecture that Go kernels are compiled for.
const oldestForGo = 50

// A release is a version of CUDA: 12040 for 12.4.
type release int

func (r release) major() int { return int(r) / 1000 }
func (r release) minor() int { return int(r) % 1000 / 10 }

//go:noinline
func (r release) String() string { return fmt.Sprintf("%d.%d", r.major(), r.minor()) }

// ptx returns the newest version of PTX that the release reads, or zero for a
// major release whose numbering is not known yet.
func (r release) ptx() devimage.Version {
	v := devimage.Version{Major: r.major() - 4, Minor: r.minor()}
	switch {
	case r.major() > 13:
		return devimage.Version{}
	case r.major() == 12 && r.minor() >= 6:
		v.Minor-- // 12.6 brought no new version
	}
	return v
}

func (cu *api) describe(ordinal int, version release) (*gpu, error) {
	var (
		native cuDevice
		label  [256]byte
		memory uintptr
	)
	err := cu.DeviceGet.Call(uintptr(unsafe.Pointer(&native)), uintptr(ordinal))
	if err == nil {
		err = cu.DeviceGetName.Call(uintptr(unsafe.Pointer(&label)), uintptr(len(label)-1), uintptr(native))
	}
	if err == nil {
		err = cu.DeviceTotalMem.Call(uintptr(unsafe.Pointer(&memory)), uintptr(native))
	}
	attributes := culike.Attributes[deviceAttribute]{Func: &cu.DeviceGetAttribute, Device: uintptr(native), Err: err}

	capability := 10*attributes.Get(deviceMajor) + attributes.Get(deviceMinor)
	features := devimage.Float64 | devimage.Atomics64 | devimage.SubGroups
	if capability >= 53 {
		features |= devimage.Float16
	}
	if capability >= 70 { // CUDA's execution model needs threads that are scheduled one by one
		features |= devimage.ForwardProgress
	}
	info := driver.DeviceInfo{
		Name:          dl.Text(label[:]),
		Vendor:        "NVIDIA",
		DriverVersion: "CUDA " + version.String(),
		Kind:          driver.GPU,
		Integrated:    attributes.Get(deviceIntegrated) != 0,
		Obsolete:      capability < oldestForGo,
		Memory:        int64(memory),
		MaxAlloc:      int64(memory),
		LocalMemory:   max(attributes.Get(deviceShared), attributes.Get(deviceSharedOptIn)),
		ComputeUnits:  attributes.Get(deviceProcessors),
		MaxGroupSize:  attributes.Get(deviceMaxThreads),
		MaxGroup:      [3]int{attributes.Get(deviceMaxBlockX), attributes.Get(deviceMaxBlockY), attributes.Get(deviceMaxBlockZ)},
		MaxGroups:     [3]int{attributes.Get(deviceMaxGridX), attributes.Get(deviceMaxGridY), attributes.Get(deviceMaxGridZ)},
		SubGroupSize:  attributes.Get(deviceWarpSize),
		Target: devimage.Target{
			Formats:    []devimage.Format{devimage.FormatCubin, devimage.FormatFatbin, devimage.FormatPTX, devimage.FormatCUDAC},
			Arch:       fmt.Sprintf("sm_%d", capability),
			PTXVersion: version.ptx(),
			Features:   features,
		},
	}
	tcc := attributes.Get(deviceTCC) != 0
	return &gpu{native, ordinal, capability, tcc, info}, attributes.Err
}
