package algo

import (
	"math/bits"

	"github.com/gantry-go/gantry/kernel"
)

// A group that sorts is made of teams of 32 items. Each team has a consecutive part
// of the tile, and takes 32 keys of that at a time.
const (
	sortShare = 20
	sortTile  = groupSize * sortShare
	team      = 32
)

// The tiles of a chain are larger, so that more keys with each digit are written together.
// Two such groups fit on one unit of NVIDIA's, if an item has 80 registers.
const (
	chainGroup = 384
	wideShare  = 16 // of keys with 8 bytes
)

func chainShareOf[K word]() int {
	if sizeOf[K]() == 8 {
		return wideShare
	}
	return sortShare
}

// In a chain, a tile posts its count of each digit, and later the place after its last
// key with that digit. Before the first tile's posts come those of countAll.
const (
	postedCount = 1 << 30
	postedEnd   = 1 << 31
	maxChained  = postedCount - 1
	// window is how many earlier tiles one look takes in. Many start during a look.
	window = 8
)

// digitPosts returns where the posts for a digit start on the board.
func digitPosts(digit, tiles int) int { return posts + digit*(tiles+1)*radix }

// countTrip is how many keys a group of countAll reads at once.
const countTrip = 16 * groupSize

// countAll posts, for all the digits at once, where the keys with each value start.
//
//gantry:kernel group=groupSize checks=off
func countAll[K word](t kernel.Thread, board []uint32, keys []K, tiles int, o order[K]) {
	me, counts := t.Local().X, kernel.Shared[[8 * radix]uint32](t)
	o.choose(func(o order[K]) {
		count := func(key K) {
			for i := range sizeOf[K]() {
				kernel.AtomicAdd(&counts[uint32(i*radix)+o.digit(key, i)], 1)
			}
		}
		first := t.Group().X * countTrip
		for ; first+countTrip <= len(keys); first += t.Groups().X * countTrip {
			var held [countTrip / groupSize]K
			for k := range held {
				held[k] = keys[first+k/4*4*groupSize+4*me+k%4]
			}
			for k := range held {
				count(held[k])
			}
		}
		for i := first + me; i < len(keys); i += groupSize {
			count(keys[i])
		}
	})
	t.Barrier()
	for i := range sizeOf[K]() {
		start, _ := scanGroup(t, counts[i*radix+me], 0, plus[uint32])
		if t.Group().X == 0 {
			start |= postedEnd
		}
		kernel.AtomicAdd(&board[digitPosts(i, tiles)+me], start)
	}
}

//gantry:kernel group=groupSize checks=off
func countTiles[K word](t kernel.Thread, starts []uint64, keys []K, pass radixPass, o order[K]) {
	me, counts := t.Local().X, kernel.Shared[[radix]uint32](t)
	lo, hi, start := pass.part(t.Group().X)
	var held [sortShare]K
	loadShare(t, &held, sortShare, keys[lo:hi], me, groupSize, 0)
	for k := range held {
		if int32(k*groupSize) < int32(hi-lo-me) {
			kernel.AtomicAdd(&counts[o.digit(held[k], pass.Digit)], 1)
		}
	}
	t.Barrier()
	starts[start+me*pass.Parts] = uint64(counts[me])
}

// loadShare loads elements of a tile that are a stride apart, and pads them.
func loadShare[E word](t kernel.Thread, held *[sortShare]E, share int, src []E, first, stride int, pad E) {
	size := share * t.GroupSize().X
	if len(src) >= size {
		for k := range share {
			held[k] = src[first+k*stride]
		}
		return
	}
	left := int32(len(src) - first)
	src = src[min(first, len(src)):]
	for k := range share {
		if held[k] = pad; int32(k*stride) < left {
			held[k] = src[k*stride]
		}
	}
}

