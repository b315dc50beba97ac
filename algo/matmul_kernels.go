package algo

import "github.com/gantry-go/gantry/kernel"

// A batch is some matrices of one shape, each Step elements after the last.
type batch[T any] struct {
	Data                     []T
	Rows, Cols, Stride, Step int
}

func (b batch[T]) at(i int) kernel.Matrix[T] {
	return kernel.Matrix[T]{Data: b.Data[i*b.Step:], Rows: b.Rows, Cols: b.Cols, Stride: b.Stride}
}

// steps returns how far apart the rows of a factor are, and its columns.
func (b batch[T]) steps(transposed bool) (down, across int) {
	if transposed {
		return 1, b.Stride
	}
	return b.Stride, 1
}

type scale[S kernel.SumElement] struct{ Alpha, Beta S }

func (s scale[S]) Finish(_, _ int, sum S, old *S) S { return scaled(s, sum, func() S { return *old }) }

func scaled[S kernel.SumElement](s scale[S], sum S, old func() S) S {
	var rest S
	if rest = -rest; s.Beta != 0 { // to add -0 changes nothing
		rest = s.Beta * old()
	}
	return s.Alpha*sum + rest
}

type (
	scaleFloat16  scale[float32]
	scaleBFloat16 scale[float32]
)

func (s scaleFloat16) Finish(_, _ int, sum float32, old *kernel.Float16) kernel.Float16 {
	return kernel.ToFloat16(scaled(scale[float32](s), sum, func() float32 { return old.Float32() }))
}

func (s scaleBFloat16) Finish(_, _ int, sum float32, old *kernel.BFloat16) kernel.BFloat16 {
	return kernel.ToBFloat16(scaled(scale[float32](s), sum, func() float32 { return old.Float32() }))
}

// The size of each of these is a constant of an instance. They are arrays so that a user's generated code can name them.
type (
	no    = [0]byte
	yes   = [1]byte
	small = [smallSide]byte
	large = [largeSide]byte

	flag     interface{ no | yes }
	tileSide interface{ small | large }
)

const (
	productGroup = 128
	wideGroup    = 256
)

// tileShape keeps a pair of tiles within 32 KiB for a small side, and 48 KiB for a large one.
func tileShape[T any](side int) (m, n, k int) {
	if m, n = min(side, largeSide), side; sizeOf[T]() == 8 {
		n /= 4
	}
	return m, max(n, 32), 128 / sizeOf[T]()
}

// A factor is a tile of a matrix that may lie transposed.
type factor[T kernel.Element, Transposed flag] struct{ tile kernel.Tile[T] }

func newFactor[T kernel.Element, Transposed flag](t kernel.Thread, rows, cols int) factor[T, Transposed] {
	if sizeOf[Transposed]() != 0 {
		rows, cols = cols, rows
	}
	return factor[T, Transposed]{kernel.NewTile[T](t, rows, cols)}
}

func (f factor[T, Transposed]) load(m kernel.Matrix[T], row, col int) kernel.Tile[T] {
	if sizeOf[Transposed]() != 0 {
		f.tile.Load(m, col, row)
		return f.tile.T()
	}
	f.tile.Load(m, row, col)
	return f.tile
}

// multiplyTiles gives each group a tile of c, and a share of the depth. If there are several
// shares, their sums go to parts, one matrix after another.
//
//gantry:kernel group=productGroup
func multiplyTiles[D any, T kernel.Element, S kernel.SumElement, E Epilogue[S, D], Side tileSide, TA, TB flag](t kernel.Thread, cs batch[D], as, bs batch[T], parts []S, depth, share int, e E) {
	multiplyTile[D, T, S, E, TA, TB](t, sizeOf[Side](), cs, as, bs, parts, depth, share, e)
}

// multiplyWideTiles is multiplyTiles with twice the items.
//
//gantry:kernel group=wideGroup
func multiplyWideTiles[D any, T kernel.Element, S kernel.SumElement, E Epilogue[S, D], TA, TB flag](t kernel.Thread, cs batch[D], as, bs batch[T], parts []S, depth, share int, e E) {
	multiplyTile[D, T, S, E, TA, TB](t, wideSide, cs, as, bs, parts, depth, share, e)
}

func multiplyTile[D any, T kernel.Element, S kernel.SumElement, E Epilogue[S, D], TA, TB flag](t kernel.Thread, side int, cs batch[D], as, bs batch[T], parts []S, depth, share int, e E) {
	m, n, k := tileShape[T](side)
	// Groups go down bands of rows, so that those which run together share their factors in the cache.
	band := max(8*n/m, 8)
	down, across := pieces(cs.Rows, m), pieces(cs.Cols, n)
	which, index := divide(t.Group().X, down*across)
	bands, index := divide(index, band*across)
	beside, below := divide(index, min(band, down-bands*band))
	row, col := (bands*band+below)*m, beside*n

	a, b := as.at(which), bs.at(which)
	left, right := newFactor[T, TA](t, m, k), newFactor[T, TB](t, k, n)
	sums := kernel.NewSums[S](t, m, n)
	for at, end := t.Group().Y*share, min((t.Group().Y+1)*share, depth); at < end; at += k {
		kernel.MulAdd(sums, left.load(a, row, at), right.load(b, at, col))
	}
	if len(parts) == 0 {
		kernel.Store(cs.at(which), row, col, sums, func(row, col int, sum S, old *D) D { return e.Finish(row, col, sum, old) })
		return
	}
	part := batch[S]{parts, cs.Rows, cs.Cols, cs.Cols, cs.Rows * cs.Cols}.at(which*t.Groups().Y + t.Group().Y)
	kernel.Store(part, row, col, sums, func(_, _ int, sum S, _ *S) S { return sum })
}

