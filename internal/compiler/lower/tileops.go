package lower

import (
	"cmp"
	"math/bits"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// lower appends the code of one operation on tiles, and returns its results.
func (x *tiler) lower(in *ir.Instr) []*ir.Instr {
	t, op := x.operand(in, 0), in.TileOp()
	index := func(i int) *ir.Instr { return x.Typed(ir.OpNarrow, ir.I32, in.Args[i]) }
	if x.Strict {
		x.demandGroup(in)
		// Such code is only looked at, so it may be short. It has to show that sums differ between items.
		switch op {
		case ir.TileSums, ir.TileMulAdd:
			x.setSum(t, x.item(), ir.Zero(t.typ()))
			return nil
		case ir.TileHeld:
			return []*ir.Instr{ir.Const(ir.I64, MaxHeld)}
		}
	}
	if copies, waits := x.waits[in]; waits {
		if x.awaitCopies(copies); op == ir.TileMulAdd {
			x.fenceForWarpgroups()
		}
		x.Typed(ir.OpBarrier, ir.Void)
	}
	if x.cooperate(in) {
		return nil
	}
	switch op {
	case ir.TileSums:
		for i := range t.mem.Size / t.size() {
			x.setSum(t, i32(i), ir.Zero(t.typ()))
		}
	case ir.TileLoad:
		if (x.Tensor || x.Early != 0 && x.fragments) && isBuffer(in.Args[1]) {
			x.startLoads(in)
		} else {
			x.load(t, in.Args[1], x.startOf(in), in.Args[4], in.Args[5], in.Args[6])
		}
		if x.Tensor {
			x.endCopy()
		}
	case ir.TileMulAdd:
		switch a, b := x.factors(in); {
		case x.panel(b.tile) > 0:
			x.multiplyInWarpgroups(t, a, b, cmp.Or(x.phases[in], takeSums|startProduct|returnSums))
		case x.hasInstruction(a):
			x.multiplyFragments(t, a, b)
		case x.Tensor && a.element == ir.Float32:
			x.multiplyFloats(t, a, b)
		default:
			x.multiply(t, a, b)
		}
	case ir.TileHeld:
		return []*ir.Instr{ir.Const(ir.I64, int64(t.mem.Size/t.size()))}
	case ir.TilePlace:
		row, col := x.place(t, index(1))
		own := ir.ConstBool(true)
		if t.cols == 1 {
			col, own = i32(0), x.With(ir.OpEq, col, 0)
		}
		return []*ir.Instr{x.wide(row), x.wide(col), own}
	case ir.TileGet:
		_, width := x.held(t)
		_, whole := x.held(x.operand(in, 1))
		return []*ir.Instr{x.sum(t, x.div(index(2), whole/width))}
	case ir.TileSet:
		x.setSum(t, index(1), in.Args[2])
	case ir.TilePut:
		if t.inRegisters {
			x.Access(ir.OpStore, ir.I32, t.mem, x.With(ir.OpMul, index(2), 4), in.Args[3])
			break
		}
		row, col := x.place(x.operand(in, 1), index(2))
		x.Access(ir.OpStore, t.typ(), t.mem, x.offset(t, row, col), in.Args[3]).Width = t.size()
	case ir.TileRowSum, ir.TileRowMax:
		x.reduceRows(t, x.operand(in, 1), op == ir.TileRowMax)
	}
	return nil
}

// demandGroup appends barriers that only the whole group, with the same arguments, passes together.
func (x *tiler) demandGroup(in *ir.Instr) {
	switch in.TileOp() {
	case ir.TilePlace, ir.TileGet, ir.TileSet, ir.TilePut:
		return
	}
	x.Add(&ir.Instr{Op: ir.OpBarrier, Reason: TileUse})
	for _, a := range in.Args {
		if a.Type == ir.I64 && !a.IsConst() {
			unknown := x.Op(ir.OpSub, x.Dim(ir.OpGroupID, 0), x.Dim(ir.OpGroupID, 1))
			x.If(x.Op(ir.OpEq, a, unknown), func() { x.Add(&ir.Instr{Op: ir.OpBarrier, Reason: TileArgument}) }, nil)
		}
	}
}

// These take numbers that are not negative, and divide only by powers of two.
//
//go:noinline
func (x *tiler) div(a *ir.Instr, n int) *ir.Instr { return x.With(ir.OpShrU, a, int64(log2(n))) }

//go:noinline
func (x *tiler) rem(a *ir.Instr, n int) *ir.Instr { return x.With(ir.OpAnd, a, int64(n-1)) }

//go:noinline
func (x *tiler) wide(a *ir.Instr) *ir.Instr { return x.Typed(ir.OpExtendS, ir.I64, a) }

//go:noinline
func (x *tiler) item() *ir.Instr { return x.LocalIndex(x.k.Group) }

func log2(n int) int { return bits.TrailingZeros(uint(n)) }

// plus returns a + b*n.
func (x *tiler) plus(a, b *ir.Instr, n int) *ir.Instr {
	return x.Op(ir.OpAdd, a, x.With(ir.OpMul, b, int64(n)))
}

// held returns the rows and the columns of which an item holds the sums. It numbers them row by row.
//
//go:noinline
func (x *tiler) held(s *tile) (height, width int) {
	return s.rows * x.across * x.side / x.k.Items(), max(s.cols/x.across/x.side, 1)
}

// place returns where the item's ith sum is.
func (x *tiler) place(s *tile, i *ir.Instr) (row, col *ir.Instr) {
	_, width := x.held(s)
	r, c, line, turn := x.div(i, width), x.rem(i, width), x.div(x.item(), x.across), x.rem(x.item(), x.across)
	if x.paired {
		line, turn = x.plus(x.rem(x.item(), 2), x.div(line, 2), 2), x.rem(x.div(x.item(), 2), x.across)
	}
	col = x.plus(x.plus(x.rem(c, x.run), x.div(c, x.run), x.run*x.across), turn, x.run)
	if !x.fragments {
		return x.plus(line, r, x.k.Items()/x.across), col
	}
	// Each warp has 16 rows and 16 columns in turn, and an item two of those rows: 8 apart, or on Volta 2.
	warp, apart := x.div(line, 8), 8
	col = x.plus(x.plus(col, x.div(c, 4), 16*(x.side-1)), x.rem(warp, x.side), 16)
	if row = x.rem(line, 8); x.Early == Volta {
		row, apart = x.plus(x.rem(row, 2), x.div(row, 2), 4), 2
	}
	return x.plus(x.plus(x.plus(row, x.div(warp, x.side), 16), x.rem(r, 2), apart), x.div(r, 2), x.k.Items()/2/x.side), col
}

func (x *tiler) sum(s *tile, i *ir.Instr) *ir.Instr {
	return x.Access(ir.OpLoad, s.typ(), s.mem, x.With(ir.OpMul, i, int64(s.size())))
}

func (x *tiler) setSum(s *tile, i, v *ir.Instr) {
	x.Access(ir.OpStore, s.typ(), s.mem, x.With(ir.OpMul, i, int64(s.size())), v)
}

// origin returns where a tile starts in its memory.
func (x *tiler) origin(t *tile) *ir.Instr {
	if t.reading == nil {
		return i32(0)
	}
	return x.With(ir.OpAdd, x.Get(t.reading), int64(t.at))
}

// offset returns where an element lies in a tile's memory.
func (x *tiler) offset(t *tile, row, col *ir.Instr) *ir.Instr {
	if x.panel(t) > 0 {
		return x.Op(ir.OpAdd, x.origin(t), x.swizzled(t, row, col))
	}
	return x.Op(ir.OpAdd, x.origin(t), x.plus(x.With(ir.OpMul, row, int64(t.pitch())), col, t.size()))
}

// share has the items take turns with the pieces of a tile, each of that many elements. The code of
// at most so many turns stands in a row. The loop round them starts at the item, so nothing unrolls it.
func (x *tiler) share(t *tile, elements, together int, f func(row, col *ir.Instr)) {
	pieces, items := t.rows*t.cols/elements, x.k.Items()
	next := &ir.Var{Name: "piece", Type: ir.I32}
	x.Set(next, x.item())
	x.Loop(func(end *ir.Instr) {
		first := x.Get(next)
		x.BreakIf(x.Op(ir.OpLeS, i32(pieces), first), end)
		for turn := 0; turn < together && turn*items < pieces; turn++ {
			i := x.With(ir.OpAdd, first, int64(turn*items))
			f(x.div(i, t.cols/elements), x.With(ir.OpMul, x.rem(i, t.cols/elements), int64(elements)))
		}
		if x.Set(next, x.With(ir.OpAdd, first, int64(together*items))); together*items >= pieces {
			x.Break(end)
		}
	})
}

// movePieces shares out a tile's pieces of 16 bytes. An item makes up to so many loads before it stores
// the first, so that it waits for them together. load returns the operands of store.
func (x *tiler) movePieces(t *tile, most int, load func(row, col *ir.Instr) []*ir.Instr, store func([]*ir.Instr)) {
	run := 16 / t.size()
	together := min(max(t.rows*t.cols/run/x.k.Items(), 1), most)
	var loaded [][]*ir.Instr
	x.share(t, run, together, func(row, col *ir.Instr) {
		if loaded = append(loaded, load(row, col)); len(loaded) == together {
			for _, operands := range loaded {
				store(operands)
			}
		}
	})
}

// startOf returns the byte at which a TileLoad starts.
func (x *tiler) startOf(load *ir.Instr) *ir.Instr {
	return x.plus(load.Args[2], load.Args[3], x.operand(load, 0).size())
}

// atMost narrows a count that is not negative.
func (x *tiler) atMost(n *ir.Instr, most int) *ir.Instr {
	return x.Typed(ir.OpNarrow, ir.I32, x.With(ir.OpMinU, n, int64(most)))
}

// load fills a tile, element by element, from the rows and columns that start at a pointer.
func (x *tiler) load(t *tile, ref, start, rows, cols, stride *ir.Instr) {
	rows, cols = x.atMost(rows, t.rows), x.atMost(cols, t.cols)
	pitch, together := x.With(ir.OpMul, stride, int64(t.size())), 1
	if x.Unroll {
		together = 4 // so that their loads overlap
	}
	x.share(t, 1, together, func(row, col *ir.Instr) {
		v := x.Either(t.typ(), x.Op(ir.OpAnd, x.Op(ir.OpLtS, row, rows), x.Op(ir.OpLtS, col, cols)), func() *ir.Instr {
			return x.Add(&ir.Instr{Op: ir.OpLoad, Type: t.typ(), Width: t.size(), Args: []*ir.Instr{x.source(t, start, pitch, row, col), ref}})
		}, func() *ir.Instr { return ir.Zero(t.typ()) })
		x.Access(ir.OpStore, t.typ(), t.mem, x.offset(t, row, col), v).Width = t.size()
	})
}

// bitsAt loads an element of a factor.
func (x *tiler) bitsAt(f factor, outer, k *ir.Instr) *ir.Instr {
	if !f.alongRows {
		outer, k = k, outer
	}
	v := x.Access(ir.OpLoad, f.typ(), f.mem, x.offset(f.tile, outer, k))
	v.Width = f.size()
	return v
}

// widened returns an element in the type of its sums.
func (x *tiler) widened(e ir.Element, v *ir.Instr) *ir.Instr {
	switch e {
	case ir.Float16:
		call := x.Add(&ir.Instr{Op: ir.OpCall, Func: fromFloat16, Args: []*ir.Instr{v}})
		return x.Add(&ir.Instr{Op: ir.OpResult, Type: ir.F32, Target: call})
	case ir.BFloat16:
		return x.Typed(ir.OpBitcast, ir.F32, x.With(ir.OpShl, v, 16))
	case ir.Int8:
		return x.With(ir.OpShrS, x.With(ir.OpShl, v, 24), 24)
	}
	return v
}

var fromFloat16 = &ir.Func{Name: "fromfloat16", Named: true, Params: []ir.Type{ir.I32}, Results: []ir.Type{ir.F32}}

// multiply adds a product with plain arithmetic, one outer product of the item's rows and columns at a time.
func (x *tiler) multiply(s *tile, a, b factor) {
	height, width := x.held(s)
	_, depth := factorShape(a)
	sums := make([]*ir.Var, height*width)
	for i := range sums {
		sums[i] = &ir.Var{Name: "sum", Type: s.typ()}
		x.Set(sums[i], x.sum(s, i32(i)))
	}
	x.Count(i32(depth), ir.OpLeS, func(k, _ *ir.Instr) {
		var left *ir.Instr
		right := make([]*ir.Instr, width)
		for i, sum := range sums {
			if i%width == 0 {
				row, _ := x.place(s, i32(i))
				left = x.widened(a.element, x.bitsAt(a, row, k))
			}
			if i < width {
				_, col := x.place(s, i32(i))
				right[i] = x.widened(b.element, x.bitsAt(b, col, k))
			}
			if s.typ().IsFloat() {
				x.Set(sum, x.Op(ir.OpMulAdd, left, right[i%width], x.Get(sum)))
			} else {
				x.Set(sum, x.Op(ir.OpAdd, x.Op(ir.OpMul, left, right[i%width]), x.Get(sum)))
			}
		}
	})
	for i, sum := range sums {
		x.setSum(s, i32(i), x.Get(sum))
	}
}

// reduceRows gives every item of a row the same bits.
func (x *tiler) reduceRows(column, s *tile, isMax bool) {
	t, e := s.typ(), expander{Builder: x.Builder, k: x.k, extremes: x.Extremes}
	join := func(a, b *ir.Instr) *ir.Instr {
		switch {
		case isMax && t.IsFloat():
			return e.extreme(false, a, b)
		case isMax:
			return x.Op(ir.OpMaxS, a, b)
		case t.IsFloat():
			return x.Op(ir.OpFAdd, a, b)
		}
		return x.Op(ir.OpAdd, a, b)
	}
	fold := func(n int, part func(i int) *ir.Instr) *ir.Instr {
		v := part(0)
		for i := 1; i < n; i++ {
			v = join(v, part(i))
		}
		return v
	}
	height, width := x.held(s)
	own := func(r int) *ir.Instr {
		return fold(width, func(c int) *ir.Instr { return x.sum(s, i32(r*width+c)) })
	}
	if x.Shuffles {
		apart := 1 // the items of a row
		if x.paired {
			apart = 2
		}
		for r := range height {
			v := own(r)
			for step := 1; step < x.across; step *= 2 {
				v = join(v, e.shuffle(v, x.With(ir.OpXor, x.Typed(ir.OpLane, ir.I32), int64(step*apart))))
			}
			x.setSum(column, i32(r), v)
		}
		return
	}
	if x.scratch[t] == nil {
		x.scratch[t] = &ir.Memory{Name: "rows", Space: ir.Shared, Align: s.size()}
	}
	m := x.scratch[t]
	m.Size = max(m.Size, height*x.k.Items()*s.size())
	slot := func(r int, item *ir.Instr) *ir.Instr { return x.plus(i32(r*x.k.Items()*s.size()), item, s.size()) }
	x.Typed(ir.OpBarrier, ir.Void)
	for r := range height {
		x.Access(ir.OpStore, t, m, slot(r, x.item()), own(r))
	}
	x.Typed(ir.OpBarrier, ir.Void)
	for r := range height {
		x.setSum(column, i32(r), fold(x.across, func(i int) *ir.Instr {
			return x.Access(ir.OpLoad, t, m, slot(r, x.plus(i32(i), x.div(x.item(), x.across), x.across)))
		}))
	}
}