// digitStart follows the chain back from a tile's own post, and returns where its
// keys with that digit go.
func digitStart(board []uint32, own, first, patience int) (start uint32) {
	for at := int32(own); ; { // a board has fewer than 2^31 words
		var seen [window]uint32
		for i := range seen {
			seen[i] = kernel.AtomicLoad(&board[max(at-int32(i+1)*radix, int32(first))])
		}
		for i := range seen {
			at -= radix
			post := await(board, int(at), seen[i], patience)
			if start += post & maxChained; post >= postedEnd || at <= int32(first) {
				return start
			}
		}
	}
}

// A sorter is the shared memory of a group that sorts a tile by a digit.
type sorter struct {
	tile []uint32        // through which elements pass, 32 bits at a time
	next [][radix]uint32 // each team's next place for each digit
}

func newSorter(t kernel.Thread) sorter {
	return sorter{kernel.SharedUnzeroed[[sortTile]uint32](t)[:], kernel.SharedUnzeroed[[groupSize / team][radix]uint32](t)[:]}
}

// votes reports whether the teams are sub-groups.
func (s sorter) votes(t kernel.Thread) bool { return t.SubGroups() == len(s.next) }

// reset zeroes the places, and the marks of rankByMarks.
func (s sorter) reset(t kernel.Thread) {
	for k := range radix / team {
		i := k*t.GroupSize().X + t.Local().X
		if s.next[i/radix][i%radix] = 0; !s.votes(t) {
			s.tile[i] = 0
		}
	}
	t.Barrier()
}

// spread replaces the teams' counts of each digit with their first places. Item d gives
// post the count of digit d, and gets that and the number of keys with lesser digits.
func (s sorter) spread(t kernel.Thread, post func(count uint32)) (count, before uint32) {
	me := t.Local().X
	t.Barrier()
	if me < radix {
		for i := range s.next {
			count += s.next[i][me]
		}
		post(count)
	}
	before, _ = sumGroup(t, count)
	if at := before; me < radix {
		for i := range s.next {
			s.next[i][me], at = at, at+s.next[i][me]
		}
	}
	t.Barrier()
	return count, before
}

// maxRanked is the most keys of an item that rankByVotes takes at once.
const maxRanked = 4

// rankByVotes takes the team's next place for each of n digits of each item, and gives those to ranked.
// The votes on all n come first, so that their waits overlap.
func (s sorter) rankByVotes(t kernel.Thread, digits *[sortShare]uint32, first, n int, ranked func(k int, place uint32)) {
	lane := t.Local().X % team
	var ranks [maxRanked]uint32
	var lasts [maxRanked]int
	for i := range n {
		agree := func(bit uint32) uint32 {
			votes := uint32(kernel.Ballot(t, digits[first+i]&bit != 0))
			if digits[first+i]&bit == 0 {
				votes = ^votes
			}
			return votes
		}
		peers := (agree(1) & agree(2) & agree(4)) & (agree(8) & agree(16) & agree(32)) & (agree(64) & agree(128))
		ranks[i], lasts[i] = uint32(bits.OnesCount32(peers&(1<<lane-1))), bits.Len32(peers)-1
	}
	for i := range n {
		var place uint32
		if lane == lasts[i] {
			place = kernel.AtomicAdd(&s.next[t.Local().X/team][digits[first+i]], ranks[i]+1)
		}
		// No item gets past this to its next addition before that one is made.
		ranked(first+i, kernel.Shuffle(t, place, lasts[i]&(team-1))+ranks[i])
	}
}

// rankByMarks is rankByVotes for one digit, on any device. Its marks are in the tile, and are zero before and afterwards.
func (s sorter) rankByMarks(t kernel.Thread, digit uint32) uint32 {
	lane, mine := t.Local().X%team, t.Local().X/team
	marks, next := &s.tile[mine*radix+int(digit)], &s.next[mine][digit]
	kernel.AtomicXor(marks, 1<<lane)
	t.Barrier()
	peers := *marks
	place := *next + uint32(bits.OnesCount32(peers&(1<<lane-1)))
	t.Barrier()
	if peers>>lane == 1 {
		*next = place + 1
		kernel.AtomicXor(marks, peers)
	}
	return place
}

