package opencl

import (
	"errors"
	"math"
	"sync"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

type buffer struct {
	dev      *device
	id       memID
	borrowed bool

	// root is id, unless that is an imported sub-buffer, which starts base
	// bytes into it. A sub-buffer cannot have sub-buffers.
	root memID
	base int

	host    []byte // the memory behind id, if the host may use it as it is
	mapped  bool   // host is a mapping, and not shared virtual memory
	shared  bool   // it is counted in dev.shared
	counted int    // its share of dev.allocated

	mu    sync.Mutex       // guards views
	views map[region]memID // sub-buffers that launches have used
}

// A region is a cl_buffer_region.
type region struct{ origin, size int }

const (
	maxKeptViews = 64
	trimEvery    = 64 << 20
	maxFill      = 1 << 30 // some drivers count a fill's bytes in 32 bits
)

func (d *device) alloc(size int, pinned bool) (driver.Memory, error) {
	b := &buffer{dev: d}
	err := b.allocate(size, pinned)
	if err == nil {
		b.root = b.id
		return driver.Memory{Buffer: d.buffers.Add(b), Host: b.host, SlowFree: b.mapped}, nil
	}
	return driver.Memory{}, errs.Join(allocError(err), b.release())
}

// allocError adds the statuses that mean no memory only when allocating.
func allocError(err error) error {
	if code := statusOf(err); code == outOfResources || code == invalidBufferSize {
		return errs.Errorf("%w: %w", driver.ErrOutOfMemory, err)
	}
	return err
}

// allocate works against drivers' habit of finding out at a buffer's first use
// that it does not fit.
func (b *buffer) allocate(size int, pinned bool) error {
	d := b.dev
	if int64(size) > d.info.MaxAlloc {
		return errs.Errorf("%w: %d bytes are more than the %d that one buffer may have", driver.ErrOutOfMemory, size, d.info.MaxAlloc)
	}
	if !pinned || !d.discrete {
		b.counted = size
		if total := d.allocated.Add(int64(size)); total > d.info.Memory {
			return errs.Errorf("%w: %d of the device's %d bytes are allocated", driver.ErrOutOfMemory, total-int64(size), d.info.Memory)
		}
	}

	if pinned && d.discrete && d.createBufferNV.Present() {
		switch inPlace, err := d.mapsInPlace(); {
		case err != nil:
			return err
		case inPlace:
			return b.allocateOnHost(size)
		}
	}
	flags, host := uintptr(memReadWrite), uintptr(0)
	if b.shared = d.coherent && d.countShared(pinned); b.shared {
		// A buffer made on fine-grained shared memory is promised to be that memory.
		if host = d.svmAlloc.Raw(uintptr(d.context), memReadWrite|memSvmFineGrainBuffer, uintptr(size), 0); host == 0 {
			return errs.Errorf("%w: %s found no %d bytes", driver.ErrOutOfMemory, d.svmAlloc.Name, size)
		}
		b.host = dl.Bytes(host, size)
		flags |= memUseHostPtr
	} else if pinned {
		flags |= memAllocHostPtr
	}
	h, err := d.createBuffer.create(uintptr(d.context), flags, uintptr(size), host)
	b.id = memID(h)
	if err != nil || pinned || !d.discrete {
		return err
	}

	q, err := d.serviceQueue()
	if err != nil {
		return err
	}
	if err := d.enqueueMigrate.Call(uintptr(q.id), 1, uintptr(unsafe.Pointer(&b.id)), migrateMemObjectContentUndefined, 0, 0, 0); err != nil {
		return err
	}
	return q.Finish()
}

// countShared reports whether one more buffer may be shared virtual memory, and
// counts it. PoCL walks a list of all such memory for each new buffer on it, so the
// number is limited. Pinned buffers gain the most, and have some left for them.
func (d *device) countShared(pinned bool) bool {
	most := int32(128)
	if pinned {
		most *= 2
	}
	if d.shared.Add(1) > most {
		d.shared.Add(-1)
		return false
	}
	return true
}

func (d *device) free(h driver.Buffer) error {
	b := d.buffers.Remove(h)
	if b == nil {
		return native.Stale("buffer")
	}
	return b.release()
}

func (b *buffer) release() (err error) {
	d := b.dev
	for _, view := range b.views {
		err = errs.Join(err, drop(&d.releaseMem, view, false))
	}
	if b.mapped {
		return errs.Join(err, d.unpin(&staging{b.id, b.host}))
	}
	err = errs.Join(err, drop(&d.releaseMem, b.id, b.borrowed))
	if b.host != nil {
		d.svmFree.Raw(uintptr(d.context), uintptr(unsafe.Pointer(&b.host[0])))
	}
	if b.shared {
		d.shared.Add(-1)
	}
	d.allocated.Add(-int64(b.counted))
	// A CPU's buffers lie on C's heap, where glibc keeps what each thread has freed.
	if d.info.Kind == driver.CPU && d.freed.Add(int64(b.counted)) >= trimEvery {
		d.freed.Store(0)
		dl.TrimHeap()
	}
	return err
}

// view returns a memory object that starts where v does. Unless the buffer has
// kept it, the caller releases it once a command uses it.
func (b *buffer) view(v driver.View) (id memID, kept bool, err error) {
	if v.Offset == 0 {
		return b.id, true, nil
	}
	d, r := b.dev, region{b.base + v.Offset, v.Size}
	if r.origin%d.align != 0 {
		return 0, false, errs.Errorf("%w: the view starts at byte %d of its buffer, and an OpenCL kernel on this device needs it aligned to %d; pass the whole buffer and an offset",
			errors.ErrUnsupported, r.origin, d.align)
	}
	defer slim.Hold(&b.mu)()
	if id, ok := b.views[r]; ok {
		return id, true, nil
	}
	onHeap := r // spares the paths above an allocation
	h, err := d.createSubBuffer.create(uintptr(b.root), 0, bufferCreateTypeRegion, uintptr(unsafe.Pointer(&onHeap)))
	// PoCL 7 crashes if a sub-buffer goes while another command on its parent is being queued.
	if err != nil || len(b.views) >= maxKeptViews && d.name != pocl {
		return memID(h), false, err
	}
	if b.views == nil {
		b.views = map[region]memID{}
	}
	b.views[r] = memID(h)
	return memID(h), true, nil
}

// submitOn is submit for a command on one buffer.
func (d *device) submitOn(h driver.Stream, v driver.View, enqueue func(*stream, *buffer) error) error {
	b := d.buffers.Get(v.Buffer)
	if b == nil {
		return native.Stale("buffer")
	}
	return d.submit(h, func(s *stream) error { return enqueue(s, b) })
}

func (d *device) fill(h driver.Stream, dst driver.View, pattern []byte) error {
	return d.submitOn(h, dst, func(s *stream, b *buffer) error {
		for done := 0; done < dst.Size; done += maxFill {
			err := s.fillPiece(b.root, b.base+dst.Offset+done, min(dst.Size-done, maxFill), pattern)
			if err != nil && done > 0 { // leave nothing in flight
				return errs.Join(err, s.Finish())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// fillPiece fills up to maxFill bytes. NVIDIA's driver writes to a bad address if
// they lie past 2 GiB, so it gets a sub-buffer in which they come first.
func (s *stream) fillPiece(id memID, offset, size int, pattern []byte) (err error) {
	d := s.dev
	if d.sm > 0 && offset > math.MaxInt32-size {
		skip := offset % max(d.align, len(pattern))
		part, createErr := d.createSubBuffer.create(uintptr(id), 0, bufferCreateTypeRegion, uintptr(unsafe.Pointer(&region{offset - skip, skip + size})))
		if createErr != nil {
			return createErr
		}
		id, offset = memID(part), skip
		defer func() { err = errs.Join(err, drop(&d.releaseMem, id, false)) }()
	}
	return d.enqueueFill.Call(uintptr(s.id), uintptr(id), uintptr(unsafe.Pointer(&pattern[0])), uintptr(len(pattern)), uintptr(offset), uintptr(size), 0, 0, 0)
}

func (d *device) mapView(h driver.Stream, v driver.View) (mapped []byte, err error) {
	err = d.submitOn(h, v, func(s *stream, b *buffer) (err error) {
		if b.mapped {
			mapped = b.host[v.Offset:][:v.Size:v.Size]
			return nil
		}
		mapped, err = s.mapBuffer(b.root, b.base+v.Offset, v.Size)
		return err
	})
	if err != nil && mapped != nil {
		return nil, errs.Join(err, d.unmapView(h, v, mapped), d.drain(h))
	}
	return mapped, err
}

//go:noinline
func (d *device) unmapView(h driver.Stream, v driver.View, mapped []byte) error {
	return d.submitOn(h, v, func(s *stream, b *buffer) error {
		if b.mapped {
			return nil
		}
		err := s.unmapBuffer(b.root, mapped)
		if statusOf(err) == invalidValue {
			return s.unmapLater(b.root, mapped)
		}
		return err
	})
}

// unmapLater is for rusticl, which knows of a mapping only once it is reached.
// The stream stops there, while another queue unmaps.
func (s *stream) unmapLater(id memID, mapped []byte) error {
	service, err := s.dev.serviceQueue()
	if err != nil {
		return err
	}
	return s.relay.HandOver(s.queue, s.queue, func() error {
		return errs.Join(service.unmapBuffer(id, mapped), service.Finish())
	})
}

func (q queue) mapBuffer(id memID, offset, size int) ([]byte, error) {
	addr, err := q.dev.enqueueMap.create(uintptr(q.id), uintptr(id), 0, mapRead|mapWrite, uintptr(offset), uintptr(size), 0, 0, 0)
	if err != nil {
		return nil, err
	}
	return dl.Bytes(addr, size), nil
}

func (q queue) unmapBuffer(id memID, mapped []byte) error {
	return q.dev.enqueueUnmap.Call(uintptr(q.id), uintptr(id), uintptr(unsafe.Pointer(unsafe.SliceData(mapped))), 0, 0, 0)
}
