package mach

import (
	"math"
	"slices"
	"sort"
)

// An arm is the label for one value of a register. The code has no jump through a
// table, because some systems turn off the processor's prediction of those.
type arm struct {
	value Reg // a constant, not negative
	label int64
}

//go:noinline
func (p *Program) add(at Place) Reg {
	p.Places = append(p.Places, at)
	return Reg(len(p.Places) - 1)
}

func (p *Program) newLabel() int64 {
	p.Labels++
	return int64(p.Labels - 1)
}

// search appends a binary search among some arms, which are in order, for a value of x from lo up to hi.
func (p *Program) search(code []Instr, size uint8, x Reg, arms []arm, lo, hi, otherwise int64) []Instr {
	a := arms[len(arms)/2]
	branch := Instr{Op: Branch, Size: size, Cond: Eq, Args: [4]Reg{x, a.value}, Imm: a.label}
	switch {
	case len(arms) == 1 && hi-lo == 1:
		return push(code, Of(Jump, 0, a.label))
	case len(arms) == 1:
		return push(code, branch, Of(Jump, 0, otherwise))
	}
	middle := p.Places[a.value].N
	branch.Cond, branch.Imm = GeU, p.newLabel()
	code = p.search(push(code, branch), size, x, arms[:len(arms)/2], lo, middle, otherwise)
	return p.search(push(code, Of(Label, 0, branch.Imm)), size, x, arms[len(arms)/2:], middle, hi, otherwise)
}

// joinRounds makes each Round note its number, and each Next look for the one that it follows.
func (p *Program) joinRounds(code []Instr) (out []Instr) {
	if !slices.ContainsFunc(code, func(in Instr) bool { return in.Op == Next }) {
		return code
	}
	var rounds []arm
	find := p.newLabel()
	for _, in := range code {
		switch out = push(out, in); in.Op {
		case Round:
			a := arm{p.add(Place{Kind: Constant, N: int64(len(rounds))}), p.newLabel()}
			out, rounds = push(out, Of(Store, 8, roundAt, Context, a.value), Of(Label, 0, a.label)), append(rounds, a)
		case Next:
			out = push(out, Of(Jump, 0, find))
		}
	}
	return p.search(push(out, Of(Label, 0, find)), 8, p.add(Place{Kind: InContext, N: roundAt}), rounds, 0, int64(len(rounds)), find)
}

// fewestCases is the length from which a search is faster than a chain of comparisons, which is mispredicted at most once.
const fewestCases = 8

// searchChains puts a search ahead of each chain of branches that compare one register with constants, as a switch does.
func (p *Program) searchChains(code []Instr) (out []Instr) {
	at := p.labelled(code)
	after := map[int]int64{} // the label to put after a branch
	for i, in := range code {
		var chain []int
		for j := i; after[j] == 0 && code[j].Op == Branch && code[j].Cond == Ne && code[j].Size == in.Size; j = at[code[j].Imm] + 1 {
			x, c := p.Places[code[j].Args[0]], p.Places[code[j].Args[1]]
			if x != p.Places[in.Args[0]] || c.Kind != Constant || c.N>>31 != 0 || at[code[j].Imm] < j {
				break
			}
			chain = append(chain, j)
		}
		if len(chain) >= fewestCases {
			var arms []arm
			for _, j := range chain {
				value := code[j].Args[1]
				if after[j] = p.newLabel(); !slices.ContainsFunc(arms, func(a arm) bool { return a.value == value }) {
					arms = append(arms, arm{value, after[j]})
				}
			}
			sort.SliceStable(arms, func(i, j int) bool { return p.Places[arms[i].value].N < p.Places[arms[j].value].N })
			out = p.search(out, in.Size, in.Args[0], arms, 0, math.MaxInt64, code[chain[len(chain)-1]].Imm)
		}
		if out = push(out, in); after[i] != 0 { // the branch stays, for code that enters the chain there
			out = push(out, Of(Label, 0, after[i]))
		}
	}
	return out
}
