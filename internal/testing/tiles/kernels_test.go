package tiles

import "github.com/gantry-go/gantry/kernel"

// A form has the constants of a product.
type form interface {
	sides() (m, n, k int)
	transposed() (a, b bool)
}

type (
	plain      struct{}
	transposed struct{}
	tall       struct{}
	wide       struct{}
	deep       struct{}
	broad      struct{}
	crossed    struct{}
)

func (plain) sides() (m, n, k int)         { return 32, 16, 32 }
func (plain) transposed() (a, b bool)      { return false, false }
func (transposed) sides() (m, n, k int)    { return 32, 32, 32 }
func (transposed) transposed() (a, b bool) { return true, true }
func (tall) sides() (m, n, k int)          { return 64, 16, 16 }
func (tall) transposed() (a, b bool)       { return false, true }
func (wide) sides() (m, n, k int)          { return 128, 128, 16 }
func (wide) transposed() (a, b bool)       { return true, false }
func (deep) sides() (m, n, k int)          { return 64, 32, 128 }
func (deep) transposed() (a, b bool)       { return false, true }
func (broad) sides() (m, n, k int)         { return 64, 128, 16 }
func (broad) transposed() (a, b bool)      { return false, false }
func (crossed) sides() (m, n, k int)       { return 64, 32, 32 }
func (crossed) transposed() (a, b bool)    { return true, true }

// A stage is a tile of each factor.
type stage[T kernel.Element, F form] struct{ a, b kernel.Tile[T] }

func newFactor[T kernel.Element](t kernel.Thread, rows, cols int, transposed bool) kernel.Tile[T] {
	if transposed {
		rows, cols = cols, rows
	}
	return kernel.NewTile[T](t, rows, cols)
}

func load[T kernel.Element](tile kernel.Tile[T], m kernel.Matrix[T], row, col int, transposed bool) kernel.Tile[T] {
	if transposed {
		tile.Load(m, col, row)
		return tile.T()
	}
	tile.Load(m, row, col)
	return tile
}

//gantry:kernel group=16,4
func product[T kernel.Element, S kernel.SumElement, F form](t kernel.Thread, c kernel.Matrix[S], a, b kernel.Matrix[T], depth int) {
	addProduct[T, S, F](t, c, a, b, depth)
}

//gantry:kernel group=16,16
func inTwoWarpgroups[T kernel.Element, F form](t kernel.Thread, c kernel.Matrix[float32], a, b kernel.Matrix[T], depth int) {
	addProduct[T, float32, F](t, c, a, b, depth)
}

//gantry:kernel group=16,8
func inOneWarpgroup[T kernel.Element, F form](t kernel.Thread, c kernel.Matrix[float32], a, b kernel.Matrix[T], depth int) {
	addProduct[T, float32, F](t, c, a, b, depth)
}

// addProduct loads one stage while it multiplies the other.
func addProduct[T kernel.Element, S kernel.SumElement, F form](t kernel.Thread, c kernel.Matrix[S], a, b kernel.Matrix[T], depth int) {
	var f F
	m, n, k := f.sides()
	ta, tb := f.transposed()
	row, col := t.Group().Y*m, t.Group().X*n
	newStage := func() stage[T, F] { return stage[T, F]{newFactor[T](t, m, k, ta), newFactor[T](t, k, n, tb)} }
	fill := func(s stage[T, F], at int) stage[T, F] {
		return stage[T, F]{load(s.a, a, row, min(at, depth), ta), load(s.b, b, min(at, depth), col, tb)}
	}
	even, odd, sums := newStage(), newStage(), kernel.NewSums[S](t, m, n)
	first := fill(even, 0)
	for at := 0; at < depth; at += 2 * k {
		second := fill(odd, at+k)
		kernel.MulAdd(sums, first.a, first.b)
		fill(even, at+2*k)
		kernel.MulAdd(sums, second.a, second.b)
	}
	kernel.Store(c, row, col, sums, func(_, _ int, v S, old *S) S { return *old + v })
}

//gantry:kernel group=16,8
func pipelined[T kernel.Element, S kernel.SumElement, F form](t kernel.Thread, c kernel.Matrix[S], a, b kernel.Matrix[T], depth int) {
	var f F
	m, n, k := f.sides()
	ta, tb := f.transposed()
	row, col := t.Group().Y*m, t.Group().X*n
	left, right, sums := newFactor[T](t, m, k, ta), newFactor[T](t, k, n, tb), kernel.NewSums[S](t, m, n)
	for at := 0; at < depth; at += k {
		kernel.MulAdd(sums, load(left, a, row, at, ta), load(right, b, at, col, tb))
	}
	kernel.Store(c, row, col, sums, func(_, _ int, v S, old *S) S { return *old + v })
}

