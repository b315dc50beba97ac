package culike

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
)

type buffer struct {
	native uintptr
	host   []byte // the same memory, if it is pinned
	owned  bool
	// imported memory may be watched by code that never calls Gantry.
	imported bool
}

func (b *buffer) at(offset int) uintptr { return b.native + uintptr(offset) }

func (d *Device) alloc(size int, pinned bool) (driver.Memory, error) {
	if err := d.prepare(pinned); err != nil {
		return driver.Memory{}, err
	}
	b, err := d.newBuffer(size, pinned)
	if err != nil {
		return driver.Memory{}, err
	}
	return driver.Memory{Buffer: d.buffers.Add(b), Host: b.host, SlowFree: true}, nil
}

func (d *Device) prepare(pinned bool) error {
	if !pinned || d.BeforePinned == nil {
		return nil
	}
	return d.BeforePinned()
}

func (d *Device) newBuffer(size int, pinned bool) (*buffer, error) {
	b := &buffer{owned: true}
	return b, d.Do(func() error {
		if !pinned {
			return d.API.MemAlloc.Call(uintptr(unsafe.Pointer(&b.native)), uintptr(size))
		}
		var host *byte
		err := d.API.MemHostAlloc.Call(uintptr(unsafe.Pointer(&host)), uintptr(size), hostAllocPortable|hostAllocDeviceMap)
		if err != nil {
			return err
		}
		b.host = unsafe.Slice(host, size)
		err = d.API.MemHostGetDevicePointer.Call(uintptr(unsafe.Pointer(&b.native)), native.Address(b.host), 0)
		if err != nil {
			return errs.Join(err, d.API.MemFreeHost.Call(native.Address(b.host)))
		}
		return nil
	})
}

func (d *Device) free(h driver.Buffer) error { return d.freeBuffer(d.buffers.Remove(h)) }

func (d *Device) freeBuffer(b *buffer) error {
	switch {
	case b == nil:
		return native.Stale("buffer")
	case !b.owned:
		return nil
	case b.host != nil:
		return d.destroy(&d.API.MemFreeHost, native.Address(b.host))
	}
	return d.destroy(&d.API.MemFree, b.native)
}

func (d *Device) allocStaging(size int) (driver.Staging, []byte, error) {
	b, err := d.newBuffer(size, true)
	if err != nil {
		return 0, nil, err
	}
	return d.stagings.Add(b), b.host, nil
}

func (d *Device) freeStaging(h driver.Staging) error { return d.freeBuffer(d.stagings.Remove(h)) }

// operands finds the stream and the buffer of a call, and ends the stream's run of launches.
func (d *Device) operands(h driver.Stream, v driver.View) (*stream, *buffer, error) {
	s, b := d.streams.Get(h), d.buffers.Get(v.Buffer)
	if s == nil || b == nil {
		return nil, nil, native.Stale("stream or buffer")
	}
	s.gatherer.endRun()
	return s, b, nil
}

func (d *Device) fill(h driver.Stream, dst driver.View, pattern []byte) error {
	s, b, err := d.operands(h, dst)
	if err != nil {
		return err
	}
	var fn *function
	switch len(pattern) {
	case 1:
		fn = &d.API.MemsetD8Async
	case 2:
		fn = &d.API.MemsetD16Async
	case 4:
		fn = &d.API.MemsetD32Async
	default:
		return errs.Errorf("a pattern has 1, 2 or 4 bytes, not %d", len(pattern))
	}
	var word [4]byte
	copy(word[:], pattern)
	value := uintptr(binary.LittleEndian.Uint32(word[:]))
	return d.Call(fn, b.at(dst.Offset), value, uintptr(dst.Size/len(pattern)), s.native)
}

// mapView queues nothing: pinned memory is always mapped.
func (d *Device) mapView(h driver.Stream, v driver.View) ([]byte, error) {
	_, b, err := d.operands(h, v)
	if err != nil {
		return nil, err
	}
	if b.host == nil {
		return nil, errs.Errorf("%w: only pinned memory can be mapped", errors.ErrUnsupported)
	}
	return b.host[v.Offset:][:v.Size:v.Size], nil
}

func (d *Device) unmapView(h driver.Stream, v driver.View, _ []byte) error {
	_, _, err := d.operands(h, v)
	return err
}
