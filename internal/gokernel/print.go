package gokernel

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/printing"
	"github.com/gantry-go/gantry/internal/slim"
)

// A log is where one launch prints, and where the host reads that.
type log struct {
	buffer  driver.Buffer
	staging driver.Staging
	seen    []byte

	kernel *Kernel
	copied driver.Event // while it is pending
}

func (g *log) view(size int) driver.View { return driver.View{Buffer: g.buffer, Size: size} }

// A printer has a device's logs.
type printer struct {
	waiting atomic.Int32 // the length of pending

	mu      sync.Mutex // guards the fields below, and keeps the output in order
	all     []*log
	spare   []*log
	pending []*log // oldest first
}

// maxPending is how far a stream's printing kernels may be ahead of their output.
const maxPending = 32

func (p *printer) recycle(logs ...*log) {
	defer slim.Hold(&p.mu)()
	p.spare = append(p.spare, logs...)
}

func (l *layer) takeLog(k *Kernel) (*log, error) {
	p := &l.printer
	p.mu.Lock()
	if n := len(p.spare); n > 0 {
		defer p.mu.Unlock()
		g := p.spare[n-1]
		g.kernel, p.spare = k, p.spare[:n-1]
		return g, nil
	}
	p.mu.Unlock()

	mem, err := l.next.Alloc(printing.LogSize, false)
	g := &log{buffer: mem.Buffer, kernel: k}
	if err == nil {
		if g.staging, g.seen, err = l.next.AllocStaging(printing.LogSize); err != nil {
			err = errs.Join(err, l.next.Free(mem.Buffer))
		}
	}
	if err != nil {
		return nil, errs.Errorf("allocate memory for what %s prints: %w", k.name, err)
	}
	defer slim.Hold(&p.mu)()
	p.all = append(p.all, g)
	return g, nil
}

// launchPrinting gives a launch a log of its own. After an error the log is never
// used again, since work that names it may be queued.
func (l *layer) launchPrinting(h driver.Stream, s *stream, p *Packed) error {
	g, err := l.takeLog(p.kernel)
	if err != nil {
		return err
	}
	arg := p.kernel.layout.Slices - 1
	if p.kernel.gated {
		arg--
	}
	p.launch.Args[arg].View = g.view(printing.LogSize)
	if err = l.next.Fill(h, g.view(8), make([]byte, 4)); err == nil {
		err = l.next.Launch(h, &p.launch)
	}
	switch {
	case err != nil:
		return err
	case s.capturing.Load():
		defer slim.Hold(&s.mu)()
		s.logs = append(s.logs, g)
		return nil
	}
	if err := l.collect(h, g, g); err != nil {
		// The runtime takes it that nothing was queued.
		return errs.Join(err, l.next.Drain(h))
	}
	return nil
}

// collectCopy is collect for a graph's log, which its next replay uses again.
func (l *layer) collectCopy(h driver.Stream, from *log) error {
	to, err := l.takeLog(from.kernel)
	if err != nil {
		return err
	}
	return l.collect(h, to, from)
}

// collect queues the reading of a log.
func (l *layer) collect(h driver.Stream, to, from *log) (err error) {
	if err := l.next.Read(h, to.seen[:printing.LogSize], from.view(printing.LogSize)); err != nil {
		return err
	}
	if to.copied, err = l.next.Mark(h, false); err != nil {
		return err
	}
	p := &l.printer
	p.mu.Lock()
	p.pending = append(p.pending, to)
	p.waiting.Add(1)
	p.mu.Unlock()
	if l.deliver(); p.waiting.Load() > maxPending {
		return l.drain(h)
	}
	return nil
}

// deliver prints the logs that have been read.
func (l *layer) deliver() {
	p := &l.printer
	if p.waiting.Load() == 0 {
		return
	}
	defer slim.Hold(&p.mu)()
	// From the newest back, so that none is found done after an older one of its stream was not.
	done := map[*log]bool{}
	for _, g := range slices.Backward(p.pending) {
		done[g], _ = l.next.Query(g.copied) // the wait reports a lost device
	}
	p.pending = slim.DeleteFunc(p.pending, func(g *log) bool {
		if done[g] {
			printing.Write(printing.Text(g.kernel.name, g.kernel.prints, g.seen))
			_ = l.next.DestroyEvent(g.copied) // it is gone either way
			p.spare = append(p.spare, g)
		}
		return done[g]
	})
	p.waiting.Store(int32(len(p.pending)))
}

func (l *layer) query(e driver.Event) (bool, error) {
	defer l.deliver()
	return l.next.Query(e)
}

func (l *layer) freeLogs() (err error) {
	l.deliver()
	p := &l.printer
	for _, g := range p.pending {
		err = errs.Join(err, l.next.DestroyEvent(g.copied))
	}
	for _, g := range p.all {
		err = errs.Join(err, l.next.FreeStaging(g.staging), l.next.Free(g.buffer))
	}
	return err
}
