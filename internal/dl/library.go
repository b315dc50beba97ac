// Package dl loads C libraries and calls them, without cgo. No other package
// does either.
//
// What it keeps for the whole process mirrors what the process has only one of:
// the dynamic linker's libraries, the signal handlers and the callback slots.
package dl

import (
	"errors"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// A Library is one user's reference to a shared library.
type Library struct {
	*mapping
	name   string
	closed atomic.Bool
}

// A mapping is a loaded library. It holds one of the dynamic linker's
// references, however many users it has.
type mapping struct {
	handle uintptr
	users  int  // guarded by table.mu
	stays  bool // likewise; some user could not vouch for unloading it

	turn   sync.Mutex     // held during Exclusive
	holder atomic.Uintptr // the thread that holds turn
}

var table struct {
	mu       sync.Mutex // never held across a call to C, which may call back
	mappings map[uintptr]*mapping
}

// Open loads a library by absolute path or by name, with all its symbols bound
// and none made global, and never from the working directory. The error carries
// the dynamic linker's own text. Constructors run under Guard, with no lock held.
func Open(name string) (*Library, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	var h uintptr
	var err error
	Guard(func() { h, err = open(name) })
	if err != nil {
		return nil, err
	}

	table.mu.Lock()
	m, known := table.mappings[h]
	if !known {
		if table.mappings == nil {
			table.mappings = map[uintptr]*mapping{}
		}
		m = &mapping{handle: h}
		table.mappings[h] = m
	}
	m.users++
	table.mu.Unlock()

	if known {
		_ = release(h) // only lowers a count: the mapping has its own reference
	}
	return &Library{mapping: m, name: name}, nil
}

func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("the library's name is empty")
	case strings.ContainsRune(name, 0):
		return errs.Errorf("%q is no library name: it holds a NUL byte", name)
	case filepath.IsAbs(name):
		return nil
	case filepath.Base(name) != name:
		return errs.Errorf("%s is a relative path, and nothing is loaded from the working directory; give an absolute path", name)
	}
	return checkSearch(name)
}

// Func returns the function of that name, or zero if the library has none or
// is closed.
func (l *Library) Func(name string) Func {
	if l.closed.Load() {
		return 0
	}
	return Func(lookup(l.handle, name))
}

// Same reports whether both refer to one loaded library, by whatever names.
func (l *Library) Same(other *Library) bool { return l.mapping == other.mapping }

// AnswersTo reports whether opening name would give this library, as its soname
// does. It loads nothing.
func (l *Library) AnswersTo(name string) bool { return resident(name) == l.handle }

// Loaded reports whether anyone in the process has loaded the library of that
// name. It loads nothing.
func Loaded(name string) bool { return resident(name) != 0 }

// Exclusive runs f while no other user of the library is in Exclusive, for
// start-up code that is not thread-safe. It may be entered again from f, also
// through a callback.
func (l *Library) Exclusive(f func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if self := thread(); l.holder.Load() != self {
		defer slim.Hold(&l.turn)()
		l.holder.Store(self)
		defer l.holder.Store(0)
	}
	f()
}

// InExclusive reports whether this call comes from inside Exclusive.
func (l *Library) InExclusive() bool {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return l.holder.Load() == thread()
}

// Close drops the reference. The last user unloads the library, unless any user
// passed false: the only safe choice unless it says that it can be unloaded.
func (l *Library) Close(unload bool) error {
	if l.closed.Swap(true) {
		return nil
	}
	table.mu.Lock()
	l.users--
	l.stays = l.stays || !unload
	last := l.users == 0 && !l.stays
	if last {
		delete(table.mappings, l.handle)
	}
	table.mu.Unlock()
	if !last {
		return nil
	}

	var err error
	Guard(func() { err = release(l.handle) })
	dropUnmappedHandlers()
	if err != nil {
		return errs.Errorf("unload %s: %w", l.name, err)
	}
	return nil
}

// CUDANames lists the names of NVIDIA's libcuda on Linux, in the order to try them.
// WSL and some containers mount it where the linker does not look.
func CUDANames() []string {
	return []string{"libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1", "/usr/local/nvidia/lib64/libcuda.so.1"}
}
