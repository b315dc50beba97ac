package ptx

import (
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

func (e *entry) list(list []*ir.Instr) {
	for _, in := range list {
		e.locate(in.Pos)
		e.statement(in)
	}
}

func (e *entry) statement(in *ir.Instr) {
	switch in.Op {
	case ir.OpIf:
		e.branch(in)
	case ir.OpBlock:
		e.exits[in] = e.newLabel("end")
		e.list(in.Body)
		e.label(e.exits[in])
	case ir.OpLoop:
		top := e.newLabel("loop")
		e.exits[in] = e.newLabel("done")
		e.label(top)
		e.list(in.Body)
		e.op("bra", top)
		e.label(e.exits[in])
		e.summed = e.summed || multipliesMuch(in)
	case ir.OpBreak, ir.OpReturn:
		e.jump("", in)
	case ir.OpSet:
		e.op("mov."+kinds[in.Var.Type], e.vars[in.Var], e.operand(in.Args[0]))
	case ir.OpStore:
		e.store(in)
	case ir.OpInvoke:
		var args []string
		for number, m := range in.Passed {
			if m != nil {
				args = append(args, e.bases[m])
			} else {
				args = append(args, e.def(number.Type, "mov."+kinds[number.Type], e.operand(number)))
			}
		}
		e.op("call", e.routines[in.Func.Routine], "("+strings.Join(args, ", ")+")")
		e.link = link{}
	case ir.OpMachine:
		e.values[in] = e.machine(in)
	case ir.OpResult:
		e.values[in] = strings.Split(e.values[in.Target], ", ")[in.Imm]
	case ir.OpFence:
		e.op("membar.gl")
	case ir.OpBarrier:
		e.op("bar.sync", "0")
	default:
		e.values[in] = e.value(in)
	}
}

func (e *entry) branch(in *ir.Instr) {
	cond := e.operand(in.Args[0])
	when, unless := "@"+cond+" ", "@!"+cond+" "
	then, otherwise := in.Body, in.Else
	if len(then) == 0 {
		when, unless, then, otherwise = unless, when, otherwise, nil
	}
	switch {
	case len(then) == 1 && isJump(then[0]):
		e.jump(when, then[0])
		e.list(otherwise)
	case len(otherwise) == 0:
		end := e.newLabel("end")
		e.op(unless+"bra", end)
		e.list(then)
		e.label(end)
	default:
		other, end := e.newLabel("else"), e.newLabel("end")
		e.op(unless+"bra", other)
		e.list(then)
		e.op("bra", end)
		e.label(other)
		e.list(otherwise)
		e.label(end)
	}
}

func isJump(in *ir.Instr) bool { return in.Op == ir.OpBreak || in.Op == ir.OpReturn }

func (e *entry) jump(guard string, in *ir.Instr) {
	if in.Op == ir.OpReturn {
		e.op(guard + "ret")
	} else {
		e.op(guard+"bra", e.exits[in.Target])
	}
}
