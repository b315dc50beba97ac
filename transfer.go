package gantry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

// Write copies src, which has the buffer's length, into the buffer, after the
// stream's earlier work. It may return before the device has the data, but src
// is free on return. A cancelled Write may have written a part.
func (b *Buffer[T]) Write(ctx context.Context, s *Stream, src []T) error {
	if v := b.asView(); s.takesInline(v) && len(src) == v.len && usable(ctx) == nil {
		return opError("write", s.device.ctx, s.writeInline(v, asBytes(src)))
	}
	return s.callTransfer(ctx, "write", b.asView(), len(src), func() error {
		return s.write(ctx, &b.view, asBytes(src))
	})
}

// Read waits for the stream's earlier work, and copies the buffer into dst,
// which has the buffer's length. It reports a [*FaultError] as Sync does. It
// never touches dst after it returns, but a cancelled Read may have filled a part.
func (b *Buffer[T]) Read(ctx context.Context, s *Stream, dst []T) error {
	return s.callTransfer(ctx, "read", b.asView(), len(dst), func() error {
		if b.view.size == 0 {
			return s.sync(ctx)
		}
		return s.outcome((&transfer{s: s, view: &b.view, host: asBytes(dst), read: true}).run(ctx))
	})
}

func (s *Stream) callTransfer(ctx context.Context, op string, v *view, n int, f func() error) error {
	return s.callWaiting(ctx, op, func() error {
		return s.withBuffer(v, func() error {
			if n != v.len {
				return fmt.Errorf("length mismatch: the buffer has %d elements and the slice %d", v.len, n)
			}
			return f()
		})
	})
}

func (s *Stream) write(ctx context.Context, v *view, src []byte) error {
	if len(src) == 0 {
		return nil
	}
	if s.takesInline(v) {
		return s.queueInline(v, src, new(point), &v.alloc.object)
	}
	return (&transfer{s: s, view: v, host: src}).run(ctx)
}

// takesInline reports whether the driver can write v straight from a slice.
func (s *Stream) takesInline(v *view) bool {
	c := s.context()
	return c != nil && s.recording == nil && v != nil && v.size > 0 && v.size <= c.table.InlineWrite && v.alloc.onDevice
}

// writeInline is a whole call, and as lean as a launch.
func (s *Stream) writeInline(v *view, src []byte) error {
	if err := s.admit(); err != nil {
		return err
	}
	defer s.calls.leave()
	st := s.state
	c, err := st.claimWrite(v)
	defer st.holdings.settle(c)
	if err != nil {
		return err
	}
	if err := s.afterAllocation(v.alloc); err != nil {
		return err
	}
	return s.queueInline(v, src, &c.at)
}

func (s *Stream) queueInline(v *view, src []byte, at *point, uses ...*object) error {
	t := &s.state.line
	err := s.queueAt(at, func() error { return t.ctx.table.Write(t.stream, v.all(), src) }, uses...)
	s.state.pace()
	return err
}

// claimWrite holds the stream and a buffer. Even with an error, the claim must
// be settled.
func (st *streamState) claimWrite(v *view) (*claim, error) {
	st.holdings.mu.Lock()
	defer st.holdings.mu.Unlock()
	c := &st.writing
	if c.busy {
		c = new(claim)
	}
	c.busy = true
	if !st.holdings.hold(c, &st.object) {
		return c, errClosed("stream")
	}
	return c, st.holdBuffer(c, v)
}

// A transfer moves a slice through staging memory. One that does not fit half a
// chunk moves in pieces: each worker has a chunk, and copies between the slice
// and one half while the device copies the other.
type transfer struct {
	s    *Stream
	view *view
	host []byte
	read bool

	class int
	taken atomic.Int64 // the bytes that workers have taken on
}

// A piece is a part of a transfer on its way through staging memory.
type piece struct {
	host, staged []byte
	end          marker // follows its copy on the device; zero when there is none to wait for
}

// leastPerWorker is about what one core copies in the time it takes to wake another.
const leastPerWorker = 1 << 20

