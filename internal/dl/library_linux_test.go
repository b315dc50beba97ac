package dl_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func open(t *testing.T, name string) *dl.Library {
	t.Helper()
	lib, err := dl.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	return lib
}

func shut(t *testing.T, lib *dl.Library, unload bool) {
	t.Helper()
	if err := lib.Close(unload); err != nil {
		t.Error(err)
	}
}

func mapped(t *testing.T, path string) bool {
	t.Helper()
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Contains(string(maps), path)
}

func counter(t *testing.T, flags ...string) string {
	return testenv.SharedLibrary(t, "libcounter.so", `static int n; int next(void) { return ++n; }`, flags...)
}

func TestTheLastUserUnloadsUnlessAnyCouldNot(t *testing.T) {
	path := counter(t)
	for _, firstUnloads := range []bool{true, false} {
		a, b := open(t, path), open(t, path)
		a.Func("next").Call()
		shut(t, a, firstUnloads)
		shut(t, a, true) // a second Close takes nobody else's reference
		if n := int32(b.Func("next").Call()); n != 2 || !a.Same(b) || a.Func("next") != 0 {
			t.Fatalf("the users do not share a fresh library: it counted to %d", n)
		}
		shut(t, b, true)
		if mapped(t, path) == firstUnloads {
			t.Fatalf("mapped is %v", firstUnloads)
		}
	}
	shut(t, open(t, path), true)
	if !mapped(t, path) {
		t.Error("a later user unloaded a library that has to stay")
	}
}

func TestUsersComeAndGoAtOnce(t *testing.T) {
	path := counter(t)
	var all sync.WaitGroup
	for g := range 8 {
		all.Go(func() {
			missing := "/no/such/lib" + strconv.Itoa(g) + ".so"
			for range 200 {
				if _, err := dl.Open(missing); err == nil || !strings.Contains(err.Error(), missing) {
					t.Errorf("opening %s gave %v", missing, err)
				}
				lib, err := dl.Open(path)
				if err != nil {
					t.Error(err)
					return
				}
				lib.Exclusive(func() { lib.Func("next").Call() })
				shut(t, lib, true)
			}
		})
	}
	all.Wait()
	if mapped(t, path) {
		t.Error("the library is still mapped")
	}
}

func TestNothingLoadsFromTheWorkingDirectory(t *testing.T) {
	path := counter(t)
	t.Chdir(filepath.Dir(path))
	refused := func(name, cause string) {
		t.Helper()
		if _, err := dl.Open(name); err == nil || !strings.Contains(err.Error(), cause) || mapped(t, path) {
			t.Errorf("opening %q gave %v, want %q", name, err, cause)
		}
	}
	refused("", "empty")
	refused(path+"\x00x", "NUL")
	refused("./libcounter.so", "working directory")
	for _, search := range []string{"/usr/lib:", ":/usr/lib", ".", "/usr/lib;"} {
		t.Setenv("LD_LIBRARY_PATH", search)
		refused("libcounter.so", "working directory")
		shut(t, open(t, "libm.so.6"), true)
	}
}

func TestALibraryAnswersToItsSoname(t *testing.T) {
	lib := open(t, counter(t, "-Wl,-soname,libalias.so.7"))
	defer shut(t, lib, true)
	if !lib.AnswersTo("libalias.so.7") || lib.AnswersTo("libc.so.6") || lib.AnswersTo("libnone.so") {
		t.Error("it answers to the wrong names")
	}
}

func TestConstructorsAndDestructorsMayCallBack(t *testing.T) {
	inner, calls := counter(t), 0
	callback := dl.NewCallback(func() { shut(t, open(t, inner), true); calls++ })
	defer callback.Close()
	call := "((void (*)(void *))" + strconv.FormatUint(uint64(callback.Func()), 10) + "ul)((void *)" + strconv.FormatUint(uint64(callback.Data()), 10) + "ul);"
	shut(t, open(t, testenv.SharedLibrary(t, "libouter.so",
		"__attribute__((constructor)) static void in(void) {"+call+"}\n__attribute__((destructor)) static void out(void) {"+call+"}")), true)
	if calls != 2 {
		t.Errorf("%d calls, want 2", calls)
	}
}

func TestExclusiveExcludesOthersButNotItself(t *testing.T) {
	path, n := counter(t), 0
	var all sync.WaitGroup
	for range 8 {
		lib := open(t, path)
		defer shut(t, lib, true)
		all.Go(func() {
			for range 50 {
				lib.Exclusive(func() {
					seen := n
					lib.Exclusive(runtime.Gosched)
					n = seen + 1
				})
			}
		})
	}
	all.Wait()
	if n != 400 {
		t.Errorf("counted to %d", n)
	}
}

func TestCallbacksShareOneSlot(t *testing.T) {
	calls := 0
	for range 3000 { // more than there are slots
		callback := dl.NewCallback(func() { calls++ })
		callback.Func().Call(callback.Data())
		callback.Close()
		callback.Func().Call(callback.Data())
	}
	if calls != 3000 {
		t.Errorf("%d calls, want 3000", calls)
	}
}

func TestStringsCrossToCAndBack(t *testing.T) {
	libc := open(t, "libc.so.6")
	defer shut(t, libc, true)
	for _, s := range []string{"", "héllo"} {
		addr := libc.Func("strdup").Call(uintptr(unsafe.Pointer(dl.CString(s))))
		if dl.GoString(addr) != s || dl.Text(dl.Bytes(addr, len(s)+1)) != s || dl.Text([]byte(s)) != s {
			t.Errorf("%q came back as %q", s, dl.GoString(addr))
		}
		libc.Func("free").Call(addr)
	}
	if dl.GoString(0) != "" {
		t.Error("a null pointer is not empty")
	}
}

func TestWhatACallLoadsIsKept(t *testing.T) {
	vendor := counter(t)
	loader := open(t, testenv.SharedLibrary(t, "libloader.so", `#include <dlfcn.h>
static void *vendor;
void start(const char *path) { vendor = dlopen(path, RTLD_NOW); }
void stop(void) { dlclose(vendor); }`))
	unloadable, path := counter(t), append([]byte(vendor), 0)
	err := dl.Keeping(func() error {
		loader.Func("start").Call(uintptr(unsafe.Pointer(&path[0])))
		lib := open(t, unloadable)
		t.Cleanup(func() {
			if shut(t, lib, true); mapped(t, unloadable) {
				t.Error("a library that has a user of its own was kept")
			}
		})
		return os.ErrInvalid
	})
	loader.Func("stop").Call()
	if shut(t, loader, true); !errors.Is(err, os.ErrInvalid) || !mapped(t, vendor) {
		t.Errorf("the call returned %v, and its library is mapped: %v", err, mapped(t, vendor))
	}
}
