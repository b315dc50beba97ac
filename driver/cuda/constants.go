package cuda

// The comment on each constant is its name in cuda.h or nvrtc.h, where a test
// compares the two.

const (
	errDeinitialized    status = 4   // CUDA_ERROR_DEINITIALIZED
	errStubLibrary      status = 34  // CUDA_ERROR_STUB_LIBRARY
	errECC              status = 214 // CUDA_ERROR_ECC_UNCORRECTABLE
	errNVLink           status = 220 // CUDA_ERROR_NVLINK_UNCORRECTABLE
	errNoJIT            status = 221 // CUDA_ERROR_JIT_COMPILER_NOT_FOUND
	errJITDisabled      status = 223 // CUDA_ERROR_JIT_COMPILATION_DISABLED
	errContained        status = 226 // CUDA_ERROR_CONTAINED
	errIllegalAddress   status = 700 // CUDA_ERROR_ILLEGAL_ADDRESS
	errLaunchTimeout    status = 702 // CUDA_ERROR_LAUNCH_TIMEOUT
	errContextDestroyed status = 709 // CUDA_ERROR_CONTEXT_IS_DESTROYED
	errAssert           status = 710 // CUDA_ERROR_ASSERT
	errHardwareStack    status = 714 // CUDA_ERROR_HARDWARE_STACK_ERROR
	errIllegalOpcode    status = 715 // CUDA_ERROR_ILLEGAL_INSTRUCTION
	errMisaligned       status = 716 // CUDA_ERROR_MISALIGNED_ADDRESS
	errAddressSpace     status = 717 // CUDA_ERROR_INVALID_ADDRESS_SPACE
	errInvalidPC        status = 718 // CUDA_ERROR_INVALID_PC
	errLaunchFailed     status = 719 // CUDA_ERROR_LAUNCH_FAILED
	errTensorLeak       status = 721 // CUDA_ERROR_TENSOR_MEMORY_LEAK
	errDriverMismatch   status = 803 // CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
	errMPSTerminated    status = 810 // CUDA_ERROR_MPS_CLIENT_TERMINATED
	errExternalDevice   status = 911 // CUDA_ERROR_EXTERNAL_DEVICE
)

type deviceAttribute uintptr

const (
	deviceMaxThreads  deviceAttribute = 1  // CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK
	deviceMaxBlockX   deviceAttribute = 2  // CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X
	deviceMaxBlockY   deviceAttribute = 3  // CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y
	deviceMaxBlockZ   deviceAttribute = 4  // CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z
	deviceMaxGridX    deviceAttribute = 5  // CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X
	deviceMaxGridY    deviceAttribute = 6  // CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y
	deviceMaxGridZ    deviceAttribute = 7  // CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z
	deviceShared      deviceAttribute = 8  // CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK
	deviceWarpSize    deviceAttribute = 10 // CU_DEVICE_ATTRIBUTE_WARP_SIZE
	deviceProcessors  deviceAttribute = 16 // CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
	deviceIntegrated  deviceAttribute = 18 // CU_DEVICE_ATTRIBUTE_INTEGRATED
	deviceTCC         deviceAttribute = 35 // CU_DEVICE_ATTRIBUTE_TCC_DRIVER
	deviceMajor       deviceAttribute = 75 // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
	deviceMinor       deviceAttribute = 76 // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
	deviceSharedOptIn deviceAttribute = 97 // CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
)

type pointerAttribute uint32

const (
	pointerContext    pointerAttribute = 1  // CU_POINTER_ATTRIBUTE_CONTEXT
	pointerMemoryType pointerAttribute = 2  // CU_POINTER_ATTRIBUTE_MEMORY_TYPE
	pointerOnDevice   pointerAttribute = 3  // CU_POINTER_ATTRIBUTE_DEVICE_POINTER
	pointerOnHost     pointerAttribute = 4  // CU_POINTER_ATTRIBUTE_HOST_POINTER
	pointerManaged    pointerAttribute = 8  // CU_POINTER_ATTRIBUTE_IS_MANAGED
	pointerOrdinal    pointerAttribute = 9  // CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
	pointerRangeStart pointerAttribute = 11 // CU_POINTER_ATTRIBUTE_RANGE_START_ADDR
	pointerRangeSize  pointerAttribute = 12 // CU_POINTER_ATTRIBUTE_RANGE_SIZE
	pointerPool       pointerAttribute = 17 // CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE
)

type jitOption uint32

const (
	jitErrorLog     jitOption = 5 // CU_JIT_ERROR_LOG_BUFFER
	jitErrorLogSize jitOption = 6 // CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES
)

const (
	memoryOnHost = 1 // CU_MEMORYTYPE_HOST

	nvrtcOutOfMemory = 1 // NVRTC_ERROR_OUT_OF_MEMORY
)

const (
	functionNeedsClusters = 10 // CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET
	functionClusterX      = 11 // CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH
	functionClusterY      = 12 // CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT
	functionClusterZ      = 13 // CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH
)
