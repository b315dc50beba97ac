package lower

import (
	"fmt"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/goabi"
)

// TileOptions is what Tiles needs to know of a target.
type TileOptions struct {
	Strict   bool // the code is only for gantry gen to judge, and has barriers with the Reasons below for Divergent to speak of
	Unroll   bool // sums are to stay in registers, whatever that makes of the code's size
	Shuffles bool // a sub-group has a multiple of 16 items
	Extremes bool // as for Expand
	Tensor   bool // it has the instructions of mma.go, and the copies of tilecopies.go

	Early EarlyCores // what it has in their place

	Warpgroups bool // and of wgmma.go
	Room       int  // the bytes that a group may share, where it has those

	Matrices goabi.Matrices // for cooperative.go
}

// The Reasons of the barriers of TileOptions.Strict.
const (
	TileUse      = "tile"
	TileArgument = "tile's argument"
)

// A TileError is a use of tiles that gantry gen refuses.
type TileError struct {
	Pos     *ir.Pos
	Kind    Misuse
	Message string
}

// A Misuse tells apart the TileErrors that can follow from an earlier refusal.
type Misuse uint8

// The Misuses.
const (
	OtherMisuse Misuse = iota
	UnknownTile
	WrongGroup
	TooManyTiles
)

//go:noinline
func (m Misuse) at(in *ir.Instr, format string, args ...any) error {
	return &TileError{in.Pos, m, fmt.Sprintf(format, args...)}
}

func (e *TileError) Error() string { return fmt.Sprint(e.Pos, ": ", e.Message) }

// A tile is a kernel.Tile in shared memory, or kernel.Sums in private memory.
type tile struct {
	shape
	mem *ir.Memory
	bit int // of a kernel.Tile, among the kernel's

	inRegisters bool // Convert alone fills it, and it is only a left factor, so each item keeps its own part

	// A tile of a pipeline starts at that byte of a stage. The variables say where the trip's stage starts, and the scout's.
	at               int
	reading, writing *ir.Var
}

type shape struct {
	element    ir.Element
	rows, cols int
	isSums     bool
}

// elements has the bytes of each element, the type that moves it, and the element of its sums.
var elements = [...]struct {
	size int
	t    ir.Type
	sum  ir.Element
}{
	ir.Float16: {2, ir.I32, ir.Float32}, ir.BFloat16: {2, ir.I32, ir.Float32}, ir.Float32: {4, ir.F32, ir.Float32},
	ir.Float64: {8, ir.F64, ir.Float64}, ir.Int8: {1, ir.I32, ir.Int32}, ir.Int32: {4, ir.I32, ir.Int32}, ir.TFloat32: {4, ir.F32, ir.Float32},
}

//go:noinline
func (s shape) size() int { return elements[s.element].size }

//go:noinline
func (s shape) typ() ir.Type { return elements[s.element].t }

// pitch is the bytes from row to row. The 16 spare ones put eight rows in different banks.
func (s shape) pitch() int { return s.cols*s.size() + 16 }

//go:noinline
func (s shape) String() string {
	return fmt.Sprintf("%dx%d %s", s.rows, s.cols, ir.ElementNames[s.element])
}

// A factor is a tile as a product reads it: by an outer index, and by that of the sum.
type factor struct {
	*tile
	alongRows bool // the index of the sum
}

//go:noinline
func factorShape(f factor) (outer, depth int) {
	if f.alongRows {
		return f.rows, f.cols
	}
	return f.cols, f.rows
}

const maxTiles = 16 // beside sums

// MaxHeld is the most elements of one kernel.Sums that an item holds.
const MaxHeld = 256

// A tiler lowers the tiles of one kernel. All its sums have one layout, so that the same items
// hold a row of each: across items share the row, and take turns with run neighbouring elements.
type tiler struct {
	*ir.Builder
	TileOptions
	cooperation
	k           *ir.Kernel
	tiles       map[*ir.Memory]*tile
	shared      int
	across, run int
	fragments   bool                   // the layout is that of the matrix instructions
	paired      bool                   // neighbours hold the same columns of two rows: for Volta, or so that a warp loads them in fewer steps
	waits       map[*ir.Instr]int      // see findWaits
	scratch     map[ir.Type]*ir.Memory // for reduceRows

	side        int                 // the warps that share a row of fragments
	stages      *ir.Memory          // of all the pipelines, each in its time
	ownBarriers map[*ir.Instr]bool  // the barriers of ownBarrier, and whether all loads but a scout's have ended there
	sure        map[*ir.Instr]bool  // what comes after such a barrier, with no check between
	phases      map[*ir.Instr]phase // of the products that have been taken apart
}

