package opt

import "github.com/gantry-go/gantry/internal/compiler/ir"

const (
	maxHalo  = 16  // how far from its item a clamped index may be
	maxSlope = 128 // bytes from one item's access to its neighbour's, for the two to count as close
)

// A clamp is a value made from the item's index, which may be held within an edge, as
// in row + min(x+1, w-1). From item to item it never falls, and mostly rises by its slope.
type clamp struct {
	slope  int64
	offset int64     // what is added to the item's index before it is clamped
	bare   bool      // it has not been scaled or moved since
	held   bool      // it has been clamped
	edge   *ir.Instr // the upper bound, if items look beyond themselves towards it
}

// findClamps follows the clamped values in the code of a bundle, and notes the bounds
// that are the edges of some data. Hardly any item lies beyond those.
func (f *forecast) findClamps(code []*ir.Instr) {
	f.clamps, f.edges = map[*ir.Instr]clamp{}, map[*ir.Instr]bool{}
	for in := range ir.Walk(code) {
		switch {
		case in.Op == ir.OpGlobalID:
			f.clamps[in] = clamp{slope: 1, bare: true}
		case in.Op == ir.OpLoad:
			if edge := f.clamps[in.Args[0]].edge; edge != nil {
				f.edges[edge] = true
			}
		case in.Op.IsPure() && len(in.Args) == 2:
			if moving, by := f.movingFirst(in); f.clamps[moving].slope > 0 && f.course(by) == fixed {
				f.clamps[in] = f.clamps[moving].then(in.Op, by)
			}
		}
	}
}

// movingFirst returns the two operands of an instruction, with a fixed one last if they commute.
//
//go:noinline
func (f *forecast) movingFirst(in *ir.Instr) (moving, other *ir.Instr) {
	if in.Op.Commutes() && f.course(in.Args[0]) == fixed {
		return in.Args[1], in.Args[0]
	}
	return in.Args[0], in.Args[1]
}

// then returns the result of an operation with a fixed value. Its slope is 0 if that is no clamp.
func (c clamp) then(op ir.Op, by *ir.Instr) clamp {
	within := func(least, most int64) bool { return by.IsConst() && least <= by.Int() && by.Int() <= most }
	switch {
	case op == ir.OpAdd && c.bare && !c.held && within(-maxHalo-c.offset, maxHalo-c.offset):
		c.offset += by.Int()
	case op == ir.OpMaxS && c.bare && within(-maxHalo, 0):
		c.held = true
	case op == ir.OpMinS && c.bare:
		if c.held = true; c.offset > 0 {
			c.edge = by
		}
	case op == ir.OpAdd, op == ir.OpSub:
		c.bare = false
	case op == ir.OpMul && within(1, maxSlope/c.slope):
		c.slope, c.bare = c.slope*by.Int(), false
	default:
		return clamp{}
	}
	return c
}

// clampsAtEdge reports whether an instruction holds an index below the edge of the data.
func (f *forecast) clampsAtEdge(in *ir.Instr) bool {
	if in.Op != ir.OpMinS || !f.clamps[in].held {
		return false
	}
	_, bound := f.movingFirst(in)
	return f.edges[bound]
}

// requireInside gives up unless the bundle's last item is within the bound of a clamp.
func (f *forecast) requireInside(in, path *ir.Instr) {
	_, bound := f.movingFirst(in)
	f.require(f.Op(ir.OpLeS, f.last, f.value(bound, 0)), path)
	f.safe[in] = true
}

// unclamp leaves out such a clamp for the items that look no further than the last.
// Their accesses are then neighbours.
func (x *bundler) unclamp(in *ir.Instr) {
	x.each(in, nil)
	moving, _ := x.movingFirst(in)
	for nth, it := range x.items {
		if int64(nth)+x.clamps[in].offset < int64(len(x.items)) {
			it.values[in] = it.value(moving)
		}
	}
}
