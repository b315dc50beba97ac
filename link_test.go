package gantry_test

import (
	"debug/elf"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func raceEnabled() bool {
	info, _ := debug.ReadBuildInfo()
	return info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// linked lists what a package brings in, with the module's own packages named by
// their folders. Of the standard library it lists only what would make every program
// much larger, and is not needed.
func linked(t *testing.T, dir, tags string) (packages []string) {
	t.Helper()
	const format = `{{if or (not .Standard) (eq .ImportPath "go/types" "go/parser" "regexp" "math/big")}}{{.ImportPath}}{{end}}`
	for name := range strings.FieldsSeq(testenv.Run(t, testenv.Program(t, testenv.Go, "go"), "list", "-deps", "-tags", tags, "-f", format, "./"+dir)) {
		if rest, own := strings.CutPrefix(name, modulePath); own {
			name = path.Clean("." + rest)
		}
		packages = append(packages, name)
	}
	return packages
}

// A program lowers its kernels itself, so it may link all of the compiler but the front end.
func TestAProgramLinksOnlyPuregoAndSys(t *testing.T) {
	const own = ". kernel devimage driver/... layer/... internal/... golang.org/x/sys/... "
	for _, rule := range []struct{ dir, tags, allowed, forbidden string }{
		{".", "", own + puregoPath + "/...", ""},
		{"collective", "", "collective " + own + puregoPath + "/...", ""},
		{".", "gantry_hostonly", own, "internal/dl"},
	} {
		packages := linked(t, rule.dir, rule.tags)
		if !slices.Contains(packages, "driver/host") {
			t.Errorf("with the tags %q, %s links only %q", rule.tags, rule.dir, packages)
		}
		for _, name := range packages {
			if !oneOf(rule.allowed, name) || oneOf(rule.forbidden+" "+frontEnd, name) {
				t.Errorf("with the tags %q, %q links %s", rule.tags, rule.dir, name)
			}
		}
	}
}

func TestASmallProgramStaysSmall(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the limit is for linux/amd64")
	}
	testenv.OnlyInFull(t, "it compiles Gantry again")
	const firstRelease, allowed = 7_525_000, 3_000_000 // bytes, with Go 1.26
	t.Setenv("CGO_ENABLED", "0")
	program := filepath.Join(t.TempDir(), "saxpy")
	testenv.Run(t, testenv.Program(t, testenv.Go, "go"), "build", "-o", program, "./examples/saxpy")
	if growth := made[os.FileInfo](t)(os.Stat(program)).Size() - firstRelease; growth > allowed {
		t.Errorf("examples/saxpy has grown by %d bytes since the first release, and may grow by %d", growth, allowed)
	}
}

func TestAHostOnlyProgramIsStatic(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	testenv.OnlyInFull(t, "it compiles Gantry again")
	program := filepath.Join(t.TempDir(), "minimal")
	testenv.Run(t, testenv.Program(t, testenv.Go, "go"), "build", "-tags", "gantry_hostonly", "-o", program, "./testdata/minimal")
	equal(t, "its drivers", testenv.Run(t, program), "host <nil>\n")

	file := made[*elf.File](t)(elf.Open(program))
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC }) {
		t.Error("the program needs the dynamic linker")
	}
}
