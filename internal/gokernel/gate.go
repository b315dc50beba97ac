package gokernel

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// The gates are the words that goabi.Gate describes, one for each cell. Every item
// reads its gate, so unlike the cells they are in the device's own memory. The host
// writes them through a stream of their own, which overtakes the kernels.
type gates struct {
	mu      sync.Mutex // held while the fields below are set, and orders the writes
	buffer  driver.Buffer
	staging driver.Staging
	words   []byte // what has been written, in staging
	side    driver.Stream
}

// gateBytes is the room for gates. Cells beyond it share the first, which is never shut.
const gateBytes = 128 << 10

// makeGates comes before the first kernel that has a gate can be launched.
func (l *layer) makeGates() (err error) {
	g := &l.gates
	defer slim.Hold(&g.mu)()
	if g.buffer != 0 {
		return nil
	}
	defer func() {
		if err != nil {
			err = errs.Errorf("allocate memory for discarding Go kernels: %w", errs.Join(err, l.freeGates()))
		}
	}()
	mem, err := l.next.Alloc(gateBytes, false)
	if err != nil {
		return err
	}
	g.buffer = mem.Buffer
	if g.staging, g.words, err = l.next.AllocStaging(gateBytes); err != nil {
		return err
	}
	if g.side, err = l.next.NewStream(); err != nil {
		return err
	}
	clear(g.words)
	if err := l.next.Write(g.side, driver.View{Buffer: g.buffer, Size: gateBytes}, g.words[:gateBytes]); err != nil {
		return err
	}
	return l.next.Drain(g.side)
}

func (l *layer) freeGates() (err error) {
	g := &l.gates
	if g.side != 0 {
		err = errs.Join(l.next.Drain(g.side), l.next.DestroyStream(g.side))
	}
	if g.staging != 0 {
		err = errs.Join(err, l.next.FreeStaging(g.staging))
	}
	if g.buffer != 0 {
		err = errs.Join(err, l.next.Free(g.buffer))
	}
	g.buffer, g.staging, g.side = 0, 0, 0
	return err
}

func (g *gates) of(c *cell) driver.View {
	return driver.View{Buffer: g.buffer, Offset: c.gate, Size: 8}
}

// shut stops the kernels that have been launched with c so far.
func (l *layer) shut(c *cell) error {
	g := &l.gates
	defer slim.Hold(&g.mu)()
	if g.buffer == 0 || c.gate == 0 {
		return nil
	}
	word := g.words[c.gate:][:8]
	atomic.StoreUint64((*uint64)(unsafe.Pointer(&word[0])), c.epoch.Add(1))
	return l.next.Write(g.side, g.of(c), word)
}

// reopen queues the opening of a graph's gate, whose kernels all have the epoch 0.
func (l *layer) reopen(h driver.Stream, c *cell) error {
	if err := l.next.Drain(l.gates.side); err != nil {
		return err
	}
	return l.next.Fill(h, l.gates.of(c), make([]byte, 4))
}

func (l *layer) discard(h driver.Stream, j driver.Job) (err error) {
	if s := l.streams.get(h); s != nil {
		cells := s.cellsOf(j)
		for _, c := range cells {
			c.forget()
			err = errs.Join(err, l.shut(c))
		}
		for g := range l.graphs.values {
			err = errs.Join(err, l.discardReplays(g, cells))
		}
	}
	if l.next.Discard != nil {
		err = errs.Join(err, l.next.Discard(h, j))
	}
	return err
}
