// Products multiplies small matrices with each size of tile, for a sanitizer to watch.
package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/algo"
	"github.com/gantry-go/gantry/examples/internal/demo"
	"github.com/gantry-go/gantry/internal/autotune"
	"github.com/gantry-go/gantry/kernel"
)

func main() {
	demo.Main("best", func(ctx context.Context, dev *gantry.Device) error {
		s, err := dev.NewStream()
		if err != nil {
			return err
		}
		defer s.Close()
		half := kernel.ToFloat16(1)
		return errors.Join(
			multiply(autotune.Force(ctx, 0), s, half), multiply(autotune.Force(ctx, 1), s, half), multiply(autotune.Force(ctx, 2), s, half),
			multiply(autotune.Force(ctx, 0), s, float32(1)))
	})
}

// multiply has whole tiles and ragged ones, and trips enough to come round the stages.
func multiply[T algo.MatMulElement](ctx context.Context, s *gantry.Stream, one T) (err error) {
	const m, n, k = 131, 264, 328
	ones := func(rows, cols int) algo.Matrix[T] {
		data, failure := gantry.Upload(ctx, s, slices.Repeat([]T{one}, rows*cols))
		err = errors.Join(err, failure)
		return algo.Matrix[T]{Data: data, Rows: rows, Cols: cols}
	}
	c, a, b, got := ones(m, n), ones(m, k), ones(k, n), make([]T, m*n)
	if err != nil {
		return err
	}
	err = errors.Join(algo.TuneMatMul(ctx, s, c, a, b), algo.MatMul(s, c, a, b, 1, 1),
		c.Data.Read(ctx, s, got), c.Data.Close(), a.Data.Close(), b.Data.Close())
	if i := slices.IndexFunc(got, func(v T) bool { return kernel.Widen[float64](v) != k+1 }); i >= 0 && err == nil {
		return fmt.Errorf("element %d is %v", i, got[i])
	}
	return err
}
