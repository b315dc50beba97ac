package vulkan

import (
	"cmp"
	"errors"
	"math"
	"math/bits"
	"slices"
	"sort"
	"sync"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/vk"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// granule is the unit of memory. No device asks a descriptor for more alignment.
const granule = 256

// A heap cuts buffers out of large blocks, because a device may allow as few as
// 4,096 allocations. A buffer of over a quarter of a block gets one of its own.
type heap struct {
	dev          *device
	block        int
	needs, likes uint32 // properties of memory
	shuns        uint32

	mu     sync.RWMutex // guards blocks, and the gaps of each
	blocks []*block
}

// A block is one allocation, all of which is one VkBuffer.
type block struct {
	native  vk.Buffer
	memory  vk.DeviceMemory
	address uint64
	size    int
	host    []byte // nil unless the host can reach it
	cached  bool   // for the host
	gaps    []span // in order, and apart
}

type span struct{ offset, size int }

// A buffer is a part of a block.
type buffer struct {
	dev   *device
	heap  *heap // nil if it is imported
	block *block
	span
	owned bool // for an imported one
}

// A place is a byte in a VkBuffer.
type place struct {
	native vk.Buffer
	offset uint64
}

func (b *buffer) at(offset int) place { return place{b.block.native, uint64(b.offset + offset)} }

func (b *buffer) addressAt(offset int) uint64 { return b.block.address + uint64(b.offset+offset) }

// bytes returns nil for memory that the host cannot reach.
func (b *buffer) bytes(size int) []byte {
	if b.block.host == nil {
		return nil
	}
	return b.block.host[b.offset:][:size:size]
}

const (
	onDevice = vk.MemoryPropertyDeviceLocalBit
	cached   = vk.MemoryPropertyHostCachedBit
	visible  = vk.MemoryPropertyHostVisibleBit | vk.MemoryPropertyHostCoherentBit
)

func (d *device) planHeaps() {
	d.local = heap{dev: d, block: 32 << 20, needs: onDevice, shuns: visible}
	d.host = heap{dev: d, block: 8 << 20, needs: visible, likes: cached, shuns: onDevice}
	d.arguments = heap{dev: d, block: 1 << 20, needs: visible, likes: onDevice}
	if d.unified() { // pinned memory is then as quick for kernels as any
		d.host.likes, d.host.shuns = cached|onDevice, 0
		d.local.likes, d.local.shuns = cached|visible, 0
		d.stagingIsCached = slices.ContainsFunc(d.host.types(math.MaxUint32), func(i uint32) bool {
			return d.memory.MemoryTypes[i].PropertyFlags&cached != 0
		})
	}
}

// types returns those of the allowed memory types that will do, best first.
func (h *heap) types(allowed uint32) (list []uint32) {
	memory := &h.dev.memory
	for i, t := range memory.MemoryTypes[:memory.MemoryTypeCount] {
		usual := t.PropertyFlags&^(onDevice|cached|visible) == 0
		if allowed>>i&1 != 0 && usual && t.PropertyFlags&h.needs == h.needs && (h.needs != onDevice || t.HeapIndex == h.dev.heap) {
			list = append(list, uint32(i))
		}
	}
	score := func(i uint32) int {
		flags := memory.MemoryTypes[i].PropertyFlags
		score := -bits.OnesCount32(flags & h.shuns)
		if h.maps(flags) {
			score += int(flags & h.likes) // a cache counts for most
		}
		return score
	}
	sort.SliceStable(list, func(i, j int) bool { return score(list[i]) > score(list[j]) })
	return list
}

// maps reports whether the host gets to reach the heap's memory of such a type.
func (h *heap) maps(flags uint32) bool { return flags&(h.needs|h.likes)&visible == visible }

func (h *heap) take(size int) (*buffer, error) {
	if most := h.dev.info.MaxAlloc; int64(size) > most {
		return nil, errs.Errorf("%w: a buffer can have at most %d bytes", driver.ErrOutOfMemory, most)
	}
	size = (size + granule - 1) &^ (granule - 1)
	whole := size
	if size <= h.block/4 {
		if b := h.fit(size); b != nil {
			return b, nil
		}
		whole = h.block
	}
	fresh, err := h.newBlock(whole)
	if errors.Is(err, driver.ErrOutOfMemory) && whole > size {
		fresh, err = h.newBlock(size)
	}
	if err != nil {
		return nil, err
	}
	if fresh.size > size {
		fresh.gaps = []span{{size, fresh.size - size}}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.blocks = append(h.blocks, fresh)
	return &buffer{dev: h.dev, heap: h, block: fresh, span: span{0, size}}, nil
}

// fit takes the first gap that is large enough, if there is one.
func (h *heap) fit(size int) *buffer {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, b := range h.blocks {
		if i := slices.IndexFunc(b.gaps, func(gap span) bool { return gap.size >= size }); i >= 0 {
			gap := b.gaps[i]
			if b.gaps[i] = (span{gap.offset + size, gap.size - size}); gap.size == size {
				b.gaps = slices.Delete(b.gaps, i, i+1)
			}
			return &buffer{dev: h.dev, heap: h, block: b, span: span{gap.offset, size}}
		}
	}
	return nil
}

// release frees a block once it is empty, but keeps one for small buffers.
func (b *buffer) release() {
	h, from, gap := b.heap, b.block, b.span
	h.mu.Lock()
	i, _ := slices.BinarySearchFunc(from.gaps, gap, func(a, b span) int { return cmp.Compare(a.offset, b.offset) })
	end := i
	if i < len(from.gaps) && from.gaps[i].offset == gap.offset+gap.size {
		gap.size, end = gap.size+from.gaps[i].size, i+1
	}
	if i > 0 && from.gaps[i-1].offset+from.gaps[i-1].size == gap.offset {
		i--
		gap = span{from.gaps[i].offset, from.gaps[i].size + gap.size}
	}
	from.gaps = slim.Insert(slices.Delete(from.gaps, i, end), i, gap)
	spare := gap.size == from.size &&
		(from.size != h.block || slices.ContainsFunc(h.blocks, func(other *block) bool { return other != from && len(other.gaps) > 0 }))
	if spare {
		h.blocks = slim.DeleteFunc(h.blocks, func(other *block) bool { return other == from })
	}
	h.mu.Unlock()
	if spare {
		h.destroyBlock(from)
	}
}

// find returns where some of the heap's own memory is.
func (h *heap) find(mem []byte) (place, bool) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, b := range h.blocks {
		if offset := native.Address(mem) - native.Address(b.host); offset < uintptr(len(b.host)) {
			return place{b.native, uint64(offset)}, true
		}
	}
	return place{}, false
}

func (h *heap) newBlock(size int) (*block, error) {
	const usage = vk.BufferUsageTransferSrcBit | vk.BufferUsageTransferDstBit | vk.BufferUsageStorageBufferBit |
		vk.BufferUsageUniformBufferBit | vk.BufferUsageShaderDeviceAddressBit
	d, b := h.dev, &block{size: size}
	if err := d.vk.CreateBuffer(d.native, vk.BufferCreateInfo{Size: uint64(size), Usage: usage}.Typed(), &b.native); err != nil {
		return nil, err
	}
	if err := h.back(b); err != nil {
		h.destroyBlock(b)
		return nil, err
	}
	b.address = d.addressOf(b.native)
	return b, nil
}

func (d *device) addressOf(b vk.Buffer) uint64 {
	return d.vk.GetBufferDeviceAddress(d.native, vk.BufferDeviceAddressInfo{Buffer: b}.Typed())
}

// back gives a block its memory.
func (h *heap) back(b *block) error {
	d := h.dev
	var needs vk.MemoryRequirements
	d.vk.GetBufferMemoryRequirements(d.native, b.native, &needs)
	info := vk.MemoryAllocateInfo{AllocationSize: needs.Size}.Typed()
	link(&info.PNext, vk.MemoryAllocateFlagsInfo{Flags: vk.MemoryAllocateDeviceAddressBit}.Typed())
	err := errs.Errorf("%w: the device has no memory of that kind and size", driver.ErrOutOfMemory)
	var chosen vk.MemoryType
	for _, info.MemoryTypeIndex = range h.types(needs.MemoryTypeBits) {
		if chosen = d.memory.MemoryTypes[info.MemoryTypeIndex]; needs.Size > d.memory.MemoryHeaps[chosen.HeapIndex].Size {
			continue
		}
		if err = d.vk.AllocateMemory(d.native, info, &b.memory); !errors.Is(err, driver.ErrOutOfMemory) {
			break
		}
	}
	if err != nil {
		b.memory = 0
		return err
	}
	if err := d.vk.BindBufferMemory(d.native, b.native, b.memory, 0); err != nil || !h.maps(chosen.PropertyFlags) {
		return err
	}
	var start uintptr
	if err := d.vk.MapMemory(d.native, b.memory, 0, uint64(b.size), 0, &start); err != nil {
		return err
	}
	b.host, b.cached = dl.Bytes(start, b.size), chosen.PropertyFlags&cached != 0
	return nil
}

func (h *heap) destroyBlock(b *block) {
	d := h.dev
	d.vk.DestroyBuffer(d.native, b.native)
	d.vk.FreeMemory(d.native, b.memory)
}

func (h *heap) destroy() {
	for _, b := range h.blocks {
		h.destroyBlock(b)
	}
}
