// Package gen is gantry gen: it compiles the kernels of Go packages, and writes
// their launchers and their stored IR.
package gen

import (
	"context"
	"fmt"
	"go/scanner"
	"io"
	"path/filepath"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/front"
	"github.com/gantry-go/gantry/internal/compiler/source"
)

// Options say what to generate.
type Options struct {
	Dir      string   // where to run; "" is the working directory
	Patterns []string // none means the package in Dir
	Tags     string   // build tags, separated by commas

	Check bool // only report whether the files are up to date

	// Emit names one of Emits, whose text goes to Out instead of any file.
	Emit    string
	Explain bool   // write nothing, and print what becomes of each line on a GPU
	Arch    string // of the device that Emit is for, such as "sm_90"
	Out     io.Writer
}

// Refusals is what is wrong with the kernels' source.
type Refusals scanner.ErrorList

func (r Refusals) Error() string {
	lines := make([]string, len(r))
	for i, e := range r {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

// Run generates. If it returns Refusals, it has changed no file.
func Run(ctx context.Context, opts Options) error {
	show, err := printer(opts)
	if err != nil {
		return err
	}
	if len(opts.Patterns) == 0 {
		opts.Patterns = []string{"."}
	}
	var flags []string
	if opts.Tags != "" {
		flags = append(flags, "-tags="+opts.Tags)
	}
	set, err := source.Load(ctx, opts.Dir, flags, opts.Patterns...)
	if err != nil {
		return err
	}
	lib, err := newLibrary(set)
	if err != nil {
		return err
	}
	units, refusals := compile(set, lib)
	if len(refusals) > 0 {
		return relative(refusals, opts.Dir)
	}
	if show != nil {
		return printUnits(opts.Out, units, show)
	}
	var files []file
	for _, u := range units {
		generated, err := u.files()
		if err != nil {
			return err
		}
		files = append(files, generated...)
	}
	if !opts.Check {
		sweep(files)
	}
	if files, err = outdated(files); err != nil || len(files) == 0 {
		return err
	}
	if opts.Check {
		var names []string
		for _, f := range files {
			names = append(names, shorten(f.path, opts.Dir))
		}
		return fmt.Errorf("out of date: %s; run go generate", strings.Join(names, ", "))
	}
	return write(ctx, files)
}

func relative(refusals scanner.ErrorList, dir string) Refusals {
	refusals = front.Distinct(refusals)
	for _, e := range refusals {
		e.Pos.Filename = shorten(e.Pos.Filename, dir)
	}
	return Refusals(refusals)
}

// shorten makes a path relative if it is below dir.
func shorten(path, dir string) string {
	dir, _ = filepath.Abs(dir) // without it, Rel fails and the path stays
	if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}
