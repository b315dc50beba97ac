package cpu

import (
	"slices"

	scopes "github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// hoistTests moves ahead of each loop what the start of every trip does alike, such
// as the limit in i < len(x)/n. It stops at the first thing that may end the loop or have an
// effect, so what it moves would have run anyway, and a check fails when it would have.
func hoistTests(list []*ir.Instr) []*ir.Instr {
	var b ir.Builder
	for _, in := range list {
		if in.Body, in.Else = hoistTests(in.Body), hoistTests(in.Else); in.Op == ir.OpLoop {
			in.Body = hoist(&b, in.Body)
		}
		b.Add(in)
	}
	return b.List
}

// longestTest bounds the instructions that hoist looks at, since for each it may search the whole loop.
const longestTest = 128

// hoist returns what is left of a loop's body.
func hoist(ahead *ir.Builder, body []*ir.Instr) []*ir.Instr {
	var kept ir.Builder
	for end := max(len(body)-longestTest, 0); len(body) > end; body = body[1:] {
		in := body[0]
		changes := slices.ContainsFunc(in.Args, func(a *ir.Instr) bool { return slim.Contains(kept.List, a) })
		if in.Op == ir.OpLoad || in.Op == ir.OpGet {
			changes = changes || ir.Contains(body, func(x *ir.Instr) bool { return mayChange(x, in) })
		} else if !in.Op.IsPure() && (in.Op != ir.OpCheck || changes) {
			break
		}
		if changes {
			kept.Add(in)
		} else {
			ahead.Add(in)
		}
	}
	return slim.Concat(kept.List, body)
}

// mayChange reports whether, after an instruction, a Get or a Load may give another value. Buffers may overlap.
func mayChange(in, read *ir.Instr) bool {
	if read.Op == ir.OpGet {
		return in.Op == ir.OpSet && in.Var == read.Var
	}
	return read.Mem.Volatile || in.Op.IsAtomic() || in.Op.IsCollective() || in.Op == ir.OpFence || in.Op == ir.OpMachine ||
		in.Op == ir.OpStore && (in.Mem == read.Mem || in.Mem.Space == ir.Global && read.Mem.Space == ir.Global)
}

// shortArray is the most elements in an array whose index counts as small.
const shortArray = 1 << 12

// checkedIndex returns the value that a check keeps within shortArray of 0 or of the array, and the array's length. Or it returns nil.
//
//go:noinline
func checkedIndex(in *ir.Instr) (x *ir.Instr, length int) {
	small := func(c *ir.Instr) bool { return c.IsConst() && c.Int() >= -shortArray && c.Int() <= shortArray }
	if in.Op != ir.OpCheck || in.Args[0].Op != ir.OpLtU {
		return nil, 0
	}
	x, limit := in.Args[0].Args[0], in.Args[0].Args[1]
	if !small(limit) || limit.Int() <= 0 {
		return nil, 0
	}
	if x.Op == ir.OpAdd && small(x.Args[1]) {
		x = x.Args[0]
	}
	return x, int(limit.Int())
}

// mayTakeLong reports whether an instruction may take the time of very many, as a miss of the cache or a subnormal number does.
func mayTakeLong(in *ir.Instr) bool {
	return in.Touches(ir.Global) || in.Op.Divides() || in.Type.IsFloat() && in.Op.IsPure() || in.Op == ir.OpLoop || in.Op == ir.OpBarrier || in.Op == ir.OpMachine
}

// mostTrips bounds those of a loop that walks along a short array, and has nothing that may take long. For other loops it is 0.
func mostTrips(loop *ir.Instr) int {
	for _, in := range loop.Body {
		if x, length := checkedIndex(in); x != nil {
			if step := scopes.StepOf(loop, x); step == nil || !step.IsConst() || step.Imm&1 == 0 {
				continue // an odd step comes back to no value, even if it wraps
			}
			if ir.Contains(loop.Body, mayTakeLong) {
				break
			}
			return length
		}
	}
	return 0
}

// untimed is the most instructions, in all the loops of a kernel together, that run without a look at the fuel.
const untimed = 1 << 14

// endTrip spends a trip's fuel. A loop in which nothing may take long pays a quarter.
// If it must also end soon, the code round it pays instead, for its most trips.
func (e *emitter) endTrip(loop *ir.Instr, start int) {
	if cost := e.cost() - start; e.width == 1 && !ir.Contains(loop.Body, mayTakeLong) {
		if most := mostTrips(loop) * cost; most > 0 && e.unpaid+most <= untimed {
			e.unpaid, e.spent = e.unpaid+most, e.spent+most/4
			return
		}
		start += cost - cost/4
	}
	e.tick(start)
}
