package vulkan

import (
	"strings"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver/internal/vk"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/slim"
)

// features is a chain of what a device can do, or is asked to.
type features struct {
	core   *vk.PhysicalDeviceFeatures2
	v11    *vk.PhysicalDeviceVulkan11Features
	v12    *vk.PhysicalDeviceVulkan12Features
	floats *vk.PhysicalDeviceShaderAtomicFloatFeaturesEXT
	fma    *vk.PhysicalDeviceShaderFmaFeaturesKHR

	matrices    *vk.PhysicalDeviceCooperativeMatrixFeaturesKHR
	sizes       *vk.PhysicalDeviceSubgroupSizeControlFeatures
	reconverges *vk.PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR
}

// wantedExtensions are turned on wherever a device has them.
var wantedExtensions = []string{
	vk.EXTShaderAtomicFloatExtensionName, vk.KHRShaderFmaExtensionName, vk.KHRPortabilitySubsetExtensionName,
	vk.KHRCooperativeMatrixExtensionName, vk.EXTSubgroupSizeControlExtensionName, vk.KHRShaderMaximalReconvergenceExtensionName,
}

func newFeatures(extensions []string) features {
	f := features{
		core:   vk.PhysicalDeviceFeatures2{}.Typed(),
		floats: vk.PhysicalDeviceShaderAtomicFloatFeaturesEXT{}.Typed(),
		fma:    vk.PhysicalDeviceShaderFmaFeaturesKHR{}.Typed(),

		matrices:    vk.PhysicalDeviceCooperativeMatrixFeaturesKHR{}.Typed(),
		sizes:       vk.PhysicalDeviceSubgroupSizeControlFeatures{}.Typed(),
		reconverges: vk.PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR{}.Typed(),
	}
	f.v11 = link(&f.core.PNext, vk.PhysicalDeviceVulkan11Features{}.Typed())
	f.v12 = link(&f.core.PNext, vk.PhysicalDeviceVulkan12Features{}.Typed())
	offer := func(extension string, its unsafe.Pointer) {
		if slim.Contains(extensions, extension) {
			link(&f.core.PNext, (*vk.BaseOutStructure)(its))
		}
	}
	offer(vk.EXTShaderAtomicFloatExtensionName, unsafe.Pointer(f.floats))
	offer(vk.KHRShaderFmaExtensionName, unsafe.Pointer(f.fma))
	offer(vk.KHRCooperativeMatrixExtensionName, unsafe.Pointer(f.matrices))
	offer(vk.EXTSubgroupSizeControlExtensionName, unsafe.Pointer(f.sizes))
	offer(vk.KHRShaderMaximalReconvergenceExtensionName, unsafe.Pointer(f.reconverges))
	return f
}

// A feature is one that the driver turns on if it can.
type feature struct {
	on         *uint32
	needed     string // its name, if no device will do without it
	capability uint32 // of SPIR-V, which it allows; or 0
}

func (f features) list() []feature {
	core, v11, v12 := &f.core.Features, f.v11, f.v12
	return []feature{
		{&v12.TimelineSemaphore, "timelineSemaphore", 0},
		{&v12.BufferDeviceAddress, "bufferDeviceAddress", 5347},
		{&v12.ShaderInt8, "shaderInt8", 39},
		{&core.ShaderInt16, "shaderInt16", 22},
		{&core.ShaderInt64, "shaderInt64", 11},
		{&v12.StorageBuffer8BitAccess, "storageBuffer8BitAccess", 4448},
		{&v11.StorageBuffer16BitAccess, "storageBuffer16BitAccess", 4433},

		{&core.ShaderFloat64, "", 10},
		{&v12.ShaderFloat16, "", 9},
		{&v12.ShaderBufferInt64Atomics, "", 12},
		{&v12.ShaderSharedInt64Atomics, "", 0},
		{&f.floats.ShaderBufferFloat32AtomicAdd, "", 6033},
		{&f.floats.ShaderBufferFloat64AtomicAdd, "", 6034},
		{&f.floats.ShaderSharedFloat32AtomicAdd, "", 0},
		{&f.fma.ShaderFmaFloat32, "", 6030},
		{&f.fma.ShaderFmaFloat64, "", 0},
		{&v12.VulkanMemoryModel, "", 5345},
		{&f.reconverges.ShaderMaximalReconvergence, "", 0},
		{&f.matrices.CooperativeMatrix, "", 0},
		{&f.sizes.ComputeFullSubgroups, "", 0},

		// Only foreign shaders use these.
		{&v11.UniformAndStorageBuffer16BitAccess, "", 4434},
		{&v11.StoragePushConstant16, "", 4435},
		{&v11.VariablePointersStorageBuffer, "", 4441},
		{&v11.VariablePointers, "", 4442},
		{&v12.UniformAndStorageBuffer8BitAccess, "", 4449},
		{&v12.StoragePushConstant8, "", 4450},
		{&v12.VulkanMemoryModelDeviceScope, "", 5346},
		{&v12.ScalarBlockLayout, "", 0},
		{&v12.UniformBufferStandardLayout, "", 0},
		{&v12.ShaderSubgroupExtendedTypes, "", 0},
	}
}

