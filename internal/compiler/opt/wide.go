package opt

import (
	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// A wide is an access that several have joined in.
type wide struct {
	parts  []*ir.Instr // in order of address
	needs  analysis.Multiples
	always bool        // it needs no round size
	values []*ir.Instr // what a load has for each part
}

// access appends the access. Parts of less than a word share one.
func (w *wide) access(b *ir.Builder, words ...*ir.Instr) *ir.Instr {
	first := w.parts[0]
	size, t := len(w.parts)*first.Width, ir.Int(max(4, first.Width))
	if size > t.Size() {
		t = ir.Vector(t, size/t.Size())
	}
	if len(words) > 1 {
		words = []*ir.Instr{b.Typed(ir.OpPack, t, words...)}
	}
	in := b.Access(first.Op, t, first.Mem, append([]*ir.Instr{first.Args[0]}, words...)...)
	in.Imm, in.Width = first.Imm, size
	return in
}

func (w *wide) store(b *ir.Builder) {
	var words []*ir.Instr
	for i, p := range w.parts {
		x := b.Bits(p.Args[1])
		if p.Width < 4 {
			x = b.With(ir.OpAnd, x, 1<<(8*p.Width)-1)
		}
		if within := int64(i * p.Width % 4); within > 0 {
			words[len(words)-1] = b.Op(ir.OpOr, words[len(words)-1], b.With(ir.OpShl, x, 8*within))
		} else {
			words = append(words, x)
		}
	}
	w.access(b, words...)
}

func (w *wide) load(b *ir.Builder, sure bool) {
	if sure {
		w.values = w.unpack(b)
		return
	}
	var vars []*ir.Var
	for _, p := range w.parts {
		vars = append(vars, &ir.Var{Name: "part", Type: p.Type})
	}
	b.If(w.needs.Test(b), func() {
		for i, x := range w.unpack(b) {
			b.Set(vars[i], x)
		}
	}, func() {
		for i, p := range w.parts {
			part := b.Add(new(*w.parts[0]))
			part.Type, part.Imm, part.Args = p.Type, p.Imm, slim.Clone(part.Args)
			b.Set(vars[i], part)
		}
	})
	for _, v := range vars {
		w.values = append(w.values, b.Get(v))
	}
}

func (w *wide) unpack(b *ir.Builder) (values []*ir.Instr) {
	whole := w.access(b)
	for i, p := range w.parts {
		x, word := whole, max(4, p.Width)
		if whole.Type.Lanes() > 1 {
			x = b.Add(&ir.Instr{Op: ir.OpExtract, Type: whole.Type.Lane(), Args: []*ir.Instr{whole}, Imm: int64(i * p.Width / word)})
		}
		if p.Width < 4 {
			x = b.With(ir.OpAnd, b.With(ir.OpShrU, x, int64(i*p.Width%word*8)), 1<<(8*p.Width)-1)
		}
		if p.Type.IsFloat() {
			x = b.Typed(ir.OpBitcast, p.Type, x)
		}
		values = append(values, x)
	}
	return values
}