// putHalf puts 32 bits of the first n of an item's elements in the tile. The low 16 bits of a place count.
func putHalf[E word](tile []uint32, held *[sortShare]E, places *[sortShare]uint32, n, shift int) {
	for k := range held {
		if k < n {
			tile[uint16(places[k])] = uint32(uint64(held[k]) >> shift)
		}
	}
}

// exchange follows the putHalf of the low halves. Afterwards an item holds elements of the sorted tile that are a stride apart.
func exchange[E word](t kernel.Thread, tile []uint32, held *[sortShare]E, places *[sortShare]uint32, n, first, stride int) {
	take := func(shift int) {
		t.Barrier()
		for k := range held {
			if k < n {
				held[k] = E(uint64(held[k])&^(0xffffffff<<shift) | uint64(tile[first+k*stride])<<shift)
			}
		}
	}
	if take(0); sizeOf[E]() == 8 {
		t.Barrier()
		putHalf(tile, held, places, n, 32)
		take(32)
	}
}

// scatterTile sorts the keys of a tile by a digit in shared memory, and writes each
// digit's keys to their place in the result. Item d gives post the count of digit d,
// and later gets the place from start. Only the first n of the sorted tile are written.
//
// The last tile of a row is padded with the greatest digit, whose places lie past the end.
func scatterTile[I uint32 | uint64, K, V word](t kernel.Thread, s sorter, share, n int, dstKeys, keys []K, dstValues, values []V, digit int, o order[K],
	post func(count uint32), start func(count uint32) I,
) {
	shifts := kernel.SharedUnzeroed[[radix]I](t) // from a place in the tile to one in the result
	me, group := t.Local().X, t.GroupSize().X
	mine := me/team*team*share + me%team

	var held [sortShare]K
	var places [sortShare]uint32
	loadShare(t, &held, share, keys, mine, team, o.padding(digit))
	s.reset(t)

	// The counts come first, so that later tiles need not wait for the ranks.
	o.choose(func(o order[K]) {
		for k := range share {
			places[k] = o.digit(held[k], digit)
		}
	})
	for k := range share {
		kernel.AtomicAdd(&s.next[me/team][places[k]], 1)
	}
	count, before := s.spread(t, post)
	if s.votes(t) {
		for k := range share / 2 {
			s.rankByVotes(t, &places, 2*k, 2, func(k int, place uint32) {
				places[k], s.tile[place] = place, uint32(held[k]) // at once, which frees the key's register
			})
		}
	} else {
		for k := range share {
			places[k] = s.rankByMarks(t, places[k])
		}
		t.Barrier()
		putHalf(s.tile, &held, &places, share, 0)
	}
	if me < radix {
		shifts[me] = start(count) - I(before)
	}
	exchange(t, s.tile, &held, &places, share, me, group)

	// A place is checked, because it is wrong after a pass that has failed.
	write := func(k int, d uint32, to func(at I)) {
		if at := shifts[d] + I(me) + I(k*group); at < I(len(dstKeys)) && k*group+me < n {
			to(at)
		}
	}
	o.choose(func(o order[K]) {
		for k := range share {
			d := o.digit(held[k], digit)
			write(k, d, func(at I) { dstKeys[at] = held[k] })
			places[k] += d << 16
		}
	})
	if len(dstValues) > 0 {
		var moved [sortShare]V
		loadShare(t, &moved, share, values, mine, team, 0)
		t.Barrier()
		putHalf(s.tile, &moved, &places, share, 0)
		exchange(t, s.tile, &moved, &places, share, me, group)
		for k := range share {
			write(k, places[k]>>16, func(at I) { dstValues[at] = moved[k] })
		}
	}
}

