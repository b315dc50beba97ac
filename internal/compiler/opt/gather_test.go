package opt

import (
	"slices"
	"testing"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

func TestLoadsPassOnlyChecksThatDoNotNeedThem(t *testing.T) {
	var b ir.Builder
	m, at := &ir.Memory{Space: ir.Global}, ir.Zero(ir.I64)
	load := func() *ir.Instr { return b.Access(ir.OpLoad, ir.I64, m, at) }
	check := func(cond *ir.Instr) *ir.Instr { return b.Typed(ir.OpCheck, ir.Void, cond) }
	free := ir.ConstBool(true)

	first, passed, second := load(), check(free), load()
	cond := b.Op(ir.OpEq, first, second)
	needy, third := check(cond), load()
	store, last := b.Access(ir.OpStore, ir.I64, m, at, at), check(free)

	k := &ir.Kernel{Body: b.List}
	if GatherLoads(k); !slices.Equal(k.Body, []*ir.Instr{passed, first, second, cond, needy, third, store, last}) {
		t.Errorf("got %v", k.Text())
	}
}

func TestChecksLeaveAGuardSoThatItsLoadsWaitTogether(t *testing.T) {
	var b ir.Builder
	m, at := &ir.Memory{Space: ir.Global}, ir.Zero(ir.I64)
	for i := range 2 {
		inside, ok := b.Param(ir.Bool, 1, i, 0), b.Param(ir.Bool, 1, i, 1)
		b.If(inside, func() {
			b.Typed(ir.OpCheck, ir.Void, ok)
			b.Access(ir.OpLoad, ir.I64, m, at)
		}, nil)
	}
	k := &ir.Kernel{Body: b.List}
	GatherLoads(k)
	var got []ir.Op
	for in := range ir.Walk(k.Body) {
		if !in.Op.IsPure() {
			got = append(got, in.Op)
		}
	}
	if !slices.Equal(got, []ir.Op{ir.OpCheck, ir.OpCheck, ir.OpIf, ir.OpLoad, ir.OpIf, ir.OpLoad}) {
		t.Errorf("got %v", k.Text())
	}
}
