package opencl

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// NVIDIA's driver completes a context's events in the order in which they were
// queued, so a short stream seems to wait for a long one although its work has
// ended. There an untimed event is a copy of one word to pinned memory, which
// the host sees arrive.
type beacons struct {
	mu     sync.Mutex // guards the fields below
	source memID      // a word that is not zero
	page   staging
	spare  []*atomic.Uint32
}

const beaconPage = 16 << 10

// takeBeacon returns a word that is zero, or nil if all are in use.
func (d *device) takeBeacon() (*atomic.Uint32, error) {
	b := &d.beacons
	defer slim.Hold(&b.mu)()
	if b.source == 0 {
		if err := b.start(d); err != nil {
			return nil, errs.Join(err, b.stop(d))
		}
	}
	if len(b.spare) == 0 {
		return nil, nil
	}
	word := b.spare[len(b.spare)-1]
	b.spare = b.spare[:len(b.spare)-1]
	word.Store(0)
	return word, nil
}

func (b *beacons) start(d *device) error {
	h, err := d.createBuffer.create(uintptr(d.context), memCopyHostPtr, 4, uintptr(unsafe.Pointer(new(uint32(1)))))
	if err != nil {
		return err
	}
	b.source = memID(h)
	if err := d.pin(&b.page, beaconPage); err != nil {
		return err
	}
	for at := 0; at < beaconPage; at += 4 {
		b.spare = append(b.spare, (*atomic.Uint32)(unsafe.Pointer(&b.page.bytes[at])))
	}
	return nil
}

func (b *beacons) stop(d *device) error {
	err := errs.Join(d.unpin(&b.page), drop(&d.releaseMem, b.source, false))
	b.source, b.page, b.spare = 0, staging{}, nil
	return err
}

// recycle takes back a word that no copy is yet to reach.
func (b *beacons) recycle(word *atomic.Uint32) {
	defer slim.Hold(&b.mu)()
	b.spare = append(b.spare, word)
}

// beacon queues an event, and returns with it the word that will say it ended.
func (q queue) beacon() (eventID, *atomic.Uint32, error) {
	d := q.dev
	word, err := d.takeBeacon()
	if err != nil {
		return 0, nil, err
	}
	if word == nil {
		e, err := q.marker()
		return e, nil, err
	}
	fr := d.frames.Get()
	defer d.frames.Put(fr)
	err = fr.call(&d.enqueueRead, uintptr(q.id), uintptr(d.beacons.source), 0, 0, 4,
		uintptr(unsafe.Pointer(word)), 0, 0, uintptr(unsafe.Pointer(&fr.object)))
	var e eventID
	if err == nil {
		e, err = q.startEvent(fr)
	}
	if err != nil {
		d.beacons.recycle(word)
		return 0, nil, err
	}
	return e, word, nil
}
