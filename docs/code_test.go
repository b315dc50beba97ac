package docs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// run runs a line that needs no shell, though it may start with NAME=value words.
func run(t *testing.T, dir, line string) (string, error) {
	t.Helper()
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	words := strings.Fields(line)
	env := append(os.Environ(), "GOWORK=off", "GOSUMDB=off", "GOFLAGS=-ldflags=-s", "GANTRY_DEVICE=host", "GANTRY_LAYERS=")
	for strings.Contains(words[0], "=") {
		env, words = append(env, words[0]), words[1:]
	}
	for i := range words {
		words[i] = strings.Replace(words[i], "/path/to/gantry", root, 1)
	}
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Dir, cmd.Env = dir, env
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestTutorialRunsAndAllTheGoInTheManualCompiles(t *testing.T) {
	if testing.Short() {
		t.Skip("builds programs, which -race would not reach")
	}
	testenv.Program(t, testenv.Go, "go")
	dir := t.TempDir()
	followTutorial(t, dir)
	compileBlocks(t, dir) // in the tutorial's module
}

// offline matches the failure of a go command that had to fetch something. Tidying reads
// more modules than building does.
var offline = regexp.MustCompile(`go: downloading|module lookup disabled|dial tcp`)

// followTutorial saves each go block under the name before it, and runs each
// command. A command must succeed or, if the page shows its output, print that.
func followTutorial(t *testing.T, dir string) {
	for _, b := range readPage(t, "tutorial.md").blocks {
		if b.language == "go" {
			name := regexp.MustCompile("`(\\w+\\.go)`:$").FindStringSubmatch(b.before)
			if name == nil {
				t.Fatalf("tutorial.md:%d: no file is named before the block", b.line)
			}
			writeFile(t, filepath.Join(dir, name[1]), b.text)
			continue
		}
		for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(b.text, -1)[1:] {
			line, want, _ := strings.Cut(step, "\n")
			got, err := run(t, dir, line)
			if err != nil && line == "go mod tidy" && offline.MatchString(got) {
				testenv.Missing(t, testenv.Modules, got)
			}
			if want == "" && err != nil || want != "" && got != want {
				t.Fatalf("tutorial.md:%d: %s gives %v and\n%s", b.line, line, err, got)
			}
		}
	}
	trace, err := os.ReadFile(filepath.Join(dir, "trace.json"))
	if n := strings.Count(string(trace), `"name":"drop","cat":"kernel"`); n != 2 {
		t.Errorf("the trace has %d kernels, want 2; the error is %v", n, err)
	}
}

func compileBlocks(t *testing.T, dir string) {
	for i, p := range allPages(t) {
		for _, b := range p.blocks {
			if b.language == "go" && filepath.Base(p.path) != "tutorial.md" {
				b.write(t, filepath.Join(dir, "blocks", fmt.Sprintf("b%d_%d", i, b.line)), filepath.Base(p.path))
			}
		}
	}
	planted := block{text: "unused := 1\n\nerr = s.Missing()\n", line: 1}
	planted.write(t, filepath.Join(dir, "blocks", "planted"), "planted.md")

	if out, err := run(t, dir, "go tool gantry gen ./blocks/..."); err != nil {
		t.Fatalf("gantry gen: %v\n%s", err, out)
	}
	if testenv.Sampled() {
		stopAtTypeCheck(t, filepath.Join(dir, "blocks"))
	}
	// The build fails by design. A fragment may leave its variables unused.
	out, _ := run(t, dir, "go build -gcflags=-e ./blocks/...")
	found := regexp.MustCompile(`(?m)^#.*\n|^.*declared and not used.*\n`).ReplaceAllString(out, "")
	mistake := regexp.MustCompile(`(?m)^.*planted.md:3.*s.Missing undefined.*\n`)
	if !mistake.MatchString(found) || mistake.ReplaceAllString(found, "") != "" {
		t.Errorf("want only the error that was planted; got\n%s", found)
	}
}

// stopAtTypeCheck gives each block an unused variable. The compiler then checks its
// types and makes no code, which would take most of the time.
func stopAtTypeCheck(t *testing.T, blocks string) {
	paths, _ := filepath.Glob(filepath.Join(blocks, "*", "fragment.go"))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		writeFile(t, path, string(text)+"\nfunc _() { unused := 0 }\n")
	}
}
