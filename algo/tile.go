package algo

import "github.com/gantry-go/gantry/kernel"

const (
	groupSize = 256
	// maxShare is the most elements of a tile that are one item's. With it a tile of
	// numbers and the memory of scanGroup fit in 32 KiB, which every GPU has.
	maxShare = 23
)

// shareOf returns how many elements of a tile are each item's. The number is odd,
// so that items which walk their shares in step use different banks of shared memory.
func shareOf[T any]() int {
	switch size := sizeOf[T](); {
	case size <= 4:
		return maxShare
	case size <= 8:
		return 11
	case size <= 16:
		return 5
	}
	return 3
}

// newTile returns a tile with that share for each item. It is an array, because a shared
// slice is sized anew at each launch.
func newTile[T any](t kernel.Thread, share int) []T {
	switch share {
	case 3:
		return kernel.SharedUnzeroed[[3 * groupSize]T](t)[:]
	case 5:
		return kernel.SharedUnzeroed[[5 * groupSize]T](t)[:]
	case 11:
		return kernel.SharedUnzeroed[[11 * groupSize]T](t)[:]
	case maxMergeShare:
		return kernel.SharedUnzeroed[[maxMergeShare * groupSize]T](t)[:]
	}
	return kernel.SharedUnzeroed[[maxShare * groupSize]T](t)[:]
}

// tileOf returns how many elements a tile has.
func tileOf[T any]() int { return groupSize * shareOf[T]() }

// runIndex returns the number of an item in a grid from overRuns.
func runIndex(t kernel.Thread) int { return t.Global().X + t.Global().Y }

// loadTile fills a tile from the start of src, and with pad where that has ended.
func loadTile[T any](t kernel.Thread, tile, src []T, share int, pad T) {
	if me := t.Local().X; len(src) >= len(tile) {
		copyShare(me, tile, src, share)
	} else {
		copyPart(me, tile, src)
		for i := len(src) + me; i < len(tile); i += groupSize {
			tile[i] = pad
		}
	}
	t.Barrier()
}

// loadTiles fills as many tiles as src reaches, and repeats its last element where it has
// ended. It takes more registers than loadTile.
func loadTiles[T any](t kernel.Thread, tiles, src []T) {
	me, size, share := t.Local().X, tileOf[T](), shareOf[T]()
	if len(tiles) > size && len(src) >= len(tiles) { // with no branch between the loads
		for r := range len(tiles) / size {
			copyShare(me, tiles[r*size:], src[:len(tiles)][r*size:], share)
		}
	} else {
		for at := 0; at < min(len(src), len(tiles)); at += size {
			if tile, from := tiles[at:][:size], src[at:]; len(from) >= size {
				copyShare(me, tile, from, share)
			} else {
				copyClamped(me, tile, from, share)
			}
		}
	}
	t.Barrier()
}

// copyClamped is copyShare from less than a tile, whose last element stands for the others.
func copyClamped[T any](me int, dst, src []T, share int) {
	var held [maxShare]T
	last := uint32(len(src) - 1)
	for k := range share {
		held[k] = src[min(uint32(k*groupSize+me), last)]
	}
	for k := range share {
		dst[k*groupSize+me] = held[k]
	}
}

// storeTile copies a tile to dst, or as much of it as fits.
func storeTile[T any](t kernel.Thread, dst, tile []T, share int) {
	if me := t.Local().X; len(dst) >= len(tile) {
		copyShare(me, dst, tile, share)
	} else {
		copyPart(me, dst, tile)
	}
}

// copyShare is an item's part in copying a whole tile. All its loads are under way
// before the first is needed.
func copyShare[T any](me int, dst, src []T, share int) {
	var held [maxShare]T
	for k := range share {
		held[k] = src[k*groupSize+me]
	}
	for k := range share {
		dst[k*groupSize+me] = held[k]
	}
}

// copyPart is an item's part in what the built-in copy does.
func copyPart[T any](me int, dst, src []T) {
	n, i := min(len(dst), len(src)), me
	for ; i+3*groupSize < n; i += 4 * groupSize {
		copyShare(0, dst[i:][:3*groupSize+1], src[i:][:3*groupSize+1], 4)
	}
	for ; i < n; i += groupSize {
		dst[i] = src[i]
	}
}

// scanGroup combines v, in order, over the items before the caller and over all.
// It takes any type and any device, because it uses only shared memory and barriers.
func scanGroup[A any](t kernel.Thread, v, identity A, combine func(a, b A) A) (before, all A) {
	const width = 16 // of a row, after which comes the place for its total
	const rows = groupSize / width
	me, cells := t.Local().X, kernel.SharedUnzeroed[[rows*(width+1) + 1]A](t)
	cells[me+me/width] = v
	t.Barrier()
	if me < rows {
		cells[me*(width+1)+width] = scanCells(cells[me*(width+1):], width, 1, identity, combine)
	}
	t.Barrier()
	if me == 0 {
		cells[rows*(width+1)] = scanCells(cells[width:], rows, width+1, identity, combine)
	}
	t.Barrier()
	return combine(cells[me/width*(width+1)+width], cells[me+me/width]), cells[rows*(width+1)]
}

// sumGroup is scanGroup for a sum of numbers, which sub-groups find sooner.
func sumGroup[T Number](t kernel.Thread, v T) (before, all T) {
	switch wide := sizeOf[T]() == 8; {
	case isFloat[T]() && wide:
		return sumGroupAs[float64](t, v)
	case isFloat[T]():
		return sumGroupAs[float32](t, v)
	case wide:
		return sumGroupAs[uint64](t, v)
	}
	return sumGroupAs[uint32](t, v)
}

func sumGroupAs[A kernel.Number, T Number](t kernel.Thread, v T) (T, T) {
	before, all := kernel.GroupExclusiveScanAdd(t, A(v))
	return T(before), T(all)
}

// scanCells is an exclusive scan of n cells that are a stride apart. It returns their total.
func scanCells[A any](cells []A, n, stride int, total A, combine func(a, b A) A) A {
	for i := range n {
		cells[i*stride], total = total, combine(total, cells[i*stride])
	}
	return total
}

func plus[T Number](a, b T) T { return a + b }
