package driver

import "github.com/gantry-go/gantry/devimage"

// DeviceInfo describes a device.
type DeviceInfo struct {
	Selector      string // what opens it, such as "cuda:0"
	Driver        string // the driver's name
	Name          string
	Vendor        string
	DriverVersion string // the version of the vendor's driver
	Kind          DeviceKind
	Integrated    bool // a GPU that shares the host's memory

	// Code says how the host runs Go kernels: "avx2", "avx512", "neon" or "scalar", or
	// else "go" and, in brackets, why. It is empty for other devices.
	Code string

	// Obsolete says that the device is too old for Go kernels. It then ranks
	// after all the others, and is the default only where there is no other.
	Obsolete bool
	// FlushesSubnormals says that float32 arithmetic may take a subnormal number
	// for zero, which Go's does not.
	FlushesSubnormals bool

	Memory      int64 // bytes in all
	MaxAlloc    int64 // bytes in one buffer
	LocalMemory int   // bytes that the items of a group can share

	ComputeUnits int
	MaxGroupSize int    // items in a group
	MaxGroup     [3]int // items in a group, by dimension
	MaxGroups    [3]int // groups in a grid, by dimension
	SubGroupSize int    // 0 where there are no sub-groups, or no fixed size

	// Target gives the device's features and the images that it can run.
	devimage.Target

	_ struct{}
}

// DeviceKind is the sort of hardware that a device is.
type DeviceKind string

// The kinds of device.
const (
	GPU         DeviceKind = "gpu"
	Accelerator DeviceKind = "accelerator"
	CPU         DeviceKind = "cpu"
)
