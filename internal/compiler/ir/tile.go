package ir

import (
	"slices"
	"strings"
)

// The operations on tiles are Named functions with no body, whose names and meanings
// are permanent. They say nothing of layouts. A tile or some sums are the Ref of a Private
// memory that is never accessed. Shapes, elements and transposes fold to constants.
//
// Each item holds some of the sums, which it numbers from 0. The names of the operations that
// move one end in its type, as in "tile.get.f32".
const (
	TileNew    = "tile.new"    // (tile, Element, rows, cols): it has any contents
	TileSums   = "tile.sums"   // (sums, Element, rows, cols): they are zero
	TileLoad   = "tile.load"   // (tile, Ref, offset, start, rows, cols, stride): counted in elements from the pointer, and in bounds
	TileMulAdd = "tile.muladd" // (sums, a, transposed, b, transposed)
	TileHeld   = "tile.held"   // (sums) gives how many each item holds
	TilePlace  = "tile.place"  // (sums, i) gives the row, the column, and a Bool that is true in one of the items that hold it
	TileGet    = "tile.get"    // (sums, of, i) gives the one in the place, or if there is one column the row, of the ith of others
	TileSet    = "tile.set"    // (sums, i, value)
	TileClaim  = "tile.claim"  // (tile, sums): each element of the tile is about to be put
	TilePut    = "tile.put"    // (tile, sums, i, value): in the place of the ith
	TileRowSum = "tile.rowsum" // (column, sums): makes the column
	TileRowMax = "tile.rowmax"
)

// An Element is the type of a tile's elements. Its number is stored.
type Element int64

// The elements.
const (
	Float16 Element = iota
	BFloat16
	Float32
	Float64
	Int8
	Int32
	TFloat32
)

// ElementNames has the name in Go of each Element.
var ElementNames = [...]string{"Float16", "BFloat16", "float32", "float64", "int8", "int32", "TFloat32"}

// TileOp returns the operation on tiles that in calls, or "".
func (in *Instr) TileOp() string {
	if in.Op != OpCall || !in.Func.IsTile() {
		return ""
	}
	op, _, _ := strings.Cut(in.Func.Name[len("tile."):], ".")
	return in.Func.Name[:len("tile.")+len(op)]
}

// IsTile reports whether f is an operation on tiles, which is never inlined.
func (f *Func) IsTile() bool { return f.Named && strings.HasPrefix(f.Name, "tile.") }

type tileType struct{ op, operands, results string }

var tileTypes = []tileType{
	{TileNew, "rxxx-", ""}, {TileSums, "rxxx-", ""}, {TileLoad, "rrxxxxx-", ""}, {TileMulAdd, "rrbrb-", ""},
	{TileHeld, "r-", "x"}, {TilePlace, "rx-", "xxb"}, {TileGet, "rrx-", "n"}, {TileSet, "rxn-", ""},
	{TileClaim, "rr-", ""}, {TilePut, "rrxn-", ""}, {TileRowSum, "rr-", ""}, {TileRowMax, "rr-", ""},
}

// IsKnownTileOp reports whether a call is of one of the operations above, with its types.
func (in *Instr) IsKnownTileOp() bool {
	row := slices.IndexFunc(tileTypes, func(t tileType) bool { return t.op == in.TileOp() })
	if row < 0 {
		return false
	}
	types := tileTypes[row]
	ok := matches(types.operands, in.Args, Void) && len(in.Func.Results) == len(types.results)
	for i, t := range in.Func.Results {
		ok = ok && matches(types.results[i:i+1], nil, t)
	}
	return ok
}
