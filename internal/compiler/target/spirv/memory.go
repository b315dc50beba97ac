package spirv

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

var classes = [...]name{ir.Global: "CrossWorkgroup", ir.Shared: "Workgroup", ir.Private: "Function", ir.Table: "UniformConstant"}

// bytes is the type of pointers to bytes in a space.
func (m *module) bytes(s ir.Space) id { return m.pointerTo(classes[s], m.integer(1)) }

// cell is the type of an integer of some size, or of a vector for 16.
func (m *module) cell(size int) id {
	if size == 16 {
		return m.vector(ir.I32, 4)
	}
	return m.integer(size)
}

// array is the type of enough cells of some size for a memory.
func (m *module) array(mem *ir.Memory, size int) id {
	return m.declare(globals, "OpTypeArray", m.cell(size), m.constant(ir.I32, int64((mem.Size+size-1)/size)))
}

// base declares a memory, and returns a pointer to its first byte.
func (f *function) base(mem *ir.Memory) id {
	var v id
	switch mem.Space {
	case ir.Table:
		v = f.table(mem)
	case ir.Shared:
		v = f.define(globals, "OpVariable", f.pointerTo("Workgroup", f.array(mem, mem.Align)), name("Workgroup"))
		f.add(names, "OpName", v, text(fmt.Sprint("shared", uint32(v))))
		f.decorate(v, "Alignment", literal(mem.Align))
	case ir.Private:
		v = f.local(f.array(mem, mem.Align))
		f.decorate(v, "Alignment", literal(mem.Align))
	}
	return f.compute("OpBitcast", f.bytes(mem.Space), v)
}

// table uses wide elements, because an instruction has at most 65,535 words.
func (m *module) table(t *ir.Memory) id {
	if m.tables[t] != 0 {
		return m.tables[t]
	}
	contents := m.contents(t, ir.I64)
	v := m.define(globals, "OpVariable", m.pointerTo("UniformConstant", m.array(t, 8)), name("UniformConstant"), contents)
	m.add(names, "OpName", v, text(fmt.Sprint("table", len(m.tables))))
	m.decorate(v, "Constant")
	m.decorate(v, "Alignment", literal(8))
	m.tables[t] = v
	return v
}

// contents is a table as a constant array of integers.
func (m *module) contents(t *ir.Memory, of ir.Type) id {
	var elements []operand
	for chunk := range slices.Chunk(t.Data, of.Size()) {
		var element [8]byte
		copy(element[:], chunk)
		elements = append(elements, m.constant(of, int64(binary.LittleEndian.Uint64(element[:]))))
	}
	return m.define(globals, "OpConstantComposite", m.array(t, of.Size()), elements...)
}

// pointer returns where an access of a t goes, and the type of what is there.
func (f *function) pointer(in *ir.Instr, t ir.Type) (p, element id) {
	space, offset := in.Mem.Space, in.Args[0]
	at, rest := id(0), int64(0)
	switch {
	case offset.IsConst():
		at = f.constant(offset.Type, offset.Imm+in.Imm)
	case f.shader != nil && space != ir.Global && in.Imm%int64(in.Width) == 0: // so that a driver sees which cells are neighbours
		at, rest = f.value(offset), in.Imm
	case in.Imm != 0:
		at = f.compute("OpIAdd", f.typeOf(offset.Type), f.value(offset), f.constant(offset.Type, in.Imm))
	default:
		at = f.value(offset)
	}
	if f.shader != nil {
		return f.shaderPointer(in, t, at, rest)
	}
	p = f.compute("OpInBoundsPtrAccessChain", f.bytes(space), f.bases[in.Mem], at)
	if element = f.integer(min(in.Width, 8)); t.IsFloat() || t.Lanes() > 1 {
		element = f.typeOf(t)
	}
	if in.Width > 1 {
		p = f.compute("OpBitcast", f.pointerTo(classes[space], element), p)
	}
	return p, element
}

// access is how a load or a store touches its memory.
func access(in *ir.Instr) name {
	if in.Mem.Volatile {
		return "Volatile|Aligned"
	}
	return "Aligned"
}

func (f *function) load(in *ir.Instr) id {
	p, element := f.pointer(in, in.Type)
	return f.resize(f.compute("OpLoad", element, p, access(in), literal(in.Width)), in.Width, in.Type.Size())
}

func (f *function) store(in *ir.Instr) {
	x := in.Args[1]
	p, _ := f.pointer(in, x.Type)
	f.do("OpStore", p, f.resize(f.value(x), x.Type.Size(), in.Width), access(in), literal(in.Width))
}

var atomics = map[ir.Op]name{
	ir.OpAtomicLoad: "OpAtomicLoad", ir.OpAtomicSwap: "OpAtomicExchange", ir.OpAtomicCAS: "OpAtomicCompareExchange",
	ir.OpAtomicAdd: "OpAtomicIAdd", ir.OpAtomicAnd: "OpAtomicAnd", ir.OpAtomicOr: "OpAtomicOr", ir.OpAtomicXor: "OpAtomicXor",
	ir.OpAtomicMinS: "OpAtomicSMin", ir.OpAtomicMinU: "OpAtomicUMin", ir.OpAtomicMaxS: "OpAtomicSMax", ir.OpAtomicMaxU: "OpAtomicUMax",
	ir.OpAtomicFAdd: "OpAtomicFAddEXT",
}

func (f *function) atomic(in *ir.Instr) id {
	switch in.Type {
	case ir.I64:
		f.require("Int64Atomics")
	case ir.F32:
		f.extend("SPV_EXT_shader_atomic_float_add", "AtomicFloat32AddEXT")
	case ir.F64:
		f.extend("SPV_EXT_shader_atomic_float_add", "AtomicFloat64AddEXT")
	}
	scope := f.deviceScope()
	if in.Mem.Space == ir.Shared {
		scope = f.constant(ir.I32, scopeWorkgroup)
	}
	p, element := f.pointer(in, in.Type)
	order, values := f.constant(ir.I32, relaxed), f.operands(in.Args[1:])
	if in.Op == ir.OpAtomicCAS { // an order for failure too, and the new value first
		values = []operand{order, values[1], values[0]}
	}
	return f.compute(atomics[in.Op], element, append([]operand{p, scope, order}, values...)...)
}

// word loads the word of the block that holds the byte at offset.
func (f *function) word(offset int) id {
	t := f.typeOf(ir.I64)
	p := f.compute("OpInBoundsPtrAccessChain", f.pointerTo("Function", t), f.block, f.constant(ir.I32, 0), f.constant(ir.I32, int64(offset/8)))
	return f.compute("OpLoad", t, p)
}
