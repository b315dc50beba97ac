package opencl

import (
	"bytes"
	"sync"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// allocateOnHost is for NVIDIA, which keeps an ordinary pinned buffer on the
// device and copies it for each mapping. Kernels use this kind where it lies, so
// it is mapped once and for all, and a Go kernel's fault needs no copy to be seen.
func (b *buffer) allocateOnHost(size int) error {
	h, err := b.dev.createBufferNV.create(uintptr(b.dev.context), memReadWrite, memLocationHostNv, uintptr(size), 0)
	if err != nil {
		return err
	}
	b.id, b.mapped = memID(h), true
	b.host, err = b.dev.mapWhole(b.id, size)
	return err
}

// A trial is the answer of mapsInPlace.
type trial struct {
	mu           sync.Mutex // guards the rest, and is held while the trial runs
	done, passed bool
}

// mapsInPlace reports whether a buffer from allocateOnHost is its own mapping.
// It is on NVIDIA's driver, but OpenCL leaves open what the device sees of a
// mapped buffer, so each context tries it once.
func (d *device) mapsInPlace() (bool, error) {
	t := &d.inPlace
	defer slim.Hold(&t.mu)()
	if !t.done {
		b := &buffer{dev: d}
		passed, err := b.tryMapping()
		if err = errs.Join(err, b.release()); err != nil {
			return false, err
		}
		t.done, t.passed = true, passed
	}
	return t.passed, nil
}

// tryMapping allocates b, and sends one word each way past its mapping.
func (b *buffer) tryMapping() (bool, error) {
	d, sent, received := b.dev, []byte("away"), make([]byte, 4)
	if err := b.allocateOnHost(8); err != nil {
		return false, err
	}
	q, err := d.serviceQueue()
	if err != nil {
		return false, err
	}
	b.root = b.id
	copy(b.host, "home....")
	err = errs.Join(q.transfer(&d.enqueueRead, b, 0, received), q.transfer(&d.enqueueWrite, b, 4, sent), q.Finish())
	return string(received) == "home" && bytes.Equal(b.host[4:], sent), err
}
