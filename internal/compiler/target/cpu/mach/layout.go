package mach

import "slices"

// layOut moves the rare code to the end, and leaves no jump that is not needed.
func (p *Program) layOut() {
	code := make([]Instr, 0, len(p.Code))
	for _, cold := range []bool{false, true} {
		for _, in := range p.Code {
			if in.cold == cold && in.Op != Undef && (in.Op != Move || p.Places[in.To] != p.Places[in.Args[0]]) {
				code = push(code, in)
			}
		}
	}
	code = p.joinRounds(code)
	code = p.searchChains(shortenJumps(code, p.threadJumps(code)))
	code = p.rotateLoops(shortenJumps(code, p.threadJumps(code)))
	p.Code = shortenJumps(code, p.threadJumps(code))
}

// labelled returns the index of each label.
//
//go:noinline
func (p *Program) labelled(code []Instr) []int {
	at := make([]int, p.Labels)
	for i, in := range code {
		if in.Op == Label {
			at[in.Imm] = i
		}
	}
	return at
}

// rotateLoops puts a copy of the Branch that starts a loop in place of the Jump back to it. A Jump after a Tick costs nothing.
func (p *Program) rotateLoops(code []Instr) (out []Instr) {
	at, first := p.labelled(code), int64(p.Labels)
	p.Labels *= 2 // each gets a twin, which lies after its Branch
	for i := range code {
		in := &code[i]
		if in.Op == Jump && !in.cold && at[in.Imm] < i && code[i-1].Op != Tick && code[at[in.Imm]+1].Op == Branch {
			stay := code[at[in.Imm]+1]
			stay.Cond, stay.Imm, in.Imm = stay.Cond.Not(), first+in.Imm, stay.Imm
			out = push(out, stay)
		}
		if out = push(out, *in); in.Op == Branch && i > 0 && code[i-1].Op == Label {
			out = push(out, Of(Label, 0, first+code[i-1].Imm))
		}
	}
	return out
}

//go:noinline
func push(code []Instr, more ...Instr) []Instr { return append(code, more...) }

func (op Op) jumps() bool { return op == Jump || op == Branch }

// threadJumps leads each jump past the jumps at its label, and reports which labels are then used.
func (p *Program) threadJumps(code []Instr) (used []bool) {
	onward, next := make([]int64, p.Labels), int64(-1)
	for _, in := range slices.Backward(code) {
		switch in.Op {
		case Label:
			if next < 0 {
				next = in.Imm
			}
			onward[in.Imm] = next
		case Jump:
			next = in.Imm
		default:
			next = -1
		}
	}
	used = make([]bool, p.Labels)
	for i := range code {
		if in := &code[i]; in.Op.jumps() {
			for range 4 {
				in.Imm = onward[in.Imm]
			}
			used[in.Imm] = true
		}
	}
	return used
}

// shortenJumps drops the code that nothing reaches, a jump to the next instruction, and a branch round a jump.
func shortenJumps(code []Instr, used []bool) []Instr {
	out, reached := code[:0], true
	for _, in := range code {
		if in.Op == Label && !used[in.Imm] || in.Op != Label && !reached {
			continue
		}
		goesHere := func(back int) bool {
			return len(out) >= back && out[len(out)-back].Op.jumps() && out[len(out)-back].Imm == in.Imm
		}
		for in.Op == Label && goesHere(1) {
			out = out[:len(out)-1]
		}
		if n := len(out); in.Op == Label && goesHere(2) && out[n-2].Op == Branch && out[n-1].Op == Jump {
			out[n-2].Cond, out[n-2].Imm = out[n-2].Cond.Not(), out[n-1].Imm
			out = out[:n-1]
		}
		out, reached = push(out, in), in.Op != Jump && in.Op != Exit
	}
	return out
}
