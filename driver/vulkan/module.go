package vulkan

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/vk"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/shader"
	"github.com/gantry-go/gantry/internal/slim"
)

type module struct {
	dev     *device
	native  vk.ShaderModule
	label   string
	image   string // for the cache's keys
	kernels map[string]driver.Kernel

	capabilities []uint32
}

// load checks the module against the device, because Vulkan's drivers do not.
func (d *device) load(img *devimage.Image) (driver.Module, []string, error) {
	m := &module{dev: d, label: img.String(), image: string(img.Data), kernels: map[string]driver.Kernel{}}
	read, err := shader.Read(img.Data)
	if err != nil {
		return 0, nil, &driver.BuildError{Image: m.label, Err: err}
	}
	if err := d.admit(read); err != nil {
		return 0, nil, err
	}
	m.capabilities = read.Capabilities
	words := make([]uint32, len(img.Data)/4) // for their alignment
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), len(img.Data)), img.Data)
	if err := d.vk.CreateShaderModule(d.native, vk.ShaderModuleCreateInfo{CodeSize: uintptr(len(img.Data)), PCode: &words[0]}.Typed(), &m.native); err != nil {
		return 0, nil, m.rejection(err)
	}
	var names []string
	for _, entry := range read.Entries {
		if slim.Contains(names, entry.Name) {
			continue
		}
		k := &kernel{module: m, Entry: entry, info: described(img, entry.Name)}
		m.kernels[entry.Name], names = d.kernels.Add(k), append(names, entry.Name)
		if err := k.prepare(); err != nil {
			m.destroy()
			return 0, nil, err
		}
	}
	return d.modules.Add(m), names, nil
}

// described returns what an image says of a kernel. One that was not parsed says nothing.
func described(img *devimage.Image, name string) driver.KernelInfo {
	if i := slices.IndexFunc(img.Kernels, func(k devimage.Kernel) bool { return k.Name == name }); i >= 0 {
		return driver.KernelInfo{Kernel: img.Kernels[i]}
	}
	return driver.KernelInfo{Kernel: devimage.Kernel{Name: name}}
}

func (m *module) rejection(err error) error {
	if errors.Is(err, driver.ErrOutOfMemory) || errors.Is(err, driver.ErrDeviceLost) {
		return err
	}
	return &driver.BuildError{Image: m.label, Err: err}
}

func (d *device) admit(m *shader.Module) error {
	allowed := d.capabilities()
	for _, c := range m.Capabilities {
		if !slices.Contains(allowed, c) {
			return errs.Errorf("%w: the module declares SPIR-V's capability %d, which the device lacks or Gantry does not turn on", errors.ErrUnsupported, c)
		}
	}
	limits := &d.properties.Limits
	for _, e := range m.Entries {
		var sets, storage, uniforms, largest int
		for _, b := range e.Bindings {
			if sets = int(b.Set) + 1; b.Uniform {
				uniforms, largest = uniforms+1, max(largest, b.Size)
			} else {
				storage++
			}
		}
		type need struct {
			what        string
			needs, most int
		}
		needs := []need{
			{"bytes of push constants", e.Push, int(limits.MaxPushConstantsSize)},
			{"bytes of local memory in a group", e.Shared, d.info.LocalMemory},
			{"bytes in a uniform block", largest, min(int(limits.MaxUniformBufferRange), pageSize)},
			{"descriptor sets", sets, min(int(limits.MaxBoundDescriptorSets), mostBindings)},
			{"storage buffers", storage, min(int(limits.MaxPerStageDescriptorStorageBuffers), mostBindings/2)},
			{"uniform blocks", uniforms, min(int(limits.MaxPerStageDescriptorUniformBuffers), mostBindings/2)},
		}
		items := 1
		for i, side := range e.Group {
			if !side.Chosen {
				needs, items = append(needs, need{"items along a side of its group", side.Size, d.info.MaxGroup[i]}), items*min(side.Size, 1<<20)
			}
		}
		needs = append(needs, need{"items in a group", items, d.info.MaxGroupSize})
		if d.isLavapipe() { // it keeps those of a whole sub-group on a thread's stack
			needs = append(needs, need{"bytes of local variables", e.Private, dl.ThreadStack() / 2 / d.info.SubGroupSize})
		}
		for _, n := range needs {
			if n.needs > n.most {
				return errs.Errorf("%w: %s has %d %s, over the device's limit of %d", errors.ErrUnsupported, e.Name, n.needs, n.what, n.most)
			}
		}
	}
	return nil
}

func (d *device) unload(h driver.Module) error {
	m := d.modules.Remove(h)
	if m == nil {
		return native.Stale("module")
	}
	m.destroy()
	return nil
}

func (m *module) destroy() {
	d := m.dev
	for _, h := range m.kernels {
		d.kernels.Remove(h).destroy()
	}
	d.vk.DestroyShaderModule(d.native, m.native)
}
