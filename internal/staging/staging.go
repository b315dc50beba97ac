// Package staging moves slices to and from a device through chunks of staging
// memory. A device copies those by itself and at full speed, and the program's
// slices are touched only by the call that was given them, so that the call can
// be cancelled. Where the host can reach a buffer and the stream is idle, it copies
// in place instead.
package staging

import (
	"context"
	"sync"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/command"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/lifetime"
	"github.com/gantry-go/gantry/internal/mempool"
	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/timeline"
)

var chunkClasses = [...]struct {
	size      int
	perStream int // how many one stream may hold
	upTo      int // the largest transfer that uses this class
	part      int // the most that one goroutine copies at a time
}{
	{size: 16 << 10, perStream: 64, upTo: 16 << 10, part: 16 << 10},
	{size: 1 << 20, perStream: 8, upTo: 8 << 20, part: 512 << 10},
	// More of these would no longer fit in the cache, and be slower. See move for the part.
	{size: 8 << 20, perStream: 6, part: 2 << 20},
}

func chunkClass(transfer int) int {
	for i, class := range chunkClasses {
		if transfer <= class.upTo {
			return i
		}
	}
	return len(chunkClasses) - 1
}

type chunk struct {
	handle driver.Staging
	bytes  []byte
	class  int
}

// A Pool keeps a context's idle chunks: of each class, as many as two
// streams may hold.
type Pool struct {
	ctx    *lifetime.Context
	memory *mempool.Pool
	direct *driver.Device // has Reach and WhileIdle, or is nil

	mu   sync.Mutex // guards idle
	idle [len(chunkClasses)][]chunk
}

// Init ties the pool to a context, to the allocator that can make room there, and
// to the driver's own table.
func (p *Pool) Init(c *lifetime.Context, memory *mempool.Pool, base *driver.Device) {
	p.ctx, p.memory = c, memory
	if base.Reach != nil && base.WhileIdle != nil {
		p.direct = base
	}
}

// StageAll gives up copying in place. It is called before the first transfer.
func (p *Pool) StageAll() { p.direct = nil }

func (p *Pool) get(class int) (chunk, error) {
	p.mu.Lock()
	if idle := p.idle[class]; len(idle) > 0 {
		p.idle[class] = idle[:len(idle)-1]
		defer p.mu.Unlock()
		return idle[len(idle)-1], nil
	}
	p.mu.Unlock()

	ch := chunk{class: class}
	err := p.memory.Reclaim(func() (err error) {
		ch.handle, ch.bytes, err = p.ctx.Calls.AllocStaging(chunkClasses[class].size)
		return err
	})
	if err != nil {
		return chunk{}, errs.Errorf("staging memory: %w", err)
	}
	return ch, nil
}

func (p *Pool) put(ch chunk) {
	defer slim.Hold(&p.mu)()
	if len(p.idle[ch.class]) < 2*chunkClasses[ch.class].perStream {
		p.idle[ch.class] = append(p.idle[ch.class], ch)
		return
	}
	p.ctx.Background.Add(func() { p.free(ch) })
}

// Close is called when the context has no stream left.
func (p *Pool) Close() {
	p.mu.Lock()
	all := p.idle
	clear(p.idle[:])
	p.mu.Unlock()
	for _, idle := range all {
		for _, ch := range idle {
			p.free(ch)
		}
	}
}

func (p *Pool) free(ch chunk) {
	p.ctx.Report(reentry.Contain(func() error { return p.ctx.Calls.FreeStaging(ch.handle) }))
}

// Slots counts the chunks that a stream holds. The limit is the stream's own, so
// that a stream that is stuck takes nothing from the others.
type Slots struct {
	pool  *Pool
	line  *timeline.Line
	taken [len(chunkClasses)]chan struct{}
}

// Init ties the slots to a stream and to its context's pool.
func (s *Slots) Init(p *Pool, t *timeline.Line) {
	s.pool, s.line = p, t
	for i, class := range chunkClasses {
		s.taken[i] = make(chan struct{}, class.perStream)
	}
}

func (s *Slots) try(class int) bool {
	select {
	case s.taken[class] <- struct{}{}:
		return true
	default:
		return false
	}
}

// wait waits until the stream may hold one more chunk.
func (s *Slots) wait(ctx context.Context, class int) error {
	for !s.try(class) {
		// Chunks come back when someone sees that their copies have ended.
		if err := s.line.Wait(ctx); err != nil {
			return err
		}
		// Other calls may hold them all, and be yet to queue those copies.
		select {
		case s.taken[class] <- struct{}{}:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(4 * time.Millisecond):
		}
	}
	return nil
}

// fill returns a chunk for a slot that the caller has taken, or else gives that up.
func (s *Slots) fill(class int) (ch chunk, err error) {
	defer func() {
		if ch.bytes == nil {
			<-s.taken[class]
		}
	}()
	return s.pool.get(class)
}

// giveBack frees a chunk and its slot when the work that c has queued has ended.
func (s *Slots) giveBack(c *command.Call, ch chunk) {
	s.line.WhenSeenEnded(c.Last().Seq, func() {
		s.pool.put(ch)
		<-s.taken[ch.class]
	})
}
