package cfamily

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/goabi"
)

// An entry writes one kernel.
type entry struct {
	*module

	code  bytes.Buffer
	depth int
	pos   *ir.Pos // of the instruction being written
	next  ir.Pos  // where the C compiler takes the next line to be
	names int

	uses     map[*ir.Instr]int
	values   map[*ir.Instr]string // each a name, a call, or in parentheses
	vars     map[*ir.Var]string
	bases    map[*ir.Memory]string
	labels   map[*ir.Instr]string // after the blocks and loops that a goto leaves
	loop     *ir.Instr            // the innermost
	llvmpipe bool                 // only llvmpipe compiles these lines

	// A kernel with barriers declares its values first and has one way out, so
	// that helpers/barrier.cl may leave and enter its blocks.
	resumable bool
	barriers  int
	early     map[ir.Type][]string
}

var typeNames = [...]string{ir.Bool: "bool", ir.I32: "uint", ir.I64: "ulong", ir.F16: "ushort", ir.F32: "float", ir.F64: "double"}

func typeName(t ir.Type) string {
	if t.Lanes() > 1 {
		return fmt.Sprint(typeNames[t.Lane()], t.Lanes())
	}
	return typeNames[t]
}

func (m *module) entry(k *ir.Kernel) string {
	e := &entry{
		module: m, depth: 1,
		uses: map[*ir.Instr]int{}, values: map[*ir.Instr]string{}, vars: map[*ir.Var]string{},
		bases: map[*ir.Memory]string{}, labels: map[*ir.Instr]string{}, early: map[ir.Type][]string{},
	}
	for in := range ir.Walk(k.Body) {
		for _, a := range in.Args {
			e.uses[a]++
		}
	}
	e.resumable = ir.Has(k.Body, ir.OpBarrier)
	var decls []string
	for i, mem := range ir.Memories(k.Body) {
		decls = append(decls, e.memory(k, i, mem)...)
	}
	for i, v := range ir.Vars(k.Body) {
		e.vars[v] = fmt.Sprintf("v%d%s", i, target.Hint(v.Name))
		decls = append(decls, fmt.Sprintf("%s %s = 0;", typeNames[v.Type], e.vars[v]))
	}
	e.list(k.Body)
	if e.resumable {
		e.line("out: GANTRY_END;")
		decls = append(decls, e.begin()...)
	}
	body := e.code.String()

	e.code.Reset()
	e.pos, e.next, e.depth = &k.Pos, ir.Pos{}, 0
	e.line("%s {", e.signature(k))
	e.pos, e.depth = nil, 1
	for _, decl := range decls {
		e.line("%s", decl)
	}
	return "\n" + e.code.String() + body + "}\n"
}

// begin returns the lines that a kernel with barriers starts with.
func (e *entry) begin() (lines []string) {
	e.include("barrier")
	types := slices.Collect(maps.Keys(e.early))
	sort.SliceStable(types, func(i, j int) bool { return types[i] < types[j] })
	for _, t := range types {
		for some := range slices.Chunk(e.early[t], 16) {
			lines = append(lines, typeName(t)+" "+strings.Join(some, ", ")+";")
		}
	}
	var places []string
	for i := range e.barriers {
		places = append(places, fmt.Sprintf("GANTRY_PLACE(%d)", i+1))
	}
	return append(lines, "GANTRY_BEGIN("+strings.Join(places, " ")+")")
}

func (e *entry) signature(k *ir.Kernel) string {
	if k.Routine {
		var params []string
		for i, input := range k.Inputs {
			if input.Memory != nil {
				params = append(params, fmt.Sprintf("%s uchar *a%d", spaces[input.Memory.Space], i))
			} else {
				params = append(params, fmt.Sprintf("%s a%d", typeNames[input.Type], i))
			}
		}
		// Were it static, LLVM could put the address of a kernel's __local array into it, where PoCL would not replace it.
		return fmt.Sprintf("__attribute__((noinline)) void %s(%s)", e.routines[k], strings.Join(params, ", "))
	}
	var s bytes.Buffer
	s.WriteString("__kernel ")
	if g := k.Group; g != [3]int{} {
		fmt.Fprintf(&s, "__attribute__((reqd_work_group_size(%d, %d, %d))) ", g[0], g[1], g[2])
	} else if e.wave != 0 {
		s.WriteString("__attribute__((amdgpu_flat_work_group_size(1, 1024))) ") // the default is 256
	}
	fmt.Fprintf(&s, "void %s(", goabi.Symbol(k.Name))
	for i := range k.Pointers {
		fmt.Fprintf(&s, "__global uchar *%s, ", target.PointerName(k, i))
	}
	words := k.Block / 8
	e.declare(fmt.Sprintf("typedef struct { ulong w[%d]; } block%[1]d;\n", words))
	fmt.Fprintf(&s, "block%d block)", words)
	return s.String()
}

