package algo

import (
	"context"
	"math/bits"
	"reflect"
	"strconv"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/kernel"
)

// TuneMatMul finds the size of tile that is quickest for a product, and leaves the matrices as they are.
// [MatMul], [MatMulInt8] and [MatMulWith] then take that size for factors of the same type and
// transposes, and of about the same sizes. It is remembered as [gantry.Stream.Fastest] says.
//
// Unless the size is known already, TuneMatMul times each and waits, which is an error inside Record.
func TuneMatMul[D any, T MatMulElement | int8](ctx context.Context, s *gantry.Stream, c Matrix[D], a, b Matrix[T]) error {
	return run(s, "TuneMatMul", func(call *call) {
		switch p := any(newProduct(call, c, a, b)).(type) { // float64 has only one size
		case product[D, kernel.Float16]:
			tune(ctx, call, p, c.Data.Len(), scaleFloat16{Alpha: 1})
		case product[D, kernel.BFloat16]:
			tune(ctx, call, p, c.Data.Len(), scaleBFloat16{Alpha: 1})
		case product[D, float32]:
			tune(ctx, call, p, c.Data.Len(), scale[float32]{Alpha: 1})
		case product[D, int8]:
			tune(ctx, call, p, c.Data.Len(), scale[int32]{Alpha: 1})
		}
	})
}

// tune races products whose result has the layout of p's, in n elements of scratch memory.
func tune[Given, D any, T kernel.Element, S kernel.SumElement, E Epilogue[S, D]](ctx context.Context, c *call, p product[Given, T], n int, e E) {
	var ways []func() error
	for _, side := range p.sides(c) {
		ways = append(ways, func() error {
			return run(c.s.Try(), "MatMul", func(c *call) {
				to := batchArg[D]{Data: temporary[D](c, n), Rows: p.c.Rows, Cols: p.c.Cols, Stride: p.c.Stride, Step: p.c.Step}
				input(c, "c", to.Data)
				multiply(c, product[D, T]{to, p.a, p.b, p.ta, p.tb, p.depth, p.count}, e, side)
			})
		})
	}
	if len(ways) > 1 && p.c.Rows > 0 && p.c.Cols > 0 {
		_, err := c.s.Try().Fastest(ctx, string(p.class(nil)), ways...)
		must(err)
	}
}

// tunedSide returns the one of the product's sides that has won a race, or anySide.
func (p product[D, T]) tunedSide(d *gantry.Device, sides []int) int {
	var name [32]byte // Go keeps a string of that length on the stack
	if winner, known := d.KnownFastest(string(p.class(name[:0])), len(sides)); known {
		return sides[winner]
	}
	return anySide
}

// class appends the name of the products that share a winner, such as "MatMul Float16 NT 13 13 10 1".
func (p product[D, T]) class(name []byte) []byte {
	name = append(append(append(name, "MatMul "...), reflect.TypeFor[T]().Name()...), ' ')
	for _, transposed := range [...]bool{p.ta, p.tb} {
		if name = append(name, 'N'); transposed {
			name[len(name)-1] = 'T'
		}
	}
	for _, n := range [...]int{p.c.Rows, p.c.Cols, p.depth, p.count} {
		name = strconv.AppendInt(append(name, ' '), int64(bits.Len(uint(n))), 10)
	}
	return name
}
