// Package handle maps a driver's opaque handles to its own objects.
package handle

import (
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/internal/slim"
)

// A Table gives each object a handle that is never zero. A handle that was
// removed finds nothing, even after its slot is used again. Get takes no lock,
// because it is on the launch path. The zero Table is ready for use.
//
// P is a pointer type, so that all tables share their code.
type Table[H ~uint64, P any] struct{ table table }

// Add stores v and returns its handle.
func (t *Table[H, P]) Add(v P) H { return H(t.table.add(v)) }

// Get returns the object of h, or nil.
//
//go:noinline
func (t *Table[H, P]) Get(h H) P {
	v, _ := t.table.get(uint64(h)).(P)
	return v
}

// Remove forgets h and returns its object, or nil if it has none.
//
//go:noinline
func (t *Table[H, P]) Remove(h H) P {
	v, _ := t.table.remove(uint64(h)).(P)
	return v
}

// A table has no type parameters, because each instance would bring types of its own.
type table struct {
	slots atomic.Pointer[[]atomic.Pointer[entry]]

	mu     sync.Mutex // guards the fields below, and all writes to slots
	free   []uint32
	serial uint32
}

// A handle is a serial number in its high half and a slot in its low half.
type entry struct {
	handle uint64
	value  any
}

func (t *table) add(v any) uint64 {
	defer slim.Hold(&t.mu)()
	if len(t.free) == 0 {
		t.grow()
	}
	slot := t.free[len(t.free)-1]
	t.free = t.free[:len(t.free)-1]
	t.serial = max(t.serial+1, 1)
	h := uint64(t.serial)<<32 | uint64(slot)
	(*t.slots.Load())[slot].Store(&entry{h, v})
	return h
}

func (t *table) grow() {
	var old []atomic.Pointer[entry]
	if p := t.slots.Load(); p != nil {
		old = *p
	}
	slots := make([]atomic.Pointer[entry], max(8, 2*len(old)))
	for i := range old {
		slots[i].Store(old[i].Load())
	}
	for i := len(slots) - 1; i >= len(old); i-- {
		t.free = append(t.free, uint32(i))
	}
	t.slots.Store(&slots)
}

func (t *table) get(h uint64) any {
	slots := t.slots.Load()
	if slots == nil || int(uint32(h)) >= len(*slots) {
		return nil
	}
	if e := (*slots)[uint32(h)].Load(); e != nil && e.handle == h {
		return e.value
	}
	return nil
}

func (t *table) remove(h uint64) any {
	defer slim.Hold(&t.mu)()
	v := t.get(h)
	if v != nil {
		(*t.slots.Load())[uint32(h)].Store(nil)
		t.free = append(t.free, uint32(h))
	}
	return v
}
