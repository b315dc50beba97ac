package cpu

import (
	scopes "github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"
)

// An emitter writes the program for one kernel. No code runs while the mask is
// empty, so a uniform load or division is as safe as it is for an item.
type emitter struct {
	*mach.Builder
	*analysis
	code *Code
	err  error

	far     bool
	perPart int // the lanes of 4 bytes in one of the machine's vectors
	gangs   int // that have a frame each

	mask    mach.Reg // a bit for each item that runs; not kept up while full
	full    bool
	epoch   int         // changes with the mask
	empty   mach.Target // where to go when no item is left
	waiters varSet      // see analysis.waiting
	ends    map[*ir.Instr]end

	item     mach.Reg // the first of the gang
	itemAt   int      // the offset of that, where gangs take turns, and after it of the place at which they stop
	stops    int
	spent    int // the fuel that code takes beyond its length
	unpaid   int // the most that loops run without spending any: see endTrip
	lastStop int
	writes   int  // changes with whatever may change memory
	diverged bool // some items are likely to wait at an If

	forms       scopes.Scoped[form, vec]
	variables   map[*ir.Var]vec
	memories    map[*ir.Memory]int
	sizedShared []*ir.Memory
	uses        map[*ir.Instr]int
	floats      map[member]bool           // that are read as float32
	loadsAt     map[*ir.Instr][]*ir.Instr // by offset
	scratch     int
}

// An end is where a block or a loop is left.
type end struct {
	label   mach.Target
	arrived mach.Reg // the items that wait there
	cost    int      // of the longest way there
}

func newEmitter(k *ir.Kernel, exact bool, width int, m *mach.Machine, far bool) *emitter {
	e := &emitter{
		Builder: mach.NewBuilder(m), analysis: analyse(k, exact, width), code: &Code{Machine: m.Name, Width: width},
		far: far, perPart: m.VectorSize / 4, gangs: 1,
		ends: map[*ir.Instr]end{}, variables: map[*ir.Var]vec{}, memories: map[*ir.Memory]int{},
		uses: map[*ir.Instr]int{}, floats: map[member]bool{}, loadsAt: map[*ir.Instr][]*ir.Instr{},
	}
	c := e.code
	c.At, c.End, c.Operands = [3]int{e.Reserve(8), e.Reserve(8), e.Reserve(8)}, e.Reserve(8), e.Reserve(24)
	for in := range ir.Walk(k.Body) {
		for _, a := range in.Args {
			e.uses[a]++
		}
		if in.Op == ir.OpLoad {
			e.loadsAt[in.Args[0]] = append(e.loadsAt[in.Args[0]], in)
		}
		if in.Op == ir.OpLoad && in.Type == ir.F32 && in.Mem.Space == ir.Global {
			e.floats[e.memberAt(in.Mem, in.Imm)] = true
		}
	}
	c.Combined = findCombined(k, e.uses)
	e.mask, e.itemAt, e.scratch = e.Var(false), e.Reserve(16), e.Reserve(scratchSlots*slotSize)
	if ir.Has(k.Body, ir.OpBarrier) {
		e.gangs = (k.Items() + width - 1) / width
	}
	return e
}

//go:noinline
func (e *emitter) scope(times float32, body func()) {
	e.forms.Enter()
	e.Scope(times, body)
	e.forms.Leave()
}

//go:noinline
func (e *emitter) rarely(l mach.Target, body func()) {
	e.forms.Enter()
	e.Rarely(l, body)
	e.forms.Leave()
}

// cost is the fuel of the code so far. Without vectors the rare code is faults, and with them some of it may run often.
//
//go:noinline
func (e *emitter) cost() int {
	if e.width == 1 {
		return e.Usual() + e.spent
	}
	return (3*e.Usual()+e.Len())/4 + e.spent
}

//go:noinline
func (e *emitter) tick(since int) { e.Emit(mach.Of(mach.Tick, 0, int64(max(e.cost()-since, 0)+1))) }

func (e *emitter) kernel() {
	first, last := e.Const(0), e.Const(int64(e.k.Items()))
	if e.exact {
		first, last = e.Word(e.code.At[0]), e.Word(e.code.End)
	}
	if e.gangs > 1 {
		e.newRound()
		e.gang(e.Value(mach.Of(mach.Load, 8, int64(e.itemAt), mach.Context)), last)
		e.stop(nil)
	} else {
		e.Emit(mach.Of(mach.Round, 0, 0))
		next, again := e.Var(false), e.NewLabel()
		e.Move(next, first)
		e.Place(again)
		item := e.Copy(next)
		e.gang(item, last)
		e.tick(0)
		e.Set(next, mach.Add, 8, item, e.Const(int64(e.width)))
		e.Branch(mach.LtS, 8, next, last, again)
	}
	e.Emit(mach.Of(mach.Exit, 0, mach.Done))
}

