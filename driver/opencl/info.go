package opencl

import (
	"cmp"
	"math"
	"runtime"
	"strings"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
)

// An adapter is a device as its platform describes it, before any context.
type adapter struct {
	*platform
	device deviceID
	info   driver.DeviceInfo

	align     int  // bytes, of the start of a sub-buffer
	discrete  bool // its memory is not the host's
	coherent  bool // a CPU whose kernels can run on memory that the host uses directly
	rounds    bool // it can round float32 division and square roots correctly
	timer     bool // its events carry times that can be believed
	tellsFree bool // it reports its free memory

	// anyGroup says that its kernels take groups up to the device's limit, though
	// each reports a constant: 256 from NVIDIA, and 32 from llvmpipe.
	anyGroup bool

	// eager says that commands start without clFlush, which costs NVIDIA's driver
	// a fifth of a launch.
	eager bool
	// slowEvents says that events need beacons, and that each on a profiled queue
	// takes microseconds more, so that only timed ones should be there.
	slowEvents bool

	// stack is the bytes that local variables may take, on a device that keeps them
	// on one thread's stack and crashes on more. Otherwise it is 0.
	stack int

	// intelGPU says that Intel's compute runtime drives it.
	intelGPU bool
	// amdgcn says that AMD's runtime compiles for it with LLVM's back end of that name.
	amdgcn bool
	sm     int // NVIDIA's architecture, as 90 for sm_90; otherwise 0

	createBufferNV function // where the device has it
}

func newAdapter(p *platform, id deviceID) (*adapter, error) {
	q := p.getDeviceInfo.about(uintptr(id))
	ext := extensions(strings.Fields(q.text(deviceExtensions)))
	floats := get[uint64](q, deviceSingleFpConfig)
	a := &adapter{
		platform: p,
		device:   id,
		info: driver.DeviceInfo{
			Name:          q.text(deviceName),
			Vendor:        q.text(deviceVendor),
			DriverVersion: q.text(driverVersion),
			Kind:          kindOf(get[uint64](q, deviceType)),
			Memory:        get[int64](q, deviceGlobalMemSize),
			MaxAlloc:      get[int64](q, deviceMaxMemAllocSize),
			LocalMemory:   int(get[uint64](q, deviceLocalMemSize)),
			ComputeUnits:  int(get[uint32](q, deviceMaxComputeUnits)),
			MaxGroupSize:  int(get[uintptr](q, deviceMaxWorkGroupSize)),
			MaxGroup:      [3]int{1, 1, 1},
			// OpenCL states no limit, but drivers count groups in 32 bits.
			MaxGroups: [3]int{math.MaxInt32, math.MaxInt32, math.MaxInt32},
			Target:    devimage.Target{Features: featuresOf(ext)},

			FlushesSubnormals: floats&fpDenorm == 0,
		},
		align:     max(1, int(get[uint32](q, deviceMemBaseAddrAlign)/8)),
		rounds:    floats&fpCorrectlyRoundedDivideSqrt != 0,
		timer:     get[uintptr](q, deviceProfilingTimerResolution) != 0,
		tellsFree: ext.has("cl_amd_device_attribute_query"),
	}
	copy(a.info.MaxGroup[:], getAll[int](q, deviceMaxWorkItemSizes))
	if q.flag(deviceCompilerAvailable) {
		a.info.Formats = append(a.info.Formats, devimage.FormatOpenCLC)
	}
	text, available := q.text(deviceVersion), q.flag(deviceAvailable)
	switch {
	case q.err != nil:
		return nil, q.err
	case !available:
		return nil, errs.Errorf("device %s is not available", a.info.Name)
	case parseVersion(text) < v12:
		return nil, errs.Errorf("device %s has %q, and Gantry needs OpenCL 1.2", a.info.Name, text)
	}
	a.readOptional(q, ext, parseVersion(text))
	return a, nil
}

