package validate

import (
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/slim"
)

func (d *device) mark(s driver.Stream, timed bool) (driver.Event, error) {
	e, err := d.next.Mark(s, timed)
	if err == nil {
		defer slim.Hold(&d.mu)()
		d.events[e] = d.stream(s).now()
	}
	return e, err
}

func (d *device) destroyEvent(e driver.Event) error {
	d.mu.Lock()
	delete(d.events, e)
	d.mu.Unlock()
	return d.next.DestroyEvent(e)
}

func (d *device) after(s driver.Stream, e driver.Event) error {
	if err := d.next.After(s, e); err != nil {
		return err
	}
	defer slim.Hold(&d.mu)()
	point, known := d.events[e]
	if !known {
		d.seeAll()
	}
	after := d.stream(s).after
	for other, n := range point {
		after[other] = max(after[other], n)
	}
	return nil
}

// witness returns the function that notes that the host saw the event reached.
func (d *device) witness(e driver.Event) func() {
	defer slim.Hold(&d.mu)()
	point, known := d.events[e]
	return func() {
		defer slim.Hold(&d.mu)()
		point.see()
		if !known {
			d.seeAll()
		}
	}
}

func (d *device) query(e driver.Event) (bool, error) {
	done, err := d.next.Query(e)
	if done {
		d.witness(e)()
	}
	return done, err
}

func (d *device) watch(e driver.Event, wake func()) error {
	saw := d.witness(e)
	return d.next.Watch(e, func() {
		saw()
		wake()
	})
}
