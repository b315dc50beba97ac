package command

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/internal/lifetime"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/timeline"
)

// A scratch is the memory that one recording has allocated. A graph's commands run
// one after another, so buffers that are not open at once can share a block. Its
// replays must then run one after another too.
type scratch struct {
	rank uint64 // the order in which several are locked

	mu     sync.Mutex // guards the fields below; held while a replay is queued
	blocks []block    // until the recording ends
	last   timeline.Point
}

var scratchRanks atomic.Uint64

type block struct {
	*lifetime.Object
	pinned bool
	tenant *Memory
}

// A lease keeps a block for as long as its tenant exists.
type lease struct{ block *lifetime.Object }

func (l lease) Destroy(timeline.Point) error {
	l.block.Release()
	return nil
}

// LeaseScratch makes m a buffer of size > 0 bytes in a block of the graph that q
// records. alloc is called if no block is free, and passes on its one reference.
func (q *Queue) LeaseScratch(m *Memory, size int, pinned bool, alloc func() (*lifetime.Object, error)) error {
	s := q.recording.scratch
	if s.lease(q, m, size, pinned) {
		return nil
	}
	made, err := alloc()
	if err != nil {
		return err
	}
	defer slim.Hold(&s.mu)()
	s.blocks = append(s.blocks, block{Object: made, pinned: pinned})
	s.blocks[len(s.blocks)-1].let(q, m)
	m.Bytes = made.Bytes // counted once, however many tenants follow
	return nil
}

// lease gives m the smallest free block that is large enough, if there is one.
func (s *scratch) lease(q *Queue, m *Memory, size int, pinned bool) bool {
	defer slim.Hold(&s.mu)()
	var best *block
	for i := range s.blocks {
		if b := &s.blocks[i]; b.Bytes >= size && b.pinned == pinned && b.tenant.Closed() && (best == nil || b.Bytes < best.Bytes) {
			best = b
		}
	}
	if best != nil {
		best.let(q, m)
	}
	return best != nil
}

func (b *block) let(q *Queue, m *Memory) {
	b.Retain()
	b.tenant = m
	m.Init(q.Context(), q.Owner(), b.Handle, lease{b.Object})
}

// end closes the tenants, whose stream is gone, and leaves the blocks to those that
// the graph keeps. It reports whether there were any.
func (s *scratch) end() bool {
	blocks := s.blocks
	s.blocks, s.rank = nil, scratchRanks.Add(1)
	for _, b := range blocks {
		b.tenant.Discard()
		b.Discard()
	}
	return len(blocks) > 0
}

func byRank(a, b *scratch) int { return cmp.Compare(a.rank, b.rank) }

// joinScratch returns the scratch memory of two graphs, in order and each once.
func joinScratch(a []*scratch, b ...*scratch) []*scratch {
	a = append(a, b...)
	slices.SortStableFunc(a, byRank)
	return slices.Compact(a)
}

// alone queues a replay after the earlier ones that use any of its scratch memory.
func (c *Call) alone(all []*scratch, cmd *Command) error {
	if len(all) == 0 {
		return c.run(cmd)
	}
	s := all[0]
	defer slim.Hold(&s.mu)()
	if s.last.Line != &c.queue.line {
		e, err := eventAfter(s.last, c.queue.Context(), c.queue.Owner())
		if e != nil {
			c.Take(&e.Object)
			err = c.submit(&Command{Kind: After, Event: e.Point.Handle()})
		}
		if err != nil {
			return err
		}
	}
	defer func() {
		if c.Last().Seq != 0 { // or else nothing was queued
			s.last = c.Last()
		}
	}()
	return c.alone(all[1:], cmd)
}
