package host

import (
	"slices"
	"sync"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/jit"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/native"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
)

// A code is the machine code of one function, which is made when a launch needs it.
type code struct {
	*engine
	image             *devimage.Image
	function          devimage.GoKernel
	near, far, scalar variant
	changed           sync.Once // logs a table that has
}

// A variant has no kernel if it could not be made.
type variant struct {
	once   sync.Once
	kernel *native.Kernel
	tables jit.Tables
}

func (e *engine) codeOf(img *devimage.Image, f devimage.GoKernel) *code {
	if e.off != nil || len(img.Data) == 0 {
		return nil
	}
	return &code{engine: e, image: img, function: f}
}

// kernelFor returns nil if the launch is one for the Go function.
func (c *code) kernelFor(l *native.Launch) *native.Kernel {
	if c == nil || !l.Whole && int64(max(l.Size.X, l.Size.Y, l.Size.Z)) > goabi.MaxGroups {
		return nil
	}
	l.Scalar = func() *native.Kernel { return c.made(&c.scalar).kernel }
	v := &c.near
	if !l.Whole && l.Size.X < 4 { // lanes lie along X
		v = &c.scalar
	}
	if c.made(v); v.kernel == nil || !v.kernel.CanRun(l) {
		return nil
	}
	if v.kernel.WastesCores(l) && l.Scalar() != nil {
		v = &c.scalar
	} else if v.kernel.Near && slices.ContainsFunc(l.Args, func(b []byte) bool { return len(b) > cpu.NearSize }) {
		v = c.made(&c.far)
	}
	if err := v.tables.Check(); err != nil {
		c.changed.Do(func() { c.explain(err) })
		return nil
	}
	return v.kernel
}

func (c *code) made(v *variant) *variant {
	v.once.Do(func() {
		if err := c.compile(v); err != nil {
			c.explain(err)
		}
	})
	return v
}

func (c *code) compile(v *variant) (err error) {
	// This is a stream's goroutine, on which nothing else would stop a panic.
	defer func() {
		if p := recover(); p != nil {
			err = errs.Errorf("the compiler has failed; please report this: %v", p)
		}
	}()
	options := c.options
	options.Far, options.Scalar = v == &c.far, options.Scalar || v == &c.scalar
	compiled, tables, err := c.compiler.Compile(c.image, c.function, options)
	if err != nil {
		return err
	}
	v.tables = tables
	if v.kernel, err = native.Load(compiled); err == nil {
		c.log.Debug("gantry: the host has compiled a kernel", "kernel", c.function.Name, "code", compiled.Machine, "lanes", compiled.Width)
	}
	return err
}

func (c *code) explain(why error) {
	c.log.Debug("gantry: the host runs a kernel's Go function", "kernel", c.function.Name, "why", why)
}

func (c *code) close() (err error) {
	if c == nil {
		return nil
	}
	for _, k := range []*native.Kernel{c.near.kernel, c.far.kernel, c.scalar.kernel} {
		if k != nil {
			err = errs.Join(err, k.Close())
		}
	}
	return err
}