// Tiles replaces the operations on tiles in a simplified, Expanded kernel. It leaves calls of
// named operations. Its error is a *TileError, which does not depend on the options.
func Tiles(k *ir.Kernel, o TileOptions) error {
	x := &tiler{TileOptions: o, k: k, tiles: map[*ir.Memory]*tile{}, scratch: map[ir.Type]*ir.Memory{}, across: 16, run: 4, side: 1}
	for in := range ir.Walk(k.Body) {
		if in.TileOp() != "" {
			if err := x.declare(in); err != nil {
				return err
			}
		} else if write := writeBesideSums(in); write != nil {
			return OtherMisuse.at(write, "the function of Map, Combine or Convert cannot write to memory, since devices differ in how often they call it; use Store")
		}
	}
	x.planMatrices()
	x.arrange()
	x.planGuesses()
	for _, t := range x.tiles {
		t.mem = x.memoryOf(t)
	}
	x.pipeline()
	x.findWaits()
	trips := map[*ir.Instr]int{}
	for loop := range ir.Walk(k.Body) {
		for _, in := range loop.Body {
			if loop.Op == ir.OpLoop && o.Unroll && in.TileOp() == ir.TileGet {
				height, width := x.held(x.operand(in, 1))
				trips[loop] = height * width
			}
		}
	}
	results := map[*ir.Instr][]*ir.Instr{}
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		switch x.Builder = b; {
		case in.TileOp() != "":
			results[in] = x.lower(in)
			return nil
		case in.Op == ir.OpResult && in.Target.Op == ir.OpCall:
			return results[in.Target][in.Imm]
		case in.Op == ir.OpBarrier, in.Op == ir.OpReturn:
			if _, own := x.ownBarriers[in]; !own {
				x.awaitCopies(0)
			}
		}
		return in
	})
	if x.Builder = (&ir.Builder{List: k.Body, Pos: &k.Pos}); !ir.Leaves(k.Body) {
		x.awaitCopies(0)
	}
	k.Body = ir.Rewrite(x.List, func(_ *ir.Builder, in *ir.Instr) *ir.Instr {
		if n := trips[in]; n > 0 && n*ir.Size(in.Body) < 200_000 {
			peel(in, n+1)
		}
		return in
	})
	return nil
}

// writeBesideSums finds, in a loop that sets each of some sums or of a tile, a write that other items could see.
func writeBesideSums(loop *ir.Instr) *ir.Instr {
	if loop.Op == ir.OpLoop && slices.ContainsFunc(loop.Body, func(in *ir.Instr) bool { return in.TileOp() == ir.TileSet || in.TileOp() == ir.TilePut }) {
		for in := range ir.Walk(loop.Body) {
			if in.Op.Writes() && (in.Touches(ir.Global) || in.Touches(ir.Shared)) {
				return in
			}
		}
	}
	return nil
}

func (x *tiler) memoryOf(t *tile) *ir.Memory {
	switch height, width := x.held(t); {
	case t.isSums:
		return &ir.Memory{Name: "sums", Space: ir.Private, Size: height * width * t.size(), Align: t.size()}
	case t.inRegisters:
		return &ir.Memory{Name: "tile", Space: ir.Private, Size: height * width * 4, Align: 4}
	case x.panel(t) > 0:
		return &ir.Memory{Name: "tile", Space: ir.Shared, Size: t.rows*t.cols*t.size() + swizzle, Align: swizzle}
	}
	return &ir.Memory{Name: "tile", Space: ir.Shared, Size: t.rows * t.pitch(), Align: max(t.size(), 4)}
}

// peel puts the first trips of a loop ahead of it.
func peel(loop *ir.Instr, trips int) {
	body := loop.Body
	if ir.Leaves(body) {
		return
	}
	loop.Op, loop.Body = ir.OpBlock, nil
	for range trips {
		loop.Body = append(loop.Body, ir.CloneList(body)...)
	}
	loop.Body = append(loop.Body, &ir.Instr{Op: ir.OpLoop, Body: body, Pos: loop.Pos})
}

//go:noinline
func (x *tiler) operand(in *ir.Instr, i int) *tile {
	if in.Args[i].Op != ir.OpRef {
		return nil
	}
	return x.tiles[in.Args[i].Mem]
}

func (x *tiler) factors(in *ir.Instr) (a, b factor) {
	return factor{x.operand(in, 1), in.Args[2].Is(0)}, factor{x.operand(in, 3), in.Args[4].Is(1)}
}

