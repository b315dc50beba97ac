package ir

import (
	"fmt"
	"strconv"
	"strings"
)

// Text returns the text form of the kernel, and of the functions that it
// calls. It is for people and for tests, and may change in any release.
// As a String method it would be linked into every program.
func (k *Kernel) Text() string {
	p := printer{funcs: map[*Func]int{}, mems: map[*Memory]int{}}
	fmt.Fprintf(&p, "kernel %s", k.Name)
	if g := k.Group; g != [3]int{} {
		fmt.Fprintf(&p, " group=%d,%d,%d", g[0], g[1], g[2])
	}
	if k.Exact {
		p.WriteString(" exact")
	}
	if k.Unchecked {
		p.WriteString(" unchecked")
	}
	if k.Fast {
		p.WriteString(" fast")
	}
	if k.Registers > 0 {
		fmt.Fprintf(&p, " registers=%d", k.Registers)
	}
	if k.Standard {
		p.WriteString(" standard")
	}
	p.WriteString("\n")
	for _, param := range k.Params {
		if param.Memory != nil {
			fmt.Fprintf(&p, "  slice %s size=%d\n", p.memory(param.Memory), param.Size)
		} else {
			fmt.Fprintf(&p, "  value %s size=%d\n", strconv.Quote(param.Name), param.Size)
		}
	}
	p.body(k.Body)
	for _, f := range Callees(k.Body) {
		if !f.Named {
			fmt.Fprintf(&p, "func %s%s\n", p.function(f), signature(f))
			p.body(f.Body)
		}
	}
	for _, r := range Routines(k.Body) {
		fmt.Fprintf(&p, "routine !%s\n", r.Name)
		p.body(r.Body)
	}
	return p.String()
}

func signature(f *Func) string {
	return strings.ReplaceAll(fmt.Sprintf(" %v %v", f.Params, f.Results), " []", " [ ]")
}

type printer struct {
	strings.Builder
	funcs map[*Func]int
	mems  map[*Memory]int

	// These start again in each body.
	ids  map[*Instr]int
	vars map[*Var]int
	pos  Pos
}

func number[T comparable](ids map[T]int, x T) int {
	if _, ok := ids[x]; !ok {
		ids[x] = len(ids)
	}
	return ids[x]
}

func (p *printer) function(f *Func) string {
	if f.Named {
		return "!" + f.Name
	}
	return fmt.Sprintf("!%s#%d", f.Name, number(p.funcs, f))
}

func (p *printer) memory(m *Memory) string {
	if m == nil {
		return "@nil"
	}
	return fmt.Sprintf("@%s#%d", m.Name, number(p.mems, m))
}

func (p *printer) value(in *Instr) string {
	switch {
	case in.Op == OpRef:
		return "&" + p.memory(in.Mem)
	case in.Op != OpConst:
		return fmt.Sprintf("%%%d", number(p.ids, in))
	case in.Type.IsFloat():
		return fmt.Sprintf("%s(%s)", in.Type, strconv.FormatFloat(in.Float(), 'g', -1, in.Type.Bits()))
	}
	return fmt.Sprintf("%s(%d)", in.Type, in.Int())
}

func (p *printer) body(body []*Instr) {
	p.ids, p.vars, p.pos = map[*Instr]int{}, map[*Var]int{}, Pos{}
	for _, m := range Memories(body) {
		if _, declared := p.mems[m]; !declared {
			fmt.Fprintf(p, "  %s %s size=%d align=%d\n", m.Space, p.memory(m), m.Size, m.Align)
		}
	}
	p.list(body, "  ")
}

func (p *printer) list(list []*Instr, indent string) {
	for _, in := range list {
		p.WriteString(indent + strings.Join(p.words(in), " "))
		if at := in.Pos; at.IsValid() && (at.Line != p.pos.Line || at.Filename != p.pos.Filename) {
			p.pos = *at
			p.WriteString(" ; " + at.String())
		}
		p.WriteString("\n")
		p.list(in.Body, indent+"  ")
		if len(in.Else) > 0 {
			p.WriteString(indent + "else\n")
			p.list(in.Else, indent+"  ")
		}
	}
}

func (p *printer) words(in *Instr) (words []string) {
	if in.Type != Void {
		words = append(words, p.value(in), in.Type.String(), "=")
	} else if in.Op == OpBlock || in.Op == OpLoop || in.Op == OpCall || in.Op == OpMachine {
		words = append(words, p.value(in), "=")
	}
	words = append(words, in.Op.String())
	switch {
	case in.Op == OpMachine:
		words = append(words, strconv.Quote(in.Func.Name), p.memory(in.Mem))
	case in.Var != nil:
		words = append(words, fmt.Sprintf("$%s#%d", in.Var.Name, number(p.vars, in.Var)))
	case in.Mem != nil:
		words = append(words, p.memory(in.Mem))
	case in.Op == OpInvoke:
		words = append(words, "!"+in.Func.Routine.Name)
		for _, m := range in.Func.Memories {
			words = append(words, p.memory(m))
		}
	case in.Func != nil:
		words = append(words, p.function(in.Func))
	case in.Target != nil:
		words = append(words, p.value(in.Target))
	}
	for _, a := range in.Args {
		words = append(words, p.value(a))
	}
	switch index, offset := in.ParamAt(); {
	case in.Op.is(hasReason):
		words = append(words, strconv.Quote(in.Reason))
	case in.Op == OpParam:
		words = append(words, fmt.Sprintf("#%d+%d", index, offset))
	case in.Op.IsAccess() && in.Imm == 0:
	case in.Op.is(hasImm | hasDim):
		words = append(words, strconv.FormatInt(in.Imm, 10))
	}
	if in.Width != 0 && in.Width != in.Accessed().Size() {
		words = append(words, fmt.Sprintf("width=%d", in.Width))
	}
	return words
}
