package vulkan_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/driver/internal/vk"
	"github.com/gantry-go/gantry/driver/vulkan"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// A guest is foreign code that has borrowed a device.
type guest struct {
	*testing.T
	vk     *vk.Funcs
	stream *gantry.Stream
}

func newGuest(t *testing.T) guest {
	spy := new(vulkan.Spy)
	s := stream(t, testdev.Open(t, testenv.Vulkan, gantry.WithDrivers(spy)))
	return guest{t, spy.Funcs(), s}
}

// fill submits a command buffer that fills b with each value in turn, with no barrier.
func (g guest) fill(n gantry.Native, b *gantry.Buffer[uint32], values ...uint32) error {
	device := vk.Device(n.Device().Context)
	h, offset, err := n.Handle(b)
	var pool vk.CommandPool
	must(g, errors.Join(err, g.vk.CreateCommandPool(device, vk.CommandPoolCreateInfo{QueueFamilyIndex: uint32(n.Device().QueueFamily)}.Typed(), &pool)))
	g.Cleanup(func() { g.vk.DestroyCommandPool(device, pool) })
	var commands vk.CommandBuffer
	must(g, g.vk.AllocateCommandBuffers(device, vk.CommandBufferAllocateInfo{CommandPool: pool, CommandBufferCount: 1}.Typed(), &commands))
	must(g, g.vk.BeginCommandBuffer(commands, vk.CommandBufferBeginInfo{}.Typed()))
	var calls dl.Batch
	for _, value := range values {
		g.vk.CmdFillBuffer(&calls, commands, vk.Buffer(h), uint64(offset), uint64(4*b.Len()), value)
	}
	calls.Run()
	must(g, g.vk.EndCommandBuffer(commands))
	return g.vk.QueueSubmit(vk.Queue(n.Stream()), 1, vk.SubmitInfo{CommandBufferCount: 1, PCommandBuffers: &commands}.Typed(), 0)
}

func TestABorrowersWorkTakesItsPlaceInTheStream(t *testing.T) {
	g := newGuest(t)
	s, other := g.stream, stream(t, g.stream.Device())
	b, copies, far := upload(t, s, make([]uint32, 2)), upload(t, s, make([]uint32, 4)), upload(t, other, []uint32{0})
	for range 300 { // a backlog
		must(t, b.Fill(s, 1))
	}
	must(t, s.Lend(func(n gantry.Native) error {
		recorded := make(chan error)
		go func() { recorded <- far.Fill(other, 9) }()
		must(t, errors.Join(<-recorded, g.fill(n, b, 2), gantry.Copy(s, copies.Slice(0, 2), b)))
		holds(t, s, b, []uint32{2, 2})
		return g.fill(n, b, 3)
	}, b))
	must(t, gantry.Copy(s, copies.Slice(2, 4), b))
	holds(t, s, copies, []uint32{2, 2, 3, 3})
	holds(t, other, far, []uint32{9})

	_, err := s.Record(func(s *gantry.Stream) error { return s.Lend(func(gantry.Native) error { return nil }) })
	expect.Is(t, err, errors.ErrUnsupported, "recorded")
}

func TestTheLayerSeesAMissingBarrier(t *testing.T) {
	if !testdev.OnlyVulkan() {
		out, _ := testdev.VulkanCommand(t, os.Args[0], "-test.run="+t.Name()).CombinedOutput()
		if !strings.Contains(string(out), "Validation Error: [ SYNC-HAZARD-WRITE-AFTER-WRITE") {
			t.Errorf("the layer is silent:\n%s", out)
		}
		return
	}
	g := newGuest(t)
	b := upload(t, g.stream, []uint32{0})
	must(t, errors.Join(g.stream.Lend(func(n gantry.Native) error { return g.fill(n, b, 1, 2) }, b), g.stream.Sync(t.Context())))
}

// hold has another stream wait for a fence, which release signals.
func (g guest) hold(s *gantry.Stream) (release func()) {
	var native gantry.NativeDevice
	must(g, g.stream.Lend(func(n gantry.Native) error { native = n.Device(); return nil }))
	var fence vk.Fence
	must(g, g.vk.CreateFence(vk.Device(native.Context), vk.FenceCreateInfo{}.Typed(), &fence))
	e, err := s.Device().ImportEvent(uintptr(fence), gantry.Transfer())
	must(g, errors.Join(err, s.After(e)))
	g.Cleanup(func() { must(g, e.Close()) })
	return func() {
		must(g, g.stream.Lend(func(n gantry.Native) error { return g.vk.QueueSubmit(vk.Queue(n.Stream()), 0, nil, fence) }))
	}
}

func TestAFenceHoldsAStreamAndNotItsQueue(t *testing.T) {
	g := newGuest(t)
	held := stream(t, g.stream.Device())
	b := upload(t, g.stream, []uint32{1})
	must(t, g.stream.Sync(t.Context()))
	release := g.hold(held)
	must(t, b.Fill(held, 2))
	holds(t, g.stream, b, []uint32{1})
	release()
	holds(t, held, b, []uint32{2})
}

func TestBadImportsAreRefused(t *testing.T) {
	s := stream(t, open(t))
	dev, b := s.Device(), upload(t, s, []byte{1})
	var native gantry.NativeDevice
	var buffer uintptr
	must(t, s.Lend(func(n gantry.Native) (err error) { native = n.Device(); buffer, _, err = n.Handle(b); return err }, b))
	for cause, spoil := range map[string]func(*gantry.NativeDevice){
		"VkInstance":       func(n *gantry.NativeDevice) { n.Platform = 0 },
		"VkDevice is null": func(n *gantry.NativeDevice) { n.Context = 0 },
		"VkPhysicalDevice": func(n *gantry.NativeDevice) { n.Device++ },
		"QueueFamily 99":   func(n *gantry.NativeDevice) { n.QueueFamily = 99 },
	} {
		n := native
		spoil(&n)
		_, err := open(t).Runtime().ImportDevice(n, gantry.Borrow(nil))
		expect.Names(t, err, cause)
	}
	_, err := gantry.ImportBuffer[byte](dev, buffer, 1<<30, gantry.Borrow(nil))
	expect.Names(t, err, "shorter")
	_, err = gantry.ImportBuffer[byte](dev, 1, 1, gantry.Retain())
	expect.Is(t, err, errors.ErrUnsupported, "counts no references")
	_, err = dev.ImportProgram(1, gantry.Borrow(nil))
	expect.Is(t, err, errors.ErrUnsupported, "devimage.Parse")
}
