package opt

import (
	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// ReuseLoads replaces each load with an earlier one of the same bytes, if nothing
// between them may write there.
//
//go:noinline
func ReuseLoads(k *ir.Kernel) {
	r := reuse{writes: map[*ir.Memory]int{}, replaced: map[*ir.Instr]*ir.Instr{}}
	k.Body = r.list(k.Body)
}

type reuse struct {
	writes   map[*ir.Memory]int // so far; nil stands for all buffers, which may overlap
	orders   int                // the barriers, fences, calls, atomic operations and target's instructions so far
	loads    analysis.Scoped[loaded, *ir.Instr]
	replaced map[*ir.Instr]*ir.Instr
}

type loaded struct {
	mem            *ir.Memory
	offset         *ir.Instr // nil for a constant
	imm            int64
	t              ir.Type
	width          int
	writes, orders int
}

func written(m *ir.Memory) *ir.Memory {
	if m.Space == ir.Global {
		return nil
	}
	return m
}

func (r *reuse) note(in *ir.Instr) {
	switch {
	case in.Op == ir.OpStore:
		r.writes[written(in.Mem)]++
	case in.Op.IsAtomic() || in.Op == ir.OpBarrier || in.Op == ir.OpFence || in.Op == ir.OpInvoke || in.Op == ir.OpMachine:
		r.orders++
	}
}

func (r *reuse) list(list []*ir.Instr) (kept []*ir.Instr) {
	r.loads.Enter()
	defer r.loads.Leave()
	for _, in := range list {
		for i, a := range in.Args {
			if same := r.replaced[a]; same != nil {
				in.Args[i] = same
			}
		}
		switch r.note(in); {
		case in.Op == ir.OpLoad && !in.Mem.Volatile:
			key := loaded{in.Mem, in.Args[0], in.Imm, in.Type, in.Width, r.writes[written(in.Mem)], r.orders}
			if key.offset.IsConst() {
				key.offset, key.imm = nil, key.imm+key.offset.Int()
			}
			if r.replaced[in] = r.loads.Get(key); r.replaced[in] != nil {
				continue
			}
			r.loads.Set(key, in)
		case in.Op == ir.OpLoop:
			for x := range ir.Walk(in.Body) {
				r.note(x)
			}
			fallthrough
		case in.Op.HasBody():
			in.Body, in.Else = r.list(in.Body), r.list(in.Else)
		}
		kept = append(kept, in)
	}
	return kept
}
