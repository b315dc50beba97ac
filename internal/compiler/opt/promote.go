package opt

import "github.com/gantry-go/gantry/internal/compiler/ir"

// promote replaces with variables each private memory that no Ref names and that
// is accessed only at constant offsets. Go's types make all accesses at one
// offset alike, but that an atomic operation takes a float as its bits. It reports whether there was any.
func promote(k *ir.Kernel) (changed bool) {
	pinned := map[*ir.Memory]bool{}
	for in := range ir.Walk(k.Body) {
		if in.Touches(ir.Private) {
			pinned[in.Mem] = pinned[in.Mem] || in.Mem.Borrowed || in.Op.IsAtomic() || !in.Args[0].IsConst()
		}
		for m := range in.Lends {
			pinned[m] = true
		}
	}
	for _, stays := range pinned {
		changed = changed || !stays
	}
	if !changed {
		return false
	}
	type cell struct {
		m      *ir.Memory
		offset int64
		t      ir.Type // with a float as an integer; differs only in an access that a check never lets happen
	}
	vars := map[cell]*ir.Var{}
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		if !in.Touches(ir.Private) || pinned[in.Mem] {
			return in
		}
		t := in.Accessed()
		c := cell{in.Mem, in.Args[0].Int() + in.Imm, t}
		if t.IsFloat() {
			c.t = ir.Int(t.Size())
		}
		if vars[c] == nil {
			vars[c] = &ir.Var{Name: in.Mem.Name, Type: t}
		}
		if in.Op == ir.OpLoad {
			return lowBytes(b, bitsAs(b, t, b.Get(vars[c])), in.Width)
		}
		b.Set(vars[c], bitsAs(b, vars[c].Type, in.Args[1]))
		return nil
	})
	return true
}

func bitsAs(b *ir.Builder, t ir.Type, x *ir.Instr) *ir.Instr {
	if x.Type == t {
		return x
	}
	return b.Typed(ir.OpBitcast, t, x)
}

func lowBytes(b *ir.Builder, x *ir.Instr, n int) *ir.Instr {
	if n == x.Type.Size() {
		return x
	}
	return b.Op(ir.OpAnd, x, ir.Const(ir.I32, 1<<(8*n)-1))
}
