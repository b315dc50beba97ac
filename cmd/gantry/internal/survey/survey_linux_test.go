//go:build !gantry_hostonly

package survey

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/discovery"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/fakeicd"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func TestMain(m *testing.M) {
	if !slices.Contains(os.Args, ChildCommand) {
		m.Run()
	} else if err := Child(); err != nil {
		panic(err)
	}
}

// machine makes these the only vendors, after one that works.
func machine(t *testing.T, vendors ...string) {
	t.Helper()
	t.Setenv("OCL_ICD_VENDORS", strings.Join(append([]string{fakeicd.New(t, fakeicd.Config{}).Path}, vendors...), ":"))
	t.Setenv("OCL_ICD_FILENAMES", "")
	for _, driver := range []string{"CUDA", "HIP", "LEVELZERO", "VULKAN"} {
		t.Setenv("GANTRY_"+driver+"_LIBRARY", "/absent.so")
	}
}

// vendor returns a library that runs the statements as it loads, or as it starts.
func vendor(t *testing.T, step discovery.Step, statements string) string {
	t.Helper()
	heading := map[discovery.Step]string{
		discovery.Loading:  "__attribute__((constructor)) void load(void)",
		discovery.Starting: "void clIcdGetPlatformIDsKHR(void)",
	}[step]
	return testenv.SharedLibrary(t, "libbroken.so", fmt.Sprintf("#include <signal.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n%s { %s }", heading, statements))
}

func wantSurvivors(t *testing.T, r Result, errors ...string) {
	t.Helper()
	if !slices.EqualFunc(r.Devices, []string{"opencl:0", "host"}, func(d gantry.DeviceInfo, want string) bool { return d.Selector == want }) {
		t.Errorf("the devices are %+v", r.Devices)
	}
	for _, want := range errors {
		if !slices.ContainsFunc(r.Drivers, func(s Status) bool { return strings.Contains(s.Error, want) }) {
			t.Errorf("no %q in %+v", want, r.Drivers)
		}
	}
}

func TestAChildFindsWhatThisProcessWould(t *testing.T) {
	machine(t)
	if apart, here := expect.Value(Apart(t.Output()))(t), expect.Value(Here())(t); !reflect.DeepEqual(apart, here) {
		t.Errorf("got  %+v\nwant %+v", apart, here)
	}
	t.Setenv("GANTRY_LAYERS", "unheard-of")
	_, err := Apart(t.Output())
	expect.Names(t, err, "unheard-of")
}

func TestEachVendorThatEndsTheProcessIsNamedAndTheRestAreListed(t *testing.T) {
	aborts := vendor(t, discovery.Starting, `fputs("last words", stderr); abort();`)
	exits := vendor(t, discovery.Loading, `puts("goodbye"); exit(0);`)
	killed := vendor(t, discovery.Starting, "raise(SIGKILL);")
	cuda, levelZero := vendor(t, discovery.Loading, "*(volatile int *)0 = 0;"), vendor(t, discovery.Loading, "_exit(3);")
	unloadable := fakeicd.New(t, fakeicd.Config{Name: "unloadable", Traits: fakeicd.Unloadable}).Path
	late := testenv.SharedLibrary(t, "libwrapper.so", "__attribute__((destructor)) void unload(void) { __builtin_abort(); }", "-Wl,--no-as-needed", unloadable)
	machine(t, aborts, exits, killed, late, "/unwanted.so")
	t.Setenv("GANTRY_CUDA_LIBRARY", cuda)
	t.Setenv("GANTRY_LEVELZERO_LIBRARY", levelZero)
	t.Setenv(discovery.SkipSetting, "/unwanted.so")

	var stderr strings.Builder
	wantSurvivors(t, expect.Value(Apart(&stderr))(t),
		"crashed (SIGABRT: abort) while starting "+aborts, "GANTRY_SKIP_LIBRARIES="+aborts,
		"crashed (SIGABRT: abort) while unloading "+late,
		"ended (exit status 0) while loading "+exits,
		"ended (signal: killed) while starting "+killed,
		"crashed (SIGSEGV: segmentation violation) while loading "+cuda,
		"ended (exit status 3) while loading "+levelZero,
		"GANTRY_SKIP_LIBRARIES names /unwanted.so")
	if got := stderr.String(); got != "goodbye\nlast words" {
		t.Errorf("got %q, want only what the vendors printed", got)
	}
}

func TestALoaderThatCrashesIsNamed(t *testing.T) {
	machine(t)
	loader := vendor(t, discovery.Loading, "abort();")
	t.Setenv("GANTRY_OPENCL_LOADER", loader)
	if r := expect.Value(Apart(t.Output()))(t); len(r.Devices) != 1 || !strings.Contains(fmt.Sprint(r.Drivers), "while loading "+loader) {
		t.Errorf("got %+v", r)
	}
}

func TestACulpritThatCannotBeLeftOutIsTheError(t *testing.T) {
	machine(t)
	link := t.TempDir() + "/a:b.so"
	expect.OK(t, os.Symlink(vendor(t, discovery.Loading, "abort();"), link))
	t.Setenv("GANTRY_CUDA_LIBRARY", link)
	_, err := Apart(t.Output())
	expect.Names(t, err, "crashed (SIGABRT: abort) while loading "+link)
}

// A clock runs out for one library: first the time to a notice, and once that is
// written, the rest.
type clock struct {
	library  string
	deadline chan time.Time
	notice   strings.Builder
}

func (c *clock) after(library string, d time.Duration) <-chan time.Time {
	switch {
	case library != c.library:
		return nil
	case d == noticeAfter:
		return time.After(0)
	}
	return c.deadline
}

func (c *clock) Write(text []byte) (int, error) {
	if len(text) > 0 {
		close(c.deadline)
	}
	return c.notice.Write(text)
}

func TestAVendorThatHangsIsNamedAndThenLeftOut(t *testing.T) {
	c := &clock{library: vendor(t, discovery.Loading, "for (;;) pause();"), deadline: make(chan time.Time)}
	machine(t, c.library)
	wantSurvivors(t, expect.Value(parent{c, c.after}.survey())(t), "hung for 2 minutes while loading "+c.library)
	if got := c.notice.String(); got != "gantry: still loading "+c.library+"\n" {
		t.Errorf("the notice is %q", got)
	}
}