func (x *transfer) run(ctx context.Context) error {
	st := x.s.state
	x.class = chunkClass(len(x.host))
	if err := st.waitSlot(ctx, x.class); err != nil {
		return err
	}
	if x.class == 0 || len(x.host) <= chunkClasses[x.class].size/2 {
		return x.moveWhole(ctx)
	}

	var workers sync.WaitGroup
	most := min(len(x.host)/leastPerWorker, chunkClasses[x.class].perStream, runtime.GOMAXPROCS(0))
	errs := make([]error, max(1, most))
	for i := 1; i < len(errs) && st.trySlot(x.class); i++ {
		workers.Go(func() { errs[i] = contain(func() error { return x.work(ctx) }) })
	}
	errs[0] = contain(func() error { return x.work(ctx) })
	workers.Wait()
	return cmp.Or(errs...)
}

// moveWhole is the short way, with no event. The caller has taken a slot for it.
func (x *transfer) moveWhole(ctx context.Context) error {
	return x.s.state.withChunk(x.class, func(chunk []byte, last *point) error {
		p := piece{host: x.host, staged: chunk[:len(x.host)]}
		if err := x.send(&p, 0, last); err != nil || !x.read {
			return err
		}
		if err := x.s.state.line.wait(ctx); err != nil {
			return err
		}
		return x.deliver(&p)
	})
}

// work moves pieces until none is left. The caller has taken a slot for it.
func (x *transfer) work(ctx context.Context) error {
	t := &x.s.state.line
	return x.s.state.withChunk(x.class, func(chunk []byte, last *point) error {
		var pieces [2]piece
		defer func() {
			// After a failure the other workers stop too.
			x.taken.Store(int64(len(x.host)))
			for _, p := range pieces {
				if p.end.event != 0 {
					t.handOver(p.end)
				}
			}
		}()

		half := len(chunk) / 2
		for turn := 0; ; turn ^= 1 {
			p, other := &pieces[turn], &pieces[turn^1]
			at := int(x.taken.Add(int64(half))) - half
			if at >= len(x.host) {
				if !x.read {
					return nil
				}
				if err := x.land(ctx, p); err != nil {
					return err
				}
				return x.land(ctx, other)
			}
			if err := x.land(ctx, p); err != nil {
				return err
			}
			p.host = x.host[at:min(at+half, len(x.host))]
			p.staged = chunk[turn*half:][:len(p.host)]
			if err := x.send(p, at, last); err != nil {
				return err
			}
			// A Write needs this half again only if two more pieces are to be had.
			if x.read || int(x.taken.Load())+half < len(x.host) {
				m, err := t.mark(false)
				if err != nil {
					return err
				}
				p.end = m
			}
		}
	})
}

// send queues a piece's copy on the device, and notes its place in *last.
func (x *transfer) send(p *piece, at int, last *point) error {
	t, device := &x.s.state.line, x.view.bytes(at, len(p.host))
	if !x.read {
		copy(p.staged, p.host)
	}
	return x.s.queueAt(last, func() error {
		if x.read {
			return t.ctx.table.Read(t.stream, p.staged, device)
		}
		return t.ctx.table.Write(t.stream, device, p.staged)
	}, &x.view.alloc.object)
}

// land waits for a piece's copy on the device, and finishes the piece.
func (x *transfer) land(ctx context.Context, p *piece) error {
	if err := ctx.Err(); err != nil || p.end.event == 0 {
		return err
	}
	end := p.end
	p.end = marker{}
	if err := x.s.state.line.waitMarker(ctx, end); err != nil || !x.read {
		return err
	}
	return x.deliver(p)
}

func (x *transfer) deliver(p *piece) error {
	// Work that failed has ended too, but has left nothing worth copying.
	if t := &x.s.state.line; t.failed.Load() {
		return cmp.Or(t.takeFailure(), errWorkFailed)
	}
	copy(p.host, p.staged)
	return nil
}

var errWorkFailed = errors.New("the stream's work failed")
