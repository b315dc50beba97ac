// Package explained has comments with a part of what gen --explain says of their lines.
package explained

import "github.com/gantry-go/gantry/kernel"

//gantry:kernel
func bytes(t kernel.Thread, in, out []uint8) { // says a thread runs 16 items
	if i := t.Global().X; i < len(out) {
		out[i] = ^in[i] // says store of out is wide: 16 bytes
	}
}

//gantry:kernel
func interior(t kernel.Thread, w int, in, out []float32) { // says a thread runs 4 items
	p := t.Global()
	if p.X == 0 || p.X == w-1 {
		return
	}
	i := p.Y*w + p.X
	out[i] = in[i-1] + in[i+w] // says load of in is wide: 16 bytes
}

//gantry:kernel
func either(t kernel.Thread, in, out []float32) { // says a thread runs 4 items
	if i := t.Global().X; in[i] > 0 { // says check is made once
		out[i] = kernel.Log(in[i])
	} else {
		out[i] = 0
	}
}

//gantry:kernel
func sometimes(t kernel.Thread, x []float32) {
	if i := t.Global().X; x[i] < 0 { // says check remains: index out of range
		x[i] = 0 // says because data decides whether this store is made
	}
}

//gantry:kernel
func late(t kernel.Thread, order, x, y []int32) {
	i := t.Global().X
	x[i] = 1
	y[i] = y[order[i]] // says comes after a write
}

//gantry:kernel
func local(t kernel.Thread, x []int32) { // says asks where its item is in its group
	x[t.Global().X] = int32(t.Local().X) // says store of x is not wide
}

//gantry:kernel
func strided(t kernel.Thread, in, out []float32) {
	for i := t.Global().X; i < len(in); i += t.Size().X { // says makes 8 trips at once
		out[i] = 2 * in[i]
	}
}

//gantry:kernel
func rows(t kernel.Thread, n int, a, x, y []float32) {
	var sum float32
	for k := range n { // says makes 4 trips at once
		sum += a[t.Global().X*n+k] * x[k] // says load of a is wide: 16 bytes
	}
	y[t.Global().X] = sum
}

//gantry:kernel
func sparse(t kernel.Thread, starts, columns []int32, x, y []float32) {
	var sum float32
	for j := starts[t.Global().X]; j < starts[t.Global().X+1]; j++ { // says makes 8 trips at once, with 8 loads
		column := columns[j] // says check is made once for several trips
		sum += x[column]     // says check remains
	}
	y[t.Global().X] = sum
}

//gantry:kernel
func narrow(t kernel.Thread, w int32, in [][4]uint8, out []uint8) {
	i := int32(t.Global().Y)*w + int32(t.Local().X+t.GroupSize().X*t.Group().X)
	out[i] = in[i][0] + in[i][2] // says load of in is wide: 16 bytes
}

//gantry:kernel
func gaps(t kernel.Thread, in, out []float32) {
	out[2*t.Global().X] = in[t.Global().X] // says leaves gaps
}

//gantry:kernel
func atomics(t kernel.Thread, in, out []float32) {
	kernel.AtomicAdd(&out[t.Global().X], in[t.Global().X]) // says because atomic operations
}

//gantry:kernel
func sine(t kernel.Thread, x []float32) { // says a thread runs 4 items
	x[t.Global().X] = kernel.Sin(x[t.Global().X])
}

//gantry:kernel
func halving(t kernel.Thread, x []float32) {
	v := x[t.Global().X]
	if v < 1e30 {
		for v > 1 { // says because it has a loop
			v /= 2
		}
	}
	x[t.Global().X] = v
}

//gantry:kernel
func lookUp(t kernel.Thread, table, x []uint8) { // says a thread runs 16 items
	v := table[x[t.Global().X]] // says check remains
	x[t.Global().X] = v
}

//gantry:kernel group=128
func square(t kernel.Thread, c kernel.Matrix[float32], a kernel.Matrix[kernel.Float16]) { // says tiles have wide loads
	tile, sums := kernel.NewTile[kernel.Float16](t, 64, 64), kernel.NewSums[float32](t, 64, 64)
	tile.Load(a, 0, 0)
	kernel.MulAdd(sums, tile, tile)
	kernel.Store(c, 0, 0, sums, func(_, _ int, sum float32, _ *float32) float32 { return sum })
}