// request returns the chain that turns on those of the list that f has, and no
// others: some cost speed.
func (f features) request(extensions []string) unsafe.Pointer {
	asked := newFeatures(extensions)
	has := f.list()
	for i, want := range asked.list() {
		*want.on = *has[i].on
	}
	return unsafe.Pointer(asked.core)
}

// check names all that the device lacks.
func (f features) check() error {
	var names []string
	for _, x := range f.list() {
		if x.needed != "" && *x.on == 0 {
			names = append(names, x.needed)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return errs.Errorf("it lacks Vulkan's %s; a newer driver may have that", strings.Join(names, ", "))
}

// SPIR-V's capabilities GroupNonUniform and CooperativeMatrixKHR.
const subGroupCapability, matrixCapability = 61, 6022

// capabilities lists those of SPIR-V that a shader may declare.
func (g *gpu) capabilities() []uint32 {
	const matrix, shader, firstOfFloatControls = 0, 1, 4464
	all := []uint32{matrix, shader}
	for _, x := range g.features.list() {
		if *x.on != 0 {
			all = append(all, x.capability)
		}
	}
	if g.features.hasMatrices() {
		all = append(all, matrixCapability)
	}
	for i := range uint32(8) { // in the order of Vulkan's bits
		if g.subGroupOperations()>>i&1 != 0 {
			all = append(all, subGroupCapability+i)
		}
	}
	p := g.v12
	for i, has := range []uint32{
		p.ShaderDenormPreserveFloat32 | p.ShaderDenormPreserveFloat64, p.ShaderDenormFlushToZeroFloat32 | p.ShaderDenormFlushToZeroFloat64,
		p.ShaderSignedZeroInfNanPreserveFloat32 | p.ShaderSignedZeroInfNanPreserveFloat64,
		p.ShaderRoundingModeRTEFloat32 | p.ShaderRoundingModeRTEFloat64, p.ShaderRoundingModeRTZFloat32 | p.ShaderRoundingModeRTZFloat64,
	} {
		if has != 0 {
			all = append(all, firstOfFloatControls+uint32(i))
		}
	}
	return all
}

func (g *gpu) subGroupOperations() uint32 {
	if g.v11.SubgroupSupportedStages&vk.ShaderStageComputeBit == 0 {
		return 0
	}
	return g.v11.SubgroupSupportedOperations
}

// target says what code the device takes.
func (g *gpu) target() devimage.Target {
	const subGroups = vk.SubgroupFeatureBasicBit | vk.SubgroupFeatureBallotBit | vk.SubgroupFeatureShuffleBit
	t := devimage.Target{Formats: []devimage.Format{devimage.FormatVulkan}, SPIRVVersion: devimage.Version{Major: 1, Minor: 5}}
	f, p := g.features, g.v12
	for feature, has := range map[devimage.Features]bool{
		devimage.Float64:   f.core.Features.ShaderFloat64 != 0,
		devimage.Float16:   f.v12.ShaderFloat16 != 0,
		devimage.Atomics64: f.v12.ShaderBufferInt64Atomics&f.v12.ShaderSharedInt64Atomics != 0,
		devimage.SubGroups: g.subGroupOperations()&subGroups == subGroups,
	} {
		if has {
			t.Features |= feature
		}
	}

	var traits goabi.Traits
	both := func(trait goabi.Traits, of32, of64 uint32, independence int32) {
		if independence != vk.ShaderFloatControlsIndependenceNone || of32 == of64 {
			traits |= trait * goabi.Traits(of32|of64<<1)
		}
	}
	const apart = vk.ShaderFloatControlsIndependenceAll
	both(goabi.KeepsSpecials32, p.ShaderSignedZeroInfNanPreserveFloat32, p.ShaderSignedZeroInfNanPreserveFloat64, apart)
	both(goabi.KeepsSubnormals32, p.ShaderDenormPreserveFloat32, p.ShaderDenormPreserveFloat64, p.DenormBehaviorIndependence)
	both(goabi.RoundsToEven32, p.ShaderRoundingModeRTEFloat32, p.ShaderRoundingModeRTEFloat64, p.RoundingModeIndependence)
	both(goabi.HasFMA32, f.fma.ShaderFmaFloat32, f.fma.ShaderFmaFloat64, apart)
	both(goabi.AddsFloats32, f.floats.ShaderBufferFloat32AtomicAdd, f.floats.ShaderBufferFloat64AtomicAdd, apart)
	traits |= goabi.HasMemoryModel*goabi.Traits(f.v12.VulkanMemoryModel) | goabi.Reconverges*goabi.Traits(f.reconverges.ShaderMaximalReconvergence)
	if t.Features.Has(devimage.SubGroups) {
		traits |= g.matrices().Traits()
	}
	if p.DriverID == vk.DriverIDNvidiaProprietary { // only a test on the hardware can tell
		traits |= goabi.FusesFMA | goabi.IsNVIDIA
	}
	if g.isLavapipe() {
		traits |= goabi.IsLavapipe
	}
	t.Traits = uint32(traits)
	return t
}
