package ir

// A Form is a stage in a kernel's life, with operations and rules of its own.
type Form uint8

// The forms, in order.
const (
	Stored   Form = 1 << iota // as gantry gen writes it
	Inlined                   // one body
	Expanded                  // in small operations, still with Refs
	Resolved                  // every access names its Memory
	Guarded                   // checks have become branches, and OpFault
	Concrete                  // follows the calling convention, for an emitter

	everyForm  = 1<<iota - 1
	untilGuard = Stored | Inlined | Expanded | Resolved
	untilFinal = untilGuard | Guarded
	high       = Stored | Inlined
	low        = everyForm &^ high
)

// An opInfo is all that passes may assume of an operation.
type opInfo struct {
	name string

	// types has a letter for each operand, and one for the result. It is empty
	// where they depend on a field.
	//
	//	-  Void     b  Bool     w  I32     x  I64     r  Ref
	//	I  any integer          F  any float
	//	i  an integer           f  a float            l  an integer or a Bool
	//	n  a number             a  any type
	//
	// All the letters of the last two lines stand for one type.
	types string

	flags flags
	forms Form // in which it may appear; 0 is all
}

type flags uint32

const (
	pure       flags = 1 << iota // has no effect, and depends only on its operands and its item
	commutes                     // its two operands may be swapped
	compares                     // gives a Bool of two numbers
	converts                     // changes the type of a number
	divides                      // may trap on a bad operand
	slow                         // costs more than a branch
	shifts                       // by its second operand
	orders                       // gives the lesser or the greater integer
	lowBits                      // the low half of its result needs only those of its operands
	exact                        // of a float32, it gives the same in float32 as through float64
	launch                       // tells of the launch
	accesses                     // reads or writes Mem
	writes                       // may write Mem
	atomic                       //
	subGroup                     // needs a device with sub-groups
	collective                   // several items must get to it together

	// The fields that it uses, beside Args.
	hasDim
	hasImm
	hasWidth
	hasVar
	hasMem
	hasBody
	hasTarget
	hasFunc
	hasReason

	dimension = pure | launch | hasDim
	reads     = accesses | hasMem | hasWidth | hasImm
	updates   = reads | writes | atomic
	together  = subGroup | collective
)

