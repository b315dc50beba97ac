package host

import (
	"errors"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/finetime"
	"github.com/gantry-go/gantry/internal/slim"
)

// A point is the end of some of a stream's work. Events that were marked with no
// work between them may share one.
type point struct {
	stream   *stream
	reached  chan struct{}
	at       time.Time // set before reached is closed
	watchers []func()
}

// mark returns the point after all the work that is queued.
func (s *stream) mark() *point {
	defer slim.Hold(&s.mu)()
	if s.last != nil && s.last.end != nil {
		return s.last.end
	}
	p := &point{stream: s, reached: make(chan struct{})}
	if s.last == nil {
		p.reach()
	} else {
		s.last.end = p
	}
	return p
}

// reach runs under the stream's lock, and returns whom to wake after it.
func (p *point) reach() (watchers []func()) {
	p.at = finetime.Now()
	close(p.reached)
	watchers, p.watchers = p.watchers, nil
	return watchers
}

func (p *point) done() bool {
	select {
	case <-p.reached:
		return true
	default:
		return false
	}
}

func (d *device) mark(h driver.Stream, _ bool) (driver.Event, error) {
	s, err := find(d.streams.Get, h)
	if err != nil {
		return 0, err
	}
	return d.events.Add(s.mark()), nil
}

func (d *device) destroyEvent(e driver.Event) error {
	_, err := find(d.events.Remove, e)
	return err
}

func (d *device) query(e driver.Event) (bool, error) {
	p, err := find(d.events.Get, e)
	return err == nil && p.done(), err
}

func (d *device) watch(e driver.Event, wake func()) error {
	p, err := find(d.events.Get, e)
	if err != nil {
		return err
	}
	p.stream.mu.Lock()
	done := p.done()
	if !done {
		p.watchers = append(p.watchers, wake)
	}
	p.stream.mu.Unlock()
	if done {
		wake()
	}
	return nil
}

func (d *device) elapsed(start, end driver.Event) (time.Duration, error) {
	from, err := find(d.events.Get, start)
	if err != nil {
		return 0, err
	}
	to, err := find(d.events.Get, end)
	if err != nil {
		return 0, err
	}
	if !from.done() || !to.done() {
		return 0, errors.New("the event has not been reached")
	}
	return to.at.Sub(from.at), nil
}

func (d *device) after(h driver.Stream, e driver.Event) error {
	p, err := find(d.events.Get, e)
	if err != nil {
		return err
	}
	return d.queue(h, func() error {
		<-p.reached
		return nil
	})
}
