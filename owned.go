package gantry

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gantry-go/gantry/driver"
)

// ownedHandles counts the native handles that a runtime will destroy and that
// the program can know: those that it transferred, and those that were lent.
type ownedHandles struct {
	mu    sync.Mutex // guards count
	count map[nativeKey]int
}

type nativeKey struct {
	driver *driverSlot
	kind   string
	handle uintptr
	made   bool // by Gantry, and not transferred to it
}

func (k nativeKey) asMade() nativeKey {
	k.made = true
	return k
}

func (o *ownedHandles) add(key nativeKey) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.addLocked(key)
}

func (o *ownedHandles) addLocked(key nativeKey) {
	if o.count == nil {
		o.count = map[nativeKey]int{}
	}
	o.count[key]++
}

func (o *ownedHandles) remove(key nativeKey) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.count[key]--; o.count[key] <= 0 {
		delete(o.count, key)
	}
}

// adopt runs an import. For a transfer it claims the handle first, and leaves
// it claimed if the import succeeds.
func (o *ownedHandles) adopt(key nativeKey, own Ownership, importIt func() error) (err error) {
	if err := own.check(); err != nil {
		return err
	}
	o.mu.Lock()
	made := o.count[key.asMade()] > 0
	owned := made || o.count[key] > 0
	if own.mode == driver.Transfer && !owned {
		o.addLocked(key)
	}
	o.mu.Unlock()
	switch {
	case own.mode == driver.Retain && made && key.kind == "buffer":
		return fmt.Errorf("the buffer %#x cannot be retained: Gantry allocated it, and frees or reuses its memory at its Close; use Borrow, and keep it open until done: %w",
			key.handle, errors.ErrUnsupported)
	case own.mode != driver.Transfer:
		return importIt()
	case owned:
		return fmt.Errorf("the %s %#x cannot be transferred: Gantry already owns it", key.kind, key.handle)
	}
	if err = contain(importIt); err != nil {
		o.remove(key)
	}
	return err
}

// keyOf names a native handle of the same kind as object.
func (c *deviceContext) keyOf(object driver.Object, h uintptr) nativeKey {
	kind := "program"
	switch object.(type) {
	case driver.Stream:
		kind = "stream"
	case driver.Event:
		kind = "event"
	case driver.Buffer:
		kind = "buffer"
	}
	return nativeKey{driver: c.device.slot, kind: kind, handle: h}
}

// expose notes that the program has learnt o's native handle. The caller holds
// a reference.
func (o *object) expose(h uintptr) {
	if o.own.mode == driver.Borrow || o.own.mode == driver.Retain {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.native == nil {
		o.native = new(o.ctx.keyOf(o.handle, h).asMade())
		o.ctx.rt.natives.add(*o.native)
	}
}
