package algo

import "github.com/gantry-go/gantry"

// A Predicate chooses elements. Its method is kernel code, and may be called more than
// once for an element. Its value holds no pointer or slice.
type Predicate[T any] interface{ Keep(v T) bool }

// Filter copies the elements of src that p keeps to the start of dst, in order, and
// sets count[0] to their number. dst has the length of src, and its rest stays as it was.
func Filter[T any, P Predicate[T]](s *gantry.Stream, dst *gantry.Buffer[T], count *gantry.Buffer[int], src *gantry.Buffer[T], p P) error {
	return run(s, "Filter", func(c *call) { filter(c, dst, count, src, p, false) })
}

// Partition is [Filter], and then fills the rest of dst with the other elements, in order.
func Partition[T any, P Predicate[T]](s *gantry.Stream, dst *gantry.Buffer[T], count *gantry.Buffer[int], src *gantry.Buffer[T], p P) error {
	return run(s, "Partition", func(c *call) { filter(c, dst, count, src, p, true) })
}

// FilterBy is [Filter] that keeps src[i] if keep[i] is true. It needs no generated code for any type.
func FilterBy[T any](s *gantry.Stream, dst *gantry.Buffer[T], count *gantry.Buffer[int], src *gantry.Buffer[T], keep *gantry.Buffer[bool]) error {
	return run(s, "FilterBy", func(c *call) { filterBy(c, dst, count, src, keep, false) })
}

// PartitionBy is to [Partition] what [FilterBy] is to [Filter].
func PartitionBy[T any](s *gantry.Stream, dst *gantry.Buffer[T], count *gantry.Buffer[int], src *gantry.Buffer[T], keep *gantry.Buffer[bool]) error {
	return run(s, "PartitionBy", func(c *call) { filterBy(c, dst, count, src, keep, true) })
}

func filter[T any, P Predicate[T]](c *call, dst *gantry.Buffer[T], count *gantry.Buffer[int], src *gantry.Buffer[T], p P, rest bool) {
	input(c, "src", src)
	output(c, "dst", dst, src.Len())
	output(c, "count", count, 1)
	tiled, launch := c.tiles(sizeOf[T]()), launchFilterRuns[T, P]
	pass := planSift[T](c.form, tiled, src.Len(), c.run, rest)
	if pass.Patience > 0 {
		launch = launchFilterChained[T, P]
	} else if tiled {
		launch = launchFilterTiles[T, P]
	}
	c.sift(count, src.Len(), tiled, pass, func(g gantry.Grid, ends *gantry.Buffer[uint64], board *gantry.Buffer[uint32], pass siftPass) error {
		return launch(c.s, g, dst, src, count, ends, board, pass, p)
	})
}

func filterBy[T any](c *call, dst *gantry.Buffer[T], count *gantry.Buffer[int], src *gantry.Buffer[T], keep *gantry.Buffer[bool], rest bool) {
	from := input(c, "src", src)
	input(c, "keep", keep)
	wantLen("keep", keep.Len(), src.Len())
	to := output(c, "dst", dst, src.Len())
	output(c, "count", count, 1)
	c.siftFlagged(to, from, count, keep, rest)
}

// siftFlagged moves elements of any size, or their indices if src is nil.
func (c *call) siftFlagged(dst, src *raw, count *gantry.Buffer[int], keep *gantry.Buffer[bool], rest bool) {
	size := 8
	if src != nil {
		size = wordFor(src.Len()/max(keep.Len(), 1), dst, src)
	} else {
		src = none[byte](c)
	}
	bySize(size, siftWords[uint8], siftWords[uint16], siftWords[uint32], siftWords[uint64])(c, dst, src, count, keep, rest)
}

func siftWords[W word](c *call, to, from *raw, count *gantry.Buffer[int], keep *gantry.Buffer[bool], rest bool) {
	dst, src := as[W](to), as[W](from)
	words := dst.Len() / max(keep.Len(), 1)
	pass, launch := planSift[uint32](c.form, c.tiled, keep.Len(), max(c.run/max(words, 1), 1), rest), launchFlaggedRuns[W]
	if pass.Patience > 0 {
		launch = launchFlaggedChained[W]
	} else if c.tiled {
		launch = launchFlaggedTiles[W]
	}
	c.sift(count, keep.Len(), c.tiled, pass, func(g gantry.Grid, ends *gantry.Buffer[uint64], board *gantry.Buffer[uint32], pass siftPass) error {
		return launch(c.s, g, dst, src, keep, count, ends, board, pass, words)
	})
}

// planSift returns the last pass of a filter of n elements, in tiles of E or else in runs of a length.
func planSift[E any](f form, tiled bool, n, run int, rest bool) siftPass {
	switch {
	case !tiled:
		return siftPass{Step: run, Rest: rest}
	case f.patience == 0 || rest || n <= tileOf[E]():
		return siftPass{Step: tileOf[E](), Rest: rest}
	}
	return siftPass{Step: chainStep[E](f, n), Patience: f.patience}
}

// sift queues the passes of a filter of n elements, of which pass is the last.
func (c *call) sift(count *gantry.Buffer[int], n int, tiled bool, pass siftPass,
	launch func(g gantry.Grid, ends *gantry.Buffer[uint64], board *gantry.Buffer[uint32], pass siftPass) error,
) {
	parts, ends, board := pieces(n, pass.Step), none[uint64](c), none[uint32](c)
	g := c.overRuns(parts, c.run)
	if tiled {
		g = overGroups(parts)
	}
	switch {
	case n == 0:
		must(count.Fill(c.s, 0))
		return
	case pass.Patience > 0:
		board = zeros[uint32](c, sumBoard(parts))
	case parts > 1:
		ends = temporary[uint64](c, parts)
		must(launch(g, ends, board, siftPass{Step: pass.Step, Counts: true}))
		scan(c, ends, ends, board, 0, add[uint64]{}, true)
	}
	must(launch(g, ends, board, pass))
}
