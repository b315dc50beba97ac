package gen

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// A module is a user's module that requires this one.
type module struct {
	testing.TB
	dir string
}

func newModule(t testing.TB) module {
	t.Helper()
	testenv.Program(t, testenv.Go, "go")
	m := module{t, t.TempDir()}
	root, err := filepath.Abs("../../..")
	m.must(err)
	own := module{t, root}
	_, requirements, _ := strings.Cut(own.read("go.mod"), "\n")
	if !strings.Contains(requirements, gantryPath+"/cmd/gantry") {
		requirements += "\ntool " + gantryPath + "/cmd/gantry\n"
	}
	m.write("go.mod", fmt.Sprintf("module example.com/user\n%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", requirements, gantryPath, root))
	m.write("go.sum", own.read("go.sum"))
	return m
}

func (m module) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m module) write(name, text string) {
	m.Helper()
	m.must(os.MkdirAll(filepath.Dir(filepath.Join(m.dir, name)), 0o777))
	m.must(os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o666))
}

func (m module) read(name string) string {
	m.Helper()
	data, err := os.ReadFile(filepath.Join(m.dir, name))
	m.must(err)
	return string(data)
}

// generated returns every generated or temporary file, by name.
func (m module) generated() map[string]string {
	files := map[string]string{}
	for _, pattern := range []string{"*gantry_gen*", "*/*gantry_gen*"} {
		paths, _ := filepath.Glob(filepath.Join(m.dir, pattern))
		for _, path := range paths {
			name := filepath.ToSlash(shorten(path, m.dir))
			files[name] = m.read(name)
		}
	}
	return files
}

func (m module) gen(opts Options) error {
	opts.Dir = m.dir
	return Run(m.Context(), opts)
}

func (m module) goCommand(args ...string) (string, error) {
	cmd := exec.CommandContext(m.Context(), "go", args...)
	cmd.Dir = m.dir
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// vet checks the module's root package and its tests. A sample only compiles them,
// because go vet would analyse all that they import again.
func (m module) vet() (string, error) {
	if testenv.Sampled() {
		return m.goCommand("list", "-test", "-export", ".")
	}
	return m.goCommand("vet", ".")
}

func (m module) wantError(err error, parts ...string) {
	m.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			m.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func kernels(pkg string, funcs ...string) string {
	return "package " + pkg + "\n\nimport \"" + gantryPath + "/kernel\"\n\n//gantry:kernel\n" + strings.Join(funcs, "\n\n//gantry:kernel\n") + "\n"
}

const double = "func double(t kernel.Thread, x []int32) { x[t.Global().X] *= 2 }"
