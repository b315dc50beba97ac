package ir

import (
	"iter"
	"slices"
)

// Walk yields the instructions of a list and of the lists nested in it, in order.
func Walk(list []*Instr) iter.Seq[*Instr] {
	return func(yield func(*Instr) bool) { walk(list, yield) }
}

func walk(list []*Instr, yield func(*Instr) bool) bool {
	for _, in := range list {
		if !yield(in) || len(in.Body) > 0 && !walk(in.Body, yield) || len(in.Else) > 0 && !walk(in.Else, yield) {
			return false
		}
	}
	return true
}

// Vars lists the variables that a body uses, in order of first use.
func Vars(body []*Instr) (all []*Var) {
	seen := map[*Var]bool{}
	for in := range Walk(body) {
		if v := in.Var; v != nil && !seen[v] {
			seen[v], all = true, append(all, v)
		}
	}
	return all
}

// Memories lists the memories that a body uses or has a Ref to, in order of first use.
func Memories(body []*Instr) (all []*Memory) {
	seen := map[*Memory]bool{}
	add := func(m *Memory) {
		if m != nil && !seen[m] {
			seen[m], all = true, append(all, m)
		}
	}
	for in := range Walk(body) {
		add(in.Mem)
		for m := range in.Lends {
			add(m)
		}
	}
	return all
}

// Lends yields each memory that an instruction has a Ref to, or gives to a routine.
func (in *Instr) Lends(yield func(*Memory) bool) {
	for _, a := range in.Args {
		if a.Op == OpRef && a.Mem != nil && !yield(a.Mem) {
			return
		}
	}
	if in.Op == OpInvoke {
		slices.Values(in.Func.Memories)(yield)
	}
}

// Passed yields what an OpInvoke gives for each of its routine's Inputs: a number, or a memory.
//
//go:noinline
func (in *Instr) Passed(yield func(*Instr, *Memory) bool) {
	numbers, memories := in.Args, in.Func.Memories
	for _, input := range in.Func.Routine.Inputs {
		var number *Instr
		var m *Memory
		if input.Memory != nil {
			m, memories = memories[0], memories[1:]
		} else {
			number, numbers = numbers[0], numbers[1:]
		}
		if !yield(number, m) {
			return
		}
	}
}

// InputOf returns the index of a Borrowed memory among a routine's Inputs.
func (k *Kernel) InputOf(m *Memory) int {
	return slices.IndexFunc(k.Inputs, func(input Input) bool { return input.Memory == m })
}

// Routines lists those that a body invokes, directly or not. Each comes after
// those that it invokes.
func Routines(body []*Instr) (all []*Kernel) {
	var visit func(body []*Instr)
	visit = func(body []*Instr) {
		for in := range Walk(body) {
			if in.Op == OpInvoke && !slices.Contains(all, in.Func.Routine) {
				visit(in.Func.Routine.Body)
				all = append(all, in.Func.Routine)
			}
		}
	}
	visit(body)
	return all
}

// Contains reports whether f holds for an instruction in list, or nested in it.
//
//go:noinline
func Contains(list []*Instr, f func(*Instr) bool) bool {
	return !walk(list, func(in *Instr) bool { return !f(in) })
}

// Size counts the instructions in list, and those nested in it.
func Size(list []*Instr) int {
	n := 0
	for range Walk(list) {
		n++
	}
	return n
}

// Leaves reports whether list ends in an OpBreak or an OpReturn.
func Leaves(list []*Instr) bool {
	return len(list) > 0 && (list[len(list)-1].Op == OpBreak || list[len(list)-1].Op == OpReturn)
}

// IsExit reports whether in is a branch that only leaves if its condition holds.
//
//go:noinline
func (in *Instr) IsExit() bool { return in.Op == OpIf && Leaves(in.Body) && len(in.Else) == 0 }

// Has reports whether list, or one nested in it, has the operation.
//
//go:noinline
func Has(list []*Instr, op Op) bool {
	return Contains(list, func(in *Instr) bool { return in.Op == op })
}

// Rewrite rebuilds a list and the lists nested in it, innermost first. For each
// instruction f either returns it, to keep it, or builds something in its place
// and returns the value that replaces it, if any.
func Rewrite(list []*Instr, f func(b *Builder, in *Instr) *Instr) []*Instr {
	replaced := map[*Instr]*Instr{}
	var rewrite func(list []*Instr) []*Instr
	rewrite = func(list []*Instr) []*Instr {
		if len(list) == 0 {
			return nil
		}
		b := Builder{List: make([]*Instr, 0, len(list))}
		for _, in := range list {
			for i, a := range in.Args {
				if r := replaced[a]; r != nil {
					in.Args[i] = r
				}
			}
			if in.Op.HasBody() {
				in.Body, in.Else = rewrite(in.Body), rewrite(in.Else)
			}
			b.Pos = in.Pos
			if r := f(&b, in); r == in {
				b.Add(in)
			} else if r != nil {
				replaced[in] = r
			}
		}
		return b.List
	}
	return rewrite(list)
}
