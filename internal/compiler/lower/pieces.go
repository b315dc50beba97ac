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
	tile               *tile
	load, product      *ir.Instr // the product is the next in the loop's own list
	last, start, pitch *ir.Var   // in bytes
	words              []*ir.Var
}

func noGuess() *ir.Instr { return ir.Const(ir.I64, -1) }

// guessBudget is the most registers that an item's sums and guesses take together. With more, NVIDIA's compiler
// spills a guess, and so waits for it. It does that later where a sub-group has a square of the sums.
func (x *tiler) guessBudget() int {
	if x.side > 1 {
		return 192
	}
	return 160
}

// planGuesses finds the loads that can have one, and has each loop start with none. It also hoists what a loop of products can.
func (x *tiler) planGuesses() {
	if len(x.products) == 0 {
		return
	}
	isProduct := func(in *ir.Instr) bool { return in.TileOp() == ir.TileMulAdd }
	items, registers := x.k.Items(), 0
	for _, t := range x.tiles {
		if t.isSums {
			registers += t.rows * t.cols / items
		}
	}
	x.k.Body = ir.Rewrite(x.k.Body, func(b *ir.Builder, loop *ir.Instr) *ir.Instr {
		if loop.Op != ir.OpLoop || !slices.ContainsFunc(loop.Body, isProduct) {
			return loop
		}
		x.Builder = b
		if x.hoist(loop); !onlyReads(loop) {
			return loop
		}
		for i, in := range loop.Body {
			if in.TileOp() != ir.TileLoad || !isBuffer(in.Args[1]) {
				continue
			}
			next := slices.IndexFunc(loop.Body[i:], isProduct)
			t := x.operand(in, 0)
			words := t.rows * t.cols * t.size() / 4 / items
			if !x.inPieces[t] || next < 0 || words < 4 || t.cols*t.size() > 16*items || registers+words > x.guessBudget() {
				continue
			}
			variable := func(t ir.Type) *ir.Var { return &ir.Var{Name: "guess", Type: t} }
			g := &guess{tile: t, load: in, product: loop.Body[i+next], last: variable(ir.I64), start: variable(ir.I64), pitch: variable(ir.I64)}
			for range words {
				g.words = append(g.words, variable(ir.I32))
			}
			b.Set(g.last, ir.Const(ir.I64, -1<<62))
			b.Set(g.start, noGuess())
			x.guesses, registers = append(x.guesses, g), registers+words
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
		x.movePieces(t, together,
			func(row, col *ir.Instr) []*ir.Instr { return []*ir.Instr{x.offset(t, row, col), value(row, col)} },
			func(operands []*ir.Instr) { x.Access(ir.OpStore, piece, t.mem, operands...) })
	}
	gathered := func(row, first *ir.Instr) *ir.Instr {
		words := []*ir.Instr{i32(0), i32(0), i32(0), i32(0)}
		for i := range 16 / size {
			col := x.With(ir.OpAdd, first, int64(i))
			inside := x.Op(ir.OpAnd, x.Op(ir.OpLtU, x.wide(row), rows), x.Op(ir.OpLtU, x.wide(col), cols))
			v := x.Either(ir.I32, inside, func() *ir.Instr { return read(ir.I32, size, row, col) }, func() *ir.Instr { return i32(0) })
			words[i*size/4] = x.Op(ir.OpOr, words[i*size/4], x.With(ir.OpShl, v, int64(i*size%4*8)))
		}
		return x.Typed(ir.OpPack, piece, words...)
	}
	gather := func() { fill(1, gathered) }
	if !isBuffer(ref) {
		gather()
		return
	}
	address := x.Op(ir.OpAdd, x.Add(&ir.Instr{Op: ir.OpAddress, Type: ir.I64, Mem: ref.Mem}), start)
	whole := x.Op(ir.OpAnd, x.Op(ir.OpLeU, x.wide(i32(t.rows)), rows), x.Op(ir.OpLeU, x.wide(i32(t.cols)), cols))
	x.If(x.Op(ir.OpAnd, whole, x.With(ir.OpEq, x.rem(x.Op(ir.OpOr, address, pitch), 16), 0)), func() {
		if i := slices.IndexFunc(x.guesses, func(g *guess) bool { return g.load == in }); i >= 0 {
			x.fillFromGuess(x.guesses[i], start, pitch)
			return
		}
		fill(8, func(row, col *ir.Instr) *ir.Instr { return read(piece, 16, row, col) })
	}, gather)
}

// firstPiece returns where the item's first piece of a tile is, and how many rows lie between its pieces.
func (x *tiler) firstPiece(t *tile) (row, col *ir.Instr, down int) {
	across := t.cols * t.size() / 16
	return x.div(x.item(), across), x.With(ir.OpMul, x.rem(x.item(), across), int64(16/t.size())), x.k.Items() / across
}

// fetch loads the item's pieces of a whole, aligned tile.
func (x *tiler) fetch(g *guess, start, pitch *ir.Instr) {
	row, col, down := x.firstPiece(g.tile)
	from, step := x.source(g.tile, start, pitch, row, col), x.With(ir.OpMul, pitch, int64(down))
	for words := range slices.Chunk(g.words, 4) {
		v := x.Add(&ir.Instr{Op: ir.OpLoad, Type: piece, Width: 16, Args: []*ir.Instr{from, g.load.Args[1]}})
		for i, word := range words {
			x.Set(word, x.Add(&ir.Instr{Op: ir.OpExtract, Type: ir.I32, Args: []*ir.Instr{v}, Imm: int64(i)}))
		}
		from = x.Op(ir.OpAdd, from, step)
	}
}

// fillFromGuess fills a whole, aligned tile, and chooses the next guess.
func (x *tiler) fillFromGuess(g *guess, start, pitch *ir.Instr) {
	t := g.tile
	x.If(x.Op(ir.OpOr, x.Op(ir.OpNe, x.Get(g.start), start), x.Op(ir.OpNe, x.Get(g.pitch), pitch)), func() { x.fetch(g, start, pitch) }, nil)
	row, col, down := x.firstPiece(t)
	to := x.offset(t, row, col)
	for w := range slices.Chunk(g.words, 4) {
		x.Access(ir.OpStore, piece, t.mem, to, x.Typed(ir.OpPack, piece, x.Get(w[0]), x.Get(w[1]), x.Get(w[2]), x.Get(w[3])))
		to = x.With(ir.OpAdd, to, int64(down*t.pitch()))
	}

	// The matrix goes on for so many bytes after the tile's last one.
	spare := x.plus(x.Op(ir.OpMul, x.With(ir.OpAdd, g.load.Args[4], -int64(t.rows)), pitch), x.With(ir.OpAdd, g.load.Args[5], -int64(t.cols)), t.size())
	step := x.Op(ir.OpSub, start, x.Get(g.last))
	x.Set(g.start, x.Op(ir.OpSelect, x.Op(ir.OpLeU, step, spare), x.Op(ir.OpAdd, start, step), noGuess()))
	x.Set(g.last, start)
	x.Set(g.pitch, pitch)
}

// fetchGuesses starts the loads of those that go with a product. It follows the product's barrier, which would wait for them.
func (x *tiler) fetchGuesses(product *ir.Instr) {
	for _, g := range x.guesses {
		if g.product == product {
			start := x.Get(g.start)
			x.If(x.Op(ir.OpNe, start, noGuess()), func() { x.fetch(g, start, x.Get(g.pitch)) }, nil)
		}
	}
}