var opTable = [NumOps]opInfo{
	OpConst: {"const", "", pure, 0},
	OpRef:   {"ref", "", pure, 0},

	OpParam:     {"param", "", pure | launch | hasImm | hasWidth, untilFinal},
	OpLen:       {"len", "x", pure | launch | hasMem, untilFinal},
	OpAddress:   {"address", "x", pure | launch | hasMem, low},
	OpLocalID:   {"localid", "w", dimension, 0},
	OpGroupSize: {"groupsize", "w", dimension, 0},
	OpGroupID:   {"groupid", "x", dimension, 0},
	OpGroups:    {"groups", "x", dimension, 0},
	OpGridSize:  {"gridsize", "x", dimension, untilFinal},
	OpGlobalID:  {"globalid", "x", dimension, untilFinal},

	OpAdd:      {"add", "iii", pure | commutes | lowBits, 0},
	OpSub:      {"sub", "iii", pure | lowBits, 0},
	OpMul:      {"mul", "iii", pure | commutes | lowBits, 0},
	OpMulHiU:   {"mulhi.u", "iii", pure, 0},
	OpDivS:     {"div.s", "iii", pure | divides | slow, 0},
	OpRemS:     {"rem.s", "iii", pure | divides | slow, 0},
	OpDivU:     {"div.u", "iii", pure | divides | slow, 0},
	OpRemU:     {"rem.u", "iii", pure | divides | slow, 0},
	OpMinS:     {"min.s", "iii", pure | commutes | orders, 0},
	OpMinU:     {"min.u", "iii", pure | commutes | orders, 0},
	OpMaxS:     {"max.s", "iii", pure | commutes | orders, 0},
	OpMaxU:     {"max.u", "iii", pure | commutes | orders, 0},
	OpAnd:      {"and", "lll", pure | commutes | lowBits, 0},
	OpOr:       {"or", "lll", pure | commutes | lowBits, 0},
	OpXor:      {"xor", "lll", pure | commutes | lowBits, 0},
	OpShl:      {"shl", "iwi", pure | shifts, 0},
	OpShrS:     {"shr.s", "iwi", pure | shifts, 0},
	OpShrU:     {"shr.u", "iwi", pure | shifts, 0},
	OpClz:      {"clz", "ii", pure, 0},
	OpPopCount: {"popcount", "ii", pure, 0},

	OpFAdd:      {"fadd", "fff", pure | commutes, 0},
	OpFSub:      {"fsub", "fff", pure, 0},
	OpFMul:      {"fmul", "fff", pure | commutes, 0},
	OpFDiv:      {"fdiv", "fff", pure | slow, 0},
	OpFNeg:      {"fneg", "ff", pure | exact, 0},
	OpFAbs:      {"fabs", "ff", pure | exact, 0},
	OpSqrt:      {"sqrt", "ff", pure | exact | slow, 0},
	OpFMA:       {"fma", "ffff", pure, 0},
	OpMulAdd:    {"muladd", "ffff", pure, 0},
	OpFloor:     {"floor", "ff", pure | exact, 0},
	OpCeil:      {"ceil", "ff", pure | exact, 0},
	OpTrunc:     {"trunc", "ff", pure | exact, 0},
	OpRoundEven: {"roundeven", "ff", pure | exact, 0},
	OpRsqrt:     {"rsqrt", "ff", pure, 0},
	OpFMin:      {"fmin", "fff", pure, 0},
	OpFMax:      {"fmax", "fff", pure, 0},
	OpApprox:    {"approx", "ff", pure | hasImm, everyForm &^ Stored},

	OpEq:  {"eq", "aab", pure | compares | commutes, 0},
	OpNe:  {"ne", "aab", pure | compares | commutes, 0},
	OpLtS: {"lt.s", "iib", pure | compares, 0},
	OpLeS: {"le.s", "iib", pure | compares, 0},
	OpLtU: {"lt.u", "iib", pure | compares, 0},
	OpLeU: {"le.u", "iib", pure | compares, 0},
	OpFEq: {"feq", "ffb", pure | compares, 0},
	OpFNe: {"fne", "ffb", pure | compares, 0},
	OpFLt: {"flt", "ffb", pure | compares, 0},
	OpFLe: {"fle", "ffb", pure | compares, 0},

	OpNot:      {"not", "bb", pure, 0},
	OpSelect:   {"select", "baaa", pure, 0},
	OpPrecedes: {"precedes", "rxrxb", pure, high},

	OpNarrow:  {"narrow", "xw", pure | converts, 0},
	OpExtendS: {"extend.s", "wx", pure | converts, 0},
	OpExtendU: {"extend.u", "wx", pure | converts, 0},
	OpSToF:    {"stof", "IF", pure | converts, 0},
	OpUToF:    {"utof", "IF", pure | converts, 0},
	OpFToS:    {"ftos", "FI", pure | converts, 0},
	OpFToU:    {"ftou", "FI", pure | converts, 0},
	OpFToF:    {"ftof", "", pure | converts, 0},
	OpBitcast: {"bitcast", "", pure | converts, 0},

	OpPack:    {"pack", "", pure, low},
	OpExtract: {"extract", "", pure | hasImm, low},

	OpGet:   {"get", "", hasVar, 0},
	OpSet:   {"set", "", hasVar, 0},
	OpLoad:  {"load", "", reads, 0},
	OpStore: {"store", "", reads | writes, 0},

	OpAtomicLoad: {"atomic.load", "i", reads | atomic, 0},
	OpAtomicSwap: {"atomic.swap", "ii", updates, 0},
	OpAtomicCAS:  {"atomic.cas", "iii", updates, 0},
	OpAtomicAdd:  {"atomic.add", "ii", updates, 0},
	OpAtomicAnd:  {"atomic.and", "ii", updates, 0},
	OpAtomicOr:   {"atomic.or", "ii", updates, 0},
	OpAtomicXor:  {"atomic.xor", "ii", updates, 0},
	OpAtomicMinS: {"atomic.min.s", "ii", updates, 0},
	OpAtomicMinU: {"atomic.min.u", "ii", updates, 0},
	OpAtomicMaxS: {"atomic.max.s", "ii", updates, 0},
	OpAtomicMaxU: {"atomic.max.u", "ii", updates, 0},
	OpAtomicFAdd: {"atomic.fadd", "ff", updates, 0},
	OpAtomicFMin: {"atomic.fmin", "ff", updates, high},
	OpAtomicFMax: {"atomic.fmax", "ff", updates, high},
	OpFence:      {"fence", "-", 0, 0},

	OpLane:         {"lane", "w", pure | subGroup, 0},
	OpSubGroupID:   {"subgroupid", "w", pure | subGroup, 0},
	OpSubGroupSize: {"subgroupsize", "w", pure | subGroup, low},
	OpSubGroups:    {"subgroups", "w", pure | subGroup, high | Concrete},
	OpLanes:        {"lanes", "w", pure | subGroup, high},
	OpShuffle:      {"shuffle", "www", together, low},
	OpBallot:       {"ballot", "bx", together, 0},
	OpExchange:     {"exchange", "nxn", together, high},
	OpReduceAdd:    {"reduce.add", "nn", together, high},
	OpReduceMin:    {"reduce.min", "nn", together, high},
	OpReduceMax:    {"reduce.max", "nn", together, high},
	OpReduceMinU:   {"reduce.min.u", "ii", together, high},
	OpReduceMaxU:   {"reduce.max.u", "ii", together, high},

	OpFresh:   {"fresh", "x-", collective | hasMem | hasImm, high},
	OpReserve: {"reserve", "x-", hasMem, Expanded | Resolved},

	OpBarrier:    {"barrier", "-", collective, 0},
	OpBarrierAny: {"barrier.any", "bb", collective, Guarded | Concrete},

	OpIf:     {"if", "b-", hasBody, 0},
	OpBlock:  {"block", "-", hasBody, 0},
	OpLoop:   {"loop", "-", hasBody, 0},
	OpBreak:  {"break", "-", hasTarget, 0},
	OpReturn: {"return", "", 0, 0},

	OpArg:    {"arg", "", pure | hasImm, 0},
	OpCall:   {"call", "", hasFunc, high | Expanded},
	OpResult: {"result", "", hasTarget | hasImm, 0},
	OpInvoke: {"invoke", "", hasFunc, low},

	OpCheck:   {"check", "b-", hasReason | hasImm, untilGuard},
	OpRequire: {"require", "b-", hasReason, high},
	OpPrint:   {"print", "", hasReason, untilGuard},
	OpFault:   {"fault", "", 0, Guarded},

	OpWord:   {"word", "x", pure | launch | hasImm, Concrete},
	OpNative: {"native", "", pure | hasImm, everyForm &^ Stored},
	OpQuirk:  {"quirk", "b", hasImm, Guarded | Concrete},

	OpMachine: {"machine", "", hasFunc, low},
}

