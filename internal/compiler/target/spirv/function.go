package spirv

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/slim"
)

// A function writes one kernel or helper.
type function struct {
	*module
	self   id
	params []instruction
	locals []instruction // variables, which must come first
	code   []instruction

	open      bool    // control reaches the end of code
	pos, last *ir.Pos // of the instruction being written, and of this block's last OpLine

	values map[*ir.Instr]id
	vars   map[*ir.Var]id
	bases  map[*ir.Memory]id // pointers to bytes
	ends   map[*ir.Instr]id  // the labels after the blocks and loops that a break leaves

	// Only a kernel has these.
	block  id
	inputs []operand

	passed []id // to a routine

	// Only Vulkan's flavour uses these.
	left    map[*ir.Instr]bool // the constructs that a break leaves
	class   name               // of the block
	words   int                // the member of the block that holds goabi's
	group   [3]int
	fenced  bool
	meets   bool // it has a barrier or a fence, after which one item may see what another wrote
	ownZero id   // which the driver cannot tell to be one, and which seems to differ from item to item
}

//go:noinline
func (m *module) newFunction(symbol string) *function {
	f := &function{
		module: m, self: m.newID(), open: true,
		values: map[*ir.Instr]id{}, vars: map[*ir.Var]id{}, bases: map[*ir.Memory]id{}, ends: map[*ir.Instr]id{},
		left: map[*ir.Instr]bool{},
	}
	m.add(names, "OpName", f.self, text(symbol))
	return f
}

//go:noinline
func (f *function) parameter(typ id) id {
	in := instruction{op: "OpFunctionParameter", typ: typ, result: f.newID()}
	f.params = append(f.params, in)
	return in.result
}

// finish adds the function, whose last block has ended, to the module.
func (f *function) finish(result ir.Type) id {
	signature := []operand{f.typeOf(result)}
	for _, p := range f.params {
		signature = append(signature, p.typ)
	}
	control := name("None")
	if f.passed != nil {
		control = "DontInline"
	}
	head := instruction{"OpFunction", f.typeOf(result), f.self, []operand{control, f.declare(globals, "OpTypeFunction", signature...)}}
	f.sections[functions] = slim.Concat(f.sections[functions],
		[]instruction{head}, f.params, []instruction{{op: "OpLabel", result: f.newID()}}, f.locals, f.code, []instruction{{op: "OpFunctionEnd"}})
	return f.self
}

func (m *module) entry(k *ir.Kernel) {
	symbol := goabi.Symbol(k.Name)
	f := m.newFunction(symbol)
	f.pos = &k.Pos
	f.signature(k)
	for _, mem := range ir.Memories(k.Body) {
		if mem.Space != ir.Global {
			f.bases[mem] = f.base(mem)
		}
	}
	if f.body(k.Body); f.open {
		f.leave("OpReturn")
	}
	f.finish(ir.Void)

	m.add(entryPoints, "OpEntryPoint", append([]operand{name("Kernel"), f.self, text(symbol)}, f.inputs...)...)
	m.add(executionModes, "OpExecutionMode", f.self, name("ContractionOff"))
	if g := k.Group; g != [3]int{} {
		m.add(executionModes, "OpExecutionMode", f.self, name("LocalSize"), literal(g[0]), literal(g[1]), literal(g[2]))
	}
}

// signature declares a kernel's parameters, and finds where its Global memories start.
func (f *function) signature(k *ir.Kernel) {
	for _, p := range k.Pointers {
		if f.bases[p.Memory] = f.parameter(f.bytes(ir.Global)); p.ReadOnly {
			f.decorate(f.bases[p.Memory], "FuncParamAttr", name("NoWrite"))
		}
	}
	// Level Zero allows no array in a struct that is a parameter.
	words := slim.Repeat([]operand{f.typeOf(ir.I64)}, k.Block/8)
	f.block = f.parameter(f.pointerTo("Function", f.declare(globals, "OpTypeStruct", words...)))
	f.decorate(f.block, "FuncParamAttr", name("ByVal"))
	f.decorate(f.block, "Alignment", literal(8))
	for _, p := range k.Pointers {
		if p.Start >= 0 { // not InBounds: an empty slice has a null pointer
			f.bases[p.Memory] = f.compute("OpPtrAccessChain", f.bytes(ir.Global), f.bases[p.Memory], f.word(p.Start))
		}
	}
}

