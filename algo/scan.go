package algo

import "github.com/gantry-go/gantry"

// InclusiveSum sets dst[i] to the sum of src[0] to src[i]. dst may be src. With [Rows]
// or [Segments], the sum starts again at each row or offset. Floats are added in an
// order that is the same on each run on a device.
func InclusiveSum[T Number](s *gantry.Stream, dst, src *gantry.Buffer[T], opts ...Option) error {
	return run(s, "InclusiveSum", func(c *call) { scanNumbers(c, dst, src, opts, true) })
}

// ExclusiveSum is [InclusiveSum] without src[i] itself, so that dst[0] is 0.
func ExclusiveSum[T Number](s *gantry.Stream, dst, src *gantry.Buffer[T], opts ...Option) error {
	return run(s, "ExclusiveSum", func(c *call) { scanNumbers(c, dst, src, opts, false) })
}

// InclusiveScan is [InclusiveSum] for any operation.
func InclusiveScan[T any, O Op[T]](s *gantry.Stream, dst, src *gantry.Buffer[T], op O, opts ...Option) error {
	return run(s, "InclusiveScan", func(c *call) { scanWith(c, dst, src, op, opts, true) })
}

// ExclusiveScan is [ExclusiveSum] for any operation. dst[0] is its identity.
func ExclusiveScan[T any, O Op[T]](s *gantry.Stream, dst, src *gantry.Buffer[T], op O, opts ...Option) error {
	return run(s, "ExclusiveScan", func(c *call) { scanWith(c, dst, src, op, opts, false) })
}

func scanOperands[T any](c *call, dst, src *gantry.Buffer[T], opts []Option) (to, from *raw, l layout) {
	from = input(c, "src", src)
	l = c.layout(src.Len(), opts, byRows|bySegments)
	return outputOver(c, "dst", dst, src.Len(), from), from, l
}

// heads returns a bit for each element, which says whether a scan starts again
// there. It is empty if there is only one scan.
func (c *call) heads(l layout) *gantry.Buffer[uint32] {
	n, offsets, count := l.rows*l.width, l.offsets, l.rows
	switch {
	case offsets != nil:
		count = offsets.Len()
	case l.rows == 1 || n == 0:
		return none[uint32](c)
	default:
		offsets = none[int](c)
	}
	heads := zeros[uint32](c, headWords(n))
	must(launchMarkHeads(c.s, gantry.Over(count), heads, offsets, l.width))
	return heads
}

func scanNumbers[T Number](c *call, dst, src *gantry.Buffer[T], opts []Option, inclusive bool) {
	to, from, l := scanOperands(c, dst, src, opts)
	c.scanNumbers(kindOf[T](), to, from, l, inclusive)
}

func (c *call) scanNumbers(k kind, dst, src *raw, l layout, inclusive bool) {
	byArithmetic(k, scanRaw[uint8], scanRaw[uint16], scanRaw[uint32], scanRaw[uint64], scanRaw[float32], scanRaw[float64])(c, dst, src, l, inclusive)
}

func scanRaw[T Number](c *call, dst, src *raw, l layout, inclusive bool) {
	if l.rows == 1 && l.offsets == nil {
		scanSum(c, as[T](dst), as[T](src), inclusive)
	} else {
		scan(c, as[T](dst), as[T](src), c.heads(l), l.width, add[T]{}, inclusive)
	}
}

func scanSum[T Number](c *call, dst, src *gantry.Buffer[T], inclusive bool) {
	if step := chainStep[T](c.form, src.Len()); c.patience > 0 && src.Len() > step {
		groups := pieces(src.Len(), step)
		must(launchScanChained(c.s, overGroups(groups), dst, src, zeros[uint32](c, sumBoard(groups)), scanPass{Step: step, Inclusive: inclusive}, c.patience))
		return
	}
	scan(c, dst, src, none[uint32](c), 0, add[T]{}, inclusive)
}

func scanWith[T any, O Op[T]](c *call, dst, src *gantry.Buffer[T], op O, opts []Option, inclusive bool) {
	_, _, l := scanOperands(c, dst, src, opts)
	scan(c, dst, src, c.heads(l), l.width, op, inclusive)
}

// scan finds the total of each tile or run, scans those, and then scans each from there. Given
// the width of rows that fit in one, it gives each whole rows instead, and reads them only once.
func scan[T any, O Op[T]](c *call, dst, src *gantry.Buffer[T], heads *gantry.Buffer[uint32], width int, op O, inclusive bool) {
	tiled, pass, launch := c.tiles(sizeOf[T]()), scanPass{Step: c.run, Inclusive: inclusive}, launchScanRuns[T, O]
	if tiled {
		pass.Step, launch = tileOf[T](), launchScanTiles[T, O]
	}
	wholeRows := 0 < width && width <= pass.Step
	if wholeRows {
		pass.Step -= pass.Step % width
	}
	parts := pieces(src.Len(), pass.Step)
	g := c.overRuns(parts, pass.Step)
	if tiled {
		g = overGroups(parts)
	}
	carries, marks := src.Slice(0, 0), none[uint32](c)
	if parts > 1 && !wholeRows {
		if carries = temporary[T](c, parts); heads.Len() > 0 {
			marks = zeros[uint32](c, headWords(parts))
		}
		must(launch(c.s, g, carries, src, src.Slice(0, 0), heads, marks, scanPass{Step: pass.Step, Totals: true}, op))
		scan(c, carries, carries, marks, 0, op, true)
	}
	must(launch(c.s, g, dst, src, carries, heads, marks, pass, op))
}
