package ir

import "slices"

// Clone returns a copy of k with instructions and variables of its own.
func (k *Kernel) Clone() *Kernel {
	c := *k
	c.Body = CloneList(k.Body)
	vars := map[*Var]*Var{}
	for in := range Walk(c.Body) {
		if v := in.Var; v != nil {
			if vars[v] == nil {
				vars[v] = new(*v)
			}
			in.Var = vars[v]
		}
	}
	return &c
}

// CloneList copies a list. The copy has the same variables.
//
//go:noinline
func CloneList(list []*Instr) []*Instr { return cloneList(list, make(map[*Instr]*Instr, Size(list))) }

// Copy copies an instruction, with all that it holds. The copy uses what copies has
// in the place of each operand that is there, and is itself added to it.
//
//go:noinline
func (in *Instr) Copy(copies map[*Instr]*Instr) *Instr { return cloneList([]*Instr{in}, copies)[0] }

func cloneList(list []*Instr, copies map[*Instr]*Instr) []*Instr {
	out := slices.Grow([]*Instr(nil), len(list))
	instrs := make([]Instr, len(list))
	for i, in := range list {
		c := &instrs[i]
		*c, copies[in] = *in, c
		c.Args = make([]*Instr, len(in.Args))
		for i, a := range in.Args {
			if c.Args[i] = copies[a]; c.Args[i] == nil {
				c.Args[i] = a
			}
		}
		if t := copies[in.Target]; t != nil {
			c.Target = t
		}
		if c.Body, c.Else = nil, nil; len(in.Body)+len(in.Else) > 0 {
			c.Body, c.Else = cloneList(in.Body, copies), cloneList(in.Else, copies)
		}
		out = append(out, c)
	}
	return out
}
