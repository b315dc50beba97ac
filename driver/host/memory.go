package host

import (
	"runtime/debug"
	"sync"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/work"
)

const (
	// largeBlock is the size from which blocks come straight from the system. On
	// the Go heap they would raise the collector's goal and outlive their Free.
	largeBlock = 256 << 10

	// askEvery is how many bytes may be allocated before the system is asked
	// again how much it has left.
	askEvery = 32 << 20
)

// A block is zeroed memory that is aligned for any Go type.
type block struct {
	bytes  []byte
	mapped bool // not on the Go heap
}

// A memory hands out blocks. It refuses what the machine could not back, because
// neither a failed Go allocation nor the kernel's OOM killer returns an error.
type memory struct {
	total  int64
	system func() (total, available int64)

	mu      sync.Mutex // guards the fields below
	live    int64      // bytes in all blocks
	unasked int64      // bytes allocated since the system was asked
	large   map[*block]struct{}
}

func newMemory(system func() (total, available int64)) *memory {
	total, _ := system()
	return &memory{total: total, system: system, large: map[*block]struct{}{}}
}

func (m *memory) alloc(size int, onHeap bool) (*block, error) {
	b, err := m.try(size, onHeap)
	if err != nil && size > 0 && int64(size) <= m.total {
		// Freed blocks, and other garbage, may be what is in the way.
		debug.FreeOSMemory()
		b, err = m.try(size, onHeap)
	}
	return b, err
}

func (m *memory) try(size int, onHeap bool) (*block, error) {
	defer slim.Hold(&m.mu)()
	n := int64(size)
	if n > min(askEvery-m.unasked, m.total-m.live) {
		if spare := m.spareFor(n); n > spare {
			return nil, errs.Errorf("%w: %d bytes wanted, and the machine can spare %d", driver.ErrOutOfMemory, size, spare)
		}
		m.unasked = 0
	} else {
		m.unasked += n
	}
	// The race detector sees only the Go heap.
	b, err := newBlock(size, onHeap || work.RaceEnabled)
	if err != nil {
		return nil, errs.Errorf("%w: the system refuses %d bytes: %w", driver.ErrOutOfMemory, size, err)
	}
	m.live += n
	if size >= largeBlock {
		m.large[b] = struct{}{}
	}
	return b, nil
}

func newBlock(size int, onHeap bool) (*block, error) {
	if size >= largeBlock {
		pages, err := mapPages(size)
		if err != nil || !onHeap {
			return &block{bytes: pages, mapped: true}, err
		}
		// That was a trial of the limits that would be fatal to the heap.
		if err := unmapPages(pages); err != nil {
			return nil, err
		}
	}
	words := make([]uint64, (size+7)/8)
	return &block{bytes: unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), size)}, nil
}

func (m *memory) free(b *block) error {
	m.mu.Lock()
	m.live -= int64(len(b.bytes))
	delete(m.large, b)
	m.mu.Unlock()
	if b.mapped {
		return unmapPages(b.bytes)
	}
	return nil
}

// spare returns how many more bytes the machine can back.
func (m *memory) spare() int64 {
	defer slim.Hold(&m.mu)()
	return m.spareFor(m.total)
}

// spareFor is spare under the lock, except that it may return any lower figure
// that is at least want.
func (m *memory) spareFor(want int64) int64 {
	_, available := m.system()
	available -= min(m.total/32, 256<<20) // for the rest of the program
	if least := available - m.live; least >= want {
		return min(least, m.total-m.live)
	}
	// The system counts a page as available until it is first touched.
	for b := range m.large {
		available -= untouched(b.bytes)
	}
	return max(0, min(available, m.total-m.live))
}
