package lower

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// This file has the products of NVIDIA's sm_90a. There four warps, a warpgroup, add to 64 whole
// rows of the sums, and read both factors straight from shared memory.

const (
	warpgroup = 128  // items
	swizzle   = 1024 // the bytes after which the pattern of a tile's layout repeats
)

// panel returns the bytes in each row of the panels that a tile is cut into, side by side,
// or 0 if its rows are whole and padded.
//
//go:noinline
func (x *tiler) panel(t *tile) int {
	if !x.Warpgroups || t.size() != 2 {
		return 0
	}
	return min(2*t.cols, 128)
}

// inPanels returns where an element would lie with no swizzle.
func (x *tiler) inPanels(t *tile, row, col *ir.Instr) *ir.Instr {
	width := x.panel(t)
	return x.plus(x.plus(x.With(ir.OpMul, row, int64(width)), x.div(col, width/2), t.rows*width), x.rem(col, width/2), 2)
}

// swizzled moves each 16 bytes within their row, so that those of eight rows are in different banks.
func (x *tiler) swizzled(t *tile, row, col *ir.Instr) *ir.Instr {
	at := x.inPanels(t, row, col)
	return x.Op(ir.OpXor, at, x.With(ir.OpMul, x.rem(x.div(at, 128), x.panel(t)/16), 16))
}

// describe returns how an instruction names a factor, from some outer index on.
func (x *tiler) describe(f factor, outer *ir.Instr) *ir.Instr {
	width, row, col, leading := x.panel(f.tile), outer, i32(0), 16
	if !f.alongRows {
		row, col, leading = col, row, f.rows*width
	}
	start := x.machine("mov.b32 $, @", f.mem, ir.I32, x.Op(ir.OpAdd, x.origin(f.tile), x.inPanels(f.tile, row, col)))[0]
	return x.With(ir.OpOr, x.wide(x.rem(x.div(start, 16), 1<<14)), int64(leading/16)<<16|int64(8*width/16)<<32|int64(8-log2(width))<<62)
}

// further moves a factor's descriptor on by some outer indices, and some of the sum.
func (x *tiler) further(f factor, descriptor *ir.Instr, outer, k int) *ir.Instr {
	if !f.alongRows {
		outer, k = k, outer
	}
	width := x.panel(f.tile)
	return x.With(ir.OpAdd, descriptor, int64(outer*width+2*k/width*f.rows*width+2*k%width)/16)
}

// A phase is a part of a product. From the first to the last the sums are in the registers that
// Accumulators names, which the IR knows nothing of, because nothing else may touch them meanwhile.
type phase uint8

const (
	takeSums phase = 1 << iota
	startProduct
	returnSums
)

// Accumulators is the start of the names of MaxHeld registers that the emitter declares.
const Accumulators = "%sum"

func (x *tiler) multiplyInWarpgroups(s *tile, a, b factor, phases phase) {
	height, width := x.held(s)
	each := func(f func(register string, i *ir.Instr)) {
		for i := range height * width {
			slab, v := i/(2*width), i%(2*width)
			f(Accumulators+strconv.Itoa(i), i32((2*slab+v/2%2)*width+v/4*2+v%2))
		}
	}
	if phases&takeSums != 0 {
		each(func(register string, i *ir.Instr) { x.machine("mov.f32 "+register+", #", nil, ir.Void, x.sum(s, i)) })
	}
	if phases&startProduct != 0 {
		x.startInWarpgroups(s, a, b)
	}
	if phases&returnSums != 0 {
		x.awaitProducts(0)
		each(func(register string, i *ir.Instr) { x.setSum(s, i, x.machine("mov.f32 $, "+register, nil, ir.F32)[0]) })
	}
}

func (x *tiler) startInWarpgroups(s *tile, a, b factor) {
	height, width := x.held(s)
	_, depth := factorShape(a)
	transposed := func(f factor) string {
		if f.alongRows {
			return ", 0"
		}
		return ", 1"
	}
	var left *ir.Instr
	rest := "{#, #, #, #}, #, 1, 1, 1" + transposed(b)
	if !a.inRegisters {
		left, rest = x.describe(a, x.With(ir.OpMul, x.div(x.item(), warpgroup), 64)), "#, #, 1, 1, 1"+transposed(a)+transposed(b)
	}
	right, types := x.describe(b, i32(0)), strings.TrimSuffix(strings.TrimPrefix(products[a.element], "m16n8k16.row.col"), ".f32")
	// One OpMachine has them all, so that every operand is ready ahead of the fence.
	text, args := "wgmma.fence.sync.aligned", []*ir.Instr{}
	for k := 0; k < depth; k += 16 {
		for slab := range height / 2 {
			registers := make([]string, 2*width)
			for i := range registers {
				registers[i] = Accumulators + strconv.Itoa(2*width*slab+i)
			}
			text += fmt.Sprintf(";\n\twgmma.mma_async.sync.aligned.m64n%dk16%s {%s}, %s", s.cols, types, strings.Join(registers, ", "), rest)
			if a.inRegisters {
				args = append(args, x.heldFragment(a.tile, slab, k)...)
			} else {
				args = append(args, x.further(a, left, slab*x.k.Items()/2, k))
			}
			args = append(args, x.further(b, right, 0, k))
		}
	}
	x.machine(text+";\n\twgmma.commit_group.sync.aligned", nil, ir.Void, args...)
}

// awaitProducts waits for all but the warp's latest n.
func (x *tiler) awaitProducts(n int) {
	x.machine(fmt.Sprint("wgmma.wait_group.sync.aligned ", n), nil, ir.Void)
}

// fenceForWarpgroups goes between an item's writes to a tile and the barrier, because wgmma reads by another way.
func (x *tiler) fenceForWarpgroups() {
	if x.Warpgroups {
		x.machine("fence.proxy.async.shared::cta", nil, ir.Void)
	}
}
