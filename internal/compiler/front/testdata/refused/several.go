package refused

import (
	"errors"
	"math/rand"
	"os"

	"github.com/gantry-go/gantry/kernel"
)

// No refusal of these kernels hides another, and none is reported again for what follows from it.

func fibonacci(n int) int {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2) // want fibonacci calls itself
}

func widens(f func()) {
	widens(func() { f() }) // want widens calls itself
	widens(func() { f() })
	widens(func() { f() })
}

//gantry:kernel group=8
func afterRecursion(t T, x []int) {
	x[0] = fibonacci(x[1])
	widens(func() {})
	defer t.Barrier() // want cannot defer
	if t.Local().X == 0 {
		t.Barrier() // want only part of a group
	}
}

// want+2 "group=2000" && "registers=1" && "quick"
//
//gantry:kernel group=2000 registers=1 quick
func afterDirective(t T) {
	defer t.Barrier() // want cannot defer
	kernel.NewSums[float32](t, 256, 256)
	if t.Barrier(); t.Local().X == 0 {
		t.Barrier() // want only part of a group
	}
}

// want+3 has one directive
//
//gantry:kernel math=fast
//gantry:kernel group=8
func afterTwoDirectives(t T) {
	t.Barrier()
	go t.Barrier() // want goroutine
}

//gantry:kernel group=tile,tile
func afterNamedGroup(t T) { // want has 4096 items
	t.Barrier()
	go t.Barrier() // want goroutine
}

//gantry:kernel
func afterMissingGroup(t T, x []int) {
	x[0] = kernel.GroupBroadcast(t, x[1], 0) // want needs a fixed group size
	if t.Barrier(); t.Local().X == 0 {
		t.Barrier() // want only part of a group
	}
}

func twice(yield func(int) bool) { _ = yield(0) && yield(1) }

//gantry:kernel group=8
func afterResults(t T, x ...int) (n int, err error) { // want has no results && cannot be variadic
	n = func() int { return t.Local().X }()
	for i := range twice {
		if x[i] == 0 {
			return rand.Int(), nil // want cannot call rand.Int
		}
	}
	if n > 0 {
		return n, errors.New("early")
	}
	t.Barrier() // want only part of a group
	return
}

type stride int

//gantry:kernel group=8
func (s stride) afterReceiver(x []int, t T) { // want cannot be a method && first parameter
	if t.Local().X < int(s) {
		t.Barrier() // want only part of a group
	}
}

//gantry:kernel group=8
func barrierAndBroadcast(t T, x []int) {
	if t.Local().X == 0 {
		t.Barrier() // want only part of a group
		x[0] = kernel.GroupBroadcast(t, x[0], len(x))
	}
	x[1] = kernel.GroupBroadcast(t, x[1], t.Local().X) // want index of this GroupBroadcast can differ
}

//gantry:kernel group=8
func severalLengths(t T, x []int, n int) {
	x[2] = len(kernel.SharedSlice[int](t, x[0])) // want has to work out the length
	x[3] = len(kernel.SharedSlice[int](t, n))
	x[4] = len(kernel.SharedSlice[int](t, x[1])) // want has to work out the length
	for range 2 {
		_, _, _ = kernel.SharedSlice[int](t, n), kernel.SharedSlice[int](t, n), kernel.SharedSlice[int](t, n)
	}
	_, _ = kernel.SharedSlice[int](t, n), kernel.SharedSlice[int](t, n)
	_ = kernel.SharedSlice[int](t, n) // want may have 8 shared slices
	_ = kernel.SharedSlice[int](t, n)
}

type mixed struct {
	values []int
	name   string
	next   *int
}

//gantry:kernel
func oneLine(t T, p *int, s string, m mixed, x []int) { // want cannot take a pointer && cannot use a string && cannot use a string && cannot take a pointer
	x[0] = *p + len(s) + m.values[0]
	x[1] = rand.Int() + *p + os.Getpid() // want cannot call rand.Int && cannot call os.Getpid
}

//gantry:kernel group=32
func severalTiles(t T, m kernel.Matrix[float32]) {
	odd := kernel.NewTile[float32](t, 24, 16) // want a tile cannot be 24x16
	odd.Load(m, 0, 0)
	a, s := kernel.NewTile[float32](t, 16, 32), kernel.NewSums[float32](t, 16, 16)
	kernel.MulAdd(s, odd, odd)
	kernel.MulAdd(s, a, a) // want a product of 16x32 and 16x32
	if t.Local().X == 0 {
		t.Barrier() // want only part of a group
	}
}

//gantry:kernel group=48
func tilesInOddGroup(t T) {
	var zero T
	_ = zero
	kernel.NewTile[float32](t, 16, 16) // want a group of 48 items cannot have tiles
	kernel.NewTile[float32](t, 16, 16)
}

//gantry:kernel
func zeroThreadToo(t T, x []int) {
	var zero T
	x[t.Global().X] = rand.Int() // want cannot call rand.Int
	x[1] = zero.Global().X       // want is a zero value
}

//gantry:kernel
func threadSetByRefused(t T, x []int) {
	var later T
	later, x[0] = t, rand.Int() // want cannot call rand.Int
	x[1] = later.Global().X
}

//gantry:kernel
func typeErrors(t T, x []int) {
	x[0] = missing // want undefined: missing
	x[1] = absent  // want undefined: absent
}