func (f *function) append(in instruction) {
	if p := f.pos; p.IsValid() && (f.last == nil || p.Line != f.last.Line || p.Filename != f.last.Filename) {
		f.code, f.last = append(f.code, instruction{op: "OpLine", operands: []operand{f.file(p.Filename), literal(p.Line), literal(0)}}), p
	}
	f.code = append(f.code, in)
}

// do appends an instruction that has no result.
//
//go:noinline
func (f *function) do(op name, operands ...operand) {
	f.append(instruction{op: op, operands: operands})
}

// compute appends an instruction, and returns its result.
func (f *function) compute(op name, typ id, operands ...operand) id {
	result := f.newID()
	f.append(instruction{op, typ, result, operands})
	return result
}

// leave ends a block.
//
//go:noinline
func (f *function) leave(op name, operands ...operand) {
	f.do(op, operands...)
	f.open = false
}

// label starts a block, which the one before falls into unless it has ended.
func (f *function) label(l id) {
	if f.open {
		f.leave("OpBranch", l)
	}
	f.code, f.open, f.last = append(f.code, instruction{op: "OpLabel", result: l}), true, nil
}

func (f *function) body(list []*ir.Instr) {
	for _, v := range ir.Vars(list) {
		f.vars[v] = f.local(f.typeOf(v.Type))
		f.do("OpStore", f.vars[v], f.constant(v.Type, 0))
	}
	f.code = slices.Grow(f.code, 2*ir.Size(list))
	f.list(list)
}

func (f *function) local(typ id) id {
	in := instruction{"OpVariable", f.pointerTo("Function", typ), f.newID(), []operand{name("Function")}}
	f.locals = append(f.locals, in)
	return in.result
}

// list leaves out what control cannot reach, so every block has a dominator.
func (f *function) list(list []*ir.Instr) {
	for i := 0; i < len(list) && f.open; i++ {
		f.pos = list[i].Pos
		f.statement(list[i])
	}
}

func (f *function) statement(in *ir.Instr) {
	if f.shader != nil && f.shaderStatement(in) {
		return
	}
	switch in.Op {
	case ir.OpIf:
		f.branch(in)
	case ir.OpBlock:
		f.list(in.Body)
	case ir.OpLoop:
		top := f.newID()
		f.label(top)
		if f.list(in.Body); f.open {
			f.leave("OpBranch", top)
		}
	case ir.OpBreak:
		f.leave("OpBranch", f.end(in.Target))
	case ir.OpReturn:
		f.leave("OpReturn")
	case ir.OpSet:
		f.do("OpStore", f.vars[in.Var], f.value(in.Args[0]))
	case ir.OpStore:
		f.store(in)
	case ir.OpInvoke:
		f.invoke(in)
	case ir.OpFence:
		f.do("OpMemoryBarrier", f.constant(ir.I32, scopeDevice), f.constant(ir.I32, ordered))
	case ir.OpBarrier:
		group := f.constant(ir.I32, scopeWorkgroup)
		f.do("OpControlBarrier", group, group, f.constant(ir.I32, ordered))
	default:
		f.values[in] = f.expression(in)
	}
	if l := f.ends[in]; l != 0 {
		f.label(l)
	}
}

// end returns the label after in, which statement places only if it was asked for.
//
//go:noinline
func (f *function) end(in *ir.Instr) id {
	if f.ends[in] == 0 {
		f.ends[in] = f.newID()
	}
	return f.ends[in]
}

func (f *function) branch(in *ir.Instr) {
	arms := [2][]*ir.Instr{in.Body, in.Else}
	var labels [2]id
	for i, arm := range arms {
		switch {
		case len(arm) == 0:
			labels[i] = f.end(in)
		case arm[0].Op == ir.OpBreak:
			labels[i], arms[i] = f.end(arm[0].Target), nil
		default:
			labels[i] = f.newID()
		}
	}
	f.leave("OpBranchConditional", f.value(in.Args[0]), labels[0], labels[1])
	for i, arm := range arms {
		if len(arm) == 0 {
			continue
		}
		f.label(labels[i])
		if f.list(arm); f.open {
			f.leave("OpBranch", f.end(in))
		}
	}
}
