package algo

import "github.com/gantry-go/gantry/kernel"

// In a single-pass algorithm the groups form a chain: each takes the next tile, or a few as one, posts
// what it has found on a board, and reads what the tiles before its own have posted.
// The board is a zeroed buffer, and a post is never zero.

// The words at the start of a board.
const (
	abandoned = 0  // is set when a group has given up
	tickets   = 32 // count the tiles that have been taken, one word for each launch
	posts     = 64
)

const brokenChain = "algo: a group waited in vain for an earlier one, which has failed or never ran"

// maxRounds is how many tiles a group of a chain takes at most. It waits only once for them
// all, and the more it holds meanwhile, the busier the memory stays.
const maxRounds = 2

// roundsOf returns how many tiles of T a group of a chain can hold in 48 KiB.
func roundsOf[T any]() int {
	if sizeOf[T]()*tileOf[T]() >= 48<<10/maxRounds {
		return 1
	}
	return maxRounds
}

// newTiles returns the tiles of a group of a chain.
func newTiles[T any](t kernel.Thread) []T {
	switch share := shareOf[T](); roundsOf[T]() * share {
	case maxRounds * maxShare:
		return kernel.SharedUnzeroed[[maxRounds * maxShare * groupSize]T](t)[:]
	case maxRounds * 11:
		return kernel.SharedUnzeroed[[maxRounds * 11 * groupSize]T](t)[:]
	case maxRounds * 5:
		return kernel.SharedUnzeroed[[maxRounds * 5 * groupSize]T](t)[:]
	case maxRounds * 3:
		return kernel.SharedUnzeroed[[maxRounds * 3 * groupSize]T](t)[:]
	default:
		return newTile[T](t, share)
	}
}

// chainStep returns how many of n elements each group of a chain takes: only one tile, if
// more would leave part of the device idle.
func chainStep[T any](f form, n int) int {
	if pieces(n, tileOf[T]()) <= max(4*f.units, maxRounds) {
		return tileOf[T]()
	}
	return roundsOf[T]() * tileOf[T]()
}

// takeTile returns a tile whose predecessors all belong to groups that have started.
func takeTile(t kernel.Thread, board []uint32, launch int) int {
	var ticket uint32
	if t.Local().X == 0 {
		ticket = kernel.AtomicAdd(&board[tickets+launch], 1)
	}
	tile := int(kernel.GroupBroadcast(t, ticket, 0))
	if tile >= t.Groups().X {
		panic(brokenChain)
	}
	return tile
}

// await returns a post, of which the caller has already seen this much. A group that
// has failed never posts, so the wait has a limit. The first to reach it tells the others.
func await(board []uint32, at int, seen uint32, patience int) uint32 {
	for looks := uint32(1); seen == 0; looks++ {
		if looks%64 == 0 && (looks >= uint32(patience) || kernel.AtomicLoad(&board[abandoned]) != 0) {
			kernel.AtomicStore(&board[abandoned], 1)
			panic(brokenChain)
		}
		seen = kernel.AtomicLoad(&board[at])
	}
	return seen
}

// A sum is posted in pieces, each a word with a mark, so that it needs neither a
// fence nor 64-bit atomics.
const (
	pieceBits  = 22
	postStride = 3
)

func postSum[T Number](board []uint32, slot int, v T) {
	for i := range pieces(8*sizeOf[T](), pieceBits) {
		kernel.AtomicStore(&board[posts+slot*postStride+i], uint32(bitsOf(v)>>(i*pieceBits))<<1|1)
	}
}

func awaitSum[T Number](board []uint32, slot, patience int) T {
	var seen [postStride]uint32
	at, n, all := posts+slot*postStride, pieces(8*sizeOf[T](), pieceBits), uint64(0)
	for i := range n {
		seen[i] = kernel.AtomicLoad(&board[at+i])
	}
	for i := range n {
		all |= uint64(await(board, at+i, seen[i], patience)>>1%(1<<pieceBits)) << (i * pieceBits)
	}
	return fromBits[T](all)
}

// fan is how many tiles make a batch, and how many batches make a lap.
const fan = 32

// sumBoard returns the length of a board for sumBefore.
func sumBoard(tiles int) int { return posts + (tiles+2*(tiles/fan+1))*postStride }

// sumBefore posts the total of a tile, and returns that of all the tiles before it.
//
// Each tile posts its total, the last of a batch the batch's, and the last of a lap
// everything so far. So a tile reads at most 63 posts, all at once, and which ones
// does not depend on timing: floats are added in the same order on every run.
func sumBefore[T Number](t kernel.Thread, board []uint32, tile int, total T, patience int) T {
	me, batch := t.Local().X, tile/fan
	batches := t.Groups().X
	laps := batches + batches/fan + 1
	slot := -1
	switch {
	case me < tile%fan:
		slot = batch*fan + me
	case me == fan && batch >= fan:
		slot = laps + batch/fan - 1
	case me > fan && me-fan <= batch%fan:
		slot = batches + batch/fan*fan + me - fan - 1
	case me == 2*fan:
		postSum(board, tile, total)
	}

	// The total of a batch must not wait for those of earlier batches.
	var seen T
	closes := tile%fan == fan-1
	if closes {
		if me < fan-1 {
			seen, slot = awaitSum[T](board, slot, patience), -1
		}
		if _, others := sumGroup(t, seen); me == 0 {
			postSum(board, batches+batch, others+total)
		}
	}
	if slot >= 0 {
		seen = awaitSum[T](board, slot, patience)
	}
	_, before := sumGroup(t, seen)
	if me == 0 && closes && batch%fan == fan-1 {
		postSum(board, laps+batch/fan, before+total)
	}
	return before
}
