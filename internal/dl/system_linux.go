package dl

import (
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	rtldNoLoad = 0x4

	saSigInfo = 0x4
	saOnStack = 0x08000000
	saRestart = 0x10000000

	lastSignal = 64

	searchRemedy = "remove the empty and relative entries from LD_LIBRARY_PATH"
)

// searchPath reads the real environment, because the dynamic linker does.
func searchPath() []string {
	path := os.Getenv("LD_LIBRARY_PATH")
	if path == "" {
		return nil
	}
	return strings.Split(strings.ReplaceAll(path, ";", ":"), ":")
}

func thread() uintptr { return uintptr(unix.Gettid()) }

// An action is the kernel's struct sigaction.
type action struct {
	handler, flags, restorer uintptr
	mask                     uint64
}

// sigaction installs next, unless it is nil, and returns what was there.
//
//go:noinline
func sigaction(sig int, next *action) (old action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&old)), unsafe.Sizeof(old.mask), 0, 0)
	return old
}
