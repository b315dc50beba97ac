//go:build linux || darwin

package dl

import (
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"github.com/gantry-go/gantry/internal/slim"
)

const (
	sigDefault = 0
	sigIgnore  = 1
)

// handlers remembers the program's signal handlers while any guard is open.
var handlers struct {
	mu     sync.Mutex // guards the rest; never held while a guarded function runs
	guards int
	saved  [lastSignal + 1]disposition
	kept   [lastSignal + 1]keptHandler
}

// A keptHandler is a library's, which a guard has let stay.
type keptHandler struct {
	handler  uintptr
	replaced action
}

type disposition struct {
	action
	ignored bool // what os/signal said then
}

// Guard runs f, which calls C, and then undoes what the C code did to the signal
// handlers: LLVM takes most of them, after which a nil dereference kills the
// process. Changes made through os/signal meanwhile are kept.
//
// Two new handlers stay. Kernels on the CPU need one for SIGFPE to survive a
// division by zero, and Go does not. Intel's GPU runtime needs its own for SIGSEGV
// to bring shared memory to the host, and passes other faults on to Go.
//
// Guards may nest and overlap. One costs about 130 system calls.
func Guard(f func()) {
	enterGuard()
	defer leaveGuard()
	f()
}

func enterGuard() {
	defer slim.Hold(&handlers.mu)()
	// A later guard must not save what an earlier one's library has installed.
	if handlers.guards++; handlers.guards > 1 {
		return
	}
	for sig := 1; sig <= lastSignal; sig++ {
		handlers.saved[sig] = observe(sig)
	}
}

func leaveGuard() {
	pager := newPager()
	defer slim.Hold(&handlers.mu)()
	handlers.guards--
	if bus := int(syscall.SIGBUS); pager != 0 && sigaction(bus, nil) != handlers.saved[bus].action {
		pager = 0 // LLVM has been here too, so the pager may pass faults on to that
	}
	for sig := 1; sig <= lastSignal; sig++ {
		saved := &handlers.saved[sig]
		switch now := observe(sig); {
		case now.action == saved.action, now.setByGo(), reserved(sig):
			*saved = now
		case now.handler > sigIgnore && (sig == int(syscall.SIGFPE) || sig == int(syscall.SIGSEGV) && now.handler == pager):
			kept := &handlers.kept[sig]
			if saved.handler != kept.handler {
				kept.replaced = saved.action
			}
			kept.handler = now.handler
			now.flags |= saOnStack // or it would run on a goroutine's small stack
			now.mask |= saved.mask // Go's handler counts on other signals being blocked
			sigaction(sig, &now.action)
			*saved = now
		default:
			if now.ignored != saved.ignored {
				*saved = disposition{goAction(now.ignored), now.ignored}
			}
			// The exchange shows whether os/signal got in since the look above.
			if old := sigaction(sig, &saved.action); old.setByGo() {
				sigaction(sig, &old)
				*saved = observe(sig)
			}
		}
	}
}

// newPager returns the handler of SIGSEGV if Intel's GPU runtime has installed it
// since the last guard, and otherwise zero.
func newPager() uintptr {
	const sig = int(syscall.SIGSEGV)
	handlers.mu.Lock()
	now, saved := sigaction(sig, nil).handler, handlers.saved[sig].handler
	handlers.mu.Unlock()
	if now == saved {
		return 0
	}
	name := filepath.Base(owner(now)) // takes the linker's lock, so not under ours
	if strings.HasPrefix(name, "libigdrcl") || strings.HasPrefix(name, "libze_intel_gpu") {
		return now
	}
	return 0
}

func observe(sig int) disposition {
	return disposition{sigaction(sig, nil), signal.Ignored(syscall.Signal(sig))}
}

// reserved reports whether the C library uses sig for its threads. It installs
// those handlers late, and they must stay.
func reserved(sig int) bool { return sig >= 32 && sig <= 34 }

// setByGo reports whether Go's runtime installed a. It always passes these three
// flags, even to ignore a signal.
func (a action) setByGo() bool {
	const flags = saSigInfo | saOnStack | saRestart
	return a.flags&flags == flags && (a.handler <= sigIgnore || runtime.FuncForPC(a.handler) != nil)
}

// goAction rebuilds what signal.Notify or signal.Ignore installed, for when a
// library has overwritten it unseen.
func goAction(ignore bool) action {
	a := handlers.saved[syscall.SIGURG].action // Go keeps this one, to preempt
	if ignore {
		a.handler = sigIgnore
	}
	return a
}

// dropUnmappedHandlers takes back the kept handlers whose libraries have gone.
func dropUnmappedHandlers() {
	handlers.mu.Lock()
	all := handlers.kept
	handlers.mu.Unlock()
	for sig, kept := range all {
		if kept.handler == sigDefault || owner(kept.handler) != "" { // not under our lock either
			continue
		}
		handlers.mu.Lock()
		if sigaction(sig, nil).handler == kept.handler {
			sigaction(sig, &kept.replaced)
			handlers.saved[sig], handlers.kept[sig] = observe(sig), keptHandler{}
		}
		handlers.mu.Unlock()
	}
}
