package vulkan

import (
	"errors"
	"slices"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/vk"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// Vulkan does not tell whose a handle is or how it was made, so imports trust their caller.

// owns checks what all imports share, and reports whether h is to be destroyed.
func owns(kind string, h uintptr, own driver.Ownership) (bool, error) {
	if h == 0 {
		return false, native.Null(kind)
	}
	return native.Owns("Vulkan", "a "+kind, own)
}

func (in *instance) importDevice(n driver.NativeDevice, own driver.Ownership) (*driver.Device, int, error) {
	owned, err := owns("VkDevice", n.Context, own)
	if err != nil {
		return nil, 0, err
	}
	if n.Platform == 0 {
		return nil, 0, native.Null("VkInstance in Platform")
	}
	theirs, missing := bind(in.lib, vk.Instance(n.Platform))
	if err := lacking(missing); err != nil {
		return nil, 0, err
	}
	if all, err := theirs.physicalDevices(); err != nil || !slim.Contains(all, vk.PhysicalDevice(n.Device)) {
		return nil, 0, errs.Join(errs.Errorf("%#x is not a VkPhysicalDevice of that instance", n.Device), err)
	}
	g, err := describe(theirs, vk.PhysicalDevice(n.Device))
	if err != nil {
		return nil, 0, err
	}
	index := slices.IndexFunc(in.gpus, func(listed *gpu) bool {
		return listed.v11.DeviceUUID == g.v11.DeviceUUID && listed.v11.DriverUUID == g.v11.DriverUUID
	})
	if index < 0 {
		return nil, 0, errs.Errorf("%w: %s is not among those listed", driver.ErrNoDevice, g.info.Name)
	}
	if f := n.QueueFamily; f < 0 || f >= len(g.families) || g.families[f].QueueFlags&vk.QueueComputeBit == 0 {
		return nil, 0, errs.Errorf("the QueueFamily %d runs no compute shaders", f)
	}
	d := &device{instance: in, gpu: g, native: vk.Device(n.Context), owned: owned, family: uint32(n.QueueFamily)}
	return d.start(1), index, nil
}

// importStream destroys nothing, whoever owns the queue: it goes with its device.
func (d *device) importStream(h uintptr, own driver.Ownership) (driver.Stream, error) {
	if _, err := owns("VkQueue", h, own); err != nil {
		return 0, err
	}
	d.mu.Lock()
	i := slices.IndexFunc(d.queues, func(q *queue) bool { return q.native == vk.Queue(h) })
	if i < 0 {
		i, d.queues = len(d.queues), append(d.queues, &queue{native: vk.Queue(h)})
	}
	q := d.queues[i]
	d.mu.Unlock()
	s, err := d.streamOn(q)
	if err != nil {
		return 0, err
	}
	return d.streams.Add(s), nil
}

func (d *device) importEvent(h uintptr, own driver.Ownership) (driver.Event, error) {
	owned, err := owns("VkFence", h, own)
	if err != nil {
		return 0, err
	}
	return d.events.Add(&event{dev: d, fence: vk.Fence(h), owned: owned}), nil
}

func (d *device) importBuffer(h uintptr, size int, own driver.Ownership) (driver.Memory, error) {
	owned, err := owns("VkBuffer", h, own)
	if err != nil {
		return driver.Memory{}, err
	}
	var needs vk.MemoryRequirements
	d.vk.GetBufferMemoryRequirements(d.native, vk.Buffer(h), &needs)
	if err := native.CheckRange(0, uintptr(needs.Size), size, owned); err != nil {
		return driver.Memory{}, err
	}
	b := &buffer{dev: d, block: &block{native: vk.Buffer(h), address: d.addressOf(vk.Buffer(h))}, owned: owned}
	return driver.Memory{Buffer: d.buffers.Add(b)}, nil
}

func importModule(uintptr, driver.Ownership) (driver.Module, []string, error) {
	return 0, nil, errs.Errorf("%w: a VkShaderModule does not tell what it takes; give its SPIR-V to devimage.Parse", errors.ErrUnsupported)
}
