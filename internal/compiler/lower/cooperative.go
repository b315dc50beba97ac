package lower

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/slim"
)

// This file has products on Vulkan's cooperative matrices. Nothing tells which item holds which
// element of one. So products add to matrices of their own, and those go through shared memory to
// be added to the items' sums when something else is to see the sums.

// The OpMachines on cooperative matrices. Each matrix is a variable, which a constant names: see
// MatrixOf. A place is an offset in Mem, the bytes from row to row, and the bytes that both are a multiple of.
const (
	MatrixZero   = "matrix.zero"   // (matrix)
	MatrixLoad   = "matrix.load"   // (matrix, place, transposed)
	MatrixStore  = "matrix.store"  // (matrix, place, false)
	MatrixMulAdd = "matrix.muladd" // (sums, left, right)
)

// A Matrix is the type of a cooperative matrix.
type Matrix struct {
	Element    ir.Element
	Use        int // as SPIR-V numbers it
	Rows, Cols int
}

// The uses of a Matrix.
const (
	asLeft = iota
	asRight
	asSums
)

// variable names the nth matrix of the type.
func (m Matrix) variable(n int) *ir.Instr {
	return ir.Const(ir.I64, int64(m.Element)|int64(m.Use<<8|m.Rows<<16|m.Cols<<24)|int64(n)<<32)
}

// MatrixOf returns the type of the matrix that a constant names.
func MatrixOf(name *ir.Instr) Matrix {
	n := int(uint32(name.Imm))
	return Matrix{ir.Element(n & 255), n >> 8 & 255, n >> 16 & 255, n >> 24}
}

// bandShape returns that of a band: the part of some sums of which each item holds 8.
// The sub-groups share out each band alike.
func (x *tiler) bandShape() (rows, cols int) { return x.k.Items() / 2 / x.side, 16 * x.side }

// A cooperation is what a tiler knows of its kernel's cooperative matrices.
type cooperation struct {
	products map[*tile]matrixSums  // by their sums
	inPieces map[*tile]bool        // the factors
	settles  map[*ir.Instr][]*tile // the sums that must take in their matrices, ahead of an operation
	guesses  []*guess
	band     *ir.Memory
}

// matrixSums are the matrices that belong to some sums.
type matrixSums struct {
	Matrix
	first int // the number of their first variable
}

// matrixShape returns that of the device's product for a TileMulAdd, if it can use one.
func (x *tiler) matrixShape(in *ir.Instr) (s goabi.MatrixShape, ok bool) {
	a, _ := x.factors(in)
	switch a.element {
	case ir.Float16:
		s = x.Matrices.Float16
	case ir.Int8:
		s = x.Matrices.Int8
	}
	_, depth := factorShape(a)
	return s, s.Suits(x.Matrices.SubGroup) && depth >= s.Depth && x.k.Group[0]%x.Matrices.SubGroup == 0
}

// planMatrices finds the products that use cooperative matrices.
func (x *tiler) planMatrices() {
	c := cooperation{products: map[*tile]matrixSums{}, inPieces: map[*tile]bool{}, settles: map[*ir.Instr][]*tile{}}
	for in := range ir.Walk(x.k.Body) {
		if in.TileOp() != ir.TileMulAdd {
			continue
		}
		if shape, ok := x.matrixShape(in); ok {
			s := x.operand(in, 0)
			if _, known := c.products[s]; !known {
				c.products[s] = matrixSums{Matrix{s.element, asSums, shape.Rows, shape.Cols}, len(c.products) << 10}
			}
			a, b := x.factors(in)
			c.inPieces[a.tile], c.inPieces[b.tile], x.fragments = true, true, true
		}
	}
	if x.cooperation = c; len(c.products) > 0 {
		x.band = &ir.Memory{Name: "band", Space: ir.Shared, Size: x.k.Items() * 8 * 4, Align: 4}
		x.findSettles(x.k.Body, nil)
	}
}

// findSettles follows the sums whose matrices may not be zero. It starts with the open ones.
func (x *tiler) findSettles(list []*ir.Instr, open []*tile) {
	opens := func(list ...*ir.Instr) {
		for in := range ir.Walk(list) {
			if in.TileOp() != ir.TileMulAdd {
				continue
			}
			if _, ok := x.matrixShape(in); ok && !slices.Contains(open, x.operand(in, 0)) {
				open = append(open, x.operand(in, 0))
			}
		}
	}
	closes := func(s *tile) bool {
		i := slices.Index(open, s)
		if i >= 0 {
			open = slim.Delete(open, i, i+1)
		}
		return i >= 0
	}
	settles := func(in *ir.Instr, s *tile) {
		if closes(s) {
			x.settles[in] = append(x.settles[in], s)
		}
	}
	open = slim.Clone(open)
	for i, in := range list {
		switch in.TileOp() {
		case ir.TileSums:
			closes(x.operand(in, 0))
		case ir.TileRowSum, ir.TileRowMax:
			settles(in, x.operand(in, 1))
		case ir.TileHeld: // the whole group is here, ahead of a loop over the sums
			for use := range ir.Walk(list[i+1:]) {
				if op := use.TileOp(); op == ir.TileGet || op == ir.TileSet {
					settles(in, x.operand(use, 0))
				} else if op != "" && op != ir.TilePlace && op != ir.TilePut {
					break
				}
			}
		default:
			if in.Op == ir.OpLoop {
				opens(in)
			}
			if in.Op.HasBody() {
				x.findSettles(in.Body, open)
				x.findSettles(in.Else, open)
			}
			opens(in)
		}
	}
}