//gantry:kernel group=chainGroup registers=80 checks=off
func scatterChained[K, V word](t kernel.Thread, dstKeys, keys []K, dstValues, values []V, _ []uint64, board []uint32, pass radixPass, o order[K]) {
	s := sorter{kernel.SharedUnzeroed[[chainGroup * sortShare]uint32](t)[:], kernel.SharedUnzeroed[[chainGroup / team][radix]uint32](t)[:]}
	index, first := takeTile(t, board, pass.Digit), digitPosts(pass.Digit, t.Groups().X)+t.Local().X
	share := chainShareOf[K]()
	own, lo := first+(index+1)*radix, index*share*chainGroup
	scatterTile(t, s, share, share*chainGroup, dstKeys, keys[lo:], dstValues, values[min(lo, len(values)):], pass.Digit, o,
		func(count uint32) { kernel.AtomicStore(&board[own], count|postedCount) },
		func(count uint32) uint32 {
			at := digitStart(board, own, first, pass.Patience)
			kernel.AtomicStore(&board[own], (at+count)&maxChained|postedEnd)
			return at
		})
}

//gantry:kernel group=groupSize checks=off
func scatterTiles[K, V word](t kernel.Thread, dstKeys, keys []K, dstValues, values []V, starts []uint64, _ []uint32, pass radixPass, o order[K]) {
	lo, hi, start := pass.part(t.Group().X)
	scatterTile(t, newSorter(t), sortShare, min(hi-lo, sortTile), dstKeys, keys[lo:hi], dstValues, values[min(lo, len(values)):min(hi, len(values))], pass.Digit, o,
		func(uint32) {}, func(uint32) uint64 { return starts[start+t.Local().X*pass.Parts] })
}

// sortRows has each group sort a row that fits in a tile. The row stays in the
// group from the first digit to the last, and all the teams have equal parts of it.
//
//gantry:kernel group=groupSize checks=off
func sortRows[K, V word](t kernel.Thread, keys []K, values []V, width, digits int, o order[K]) {
	s, me, lo := newSorter(t), t.Local().X, t.Group().X*width
	share := min(pieces(width, maxRanked*groupSize)*maxRanked, sortShare)
	mine := me/team*team*share + me%team
	left := int32(min(width-mine, share*team))
	each := func(f func(k int)) {
		for k := range sortShare {
			if int32(k*team) < left {
				f(k)
			}
		}
	}
	var held [sortShare]K
	var moved [sortShare]V
	ownKeys, ownValues := keys[min(lo+mine, len(keys)):], values[min(lo+mine, len(values)):]
	if each(func(k int) { held[k] = ownKeys[k*team] }); len(values) > 0 {
		each(func(k int) { moved[k] = ownValues[k*team] })
	}
	for digit := range digits {
		var places [sortShare]uint32
		o.choose(func(o order[K]) {
			for k := range places {
				if places[k] = o.digit(held[k], digit); int32(k*team) >= left {
					places[k] = radix - 1 // so what lies past the row stays there
				}
			}
		})
		s.reset(t)
		ranked := func(k int, place uint32) { places[k] = places[k]<<16 | place }
		if s.votes(t) {
			for i := range sortShare / maxRanked {
				if i*maxRanked < share {
					s.rankByVotes(t, &places, i*maxRanked, maxRanked, ranked)
				}
			}
		} else {
			for k := range places {
				if k < share {
					ranked(k, s.rankByMarks(t, places[k]))
				}
			}
		}
		s.spread(t, func(uint32) {})
		for k := range places {
			places[k] += s.next[me/team][places[k]>>16%radix]
		}
		putHalf(s.tile, &held, &places, share, 0)
		if exchange(t, s.tile, &held, &places, share, mine, team); len(values) > 0 {
			t.Barrier()
			putHalf(s.tile, &moved, &places, share, 0)
			exchange(t, s.tile, &moved, &places, share, mine, team)
		}
		t.Barrier()
	}
	if each(func(k int) { ownKeys[k*team] = held[k] }); len(values) > 0 {
		each(func(k int) { ownValues[k*team] = moved[k] })
	}
}
