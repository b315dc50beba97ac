package kernel_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/kernel"
)

// The items of a group add up in shared memory, and one of them adds that to the
// total. As a function marked "//gantry:kernel group=64", this runs on any device.
func ExampleThread() {
	sum := func(t kernel.Thread, x, total []int32) {
		partial := kernel.Shared[int32](t)
		if i := t.Global().X; i < len(x) {
			kernel.AtomicAdd(partial, x[i])
		}
		t.Barrier()
		if t.Local().X == 0 {
			kernel.AtomicAdd(&total[0], *partial)
		}
	}
	program := gantry.NewProgram(devimage.Go(devimage.GoKernel{Name: "sum", Group: [3]int{64}, Func: sum}))

	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	rt, err := gantry.Open()
	check(err)
	defer rt.Close()
	dev, err := rt.Device("host")
	check(err)
	s, err := dev.NewStream()
	check(err)
	x, err := gantry.Alloc[int32](s, 100)
	check(err)
	total, err := gantry.Alloc[int32](s, 1)
	check(err)

	result := make([]int32, 1)
	check(x.Fill(s, 3))
	check(s.Launch(program.Kernel("sum"), gantry.Over(x.Len()), x, total))
	check(total.Read(context.Background(), s, result))
	fmt.Println(result[0])
	// Output: 300
}

// The maths functions are ordinary Go, so a kernel's helpers can be tested alone.
func ExampleFloat() {
	fmt.Println(kernel.Hypot(float32(3), 4), kernel.Exp2(10.0))
	// Output: 5 1024
}

func ExampleFloat16() {
	h := kernel.ToFloat16(3.14159)
	fmt.Printf("%#x %v\n", h.Bits(), h.Float32())
	// Output: 0x4248 3.140625
}
