package front

import (
	"cmp"
	"go/ast"
	"go/scanner"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/compiler/source"
)

// A Kernel is a translated kernel.
type Kernel struct {
	stored.Kernel
	Decl   Decl
	Func   *types.Func
	Tables []*types.Var // the variables of Watched

	Constants []*types.Const // those of its Sources that generated code can compare, in no order

	guessedGroup bool // it is refused, and has the standInGroup
}

// A builder builds one kernel.
type builder struct {
	*Translator
	ir.Builder
	decl Decl
	k    *Kernel

	frame   *frame
	at      token.Pos // the user's code that is being translated
	leading bool      // only declarations and assignments have come so far

	refusals  scanner.ErrorList
	salvaged  map[ast.Stmt]bool
	recursive map[*ast.BlockStmt]bool // the bodies that were refused for it
	returning *scope                  // the kernel's, if it was refused for its results
	built     bool                    // k has a body, though statements may be missing
	inexact   string                  // a function of package math that it calls, and that a device rounds in its own way

	instances map[string]*instance
	byRaw     map[*ir.Func]*instance
	typeIDs   typeutil.Map
	closures  int

	loop      *loop
	lives     map[*ir.Memory]life
	callLoops map[*ir.Instr]*loop

	depends map[types.Object]bool
	marks   map[*source.Package][]stored.Mark

	zeroesThread bool             // a zero value has held a Thread
	losesThread  bool             // a refused statement may have set one
	threadUses   []*scanner.Error // by the Imm of each use's OpRequire; nil unless Threads are marked
}

func (t *Translator) newBuilder(d Decl) *builder {
	return &builder{
		Translator: t, decl: d, frame: newFrame(&scope{pkg: cmp.Or(d.Package, t.root)}, nil, nil),
		instances: map[string]*instance{}, byRaw: map[*ir.Func]*instance{},
		lives: map[*ir.Memory]life{}, callLoops: map[*ir.Instr]*loop{},
		salvaged: map[ast.Stmt]bool{}, recursive: map[*ast.BlockStmt]bool{},
		depends: map[types.Object]bool{}, marks: map[*source.Package][]stored.Mark{},
	}
}

// translate returns a kernel that has yet to be judged, and its refusals. With any,
// the kernel is what was left of it, or nil.
func (t *Translator) translate(d Decl) (*Kernel, scanner.ErrorList) {
	b := t.newBuilder(d)
	if refusals := b.finish(b.kernel); !b.built {
		return nil, refusals
	} else if len(refusals) > 0 {
		if b.zeroesThread && !b.losesThread {
			_, more := t.guardThreads(d, b.k)
			refusals = append(refusals, more...)
		}
		return b.k, refusals
	} else if b.zeroesThread {
		return t.guardThreads(d, b.k)
	}
	return b.k, nil
}

// kernel builds b.k.
func (b *builder) kernel() {
	d, pkg, name := b.decl, b.frame.pkg, b.decl.Func.Name
	fn, group := b.header()
	b.k = &Kernel{Decl: d, Func: fn}
	b.k.Kernel.Kernel = &ir.Kernel{Name: cmp.Or(d.Name, name.Name), Pos: *b.Pos, Group: group, Exact: true, Unchecked: d.Unchecked, Fast: d.Fast, Registers: d.Registers}
	if group == [3]int{} && (d.GroupText != nil || d.groupInDoubt) {
		b.k.Group, b.k.guessedGroup = standInGroup(), true
	}
	b.frame.scope = scopeOf(&function{obj: fn, typeArgs: d.TypeArgs})
	b.frame.pkg, b.frame.name, b.frame.body, b.leading, b.entered[d.Func] = pkg, name.Name, d.Func.Body, true, true
	b.dependOn(fn)
	for _, obj := range Mentioned(Unalias(d.TypeArgs, nil)...) {
		if IsPackageLevel(obj) {
			b.dependOn(obj)
		}
	}

	for i, v := range slices.Collect(fn.Signature().Params().Variables()) {
		if isKernelType(v.Type(), "Thread") && (i == 0 || !takesThread(fn)) {
			b.declare(v, b.launchThread(v.Type()))
		} else {
			b.attempt(name, func() { b.declare(v, b.parameter(v)) })
		}
	}
	if v := fn.Signature().Recv(); v != nil {
		b.quietly(name, func() { b.declare(v, b.parameter(v)) })
	}
	for v := range fn.Signature().Results().Variables() {
		b.returning = b.frame.scope
		b.quietly(name, func() { b.declare(v, b.zero(b.frame.concrete(v.Type()))) })
	}
	b.stmts(d.Func.Body.List)
	b.move(name.Pos())
	if b.k.Body = b.cleaned(b.List); ir.Size(b.k.Body)+b.frame.called > compiler.MaxSize {
		b.refuse("%v", compiler.ErrTooLarge)
	}
	b.checkEscapes(b.List)
	b.k.Sources, b.k.Constants, b.k.Standard, b.built = b.sources(), b.constants(), b.inexact != "", true
}

