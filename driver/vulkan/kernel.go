package vulkan

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/vk"
	"github.com/gantry-go/gantry/internal/cache"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/shader"
	"github.com/gantry-go/gantry/internal/slim"
)

// A kernel is a compute shader. It has a pipeline for each size of group.
type kernel struct {
	shader.Entry
	module *module
	info   driver.KernelInfo
	sets   []vk.DescriptorSetLayout
	layout vk.PipelineLayout
	last   atomic.Pointer[pipeline]

	mu        sync.Mutex // guards pipelines, and is held while one is built
	pipelines map[[3]int]*pipeline
}

type pipeline struct {
	native vk.Pipeline
	group  [3]int
}

func (d *device) kernel(h driver.Module, name string) (driver.Kernel, driver.KernelInfo, error) {
	m := d.modules.Get(h)
	if m == nil {
		return 0, driver.KernelInfo{}, native.Stale("module")
	}
	k := d.kernels.Get(m.kernels[name])
	if k == nil {
		return 0, driver.KernelInfo{}, errs.Errorf("%w: %s", driver.ErrNoKernel, name)
	}
	return m.kernels[name], k.info, nil
}

func descriptorType(b shader.Binding) int32 {
	if b.Uniform {
		return vk.DescriptorTypeUniformBuffer
	}
	return vk.DescriptorTypeStorageBuffer
}

// prepare makes the layout, and the pipeline of a shader that states its group.
func (k *kernel) prepare() error {
	d := k.module.dev
	for rest := k.Bindings; len(rest) > 0; {
		var bindings []vk.DescriptorSetLayoutBinding
		for ; len(rest) > 0 && int(rest[0].Set) == len(k.sets); rest = rest[1:] {
			bindings = append(bindings, vk.DescriptorSetLayoutBinding{
				Binding: rest[0].Number, DescriptorType: descriptorType(rest[0]), DescriptorCount: 1, StageFlags: vk.ShaderStageComputeBit,
			})
		}
		var info vk.DescriptorSetLayoutCreateInfo
		var set vk.DescriptorSetLayout
		info.BindingCount, info.PBindings = array(bindings)
		if err := d.vk.CreateDescriptorSetLayout(d.native, info.Typed(), &set); err != nil {
			return err
		}
		k.sets = append(k.sets, set)
	}
	info := vk.PipelineLayoutCreateInfo{
		PushConstantRangeCount: uint32(min(k.Push, 1)),
		PPushConstantRanges:    &vk.PushConstantRange{StageFlags: vk.ShaderStageComputeBit, Size: uint32(k.Push)},
	}
	info.SetLayoutCount, info.PSetLayouts = array(k.sets)
	var layout vk.PipelineLayout
	if err := d.vk.CreatePipelineLayout(d.native, info.Typed(), &layout); err != nil {
		return err
	}
	k.layout, k.pipelines = layout, map[[3]int]*pipeline{}
	if g := k.Group; !g[0].Chosen && !g[1].Chosen && !g[2].Chosen {
		k.info.Group = [3]int{g[0].Size, g[1].Size, g[2].Size}
		_, err := k.pipeline(k.info.Group)
		return err
	}
	return nil
}

func (k *kernel) pipeline(group [3]int) (*pipeline, error) {
	if p := k.last.Load(); p != nil && p.group == group {
		return p, nil
	}
	defer slim.Hold(&k.mu)()
	p := k.pipelines[group]
	if p == nil {
		p = &pipeline{group: group}
		if err := k.build(p); err != nil {
			return nil, err
		}
		k.pipelines[group] = p
	}
	k.last.Store(p)
	return p, nil
}

