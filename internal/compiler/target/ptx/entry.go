package ptx

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/lower"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/goabi"
)

// An entry writes one kernel. Each value gets a register of its own.
type entry struct {
	*module

	decls, code bytes.Buffer
	pos         ir.Pos // of the last .loc
	registers   [len(kinds)]int
	labels      int
	link        link // the last, unless control may have come from elsewhere since
	dynamic     int  // the bytes of dynamic shared memory that are given out, or -1 if it is static
	summed      bool // a loop with many products has ended; see detached

	values map[*ir.Instr]string // a vector's registers have commas between them
	vars   map[*ir.Var]string
	bases  map[*ir.Memory]string // the registers that hold their addresses
	exits  map[*ir.Instr]string  // the labels after blocks and loops
}

// How registers of each type are named and declared.
var (
	prefixes = [...]string{ir.Bool: "%p", ir.I32: "%r", ir.I64: "%rd", ir.F16: "%h", ir.F32: "%f", ir.F64: "%fd"}
	kinds    = [...]string{ir.Bool: "pred", ir.I32: "b32", ir.I64: "b64", ir.F16: "b16", ir.F32: "f32", ir.F64: "f64"}
)

func (m *module) entry(k *ir.Kernel) string {
	e := &entry{
		module: m,
		values: map[*ir.Instr]string{}, vars: map[*ir.Var]string{},
		bases: map[*ir.Memory]string{}, exits: map[*ir.Instr]string{},
	}
	if e.locate(&k.Pos); k.Footprint(ir.Shared) <= goabi.MaxStaticShared {
		e.dynamic = -1
	} else if !m.hasDynamic {
		m.hasDynamic = true
		m.head.WriteString(".extern .shared .align 16 .b8 dynamic[];\n")
	}
	if m.overlaps && !k.Routine {
		e.overlap()
	}
	for i, mem := range ir.Memories(k.Body) {
		e.bases[mem] = e.declare(k, i, mem)
	}
	for i, v := range ir.Vars(k.Body) {
		e.vars[v] = fmt.Sprintf("%%v%d%s", i, target.Hint(v.Name))
		fmt.Fprintf(&e.decls, "\t.reg .%s %s;\n", kinds[v.Type], e.vars[v])
		e.op("mov."+kinds[v.Type], e.vars[v], literal(ir.Zero(v.Type)))
	}
	if hasWarpgroups(k) {
		fmt.Fprintf(&e.decls, "\t.reg .f32 %s<%d>;\n", lower.Accumulators, lower.MaxHeld)
	}
	e.list(k.Body)
	e.op("ret")
	for t, n := range e.registers {
		if n > 0 {
			fmt.Fprintf(&e.decls, "\t.reg .%s %s<%d>;\n", kinds[t], prefixes[t], n)
		}
	}
	return e.signature(k) + "{\n" + e.decls.String() + "\n" + e.code.String() + "}\n"
}

// overlap waits for the kernel before, and lets the one after get as far. Only a small grid
// does the latter, because it halves the rate at which groups start.
func (e *entry) overlap() {
	groups := e.def(ir.I32, "mov.u32", "%nctaid.x")
	groups = e.def(ir.I32, "mul.lo.u32", groups, e.def(ir.I32, "mov.u32", "%nctaid.y"))
	groups = e.def(ir.I32, "mul.lo.u32", groups, e.def(ir.I32, "mov.u32", "%nctaid.z"))
	few := e.def(ir.Bool, "setp.le.u32", groups, "1024")
	e.op(goabi.Overlap)
	e.op("@" + few + " griddepcontrol.launch_dependents")
}

func (e *entry) signature(k *ir.Kernel) string {
	if k.Routine {
		var params []string
		for i, input := range k.Inputs {
			if input.Memory != nil {
				input.Type = input.Memory.Space.OffsetType()
			}
			params = append(params, fmt.Sprintf(".reg .%s %%a%d", kinds[input.Type], i))
		}
		return fmt.Sprintf("\n.func %s(%s)\n", e.routines[k], strings.Join(params, ", "))
	}
	var s bytes.Buffer
	fmt.Fprintf(&s, "\n.visible .entry %s(\n", goabi.Symbol(k.Name))
	for i := range k.Pointers {
		fmt.Fprintf(&s, "\t.param .u64 %s,\n", target.PointerName(k, i))
	}
	fmt.Fprintf(&s, "\t.param .align 8 .b8 block[%d]\n)\n", k.Block)
	if g := k.Group; g != [3]int{} {
		fmt.Fprintf(&s, ".reqntid %d, %d, %d\n", g[0], g[1], g[2])
	}
	if k.Registers > 0 {
		fmt.Fprintf(&s, ".maxnreg %d\n", lower.MostRegisters(k))
	}
	return s.String()
}

// op writes one instruction.
func (e *entry) op(name string, operands ...string) {
	e.code.WriteByte('\t')
	e.code.WriteString(name)
	for i, x := range operands {
		if i > 0 {
			e.code.WriteByte(',')
		}
		e.code.WriteByte(' ')
		e.code.WriteString(x)
	}
	e.code.WriteString(";\n")
}

// def writes an instruction whose result goes in a new register of type t.
func (e *entry) def(t ir.Type, name string, operands ...string) string {
	r := e.register(t)
	e.op(name, append([]string{r}, operands...)...)
	return r
}

func (e *entry) register(t ir.Type) string {
	e.registers[t]++
	return prefixes[t] + strconv.Itoa(e.registers[t]-1)
}

//go:noinline
func (e *entry) newLabel(purpose string) string {
	e.labels++
	return fmt.Sprint("$", purpose, e.labels)
}

//go:noinline
func (e *entry) label(name string) {
	e.code.WriteString(name + ":\n")
	e.link = link{}
}

func (e *entry) locate(pos *ir.Pos) {
	if pos.IsValid() && (pos.Line != e.pos.Line || pos.Filename != e.pos.Filename) {
		e.pos = *pos
		fmt.Fprintf(&e.code, "\t.loc %d %d %d\n", e.file(pos.Filename), pos.Line, pos.Column)
	}
}

// operand returns the register or literal of a value.
func (e *entry) operand(in *ir.Instr) string {
	switch {
	case !in.IsConst():
		return e.values[in]
	case in.Type == ir.Bool:
		return e.def(ir.Bool, "mov.pred", literal(in))
	}
	return literal(in)
}

func (e *entry) operands(list []*ir.Instr) []string {
	all := make([]string, len(list))
	for i, in := range list {
		all[i] = e.operand(in)
	}
	return all
}

func literal(c *ir.Instr) string {
	switch {
	case c.Type == ir.F32:
		return fmt.Sprintf("0f%08X", c.Imm)
	case c.Type == ir.F64:
		return fmt.Sprintf("0d%016X", uint64(c.Imm))
	case c.Int() < -1<<20 || c.Int() > 1<<20:
		return fmt.Sprintf("%#x", uint64(c.Imm))
	}
	return fmt.Sprint(c.Int())
}

// word loads the word at a byte of the block.
func (e *entry) word(offset int) string {
	return e.def(ir.I64, "ld.param.u64", fmt.Sprintf("[block+%d]", offset))
}
