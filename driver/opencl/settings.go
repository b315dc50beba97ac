package opencl

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/internal/privilege"
)

// A system is what discovery assumes of the machine when no variable says more.
type system struct {
	folders    []string // of vendor files; none where only a loader finds vendors
	unlisted   []string // vendor libraries that often come without a vendor file
	loader     string   // the library to use where there are no folders
	layered    string   // a loader that knows layers
	privileged bool     // the program is set-uid
	stderr     io.Writer
}

func thisSystem() system {
	s := system{privileged: privilege.Raised(), stderr: os.Stderr}
	switch runtime.GOOS {
	case "windows":
		s.loader, s.layered = "OpenCL.dll", "OpenCL.dll"
	case "darwin":
		s.loader, s.layered = "/System/Library/Frameworks/OpenCL.framework/OpenCL", "libOpenCL.1.dylib"
	default:
		s.layered = "libOpenCL.so.1"
		s.folders = []string{"/etc/OpenCL/vendors", "/usr/local/etc/OpenCL/vendors", "/run/opengl-driver/etc/OpenCL/vendors"}
		s.unlisted = []string{"libnvidia-opencl.so.1"}
	}
	return s
}

type settings struct {
	env func(string) (string, bool)
	system
}

// lookup finds nothing in a set-uid program, whose caller must not choose code.
func (s settings) lookup(name string) (string, bool) {
	if s.privileged {
		return "", false
	}
	return s.env(name)
}

func (s settings) get(name string) string {
	value, _ := s.lookup(name)
	return strings.TrimSpace(value)
}

func (s settings) on(name string) bool {
	return !slices.Contains([]string{"", "0", "f", "false", "no", "off"}, strings.ToLower(s.get(name)))
}

// list splits a variable as PATH is split, and drops the empty entries.
func (s settings) list(name string) []string {
	return slices.DeleteFunc(filepath.SplitList(s.get(name)), func(entry string) bool { return entry == "" })
}

func (s settings) mayUnload() bool {
	return !s.on("OCL_ICD_DISABLE_DYNAMIC_LIBRARY_UNLOADING") && !s.on("OCL_ICD_FORCE_LEGACY_TERMINATION")
}

func (s settings) trace(lib *library) {
	if !s.on("OCL_ICD_ENABLE_TRACE") {
		return
	}
	outcome := fmt.Sprintf("loaded, with %d devices", len(lib.adapters))
	if lib.Err != nil {
		outcome = "skipped: " + lib.Err.Error()
	}
	fmt.Fprintf(s.stderr, "gantry: opencl: %s (from %s): %s\n", lib.Name, lib.origin(), outcome)
}
