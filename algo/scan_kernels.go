package algo

import (
	"math/bits"

	"github.com/gantry-go/gantry/kernel"
)

// A scanPass is what one launch of a scan does.
type scanPass struct {
	Step      int // elements in a tile or run
	Inclusive bool
	// Totals asks only for what each tile or run carries to the next, and for a
	// mark on those that have a head.
	Totals bool
}

// headWords returns how many words hold the heads of n elements, with room for headsFrom.
func headWords(n int) int { return n/32 + 2 }

func markHead(heads []uint32, i int) { kernel.AtomicOr(&heads[i>>5], 1<<(i&31)) }

// headsFrom returns the heads of 32 elements.
func headsFrom(heads []uint32, i int) uint32 {
	if i>>5+1 >= len(heads) {
		return 0
	}
	return uint32((uint64(heads[i>>5+1])<<32 | uint64(heads[i>>5])) >> (i & 31))
}

// markHeads marks the start of each row of that width, or else each offset into one.
//
//gantry:kernel
func markHeads(t kernel.Thread, heads []uint32, offsets []int, width int) {
	i := t.Global().X
	at := i * width
	if len(offsets) > 0 {
		if at = offsets[i]; at < 0 || at > width || at < offsets[max(i-1, 0)] {
			panic(badOffsets)
		}
	}
	markHead(heads, at)
}

// A stretch is some consecutive elements, combined from their last head on.
type stretch[T any] struct {
	total T
	head  bool
}

//gantry:kernel group=groupSize registers=64 checks=off
func scanChained[T Number](t kernel.Thread, dst, src []T, board []uint32, pass scanPass, patience int) {
	tiles, index := newTiles[T](t), takeTile(t, board, 0)
	share, me, first := shareOf[T](), t.Local().X, index*pass.Step
	n := min(len(src)-first, pass.Step)
	loadTiles(t, tiles, src[first:][:n])

	var before [maxRounds]T
	var total T
	for r := range roundsOf[T]() {
		if r*tileOf[T]() < n {
			var own T
			for k := range share {
				own += tiles[(r*groupSize+me)*share+k]
			}
			others, all := sumGroup(t, own)
			before[r], total = total+others, total+all
		}
	}
	start := sumBefore(t, board, index, total, patience)
	for r := range roundsOf[T]() {
		if acc := start + before[r]; r*tileOf[T]() < n {
			for k := range share {
				cell, result := &tiles[(r*groupSize+me)*share+k], acc
				if acc += *cell; pass.Inclusive {
					result = acc
				}
				*cell = result
			}
		}
	}
	t.Barrier()
	for at := 0; at < n; at += tileOf[T]() {
		storeTile(t, dst[first+at:], tiles[at:][:tileOf[T]()], share)
	}
}

//gantry:kernel group=groupSize
func scanTiles[T any, O Op[T]](t kernel.Thread, dst, src, carries []T, heads, marks []uint32, pass scanPass, op O) {
	if sizeOf[T]() > maxTiled {
		return
	}
	identity, combine := op.Identity(), func(a, b T) T { return op.Combine(a, b) }
	tile, index := newTile[T](t, shareOf[T]()), t.Group().X
	share, mine, first := shareOf[T](), t.Local().X*shareOf[T](), index*pass.Step
	n := min(len(src)-first, pass.Step)
	starts := headsFrom(heads, first+mine) & (1<<share - 1)
	loadTile(t, tile, src[first:][:n], share, identity)

	var held [maxShare]T
	acc := identity
	for k := range share {
		if held[k] = tile[mine+k]; starts&(1<<k) != 0 {
			acc = identity
		}
		acc = combine(acc, held[k])
	}
	var before, all stretch[T]
	if len(heads) == 0 {
		before.total, all.total = scanGroup(t, acc, identity, combine)
	} else {
		before, all = scanGroup(t, stretch[T]{acc, starts != 0}, stretch[T]{total: identity}, func(a, b stretch[T]) stretch[T] {
			if !b.head {
				b = stretch[T]{combine(a.total, b.total), a.head}
			}
			return b
		})
	}
	if pass.Totals {
		if t.Local().X == 0 {
			if dst[index] = all.total; all.head {
				markHead(marks, index)
			}
		}
		return
	}
	if acc = identity; len(carries) > 0 && index > 0 && !before.head {
		acc = carries[index-1]
	}
	acc = combine(acc, before.total)
	for k := range share {
		if starts&(1<<k) != 0 {
			acc = identity
		}
		result := acc
		if acc = combine(acc, held[k]); pass.Inclusive {
			result = acc
		}
		tile[mine+k] = result
	}
	t.Barrier()
	storeTile(t, dst[first:][:n], tile, share)
}

//gantry:kernel
func scanRuns[T any, O Op[T]](t kernel.Thread, dst, src, carries []T, heads, marks []uint32, pass scanPass, op O) {
	index, acc := runIndex(t), op.Identity()
	lo := index * pass.Step
	hi := min(lo+pass.Step, len(src))
	if pass.Totals {
		for word := (hi - 1) >> 5; len(heads) > 0 && word >= lo>>5; word-- { // such a run starts at a multiple of 32
			if heads[word] != 0 {
				markHead(marks, index)
				lo = word<<5 + bits.Len32(heads[word]) - 1
				break
			}
		}
		dst[index] = foldRun(acc, src, lo, hi, itself[T], func(a, b T) T { return op.Combine(a, b) })
		return
	}
	if len(carries) > 0 && index > 0 {
		acc = carries[index-1]
	}
	from, to, i := src[lo:hi], dst[lo:hi], 0
	step := func(inclusive bool) {
		result := acc
		if acc = op.Combine(acc, from[i]); inclusive {
			result = acc
		}
		to[i] = result
		i++
	}
	four := func(inclusive bool) { step(inclusive); step(inclusive); step(inclusive); step(inclusive) }
	switch {
	case len(heads) > 0 || sizeOf[T]() > 8:
	case pass.Inclusive:
		for i+4 <= len(from) {
			four(true)
		}
	default:
		for i+4 <= len(from) {
			four(false)
		}
	}
	for i < len(from) {
		ahead := headsFrom(heads, lo+i)
		if ahead&1 != 0 {
			acc = op.Identity()
		}
		if sizeOf[T]() <= 8 && ahead&0b1110 == 0 && i+4 <= len(from) {
			four(pass.Inclusive)
		} else {
			step(pass.Inclusive)
		}
	}
}
