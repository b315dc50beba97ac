package culike

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// maxSpareEvents bounds how many events of each kind wait to be used again.
const maxSpareEvents = 256

type event struct {
	device *Device
	handle driver.Event
	native Handle
	owned  bool
	// home is where the event waits between uses, and is nil for an import.
	home  *[]*event
	spare atomic.Bool
	// on is the stream that the event keeps alive, if the library needs that.
	on *stream
}

// spareEvents holds events that the runtime has destroyed. They keep their
// handles, so that marking a stream allocates nothing.
type spareEvents struct {
	mu             sync.Mutex // guards both lists
	timed, untimed []*event
}

// event returns the event of h, or nil.
func (in *Instance) event(h driver.Event) *event {
	if e := in.events.Get(h); e != nil && !e.spare.Load() {
		return e
	}
	return nil
}

func (d *Device) mark(h driver.Stream, timed bool) (driver.Event, error) {
	s := d.streams.Get(h)
	if s == nil {
		return 0, native.Stale("stream")
	}
	e, err := d.takeEvent(timed)
	if err != nil {
		return 0, err
	}
	if err := d.Call(&d.API.EventRecord, e.native, s.native); err != nil {
		return 0, errs.Join(err, d.destroyEvent(e.handle))
	}
	if d.EventsNeedStreams {
		e.on = s
		s.events.Add(1)
	}
	return e.handle, nil
}

func (d *Device) takeEvent(timed bool) (*event, error) {
	home, flags := &d.spare.untimed, uintptr(eventUntimed)
	if timed {
		home, flags = &d.spare.timed, eventTimed
	}
	d.spare.mu.Lock()
	if last := len(*home) - 1; last >= 0 {
		e := (*home)[last]
		*home = (*home)[:last]
		d.spare.mu.Unlock()
		e.spare.Store(false)
		return e, nil
	}
	d.spare.mu.Unlock()

	e := &event{device: d, owned: true, home: home}
	err := d.Do(func() error { return d.API.EventCreate.Call(uintptr(unsafe.Pointer(&e.native)), flags) })
	if err != nil {
		return nil, err
	}
	e.handle = d.events.Add(e)
	return e, nil
}

// destroyEvent may keep the event for another use even if it has not been
// reached: recording it again does not affect the waits that are queued.
func (d *Device) destroyEvent(h driver.Event) error {
	e := d.events.Get(h)
	if e == nil || e.spare.Swap(true) {
		return native.Stale("event")
	}
	var err error
	if s := e.on; s != nil {
		e.on, err = nil, e.device.release(s)
	}
	if e.home != nil && e.device.spare.keep(e) {
		return err
	}
	return errs.Join(err, e.discard())
}

func (p *spareEvents) keep(e *event) bool {
	defer slim.Hold(&p.mu)()
	if len(*e.home) == maxSpareEvents {
		return false
	}
	*e.home = append(*e.home, e)
	return true
}

func (e *event) discard() error {
	d := e.device
	d.events.Remove(e.handle)
	if !e.owned {
		return nil
	}
	return d.destroy(&d.API.EventDestroy, e.native)
}

func (d *Device) destroySpareEvents() (first error) {
	d.spare.mu.Lock()
	all := append(d.spare.timed, d.spare.untimed...)
	d.spare.timed, d.spare.untimed = nil, nil
	d.spare.mu.Unlock()
	for _, e := range all {
		if err := e.discard(); first == nil {
			first = err
		}
	}
	return first
}

func (d *Device) query(h driver.Event) (bool, error) {
	e := d.event(h)
	if e == nil {
		return false, native.Stale("event")
	}
	ended, err := e.device.poll(&d.API.EventQuery, e.native)
	if ended && d.PrintsAtWaits && e.device.Output.Expected() {
		err = e.device.Call(&d.API.EventSynchronize, e.native)
	}
	return e.device.Output.Deliver(ended && err == nil, err)
}

func (d *Device) elapsed(start, end driver.Event) (time.Duration, error) {
	from, to := d.event(start), d.event(end)
	if from == nil || to == nil {
		return 0, native.Stale("event")
	}
	if from.device.Context != to.device.Context {
		return 0, errors.New(d.Title + " measures time only between events of one context")
	}
	var took time.Duration
	err := d.Do(func() (err error) {
		took, err = d.API.between(from.native, to.native)
		return err
	})
	return took, err
}

func (api *API) between(start, end Handle) (time.Duration, error) {
	var ms float32
	err := api.EventElapsedTime.Call(uintptr(unsafe.Pointer(&ms)), start, end)
	return time.Duration(float64(ms) * float64(time.Millisecond)), err
}

func (d *Device) after(hs driver.Stream, he driver.Event) error {
	s, e := d.streams.Get(hs), d.event(he)
	if s == nil || e == nil {
		return native.Stale("stream or event")
	}
	return d.Call(&d.API.StreamWaitEvent, s.native, e.native, 0)
}
