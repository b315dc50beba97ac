package culike

import (
	"errors"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
)

// ImportStream adopts a stream, if isOurs, which runs in the context, has no objection.
func (d *Device) ImportStream(h Handle, own driver.Ownership, isOurs func() error) (driver.Stream, error) {
	owned, err := native.Owns(d.Title, "a stream", own)
	if err != nil {
		return 0, err
	}
	if h == streamPerThread {
		name := map[string]string{"CUDA": "CU_STREAM_PER_THREAD", "HIP": "hipStreamPerThread"}[d.Title]
		return 0, errs.Errorf("%s is another stream on each thread, and goroutines move between threads", name)
	}
	err = d.Do(func() error {
		if err := isOurs(); err != nil {
			return err
		}
		var capture uint32
		err := d.API.StreamIsCapturing.Call(h, uintptr(unsafe.Pointer(&capture)))
		if err == nil && capture != captureNone {
			return errors.New("the stream is being captured into a graph, so its work would not run")
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	// The null stream, as 0 or 1, is part of its context.
	return d.streams.Add(&stream{native: h, owned: owned && h > streamPerThread}), nil
}

// AddBuffer adopts memory that the driver has checked. host is nil unless it is pinned.
func (d *Device) AddBuffer(address uintptr, host []byte, owned bool) (driver.Memory, error) {
	if err := d.prepare(host != nil); err != nil {
		return driver.Memory{}, err
	}
	return driver.Memory{Buffer: d.buffers.Add(&buffer{address, host, owned, true}), Host: host, SlowFree: owned}, nil
}

func (d *Device) importEvent(h uintptr, own driver.Ownership) (driver.Event, error) {
	owned, err := native.Owns(d.Title, "an event", own)
	if err != nil {
		return 0, err
	}
	if h == 0 {
		return 0, native.Null("event")
	}
	e := &event{device: d, native: h, owned: owned}
	if _, err := d.poll(&d.API.EventQuery, h); err != nil {
		return 0, err
	}
	if err := d.Do(func() error { return d.checkEventContext(e.native) }); err != nil {
		return 0, err
	}
	e.handle = d.events.Add(e)
	return e.handle, nil
}

// checkEventContext relies on the library refusing to measure time between contexts,
// since no call names an event's context. An event that holds no time passes,
// which is harmless: every other use of an event works across contexts.
func (d *Device) checkEventContext(e Handle) (err error) {
	refuses := func(start Handle) (bool, error) {
		_, err := d.API.between(start, e)
		if s := StatusOf(err); s == errInvalidHandle || s == errNotReady {
			return s == errInvalidHandle, nil
		}
		return false, err
	}
	if timeless, err := refuses(e); timeless || err != nil {
		return err
	}

	var ours Handle
	if err := d.API.EventCreate.Call(uintptr(unsafe.Pointer(&ours)), eventTimed); err != nil {
		return err
	}
	defer func() { err = errs.Join(err, d.API.EventDestroy.Call(ours)) }()
	err = d.API.withStream(func(s Handle) error { return d.API.EventRecord.Call(ours, s) })
	if err != nil {
		return err
	}
	elsewhere, err := refuses(ours)
	if elsewhere {
		return native.Foreign("event")
	}
	return err
}

// withStream lends f a new stream of the current context.
func (api *API) withStream(f func(Handle) error) error {
	var s Handle
	if err := api.StreamCreate.Call(uintptr(unsafe.Pointer(&s)), streamNonBlocking); err != nil {
		return err
	}
	return errs.Join(f(s), api.StreamDestroy.Call(s))
}
