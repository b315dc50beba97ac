package algo

import "github.com/gantry-go/gantry/kernel"

const (
	shortRun      = 16
	maxMergeShare = 17
	badOrder      = "algo: the comparison of SortFunc contradicts itself"
)

func mergeShareOf[T any]() int { return min(shareOf[T](), maxMergeShare) }
func mergeTileOf[T any]() int  { return groupSize * mergeShareOf[T]() }

// split takes two sorted lists, from lo to mid and from mid to hi. It returns how
// far their merge has got in the first when it has written up to out.
func split[I int | int32](lo, mid, hi, out I, less func(i, j I) bool) I {
	first, last := max(lo, out-(hi-mid)), min(out, mid)
	for first < last {
		if i := (first + last) >> 1; less(mid+out-1-i, i) {
			last = i
		} else {
			first = i + 1
		}
	}
	return first
}

// neighbours returns the bounds of the two lists of a width that are merged at out.
func neighbours(out, width, n int) (lo, mid, hi int) {
	lo = out - out%(2*width)
	return lo, min(lo+width, n), min(lo+2*width, n)
}

//gantry:kernel
func sortRuns[T any, C Comparison[T]](t kernel.Thread, dst, src []T, order C) {
	lo := t.Global().X * shortRun
	for i := lo; i < min(lo+shortRun, len(src)); i++ {
		v, at := src[i], i
		for ; at > lo && order.Less(v, dst[at-1]); at-- {
			dst[at] = dst[at-1]
		}
		dst[at] = v
	}
}

//gantry:kernel
func mergeRuns[T any, C Comparison[T]](t kernel.Thread, dst, src []T, step, width int, order C) {
	less, out := func(i, j int) bool { return order.Less(src[i], src[j]) }, runIndex(t)*step
	lo, mid, hi := neighbours(out, width, len(src))
	end := min(out+step, hi)
	a, aEnd := split(lo, mid, hi, out, less), split(lo, mid, hi, end, less)
	b, bEnd := mid+out-a, mid+end-aEnd
	if a > aEnd || b > bEnd {
		panic(badOrder)
	}
	for ; out < end; out++ {
		if b < bEnd && (a == aEnd || less(b, a)) {
			dst[out] = src[b]
			b++
		} else {
			dst[out] = src[a]
			a++
		}
	}
}

// mergeShares merges two lists in a tile, or several such pairs, in place. The caller's
// share of the result lies between lo and hi, unless it is padding.
func mergeShares[T any, C Comparison[T]](t kernel.Thread, tile []T, stops *[groupSize]int32, lo, mid, hi int32, order C) {
	at := func(i int32) T { return tile[min(uint32(i), uint32(len(tile)-1))] }
	me, share := t.Local().X, mergeShareOf[T]()
	out := min(int32(me*share), hi)
	a := split(lo, mid, hi, out, func(i, j int32) bool { return order.Less(at(i), at(j)) })
	start, b := a, mid+out-a
	var held [maxMergeShare]T
	x, y := at(a), at(b)
	for k := range share {
		second := b < hi
		if second && a < mid {
			second = order.Less(y, x)
		}
		next := a + 1
		if held[k] = x; second {
			held[k], next = y, b+1
		}
		if v := at(next); second {
			b, y = next, v
		} else {
			a, x = next, v
		}
	}
	stops[me] = a
	t.Barrier()
	// If each item starts where the last has stopped, no element is lost.
	if lo < out && out < hi && stops[(me-1)&(groupSize-1)] != start {
		panic(badOrder)
	}
	for k := range share {
		tile[me*share+k] = held[k]
	}
	t.Barrier()
}

//gantry:kernel group=groupSize
func sortTiles[T any, C Comparison[T]](t kernel.Thread, dst, src []T, order C) {
	if sizeOf[T]() > maxTiled {
		return
	}
	tile, stops := newTile[T](t, mergeShareOf[T]()), kernel.SharedUnzeroed[[groupSize]int32](t)
	me, share, first := t.Local().X, mergeShareOf[T](), t.Group().X*len(tile)
	n := int32(min(len(src)-first, len(tile)))
	var pad T
	loadTile(t, tile, src[first:], share, pad)

	// Each item sorts its share by swapping neighbours, which is stable.
	var held [maxMergeShare]T
	for k := range share {
		held[k] = tile[me*share+k]
	}
	left := n - int32(me*share)
	for range pieces(share, 2) {
		swap := func(k int) {
			if int32(k+1) < left && order.Less(held[k+1], held[k]) {
				held[k], held[k+1] = held[k+1], held[k]
			}
		}
		for k := range share / 2 {
			swap(2 * k)
		}
		for k := range share / 2 {
			swap(2*k + 1)
		}
	}
	for k := range share {
		tile[me*share+k] = held[k]
	}
	t.Barrier()
	for span := int32(1); span*int32(share) < n; span *= 2 {
		lo, width := int32(me)&-(2*span)*int32(share), span*int32(share)
		mergeShares(t, tile, stops, min(lo, n), min(lo+width, n), min(lo+2*width, n), order)
	}
	storeTile(t, dst[first:], tile, share)
}

// splitTiles finds the split at the start of each tile, for lists of span tiles.
//
//gantry:kernel
func splitTiles[T any, C Comparison[T]](t kernel.Thread, splits []int, src []T, span int, order C) {
	out := t.Global().X * mergeTileOf[T]()
	lo, mid, hi := neighbours(out, span*mergeTileOf[T](), len(src))
	splits[t.Global().X] = split(lo, mid, hi, out, func(i, j int) bool { return order.Less(src[i], src[j]) })
}

//gantry:kernel group=groupSize
func mergeTiles[T any, C Comparison[T]](t kernel.Thread, dst, src []T, splits []int, span int, order C) {
	if sizeOf[T]() > maxTiled {
		return
	}
	tile, stops := newTile[T](t, mergeShareOf[T]()), kernel.SharedUnzeroed[[groupSize]int32](t)
	me, share, index := t.Local().X, mergeShareOf[T](), t.Group().X
	out, lo := index*len(tile), index&-(2*span)*len(tile)
	mid, hi := min(lo+span*len(tile), len(src)), min(lo+2*span*len(tile), len(src))
	n, a, aEnd := min(hi-out, len(tile)), splits[index], mid
	if out+n < hi {
		aEnd = splits[index+1]
	}
	if aEnd < a || aEnd-a > n {
		panic(badOrder)
	}
	// The second part is addressed as if the first came right before it.
	firsts := int32(aEnd - a)
	first, second := src[a:], src[mid+out-a-(aEnd-a):]
	if len(first) >= len(tile) && len(second) >= len(tile) {
		var held [maxMergeShare]T
		first, second = first[me:][:len(tile)-groupSize+1], second[me:][:len(tile)-groupSize+1]
		for k := range share {
			from := second
			if int32(k*groupSize) < firsts-int32(me) {
				from = first
			}
			held[k] = from[k*groupSize]
		}
		for k := range share {
			tile[k*groupSize+me] = held[k]
		}
	} else {
		copyPart(me, tile, first[:firsts])
		copyPart(me, tile[firsts:], second[firsts:n])
	}
	t.Barrier()
	mergeShares(t, tile, stops, 0, firsts, int32(n), order)
	storeTile(t, dst[out:], tile, share)
}