// specialisation gives the shader its group's size.
func (k *kernel) specialisation(group [3]int) (*vk.SpecializationInfo, error) {
	var entries []vk.SpecializationMapEntry
	sizes, given := new([3]uint32), map[uint32]int{}
	for i, side := range k.Group {
		if sizes[i] = uint32(group[i]); side.Chosen && given[side.ID] == 0 {
			entries = append(entries, vk.SpecializationMapEntry{ConstantID: side.ID, Offset: uint32(4 * i), Size: 4})
			given[side.ID] = group[i]
		} else if side.Chosen {
			side.Size = given[side.ID]
		}
		if (!side.Chosen || given[side.ID] != group[i]) && side.Size != group[i] {
			return nil, errs.Errorf("the shader's groups have %d items in dimension %d, not %d; give the size with InGroups", side.Size, i, group[i])
		}
	}
	info := &vk.SpecializationInfo{DataSize: unsafe.Sizeof(*sizes), PData: unsafe.Pointer(sizes)}
	info.MapEntryCount, info.PMapEntries = array(entries)
	return info, nil
}

// stageFlags asks for whole sub-groups, which cooperative matrices need. Unasked, a driver may leave
// part of each one empty, and a Go kernel then does without them.
func (m *module) stageFlags(group [3]int) (uint32, error) {
	size, matrices := max(m.dev.info.SubGroupSize, 1), slices.Contains(m.capabilities, matrixCapability)
	switch fits := group[0]%size == 0; {
	case matrices && !fits:
		return 0, errs.Errorf("the shader has cooperative matrices, so its groups must be a multiple of %d items wide, and not %d", size, group[0])
	case matrices, fits && m.dev.features.sizes.ComputeFullSubgroups != 0 && slices.Contains(m.capabilities, subGroupCapability):
		return vk.PipelineShaderStageCreateRequireFullSubgroupsBit, nil
	}
	return 0, nil
}

// build gives each pipeline a VkPipelineCache of its own, which is one entry of
// Gantry's cache. So no process loads or rewrites what others have built.
func (k *kernel) build(p *pipeline) error {
	d := k.module.dev
	sizes, err := k.specialisation(p.group)
	if err != nil {
		return err
	}
	flags, err := k.module.stageFlags(p.group)
	if err != nil {
		return err
	}
	key := cache.NewKey("vulkan pipeline 1", string(d.properties.PipelineCacheUUID[:]), d.info.Name, d.info.DriverVersion,
		k.module.image, k.Name, fmt.Sprint(p.group))
	stored, hit := d.cache.Get(key)
	var store vk.PipelineCache
	contents := vk.PipelineCacheCreateInfo{InitialDataSize: uintptr(len(stored)), PInitialData: unsafe.Pointer(unsafe.SliceData(stored))}
	if err := d.vk.CreatePipelineCache(d.native, contents.Typed(), &store); err != nil {
		return err
	}
	defer d.vk.DestroyPipelineCache(d.native, store)

	stage := vk.PipelineShaderStageCreateInfo{Flags: flags, Stage: vk.ShaderStageComputeBit, Module: k.module.native, PName: dl.CString(k.Name), PSpecializationInfo: sizes}
	info := vk.ComputePipelineCreateInfo{Stage: *stage.Typed(), Layout: k.layout}
	if err := dl.Guarded(func() error { return d.vk.CreateComputePipelines(d.native, store, 1, info.Typed(), &p.native) }); err != nil {
		if k.Private >= 32<<10 { // NVIDIA's driver gives no reason
			err = errs.Errorf("%w; its %d bytes of local variables may be too many", err, k.Private)
		}
		return k.module.rejection(err)
	}
	if !hit && d.cache != nil {
		if err := d.save(key, store); err != nil {
			d.log.Debug("gantry: a pipeline is not cached", "kernel", k.Name, "error", err)
		}
	}
	return nil
}

func (d *device) save(key cache.Key, store vk.PipelineCache) error {
	var size uintptr
	if err := d.vk.GetPipelineCacheData(d.native, store, &size, nil); err != nil || size == 0 {
		return err
	}
	data := make([]byte, size)
	if err := d.vk.GetPipelineCacheData(d.native, store, &size, unsafe.Pointer(&data[0])); err != nil {
		return err
	}
	return d.cache.Put(key, data[:size])
}

func (k *kernel) destroy() {
	d := k.module.dev
	for _, p := range k.pipelines {
		d.vk.DestroyPipeline(d.native, p.native)
	}
	d.vk.DestroyPipelineLayout(d.native, k.layout)
	for _, set := range k.sets {
		d.vk.DestroyDescriptorSetLayout(d.native, set)
	}
}
