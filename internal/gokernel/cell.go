package gokernel

import (
	"sync/atomic"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/slim"
)

// A cell is the pinned memory where kernels leave their faults. It serves one
// stream, job or graph at a time, and is freed only with the device, because freeing
// pinned memory may wait for unrelated work.
type cell struct {
	buffer  driver.Buffer
	staging driver.Staging // zero if the host sees the buffer itself
	seen    []byte         // the cell, or its last copy in staging

	// fresh says that the buffer has yet to be zeroed.
	fresh bool

	generation atomic.Uint32 // of the faults still to be reported; never 0

	gate  int           // its offset among the gates
	epoch atomic.Uint64 // how often that has been shut
}

func (c *cell) view(offset, size int) driver.View {
	return driver.View{Buffer: c.buffer, Offset: offset, Size: size}
}

func (c *cell) word() uint64 { return atomic.LoadUint64((*uint64)(unsafe.Pointer(&c.seen[0]))) }

// advance ends a generation, and reports whether this call was the one to.
func (c *cell) advance(generation uint32) bool {
	return c.generation.CompareAndSwap(generation, max(generation+1, 1))
}

// forget drops the faults of the kernels that have been launched so far.
func (c *cell) forget() { c.advance(c.generation.Load()) }

// A fault is what a cell tells.
type fault struct {
	site uint32 // among those of all kernels

	hasItem  bool
	item     [3]int
	itemSite int // among those of the kernel
}

// takeFault returns, once, this generation's fault.
func (c *cell) takeFault() (f fault, ok bool) {
	w := c.word()
	generation := uint32(w >> 32)
	if generation != c.generation.Load() {
		return f, false
	}
	f.site = uint32(w)
	f.itemSite, f.item, f.hasItem = goabi.ReadItem(c.seen, generation)
	return f, c.advance(generation)
}

// takeCell queues nothing, so it is safe while a stream captures.
func (l *layer) takeCell() (*cell, error) {
	l.mu.Lock()
	if n := len(l.spare); n > 0 {
		c := l.spare[n-1]
		l.spare = l.spare[:n-1]
		l.mu.Unlock()
		return c, nil
	}
	l.mu.Unlock()

	c, err := l.newCell()
	if err != nil {
		return nil, errs.Errorf("allocate memory for the faults of Go kernels: %w", err)
	}
	defer slim.Hold(&l.mu)()
	if l.cells = append(l.cells, c); 8*len(l.cells) < gateBytes {
		c.gate = 8 * len(l.cells)
	}
	return c, nil
}

func (l *layer) newCell() (*cell, error) {
	mem, err := l.next.Alloc(goabi.CellSize, true)
	if err != nil {
		return nil, err
	}
	c := &cell{buffer: mem.Buffer, seen: mem.Host}
	if mem.Host == nil {
		c.fresh = !mem.Zeroed
		if c.staging, c.seen, err = l.next.AllocStaging(goabi.CellSize); err != nil {
			return nil, errs.Join(err, l.next.Free(mem.Buffer))
		}
	}
	c.seen = c.seen[:goabi.CellSize]
	clear(c.seen)
	c.generation.Store(1)
	return c, nil
}

// recycle takes back a cell that no work uses, and drops its unreported fault.
func (l *layer) recycle(c *cell) {
	c.takeFault()
	defer slim.Hold(&l.mu)()
	l.spare = append(l.spare, c)
}

func (l *layer) freeCells() error {
	l.mu.Lock()
	cells := l.cells
	l.cells, l.spare = nil, nil
	l.mu.Unlock()

	var failures []error
	for _, c := range cells {
		if c.staging != 0 {
			failures = append(failures, l.next.FreeStaging(c.staging))
		}
		failures = append(failures, l.next.Free(c.buffer))
	}
	return errs.Join(failures...)
}