// readOptional reads the properties that a device may refuse to tell.
func (a *adapter) readOptional(q *query, ext extensions, v version) {
	cpu, unified := a.info.Kind == driver.CPU, q.optional().flag(deviceHostUnifiedMemory)
	a.discrete = !cpu && !unified
	a.info.Integrated = a.info.Kind == driver.GPU && unified
	// GPUs have fine-grained memory too, but their kernels are slower on it.
	a.coherent = cpu && v >= v20 && a.svmAlloc.Addr != 0 && a.svmFree.Addr != 0 &&
		get[uint64](q.optional(), deviceSvmCapabilities)&deviceSvmFineGrainBuffer != 0

	if ext.has("cl_ext_float_atomics") {
		of32, of64 := get[uint64](q.optional(), deviceSingleFpAtomicCapabilitiesExt), get[uint64](q.optional(), deviceDoubleFpAtomicCapabilitiesExt)
		a.info.Traits = uint32(goabi.FloatAtomics(uint32(of32), uint32(of64), a.info.FlushesSubnormals))
	}
	a.readVendor(q, ext)

	if a.createProgramWithIL.Addr == 0 || v < v21 && !ext.has("cl_khr_il_program") {
		return
	}
	newest := &a.info.SPIRVVersion
	for word := range strings.FieldsSeq(q.optional().text(deviceIlVersion)) {
		if il := versionAfter("SPIR-V_", word); cmp.Or(il.Major-newest.Major, il.Minor-newest.Minor) > 0 {
			*newest = il
		}
	}
	if newest.Major > 0 {
		a.info.Formats = append(a.info.Formats, devimage.FormatSPIRV)
	}
}

// readVendor notes where a vendor's driver departs from the others.
func (a *adapter) readVendor(q *query, ext extensions) {
	cpu := a.info.Kind == driver.CPU
	switch {
	case ext.has("cl_nv_device_attribute_query"):
		a.anyGroup, a.slowEvents, a.eager = true, true, runtime.GOOS == "linux"
		a.info.SubGroupSize = int(get[uint32](q.optional(), deviceWarpSizeNv))
		a.sm = int(10*get[uint32](q.optional(), deviceComputeCapabilityMajorNv) + get[uint32](q.optional(), deviceComputeCapabilityMinorNv))
	case ext.has("cl_amd_device_attribute_query"):
		a.info.SubGroupSize = int(get[uint32](q.optional(), deviceWavefrontWidthAmd))
		// The standard query gives only the size that AMD prefers.
		a.info.MaxGroupSize = max(a.info.MaxGroupSize, get[int](q.optional(), deviceMaxWorkGroupSizeAmd))
		a.amdgcn = a.name == amd && strings.Contains(a.info.DriverVersion, ",LC)")
		if a.amdgcn && ext.has("cl_khr_subgroups") { // package amdgpu has the rest
			a.info.Features |= devimage.SubGroups
		}
	case a.name == rusticl:
		a.anyGroup = cpu
	case a.name == pocl:
		a.eager = cpu
		a.info.Traits |= uint32(goabi.IsPoCL)
	case strings.HasPrefix(a.name, intel):
		a.intelGPU = a.info.Kind == driver.GPU
	case a.name == apple:
		// Its times are in ticks of 42 ns on Apple's own chips, and a marker's may be zero.
		a.timer = false
	}
	if cpu && (a.name == pocl || a.name == rusticl) {
		// A group runs on one thread. The rest of its stack is for scalars, and for the driver.
		a.stack = dl.ThreadStack() / 16 * 15
	}
	if ext.has("cl_nv_create_buffer") {
		a.createBufferNV = a.extension("clCreateBufferNV")
	}
}

// kindOf looks for a CPU first, because a simulator claims to be everything.
func kindOf(bits uint64) driver.DeviceKind {
	switch {
	case bits&deviceTypeCPU != 0:
		return driver.CPU
	case bits&deviceTypeGPU != 0:
		return driver.GPU
	}
	return driver.Accelerator
}

func featuresOf(ext extensions) (features devimage.Features) {
	for _, row := range []struct {
		feature devimage.Features
		needs   []string
	}{
		{devimage.Float64, []string{"cl_khr_fp64"}},
		{devimage.Float16, []string{"cl_khr_fp16"}},
		{devimage.Atomics64, []string{"cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"}},
		// These two imply sub-groups, which Intel lists under a name of its own.
		{devimage.SubGroups, []string{"cl_khr_subgroup_shuffle", "cl_khr_subgroup_ballot"}},
	} {
		if ext.has(row.needs...) {
			features |= row.feature
		}
	}
	return features
}
