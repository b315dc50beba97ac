package spirv

import (
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/lower"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/slim"
)

// pushLimit is the bytes of push constants that every device takes. Larger
// arguments go in a uniform block.
const pushLimit = 128

// A shader is what a module in Vulkan's flavour has beyond one in OpenCL's.
type shader struct {
	traits goabi.Traits
	sizes  id // of the group: the constant that the driver specialises
}

// Vulkan returns the target of SPIR-V in Vulkan's flavour, for a device with
// those traits. An image holds one kernel, or several that all state their group.
func Vulkan(traits goabi.Traits) *target.Target {
	version := devimage.Version{Major: 1, Minor: 5}
	start := func() *module {
		m := newModule(devimage.FormatVulkan, version)
		m.shader = &shader{traits: traits}
		m.require("Shader")
		m.require("PhysicalStorageBufferAddresses")
		model := name("GLSL450")
		if m.shader.hasModel() {
			model = "Vulkan"
			m.require("VulkanMemoryModel")
		}
		m.add(memoryModel, "OpMemoryModel", name("PhysicalStorageBuffer64"), model)
		return m
	}
	t := &target.Target{
		Format: devimage.FormatVulkan, Version: version, Named: target.Carries, Approximates: true, Matrices: traits.Matrices(),
		Tuning: target.Tuning{Kernel: 4000, Unrolled: 8000, Vector: 16, Bundled: 1600},
		Passes: []target.Pass{
			{Name: "votes", Form: ir.Guarded, Run: lower.Votes},
			floatAtomics(traits &^ (goabi.AddsShared32 | goabi.AddsShared64)), // cells are integers
			{Name: "cells", Form: ir.Guarded, Run: lower.Cells},
			target.Convention(),
			{Name: "sub-groups", Form: ir.Concrete, Run: lower.DeviceSubGroups},
			{Name: "structure", Form: ir.Concrete, Run: lower.Structure},
		},
		Emit: flavour(start).emit, List: flavour(start).list,
	}
	if traits&goabi.IsNVIDIA != 0 {
		t.Passes = append([]target.Pass{{Name: "divisions", Form: ir.Guarded, Run: divisions}}, t.Passes...)
		t.Passes = append(t.Passes, target.Pass{Name: "disguises", Form: ir.Concrete, Run: disguise})
	}
	if traits&goabi.IsLavapipe != 0 {
		t.Tuning = target.Tuning{Kernel: 200, Unrolled: 400, Vector: 16, Bundled: 200} // it builds slowly
		t.Limit = func(k *ir.Kernel, rolled func() *ir.Kernel) {
			if instead := target.ShallowBody(k, rolled); instead != nil {
				k.Body, k.Bundle = instead, 0
			}
		}
	}
	return t
}

func (m *module) shaderEntry(k *ir.Kernel) {
	symbol := goabi.Symbol(k.Name)
	f := m.newFunction(symbol)
	f.pos, f.group = &k.Pos, k.Group
	f.fenced = ir.Has(k.Body, ir.OpFence) && ir.Contains(k.Body, func(in *ir.Instr) bool { return in.Op.IsAtomic() })
	f.meets = f.fenced || ir.Has(k.Body, ir.OpBarrier)
	if f.arguments(k); m.shader.traits&goabi.IsLavapipe != 0 { // a grid's size is never negative
		t, zero := f.typeOf(ir.I32), f.compute("OpShiftRightLogical", f.typeOf(ir.I64), f.shaderWord(goabi.BlockSize), f.constant(ir.I32, 63))
		f.require("GroupNonUniform")
		f.ownZero = f.compute("OpIMul", t, f.resize(zero, 8, 4), f.builtIn("SubgroupLocalInvocationId", t))
	}
	together := false
	for in := range ir.Walk(k.Body) {
		together = together || in.Op == ir.OpShuffle || in.Op == ir.OpBallot || in.Op == ir.OpMachine
		switch {
		case in.Mem == nil || f.bases[in.Mem] != 0:
		case in.Op == ir.OpMachine:
			f.bases[in.Mem] = f.cells(in.Mem, int(in.Args[3].Imm))
		default:
			f.bases[in.Mem] = f.cells(in.Mem, in.Width)
		}
	}
	if f.body(k.Body); f.open {
		f.leave("OpReturn")
	}
	f.finish(ir.Void)

	m.add(entryPoints, "OpEntryPoint", append([]operand{name("GLCompute"), f.self, text(symbol)}, f.inputs...)...)
	if g := k.Group; g != [3]int{} {
		m.add(executionModes, "OpExecutionMode", f.self, name("LocalSize"), literal(g[0]), literal(g[1]), literal(g[2]))
	} else {
		m.groupSizes()
	}
	if together && m.shader.traits&goabi.Reconverges != 0 {
		m.extend("SPV_KHR_maximal_reconvergence", "Shader")
		m.add(executionModes, "OpExecutionMode", f.self, name("MaximallyReconvergesKHR"))
	}
	modes := [...]struct {
		trait goabi.Traits
		name  name
	}{{goabi.KeepsSpecials32, "SignedZeroInfNanPreserve"}, {goabi.KeepsSubnormals32, "DenormPreserve"}, {goabi.RoundsToEven32, "RoundingModeRTE"}}
	for _, mode := range modes {
		for _, size := range [...]int{4, 8} {
			if m.shader.traits.Has(mode.trait, size) {
				m.add(executionModes, "OpExecutionMode", f.self, mode.name, literal(8*size))
				m.require(mode.name + capabilitySuffix)
			}
		}
	}
}

