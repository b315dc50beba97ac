package unzeroed

import "github.com/gantry-go/gantry/kernel"

//gantry:kernel group=64 checks=off
func first(t kernel.Thread, x []int32) {
	reverse(t, kernel.Shared[[64]int32](t)[:], x)
}

//gantry:kernel group=64 checks=off
func firstUnzeroed(t kernel.Thread, x []int32) {
	reverse(t, kernel.SharedUnzeroed[[64]int32](t)[:], x)
}

//gantry:kernel group=64 checks=off
func late(t kernel.Thread, x []int32) {
	x[t.Local().X]++
	reverse(t, kernel.Shared[[64]int32](t)[:], x)
}

//gantry:kernel group=64 checks=off
func lateUnzeroed(t kernel.Thread, x []int32) {
	x[t.Local().X]++
	reverse(t, kernel.SharedUnzeroed[[64]int32](t)[:], x)
}

//gantry:kernel group=64 checks=off
func slice(t kernel.Thread, x []int32) {
	reverse(t, kernel.SharedSlice[int32](t, len(x)), x)
}

//gantry:kernel group=64 checks=off
func sliceUnzeroed(t kernel.Thread, x []int32) {
	reverse(t, kernel.SharedSliceUnzeroed[int32](t, len(x)), x)
}

func reverse(t kernel.Thread, shared, x []int32) {
	i := t.Local().X
	shared[i] = x[i]
	t.Barrier()
	x[i] = shared[63-i]
}
