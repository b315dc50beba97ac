package opencl

import (
	"unsafe"

	"github.com/gantry-go/gantry/internal/errs"
)

// A queue is an in-order command queue. Its commands need a flush to start.
type queue struct {
	dev *device
	id  queueID
}

func (d *device) newQueue(properties uintptr) (queue, error) {
	h, err := d.createQueue.create(uintptr(d.context), uintptr(d.device), properties)
	return queue{d, queueID(h)}, err
}

func (q queue) release() error { return drop(&q.dev.releaseQueue, q.id, false) }

// Finish waits for all the commands so far. clFinish alone would not: rusticl's
// misses those that were flushed already.
func (q queue) Finish() error {
	d := q.dev
	if d.slowEvents {
		return d.finish.Call(uintptr(q.id))
	}
	var e eventID
	err := d.enqueueMarker.Call(uintptr(q.id), 0, 0, uintptr(unsafe.Pointer(&e)))
	if err == nil {
		err = errs.Join(d.wait(e), drop(&d.releaseEvent, e, false))
	}
	if err != nil {
		return errs.Join(err, d.finish.Call(uintptr(q.id)))
	}
	return nil
}

// wait flushes an event's queue, and blocks a thread until the event has ended.
func (d *device) wait(e eventID) error { return d.waitForEvents.Call(1, uintptr(unsafe.Pointer(&e))) }

// flush starts the queued commands. If it cannot, it waits for them instead,
// because a caller who sees an error may free the memory that they use.
func (q queue) flush(fr *frame) error {
	if q.dev.eager {
		return nil
	}
	err := fr.call(&q.dev.flush, uintptr(q.id))
	if err != nil {
		err = errs.Join(err, q.Finish())
	}
	return err
}

// marker queues and flushes an event that ends after all earlier commands.
func (q queue) marker() (eventID, error) {
	fr := q.dev.frames.Get()
	defer q.dev.frames.Put(fr)
	if err := fr.call(&q.dev.enqueueMarker, uintptr(q.id), 0, 0, uintptr(unsafe.Pointer(&fr.object))); err != nil {
		return 0, err
	}
	return q.startEvent(fr)
}

// startEvent flushes the command whose event is in fr, and returns that event.
func (q queue) startEvent(fr *frame) (eventID, error) {
	e := eventID(fr.object)
	if err := q.flush(fr); err != nil {
		return 0, errs.Join(err, drop(&q.dev.releaseEvent, e, false))
	}
	return e, nil
}

// barrier makes later commands wait for an event of the same context.
func (q queue) barrier(e eventID) error {
	return q.dev.enqueueBarrier.Call(uintptr(q.id), 1, uintptr(unsafe.Pointer(&e)), 0)
}

// transfer queues f, a read or a write, between a buffer and host memory, which
// the caller keeps alive until the command has ended.
func (q queue) transfer(f *function, b *buffer, offset int, host []byte) error {
	d := q.dev
	var waits uintptr
	var after *eventID
	if d.intelGPU {
		// Without a wait list the driver may use the host memory during the call:
		// a write takes bytes that an earlier command has yet to bring, and a read blocks.
		waits, after = 1, new(eventID)
		if err := d.enqueueMarker.Call(uintptr(q.id), 0, 0, uintptr(unsafe.Pointer(after))); err != nil {
			return err
		}
		fr := d.frames.Get()
		defer d.frames.Put(fr)
		defer d.forget(fr, *after)
	}
	return f.Call(uintptr(q.id), uintptr(b.root), 0, uintptr(b.base+offset), uintptr(len(host)),
		uintptr(unsafe.Pointer(unsafe.SliceData(host))), waits, uintptr(unsafe.Pointer(after)), 0)
}
