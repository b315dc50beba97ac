// Package mempool allocates a context's buffers. It keeps a GPU's closed buffers
// for later allocations, because its driver takes tens of microseconds to
// allocate, and waits for the whole device to free.
package mempool

import (
	"errors"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/bytesize"
	"github.com/gantry-go/gantry/internal/calltable"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/lifetime"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/timeline"
)

// A Pool is the allocator of one context. It sits below the layers, which see
// buffers and not blocks.
type Pool struct {
	ctx   *lifetime.Context
	limit int64          // on the bytes kept; 0 if none are
	next  *driver.Device // the table below

	hooks    []driver.Hook // of the layers that watch Alloc and Free, innermost first
	idleOnly bool          // a layer does more than watch

	mu      sync.Mutex                     // guards the fields below; taken before a timeline's
	bins    map[int]*bin                   // by size; there are 8 sizes to a doubling
	homes   map[driver.Buffer]*bin         // of each block, in use or kept
	known   map[driver.Buffer]lifetime.Key // the blocks whose native handles the program has learnt
	leaving map[*eviction]struct{}
	kept    int64
	era     int // the number of sweeps
	sweep   *time.Timer
	closed  bool
}

// A bin has the blocks of one size that are kept, oldest first.
type bin struct {
	size   int
	blocks []block
}

// A block is memory that no buffer owns, but that work may still be using.
type block struct {
	buffer driver.Buffer
	use    timeline.Point
	era    int
}

// ReadLimit reads GANTRY_POOL_SIZE, and returns -1 if it is not set.
func ReadLimit(lookup func(string) (string, bool)) (int64, error) {
	set, _ := lookup("GANTRY_POOL_SIZE")
	if set == "" {
		return -1, nil
	}
	limit, ok := bytesize.Parse(strings.TrimSpace(set))
	if !ok {
		return 0, errs.Errorf("GANTRY_POOL_SIZE is %q; give bytes, a size such as 2G, or 0 for no pool", set)
	}
	return limit, nil
}

// Start returns the table with the pool in it. limit is what ReadLimit returned.
// A CPU's allocator needs no help.
func (p *Pool) Start(c *lifetime.Context, info *driver.DeviceInfo, limit int64, next *driver.Device) *driver.Device {
	if limit < 0 {
		limit = info.Memory / 4
	}
	if p.ctx = c; limit == 0 || info.Kind == driver.CPU {
		return next
	}
	p.limit, p.next = limit, next
	p.bins, p.homes = map[int]*bin{}, map[driver.Buffer]*bin{}
	p.known, p.leaving = map[driver.Buffer]lifetime.Key{}, map[*eviction]struct{}{}
	return calltable.Inherit(&driver.Device{
		Alloc: func(size int, pinned bool) (driver.Memory, error) {
			if pinned {
				return next.Alloc(size, true)
			}
			lease, err := p.alloc(size, nil)
			return lease.Memory, err
		},
		Free:   func(b driver.Buffer) error { return p.free(block{buffer: b}) },
		Native: p.native,
	}, next)
}

// A Lease is the result of an allocation.
type Lease struct {
	driver.Memory
	// Pooled says that Free takes the memory back while one stream still uses it.
	Pooled bool
	// Use is the last use of the memory before this lease. If that has not
	// ended, it is on the stream that asked.
	Use timeline.Point
}

// Alloc allocates size > 0 bytes, through the layers, for first use on t.
func (p *Pool) Alloc(size int, pinned bool, t *timeline.Line) (lease Lease, err error) {
	err = p.Reclaim(func() (err error) {
		switch {
		case pinned || p.limit == 0 || p.idleOnly:
			lease.Memory, err = p.ctx.Calls.Alloc(size, pinned)
		case len(p.hooks) > 0:
			lease, err = p.allocWatched(size, t)
		default:
			lease, err = p.alloc(size, t)
		}
		return err
	})
	return lease, err
}

// Free frees a buffer, through the layers. Only a Pooled one may have a use pending.
func (p *Pool) Free(b driver.Buffer, pending timeline.Point) error {
	if pending.Line == nil {
		return p.ctx.Calls.Free(b)
	}
	freed := block{buffer: b, use: pending}
	if len(p.hooks) > 0 {
		return p.freeWatched(freed)
	}
	return p.free(freed)
}

// native notes that a block's handle stays Gantry's after its buffer is closed.
func (p *Pool) native(o driver.Object) (h uintptr, offset int, err error) {
	h, offset, err = p.next.Native(o)
	b, _ := o.(driver.Buffer)
	defer slim.Hold(&p.mu)()
	if _, noted := p.known[b]; err == nil && !noted && p.homes[b] != nil {
		p.known[b] = lifetime.KeyOf(b, h).Made()
		p.ctx.Natives.Add(p.known[b])
	}
	return h, offset, err
}

// blockSize rounds a size up by at most an eighth, so that near sizes share blocks.
func blockSize(size int) int {
	step := max(512, 1<<bits.Len(uint(size-1))/16)
	return (size + step - 1) &^ (step - 1)
}

// alloc returns memory that is idle, or is still in use up to a point on t.
func (p *Pool) alloc(size int, t *timeline.Line) (Lease, error) {
	whole := blockSize(size)
	if int64(size) <= p.limit && int64(whole) <= p.limit {
		if b, ok := p.take(whole, t); ok {
			return Lease{Memory: driver.Memory{Buffer: b.buffer}, Pooled: true, Use: b.use}, nil
		}
		mem, err := p.next.Alloc(whole, false)
		if err == nil {
			defer slim.Hold(&p.mu)()
			if p.bins[whole] == nil {
				p.bins[whole] = &bin{size: whole}
			}
			p.homes[mem.Buffer] = p.bins[whole]
			return Lease{Memory: driver.Memory{Buffer: mem.Buffer, Zeroed: mem.Zeroed}, Pooled: true}, nil
		}
		if whole == size || !errors.Is(err, driver.ErrOutOfMemory) {
			return Lease{Memory: mem}, err
		}
	}
	mem, err := p.next.Alloc(size, false)
	return Lease{Memory: mem}, err
}

func (p *Pool) take(size int, t *timeline.Line) (block, bool) {
	defer slim.Hold(&p.mu)()
	// Looking no further keeps the cost flat when other streams hold many blocks.
	const looks = 16
	from := p.bins[size]
	if from == nil {
		return block{}, false
	}
	for i := len(from.blocks) - 1; i >= max(0, len(from.blocks)-looks); i-- {
		if b := from.blocks[i]; b.use.Line == t || b.use.Ended() {
			from.blocks = slices.Delete(from.blocks, i, i+1)
			p.kept -= int64(size)
			return b, true
		}
	}
	return block{}, false
}

// free takes back a block. Other memory must be idle.
func (p *Pool) free(b block) error {
	p.mu.Lock()
	home := p.homes[b.buffer]
	if home == nil || p.closed {
		p.mu.Unlock()
		return p.destroy(b.buffer)
	}
	defer p.mu.Unlock()
	if p.kept+int64(home.size) > p.limit {
		// Making room for many frees at once keeps their cost low.
		room := max(int64(home.size), p.limit/8)
		p.evict(func(old block) bool { return old.era < p.era && p.kept > p.limit-room })
		p.evict(func(block) bool { return p.kept > p.limit-room })
	}
	b.era = p.era
	home.blocks = append(home.blocks, b)
	p.kept += int64(home.size)
	if p.sweep == nil {
		p.sweep = time.AfterFunc(sweepTime, p.sweepOld)
	}
	return nil
}
