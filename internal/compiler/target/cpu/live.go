package cpu

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// A varSet has a bit for each variable. Nil is empty, and no operation changes its operands.
type varSet []uint64

//go:noinline
func (s varSet) union(t varSet) varSet {
	if len(s) < len(t) {
		s, t = t, s
	}
	s = slices.Clone(s)
	for i, word := range t {
		s[i] |= word
	}
	return s
}

// A liveness knows which variables an item may yet read, round each statement with a body.
type liveness struct {
	vars  []*ir.Var
	index map[*ir.Var]int

	before, after map[*ir.Instr]varSet
	otherwise     map[*ir.Instr]varSet // at the start of an Else
	changed       bool
}

func findLiveness(body []*ir.Instr) *liveness {
	l := &liveness{
		vars: ir.Vars(body), index: map[*ir.Var]int{}, changed: true,
		before: map[*ir.Instr]varSet{}, after: map[*ir.Instr]varSet{}, otherwise: map[*ir.Instr]varSet{},
	}
	for i, v := range l.vars {
		l.index[v] = i
	}
	for l.changed {
		l.changed = false
		l.list(body, nil)
	}
	return l
}

//go:noinline
func (l *liveness) has(s varSet, v *ir.Var) bool {
	i := l.index[v]
	return i/64 < len(s) && s[i/64]>>(i%64)&1 != 0
}

func (l *liveness) list(list []*ir.Instr, after varSet) varSet {
	own := func(s varSet) varSet { return make(varSet, len(l.vars)/64+1).union(s) }
	live := own(after)
	for _, in := range slices.Backward(list) {
		switch i := l.index[in.Var]; in.Op {
		case ir.OpGet:
			live[i/64] |= 1 << (i % 64)
		case ir.OpSet:
			live[i/64] &^= 1 << (i % 64)
		case ir.OpBreak:
			live = own(l.after[in.Target])
		case ir.OpIf, ir.OpBlock, ir.OpLoop:
			l.after[in] = live
			if in.Op == ir.OpLoop {
				live = l.list(in.Body, l.before[in])
				l.changed = l.changed || !slices.Equal(live, l.before[in])
			} else if live = l.list(in.Body, live); in.Op == ir.OpIf {
				l.otherwise[in] = l.list(in.Else, l.after[in])
				live = live.union(l.otherwise[in])
			}
			l.before[in] = own(live)
		}
	}
	return live
}
