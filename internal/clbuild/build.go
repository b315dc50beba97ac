// Package clbuild compiles the C of the folder c: the loader that package libopencl
// offers, and the layer of gantry exec. Package libopencl tests and generates it.
package clbuild

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/internal/cache"
)

// The names of the files that are built.
const (
	Loader = "libOpenCL.so.1"    // the drop-in loader
	Layer  = "libgantry-exec.so" // the layer of gantry exec
)

//go:embed c
var sources embed.FS

// Options says how to build. The zero Options compiles with cc.
type Options struct {
	CC    string // the compiler, with any flags, as in the variable CC
	Cache bool   // reuse an earlier build, from the folder that GANTRY_CACHE names

	// Carried is a folder with an earlier build, which is copied if CC is empty and there is
	// no cc. A compiler comes first, because that build may need a newer glibc than the machine has.
	Carried string
}

// BuildLoader puts the loader into dir, with the link libOpenCL.so.
func BuildLoader(ctx context.Context, dir string, o Options) error {
	if err := build(ctx, dir, Loader, o); err != nil {
		return err
	}
	return Replace(dir, "libOpenCL.so", func(path string) error { return os.Symlink(Loader, path) })
}

// BuildLayer puts the layer of gantry exec into dir. It reports only to a
// gantry exec of the same release.
func BuildLayer(ctx context.Context, dir string, o Options) error {
	return build(ctx, dir, Layer, o)
}

func build(ctx context.Context, dir, name string, o Options) error {
	if runtime.GOOS != "linux" {
		return fmt.Errorf("%s is for Linux, and this is %s: %w", Loader, runtime.GOOS, errors.ErrUnsupported)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	cc := strings.Fields(cmp.Or(strings.TrimSpace(o.CC), "cc"))
	args := slices.Concat(cc[1:], arguments(name))
	if !strings.Contains(o.CC, " -O") {
		args = append(args, "-O2")
	}

	var store *cache.Cache
	if o.Cache {
		store, _ = cache.Open(os.LookupEnv) // without one, it only takes longer
	}
	key := cacheKey(cc[0], args)
	library, ok := store.Get(key)
	if !ok {
		var err error
		if library, err = compile(ctx, cc[0], args, name); err == nil {
			_ = store.Put(key, library)
		} else if errors.As(err, new(*exec.Error)) && o.CC == "" && o.Carried != "" { // there is no compiler
			library, err = os.ReadFile(filepath.Join(o.Carried, name))
		}
		if err != nil {
			return err
		}
	}
	return Replace(dir, name, func(path string) error { return os.WriteFile(path, library, 0o777) })
}

// arguments returns what compiles the named library, inside the folder of sources.
func arguments(name string) []string {
	args := []string{"-std=c11", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-fPIC", "-fvisibility=hidden", "-pthread",
		"-shared", "-Wl,-Bsymbolic-functions,-z,relro,-z,now,-soname," + name, "-o", name}
	files, _ := fs.Glob(sources, "c/*.c")
	for _, file := range files {
		if strings.HasPrefix(file, "c/watch") == (name == Layer) {
			args = append(args, filepath.Base(file))
		}
	}
	if name == Layer { // it keeps its connection from one load of the loader to the next
		return append(args, "-Wl,-z,nodelete")
	}
	return append(args, "-Wl,--version-script=exports.gen.map", "-ldl")
}

func cacheKey(cc string, args []string) cache.Key {
	system, _ := os.ReadFile("/etc/os-release") // a home folder may be shared between systems
	parts := append([]string{runtime.GOARCH, string(system), cc}, args...)
	files, _ := fs.Glob(sources, "c/*")
	for _, file := range files {
		text, _ := sources.ReadFile(file)
		parts = append(parts, string(text))
	}
	return cache.NewKey(parts...)
}

func compile(ctx context.Context, cc string, args []string, name string) ([]byte, error) {
	path, err := exec.LookPath(cc)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, fmt.Errorf("building %s needs a C compiler: %w; install gcc or clang, or name one in CC", name, err)
	}
	work, err := os.MkdirTemp("", "gantry-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	if err := os.CopyFS(work, sources); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = filepath.Join(work, "c")
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s could not build %s: %w\n%s", cc, name, err, strings.TrimSpace(string(out)))
	}
	return os.ReadFile(filepath.Join(cmd.Dir, name))
}

// Replace renames a new file into place: writing into a library crashes whoever has it mapped.
func Replace(dir, name string, write func(path string) error) error {
	work, err := os.MkdirTemp(dir, ".gantry-")
	if err != nil {
		return fmt.Errorf("cannot write into %s: %w", dir, errors.Unwrap(err))
	}
	defer os.RemoveAll(work)
	if err := write(filepath.Join(work, name)); err != nil {
		return err
	}
	return os.Rename(filepath.Join(work, name), filepath.Join(dir, name))
}
