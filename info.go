package gantry

import (
	"slices"

	"github.com/gantry-go/gantry/driver"
)

type (
	// DeviceInfo describes a device: its Selector, Name and Kind, its memory, the
	// limits of a launch, and its Features. [driver.DeviceInfo] lists the fields.
	// Each one that this package returns is the caller's own copy.
	DeviceInfo = driver.DeviceInfo
	// DeviceKind is the sort of hardware that a device is.
	DeviceKind = driver.DeviceKind
)

// The kinds of device.
const (
	GPU         = driver.GPU
	Accelerator = driver.Accelerator
	CPU         = driver.CPU
)

func cloneInfo(info DeviceInfo) DeviceInfo {
	info.Formats = slices.Clone(info.Formats)
	return info
}
