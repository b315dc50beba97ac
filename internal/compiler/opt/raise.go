package opt

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// maxRaised bounds the loads that pass the stores of one list, since each takes registers.
const maxRaised = 8

// A Separation says which buffers of a launch do not overlap.
type Separation []pair

type pair struct {
	written, read *ir.Memory
	maySame       bool // they may also start at the same address
}

func (s Separation) with(p pair) Separation {
	i := slices.IndexFunc(s, func(q pair) bool { return q.written == p.written && q.read == p.read })
	if i < 0 {
		return append(s, p)
	}
	s[i].maySame = s[i].maySame && p.maySame
	return s
}

// Test appends the code that tells whether a launch of k keeps it, and ok holds too.
func (s Separation) Test(b *ir.Builder, k *ir.Kernel, ok *ir.Instr) *ir.Instr {
	for _, p := range s {
		apart, same := compareBuffers(b, k, p.written, p.read)
		if p.maySame {
			apart = b.Op(ir.OpOr, apart, same)
		}
		ok = b.Op(ir.OpAnd, ok, apart)
	}
	return ok
}

// compareBuffers appends the tests of whether two buffers share no byte, and whether they start together.
func compareBuffers(b *ir.Builder, k *ir.Kernel, one, other *ir.Memory) (apart, same *ir.Instr) {
	extent := func(m *ir.Memory) (start, end *ir.Instr) {
		start = b.Add(&ir.Instr{Op: ir.OpAddress, Type: ir.I64, Mem: m})
		length := b.Add(&ir.Instr{Op: ir.OpLen, Type: ir.I64, Mem: m})
		return start, b.Op(ir.OpAdd, start, b.With(ir.OpMul, length, int64(k.Params[m.Param].Size)))
	}
	start, end := extent(one)
	otherStart, otherEnd := extent(other)
	return b.Op(ir.OpOr, b.Op(ir.OpLeU, end, otherStart), b.Op(ir.OpLeU, otherEnd, start)), b.Op(ir.OpEq, start, otherStart)
}

// raiseLoads moves an item's foreseen loads above its stores, so that it waits for memory
// once. A load of what the item has stored becomes that value. Both may take some
// buffers to be separate. The list has been through hoist.
func (x *bundler) raiseLoads(list []*ir.Instr) []*ir.Instr {
	var done, run, stores []*ir.Instr // run starts with a store, and holds only what a load may pass
	rises, raised := map[*ir.Instr]bool{}, 0
	finish := func() {
		for _, in := range slices.Backward(run) {
			for _, a := range in.Args {
				rises[a] = rises[a] || rises[in]
			}
		}
		for _, early := range [...]bool{true, false} {
			for _, in := range run {
				if rises[in] == early {
					done = append(done, in)
				}
			}
		}
		run, stores = nil, nil
	}
	for _, in := range list {
		if in.Op == ir.OpIf {
			in.Body, in.Else = x.raiseLoads(in.Body), x.raiseLoads(in.Else)
		}
		if len(run) > 0 && in.Op == ir.OpLoad && in.Touches(ir.Global) && x.foresees(in.Args[0]) && raised < maxRaised && x.passes(in, stores, run) {
			rises[in], raised = true, raised+1
		}
		passable := true
		for part := range ir.Walk([]*ir.Instr{in}) {
			if op := part.Op; op == ir.OpStore && part.Touches(ir.Global) {
				stores = append(stores, part)
			} else if !mayWait(part) && !op.HasBody() && op != ir.OpBreak {
				passable = false
			}
		}
		if run = append(run, in); !passable || len(stores) == 0 {
			finish()
		}
	}
	finish()
	return done
}

// passes reports whether a load may be made ahead of some stores, which are in a
// list or nested in it. If one in the list itself has its value, the load becomes that.
func (x *bundler) passes(load *ir.Instr, stores, list []*ir.Instr) bool {
	if load.Mem.Volatile {
		return false
	}
	separate := slices.Clone(x.separate)
	for _, store := range slices.Backward(stores) {
		gap, known := difference(store.Args[0], load.Args[0])
		gap += load.Imm - store.Imm
		misses := known && (gap >= int64(store.Width) || -gap >= int64(load.Width))
		switch {
		case store.Mem != load.Mem:
			separate = separate.with(pair{store.Mem, load.Mem, misses})
		case misses:
		case known && gap == 0 && store.Width == load.Width && store.Accessed() == load.Type && slim.Contains(list, store):
			value, op := store.Args[1], ir.OpSelect
			args := []*ir.Instr{ir.ConstBool(true), value, value}
			if load.Width < load.Type.Size() {
				op, args = ir.OpAnd, []*ir.Instr{value, ir.Const(load.Type, 1<<(8*load.Width)-1)}
			}
			*load, x.separate = ir.Instr{Op: op, Type: load.Type, Args: args, Pos: load.Pos}, separate
			return false
		default:
			return false
		}
	}
	x.separate = separate
	return true
}

// difference returns to minus from, which are I64s, if that is a constant.
func difference(from, to *ir.Instr) (gap int64, known bool) {
	terms := map[*ir.Instr]int64{}
	var add func(x *ir.Instr, times int64, depth int)
	add = func(x *ir.Instr, times int64, depth int) {
		switch {
		case x.IsConst():
			gap += times * x.Int()
		case depth > 0 && x.Op == ir.OpAdd:
			add(x.Args[0], times, depth-1)
			add(x.Args[1], times, depth-1)
		case depth > 0 && x.Op == ir.OpMul && x.Args[1].IsConst():
			add(x.Args[0], times*x.Args[1].Int(), depth-1)
		default:
			if terms[x] += times; terms[x] == 0 {
				delete(terms, x)
			}
		}
	}
	add(to, 1, 6)
	add(from, -1, 6)
	return gap, len(terms) == 0
}
