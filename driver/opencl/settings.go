package opencl

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gantry-go/gantry/internal/discovery"
	"github.com/gantry-go/gantry/internal/privilege"
	"github.com/gantry-go/gantry/internal/slim"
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
	log *slog.Logger
	system
}

// lookup finds nothing in a set-uid program, whose caller must not choose code.
func (s *settings) lookup(name string) (string, bool) {
	if s.privileged {
		return "", false
	}
	return s.env(name)
}

func (s *settings) get(name string) string {
	value, _ := s.lookup(name)
	return strings.TrimSpace(value)
}

func (s *settings) on(name string) bool {
	return !slim.Contains([]string{"", "0", "f", "false", "no", "off"}, strings.ToLower(s.get(name)))
}

// list splits a variable as PATH is split, and drops the empty entries.
func (s *settings) list(name string) []string {
	return slim.DeleteFunc(filepath.SplitList(s.get(name)), func(entry string) bool { return entry == "" })
}

func (s *settings) mayUnload() bool {
	return !s.on("OCL_ICD_DISABLE_DYNAMIC_LIBRARY_UNLOADING") && !s.on("OCL_ICD_FORCE_LEGACY_TERMINATION")
}

// announce comes before a step that runs a vendor's code, which may never return.
func (s *settings) announce(step discovery.Step, lib *library) {
	discovery.Announce(s.log, step, lib.Name)
	s.trace(lib, string(step))
}

func (s *settings) trace(lib *library, text string) {
	if s.on("OCL_ICD_ENABLE_TRACE") {
		fmt.Fprintf(s.stderr, "gantry: opencl: %s (from %s): %s\n", lib.Name, lib.origin(), text)
	}
}
