package hip

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/culike"
	"github.com/gantry-go/gantry/internal/amdgpu"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
)

// A gpu is a device that the driver lists.
type gpu struct {
	ordinal int
	target  amdgpu.Target
	info    driver.DeviceInfo
}

// A release is a version of HIP: 60342134 for 6.3.42134.
type release int32

func (r release) major() int { return int(r) / 10_000_000 }
func (r release) minor() int { return int(r) / 100_000 % 100 }

func (r release) String() string { return fmt.Sprintf("%d.%d", r.major(), r.minor()) }

func (in *instance) describe(ordinal int) (*gpu, error) {
	var (
		hip    = &in.hip
		label  [256]byte
		memory uintptr
	)
	target, err := hip.target(ordinal)
	if err == nil {
		err = hip.DeviceGetName.Call(uintptr(unsafe.Pointer(&label)), uintptr(len(label)-1), uintptr(ordinal))
	}
	if err == nil {
		err = hip.DeviceTotalMem.Call(uintptr(unsafe.Pointer(&memory)), uintptr(ordinal))
	}
	attributes := culike.Attributes[deviceAttribute]{Func: &hip.DeviceGetAttribute, Device: uintptr(ordinal), Err: err}
	info := driver.DeviceInfo{
		Name:              dl.Text(label[:]),
		Vendor:            "AMD",
		DriverVersion:     "HIP " + in.version.String(),
		Kind:              driver.GPU,
		Integrated:        attributes.Get(deviceIntegrated) != 0,
		FlushesSubnormals: target.FlushesSubnormals(),
		Memory:            int64(memory),
		MaxAlloc:          int64(memory),
		LocalMemory:       attributes.Get(deviceShared),
		ComputeUnits:      attributes.Get(deviceProcessors),
		MaxGroupSize:      attributes.Get(deviceMaxThreads),
		MaxGroup:          [3]int{attributes.Get(deviceMaxBlockX), attributes.Get(deviceMaxBlockY), attributes.Get(deviceMaxBlockZ)},
		MaxGroups:         [3]int{attributes.Get(deviceMaxGridX), attributes.Get(deviceMaxGridY), attributes.Get(deviceMaxGridZ)},
		SubGroupSize:      target.Wave(),
		Target: devimage.Target{
			Formats:  []devimage.Format{devimage.FormatAMDGPU, devimage.FormatOpenCLC, devimage.FormatHIPC},
			Arch:     target.String(),
			Features: devimage.Float64 | devimage.Float16 | devimage.Atomics64 | devimage.SubGroups,
		},
	}
	// The GPU counts a side's items in 32 bits, and HIP 5 lets that number wrap.
	for i, groups := range info.MaxGroups {
		info.MaxGroups[i] = int(min(int64(groups), math.MaxUint32/int64(max(info.MaxGroup[i], 1))))
	}
	return &gpu{ordinal, target, info}, attributes.Err
}

// target reads the one property that is no attribute.
func (hip *api) target(ordinal int) (amdgpu.Target, error) {
	get, at := &hip.GetDeviceProperties6, propertiesArch6
	if !get.Present() {
		get, at = &hip.GetDeviceProperties5, propertiesArch5
	}
	if !get.Present() {
		return amdgpu.Target{}, errors.New("the library has no known version of hipGetDeviceProperties")
	}
	properties := make([]byte, propertiesSize)
	if err := get.Call(uintptr(unsafe.Pointer(&properties[0])), uintptr(ordinal)); err != nil {
		return amdgpu.Target{}, err
	}
	id := dl.Text(properties[at:])
	target, ok := amdgpu.Parse(id)
	if !ok {
		return target, errs.Errorf("its architecture %.40q is not the name of an AMD GPU", id)
	}
	return target, nil
}
