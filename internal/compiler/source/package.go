package source

import (
	"bytes"
	"cmp"
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/tools/go/packages"
)

// A Package is a Go package.
type Package struct {
	Path, Name, Dir string
	Test            bool // it is built for a test

	// These are set by Parse.
	Files        []*ast.File
	SyntaxErrors scanner.ErrorList

	// These are set by Check.
	Types      *types.Package
	Info       *types.Info // nil if the package is Opaque
	TypeErrors []types.Error

	texts           [][]byte // of Files
	set             *Set
	listed          *packages.Package
	parsed, checked sync.Once
}

// Standard reports whether p is in the standard library.
func (p *Package) Standard() bool { return p.listed.Module == nil }

// Opaque reports whether p works through Go's runtime or the operating system,
// so that its function bodies are not checked. Some of them are not even what
// runs: Go's compiler and linker replace them.
func (p *Package) Opaque() bool {
	trees := []string{"golang.org/x/sys", "github.com/ebitengine/purego"}
	if p.Standard() {
		trees = []string{
			"fmt", "log", "net", "os", "plugin", "reflect", "runtime", "syscall", "testing",
			"internal/abi", "internal/cpu", "internal/poll", "internal/reflectlite", "internal/runtime", "internal/syscall",
			"vendor/golang.org/x/sys",
		}
	}
	return slices.ContainsFunc(trees, func(tree string) bool { return strings.HasPrefix(p.Path+"/", tree+"/") })
}

// MayImport applies the go command's rule for internal packages.
func (p *Package) MayImport(path string) bool {
	i := strings.LastIndex(path+"/", "/internal/")
	return i < 0 || strings.HasPrefix(strings.TrimSuffix(p.Path, "_test")+"/", path[:i+1])
}

// isCopy reports whether the go command has copied a package from elsewhere, into
// a vendor folder or the module cache.
func isCopy(p *packages.Package) bool {
	m := p.Module
	return m != nil && !m.Main && (m.Dir == "" || cmp.Or(m.Replace, m).Version != "")
}

// Parse reads p's files.
func (p *Package) Parse() {
	p.parsed.Do(func() {
		for _, name := range p.listed.GoFiles {
			if isGenerated(name) {
				continue
			}
			text, err := os.ReadFile(name)
			var file *ast.File
			if err == nil {
				file, err = parser.ParseFile(p.set.Fset, name, text, parser.ParseComments|parser.SkipObjectResolution)
			}
			if err != nil && bytes.Count(text, []byte("\r")) > bytes.Count(text, []byte("\r\n")) {
				p.SyntaxErrors.Add(token.Position{Filename: name, Line: 1, Column: 1}, "lines end in a carriage return (CR) alone, which Go does not take for a line's end; save the file with LF or CRLF")
			} else if list, ok := errors.AsType[scanner.ErrorList](err); ok {
				p.SyntaxErrors = append(p.SyntaxErrors, list...)
			} else if err != nil {
				p.SyntaxErrors.Add(token.Position{Filename: name}, err.Error())
			}
			if file != nil {
				p.Files, p.texts = append(p.Files, file), append(p.texts, text)
			}
		}
	})
}

// Text returns what one of p's files was parsed from.
func (p *Package) Text(file *ast.File) []byte { return p.texts[slices.Index(p.Files, file)] }

// Module returns the path of the module of a package that is not standard.
func (p *Package) Module() string { return p.listed.Module.Path }

// Sizes returns Go's layout on every platform that Gantry supports.
func Sizes() types.Sizes { return types.SizesFor("gc", "amd64") }

// NewInfo returns an Info that records what the compiler reads.
func NewInfo() *types.Info {
	return &types.Info{
		Types:        map[ast.Expr]types.TypeAndValue{},
		Defs:         map[*ast.Ident]types.Object{},
		Uses:         map[*ast.Ident]types.Object{},
		Selections:   map[*ast.SelectorExpr]*types.Selection{},
		Instances:    map[*ast.Ident]types.Instance{},
		FileVersions: map[*ast.File]string{},
	}
}

// Check type-checks p and all that it imports.
func (p *Package) Check() {
	p.checked.Do(func() {
		if p.Path == "unsafe" {
			p.Types = types.Unsafe
			return
		}
		var imports sync.WaitGroup
		for _, q := range p.listed.Imports {
			imports.Go(p.set.all[q.ID].Check)
		}
		p.Parse()
		imports.Wait()
		if p.check(p.Files); p.set.Declare == nil {
			return
		}
		if text := p.set.Declare(p); text != nil {
			if more, err := parser.ParseFile(p.set.Fset, filepath.Join(p.Dir, Generated), text, parser.SkipObjectResolution); err == nil {
				p.check(append(slices.Clip(p.Files), more))
			}
		}
	})
}

func (p *Package) check(files []*ast.File) {
	if p.TypeErrors = nil; !p.Opaque() {
		p.Info = NewInfo()
	}
	config := types.Config{
		Importer: importer{p}, Sizes: Sizes(), FakeImportC: true, IgnoreFuncBodies: p.Opaque(),
		Error: func(err error) {
			if e, ok := errors.AsType[types.Error](err); ok {
				p.TypeErrors = append(p.TypeErrors, e)
			}
		},
	}
	if m := p.listed.Module; m != nil && m.GoVersion != "" {
		config.GoVersion = "go" + m.GoVersion
	}
	p.Types, _ = config.Check(p.Path, p.set.Fset, files, p.Info) // Error has them all
}

type importer struct{ p *Package }

func (im importer) Import(path string) (*types.Package, error) {
	q := im.p.listed.Imports[path]
	if q == nil && im.p.set.all[path] != nil && im.p.Types != nil { // for what Declare has added
		other := im.p.set.all[path]
		for _, near := range im.p.Closure() {
			if near.Path == path {
				other = near
			}
		}
		other.Check()
		return other.Types, nil
	}
	switch {
	case q == nil:
		return nil, errors.New("no such package")
	case len(q.GoFiles) == 0 && len(q.Errors) > 0:
		return nil, errors.New(q.Errors[0].Msg)
	}
	return im.p.set.all[q.ID].Types, nil
}

// Closure lists p and all that it imports, imports first.
func (p *Package) Closure() []*Package {
	var all []*Package
	for q := range packages.Postorder([]*packages.Package{p.listed}) {
		all = append(all, p.set.all[q.ID])
	}
	return all
}

// Imports reports whether one of p's files imports a package.
func (p *Package) Imports(path string) bool { return p.listed.Imports[path] != nil }

// Fset holds the positions of p.
func (p *Package) Fset() *token.FileSet { return p.set.Fset }
