package opencl

import (
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
)

// A staging is a pinned buffer that stays mapped, which a discrete device
// reaches by DMA. Other devices take Go memory: a mapping is a command, and on a
// CPU it would wait for a kernel to give up a thread.
type staging struct {
	id    memID
	bytes []byte
}

func (d *device) allocStaging(size int) (driver.Staging, []byte, error) {
	st := new(staging)
	if !d.discrete {
		st.bytes = make([]byte, size)
	} else if err := d.pin(st, size); err != nil {
		return 0, nil, errs.Join(allocError(err), d.unpin(st))
	}
	return d.stagings.Add(st), st.bytes, nil
}

func (d *device) pin(st *staging, size int) error {
	h, err := d.createBuffer.create(uintptr(d.context), memReadWrite|memAllocHostPtr, uintptr(size), 0)
	if err == nil {
		st.id = memID(h)
		st.bytes, err = d.mapWhole(st.id, size)
	}
	return err
}

// mapWhole waits for no stream. Even with an error it may return a mapping.
func (d *device) mapWhole(id memID, size int) ([]byte, error) {
	q, err := d.serviceQueue()
	if err != nil {
		return nil, err
	}
	bytes, err := q.mapBuffer(id, 0, size)
	if err != nil {
		return nil, err
	}
	return bytes, q.Finish()
}

func (d *device) unpin(st *staging) (err error) {
	if st.id != 0 && st.bytes != nil {
		var q queue
		if q, err = d.serviceQueue(); err == nil {
			err = errs.Join(q.unmapBuffer(st.id, st.bytes), q.Finish())
		}
	}
	return errs.Join(err, drop(&d.releaseMem, st.id, false))
}

func (d *device) freeStaging(h driver.Staging) error {
	st := d.stagings.Remove(h)
	if st == nil {
		return native.Stale("staging")
	}
	return d.unpin(st)
}

func (d *device) write(h driver.Stream, dst driver.View, src []byte) error {
	return d.submitOn(h, dst, func(s *stream, b *buffer) error {
		return s.transfer(&d.enqueueWrite, b, dst.Offset, src[:dst.Size])
	})
}

func (d *device) read(h driver.Stream, dst []byte, src driver.View) error {
	return d.submitOn(h, src, func(s *stream, b *buffer) error {
		return s.transfer(&d.enqueueRead, b, src.Offset, dst[:src.Size])
	})
}
