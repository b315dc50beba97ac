package algo

import (
	"math/bits"

	"github.com/gantry-go/gantry/kernel"
)

// A siftPass is what one launch of a filter does. The tiles or runs learn where their
// elements go from a chain, or else from ends: how many are kept up to the end of each.
type siftPass struct {
	Step     int  // elements in a tile or run
	Patience int  // 0 without a chain
	Counts   bool // only set ends to how many each keeps
	Rest     bool // the other elements follow those that are kept
}

// keptBefore returns how many elements are kept before a tile or run, and how many in all.
func keptBefore(ends []uint64, index, kept int) (before, all int) {
	if len(ends) == 0 {
		return 0, kept
	}
	if index > 0 {
		before = int(ends[index-1])
	}
	return before, int(ends[len(ends)-1])
}

// packTile moves the kept elements of tiles[first:], which has one tile and ends at n, to tiles[to:].
// It returns their number. With rest, the others follow them.
func packTile[E any](t kernel.Thread, tiles []E, first, n int, to uint32, rest bool, keep func(E) bool) uint32 {
	share, mine := shareOf[E](), t.Local().X*shareOf[E]()
	var held [maxShare]E
	var chosen uint32
	for k := range share {
		if held[k] = tiles[first+mine+k]; keep(held[k]) {
			chosen |= 1 << k
		}
	}
	chosen &= 1<<min(max(int32(n-first-mine), 0), int32(share)) - 1
	at, kept := sumGroup(t, uint32(bits.OnesCount32(chosen)))
	put := func(at, chosen uint32) {
		for k := range share {
			if chosen&(1<<k) != 0 {
				tiles[min(at, uint32(len(tiles)-1))] = held[k]
				at++
			}
		}
	}
	if put(to+at, chosen); rest {
		put(to+kept+uint32(mine)-at, ^chosen)
	}
	return kept
}

// siftTile filters a tile that the group has loaded, and which has n real elements.
// It calls move with some of them, and the place in the result where they start.
func siftTile[E any](t kernel.Thread, tile []E, n int, count []int, ends []uint64, pass siftPass, keep func(E) bool, move func(to int, from []E)) {
	index, kept := t.Group().X, min(int(packTile(t, tile, 0, n, 0, pass.Rest, keep)), n)
	if pass.Counts {
		if t.Local().X == 0 {
			ends[index] = uint64(kept)
		}
		return
	}
	before, all := keptBefore(ends, index, kept)
	t.Barrier()
	if t.Local().X == 0 && index == 0 {
		count[0] = all
	}
	if move(before, tile[:kept]); pass.Rest {
		move(all+index*len(tile)-before, tile[kept:n])
	}
}

// siftChained is siftTile for the tiles of a group in a chain.
func siftChained[E any](t kernel.Thread, tiles []E, index, n int, count []int, board []uint32, pass siftPass, keep func(E) bool, move func(to int, from []E)) {
	var kept uint32
	for r := range roundsOf[E]() {
		if r*tileOf[E]() < n {
			kept += packTile(t, tiles, r*tileOf[E](), n, kept, false, keep)
		}
	}
	before := sumBefore(t, board, index, int(kept), pass.Patience)
	if t.Local().X == 0 && index == t.Groups().X-1 {
		count[0] = before + int(kept)
	}
	move(before, tiles[:min(kept, uint32(len(tiles)))])
}

// siftRun has one item filter its run of n elements. A CPU cannot predict which are kept, so
// each is moved, and one that is not wanted is overwritten by the next that is.
func siftRun(t kernel.Thread, n int, count []int, ends []uint64, pass siftPass, keep func(i int) bool, move func(to, from int)) {
	index, kept := runIndex(t), 0
	lo := index * pass.Step
	hi := min(lo+pass.Step, n)
	oneIfKept := func(i int) int {
		if keep(i) {
			return 1
		}
		return 0
	}
	if pass.Counts || len(ends) == 0 {
		for i := lo; i < hi; i++ {
			kept += oneIfKept(i)
		}
	}
	if pass.Counts {
		ends[index] = uint64(kept)
		return
	}
	at, all := keptBefore(ends, index, kept)
	if pass.Rest {
		for i := lo; i < hi; i++ {
			one := oneIfKept(i)
			move(at&-one|(all+i-at)&(one-1), i)
			at += one
		}
	} else {
		if len(ends) > 0 {
			kept = int(ends[index])
		}
		for i := lo; i < hi && at < kept; i++ {
			move(at, i)
			at += oneIfKept(i)
		}
	}
	if hi == n {
		count[0] = all
	}
}

//gantry:kernel group=groupSize
func filterTiles[T any, P Predicate[T]](t kernel.Thread, dst, src []T, count []int, ends []uint64, _ []uint32, pass siftPass, p P) {
	if sizeOf[T]() > maxTiled {
		return
	}
	tile := newTile[T](t, shareOf[T]())
	src = src[t.Group().X*len(tile):]
	loadTiles(t, tile, src)
	siftTile(t, tile, min(len(src), len(tile)), count, ends, pass, func(v T) bool { return p.Keep(v) }, func(to int, from []T) {
		moveKept(t, dst[to:], from)
	})
}

