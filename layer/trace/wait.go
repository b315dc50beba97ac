package trace

import (
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/finetime"
	"github.com/gantry-go/gantry/internal/slim"
)

// A wait is a run of polls on one stream and its events, shown as one slice. It
// belongs to the goroutine that asked first, for as long as that starts nothing
// else: the runtime moves the polling of a long wait to a goroutine of its own.
type wait struct {
	hostCall
	polls int
}

func (d *device) poll(c *driver.Call) {
	now := finetime.Now()
	s := c.Stream
	d.mu.Lock()
	if e, ok := c.Object.(driver.Event); ok {
		s = d.marks[e].stream
	}
	var w wait
	if open := d.waits[s]; open != nil {
		open.polls++
		w = *open
	}
	if c.Done {
		delete(d.waits, s)
	}
	d.mu.Unlock()

	unbroken := w.id != 0 && d.latest(w.goroutine) == w.id
	switch {
	case c.Done && unbroken:
		e := d.slice("Wait", "wait", hostProcess, w.goroutine, w.start, max(now.Sub(w.start), 0))
		e.Args = details{Device: d.selector, Polls: w.polls}
		d.out.add(e)
	case !c.Done && !unbroken:
		// The runtime's goroutines never ask Idle, and get no track just for polling.
		if g := goroutine(); c.Op == driver.OpIdle || d.latest(g) != 0 {
			w := &wait{hostCall: d.enter(g), polls: 1}
			defer slim.Hold(&d.mu)()
			d.waits[s] = w
		}
	}
}
