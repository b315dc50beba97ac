package gokernel

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/slim"
)

// An account is where kernels report: those of one job, or the rest of a stream's.
type account struct {
	cell atomic.Pointer[cell] // nil until the first Go kernel

	// Where the host cannot see the cell, these count the kernels that were
	// queued, and those of them that a copy of the word follows.
	kernels, copied atomic.Uint64
}

// accountOf returns the account of a job, made at first use, or the stream's own for 0.
func (s *stream) accountOf(j driver.Job) *account {
	if j == 0 {
		return &s.own
	}
	return s.openAccount(j)
}

func (s *stream) openAccount(j driver.Job) *account {
	defer slim.Hold(&s.mu)()
	if s.jobs == nil {
		s.jobs = map[driver.Job]*account{}
	}
	a := s.jobs[j]
	if a == nil {
		a = new(account)
		s.jobs[j] = a
	}
	return a
}

// accounts returns the account of a job if it has one, and for 0 all the stream's.
func (s *stream) accounts(j driver.Job) []*account {
	defer slim.Hold(&s.mu)()
	if j == 0 {
		return slices.AppendSeq([]*account{&s.own}, maps.Values(s.jobs))
	}
	if a := s.jobs[j]; a != nil {
		return []*account{a}
	}
	return nil
}

// cellsOf returns the cells of what accounts does.
func (s *stream) cellsOf(j driver.Job) (cells []*cell) {
	for _, a := range s.accounts(j) {
		if c := a.cell.Load(); c != nil {
			cells = append(cells, c)
		}
	}
	return cells
}

func (l *layer) jobFault(h driver.Stream, j driver.Job) error {
	l.deliver()
	if s := l.streams.get(h); s != nil {
		for _, c := range s.cellsOf(j) {
			if f, ok := c.takeFault(); ok {
				return l.sites.fault(f)
			}
		}
	}
	switch {
	case l.next.JobFault != nil:
		return l.next.JobFault(h, j)
	case l.next.Fault != nil:
		return l.next.Fault(h)
	}
	return nil
}

func (l *layer) graphJob(h driver.Stream, j driver.Job) {
	l.stream(h).graphJob.Store(uint64(j))
	if l.next.GraphJob != nil {
		l.next.GraphJob(h, j)
	}
}

// endJob leaves the job's cell with its stream, where a copy of its word may be queued.
func (l *layer) endJob(h driver.Stream, j driver.Job) {
	if s := l.streams.get(h); s != nil {
		s.mu.Lock()
		if a := s.jobs[j]; a != nil {
			if c := a.cell.Load(); c != nil && a.isCopied() {
				c.takeFault()
				s.unused = append(s.unused, c)
			}
			delete(s.jobs, j)
		}
		s.mu.Unlock()
	}
	if l.next.EndJob != nil {
		l.next.EndJob(h, j)
	}
}

// isCopied is false if a word that could not be copied may hide a fault from the cell's next user.
func (a *account) isCopied() bool { return a.copied.Load() >= a.kernels.Load() }
