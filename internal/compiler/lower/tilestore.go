package lower

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// An epilogue is the loop of a kernel.Store. Each item's sums lie in short runs in many rows. So
// where a pipeline has left shared memory free they pass through that, and a warp writes whole rows.
type epilogue struct {
	loop, get, place *ir.Instr
	guarded          *ir.Instr // the OpIf round the call of the function, and the store of its result
}

// runOfSums is the neighbours that an item takes back at once.
const runOfSums = 4

// findEpilogue knows a Store to a buffer by its asking whether the item owns a sum.
func (x *tiler) findEpilogue(loop *ir.Instr) (e epilogue, ok bool) {
	e.loop = loop
	for _, in := range loop.Body {
		switch {
		case in.TileOp() == ir.TileGet:
			e.get = in
		case in.TileOp() == ir.TilePlace:
			e.place = in
		case in.Op == ir.OpResult && in.Target == e.place:
			ok = ok || in.Imm == 2
		case in.Op == ir.OpIf && !in.IsExit() && len(in.Else) == 0 && e.guarded == nil:
			e.guarded = in
		case !harmless(in) && in.Op != ir.OpResult && (!in.IsExit() || e.get != nil):
			return e, false
		}
	}
	if !ok || e.get == nil || e.guarded == nil {
		return e, false
	}
	s := x.operand(e.get, 0)
	return e, s.size() == 4 && s.cols > 1 && ir.Contains(e.guarded.Body, func(in *ir.Instr) bool { return in.Op == ir.OpStore && in.Touches(ir.Global) })
}

// stageEpilogue appends code in the place of the loop, or reports that there is no room.
func (x *tiler) stageEpilogue(e epilogue) bool {
	s := x.operand(e.get, 0)
	part := &tile{shape: s.shape}
	pitch := func() int { return 4*part.cols + 32 } // four rows of a fragment fill the banks
	for part.rows*pitch() > x.stages.Size-swizzle {
		if part.cols /= 2; part.cols < max(32, 16*x.side, x.run*x.across) {
			return false
		}
	}
	offset := func(row, col *ir.Instr) *ir.Instr { return x.plus(x.With(ir.OpMul, row, int64(pitch())), col, 4) }
	height, width := x.held(s)
	for left := 0; left < s.cols; left += part.cols {
		x.ownBarrier()
		for i := 0; i < height*width; i += x.run {
			if i%width*s.cols/width/part.cols == left/part.cols {
				row, col := x.place(s, i32(i))
				values := []*ir.Instr{offset(row, x.With(ir.OpSub, col, int64(left)))}
				for j := range x.run {
					values = append(values, x.sum(s, i32(i+j)))
				}
				x.machine("st.shared"+vectorOf(x.run)+" [@], "+operands("#", x.run), x.stages, ir.Void, values...)
			}
		}
		x.ownBarrier()
		single := func(row, col *ir.Instr) {
			x.instance(e, row, x.With(ir.OpAdd, col, int64(left)), x.Access(ir.OpLoad, s.typ(), x.stages, offset(row, col)))
		}
		singly := func() { x.share(part, 1, 2, single) }
		store := e.guarded.Body[len(e.guarded.Body)-1]
		down := x.k.Items() * runOfSums / part.cols // the rows that the group writes at once
		if down == 0 || down > part.rows || !store.Touches(ir.Global) || store.Op != ir.OpStore || store.Width != 2 && store.Width != 4 || e.slope(store.Args[0]) != int64(store.Width) {
			singly()
			continue
		}
		start := x.at(e, store.Args[0], i32(0), i32(left))
		step := x.Op(ir.OpSub, x.at(e, store.Args[0], i32(1), i32(left)), start)
		top, col := x.div(x.item(), part.cols/runOfSums), x.With(ir.OpMul, x.rem(x.item(), part.cols/runOfSums), runOfSums)
		first := x.With(ir.OpAdd, col, int64(left))
		hasRun := func(row *ir.Instr) *ir.Instr {
			return x.at(e, e.guarded.Args[0], row, x.With(ir.OpAdd, first, runOfSums-1))
		}
		inRuns := func() {
			turns := min(part.rows/down, 4)
			x.Count(i32(part.rows/down/turns), ir.OpLeS, func(trip, _ *ir.Instr) {
				row := x.plus(top, trip, turns*down)
				to := x.plus(x.Op(ir.OpAdd, start, x.Op(ir.OpMul, x.wide(row), step)), x.wide(col), store.Width)
				var sums [][]*ir.Instr
				for turn := range turns {
					sums = append(sums, x.machine("ld.shared.v4.b32 {$, $, $, $}, [@]", x.stages, s.typ(), x.With(ir.OpAdd, offset(row, col), int64(turn*down*pitch()))))
				}
				for turn, run := range sums {
					row := x.With(ir.OpAdd, row, int64(turn*down))
					x.If(hasRun(row), func() { x.storeRun(e, row, first, to, run) }, nil)
					to = x.plus(to, step, down)
				}
			})
		}
		x.If(x.With(ir.OpEq, x.rem(x.Op(ir.OpOr, x.address(store, start), step), runOfSums*store.Width), 0), func() {
			// A branch that goes one way for all the sums, as on a parameter, is taken once.
			if i := slices.IndexFunc(e.guarded.Body, func(in *ir.Instr) bool { return in.Op == ir.OpIf && e.isFixed(in.Args[0]) }); i >= 0 {
				x.If(x.at(e, e.guarded.Body[i].Args[0], i32(0), i32(0)), inRuns, inRuns)
			} else {
				inRuns()
			}
			// The matrix may end within the item's runs.
			x.If(x.Op(ir.OpAnd, x.at(e, e.guarded.Args[0], top, first), x.Op(ir.OpNot, hasRun(top))), func() {
				x.Count(i32(part.rows/down*runOfSums), ir.OpLeS, func(i, _ *ir.Instr) {
					single(x.plus(top, x.div(i, runOfSums), down), x.Op(ir.OpAdd, col, x.rem(i, runOfSums)))
				})
			}, nil)
		}, singly)
	}
	return true
}

