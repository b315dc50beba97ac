package analysis

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// A Counter is a variable that changes by the same step in each trip of a loop,
// and whose comparison with a limit is the only test that every trip makes of
// whether to leave. The step and the limit are the same in every trip, but need
// not be constants.
type Counter struct {
	Var         *ir.Var
	Step, Limit *ir.Instr
	Test        *ir.Instr // true when the loop ends: a comparison of Limit with the counter's value at the start of a trip
}

// FindCounter returns the counter of a loop, or nil.
func FindCounter(loop *ir.Instr) *Counter {
	var test *ir.Instr
	for _, in := range loop.Body {
		if in.Op == ir.OpIf && ir.Leaves(in.Body) {
			if test != nil {
				return nil
			}
			test = in.Args[0]
		}
	}
	if test == nil || !test.Op.IsCompare() || ir.Leaves(loop.Body) {
		return nil
	}
	for side, value := range test.Args {
		if step, limit := StepOf(loop, value), test.Args[1-side]; step != nil && invariant(loop, limit) {
			return &Counter{Var: value.Var, Step: step, Limit: limit, Test: test}
		}
	}
	return nil
}

// StepOf returns what each trip adds to the variable that it has read as value,
// if nothing else sets it.
func StepOf(loop, value *ir.Instr) (step *ir.Instr) {
	if value.Op != ir.OpGet || !slim.Contains(loop.Body, value) {
		return nil
	}
	for in := range ir.Walk(loop.Body) {
		if in.Op != ir.OpSet || in.Var != value.Var {
			continue
		}
		sum := in.Args[0]
		if step != nil || sum.Op != ir.OpAdd || sum.Args[0] != value || !slim.Contains(loop.Body, in) || !invariant(loop, sum.Args[1]) {
			return nil
		}
		step = sum.Args[1]
	}
	return step
}

// invariant reports whether a value that a loop's own list can see is the same in every trip.
func invariant(loop, x *ir.Instr) bool { return x.Op.ReadsLaunch() || !slim.Contains(loop.Body, x) }

// endsWithin reports whether the test is known to hold in one of the first trips.
func (c *Counter) endsWithin(value *ir.Instr, trips int) bool {
	for ; trips > 0 && value != nil; trips-- {
		args := []*ir.Instr{value, value}
		args[slim.Index(c.Test.Args, c.Limit)] = c.Limit
		if ends := ir.Fold(c.Test.Op, ir.Bool, args); ends == nil || ends.Is(1) {
			return ends != nil
		}
		value = ir.Fold(ir.OpAdd, value.Type, []*ir.Instr{value, c.Step})
	}
	return false
}

// Trips runs the part of a loop that depends on constants alone. It returns
// how often the body starts at most, or 0 if that is unknown or over most, and
// the private and shared memories into which such constants would be offsets. entry has
// the values that variables are known to have ahead of the loop.
func Trips(loop *ir.Instr, entry map[*ir.Var]*ir.Instr, most int) (trips int, indexed []*ir.Memory) {
	if c := FindCounter(loop); c != nil && !c.endsWithin(entry[c.Var], most+1) {
		return 0, nil
	}
	vars := map[*ir.Var]*ir.Instr{}
	for v, x := range entry {
		if x != nil && x.Op == ir.OpConst {
			vars[v] = x
		}
	}
	known := map[*ir.Instr]*ir.Instr{}
	value := func(x *ir.Instr) *ir.Instr {
		if c := known[x]; c != nil {
			return c
		}
		return x
	}
	for trips = 1; trips <= most+1 && len(vars) > 0; trips++ {
		clear(known)
		for _, top := range loop.Body {
			if top.Op == ir.OpBreak || top.Op == ir.OpReturn {
				return trips, indexed
			}
			if top.Op == ir.OpIf && ir.Leaves(top.Body) {
				if c := value(top.Args[0]); c.IsConst() && c.Imm != 0 {
					return trips, indexed
				}
			}
			for in := range ir.Walk([]*ir.Instr{top}) {
				switch {
				case in.Op == ir.OpGet && in == top && vars[in.Var] != nil:
					known[in] = vars[in.Var]
				case in.Op == ir.OpSet:
					if delete(vars, in.Var); in == top && value(in.Args[0]).Op == ir.OpConst {
						vars[in.Var] = value(in.Args[0])
					}
				case in.Op.IsAccess():
					counted := func(x *ir.Instr) bool { return known[x] != nil }
					if (in.Touches(ir.Private) || in.Touches(ir.Shared)) && !slices.Contains(indexed, in.Mem) && dependsOn(in.Args[0], counted, 6) {
						indexed = append(indexed, in.Mem)
					}
				case in.Op.IsPure() && slices.ContainsFunc(in.Args, func(a *ir.Instr) bool { return !a.IsConst() && known[a] != nil }):
					args := make([]*ir.Instr, len(in.Args))
					for i, a := range in.Args {
						args[i] = value(a)
					}
					if c := ir.Fold(in.Op, in.Type, args); c != nil {
						known[in] = c
					}
				}
			}
		}
	}
	return 0, nil
}

func dependsOn(x *ir.Instr, on func(*ir.Instr) bool, depth int) bool {
	return on(x) || depth > 0 && x.Op.IsPure() &&
		slices.ContainsFunc(x.Args, func(a *ir.Instr) bool { return dependsOn(a, on, depth-1) })
}

// IndexedByData returns the private memories that no unrolling can make registers.
func IndexedByData(k *ir.Kernel) map[*ir.Memory]bool {
	isData := func(x *ir.Instr) bool {
		return x.Op.ReadsLaunch() || x.Touches(ir.Global) || x.Touches(ir.Shared)
	}
	found := map[*ir.Memory]bool{}
	for in := range ir.Walk(k.Body) {
		if in.Touches(ir.Private) && dependsOn(in.Args[0], isData, 6) {
			found[in.Mem] = true
		}
	}
	return found
}