// gathered adds up the squares of the tiles that start at some rows of x, up to the first that is negative.
// It does that in two rounds. With echo it adds each round's sums to x, so no load may start early.
//
//gantry:kernel group=32
func gathered[Echo [0]byte | [1]byte](t kernel.Thread, out, x kernel.Matrix[float32], starts []int) {
	a := kernel.NewTile[float32](t, 16, 16)
	for round := 0; round < out.Rows; round += 16 {
		s := kernel.NewSums[float32](t, 16, 16)
		for i := 0; starts[i] >= 0; i++ {
			a.Load(x, starts[i], 0)
			kernel.MulAdd(s, a, a)
			if len(*new(Echo)) > 0 {
				t.Barrier()
				kernel.Store(x, 16, 0, s, func(_, _ int, _ float32, old *float32) float32 { return -*old })
				t.Barrier()
			}
		}
		kernel.Store(out, round, 0, s, func(_, _ int, v float32, _ *float32) float32 { return v })
	}
}

// chained has two pipelines. The first has a load between its products, a check, and a right factor that it converts.
//
//gantry:kernel group=128
func chained(t kernel.Thread, out kernel.Matrix[kernel.Float16], x kernel.Matrix[kernel.Float16], trips int) {
	type half = kernel.Float16
	fixed, a, b := kernel.NewTile[half](t, 64, 16), kernel.NewTile[half](t, 16, 16), kernel.NewTile[half](t, 64, 64)
	signs, c := kernel.NewTile[half](t, 64, 16), kernel.NewTile[half](t, 16, 16)
	total := kernel.NewSums[float32](t, 64, 16)
	fixed.Load(x, 1, 0)
	for i := range trips {
		s := kernel.NewSums[float32](t, 64, 16)
		a.Load(x, 2*i, 8)
		kernel.MulAdd(s, fixed, a)
		b.Load(x, i, 0)
		s.Map(func(row, _ int, v float32) float32 { return v + x.Data[row].Float32() })
		kernel.Convert(signs, s, func(v float32) half { return kernel.ToFloat16(max(-1, min(v, 1))) })
		kernel.MulAdd(total, b, signs)
	}
	for i := trips; i > 0; i-- {
		c.Load(x, i, 16)
		kernel.MulAdd(total, signs, c.T())
	}
	kernel.Store(out, 0, 0, total, func(_, _ int, v float32, _ *half) half { return kernel.ToFloat16(v) })
}

type anyHalf interface {
	kernel.Float16 | kernel.BFloat16
}

func toHalf[T anyHalf](v float32) T {
	if kernel.Widen[float32](T(kernel.ToFloat16(1))) == 1 {
		return T(kernel.ToFloat16(v))
	}
	return T(kernel.ToBFloat16(v))
}

// rows uses each operation on sums. It adds to the first column of out.
//
//gantry:kernel group=64
func rows[T anyHalf](t kernel.Thread, out kernel.Matrix[float32], x kernel.Matrix[T], row, col int) {
	a, p := kernel.NewTile[T](t, 32, 16), kernel.NewTile[T](t, 32, 32)
	s, o := kernel.NewSums[float32](t, 32, 32), kernel.NewSums[float32](t, 32, 16)
	a.Load(x, row, col)
	kernel.MulAdd(s, a, a.T())
	s.Map(func(row, col int, v float32) float32 { return v + float32(row-2*col) })
	s.Combine(s.RowMax(), func(v, most float32) float32 { return max(v-most, -100) })
	kernel.Convert(p, s, toHalf[T])
	kernel.MulAdd(o, p, a)
	o.Combine(o, func(v, w float32) float32 { return v + w })
	kernel.Store(out, 0, 1, o, func(_, _ int, v float32, _ *float32) float32 { return v })
	kernel.Store(out, 0, 0, s.RowSum(), func(row, col int, v float32, _ *float32) float32 { return out.Data[row*out.Stride+col] + v })
}

// overwrite writes to what it has loaded, after a barrier, and then squares the tile.
//
//gantry:kernel group=32
func overwrite(t kernel.Thread, x kernel.Matrix[float32]) {
	a, s := kernel.NewTile[float32](t, 16, 16), kernel.NewSums[float32](t, 16, 16)
	a.Load(x, 0, 0)
	t.Barrier()
	kernel.Store(x, 0, 0, s, func(_, _ int, _ float32, _ *float32) float32 { return 99 })
	kernel.MulAdd(s, a, a)
	kernel.Store(x, 0, 0, s, func(_, _ int, v float32, _ *float32) float32 { return v })
}
