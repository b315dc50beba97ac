package cooperative

import "github.com/gantry-go/gantry/kernel"

// chain uses sums in each way that must first take in the products so far. It adds the
// products of m rows of x and the n after them, and multiplies what it makes of those by a corner of x.
func chain[T kernel.Element, S kernel.SumElement](t kernel.Thread, out []S, x kernel.Matrix[T], m, n, k int, reduces bool, narrow func(S) T) {
	left, right := kernel.NewTile[T](t, m, k), kernel.NewTile[T](t, n, k)
	first, second := kernel.NewSums[S](t, m, n), kernel.NewSums[S](t, m, n)
	for at := 0; at < x.Cols; at += k {
		left.Load(x, 0, at)
		right.Load(x, m, at)
		if kernel.MulAdd(first, left, right.T()); at == k {
			first.Map(func(row, col int, v S) S { return S(row-col) - v })
		}
	}
	second.Combine(first, func(_, w S) S { return w })
	made, corner := kernel.NewTile[T](t, m, n), kernel.NewTile[T](t, n, n)
	kernel.Convert(made, first, func(v S) T { return narrow(min(max(v, -9), 9)) })
	corner.Load(x, 0, 0)
	kernel.MulAdd(second, made, corner)
	if reduces {
		second.Combine(second.RowMax(), func(v, most S) S { return v - most })
	}
	kernel.Store(kernel.Matrix[S]{Data: out, Rows: m, Cols: n, Stride: n}, 0, 0, second, func(_, _ int, v S, _ *S) S { return v })
}

//gantry:kernel group=32
func halves(t kernel.Thread, out []float32, x []kernel.Float16, rows, cols int) {
	chain(t, out, kernel.Matrix[kernel.Float16]{Data: x, Rows: rows, Cols: cols, Stride: cols}, 16, 16, 16, true, kernel.ToFloat16)
}

//gantry:kernel group=64
func bytes(t kernel.Thread, out []int32, x []int8, rows, cols int) {
	chain(t, out, kernel.Matrix[int8]{Data: x, Rows: rows, Cols: cols, Stride: cols}, 64, 32, 32, true, func(v int32) int8 { return int8(v) })
}

// squares reduces no rows, so several sub-groups share each.
//
//gantry:kernel group=128
func squares(t kernel.Thread, out []int32, x []int8, rows, cols int) {
	chain(t, out, kernel.Matrix[int8]{Data: x, Rows: rows, Cols: cols, Stride: cols}, 64, 64, 32, false, func(v int32) int8 { return int8(v) })
}
