package lower

import (
	"cmp"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// maxMerged bounds the checks and stores behind one branch.
const maxMerged = 32

// branchOut turns the checks of a list into branches that set the site and leave
// the block. Checks that are next to each other, or have only stores between
// them, share a branch.
func (c *checker) branchOut(list []*ir.Instr, block *ir.Instr) []*ir.Instr {
	var b ir.Builder
	var held []*ir.Instr
	release := func() {
		c.merge(&b, held, block)
		held = nil
	}
	for _, in := range list {
		in.Body, in.Else = c.branchOut(in.Body, block), c.branchOut(in.Else, block)
		if len(held) == maxMerged {
			release()
		}
		switch {
		case isCheck(in), len(held) > 0 && isStore(in):
			held = append(held, in)
			continue
		case !harmless(in), in.Op == ir.OpSet && ir.Contains(held, func(x *ir.Instr) bool { return x.Var == in.Var }):
			release()
		}
		b.Add(in)
	}
	release()
	return b.List
}

// isStore recognises a store to a buffer, also in a short branch that does no more than find its value.
func isStore(in *ir.Instr) bool {
	if in.Op != ir.OpIf {
		return in.Op == ir.OpStore && in.Mem.Space == ir.Global
	}
	last := len(in.Body) - 1
	return len(in.Else) == 0 && last >= 0 && last < maxMerged && isStore(in.Body[last]) &&
		!slices.ContainsFunc(in.Body[:last], func(x *ir.Instr) bool {
			return !x.Op.IsPure() && x.Op != ir.OpGet && (x.Op != ir.OpLoad || !x.Touches(ir.Shared))
		})
}

// merge appends one test of all the checks, and then the stores. If it fails,
// a slow path goes through both in order, up to the check that is to blame.
func (c *checker) merge(b *ir.Builder, held []*ir.Instr, block *ir.Instr) {
	if len(held) == 0 {
		return
	}
	b.Pos = held[0].Pos
	all := ir.ConstBool(true)
	for _, in := range held {
		if isCheck(in) && !c.isImplied(in, held) {
			all = b.Op(ir.OpAnd, all, in.Args[0])
		}
	}
	b.If(b.Op(ir.OpNot, all), func() {
		var steps []*ir.Instr
		last := 0
		for _, in := range held {
			if isCheck(in) {
				in = &ir.Instr{Op: ir.OpCheck, Imm: in.Imm, Args: []*ir.Instr{again(b, in.Args[0])}}
			}
			if n := len(steps) - 1; n >= 0 && isCheck(in) && isCheck(steps[n]) && in.Imm == steps[n].Imm {
				steps[n].Args[0] = b.Op(ir.OpAnd, steps[n].Args[0], in.Args[0])
			} else if steps = append(steps, in); isCheck(in) {
				last = n + 1
			}
		}
		// Going up, each check that failed takes the blame from those below it.
		site := ir.Const(ir.I32, steps[last].Imm+1)
		for _, in := range slices.Backward(steps[:last]) {
			if isCheck(in) {
				site = b.Op(ir.OpSelect, in.Args[0], site, ir.Const(ir.I32, in.Imm+1))
			}
		}
		passed := ir.ConstBool(true)
		for _, in := range steps[:last] {
			if isCheck(in) {
				passed = b.Op(ir.OpAnd, passed, in.Args[0])
			} else {
				b.If(passed, func() { b.Add(in.Copy(map[*ir.Instr]*ir.Instr{})) }, nil)
			}
		}
		b.Set(c.site, site)
		b.Break(block)
	}, nil)
	b.List = append(b.List, slim.DeleteFunc(held, isCheck)...)
}

// A bounded is a test that an index plus a constant is below a length.
type bounded struct {
	of   [2]*ir.Instr // the index and the length
	plus int64
}

func asBounded(cond *ir.Instr) (test bounded, ok bool) {
	if cond.Op != ir.OpLtU {
		return test, false
	}
	if test.of = [2]*ir.Instr(cond.Args); test.of[0].Op == ir.OpAdd && test.of[0].Args[1].IsConst() {
		test.of[0], test.plus = test.of[0].Args[0], test.of[0].Args[1].Int()
	}
	return test, test.plus > -1<<20 && test.plus < 1<<20
}

// findBounded returns the checks against a length that is not negative, as a
// narrowed one is not in an ordinary launch.
func findBounded(body []*ir.Instr, ordinary bool) map[*ir.Instr]bounded {
	all := map[*ir.Instr]bounded{}
	for in := range ir.Walk(body) {
		if !isCheck(in) {
			continue
		}
		test, ok := asBounded(in.Args[0])
		if length := test.of[1]; ok && (length.Op == ir.OpLen || ordinary && length.Op == ir.OpNarrow && length.Args[0].Op == ir.OpLen) {
			all[in] = test
		}
	}
	return all
}

// isImplied reports whether a check's index lies between those of two others in a list.
func (c *checker) isImplied(check *ir.Instr, list []*ir.Instr) bool {
	test, ok := c.bounded[check]
	beyond := func(side int) bool {
		return slices.ContainsFunc(list, func(in *ir.Instr) bool {
			other := c.bounded[in]
			return other.of == test.of && cmp.Compare(other.plus, test.plus) == side
		})
	}
	return ok && beyond(-1) && beyond(1)
}

// again appends a test of an index once more, so that only the slow path may have it.
func again(b *ir.Builder, cond *ir.Instr) *ir.Instr {
	test, ok := asBounded(cond)
	if !ok {
		return cond
	}
	return b.Op(ir.OpLtU, b.With(ir.OpAdd, test.of[0], test.plus), test.of[1])
}
