package lower

import "github.com/gantry-go/gantry/internal/compiler/ir"

// multiplyFloats is multiply for float32 on NVIDIA's GPUs, where each load takes the turn of a
// multiplication. So it loads four columns at once. It leaves neighbours along the depth to NVIDIA's
// compiler, which joins them too, and then schedules them better.
func (x *tiler) multiplyFloats(s *tile, a, b factor) {
	height, width := x.held(s)
	_, depth := factorShape(a)
	steps := min(max(1024/(height*width), 4), depth) // in a trip, whose code then fits the cache
	x.Count(i32(depth/steps), ir.OpLeS, func(trip, _ *ir.Instr) {
		loaded := map[[3]int][]*ir.Instr{}
		element := func(side int, f factor, outer *ir.Instr, i, k int) *ir.Instr {
			key, lane, at := [3]int{side, i, k}, 0, x.plus(i32(k), trip, steps)
			if side == 0 || x.run < 4 || f.alongRows {
				if loaded[key] == nil {
					loaded[key] = []*ir.Instr{x.bitsAt(f, outer, at)}
				}
			} else if key[1], lane = i&^3, i%4; loaded[key] == nil {
				first := x.With(ir.OpSub, outer, int64(lane))
				loaded[key] = x.machine("ld.shared.v4.b32 {$, $, $, $}, [@]", f.mem, ir.F32, x.offset(f.tile, at, first))
			}
			return loaded[key][lane]
		}
		rows, cols := make([]*ir.Instr, height), make([]*ir.Instr, width)
		for r := range rows {
			rows[r], _ = x.place(s, i32(r*width))
		}
		for c := range cols {
			_, cols[c] = x.place(s, i32(c))
		}
		sums := make([]*ir.Instr, height*width)
		for i := range sums {
			sums[i] = x.sum(s, i32(i))
		}
		for k := range steps {
			for i := range sums {
				r, c := i/width, i%width
				if r%2 == 0 { // to and fro, so that each product shares a factor with the last, and reads a register less
					c = width - 1 - c
				}
				i = r*width + c
				sums[i] = x.Op(ir.OpMulAdd, element(0, a, rows[r], r, k), element(1, b, cols[c], c, k), sums[i])
			}
		}
		for i, sum := range sums {
			x.setSum(s, i32(i), sum)
		}
	})
}
