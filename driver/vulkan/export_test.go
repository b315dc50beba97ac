package vulkan

import (
	"reflect"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/vk"
	"github.com/gantry-go/gantry/internal/dl"
)

// A Spy is the driver, with ways to look at it and to break it.
type Spy struct {
	factory
	in *instance
}

func (s *Spy) Start(env driver.Env) (started *driver.Instance, err error) {
	if s.in, started, err = start(env); err == nil {
		raw := &s.Funcs().Raw
		raw.GetFenceStatus.Alone = raw.QueueSubmit.Alone // tests submit a fence that the driver is asking about
	}
	return started, err
}

// Funcs are the driver's own.
func (s *Spy) Funcs() *vk.Funcs { return &s.in.own.vk }

// Break has a function fail with that result, and do nothing. No call may be under way.
func (s *Spy) Break(name string, result int32, nonzero dl.Func) (mend func()) {
	f := reflect.ValueOf(&s.in.own.vk.Raw).Elem().FieldByName(name).Addr().Interface().(*native.Func)
	whole := *f
	f.Addr, f.Explain = nonzero, func(int32) error { return whole.Explain(result) }
	return func() { *f = whole }
}

// Pretend gives the first device, before it is opened, these types of memory in one heap.
// Only the first type is real, so that is what all buffers get.
func (s *Spy) Pretend(unified bool, types ...uint32) {
	g := s.in.gpus[0]
	g.info.Kind, g.info.Integrated, g.memory = driver.GPU, unified, memoryOf(g.memory, types)
}

func memoryOf(m vk.PhysicalDeviceMemoryProperties, types []uint32) vk.PhysicalDeviceMemoryProperties {
	m.MemoryTypeCount = uint32(len(types))
	for i, flags := range types {
		m.MemoryTypes[i] = vk.MemoryType{PropertyFlags: flags}
	}
	return m
}

// The properties of memory.
const OnDevice, Cached, Visible = onDevice, cached, visible

// BufferMemory returns which of these types a device would take for buffers, and whether it would map them.
func BufferMemory(unified bool, types ...uint32) (best uint32, mapped bool) {
	d := &device{gpu: new(gpu)}
	d.info.Kind, d.info.Integrated, d.memory = driver.GPU, unified, memoryOf(d.memory, types)
	d.planHeaps()
	best = types[d.local.types(1<<len(types) - 1)[0]]
	return best, d.local.maps(best)
}

// Without says why the first device would be skipped if it had no 64-bit integers and no buffer addresses.
func (s *Spy) Without() error {
	g := *s.in.gpus[0]
	g.features = newFeatures(g.extensions)
	g.vk.GetPhysicalDeviceFeatures2(g.physical, g.features.core)
	g.features.core.Features.ShaderInt64, g.features.v12.BufferDeviceAddress = 0, 0
	return g.features.check()
}
