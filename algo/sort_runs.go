package algo

import "github.com/gantry-go/gantry/kernel"

// The radix sort takes a byte of the keys at a time, from the lowest, and moves
// the keys stably into the order of that digit.
const radix = 256

// A radixPass is what one launch of the sort does. A tile or run learns where its keys
// go from a chain, or from starts, which is ordered by row, digit and part. With
// neither it is a run that is a whole row.
type radixPass struct {
	Width, Parts int // of a row
	Step         int // keys in a part
	Digit        int
	Patience     int // 0 without a chain
}

// part returns the bounds of a part, and the index of its first digit in starts.
func (p radixPass) part(index int) (lo, hi, start int) {
	lo, hi = cut{Width: p.Width, Parts: p.Parts, Step: p.Step}.bounds(index)
	return lo, hi, index/p.Parts*p.Parts*(radix-1) + index
}

func (o order[K]) digit(key K, i int) uint32 {
	shift := uint32(i) * 8 % uint32(8*sizeOf[K]())
	if o.Sign == 0 {
		return uint32(key>>shift^o.Flip>>shift) % radix // one instruction less
	}
	return uint32(o.key(key)>>shift) % radix
}

// padding returns a number whose ith digit is the greatest.
func (o order[K]) padding(i int) K {
	x := (K(radix-1)<<(8*uint32(i)) | o.Sign) ^ o.Flip
	if x&o.Sign != 0 {
		x = -x | o.Sign
	}
	return x
}

// takePlaces gives each key the next place of its digit, and calls move with its
// index. A CPU is quickest if each step is done for several keys before the next.
func takePlaces[K word](next *[radix]int, keys []K, digit int, o order[K], move func(i, place int, key K)) {
	const batch = 4
	o.choose(func(o order[K]) {
		take := func(first, n int) {
			var held [batch]K
			var digits [batch]uint32
			var places [batch]int
			for k := range n {
				held[k] = keys[first+k]
				digits[k] = o.digit(held[k], digit)
			}
			for k := range n {
				places[k] = next[digits[k]]
				next[digits[k]] = places[k] + 1
			}
			for k := range n {
				move(first+k, places[k], held[k])
			}
		}
		i := 0
		for ; i+batch <= len(keys); i += batch {
			take(i, batch)
		}
		for ; i < len(keys); i++ {
			take(i, 1)
		}
	})
}

func countDigits[K word](counts *[radix]int, keys []K, digit int, o order[K]) {
	takePlaces(counts, keys, digit, o, func(int, int, K) {})
}

//gantry:kernel
func countRuns[K word](t kernel.Thread, starts []uint64, keys []K, pass radixPass, o order[K]) {
	var counts [radix]int
	lo, hi, start := pass.part(runIndex(t))
	countDigits(&counts, keys[lo:hi], pass.Digit, o)
	for d := range counts {
		starts[start+d*pass.Parts] = uint64(counts[d])
	}
}

//gantry:kernel
func scatterRuns[K, V word](t kernel.Thread, dstKeys, keys []K, dstValues, values []V, starts []uint64, _ []uint32, pass radixPass, o order[K]) {
	var next [radix]int
	lo, hi, start := pass.part(runIndex(t))
	if len(starts) > 0 {
		for d := range next {
			next[d] = int(starts[start+d*pass.Parts])
		}
	} else {
		countDigits(&next, keys[lo:hi], pass.Digit, o)
		scanCells(next[:], radix, 1, lo, plus[int])
	}
	if len(values) == 0 {
		takePlaces(&next, keys[lo:hi], pass.Digit, o, func(_, place int, key K) { dstKeys[place] = key })
	} else {
		takePlaces(&next, keys[lo:hi], pass.Digit, o, func(i, place int, key K) { dstKeys[place], dstValues[place] = key, values[lo+i] })
	}
}

// placeByRank sorts short rows: each item counts the keys that go before its own.
//
//gantry:kernel
func placeByRank[K, V word](t kernel.Thread, dstKeys, keys []K, dstValues, values []V, width int, o order[K]) {
	i := t.Global().X
	lo, mine := i/width*width, o.key(keys[i])
	at := lo
	for j, v := range keys[lo : lo+width] {
		if key := o.key(v); key < mine || key == mine && lo+j < i {
			at++
		}
	}
	if dstKeys[at] = keys[i]; len(values) > 0 {
		dstValues[at] = values[i]
	}
}

//gantry:kernel
func countUp(t kernel.Thread, dst []int, period int) { dst[t.Global().X] = t.Global().X % period }
