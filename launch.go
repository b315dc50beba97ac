package gantry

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
		return s.note(opError(op, s.context(), err))
	}
	return nil
}

func (s *Stream) launch(k *Kernel, g *Grid, args []any) error {
	if err := s.admit(); err != nil {
		return err
	}
	defer s.calls.Leave()
	h := &s.state.Holdings

	h.Lock()
	p, isForK := s.state.plans.take(k)
	defer p.call.End()
	if !p.call.BeginLocked(&s.state.Queue) {
		h.Unlock()
		return errClosed("stream")
	}
	return s.launchPlan(p, isForK, k, g, args)
}

// launchPlan is called with the stream's holdings locked. It stands apart because the
// defers of a function with so many returns would cost a seventh of the launch.
func (s *Stream) launchPlan(p *plan, isForK bool, k *Kernel, g *Grid, args []any) error {
	h := &s.state.Holdings
	if !isForK || !p.call.HoldLocked(&p.kernel.module.Object) {
		h.Unlock()
		kernel, err := s.device.ctx.acquireKernel(k)
		if err != nil {
			return err
		}
		p.call.Take(&kernel.module.Object)
		p.setKernel(kernel)
		h.Lock()
	}
	if err := p.setArgs(s, args); err != nil { // unlocks h
		return err
	}
	if !p.hasItems || !p.grid.equal(g) {
		if err := p.setGrid(g, &s.device.ctx.info); err != nil || !p.hasItems {
			return err
		}
	}
	if sizer := p.kernel.module.Sizer; p.mustFold || sizer != nil {
		other, err := *k, error(nil)
		if other.shape.Folded = k.shape.Folded || p.mustFold; sizer != nil {
			other.shape.Shared, err = sizer.Choose(&p.launch, orUnlimited(s.device.ctx.info.LocalMemory))
		}
		if err != nil {
			return err
		} else if other != *k {
			return s.launch(&other, g, args)
		}
	}
	if p.command.Check != nil {
		if err := p.command.Check.Check(); err != nil {
			return err
		}
	}
	p.launch.Job = s.job.ID()
	return p.call.Enqueue(&p.command)
}
