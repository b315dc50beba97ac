package cpu

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"
)

// findCombined finds none in a kernel with a fence, which promises an order.
func findCombined(k *ir.Kernel, uses map[*ir.Instr]int) (all []Combined) {
	if ir.Has(k.Body, ir.OpFence) {
		return nil
	}
	looped, accesses := map[*ir.Instr]bool{}, map[*ir.Memory][]*ir.Instr{}
	for in := range ir.Walk(k.Body) {
		if in.Mem != nil && in.Op != ir.OpLen {
			accesses[in.Mem] = append(accesses[in.Mem], in)
		}
		if in.Op == ir.OpLoop && !looped[in] {
			for x := range ir.Walk(in.Body) {
				looped[x] = true
			}
		}
	}
	for i, p := range k.Params {
		list := accesses[p.Memory]
		if len(list) == 0 || list[0].Op.Update() == 0 {
			continue
		}
		// An item's own additions of floats keep their order, so it may make only one.
		first := list[0]
		if first.Op == ir.OpAtomicFAdd && (len(list) > 1 || looped[first]) || p.Size != first.Width {
			continue
		}
		if !slices.ContainsFunc(list, func(in *ir.Instr) bool { return uses[in] > 0 || in.Op != first.Op || in.Type != first.Type }) {
			all = append(all, Combined{i, first.Op.Update(), first.Type})
		}
	}
	return all
}

// atomic runs the items' operations one after another.
func (e *emitter) atomic(in *ir.Instr) {
	if in.Op.Update() == 0 && in.Op != ir.OpAtomicLoad && in.Op != ir.OpAtomicSwap && in.Op != ir.OpAtomicCAS {
		e.unknown(in)
		return
	}
	addresses := e.addresses(in)
	var pickers []func(lane) mach.Reg
	for i, a := range in.Args[1:] {
		pickers = append(pickers, e.picker(a, i+1))
	}
	// Only one worker runs a group, so shared memory needs no atomic instruction.
	global := in.Mem.Space == ir.Global
	combined := slices.ContainsFunc(e.code.Combined, func(c Combined) bool { return global && c.Param == in.Mem.Param })
	one := func(update func(*ir.Instr, address, []mach.Reg) mach.Reg) func(lane) mach.Reg {
		return func(l lane) mach.Reg {
			var args []mach.Reg
			for _, pick := range pickers {
				args = append(args, pick(l))
			}
			return update(in, addresses(l), args)
		}
	}
	alone, together := one(e.updateAlone), one(e.updateTogether)
	if combined {
		shared := e.NewLabel()
		e.Branch(mach.Eq, 8, e.input(Input{Op: ir.OpAtomicAdd, Index: in.Mem.Param}), e.Const(0), shared)
		e.eachLane(true, func(l lane) { alone(l) })
		e.rarely(shared, func() { e.eachLane(false, func(l lane) { together(l) }) })
		return
	}
	update := alone
	if global {
		update = together
		e.spent += laneCost * e.width
	}
	switch {
	case e.width == 1:
		e.fromScalar(in, update(lane{}))
	case e.uses[in] > 0:
		e.result(in, in.Width, e.collect(in.Width, !global, update))
	default:
		e.eachLane(!global, func(l lane) { update(l) })
	}
}

// updated returns the value that an atomic operation leaves.
func (e *emitter) updated(in *ir.Instr, old mach.Reg, args []mach.Reg) mach.Reg {
	switch op, size := in.Op.Update(), in.Width; {
	case in.Op == ir.OpAtomicSwap:
		return args[0]
	case in.Op == ir.OpAtomicCAS:
		return e.Choose(mach.Eq, size, old, args[0], args[1], old)
	case op == ir.OpFAdd:
		return e.Op(mach.First, size, e.Op(mach.FAdd, size, e.Op(mach.Splat, size, old), e.Op(mach.Splat, size, args[0])))
	case op.Orders():
		return e.Choose(orders[op], size, old, args[0], old, args[0])
	default:
		return e.Op(scalarOps[op], size, old, args[0])
	}
}

func (e *emitter) updateAlone(in *ir.Instr, at address, args []mach.Reg) mach.Reg {
	old := e.read(mach.Load, in.Width, at)
	if in.Op != ir.OpAtomicLoad {
		e.write(in.Width, at, e.updated(in, old, args))
	}
	return old
}

func (e *emitter) updateTogether(in *ir.Instr, at address, args []mach.Reg) mach.Reg {
	size := in.Width
	switch in.Op {
	case ir.OpAtomicLoad:
		return e.read(mach.LoadAcquire, size, at)
	case ir.OpAtomicAdd:
		return e.Value(mach.Of(mach.AtomicAdd, size, at.offset, at.base, args[0]))
	case ir.OpAtomicCAS:
		return e.Value(mach.Of(mach.AtomicCAS, size, at.offset, at.base, args[0], args[1]))
	}
	again, done := e.NewLabel(), e.NewLabel()
	e.Place(again)
	old := e.read(mach.LoadAcquire, size, at)
	e.scope(1, func() {
		next := e.updated(in, old, args)
		e.Branch(mach.Eq, size, next, old, done)
		e.Branch(mach.Ne, size, e.Value(mach.Of(mach.AtomicCAS, size, at.offset, at.base, old, next)), old, again)
	})
	e.Place(done)
	return old
}
