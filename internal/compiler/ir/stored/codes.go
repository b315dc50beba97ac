// Package stored writes and reads the Stored form of the IR, as the records of
// generated format 3. Users keep such files for ever, so a number here never
// changes its meaning, and whatever is read is verified.
//
// Numbers are varints, and a string or a list starts with its length. A record
// refers to an earlier one by its index.
//
//	file     nothing: its name is the path
//	table    align, bytes
//	named    parameter types, result types
//	func     parameter types, result types, body
//	kernel   file, line, group, flags, parameters, watched tables, sources, body
//
// A body is its variables (type, name), its memories (space, and a parameter's
// index, a table's record, or size, align and name), and a list of instructions.
// An instruction is its code, its type, a byte that says which fields follow,
// those fields, its operands, and its nested lists.
//
// An operand is twice the distance back to its instruction, or one more than
// twice the type of a constant, and then the constant.
package stored

import (
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// The kinds of record, beside archive.Kernel.
const (
	fileRecord  = "file"
	tableRecord = "table"
	namedRecord = "named"
	funcRecord  = "func"
)

// ops has the operation of each code. New ones go at the end.
var ops = [...]ir.Op{
	0: ir.OpParam, ir.OpLen, ir.OpLocalID, ir.OpGroupSize, ir.OpGroupID, ir.OpGroups, ir.OpGridSize, ir.OpGlobalID,
	8: ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpMulHiU, ir.OpDivS, ir.OpRemS, ir.OpDivU, ir.OpRemU,
	16: ir.OpMinS, ir.OpMinU, ir.OpMaxS, ir.OpMaxU, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpShl,
	24: ir.OpShrS, ir.OpShrU, ir.OpClz, ir.OpPopCount, ir.OpFAdd, ir.OpFSub, ir.OpFMul, ir.OpFDiv,
	32: ir.OpFNeg, ir.OpFAbs, ir.OpSqrt, ir.OpFMA, ir.OpMulAdd, ir.OpFloor, ir.OpCeil, ir.OpTrunc,
	40: ir.OpRoundEven, ir.OpRsqrt, ir.OpFMin, ir.OpFMax, ir.OpEq, ir.OpNe, ir.OpLtS, ir.OpLeS,
	48: ir.OpLtU, ir.OpLeU, ir.OpFEq, ir.OpFNe, ir.OpFLt, ir.OpFLe, ir.OpNot, ir.OpSelect,
	56: ir.OpPrecedes, ir.OpNarrow, ir.OpExtendS, ir.OpExtendU, ir.OpSToF, ir.OpUToF, ir.OpFToS, ir.OpFToU,
	64: ir.OpFToF, ir.OpBitcast, ir.OpGet, ir.OpSet, ir.OpLoad, ir.OpStore, ir.OpAtomicLoad, ir.OpAtomicSwap,
	72: ir.OpAtomicCAS, ir.OpAtomicAdd, ir.OpAtomicAnd, ir.OpAtomicOr, ir.OpAtomicXor, ir.OpAtomicMinS, ir.OpAtomicMinU, ir.OpAtomicMaxS,
	80: ir.OpAtomicMaxU, ir.OpAtomicFAdd, ir.OpAtomicFMin, ir.OpAtomicFMax, ir.OpFence, ir.OpLane, ir.OpSubGroupID, ir.OpSubGroups,
	88: ir.OpLanes, ir.OpBallot, ir.OpExchange, ir.OpReduceAdd, ir.OpReduceMin, ir.OpReduceMax, ir.OpReduceMinU, ir.OpReduceMaxU,
	96: ir.OpBarrier, ir.OpIf, ir.OpBlock, ir.OpLoop, ir.OpBreak, ir.OpReturn, ir.OpArg, ir.OpCall,
	104: ir.OpResult, ir.OpCheck, ir.OpRequire, ir.OpFresh, ir.OpPrint,
}

// These are coded by their index too.
var (
	types   = [...]ir.Type{ir.Void, ir.Bool, ir.I32, ir.I64, ir.F32, ir.F64, ir.Ref}
	spaces  = [...]ir.Space{ir.Global, ir.Shared, ir.Private, ir.Table}
	kinds   = [...]devimage.ParamKind{devimage.ParamValue, devimage.ParamBuffer}
	classes = [...]devimage.Class{"", devimage.ClassInteger, devimage.ClassFloat}
)

// The fields of an instruction. Operands that it has are counted in the byte of its type.
const (
	hasImm = 1 << iota
	hasWidth
	hasVar
	hasMem
	hasTarget // the distance back
	hasFunc
	hasReason // its index among those of the body; the next index brings a new string
	hasPos    // the lines since the last position, and then a file if that has changed
)

// The low bits of an instruction's second byte are its type. The rest is the number
// of its operands; if that is manyArgs, the number follows.
const (
	typeBits = 5
	manyArgs = 7
)

// The flags of a kernel.
const (
	isExact = 1 << iota
	isUnchecked
	isFast
	isStandard
	oneRegister // its Registers count in this unit
)

// A Kernel is a kernel of the Stored form, with what it was made from.
type Kernel struct {
	*ir.Kernel
	Origin
}

// An Origin tells whether a program's Go is still what a kernel was made from.
type Origin struct {
	Layouts []uint32     // a checksum of each parameter's type
	Watched []*ir.Memory // the tables whose variables the generated Go names, in its order
	Sources []Source
}

// A Source is what a kernel took from one package.
type Source struct {
	Module, Package string
	Marks           []Mark
}

// A Mark is the checksum of a declaration that the package had, or of one that it lacked.
type Mark struct {
	Name   string
	Sum    uint32
	Absent bool
	Copied bool // into the generated Go too, so not even the kernel's Go function follows a change
}

// The flags of a Mark.
const (
	isAbsent = 1 << iota
	isCopied
	markFlags
)
