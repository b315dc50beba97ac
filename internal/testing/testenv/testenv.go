// Package testenv finds the drivers and tools that tests need. A test that
// lacks one skips, unless GANTRY_TEST_REQUIRE lists it.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// Tools returns a path below the folder that .ci/install fills.
func Tools(elem ...string) string {
	dir := os.Getenv("GANTRY_TEST_TOOLS")
	if dir == "" {
		home, _ := os.UserHomeDir()
		dir = filepath.Join(home, ".cache", "gantry-test-tools")
	}
	return filepath.Join(append([]string{dir}, elem...)...)
}

// File returns the first file that matches one of the glob patterns.
func File(t testing.TB, n Need, patterns ...string) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		Missing(t, n, "the tests know its place only on Linux")
	}
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern)
		if i := slices.IndexFunc(found, native); i >= 0 {
			if n == PoCL {
				PoCLsLinker(t)
			}
			return found[i]
		}
	}
	Missing(t, n, "nothing matches "+strings.Join(patterns, " or "))
	return ""
}

// PoCLsLinker ends a test that lacks ld. On Linux, PoCL aborts the process when it cannot link a kernel.
func PoCLsLinker(t testing.TB) {
	t.Helper()
	if _, err := exec.LookPath("ld"); err != nil && runtime.GOOS == "linux" {
		Missing(t, PoCL, "no ld on PATH")
	}
}

// native reports whether a path is outside the folders of other architectures.
func native(path string) bool {
	own := map[string]string{"amd64": "/x86_64-linux-gnu/", "arm64": "/aarch64-linux-gnu/"}[runtime.GOARCH]
	return !strings.Contains(path, "-linux-gnu/") || strings.Contains(path, own)
}

// Program returns the path of the first of the named programs that is in the
// tools folder or on PATH.
func Program(t testing.TB, n Need, names ...string) string {
	t.Helper()
	for _, name := range names {
		for _, try := range []string{Tools("cuda", "bin", name), Tools("pocl", "bin", name), name} {
			if path, err := exec.LookPath(try); err == nil {
				return path
			}
		}
	}
	Missing(t, n, "no "+strings.Join(names, " or ")+" on PATH")
	return ""
}

// Run runs a program and returns what it printed, or fails the test.
func Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return string(out)
}

// Settings returns a lookup function that knows only the NAME=value pairs.
func Settings(pairs ...string) func(string) (string, bool) {
	return func(name string) (value string, found bool) {
		for _, pair := range pairs {
			if v, ok := strings.CutPrefix(pair, name+"="); ok {
				value, found = v, true
			}
		}
		return value, found
	}
}