// groupSizes returns the size of a group that the launch chooses.
func (m *module) groupSizes() id {
	if m.shader.sizes == 0 {
		var sides []operand
		for dim := range 3 {
			side := m.define(globals, "OpSpecConstant", m.typeOf(ir.I32), number{ir.I32, 1})
			m.decorate(side, "SpecId", literal(dim))
			sides = append(sides, side)
		}
		m.shader.sizes = m.define(globals, "OpSpecConstantComposite", m.vector(ir.I32, 3), sides...)
		m.decorate(m.shader.sizes, "BuiltIn", name("WorkgroupSize"))
	}
	return m.shader.sizes
}

// arguments declares the kernel's parameters as a driver finds those of any
// shader: as the members of one block. Each Global memory gets its address.
func (f *function) arguments(k *ir.Kernel) {
	word := f.typeOf(ir.I64)
	structOf := func(members []operand, last int) id {
		t := f.define(globals, "OpTypeStruct", 0, members...)
		for i := range members {
			offset := 8 * i
			if i == len(members)-1 {
				offset = last
			}
			f.add(decorations, "OpMemberDecorate", t, literal(i), name("Offset"), literal(offset))
		}
		return t
	}
	pointer := f.pointerTo("PhysicalStorageBuffer", f.typeOf(ir.I32))
	members := append(slim.Repeat([]operand{pointer}, len(k.Pointers)), structOf(slim.Repeat([]operand{word}, k.Block/8), k.Block-8))
	at := 8 * len(k.Pointers)
	if f.class = "PushConstant"; at+k.Block > pushLimit {
		f.class, at = "Uniform", (at+15)&^15
	}
	all := structOf(members, at)
	f.decorate(all, "Block")
	f.block, f.words = f.global(f.class, all), len(k.Pointers)
	if f.class == "Uniform" {
		f.decorate(f.block, "DescriptorSet", literal(0))
		f.decorate(f.block, "Binding", literal(0))
	}
	for i, p := range k.Pointers {
		member := f.compute("OpAccessChain", f.pointerTo(f.class, pointer), f.block, f.constant(ir.I32, int64(i)))
		if f.bases[p.Memory] = f.compute("OpConvertPtrToU", word, f.compute("OpLoad", pointer, member)); p.Start >= 0 {
			f.bases[p.Memory] = f.compute("OpIAdd", word, f.bases[p.Memory], f.shaderWord(p.Start))
		}
	}
}

func (f *function) shaderWord(offset int) id {
	t := f.typeOf(ir.I64)
	p := f.compute("OpAccessChain", f.pointerTo(f.class, t), f.block, f.constant(ir.I32, int64(f.words)), f.constant(ir.I32, int64(offset/8)))
	return f.compute("OpLoad", t, p)
}

// global declares a variable that the entry point lists.
func (f *function) global(class name, typ id, contents ...operand) id {
	v := f.define(globals, "OpVariable", f.pointerTo(class, typ), append([]operand{class}, contents...)...)
	f.inputs = append(f.inputs, v)
	return v
}

// shaderStatement writes a statement that Vulkan has its own form of, if in is one.
// Every construct names the block after it, even one that control never reaches.
func (f *function) shaderStatement(in *ir.Instr) bool {
	switch in.Op {
	case ir.OpIf, ir.OpBlock, ir.OpLoop:
		end := f.newID()
		reached := f.construct(in, end)
		if f.label(end); !reached {
			f.leave("OpUnreachable")
		}
	case ir.OpBreak:
		f.leave("OpBranch", f.ends[in.Target])
		f.left[in.Target] = true
	case ir.OpStore:
		x := in.Args[1]
		p, element := f.pointer(in, x.Type)
		bits := f.value(x)
		if x.Type.IsFloat() {
			bits = f.compute("OpBitcast", element, bits)
		}
		f.do("OpStore", append([]operand{p, f.resize(bits, x.Type.Size(), in.Width)}, f.shaderAccess(in)...)...)
	case ir.OpMachine:
		f.matrixStatement(in)
	case ir.OpFence:
		if f.fenced { // with no atomic, no other item can tell
			f.do("OpMemoryBarrier", f.deviceScope(), f.shaderOrder())
		}
	case ir.OpBarrier:
		group := f.constant(ir.I32, scopeWorkgroup)
		f.do("OpControlBarrier", group, group, f.shaderOrder())
	default:
		return false
	}
	return true
}

// construct writes a branch, a block or a loop, and reports whether control gets to its end.
func (f *function) construct(in *ir.Instr, end id) (reached bool) {
	arm := func(label id, list []*ir.Instr, next id) bool {
		f.label(label)
		f.list(list)
		falls := f.open
		if falls {
			f.leave("OpBranch", next)
		}
		return falls
	}
	f.ends[in], f.pos = end, nil // no OpLine may follow a merge instruction
	first := f.newID()
	switch in.Op {
	case ir.OpLoop:
		head, again := f.newID(), f.newID()
		f.label(head)
		control := name("None")
		if ir.Has(in.Body, ir.OpMachine) && ir.Has(in.Body, ir.OpBarrier) { // NVIDIA's compiler would make eight copies, too large for its cache
			control = "DontUnroll"
		}
		f.do("OpLoopMerge", end, again, control)
		f.leave("OpBranch", first)
		arm(first, in.Body, again)
		arm(again, nil, head)
	case ir.OpBlock:
		f.do("OpSelectionMerge", end, name("None"))
		f.leave("OpSwitch", f.constant(ir.I32, 0), first)
		reached = arm(first, in.Body, end)
	default:
		other := end
		if len(in.Else) > 0 {
			other = f.newID()
		}
		f.do("OpSelectionMerge", end, name("None"))
		f.leave("OpBranchConditional", f.value(in.Args[0]), first, other)
		reached = arm(first, in.Body, end)
		reached = other == end || arm(other, in.Else, end) || reached
	}
	return reached || f.left[in]
}
