package shader

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/gantry-go/gantry/internal/errs"
)

// Numbers from the SPIR-V specification.
const (
	opName                  = 5
	opMemberName            = 6
	opEntryPoint            = 15
	opExecutionMode         = 16
	opCapability            = 17
	opTypeBool              = 20
	opTypeInt               = 21
	opTypeFloat             = 22
	opTypeVector            = 23
	opTypeMatrix            = 24
	opTypeArray             = 28
	opTypeRuntimeArray      = 29
	opTypeStruct            = 30
	opTypePointer           = 32
	opTypeForwardPointer    = 39
	opConstant              = 43
	opConstantComposite     = 44
	opSpecConstant          = 50
	opSpecConstantComposite = 51
	opFunction              = 54
	opFunctionEnd           = 56
	opVariable              = 59
	opDecorate              = 71
	opMemberDecorate        = 72

	classUniformConstant = 0
	classUniform         = 2
	classWorkgroup       = 4
	classPrivate         = 6
	classFunction        = 7
	classPushConstant    = 9
	classStorageBuffer   = 12

	decorationSpecID       = 1
	decorationBufferBlock  = 3
	decorationRowMajor     = 4
	decorationArrayStride  = 6
	decorationMatrixStride = 7
	decorationBuiltIn      = 11
	decorationNonWritable  = 24
	decorationBinding      = 33
	decorationSet          = 34
	decorationOffset       = 35

	builtInGroupSize = 25
	modelCompute     = 5
	modeLocalSize    = 17

	headerSize = 20
)

// A thing is what an ID stands for: a type, a constant, a variable or a function.
type thing struct {
	op       uint32
	id       uint32
	name     string
	of       uint32   // a variable's type, or what a type is made of or points to
	operands []uint32 // a struct's members, a composite's parts, or a function's group size
	class    uint32

	size, align int // of a type; size is also the value of a constant
	end         int // of a struct's last byte
	count       int // of a matrix's columns
	element     Element

	stride                int
	set, binding, specID  uint32
	bufferBlock, readOnly bool
}

type member struct {
	name                       string
	offset, stride             int
	placed, rowMajor, readOnly bool
}

type entryPoint struct {
	name     string
	function uint32
	listed   []uint32
}

type reader struct {
	things  map[uint32]*thing
	members map[[2]uint32]*member

	capabilities, variables []uint32
	entries                 []entryPoint
	groupSize               uint32
	private, declared       int
	inFunction              bool
}

func newReader() *reader {
	return &reader{things: map[uint32]*thing{}, members: map[[2]uint32]*member{}}
}

// get returns a blank thing for an ID that has none.
//
//go:noinline
func (r *reader) get(id uint32) *thing {
	if t := r.things[id]; t != nil {
		return t
	}
	return new(thing)
}

//go:noinline
func (r *reader) keep(id uint32) *thing {
	if r.things[id] == nil {
		r.things[id] = &thing{id: id}
		r.declared++
	}
	return r.things[id]
}

func (r *reader) member(of *thing, i int) member {
	if m := r.members[[2]uint32{of.id, uint32(i)}]; m != nil {
		return *m
	}
	return member{}
}

func (r *reader) keepMember(of, i uint32) *member {
	key := [2]uint32{of, i}
	if r.members[key] == nil {
		r.members[key] = new(member)
		r.declared++
	}
	return r.members[key]
}

//go:noinline
func (r *reader) pointee(v *thing) *thing { return r.get(r.get(v.of).of) }

// An instruction is the operands of one. Those that it lacks read as zero.
type instruction []byte

//go:noinline
func (in instruction) word(i int) uint32 {
	if 4*i >= len(in) {
		return 0
	}
	return binary.LittleEndian.Uint32(in[4*i:])
}

// text returns the string at word i, and the index of the word after it.
func (in instruction) text(i int) (string, int) {
	s, _, _ := bytes.Cut(in[min(4*i, len(in)):], []byte{0})
	return string(s[:min(len(s), maxName)]), i + len(s)/4 + 1
}

//go:noinline
func (r *reader) words(in instruction, from int) (all []uint32) {
	for ; 4*from < len(in); from++ {
		all = append(all, in.word(from))
	}
	r.declared += len(all) / 16
	return all
}

func (r *reader) read(data []byte) error {
	if len(data) < headerSize || len(data)%4 != 0 || instruction(data).word(0) != 0x07230203 {
		return errors.New("it is not a little-endian SPIR-V module")
	}
	for rest := data[headerSize:]; len(rest) > 0; {
		head := instruction(rest).word(0)
		size := 4 * int(head>>16)
		if size == 0 || size > len(rest) {
			return errs.Errorf("the instruction at offset %d has a false size", len(data)-len(rest))
		}
		if r.take(head&0xffff, rest[4:size]); r.declared > maxDeclared {
			return errs.Errorf("it declares over %d things", maxDeclared)
		}
		rest = rest[size:]
	}
	if r.inFunction || slices.ContainsFunc(r.entries, func(e entryPoint) bool { return r.get(e.function).op != opFunction }) {
		return errors.New("cut short: a function is missing or does not end")
	}
	return nil
}

