// Package attend is the kernel of the attention example, which the benchmark times too.
package attend

import (
	"math"
	"slices"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/kernel"
)

//go:generate go tool gantry gen

type half = kernel.Float16

// Width is the numbers in each row of a head.
const Width = 128

// A group works on queries, and looks at keys in each step. It has two items for each query.
const (
	fewQueries, fewKeys   = 32, 16 // for groups that share less than 48 KiB
	queries, keys         = 64, 32
	manyQueries, manyKeys = 128, 128 // for groups that share 200 KiB
)

//gantry:kernel group=2*fewQueries math=fast
func attendInTinyTiles(t kernel.Thread, out, q, k, v []half, n int) {
	attend(t, fewQueries, fewKeys, out, q, k, v, n)
}

//gantry:kernel group=2*queries math=fast
func attendInSmallTiles(t kernel.Thread, out, q, k, v []half, n int) {
	attend(t, queries, keys, out, q, k, v, n)
}

//gantry:kernel group=2*manyQueries math=fast
func attendInLargeTiles(t kernel.Thread, out, q, k, v []half, n int) {
	attend(t, manyQueries, manyKeys, out, q, k, v, n)
}

// attend takes heads of n rows each. It keeps, for each query, the highest score so far,
// and scales down what it has added up whenever a higher one comes.
func attend(t kernel.Thread, queries, keys int, out, q, k, v []half, n int) {
	head := func(all []half) kernel.Matrix[half] {
		return kernel.Matrix[half]{Data: all[t.Group().Y*n*Width:], Rows: n, Cols: Width, Stride: Width}
	}
	qs, weights := kernel.NewTile[half](t, queries, Width), kernel.NewTile[half](t, queries, keys)
	ks, vs := kernel.NewTile[half](t, keys, Width), kernel.NewTile[half](t, keys, Width)
	sums := kernel.NewSums[float32](t, queries, Width)
	highest, total := kernel.NewSums[float32](t, queries, 1), kernel.NewSums[float32](t, queries, 1)
	highest.Map(func(_, _ int, _ float32) float32 { return -math.MaxFloat32 })

	qs.Load(head(q), t.Group().X*queries, 0)
	for first := 0; first < n; first += keys {
		ks.Load(head(k), first, 0)
		vs.Load(head(v), first, 0)
		scores := kernel.NewSums[float32](t, queries, keys)
		kernel.MulAdd(scores, qs, ks.T())
		if first+keys > n {
			scores.Map(func(_, key int, score float32) float32 {
				if first+key >= n {
					return -math.MaxFloat32
				}
				return score
			})
		}

		top := scores.RowMax()
		top.Combine(highest, func(a, b float32) float32 { return max(a, b) })
		scores.Combine(top, relative)
		highest.Combine(top, relative) // for now, how much less the earlier keys count
		total.Combine(highest, times)
		sums.Combine(highest, times)
		highest.Combine(top, func(_, top float32) float32 { return top })

		total.Combine(scores.RowSum(), func(a, b float32) float32 { return a + b })
		kernel.Convert(weights, scores, kernel.ToFloat16)
		kernel.MulAdd(sums, weights, vs)
	}
	sums.Combine(total, func(sum, total float32) float32 { return sum / total })
	kernel.Store(head(out), t.Group().X*queries, 0, sums, func(_, _ int, sum float32, _ *half) half { return kernel.ToFloat16(sum) })
}

// relative is the exponential of a difference of scores, over √Width.
func relative(score, top float32) float32 {
	const scale = math.Log2E * math.Sqrt2 / 16
	return kernel.Exp2(score*scale - float32(top*scale))
}

func times(a, b float32) float32 { return a * b }

// Launch queues the kernel, for as many heads of n rows as out holds.
func Launch(s *gantry.Stream, out, q, k, v *gantry.Buffer[kernel.Float16], n int) error {
	launch, rows := launchAttendInSmallTiles, queries
	if info := s.Device().Info(); info.LocalMemory >= 200<<10 && slices.Contains(info.Formats, devimage.FormatPTX) {
		launch, rows = launchAttendInLargeTiles, manyQueries
	} else if info.LocalMemory < 48<<10 {
		launch, rows = launchAttendInTinyTiles, fewQueries
	}
	return launch(s, gantry.Over((n+rows-1)/rows*2*rows, out.Len()/(n*Width)), out, q, k, v, n)
}

// Plainly returns the result for one query, in float64.
func Plainly(q, k, v []kernel.Float16) (sums [Width]float64) {
	total := 0.0
	for at := 0; at < len(k); at += Width {
		score := 0.0
		for i, x := range q {
			score += float64(x.Float32()) * float64(k[at+i].Float32())
		}
		weight := math.Exp(score / math.Sqrt(Width))
		for i := range sums {
			sums[i] += weight * float64(v[at+i].Float32())
		}
		total += weight
	}
	for i := range sums {
		sums[i] /= total
	}
	return sums
}