// tileOperands has a letter for each operand that is a tile, some sums or a constant.
var tileOperands = map[string]string{
	ir.TileNew: "cccc", ir.TileSums: "cccc", ir.TileLoad: "t", ir.TileMulAdd: "stctc", ir.TileHeld: "s", ir.TilePlace: "s",
	ir.TileGet: "ss", ir.TileSet: "s", ir.TileClaim: "ts", ir.TilePut: "ts", ir.TileRowSum: "cs", ir.TileRowMax: "cs",
}

// declare notes the tile that an operation makes, and returns what is wrong with the operation.
func (x *tiler) declare(in *ir.Instr) error {
	op := in.TileOp()
	if !in.IsKnownTileOp() {
		return OtherMisuse.at(in, "the kernel uses the operation %q, which this Gantry lacks; upgrade Gantry, or run go generate", in.Func.Name)
	}
	for i, letter := range tileOperands[op] {
		if t := x.operand(in, i); letter == 'c' && !in.Args[i].IsConst() {
			return OtherMisuse.at(in, "a tile's shape, and whether it is transposed, have to be constants; branch round the whole operation")
		} else if letter != 'c' && (t == nil || t.isSums != (letter == 's')) {
			return UnknownTile.at(in, "gen cannot tell which tile this is; keep each result of NewTile or NewSums in a variable of its own, and set that once")
		}
	}
	first := x.operand(in, 0)
	switch op {
	case ir.TileNew, ir.TileSums:
		return x.make(in, shape{ir.Element(in.Args[1].Imm), int(in.Args[2].Imm), int(in.Args[3].Imm), op == ir.TileSums})
	case ir.TileRowSum, ir.TileRowMax:
		if s := x.operand(in, 1); s.cols > 1 {
			return x.make(in, shape{s.element, s.rows, 1, true})
		}
		return OtherMisuse.at(in, "these sums have one column already; use them as they are")
	case ir.TileGet, ir.TileClaim, ir.TilePut:
		if of := x.operand(in, 1); first.rows != of.rows || first.cols != of.cols && first.cols != 1 {
			return OtherMisuse.at(in, "the shapes of %v and %v differ; give both the same", first.shape, of.shape)
		}
	case ir.TileMulAdd:
		a, b := x.factors(in)
		rows, depth := factorShape(a)
		cols, bDepth := factorShape(b)
		if rows != first.rows || cols != first.cols || depth != bDepth {
			return OtherMisuse.at(in, "a product of %dx%d and %dx%d cannot be added to %dx%d sums; use m by k, k by n, and m by n", rows, depth, bDepth, cols, first.rows, first.cols)
		}
		if want := elements[a.element].sum; first.element != want || a.element != b.element {
			return OtherMisuse.at(in, "tiles of %s have sums of %s; use that type", ir.ElementNames[a.element], ir.ElementNames[want])
		}
		x.fragments = x.fragments || x.hasInstruction(a)
	}
	return nil
}

func (x *tiler) make(in *ir.Instr, s shape) error {
	isSide := func(n int) bool { return slices.Contains([]int{16, 32, 64, 128, 256}, n) }
	switch items, old := x.k.Items(), x.operand(in, 0); {
	case uint64(s.element) >= uint64(len(elements)) || s.isSums && s.size() < 4 || in.Args[0].Mem == nil:
		return OtherMisuse.at(in, "this Gantry has no such tile; upgrade Gantry, or run go generate")
	case !isSide(s.rows) || !isSide(s.cols) && (s.cols != 1 || !s.isSums):
		return OtherMisuse.at(in, "a tile cannot be %dx%d; use sides of 16, 32, 64, 128 or 256, which may reach beyond the matrix", s.rows, s.cols)
	case items < 32 || items&(items-1) != 0:
		return WrongGroup.at(in, "a group of %d items cannot have tiles; use a power of two, from 32 on", items)
	case s.isSums && (items > 2*s.rows || s.rows*s.cols > MaxHeld*items):
		return WrongGroup.at(in, "a group of %d items cannot hold %dx%d sums; use from %d to %d items", items, s.rows, s.cols, max(32, s.rows*s.cols/MaxHeld), 2*s.rows)
	case old != nil && old.shape != s:
		return OtherMisuse.at(in, "this makes tiles of several shapes; write a call for each")
	case old != nil:
		return nil
	case !s.isSums && x.shared == maxTiles:
		return TooManyTiles.at(in, "a kernel may have %d tiles, and this is one more; load into one that it has", maxTiles)
	}
	x.tiles[in.Args[0].Mem] = &tile{shape: s, bit: x.shared}
	if !s.isSums {
		x.shared++
	} else if s.cols > 1 {
		x.across = min(x.across, s.cols/x.run)
	}
	return nil
}
