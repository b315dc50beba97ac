package opt

import (
	"cmp"

	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// Clean removes from a body of the Stored form what only its translation from Go
// has put there: it keeps variables out of memory, and uses values where they are
// known. It learns nothing of ranges, so every check stays that is not constant.
func Clean(body []*ir.Instr) []*ir.Instr {
	k := &ir.Kernel{Body: body}
	for promote(k); ; {
		c := cleaner{replaced: map[*ir.Instr]*ir.Instr{}}
		k.Body = c.list(k.Body)
		if k.Body = dropUnused(k.Body); !promote(k) {
			return k.Body
		}
	}
}

type cleaner struct {
	values   analysis.Scoped[*ir.Var, *ir.Instr]
	replaced map[*ir.Instr]*ir.Instr
}

func (c *cleaner) list(list []*ir.Instr) []*ir.Instr {
	var b ir.Builder
	c.values.Enter()
	defer c.values.Leave()
	for _, in := range list {
		for i, a := range in.Args {
			in.Args[i] = cmp.Or(c.replaced[a], a)
		}
		if value := c.known(in); value != nil {
			c.replaced[in] = value
			continue
		}
		switch b.Pos = in.Pos; {
		case in.Op == ir.OpCheck && in.Args[0].Is(1):
			continue
		case in.Op == ir.OpGet:
			c.values.Set(in.Var, in)
		case in.Op == ir.OpSet:
			c.values.Set(in.Var, in.Args[0])
		case in.Op.IsAccess() && in.Mem == nil:
			if ref := in.Args[len(in.Args)-1]; ref.Op == ir.OpRef && ref.Mem != nil {
				b.Bind(in, ref.Mem)
			}
		case in.Op.HasBody():
			if in.Op == ir.OpLoop {
				c.forget(in)
			}
			in.Body, in.Else = c.list(in.Body), c.list(in.Else)
			c.forget(in)
		}
		if b.Add(in); ir.Leaves(b.List) {
			break
		}
	}
	return b.List
}

// known returns the value of an instruction that need not run, or nil.
func (c *cleaner) known(in *ir.Instr) *ir.Instr {
	switch {
	case in.Op == ir.OpGet:
		return c.values.Get(in.Var)
	case in.Op == ir.OpNe && in.Args[0].Op == ir.OpRef && in.Args[1].Op == ir.OpRef:
		return ir.ConstBool(in.Args[0].Mem != in.Args[1].Mem)
	case in.Op == ir.OpAdd && in.Args[0].Is(0):
		return in.Args[1]
	case in.Op.IsPure():
		return ir.Fold(in.Op, in.Type, in.Args)
	}
	return nil
}

// forget drops the values of the variables that a statement sets.
func (c *cleaner) forget(statement *ir.Instr) {
	for in := range ir.Walk([]*ir.Instr{statement}) {
		if in.Op == ir.OpSet {
			c.values.Set(in.Var, nil)
		}
	}
}
