package collective

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/gantry-go/gantry"
)

// mostElements is the largest count that MPI's calls take.
const mostElements = math.MaxInt32

// An mpiEngine makes MPI's nonblocking calls on host memory, and polls for their
// end, which a context can interrupt. All its fields belong to the turn.
type mpiEngine struct {
	*Comm
	world *mpiWorld
	host  *hostMemory // nil unless MPI may work on the buffers themselves

	ctx    context.Context // these four are those of the do under way
	s      *gantry.Stream
	calls  []Call
	waited bool // the stream's earlier work has ended

	slots     []slot // one for each call of the largest group so far
	pending   block  // the requests
	abandoned bool   // MPI may still use the memory of the last calls
}

// A slot is the host memory of a call.
type slot struct {
	dst, src side
}

type side struct {
	memory   []byte // holds the buffer's elements
	staged   bool   // memory is a copy
	given    []byte // what MPI is given: memory, or a converted copy
	staging  block
	converts block
}

func newMPIEngine(c *Comm) *mpiEngine {
	e := &mpiEngine{Comm: c, world: c.roster.mpiWorld}
	if c.device.Info().Driver == "host" && e.world.oneMachine {
		e.host = &hostMemory{runtime: c.device.Runtime(), mayHold: e.world.ours}
	}
	return e
}

func (e *mpiEngine) close() error {
	if !e.abandoned {
		for i := range e.slots {
			for _, s := range [...]*side{&e.slots[i].dst, &e.slots[i].src} {
				e.world.free(&s.staging)
				e.world.free(&s.converts)
			}
		}
		e.world.free(&e.pending)
	}
	return e.host.close()
}

func (e *mpiEngine) do(ctx context.Context, s *gantry.Stream, calls []Call) error {
	for i := range calls {
		if count, _ := e.countOf(&calls[i]); count > mostElements {
			return blame(calls, i, fmt.Errorf("MPI takes at most %d elements for each rank, not %d; split the call", mostElements, count))
		}
	}
	e.slots = append(e.slots, make([]slot, max(0, len(calls)-len(e.slots)))...)
	e.ctx, e.s, e.calls, e.waited = ctx, s, calls, false
	defer e.forget()
	if err := e.gather(0); err != nil {
		return err
	}
	// The other ranks have their results, so a context must not cost this one its own.
	for i := range calls {
		if dst := &e.slots[i].dst; dst.staged {
			if err := calls[i].dst.write(context.WithoutCancel(ctx), s, dst.memory); err != nil {
				return blame(calls, i, err)
			}
		}
	}
	return nil
}

// awaitStream waits for the stream's earlier work, unless reading a source has done so.
func (e *mpiEngine) awaitStream() error {
	if e.waited {
		return nil
	}
	return e.noteWait(e.s.Sync(e.ctx))
}

func (e *mpiEngine) noteWait(err error) error {
	if e.waited = err == nil; !e.waited && isRecording(e.s) {
		return fmt.Errorf("only NCCL and RCCL can be recorded, not MPI: %w", errors.ErrUnsupported)
	}
	return err
}

// forget lets go of the program's memory, or keeps it for ever if MPI may use it.
func (e *mpiEngine) forget() {
	if e.abandoned {
		e.world.strand(e, e.host.isMortal())
		return
	}
	for i := range e.calls {
		for _, s := range [...]*side{&e.slots[i].dst, &e.slots[i].src} {
			s.memory, s.given, s.staged = nil, nil, false
		}
	}
	e.ctx, e.s, e.calls = nil, nil, nil
	e.host.release()
}

// gather finds host memory for the operands from the nth on, of which each call has two,
// and then makes the exchange. It recurs because a buffer is reached only inside a callback.
func (e *mpiEngine) gather(n int) error {
	if n == 2*len(e.calls) {
		return e.exchange()
	}
	i, isSource := n/2, n%2 == 0
	dst, src := e.calls[i].operands(e.place.Rank)
	o, s := dst, &e.slots[i].dst
	if isSource {
		o, s = src, &e.slots[i].src
	}
	switch {
	case o == nil:
		return e.gather(n + 1)
	case !isSource && dst == src:
		s.memory, s.staged = e.slots[i].src.memory, e.slots[i].src.staged
		return e.gather(n + 1)
	}

	if e.host != nil && bytesIn(o) > mostCopied {
		if err := e.awaitStream(); err != nil {
			return err
		}
		reached := false
		err := e.host.reach(e.ctx, e.s, o, func(memory []byte) error {
			s.memory, reached = memory, true
			return e.gather(n + 1)
		})
		if reached {
			return err
		} else if !errors.Is(err, errors.ErrUnsupported) {
			return blame(e.calls, i, err)
		}
	}
	if err := e.stage(s, o, isSource); err != nil {
		return blame(e.calls, i, err)
	}
	return e.gather(n + 1)
}

func (e *mpiEngine) stage(s *side, o operand, isSource bool) (err error) {
	if s.memory, err = e.world.grow(&s.staging, bytesIn(o)); err != nil {
		return err
	}
	if s.staged = true; isSource {
		return e.noteWait(o.read(e.ctx, e.s, s.memory))
	}
	return o.usable(e.s)
}

