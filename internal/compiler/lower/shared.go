package lower

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

func (b expander) findRepeated(list []*ir.Instr, again bool) {
	for _, in := range list {
		if in.Op == ir.OpFresh {
			b.repeated[in] = again
		}
		b.findRepeated(in.Body, again || in.Op == ir.OpLoop)
		b.findRepeated(in.Else, again)
	}
}

// zeroShared zeroes the shared memory that the kernel has from its start.
func (b expander) zeroShared() {
	memories := slim.DeleteFunc(ir.Memories(b.k.Body), func(m *ir.Memory) bool { return m.Space != ir.Shared || m.Borrowed })
	for in := range b.repeated {
		memories = slim.DeleteFunc(memories, func(m *ir.Memory) bool { return m == in.Mem })
	}
	for _, m := range memories {
		b.zero(m, i32(m.Size))
	}
	if len(memories) > 0 {
		b.Typed(ir.OpBarrier, ir.Void)
	}
}

// zero has the group zero some bytes together, by words.
func (b expander) zero(m *ir.Memory, bytes *ir.Instr) {
	step := int64(4 * b.k.Items())
	own := b.With(ir.OpMul, b.LocalIndex(b.k.Group), 4)
	b.Count(b.With(ir.OpDivU, b.With(ir.OpAdd, bytes, step-1), max(step, 1)), ir.OpLeS, func(i, _ *ir.Instr) {
		offset := b.Op(ir.OpAdd, own, b.With(ir.OpMul, i, step))
		b.If(b.Op(ir.OpLtS, offset, bytes), func() { b.Access(ir.OpStore, ir.I32, m, offset, i32(0)) }, nil)
	})
}

func (b expander) fresh(in *ir.Instr) {
	if in.Imm&ir.FreshSized != 0 {
		b.Add(&ir.Instr{Op: ir.OpReserve, Mem: in.Mem, Args: slim.Clone(in.Args)})
	}
	if b.repeated[in] {
		b.Typed(ir.OpBarrier, ir.Void)
	}
	if in.Imm&ir.FreshZeroed != 0 {
		b.zero(in.Mem, b.Typed(ir.OpNarrow, ir.I32, in.Args[0]))
		b.Typed(ir.OpBarrier, ir.Void)
	}
}

// UnsetSize is that of a memory which the launch sizes, in code that is for no launch.
const UnsetSize = 4096

// Sized lists the memories of a kernel that the launch sizes.
func Sized(k *ir.Kernel) (all []*ir.Memory) {
	for in := range ir.Walk(k.Body) {
		if in.Op == ir.OpReserve && !slices.Contains(all, in.Mem) {
			all = append(all, in.Mem)
		}
	}
	return all
}

// Reserve gives those memories their sizes.
func Reserve(k *ir.Kernel, sizes []int) {
	for i, m := range Sized(k) {
		if m.Size = UnsetSize; i < len(sizes) && sizes[i] > 0 {
			m.Size = sizes[i]
		}
	}
	k.Body = ir.Rewrite(k.Body, func(_ *ir.Builder, in *ir.Instr) *ir.Instr {
		if in.Op == ir.OpReserve {
			return nil
		}
		return in
	})
}
