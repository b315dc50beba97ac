// Package source loads Go packages for the kernel compiler.
//
// It type-checks on demand and tolerates errors, because a package calls its
// launchers before they exist, and because most packages have no kernels.
package source

import (
	"context"
	"errors"
	"fmt"
	"go/token"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// The Go files that gantry gen writes. They may be stale or damaged, so they are never read.
const (
	Generated              = "gantry_gen.go"
	GeneratedTests         = "gantry_gen_test.go"
	GeneratedExternalTests = "gantry_gen_x_test.go"
)

func isGenerated(path string) bool {
	return slices.Contains([]string{Generated, GeneratedTests, GeneratedExternalTests}, filepath.Base(path))
}

// A Set is some packages and all that they import.
type Set struct {
	Fset *token.FileSet

	// Roots are the packages that were asked for. One that has test files comes
	// a second time with them, and its external tests come as a package too.
	Roots []*Package

	// Declare, if it is not nil, may return one more file for a package that has
	// been checked, which is then checked again. It may import any of the Set.
	Declare func(*Package) []byte

	all    map[string]*Package // by ID
	config packages.Config
}

// Load lists the packages that match the patterns, as the go command does in dir.
// It refuses a list of files, which would pass for the whole of their package.
// Vendored packages and those of the module cache are no Roots.
func Load(ctx context.Context, dir string, buildFlags []string, patterns ...string) (*Set, error) {
	const mode = packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps |
		packages.NeedModule | packages.NeedForTest
	s := &Set{Fset: token.NewFileSet(), all: map[string]*Package{}}
	s.config = packages.Config{Context: ctx, Dir: dir, BuildFlags: buildFlags, Mode: mode, Tests: true}
	listed, err := s.list(patterns...)
	if err != nil {
		return nil, err
	}
	copies := false
	for _, p := range listed {
		if p.PkgPath == "command-line-arguments" {
			return nil, fmt.Errorf("%s: gen takes packages, not files, since it writes one output for all of a package's kernels; "+
				"name the directory, or nothing for the current one, as in //go:generate go tool gantry gen", strings.Join(patterns, " "))
		}
		if len(p.GoFiles) == 0 && len(p.Errors) > 0 {
			return nil, errors.New(p.Errors[0].Msg)
		}
		if isCopy(p) {
			copies = true
		} else if p.Name != "main" || !strings.HasSuffix(p.ID, ".test") {
			s.Roots = append(s.Roots, s.all[p.ID])
		}
	}
	if len(s.Roots) == 0 && !copies {
		return nil, fmt.Errorf("no packages match %s", strings.Join(patterns, " "))
	}
	slices.SortFunc(s.Roots, func(a, b *Package) int { return strings.Compare(a.listed.ID, b.listed.ID) })
	return s, nil
}

func (s *Set) list(patterns ...string) ([]*packages.Package, error) {
	listed, err := packages.Load(&s.config, patterns...)
	if err != nil {
		return nil, fmt.Errorf("list packages: %w", err)
	}
	for p := range packages.Postorder(listed) {
		if s.all[p.ID] == nil {
			s.all[p.ID] = &Package{Path: p.PkgPath, Name: p.Name, Dir: p.Dir, Test: p.ForTest != "", set: s, listed: p}
		}
	}
	return listed, nil
}

// Require adds a package that no root may import. No package may have been checked.
func (s *Set) Require(path string) (err error) {
	if s.config.Tests = false; s.all[path] == nil {
		_, err = s.list(path)
	}
	return err
}
