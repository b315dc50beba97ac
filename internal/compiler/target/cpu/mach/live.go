package mach

import "slices"

// A stretch is the points from one up to another. Instruction i reads at the
// point 2i, and writes at 2i+1.
type stretch struct{ from, to int32 }

// A life is the points at which a register holds something, in order.
type life []stretch

//go:noinline
func (a life) overlaps(b life) bool {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].to <= b[0].from:
			a = a[1:]
		case b[0].to <= a[0].from:
			b = b[1:]
		default:
			return true
		}
	}
	return false
}

func (a life) with(b life) life {
	all := make(life, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if b[0].from < a[0].from {
			a, b = b, a
		}
		all, a = append(all, a[0]), a[1:]
	}
	return append(append(all, a...), b...).joined()
}

// joined makes one of stretches that touch.
//
//go:noinline
func (a life) joined() life {
	out := a[:0]
	for _, s := range a {
		if n := len(out); n > 0 && out[n-1].to >= s.from {
			out[n-1].to = max(out[n-1].to, s.to)
		} else {
			out = append(out, s)
		}
	}
	return out
}

// A block is a run of instructions that is entered only at its start.
type block struct {
	from, to int32
	before   []int32 // the blocks that lead here
	out      []Reg   // what is live at its end
}

func (p *Program) blocks() []block {
	var all []block
	labelled, ended := make([]int32, p.Labels), true
	for i, in := range p.Code {
		if ended || in.Op == Label {
			all = append(all, block{from: int32(i)})
		}
		all[len(all)-1].to = int32(i + 1)
		if in.Op == Label {
			labelled[in.Imm] = int32(len(all) - 1)
		}
		ended = in.Op == Jump || in.Op == Branch || in.Op == Exit || in.Op == Next
	}
	for i := range all {
		last := p.Code[all[i].to-1]
		if last.Op == Jump || last.Op == Branch {
			to := &all[labelled[last.Imm]]
			to.before = append(to.before, int32(i))
		}
		if last.Op != Jump && last.Op != Exit && last.Op != Next && i+1 < len(all) {
			all[i+1].before = append(all[i+1].before, int32(i))
		}
	}
	return all
}

// lives returns the life of each register that has no place yet.
func (p *Program) lives() []life {
	blocks := p.blocks()
	p.findLiveOut(blocks)
	lives, until := make([]life, len(p.Places)), make([]int32, len(p.Places))
	var open []Reg
	for _, b := range slices.Backward(blocks) {
		open = append(open[:0], b.out...)
		for _, r := range open {
			until[r] = 2 * b.to
		}
		for i := b.to - 1; i >= b.from; i-- {
			in := &p.Code[i]
			if r := in.To; r != 0 {
				lives[r], until[r] = append(lives[r], stretch{2*i + 1, max(until[r], 2*i+2)}), 0
			}
			for _, r := range in.Args {
				if p.isOpen(r) && until[r] == 0 {
					until[r], open = 2*i+1, append(open, r)
				}
			}
		}
		for _, r := range open {
			if until[r] != 0 {
				lives[r], until[r] = append(lives[r], stretch{2 * b.from, until[r]}), 0
			}
		}
	}
	for r := range lives {
		slices.Reverse(lives[r])
		lives[r] = lives[r].joined()
	}
	return lives
}

func (p *Program) isOpen(r Reg) bool { return r != 0 && p.Places[r].Kind == Nowhere }

// findLiveOut follows each register back from its uses to where it is set.
func (p *Program) findLiveOut(blocks []block) {
	readIn, setIn := make([][]int32, len(p.Places)), make([][]int32, len(p.Places))
	endsIn := func(list []int32, b int32) bool { return len(list) > 0 && list[len(list)-1] == b }
	for i, b := range blocks {
		for _, in := range p.Code[b.from:b.to] {
			for _, r := range in.Args {
				if p.isOpen(r) && !endsIn(setIn[r], int32(i)) && !endsIn(readIn[r], int32(i)) {
					readIn[r] = append(readIn[r], int32(i))
				}
			}
			setIn[in.To] = append(setIn[in.To], int32(i))
		}
	}
	sets, reached := make([]Reg, len(blocks)), make([]Reg, len(blocks))
	for i, work := range readIn {
		r := Reg(i)
		for _, b := range setIn[r] {
			sets[b] = r
		}
		for j := 0; j < len(work); j++ {
			for _, b := range blocks[work[j]].before {
				if reached[b] != r {
					reached[b], blocks[b].out = r, append(blocks[b].out, r)
					if sets[b] != r {
						work = append(work, b)
					}
				}
			}
		}
	}
}
