package vulkan

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/vk"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// mostQueues is how many queues a device's streams share. Each takes time to make.
const mostQueues = 4

// A device is one VkDevice.
type device struct {
	*instance
	*gpu
	native vk.Device
	owned  bool
	family uint32

	local, host, arguments heap
	stagingIsCached        bool // known only if the device is unified
	feeder                 feeder
	lending                lending
	mover                  func() (*kernel, error)
	moverModule            driver.Module
	lost                   atomic.Pointer[error]

	mu        sync.Mutex // guards the fields below, and each queue's count of streams
	queues    []*queue
	ownQueues int // how many of them new streams may use; the others are imported
	lines     []*line
	batches   []*batch
	clocks    clocks
}

func (in *instance) open(index int) (*driver.Device, error) {
	g, err := native.Pick("Vulkan", in.gpus, index)
	if err != nil {
		return nil, err
	}
	queues := vk.DeviceQueueCreateInfo{QueueFamilyIndex: uint32(g.family)}
	queues.QueueCount, queues.PQueuePriorities = array(slices.Repeat([]float32{0.5}, min(int(g.families[g.family].QueueCount), mostQueues)))
	info := vk.DeviceCreateInfo{PNext: g.features.request(g.extensions), QueueCreateInfoCount: 1, PQueueCreateInfos: queues.Typed()}
	info.EnabledExtensionCount, info.PpEnabledExtensionNames = cStrings(slim.DeleteFunc(slim.Clone(wantedExtensions), func(e string) bool { return !g.has(e) })...)
	d := &device{instance: in, gpu: g, owned: true, family: uint32(g.family)}
	if err := dl.Keeping(func() error { return g.vk.CreateDevice(g.physical, info.Typed(), &d.native) }); err != nil {
		return nil, err
	}
	return d.start(queues.QueueCount), nil
}

// start returns the table. It has no Idle, because a Mark costs no more.
func (d *device) start(queues uint32) *driver.Device {
	for i := range queues {
		q := new(queue)
		d.vk.GetDeviceQueue(d.native, d.family, i, &q.native)
		d.queues = append(d.queues, q)
	}
	d.ownQueues = len(d.queues)
	d.mover = sync.OnceValues(d.loadMover)
	d.planHeaps()
	table := &driver.Device{
		Close:      d.close,
		Disown:     func() { d.owned = false },
		FreeMemory: d.freeMemory,

		NewStream:     d.newStream,
		DestroyStream: d.destroyStream,
		Drain:         d.drain,
		Discard:       d.discard,

		Mark:         d.mark,
		DestroyEvent: d.destroyEvent,
		Query:        d.query,
		Elapsed:      d.elapsed,
		After:        d.after,

		Alloc:        d.alloc,
		Free:         d.free,
		Fill:         d.fill,
		Copy:         d.copy,
		Map:          d.mapView,
		Unmap:        func(driver.Stream, driver.View, []byte) error { return nil },
		AllocStaging: d.allocStaging,
		FreeStaging:  d.freeStaging,
		Write:        d.write,
		Read:         d.read,
		InlineWrite:  inlineWrite,

		Load:   d.load,
		Unload: d.unload,
		Kernel: d.kernel,
		Launch: d.launch,

		BeginCapture: d.beginCapture,
		EndCapture:   d.endCapture,
		LaunchGraph:  d.launchGraph,
		DestroyGraph: d.destroyGraph,

		ImportStream: d.importStream,
		ImportEvent:  d.importEvent,
		ImportBuffer: d.importBuffer,
		ImportModule: importModule,
		Lend:         d.lend,
		NativeDevice: d.nativeDevice,
		Native:       d.nativeHandle,
		Address:      func(h uintptr) (uint64, error) { return d.addressOf(vk.Buffer(h)), nil },
	}
	if d.unified() {
		table.Reach, table.WhileIdle = d.reach, d.whileIdle
	}
	return table
}

func (d *device) close() error {
	d.feeder.jobs.Wait()
	err := d.unloadMover()
	for _, b := range d.batches {
		b.destroy()
	}
	for _, l := range d.lines {
		d.vk.DestroySemaphore(d.native, l.semaphore)
	}
	for _, pool := range d.clocks.pools {
		d.vk.DestroyQueryPool(d.native, pool)
	}
	for _, h := range []*heap{&d.local, &d.host, &d.arguments} {
		h.destroy()
	}
	if d.owned {
		dl.Guard(func() { d.vk.DestroyDevice(d.native) })
	}
	return err
}

// lose ends the device for good, because work that it was given may never run.
func (d *device) lose(err error) error {
	if !errors.Is(err, driver.ErrDeviceLost) {
		err = errs.Errorf("%w: %v", driver.ErrDeviceLost, err) // %v, as it must not look like a shortage that passes
	}
	d.lost.CompareAndSwap(nil, &err)
	return d.failure()
}

func (d *device) failure() error {
	if err := d.lost.Load(); err != nil {
		return *err
	}
	return nil
}

// pop takes the last of some spare objects, or returns the zero T. mu is the list's.
func pop[T any](mu *sync.Mutex, list *[]T) (last T) {
	defer slim.Hold(mu)()
	if n := len(*list) - 1; n >= 0 {
		last, *list = (*list)[n], (*list)[:n]
	}
	return last
}
