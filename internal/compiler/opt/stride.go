package opt

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

const (
	maxStrided  = 200 // instructions in a loop that takes strides
	maxInFlight = 8   // loads that a stride starts together, unless it has the fewest trips

	maxStep = 1 << 26 // of a counter, so that an ordinary one fits 32 bits in each trip of a stride
)

// A Stride is a loop that now makes several trips at once.
type Stride struct {
	Pos          *ir.Pos
	Trips, Loads int       // the loads of one trip are those that start ahead of the first
	Checks       []*ir.Pos // of those that are made ahead too
}

// Strides puts a second loop ahead of each short one that has checks or loads. That
// makes several trips at once, for as long as it foresees that none of them leaves or
// fails a check. Their loads start together, so that the memory has enough to do.
// The first loop makes the trips that are left. The kernel grows by at most room.
func Strides(k *ir.Kernel, room int) (all []Stride) {
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		if in.Op != ir.OpLoop || ir.Size(in.Body) > maxStrided {
			return in
		}
		if s := newStrider(k, in); s != nil && s.trips*ir.Size(s.body) <= room {
			room -= s.trips * ir.Size(s.body)
			stride := Stride{Pos: in.Pos, Trips: s.trips, Loads: len(s.loads)}
			for x := range ir.Walk(s.body) {
				if x.Op == ir.OpCheck && s.foresees(x.Args[0]) {
					stride.Checks = append(stride.Checks, x.Pos)
				}
			}
			b.List, all = append(b.List, s.build()...), append(all, stride)
		}
		return in
	})
	return all
}

type strider struct {
	*forecast
	body     []*ir.Instr // of a copy of the loop, with checks in the place of its exits
	counters []counter
	loads    []*ir.Instr // those that can start early
	steady   []*ir.Instr // the loads that give the same in each trip, such as the end of a row
	trips    int
}

// A counter is a variable to which each trip adds the same.
type counter struct{ get, set, step *ir.Instr }

func newStrider(k *ir.Kernel, loop *ir.Instr) *strider {
	var b ir.Builder
	var exits []*ir.Instr
	for _, in := range ir.CloneList(loop.Body) {
		if b.Pos = in.Pos; in.IsExit() {
			exits = append(exits, asCheck(&b, in, true))
		} else {
			b.Add(in)
		}
	}
	s := &strider{body: b.List}
	sets, blocks := map[*ir.Var]int{}, map[*ir.Instr]bool{}
	for in := range ir.Walk(s.body) {
		switch op := in.Op; {
		case op == ir.OpSet:
			sets[in.Var]++
		case op == ir.OpBlock:
			blocks[in] = true
		case op == ir.OpBreak && !blocks[in.Target], op.IsCollective(),
			slices.Contains([]ir.Op{ir.OpLoop, ir.OpReturn, ir.OpInvoke, ir.OpMachine, ir.OpFence, ir.OpAtomicLoad, ir.OpAtomicCAS}, op):
			return nil
		}
	}
	s.findCounters(k, sets)
	gains := false
	for i, in := range s.body {
		switch {
		case slim.Contains(exits, in):
			if !s.foresees(in.Args[0]) || in.Args[0].IsConst() {
				return nil
			}
		case in.Op == ir.OpCheck:
			gains = gains || s.foresees(in.Args[0])
		case slim.Contains(s.steady, in):
		case in.Op == ir.OpLoad && in.Touches(ir.Global) && s.foresees(in.Args[0]) && s.mayRise(in, s.body[:i]):
			s.loads, gains = append(s.loads, in), gains || s.course(in.Args[0]) != fixed
		}
	}
	if !gains || len(s.counters) == 0 || len(s.loads) > maxInFlight {
		return nil
	}
	if s.trips = 4; len(s.loads) == 1 && ir.Size(s.body) <= maxStrided/2 {
		s.trips = 8
	} else if len(s.loads) > maxInFlight/2 {
		s.trips = 2
	}
	return s
}

func (s *strider) findCounters(k *ir.Kernel, sets map[*ir.Var]int) {
	given := func(in *ir.Instr) course {
		switch i := slices.IndexFunc(s.counters, func(c counter) bool { return c.get == in }); {
		case in.Op == ir.OpGet && sets[in.Var] == 0, slim.Contains(s.steady, in):
			return fixed
		case i < 0:
			return 0
		case in.Type == ir.I64:
			return linear
		}
		return varied
	}
	s.forecast = newForecast(k, s.body, given)
	onlyReads := len(slim.Collect(s.writes)) == 0
	for _, in := range s.body {
		if onlyReads && in.Op == ir.OpLoad && in.Touches(ir.Global) && s.course(in.Args[0]) == fixed {
			s.steady = append(s.steady, in)
		}
	}
	for _, set := range s.body {
		if set.Op != ir.OpSet || sets[set.Var] != 1 || set.Args[0].Op != ir.OpAdd {
			continue
		}
		get, step := set.Args[0].Args[0], set.Args[0].Args[1]
		read := func(in *ir.Instr) bool { return in.Op == ir.OpGet && in.Var == set.Var && in != get }
		if get.Op == ir.OpGet && get.Var == set.Var && slim.Contains(s.body, get) && s.course(step) == fixed && !ir.Contains(s.body, read) {
			s.counters = append(s.counters, counter{get, set, step})
		}
	}
	s.forecast = newForecast(k, s.body, given)
}

