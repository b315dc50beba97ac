package collective

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry"
)

// ErrFailed is what every call returns, with the cause, once a communicator has
// failed: a rank died or gave up, or the engine reported an error.
var ErrFailed = errors.New("the communicator has failed")

// An Engine is what carries a communicator's calls.
type Engine string

// The engines.
const (
	NCCL Engine = "nccl"
	RCCL Engine = "rccl"
	MPI  Engine = "mpi"
	Solo Engine = "solo" // one rank, which needs no library
)

type engine interface {
	// do makes calls that have been checked. It runs in the communicator's turn.
	do(context.Context, *gantry.Stream, []Call) error
	// close runs once, in a turn that never ends.
	close() error
}

// A Comm is one rank's communicator: its link to the other ranks of a job. Its
// methods are safe to call from any goroutine.
type Comm struct {
	place  Place
	device *gantry.Device
	name   Engine
	engine engine
	roster *roster // nil without MPI

	turn    chan struct{} // holds a token while a Do is under way
	failure atomic.Pointer[error]
	failed  chan struct{} // closed after failure is set

	closeOnce sync.Once
	closing   chan struct{}
	closed    chan struct{} // closed after closeErr is set
	closeErr  error
}

func newComm(at Place) *Comm {
	return &Comm{
		place: at, name: Solo, engine: solo{},
		turn: make(chan struct{}, 1), failed: make(chan struct{}), closing: make(chan struct{}), closed: make(chan struct{}),
	}
}

// Rank returns this rank's number, from 0 to Size()-1.
func (c *Comm) Rank() int { return c.orZero().place.Rank }

// Size returns the number of ranks.
func (c *Comm) Size() int { return c.orZero().place.Size }

// Engine returns what carries the calls. It is the same on every rank.
func (c *Comm) Engine() Engine { return c.orZero().name }

// Device returns the rank's device. Close leaves it open: the caller closes it,
// or else its runtime's Close does.
func (c *Comm) Device() *gantry.Device { return c.orZero().device }

func (c *Comm) orZero() *Comm {
	if c == nil {
		return new(Comm)
	}
	return c
}

// Do makes the calls after the earlier work on s, and before its later work. s is
// a stream of [Comm.Device]. The calls are one group, and run at the same time:
// none may write what another uses, and ranks that send to each other in one
// group cannot deadlock. Concurrent calls of Do take turns.
//
// On NCCL and RCCL Do only queues the calls, and works inside Stream.Record. It
// waits for the other ranks only when it first connects to them. On MPI it waits
// for the stream and then for the exchange, while other streams go on.
//
// No engine can take back a call that it has begun. So if ctx ends while Do waits
// for other ranks, the communicator fails. After an error that is not [ErrFailed]
// it stays usable.
func (c *Comm) Do(ctx context.Context, s *gantry.Stream, calls ...Call) error {
	return step(s, func(s *gantry.Stream) error { return c.word(calls, c.do(ctx, s, calls)) })
}

// step makes f one call of any Sequence that remembers the errors of s. It leaves f to refuse a nil stream.
func step(s *gantry.Stream, f func(*gantry.Stream) error) error {
	if s.Try() == s {
		return f(s)
	}
	return s.Sequence(func(s *gantry.Stream) error { return f(s.Try()) }) // the engines handle some errors
}

// word gives the error of a Do its form.
func (c *Comm) word(calls []Call, err error) error {
	if err == nil {
		return nil
	}
	if len(calls) == 1 && calls[0].kind != 0 {
		return c.opError(properties[calls[0].kind].name, err)
	}
	return c.opError("do", err)
}

