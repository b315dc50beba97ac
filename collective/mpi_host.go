package collective

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/dl"
)

// hostMemory reaches the buffers of the host device. One that cannot be mapped is handed
// to a kernel, which tells its address, and a graph of that kernel, which never runs, keeps it alive.
//
// It is only for a job on one machine: a network card's driver would
// go on using the pages that it had registered, after Go had given them up.
type hostMemory struct {
	runtime *gantry.Runtime
	mayHold bool // we can stop all of MPI if a call on unmapped memory is abandoned

	peekers []peeker
	seen    []byte // what the last kernel was handed
	holders []holder

	// The device's Close waits while a buffer is mapped, if only this empty one.
	empty    *gantry.Buffer[byte]
	mappings int

	mortal bool // memory that ends with its runtime has been reached since the last release

	// Running the kernel wakes other threads, so the addresses of recent buffers are
	// kept. One is good only while a graph holds its buffer.
	addresses map[any]uintptr
}

// A holder is such a graph. To record one for each call would cost more than a small exchange.
type holder struct {
	graph *gantry.Graph
	empty operand // what it holds while it is not busy
	busy  bool
}

// A peeker is that kernel for one element type.
type peeker struct {
	like    operand
	program *gantry.Program
	kernel  *gantry.Kernel
}

const mostAddresses = 256

// mostCopied is the size in bytes up to which a copy costs no more than reaching a buffer.
const mostCopied = 16 << 10

// reach calls f with a buffer's own memory, or returns errors.ErrUnsupported. The
// device's Close waits for f, so the memory lasts even if that is called.
func (h *hostMemory) reach(ctx context.Context, s *gantry.Stream, o operand, f func([]byte) error) error {
	at := h.addresses[o.identity()]
	if at == 0 {
		mapped := false
		err := o.mapped(ctx, s, func(memory []byte) error {
			mapped, h.mappings = true, h.mappings+1
			err := f(memory)
			h.mappings--
			if errors.Is(err, ErrFailed) && h.hold(s, o) != nil { // MPI may go on using it, so the pool must not
				h.mortal = h.mayHold
			}
			return err
		})
		if mapped || !h.mayHold || !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return h.whileOpen(ctx, s, func() (err error) {
		if h.hold(s, o) != nil {
			return errors.ErrUnsupported // a copy either works, or says best what is wrong
		}
		if h.mortal = true; at == 0 {
			if at, err = h.peek(ctx, s, o); err != nil {
				return err
			}
		}
		return f(dl.Bytes(at, bytesIn(o)))
	})
}

// whileOpen calls f while a buffer is mapped.
func (h *hostMemory) whileOpen(ctx context.Context, s *gantry.Stream, f func() error) (err error) {
	if h.mappings > 0 {
		return f()
	}
	if h.empty == nil {
		if h.empty, err = gantry.Alloc[byte](s, 0, gantry.Pinned()); err != nil {
			return err
		}
	}
	return h.empty.Map(ctx, s, func([]byte) error {
		h.mappings++
		defer func() { h.mappings-- }()
		return f()
	})
}

// hold keeps a buffer's memory until the next release.
func (h *hostMemory) hold(s *gantry.Stream, o operand) error {
	i := slices.IndexFunc(h.holders, func(free holder) bool { return !free.busy && free.empty.sameType(o) })
	if i < 0 {
		empty, err := o.empty(s)
		if err != nil {
			return err
		}
		graph, err := s.Record(func(s *gantry.Stream) error { return s.Launch(h.kernelFor(o), gantry.Over(1), empty.resource()) })
		if err != nil {
			return errors.Join(err, empty.Close())
		}
		i, h.holders = len(h.holders), append(h.holders, holder{graph: graph, empty: empty})
	}
	h.holders[i].busy = true
	return h.holders[i].graph.SetArg(0, 0, o.resource())
}

// peek runs the kernel on a buffer, and returns its address.
func (h *hostMemory) peek(ctx context.Context, s *gantry.Stream, o operand) (uintptr, error) {
	if err := s.Launch(h.kernelFor(o), gantry.Over(1), o.resource()); err != nil {
		return 0, err
	}
	// The stream has just been waited for, and a kernel that was left behind would
	// later overwrite seen.
	err := s.Sync(context.WithoutCancel(ctx))
	memory := h.seen
	if h.seen = nil; err != nil {
		return 0, err
	}
	if h.addresses == nil || len(h.addresses) == mostAddresses {
		h.addresses = map[any]uintptr{}
	}
	h.addresses[o.identity()] = address(memory)
	return address(memory), nil
}

func (h *hostMemory) kernelFor(o operand) *gantry.Kernel {
	for _, p := range h.peekers {
		if p.like.sameType(o) {
			return p.kernel
		}
	}
	name := fmt.Sprint("collective.peek", len(h.peekers))
	program := gantry.NewProgram(devimage.Go(o.peeker(name, func(memory []byte) { h.seen = memory })))
	h.peekers = append(h.peekers, peeker{o.none(), program, program.Kernel(name)})
	return h.kernelFor(o)
}

func (h *hostMemory) isMortal() bool { return h != nil && h.mortal }

func (h *hostMemory) release() {
	if h == nil {
		return
	}
	for i := range h.holders {
		if held := &h.holders[i]; held.busy {
			_ = held.graph.SetArg(0, 0, held.empty.resource()) // only a closing device refuses, and that frees all
			held.busy = false
		}
	}
	h.mortal = false
}

// close leaves what an abandoned call holds to the device's Close.
func (h *hostMemory) close() error {
	if h == nil {
		return nil
	}
	err := h.empty.Close()
	for _, held := range h.holders {
		if err = errors.Join(err, held.empty.Close()); !held.busy {
			err = errors.Join(err, held.graph.Close())
		}
	}
	for _, p := range h.peekers {
		if failure := h.runtime.Unregister(p.program); !errors.Is(failure, gantry.ErrClosed) {
			err = errors.Join(err, failure)
		}
	}
	return err
}
