//go:build linux && amd64

package offload

import (
	"errors"
	"fmt"

	"github.com/gantry-go/gantry"
)

// The omp_target routines return a failure to the program. Since many programs do
// not look, they also print why.

// refuse returns the result of a routine that has failed with err, or 0 if that is nil.
func (p *Process) refuse(routine string, err error) (int, error) {
	if err == nil {
		return 0, nil
	}
	p.warn("%s: %v", routine, err)
	return -1, nil
}

// on runs f on a device's lane, or with nil for the host.
func (p *Process) on(number cInt, f func(*lane) error) error {
	d, err := p.device(number.get())
	switch {
	case err != nil:
		return err
	case d == nil:
		return f(nil)
	}
	return d.with(0, f)
}

type allocArguments struct {
	size   int
	device cInt
}

func (p *Process) allocOnDevice(a *allocArguments) (int, error) { return p.alloc(a) }

// allocOnHost also serves for shared memory: both sides can reach pinned memory.
func (p *Process) allocOnHost(a *allocArguments) (int, error) { return p.alloc(a, gantry.Pinned()) }

func (p *Process) alloc(a *allocArguments, opts ...gantry.AllocOption) (result int, _ error) {
	if a.size <= 0 {
		return 0, nil
	}
	err := p.on(a.device, func(l *lane) error {
		if l == nil {
			result = int(p.malloc.Call(uintptr(a.size)))
			return nil
		}
		b, err := l.alloc(a.size, opts...)
		if err == nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.blocks.insert(b.device, &b)
			result, l.queued = int(b.device), true // the pool may have ordered it after other work
		}
		return err
	})
	if !errors.Is(err, gantry.ErrOutOfMemory) { // null says that, and programs probe for it
		_, _ = p.refuse("omp_target_alloc", err)
	}
	return result, nil
}

type pointerArguments struct {
	pointer address
	device  cInt
}

func (p *Process) freeBlock(a *pointerArguments) (int, error) {
	if a.pointer == 0 {
		return 0, nil
	}
	return p.refuse("omp_target_free", p.on(a.device, func(l *lane) error {
		if l == nil {
			p.free.Call(uintptr(a.pointer))
			return nil
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		b, _ := l.blocks.around(a.pointer)
		if b == nil || b.device != a.pointer {
			return fmt.Errorf("%#x is not from omp_target_alloc on this device, or is already freed", a.pointer)
		}
		l.blocks.remove(b.device)
		return b.buffer.Close()
	}))
}

// mappedPointer returns 0 for one that is not mapped.
func (p *Process) mappedPointer(a *pointerArguments) (result int, _ error) {
	_, _ = p.refuse("omp_get_mapped_ptr", p.on(a.device, func(l *lane) error {
		if l == nil {
			result = int(a.pointer)
			return nil
		}
		return l.visit(func() error {
			if e := l.find(a.pointer, 1); e != nil {
				l.follow(e.pending)
				result = int(e.translate(a.pointer))
			}
			return nil
		})
	}))
	return result, nil
}

func (p *Process) isPresent(a *pointerArguments) (int, error) {
	where, err := p.mappedPointer(a)
	return truth(where != 0), err
}

func (p *Process) isAccessible(a *struct {
	pointer address
	size    int
	device  cInt
}) (int, error) {
	d, err := p.device(a.device.get())
	return truth(err == nil && a.pointer != 0 && (d == nil || !d.family.isGPU() || p.sharesMemory())), nil
}

func truth(b bool) int {
	if b {
		return 1
	}
	return 0
}

// borrow returns device memory that the program names by its address, as a buffer that
// the caller closes. It may be a mapped variable's, or another library's.
func (l *lane) borrow(from address, size int) (*gantry.Buffer[byte], error) {
	l.mu.Lock()
	b, _ := l.blocks.around(from)
	l.mu.Unlock()
	if b == nil || from-b.device >= address(b.buffer.Len()) {
		return gantry.ImportBuffer[byte](l.dev, uintptr(from), size, gantry.Borrow(nil))
	}
	offset := int(from - b.device)
	if size > b.buffer.Len()-offset {
		return nil, fmt.Errorf("%d bytes at offset %d are past the end of the %d that were allocated at %#x", size, offset, b.buffer.Len(), b.device)
	}
	return b.buffer.Slice(offset, offset+size), nil
}

func (p *Process) associate(a *struct {
	host, memory address
	size, offset int
	device       cInt
}) (int, error) {
	return p.refuse("omp_target_associate_ptr", p.on(a.device, func(l *lane) error {
		if l == nil || a.host == 0 || a.memory == 0 || a.size <= 0 {
			return errors.New("it needs two pointers, a size, and a device other than the host")
		}
		where := a.memory + address(a.offset)
		b, err := l.borrow(where, a.size)
		if err != nil {
			return err
		}
		e := &entry{block: block{b, where}, begin: a.host, end: a.host + address(a.size), base: a.host, kind: associated}
		e.origin.text = "the memory of an omp_target_associate_ptr"
		return l.visit(func() error {
			old := l.overlapping(a.host, a.size)
			if old == nil {
				l.table.insert(e.begin, e)
				return nil
			}
			l.dead = append(l.dead, e)
			if old.kind != associated || old.begin != e.begin || old.end != e.end || old.device != where {
				return fmt.Errorf("%d bytes at %#x overlap %v", a.size, a.host, old)
			}
			return nil
		})
	}))
}

func (p *Process) disassociate(a *pointerArguments) (int, error) {
	return p.refuse("omp_target_disassociate_ptr", p.on(a.device, func(l *lane) error {
		if l == nil {
			return errors.New("it needs a device other than the host")
		}
		return l.visit(func() error {
			switch e := l.overlapping(a.pointer, 1); {
			case e == nil || e.kind != associated || e.begin != a.pointer:
				return fmt.Errorf("%#x was not associated", a.pointer)
			case e.counts[1].n > 0:
				return fmt.Errorf("ompx_hold holds %v", e)
			default:
				l.remove(e)
				return nil
			}
		})
	}))
}
