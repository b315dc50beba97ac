package layer_test

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/cuda"
	"github.com/gantry-go/gantry/driver/drivertest"
	"github.com/gantry-go/gantry/driver/host"
	"github.com/gantry-go/gantry/driver/opencl"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
	"github.com/gantry-go/gantry/layer/count"
	"github.com/gantry-go/gantry/layer/fault"
	"github.com/gantry-go/gantry/layer/leaks"
	"github.com/gantry-go/gantry/layer/trace"
	"github.com/gantry-go/gantry/layer/validate"
)

// modest makes the suite skip its buffer of 4 GiB, all of which validate would
// poison, on devices that use the machine's own memory.
type modest struct{}

func (modest) Name() string { return "modest" }

func (modest) Start(driver.Env) (*driver.Overlay, error) {
	return &driver.Overlay{Device: func(_ driver.DeviceInfo, next *driver.Device) *driver.Device {
		return &driver.Device{Alloc: func(size int, pinned bool) (driver.Memory, error) {
			if size > 1<<30 {
				return driver.Memory{}, driver.ErrOutOfMemory
			}
			return next.Alloc(size, pinned)
		}}
	}}, nil
}

func TestDriversConformUnderLayers(t *testing.T) {
	var (
		checks  = validate.New(validate.DefaultPatience)
		tracer  = trace.New(filepath.Join(t.TempDir(), "trace%d.json"))
		counter = count.New(io.Discard)
		finder  = leaks.New(io.Discard)
		unfired = fault.New(fault.Rule{N: 1 << 30})
	)
	stacks := []struct {
		name        string
		synchronous bool
		layers      []driver.Layer
	}{
		{"all", true, []driver.Layer{unfired, finder, counter, tracer, checks}},
		{"all reversed, never waiting", false, []driver.Layer{validate.New(0), tracer, counter, finder, unfired}},
		{"count", false, []driver.Layer{counter}},
		{"fault", false, []driver.Layer{unfired}},
		{"leaks", false, []driver.Layer{finder}},
		{"trace", false, []driver.Layer{tracer}},
		{"validate", true, []driver.Layer{checks}},
	}
	for need, drv := range map[testenv.Need]driver.Driver{"host": host.New(), testenv.PoCL: opencl.New(), testenv.CUDA: cuda.New()} {
		t.Run(drv.Name(), func(t *testing.T) {
			selector := testdev.Open(t, need).Info().Selector
			stacks := stacks
			if testenv.Sampled() || need == testenv.PoCL {
				stacks = stacks[:2] // the first two hold every layer
			}
			for _, stack := range stacks {
				t.Run(stack.name, func(t *testing.T) {
					config := drivertest.Config{Selector: selector, Synchronous: stack.synchronous}
					layers := stack.layers
					if need != testenv.CUDA {
						layers = append([]driver.Layer{modest{}}, layers...)
					}
					config.Run(t, drv, gantry.WithLayers(layers...))
				})
			}
		})
	}
}
