package lower

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// This file loads the factors of cooperative matrices. Items move them in pieces of 16 bytes, so that a
// tile can be an array of such pieces.

var piece = ir.Vector(ir.I32, 4)

// A guess holds an item's pieces of the tile that a load in a loop is likely to want next: the one that
// is as far from the last as that was from the one before. They arrive during the products.
type guess struct {
	last, start, pitch *ir.Var // in bytes; start is negative while there are no pieces
	words              []*ir.Var
}

// guessBudget is the most registers that an item's sums and guesses take together.
const guessBudget = 192

// planGuesses finds the loads that can have one, and has each loop start with none.
func (x *tiler) planGuesses() {
	items, registers := x.k.Items(), 0
	for _, t := range x.tiles {
		if t.isSums {
			registers += t.rows * t.cols / items
		}
	}
	x.guesses = map[*ir.Instr]*guess{}
	x.k.Body = ir.Rewrite(x.k.Body, func(b *ir.Builder, loop *ir.Instr) *ir.Instr {
		if loop.Op != ir.OpLoop || !onlyReads(loop) {
			return loop
		}
		for _, in := range loop.Body {
			if in.TileOp() != ir.TileLoad || !isBuffer(in.Args[1]) {
				continue
			}
			t := x.operand(in, 0)
			words := t.rows * t.cols * t.size() / 4 / items
			if !x.inPieces[t] || words < 4 || t.cols*t.size() > 16*items || registers+words > guessBudget {
				continue
			}
			variable := func(t ir.Type) *ir.Var { return &ir.Var{Name: "guess", Type: t} }
			g := &guess{last: variable(ir.I64), start: variable(ir.I64), pitch: variable(ir.I64)}
			for range words {
				g.words = append(g.words, variable(ir.I32))
			}
			b.Set(g.last, ir.Const(ir.I64, -1<<62))
			b.Set(g.start, ir.Const(ir.I64, -1))
			x.guesses[in], registers = g, registers+words
		}
		return loop
	})
}

// loadPieces lowers a TileLoad. It reads the pieces whole if all are there, and aligned.
func (x *tiler) loadPieces(t *tile, in *ir.Instr) {
	ref, rows, cols, size := in.Args[1], in.Args[4], in.Args[5], t.size()
	start, pitch := x.startOf(in), x.With(ir.OpMul, in.Args[6], int64(size))
	read := func(typ ir.Type, width int, row, col *ir.Instr) *ir.Instr {
		return x.Add(&ir.Instr{Op: ir.OpLoad, Type: typ, Width: width, Args: []*ir.Instr{x.source(t, start, pitch, row, col), ref}})
	}
	fill := func(together int, value func(row, col *ir.Instr) *ir.Instr) {
		// The stores follow all the loads of a trip, so that those overlap.
		var stores [][]*ir.Instr
		turns := min(together, max(t.rows*t.cols*size/16/x.k.Items(), 1))
		x.share(t, 16/size, turns, func(row, col *ir.Instr) {
			if stores = append(stores, []*ir.Instr{x.offset(t, row, col), value(row, col)}); len(stores) == turns {
				for _, operands := range stores {
					x.Access(ir.OpStore, piece, t.mem, operands...)
				}
			}
		})
	}
	gather := func() {
		fill(1, func(row, first *ir.Instr) *ir.Instr {
			words := []*ir.Instr{i32(0), i32(0), i32(0), i32(0)}
			for i := range 16 / size {
				col := x.With(ir.OpAdd, first, int64(i))
				inside := x.Op(ir.OpAnd, x.Op(ir.OpLtU, x.wide(row), rows), x.Op(ir.OpLtU, x.wide(col), cols))
				v := x.Either(ir.I32, inside, func() *ir.Instr { return read(ir.I32, size, row, col) }, func() *ir.Instr { return i32(0) })
				words[i*size/4] = x.Op(ir.OpOr, words[i*size/4], x.With(ir.OpShl, v, int64(i*size%4*8)))
			}
			return x.Typed(ir.OpPack, piece, words...)
		})
	}
	if !isBuffer(ref) {
		gather()
		return
	}
	address := x.Op(ir.OpAdd, x.Add(&ir.Instr{Op: ir.OpAddress, Type: ir.I64, Mem: ref.Mem}), start)
	whole := x.Op(ir.OpAnd, x.Op(ir.OpLeU, x.wide(i32(t.rows)), rows), x.Op(ir.OpLeU, x.wide(i32(t.cols)), cols))
	x.If(x.Op(ir.OpAnd, whole, x.With(ir.OpEq, x.rem(x.Op(ir.OpOr, address, pitch), 16), 0)), func() {
		if g := x.guesses[in]; g != nil {
			x.loadGuessing(t, in, g, start, pitch)
			return
		}
		fill(8, func(row, col *ir.Instr) *ir.Instr { return read(piece, 16, row, col) })
	}, gather)
}

// loadGuessing fills a whole, aligned tile from its guess, and makes the next one.
func (x *tiler) loadGuessing(t *tile, in *ir.Instr, g *guess, start, pitch *ir.Instr) {
	across := t.cols * t.size() / 16
	down := x.k.Items() / across // the rows that the group moves at once
	row, col := x.div(x.item(), across), x.With(ir.OpMul, x.rem(x.item(), across), int64(16/t.size()))
	fetch := func(start *ir.Instr) {
		from, step := x.source(t, start, pitch, row, col), x.With(ir.OpMul, pitch, int64(down))
		for words := range slices.Chunk(g.words, 4) {
			v := x.Add(&ir.Instr{Op: ir.OpLoad, Type: piece, Width: 16, Args: []*ir.Instr{from, in.Args[1]}})
			for i, word := range words {
				x.Set(word, x.Add(&ir.Instr{Op: ir.OpExtract, Type: ir.I32, Args: []*ir.Instr{v}, Imm: int64(i)}))
			}
			from = x.Op(ir.OpAdd, from, step)
		}
	}
	x.If(x.Op(ir.OpOr, x.Op(ir.OpNe, x.Get(g.start), start), x.Op(ir.OpNe, x.Get(g.pitch), pitch)), func() { fetch(start) }, nil)
	to := x.offset(t, row, col)
	for w := range slices.Chunk(g.words, 4) {
		x.Access(ir.OpStore, piece, t.mem, to, x.Typed(ir.OpPack, piece, x.Get(w[0]), x.Get(w[1]), x.Get(w[2]), x.Get(w[3])))
		to = x.With(ir.OpAdd, to, int64(down*t.pitch()))
	}

	// A guess that would pass the end of the matrix reads this tile again, which needs no branch.
	spare := x.plus(x.Op(ir.OpMul, x.With(ir.OpAdd, in.Args[4], -int64(t.rows)), pitch), x.With(ir.OpAdd, in.Args[5], -int64(t.cols)), t.size())
	step := x.Op(ir.OpSub, start, x.Get(g.last))
	next := x.Op(ir.OpSelect, x.Op(ir.OpLeU, step, spare), x.Op(ir.OpAdd, start, step), start)
	x.Set(g.last, start)
	x.Set(g.start, next)
	x.Set(g.pitch, pitch)
	fetch(next)
}
