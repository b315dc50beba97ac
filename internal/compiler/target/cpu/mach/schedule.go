package mach

import (
	"slices"
	"sort"
)

// schedule reorders each run of computations that holds more vectors at once than the processor
// has. The emitter takes all the vectors of a gang a step at a time, which hides
// latency. Such a run does better to finish one result before it starts the next.
func (b *Builder) schedule() {
	p := &b.p
	setters, uses := p.onlySetters(), p.uses()
	for code := p.Code; len(code) > 0; {
		n := slices.IndexFunc(code, func(in Instr) bool { return in.Op.hasEffect() || b.changes[in.To] || setters[in.To] == nil })
		if n < 0 {
			n = len(code)
		}
		if run, room := code[:n], len(b.machine.Vectors); n > 2*room {
			if held := p.mostHeld(run, uses); held > room {
				if other := byResults(run); 4*p.mostHeld(other, uses) <= 3*held {
					copy(run, other)
				}
			}
		}
		code = code[min(n+1, len(code)):]
	}
}

// uses counts those of each register.
//
//go:noinline
func (p *Program) uses() []int {
	uses := make([]int, len(p.Places))
	for i := range p.Code {
		for _, r := range p.Code[i].Args {
			uses[r]++
		}
	}
	return uses
}

// mostHeld returns the most vectors of its own making that a run holds at once.
//
//go:noinline
func (p *Program) mostHeld(run []Instr, uses []int) (most int) {
	left := map[Reg]int{}
	for _, in := range run {
		for _, r := range in.Args {
			if left[r] > 1 {
				left[r]--
			} else {
				delete(left, r)
			}
		}
		if p.Places[in.To].Vector {
			left[in.To] = uses[in.To]
		}
		most = max(most, len(left))
	}
	return most
}

// byResults puts each instruction with the first that needs it of the results which only later code uses.
func byResults(run []Instr) []Instr {
	first := map[Reg]int{}
	for i, in := range slices.Backward(run) {
		if _, used := first[in.To]; !used {
			first[in.To] = i
		}
		for _, r := range in.Args {
			if at, used := first[r]; !used || first[in.To] < at {
				first[r] = first[in.To]
			}
		}
	}
	other := push(nil, run...)
	sort.SliceStable(other, func(i, j int) bool { return first[other[i].To] < first[other[j].To] })
	return other
}
