package gantry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/bytesize"
)

// A memoryPool keeps a GPU's closed buffers for later allocations, because its
// driver takes tens of microseconds to allocate, and waits for the whole device
// to free. It sits below the layers, which see buffers and not blocks.
type memoryPool struct {
	ctx   *deviceContext
	limit int64          // on the bytes kept; 0 turns the pool off
	next  *driver.Device // the table below

	mu      sync.Mutex                  // guards the fields below
	bins    map[int]*bin                // by size; there are 8 sizes to a doubling
	homes   map[driver.Buffer]*bin      // of each block, in use or kept
	known   map[driver.Buffer]nativeKey // the blocks whose native handles the program has learnt
	leaving map[chan struct{}]struct{}  // the evictions under way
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
	use    point
	era    int
}

// sweepTime is how long a block is kept at least, and half of the most. Other
// users of the GPU cannot ask for it back.
const sweepTime = 5 * time.Second

// poolLimit reads GANTRY_POOL_SIZE, and returns -1 if it is not set.
func poolLimit(lookup func(string) (string, bool)) (int64, error) {
	set, _ := lookup("GANTRY_POOL_SIZE")
	if set == "" {
		return -1, nil
	}
	limit, ok := bytesize.Parse(strings.TrimSpace(set))
	if !ok {
		return 0, fmt.Errorf("GANTRY_POOL_SIZE is %q; give bytes, a size such as 2G, or 0 for no pool", set)
	}
	return limit, nil
}

// start returns the table with the pool in it. A CPU's allocator needs no help.
func (p *memoryPool) start(c *deviceContext, next *driver.Device) *driver.Device {
	if p.limit = c.rt.poolLimit; p.limit < 0 {
		p.limit = c.info.Memory / 4
	}
	if p.limit == 0 || c.info.Kind == driver.CPU {
		p.limit = 0
		return next
	}
	p.ctx, p.next = c, next
	p.bins, p.homes = map[int]*bin{}, map[driver.Buffer]*bin{}
	p.known, p.leaving = map[driver.Buffer]nativeKey{}, map[chan struct{}]struct{}{}
	return inherit(&driver.Device{
		Alloc: func(size int, pinned bool) (driver.Memory, error) {
			if pinned {
				return next.Alloc(size, true)
			}
			mem, _, _, err := p.alloc(size, nil)
			return mem, err
		},
		Free:   func(b driver.Buffer) error { return p.free(b, point{}) },
		Native: p.native,
	}, next)
}

// native notes that a block's handle stays Gantry's after its buffer is closed.
func (p *memoryPool) native(o driver.Object) (h uintptr, offset int, err error) {
	h, offset, err = p.next.Native(o)
	b, _ := o.(driver.Buffer)
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, noted := p.known[b]; err == nil && !noted && p.homes[b] != nil {
		p.known[b] = p.ctx.keyOf(b, h).asMade()
		p.ctx.rt.natives.add(p.known[b])
	}
	return h, offset, err
}

// destroy gives memory back to the driver.
func (p *memoryPool) destroy(b driver.Buffer) error {
	p.mu.Lock()
	delete(p.homes, b)
	if key, noted := p.known[b]; noted {
		delete(p.known, b)
		p.ctx.rt.natives.remove(key)
	}
	p.mu.Unlock()
	return p.next.Free(b)
}

// blockSize rounds a size up by at most an eighth, so that near sizes share blocks.
func blockSize(size int) int {
	step := max(512, 1<<bits.Len(uint(size-1))/16)
	return (size + step - 1) &^ (step - 1)
}

// alloc returns memory that is idle, or is still in use up to a point on t.
func (p *memoryPool) alloc(size int, t *timeline) (_ driver.Memory, use point, pooled bool, _ error) {
	whole := blockSize(size)
	if int64(size) <= p.limit && int64(whole) <= p.limit {
		if b, ok := p.take(whole, t); ok {
			return driver.Memory{Buffer: b.buffer}, b.use, true, nil
		}
		mem, err := p.next.Alloc(whole, false)
		if err == nil {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.bins[whole] == nil {
				p.bins[whole] = &bin{size: whole}
			}
			p.homes[mem.Buffer] = p.bins[whole]
			return driver.Memory{Buffer: mem.Buffer, Zeroed: mem.Zeroed}, point{}, true, nil
		}
		if whole == size || !errors.Is(err, ErrOutOfMemory) {
			return mem, point{}, false, err
		}
	}
	mem, err := p.next.Alloc(size, false)
	return mem, point{}, false, err
}