// gang runs the kernel for the items from one on, as far as they are below another.
func (e *emitter) gang(first, last mach.Reg) {
	e.item, e.full = first, e.width == 1 || !e.exact && e.k.Items()%e.width == 0
	if !e.full {
		short, left := e.NewLabel(), e.Op(mach.Sub, 8, last, first)
		e.Move(e.mask, e.all())
		e.Branch(mach.LtS, 8, left, e.Const(int64(e.width)), short)
		e.rarely(short, func() { e.Set(e.mask, mach.Sub, 4, e.Op(mach.Shl, 4, e.Const(1), left), e.Const(1)) })
	}
	e.list(e.k.Body)
}

func (e *emitter) newRound() {
	e.Emit(mach.Of(mach.Store, 8, int64(e.itemAt), mach.Context, e.Const(0)))
	e.Emit(mach.Of(mach.Round, 0, 0))
}

// stop lets the group's next gang run, and goes on after the last. Only a race can
// make gangs stop at different places, but they would then read frames that were never written.
func (e *emitter) stop(pos *ir.Pos) {
	e.stops++
	at, here, apart, done := int64(e.itemAt), e.Const(int64(e.stops)), e.NewLabel(), e.NewLabel()
	e.tick(e.lastStop)
	e.lastStop = e.cost()
	e.scope(1, func() {
		item := e.Value(mach.Of(mach.Load, 8, at, mach.Context))
		place := e.Choose(mach.Eq, 8, item, e.Const(0), here, e.Value(mach.Of(mach.Load, 8, at+8, mach.Context)))
		e.Emit(mach.Of(mach.Store, 8, at+8, mach.Context, place))
		e.Branch(mach.Ne, 8, place, here, apart)
		e.rarely(apart, func() { e.fail(pos, apartReason, false) })
		next := e.Op(mach.Add, 8, item, e.Const(int64(e.width)))
		e.Emit(mach.Of(mach.Store, 8, at, mach.Context, next))
		e.Branch(mach.GeS, 8, next, e.Const(int64(e.k.Items())), done)
		e.Emit(mach.Of(mach.Next, 0, 0))
	})
	e.Place(done)
}

func (e *emitter) list(list []*ir.Instr) {
	for ; len(list) > 0; list = list[1:] {
		in := list[0]
		if in.Op.IsAccess() && in.Op != ir.OpLoad || in.Op == ir.OpLoop || in.Op == ir.OpBarrier || in.Op == ir.OpFence {
			e.writes++
		}
		if in.Touches(ir.Global) {
			e.spent += laneCost
		}
		switch op := in.Op; {
		case op.HasBody():
			e.statement(in)
		case op == ir.OpBreak:
			e.leave(in.Target)
		case op == ir.OpBarrier:
			if e.gangs > 1 {
				e.stop(in.Pos)
				e.newRound()
			}
		case op == ir.OpCheck:
			e.check(in)
		case op == ir.OpSet:
			e.set(in)
		case op == ir.OpFence:
			e.Emit(mach.Of(mach.Fence, 0, 0))
		case op == ir.OpLoad:
			e.load(in)
		case op == ir.OpStore:
			if n := e.storeZeros(list); n > 0 {
				list = list[n-1:]
			} else if n := e.storeBlock(list); n > 0 {
				list = list[n-1:]
			} else {
				e.store(in)
			}
		case op == ir.OpMachine:
			e.whole(in)
		case op.IsAtomic():
			e.atomic(in)
		default:
			e.value(in)
		}
	}
}

// loses reports whether some items may leave a statement for one round it while others go on.
func (e *emitter) loses(in *ir.Instr) bool {
	inside := map[*ir.Instr]bool{}
	return ir.Contains([]*ir.Instr{in}, func(x *ir.Instr) bool {
		if x.Op.HasBody() {
			inside[x] = true
		}
		return x.Op == ir.OpBreak && !inside[x.Target] && e.parts[x.Target]
	})
}

func (e *emitter) statement(in *ir.Instr) {
	full, loses := e.full, e.loses(in)
	if full && (e.parts[in] || loses) {
		e.Move(e.mask, e.all())
		e.full = false
	}
	if e.parts[in] {
		e.forget(in)
	}
	switch {
	case in.Op != ir.OpIf:
		e.enclose(in, loses)
	case e.parts[in]:
		e.split(in, loses)
	case len(in.Body) == 1 && len(in.Else) == 0 && in.Body[0].Op == ir.OpBreak && !e.parts[in.Body[0].Target]:
		e.surely(in.Args[0], false, e.ends[in.Body[0].Target].label)
	default:
		otherwise, after := e.NewLabel(), e.NewLabel()
		e.surely(in.Args[0], true, otherwise)
		start := e.cost()
		e.nested(in, false, 0.5)
		e.Jump(after)
		if e.width == 1 && e.gangs == 1 && ir.Leaves(in.Body) { // its Break has noted the cost
			e.spent -= e.cost() - start
		}
		middle := e.cost()
		e.Place(otherwise)
		e.nested(in, true, 0.5)
		e.Place(after)
		e.spent -= min(middle-start, e.cost()-middle) // only one of them runs
	}
	e.full = full && !loses
	if e.parts[in] || loses {
		e.epoch++
	}
}

