package lower

import (
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/slim"
)

// Convention makes a Guarded kernel follow the calling convention of package
// goabi: it reads its arguments from the block, and writes its faults to the cell.
func Convention(k *ir.Kernel) {
	if k.Routine {
		k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
			if in.Op != ir.OpFault {
				return in
			}
			b.Access(ir.OpStore, ir.I32, k.Inputs[len(k.Inputs)-1].Memory, i32(0), in.Args[0])
			return nil
		})
		return
	}
	layout := goabi.LayoutOf(k.Describe().Params)
	written := map[*ir.Memory]bool{}
	cell := &ir.Memory{Name: "cell", Space: ir.Global, Align: 8, Volatile: true}
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		switch in.Op {
		case ir.OpParam:
			index, offset := in.ParamAt()
			return field(b, in.Type, in.Width, layout.Offsets[index]+offset)
		case ir.OpLen:
			return word(b, layout.Offsets[in.Mem.Param]+8)
		case ir.OpGridSize:
			return word(b, goabi.BlockSize+8*int(in.Imm))
		case ir.OpFault:
			report(b, cell, in, !k.Folded)
			return nil
		}
		if in.Op.Writes() {
			written[in.Mem] = true
		}
		for m := range in.Lends {
			written[m] = true
		}
		return in
	})

	k.Params, k.Pointers, k.Block = slim.Clone(k.Params), nil, layout.Size
	for i, p := range k.Params {
		if p.Memory != nil {
			k.Params[i] = new(*p) // the stored kernel shares it
			k.Params[i].ReadOnly = !written[p.Memory]
			k.Pointers = append(k.Pointers, ir.Pointer{Memory: p.Memory, ReadOnly: !written[p.Memory], Start: layout.Offsets[i]})
		}
	}
	k.Pointers = append(k.Pointers, ir.Pointer{Memory: cell, Start: -1})
}

func word(b *ir.Builder, offset int) *ir.Instr {
	return b.Add(&ir.Instr{Op: ir.OpWord, Type: ir.I64, Imm: int64(offset)})
}

// field takes a value out of its word of the block.
func field(b *ir.Builder, t ir.Type, width, offset int) *ir.Instr {
	x := word(b, offset&^7)
	if shift := int64(offset % 8 * 8); shift > 0 {
		x = b.With(ir.OpShrU, x, shift)
	}
	if width < 8 {
		x = b.Typed(ir.OpNarrow, ir.I32, x)
	}
	if width < 4 {
		x = b.With(ir.OpAnd, x, 1<<(8*width)-1)
	}
	if t.IsFloat() {
		x = b.Typed(ir.OpBitcast, t, x)
	}
	return x
}

// report does an OpFault.
func report(b *ir.Builder, cell *ir.Memory, fault *ir.Instr, withItem bool) {
	generation := func(word *ir.Instr) *ir.Instr { return b.Typed(ir.OpNarrow, ir.I32, b.With(ir.OpShrU, word, 32)) }
	load := func(at *ir.Instr) *ir.Instr { return b.Access(ir.OpLoad, ir.I64, cell, at) }
	tag, at := &ir.Var{Name: "tag", Type: ir.I64}, &ir.Var{Name: "at", Type: ir.I64}
	given := word(b, goabi.BlockTag)
	b.Set(tag, given)
	b.Set(at, ir.Const(ir.I64, goabi.CellWord))
	b.If(b.With(ir.OpEq, generation(given), 0), func() {
		b.Set(tag, b.Op(ir.OpAdd, given, load(ir.Const(ir.I64, goabi.CellTag))))
		b.Set(at, b.Op(ir.OpAdd, b.Get(at), load(ir.Const(ir.I64, goabi.CellJump))))
	}, nil)
	b.If(b.Op(ir.OpLtS, i32(0), b.Op(ir.OpSub, generation(b.Get(tag)), generation(load(b.Get(at))))), func() {
		index := b.Typed(ir.OpExtendS, ir.I64, b.With(ir.OpSub, fault.Args[0], 1))
		if withItem {
			reportItem(b, fault, index, b.Get(tag), func(word int64, x *ir.Instr) { b.Access(ir.OpStore, ir.I64, cell, b.Get(at), x).Imm = word })
		}
		b.Access(ir.OpStore, ir.I64, cell, b.Get(at), b.Op(ir.OpAdd, b.Get(tag), index))
	}, nil)
}

// reportItem writes the words that goabi.ReadItem reads.
func reportItem(b *ir.Builder, fault, site, tag *ir.Instr, store func(word int64, x *ir.Instr)) {
	index := ir.Zero(ir.I64)
	for dim := 2; dim >= 0; dim-- {
		size := b.Typed(ir.OpExtendU, ir.I64, b.Dim(ir.OpGroupSize, dim))
		extent := b.Op(ir.OpMul, b.Dim(ir.OpGroups, dim), size)
		id := b.Op(ir.OpAdd, b.Op(ir.OpMul, b.Dim(ir.OpGroupID, dim), size), b.Typed(ir.OpExtendU, ir.I64, b.Dim(ir.OpLocalID, dim)))
		if dim == 0 && len(fault.Args) > 1 {
			extent, id = word(b, goabi.BlockSize), fault.Args[1]
		}
		index = b.Op(ir.OpAdd, b.Op(ir.OpMul, index, extent), id)
		store(goabi.CellExtents+8*int64(dim), extent)
	}
	store(goabi.CellItem, b.Op(ir.OpAdd, b.With(ir.OpShl, site, goabi.ItemBits), index))
	store(goabi.CellItemTag, tag)
}
