package gantry

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/gantry-go/gantry/internal/command"
	"github.com/gantry-go/gantry/internal/errs"
)

// A sequence is one run of the function of a Sequence or a Do.
type sequence struct {
	strict, lenient Stream // the function's handle, and that of its Try

	on    *Stream // the handle that it was begun on
	first atomic.Pointer[error]
	over  atomic.Bool
}

var (
	errSequenceOver = errs.Errorf("the stream is %w: its Sequence or Do has returned", ErrClosed)
	errSkipped      = errors.New("skipped after an error in the sequence")
)

// Sequence calls f with a handle on s that remembers errors, as a bufio.Writer does.
// After one call on that handle has failed, the later ones do nothing and fail too, so f
// need not check any. Sequence returns the first error, or else what f returns. Unlike
// [Stream.Do] it does not wait. The work that was queued before an error still runs, and
// s stays usable. The handle ends with f.
//
// Inside another sequence it counts as one call, so a library's function that is a
// Sequence behaves as Gantry's own do.
func (s *Stream) Sequence(f func(*Stream) error) error {
	err := s.refusal(false)
	if err == nil && f == nil {
		err = errNil("function")
	}
	if err != nil {
		return s.note(opError("sequence", s.context(), err))
	}
	return s.note(s.inSequence(s.job, f))
}

// Do is a [Stream.Sequence] that then waits for its work, and returns the outcome of
// exactly that work, however many goroutines share s. A [*FaultError] of its kernels goes
// to a wait on its handle or else to Do, and to no other wait. After an error, or if ctx
// ends, Do returns at once; the work goes on, and its faults are forgotten. To drop the
// work as well, call [Stream.Discard] on the handle.
func (s *Stream) Do(ctx context.Context, f func(*Stream) error) error {
	var result error
	err := s.callWaiting(ctx, "do", func(c *command.Call) error {
		if f == nil {
			return errNil("function")
		}
		return c.Do(ctx, func(job *command.Job) bool {
			result = s.callback(func() error { return s.inSequence(job, f) })
			return result == nil
		})
	})
	return cmp.Or(result, err)
}

// Try returns a handle for a call whose error you handle yourself, inside a
// [Stream.Sequence] or a [Stream.Do]: the sequence does not remember that error, and
// goes on. Elsewhere Try returns s.
func (s *Stream) Try() *Stream {
	if s == nil || s.seq == nil {
		return s
	}
	return &s.seq.lenient
}

func (s *Stream) inSequence(job *command.Job, f func(*Stream) error) error {
	q := &sequence{on: s}
	for _, h := range [...]*Stream{&q.strict, &q.lenient} {
		h.device, h.calls, h.state, h.seq, h.job = s.device, s.calls, s.state, q, job
	}
	defer q.over.Store(true)
	err := f(&q.strict)
	// f may have added to the first error what it was doing.
	if first := q.first.Load(); first != nil && (!errors.Is(err, *first) || errors.Is(err, errSkipped)) {
		return *first
	}
	return err
}

// refusal returns why a handle takes no call, or nil.
func (s *Stream) refusal(evenAfterError bool) error {
	if s.context() == nil {
		return errNil("stream")
	}
	for q := s.seq; q != nil; q = q.on.seq {
		if q.over.Load() {
			return errSequenceOver
		}
		if first := q.first.Load(); first != nil && !evenAfterError {
			return errs.Errorf("%w: %w", errSkipped, *first)
		}
	}
	return nil
}

// note returns the error of a call, and has a sequence remember its first.
func (s *Stream) note(err error) error {
	if err != nil && s != nil && s.seq != nil && s == &s.seq.strict {
		s.seq.first.CompareAndSwap(nil, new(err))
	}
	return err
}

// root returns the program's own handle on the stream.
func (s *Stream) root() *Stream {
	for s.seq != nil {
		s = s.seq.on
	}
	return s
}
