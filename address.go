package gantry

import (
	"cmp"
	"runtime"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/lifetime"
	"github.com/gantry-go/gantry/internal/slim"
)

// Address returns where kernels see the buffer's first element, so that it can
// be stored in a struct or in another buffer. An empty buffer's is 0. It is
// errors.ErrUnsupported on a device whose buffers have no fixed address.
//
// Gantry cannot tell which work follows an address. Keep the buffer open until
// that work has ended, and queue it after the work that made the buffer.
func (b *Buffer[T]) Address() (address uint64, err error) {
	v := b.asView()
	if err := v.check(); err != nil {
		return 0, opError("address", nil, err)
	}
	defer runtime.KeepAlive(v.whole)
	a := v.alloc
	err = a.device.call("address", func() error {
		if !a.Acquire() {
			return errClosed("buffer")
		}
		defer a.Release()
		if v.size == 0 {
			return nil
		}
		calls := a.device.ctx.Calls
		h, offset, err := calls.Native(a.buffer)
		if err != nil {
			return err
		}
		if address, err = calls.Address(h); err == nil {
			address += uint64(offset + v.offset)
		}
		return err
	})
	return address, err
}

// Global returns a variable of a program, such as CUDA's __device__ ones, as a
// buffer. It looks in the best image for the device, which it loads if need be,
// and which stays loaded until the buffer is closed. A name that the image lacks
// is [ErrNoGlobal]. Gantry does not know which kernels use the variable, so order
// its reads and writes with theirs.
func Global[T any](d *Device, p *Program, name string) (b *Buffer[T], err error) {
	err = d.call("find global "+name, func() error {
		if _, err := byteSize[T](0); err != nil {
			return err
		}
		m, err := d.ctx.acquireBest(p)
		if err != nil {
			return err
		}
		defer m.Release()
		h, size, err := d.ctx.Calls.Global(m.module, name)
		if err != nil {
			return err
		}
		element := sizeOf[T]()
		if element == 0 || size%element != 0 {
			return errs.Errorf("its %d bytes are no whole number of elements of %d bytes", size, element)
		}
		mem, err := d.ctx.Calls.ImportBuffer(h, size, driver.Borrow)
		if err != nil {
			return err
		}
		a := d.wrapMemory(mem, size)
		m.Retain()
		a.within = m
		a.Imported(lifetime.KeyOf(mem.Buffer, h), driver.Borrow, nil)
		b = newBuffer[T](a, size/element)
		b.view.handOut()
		return nil
	})
	return b, err
}

// acquireBest returns the best of a program's images that loads, with a reference taken.
func (c *deviceContext) acquireBest(p *Program) (*module, error) {
	switch {
	case p == nil:
		return nil, errNil("program")
	case p.imported != nil:
		return p.imported, c.acquireImported(p.imported)
	}
	order, err := c.rank(p, func(string) bool { return true })
	if err != nil {
		return nil, err
	}
	var rejections []error
	for _, code := range order {
		m, err := c.acquireCode(p, code)
		if !rejected(err) {
			return m, err
		}
		rejections = append(rejections, err)
	}
	return nil, cmp.Or(joinDistinct(rejections), ErrNoImage)
}

// KernelInfo describes a kernel as it is loaded on one device. [driver.KernelInfo]
// lists the fields.
type KernelInfo = driver.KernelInfo

// KernelInfo loads a kernel if need be, and gives its parameters and the largest
// group that it can run in, which may be smaller than the device's.
func (d *Device) KernelInfo(k *Kernel) (info KernelInfo, err error) {
	err = d.call("describe kernel "+k.Name(), func() error {
		loaded, err := d.ctx.acquireKernel(k)
		if err != nil {
			return err
		}
		defer loaded.module.Release()
		info = loaded.info
		info.Params, info.Sites = slim.Clone(info.Params), slim.Clone(info.Sites)
		info.MaxGroupSize = cmp.Or(info.MaxGroupSize, d.ctx.info.MaxGroupSize)
		return nil
	})
	return info, err
}
