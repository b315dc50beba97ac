package mach

// foldAddresses gives an access of one number the sum that makes its address, if few others need
// that. It reports whether it has changed any.
func (b *Builder) foldAddresses() (changed bool) {
	p := &b.p
	setters, uses, bases := p.onlySetters(), p.uses(), make([]int, len(p.Places))
	takesIndex := func(in *Instr) bool { return in.Op == Load || in.Op == Store || in.Op == LoadSplat }
	for i := range p.Code {
		if in := &p.Code[i]; takesIndex(in) {
			bases[in.Args[0]]++
		}
	}
	made := func(r Reg, op Op) *Instr {
		if in := setters[r]; in != nil && in.Op == op && in.Size == 8 && !b.changes[r] && !b.changes[in.Args[0]] && !b.changes[in.Args[1]] {
			return in
		}
		return nil
	}
	for i := range p.Code {
		in := &p.Code[i]
		sum := made(in.Args[0], Add)
		if !takesIndex(in) || sum == nil || bases[sum.To] > 2 || uses[sum.To] > bases[sum.To] || in.weight > sum.weight || !p.isOpen(sum.Args[1]) {
			continue
		}
		in.Args[0], in.Args[Index], changed = sum.Args[0], sum.Args[1], true
		if shift := made(sum.Args[1], Shl); shift != nil && p.isOpen(shift.Args[0]) {
			if by := p.Places[shift.Args[1]]; by.Kind == Constant && uint64(by.N) <= 3 {
				in.Args[Index], in.Scale = shift.Args[0], uint8(by.N)
			}
		}
	}
	return changed
}

// foldComparisons gives a Bits the comparison that only it needs. It reports whether it has changed any.
func (b *Builder) foldComparisons() (changed bool) {
	setters, uses := b.p.onlySetters(), b.p.uses()
	for i := range b.p.Code {
		in := &b.p.Code[i]
		if c := setters[in.Args[0]]; in.Op == Bits && c != nil && c.Op.compares() && c.Size == in.Size && uses[c.To] == 1 &&
			in.weight <= c.weight && !b.changes[c.To] && !b.changes[c.Args[0]] && !b.changes[c.Args[1]] {
			in.Args, in.Imm, changed = c.Args, int64(c.Op), true
		}
	}
	return changed
}

// onlySetters returns, for each register that just one instruction sets, that instruction.
//
//go:noinline
func (p *Program) onlySetters() []*Instr {
	setters, seen := make([]*Instr, len(p.Places)), make([]bool, len(p.Places))
	seen[0] = true
	for i := range p.Code {
		to := p.Code[i].To
		if setters[to] = nil; !seen[to] {
			setters[to], seen[to] = &p.Code[i], true
		}
	}
	return setters
}
