// Package lower takes a kernel from one form of the IR to the next. It refuses
// nothing: gantry gen has done that.
package lower

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// Pointers gives every access its Memory. Where that is known only at run time,
// the Ref becomes a number and the access a choice by that number. It reports
// whether the kernel is worth simplifying again.
func Pointers(k *ir.Kernel) (changed bool) {
	if !ir.Contains(k.Body, func(in *ir.Instr) bool {
		return in.Type == ir.Ref || in.Op.IsAtomic() && in.Touches(ir.Private) || in.Op != ir.OpLoad && in.Touches(ir.Table) ||
			slices.ContainsFunc(in.Args, func(a *ir.Instr) bool { return a.Op == ir.OpRef })
	}) {
		return false
	}
	refs := analysis.FindRefs(k.Body)
	accessed := map[*ir.Instr][]*ir.Memory{}
	for in := range ir.Walk(k.Body) {
		if in.Op.IsAccess() && (in.Mem == nil || in.Mem.Space == ir.Table) {
			// gantry gen has shown that no table is written.
			accessed[in] = slim.DeleteFunc(slim.Clone(refs.Accessed(in)), func(m *ir.Memory) bool {
				return m.Space == ir.Table && in.Op != ir.OpLoad
			})
		}
	}
	numbers := map[*ir.Memory]int64{nil: 0}
	number := func(m *ir.Memory) *ir.Instr {
		if _, ok := numbers[m]; !ok {
			numbers[m] = int64(len(numbers))
		}
		return ir.Const(ir.I32, numbers[m])
	}
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		for i, a := range in.Args {
			if a.Op == ir.OpRef {
				in.Args[i] = number(a.Mem)
			}
		}
		if in.Type == ir.Ref {
			in.Type = ir.I32
		}
		if in.Var != nil && in.Var.Type == ir.Ref {
			in.Var.Type = ir.I32
		}
		switch {
		case !in.Op.IsAccess():
			return in
		case in.Mem == nil, in.Mem.Space == ir.Table && in.Op != ir.OpLoad:
			return choose(b, in, accessed[in], number)
		case in.Mem.Space == ir.Private && in.Op.IsAtomic():
			return unshared(b, in)
		}
		return in
	})
	return true
}

// choose makes one access for each memory that an access may touch.
func choose(b *ir.Builder, access *ir.Instr, memories []*ir.Memory, number func(*ir.Memory) *ir.Instr) *ir.Instr {
	result := &ir.Var{Name: "chosen", Type: access.Type}
	b.Block(func(done *ir.Instr) {
		for i, m := range memories {
			one := func() {
				in := *access
				value := b.Bind(&in, m)
				if m.Space == ir.Private && in.Op.IsAtomic() {
					value = unshared(b, value)
				} else {
					b.Add(value)
				}
				if result.Type != ir.Void {
					b.Set(result, value)
				}
				b.Break(done)
			}
			if i == len(memories)-1 {
				one()
			} else {
				b.If(b.Op(ir.OpEq, access.Args[len(access.Args)-1], number(m)), one, nil)
			}
		}
	})
	if result.Type == ir.Void {
		return nil
	}
	return b.Get(result)
}

// unshared does the work of an atomic on private memory, where targets have none.
func unshared(b *ir.Builder, in *ir.Instr) *ir.Instr {
	old, next := b.Access(ir.OpLoad, in.Type, in.Mem, in.Args[0]), in.Args[len(in.Args)-1]
	switch in.Op {
	case ir.OpAtomicLoad:
		return old
	case ir.OpAtomicSwap:
	case ir.OpAtomicCAS:
		next = b.Op(ir.OpSelect, b.Op(ir.OpEq, old, in.Args[1]), next, old)
	default:
		next = b.Op(in.Op.Update(), old, next)
	}
	b.Access(ir.OpStore, in.Type, in.Mem, in.Args[0], next)
	return old
}