func (p *memoryPool) take(size int, t *timeline) (block, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// Looking no further keeps the cost flat when other streams hold many blocks.
	const looks = 16
	from := p.bins[size]
	if from == nil {
		return block{}, false
	}
	for i := len(from.blocks) - 1; i >= max(0, len(from.blocks)-looks); i-- {
		if b := from.blocks[i]; b.use.timeline == t || b.use.ended() {
			from.blocks = slices.Delete(from.blocks, i, i+1)
			p.kept -= int64(size)
			return b, true
		}
	}
	return block{}, false
}

// free takes back a block whose last use is at use. Other memory must be idle.
func (p *memoryPool) free(buffer driver.Buffer, use point) error {
	p.mu.Lock()
	home := p.homes[buffer]
	if home == nil || p.closed {
		p.mu.Unlock()
		return p.destroy(buffer)
	}
	size := home.size
	var evicted []block
	if p.kept+int64(size) > p.limit {
		// Making room for many frees at once keeps their cost low.
		room := max(int64(size), p.limit/8)
		evicted = p.remove(func(b block) bool { return b.era < p.era && p.kept > p.limit-room })
		evicted = append(evicted, p.remove(func(block) bool { return p.kept > p.limit-room })...)
	}
	home.blocks = append(home.blocks, block{buffer, use, p.era})
	p.kept += int64(size)
	if p.sweep == nil {
		p.sweep = time.AfterFunc(sweepTime, p.sweepOld)
	}
	p.mu.Unlock()
	p.evict(evicted)
	return nil
}

func (p *memoryPool) sweepOld() {
	p.mu.Lock()
	evicted := p.remove(func(b block) bool { return b.era < p.era })
	p.era++
	if p.sweep = nil; p.kept > 0 {
		p.sweep = time.AfterFunc(sweepTime, p.sweepOld)
	}
	p.mu.Unlock()
	p.evict(evicted)
}

// remove takes blocks out for evict. It is called with p.mu held.
func (p *memoryPool) remove(pick func(block) bool) (removed []block) {
	for size, from := range p.bins {
		from.blocks = slices.DeleteFunc(from.blocks, func(b block) bool {
			if !pick(b) {
				return false
			}
			removed = append(removed, b)
			p.kept -= int64(size)
			p.ctx.objects.Add(1)
			p.ctx.releasing.Add(1)
			return true
		})
		if len(from.blocks) == 0 {
			from.blocks = nil // lets go of the array
		}
	}
	return removed
}

// evict frees blocks in the background, each once its work has ended. The
// channel is closed when all are gone.
func (p *memoryPool) evict(blocks []block) <-chan struct{} {
	if len(blocks) == 0 {
		return nil
	}
	c, left, gone := p.ctx, len(blocks), make(chan struct{})
	p.mu.Lock()
	p.leaving[gone] = struct{}{}
	p.mu.Unlock()
	for _, b := range blocks {
		b.use.whenEnded(func() {
			c.background.Add(func() {
				c.report(contain(func() error { return p.destroy(b.buffer) }))
				c.releasing.Add(-1)
				if left--; left == 0 {
					p.mu.Lock()
					delete(p.leaving, gone)
					p.mu.Unlock()
					close(gone)
				}
				c.objects.Done()
			})
		})
	}
	return gone
}

// evictAll is evict for all the blocks kept. It returns nil if there were none.
func (p *memoryPool) evictAll() <-chan struct{} {
	p.mu.Lock()
	all := p.remove(func(block) bool { return true })
	p.mu.Unlock()
	return p.evict(all)
}

// close is called when the work on the context's streams has ended.
func (p *memoryPool) close() {
	p.mu.Lock()
	p.closed = true
	if p.sweep != nil {
		p.sweep.Stop()
	}
	p.mu.Unlock()
	p.evictAll()
}

// Trim gives the memory that Gantry keeps from closed buffers back to the
// device, and waits until it is free, which is after the work that used it.
// That also happens when an allocation runs out of memory, and to memory that
// is not used again within seconds.
func (d *Device) Trim(ctx context.Context) error {
	return d.call("trim", func() error {
		if err := usable(ctx); err != nil {
			return err
		}
		p := &d.ctx.pool
		p.evictAll()
		p.mu.Lock()
		leaving := slices.Collect(maps.Keys(p.leaving))
		p.mu.Unlock()
		for _, gone := range leaving {
			if err := await(ctx, gone); err != nil {
				return err
			}
		}
		return nil
	})
}
