package arm64

import "github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"

// An opcode is an instruction with all its registers and fields 0.
type opcode uint32

// Scalar instructions, on 4 bytes unless they are made long.
const (
	add, addConstant   opcode = 0x0b000000, 0x11000000
	sub, subConstant   opcode = 0x4b000000, 0x51000000
	subs, subsConstant opcode = 0x6b000000, 0x71000000
	adds, adcs, sbcs   opcode = 0x2b000000, 0x3a000000, 0x7a000000
	orr                opcode = 0x2a000000
	msub               opcode = 0x1b008000
	sdiv, udiv         opcode = 0x1ac00c00, 0x1ac00800
	clz, rbit          opcode = 0x5ac01000, 0x5ac00000
	sxtw               opcode = 0x93407c00
	csel, csinc        opcode = 0x1a800000, 0x1a800400
	movn, movz, movk   opcode = 0x12800000, 0x52800000, 0x72800000

	long opcode = 1 << 31
)

// Control.
const (
	jump, jumpIf opcode = 0x14000000, 0x54000000
	cbz, cbnz    opcode = 0x34000000, 0x35000000
	br, ret      opcode = 0xd61f0000, 0xd65f03c0
	adr          opcode = 0x10000000
	prfm         opcode = 0xf9800002 // pldl2keep
	dmb          opcode = 0xd5033bbf
)

// Accesses. The first three store a byte of a scalar, unless their fields say otherwise.
const (
	scaled, unscaled, indexed opcode = 0x39000000, 0x38000000, 0x38206800
	loads, ofVector           opcode = 1 << 22, 1 << 26

	ldar, ldaxr, stlxr opcode = 0x88dffc00, 0x885ffc00, 0x8800fc00
	ld1r, ld1Lane      opcode = 0x4d40c000, 0x0d408000
)

// Vector instructions. Those that change the size of lanes work on the low half, unless they are made upper.
const (
	vorr, veor    opcode = 0x4ea01c00, 0x6e201c00
	bsl, bit, bif opcode = 0x6e601c00, 0x6ea01c00, 0x6ee01c00
	neg           opcode = 0x6e20b800
	uzp1, uzp2    opcode = 0x4e001800, 0x4e005800
	zip1, zip2    opcode = 0x4e003800, 0x4e007800
	umull         opcode = 0x2ea0c000
	cnt, addv     opcode = 0x0e205800, 0x0e31b800

	shl, ushr, sshr, usra opcode = 0x4f005400, 0x6f000400, 0x4f000400, 0x6f001400
	sxtl, uxtl, xtn       opcode = 0x0f00a400, 0x2f00a400, 0x0e212800

	fcmp          opcode = 0x1e202000 // of lane 0
	fmla, fsqrt   opcode = 0x4e20cc00, 0x6ea1f800
	scvtf, fcvtzs opcode = 0x4e21d800, 0x4ea1b800
	fcvtl, fcvtn  opcode = 0x0e217800, 0x0e216800

	dup, dupLane           opcode = 0x4e000c00, 0x4e000400
	umov, smov             opcode = 0x0e003c00, 0x4e002c00
	longToReal, realToLong opcode = 0x9e220000, 0x9e380000

	upper, double opcode = 1 << 30, 1 << 22
)

var (
	scalars = map[mach.Op]opcode{
		mach.Add: add, mach.Sub: sub, mach.Mul: 0x1b007c00, mach.MulHi: 0x9bc07c00, mach.DivS: sdiv, mach.DivU: udiv,
		mach.And: 0x0a000000, mach.Or: orr, mach.Xor: 0x4a000000, mach.Shl: 0x1ac02000, mach.ShrU: 0x1ac02400, mach.ShrS: 0x1ac02800,
	}

	// These are for lanes of 4 bytes, and for lanes of 8 if made double.
	binaries = map[mach.Op]opcode{
		mach.VAdd: 0x4ea08400, mach.VSub: 0x6ea08400, mach.VMul: 0x4ea09c00,
		mach.VMinS: 0x4ea06c00, mach.VMinU: 0x6ea06c00, mach.VMaxS: 0x4ea06400, mach.VMaxU: 0x6ea06400,
		mach.VShl: 0x6ea04400, mach.VShrU: 0x6ea04400, mach.VShrS: 0x4ea04400, // to the right by a negative count
		mach.VEq: 0x6ea08c00, mach.VGt: 0x4ea03400,
		mach.FAdd: 0x4e20d400, mach.FSub: 0x4ea0d400, mach.FMul: 0x6e20dc00, mach.FDiv: 0x6e20fc00,
		mach.FEq: 0x4e20e400, mach.FLt: 0x6ea0e400, mach.FLe: 0x6e20e400, // the last two with their operands swapped
	}
	bitwise   = map[mach.Op]opcode{mach.VAnd: 0x4e201c00, mach.VOr: vorr, mach.VXor: veor}
	roundings = [...]opcode{mach.ToEven: 0x4e218800, mach.Down: 0x4e219800, mach.Up: 0x4ea18800, mach.ToZero: 0x4ea19800}

	conditions = [...]opcode{
		mach.Eq: 0, mach.Ne: 1, mach.LtS: 11, mach.GeS: 10, mach.LeS: 13, mach.GtS: 12, mach.LtU: 3, mach.GeU: 2, mach.LeU: 9, mach.GtU: 8,
	}
)

// sized makes a scalar instruction long if it is for 8 bytes.
func (op opcode) sized(size int) opcode { return op | opcode(size/8)*long }

// lanes makes a vector instruction double if it is for lanes of 8 bytes.
func (op opcode) lanes(size int) opcode { return op | opcode(size/8)*double }

// lane has an instruction name one lane of a size.
func (op opcode) lane(size, i int) opcode { return op | opcode((2*i+1)*size)<<16 }

// from has a widening instruction take lanes of a size.
func (op opcode) from(size int) opcode { return op | opcode(8*size)<<16 }

// to has uzp1 or xtn give lanes of 1, 2 or 4 bytes.
func (op opcode) to(size int) opcode { return op | opcode(size/2)<<22 }

// by has a shift move lanes of a size by a constant.
func (op opcode) by(size int, n int64) opcode {
	if op == shl {
		return op | opcode(8*int64(size)+n)<<16
	}
	return op | opcode(16*int64(size)-n)<<16
}