func (c *Comm) do(ctx context.Context, s *gantry.Stream, calls []Call) error {
	switch {
	case c.invalid():
		return errNilComm
	case ctx == nil:
		return errNilContext
	case s == nil:
		return errors.New("the stream is nil")
	case s.Device() != c.device:
		return errors.New("the stream was not made through the communicator's Device")
	}
	if err := cmp.Or(c.stopped(), ctx.Err(), check(calls, c.place)); err != nil || len(calls) == 0 {
		return err
	}
	select {
	case c.turn <- struct{}{}:
	default:
		select {
		case c.turn <- struct{}{}:
		case <-c.closing:
			return errClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer func() { <-c.turn }()
	if err := c.stopped(); err != nil {
		return err
	}
	return c.engine.do(ctx, s, calls)
}

// Sync is s.Sync that also reports the communicator's failure. ctx cancels only
// the wait.
func (c *Comm) Sync(ctx context.Context, s *gantry.Stream) error {
	return step(s, func(s *gantry.Stream) error {
		err := s.Sync(ctx)
		return cmp.Or(c.Err(), err)
	})
}

// Err returns [ErrFailed] and its cause if the communicator has failed, and
// otherwise nil. It works after Close too.
func (c *Comm) Err() error { return c.opError("communicator", c.cause()) }

// Abort makes the communicator fail, and does not wait. The calls in flight end,
// and so do those of the other ranks, where the engine can tell them.
func (c *Comm) Abort() {
	if !c.invalid() {
		_ = c.fail(errors.New("it was aborted"))
	}
}

// Close gives up the communicator. It may come before or after the Close of
// anything else, and more than once. A Do that waits for other ranks fails, and
// calls that NCCL has queued or recorded still run. Close reports a failure of
// the communicator.
//
// Under MPI, Close waits until every rank has closed, or one has failed. The last
// Close in the process finalizes MPI if Join started it, and MPI cannot start again.
func (c *Comm) Close() error { return c.Shutdown(context.Background()) }

// Shutdown is Close with a limit on the waiting. When ctx ends first, the
// communicator fails, and the rest of the closing goes on in the background.
func (c *Comm) Shutdown(ctx context.Context) error {
	if c.invalid() {
		return nil
	}
	if ctx == nil {
		return c.opError("close", errNilContext)
	}
	c.closeOnce.Do(func() {
		close(c.closing)
		go c.tearDown()
	})
	select {
	case <-c.closed:
	case <-ctx.Done():
	}
	if !isDone(c.closed) {
		return c.opError("close", c.fail(ctx.Err()))
	}
	return c.opError("close", c.closeErr)
}

func (c *Comm) tearDown() {
	defer close(c.closed)
	c.turn <- struct{}{}
	err := c.engine.close()
	if c.roster != nil {
		if err := c.roster.close(c.failed); err != nil {
			_ = c.fail(err)
		}
	}
	c.closeErr = errors.Join(c.cause(), err)
}

// fail makes the communicator fail, unless it has, and returns its failure.
func (c *Comm) fail(cause error) error {
	err := fmt.Errorf("%w: %w", ErrFailed, cause)
	if c.failure.CompareAndSwap(nil, &err) {
		close(c.failed)
		if c.roster != nil {
			c.roster.giveUp()
		}
	}
	return c.cause()
}

func (c *Comm) cause() error {
	if c.invalid() {
		return errNilComm
	}
	if err := c.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// stopped returns why no call may begin or go on, or nil.
func (c *Comm) stopped() error {
	if isDone(c.closing) {
		return errClosed
	}
	return c.cause()
}

// deviceClosing returns an error once the device's or the runtime's Close has begun.
func (c *Comm) deviceClosing() error {
	if errors.Is(c.device.Trim(ended), gantry.ErrClosed) {
		return errDeviceClosed
	}
	return nil
}

func (c *Comm) invalid() bool { return c == nil || c.engine == nil }

func (c *Comm) opError(op string, err error) error {
	switch {
	case err == nil:
		return nil
	case c.invalid():
		return fmt.Errorf("collective: %s: %w", op, err)
	}
	return fmt.Errorf("collective: %s on rank %d: %w", op, c.place.Rank, err)
}

var (
	errClosed       = fmt.Errorf("the communicator is %w", gantry.ErrClosed)
	errDeviceClosed = fmt.Errorf("the device is %w", gantry.ErrClosed)
	errNilComm      = errors.New("the communicator is nil, or no Join made it")
	errNilContext   = errors.New("the context is nil")
)

// ended is a context with which a call only says whether it would be refused.
var ended = func() context.Context {
	ctx, end := context.WithCancel(context.Background())
	end()
	return ctx
}()

func isDone(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