// header refuses a function that cannot be a kernel, whatever its type arguments. It
// returns if the body can be checked all the same. A group that is refused is zero.
func (b *builder) header() (fn *types.Func, group [3]int) {
	d, pkg := b.decl, b.frame.pkg
	b.refusals = append(b.refusals, d.refusals...)
	b.move(d.Func.Name.Pos())
	group, sizes, err := b.groupOf(pkg, d)
	if err != nil {
		b.object("%v", err)
		group = [3]int{}
	}
	b.requireTyped(pkg, d.Func)
	fn, _ = pkg.Info.Defs[d.Func.Name].(*types.Func)
	if b.checkSignature(fn); len(b.refusals) == 0 {
		b.dependOnGroup(fn, sizes)
	}
	return fn, group
}

func (b *builder) checkSignature(fn *types.Func) {
	d := b.decl.Func
	if fn == nil || d.Body == nil || slices.Contains([]string{"_", "init", "main"}, d.Name.Name) {
		b.object("%s cannot be a kernel; use a function with a body and a name of its own", d.Name.Name)
	}
	if fn == nil {
		panic(refusal{})
	}
	sig := fn.Signature()
	if sig.Recv() != nil {
		b.object("a kernel cannot be a method; write a function that calls it")
	}
	if slices.ContainsFunc(slices.Collect(sig.TypeParams().TypeParams()), func(p *types.TypeParam) bool { return p.Obj().Name() == "_" }) {
		b.object("a launcher cannot pass on a type parameter named _; give it a name")
	}
	if sig.Results().Len() > 0 {
		b.object("a kernel has no results; write them to a slice parameter")
	}
	if sig.Variadic() {
		b.object("a kernel cannot be variadic; take a slice")
	}
	if !takesThread(fn) {
		b.object("the first parameter of a kernel must be a kernel.Thread; add t kernel.Thread")
	}
	if d.Body == nil || sig.RecvTypeParams().Len() > 0 {
		panic(refusal{})
	}
}

func takesThread(fn *types.Func) bool {
	params := fn.Signature().Params()
	return params.Len() > 0 && isKernelType(params.At(0).Type(), "Thread")
}

// move makes pos the source of what follows, unless it is in a library.
func (b *builder) move(pos token.Pos) {
	if pos != b.at && pos.IsValid() && !isLibrary(b.frame.pkg) {
		b.at, b.Pos = pos, b.portable(b.frame.pkg, pos)
	}
}

// enclosingFunc returns the function whose body holds pos, or nil.
func enclosingFunc(p *source.Package, pos token.Pos) *ast.FuncDecl {
	for _, file := range p.Files {
		for _, d := range file.Decls {
			if fn, ok := d.(*ast.FuncDecl); ok && fn.Body != nil && fn.Body.Pos() <= pos && pos < fn.End() {
				return fn
			}
		}
	}
	return nil
}

// check makes the kernel fail unless ok, if its checks are on.
func (b *builder) check(ok *ir.Instr, reason string) {
	b.Add(&ir.Instr{Op: ir.OpCheck, Args: []*ir.Instr{ok}, Reason: reason})
}

// require makes it fail even if they are off.
func (b *builder) require(ok *ir.Instr, reason string) {
	b.Add(&ir.Instr{Op: ir.OpRequire, Args: []*ir.Instr{ok}, Reason: reason})
}
