// Package goabi is the calling convention of kernels compiled from Go. The
// compiler emits code that follows it, and package gokernel calls that code.
//
// An entry point is named by [Symbol], and takes, in order:
//
//   - for each slice, a pointer to the start of its buffer, or null if it is
//     empty, because OpenCL cannot pass a pointer into a buffer;
//   - a pointer to a fault cell;
//   - the block, by value: 64-bit little-endian words laid out by [LayoutOf].
//
// A kernel that fails at Sites[i] does the following, where tag is the word at
// [BlockTag] and generation is the high half of a word:
//
//	if generation(tag) == 0 { // captured: the cell tells which stream replays it
//		tag += cell[CellTag]
//		cell += cell[CellJump] // in bytes
//	}
//	if int32(generation(tag)-generation(cell[CellWord])) > 0 {
//		cell[CellWord] = tag + i
//	}
//
// So the first fault of a generation stays. The host never clears the word,
// which would race with running kernels: it starts a new generation.
package goabi

import (
	"bytes"
	"fmt"
	"hash/fnv"
	"sync/atomic"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
)

// Version is the devimage.Image.ABI of code that follows this convention.
const Version = 1

// Folded is the ABI of code that follows this convention, except that it may be
// launched with fewer groups, in any dimension, than the block's grid needs.
const Folded = 2

// Gate names a slice of one word that a kernel may have as its very last parameter. Its
// length is no length, but the launch's epoch. The gate is shut if the word is greater,
// and the kernel's groups then do nothing.
const Gate = "(gate)"

// Overlap may begin a kernel in PTX. It waits for the kernel before it to end. The
// comment tells a driver that no access to memory comes first. ptxas may move a load
// with .nc above it, so such loads must be only of constants.
const Overlap = "griddepcontrol.wait /* before all else in a Go kernel */"

// Bundled, plus a number up to MaxBundle, is the ABI of code that follows this
// convention, except that it may be launched with fewer groups in X: down to its
// grid's, divided by that number and rounded up. That is quickest for a large grid.
const (
	Bundled   = 64
	MaxBundle = 32
)

// MaxGroups is the most groups that a grid may have in one dimension.
const MaxGroups = 1 << 44

// Byte offsets in the block.
const (
	BlockTag  = 0
	BlockSize = 8 // the items of the grid in X, Y and Z, a word each

	BlockParams = 32 // the first parameter
)

// Byte offsets of the words of a fault cell.
const (
	CellWord = 0
	CellJump = 8
	CellTag  = 16

	// Code that was lowered from format 3 writes these ahead of the word.
	CellItem    = 24 // i, and in the low ItemBits the item's index in the grid, with X fastest
	CellExtents = 32 // the items of the launch's groups in X, Y and Z, a word each
	CellItemTag = 56 // the tag

	CellSize = 64 // of the whole cell
)

// ItemBits is the room for an item's index. Items that fail at once may each
// write a part of the cell, so its site shares a word with it.
const ItemBits = 44

// ReadItem returns an item that has failed in a generation, and its site, if the cell tells.
func ReadItem(cell []byte, generation uint32) (site int, item [3]int, ok bool) {
	word := func(at int) uint64 { return atomic.LoadUint64((*uint64)(unsafe.Pointer(&cell[at]))) }
	if uint32(word(CellItemTag)>>32) != generation {
		return 0, item, false
	}
	index, room := word(CellItem), uint64(1<<ItemBits)
	site, index = int(index>>ItemBits), index%room
	for dim := range item {
		extent := word(CellExtents + 8*dim)
		if extent == 0 || extent > room {
			return 0, item, false
		}
		item[dim], index, room = int(index%extent), index/extent, room/extent
	}
	return site, item, true
}

// MaxParamBytes is how much an entry point may take in all. It is CUDA's limit;
// an OpenCL device may refuse a kernel above 1,024.
const MaxParamBytes = 4096

// MaxStaticShared is the most shared memory that PTX may declare. A kernel with more
// takes it all as one last argument, of dynamic shared memory.
const MaxStaticShared = 48 << 10

// A Layout places a kernel's parameters in the block.
type Layout struct {
	// Offsets has each parameter's place, a multiple of 8. A value lies there
	// as it does in Go's memory. A slice has two words: how many bytes into its
	// buffer it starts, then its length in elements.
	Offsets []int
	Slices  int
	Size    int // of the block, a multiple of 8
}

// LayoutOf lays out parameters, which are buffers or values.
//
//go:noinline
func LayoutOf(params []devimage.Param) Layout {
	l := Layout{Offsets: make([]int, len(params)), Size: BlockParams}
	for i, p := range params {
		l.Offsets[i] = l.Size
		if p.Kind == devimage.ParamBuffer {
			l.Slices++
			l.Size += 16
		} else {
			l.Size += (p.Size + 7) &^ 7
		}
	}
	return l
}

// ParamBytes is the size of all that the entry point takes.
func (l Layout) ParamBytes() int { return 8*(l.Slices+1) + l.Size }

// maxSymbol leaves room in a file's name, since some drivers make one of each symbol.
const maxSymbol = 128

// Symbol names the entry point of a kernel. Distinct names give distinct ASCII
// symbols, none of which a target language reserves.
func Symbol(name string) string {
	s := FullSymbol(name)
	if len(s) <= maxSymbol {
		return s
	}
	h := fnv.New128a()
	h.Write([]byte(name))
	return fmt.Sprintf("go__%x_%s", h.Sum(nil), s[len("go_"):maxSymbol/3])
}

// FullSymbol is Symbol with no limit to its length, as generated formats 1 and 2 have it.
func FullSymbol(name string) string {
	var b bytes.Buffer
	for _, r := range name {
		switch {
		case r == '_':
			b.WriteString("__")
		case '0' <= r && r <= '9', 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z':
			b.WriteRune(r)
		default:
			fmt.Fprintf(&b, "_%x_", r)
		}
	}
	return "go_" + b.String()
}
