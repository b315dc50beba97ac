package gantry

import (
	"bytes"
	"slices"

	"github.com/gantry-go/gantry/driver"
)

// LocalMemory is an argument that gives each group memory of its own.
type LocalMemory struct {
	bytes int
}

// Local returns an argument for an OpenCL kernel's local pointer, or for a CUDA
// kernel's dynamic shared memory, where it may stand at any position.
func Local(bytes int) LocalMemory { return LocalMemory{bytes} }

// Launch queues a run of k over g. An argument is a [*Buffer], a number with a
// size in its name (a Go kernel takes int too), a struct or array without
// pointers, or [Local]. Arguments are checked as far as the image or the driver
// can tell. The first launch on a device loads the kernel, which may take time.
func (s *Stream) Launch(k *Kernel, g Grid, args ...any) error {
	if err := s.launch(k, &g, args); err != nil {
		op := "launch"
		if k.Name() != "" {
			op += " " + k.name
		}
		return opError(op, s.context(), err)
	}
	return nil
}

func (s *Stream) launch(k *Kernel, g *Grid, args []any) error {
	if err := s.admit(); err != nil {
		return err
	}
	defer s.calls.leave()
	st, c := s.state, s.device.ctx
	h := &st.holdings

	h.mu.Lock()
	p := st.plans.take(k)
	defer h.settle(&p.claim)
	if !h.hold(&p.claim, &st.object) {
		h.mu.Unlock()
		return errClosed("stream")
	}
	if !p.isFor(k) || !h.hold(&p.claim, &p.kernel.module.object) {
		h.mu.Unlock()
		kernel, err := c.acquireKernel(k)
		if err != nil {
			return err
		}
		p.loose = append(p.loose, &kernel.module.object)
		p.setKernel(kernel)
		h.mu.Lock()
	}
	err := p.setArgs(st, args) // unlocks h.mu
	if err == nil {
		err = p.setGrid(g, &c.info)
	}
	for i, a := range p.unready {
		if p.unready[i] = nil; err == nil {
			err = s.afterAllocation(a)
		}
	}
	switch {
	case err != nil || !p.hasItems:
		return err
	case s.recording != nil:
		uses := slices.DeleteFunc(h.objects(&p.claim), func(o *object) bool { return o == &st.object })
		return s.recording.add(c.launchCommand(&p.launch), uses)
	}
	if err := st.queueLaunch(p); err != nil {
		return err
	}
	st.pace()
	return nil
}

// queueLaunch notes the work's place even if the driver fails or panics, because
// it may have queued a part.
func (st *streamState) queueLaunch(p *plan) error {
	defer func() { p.at = st.line.stamp() }()
	return st.ctx.table.Launch(st.line.stream, &p.launch)
}

// launchCommand freezes a launch.
func (c *deviceContext) launchCommand(l *driver.Launch) command {
	frozen := *l
	frozen.Args = slices.Clone(l.Args)
	for i := range frozen.Args {
		frozen.Args[i].Value = bytes.Clone(frozen.Args[i].Value)
	}
	return func(s driver.Stream) error { return c.table.Launch(s, &frozen) }
}
