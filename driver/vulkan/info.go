package vulkan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/vk"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/slim"
)

// A gpu is a physical device. It never changes once it is described.
type gpu struct {
	*api
	physical vk.PhysicalDevice
	info     driver.DeviceInfo

	properties *vk.PhysicalDeviceProperties
	v11        *vk.PhysicalDeviceVulkan11Properties
	v12        *vk.PhysicalDeviceVulkan12Properties
	extensions []string
	features   features
	memory     vk.PhysicalDeviceMemoryProperties
	heap       uint32 // the device's own
	families   []vk.QueueFamilyProperties
	family     int // the best for kernels
}

// oldestLavapipe is the first that is known not to end a loop after 65,535 trips.
const oldestLavapipe = 26<<22 | 2<<12

// describe returns an error, which names the device, for one that falls short.
func describe(a *api, h vk.PhysicalDevice) (*gpu, error) {
	g := &gpu{api: a, physical: h, properties: new(vk.PhysicalDeviceProperties)}
	g.vk.GetPhysicalDeviceProperties(h, g.properties)
	g.info.Name = strings.TrimSpace(dl.Text(g.properties.DeviceName[:]))
	if err := g.inspect(); err != nil {
		return nil, errs.Errorf("%s: %w", g.info.Name, err)
	}
	return g, nil
}

func (g *gpu) inspect() (err error) {
	if v := g.properties.ApiVersion; v < apiVersion {
		return errs.Errorf("it has Vulkan %s, and 1.2 is needed; update its driver", versionText(v))
	}
	g.extensions, err = extensionNames(func(count *uint32, first *vk.ExtensionProperties) error {
		return g.vk.EnumerateDeviceExtensionProperties(g.physical, nil, count, first)
	})
	if err != nil {
		return err
	}
	g.features = newFeatures(g.extensions)
	g.vk.GetPhysicalDeviceFeatures2(g.physical, g.features.core)
	if err := g.features.check(); err != nil {
		return err
	}
	units := g.readProperties()
	if g.isLavapipe() && g.properties.DriverVersion < oldestLavapipe {
		return errors.New("this lavapipe may end long loops early; use that of Mesa 26.2 or newer")
	}
	if !g.chooseFamily() {
		return errors.New("it has no queue for compute shaders")
	}
	g.vk.GetPhysicalDeviceMemoryProperties(g.physical, &g.memory)
	size := func(heap uint32) uint64 {
		h := g.memory.MemoryHeaps[heap]
		return h.Size * uint64(h.Flags&vk.MemoryHeapDeviceLocalBit)
	}
	for heap := range g.memory.MemoryHeapCount {
		if size(heap) > size(g.heap) {
			g.heap = heap
		}
	}
	g.fillInfo(units)
	return nil
}

func (g *gpu) has(extension string) bool { return slim.Contains(g.extensions, extension) }
func (g *gpu) isLavapipe() bool          { return g.v12.DriverID == vk.DriverIDMesaLlvmpipe }

// readProperties returns the compute units, or 0 if no extension counts them.
func (g *gpu) readProperties() (units int) {
	all := vk.PhysicalDeviceProperties2{}.Typed()
	g.v11 = link(&all.PNext, vk.PhysicalDeviceVulkan11Properties{}.Typed())
	g.v12 = link(&all.PNext, vk.PhysicalDeviceVulkan12Properties{}.Typed())
	nvidia, amd := vk.PhysicalDeviceShaderSMBuiltinsPropertiesNV{}.Typed(), vk.PhysicalDeviceShaderCoreProperties2AMD{}.Typed()
	if g.has(vk.NVShaderSMBuiltinsExtensionName) {
		link(&all.PNext, nvidia)
	}
	if g.has(vk.AMDShaderCoreProperties2ExtensionName) {
		link(&all.PNext, amd)
	}
	g.vk.GetPhysicalDeviceProperties2(g.physical, all)
	return int(max(nvidia.ShaderSMCount, amd.ActiveComputeUnitCount))
}

// chooseFamily prefers queues that have a clock, and then those that do not draw the screen.
func (g *gpu) chooseFamily() bool {
	g.families, _ = native.Enumerate(vk.QueueFamilyProperties{}, func(count *uint32, first *vk.QueueFamilyProperties) error {
		g.vk.GetPhysicalDeviceQueueFamilyProperties(g.physical, count, first)
		return nil
	})
	best := uint32(0)
	for i, f := range g.families {
		score := 2 + 2*min(f.TimestampValidBits, 1) - f.QueueFlags&vk.QueueGraphicsBit
		if f.QueueFlags&vk.QueueComputeBit != 0 && score > best {
			g.family, best = i, score
		}
	}
	return best > 0
}

var vendors = map[uint32]string{
	0x1002: "AMD", 0x1010: "Imagination", 0x106b: "Apple", 0x10de: "NVIDIA", 0x13b5: "Arm", 0x14e4: "Broadcom",
	0x5143: "Qualcomm", 0x8086: "Intel", vk.VendorIDMesa: "Mesa",
}

func (g *gpu) fillInfo(units int) {
	p, limits, info := g.properties, &g.properties.Limits, &g.info
	info.Vendor = cmp.Or(vendors[p.VendorID], fmt.Sprintf("%#04x", p.VendorID))
	info.DriverVersion = cmp.Or(strings.TrimSpace(dl.Text(g.v12.DriverInfo[:])), versionText(p.DriverVersion))
	info.Kind, info.ComputeUnits = driver.GPU, max(units, 1)
	switch p.DeviceType {
	case vk.PhysicalDeviceTypeIntegratedGPU:
		info.Integrated = true
	case vk.PhysicalDeviceTypeCPU:
		info.Kind, info.ComputeUnits = driver.CPU, runtime.NumCPU()
	case vk.PhysicalDeviceTypeOther:
		info.Kind = driver.Accelerator
	}
	info.Memory = int64(g.memory.MemoryHeaps[g.heap].Size)
	info.MaxAlloc = int64(min(g.v11.MaxMemoryAllocationSize, uint64(info.Memory))) &^ (granule - 1)
	info.LocalMemory, info.MaxGroupSize = int(limits.MaxComputeSharedMemorySize), int(limits.MaxComputeWorkGroupInvocations)
	for i := range 3 {
		info.MaxGroup[i], info.MaxGroups[i] = int(limits.MaxComputeWorkGroupSize[i]), int(min(limits.MaxComputeWorkGroupCount[i], math.MaxInt32))
	}
	info.SubGroupSize, info.Target = int(g.v11.SubgroupSize), g.target()
	info.FlushesSubnormals = goabi.Traits(info.Traits)&goabi.KeepsSubnormals32 == 0
}

// unified reports whether the device works in the host's memory.
func (g *gpu) unified() bool { return g.info.Integrated || g.info.Kind == driver.CPU }

func (g *gpu) freeMemory() (int64, error) {
	if !g.has(vk.EXTMemoryBudgetExtensionName) {
		return 0, errs.Errorf("%w: the device has no %s", errors.ErrUnsupported, vk.EXTMemoryBudgetExtensionName)
	}
	all := vk.PhysicalDeviceMemoryProperties2{}.Typed()
	b := link(&all.PNext, vk.PhysicalDeviceMemoryBudgetPropertiesEXT{}.Typed())
	g.vk.GetPhysicalDeviceMemoryProperties2(g.physical, all)
	return min(max(int64(b.HeapBudget[g.heap])-int64(b.HeapUsage[g.heap]), 0), g.info.Memory), nil
}