func (op Op) is(f flags) bool { return opTable[op].flags&f != 0 }

func (op Op) String() string { return opTable[op].name }

// Ops yields every operation.
func Ops(yield func(Op) bool) {
	for op := range NumOps {
		if !yield(op) {
			return
		}
	}
}

// In reports whether op may appear in a form.
func (op Op) In(f Form) bool { return opTable[op].forms == 0 || opTable[op].forms&f != 0 }

// IsPure reports whether op has no effect, and a result that depends only on
// its operands and on which item runs it.
//
//go:noinline
func (op Op) IsPure() bool { return op.is(pure) }

// Commutes reports whether the two operands of op may be swapped.
func (op Op) Commutes() bool { return op.is(commutes) }

// IsCompare reports whether op is a comparison.
//
//go:noinline
func (op Op) IsCompare() bool { return op.is(compares) }

// Converts reports whether op changes the type of a number.
func (op Op) Converts() bool { return op.is(converts) }

// Divides reports whether op divides integers, and so may trap on a bad operand.
//
//go:noinline
func (op Op) Divides() bool { return op.is(divides) }

// IsSlow reports whether op costs more than a branch.
func (op Op) IsSlow() bool { return op.is(slow) }

// Shifts reports whether op is a shift.
func (op Op) Shifts() bool { return op.is(shifts) }

// Orders reports whether op gives the lesser or the greater of two integers.
func (op Op) Orders() bool { return op.is(orders) }

// KeepsLowBits reports whether the low half of op's result depends only on the
// low halves of its operands.
func (op Op) KeepsLowBits() bool { return op.is(lowBits) }

// IsExact reports whether op of a float32 gives the same through float64.
func (op Op) IsExact() bool { return op.is(exact) }

// ReadsLaunch reports whether op gives an argument, or a part of the geometry.
func (op Op) ReadsLaunch() bool { return op.is(launch) }

// HasDim reports whether the Imm of op is a dimension of the grid.
func (op Op) HasDim() bool { return op.is(hasDim) }

// HasBody reports whether op holds other instructions.
//
//go:noinline
func (op Op) HasBody() bool { return op.is(hasBody) }

// IsAccess reports whether op reads or writes memory.
//
//go:noinline
func (op Op) IsAccess() bool { return op.is(accesses) }

// Writes reports whether op may write memory.
func (op Op) Writes() bool { return op.is(writes) }

// IsAtomic reports whether op is an atomic access.
//
//go:noinline
func (op Op) IsAtomic() bool { return op.is(atomic) }

// Update returns the operation with which an atomic one makes its new value from
// the old one and its operand, or 0 if there is no such one.
func (op Op) Update() Op { return atomicUpdates[op] }

var atomicUpdates = [NumOps]Op{
	OpAtomicAdd: OpAdd, OpAtomicFAdd: OpFAdd, OpAtomicAnd: OpAnd, OpAtomicOr: OpOr, OpAtomicXor: OpXor,
	OpAtomicMinS: OpMinS, OpAtomicMinU: OpMinU, OpAtomicMaxS: OpMaxS, OpAtomicMaxU: OpMaxU,
}

// IsSubGroup reports whether op needs a device with sub-groups.
func (op Op) IsSubGroup() bool { return op.is(subGroup) }

// IsCollective reports whether several items must get to op together.
//
//go:noinline
func (op Op) IsCollective() bool { return op.is(collective) }

// Negation returns the comparison of b with a that is true when op of a with b is not.
func (op Op) Negation() (Op, bool) {
	for _, pair := range [...][2]Op{{OpEq, OpNe}, {OpLtS, OpLeS}, {OpLtU, OpLeU}, {OpFEq, OpFNe}} {
		if op == pair[0] || op == pair[1] {
			return pair[0] + pair[1] - op, true
		}
	}
	return 0, false
}
