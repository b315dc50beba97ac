package gokernel

import (
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/slim"
)

// A graph's arguments are frozen, so its kernels get a cell of its own, which
// points to the cell of the stream that replays it. That takes their addresses.
type graph struct {
	cell *cell
	logs []*log

	// mu guards the fields below. It is held across the driver, because a replay
	// must wait for the event that ends the one before it. Only replays of this
	// graph take it.
	mu         sync.Mutex
	target     *cell // where cell points; nil if unknown
	generation uint32
	opened     uint64 // the cell's epoch when its gate was last opened
	ends       []end  // of recent replays, oldest first

	last atomic.Pointer[cell] // that the latest replay reports to; written with mu held
}

// An end follows a replay that reports to a cell.
type end struct {
	event driver.Event
	cell  *cell
}

func (l *layer) beginCapture(h driver.Stream) error {
	if err := l.next.BeginCapture(h); err != nil {
		return err
	}
	l.stream(h).capturing.Store(true)
	return nil
}

func (l *layer) endCapture(h driver.Stream) (driver.Graph, error) {
	s := l.stream(h)
	s.capturing.Store(false)
	c := s.own.cell.Swap(nil)
	s.mu.Lock()
	logs := s.logs
	s.logs = nil
	s.mu.Unlock()

	g, err := l.next.EndCapture(h)
	switch {
	case c == nil:
	case err != nil:
		l.recycle(c)
		l.printer.recycle(logs...)
	default:
		l.graphs.add(g, &graph{cell: c, logs: logs})
	}
	return g, err
}

func (l *layer) launchGraph(h driver.Stream, handle driver.Graph) error {
	g := l.graphs.get(handle)
	if g == nil {
		return l.next.LaunchGraph(h, handle)
	}
	s := l.stream(h)
	a := s.accountOf(driver.Job(s.graphJob.Load()))
	c, err := l.cellOf(h, s, a)
	if err != nil {
		return err
	}
	defer slim.Hold(&g.mu)()
	if g.last.Load() != c && len(g.ends) > 0 {
		if err := l.next.After(h, g.ends[len(g.ends)-1].event); err != nil {
			return err
		}
	}
	if epoch := g.cell.epoch.Load(); epoch != g.opened {
		if err := l.reopen(h, g.cell); err != nil {
			return err
		}
		g.opened = epoch
	}
	if err = l.aim(h, g, c); err == nil {
		err = l.next.LaunchGraph(h, handle)
	}
	for i := 0; err == nil && i < len(g.logs); i++ {
		err = l.collectCopy(h, g.logs[i])
	}
	if err != nil {
		// The runtime takes it that nothing was queued, and may destroy the graph.
		return errs.Join(err, l.next.Drain(h))
	}
	s.queued(a, c)
	g.last.Store(c)
	return l.noteEnd(h, g, c)
}

// discardReplays shuts a graph's gate if all its replays that have not ended report to the cells.
func (l *layer) discardReplays(g *graph, cells []*cell) error {
	if !slices.Contains(cells, g.last.Load()) {
		return nil
	}
	defer slim.Hold(&g.mu)()
	for _, e := range slices.Backward(g.ends) {
		if slices.Contains(cells, e.cell) {
			continue
		}
		// Replays run one after another, so the latest of another's is the one to ask about.
		if ended, err := l.next.Query(e.event); !ended {
			return err
		}
		break
	}
	if len(g.ends) == 0 {
		return nil
	}
	return l.shut(g.cell)
}

// aim queues what makes the graph's cell point to c. A graph that stays on one
// stream and does not fault needs nothing.
func (l *layer) aim(h driver.Stream, g *graph, c *cell) error {
	generation := c.generation.Load()
	if g.target == c && g.generation == generation {
		return nil
	}
	from, err := l.addressOf(g.cell)
	if err != nil {
		return err
	}
	to, err := l.addressOf(c)
	if err != nil {
		return err
	}
	var want [goabi.CellSize]byte
	binary.LittleEndian.PutUint64(want[goabi.CellJump:], to-from)
	binary.LittleEndian.PutUint64(want[goabi.CellTag:], uint64(generation)<<32)
	g.target = nil
	for at := goabi.CellJump; at < goabi.CellItem; at += 4 {
		if err := l.next.Fill(h, g.cell.view(at, 4), want[at:at+4]); err != nil {
			return err
		}
	}
	g.target, g.generation = c, generation
	return nil
}

// addressOf takes a native handle for an address, unless the driver knows better.
func (l *layer) addressOf(c *cell) (uint64, error) {
	h, offset, err := l.next.Native(c.buffer)
	if err != nil || l.next.Address == nil {
		return uint64(h) + uint64(offset), err
	}
	start, err := l.next.Address(h)
	if errors.Is(err, errors.ErrUnsupported) {
		start, err = uint64(h), nil
	}
	return start + uint64(offset), err
}

// noteEnd marks the end of a replay, which another stream must wait for before
// it aims the cell at itself.
func (l *layer) noteEnd(h driver.Stream, g *graph, c *cell) error {
	// An event may be waited for until the one after it is reached.
	for len(g.ends) > 1 {
		if done, err := l.next.Query(g.ends[1].event); err != nil || !done {
			break
		}
		_ = l.next.DestroyEvent(g.ends[0].event) // it is gone either way, and the replay is queued
		g.ends = g.ends[:copy(g.ends, g.ends[1:])]
	}
	e, err := l.next.Mark(h, false)
	if err != nil {
		return l.next.Drain(h)
	}
	g.ends = append(g.ends, end{e, c})
	return nil
}

func (l *layer) destroyGraph(h driver.Graph) error {
	g := l.graphs.remove(h)
	err := l.next.DestroyGraph(h)
	if g == nil {
		return err
	}
	g.mu.Lock()
	for _, e := range g.ends {
		err = errs.Join(err, l.next.DestroyEvent(e.event))
	}
	g.ends = nil
	g.mu.Unlock()
	l.recycle(g.cell)
	l.printer.recycle(g.logs...)
	return err
}
