package validate

import (
	"math"
	"sync"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

const (
	// guardSize is a page, so a buffer stays as aligned as any API asks for.
	guardSize = 4096
	// guardByte makes an ordinary number, which arithmetic changes; NaN would not.
	guardByte = 0xA5
)

type buffer struct {
	handle driver.Buffer
	size   int
	guard  int // the bytes on each side; 0 if imported, or too large for any

	damaged bool // a guard was overwritten, and that has been reported
	repairs int

	writes []write // those that the host has not seen end

	holder    *job // the job whose caller is waiting for it
	unsettled int  // jobs and mappings that may be changing it
	touches   int  // jobs and mappings, ever
	exposed   bool // it may change without the layer's knowledge
}

func (b *buffer) guards() [2]driver.View {
	return [2]driver.View{
		{Buffer: b.handle, Size: b.guard},
		{Buffer: b.handle, Offset: b.guard + b.size, Size: b.guard},
	}
}

// shift turns a view of the program's into one of the driver's.
func (b *buffer) shift(v driver.View) driver.View {
	v.Offset += b.guard
	return v
}

func (c *checker) buffer(h driver.Buffer) *buffer {
	defer slim.Hold(&c.mu)()
	if b := c.buffers[h]; b != nil {
		return b
	}
	return &buffer{handle: h, exposed: true} // the driver will refuse it
}

func (c *checker) addBuffer(b *buffer) {
	defer slim.Hold(&c.mu)()
	c.buffers[b.handle] = b
}

func (d *device) alloc(size int, pinned bool) (driver.Memory, error) {
	b := &buffer{size: size, guard: guardSize}
	if size > math.MaxInt-2*guardSize || d.maxAlloc > 0 && int64(size+2*guardSize) > d.maxAlloc {
		b.guard = 0
	}
	m, err := d.next.Alloc(size+2*b.guard, pinned)
	if err != nil {
		return driver.Memory{}, err
	}
	b.handle = m.Buffer
	if err := d.paint(b, m.Host); err != nil {
		return driver.Memory{}, errs.Join(err, d.next.Free(m.Buffer))
	}
	d.addBuffer(b)
	// Without Host, each write of the runtime's is a call that the layer sees.
	m.Host, m.Zeroed = nil, false
	return m, nil
}

// paint fills the guards and poisons the rest.
func (d *device) paint(b *buffer, host []byte) error {
	if host != nil {
		fillBytes(host[:b.guard], guardByte)
		fillBytes(host[b.guard:b.guard+b.size], Poison)
		fillBytes(host[b.guard+b.size:], guardByte)
		return nil
	}
	s, err := d.own.get(d.next)
	if err != nil {
		return err
	}
	err = d.next.Fill(s, driver.View{Buffer: b.handle, Offset: b.guard, Size: b.size}, []byte{Poison})
	if err == nil && b.guard > 0 {
		err = d.fillGuards(s, b)
	}
	return errs.Join(err, d.next.Drain(s))
}

func fillBytes(p []byte, v byte) {
	if len(p) > 0 {
		p[0] = v
	}
	for n := 1; n < len(p); n *= 2 {
		copy(p[n:], p[:n])
	}
}

func (d *device) fillGuards(s driver.Stream, b *buffer) error {
	for _, g := range b.guards() {
		if err := d.next.Fill(s, g, []byte{guardByte}); err != nil {
			return err
		}
	}
	return nil
}

// An ownStream is the layer's stream, for Alloc, which is given none.
type ownStream struct {
	mu     sync.Mutex
	handle driver.Stream
}

func (o *ownStream) get(next *driver.Device) (driver.Stream, error) {
	defer slim.Hold(&o.mu)()
	if o.handle == 0 {
		h, err := next.NewStream()
		if err != nil {
			return 0, err
		}
		o.handle = h
	}
	return o.handle, nil
}

func (o *ownStream) close(next *driver.Device) error {
	if o.handle == 0 {
		return nil
	}
	return next.DestroyStream(o.handle)
}

func (d *device) importBuffer(h uintptr, size int, own driver.Ownership) (driver.Memory, error) {
	m, err := d.next.ImportBuffer(h, size, own)
	if err == nil {
		d.addBuffer(&buffer{handle: m.Buffer, size: size, exposed: true})
	}
	return m, err
}

func (d *device) free(h driver.Buffer) error {
	d.mu.Lock()
	delete(d.buffers, h)
	d.mu.Unlock()
	return d.next.Free(h)
}

func (d *device) native(o driver.Object) (uintptr, int, error) {
	h, offset, err := d.next.Native(o)
	if handle, ok := o.(driver.Buffer); ok && err == nil {
		b := d.buffer(handle)
		offset += b.guard
		defer slim.Hold(&d.mu)()
		b.exposed = b.exposed || d.lending > 0
	}
	return h, offset, err
}

// overwrite runs a call that is sure to write all of dst.
func (d *device) overwrite(what string, s driver.Stream, dst driver.View, queue func(driver.View) error) error {
	b := d.buffer(dst.Buffer)
	u := use{buffer: b, span: spanOf(dst), by: what, access: writes}
	return d.run(s, what, []use{u}, func() error { return queue(b.shift(dst)) })
}

func (d *device) fill(s driver.Stream, dst driver.View, pattern []byte) error {
	return d.overwrite("Fill", s, dst, func(dst driver.View) error { return d.next.Fill(s, dst, pattern) })
}

func (d *device) copy(s driver.Stream, dst, src driver.View) error {
	src = d.buffer(src.Buffer).shift(src)
	return d.overwrite("Copy", s, dst, func(dst driver.View) error { return d.next.Copy(s, dst, src) })
}

func (d *device) write(s driver.Stream, dst driver.View, src []byte) error {
	return d.overwrite("Write", s, dst, func(dst driver.View) error { return d.next.Write(s, dst, src) })
}

func (d *device) read(s driver.Stream, dst []byte, src driver.View) error {
	return d.next.Read(s, dst, d.buffer(src.Buffer).shift(src))
}

func (d *device) mapView(s driver.Stream, v driver.View) ([]byte, error) {
	b := d.buffer(v.Buffer)
	mapped, err := d.next.Map(s, b.shift(v))
	if err == nil {
		defer slim.Hold(&d.mu)()
		b.unsettled++
		b.touches++
	}
	return mapped, err
}

func (d *device) unmap(s driver.Stream, v driver.View, mapped []byte) error {
	b := d.buffer(v.Buffer)
	d.mu.Lock()
	b.unsettled--
	d.mu.Unlock()
	return d.next.Unmap(s, b.shift(v), mapped)
}
