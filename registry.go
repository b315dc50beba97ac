package gantry

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// A registry is a runtime's set of programs.
type registry struct {
	mu sync.Mutex // guards programs
	// The value lists the kernels that drivers have found in the program.
	programs map[*Program][]string
}

// add registers p, and notes kernels that it is known to have.
func (r *registry) add(p *Program, kernels ...string) {
	defer slim.Hold(&r.mu)()
	if r.programs == nil {
		r.programs = map[*Program][]string{}
	}
	known := r.programs[p]
	if len(kernels) > 0 {
		known = sortedSet(slim.Concat(known, kernels))
	}
	r.programs[p] = known
}

func (r *registry) remove(p *Program) {
	defer slim.Hold(&r.mu)()
	delete(r.programs, p)
}

func (r *registry) clear() {
	defer slim.Hold(&r.mu)()
	r.programs = nil
}

func (r *registry) snapshot() map[*Program][]string {
	defer slim.Hold(&r.mu)()
	return maps.Clone(r.programs)
}

// checkRegistry refuses a closed runtime, except while one of its drivers or
// layers starts or stops, because those may register programs.
func (rt *Runtime) checkRegistry() error {
	if !rt.valid() {
		return errNil("runtime")
	}
	if rt.calls.IsShut() && rt.lifecycle.Load() == 0 {
		return errClosed("runtime")
	}
	return nil
}

// Register makes a program's kernels known to [Runtime.Kernel]. It loads nothing
// and never starts or waits for a driver, so a driver may call it while it
// starts or stops. A launch registers its program too.
func (rt *Runtime) Register(p *Program) error {
	err := rt.checkRegistry()
	if err == nil && p == nil {
		err = errNil("program")
	}
	if err == nil {
		rt.programs.add(p)
	}
	return opError("register", nil, err)
}

// Unregister forgets a program, and unloads it from each device once its work
// in flight has ended. It does not wait. A later launch loads the program
// again, unless it was imported.
func (rt *Runtime) Unregister(p *Program) error {
	if err := rt.checkRegistry(); err != nil {
		return opError("unregister", nil, err)
	}
	if p == nil {
		return opError("unregister", nil, errNil("program"))
	}
	rt.programs.remove(p)
	if m := p.imported; m != nil && m.ctx.rt == rt {
		m.Discard()
	}
	rt.mu.Lock()
	contexts := slim.Clone(rt.contexts)
	rt.mu.Unlock()
	for _, c := range contexts {
		c.programs.drop(p)
	}
	return nil
}

// Kernel finds a kernel among the registered programs, and loads nothing. It is
// an error if more than one has the name. A kernel whose name a macro makes is
// found once its program has been loaded.
func (rt *Runtime) Kernel(name string) (*Kernel, error) {
	op := fmt.Sprintf("find kernel %q", name)
	if err := rt.checkRegistry(); err != nil {
		return nil, opError(op, nil, err)
	}
	var found []*Program
	var all []string
	for p, names := range rt.programs.snapshot() {
		names = slim.Concat(names, p.declaredKernels(), p.sourceKernels())
		if slim.Contains(names, name) {
			found = append(found, p)
		}
		all = append(all, names...)
	}
	switch len(found) {
	case 0:
		return nil, opError(op, nil, errs.Errorf("%w; the registered programs have: %s", ErrNoKernel, listOrNone(sortedSet(all))))
	case 1:
		return found[0].Kernel(name), nil
	}
	return nil, opError(op, nil, errs.Errorf("%d registered programs have it; use Program.Kernel to choose one", len(found)))
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
