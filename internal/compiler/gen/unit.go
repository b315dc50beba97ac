package gen

import (
	"go/ast"
	"go/scanner"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/front"
	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/compiler/source"
)

// A part is some of a directory's files, whose kernels are generated together.
type part struct {
	goFile, dataFile string
	program          string // the name of the *gantry.Program
}

func parts() (plain, tests, externalTests part) {
	named := func(goFile, program string) part {
		return part{goFile, strings.TrimSuffix(goFile, ".go") + ".txt", program}
	}
	return named(source.Generated, "kernelProgram"),
		named(source.GeneratedTests, "testKernelProgram"),
		named(source.GeneratedExternalTests, "testKernelProgram")
}

func partOf(packageName string, test bool) part {
	switch plain, tests, externalTests := parts(); {
	case !test:
		return plain
	case strings.HasSuffix(packageName, "_test"):
		return externalTests
	default:
		return tests
	}
}

// A unit is one part of one directory.
type unit struct {
	part
	dir        string
	pkg        *source.Package // nil if the part has no files
	constraint string          // the //go:build line of the kernels' files
	declares   bool            // it has kernels, though they may be refused
	kernels    []*front.Kernel // with the instances that it needs
	generics   []front.Decl
	replaces   map[string][]string // by the name of each instance, the imported modules that hold it too
	names      names

	// These are set by survey.
	mirrorNames map[*types.TypeName]string
	inner       map[string]bool // names that generated functions and types declare within themselves
}

// compile returns a unit for each part of each directory.
func compile(set *source.Set, lib *library) (units []*unit, refusals scanner.ErrorList) {
	plain, tests, externalTests := parts()
	namespaces := map[string]names{} // a package shares its own with its tests
	for _, p := range set.Roots {
		if !slices.ContainsFunc(units, func(u *unit) bool { return u.dir == p.Dir }) {
			units = append(units, &unit{part: plain, dir: p.Dir}, &unit{part: tests, dir: p.Dir}, &unit{part: externalTests, dir: p.Dir})
		}
		own := partOf(p.Name, p.Test)
		u := units[slices.IndexFunc(units, func(u *unit) bool { return u.dir == p.Dir && u.part == own })]
		if u.pkg = p; namespaces[p.Dir+" "+p.Name] == nil {
			namespaces[p.Dir+" "+p.Name] = names{}
		}
		u.names = namespaces[p.Dir+" "+p.Name]
		refusals = append(refusals, u.compile(lib)...)
	}
	units = slices.DeleteFunc(units, func(u *unit) bool {
		at, excluded := u.excludedKernel(set)
		if _, err := os.Stat(filepath.Join(u.dir, u.goFile)); excluded && err != nil {
			refusals.Add(at, "build constraints exclude this kernel; give gantry gen the --tags, GOOS or GOARCH that it needs")
		}
		return excluded
	})
	return units, refusals
}

// excludedKernel finds a kernel of a unit that has none in this build. The
// unit's files then belong to another build, and have to stay.
func (u *unit) excludedKernel(set *source.Set) (at token.Position, found bool) {
	if u.declares {
		return at, false
	}
	for _, f := range set.Roots[slices.IndexFunc(set.Roots, func(p *source.Package) bool { return p.Dir == u.dir })].Excluded() {
		decls, _ := front.Find(set.Fset, f)
		if len(decls) > 0 && partOf(f.Name.Name, source.IsTest(set.Fset, f)) == u.part && source.BuildLine(f) != "//go:build ignore" {
			return set.Fset.Position(decls[0].Func.Pos()), true
		}
	}
	return at, false
}

func (u *unit) compile(lib *library) (refusals scanner.ErrorList) {
	p, fset := u.pkg, u.pkg.Fset()
	if p.Parse(); len(p.SyntaxErrors) > 0 {
		return p.SyntaxErrors
	}
	// The generated file is built wherever the files that it names something of are.
	builtWith := func(f *ast.File, at token.Pos) {
		if !u.declares {
			u.constraint, u.declares = source.BuildLine(f), true
		}
		if u.constraint != source.BuildLine(f) || source.NamesPlatform(fset, f) {
			refusals.Add(fset.Position(at), "one generated file serves all of a package's kernels, "+
				"so they must be built on the same platforms; give their files one //go:build line, and no platform in their names")
		}
	}
	var decls []front.Decl
	files := slices.DeleteFunc(slices.Clone(p.Files), func(f *ast.File) bool { return source.IsTest(fset, f) != p.Test })
	for _, f := range files {
		found, errs := front.Find(fset, f)
		if refusals = append(refusals, errs...); len(found) > 0 {
			builtWith(f, found[0].Func.Pos())
		}
		for _, d := range found {
			if decls = append(decls, d); d.IsGeneric() {
				d.Package = p
				u.generics = append(u.generics, d)
			}
		}
	}
	instances, errs := u.needed(lib, files)
	for _, d := range instances {
		for _, obj := range front.Mentioned(d.TypeArgs...) {
			for _, f := range p.Files {
				if f.FileStart <= obj.Pos() && obj.Pos() < f.FileEnd && (source.BuildLine(f) != "" || source.NamesPlatform(fset, f)) {
					builtWith(f, obj.Pos())
				}
			}
		}
	}
	if refusals, decls = append(refusals, errs...), append(decls, instances...); len(decls) == 0 {
		return refusals
	}
	u.kernels, errs = front.Compile(p, decls)
	if u.declares = true; len(errs) > 0 {
		u.generics = nil // they may lack even a type
	}
	return slices.Concat(refusals, errs, u.checkNames())
}

func (u *unit) files() ([]file, error) {
	files := []file{{path: filepath.Join(u.dir, u.dataFile)}, {path: filepath.Join(u.dir, u.goFile)}}
	if len(u.kernels)+len(u.generics) == 0 {
		return files, nil
	}
	var err error
	var kernels []stored.Kernel
	for _, k := range u.kernels {
		kernels = append(kernels, k.Kernel)
	}
	files[0].data = stored.Write(kernels)
	files[1].data, err = u.launchers()
	return files, err
}
