package mempool

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/lifetime"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/timeline"
)

// sweepTime is how long a block is kept at least, and half of the most. Other
// users of the GPU cannot ask for it back.
const sweepTime = 5 * time.Second

// An eviction is a block on its way back to the driver.
type eviction struct {
	lifetime.Object
	pool   *Pool
	buffer driver.Buffer
	gone   chan struct{}
}

// evict frees the blocks that pick accepts in the background, each once its work
// has ended. It is called with p.mu held.
func (p *Pool) evict(pick func(block) bool) {
	for size, from := range p.bins {
		from.blocks = slices.DeleteFunc(from.blocks, func(b block) bool {
			if !pick(b) {
				return false
			}
			p.kept -= int64(size)
			e := &eviction{pool: p, buffer: b.buffer, gone: make(chan struct{})}
			p.leaving[e] = struct{}{}
			e.Init(p.ctx, nil, nil, e)
			e.Slow, e.HasMemory, e.Bytes = true, true, size
			e.ReleaseAfter(b.use)
			return true
		})
		if len(from.blocks) == 0 {
			from.blocks = nil // lets go of the array
		}
	}
}

func (e *eviction) Destroy(timeline.Point) error {
	defer func() {
		defer slim.Hold(&e.pool.mu)()
		delete(e.pool.leaving, e)
		close(e.gone)
	}()
	return e.pool.destroy(e.buffer)
}

// destroy gives memory back to the driver.
func (p *Pool) destroy(b driver.Buffer) error {
	p.mu.Lock()
	delete(p.homes, b)
	if key, noted := p.known[b]; noted {
		delete(p.known, b)
		p.ctx.Natives.Remove(key)
	}
	p.mu.Unlock()
	return p.next.Free(b)
}

func (p *Pool) sweepOld() {
	defer slim.Hold(&p.mu)()
	p.evict(func(b block) bool { return b.era < p.era })
	p.era++
	if p.sweep = nil; p.kept > 0 {
		p.sweep = time.AfterFunc(sweepTime, p.sweepOld)
	}
}

// evictAll reports whether there was any block to evict.
func (p *Pool) evictAll() bool {
	defer slim.Hold(&p.mu)()
	had := p.kept > 0
	p.evict(func(block) bool { return true })
	return had
}

// Trim evicts every block, and waits until all that have been evicted are free.
func (p *Pool) Trim(ctx context.Context) error {
	p.evictAll()
	p.mu.Lock()
	leaving := slim.Collect(maps.Keys(p.leaving))
	p.mu.Unlock()
	for _, e := range leaving {
		if err := timeline.Await(ctx, e.gone); err != nil {
			return err
		}
	}
	return nil
}

// Close is called when the work on the context's streams has ended.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	if p.sweep != nil {
		p.sweep.Stop()
	}
	p.mu.Unlock()
	p.evictAll()
}
