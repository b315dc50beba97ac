package front

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/scanner"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/source"
)

// A refusal unwinds the translation to the statement around it, so that those after
// it are refused too. Its err is nil if it only follows from an earlier one.
type refusal struct {
	err   *scanner.Error
	final bool // it ends the kernel
}

// Distinct sorts refusals, and keeps the first of those that find the same thing wrong at
// one place. They differ only in what follows the semicolon, such as the kernel that got there.
func Distinct(refusals scanner.ErrorList) scanner.ErrorList {
	type cause struct {
		at   token.Position
		what string
	}
	seen := map[cause]bool{}
	refusals = slices.DeleteFunc(refusals, func(e *scanner.Error) bool {
		c := cause{at: e.Pos}
		c.at.Offset = 0 // the IR has none
		c.what, _, _ = strings.Cut(e.Msg, ";")
		again := seen[c]
		seen[c] = true
		return again
	})
	slices.SortStableFunc(refusals, func(a, b *scanner.Error) int {
		return cmp.Or(cmp.Compare(a.Pos.Filename, b.Pos.Filename), a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column)
	})
	return refusals
}

// attempt translates a part of the source, and notes its refusal.
func (b *builder) attempt(source ast.Node, part func()) (ok bool) {
	frame, targets, list, loop := b.frame, b.frame.targets, b.List, b.loop
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			if r.final {
				panic(r)
			}
			if b.frame, frame.targets, b.List, b.loop = frame, targets, list, loop; r.err != nil && !b.usesRefused(source) {
				b.refusals = append(b.refusals, r.err)
			}
		default:
			panic(r)
		}
	}()
	part()
	return true
}

// quietly translates a part of what has been refused already, if it can.
func (b *builder) quietly(source ast.Node, part func()) {
	n := len(b.refusals)
	b.attempt(source, part)
	b.refusals = b.refusals[:n]
}

// salvage translates what lies within a refused statement, for the refusals there.
// Each block goes under a condition that is unknown, and the same for all items.
func (b *builder) salvage(s ast.Stmt, label string) {
	unknown := func() *ir.Instr { return b.Op(ir.OpLtS, b.Dim(ir.OpGridSize, 0), i64(int(s.Pos())+2)) }
	var blocks []*ast.BlockStmt
	isLoop := true
	switch s := s.(type) {
	case *ast.IfStmt:
		b.stmt(s.Init, "")
		b.If(unknown(), func() { b.stmts(s.Body.List) }, func() { b.stmt(s.Else, "") })
		return
	case *ast.ForStmt:
		b.stmt(s.Init, "")
		blocks = append(blocks, s.Body)
	case *ast.RangeStmt:
		blocks = append(blocks, s.Body)
	case *ast.SwitchStmt:
		b.stmt(s.Init, "")
		for _, c := range s.Body.List {
			blocks, isLoop = append(blocks, &ast.BlockStmt{List: c.(*ast.CaseClause).Body}), false
		}
	}
	for _, block := range blocks {
		b.Block(func(end *ir.Instr) {
			t := target{label: label, end: end}
			if b.BreakIf(unknown(), end); isLoop {
				t.next = end
			}
			b.withTarget(t, func() { b.stmts(block.List) })
		})
	}
}

// usesRefused reports whether a node uses a variable whose declaration was refused.
func (b *builder) usesRefused(source ast.Node) bool {
	for n := range ast.Preorder(source) {
		id, _ := n.(*ast.Ident)
		v, ok := b.info().Uses[id].(*types.Var)
		if _, declared := b.frame.vars[v]; ok && !declared && v.Kind() != types.PackageVar && !v.IsField() && v.Pos() < source.Pos() {
			return len(b.refusals) > 0
		}
	}
	return false
}

// finish runs a whole translation, and returns all its refusals.
func (b *builder) finish(whole func()) (refusals scanner.ErrorList) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			if r.err != nil {
				b.refusals = append(b.refusals, r.err)
			}
		default:
			panic(r)
		}
		refusals = b.refusals
	}()
	whole()
	return nil
}

// giveUp is refuse where going on could take without end.
func (b *builder) giveUp(format string, args ...any) {
	panic(refusal{b.objection(format, args...), true})
}

// refuseAfter is refuse, but silent after an earlier refusal, from which it may follow.
func (b *builder) refuseAfter(format string, args ...any) {
	if len(b.refusals) > 0 {
		panic(refusal{})
	}
	b.refuse(format, args...)
}

// refuse ends the translation of a statement. The message says what is wrong and, after a
// semicolon, what to write instead.
func (b *builder) refuse(format string, args ...any) {
	panic(refusal{err: b.objection(format, args...)})
}

// object notes a refusal, and lets the translation go on.
func (b *builder) object(format string, args ...any) {
	b.refusals = append(b.refusals, b.objection(format, args...))
}

// objection returns the error that refuse would report here.
func (b *builder) objection(format string, args ...any) *scanner.Error {
	msg, entered := fmt.Sprintf(format, args...), ""
	for f := b.frame; f.caller != nil && isLibrary(f.pkg); f = f.caller {
		if entered = f.name; strings.HasPrefix(entered, "kernel.") {
			entered = "" // its messages are for its users
		}
	}
	if entered != "" {
		msg = "a kernel cannot call " + entered + "; write a version of your own. In it, " + msg
	} else if d := b.decl.Func; b.at < d.Pos() || b.at >= d.End() {
		msg += " (reached from kernel " + d.Name.Name + ")"
	}
	return b.errorAt(b.at, "%s%s", msg, b.asked(b.decl))
}

// requireTyped refuses a declaration that has a type error.
func (b *builder) requireTyped(p *source.Package, n ast.Node) {
	if len(p.SyntaxErrors) > 0 {
		panic(refusal{err: p.SyntaxErrors[0]})
	}
	before := len(b.refusals)
	for _, e := range p.TypeErrors {
		// One that starts with a tab continues another.
		if n.Pos() <= e.Pos && e.Pos < n.End() && (len(b.refusals) == before || !strings.HasPrefix(e.Msg, "\t")) {
			b.refusals = append(b.refusals, b.errorAt(e.Pos, "%s", e.Msg))
		}
	}
	if len(b.refusals) > before {
		panic(refusal{})
	}
	// The checker is silent about what follows from an error elsewhere.
	if fn, ok := n.(*ast.FuncDecl); ok && len(p.TypeErrors) > 0 && !b.entered[fn] {
		ast.Inspect(fn, func(n ast.Node) bool {
			if id, ok := n.(*ast.Ident); ok && isBroken(p.Info, id) {
				b.refuseBroken()
			}
			return true
		})
	}
}

func isBroken(info *types.Info, id *ast.Ident) bool {
	switch obj := info.ObjectOf(id).(type) {
	case nil:
		_, defines := info.Defs[id]
		return !defines && id.Name != "_"
	case *types.Var, *types.Const, *types.TypeName:
		return obj.Type().Underlying() == types.Typ[types.Invalid]
	}
	return false
}

// refuseBroken reports the error that has left a declaration without a type. It
// is outside the function bodies, where launchers may be missing.
func (b *builder) refuseBroken() {
	for _, p := range slices.Backward(b.packages) {
		for _, e := range p.TypeErrors {
			if !e.Soft && !p.Opaque() && !p.Standard() && enclosingFunc(p, e.Pos) == nil {
				panic(refusal{err: b.errorAt(e.Pos, "%s", e.Msg)})
			}
		}
	}
	b.refuse("this depends on code that does not compile, or on cgo; run go vet")
}
