package dl

import (
	"path/filepath"

	"golang.org/x/sys/windows"

	"github.com/gantry-go/gantry/internal/errs"
)

func open(name string) (uintptr, error) {
	flags := uintptr(windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	if filepath.IsAbs(name) {
		flags |= windows.LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR // what it needs may lie beside it
	}
	h, err := windows.LoadLibraryEx(name, 0, flags)
	if err != nil {
		return 0, errs.Errorf("%s: %w", name, err)
	}
	return uintptr(h), nil
}

func lookup(handle uintptr, name string) uintptr {
	addr, _ := windows.GetProcAddress(windows.Handle(handle), name)
	return addr
}

func release(handle uintptr) error { return windows.FreeLibrary(windows.Handle(handle)) }

// resident returns the handle of a library that is loaded already, or zero.
func resident(name string) uintptr {
	var h windows.Handle
	if wide, err := windows.UTF16PtrFromString(name); err == nil {
		_ = windows.GetModuleHandleEx(windows.GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, wide, &h)
	}
	return uintptr(h)
}

// checkSearch has nothing to refuse: open's flags leave out the working directory.
func checkSearch(string) error { return nil }

func thread() uintptr { return uintptr(windows.GetCurrentThreadId()) }

// threadStack is what the program's header asks for, and Go's linker writes 2 MiB there.
func threadStack() int { return 2 << 20 }

// Guard runs f. Windows has no signal handlers to restore.
func Guard(f func()) { f() }

func dropUnmappedHandlers() {}
