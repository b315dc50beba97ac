// Package crowded has kernels with few registers for their products.
package crowded

import "github.com/gantry-go/gantry/kernel"

type factor = kernel.Matrix[kernel.Float16]

func multiply(t kernel.Thread, c kernel.Matrix[float32], a factor, rows, cols int) {
	left, right := kernel.NewTile[kernel.Float16](t, rows, 16), kernel.NewTile[kernel.Float16](t, 16, cols)
	sums := kernel.NewSums[float32](t, rows, cols)
	left.Load(a, 0, 0)
	right.Load(a, 0, 0)
	kernel.MulAdd(sums, left, right)
	kernel.Store(c, 0, 0, sums, func(_, _ int, sum float32, _ *float32) float32 { return sum })
}

//gantry:kernel group=128 registers=24
func fewest(t kernel.Thread, c kernel.Matrix[float32], a factor) { multiply(t, c, a, 64, 32) }

//gantry:kernel group=128 registers=48
func justEnough(t kernel.Thread, c kernel.Matrix[float32], a factor) { multiply(t, c, a, 64, 32) }

//gantry:kernel group=512
func largeGroup(t kernel.Thread, c kernel.Matrix[float32], a factor) { multiply(t, c, a, 256, 256) }
