package culike

import (
	"bytes"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/slim"
)

// Gathering is when a device holds launches back, to send them as one graph.
type Gathering struct {
	// Gap is the longest pause of the program's between two launches of a run.
	Gap time.Duration
	// Delay is how long a launch is held before a goroutine sets out to send it.
	Delay time.Duration
}

const (
	// A run is held from its second launch if the one before it had leastRun, and
	// otherwise once it has that many itself.
	leastRun = 8

	// A batch is cut at mostBatch, or from fullBatch on where the run begins to repeat.
	fullBatch = 32
	mostBatch = 64

	// anchorLife is how many launches may pass with no repeat before another is watched for.
	anchorLife = 1024
)

// geometry and nodeParams are CUDA_KERNEL_NODE_PARAMS_v2, which begins with v1.
type (
	geometry struct {
		function      Handle
		groups, group [3]uint32
		shared        uint32
	}
	nodeParams struct {
		geometry
		list    unsafe.Pointer
		_, _, _ uintptr // extra, kern and ctx
	}
)

func geometryOf(k *Kernel, l *driver.Launch, shared int) geometry {
	g := geometry{function: k.native, shared: uint32(shared)}
	for i := range g.groups {
		g.groups[i], g.group[i] = uint32(l.Groups[i]), uint32(l.Group[i])
	}
	return g
}

// shape hashes all that makes a node slow to change.
func (g *geometry) shape() uint64 {
	h := mix(uint64(g.function), uint64(g.shared))
	for i := range g.groups {
		h = mix(h, uint64(g.groups[i])<<32|uint64(g.group[i]))
	}
	return h
}

func mix(h, x uint64) uint64 {
	h = (h ^ x) * 0x9e3779b97f4a7c15
	return h ^ h>>29
}

// A node is a launch with its own copy of the arguments.
type node struct {
	params   nodeParams
	values   []byte
	pointers []unsafe.Pointer
	kernel   *Kernel // that those two are laid out for
	job      driver.Job

	// Nodes pass from kernel to kernel, so they start with room for most.
	valueRoom   [24]uint64
	pointerRoom [12]unsafe.Pointer
}

// set takes a launch whose arguments have the kernel's sizes.
func (n *node) set(k *Kernel, g *geometry, p *params) {
	if n.kernel != k { // in a loop it is the same
		n.layOut(k)
	}
	n.params.geometry = *g
	for i, size := range k.sizes {
		if size == pointerSize {
			*(*[pointerSize]byte)(n.pointers[i]) = *(*[pointerSize]byte)(p.pointers[i])
		} else {
			copy(unsafe.Slice((*byte)(n.pointers[i]), size), unsafe.Slice((*byte)(p.pointers[i]), size))
		}
	}
}

func (n *node) layOut(k *Kernel) {
	total := 0
	for _, size := range k.sizes {
		total += aligned(size)
	}
	if n.values == nil {
		n.values, n.pointers = unsafe.Slice((*byte)(unsafe.Pointer(&n.valueRoom)), unsafe.Sizeof(n.valueRoom)), n.pointerRoom[:]
	}
	n.values, n.pointers = slices.Grow(n.values[:0], total)[:total], n.pointers[:0]
	clear(n.values)
	at := 0
	for _, size := range k.sizes {
		n.pointers = append(n.pointers, unsafe.Pointer(&n.values[at]))
		at += aligned(size)
	}
	n.kernel, n.params.list = k, unsafe.Pointer(unsafe.SliceData(n.pointers))
}

func (n *node) equal(other *node) bool {
	return n.params.geometry == other.params.geometry && bytes.Equal(n.values, other.values)
}

// A gatherer holds the launches of one stream at a time. Every other call on that
// stream first ends the run, so nothing above the driver can tell.
type gatherer struct {
	device *Device

	inRun    atomic.Bool  // run is not 0; written with mu held
	lastAt   atomic.Int64 // when the last launch returned, by the device's clock
	heldAt   atomic.Int64 // of the first that is held; 0 if there is none, or it is being sent
	busyAt   atomic.Int64 // the last heldAt that was not 0
	enlisted atomic.Bool  // with the sweeper
	failures failures

	// mu guards the fields below. It is held while a batch is sent, so that no later
	// work overtakes that.
	mu           sync.Mutex
	stream       Handle
	loans        int // during which nothing is held, since a borrower's calls are not seen
	run, lastRun int // their lengths
	held         [mostBatch]*node
	count        int    // of held
	shape        uint64 // of held
	anchor       uint64 // the shape of a launch at which to cut, so that batches repeat too
	anchorLeft   int
	graphs       graphCache
}

