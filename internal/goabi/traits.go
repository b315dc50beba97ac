package goabi

// Traits are what a device promises beyond the least, as its driver tells
// the compiler in devimage.Target.
type Traits uint32

// The traits. Each that ends in 64 follows its twin for float32.
const (
	KeepsSpecials32 Traits = 1 << iota // signed zeros, infinities and NaNs
	KeepsSpecials64
	KeepsSubnormals32
	KeepsSubnormals64
	RoundsToEven32
	RoundsToEven64
	HasFMA32 // the instruction of VK_KHR_shader_fma
	HasFMA64

	AddsFloats32 // atomically, in buffers
	AddsFloats64
	AddsShared32 // the same in shared memory
	AddsShared64

	FusesFMA // GLSL's fma rounds once, which Vulkan does not promise

	HasMemoryModel // Vulkan's own, without which a barrier need not order the accesses to a buffer
	Reconverges    // items that a branch has parted come together after it, if the shader asks

	// IsLavapipe asks for the remedies for its faults. Branches nest only so deep:
	// see TooDeep. A float64 may be truncated wrongly. And a load whose address
	// is the same in all items may be made under a branch that none takes, as
	// after a failed check.
	IsLavapipe

	// IsNVIDIA asks for quicker divisions, and for the remedies for the faults of its compiler.
	IsNVIDIA

	// Overlaps is for a CUDA device. It asks for kernels that begin with Overlap, if the device has that.
	Overlaps

	// Ungated asks for kernels with no Gate, so that a benchmark can tell what it costs.
	Ungated

	// IsGPU is for a device of any driver. The runtime adds it.
	IsGPU

	// Warpgroups is for a CUDA device. It asks for wgmma, if the device has that.
	Warpgroups
)

// IsPoCL says that a sub-group's operation in SPIR-V waits for the whole group. It shares
// the bit of a trait that only Vulkan's devices have.
const IsPoCL = IsLavapipe

// Has reports whether t has a trait that ends in 32, or its twin if size is 8.
func (t Traits) Has(trait Traits, size int) bool { return t&(trait<<(size/8)) != 0 }

// FloatAtomics returns the traits of an OpenCL or Level Zero device, whose float64 always has subnormals.
// Both APIs report the atomic operations on each width in the same bits.
func FloatAtomics(of32, of64 uint32, flushes bool) Traits {
	const globalAdd, localAdd = 1, 17 // the numbers of the bits
	both := func(bit int) Traits { return Traits(of32>>bit&1 | of64>>bit&1<<1) }
	t := AddsFloats32*both(globalAdd) | AddsShared32*both(localAdd) | KeepsSubnormals64
	if !flushes {
		t |= KeepsSubnormals32
	}
	return t
}