// writes yields each access of the loop that may write a buffer.
func (s *strider) writes(yield func(*ir.Instr) bool) {
	for in := range ir.Walk(s.body) {
		if in.Touches(ir.Global) && in.Op.Writes() && !yield(in) {
			return
		}
	}
}

// inStep reports whether a load and a write keep their distance from trip to trip,
// and the load's own trip leaves its bytes alone until it is made.
func (s *strider) inStep(load, write *ir.Instr, before []*ir.Instr) bool {
	base, at := peel(load)
	other, otherAt := peel(write)
	apart := at+int64(load.Width) <= otherAt || otherAt+int64(write.Width) <= at
	return base == other && s.course(base) == linear && (apart || !ir.Contains(before, func(in *ir.Instr) bool { return in == write }))
}

// mayRise reports whether a test can tell that no earlier write changes what a load reads.
func (s *strider) mayRise(load *ir.Instr, before []*ir.Instr) bool {
	for write := range s.writes {
		if write.Mem == load.Mem && !s.inStep(load, write, before) {
			return false
		}
	}
	return true
}

// requireUnwritten is that test. Two slices that are one are as good as any that do not overlap.
func (s *strider) requireUnwritten(load *ir.Instr) {
	for write := range s.writes {
		ok, same := compareBuffers(&s.Builder, s.k, load.Mem, write.Mem)
		if write.Mem == load.Mem {
			ok = ir.ConstBool(false)
		}
		if s.inStep(load, write, s.body[:slim.Index(s.body, load)]) {
			base, at := peel(load)
			_, otherAt := peel(write)
			stride := s.Op(ir.OpSub, s.value(base, 1), s.value(base, 0))
			beyond := s.Op(ir.OpLeS, ir.Const(ir.I64, max(1, otherAt+int64(write.Width)-at)), stride)
			ok = s.Op(ir.OpOr, ok, s.Op(ir.OpAnd, same, beyond))
		}
		s.require(ok, nil)
	}
}

// build returns the new loop. It has counters of its own, which shows how they are aligned.
func (s *strider) build() []*ir.Instr {
	s.Pos = s.body[0].Pos
	own := make([]*ir.Var, len(s.counters))
	for i, c := range s.counters {
		own[i] = new(*c.get.Var)
		s.Set(own[i], s.Get(c.get.Var))
	}
	s.Loop(func(loop *ir.Instr) {
		s.begin(s.trips, loop)
		for i, c := range s.counters {
			first, step := s.Get(own[i]), s.value(c.step, 0)
			if step.Type == ir.I64 && !step.IsConst() {
				s.require(s.Op(ir.OpAnd, s.Op(ir.OpLeS, ir.Const(ir.I64, -maxStep), step), s.With(ir.OpLeS, step, maxStep)), nil)
			}
			for nth := range s.trips {
				s.values[nth][c.get] = s.Op(ir.OpAdd, first, s.With(ir.OpMul, step, int64(nth)))
			}
		}
		s.body = s.hoist(s.body, nil, false)
		for _, load := range s.loads {
			if s.Pos = load.Pos; ir.Has(s.body, ir.OpCheck) {
				s.requireInBounds(load, nil)
			}
			s.requireUnwritten(load)
		}
		s.copies()
		for i, c := range s.counters {
			s.Set(own[i], s.Op(ir.OpAdd, s.values[s.trips-1][c.get], s.value(c.step, 0)))
		}
	})
	for i, c := range s.counters {
		s.Set(c.get.Var, s.Get(own[i]))
	}
	return s.List
}

// copies appends the early loads of every trip, and then the rest of each.
func (s *strider) copies() {
	trips := make([]map[*ir.Instr]*ir.Instr, s.trips)
	for nth := range trips { // these values may still give up
		trips[nth] = map[*ir.Instr]*ir.Instr{}
		for _, load := range s.steady {
			trips[nth][load] = s.value(load, 0)
		}
		for _, load := range s.loads {
			s.values[nth][load.Args[0]] = s.value(load.Args[0], nth)
		}
	}
	for nth := range trips {
		for _, load := range s.loads {
			trips[nth][load] = s.Add(load.Copy(s.values[nth]))
		}
		for _, c := range s.counters {
			trips[nth][c.get], trips[nth][c.set] = s.values[nth][c.get], c.set
		}
	}
	for _, made := range trips {
		for _, in := range s.body {
			if made[in] == nil {
				s.Add(in.Copy(made))
			}
		}
	}
}
