package opt

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// dropUnused returns just the instructions of a body that make a difference: those
// with an effect that something can see, and all that they use.
func dropUnused(body []*ir.Instr) []*ir.Instr {
	s := liveness{index: map[*ir.Var]int{}, loaded: map[*ir.Memory]bool{}, after: map[*ir.Instr]varSet{}}
	for in := range ir.Walk(body) {
		if in.Mark = false; in.Var != nil {
			if _, ok := s.index[in.Var]; !ok {
				s.index[in.Var] = len(s.index)
			}
		}
		if in.Mem != nil && in.Op != ir.OpStore {
			s.loaded[in.Mem] = true
		}
		for m := range in.Lends {
			s.loaded[m] = true
		}
	}
	s.list(body, make(varSet, (len(s.index)+63)/64))
	return keepMarked(body)
}

//go:noinline
func keepMarked(list []*ir.Instr) []*ir.Instr {
	return slim.DeleteFunc(list, func(in *ir.Instr) bool {
		if in.Op.HasBody() {
			in.Body, in.Else = keepMarked(in.Body), keepMarked(in.Else)
		}
		return !in.Mark
	})
}

// A liveness goes from bottom to top with the set of variables that may yet be read.
type liveness struct {
	index  map[*ir.Var]int
	loaded map[*ir.Memory]bool
	after  map[*ir.Instr]varSet // the set after each block and loop around here
}

type varSet []uint64

func (s varSet) add(i int) { s[i/64] |= 1 << (i % 64) }

// take removes i, and reports whether it was there.
func (s varSet) take(i int) bool {
	old := s[i/64]
	s[i/64] &^= 1 << (i % 64)
	return old != s[i/64]
}

func (s varSet) addAll(t varSet) {
	for i, word := range t {
		s[i] |= word
	}
}

// list marks what is needed in a list, and reports whether there is any.
func (s *liveness) list(list []*ir.Instr, live varSet) (some bool) {
	for _, in := range slices.Backward(list) {
		if !s.needs(in, live) {
			continue
		}
		some, in.Mark = true, true
		for _, a := range in.Args {
			if !a.IsConst() {
				a.Mark = true
			}
		}
	}
	return some
}

func (s *liveness) needs(in *ir.Instr, live varSet) bool {
	switch in.Op {
	case ir.OpGet:
		if !in.Mark {
			return false
		}
		live.add(s.index[in.Var])
	case ir.OpSet:
		return live.take(s.index[in.Var])
	case ir.OpStore:
		return !in.Touches(ir.Private) || s.loaded[in.Mem] || in.Mem.Borrowed
	case ir.OpIf:
		other := slices.Clone(live)
		then, otherwise := s.list(in.Body, live), s.list(in.Else, other)
		live.addAll(other)
		return then || otherwise
	case ir.OpBlock, ir.OpLoop:
		s.after[in] = slices.Clone(live)
		if in.Op == ir.OpLoop {
			s.liveAtStart(in, live)
		}
		s.list(in.Body, live)
		delete(s.after, in)
	case ir.OpBreak:
		copy(live, s.after[in.Target])
	case ir.OpReturn:
		clear(live)
	default:
		return !in.Op.IsPure() && in.Op != ir.OpLoad && in.Op != ir.OpResult || in.Mark
	}
	return true
}

// liveAtStart adds every variable that may be read after a loop starts again.
func (s *liveness) liveAtStart(loop *ir.Instr, live varSet) {
	for in := range ir.Walk(loop.Body) {
		for _, a := range in.Args {
			if a.Op == ir.OpGet {
				live.add(s.index[a.Var])
			}
		}
		if in.Op == ir.OpBreak {
			live.addAll(s.after[in.Target])
		}
	}
}
