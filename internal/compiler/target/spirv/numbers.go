package spirv

// numbers has what the specifications of SPIR-V and of OpenCL.std assign to
// each name in use. A test compares them with those of spirv-as.
var numbers = map[name]literal{
	"OpName": 5, "OpString": 7, "OpLine": 8, "OpExtension": 10, "OpExtInstImport": 11, "OpExtInst": 12, "OpMemoryModel": 14,
	"OpEntryPoint": 15, "OpExecutionMode": 16, "OpCapability": 17, "OpDecorate": 71,

	"OpTypeVoid": 19, "OpTypeBool": 20, "OpTypeInt": 21, "OpTypeFloat": 22, "OpTypeVector": 23, "OpTypeArray": 28,
	"OpTypeStruct": 30, "OpTypePointer": 32, "OpTypeFunction": 33,
	"OpConstantTrue": 41, "OpConstantFalse": 42, "OpConstant": 43, "OpConstantComposite": 44,

	"OpFunction": 54, "OpFunctionParameter": 55, "OpFunctionEnd": 56, "OpFunctionCall": 57,
	"OpLabel": 248, "OpBranch": 249, "OpBranchConditional": 250, "OpReturn": 253, "OpReturnValue": 254,

	"OpVariable": 59, "OpLoad": 61, "OpStore": 62, "OpPtrAccessChain": 67, "OpInBoundsPtrAccessChain": 70,
	"OpVectorShuffle": 79, "OpCompositeExtract": 81,

	"OpConvertFToU": 109, "OpConvertFToS": 110, "OpConvertSToF": 111, "OpConvertUToF": 112,
	"OpUConvert": 113, "OpSConvert": 114, "OpFConvert": 115, "OpConvertPtrToU": 117, "OpBitcast": 124,

	"OpFNegate": 127, "OpIAdd": 128, "OpFAdd": 129, "OpISub": 130, "OpFSub": 131, "OpIMul": 132, "OpFMul": 133,
	"OpUDiv": 134, "OpSDiv": 135, "OpFDiv": 136, "OpUMod": 137, "OpSRem": 138,
	"OpShiftRightLogical": 194, "OpShiftRightArithmetic": 195, "OpShiftLeftLogical": 196,
	"OpBitwiseOr": 197, "OpBitwiseXor": 198, "OpBitwiseAnd": 199,

	"OpLogicalNotEqual": 165, "OpLogicalOr": 166, "OpLogicalAnd": 167, "OpSelect": 169,
	"OpIEqual": 170, "OpINotEqual": 171, "OpULessThan": 176, "OpSLessThan": 177, "OpULessThanEqual": 178, "OpSLessThanEqual": 179,
	"OpFOrdEqual": 180, "OpFUnordNotEqual": 183, "OpFOrdLessThan": 184, "OpFOrdLessThanEqual": 188,

	"OpControlBarrier": 224, "OpMemoryBarrier": 225, "OpAtomicLoad": 227, "OpAtomicExchange": 229,
	"OpAtomicCompareExchange": 230, "OpAtomicIAdd": 234, "OpAtomicSMin": 236, "OpAtomicUMin": 237,
	"OpAtomicSMax": 238, "OpAtomicUMax": 239, "OpAtomicAnd": 240, "OpAtomicOr": 241, "OpAtomicXor": 242,
	"OpAtomicFAddEXT": 6035, "OpGroupNonUniformBallot": 339, "OpGroupNonUniformShuffle": 345,

	// Capabilities. Kernel has the same number as an execution model.
	"Addresses": 4, "Linkage": 5, "Kernel": 6, "Float16Buffer": 8, "Float64": 10, "Int64": 11, "Int64Atomics": 12, "Int16": 22, "Int8": 39,
	"GroupNonUniformBallot": 64, "GroupNonUniformShuffle": 65, "AtomicFloat32AddEXT": 6033, "AtomicFloat64AddEXT": 6034,

	// Models and modes.
	"Physical64": 2, "OpenCL": 2, "LocalSize": 17, "ContractionOff": 31, "None": 0, "DontInline": 2, "DontUnroll": 2, "Volatile": 1, "Aligned": 2,

	// Storage classes.
	"UniformConstant": 0, "Input": 1, "Workgroup": 4, "CrossWorkgroup": 5, "Function": 7,

	// Decorations, and their operands.
	"BuiltIn": 11, "Constant": 22, "SaturatedConversion": 28, "FuncParamAttr": 38, "LinkageAttributes": 41, "Alignment": 44,
	"Import": 1, "ByVal": 2, "NoWrite": 6,
	"NumWorkgroups": 24, "WorkgroupSize": 25, "WorkgroupId": 26, "LocalInvocationId": 27,
	"SubgroupMaxSize": 37, "NumSubgroups": 38, "SubgroupId": 40, "SubgroupLocalInvocationId": 41,

	// OpenCL.std.
	"ceil": 12, "fabs": 23, "floor": 25, "fma": 26, "rint": 53, "rsqrt": 56, "sqrt": 61, "trunc": 66,
	"native_cos": 81, "native_exp2": 84, "native_log2": 87, "native_recip": 90, "native_sin": 92, "native_sqrt": 93,
	"clz": 151, "s_max": 156, "u_max": 157, "s_min": 158, "u_min": 159, "rotate": 161, "popcount": 166, "vload_half": 173, "vstore_half_r": 176, "RTE": 0, "u_mul_hi": 203,

	// What only Vulkan's flavour uses: instructions, capabilities, models and modes,
	// storage classes and decorations, and GLSL.std.450.
	"OpSpecConstant": 50, "OpSpecConstantComposite": 51, "OpAccessChain": 65, "OpMemberDecorate": 72,
	"OpCompositeConstruct": 80, "OpConvertUToPtr": 120, "OpIAddCarry": 149, "OpISubBorrow": 150, "OpUMulExtended": 151, "OpBitCount": 205,
	"OpLoopMerge": 246, "OpSelectionMerge": 247, "OpSwitch": 251, "OpUnreachable": 255, "OpFmaKHR": 4427,

	"Shader": 1, "GroupNonUniform": 61, "StorageBuffer16BitAccess": 4433, "StorageBuffer8BitAccess": 4448,
	"DenormPreserve capability": 4464, "SignedZeroInfNanPreserve capability": 4466, "RoundingModeRTE capability": 4467,
	"PhysicalStorageBufferAddresses": 5347, "FMAKHR": 6030,

	"GLCompute": 5, "PhysicalStorageBuffer64": 5348, "GLSL450": 1,
	"DenormPreserve": 4459, "SignedZeroInfNanPreserve": 4461, "RoundingModeRTE": 4462,

	"Uniform": 2, "Private": 6, "PushConstant": 9, "PhysicalStorageBuffer": 5349,
	"SpecId": 1, "Block": 2, "Binding": 33, "DescriptorSet": 34, "Offset": 35, "NoContraction": 42, "SubgroupSize": 36,

	"VulkanMemoryModel": 5345, "Vulkan": 3, "MakePointerAvailable": 8, "MakePointerVisible": 16, "NonPrivatePointer": 32,
	"AliasedPointer": 5356, "MaximallyReconvergesKHR": 6023,

	"CooperativeMatrixKHR": 6022, "Float16": 9, "OpConstantNull": 46, "OpTypeCooperativeMatrixKHR": 4456,
	"OpCooperativeMatrixLoadKHR": 4457, "OpCooperativeMatrixStoreKHR": 4458, "OpCooperativeMatrixMulAddKHR": 4459,
	"MatrixASignedComponentsKHR": 1, "MatrixBSignedComponentsKHR": 2, "MatrixCSignedComponentsKHR": 4, "MatrixResultSignedComponentsKHR": 8,

	"RoundEven": 2, "Trunc": 3, "Floor": 8, "Ceil": 9, "Sqrt": 31, "InverseSqrt": 32,
	"Sin": 13, "Cos": 14, "Exp2": 29, "Log2": 30,
	"UMin": 38, "SMin": 39, "UMax": 41, "SMax": 42, "Fma": 50, "FindUMsb": 75,
}

// Scopes and memory semantics, which instructions take as constants.
const (
	scopeDevice      = 1
	scopeWorkgroup   = 2
	scopeSubgroup    = 3
	scopeQueueFamily = 5

	relaxed = 0
	ordered = 0x10 | 0x100 | 0x200 // SequentiallyConsistent, of WorkgroupMemory and CrossWorkgroupMemory

	shaderOrdered = 0x8 | 0x40 | 0x100 // AcquireRelease, of UniformMemory and WorkgroupMemory
	published     = 0x2000 | 0x4000    // MakeAvailable and MakeVisible
)
