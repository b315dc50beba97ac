package culike

import "unsafe"

// In a graph, CUDA can set a kernel up while the one before it runs, which it calls
// programmatic dependent launch. That keeps their order only if the later kernel itself
// waits before it touches memory, as those of a Module that Overlaps do.

const (
	attributeOverlap = 6 // CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
	portOverlap      = 1 // CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC
	edgeOverlap      = 1 // CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC
)

// A kernel that waits keeps other streams from its share of the GPU, for as long as the one
// before it runs. So only small grids start early, and they alone have much to gain.
const (
	mostEarlyGroups = 256
	mostEarlyItems  = 32 << 10
	mostEarlyShared = 2 << 20 // bytes
)

// edgeData is CUgraphEdgeData, launchConfig CUlaunchConfig, and launchAttribute CUlaunchAttribute.
type (
	edgeData struct {
		fromPort, _, kind uint8
		_                 [5]uint8
	}
	launchConfig struct {
		groups, group [3]uint32
		shared        uint32
		stream        Handle
		attributes    *launchAttribute
		count         uint32
	}
	launchAttribute struct {
		id, _ uint32
		value [16]uint32
	}
)

// canOverlap reports whether the library has such edges in graphs, as it does from CUDA 12.3 on.
func (api *API) canOverlap() bool {
	return api.LaunchKernelEx.Present() && api.GraphAddDependencies.Present()
}

func (k *Kernel) mayStartEarly(g *geometry) bool {
	groups := int(g.groups[0]) * int(g.groups[1]) * int(g.groups[2])
	return k.overlaps && groups <= mostEarlyGroups &&
		groups*int(g.group[0]*g.group[1]*g.group[2]) <= mostEarlyItems &&
		groups*(k.staticShared+int(g.shared)) <= mostEarlyShared
}

// captureOverlapping launches k on a stream that captures.
func (d *Device) captureOverlapping(f *frame, stream Handle, k *Kernel, g *geometry) error {
	list, err := f.params.list(k.sizes)
	if err != nil {
		return err
	}
	config := &launchConfig{g.groups, g.group, g.shared, stream, &launchAttribute{id: attributeOverlap, value: [16]uint32{1}}, 1}
	return d.Do(func() error { return d.API.LaunchKernelEx.Call(uintptr(unsafe.Pointer(config)), k.native, list, 0) })
}
