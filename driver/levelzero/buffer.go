package levelzero

import (
	"errors"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
)

const (
	pointerSize = 8
	alignment   = 128 // that of the widest vector in a kernel
)

type buffer struct {
	dev    *device
	native zePointer
	host   []byte // the memory itself, if it is on the host
	owned  bool
}

func (b *buffer) at(offset int) uintptr { return uintptr(b.native) + uintptr(offset) }

//go:noinline
func (b *buffer) free() error {
	if !b.owned {
		return nil
	}
	return b.dev.ze.MemFree.Call(uintptr(b.dev.context), uintptr(b.native))
}

func (d *device) allocHost(size int) (*buffer, error) {
	b, desc := &buffer{dev: d, owned: true}, hostAllocDesc{base: base{stype: typeHostAllocDesc}}
	err := d.ze.MemAllocHost.Call(uintptr(d.context), uintptr(unsafe.Pointer(&desc)), uintptr(size), alignment, uintptr(unsafe.Pointer(&b.native)))
	if err != nil {
		return nil, allocError(err)
	}
	b.host = dl.Bytes(b.at(0), size)
	return b, nil
}

func (d *device) allocDevice(size int) (*buffer, error) {
	b, desc := &buffer{dev: d, owned: true}, deviceAllocDesc{base: base{stype: typeDeviceAllocDesc}}
	err := d.ze.MemAllocDevice.Call(uintptr(d.context), uintptr(unsafe.Pointer(&desc)), uintptr(size), alignment,
		uintptr(d.gpu.native), uintptr(unsafe.Pointer(&b.native)))
	if err != nil {
		return nil, allocError(err)
	}
	// A driver may otherwise find the memory at the first use, and fail only then.
	if err := d.ze.ContextMakeMemoryResident.Call(uintptr(d.context), uintptr(d.gpu.native), b.at(0), uintptr(size)); err != nil {
		return nil, errs.Join(err, b.free())
	}
	return b, nil
}

func allocError(err error) error {
	if statusOf(err) == errUnsupportedSize {
		return errs.Errorf("%w: the size is more than one allocation may have (%w)", driver.ErrOutOfMemory, err)
	}
	return err
}

func (d *device) alloc(size int, pinned bool) (driver.Memory, error) {
	allocate := d.allocDevice
	if pinned {
		allocate = d.allocHost
	}
	b, err := allocate(size)
	if err != nil {
		return driver.Memory{}, err
	}
	return driver.Memory{Buffer: d.buffers.Add(b), Host: b.host}, nil
}

func (d *device) free(h driver.Buffer) error {
	if b := d.buffers.Remove(h); b != nil {
		return b.free()
	}
	return native.Stale("buffer")
}

func (d *device) allocStaging(size int) (driver.Staging, []byte, error) {
	b, err := d.allocHost(size)
	if err != nil {
		return 0, nil, err
	}
	return d.stagings.Add(b), b.host, nil
}

func (d *device) freeStaging(h driver.Staging) error {
	if b := d.stagings.Remove(h); b != nil {
		return b.free()
	}
	return native.Stale("staging memory")
}

// enterView is enter that also finds where a view starts.
func (d *device) enterView(h driver.Stream, v driver.View) (*stream, uintptr, error) {
	b := d.buffers.Get(v.Buffer)
	if b == nil {
		return nil, 0, native.Stale("buffer")
	}
	s, err := d.enter(h)
	return s, b.at(v.Offset), err
}

func (d *device) fill(h driver.Stream, dst driver.View, pattern []byte) error {
	s, start, err := d.enterView(h, dst)
	if err != nil {
		return err
	}
	defer s.mu.Unlock()
	if start%uintptr(len(pattern)) != 0 {
		return errs.Errorf("%w: the imported address is not aligned to %d bytes", errors.ErrUnsupported, len(pattern))
	}
	held := s.reserve(len(pattern))
	copy(held, pattern)
	return s.submit(&d.ze.CommandListAppendMemoryFill, uintptr(s.native), start, native.Address(held), uintptr(len(held)), uintptr(dst.Size), 0, 0, 0)
}

func (d *device) write(h driver.Stream, dst driver.View, src []byte) error {
	s, start, err := d.enterView(h, dst)
	if err != nil {
		return err
	}
	defer s.mu.Unlock()
	return s.copy(start, native.Address(src), dst.Size)
}

func (d *device) read(h driver.Stream, dst []byte, src driver.View) error {
	s, start, err := d.enterView(h, src)
	if err != nil {
		return err
	}
	defer s.mu.Unlock()
	return s.copy(native.Address(dst), start, src.Size)
}

// mapView queues nothing: host memory is always mapped.
func (d *device) mapView(_ driver.Stream, v driver.View) ([]byte, error) {
	switch b := d.buffers.Get(v.Buffer); {
	case b == nil:
		return nil, native.Stale("buffer")
	case b.host == nil:
		return nil, errs.Errorf("%w: only host memory can be mapped", errors.ErrUnsupported)
	default:
		return b.host[v.Offset:][:v.Size:v.Size], nil
	}
}
