package algo

import (
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/kernel"
)

// UseForm gives every device a form until the test ends. Its runs are short and its
// groups few, so that small inputs take the paths of large ones.
func UseForm(t *testing.T, tiled bool, patience int) {
	before := formOf
	formOf = func(*gantry.Device) form {
		return form{tiled: tiled, cramped: true, patience: patience, run: 64, groups: 4}
	}
	t.Cleanup(func() { formOf = before })
}

// SumWithoutFirstTile queues a scan in a chain whose first group never runs.
func SumWithoutFirstTile(s *gantry.Stream, data *gantry.Buffer[uint32]) error {
	return run(s, "Sum", func(c *call) {
		tiles := pieces(data.Len(), tileOf[uint32]())
		board := zeros[uint32](c, sumBoard(tiles))
		must(board.Slice(tickets, tickets+1).Fill(c.s, 1))
		must(launchScanChained(c.s, overGroups(tiles), data, data, board, scanPass{Step: tileOf[uint32]()}, c.patience))
	})
}

// SortWithoutCounts queues a pass of a sort in a chain, but not the launch that comes before it.
func SortWithoutCounts(s *gantry.Stream, keys *gantry.Buffer[uint32]) error {
	return run(s, "Sort", func(c *call) {
		input(c, "keys", keys)
		tiles, values := pieces(keys.Len(), chainGroup*sortShare), none[uint32](c)
		pass := radixPass{Width: keys.Len(), Patience: c.patience}
		must(launchScatterChained(c.s, gantry.Over(tiles*chainGroup), keys, keys, values, values, none[uint64](c), zeros[uint32](c, digitPosts(1, tiles)), pass, order[uint32]{}))
	})
}

// TunedSide is what MatMul does on each call to find the winner, for the longest name that a product has.
func TunedSide(d *gantry.Device, sides []int) int {
	const n = 1 << 20
	return product[int, kernel.BFloat16]{c: batchArg[int]{Rows: n, Cols: n}, depth: n, count: n}.tunedSide(d, sides)
}

// UseRoomyTiles gives every device the form of a large GPU, until the test ends.
func UseRoomyTiles(t *testing.T) {
	UseForm(t, true, 0)
	formOf = func(*gantry.Device) form { return form{tiled: true, units: 132} }
}
