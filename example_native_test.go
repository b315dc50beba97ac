package gantry_test

import "github.com/gantry-go/gantry"

// vendor stands for the bindings of another library on the same device.
var vendor interface {
	Malloc(bytes int) uintptr
	Free(memory uintptr)
	Scale(stream, memory uintptr, offset, n int, by float32) error
}

// Borrow tells the owner of a handle when it may be destroyed.
func ExampleOwnership() {
	rt, err := gantry.Open()
	check(err)
	defer rt.Close()
	dev, err := rt.Device("cuda")
	check(err)
	s, err := dev.NewStream()
	check(err)

	memory := vendor.Malloc(4 * 1024)
	x, err := gantry.ImportBuffer[float32](dev, memory, 1024, gantry.Borrow(func() { vendor.Free(memory) }))
	if err != nil {
		vendor.Free(memory) // a failed import leaves it with the caller
		return
	}
	check(x.Fill(s, 1))
	check(x.Close()) // Free follows, once the Fill has ended
}

// Another library queues its work in a stream, on a buffer of Gantry's.
func ExampleStream_Lend() {
	rt, err := gantry.Open()
	check(err)
	defer rt.Close()
	dev, err := rt.Device("cuda")
	check(err)
	s, err := dev.NewStream()
	check(err)
	x, err := gantry.Alloc[float32](s, 1024)
	check(err)

	check(s.Lend(func(n gantry.Native) error {
		memory, offset, err := n.Handle(x)
		if err != nil {
			return err
		}
		return vendor.Scale(n.Stream(), memory, offset, x.Len(), 2)
	}, x)) // x stays alive until that work has ended
}
