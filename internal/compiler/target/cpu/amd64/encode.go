package amd64

import "encoding/binary"

// An operand is a register, or the memory at a register plus an offset.
type operand struct {
	reg     int64
	memory  bool
	offset  int32
	indexed bool // plus the register index, which is a vector for a gather
	index   int64
	scale   uint8 // its logarithm
}

func reg(n int64) operand { return operand{reg: n} }

func mem(base, offset int64) operand { return operand{reg: base, memory: true, offset: int32(offset)} }

// An opcode is one form of an instruction.
type opcode struct {
	name   string
	prefix byte // 0, or 1 to 3 for 66, F3 and F2
	escape byte // 0, or 1 to 3 for 0F, 0F38 and 0F3A
	code   byte
	w      width
}

// A width says when a vector instruction has the W bit.
type width uint8

const (
	w0 width = iota
	w1
	wE // only with an EVEX prefix
)

// The lengths of a vector.
const (
	xmm = iota
	ymm
	zmm
)

// An assembler appends instructions.
type assembler struct {
	code   []byte
	evex   bool
	labels []int
	jumps  []jump
}

// A jump is 4 bytes that end at an offset, and are the distance from there to a label.
type jump struct{ end, label int }

//go:noinline
func (a *assembler) bytes(b ...byte) { a.code = append(a.code, b...) }

//go:noinline
func (a *assembler) int32(x int64) { a.code = binary.LittleEndian.AppendUint32(a.code, uint32(x)) }

//go:noinline
func (a *assembler) newLabel() int {
	a.labels = append(a.labels, 0)
	return len(a.labels) - 1
}

func (a *assembler) place(label int) { a.labels[label] = len(a.code) }

// relative appends an instruction that ends in the distance to a label.
func (a *assembler) relative(label int, start ...byte) {
	a.bytes(start...)
	a.int32(0)
	a.jumps = append(a.jumps, jump{len(a.code), label})
}

//go:noinline
func (a *assembler) jump(label int) { a.relative(label, 0xe9) }

//go:noinline
func (a *assembler) jumpIf(condition byte, label int) { a.relative(label, 0x0f, 0x80+condition) }

// addressOf puts the address of a label in rax.
//
//go:noinline
func (a *assembler) addressOf(label int) { a.relative(label, 0x48, 0x8d, 0x05) }

func (a *assembler) finish() []byte {
	for _, j := range a.jumps {
		binary.LittleEndian.PutUint32(a.code[j.end-4:], uint32(a.labels[j.label]-j.end))
	}
	return a.code
}

func bit(x int64, n int) byte { return byte(x >> n & 1) }

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// modRM appends the operands. With EVEX an offset of one byte would be scaled, so there is none.
func (a *assembler) modRM(r int64, rm operand, short bool) {
	fields := byte(r&7) << 3
	if !rm.memory {
		a.bytes(0xc0 | fields | byte(rm.reg&7))
		return
	}
	var mod byte = 0x80
	if rm.offset == 0 && rm.reg&7 != 5 {
		mod = 0
	} else if short && rm.offset == int32(int8(rm.offset)) {
		mod = 0x40
	}
	switch {
	case rm.indexed:
		a.bytes(mod|fields|4, rm.scale<<6|byte(rm.index&7)<<3|byte(rm.reg&7))
	case rm.reg&7 == 4:
		a.bytes(mod|fields|4, 0x24)
	default:
		a.bytes(mod | fields | byte(rm.reg&7))
	}
	switch mod {
	case 0x40:
		a.bytes(byte(rm.offset))
	case 0x80:
		a.int32(int64(rm.offset))
	}
}

// plain appends an instruction of the original encoding. r is a register, or a part of the opcode.
func (a *assembler) plain(op *opcode, size int, r int64, rm operand) {
	if size == 2 {
		a.bytes(0x66)
	}
	if op.prefix != 0 {
		a.bytes([...]byte{1: 0x66, 2: 0xf3, 3: 0xf2}[op.prefix])
	}
	if rex := flag(size == 8)<<3 | bit(r, 3)<<2 | bit(rm.index, 3)<<1 | bit(rm.reg, 3); rex != 0 || size == 1 {
		a.bytes(0x40 | rex)
	}
	if op.escape != 0 {
		a.bytes(0x0f)
	}
	a.bytes(op.code)
	a.modRM(r, rm, true)
}

// vex appends an instruction with a VEX prefix. v is 0 if it has no such operand.
func (a *assembler) vex(op *opcode, length int, r, v int64, rm operand) {
	last := byte(^v&15)<<3 | byte(length)<<2 | op.prefix
	if high := bit(rm.index, 3)<<6 | bit(rm.reg, 3)<<5; high == 0 && op.escape == 1 && op.w != w1 {
		a.bytes(0xc5, bit(^r, 3)<<7|last, op.code)
	} else {
		a.bytes(0xc4, (bit(r, 3)<<7|high)^0xe0|op.escape, flag(op.w == w1)<<7|last, op.code)
	}
	a.modRM(r, rm, true)
}

// vector appends a vector instruction in the machine's encoding. A gather has the mask k1.
func (a *assembler) vector(op *opcode, length int, r, v int64, rm operand) {
	if !a.evex {
		a.vex(op, length, r, v, rm)
		return
	}
	x, fifth := bit(rm.reg, 4), bit(v, 4)
	gathers := op == gather[0] || op == gather[1]
	if rm.indexed {
		x = bit(rm.index, 3)
	}
	if gathers {
		fifth = bit(rm.index, 4)
	}
	a.bytes(0x62, (bit(r, 3)<<7|x<<6|bit(rm.reg, 3)<<5|bit(r, 4)<<4)^0xf0|op.escape,
		flag(op.w != w0)<<7|byte(^v&15)<<3|4|op.prefix, byte(length)<<5|(fifth^1)<<3|flag(gathers), op.code)
	a.modRM(r, rm, false)
}

// constant puts x in a register, and leaves the flags alone.
func (a *assembler) constant(r, x int64) {
	switch {
	case x == int64(uint32(x)):
		if r >= 8 {
			a.bytes(0x41)
		}
		a.bytes(0xb8 + byte(r&7))
		a.int32(x)
	case x == int64(int32(x)):
		a.plain(movConstant, 8, 0, reg(r))
		a.int32(x)
	default:
		a.bytes(0x48|bit(r, 3), 0xb8+byte(r&7))
		a.int32(x)
		a.int32(x >> 32)
	}
}

// immediate appends an operation of the group of add with a constant.
func (a *assembler) immediate(op *opcode, size int, rm operand, x int64) {
	if x == int64(int8(x)) {
		a.plain(&opcode{code: 0x83}, size, int64(op.code>>3), rm)
		a.bytes(byte(x))
		return
	}
	a.plain(&opcode{code: 0x81}, size, int64(op.code>>3), rm)
	a.int32(x)
}
