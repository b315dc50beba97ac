package driver

import (
	"errors"

	"github.com/gantry-go/gantry/internal/calltable"
	"github.com/gantry-go/gantry/internal/errs"
)

// A Hook runs before each call, on the caller's goroutine, so it may run on
// many at once. An error fails the call, which then goes no further unless it
// [Op.Releases]. If after is not nil, it runs last, with the call's error.
//
// A handle may name a new object as soon as it is destroyed, so forget an
// object before that call, not after it.
//
// A hook watches the memory pool as it runs without layers: work on one stream
// may still be using the memory of a Free, and of the Alloc that gets it next. A
// layer that touches the memory sets Alloc or Free in its table instead.
type Hook func(c *Call) (after func(error), err error)

var errAbandoned = errors.New("the call panicked")

func (h Hook) run(c *Call, next func() error) error {
	after, refusal := h(c)
	err := errAbandoned
	if after != nil {
		defer func() { after(err) }()
	}
	switch {
	case refusal == nil:
		err = next()
	case c.Op.Releases():
		err = errs.Join(refusal, next())
	default:
		err = refusal
	}
	return err
}

// InterceptInstance returns a table that passes Open and Import through h.
//
//go:noinline
func InterceptInstance(next *Instance, h Hook) *Instance { return h.instance(next) }

// Intercept returns a table that passes each call of next through h. What is
// nil in next stays nil, except Leaked, which is addressed to layers. Disown,
// EndJob, GraphJob, Reach, WhileIdle and Track are inherited, and reach no hook.
func Intercept(next *Device, h Hook) *Device {
	d := h.device(next)
	if end := d.EndCapture; end != nil {
		d.EndCapture = func(s Stream) (Graph, error) {
			g, err := end(s)
			if err != nil && g != 0 {
				// The hook failed the call, so nobody will learn of the graph.
				return 0, errs.Join(err, next.DestroyGraph(g))
			}
			return g, err
		}
	}
	d.Leaked = func(o Object) {
		_ = h.run(&Call{Op: OpLeaked, Object: o}, func() error { // a notice cannot fail
			if next.Leaked != nil {
				next.Leaked(o)
			}
			return nil
		})
	}
	calltable.SetNote(d, calltable.Interception[Device, Hook]{Next: next, Hook: h, Made: *d})
	return d
}