// instance appends the loop's trip for one sum, and returns the copies of its instructions.
func (x *tiler) instance(e epilogue, row, col, sum *ir.Instr) map[*ir.Instr]*ir.Instr {
	place, copies := []*ir.Instr{x.wide(row), x.wide(col), ir.ConstBool(true)}, map[*ir.Instr]*ir.Instr{}
	for _, in := range e.loop.Body {
		switch {
		case in.Target == e.get:
			copies[in] = sum
		case in.Target == e.place:
			copies[in] = place[in.Imm]
		case !isTileOp(in) && !in.IsExit():
			x.Add(in.Copy(copies))
		}
	}
	return copies
}

// unguarded is instance for a sum that is known to be written at some offset. It returns the store, and leaves it out.
func (x *tiler) unguarded(e epilogue, row, col, to, sum *ir.Instr) (store *ir.Instr) {
	guarded := x.instance(e, row, col, sum)[e.guarded]
	at, last := slim.Index(x.List, guarded), len(guarded.Body)-1
	offset := guarded.Body[last].Args[0]
	for in := range ir.Walk(guarded.Body) {
		if i := slim.Index(in.Args, offset); i >= 0 {
			in.Args[i] = to
		}
	}
	x.List = slim.Concat(x.List[:at], guarded.Body[:last], x.List[at+1:])
	return guarded.Body[last]
}

//go:noinline
func (e epilogue) has(in *ir.Instr) bool {
	return slim.Contains(e.loop.Body, in) || slim.Contains(e.guarded.Body, in)
}

// isFixed reports whether a value is simple, and the same for every sum.
func (e epilogue) isFixed(in *ir.Instr) bool {
	return !e.has(in) || in.Op.IsCompare() && !slices.ContainsFunc(in.Args, e.has)
}

// slope returns how much a value grows from column to column. It is negative unless that
// is a constant, and the value grows evenly from row to row too.
func (e epilogue) slope(in *ir.Instr) int64 {
	switch {
	case !e.has(in):
		return 0
	case in.Target == e.place:
		return in.Imm
	case in.Op == ir.OpAdd:
		if a, b := e.slope(in.Args[0]), e.slope(in.Args[1]); min(a, b) >= 0 {
			return a + b
		}
	case in.Op == ir.OpMul && !e.has(in.Args[1]):
		if a, by := e.slope(in.Args[0]), in.Args[1]; a == 0 || a > 0 && by.IsConst() {
			return a * by.Imm
		}
	}
	return -1
}

// at appends a value that depends on a sum's place alone, for one place.
func (x *tiler) at(e epilogue, in, row, col *ir.Instr) *ir.Instr {
	if in.Target == e.place {
		return [...]*ir.Instr{x.wide(row), x.wide(col), ir.ConstBool(true)}[in.Imm]
	} else if !e.has(in) {
		return in
	}
	c := in.Copy(map[*ir.Instr]*ir.Instr{})
	for i, a := range c.Args {
		c.Args[i] = x.at(e, a, row, col)
	}
	return x.Add(c)
}

func (x *tiler) address(access, offset *ir.Instr) *ir.Instr {
	return x.With(ir.OpAdd, x.Op(ir.OpAdd, x.Add(&ir.Instr{Op: ir.OpAddress, Type: ir.I64, Mem: access.Mem}), offset), access.Imm)
}

// storeRun writes the results for some neighbours in one access.
func (x *tiler) storeRun(e epilogue, row, col, to *ir.Instr, sums []*ir.Instr) {
	first := e.guarded.Body[len(e.guarded.Body)-1]
	var words []*ir.Instr
	for i, sum := range sums {
		store := x.unguarded(e, row, x.With(ir.OpAdd, col, int64(i)), x.With(ir.OpAdd, to, int64(i*first.Width)), sum)
		words = append(words, x.Bits(store.Args[1]))
	}
	if first.Width == 2 {
		words = []*ir.Instr{x.pair(words[0], words[1]), x.pair(words[2], words[3])}
	}
	x.machine("st.global"+vectorOf(len(words))+" [#], "+operands("#", len(words)), nil, ir.Void, append([]*ir.Instr{x.address(first, to)}, words...)...)
}
