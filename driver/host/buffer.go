package host

import (
	"bytes"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
)

func (d *device) alloc(size int, pinned bool) (driver.Memory, error) {
	// Programs see pinned memory through Map. On the Go heap, a slice that they
	// keep for too long does no harm.
	b, err := d.memory.alloc(size, pinned)
	if err != nil {
		return driver.Memory{}, err
	}
	return driver.Memory{Buffer: d.buffers.Add(b), Host: b.bytes, Zeroed: true}, nil
}

func (d *device) free(h driver.Buffer) error {
	b, err := find(d.buffers.Remove, h)
	if err != nil {
		return err
	}
	return d.memory.free(b)
}

func (d *device) allocStaging(size int) (driver.Staging, []byte, error) {
	b, err := d.memory.alloc(size, false)
	if err != nil {
		return 0, nil, err
	}
	return d.stagings.Add(b), b.bytes, nil
}

func (d *device) freeStaging(h driver.Staging) error {
	b, err := find(d.stagings.Remove, h)
	if err != nil {
		return err
	}
	return d.memory.free(b)
}

// bytes returns the memory of a view.
func (d *device) bytes(v driver.View) ([]byte, error) {
	b, err := find(d.buffers.Get, v.Buffer)
	if err != nil {
		return nil, err
	}
	if v.Offset < 0 || v.Size < 0 || v.Size > len(b.bytes)-v.Offset {
		return nil, errs.Errorf("%d bytes at offset %d are outside a buffer of %d", v.Size, v.Offset, len(b.bytes))
	}
	return b.bytes[v.Offset:][:v.Size:v.Size], nil
}

func (d *device) reach(v driver.View, _ bool) []byte {
	memory, _ := d.bytes(v) // the staged copy reports a bad view
	return memory
}

func (d *device) fill(s driver.Stream, dst driver.View, pattern []byte) error {
	to, err := d.bytes(dst)
	if err != nil {
		return err
	}
	var word [4]byte
	for i := range word {
		word[i] = pattern[i%len(pattern)]
	}
	return d.queue(s, func() error {
		inPieces(len(to), func(lo, hi int) { fillWords(to[lo:hi], word) })
		return nil
	})
}

func fillWords(to []byte, word [4]byte) {
	if word == [4]byte{} {
		clear(to)
		return
	}
	// The source doubles for as long as it fits in the cache.
	for n := copy(to, word[:]); n < len(to); {
		n += copy(to[n:], to[:min(n, 16<<10)])
	}
}

// piece is the bytes that one core moves at a time. Go cannot preempt a copy.
const piece = 1 << 20

// inPieces shares the work on so many bytes between cores, if they are enough to pay for waking them.
func inPieces(size int, do func(lo, hi int)) {
	if size <= piece {
		do(0, size)
		return
	}
	var taken atomic.Int64
	var helpers sync.WaitGroup
	loop := func() {
		for end := taken.Add(piece); end-piece < int64(size); end = taken.Add(piece) {
			do(int(end-piece), int(min(end, int64(size))))
		}
	}
	for range min(runtime.GOMAXPROCS(0), size/piece) - 1 {
		helpers.Go(loop)
	}
	loop()
	helpers.Wait()
}

func (d *device) copy(s driver.Stream, dst, src driver.View) error {
	from, err := d.bytes(src)
	if err != nil {
		return err
	}
	to, err := d.bytes(dst)
	if err != nil {
		return err
	}
	return d.queueCopy(s, to, from)
}

func (d *device) write(s driver.Stream, dst driver.View, src []byte) error {
	to, err := d.bytes(dst)
	if err != nil {
		return err
	}
	if len(src) <= smallCopy { // an inline write, so src is the caller's again on return
		if d.whileIdle(s, func() { copy(to, src) }) {
			return nil
		}
		src = bytes.Clone(src)
	}
	return d.queueCopy(s, to, src)
}

func (d *device) read(s driver.Stream, dst []byte, src driver.View) error {
	from, err := d.bytes(src)
	if err != nil {
		return err
	}
	return d.queueCopy(s, dst, from)
}

// smallCopy is the size up to which a copy takes less time than waking a goroutine for it.
const smallCopy = 4 << 10

func (d *device) queueCopy(s driver.Stream, dst, src []byte) error {
	if len(src) <= smallCopy && d.whileIdle(s, func() { copy(dst, src) }) {
		return nil
	}
	return d.queue(s, func() error {
		size := min(len(dst), len(src))
		if apart := uintptr(unsafe.Pointer(unsafe.SliceData(dst))) - uintptr(unsafe.Pointer(unsafe.SliceData(src))); min(apart, -apart) < uintptr(size) {
			copy(dst, src) // they overlap, so the order matters
			return nil
		}
		inPieces(size, func(lo, hi int) { copy(dst[lo:hi], src[lo:hi]) })
		return nil
	})
}

func (d *device) mapView(_ driver.Stream, v driver.View) ([]byte, error) { return d.bytes(v) }

func (d *device) unmapView(driver.Stream, driver.View, []byte) error { return nil }
