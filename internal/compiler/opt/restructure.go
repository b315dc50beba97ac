package opt

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// restructure turns the blocks that inlining leaves into plain branches, and
// short branches into selects.
func restructure(list []*ir.Instr) []*ir.Instr {
	breaks := map[*ir.Instr]int{}
	for in := range ir.Walk(list) {
		if in.Op == ir.OpBreak {
			breaks[in.Target]++
		}
	}
	return ir.Rewrite(list, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		if in.Op == ir.OpBlock && breaks[in] > 0 {
			in.Body = dropBreaks(in.Body, in, breaks)
		}
		switch {
		case in.Op == ir.OpBlock && breaks[in] == 0 && !ir.Leaves(in.Body):
			b.List = append(b.List, in.Body...)
			return nil
		case in.Op == ir.OpIf && cheap(in.Body) && cheap(in.Else):
			toSelects(b, in)
			return nil
		}
		return in
	})
}

// maxNested is how many early exits of one block may become nested branches. C
// compilers limit the depth, so a long switch stays flat.
const maxNested = 6

// dropBreaks removes breaks from a list whose end is also the end of block.
func dropBreaks(list []*ir.Instr, block *ir.Instr, breaks map[*ir.Instr]int) []*ir.Instr {
	exits := func(list []*ir.Instr) bool { return ir.Leaves(list) && list[len(list)-1].Target == block }
	if exits(list) {
		list = list[:len(list)-1]
		breaks[block]--
	}
	if i := slices.IndexFunc(list, func(in *ir.Instr) bool {
		return in.Op == ir.OpIf && len(in.Else) == 0 && exits(in.Body)
	}); i >= 0 && breaks[block] <= maxNested {
		list[i].Else, list = slim.Clone(list[i+1:]), list[:i+1]
	}
	if len(list) > 0 && list[len(list)-1].Op == ir.OpIf {
		last := list[len(list)-1]
		last.Body, last.Else = dropBreaks(last.Body, block, breaks), dropBreaks(last.Else, block, breaks)
	}
	return list
}

// cheap reports whether running an arm for nothing is safe, and costs less than a branch.
func cheap(arm []*ir.Instr) bool {
	return len(arm) <= 6 && !slices.ContainsFunc(arm, func(in *ir.Instr) bool {
		if in.Op == ir.OpGet || in.Op == ir.OpSet {
			return false
		}
		return !in.Op.IsPure() || in.Op.IsSlow()
	})
}

func toSelects(b *ir.Builder, branch *ir.Instr) {
	var vars []*ir.Var
	var values [2]map[*ir.Var]*ir.Instr
	for side, arm := range [][]*ir.Instr{branch.Body, branch.Else} {
		set := map[*ir.Var]*ir.Instr{}
		values[side] = set
		b.List = append(b.List, ir.Rewrite(arm, func(_ *ir.Builder, in *ir.Instr) *ir.Instr {
			switch {
			case in.Op == ir.OpSet:
				if set[in.Var] = in.Args[0]; !slices.Contains(vars, in.Var) {
					vars = append(vars, in.Var)
				}
				return nil
			case in.Op == ir.OpGet && set[in.Var] != nil:
				return set[in.Var]
			}
			return in
		})...)
	}
	for _, v := range vars {
		for _, set := range values {
			if set[v] == nil {
				set[v] = b.Get(v)
			}
		}
		b.Set(v, b.Op(ir.OpSelect, branch.Args[0], values[0][v], values[1][v]))
	}
}