//gantry:kernel group=groupSize registers=64
func filterChained[T any, P Predicate[T]](t kernel.Thread, dst, src []T, count []int, _ []uint64, board []uint32, pass siftPass, p P) {
	if sizeOf[T]() > maxTiled {
		return
	}
	tiles, index := newTiles[T](t), takeTile(t, board, 0)
	src = src[index*pass.Step:]
	n := min(len(src), pass.Step)
	loadTiles(t, tiles, src[:n])
	siftChained(t, tiles, index, n, count, board, pass, func(v T) bool { return p.Keep(v) }, func(to int, from []T) {
		moveKept(t, dst[to:], from)
	})
}

func moveKept[T any](t kernel.Thread, dst, kept []T) {
	dst = dst[:len(kept)]
	for i := t.Local().X; i < len(dst); i += groupSize {
		dst[i] = kept[i]
	}
}

//gantry:kernel
func filterRuns[T any, P Predicate[T]](t kernel.Thread, dst, src []T, count []int, ends []uint64, _ []uint32, pass siftPass, p P) {
	siftRun(t, len(src), count, ends, pass, func(i int) bool { return p.Keep(src[i]) }, func(to, from int) { dst[to] = src[from] })
}

// wordOrIndex returns a word of an element, or the element's index if src is empty.
func wordOrIndex[W word](src []W, element, words, w int) W {
	if len(src) == 0 {
		return W(element)
	}
	return src[element*words+w]
}

// The kernels for flags filter the elements' places in the tiles, and then fetch them.
// A place has a mark if its element is not kept.
const dropped = 1 << 31

func undropped(place uint32) bool { return place < dropped }

func loadPlaces(t kernel.Thread, tiles []uint32, keep []bool) {
	load := func(first, share int, flag func(place int) bool) {
		var flags [maxRounds * maxShare]bool
		for k := range share {
			flags[k] = flag(first + k*groupSize)
		}
		for k := range share {
			place := uint32(first + k*groupSize)
			if !flags[k] {
				place |= dropped
			}
			tiles[first+k*groupSize] = place
		}
	}
	if len(keep) >= len(tiles) {
		load(t.Local().X, len(tiles)/groupSize, func(place int) bool { return keep[place] })
	} else {
		for r := range len(tiles) / tileOf[uint32]() {
			if first := r * tileOf[uint32](); first < len(keep) {
				load(first+t.Local().X, maxShare, func(place int) bool { return keep[min(uint32(place), uint32(len(keep)-1))] })
			}
		}
	}
	t.Barrier()
}

// fetch moves the elements whose places count from first.
func fetch[W word](t kernel.Thread, dst, src []W, places []uint32, first, words int) {
	const batch = 8 // loads that are under way together
	if words != 1 || len(src) == 0 {
		for i := t.Local().X; i < len(places)*words; i += groupSize {
			element, w := wordOf(i, words)
			dst[i] = wordOrIndex(src, first+int(places[element]&^dropped), words, w)
		}
		return
	}
	src, dst = src[first:], dst[:len(places)]
	for i := t.Local().X; i < len(places); i += batch * groupSize {
		var from [batch]int
		var held [batch]W
		for k := range from {
			from[k] = int(places[min(i+k*groupSize, len(places)-1)] &^ dropped)
		}
		for k := range held {
			held[k] = src[min(from[k], len(src)-1)]
		}
		for k := range held {
			if i+k*groupSize < len(dst) {
				dst[i+k*groupSize] = held[k]
			}
		}
	}
}

//gantry:kernel group=groupSize
func flaggedTiles[W word](t kernel.Thread, dst, src []W, keep []bool, count []int, ends []uint64, _ []uint32, pass siftPass, words int) {
	tile := newTile[uint32](t, maxShare)
	first := t.Group().X * len(tile)
	loadPlaces(t, tile, keep[first:])
	siftTile(t, tile, min(len(keep)-first, len(tile)), count, ends, pass, undropped, func(to int, from []uint32) {
		fetch(t, dst[to*words:], src, from, first, words)
	})
}

//gantry:kernel group=groupSize registers=64
func flaggedChained[W word](t kernel.Thread, dst, src []W, keep []bool, count []int, _ []uint64, board []uint32, pass siftPass, words int) {
	tiles, index := newTiles[uint32](t), takeTile(t, board, 0)
	first := index * pass.Step
	n := min(len(keep)-first, pass.Step)
	loadPlaces(t, tiles, keep[first:][:n])
	siftChained(t, tiles, index, n, count, board, pass, undropped, func(to int, from []uint32) {
		fetch(t, dst[to*words:], src, from, first, words)
	})
}

//gantry:kernel
func flaggedRuns[W word](t kernel.Thread, dst, src []W, keep []bool, count []int, ends []uint64, _ []uint32, pass siftPass, words int) {
	sift := func(words int) {
		siftRun(t, len(keep), count, ends, pass, func(i int) bool { return keep[i] }, func(to, from int) {
			for w := range words {
				dst[to*words+w] = wordOrIndex(src, from, words, w)
			}
		})
	}
	if words == 1 {
		sift(1) // with no inner loop
	} else {
		sift(words)
	}
}