// divide is for numbers that are not negative. It takes a device one division, with no care for signs.
func divide(a, b int) (quotient, rest int) {
	quotient = int(uint(a) / uint(b))
	return quotient, a - quotient*b
}

// finishParts adds up the shares of each sum, always in the same order.
//
//gantry:kernel
func finishParts[D any, S kernel.SumElement, E Epilogue[S, D]](t kernel.Thread, cs batch[D], parts []S, shares int, e E) {
	col, row, which := t.Global().X, t.Global().Y, t.Global().Z
	var sum S
	for i := range shares {
		sum += parts[((which*shares+i)*cs.Rows+row)*cs.Cols+col]
	}
	to := &cs.Data[which*cs.Step+row*cs.Stride+col]
	*to = e.Finish(row, col, sum, to)
}

//gantry:kernel
func copyMatrices[T kernel.Element](t kernel.Thread, to, from batch[T]) {
	at := t.Global()
	to.Data[at.Z*to.Step+at.Y*to.Stride+at.X] = from.Data[at.Z*from.Step+at.Y*from.Stride+at.X]
}

const (
	dotsInGroup = 8
	dotParts    = 32
	dotGroup    = dotsInGroup * dotParts
)

// multiplyVector is for a c of one row or one column. Several items share each element, and
// neighbours read neighbours in the factor that is a matrix. The grid has one dimension, because
// a long one of two would not make an ordinary launch, and only those have wide loads.
//
//gantry:kernel group=dotGroup
func multiplyVector[D any, T kernel.Element, S kernel.SumElement, E Epilogue[S, D]](t kernel.Thread, cs batch[D], as, bs batch[T], ta, tb bool, depth int, e E) {
	parts := kernel.SharedUnzeroed[[dotsInGroup][dotParts + 1]S](t)
	i := t.Local().X
	which, group := divide(t.Group().X, pieces(cs.Rows*cs.Cols, dotsInGroup))
	dot, part := i%dotsInGroup, i/dotsInGroup
	if cs.Cols == 1 && !ta || cs.Cols > 1 && tb {
		dot, part = i/dotParts, i%dotParts
	}
	row, col := group*dotsInGroup+dot, 0
	if cs.Cols > 1 {
		row, col = 0, row
	}
	aDown, aAcross := as.steps(ta)
	bDown, bAcross := bs.steps(tb)
	inside := row < cs.Rows && col < cs.Cols
	var sum S
	if a, b := which*as.Step+row*aDown, which*bs.Step+col*bAcross; inside {
		first := 0
		if cs.Cols == 1 && !ta && bDown == 1 {
			sum, first = dotInRuns[S](as, bs, which, row, part, depth)
		} else if cs.Rows == 1 && tb && aAcross == 1 {
			sum, first = dotInRuns[S](bs, as, which, col, part, depth)
		}
		for k := first + part; k < depth; k += dotParts {
			sum += kernel.Widen[S](as.Data[a+k*aAcross]) * kernel.Widen[S](bs.Data[b+k*bDown])
		}
	}
	parts[dot][part] = sum
	if t.Barrier(); inside && part == 0 {
		for k := 1; k < dotParts; k++ {
			sum += parts[dot][k]
		}
		to := &cs.Data[which*cs.Step+row*cs.Stride+col]
		*to = e.Finish(row, col, sum, to)
	}
}

// dotInRuns returns a part of the product of a row of m with a vector, up to end. It reads 16 bytes of each at once.
func dotInRuns[S kernel.SumElement, T kernel.Element](m, vector batch[T], which, row, part, depth int) (sum S, end int) {
	run := 16 / sizeOf[T]()
	left, right := which*m.Step+row*m.Stride, which*vector.Step
	if (left|right)&(run-1) != 0 {
		return 0, 0
	}
	left, right = left&-run, right&-run // which tells the compiler so
	// Each trip has two runs, whose loads overlap.
	step := dotParts * run
	end = depth - depth%(2*step)
	for k := part * run; k < end; k += 2 * step {
		x, y := m.Data[left+k:][:step+run], vector.Data[right+k:][:step+run]
		for i := range run {
			sum += kernel.Widen[S](x[i]) * kernel.Widen[S](y[i])
			sum += kernel.Widen[S](x[step+i]) * kernel.Widen[S](y[step+i])
		}
	}
	return sum, end
}

const columnRun = 8

// multiplyColumns is for a CPU. Each item has a few elements of a column, so that a vector has neighbours in a row.
//
//gantry:kernel
func multiplyColumns[D any, T kernel.Element, S kernel.SumElement, E Epilogue[S, D]](t kernel.Thread, cs batch[D], as, bs batch[T], ta, tb bool, depth int, e E) {
	col, top, which := t.Global().X, t.Global().Y*columnRun, t.Global().Z
	aDown, aAcross := as.steps(ta)
	var sums [columnRun]S
	add := func(bDown, bAcross int) {
		for k := range depth {
			b := kernel.Widen[S](bs.Data[which*bs.Step+k*bDown+col*bAcross])
			for i := range sums {
				sums[i] += kernel.Widen[S](as.Data[which*as.Step+min(top+i, cs.Rows-1)*aDown+k*aAcross]) * b
			}
		}
	}
	if tb {
		add(1, bs.Stride)
	} else {
		add(bs.Stride, 1)
	}
	for i := range sums {
		if top+i < cs.Rows {
			to := &cs.Data[which*cs.Step+(top+i)*cs.Stride+col]
			*to = e.Finish(top+i, col, sums[i], to)
		}
	}
}
