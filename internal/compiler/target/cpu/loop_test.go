package cpu

import (
	"testing"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

func TestALoopsTestLosesOnlyWhatNoTripChanges(t *testing.T) {
	buffer, other := &ir.Memory{Space: ir.Global}, &ir.Memory{Space: ir.Global, Param: 1}
	own, zero := &ir.Memory{Space: ir.Private, Size: 8}, ir.Zero(ir.I64)
	store := func(m *ir.Memory) func(*ir.Builder) {
		return func(b *ir.Builder) { b.Access(ir.OpStore, ir.Void, m, zero, zero) }
	}
	for name, c := range map[string]struct {
		before, after func(*ir.Builder)
		moves         bool
	}{
		"a store to an array":       {after: store(own), moves: true},
		"a store to another buffer": {after: store(other)},
		"a barrier":                 {after: func(b *ir.Builder) { b.Typed(ir.OpBarrier, ir.Void) }},
		"an earlier effect":         {before: store(own)},
	} {
		var b ir.Builder
		var limit *ir.Instr
		i := &ir.Var{Type: ir.I64}
		b.Loop(func(loop *ir.Instr) {
			if c.before != nil {
				c.before(&b)
			}
			now := b.Get(i)
			limit = b.With(ir.OpDivU, b.Access(ir.OpLoad, ir.I64, buffer, zero), 7)
			b.BreakIf(b.Op(ir.OpLeU, limit, now), loop)
			if b.Set(i, b.With(ir.OpAdd, now, 1)); c.after != nil {
				c.after(&b)
			}
		})
		list := hoistTests(b.List)
		body := list[len(list)-1].Body
		if stays := ir.Has(body, ir.OpDivU); stays == c.moves || !ir.Has(body, ir.OpGet) || !ir.Has(body, ir.OpLeU) {
			t.Errorf("with %s, the limit stays: %t, and %d instructions have moved", name, stays, len(list)-1)
		}
	}
}

func TestOnlyALoopThatMustEndSoonGoesWithoutFuel(t *testing.T) {
	own, buffer := &ir.Memory{Space: ir.Private, Size: 256}, &ir.Memory{Space: ir.Global}
	for _, c := range []struct {
		step, length int64
		memory       *ir.Memory
		sometimes    bool // it takes its step
		want         int
	}{
		{step: -1, length: 32, memory: own, want: 32},
		{step: 0, length: 32, memory: own},
		{step: 1, length: 32, memory: own, sometimes: true},
		{step: 1, length: 1 << 20, memory: own},
		{step: 1, length: 32, memory: buffer},
	} {
		var b ir.Builder
		i := &ir.Var{Type: ir.I64}
		b.Loop(func(*ir.Instr) {
			now := b.Get(i)
			b.Typed(ir.OpCheck, ir.Void, b.With(ir.OpLtU, now, c.length))
			x := b.Access(ir.OpLoad, ir.I64, c.memory, now)
			if step := func() { b.Set(i, b.With(ir.OpAdd, now, c.step)) }; c.sometimes {
				b.If(b.With(ir.OpEq, x, 1), step, nil)
			} else {
				step()
			}
		})
		if got := mostTrips(b.List[0]); got != c.want {
			t.Errorf("%+v: at most %d trips", c, got)
		}
	}
}
