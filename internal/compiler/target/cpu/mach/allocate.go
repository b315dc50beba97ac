package mach

import (
	"cmp"
	"slices"
	"sort"
)

// A web is registers that moves join, and that share one place throughout.
type web struct {
	life
	same        *web // that it has become a part of
	sets        life // the points at which it is given a new value
	copied      bool // an earlier move reads it
	vector      bool
	waits       bool    // it is live across a Round
	weight, top float32 // of all its uses, and of the most frequent
	place       Place
}

func (w *web) root() *web {
	for w.same != nil {
		w = w.same
	}
	return w
}

// worth is what a processor's register gains from holding the web.
func (w *web) worth() float32 {
	var length int32
	for _, s := range w.life {
		length += s.to - s.from
	}
	return w.weight / float32(length+16)
}

// allocate gives the processor's registers to the webs that are worth most, and
// memory to the rest. An encoder has registers of its own with which to reach that.
func allocate(p *Program, m *Machine) {
	webs := p.webs()
	type ranked struct {
		*web
		worth float32
	}
	var order []ranked
	for i := range webs {
		if w := &webs[i]; w.same == nil && len(w.life) > 0 {
			order = append(order, ranked{w, w.worth()})
		}
	}
	sort.SliceStable(order, func(i, j int) bool { return cmp.Less(order[j].worth, order[i].worth) })
	free := map[bool][]int64{false: m.Scalars, true: m.Vectors}
	size := map[bool]int{false: 8, true: m.VectorSize}
	busy := map[Place]points{}
	var spilled []*web
	for _, w := range order {
		if w.waits {
			w.place = Place{InFrame, w.vector, int64(reserve(&p.FrameSize, size[w.vector]))}
			continue
		}
		for _, n := range free[w.vector] {
			place := Place{InRegister, w.vector, n}
			if busy[place] == nil {
				busy[place] = make(points, len(p.Code)/32+1)
			}
			if busy[place].claim(w.life) {
				w.place = place
				break
			}
		}
		if w.place.Kind == Nowhere {
			spilled = append(spilled, w.web)
		}
	}
	slices.SortStableFunc(spilled, func(a, b *web) int { return cmp.Compare(a.life[0].from, b.life[0].from) })
	var slots []*web // the latest in each
	for _, w := range spilled {
		i := slices.IndexFunc(slots, func(s *web) bool { return s.vector == w.vector && s.life[len(s.life)-1].to <= w.life[0].from })
		if i < 0 {
			w.place, slots = Place{InContext, w.vector, int64(reserve(&p.ContextSize, size[w.vector]))}, append(slots, w)
		} else {
			w.place, slots[i] = slots[i].place, w
		}
	}
	var fixed []Reg
	for r := range webs {
		if at := p.Places[r]; p.isOpen(Reg(r)) {
			p.Places[r] = webs[r].root().place
		} else if at.Kind == InContext || at.Kind == Constant && at.N>>32 != 0 && at.N>>31 != -1 {
			fixed = append(fixed, Reg(r))
		}
	}
	sort.SliceStable(fixed, func(i, j int) bool { return webs[fixed[i]].weight > webs[fixed[j]].weight })
	for _, vector := range []bool{false, true} {
		p.pin(fixed, webs, vector, slices.DeleteFunc(slices.Clone(free[vector]), func(n int64) bool { return busy[Place{InRegister, vector, n}] != nil }))
	}
}

// pin loads the most used of some constants and words of the context, at the start, into registers that nothing else needs.
func (p *Program) pin(fixed []Reg, webs []web, vector bool, spare []int64) {
	for _, r := range fixed {
		if from := p.Places[r]; from.Vector == vector && len(spare) > 0 && webs[r].weight > 1 {
			p.Places[r], spare = Place{InRegister, vector, spare[0]}, spare[1:]
			p.Code = push([]Instr{{Op: Move, Size: 8, To: r, Args: [4]Reg{p.add(from)}}}, p.Code...)
		}
	}
}

// webs returns a web for each register, joined where a move then does nothing.
func (p *Program) webs() []web {
	webs := make([]web, len(p.Places))
	var moves []*Instr
	var rounds life
	for i := range p.Code {
		in := &p.Code[i]
		for _, r := range [...]Reg{in.To, in.Args[0], in.Args[1], in.Args[2], in.Args[3]} {
			webs[r].weight, webs[r].top = webs[r].weight+in.weight, max(webs[r].top, in.weight)
		}
		if in.To != 0 {
			webs[in.To].sets = append(webs[in.To].sets, stretch{int32(2*i + 1), int32(2*i + 2)})
		}
		if in.Op == Move && p.isOpen(in.Args[0]) {
			moves = append(moves, in)
		} else if in.Op == Round {
			rounds = append(rounds, stretch{int32(2 * i), int32(2*i + 1)})
		}
	}
	for r, l := range p.lives() {
		webs[r].life, webs[r].vector, webs[r].waits = l, p.Places[r].Vector, l.overlaps(rounds)
	}
	// A copy may share the place of its original, unless that changes meanwhile.
	setters := p.onlySetters()
	for _, in := range moves {
		if copied, original := &webs[in.To], webs[in.Args[0]].root(); setters[in.To] == in && !copied.copied && !copied.overlaps(original.sets) && join(original, copied, in) {
			copied.sets = original.sets
		}
		webs[in.Args[0]].copied = true
	}
	slices.SortStableFunc(moves, func(a, b *Instr) int { return cmp.Compare(b.weight, a.weight) })
	for _, in := range moves {
		if a, b := webs[in.To].root(), webs[in.Args[0]].root(); a != b && !a.overlaps(b.life) {
			join(a, b, in)
		}
	}
	return webs
}

// join makes one of the webs on the two sides of a move. What a loop works on stays out of the frame.
func join(a, b *web, move *Instr) bool {
	if b.waits {
		a, b = b, a
	}
	if a == b || a.waits && !b.waits && b.top > 2*move.weight {
		return false
	}
	a.life, a.weight, a.top, b.same = a.with(b.life), a.weight+b.weight-2*move.weight, max(a.top, b.top), a
	return true
}

// points is a set of points.
type points []uint64

// claim adds a life, unless the set has a part of it.
func (set points) claim(l life) bool {
	for _, adding := range []bool{false, true} {
		for _, s := range l {
			for at := s.from; at < s.to; at = at&^63 + 64 {
				mask := ^uint64(0) >> (64 - min(s.to-at, 64)) << (at & 63)
				if adding {
					set[at/64] |= mask
				} else if set[at/64]&mask != 0 {
					return false
				}
			}
		}
	}
	return true
}
