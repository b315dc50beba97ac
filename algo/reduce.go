package algo

import "github.com/gantry-go/gantry"

// An Op is an associative operation. It need not commute. Its methods are kernel
// code, and its value holds no pointer or slice.
type Op[T any] interface {
	// Identity returns the value that changes nothing when it is combined with another.
	Identity() T
	// Combine joins two values, of which a comes from earlier elements.
	Combine(a, b T) T
}

type add[T Number] struct{}

func (add[T]) Identity() T      { return 0 }
func (add[T]) Combine(a, b T) T { return a + b }

// Sum sets dst[0] to the sum of src. With [Rows] or [Segments], dst has a sum for each.
// Integers wrap. Floats are added in an order that is the same on each run on a device.
func Sum[T Number](s *gantry.Stream, dst, src *gantry.Buffer[T], opts ...Option) error {
	return run(s, "Sum", func(c *call) {
		from := input(c, "src", src)
		l := c.layout(src.Len(), opts, byRows|bySegments)
		sumOf[T](c, output(c, "dst", dst, l.parts()), from, l, nil)
	})
}

// Reduce is [Sum] for any operation. No elements give its identity.
func Reduce[T any, O Op[T]](s *gantry.Stream, dst, src *gantry.Buffer[T], op O, opts ...Option) error {
	return run(s, "Reduce", func(c *call) {
		input(c, "src", src)
		l := c.layout(src.Len(), opts, byRows|bySegments)
		output(c, "dst", dst, l.parts())
		reduce(c, dst, src, l, nil, op, false)
	})
}

// sumOf chooses by constants, so that a program links only the types that it adds.
func sumOf[T Number](c *call, dst, src *raw, l layout, count *gantry.Buffer[int]) {
	switch size := sizeOf[T](); {
	case isFloat[T]() && size == 4:
		sum[float32](c, dst, src, l, count)
	case isFloat[T]():
		sum[float64](c, dst, src, l, count)
	case size == 1:
		sum[uint8](c, dst, src, l, count)
	case size == 2:
		sum[uint16](c, dst, src, l, count)
	case size == 4:
		sum[uint32](c, dst, src, l, count)
	default:
		sum[uint64](c, dst, src, l, count)
	}
}

var _ = sumOf[int] // makes all six ready

func sum[T Number](c *call, dst, src *raw, l layout, count *gantry.Buffer[int]) {
	reduce(c, as[T](dst), as[T](src), l, count, add[T]{}, true)
}

// reduce works by rows or by segments. A count that is not nil says how many of the segments exist.
func reduce[T any, O Op[T]](c *call, dst, src *gantry.Buffer[T], l layout, count *gantry.Buffer[int], op O, commutes bool) {
	if l.offsets == nil {
		reduceRows(c, dst, src, l.width, op, commutes)
		return
	}
	if count == nil {
		count = none[int](c)
	}
	blocks := pyramid(c, src.Len(), op, func(g gantry.Grid, dst *gantry.Buffer[T], by cut) error {
		return launchReduceRuns(c.s, g, dst, src, by, op)
	})
	must(launchReduceSegments(c.s, gantry.Over(dst.Len()), dst, src, blocks, l.offsets, count, op))
}

func reduceRows[T any, O Op[T]](c *call, dst, src *gantry.Buffer[T], width int, op O, commutes bool) {
	reduceParts(c, dst, width, op, commutes, func(g gantry.Grid, dst *gantry.Buffer[T], by cut) error {
		if by.Tiled {
			return launchReduceTiles(c.s, g, dst, src, by, op)
		}
		return launchReduceRuns(c.s, g, dst, src, by, op)
	})
}

// A reducer queues the reduction of each part of some input.
type reducer[T any] func(g gantry.Grid, dst *gantry.Buffer[T], by cut) error

// reduceParts cuts rows into parts for first, and then reduces what that gives.
func reduceParts[T any, O Op[T]](c *call, dst *gantry.Buffer[T], width int, op O, commutes bool, first reducer[T]) {
	rows := dst.Len()
	if rows == 0 {
		return
	}
	by, g := c.cut(rows, width, sizeOf[T]())
	if by.Commutes = commutes; by.Parts == 1 {
		must(first(g, dst, by))
		return
	}
	partial := temporary[T](c, rows*by.Parts)
	must(first(g, partial, by))
	reduceRows(c, dst, partial, by.Parts, op, commutes)
}

// cut divides rows into parts that keep the device busy.
func (f form) cut(rows, width, size int) (cut, gantry.Grid) {
	const trip = 16 * groupSize // what a group reads at once
	by := cut{Width: width, Step: f.run, Tiled: f.tiles(size) && width > f.run}
	if by.Tiled {
		by.Step = width
		if width > 4*trip { // or else a second launch costs more than it gains
			// That is 24 groups for a unit, which holds 4, 6 or 8 at once: none is left to run alone at the end.
			by.Step = pieces(width, pieces(f.groups*3/4, rows)*trip) * trip
		}
	}
	if by.Parts = max(pieces(width, by.Step), 1); by.Tiled {
		return by, overGroups(rows * by.Parts)
	}
	return by, f.overRuns(rows*by.Parts, min(width, by.Step))
}

// pyramid reduces each whole block of n elements, then each block of those results,
// and so on. It returns the levels one after another.
func pyramid[T any, O Op[T]](c *call, n int, op O, first reducer[T]) *gantry.Buffer[T] {
	all, by := temporary[T](c, n/(block-1)), cut{Width: block, Parts: 1, Step: block}
	level, end := all.Slice(0, n/block), n/block
	must(first(gantry.Over(level.Len()), level, by))
	for level.Len() >= block {
		next := all.Slice(end, end+level.Len()/block)
		must(launchReduceRuns(c.s, gantry.Over(next.Len()), next, level, by, op))
		level, end = next, end+next.Len()
	}
	return all
}
