package algo

import (
	"math"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/kernel"
)

// The columns of a tile of the result. With anySide, multiply chooses.
const (
	anySide   = 0
	smallSide = 64
	largeSide = 128
	wideSide  = 256
)

// roomy reports whether a GPU's groups share that many KiB. Only those with over 96 load tiles ahead.
func (c *call) roomy(kib int) bool { return c.tiled && c.s.Device().Info().LocalMemory > kib<<10 }

// onEarlyCores reports whether tensor cores of NVIDIA's Volta or Turing multiply a T.
func onEarlyCores[T any](c *call) bool {
	switch arch := c.s.Device().Info().Arch; any(*new(T)).(type) {
	case kernel.Float16:
		return arch == "sm_70" || arch == "sm_72" || arch == "sm_75"
	case int8:
		return arch == "sm_75"
	}
	return false
}

func (p product[D, T]) inTiles(c *call) bool {
	if c.wholeTiles { // which are a dozen times as quick as the loops, and cost as much however empty
		return 12*min(p.c.Rows, smallSide)*min(p.c.Cols, smallSide)*min(p.depth, 32) >= smallSide*smallSide*32
	}
	// A thin result's items would read too little of each row of a matrix that lies across the depth.
	across := p.c.Rows > 1 && p.ta || p.c.Cols > 1 && !p.tb
	return c.tiled && min(p.c.Rows, p.c.Cols) > 1 || across && sizeOf[T]() <= 2 && c.roomy(96)
}

// sides returns those that the product can have.
func (p product[D, T]) sides(c *call) []int {
	switch {
	case !p.inTiles(c):
		return nil
	case sizeOf[T]() == 8 || c.cramped:
		return []int{smallSide}
	case c.roomy(160):
		return []int{smallSide, largeSide, wideSide}
	}
	return []int{smallSide, largeSide}
}

func multiply[D any, T kernel.Element, S kernel.SumElement, E Epilogue[S, D]](c *call, p product[D, T], e E, side int) {
	rows, cols := p.c.Rows, p.c.Cols
	switch {
	case rows == 0 || cols == 0:
	case p.inTiles(c):
		multiplyInTiles[D, T, S](c, p, e, side)
	case c.tiled:
		must(launchMultiplyVector[D, T, S](c.s, gantry.Over(pieces(rows*cols, dotsInGroup)*dotGroup*p.count), p.c, p.a, p.b, p.ta, p.tb, p.depth, e))
	default:
		must(launchMultiplyColumns[D, T, S](c.s, gantry.Over(cols, pieces(rows, columnRun), p.count), p.c, p.a, p.b, p.ta, p.tb, p.depth, e))
	}
}

// A plan says how groups share a product. Each has one tile of the result, and one share of the depth.
type plan struct{ side, tiles, shares, share int }

// plan returns the one that should be quickest, with that side, or else a tuned one, or else any.
// It goes by the products that the busiest compute unit makes, and counts all other work as products too.
func (p product[D, T]) plan(c *call, side int) (best plan) {
	units, least := max(c.units, 1), math.Inf(1)
	// A unit holds fewer large groups, but those load less for each product. That matters most to tensor cores.
	speeds := [...]float64{0.55, 0.9, 1}
	if _, plain := any(*new(T)).(float32); plain && c.roomy(96) {
		speeds = [...]float64{0.88, 1, 0.93}
	} else if c.roomy(96) {
		speeds = [...]float64{0.45, 0.87, 1}
	} else if onEarlyCores[T](c) { // only other groups hide the loads of one there, and few large ones fit
		speeds = [...]float64{1, 0.9, 0.9}
	}
	sides := p.sides(c)
	if side == anySide && len(sides) > 1 {
		side = p.tunedSide(c.s.Device(), sides)
	}
	for i, s := range sides {
		m, n, k := tileShape[T](s)
		tiles := pieces(p.c.Rows, m) * pieces(p.c.Cols, n) * p.count
		held := 3 - i
		for _, shares := range [...]int{1, min(units*held/tiles, p.depth/(4*k), 32)} {
			if side != anySide && s != side || shares < 1 || shares > 1 && !c.tiled {
				continue
			}
			share := max(pieces(p.depth, shares*k), 1) * k
			shares = max(pieces(p.depth, share), 1)
			// The groups of a unit hide each other's waits, and their starts and ends.
			cost := max(float64(pieces(tiles*shares, units)), float64(held+4)/5) * float64(m*n) * float64(share+4*k/held) / speeds[i]
			if shares > 1 { // the parts go through memory, and take a launch; tensor cores do far more meanwhile
				cost += (float64(shares*tiles*m*n/units) + 8192) * [...]float64{800, 50}[min(sizeOf[T]()/4, 1)]
			}
			if cost < least {
				least, best = cost, plan{s, tiles, shares, share}
			}
		}
	}
	return best
}

func multiplyInTiles[D any, T kernel.Element, S kernel.SumElement, E Epilogue[S, D]](c *call, p product[D, T], e E, side int) {
	plan, parts := p.plan(c, side), none[S](c)
	if plan.shares > 1 {
		parts = temporary[S](c, plan.shares*p.count*p.c.Rows*p.c.Cols)
	}
	if (c.roomy(96) || onEarlyCores[T](c)) && float64(p.c.Rows*p.c.Cols)*float64(p.depth) >= 1<<19 {
		p.a, p.b = withAlignedRows(c, p.a, p.count), withAlignedRows(c, p.b, p.count)
	}
	launch := launchTiles[D, T, S, E, no, no]
	switch {
	case p.ta && p.tb:
		launch = launchTiles[D, T, S, E, yes, yes]
	case p.ta:
		launch = launchTiles[D, T, S, E, yes, no]
	case p.tb:
		launch = launchTiles[D, T, S, E, no, yes]
	}
	if launch(c, p, plan, parts, e); plan.shares > 1 {
		must(launchFinishParts[D, S](c.s, gantry.Over(p.c.Cols, p.c.Rows, p.count), p.c, parts, plan.shares, e))
	}
}

func launchTiles[D any, T kernel.Element, S kernel.SumElement, E Epilogue[S, D], TA, TB flag](c *call, p product[D, T], plan plan, parts *gantry.Buffer[S], e E) {
	launch, items := launchMultiplyTiles[D, T, S, E, small, TA, TB], productGroup
	switch plan.side {
	case largeSide:
		launch = launchMultiplyTiles[D, T, S, E, large, TA, TB]
	case wideSide:
		launch, items = launchMultiplyWideTiles[D, T, S, E, TA, TB], wideGroup
	}
	must(launch(c.s, gantry.Over(plan.tiles*items, plan.shares), p.c, p.a, p.b, parts, p.depth, plan.share, e))
}

// withAlignedRows returns a factor whose rows are multiples of 16 bytes apart, so that they load
// in such pieces. That is a copy if need be, unless the copy would take much of the device's memory.
func withAlignedRows[T kernel.Element](c *call, from batchArg[T], count int) batchArg[T] {
	run := 16 / sizeOf[T]()
	to := batchArg[T]{Rows: from.Rows, Cols: from.Cols, Stride: pieces(from.Cols, run) * run}
	if to.Step = to.Rows * to.Stride; from.Step == 0 {
		to.Step, count = 0, 1
	}
	elements := count * to.Rows * to.Stride
	if (from.Stride|from.Step)%run == 0 || int64(elements) > c.s.Device().Info().Memory/32/int64(sizeOf[T]()) {
		return from
	}
	to.Data = temporary[T](c, elements)
	must(launchCopyMatrices(c.s, gantry.Over(to.Cols, to.Rows, count), to, from))
	return to
}
