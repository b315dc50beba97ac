package driver_test

import (
	"fmt"
	"log"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/driver"
)

// A limit is a layer that refuses buffers above a size, and shows the others.
type limit int

func (limit) Name() string { return "limit" }

func (l limit) Start(driver.Env) (*driver.Overlay, error) {
	return &driver.Overlay{Device: func(info driver.DeviceInfo, next *driver.Device) *driver.Device {
		return driver.Intercept(next, func(c *driver.Call) (after func(error), err error) {
			if c.Op != driver.OpAlloc {
				return nil, nil
			}
			if c.Bytes > int(l) {
				return nil, driver.ErrOutOfMemory
			}
			return func(err error) { fmt.Println(c.Op, c.Bytes, "bytes on", info.Driver, "returned", err) }, nil
		})
	}}, nil
}

func ExampleLayer() {
	rt, err := gantry.Open(gantry.WithLayers(limit(1000)))
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()
	dev, err := rt.Device("host")
	if err != nil {
		log.Fatal(err)
	}
	s, err := dev.NewStream()
	if err != nil {
		log.Fatal(err)
	}
	for _, n := range []int{100, 1000} {
		_, err := gantry.Alloc[float32](s, n)
		fmt.Println("refused:", err != nil)
	}
	// Output:
	// Alloc 400 bytes on host returned <nil>
	// refused: false
	// refused: true
}
