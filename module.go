package gantry

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
)

// A module is an image that a driver has loaded.
type module struct {
	object
	module  driver.Module
	kernels []string
}

func newModule(c *deviceContext, h driver.Module, kernels []string) *module {
	m := &module{module: h, kernels: kernels}
	m.init(c, h, destroyFunc(func() error { return c.table.Unload(h) }))
	m.slow = true // cuModuleUnload waits for the whole device
	return m
}

// unload closes the module. That is done in the background, where errors are reported.
func (m *module) unload() { _ = m.close() }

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
	loads   map[int]*imageLoad // by the image's index
	kernels map[string]*loadedKernel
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
		l.programs[p] = &loadedProgram{loads: map[int]*imageLoad{}, kernels: map[string]*loadedKernel{}}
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
		m.unload()
	}
}

func (l *loadedPrograms) dropAll() {
	l.mu.RLock()
	programs := slices.Collect(maps.Keys(l.programs))
	l.mu.RUnlock()
	for _, p := range programs {
		l.drop(p)
	}
}

// acquireImage returns an image's module, loaded and with a reference taken.
func (c *deviceContext) acquireImage(p *Program, image int) (*module, error) {
	for {
		c.programs.mu.Lock()
		entry := c.programs.entry(p)
		load, begun := entry.loads[image]
		if !begun {
			load = &imageLoad{done: make(chan struct{})}
			entry.loads[image] = load
		}
		c.programs.mu.Unlock()

		if !begun {
			return c.loadImage(p, image, entry, load)
		}
		if wouldWaitForItself(load.done) {
			return nil, errStillMaking
		}
		if <-load.done; load.err != nil {
			return nil, load.err
		}
		// This fails only if the program was unregistered meanwhile.
		if load.module.acquire() {
			return load.module, nil
		}
	}
}

func (c *deviceContext) loadImage(p *Program, image int, entry *loadedProgram, load *imageLoad) (*module, error) {
	defer close(load.done)
	var m *module
	err := callLifecycle(&c.rt.lifecycle, func() error {
		h, kernels, err := c.table.Load(&p.images[image])
		if err == nil {
			m = newModule(c, h, kernels)
			m.retain()
			c.rt.programs.add(p, kernels...)
		}
		return err
	})

	c.programs.mu.Lock()
	load.module, load.err = m, err
	if err != nil && !rejected(err) {
		delete(entry.loads, image) // it may work the next time
	}
	dropped := load.dropped
	c.programs.mu.Unlock()
	if dropped && m != nil {
		m.unload()
	}
	return m, err
}

func (c *deviceContext) acquireImported(m *module) error {
	if m.ctx != c {
		return m.errNotOn("imported program", c)
	}
	if !m.acquire() {
		return errClosed("imported program")
	}
	return nil
}
