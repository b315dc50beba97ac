package spirv

import (
	"fmt"
	"math/bits"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/goabi"
)

// This file has the accesses to memory of Vulkan's flavour.

// cells declares a memory that is accessed in one width. See lower.Cells.
func (f *function) cells(mem *ir.Memory, width int) id {
	switch mem.Space {
	case ir.Private:
		return f.local(f.array(mem, width))
	case ir.Table:
		return f.global("Private", f.array(mem, width), f.contents(mem, ir.I32))
	}
	whole := *mem
	whole.Size = (mem.Size + 3) &^ 3 // it is zeroed in words
	return f.global("Workgroup", f.array(&whole, width))
}

// cellAt returns a pointer to the cell of that width at an offset plus a constant. Both are multiples of the width, and either may be negative.
func (f *function) cellAt(mem *ir.Memory, width int, at id, rest int64) id {
	t := f.typeOf(ir.I32)
	if width > 1 {
		at = f.compute("OpShiftRightArithmetic", t, at, f.constant(ir.I32, int64(bits.TrailingZeros(uint(width)))))
	}
	if rest != 0 {
		at = f.compute("OpIAdd", t, at, f.constant(ir.I32, rest/int64(width)))
	}
	class := [...]name{ir.Shared: "Workgroup", ir.Private: "Function", ir.Table: "Private"}[mem.Space]
	return f.compute("OpAccessChain", f.pointerTo(class, f.cell(width)), f.bases[mem], at)
}

// shaderPointer is pointer in Vulkan's flavour.
func (f *function) shaderPointer(in *ir.Instr, t ir.Type, at id, rest int64) (p, element id) {
	if element = f.integer(min(in.Width, 8)); t.Lanes() > 1 || in.Op == ir.OpAtomicFAdd {
		element = f.typeOf(t)
	}
	if offset := in.Args[0]; f.ownZero != 0 && (in.Mem.Space == ir.Global || !offset.IsConst()) {
		at = f.compute("OpIAdd", f.typeOf(offset.Type), at, f.resize(f.ownZero, 4, offset.Type.Size()))
	}
	if in.Mem.Space != ir.Global {
		return f.cellAt(in.Mem, in.Width, at, rest), element
	}
	if in.Width < 4 {
		f.require(name(fmt.Sprintf("StorageBuffer%dBitAccess", 8*in.Width)))
	}
	return f.reference(element, f.compute("OpIAdd", f.typeOf(ir.I64), f.bases[in.Mem], at)), element
}

// reference returns a pointer to an address, in the way of GLSL's buffer references, which is the
// one that drivers are tested on: to a block, and through a variable that says that it may alias.
// Without that variable, MoltenVK moves a load past a store to the same place.
func (f *function) reference(element, address id) id {
	const class = "PhysicalStorageBuffer"
	block := f.once("block"+element.String(), func() id {
		t := f.define(globals, "OpTypeStruct", 0, element)
		f.decorate(t, "Block")
		f.add(decorations, "OpMemberDecorate", t, literal(0), name("Offset"), literal(0))
		return t
	})
	t := f.pointerTo(class, block)
	v := f.once("reference"+f.self.String()+t.String(), func() id {
		v := f.local(t)
		f.decorate(v, "AliasedPointer")
		return v
	})
	f.do("OpStore", v, f.compute("OpConvertUToPtr", t, address))
	return f.compute("OpAccessChain", f.pointerTo(class, element), f.compute("OpLoad", t, v), f.constant(ir.I32, 0))
}

func (s *shader) hasModel() bool { return s != nil && s.traits&goabi.HasMemoryModel != 0 }

// deviceScope is the scope of all items. Those of all streams are in one family of queues.
func (m *module) deviceScope() id {
	if m.shader.hasModel() {
		return m.constant(ir.I32, scopeQueueFamily)
	}
	return m.constant(ir.I32, scopeDevice)
}

// shaderOrder is the semantics of a barrier or a fence.
func (m *module) shaderOrder() id {
	if m.shader.hasModel() {
		return m.constant(ir.I32, shaderOrdered|published)
	}
	return m.constant(ir.I32, shaderOrdered)
}

// shaderAccess is how a load or a store touches its memory. Vulkan's memory model orders only
// accesses that are not private. Without it, a fence orders only those that no cache keeps to itself.
func (f *function) shaderAccess(in *ir.Instr) []operand {
	model, width := f.shader.hasModel(), literal(in.Width)
	switch space := in.Mem.Space; {
	case space == ir.Shared && model:
		return []operand{name("NonPrivatePointer")}
	case space != ir.Global:
		return nil
	case in.Mem.Volatile && model && in.Op == ir.OpLoad:
		return []operand{name("Volatile|Aligned|MakePointerVisible|NonPrivatePointer"), width, f.deviceScope()}
	case in.Mem.Volatile && model:
		return []operand{name("Volatile|Aligned|MakePointerAvailable|NonPrivatePointer"), width, f.deviceScope()}
	case f.meets && model:
		return []operand{name("Aligned|NonPrivatePointer"), width}
	case in.Mem.Volatile || f.fenced:
		return []operand{name("Volatile|Aligned"), width}
	}
	return []operand{name("Aligned"), width}
}