// cooperate appends what an operation needs of cooperative matrices, and reports whether that is all of it.
func (x *tiler) cooperate(in *ir.Instr) (done bool) {
	for _, s := range x.settles[in] {
		x.settle(s)
	}
	switch t := x.operand(in, 0); in.TileOp() {
	case ir.TileSums:
		x.zeroMatrices(t)
	case ir.TileLoad:
		if done = x.inPieces[t]; done {
			x.loadPieces(t, in)
		}
	case ir.TileMulAdd:
		x.fetchGuesses(in)
		var shape goabi.MatrixShape
		if shape, done = x.matrixShape(in); done {
			a, b := x.factors(in)
			x.multiplyMatrices(t, a, b, shape.Depth)
		}
	}
	return done
}

// matrices returns the first rows and columns of the sub-group's matrices. It has one for each pair.
func (x *tiler) matrices(s *tile) (rows, cols []*ir.Instr) {
	p := x.products[s]
	bandRows, bandCols := x.bandShape()
	each, across := 8*x.Matrices.SubGroup/(p.Rows*p.Cols), bandCols/p.Cols
	first := x.With(ir.OpMul, x.Typed(ir.OpSubGroupID, ir.I32), int64(each))
	for band := 0; band < s.rows; band += bandRows {
		for i := range max(each/across, 1) {
			rows = append(rows, x.plus(i32(band+i*p.Rows), x.div(first, across), p.Rows))
		}
	}
	for band := 0; band < s.cols; band += bandCols {
		for i := range min(each, across) {
			cols = append(cols, x.plus(i32(band+i*p.Cols), x.rem(first, across), p.Cols))
		}
	}
	return rows, cols
}

func (x *tiler) zeroMatrices(s *tile) {
	if p, ok := x.products[s]; ok {
		rows, cols := x.matrices(s)
		for i := range len(rows) * len(cols) {
			x.machine(MatrixZero, nil, ir.Void, p.variable(p.first+i))
		}
	}
}

// multiplyMatrices comes right after a barrier, so each sub-group is whole, and none of its items has failed.
func (x *tiler) multiplyMatrices(s *tile, a, b factor, step int) {
	p := x.products[s]
	rows, cols := x.matrices(s)
	left, right := Matrix{a.element, asLeft, p.Rows, step}, Matrix{a.element, asRight, step, p.Cols}
	_, depth := factorShape(a)
	x.Count(i32(depth/step), ir.OpLeS, func(i, _ *ir.Instr) {
		k := x.With(ir.OpMul, i, int64(step))
		load := func(m Matrix, n int, f factor, outer *ir.Instr) {
			row, col, run := outer, k, step
			if !f.alongRows {
				row, col, run = k, outer, m.Rows*m.Cols/step
			}
			transposed := ir.ConstBool(f.alongRows != (m.Use == asLeft))
			x.machine(MatrixLoad, f.mem, ir.Void, m.variable(n), x.offset(f.tile, row, col), i32(f.pitch()), i32(min(run*f.size(), 16)), transposed)
		}
		for r, row := range rows {
			load(left, r, a, row)
		}
		for c, col := range cols {
			load(right, 0, b, col)
			for r := range rows {
				x.machine(MatrixMulAdd, nil, ir.Void, p.variable(p.first+r*len(cols)+c), left.variable(r), right.variable(0))
			}
		}
	})
}

// settle adds their matrices to some sums, a band at a time, and leaves the matrices zero.
func (x *tiler) settle(s *tile) {
	p := x.products[s]
	bandRows, bandCols := x.bandShape()
	at := func(row, col *ir.Instr) *ir.Instr {
		return x.plus(x.With(ir.OpMul, x.rem(col, bandCols), 4), x.rem(row, bandRows), 4*bandCols)
	}
	rows, cols := x.matrices(s)
	height, width := x.held(s)
	down, across, add := s.rows/bandRows, s.cols/bandCols, ir.OpFAdd
	if s.typ().IsInt() {
		add = ir.OpAdd
	}
	// inBand calls f with the numbers of those in a band, of so many rows and columns that are spread evenly over them all.
	inBand := func(band, height, width int, f func(r, c int)) {
		h, w := height/down, width/across
		for i := range h * w {
			f(band/across*h+i/w, band%across*w+i%w)
		}
	}
	for band := range down * across {
		x.Typed(ir.OpBarrier, ir.Void)
		inBand(band, len(rows), len(cols), func(r, c int) {
			x.machine(MatrixStore, x.band, ir.Void, p.variable(p.first+r*len(cols)+c), at(rows[r], cols[c]), i32(4*bandCols), i32(16), ir.ConstBool(false))
		})
		x.Typed(ir.OpBarrier, ir.Void)
		inBand(band, height, width, func(r, c int) {
			i := i32(r*width + c)
			x.setSum(s, i, x.Op(add, x.sum(s, i), x.Access(ir.OpLoad, s.typ(), x.band, at(x.place(s, i)))))
		})
	}
	x.zeroMatrices(s)
}
