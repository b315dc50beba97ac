//go:build linux && amd64

package offload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/gantry-go/gantry"
)

// This file has the routines of omp.h that copy and set memory.

type copyArguments struct {
	dst, src                   address
	size, dstOffset, srcOffset int
	dstDevice, srcDevice       cInt
}

func (p *Process) memcpy(a *copyArguments) (int, error) {
	return p.refuse("omp_target_memcpy", p.move(a.dst, a.src, a.dstDevice, a.srcDevice, func(row func(dst, src, size int) error) error {
		return row(a.dstOffset, a.srcOffset, a.size)
	}))
}

// move copies the rows that each yields, as offsets and a size.
func (p *Process) move(dst, src address, dstDevice, srcDevice cInt, each func(row func(dst, src, size int) error) error) error {
	return p.on(dstDevice, func(to *lane) error {
		return p.on(srcDevice, func(from *lane) error {
			return each(func(dstOffset, srcOffset, size int) error {
				switch {
				case size == 0:
					return nil
				case size < 0 || dst == 0 || src == 0:
					return errors.New("a pointer is null, or the length is impossible")
				}
				return moveRow(to, from, dst+address(dstOffset), src+address(srcOffset), size)
			})
		})
	})
}

// moveRow takes a nil lane for the host.
func moveRow(to, from *lane, dst, src address, size int) (err error) {
	var out, in *gantry.Buffer[byte]
	if to != nil {
		if out, err = to.borrow(dst, size); err != nil {
			return err
		}
		defer out.Close()
		to.queued = true
	}
	if from != nil {
		if in, err = from.borrow(src, size); err != nil {
			return err
		}
		defer in.Close()
	}
	switch {
	case to == nil && from == nil:
		copy(array[byte](dst, size), array[byte](src, size))
		return nil
	case from == nil:
		return to.write(block{out, dst}, dst, array[byte](src, size))
	case to == nil:
		return from.read(block{in, src}, src, array[byte](dst, size))
	case to.family == from.family:
		return gantry.Copy(to.stream, out, in)
	}
	between := make([]byte, min(size, 16<<20))
	for done := 0; done < size && err == nil; done += len(between) {
		between = between[:min(len(between), size-done)]
		if err = in.Slice(done, done+len(between)).Read(never, from.stream, between); err == nil {
			err = out.Slice(done, done+len(between)).Write(never, to.stream, between)
		}
	}
	return err
}

type rectArguments struct {
	dst, src                                           address
	element                                            int
	dims                                               cInt
	volume, dstOffsets, srcOffsets, dstSizes, srcSizes address
	dstDevice, srcDevice                               cInt
}

func (p *Process) memcpyRect(a *rectArguments) (int, error) {
	if a.dst == 0 && a.src == 0 {
		return math.MaxInt32, nil // the question is how many dimensions there may be
	}
	n := a.dims.get()
	if n < 1 || a.element < 1 || slices.Contains([]address{a.volume, a.dstOffsets, a.srcOffsets, a.dstSizes, a.srcSizes}, 0) {
		return p.refuse("omp_target_memcpy_rect", errors.New("it needs a dimension, an element's size, and five arrays"))
	}
	volume, dstOffsets, srcOffsets := array[int](a.volume, n), array[int](a.dstOffsets, n), array[int](a.srcOffsets, n)
	dstSizes, srcSizes := array[int](a.dstSizes, n), array[int](a.srcSizes, n)
	return p.refuse("omp_target_memcpy_rect", p.move(a.dst, a.src, a.dstDevice, a.srcDevice, func(row func(dst, src, size int) error) error {
		var walk func(dim, dst, src int) error
		walk = func(dim, dst, src int) (err error) {
			dst, src = dst*dstSizes[dim]+dstOffsets[dim], src*srcSizes[dim]+srcOffsets[dim]
			if dim == n-1 {
				return row(dst*a.element, src*a.element, volume[dim]*a.element)
			}
			for i := 0; i < volume[dim] && err == nil; i++ {
				err = walk(dim+1, dst+i, src+i)
			}
			return err
		}
		return walk(0, 0, 0)
	}))
}

type setArguments struct {
	pointer address
	value   cInt
	size    int
	device  cInt
}

func (p *Process) memset(a *setArguments) (int, error) {
	if a.pointer == 0 || a.size <= 0 {
		return int(a.pointer), nil
	}
	err := p.on(a.device, func(l *lane) error {
		if l == nil {
			for i, bytes := 0, array[byte](a.pointer, a.size); i < len(bytes); i++ {
				bytes[i] = byte(a.value)
			}
			return nil
		}
		b, err := l.borrow(a.pointer, a.size)
		if err != nil {
			return err
		}
		l.queued = true
		return cmp.Or(b.Fill(l.stream, byte(a.value)), b.Close())
	})
	if err != nil {
		return 0, fmt.Errorf("omp_target_memset: %w", err) // which has no way to return a failure
	}
	return int(a.pointer), nil
}

// A dependence is libomp's kmp_depend_info.
type dependence [3]uint64

// waitFor waits for the tasks that the current one depends on.
func (p *Process) waitFor(list []dependence) {
	if len(list) > 0 {
		p.waitForTasks.Call(uintptr(len(list)), uintptr(unsafe.Pointer(&list[0])))
	}
}

// async makes the _async form of a routine. Its task is undeferred, as OpenMP allows: it
// waits for its dependences, and runs at once.
func async[A any](routine func(*Process, *A) (int, error)) handler {
	return takes(func(p *Process, a *struct {
		first   A
		count   cInt
		objects address
	}) (int, error) {
		var list []dependence
		for _, object := range array[address](a.objects, max(a.count.get(), 0)) {
			// A depend object is a list, and the element before it starts with its length.
			list = append(list, array[dependence](object, *at[int](object - address(unsafe.Sizeof(dependence{}))))...)
		}
		p.waitFor(list)
		return routine(p, &a.first)
	})
}
