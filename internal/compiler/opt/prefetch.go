package opt

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// These count registers of 32 bits. A GPU's core has room for 512 threads that take the
// budget. With so few, it has little else to do while a group waits for memory.
const (
	budget     = 128
	minCarried = 48 // in a loop's variables: a kernel with fewer has more threads, and would lose some
	maxCarried = 84 // with what is fetched: the rest of the budget is for operands and addresses
)

// Prefetch is for loops that load a tile, pass a barrier, and work on it for long.
// It starts the next trip's loads just after the barrier, so that they arrive during
// the work. It returns the loops that it has changed.
func Prefetch(k *ir.Kernel) (loops []*ir.Pos) {
	if k.Items() == 0 || k.Items() > 512 || k.Registers > 0 && k.Registers < budget {
		return nil
	}
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		if in.Op != ir.OpLoop {
			return in
		}
		if f := newFetcher(k, in); f != nil {
			b.List, loops = append(b.List, f.build(in)...), append(loops, in.Pos)
			k.Registers = max(k.Registers, budget)
		}
		return in
	})
	return loops
}

// A fetcher divides a loop into its exits, the head up to its first barrier, and the rest.
type fetcher struct {
	strider
	exits, head []*ir.Instr
	fetched     map[*ir.Instr]*ir.Var // by load
	passed      *ir.Var               // says that the trip passes the checks of its head, so its loads were made
}

func newFetcher(k *ir.Kernel, loop *ir.Instr) *fetcher {
	body, start := loop.Body, 0
	barrier := slices.IndexFunc(body, func(in *ir.Instr) bool { return in.Op == ir.OpBarrier })
	for i := 0; i < barrier && (body[i].Op.IsPure() || body[i].Op == ir.OpGet || body[i].IsExit()); i++ {
		start = i + 1
	}
	if start == 0 {
		return nil
	}
	// Nothing may write what is loaded. And a load may owe the loss of its check to
	// a test in the rest of the trip before, which it is about to pass by.
	sets, inner, carried := map[*ir.Var]int{}, map[*ir.Instr]bool{}, 0
	for in := range ir.Walk(body[start:]) {
		switch op := in.Op; {
		case op == ir.OpSet:
			if sets[in.Var]++; sets[in.Var] == 1 {
				carried += registers(in.Var.Type)
			}
		case op.HasBody():
			inner[in] = true
		case op == ir.OpBreak && inner[in.Target], op == ir.OpBarrier, op == ir.OpCheck:
		case !mayWait(in):
			return nil
		}
	}
	if carried < minCarried || ir.Has(body[barrier:], ir.OpCheck) || ir.Contains(body, mayTrap) {
		return nil
	}
	f := &fetcher{strider: strider{body: body}, exits: body[:start], head: body[start:barrier], fetched: map[*ir.Instr]*ir.Var{}}
	f.findCounters(k, sets)
	fetched, ok := f.findLoads(f.head)
	if !ok || fetched == 0 || carried+fetched > maxCarried || len(f.steady) > 0 {
		return nil
	}
	for _, in := range f.exits {
		if in.IsExit() && !f.foresees(in.Args[0]) {
			return nil
		}
	}
	return f
}

func registers(t ir.Type) int { return max(1, t.Size()/4) }

// findLoads notes the loads that can be made a trip early, and counts their registers. It
// reports whether all that could stop an item in the list is foreseen.
func (f *fetcher) findLoads(list []*ir.Instr) (fetched int, ok bool) {
	for _, in := range list {
		switch foreseen := len(in.Args) > 0 && f.foresees(in.Args[0]); {
		case in.Op == ir.OpLoad && in.Touches(ir.Global) && foreseen:
			f.fetched[in], fetched = &ir.Var{Name: "fetched", Type: in.Type}, fetched+registers(in.Type)
		case in.Op == ir.OpIf && foreseen:
			more, ok := f.findLoads(slim.Concat(in.Body, in.Else))
			if fetched += more; !ok {
				return 0, false
			}
		case in.Op == ir.OpCheck && foreseen:
		case in.IsExit(), ir.Has([]*ir.Instr{in}, ir.OpCheck), ir.Has(in.Body, ir.OpBarrier), ir.Has(in.Else, ir.OpBarrier):
			return 0, false
		}
	}
	return fetched, true
}

