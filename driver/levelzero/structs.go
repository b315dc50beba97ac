package levelzero

import "unsafe"

// The structs of ze_api.h. A field that has a name has the one that C gives it,
// and a test compares each one's place and size with the header.

// A base begins every descriptor and every set of properties.
type base struct {
	_     [0]func() // so that no program links code to compare these structures
	stype uint32
	pNext unsafe.Pointer
}

type initDesc struct {
	base
	flags uint32
}

type driverProperties struct {
	base
	_             [16]byte
	driverVersion uint32
}

type extensionProperties struct {
	name [256]byte
	_    uint32
}

type deviceProperties struct {
	base
	kind                 uint32 `c:"type"`
	vendorID             uint32 `c:"vendorId"`
	_                    uint32
	flags                uint32
	_                    [2]uint32
	maxMemAllocSize      uint64
	_                    [5]uint32
	numSubslicesPerSlice uint32
	numSlices            uint32
	timerResolution      uint64 // ticks in a second
	timestampValidBits   uint32
	_                    uint32
	_                    [16]byte
	name                 [256]byte
}

type computeProperties struct {
	base
	maxTotalGroupSize                              uint32
	maxGroupSizeX, maxGroupSizeY, maxGroupSizeZ    uint32
	maxGroupCountX, maxGroupCountY, maxGroupCountZ uint32
	maxSharedLocalMemory                           uint32
	numSubGroupSizes                               uint32
	subGroupSizes                                  [8]uint32
}

type moduleProperties struct {
	base
	spirvVersionSupported uint32
	flags                 uint32
	_                     uint32
	fp32flags             uint32
	_                     [3]uint32
	_                     [16]byte
}

type floatAtomicProperties struct {
	base
	_                    uint32
	fp32Flags, fp64Flags uint32
}

type memoryProperties struct {
	base
	_         [3]uint32
	totalSize uint64
	_         [256]byte
}

type queueGroupProperties struct {
	base
	flags     uint32
	_         uintptr
	numQueues uint32
}

type contextDesc struct {
	base
	_ uint32
}

type queueDesc struct {
	base
	ordinal, index, flags, mode uint32
	_                           uint32
}

type poolDesc struct {
	base
	flags, count uint32
}

type eventDesc struct {
	base
	index, signal, wait uint32
}

type deviceAllocDesc struct {
	base
	_ [2]uint32
}

type hostAllocDesc struct {
	base
	_ uint32
}

type allocProperties struct {
	base
	kind uint32 `c:"type"`
	_    [2]uint64
}

type moduleDesc struct {
	base
	format       uint32
	inputSize    uintptr
	pInputModule *byte
	pBuildFlags  *byte
	_            uintptr
}

type kernelDesc struct {
	base
	_           uint32
	pKernelName *byte
}

type kernelProperties struct {
	base
	numKernelArgs                                              uint32
	requiredGroupSizeX, requiredGroupSizeY, requiredGroupSizeZ uint32
	_                                                          [2]uint32
	maxSubgroupSize, maxNumSubgroups                           uint32
	localMemSize                                               uint32
	_                                                          [2]uint32
	_                                                          [32]byte
}

type groupCount struct{ groupCountX, groupCountY, groupCountZ uint32 }
