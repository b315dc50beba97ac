package front

import (
	"errors"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/types"
	"strconv"

	"github.com/gantry-go/gantry/internal/compiler/source"
)

// A Size is one of the sizes of a group= that is not all numbers.
type Size struct {
	Expr ast.Expr
	Uses map[*ast.Ident]types.Object

	// Spelled says that it has names, and that the kernel's generated file sees them in every
	// build. Otherwise that file holds its value.
	Spelled bool
}

// GroupOf returns the group of a kernel of a checked package. Compile refuses a wrong one.
func GroupOf(p *source.Package, d Decl) ([3]int, []Size) {
	if d.GroupText == nil {
		return d.Group, nil
	}
	group, sizes, _ := New(p).groupOf(p, d)
	return group, sizes
}

func (t *Translator) groupOf(p *source.Package, d Decl) (group [3]int, sizes []Size, err error) {
	if d.GroupText == nil {
		return d.Group, nil, nil
	}
	line := source.BuildLine(fileAt(p, d.Func.Pos()))
	err = d.setGroup(d.GroupText, func(text string) (int, error) {
		e, err := parser.ParseExpr(text)
		if err != nil {
			return 0, err
		}
		info := source.NewInfo()
		if err := types.CheckExpr(p.Fset(), p.Types, d.Func.Pos()-1, e, info); err != nil || info.Types[e].Value == nil {
			return 0, errors.New("not a constant")
		}
		size := Size{Expr: e, Uses: info.Uses, Spelled: len(info.Uses) > 0}
		for _, obj := range info.Uses {
			if hasTypeParam(d.Func, obj.Name()) || IsPackageLevel(obj) && !t.isAlwaysBuilt(obj, line) {
				size.Spelled = false
			}
		}
		sizes = append(sizes, size)
		return strconv.Atoi(constant.ToInt(info.Types[e].Value).ExactString())
	})
	return d.Group, sizes, err
}

func hasTypeParam(fn *ast.FuncDecl, name string) bool {
	if fn.Type.TypeParams == nil {
		return false
	}
	for _, field := range fn.Type.TypeParams.List {
		for _, id := range field.Names {
			if id.Name == name {
				return true
			}
		}
	}
	return false
}
