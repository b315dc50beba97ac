// Package front translates type-checked Go into the IR, or refuses it.
//
// Each function is translated once for every set of type and function arguments
// that it gets. Every variable starts in private memory, and leaves it if nothing
// takes its address.
package front

import (
	_ "embed"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/marks"
	"github.com/gantry-go/gantry/internal/compiler/source"
)

// The packages that the compiler knows by name.
const (
	modulePath  = "github.com/gantry-go/gantry"
	kernelPath  = modulePath + "/kernel"
	mathsPath   = modulePath + "/internal/maths"
	supportPath = modulePath + "/internal/compiler/front/support"
)

//go:embed support/support.go
var supportSource string

// A Translator translates the kernels of one package.
type Translator struct {
	root     *source.Package
	fset     *token.FileSet
	packages []*source.Package
	byPath   map[string]*source.Package
	decls    map[*source.Package]map[types.Object]ast.Node
	shapes   map[types.Type]*shape
	files    map[string]string // the real name of each Filename in the IR

	tables  map[*types.Var]*table
	strings map[string]*ir.Memory
	entered map[*ast.FuncDecl]bool

	named  map[string]*ir.Func
	bodies ir.Bodies
	marks  map[*ast.File]*marks.File
}

// New type-checks a package and returns its translator.
func New(root *source.Package) *Translator {
	root.Check()
	t := &Translator{
		root: root, fset: root.Fset(), packages: root.Closure(),
		byPath:  map[string]*source.Package{},
		decls:   map[*source.Package]map[types.Object]ast.Node{},
		shapes:  map[types.Type]*shape{},
		files:   map[string]string{},
		tables:  map[*types.Var]*table{},
		strings: map[string]*ir.Memory{},
		entered: map[*ast.FuncDecl]bool{},
		named:   map[string]*ir.Func{},
		bodies:  ir.Bodies{},
		marks:   map[*ast.File]*marks.File{},
	}
	for _, p := range t.packages {
		t.byPath[p.Path] = p
	}
	return t
}

// Import lets the support package import what package kernel does.
func (t *Translator) Import(path string) (*types.Package, error) { return t.byPath[path].Types, nil }

// support returns a function of the support package.
func (t *Translator) support(name string) *types.Func {
	if t.byPath[supportPath] == nil {
		p := &source.Package{Path: supportPath, Info: source.NewInfo()}
		file, err := parser.ParseFile(t.fset, "support.go", supportSource, parser.SkipObjectResolution)
		if err == nil {
			p.Files = []*ast.File{file}
			p.Types, err = (&types.Config{Importer: t}).Check(p.Path, t.fset, p.Files, p.Info)
		}
		if err != nil {
			panic(err) // the go command has compiled the same file
		}
		t.byPath[supportPath] = p
	}
	return t.function(supportPath, name)
}

// function returns a package-level function, or nil.
func (t *Translator) function(path, name string) *types.Func {
	fn, _ := t.byPath[path].Types.Scope().Lookup(name).(*types.Func)
	return fn
}

// declaration returns the *ast.FuncDecl or the ast.Spec of a package-level
// object, or nil if its package is opaque.
func (t *Translator) declaration(obj types.Object) (*source.Package, ast.Node) {
	p := t.byPath[obj.Pkg().Path()]
	if t.decls[p] == nil && p.Info != nil {
		decls := map[types.Object]ast.Node{}
		for _, file := range p.Files {
			ast.Inspect(file, func(n ast.Node) bool {
				switch n := n.(type) {
				case *ast.FuncDecl:
					decls[p.Info.Defs[n.Name]] = n
					return false
				case *ast.TypeSpec:
					decls[p.Info.Defs[n.Name]] = n
					return false
				case *ast.ValueSpec:
					for _, name := range n.Names {
						decls[p.Info.Defs[name]] = n
					}
					return false
				}
				return true
			})
		}
		t.decls[p] = decls
	}
	return p, t.decls[p][obj]
}

// isLibrary reports whether what goes wrong in p is blamed on its caller, as it
// is on the host device.
func isLibrary(p *source.Package) bool {
	return slices.Contains([]string{kernelPath, mathsPath, supportPath}, p.Path) || p.Standard()
}

// portable returns a position in p that is the same on every machine.
func (t *Translator) portable(p *source.Package, pos token.Pos) *ir.Pos {
	at := t.fset.Position(pos)
	name := p.Path + "/" + filepath.Base(at.Filename)
	t.files[name] = at.Filename
	return &ir.Pos{Filename: name, Line: at.Line, Column: at.Column}
}

// locate turns a position in the IR back into one on this machine.
func (t *Translator) locate(pos *ir.Pos) token.Position {
	return token.Position{Filename: t.files[pos.Filename], Line: pos.Line, Column: pos.Column}
}

func (t *Translator) errorAt(pos token.Pos, format string, args ...any) *scanner.Error {
	return &scanner.Error{Pos: t.fset.Position(pos), Msg: fmt.Sprintf(format, args...)}
}

// name prints a type as the user's package would write it.
func (t *Translator) name(typ types.Type) string {
	return types.TypeString(typ, func(p *types.Package) string {
		if p == t.root.Types {
			return ""
		}
		return p.Name()
	})
}
