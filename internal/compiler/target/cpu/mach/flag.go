package mach

// A Flag follows what the processor's carry flag holds, while a program is encoded.
type Flag struct {
	from Instr // the link that has set it
}

// IsLink reports whether op is a part of a chain of carries or borrows.
func (op Op) IsLink() bool { return op >= Sum && op <= Borrow }

// Subtracts reports whether a link belongs to a chain of borrows.
func (op Op) Subtracts() bool { return op >= Difference }

// GivesFlag reports whether the result of a link is its carry or borrow.
func (op Op) GivesFlag() bool { return op == Carry || op == Borrow }

// Step must be told of each instruction, in order. For a link it reports whether the flag already
// has the result, or else the operand c. An encoder must not change the flag in a Move, a Load or a Store.
func (f *Flag) Step(in *Instr) (hasResult, hasOperand bool) {
	last := f.from
	if in.Op.IsLink() {
		f.from = *in
	} else if in.Op != Move && in.Op != Load && in.Op != Store || in.To != 0 && in.To == last.To {
		f.from = Instr{}
	}
	if to, args := in.To, f.from.Args; to != 0 && (to == args[0] || to == args[1] || to == args[2]) {
		f.from.Args = [4]Reg{} // they are no longer what the flag came from
	}
	if !in.Op.IsLink() || !last.Op.IsLink() || in.Op.Subtracts() != last.Op.Subtracts() {
		return false, false
	}
	return in.Op.GivesFlag() && in.Args == last.Args, last.Op.GivesFlag() && in.Args[2] == last.To
}