// exchange begins all the calls, and waits for all.
func (e *mpiEngine) exchange() error {
	if err := e.awaitStream(); err != nil {
		return err
	}
	requests, err := e.world.requests(&e.pending, len(e.calls))
	for i := range e.calls {
		err = cmp.Or(err, e.convert(&e.calls[i], &e.slots[i]))
	}
	if err = cmp.Or(err, e.stopped(), e.ctx.Err()); err != nil {
		return err
	}

	e.roster.note(e.calls, false)
	for i := range e.calls {
		if err := e.begin(&e.calls[i], &e.slots[i], &requests[i]); err != nil {
			return e.abandon(blame(e.calls, i, err))
		}
	}
	for i := range e.calls {
		if err := e.wait(e.ctx, &requests[i]); err != nil {
			return e.abandon(err)
		}
		if err := e.finish(&e.calls[i], &e.slots[i], &requests[i]); err != nil {
			return e.abandon(blame(e.calls, i, err))
		}
	}
	return nil
}

// abandon fails the communicator while the memory of its calls is still there.
func (e *mpiEngine) abandon(cause error) error {
	e.abandoned = true
	err := e.fail(cause)
	e.roster.giveUp() // waits for another goroutine's
	return err
}

// widening returns the type of 4 bytes in which MPI reduces a call's elements, and how
// many times as large that is. That is 0 if MPI takes them as they are.
func (c *Call) widening() (number, int) {
	switch {
	case !properties[c.kind].reduces:
	case c.number.isHalf(): // MPI has no type for them
		return f32, 2
	case c.number.isByte() && c.op == Sum: // Open MPI's vector code saturates, where it should wrap
		return u32, 4
	}
	return c.number, 0
}

// convert sets what MPI is given. Some numbers are widened, and a source that
// overlaps the destination is set aside, unless MPI can work in place.
func (e *mpiEngine) convert(c *Call, s *slot) (err error) {
	dst, src := s.dst.memory, s.src.memory
	s.dst.given, s.src.given = dst, src
	inPlace := (c.kind == allReduce || c.kind == reduce) && address(dst) == address(src)
	switch _, times := c.widening(); {
	case times > 0:
		if s.src.given, err = e.world.grow(&s.src.converts, times*len(src)); err == nil {
			c.number.widen(s.src.given, src)
			s.dst.given, err = e.world.grow(&s.dst.converts, times*len(dst))
		}
	case !inPlace && overlap(address(dst), len(dst), address(src), len(src)):
		s.src.given, err = e.world.grow(&s.src.converts, len(src))
		copy(s.src.given, src)
	}
	return err
}

// countOf returns a call's part as MPI counts it. Data that is only moved goes in
// the widest words that divide its elements.
func (e *mpiEngine) countOf(c *Call) (int, number) {
	n, width := c.part(e.place.Size)
	switch {
	case properties[c.kind].reduces:
		as, _ := c.widening()
		return n, as
	case width%8 == 0:
		return n * width / 8, u64
	case width%4 == 0:
		return n * width / 4, u32
	}
	return n * width, u8
}

func (e *mpiEngine) begin(c *Call, s *slot, r *request) error {
	w, out, peer := e.world, r.out(), uintptr(c.peer)
	n, number := e.countOf(c)
	count, datatype := uintptr(n), w.types[number]
	to, from := address(s.dst.given), address(s.src.given)
	switch {
	case c.kind == barrier:
		return w.call(&w.Ibarrier, w.comm, out)
	case c.kind == send:
		return w.call(&w.Isend, from, count, datatype, peer, dataTag, w.comm, out)
	case c.kind == recv:
		return w.call(&w.Irecv, to, count, datatype, peer, dataTag, w.comm, out)
	case n == 0:
		r.done = 1
		return nil
	case to == from:
		from = w.inPlace
	}
	switch c.kind {
	case allReduce:
		return w.call(&w.Iallreduce, from, to, count, datatype, w.ops[c.op], w.comm, out)
	case reduce:
		if c.peer != e.place.Rank {
			to = 0
		}
		return w.call(&w.Ireduce, from, to, count, datatype, w.ops[c.op], peer, w.comm, out)
	case reduceScatter:
		return w.call(&w.IreduceScatter, from, to, count, datatype, w.ops[c.op], w.comm, out)
	case broadcast:
		return w.call(&w.Ibcast, cmp.Or(to, from), count, datatype, peer, w.comm, out)
	case allGather:
		return w.call(&w.Iallgather, from, count, datatype, to, count, datatype, w.comm, out)
	}
	return w.call(&w.Ialltoall, from, count, datatype, to, count, datatype, w.comm, out)
}

// finish completes a call whose request has ended.
func (e *mpiEngine) finish(c *Call, s *slot, r *request) error {
	if _, times := c.widening(); times > 0 {
		c.number.narrow(s.dst.memory, s.dst.given)
	}
	if c.kind != recv {
		return nil
	}
	want, number := e.countOf(c)
	got, err := e.world.received(r, e.world.types[number])
	if err == nil && got != want {
		err = fmt.Errorf("rank %d sent fewer than the %d elements that the buffer holds", c.peer, c.dst.len())
	}
	return err
}
