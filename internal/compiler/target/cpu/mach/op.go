// Package mach is the form between the IR and a processor's code: a flat list of
// operations on as many registers as they like. A vector is as wide as one of the
// processor's. [Builder.Finish] then gives each register a place.
//
// The code has no stack. It works in a context, which is one worker's memory, and
// in a frame, which holds what one vector of items keeps while others run.
package mach

// An Op is an operation. Below, a, b, c and d are an Instr's Args.
type Op uint8

// The operations. Size is 4 or 8: the bytes of a scalar or of a lane. A scalar
// result of 4 bytes is zero-extended. A mask has all ones or all zeros in each lane.
const (
	Move  Op = iota // of a whole register of either kind
	Undef           // gives any value, with no code

	Add
	Sub
	Mul
	MulHi // unsigned, and only of Size 8
	DivS
	DivU
	RemS
	RemU
	And
	Or
	Xor
	Shl
	ShrS
	ShrU
	Clz
	Ctz
	PopCount
	ExtendS // the low 4 bytes of a
	ExtendU
	Choose // c if a Cond b, else d

	// The links of a chain of carries. They have Size 8, and c is 0 or 1.
	Sum        // a + b + c
	Carry      // out of that
	Difference // a - b - c
	Borrow     // likewise

	VAdd
	VSub
	VMul     // Size 4, like the four after the next
	VMulWide // the unsigned product of the low halves of lanes of 8 bytes
	VMinS
	VMinU
	VMaxS
	VMaxU
	VAnd
	VOr
	VXor
	VShl // by a constant scalar b, or by the lanes of b
	VShrU
	VShrS // Size 4
	VEq
	VGt // signed
	FAdd
	FSub
	FMul
	FDiv
	FSqrt
	FMA
	FRound // Imm is a Rounding
	FEq
	FLt
	FLe
	Blend // b where the mask a is set, else c

	Bits  // a scalar with a bit for each lane of the mask a; with vectors of 64 bytes, Imm may be an Op that makes the mask from a and b
	Splat // the scalar a in each lane
	First // lane 0 as a scalar

	// These read half Imm of a, and double the size of its lanes.
	WidenS
	WidenU
	IntToDouble
	FloatToDouble

	// These halve the size of the lanes of a and then of b.
	Pack
	DoubleToInt
	DoubleToFloat

	Unzip     // in each 16 bytes: the even lanes of 4 of a and then of b, or the odd ones if Imm is 1
	Zip       // in each 16 bytes: the first two lanes of a and b in turn, or the last two if Imm is 1
	PackBytes // the lanes of a, b, c and d, each below 256, as bytes; a machine with vectors of 64 bytes needs none

	IntToFloat // Size 4, like the next three
	FloatToInt
	ToHalf     // binary16, zero-extended
	FromHalf   //
	LongToReal // the scalar a of 8 bytes, as floats of Size in each lane
	RealToLong // the float of Size in lane 0, as a scalar of 8 bytes

	// Accesses are at the address a + Imm. Their Size may also be 1 or 2, which a
	// vector holds in lanes of 4 bytes.
	Load
	LoadSplat
	VLoad
	LoadBlocks // each 16 bytes lie the constant b after the last
	Gather     // Size 4 or 8: from a + the signed lanes of b, where the mask c is set

	// The rest have effects.
	Store // of b
	VStore
	StoreBlocks // of b, with each 16 bytes the constant c after the last
	LoadAcquire
	AtomicAdd // gives the old value, like the next
	AtomicCAS // stores c if the old value is b
	Fence
	Prefetch // into the second cache, from any address

	Label  // number Imm
	Jump   // to Label Imm
	Branch // likewise, if a Cond b. Of vectors it takes the floats in lane 0, by GtS, GeS or their negations, which hold for a NaN.
	Tick   // spends Imm of the fuel. If none is left it returns Paused, and the next call goes on from here.
	Exit   // returns the status Imm
	Round  // moves to the first frame. It loses all that is not in a frame.
	Next   // moves to the next frame, and goes on after the latest Round, by jumps that Finish adds
)

// The values of FRound's Imm.
const (
	ToEven = iota
	Down
	Up
	ToZero
)

// A Cond compares two scalars.
type Cond uint8

// The conditions, each beside its negation.
const (
	Eq Cond = iota
	Ne
	LtS
	GeS
	LeS
	GtS
	LtU
	GeU
	LeU
	GtU
)

// Not returns the opposite condition.
func (c Cond) Not() Cond { return c ^ 1 }

// mirrored returns the condition for the operands the other way round.
func (c Cond) mirrored() Cond { return [...]Cond{Eq, Ne, GtS, LeS, GeS, LtS, GtU, LeU, GeU, LtU}[c] }

// A Reg is a register, a constant or a word of the context. Zero is none.
type Reg int32

// The addresses of the context and of the frame.
const (
	Context Reg = iota + 1
	Frame
)

// An Instr is one operation.
type Instr struct {
	Op    Op
	Size  uint8
	Cond  Cond
	Scale uint8 // see Index
	To    Reg
	Args  [4]Reg
	Imm   int64

	cold   bool
	weight float32 // a guess at how often it runs
}

// Index is the place in Args of what a finished Load, Store or LoadSplat may add to
// its address, shifted left by its Scale.
const Index = 3

func (op Op) hasEffect() bool { return op >= Store }

func (op Op) isPure() bool { return op > Undef && op < Load }

func (op Op) compares() bool { return op == VEq || op == VGt || op >= FEq && op <= FLe }

func (op Op) givesVector() bool {
	return op >= VAdd && op <= Gather && op != Bits && op != First && op != RealToLong && op != Load
}

// The first bytes of a context.
const (
	FuelAt    = 0
	ResumeAt  = 8  // where to go on; 0 unless the code has paused
	roundAt   = 16 // the number of the latest Round
	StatusAt  = 24
	ScalarsAt = 64 // the registers of code that has paused
	VectorsAt = ScalarsAt + 32*8

	headerSize = VectorsAt + 32*64
)

// Statuses. Those above are the program's own.
const (
	Done = iota
	Paused
)

// A Place is where a Reg is.
type Place struct {
	Kind   PlaceKind
	Vector bool
	N      int64 // the processor's register, the offset, or the constant
}

// A PlaceKind is a sort of place.
type PlaceKind uint8

// The kinds of place.
const (
	Nowhere PlaceKind = iota
	InRegister
	InContext
	InFrame
	Constant // only a scalar
)

// A Machine is a processor's instruction set.
type Machine struct {
	Name       string
	VectorSize int // bytes

	Scalars, Vectors []int64 // the registers that may be given out
	Context, Frame   int64

	// Encode returns position-independent code. It is called at its first byte,
	// with the context's address in that register, and may change any register
	// that Go's assembly may.
	Encode func(*Program) []byte
}

// A Program is ready to be encoded.
type Program struct {
	Code   []Instr
	Places []Place // by Reg
	Labels int

	// OneLane says that nothing depends on any lane but the first of a float that the code computes.
	OneLane bool

	// The frames follow the ContextSize bytes of a context, which start as Data.
	ContextSize, FrameSize int
	Data                   []Datum
}

// A Datum is a constant part of the context.
type Datum struct {
	At    int
	Bytes []byte
}
