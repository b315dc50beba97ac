package gen

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/compiler/front"
	"github.com/gantry-go/gantry/internal/compiler/source"
	"github.com/gantry-go/gantry/internal/testing/expect"
)

// declared returns a constant of a package with some declarations.
func declared(t *testing.T, arch, decls, name string) *types.Const {
	fset := token.NewFileSet()
	file := expect.Value(parser.ParseFile(fset, "p.go", "package p; type flag bool; "+decls, 0))(t)
	config := types.Config{Sizes: types.SizesFor("gc", arch)}
	return expect.Value(config.Check("p", fset, []*ast.File{file}, nil))(t).Scope().Lookup(name).(*types.Const)
}

func TestAConstantIsComparedExactlyOnEveryPlatform(t *testing.T) {
	for _, c := range []struct{ was, now, arch string }{
		{was: "= -7", now: "= 7"},
		{was: "= 'a'", now: "= 'b'"},
		{was: "= 1 << 300", now: "= 1<<300 + 1"},
		{was: "= 0.1", now: "= 0.1 + 1e-40"},
		{was: "= -1.0 / 3", now: "= -0.3333333333333333"},
		{was: "= 1e200 + 1", now: "= 1e200"},
		{was: "= 1e-200 / 3", now: "= 1e-200 / 7"},
		{was: "= 1e5000 / 3", now: "= 1e5000 / 7"},
		{was: "float32 = 0.1", now: "float32 = 0.10000001"},
		{was: "float64 = 1.0 / 3", now: "float64 = 0.333"},
		{was: "= 1 - 2.5i/3", now: "= 1 + 2.5i/3"},
		{was: "flag = true", now: "flag = false"},
		{was: `= "` + strings.Repeat("long ", 30) + `\xff"`, now: `= "` + strings.Repeat("long ", 30) + `\xfe"`},
		{was: "= ^uint(0)", now: "= ^uint(0)", arch: "386"},
		{was: "= -int(^uint(0) >> 1)", now: "= -int(^uint(0) >> 1)", arch: "386"},
	} {
		was := declared(t, "amd64", "const c "+c.was, "c")
		w := writer{unit: &unit{pkg: &source.Package{Types: was.Pkg()}, kernels: []*front.Kernel{{Constants: []*types.Const{was}}}}}
		comparison := strings.TrimSuffix(strings.TrimPrefix(w.constants(), `"p.c": `), ",\n")
		holds := func(arch, decl string) bool {
			return constant.BoolVal(declared(t, arch, "const c "+decl+"; const same = "+comparison, "same").Val())
		}
		if !holds("amd64", c.was) || holds(cmp.Or(c.arch, "amd64"), c.now) {
			t.Errorf("%+v: the comparison is %s", c, comparison)
		}
	}
}
