package levelzero

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
)

const vendorIntel = 0x8086

// A gpu is a root device.
type gpu struct {
	driver zeDriver
	native zeDevice
	info   driver.DeviceInfo
	clock  clock
	rounds bool // it can divide and take roots of float32 with correct rounding

	groups  []queueGroupProperties
	ordinal int // of the first group that runs kernels
}

func (g *gpu) describe(ze *api, version uint32) error {
	device := deviceProperties{base: base{stype: typeDeviceProperties}}
	if err := get(&ze.DeviceGetProperties, g.native, &device); err != nil {
		return err
	}
	model := strings.TrimSpace(dl.Text(device.name[:]))
	if device.kind == deviceNPU {
		return errs.Errorf("%s is an NPU, which runs no kernels", model)
	}

	compute := computeProperties{base: base{stype: typeComputeProperties}}
	module := moduleProperties{base: base{stype: typeModuleProperties}}
	atomics := floatAtomicProperties{base: base{stype: typeFloatAtomics}}
	extensions, extensionErr := enumerate(&ze.DriverGetExtensionProperties, extensionProperties{}, uintptr(g.driver))
	for i := range extensions {
		if dl.Text(extensions[i].name[:]) == "ZE_extension_float_atomics" {
			module.pNext = unsafe.Pointer(&atomics)
		}
	}
	memories, memoryErr := enumerate(&ze.DeviceGetMemoryProperties, memoryProperties{base: base{stype: typeMemoryProperties}}, uintptr(g.native))
	groups, groupErr := enumerate(&ze.DeviceGetCommandQueueGroupProperties, queueGroupProperties{base: base{stype: typeQueueGroupProperties}}, uintptr(g.native))
	err := cmp.Or(extensionErr, memoryErr, groupErr, get(&ze.DeviceGetComputeProperties, g.native, &compute), get(&ze.DeviceGetModuleProperties, g.native, &module))
	if err != nil {
		return err
	}
	g.groups, g.ordinal = groups, slices.IndexFunc(groups, queueGroupProperties.computes)
	if g.ordinal < 0 || len(memories) == 0 {
		return errors.New(model + " has no memory, or no queue that runs kernels")
	}

	g.rounds = module.fp32flags&hasRounding != 0
	g.clock = clock{hertz: device.timerResolution, bits: device.timestampValidBits}
	g.info = driver.DeviceInfo{
		Name:          model,
		Vendor:        fmt.Sprintf("PCI vendor %#04x", device.vendorID),
		DriverVersion: fmt.Sprintf("%#x", version),
		Kind:          driver.Accelerator,
		Memory:        int64(memories[0].totalSize), // where allocations go
		MaxAlloc:      int64(min(device.maxMemAllocSize, memories[0].totalSize)),
		LocalMemory:   int(compute.maxSharedLocalMemory),
		ComputeUnits:  max(1, int(device.numSlices*device.numSubslicesPerSlice)),
		MaxGroupSize:  int(compute.maxTotalGroupSize),
		MaxGroup:      sizes(compute.maxGroupSizeX, compute.maxGroupSizeY, compute.maxGroupSizeZ),
		MaxGroups:     sizes(compute.maxGroupCountX, compute.maxGroupCountY, compute.maxGroupCountZ),
		Target:        module.target(),

		FlushesSubnormals: module.fp32flags&hasSubnormals == 0,
	}
	g.info.Traits = uint32(goabi.FloatAtomics(atomics.fp32Flags, atomics.fp64Flags, g.info.FlushesSubnormals))
	switch device.kind {
	case deviceGPU:
		g.info.Kind, g.info.Integrated = driver.GPU, device.flags&deviceIntegrated != 0
	case deviceCPU:
		g.info.Kind = driver.CPU
	}
	if device.vendorID == vendorIntel {
		g.info.Vendor = "Intel"
	}
	if compute.numSubGroupSizes > 0 {
		g.info.Features |= devimage.SubGroups
	}
	if compute.numSubGroupSizes == 1 { // otherwise the compiler picks one for each kernel
		g.info.SubGroupSize = int(compute.subGroupSizes[0])
	}
	return nil
}

func (p queueGroupProperties) computes() bool { return p.flags&groupComputes != 0 && p.numQueues > 0 }

func (p *moduleProperties) target() devimage.Target {
	t := devimage.Target{Formats: []devimage.Format{devimage.FormatZebin}}
	if v := p.spirvVersionSupported; v != 0 {
		t.Formats = append(t.Formats, devimage.FormatSPIRV)
		t.SPIRVVersion = devimage.Version{Major: int(v >> 16), Minor: int(v & math.MaxUint16)}
	}
	for flag, feature := range map[uint32]devimage.Features{
		hasFloat16: devimage.Float16, hasFloat64: devimage.Float64, hasAtomics64: devimage.Atomics64,
	} {
		if p.flags&flag != 0 {
			t.Features |= feature
		}
	}
	return t
}

func sizes(x, y, z uint32) [3]int { return [3]int{int(x), int(y), int(z)} }
