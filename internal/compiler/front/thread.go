package front

import (
	"errors"
	"go/ast"
	"go/scanner"
	"go/types"

	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/lower"
)

// A device needs no data to know its item, so a Thread is normally empty. But a
// zero Thread panics in Go when it is used, and so a kernel that makes one is
// translated again with marked Threads: each is a Bool that says whether it
// comes from the launch, which each use checks.

// isThread reports whether t is kernel.Thread, or a type that is defined by it.
func (b *builder) isThread(t types.Type) bool {
	return types.Identical(t.Underlying(), b.byPath[kernelPath].Types.Scope().Lookup("Thread").Type().Underlying())
}

func (b *builder) threadShape() *shape {
	s := &shape{align: 1, local: true, thread: true}
	if b.marksThreads() {
		s.size, s.count, s.leaves = 1, 1, []leaf{{t: ir.Bool, width: 1}}
	}
	return s
}

func (b *builder) marksThreads() bool { return b.threadUses != nil }

// launchThread returns the kernel's first argument.
func (b *builder) launchThread(t types.Type) value {
	if b.marksThreads() {
		return scalarOf(t, ir.ConstBool(true))
	}
	return value{typ: t}
}

// useThread checks a marked Thread.
func (b *builder) useThread(v value) {
	if b.marksThreads() {
		b.Add(&ir.Instr{Op: ir.OpRequire, Args: []*ir.Instr{v.x()}, Reason: nilDereference, Imm: int64(len(b.threadUses))})
		b.threadUses = append(b.threadUses, b.objection("this kernel.Thread is a zero value, and only a launch makes one that works; "+
			"use the kernel's first parameter: pass it on, or set the field to it, as in T{t: t}"))
	}
}

// movesThread reports whether a statement may put a Thread somewhere.
func (b *builder) movesThread(s ast.Stmt) (moves bool) {
	mayHold := func(t types.Type) bool { // a Thread itself holds a pointer
		return is[*types.Pointer](t) || types.IsInterface(t) || is[*types.Slice](t) && holds(elem(t), mayRefer)
	}
	ast.Inspect(s, func(n ast.Node) bool {
		e, _ := n.(ast.Expr)
		if sel, ok := e.(*ast.SelectorExpr); ok && b.info().Selections[sel] != nil && isKernelType(b.info().TypeOf(sel.X), "Thread") {
			return false // one of its methods
		}
		id, _ := e.(*ast.Ident)
		_, isVariable := b.info().Uses[id].(*types.Var)
		if tv := b.info().Types[e]; tv.IsValue() && (holds(tv.Type, mayHold) || isVariable && is[*types.Signature](tv.Type)) {
			moves = true
		}
		return !moves
	})
	return moves
}

// guardThreads returns a kernel that makes a zero Thread as it is if no use can
// meet one, and with its checks if one may. It refuses a use that is sure to.
func (t *Translator) guardThreads(d Decl, plain *Kernel) (*Kernel, scanner.ErrorList) {
	marking := *t
	marking.shapes = map[types.Type]*shape{}
	b := marking.newBuilder(d)
	b.threadUses = []*scanner.Error{nil} // 0 is the Imm of a panic
	k := plain
	refusals := b.finish(func() {
		b.kernel()
		for _, use := range b.originsAtUses() {
			switch {
			case use.zero && !use.launch:
				b.refusals = append(b.refusals, use.objection)
			case use.zero && !d.Unchecked:
				k = b.k
			}
		}
	})
	return k, refusals
}

// An origin says which Threads may reach a use.
type origin struct {
	objection    *scanner.Error
	launch, zero bool
}

// originsAtUses returns what the optimiser learns of each use, once for every
// chain of calls to it, and takes the numbers off the uses. In a copy of the
// kernel, each use stores its mark in place of checking it.
func (b *builder) originsAtUses() (all []*origin) {
	trial, origins := *b.k.Kernel.Kernel, map[*ir.Memory]*origin{}
	trial.Body = ir.Rewrite(ir.Inline(trial.Body, b.bodies, nil), func(to *ir.Builder, in *ir.Instr) *ir.Instr {
		if in.Op != ir.OpRequire || in.Imm == 0 {
			return in
		}
		m := &ir.Memory{Name: "mark", Space: ir.Global, Align: 4}
		origins[m] = &origin{objection: b.threadUses[in.Imm]}
		all = append(all, origins[m])
		return to.Access(ir.OpStore, ir.I32, m, i64(0), to.Op(ir.OpSelect, in.Args[0], i32(1), i32(0)))
	})
	for _, f := range append(ir.Callees(b.k.Body), &ir.Func{Body: b.k.Body}) {
		for in := range ir.Walk(f.Body) {
			if in.Op == ir.OpRequire {
				in.Imm = 0
			}
		}
	}
	k, err := compiler.Resolve(&trial, nil)
	if wrong, ok := errors.AsType[*lower.TileError](err); ok && len(b.refusals) == 0 { // as judge words it
		panic(refusal{err: &scanner.Error{Pos: b.locate(wrong.Pos), Msg: wrong.Message + b.asked(b.decl)}})
	} else if err != nil {
		b.refuseAfter("%v", err)
	}
	for in := range ir.Walk(k.Body) {
		if o := origins[in.Mem]; o != nil { // an unrolled loop has several
			x := in.Args[1]
			o.launch, o.zero = o.launch || !x.Is(0), o.zero || !x.Is(1)
		}
	}
	return all
}
