package driver_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/driver"
)

// A meter is a driver whose one device can only tell its free memory.
type meter struct{}

func (meter) Name() string { return "meter" }

func (meter) Start(driver.Env) (*driver.Instance, error) {
	return &driver.Instance{
		Devices: []driver.DeviceInfo{{Name: "Meter", Kind: driver.Accelerator, Memory: 1 << 20}},
		Open: func(int) (*driver.Device, error) {
			return &driver.Device{
				Close:      func() error { return nil },
				FreeMemory: func() (int64, error) { return 1 << 20, nil },
			}, nil
		},
	}, nil
}

// A driver fills in the calls that it has, and the rest are unsupported.
func ExampleDriver() {
	rt, err := gantry.Open(gantry.WithDrivers(meter{}))
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()
	dev, err := rt.Device("meter:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(dev.FreeMemory())
	_, err = dev.NewStream()
	fmt.Println(errors.Is(err, errors.ErrUnsupported))
	// Output:
	// 1048576 <nil>
	// true
}
