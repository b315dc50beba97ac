package opt

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
)

type loopVar struct {
	loop *ir.Instr
	v    *ir.Var
}

// A trend is what one round has proved about a variable at the end of a loop's
// body. The next round uses it at the start.
type trend struct {
	analysis.Span
	rises, falls bool // it is never less, or never more, than at the start
}

func (s *simplifier) loop(in *ir.Instr) {
	j := s.open(in)
	entry := map[*ir.Var]*ir.Instr{}
	for _, v := range j.vars {
		entry[v] = s.values.Get(v)
	}
	in.Body = s.nested(func() {
		starts := make([]*ir.Instr, len(j.vars))
		for i, v := range j.vars {
			if s.values.Set(v, nil); v.Type.IsInt() {
				starts[i] = s.startOfLoop(loopVar{in, v}, entry[v])
			}
		}
		s.list(in.Body)
		for i, v := range j.vars {
			if end := s.values.Get(v); starts[i] != nil && end != nil && !s.dead {
				s.loops[loopVar{in, v}] = trend{s.Span(end), s.Less(starts[i], end, false), s.Less(end, starts[i], false)}
			}
		}
	})
	if j.forget(in); s.unrolling.room > 0 {
		s.unroll(in, entry)
	}
	s.close(in, j)
}

func (s *simplifier) startOfLoop(lv loopVar, entry *ir.Instr) *ir.Instr {
	start, r := &ir.Instr{Op: ir.OpGet, Type: lv.v.Type, Var: lv.v}, analysis.Whole(lv.v.Type)
	if t, ok := s.loops[lv]; ok && entry != nil {
		first := s.Span(entry)
		r = first.Union(t.Span)
		if t.rises {
			r.Lo = first.Lo
		}
		if t.falls {
			r.Hi = first.Hi
			s.AtMost(start, entry)
		}
	}
	s.values.Set(lv.v, s.define(start, r))
	return start
}

// An unrolling limits how far loops are unrolled, in instructions afterwards.
type unrolling struct {
	loop    int // for one loop
	private int // for one that indexes private memory, which may then become registers
	shared  int // for one that indexes shared memory, whose accesses may then be joined
	room    int // for all loops together
}

// maxTrips is the most trips of a loop that is unrolled.
const maxTrips = 80

// unroll turns a loop of a few trips into a block of copies of its body.
func (s *simplifier) unroll(loop *ir.Instr, entry map[*ir.Var]*ir.Instr) {
	u, size := s.unrolling, max(1, ir.Size(loop.Body))
	trips, indexed := analysis.Trips(loop, entry, min(maxTrips, max(u.loop, u.private, u.shared)/size))
	if trips == 0 {
		return
	}
	limit := u.loop
	if slices.ContainsFunc(indexed, func(m *ir.Memory) bool { return s.inMemory[m] }) {
		limit /= 4
	} else if slices.ContainsFunc(indexed, func(m *ir.Memory) bool { return m.Space == ir.Private }) {
		limit = u.private
	} else if len(indexed) > 0 && !ir.Contains(loop.Body, func(in *ir.Instr) bool { return in.Op == ir.OpLoop || in.Op.IsCollective() }) {
		limit = max(limit, u.shared)
	}
	growth := (trips - 1) * size
	if growth > min(limit, u.room) {
		return
	}
	s.unrolling.room -= growth
	// Copies take the place of its values, so the statements around it would not find those that its breaks have offered.
	left := map[*ir.Instr]bool{loop: true}
	for in := range ir.Walk(loop.Body) {
		if left[in] = true; in.Op == ir.OpBreak && !left[in.Target] {
			left[in.Target] = true
			s.joins[in.Target].forget(loop)
		}
	}
	body := loop.Body
	loop.Op, loop.Body, s.unrolled = ir.OpBlock, nil, true
	for range trips {
		loop.Body = append(loop.Body, ir.CloneList(body)...)
	}
}
