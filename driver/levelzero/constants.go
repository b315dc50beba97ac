package levelzero

// Each constant's comment names it in ze_api.h, and a test compares the two.

const (
	success            status = 0          // ZE_RESULT_SUCCESS
	notReady           status = 1          // ZE_RESULT_NOT_READY
	errDeviceLost      status = 0x70000001 // ZE_RESULT_ERROR_DEVICE_LOST
	errOutOfHostMemory status = 0x70000002 // ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
	errOutOfMemory     status = 0x70000003 // ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
	errRequiresReset   status = 0x70000006 // ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET
	errUninitialized   status = 0x78000001 // ZE_RESULT_ERROR_UNINITIALIZED
	errUnsupported     status = 0x78000003 // ZE_RESULT_ERROR_UNSUPPORTED_FEATURE
	errUnsupportedSize status = 0x78000009 // ZE_RESULT_ERROR_UNSUPPORTED_SIZE
	errInvalidKernel   status = 0x78000011 // ZE_RESULT_ERROR_INVALID_KERNEL_NAME
)

const (
	typeInitDesc             = 0x20021 // ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC
	typeDriverProperties     = 0x1     // ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES
	typeDeviceProperties     = 0x20006 // ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2
	typeComputeProperties    = 0x4     // ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES
	typeModuleProperties     = 0x5     // ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES
	typeQueueGroupProperties = 0x6     // ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES
	typeMemoryProperties     = 0x7     // ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES
	typeFloatAtomics         = 0x10003 // ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES
	typeContextDesc          = 0xd     // ZE_STRUCTURE_TYPE_CONTEXT_DESC
	typeQueueDesc            = 0xe     // ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC
	typePoolDesc             = 0x10    // ZE_STRUCTURE_TYPE_EVENT_POOL_DESC
	typeEventDesc            = 0x11    // ZE_STRUCTURE_TYPE_EVENT_DESC
	typeDeviceAllocDesc      = 0x15    // ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC
	typeHostAllocDesc        = 0x16    // ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC
	typeAllocProperties      = 0x17    // ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES
	typeModuleDesc           = 0x1b    // ZE_STRUCTURE_TYPE_MODULE_DESC
	typeKernelDesc           = 0x1d    // ZE_STRUCTURE_TYPE_KERNEL_DESC
	typeKernelProperties     = 0x1e    // ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES
)

const (
	deviceGPU        = 1 // ZE_DEVICE_TYPE_GPU
	deviceCPU        = 2 // ZE_DEVICE_TYPE_CPU
	deviceNPU        = 5 // ZE_DEVICE_TYPE_VPU
	deviceIntegrated = 1 // ZE_DEVICE_PROPERTY_FLAG_INTEGRATED

	hasFloat16    = 1    // ZE_DEVICE_MODULE_FLAG_FP16
	hasFloat64    = 2    // ZE_DEVICE_MODULE_FLAG_FP64
	hasAtomics64  = 4    // ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS
	hasSubnormals = 1    // ZE_DEVICE_FP_FLAG_DENORM
	hasRounding   = 0x40 // ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT

	groupComputes     = 1 // ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE
	queueInOrder      = 2 // ZE_COMMAND_QUEUE_FLAG_IN_ORDER
	queueAsynchronous = 2 // ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS

	poolHostVisible = 1 // ZE_EVENT_POOL_FLAG_HOST_VISIBLE
	scopeHost       = 4 // ZE_EVENT_SCOPE_FLAG_HOST

	memoryUnknown  = 0 // ZE_MEMORY_TYPE_UNKNOWN
	memoryOnHost   = 1 // ZE_MEMORY_TYPE_HOST
	memoryOnDevice = 2 // ZE_MEMORY_TYPE_DEVICE

	formatSPIRV  = 0 // ZE_MODULE_FORMAT_IL_SPIRV
	formatNative = 1 // ZE_MODULE_FORMAT_NATIVE
)
