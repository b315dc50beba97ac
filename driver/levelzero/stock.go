package levelzero

import (
	"sync"
	"unsafe"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

const (
	poolSize  = 256 // events
	stampSize = 8   // bytes
)

// A stock holds a device's own events, which are used again and again.
type stock struct {
	mu    sync.Mutex // guards both lists
	pools []*pool
	spare []*event
}

// A pool is an event pool, and host memory for a timestamp of each event.
type pool struct {
	native zePool
	stamps *buffer
	events []zeEvent
}

// takeEvent returns an event that is not signalled.
func (d *device) takeEvent() (*event, error) {
	e, err := d.anyEvent()
	if err != nil {
		return nil, err
	}
	b := d.batches.Get()
	defer d.batches.Put(b)
	if err := b.Call(&d.ze.EventHostReset, uintptr(e.native)); err != nil {
		e.recycle()
		return nil, err
	}
	return e, nil
}

func (d *device) anyEvent() (*event, error) {
	st := &d.stock
	defer slim.Hold(&st.mu)()
	if last := len(st.spare) - 1; last >= 0 {
		e := st.spare[last]
		st.spare = st.spare[:last]
		return e, nil
	}

	if len(st.pools) == 0 || len(st.pools[len(st.pools)-1].events) == poolSize {
		p, err := d.newPool()
		if err != nil {
			return nil, err
		}
		st.pools = append(st.pools, p)
	}
	p := st.pools[len(st.pools)-1]
	index := len(p.events)
	desc := eventDesc{base: base{stype: typeEventDesc}, index: uint32(index), signal: scopeHost, wait: scopeHost}
	var native zeEvent
	if err := d.ze.EventCreate.Call(uintptr(p.native), uintptr(unsafe.Pointer(&desc)), uintptr(unsafe.Pointer(&native))); err != nil {
		return nil, err
	}
	p.events = append(p.events, native)
	return &event{dev: d, native: native, stamp: p.stamps.host[index*stampSize:][:stampSize]}, nil
}

func (d *device) newPool() (*pool, error) {
	stamps, err := d.allocHost(poolSize * stampSize)
	if err != nil {
		return nil, err
	}
	p, on := &pool{stamps: stamps}, d.gpu.native
	desc := poolDesc{base: base{stype: typePoolDesc}, flags: poolHostVisible, count: poolSize}
	err = d.ze.EventPoolCreate.Call(uintptr(d.context), uintptr(unsafe.Pointer(&desc)), 1, uintptr(unsafe.Pointer(&on)), uintptr(unsafe.Pointer(&p.native)))
	if err != nil {
		return nil, errs.Join(err, stamps.free())
	}
	return p, nil
}

// recycle takes back an event from takeEvent that no work uses.
func (e *event) recycle() {
	e.stream, e.timed = nil, false
	st := &e.dev.stock
	defer slim.Hold(&st.mu)()
	st.spare = append(st.spare, e)
}

func (d *device) destroyStock() error {
	st := &d.stock
	defer slim.Hold(&st.mu)()
	var first error
	keep := func(err error) {
		if first == nil {
			first = err
		}
	}
	for _, p := range st.pools {
		for _, e := range p.events {
			keep(d.ze.EventDestroy.Call(uintptr(e)))
		}
		keep(d.ze.EventPoolDestroy.Call(uintptr(p.native)))
		keep(p.stamps.free())
	}
	st.pools, st.spare = nil, nil
	return first
}
