package algo

import "github.com/gantry-go/gantry"

// Sort sorts keys in place, in the order of slices.Sort: NaNs come first, and -0
// equals 0. It is stable, and takes [Rows] and [Descending].
func Sort[K Number](s *gantry.Stream, keys *gantry.Buffer[K], opts ...Option) error {
	return run(s, "Sort", func(c *call) {
		l := c.layout(keys.Len(), opts, byRows|descending)
		c.sort(kindOf[K](), output(c, "keys", keys, keys.Len()), none[byte](c), l)
	})
}

// SortPairs is [Sort], and moves each value along with its key. It needs no generated
// code for any type of value.
func SortPairs[K Number, V any](s *gantry.Stream, keys *gantry.Buffer[K], values *gantry.Buffer[V], opts ...Option) error {
	return run(s, "SortPairs", func(c *call) {
		l := c.layout(keys.Len(), opts, byRows|descending)
		c.sort(kindOf[K](), output(c, "keys", keys, keys.Len()), output(c, "values", values, keys.Len()), l)
	})
}

// ArgSort sets dst to the indices of keys, in the order into which [Sort] would put
// them. With [Rows], they count from the start of their row.
func ArgSort[K Number](s *gantry.Stream, dst *gantry.Buffer[int], keys *gantry.Buffer[K], opts ...Option) error {
	return run(s, "ArgSort", func(c *call) {
		from := input(c, "keys", keys)
		l := c.layout(keys.Len(), opts, byRows|descending)
		output(c, "dst", dst, keys.Len())
		c.argSort(kindOf[K](), dst, c.copyOf(from), l)
	})
}

func (c *call) copyOf(b *raw) *raw {
	twin := temporary[byte](c, b.Len())
	must(gantry.Copy(c.s, twin, b))
	return twin
}

// argSort sorts the keys too.
func (c *call) argSort(k kind, dst *gantry.Buffer[int], keys *raw, l layout) {
	c.sortWords(k, keys, as[byte](dst), l, l.width)
}

// sort moves values of 4 and 8 bytes along with the keys, and any others afterwards.
func (c *call) sort(k kind, keys, values *raw, l layout) {
	n := l.rows * l.width
	if l.width < 2 || n == 0 {
		return
	}
	if size := values.Len() / n; size == 0 || size >= 4 && wordFor(size, values) == size {
		c.sortWords(k, keys, values, l, 0)
		return
	}
	from, before := temporary[int](c, n), c.copyOf(values)
	c.sortWords(k, keys, as[byte](from), l, n)
	c.permute(values, before, as[byte](from), kindOf[int](), values.Len()/n, false)
}

// sortWords takes no values, or one word of 4 or 8 bytes for each key. With a period,
// the values are first set to their indices modulo that.
func (c *call) sortWords(k kind, keys, values *raw, l layout, period int) {
	sort := bySize(k.size, radixSort[uint8, uint32], radixSort[uint16, uint32], radixSort[uint32, uint32], radixSort[uint64, uint32])
	if values.Len() > 4*l.rows*l.width {
		sort = bySize(k.size, radixSort[uint8, uint64], radixSort[uint16, uint64], radixSort[uint32, uint64], radixSort[uint64, uint64])
	}
	if keys.Len() > 0 {
		sort(c, k, keys, values, l, period)
	}
}

// pairs are keys and their values, which may be empty.
type pairs[K, V word] struct {
	keys   *gantry.Buffer[K]
	values *gantry.Buffer[V]
}

func (p pairs[K, V]) twin(c *call) pairs[K, V] {
	return pairs[K, V]{temporary[K](c, p.keys.Len()), temporary[V](c, p.values.Len())}
}

func (p pairs[K, V]) copyTo(c *call, dst pairs[K, V]) {
	must(gantry.Copy(c.s, dst.keys, p.keys))
	must(gantry.Copy(c.s, dst.values, p.values))
}

func radixSort[K, V word](c *call, k kind, keys, values *raw, l layout, period int) {
	src, o := pairs[K, V]{as[K](keys), as[V](values)}, orderOf[K](k, l.descending)
	if period > 0 {
		must(launchCountUp(c.s, gantry.Over(src.keys.Len()), as[int](values), period))
	}
	switch {
	case l.width <= 32 || c.tiled && l.width <= 192:
		before := src.twin(c)
		src.copyTo(c, before)
		must(launchPlaceByRank(c.s, gantry.Over(src.keys.Len()), src.keys, before.keys, src.values, before.values, l.width, o))
	case c.tiled && l.width <= sortTile:
		must(launchSortRows(c.s, overGroups(l.rows), src.keys, src.values, l.width, k.size, o))
	default:
		sortByDigits(c, src, l, o)
	}
}

// sortByDigits moves all the pairs once for each digit.
func sortByDigits[K, V word](c *call, src pairs[K, V], l layout, o order[K]) {
	pass, chained := radixPass{Width: l.width, Step: c.run}, c.patience > 0 && l.rows == 1 && l.width <= maxChained
	if chained {
		pass.Step, pass.Patience = chainGroup*chainShareOf[K](), c.patience
	} else if c.tiled {
		pass.Step = sortTile
	}
	pass.Parts = pieces(l.width, pass.Step)
	dst, parts, starts, board := src.twin(c), l.rows*pass.Parts, none[uint64](c), none[uint32](c)
	g, count, scatter := c.overRuns(parts, min(l.width, c.run)), launchCountRuns[K], launchScatterRuns[K, V]
	if c.tiled {
		g, count, scatter = overGroups(parts), launchCountTiles[K], launchScatterTiles[K, V]
	}
	if chained {
		g, scatter, board = gantry.Over(parts*chainGroup), launchScatterChained[K, V], zeros[uint32](c, digitPosts(sizeOf[K](), parts))
		groups := min(pieces(l.width, countTrip), c.groups/4)
		must(launchCountAll(c.s, overGroups(groups), board, src.keys, parts, o))
	} else if pass.Parts > 1 {
		starts = temporary[uint64](c, parts*radix)
	}
	for pass.Digit = range sizeOf[K]() {
		if starts.Len() > 0 {
			must(count(c.s, g, starts, src.keys, pass, o))
			scanSum(c, starts, starts, false)
		}
		must(scatter(c.s, g, dst.keys, src.keys, dst.values, src.values, starts, board, pass, o))
		src, dst = dst, src
	}
	if sizeOf[K]()%2 != 0 {
		src.copyTo(c, dst)
	}
}
