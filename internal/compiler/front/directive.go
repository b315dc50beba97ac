package front

import (
	"errors"
	"fmt"
	"go/ast"
	"go/scanner"
	"go/token"
	"go/types"
	"strconv"
	"strings"
	"unicode"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/source"
)

const (
	directive    = "//gantry:kernel"
	maxGroupSize = 1024
)

// A Decl is a function that is marked as a kernel.
type Decl struct {
	Func      *ast.FuncDecl
	Group     [3]int
	GroupText []string // the sizes as they are written, if one is not a number
	Unchecked bool
	Fast      bool
	Registers int

	refusals     scanner.ErrorList // of its directive
	groupInDoubt bool              // what was refused may have been meant as the group

	// These are set for an instance of a generic kernel, which may be of another package.
	Package  *source.Package
	TypeArgs []types.Type
	Name     string    // with the type arguments
	Used     token.Pos // where the package that is generated asks for it
}

// IsGeneric reports whether the kernel has type parameters.
func (d Decl) IsGeneric() bool { return d.Func.Type.TypeParams != nil }

// Find returns the kernels of a file, and what is wrong with its directives.
// Compile refuses a kernel whose directive is wrong, and checks the rest of it.
func Find(fset *token.FileSet, file *ast.File) (decls []Decl, errs scanner.ErrorList) {
	documents := map[*ast.CommentGroup]*ast.FuncDecl{}
	for _, d := range file.Decls {
		if fn, ok := d.(*ast.FuncDecl); ok {
			documents[fn.Doc] = fn
		}
	}
	for _, group := range file.Comments {
		for _, c := range group.List {
			words := strings.Fields(c.Text)
			d := Decl{Func: documents[group]}
			var err error
			switch {
			case d.Func != nil && strings.HasPrefix(c.Text+" ", "// gantry:kernel "):
				err = errors.New("a directive has no space after the slashes; write " + directive)
			case !strings.HasPrefix(c.Text, "//gantry:"):
				continue
			case words[0] != directive:
				err = fmt.Errorf("unknown directive %s; write %s", words[0], directive)
			case d.Func == nil:
				err = errors.New(directive + " marks nothing here; put it directly above a top-level func")
			case len(decls) > 0 && decls[len(decls)-1].Func == d.Func:
				err = errors.New("a kernel has one directive; put all the options on one line")
				first := &decls[len(decls)-1]
				first.refusals.Add(fset.Position(c.Pos()), err.Error())
				first.groupInDoubt = true
			default:
				for _, err := range d.parseOptions(words[1:]) {
					d.refusals.Add(fset.Position(c.Pos()), err.Error())
				}
				decls, errs = append(decls, d), append(errs, d.refusals...)
				continue
			}
			errs.Add(fset.Position(c.Pos()), err.Error())
		}
	}
	return decls, errs
}

func (d *Decl) parseOptions(options []string) (errs []error) {
	for i, option := range options {
		sizes, isGroup := strings.CutPrefix(option, "group=")
		limit, isLimit := strings.CutPrefix(option, "registers=")
		switch {
		case option == "//":
			return errs
		case option == "checks=off":
			d.Unchecked = true
		case option == "math=fast":
			d.Fast = true
		case isLimit && d.Registers == 0:
			if d.Registers, _ = strconv.Atoi(limit); d.Registers < ir.MinRegisters || d.Registers > ir.MaxRegisters {
				errs = append(errs, fmt.Errorf("bad option %q; write a number from %d to %d", option, ir.MinRegisters, ir.MaxRegisters))
				d.Registers = 0
			}
		case errs != nil && continues(options[i-1], option):
		case !isGroup || d.Group != [3]int{} || d.GroupText != nil:
			errs = append(errs, fmt.Errorf("unknown or repeated option %q; write group=X,Y,Z with no spaces, registers=N, math=fast or checks=off", option))
			d.groupInDoubt = true
		case strings.ContainsFunc(sizes, unicode.IsLetter):
			d.GroupText = strings.Split(sizes, ",")
		default:
			if err := d.setGroup(strings.Split(sizes, ","), strconv.Atoi); err != nil {
				errs, d.Group, d.groupInDoubt = append(errs, err), [3]int{}, true
			}
		}
	}
	return errs
}

// continues reports whether a word is the rest of an option that has a space in it.
func continues(previous, word string) bool {
	return strings.ContainsAny(previous[len(previous)-1:], ",=") || strings.ContainsAny(word[:1], ",=0123456789")
}

func (d *Decl) setGroup(sizes []string, value func(string) (int, error)) error {
	option := "group=" + strings.Join(sizes, ",")
	d.Group = [3]int{1, 1, 1}
	for i, size := range sizes {
		n, err := value(size)
		if err != nil || i > 2 || n < 1 || n > maxGroupSize {
			return fmt.Errorf("bad option %q; write one to three numbers or constants from 1 to %d, as in group=16,16", option, maxGroupSize)
		}
		d.Group[i] = n
	}
	if n := d.Group[0] * d.Group[1] * d.Group[2]; n > maxGroupSize {
		return fmt.Errorf("%s has %d items; use at most %d", option, n, maxGroupSize)
	}
	return nil
}
