package gantry

import (
	"maps"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/compiler/jit"
	"github.com/gantry-go/gantry/internal/lifetime"
	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/timeline"
)

// A module is an image that a driver has loaded.
type module struct {
	lifetime.Object
	ctx     *deviceContext
	module  driver.Module
	kernels []string
	forget  func() // for an imported program, whose only module this is
	from    code
	jit.Duties
}

// newModule wraps h. owner is nil unless it was imported.
func newModule(c *deviceContext, owner *lifetime.Owner, h driver.Module, kernels []string) *module {
	m := &module{ctx: c, module: h, kernels: kernels}
	m.Init(&c.Context, owner, h, m)
	m.Slow = !c.Calls.QuickUnload // cuModuleUnload waits for the whole device
	return m
}

// Destroy implements lifetime.Destroyer.
func (m *module) Destroy(timeline.Point) error {
	if m.forget != nil {
		m.forget()
	}
	return m.ctx.Calls.Unload(m.module)
}

// A loadedKernel is a kernel on one context.
type loadedKernel struct {
	Kernel
	module    *module
	handle    driver.Kernel
	info      driver.KernelInfo
	signature atomic.Pointer[signature] // the argument types that were last found right
}

// loadedPrograms is what a context has loaded.
type loadedPrograms struct {
	mu       sync.RWMutex // guards programs, and the maps in each of them
	programs map[*Program]*loadedProgram
}

type loadedProgram struct {
	loads   map[code]*imageLoad
	kernels map[Kernel]*loadedKernel
}

// An imageLoad is one attempt to load an image, which all who need it share.
type imageLoad struct {
	done    chan struct{}
	module  *module // set with loadedPrograms.mu held, before done is closed
	err     error
	dropped bool // guarded by loadedPrograms.mu
}

// entry is called with l.mu held.
func (l *loadedPrograms) entry(p *Program) *loadedProgram {
	if l.programs[p] == nil {
		if l.programs == nil {
			l.programs = map[*Program]*loadedProgram{}
		}
		l.programs[p] = &loadedProgram{loads: map[code]*imageLoad{}, kernels: map[Kernel]*loadedKernel{}}
	}
	return l.programs[p]
}

// drop unloads a program, each module once its work has ended.
func (l *loadedPrograms) drop(p *Program) {
	var modules []*module
	l.mu.Lock()
	if entry := l.programs[p]; entry != nil {
		for _, load := range entry.loads {
			if load.dropped = true; load.module != nil {
				modules = append(modules, load.module)
			}
		}
		delete(l.programs, p)
	}
	l.mu.Unlock()
	for _, m := range modules {
		m.Discard()
	}
}

func (l *loadedPrograms) dropAll() {
	l.mu.RLock()
	programs := slim.Collect(maps.Keys(l.programs))
	l.mu.RUnlock()
	for _, p := range programs {
		l.drop(p)
	}
}

// acquireCode returns the module of some code, loaded and with a reference taken.
func (c *deviceContext) acquireCode(p *Program, code code) (*module, error) {
	for {
		c.programs.mu.Lock()
		entry := c.programs.entry(p)
		load, begun := entry.loads[code]
		if !begun {
			load = &imageLoad{done: make(chan struct{})}
			entry.loads[code] = load
		}
		c.programs.mu.Unlock()

		if !begun {
			return c.loadImage(p, code, entry, load)
		}
		if reentry.WouldWaitForItself(load.done) {
			return nil, errStillMaking
		}
		if <-load.done; load.err != nil {
			return nil, load.err
		}
		// This fails only if the program was unregistered meanwhile.
		if load.module.Acquire() {
			return load.module, nil
		}
	}
}

func (c *deviceContext) loadImage(p *Program, code code, entry *loadedProgram, load *imageLoad) (*module, error) {
	defer close(load.done)
	var m *module
	err := reentry.Step(&c.rt.lifecycle, func() error {
		img, duties, err := c.imageOf(p, code)
		if err != nil {
			return err
		}
		h, kernels, err := c.Calls.Load(img)
		if err == nil {
			m = newModule(c, nil, h, kernels)
			m.from, m.Duties = code, duties
			m.Retain()
			c.rt.programs.add(p, kernels...)
		}
		return err
	})

	c.programs.mu.Lock()
	load.module, load.err = m, err
	if err != nil && !rejected(err) {
		delete(entry.loads, code) // it may work the next time
	}
	dropped := load.dropped
	c.programs.mu.Unlock()
	if dropped && m != nil {
		m.Discard()
	}
	return m, err
}

func (c *deviceContext) acquireImported(m *module) error {
	if m.ctx != c {
		return errNotOn("imported program", &m.Object, m.ctx, c)
	}
	if !m.Acquire() {
		return errClosed("imported program")
	}
	return nil
}