func (r *reader) take(op uint32, in instruction) {
	switch op {
	case opCapability:
		r.capabilities = append(r.capabilities, in.word(0))
		r.declared++
	case opEntryPoint:
		if name, next := in.text(2); in.word(0) == modelCompute {
			r.entries = append(r.entries, entryPoint{name, in.word(1), r.words(in, next)})
			r.declared++
		}
	case opExecutionMode:
		if in.word(1) == modeLocalSize {
			r.keep(in.word(0)).operands = r.words(in, 2)
		}
	case opName:
		r.keep(in.word(0)).name, _ = in.text(1)
	case opMemberName:
		r.keepMember(in.word(0), in.word(1)).name, _ = in.text(2)
	case opDecorate:
		r.decorate(in.word(0), in.word(1), in.word(2))
	case opMemberDecorate:
		r.keepMember(in.word(0), in.word(1)).decorate(in.word(2), int(in.word(3)))
	case opConstant, opSpecConstant:
		if c := r.keep(in.word(1)); c.op == 0 {
			c.op, c.size = op, int(in.word(2))
		}
	case opConstantComposite, opSpecConstantComposite:
		if in.word(1) == r.groupSize {
			r.keep(r.groupSize).operands = r.words(in, 2)
		}
	case opFunction:
		r.keep(in.word(1)).op, r.inFunction = op, true
	case opFunctionEnd:
		r.inFunction = false
	case opVariable:
		if class := in.word(2); class == classFunction || class == classPrivate && in.word(3) == 0 {
			r.private = min(r.private+r.get(r.get(in.word(0)).of).size, maxSize)
		} else {
			v := r.keep(in.word(1))
			v.op, v.of, v.class = op, in.word(0), class
			r.variables = append(r.variables, v.id)
			r.declared++
		}
	case opTypeBool, opTypeInt, opTypeFloat, opTypeVector, opTypeMatrix, opTypeArray, opTypeRuntimeArray, opTypeStruct, opTypePointer, opTypeForwardPointer:
		r.define(r.keep(in.word(0)), op, in)
	}
}

func (r *reader) decorate(id, decoration, x uint32) {
	switch decoration {
	case decorationSpecID:
		r.keep(id).specID = x
	case decorationBufferBlock:
		r.keep(id).bufferBlock = true
	case decorationArrayStride:
		r.keep(id).stride = int(x)
	case decorationNonWritable:
		r.keep(id).readOnly = true
	case decorationBinding:
		r.keep(id).binding = x
	case decorationSet:
		r.keep(id).set = x
	case decorationBuiltIn:
		if x == builtInGroupSize {
			r.groupSize = id
		}
	}
}

func (m *member) decorate(decoration uint32, x int) {
	switch decoration {
	case decorationOffset:
		m.offset, m.placed = x, true
	case decorationMatrixStride:
		m.stride = x
	case decorationRowMajor:
		m.rowMajor = true
	case decorationNonWritable:
		m.readOnly = true
	}
}

func product(a, b int) int { return int(min(float64(a)*float64(b), maxSize)) }

// define lays a type out: as its decorations say, or else with no gap that
// alignment does not need.
func (r *reader) define(t *thing, op uint32, in instruction) {
	if t.op != 0 && (t.op != opTypePointer || op != opTypePointer) {
		return // a struct may have been laid out with it
	}
	t.op, t.of = op, in.word(1)
	of, count := r.get(t.of), int(in.word(2))
	switch t.align = of.align; op {
	case opTypeBool:
		t.size, t.align = 4, 4
	case opTypeInt, opTypeFloat:
		t.size = int(in.word(1) / 8)
		t.align, t.element = t.size, Element{t.size, 1, op == opTypeFloat}
	case opTypeVector:
		t.size = product(of.size, count)
		t.element = Element{t.size, count, of.element.Float}
	case opTypeMatrix:
		t.size, t.count = product(of.size, count), count
	case opTypeArray:
		t.size = product(max(t.stride, of.size), r.get(in.word(2)).size)
	case opTypePointer, opTypeForwardPointer:
		t.op, t.of, t.size, t.align = opTypePointer, in.word(2), 8, 8
	case opTypeStruct:
		t.operands, t.align = r.words(in, 1), 1
		for i, id := range t.operands {
			part, m := r.get(id), r.member(t, i)
			if t.align = max(t.align, part.align); !m.placed {
				m.offset = roundUp(t.end, part.align)
			}
			t.end = min(max(t.end, m.offset+r.sizeAs(part, m)), maxSize)
		}
		t.size = roundUp(t.end, t.align)
	}
}

func roundUp(n, to int) int { return (n + to - 1) / max(to, 1) * max(to, 1) }

// sizeAs is the size of a type as a member, which says how a matrix lies.
func (r *reader) sizeAs(t *thing, m member) int {
	switch {
	case t.op != opTypeMatrix || m.stride == 0:
		return t.size
	case m.rowMajor:
		return product(m.stride, r.get(t.of).element.Lanes)
	}
	return product(m.stride, t.count)
}