// build changes the loop, and returns the code that fetches for its first trip.
func (f *fetcher) build(loop *ir.Instr) []*ir.Instr {
	f.Pos, f.passed = loop.Pos, &ir.Var{Name: "passed", Type: ir.Bool}
	first := f.Nested(func() { f.fetch(f.readCounters(), 0) })
	barrier := len(f.exits) + len(f.head)
	loop.Body = f.Nested(func() {
		f.List = append(f.List, f.exits...)
		counters := f.readCounters()
		f.If(f.Op(ir.OpNot, f.Get(f.passed)), func() {
			f.foresee(counters, 0)
			f.visit(f.head, ir.ConstBool(true), func(in, path *ir.Instr) {
				if in.Op == ir.OpCheck {
					check := *in
					check.Args = []*ir.Instr{f.holds(in, path)}
					f.Add(&check)
				}
			})
		}, nil)
		f.List = append(f.List, f.body[len(f.exits):barrier+1]...)
		f.fetch(counters, 1)
		f.List = append(f.List, f.body[barrier+1:]...)
	})
	for in := range ir.Walk(f.head) {
		if v := f.fetched[in]; v != nil {
			*in = ir.Instr{Op: ir.OpGet, Type: in.Type, Var: v, Pos: in.Pos}
		} else if in.Op == ir.OpCheck {
			in.Args[0] = ir.ConstBool(true)
		}
	}
	return first
}

func (f *fetcher) readCounters() (values []*ir.Instr) {
	for _, c := range f.counters {
		values = append(values, f.Get(c.get.Var))
	}
	return values
}

// foresee turns to the trip that comes so many after the one whose counters are given.
func (f *fetcher) foresee(counters []*ir.Instr, ahead int64) {
	f.begin(1, nil)
	for i, c := range f.counters {
		f.values[0][c.get] = f.Op(ir.OpAdd, counters[i], f.With(ir.OpMul, f.value(c.step, 0), ahead))
	}
}

// fetch appends the loads of such a trip, to be made if it takes place and passes its checks.
func (f *fetcher) fetch(counters []*ir.Instr, ahead int64) {
	f.foresee(counters, ahead)
	passed := ir.ConstBool(true)
	for _, in := range f.exits {
		if in.IsExit() {
			passed = f.Op(ir.OpAnd, passed, f.Op(ir.OpNot, f.value(in.Args[0], 0)))
		}
	}
	var loads ir.Builder
	f.visit(f.head, ir.ConstBool(true), func(in, path *ir.Instr) {
		if in.Op == ir.OpCheck && !f.isBetweenOthers(in) {
			passed = f.Op(ir.OpAnd, passed, f.holds(in, path))
		} else if v := f.fetched[in]; v != nil {
			f.values[0][in.Args[0]] = f.value(in.Args[0], 0)
			if n := len(loads.List); n == 0 || loads.List[n-1].Args[0] != path {
				loads.If(path, nil, nil)
			}
			guard := loads.List[len(loads.List)-1]
			guard.Body = append(guard.Body, loads.Nested(func() { loads.Set(v, loads.Add(in.Copy(f.values[0]))) })...)
		}
	})
	f.Set(f.passed, passed)
	f.If(passed, func() { f.List = loads.List }, nil)
}

// visit goes through a list and its foreseen branches, with a Bool for whether the trip gets there.
func (f *fetcher) visit(list []*ir.Instr, path *ir.Instr, do func(in, path *ir.Instr)) {
	for _, in := range list {
		if in.Op != ir.OpIf || !f.foresees(in.Args[0]) {
			do(in, path)
			continue
		}
		cond := f.value(in.Args[0], 0)
		f.visit(in.Body, f.Op(ir.OpAnd, path, cond), do)
		f.visit(in.Else, f.Op(ir.OpAnd, path, f.Op(ir.OpNot, cond)), do)
	}
}

func (f *fetcher) holds(check, path *ir.Instr) *ir.Instr {
	return f.Op(ir.OpOr, f.Op(ir.OpNot, path), f.value(check.Args[0], 0))
}

// isBetweenOthers reports whether a check of the head itself has two more there that
// imply it: of an index a little below its own, and of one a little above.
func (f *fetcher) isBetweenOthers(check *ir.Instr) bool {
	test := check.Args[0]
	beyond := func(side int64) bool {
		return slices.ContainsFunc(f.head, func(in *ir.Instr) bool {
			if in.Op != ir.OpCheck || in.Args[0].Op != ir.OpLtU || in.Args[0].Args[1] != test.Args[1] {
				return false
			}
			gap, known := difference(test.Args[0], in.Args[0].Args[0])
			return known && 0 < side*gap && side*gap < maxStep
		})
	}
	return test.Op == ir.OpLtU && test.Args[1].Op == ir.OpLen && beyond(-1) && beyond(1)
}