// forget ends the life of the variables that a statement may set under a mask, if no item needs them yet.
func (e *emitter) forget(in *ir.Instr) {
	needed := e.waiters.union(e.before[in])
	for _, v := range ir.Vars([]*ir.Instr{in}) {
		if e.varFacts[v].varies && !e.has(needed, v) {
			for _, r := range e.variable(v) {
				e.Set(r, mach.Undef, 0)
			}
		}
	}
}

func (e *emitter) nested(in *ir.Instr, isElse bool, times float32) {
	outer, list := e.waiters, in.Body
	if e.waiters = e.waiting(outer, in, isElse); isElse {
		list = in.Else
	}
	e.scope(times, func() { e.list(list) })
	e.waiters = outer
}

//go:noinline
func (e *emitter) setMask(op mach.Op, args ...mach.Reg) {
	e.Set(e.mask, op, 4, args...)
	e.epoch++
}

func (e *emitter) skipIfEmpty(to mach.Target) { e.Branch(mach.Eq, 4, e.mask, e.Const(0), to) }

// enclose writes a block or a loop.
func (e *emitter) enclose(in *ir.Instr, loses bool) {
	outer, own := e.empty, end{label: e.NewLabel()}
	if e.parts[in] {
		e.empty, own.arrived = own.label, e.Var(false)
		e.Move(own.arrived, e.Const(0))
	}
	if e.ends[in] = own; in.Op == ir.OpBlock {
		e.nested(in, false, 1)
	} else {
		again, start := e.NewLabel(), e.cost()
		e.Place(again)
		if e.parts[in] || loses {
			e.epoch++
		}
		e.nested(in, false, 8)
		e.endTrip(in, start)
		e.Jump(again)
	}
	if e.Place(own.label); e.width == 1 {
		e.spent += max(e.ends[in].cost-e.cost(), 0)
	}
	if e.empty = outer; e.parts[in] {
		if e.setMask(mach.Or, e.mask, own.arrived); loses {
			e.skipIfEmpty(outer)
		}
	}
}

func (e *emitter) leave(target *ir.Instr) {
	to := e.ends[target]
	if !e.parts[target] {
		to.cost = max(to.cost, e.cost())
		e.ends[target] = to
		e.Jump(to.label)
		return
	}
	e.Set(to.arrived, mach.Or, 4, to.arrived, e.mask)
	e.setMask(mach.Move, e.Const(0))
	e.Jump(e.empty)
}

// split writes an If at which the items may part.
func (e *emitter) split(in *ir.Instr, loses bool) {
	cond, exits := in.Args[0], ir.Leaves(in.Body) && len(in.Else) == 0
	if !exits {
		e.both(in, e.Op(mach.And, 4, e.bits(cond, true), e.mask), loses)
		return
	}
	some, taken := e.NewLabel(), mach.Reg(0)
	if e.canTell(cond, false, 0) {
		e.surely(cond, false, some)
	} else {
		taken = e.Op(mach.And, 4, e.bits(cond, false), e.mask)
		e.Branch(mach.Ne, 4, taken, e.Const(0), some)
	}
	e.rarely(some, func() {
		if taken == 0 {
			taken = e.Op(mach.And, 4, e.exactBits(cond), e.mask)
		}
		e.scope(8, func() { e.both(in, taken, loses) })
	})
}

// both runs the Body of an If for some items, and then its Else for the rest.
func (e *emitter) both(in *ir.Instr, taken mach.Reg, loses bool) {
	outer, others := e.empty, e.Op(mach.Xor, 4, e.mask, taken)
	defer func(was bool) { e.diverged = was }(e.diverged)
	e.diverged = true
	arm := func(isElse bool, items mach.Reg) {
		e.empty = e.NewLabel()
		after := e.empty
		e.setMask(mach.Move, items)
		e.skipIfEmpty(after)
		e.nested(in, isElse, 0.75)
		e.Place(after)
	}
	if arm(false, taken); len(in.Else) > 0 {
		first := e.Copy(e.mask)
		arm(true, others)
		others = first
	}
	e.setMask(mach.Or, e.mask, others)
	if e.empty = outer; loses {
		e.skipIfEmpty(outer)
	}
}
