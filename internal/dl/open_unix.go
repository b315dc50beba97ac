//go:build linux || darwin

package dl

import (
	"os"
	"path/filepath"
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/gantry-go/gantry/internal/errs"
)

// dlerror's text belongs to a thread, and purego fetches it with a second call,
// so each function that may read it stays on its thread.

func open(name string) (uintptr, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func lookup(handle uintptr, name string) uintptr {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	addr, _ := purego.Dlsym(handle, name)
	return addr
}

func release(handle uintptr) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlclose(handle)
}

// resident returns the handle of a library that is loaded already, or zero.
func resident(name string) uintptr {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	h, err := purego.Dlopen(name, purego.RTLD_LAZY|purego.RTLD_LOCAL|rtldNoLoad)
	if err == nil {
		_ = release(h)
	}
	return h
}

// libc returns a function of the C library.
func libc(name string) Func { return Func(lookup(purego.RTLD_DEFAULT, name)) }

// owner returns the path of the loaded library that holds the address, or "".
func owner(addr uintptr) string {
	var info [4]uintptr // Dl_info
	if int32(libc("dladdr").Call(addr, uintptr(unsafe.Pointer(&info)))) == 0 {
		return ""
	}
	return GoString(info[0])
}

// checkSearch refuses a bare name that the dynamic linker would find through
// the working directory. An empty entry in its path, which "dir:$PATH" leaves
// when the variable was unset, means just that.
func checkSearch(name string) error {
	for _, dir := range searchPath() {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err != nil {
			continue
		}
		if filepath.IsAbs(path) {
			break
		}
		return errs.Errorf("%s would be loaded from the working directory (as %s); %s", name, path, searchRemedy)
	}
	return nil
}

func threadStack() (size int) {
	var attr [16]uintptr // more than any pthread_attr_t
	libc("pthread_attr_init").Call(uintptr(unsafe.Pointer(&attr)))
	libc("pthread_attr_getstacksize").Call(uintptr(unsafe.Pointer(&attr)), uintptr(unsafe.Pointer(&size)))
	libc("pthread_attr_destroy").Call(uintptr(unsafe.Pointer(&attr)))
	return size
}
