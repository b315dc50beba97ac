package gantry

import (
	"errors"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/slim"
)

// acquireKernel returns k as loaded on the context, with a reference taken on
// its module.
func (c *deviceContext) acquireKernel(k *Kernel) (*loadedKernel, error) {
	switch {
	case k == nil:
		return nil, errNil("kernel")
	case k.program == nil:
		return nil, errNil("program")
	case k.program.err != nil:
		return nil, k.program.err
	}
	if loaded := c.programs.kernel(*k); loaded != nil && loaded.module.Acquire() {
		return loaded, nil
	}
	return c.resolve(*k)
}

func (l *loadedPrograms) kernel(k Kernel) *loadedKernel {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if entry := l.programs[k.program]; entry != nil {
		return entry.kernels[k]
	}
	return nil
}

// resolve loads the images that may have k, best first, until one has it.
func (c *deviceContext) resolve(k Kernel) (*loadedKernel, error) {
	p := k.program
	if m := p.imported; m != nil {
		if err := c.acquireImported(m); err != nil {
			return nil, err
		}
		loaded, err := c.findKernel(k, m)
		if errors.Is(err, ErrNoKernel) {
			err = errNoKernel(slim.Clone(m.kernels))
		}
		return loaded, err
	}

	order, err := c.rank(p, func(name string) bool { return name == k.name })
	if err != nil {
		return nil, err
	}
	var rejections []error
	names := p.declaredKernels()
	for _, code := range order {
		if code.isLowered() {
			code.Shape = k.shape
		}
		m, err := c.acquireShared(p, code)
		if rejected(err) {
			rejections = append(rejections, err)
			continue
		}
		if err != nil {
			return nil, err
		}
		if loaded, err := c.findKernel(k, m); !errors.Is(err, ErrNoKernel) {
			return loaded, err
		}
		names = append(names, m.kernels...)
	}
	if len(rejections) > 0 {
		return nil, joinDistinct(rejections)
	}
	if slim.Contains(names, k.name) {
		return nil, errs.Errorf("%w: only the program's images for other devices have the kernel", ErrNoImage)
	}
	return nil, errNoKernel(names)
}

// acquireShared is acquireCode, but takes an instance's lowered code from its holder.
func (c *deviceContext) acquireShared(p *Program, code code) (*module, error) {
	if p.holder == nil || !code.isLowered() {
		return c.acquireCode(p, code)
	}
	if err := c.rt.compiler.Check(&p.images[code.image], code.Kernel); err != nil {
		return nil, err
	}
	c.programs.mu.Lock()
	c.programs.entry(p) // for findKernel
	c.programs.mu.Unlock()
	return c.acquireCode(p.holder, code)
}

func errNoKernel(names []string) error {
	return errs.Errorf("%w; the program has: %s", ErrNoKernel, listOrNone(sortedSet(names)))
}

// findKernel looks k up in m. The caller's reference on m passes to the result,
// or is dropped if there is none.
func (c *deviceContext) findKernel(k Kernel, m *module) (*loadedKernel, error) {
	loaded := &loadedKernel{Kernel: k, module: m}
	err := reentry.Contain(func() (err error) {
		loaded.handle, loaded.info, err = c.Calls.Kernel(m.module, k.name)
		return err
	})
	if err != nil {
		m.Release()
		return nil, err
	}
	loaded.info.Name = k.name

	c.programs.mu.Lock()
	defer c.programs.mu.Unlock()
	if entry := c.programs.programs[k.program]; entry != nil {
		entry.kernels[k] = loaded
	}
	return loaded, nil
}
