package ir

import (
	"strings"
	"testing"
)

func TestVerifyFindsWhatEmittersCannotTake(t *testing.T) {
	one := Const(I32, 1)
	shared := &Memory{Space: Shared, Size: 8, Align: 4}
	for _, c := range []struct {
		want  string
		build func(b *Builder)
	}{
		{"", func(b *Builder) {
			b.Loop(func(loop *Instr) { b.BreakIf(b.Op(OpEq, b.Access(OpLoad, I32, shared, Zero(I32)), one), loop) })
		}},
		{"wrong types", func(b *Builder) { b.Op(OpAdd, one, Zero(I64)) }},
		{"wrong types", func(b *Builder) { b.Access(OpLoad, I32, shared, Zero(I64)) }},
		{"no place in this form", func(b *Builder) { b.Typed(OpCheck, Void, ConstBool(true)) }},
		{"appears twice", func(b *Builder) { b.Add(b.Op(OpAdd, one, one)) }},
		{"no group size", func(b *Builder) { b.Typed(OpBarrier, Void) }},
		{"not the last", func(b *Builder) { b.Return(); b.Return() }},
		{"not around it", func(b *Builder) { b.Break(b.Typed(OpBlock, Void)) }},
		{"not visible", func(b *Builder) {
			var inner *Instr
			b.Block(func(*Instr) { inner = b.Op(OpAdd, one, one) })
			b.Op(OpClz, inner)
		}},
	} {
		var b Builder
		c.build(&b)
		k := &Kernel{Body: b.List}
		if err := Verify(k, Guarded); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q for %v", err, c.want, k.Text())
		}
	}
}

func TestEveryOpHasANameOfItsOwn(t *testing.T) {
	seen := map[string]bool{"": true}
	for op := range Ops {
		if seen[op.String()] {
			t.Errorf("operation %d has the name %q", uint8(op), op)
		}
		seen[op.String()] = true
	}
}
