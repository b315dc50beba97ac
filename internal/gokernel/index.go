package gokernel

import (
	"sync"
	"sync/atomic"
)

// An index attaches state to a driver's handles. It is read at every launch
// and every poll, so get takes no lock and mostly costs one load.
// P is a pointer type, so that all indexes share their code.
type index[H ~uint64, P any] struct {
	recent [64]atomic.Pointer[entry]
	count  atomic.Int64
	all    sync.Map // H to *entry
}

type entry struct {
	handle  uint64
	value   any
	removed atomic.Bool
}

// slot hashes h, which may be a counter or an aligned address.
func (x *index[H, P]) slot(h H) *atomic.Pointer[entry] {
	return &x.recent[uint64(h)*0x9e3779b97f4a7c15>>58]
}

func (x *index[H, P]) get(h H) (none P) {
	if x.count.Load() == 0 {
		return none
	}
	slot := x.slot(h)
	if e := slot.Load(); e != nil && e.handle == uint64(h) && !e.removed.Load() {
		return e.value.(P)
	}
	found, ok := x.all.Load(h)
	if !ok {
		return none
	}
	e := found.(*entry)
	slot.Store(e)
	return e.value.(P)
}

// add attaches v unless h has a value, and returns the one that it has now.
func (x *index[H, P]) add(h H, v P) P {
	x.count.Add(1)
	found, had := x.all.LoadOrStore(h, &entry{handle: uint64(h), value: v})
	if had {
		x.count.Add(-1)
	}
	return found.(*entry).value.(P)
}

// remove must come before the handle is destroyed, because a driver may give
// the same one out again at once.
func (x *index[H, P]) remove(h H) (none P) {
	found, ok := x.all.LoadAndDelete(h)
	if !ok {
		return none
	}
	e := found.(*entry)
	e.removed.Store(true)
	x.slot(h).CompareAndSwap(e, nil)
	x.count.Add(-1)
	return e.value.(P)
}

func (x *index[H, P]) values(yield func(P) bool) {
	x.all.Range(func(_, found any) bool { return yield(found.(*entry).value.(P)) })
}
