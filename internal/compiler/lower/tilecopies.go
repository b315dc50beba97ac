package lower

import (
	"fmt"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// This file has the asynchronous copies of NVIDIA's sm_80 and later. Each moves 16 aligned bytes.
// On Volta and Turing those bytes go through registers.

// startLoads lowers some loads from buffers. One test serves them all where they are aligned, and no row ends within a copy.
func (x *tiler) startLoads(loads ...*ir.Instr) {
	var quickly, slowly []func()
	whole := ir.ConstBool(true)
	for _, in := range loads {
		t := new(*x.operand(in, 0))
		t.reading = t.writing
		start, rows, cols := x.startOf(in), x.atMost(in.Args[4], t.rows), x.atMost(in.Args[5], t.cols)
		address, pitch := x.Op(ir.OpAdd, x.Add(&ir.Instr{Op: ir.OpAddress, Type: ir.I64, Mem: in.Args[1].Mem}), start), x.With(ir.OpMul, in.Args[6], int64(t.size()))
		aligned := x.With(ir.OpEq, x.rem(x.Op(ir.OpOr, address, pitch), 16), 0) // in 32 bits, each trip would work out the address twice
		whole = x.Op(ir.OpAnd, whole, x.Op(ir.OpAnd, aligned, x.With(ir.OpEq, x.rem(cols, 16/t.size()), 0)))
		singly := func() { x.load(t, in.Args[1], start, in.Args[4], in.Args[5], in.Args[6]) }
		if x.Early != 0 {
			quickly, slowly = append(quickly, func() { x.moveTile(t, address, pitch, rows, cols) }), append(slowly, singly)
			continue
		}
		quickly = append(quickly, func() { x.copyTile(t, address, pitch, rows, cols, true) })
		slowly = append(slowly, func() { x.If(aligned, func() { x.copyTile(t, address, pitch, rows, cols, false) }, singly) })
	}
	all := func(steps []func()) func() {
		return func() {
			for _, f := range steps {
				f()
			}
		}
	}
	x.If(whole, all(quickly), all(slowly))
}

func (x *tiler) source(t *tile, address, pitch, row, col *ir.Instr) *ir.Instr {
	return x.Op(ir.OpAdd, address, x.plus(x.Op(ir.OpMul, x.wide(row), pitch), x.wide(col), t.size()))
}

// copyTile starts the copies of some rows and columns, with zeros beyond them. It costs least if each copy is whole, or all zeros.
func (x *tiler) copyTile(t *tile, address, pitch, rows, cols *ir.Instr, whole bool) {
	start := func(to, from, row, col *ir.Instr) {
		bytes, rows := i32(16), rows
		if whole {
			rows = x.Op(ir.OpSelect, x.Op(ir.OpLtS, col, cols), rows, i32(0))
		} else {
			bytes = x.With(ir.OpMinS, x.With(ir.OpMaxS, x.With(ir.OpMul, x.Op(ir.OpSub, cols, col), int64(t.size())), 0), 16)
		}
		x.machine("cp.async.cg.shared.global [@], [#], 16, #", t.mem, ir.Void, to, from, x.Op(ir.OpSelect, x.Op(ir.OpLtS, row, rows), bytes, i32(0)))
	}
	run := 16 / t.size()
	down := x.k.Items() / (t.cols / run) // the rows that the group copies at once
	if down == 0 || down > t.rows || t.rows/down > 32 {
		x.share(t, run, 4, func(row, col *ir.Instr) {
			start(x.offset(t, row, col), x.source(t, address, pitch, row, col), row, col)
		})
		return
	}
	row, col := x.div(x.item(), t.cols/run), x.With(ir.OpMul, x.rem(x.item(), t.cols/run), int64(run))
	from, step := x.source(t, address, pitch, row, col), x.With(ir.OpMul, pitch, int64(down))
	rows = x.Op(ir.OpSub, rows, row) // so that each copy compares it with a constant
	for top := 0; top < t.rows; top += down {
		// Every layout repeats after eight rows, which makes most of the offsets constants.
		start(x.With(ir.OpAdd, x.offset(t, x.With(ir.OpAdd, row, int64(top%8)), col), int64(top&^7*x.rowBytes(t))), from, i32(top), col)
		from = x.Op(ir.OpAdd, from, step)
	}
}

// moveTile is copyTile through registers, where each copy is whole or all zeros.
func (x *tiler) moveTile(t *tile, address, pitch, rows, cols *ir.Instr) {
	x.movePieces(t, 4, func(row, col *ir.Instr) []*ir.Instr {
		var words [4]*ir.Var
		for i := range words {
			words[i] = &ir.Var{Name: "word", Type: ir.I32}
			x.Set(words[i], i32(0))
		}
		x.If(x.Op(ir.OpAnd, x.Op(ir.OpLtS, row, rows), x.Op(ir.OpLtS, col, cols)), func() {
			for i, v := range x.machine("ld.global.v4.b32 {$, $, $, $}, [#]", nil, ir.I32, x.source(t, address, pitch, row, col)) {
				x.Set(words[i], v)
			}
		}, nil)
		return []*ir.Instr{x.offset(t, row, col), x.Get(words[0]), x.Get(words[1]), x.Get(words[2]), x.Get(words[3])}
	}, func(operands []*ir.Instr) {
		x.machine("st.shared.v4.b32 [@], {#, #, #, #}", t.mem, ir.Void, operands...)
	})
}

func (x *tiler) rowBytes(t *tile) int {
	if width := x.panel(t); width > 0 {
		return width
	}
	return t.pitch()
}

// endCopy makes one load of the copies that have started, if there are any or not.
func (x *tiler) endCopy() { x.machine("cp.async.commit_group", nil, ir.Void) }

// awaitCopies waits for the item's part in all but the latest n loads.
func (x *tiler) awaitCopies(n int) {
	if x.Tensor && n < maxCopies {
		x.machine(fmt.Sprint("cp.async.wait_group ", n), nil, ir.Void)
	}
}
