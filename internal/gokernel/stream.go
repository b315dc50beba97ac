package gokernel

import (
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/slim"
)

type stream struct {
	own       account
	capturing atomic.Bool
	spare     atomic.Pointer[Packed] // reused, so that a launch allocates nothing
	graphJob  atomic.Uint64
	jobsCopy  atomic.Bool // a job has had a cell that the host cannot see

	mu     sync.Mutex // guards the fields below
	logs   []*log     // of the kernels that it has captured
	jobs   map[driver.Job]*account
	unused []*cell // work on them may be queued here, so no other stream can have them yet
}

func (l *layer) stream(h driver.Stream) *stream {
	if s := l.streams.get(h); s != nil {
		return s
	}
	return l.streams.add(h, new(stream))
}

// cellOf returns the cell of one of the stream's accounts, made at first use.
func (l *layer) cellOf(h driver.Stream, s *stream, a *account) (*cell, error) {
	if c := a.cell.Load(); c != nil {
		return c, nil
	}
	return l.giveCell(h, s, a)
}

func (l *layer) giveCell(h driver.Stream, s *stream, a *account) (_ *cell, err error) {
	c := s.takeUnused()
	if c == nil {
		if c, err = l.takeCell(); err != nil {
			return nil, err
		}
	}
	// A graph's cell only points elsewhere, so its word is never read.
	if c.fresh && !s.capturing.Load() {
		if err := l.next.Fill(h, c.view(0, goabi.CellSize), make([]byte, 4)); err != nil {
			l.recycle(c)
			return nil, err
		}
		c.fresh = false
	}
	if c.staging != 0 && a != &s.own {
		s.jobsCopy.Store(true)
	}
	if !a.cell.CompareAndSwap(nil, c) {
		defer slim.Hold(&s.mu)()
		s.unused = append(s.unused, c)
	}
	return a.cell.Load(), nil
}

func (s *stream) takeUnused() (c *cell) {
	defer slim.Hold(&s.mu)()
	if n := len(s.unused); n > 0 {
		c, s.unused = s.unused[n-1], s.unused[:n-1]
	}
	return c
}

// queued notes that work which may fault has been queued.
func (s *stream) queued(a *account, c *cell) {
	if c.staging != 0 && !s.capturing.Load() {
		a.kernels.Add(1)
	}
}

// copyWords queues copies of the fault words where the host cannot see them. It
// comes before each call that can tell the runtime that a kernel has ended.
func (l *layer) copyWords(h driver.Stream) error {
	s := l.streams.get(h)
	switch {
	case s == nil:
		return nil
	case !s.jobsCopy.Load():
		return l.copyWord(h, &s.own)
	}
	for _, a := range s.accounts(0) {
		if err := l.copyWord(h, a); err != nil {
			return err
		}
	}
	return nil
}

func (l *layer) copyWord(h driver.Stream, a *account) error {
	kernels := a.kernels.Load()
	if a.copied.Load() >= kernels {
		return nil
	}
	c := a.cell.Load()
	if err := l.next.Read(h, c.seen, c.view(0, goabi.CellSize)); err != nil {
		return err
	}
	// Until now other calls make copies of their own, so none overtakes this one.
	for {
		if copied := a.copied.Load(); copied >= kernels || a.copied.CompareAndSwap(copied, kernels) {
			return nil
		}
	}
}

func (l *layer) mark(h driver.Stream, timed bool) (driver.Event, error) {
	if err := l.copyWords(h); err != nil {
		return 0, err
	}
	return l.next.Mark(h, timed)
}

func (l *layer) idle(h driver.Stream) (bool, error) {
	if err := l.copyWords(h); err != nil {
		return false, err
	}
	defer l.deliver()
	return l.next.Idle(h)
}

func (l *layer) drain(h driver.Stream) error {
	defer l.deliver()
	return errs.Join(l.copyWords(h), l.next.Drain(h))
}

func (l *layer) fault(h driver.Stream) error {
	l.deliver()
	if s := l.streams.get(h); s != nil {
		if c := s.own.cell.Load(); c != nil {
			if f, ok := c.takeFault(); ok {
				return l.sites.fault(f)
			}
		}
	}
	if l.next.Fault == nil {
		return nil
	}
	return l.next.Fault(h)
}

func (l *layer) destroyStream(h driver.Stream) error {
	l.deliver()
	s := l.streams.remove(h)
	err := l.next.DestroyStream(h)
	if s != nil {
		if c := s.own.cell.Load(); c != nil && s.own.isCopied() {
			l.recycle(c)
		}
		for _, c := range s.unused {
			l.recycle(c)
		}
	}
	return err
}
