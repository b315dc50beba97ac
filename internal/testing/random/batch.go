package main

import (
	"context"
	"errors"
	"fmt"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/gen"
)

const (
	defaultSize = 24
	perPackage  = 40

	parent = "github.com/gantry-go/gantry"
	module = parent + "/randomkernels" // below Gantry, so that it may import internal packages
)

// A batch is a module of kernels with consecutive seeds.
type batch struct {
	dir         string
	seed        uint64
	count, size int
}

// build writes the module, and builds it as a user would.
func (b batch) build(ctx context.Context, out string) error {
	out, err := filepath.Abs(out)
	if err != nil {
		return err
	}
	if err := errors.Join(b.writeModule(ctx), b.writeSource()); err != nil {
		return err
	}
	if err := gen.Run(ctx, gen.Options{Dir: b.dir, Patterns: []string{"./..."}}); err != nil {
		return err
	}
	return b.link(ctx, out)
}

// link builds the module that has been written. Go's optimiser would take most of
// the time, and adds nothing to a reference.
func (b batch) link(ctx context.Context, out string) error {
	_, err := goCommand(ctx, b.dir, "build", "-gcflags="+module+"/...=-N -l", "-ldflags=-s", "-o", out, ".")
	return err
}

func goCommand(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// writeModule starts from Gantry's own requirements, so nothing is downloaded.
func (b batch) writeModule(ctx context.Context) error {
	root, err := goCommand(ctx, "", "list", "-m", "-f", "{{.Dir}}", parent)
	if err != nil {
		return err
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(b.dir, name), data, 0o644); err != nil {
			return err
		}
	}
	_, err = goCommand(ctx, b.dir, "mod", "edit", "-module", module, "-require", parent+"@v0.0.0", "-replace", parent+"="+root)
	return err
}

func (b batch) writeSource() error {
	var imports, packages strings.Builder
	for i := 0; i < b.count; i += perPackage {
		first := b.seed + uint64(i)
		name := fmt.Sprint("from", first)
		if err := b.write(filepath.Join(name, "kernels.go"), source(name, first, min(perPackage, b.count-i), b.size)); err != nil {
			return err
		}
		fmt.Fprintf(&imports, "%q\n", module+"/"+name)
		fmt.Fprintf(&packages, "%s.Cases,\n", name)
	}
	return b.write("main.go", fmt.Sprintf("package main\nimport (\n%q\n%s)\nfunc main() {\ncompare.Main(\n%s)\n}",
		parent+"/internal/testing/random/compare", &imports, &packages))
}

func (b batch) write(name, source string) error {
	text, err := format.Source([]byte(source))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	name = filepath.Join(b.dir, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return os.WriteFile(name, text, 0o644)
}

const header = `package %s

import (
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/testing/random/compare"
	"github.com/gantry-go/gantry/internal/testing/random/parts"
	"github.com/gantry-go/gantry/kernel"
)

var _, _, _, _ = math.Pi, bits.UintSize, atomic.Bool{}, gantry.Grid{}

const groupX = compare.GroupX
`

// source returns a package of count kernels.
func source(name string, first uint64, count, size int) string {
	var decls, cases strings.Builder
	for i := range uint64(count) {
		d, c := generate(first+i, size)
		fmt.Fprintf(&decls, "\n%s\n", d)
		fmt.Fprintln(&cases, c)
	}
	return fmt.Sprintf(header+"%s\nvar Cases = []compare.Case{\n%s}\n", name, &decls, &cases)
}
