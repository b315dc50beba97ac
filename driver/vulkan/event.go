package vulkan

import (
	"errors"
	"time"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/relay"
	"github.com/gantry-go/gantry/driver/internal/vk"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// An event is a point in a stream, or an imported fence.
type event struct {
	dev *device
	point
	relay *relay.Relay
	clock clock // zero unless it is timed

	fence vk.Fence
	owned bool
}

// A clock is a query that takes the time.
type clock struct {
	pool  vk.QueryPool
	index uint32
}

type clocks struct {
	pools []vk.QueryPool
	spare []clock
}

// takeClock returns the zero clock if the device's queues have none.
func (d *device) takeClock() (clock, error) {
	const count = 256
	if c := pop(&d.mu, &d.clocks.spare); c.pool != 0 || d.families[d.family].TimestampValidBits == 0 {
		return c, nil
	}
	var pool vk.QueryPool
	if err := d.vk.CreateQueryPool(d.native, vk.QueryPoolCreateInfo{QueryType: vk.QueryTypeTimestamp, QueryCount: count}.Typed(), &pool); err != nil {
		return clock{}, err
	}
	defer slim.Hold(&d.mu)()
	d.clocks.pools = append(d.clocks.pools, pool)
	for i := uint32(1); i < count; i++ {
		d.clocks.spare = append(d.clocks.spare, clock{pool, i})
	}
	return clock{pool, 0}, nil
}

func (d *device) mark(h driver.Stream, timed bool) (_ driver.Event, err error) {
	s := d.streams.Get(h)
	if s == nil {
		return 0, native.Stale("stream")
	}
	e := &event{dev: d, relay: &s.relay}
	if timed {
		if e.clock, err = d.takeClock(); err != nil {
			return 0, err
		}
	}
	err = s.change(func() (err error) {
		if c := e.clock; c.pool != 0 {
			err = s.add(func(b *batch) error {
				d.vk.CmdResetQueryPool(&b.calls, b.commands, c.pool, c.index, 1)
				d.vk.CmdWriteTimestamp(&b.calls, b.commands, vk.PipelineStageBottomOfPipeBit, c.pool, c.index)
				return nil
			})
		}
		if err == nil {
			e.point, err = s.end()
		}
		return err
	})
	if err != nil {
		return 0, err // the clock may be in a batch, so it stays out of use
	}
	return d.events.Add(e), nil
}

func (d *device) destroyEvent(h driver.Event) error {
	switch e := d.events.Remove(h); {
	case e == nil:
		return native.Stale("event")
	case e.owned:
		d.vk.DestroyFence(d.native, e.fence)
	case e.clock.pool != 0:
		defer slim.Hold(&d.mu)()
		d.clocks.spare = append(d.clocks.spare, e.clock)
	}
	return nil
}

func (e *event) ended() (bool, error) {
	if e.fence == 0 {
		return e.point.ended()
	}
	err := e.dev.vk.GetFenceStatus(e.dev.native, e.fence)
	if native.CodeOf[vk.Result](err) == vk.NotReady {
		return false, nil
	}
	return err == nil, err
}

func (d *device) query(h driver.Event) (bool, error) {
	e := d.events.Get(h)
	if e == nil {
		return false, native.Stale("event")
	}
	return e.relay.Verdict(e.ended())
}

func (d *device) elapsed(start, end driver.Event) (time.Duration, error) {
	var ticks [2]uint64
	for i, h := range [...]driver.Event{start, end} {
		e := d.events.Get(h)
		if e == nil {
			return 0, native.Stale("event")
		}
		if e.clock.pool == 0 {
			return 0, errs.Errorf("%w: a fence has no time, nor has an event of a queue without a clock", errors.ErrUnsupported)
		}
		err := e.dev.vk.GetQueryPoolResults(e.dev.native, e.clock.pool, e.clock.index, 1, 8, unsafe.Pointer(&ticks[i]), 8, vk.QueryResult64Bit)
		if err != nil {
			return 0, err
		}
	}
	unused := 64 - d.families[d.family].TimestampValidBits
	return time.Duration(float64(int64(ticks[1]-ticks[0])<<unused>>unused) * float64(d.properties.Limits.TimestampPeriod)), nil
}

func (d *device) after(h driver.Stream, of driver.Event) error {
	s, e := d.streams.Get(h), d.events.Get(of)
	switch {
	case s == nil || e == nil:
		return native.Stale("stream or event")
	case e.dev != d || e.fence != 0:
		return s.relay.After(s, e.ended, e.relay)
	case e.line == s.line:
		return nil
	}
	s.relay.Note(e.relay.Failure())
	return s.change(func() error { return s.wait(run{after: e.point}) })
}
