package opencl

// The constants of the OpenCL headers. A test finds each one there by its name:
// deviceMaxComputeUnits is CL_DEVICE_MAX_COMPUTE_UNITS, and slotGetPlatformIDs
// is the place of clGetPlatformIDs in the dispatch table.

const (
	icd2Tag = 0x4F50454E434C3331

	slotGetPlatformIDs = 0
	slotGetContextInfo = 8
	slotUnloadCompiler = 31
)

const (
	platformVersion       = 0x0901
	platformName          = 0x0902
	platformExtensions    = 0x0904
	platformUnloadableKhr = 0x0921
)

const (
	deviceTypeCPU = 1 << 1
	deviceTypeGPU = 1 << 2
	deviceTypeAll = 0xFFFFFFFF

	deviceType                     = 0x1000
	deviceMaxComputeUnits          = 0x1002
	deviceMaxWorkGroupSize         = 0x1004
	deviceMaxWorkItemSizes         = 0x1005
	deviceMaxMemAllocSize          = 0x1010
	deviceMemBaseAddrAlign         = 0x1019
	deviceSingleFpConfig           = 0x101B
	deviceGlobalMemSize            = 0x101F
	deviceLocalMemSize             = 0x1023
	deviceProfilingTimerResolution = 0x1025
	deviceAvailable                = 0x1027
	deviceCompilerAvailable        = 0x1028
	deviceName                     = 0x102B
	deviceVendor                   = 0x102C
	driverVersion                  = 0x102D
	deviceVersion                  = 0x102F
	deviceExtensions               = 0x1030
	deviceHostUnifiedMemory        = 0x1035
	deviceParentDevice             = 0x1042
	deviceSvmCapabilities          = 0x1053
	deviceIlVersion                = 0x105B
	memLocationHostNv              = 1
	deviceComputeCapabilityMajorNv = 0x4000
	deviceComputeCapabilityMinorNv = 0x4001
	deviceWarpSizeNv               = 0x4003
	deviceMaxWorkGroupSizeAmd      = 0x4031
	deviceGlobalFreeMemoryAmd      = 0x4039
	deviceWavefrontWidthAmd        = 0x4043

	deviceSingleFpAtomicCapabilitiesExt = 0x4231
	deviceDoubleFpAtomicCapabilitiesExt = 0x4232

	fpDenorm                     = 1 << 0
	fpCorrectlyRoundedDivideSqrt = 1 << 7
	deviceSvmFineGrainBuffer     = 1 << 1
)

const (
	contextDevices  = 0x1081
	contextPlatform = 0x1084

	queueContext    = 0x1090
	queueDevice     = 0x1091
	queueProperties = 0x1093

	queueOutOfOrderExecModeEnable = 1 << 0
	queueProfilingEnable          = 1 << 1
)

const (
	memCopyHostPtr        = 1 << 5
	memReadWrite          = 1 << 0
	memUseHostPtr         = 1 << 3
	memAllocHostPtr       = 1 << 4
	memSvmFineGrainBuffer = 1 << 10

	memType                = 0x1100
	memSize                = 0x1102
	memContext             = 0x1106
	memAssociatedMemobject = 0x1107
	memOffset              = 0x1108

	memObjectBuffer                  = 0x10F0
	bufferCreateTypeRegion           = 0x1220
	migrateMemObjectContentUndefined = 1 << 1

	mapRead  = 1 << 0
	mapWrite = 1 << 1
)

const (
	programContext      = 0x1161
	programDevices      = 0x1163
	programSource       = 0x1164
	programBinarySizes  = 0x1165
	programBinaries     = 0x1166
	programKernelNames  = 0x1168
	programBuildStatus  = 0x1181
	programBuildOptions = 0x1182
	programBuildLog     = 0x1183

	buildSuccess = 0
)

const (
	kernelNumArgs              = 0x1191
	kernelArgAddressQualifier  = 0x1196
	kernelArgAccessQualifier   = 0x1197
	kernelArgTypeName          = 0x1198
	kernelArgTypeQualifier     = 0x1199
	kernelArgName              = 0x119A
	kernelWorkGroupSize        = 0x11B0
	kernelCompileWorkGroupSize = 0x11B1
	kernelLocalMemSize         = 0x11B2

	kernelArgAddressGlobal   = 0x119B
	kernelArgAddressLocal    = 0x119C
	kernelArgAddressConstant = 0x119D
	kernelArgAccessNone      = 0x11A3
	kernelArgTypeConst       = 1 << 0
	kernelArgTypePipe        = 1 << 3
)

const (
	eventCommandQueue           = 0x11D0
	eventCommandExecutionStatus = 0x11D3
	eventContext                = 0x11D4
	profilingCommandEnd         = 0x1283

	complete = 0
	queued   = 3
)
