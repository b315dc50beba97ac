package ir

// An Op is an operation. Below, a, b and c are its Args, and unless a comment
// says otherwise they have the type of the result. Its properties, and the forms
// that may have it, are in opTable. Its number is no part of any stored file.
type Op uint8

// The operations.
const (
	// OpConst has its bits in Imm: 0 or 1 for a Bool, zero-extended for an I32
	// or F32. A float may be infinite or NaN.
	OpConst Op = iota
	OpRef      // Ref: a constant for Mem, or for nil

	// What a launch gives. Imm is the dimension, 0 to 2, for the last six.
	OpParam     // the Width bytes at byte Offset of the value Params[Index], zero-extended: see ParamAt
	OpLen       // I64: the number of elements in the Global Mem
	OpAddress   // I64: where the Global Mem starts, which tells whether two overlap
	OpLocalID   // I32: the item's index in its group
	OpGroupSize // I32: the items in a group, at most 1<<16
	OpGroupID   // I64: the group's index
	OpGroups    // I64: the number of groups
	OpGridSize  // I64: the items that the program asked for
	OpGlobalID  // I64: the item's index in the grid; after the Inlined form only on the way to bundles

	// Integers. All results wrap.
	OpAdd
	OpSub
	OpMul
	OpMulHiU // the upper half of the unsigned product
	OpDivS   // truncates; b is never 0, and never -1 when a is the least integer
	OpRemS   // has the sign of a; b is as for OpDivS
	OpDivU   // b is never 0
	OpRemU   // b is never 0
	OpMinS
	OpMinU
	OpMaxS
	OpMaxU
	OpAnd // also on Bool, with both operands already computed
	OpOr  // also on Bool
	OpXor // also on Bool
	OpShl // b is an I32; for b not below the width of a, the three shifts give any value
	OpShrS
	OpShrU
	OpClz      // leading zeros; the width for 0
	OpPopCount // ones

	// Floats: IEEE 754, rounded to nearest even, with subnormals. Nothing may be
	// fused, reordered or approximated. Which NaN comes out is free.
	OpFAdd
	OpFSub
	OpFMul
	OpFDiv
	OpFNeg
	OpFAbs
	OpSqrt
	OpFMA    // a*b + c, rounded once
	OpMulAdd // a*b + c, rounded once or twice, whichever is faster
	OpFloor
	OpCeil
	OpTrunc
	OpRoundEven
	OpRsqrt // F32 only: 1/sqrt(a), which alone may be off, by 2 ULPs
	OpFMin  // Go's min: a NaN wins, and -0 is less than 0
	OpFMax
	OpApprox // F32 only: the Approximation Imm of a, as the hardware gives it

	// Comparisons give a Bool. Those of floats are false for a NaN, except OpFNe.
	OpEq // integers and Refs
	OpNe
	OpLtS
	OpLeS
	OpLtU
	OpLeU
	OpFEq
	OpFNe
	OpFLt
	OpFLe

	OpNot    // Bool
	OpSelect // b if the Bool a, else c; any type

	// OpPrecedes takes two pointers, each a Ref and an offset. If they may point
	// into the same memory, it tells whether the first lies before the second.
	OpPrecedes

	// Conversions of a to Type.
	OpNarrow  // I64 to I32: the low half
	OpExtendS // I32 to I64
	OpExtendU // I32 to I64
	OpSToF    // any integer to any float, rounded once to nearest even
	OpUToF
	OpFToS // any float to any integer, toward zero; out of range it gives any value, and never traps
	OpFToU
	OpFToF    // F32 to F64 or F16, or back
	OpBitcast // I32 and F32, I32 and F16, or I64 and F64, either way

	// Vectors are loaded and stored whole.
	OpPack    // the vector of its operands
	OpExtract // lane Imm of a

	OpGet // the value that Var has now
	OpSet // Var = a

	// Memory. An access is to the Width bytes of Mem at offset a + Imm, where a
	// has the space's OffsetType and the sum wraps in that type. The sum is in
	// bounds and a multiple of Width; a alone may be neither, and Imm fits an int32.
	// Until a kernel is Resolved, an access may have no Mem, and instead a Ref as
	// one more, last, argument; its offset is then an I64.
	OpLoad  // zero-extends
	OpStore // stores the low bytes of b

	// Atomics are accesses to an I32 or I64 in Global or Shared memory. They
	// give the old value, and order no other access.
	OpAtomicLoad
	OpAtomicSwap // stores b
	OpAtomicCAS  // stores c if the old value is b
	OpAtomicAdd
	OpAtomicAnd
	OpAtomicOr
	OpAtomicXor
	OpAtomicMinS
	OpAtomicMinU
	OpAtomicMaxS
	OpAtomicMaxU
	OpAtomicFAdd // F32 or F64, like the next two
	OpAtomicFMin
	OpAtomicFMax
	OpFence // the device sees this item's earlier accesses before its later ones

	// Sub-groups. The items of a group, counted with X fastest, form sub-groups
	// of at most 64, and only the last may be short.
	OpLane         // I32: the item's index in its sub-group
	OpSubGroupID   // I32: the sub-group's index in the group
	OpSubGroupSize // I32: the items in a full sub-group
	OpSubGroups    // I32: the sub-groups in the group
	OpLanes        // I32: the items in the item's own sub-group
	OpShuffle      // I32: a as the lane b has it, which exists; the whole sub-group gets here together
	OpBallot       // I64: bit i is the Bool a of lane i, or 0 if there is no such lane; likewise
	OpExchange     // the number a as the I64 lane b has it, or a itself if there is no such lane; likewise
	OpReduceAdd    // of a over the sub-group, in any order; likewise
	OpReduceMin    // of signed integers, or as OpFMin
	OpReduceMax
	OpReduceMinU
	OpReduceMaxU

	// OpFresh makes the first I64 a bytes of the Shared Mem a new variable, with
	// any contents or as Imm says. The whole group gets to it together. No memory
	// that has one is zeroed at the start.
	OpFresh
	OpReserve // Mem is to have at least the I64 a bytes, which the launch works out

	// The whole group gets to a barrier together. It orders the group's
	// accesses to Shared and Global memory.
	OpBarrier
	OpBarrierAny // also gives whether the Bool a is true in any item, and then the kernel returns

	// Control. OpBreak and OpReturn are the last of their list.
	OpIf     // runs Body if the Bool a, and otherwise Else
	OpBlock  // runs Body
	OpLoop   // runs Body again and again
	OpBreak  // goes on after Target, which is any OpBlock or OpLoop around it
	OpReturn // ends the item, or returns its operands from a Func

	OpArg    // the function's parameter Imm
	OpCall   // runs Func with its operands
	OpResult // result Imm of the call Target
	OpInvoke // runs the Routine of Func, whose Inputs that are numbers are its operands

	// A failure ends the item, and is reported with Reason at Pos.
	OpCheck   // fails unless the Bool a; a kernel that is Unchecked may leave it out
	OpRequire // the same in every kernel: Go's panic

	OpPrint // prints its operands, each an I64, as the printing.Line in Reason says

	// OpFault reports a failure at Sites[a-1], unless the stream has one to
	// report already, and goes on. The I32 a may not be constant. If it is below
	// 1, it stands for the goabi.Limit 1-a. If there is an I64 b, that is the item's X.
	OpFault

	OpWord   // I64: the word at byte Imm of the block, which package goabi describes
	OpNative // the target's own pure instruction Imm, from a body that Target.Named gave
	OpQuirk  // Bool: question Imm about the driver, whose meaning is the target's own

	// OpMachine is an instruction of the target's that stays where it is, and whose results
	// are OpResults. Its Func has their types, and its text as the Name. There a $ stands for
	// the next result, a # for the next operand, and an @ for the address of that offset in Mem.
	OpMachine

	NumOps // the length of a table with a row for each
)

// OfLength is the Imm, until the Expanded form, of an OpCheck on a high bound of an array or a string. Those have no capacity.
const OfLength = 1

// The bits of an OpFresh's Imm.
const (
	FreshZeroed = 1 << iota
	FreshSized  // the launch sets the memory's Size
)

// An Approximation is a function that a GPU has an instruction for. docs/maths.md has their errors.
type Approximation int64

// The approximations.
const (
	Reciprocal Approximation = iota
	Root
	Exp2
	Log2
	Sin
	Cos

	numApproximations
)
