package lifetime

import (
	"errors"
	"sync"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/slim"
)

// Natives counts one driver's native handles that a runtime will destroy and
// that the program can know: those that it transferred, and those that were lent.
type Natives struct {
	mu    sync.Mutex // guards count
	count map[Key]int
}

// A Key names a native handle.
type Key struct {
	kind   string
	handle uintptr
	made   bool // by Gantry, and not transferred to it
}

// ContextKey names a native context.
func ContextKey(h uintptr) Key { return Key{kind: "context", handle: h} }

// KeyOf names a native handle of the same kind as object.
func KeyOf(object driver.Object, h uintptr) Key {
	kind := "program"
	switch object.(type) {
	case driver.Stream:
		kind = "stream"
	case driver.Event:
		kind = "event"
	case driver.Buffer:
		kind = "buffer"
	}
	return Key{kind: kind, handle: h}
}

// Made returns the key for a handle that Gantry made itself.
func (k Key) Made() Key {
	k.made = true
	return k
}

// Add counts a handle.
func (n *Natives) Add(key Key) {
	defer slim.Hold(&n.mu)()
	n.addLocked(key)
}

func (n *Natives) addLocked(key Key) {
	if n.count == nil {
		n.count = map[Key]int{}
	}
	n.count[key]++
}

// Remove undoes an Add, or the Adopt of a transfer.
func (n *Natives) Remove(key Key) {
	defer slim.Hold(&n.mu)()
	if n.count[key]--; n.count[key] <= 0 {
		delete(n.count, key)
	}
}

// Adopt runs an import. For a transfer it claims the handle first, and leaves
// it claimed if the import succeeds.
func (n *Natives) Adopt(key Key, mode driver.Ownership, importIt func() error) (err error) {
	n.mu.Lock()
	made := n.count[key.Made()] > 0
	owned := made || n.count[key] > 0
	if mode == driver.Transfer && !owned {
		n.addLocked(key)
	}
	n.mu.Unlock()
	switch {
	case mode == driver.Retain && made && key.kind == "buffer":
		return errs.Errorf("the buffer %#x cannot be retained: Gantry allocated it, and frees or reuses its memory at its Close; use Borrow, and keep it open until done: %w",
			key.handle, errors.ErrUnsupported)
	case mode != driver.Transfer:
		return importIt()
	case owned:
		return errs.Errorf("the %s %#x cannot be transferred: Gantry already owns it", key.kind, key.handle)
	}
	if err = reentry.Contain(importIt); err != nil {
		n.Remove(key)
	}
	return err
}

// Expose notes that the program has learnt o's native handle. The caller holds
// a reference.
func (o *Object) Expose(h uintptr) {
	defer slim.Hold(&o.mu)()
	if o.native == nil && o.mode != driver.Borrow && o.mode != driver.Retain {
		o.native = new(KeyOf(o.Handle, h).Made())
		o.ctx.Natives.Add(*o.native)
	}
}

// Imported notes how o came in, under a key that Adopt has accepted. done, if it
// is not nil, is called after o has been destroyed.
func (o *Object) Imported(key Key, mode driver.Ownership, done func()) {
	defer slim.Hold(&o.mu)()
	if o.mode, o.done = mode, done; mode == driver.Transfer {
		o.native = &key
	}
}