// offer keeps a launch whose arguments are in p, or reports that the caller must send it.
func (g *gatherer) offer(k *Kernel, l *driver.Launch, p *params, shared int) bool {
	if !k.holdable || p.imported || !slices.Equal(p.sizes, k.sizes) {
		g.endRun()
		return false
	}
	defer slim.Hold(&g.mu)()
	var now int64
	if g.run > 0 {
		if now = g.device.now(); now-g.lastAt.Load() > int64(g.device.Gathering.Gap) {
			g.endRunLocked()
		}
	}
	if g.run++; g.run == 1 {
		g.inRun.Store(true)
		return false
	}
	if g.run <= leastRun && g.lastRun < leastRun || g.loans > 0 || g.graphs.broken {
		g.send()
		return false
	}

	geo := geometryOf(k, l, shared)
	shape := geo.shape()
	if g.anchorLeft--; g.anchorLeft < 0 || shape == g.anchor {
		if g.anchor, g.anchorLeft = shape, anchorLife; g.count >= fullBatch {
			now = g.sendNow()
		}
	}
	if g.held[g.count] == nil {
		g.held[g.count] = new(node)
	}
	n := g.held[g.count]
	n.set(k, &geo, p)
	n.job = l.Job
	g.shape = mix(g.shape, shape)
	g.count++

	// A short run that comes again is sent in two parts. The device runs the first while
	// the second is gathered, which is the shorter because the program will wait for it.
	if g.count == mostBatch || g.run == 1+g.lastRun*7/10 && 2*leastRun <= g.lastRun && g.lastRun <= mostBatch {
		now = g.sendNow()
	}
	if g.lastAt.Store(now); g.count == 1 {
		g.heldAt.Store(now)
		g.busyAt.Store(now)
		g.device.sweeper.enlist(g)
	}
	return true
}

// sendNow returns the time afterwards, since the pause is not the program's.
func (g *gatherer) sendNow() int64 {
	g.send()
	return g.device.now()
}

// send gives the held launches to the library. Their callers have returned, so a
// failure is kept for their next wait.
func (g *gatherer) send() {
	if g.count == 0 {
		return
	}
	g.heldAt.Store(0)
	batch, shape := g.held[:g.count], g.shape
	g.count, g.shape = 0, 0
	if g.graphs.launchOwn(g.stream, batch, shape) {
		return
	}
	for size := mostBatch; size >= leastRun; size /= 2 {
		if len(batch) >= size {
			if !g.graphs.launchGeneral(g.stream, batch[:size]) {
				g.launchEach(batch[:size])
			}
			batch = batch[size:]
		}
	}
	g.launchEach(batch)
}

func (g *gatherer) launchEach(batch []*node) {
	d := g.device
	for _, n := range batch {
		p := &n.params
		err := d.Call(&d.API.LaunchKernel, p.function,
			uintptr(p.groups[0]), uintptr(p.groups[1]), uintptr(p.groups[2]),
			uintptr(p.group[0]), uintptr(p.group[1]), uintptr(p.group[2]),
			uintptr(p.shared), g.stream, uintptr(p.list), 0)
		if err != nil {
			g.failures.add(n.job, err)
		}
	}
}

// endRun comes before any other work on the stream, or question about it. g may be nil.
func (g *gatherer) endRun() {
	if g != nil && g.inRun.Load() {
		defer slim.Hold(&g.mu)()
		g.endRunLocked()
	}
}

// tryEndRun is endRun for one who must not wait behind another goroutine's batch.
func (g *gatherer) tryEndRun() bool {
	if g == nil || !g.inRun.Load() {
		return true
	}
	if !g.mu.TryLock() {
		return false
	}
	defer g.mu.Unlock()
	g.endRunLocked()
	return true
}

func (g *gatherer) endRunLocked() {
	if g.send(); g.run > 0 {
		g.run, g.lastRun = 0, g.run
		g.inRun.Store(false)
	}
}

// lend ends the run, and counts a loan that begins or ends.
func (g *gatherer) lend(loans int) {
	if g != nil {
		defer slim.Hold(&g.mu)()
		g.endRunLocked()
		g.loans += loans
	}
}
