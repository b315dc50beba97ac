package staging

import (
	"cmp"
	"context"
	"sync"

	"github.com/gantry-go/gantry/internal/command"
	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/timeline"
)

const (
	// leastPerWorker is about what one core copies in the time it takes to wake another.
	leastPerWorker = 1 << 20
	mostWorkers    = 12

	// A piece grows only while the transfer has so many, and while it has work for only
	// a third of the workers.
	leastPieces = 16
	leastAtOnce = 3
)

// A pipeline is a transfer in pieces. Workers copy some between the slice and staging
// memory, while the device copies others.
//
// The device pauses between two pieces, so they are large, and several workers each copy
// a part of one. Any worker takes whatever step is due, and only one asks the device.
type pipeline struct {
	transfer
	class, workers, pieceSize int

	mu      sync.Mutex // guards the fields below
	changed sync.Cond
	err     error
	begun   int // bytes that have been given to pieces
	left    int // bytes that are not through

	chunks []chunk
	wanted int      // further chunks
	idle   []*piece // have no bytes of the slice
	parts  []part   // for workers to copy
	flying []*piece // the device is copying them, and each has an end
	marked int      // the pieces that are flying, about to, or being waited for
	asking bool
}

// A piece is room in staging memory, and the bytes of the slice that are passing through it.
type piece struct {
	room     []byte
	at, size int
	uncopied int // of its parts
	end      timeline.Marker
}

type part struct {
	of       *piece
	from, to int
}

func newPipeline(x transfer, class int) *pipeline {
	size, c := len(x.host), &chunkClasses[class]
	p := &pipeline{transfer: x, class: class, pieceSize: c.part, left: size}
	p.changed.L = &p.mu
	p.workers = workersFor(size, max(c.part, leastPerWorker))
	for 2*p.pieceSize <= min(c.size, size/leastPieces, p.workers*c.part/leastAtOnce) {
		p.pieceSize *= 2
	}
	p.wanted = (min(size, 2*p.workers*c.part)-1)/c.size + 1
	return p
}

func (p *pipeline) run(ctx context.Context, c *command.Call) error {
	calls, err := c.Fork(p.workers)
	if err == nil {
		err = p.slots.wait(ctx, p.class)
	}
	if err != nil {
		return err
	}
	var others sync.WaitGroup
	p.mu.Lock()
	p.grow()
	for i := 1; i < len(calls); i++ {
		others.Go(func() {
			p.mu.Lock()
			p.work(ctx, &calls[i])
		})
	}
	p.work(ctx, &calls[0])
	others.Wait()

	c.Join(calls)
	for _, q := range p.flying {
		p.slots.line.Abandon(q.end)
	}
	for _, ch := range p.chunks {
		p.slots.giveBack(c, ch)
	}
	return p.err
}

// work is called with mu held, as are the steps, and unlocks it.
func (p *pipeline) work(ctx context.Context, c *command.Call) {
	defer p.mu.Unlock()
	for p.err == nil && p.left > 0 {
		switch more := p.begun < len(p.host); {
		case ctx.Err() != nil:
			p.err = ctx.Err()
		case more && len(p.idle) > 0:
			p.begin(c, pop(&p.idle))
		case len(p.parts) > 0:
			p.copyPart(c, pop(&p.parts))
		case more && p.wanted > 0 && p.slots.try(p.class):
			p.grow()
		case (more || p.read) && len(p.flying) > 0 && !p.asking:
			p.land(ctx, c, pop(&p.flying))
		default:
			p.changed.Wait()
			continue
		}
		if len(p.idle)+len(p.parts) > 0 || len(p.flying) > 0 && !p.asking {
			p.changed.Broadcast()
		}
	}
	p.changed.Broadcast()
}

func pop[T any](queue *[]T) (first T) {
	first, *queue = (*queue)[0], (*queue)[1:]
	return first
}

// unlocked runs f without the lock, and reports whether it succeeded.
func (p *pipeline) unlocked(f func() error) bool {
	p.mu.Unlock()
	err := reentry.Contain(f)
	p.mu.Lock()
	p.err = cmp.Or(p.err, err)
	return err == nil
}

// grow adds the pieces of a chunk, for which the caller has taken a slot.
func (p *pipeline) grow() {
	p.wanted--
	var ch chunk
	if p.unlocked(func() (err error) { ch, err = p.slots.fill(p.class); return err }) {
		p.chunks = append(p.chunks, ch)
		for at := 0; at < chunkClasses[p.class].size; at += p.pieceSize {
			p.idle = append(p.idle, &piece{room: ch.bytes[at:][:p.pieceSize]})
		}
	}
}

// begin gives a piece the next bytes, if there are any.
func (p *pipeline) begin(c *command.Call, q *piece) {
	q.at, q.size = p.begun, min(p.pieceSize, len(p.host)-p.begun)
	if p.begun += q.size; !p.read {
		p.offer(q)
	} else if q.size > 0 {
		p.fly(c, q)
	}
}

func (p *pipeline) offer(q *piece) {
	for from, size := 0, chunkClasses[p.class].part; from < q.size; from += size {
		p.parts = append(p.parts, part{q, from, min(from+size, q.size)})
		q.uncopied++
	}
}

func (p *pipeline) copyPart(c *command.Call, t part) {
	q := t.of
	to, from := q.room[t.from:t.to], p.host[q.at+t.from:q.at+t.to]
	if p.read {
		to, from = from, to
	}
	p.mu.Unlock()
	if p.class == len(chunkClasses)-1 {
		move(to, from, p.read)
	} else {
		copy(to, from)
	}
	p.mu.Lock()
	switch q.uncopied--; {
	case q.uncopied > 0 || p.err != nil:
	case p.read:
		p.left -= q.size
		p.begin(c, q)
	default:
		p.fly(c, q)
	}
}

// fly queues the device's copy of a piece. A Write marks only as many as it will need again.
func (p *pipeline) fly(c *command.Call, q *piece) {
	mark := p.read || p.begun+p.marked*p.pieceSize < len(p.host)
	if mark {
		p.marked++
	}
	sent := p.unlocked(func() (err error) {
		if err = p.send(c, q.room[:q.size], q.at); err == nil && mark {
			q.end, err = p.slots.line.Mark(false)
		}
		return err
	})
	if sent && mark {
		p.flying = append(p.flying, q)
	}
	if !p.read {
		p.left -= q.size
	}
}

// land waits for the device's copy of a piece.
func (p *pipeline) land(ctx context.Context, c *command.Call, q *piece) {
	p.asking = true
	landed := p.unlocked(func() error {
		if err := p.slots.line.WaitMarker(ctx, q.end); err != nil || !p.read {
			return err
		}
		return p.failure()
	})
	p.asking = false
	if p.marked--; landed && p.read {
		p.offer(q)
	} else if landed {
		p.begin(c, q)
	}
}
