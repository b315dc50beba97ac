package vulkan

import (
	"encoding/binary"
	"errors"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
)

// inlineWrite is the most bytes that travel with their batch.
const inlineWrite = 4096

func (d *device) alloc(size int, pinned bool) (driver.Memory, error) {
	from := &d.local
	if pinned {
		from = &d.host
	}
	b, err := from.take(size)
	if err != nil {
		return driver.Memory{}, err
	}
	m := driver.Memory{Buffer: d.buffers.Add(b)}
	if pinned {
		m.Host = b.bytes(size)
	}
	return m, nil
}

func (d *device) free(h driver.Buffer) error { return d.drop(d.buffers.Remove(h)) }

func (d *device) drop(b *buffer) error {
	switch {
	case b == nil:
		return native.Stale("buffer")
	case b.heap != nil:
		b.release()
	case b.owned:
		d.vk.DestroyBuffer(d.native, b.block.native)
	}
	return nil
}

func (d *device) allocStaging(size int) (driver.Staging, []byte, error) {
	b, err := d.host.take(size)
	if err != nil {
		return 0, nil, err
	}
	return d.stagings.Add(b), b.bytes(size), nil
}

func (d *device) freeStaging(h driver.Staging) error { return d.drop(d.stagings.Remove(h)) }

func (d *device) mapView(_ driver.Stream, v driver.View) ([]byte, error) {
	b := d.buffers.Get(v.Buffer)
	if b == nil {
		return nil, native.Stale("buffer")
	}
	if b.block.host == nil {
		return nil, errors.New("the host cannot reach the memory")
	}
	return b.bytes(v.Offset + v.Size)[v.Offset:], nil
}

func (d *device) reach(v driver.View, read bool) []byte {
	b := d.buffers.Get(v.Buffer)
	if b == nil || b.block.host == nil || read && !b.block.cached && d.stagingIsCached {
		return nil
	}
	return b.bytes(v.Offset + v.Size)[v.Offset:]
}

// fill copies the ends of a view, because Vulkan fills only whole words.
func (d *device) fill(h driver.Stream, v driver.View, pattern []byte) error {
	to := d.buffers.Get(v.Buffer)
	if to == nil {
		return native.Stale("buffer")
	}
	var word [4]byte
	for i := range word {
		word[i] = pattern[i%len(pattern)]
	}
	head := min(-v.Offset&3, v.Size)
	middle := (v.Size - head) &^ 3
	return d.record(h, func(b *batch) error {
		if middle > 0 {
			at := to.at(v.Offset + head)
			d.vk.CmdFillBuffer(&b.calls, b.commands, at.native, at.offset, uint64(middle), binary.LittleEndian.Uint32(word[:]))
		}
		if err := b.write(to.at(v.Offset), word[:head]); err != nil {
			return err
		}
		return b.write(to.at(v.Offset+head+middle), word[:v.Size-head-middle])
	})
}

var errNotStaging = errors.New("the host memory is not this device's staging memory")

func (d *device) write(h driver.Stream, dst driver.View, src []byte) error {
	to := d.buffers.Get(dst.Buffer)
	if to == nil {
		return native.Stale("buffer")
	}
	if dst.Size <= inlineWrite && d.unified() {
		if mem := d.reach(dst, false); mem != nil && d.whileIdle(h, func() { copy(mem, src) }) {
			return nil
		}
	}
	from, staged := d.host.find(src)
	if !staged && dst.Size > inlineWrite {
		return errNotStaging
	}
	return d.record(h, func(b *batch) error {
		// A small slice may be a mapped buffer, which is about to change.
		if dst.Size <= inlineWrite && (!staged || to.heap == &d.local) {
			return b.write(to.at(dst.Offset), src[:dst.Size])
		}
		b.copy(to.at(dst.Offset), from, dst.Size)
		return nil
	})
}

func (d *device) read(h driver.Stream, dst []byte, src driver.View) error {
	from := d.buffers.Get(src.Buffer)
	if from == nil {
		return native.Stale("buffer")
	}
	to, staged := d.host.find(dst)
	if !staged {
		return errNotStaging
	}
	return d.record(h, func(b *batch) error { b.copy(to, from.at(src.Offset), src.Size); return nil })
}