// line writes a line of C that belongs to the Go source at e.pos.
func (e *entry) line(format string, args ...any) {
	if p := e.pos; p.IsValid() {
		if p.Filename != e.next.Filename {
			fmt.Fprintf(&e.code, "#line %d %s\n", p.Line, target.Quote(p.Filename))
		} else if p.Line != e.next.Line {
			fmt.Fprintf(&e.code, "#line %d\n", p.Line)
		}
		e.next = *p
	}
	e.next.Line++
	e.code.WriteString(strings.Repeat("\t", e.depth))
	fmt.Fprintf(&e.code, format+"\n", args...)
}

//go:noinline
func (e *entry) newName(prefix string) string {
	e.names++
	return fmt.Sprint(prefix, e.names)
}

//go:noinline
func (e *entry) list(list []*ir.Instr) {
	for _, in := range list {
		e.pos = in.Pos
		e.statement(in)
	}
	e.pos = nil
}

func (e *entry) nested(list []*ir.Instr) {
	e.depth++
	e.list(list)
	e.depth--
}

func (e *entry) statement(in *ir.Instr) {
	switch in.Op {
	case ir.OpIf:
		if isOnLLVMPipe(in.Args[0]) {
			e.onLLVMPipe(in)
		} else {
			e.branch(in)
		}
	case ir.OpBlock:
		// Names are unique, so it needs no braces, whose depth compilers limit.
		e.list(in.Body)
	case ir.OpLoop:
		outer := e.loop
		e.loop = in
		e.line("for (;;) {")
		e.nested(in.Body)
		e.line("}")
		e.loop = outer
	case ir.OpBreak, ir.OpReturn:
		e.line("%s", e.jump(in))
	case ir.OpSet:
		e.line("%s = %s;", e.vars[in.Var], e.bare(in.Args[0]))
	case ir.OpStore:
		e.line("*%s = %s;", e.pointer(in, in.Args[1].Type), e.bare(in.Args[1]))
	case ir.OpInvoke:
		var args []string
		for number, m := range in.Passed {
			if m != nil {
				args = append(args, e.bases[m])
			} else {
				args = append(args, e.bare(number))
			}
		}
		e.line("%s(%s);", e.routines[in.Func.Routine], strings.Join(args, ", "))
	case ir.OpFence:
		e.line("%s;", e.helper("fence"))
	case ir.OpBarrier:
		if !e.llvmpipe {
			e.barriers++
		}
		e.line("GANTRY_BARRIER(%d);", e.barriers)
	default:
		if !isOnLLVMPipe(in) {
			e.define(in)
		}
	}
	if label := e.labels[in]; label != "" {
		e.line("%s:;", label)
	}
}

// define names a value, unless it reads better where it is used.
func (e *entry) define(in *ir.Instr) {
	x := e.expression(in)
	if in.Op.IsPure() && e.uses[in] == 1 && len(x) <= 60 {
		e.values[in] = x
		return
	}
	e.values[in] = e.newName("t")
	if e.resumable {
		e.early[in.Type] = append(e.early[in.Type], e.values[in])
		e.line("%s = %s;", e.values[in], unwrap(x))
		return
	}
	e.line("%s %s = %s;", typeName(in.Type), e.values[in], unwrap(x))
}

// maxDepth keeps braces within the 127 levels that C compilers must take.
const maxDepth = 48

func (e *entry) branch(in *ir.Instr) {
	cond, then, otherwise := e.bare(in.Args[0]), in.Body, in.Else
	if len(then) == 0 {
		cond, then, otherwise = "!"+e.operand(in.Args[0]), otherwise, nil
	}
	if len(then) == 1 && len(otherwise) == 0 && (then[0].Op == ir.OpBreak || then[0].Op == ir.OpReturn) {
		e.line("if (%s) %s", cond, e.jump(then[0]))
		return
	}
	if e.depth > maxDepth {
		other, end := e.newName("else"), e.newName("end")
		e.line("if (!(%s)) goto %s;", cond, other)
		e.list(then)
		e.line("goto %s; %s:;", end, other)
		e.list(otherwise)
		e.line("%s:;", end)
		return
	}
	e.line("if (%s) {", cond)
	e.nested(then)
	if len(otherwise) > 0 {
		e.line("} else {")
		e.nested(otherwise)
	}
	e.line("}")
}

func (e *entry) jump(in *ir.Instr) string {
	switch {
	case in.Op == ir.OpReturn && e.resumable:
		return "goto out;"
	case in.Op == ir.OpReturn:
		return "return;"
	case in.Target == e.loop:
		return "break;"
	case e.labels[in.Target] == "":
		e.labels[in.Target] = e.newName("end")
	}
	return "goto " + e.labels[in.Target] + ";"
}
