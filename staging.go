package gantry

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gantry-go/gantry/driver"
)

// Every Write and Read goes through chunks of staging memory. A device copies
// those by itself and at full speed, and the program's slices are touched only
// by the call that was given them, so that the call can be cancelled.
var chunkClasses = [...]struct {
	size      int
	perStream int // how many one stream may hold
	upTo      int // the largest transfer that uses this class
}{
	{size: 16 << 10, perStream: 64, upTo: 16 << 10},
	{size: 1 << 20, perStream: 8, upTo: 8 << 20},
	{size: 4 << 20, perStream: 12},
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

// A stagingPool keeps a context's idle chunks: of each class, as many as two
// streams may hold.
type stagingPool struct {
	mu   sync.Mutex // guards idle
	idle [len(chunkClasses)][]chunk
}

func (p *stagingPool) get(c *deviceContext, class int) (chunk, error) {
	p.mu.Lock()
	if idle := p.idle[class]; len(idle) > 0 {
		p.idle[class] = idle[:len(idle)-1]
		defer p.mu.Unlock()
		return idle[len(idle)-1], nil
	}
	p.mu.Unlock()

	ch := chunk{class: class}
	err := c.withReclaim(func() (err error) {
		ch.handle, ch.bytes, err = c.table.AllocStaging(chunkClasses[class].size)
		return err
	})
	if err != nil {
		return ch, fmt.Errorf("staging memory: %w", err)
	}
	return ch, nil
}

func (p *stagingPool) put(c *deviceContext, ch chunk) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle[ch.class]) < 2*chunkClasses[ch.class].perStream {
		p.idle[ch.class] = append(p.idle[ch.class], ch)
		return
	}
	c.background.Add(func() { ch.free(c) })
}

// close is called when the context has no stream left.
func (p *stagingPool) close(c *deviceContext) {
	p.mu.Lock()
	all := p.idle
	clear(p.idle[:])
	p.mu.Unlock()
	for _, idle := range all {
		for _, ch := range idle {
			ch.free(c)
		}
	}
}

func (ch chunk) free(c *deviceContext) {
	c.report(contain(func() error { return c.table.FreeStaging(ch.handle) }))
}

// stagingSlots counts the chunks that a stream holds. The limit is the stream's
// own, so that a stream that is stuck takes nothing from the others.
type stagingSlots [len(chunkClasses)]chan struct{}

func newStagingSlots() (slots stagingSlots) {
	for i, class := range chunkClasses {
		slots[i] = make(chan struct{}, class.perStream)
	}
	return slots
}

func (st *streamState) trySlot(class int) bool {
	select {
	case st.staging[class] <- struct{}{}:
		return true
	default:
		return false
	}
}

// waitSlot waits until the stream may hold one more chunk.
func (st *streamState) waitSlot(ctx context.Context, class int) error {
	for !st.trySlot(class) {
		// Chunks come back when someone sees that their copies have ended.
		if err := st.line.wait(ctx); err != nil {
			return err
		}
		// Other calls may hold them all, and be yet to queue those copies.
		select {
		case st.staging[class] <- struct{}{}:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(4 * timerStep):
		}
	}
	return nil
}

// withChunk lends f a chunk for a slot that the caller took, and gives both
// back when the copy that f notes in *last has ended.
func (st *streamState) withChunk(class int, f func(bytes []byte, last *point) error) error {
	var last point
	giveBack := func() { <-st.staging[class] }
	defer func() { st.line.whenSeenEnded(last.seq, giveBack) }()

	ch, err := st.ctx.staging.get(st.ctx, class)
	if err != nil {
		return err
	}
	giveBack = func() {
		st.ctx.staging.put(st.ctx, ch)
		<-st.staging[class]
	}
	return f(ch.bytes[:chunkClasses[class].size], &last)
}
