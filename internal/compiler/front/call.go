package front

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

const (
	// maxCalls stops a kernel whose inlined calls multiply beyond all use.
	maxCalls = 50_000

	// maxNesting is how often a function may be inside itself. Other type or
	// function arguments can make that end; recursion never does.
	maxNesting = 16
)

// A function is a declared function with its type arguments, or a literal with
// the call in which it was written.
type function struct {
	obj      *types.Func
	typeArgs []types.Type

	literal *ast.FuncLit
	outer   *frame
}

// functionOf returns the function that an expression stands for.
func (b *builder) functionOf(e ast.Expr) *function {
	switch e := ast.Unparen(e).(type) {
	case *ast.FuncLit:
		return &function{literal: e, outer: b.frame}
	case *ast.IndexListExpr:
		return b.functionOf(e.X)
	case *ast.IndexExpr:
		if is[*types.Signature](b.typeOf(e.X)) {
			return b.functionOf(e.X)
		}
	case *ast.SelectorExpr:
		if sel := b.info().Selections[e]; sel == nil {
			return b.functionOf(e.Sel)
		} else if fn := b.methodExpr(sel); fn != nil {
			return fn
		} else if sel.Kind() != types.FieldVal {
			b.refuse("a kernel cannot use a method as a value; call it, or wrap the call in a function literal")
		}
	case *ast.Ident:
		switch obj := b.info().Uses[e].(type) {
		case *types.Func:
			return &function{obj: obj.Origin(), typeArgs: b.frame.concreteList(b.info().Instances[e].TypeArgs)}
		case *types.Var:
			return b.variable(obj).fn
		}
	}
	b.shape(b.typeOf(e)) // refuses
	return nil
}

// methodExpr returns the method of T.M or (*T).M if that is how it was declared, or nil.
func (b *builder) methodExpr(sel *types.Selection) *function {
	if sel.Kind() != types.MethodExpr {
		return nil
	}
	receiver := b.frame.concrete(sel.Recv())
	obj, _, _ := types.LookupFieldOrMethod(receiver, false, sel.Obj().Pkg(), sel.Obj().Name())
	if method := obj.(*types.Func); types.Identical(method.Signature().Recv().Type(), receiver) && !types.IsInterface(receiver) {
		return methodOf(method, receiver)
	}
	return nil
}

func methodOf(method *types.Func, receiver types.Type) *function {
	if is[*types.Pointer](receiver) {
		receiver = elem(receiver)
	}
	return &function{obj: method.Origin(), typeArgs: slices.Collect(types.Unalias(receiver).(*types.Named).TypeArgs().Types())}
}

// callExpr evaluates a call that is not a conversion.
func (b *builder) callExpr(e *ast.CallExpr) []value {
	b.move(e.Pos())
	fun := ast.Unparen(e.Fun)
	if b.info().Types[fun].IsBuiltin() {
		return b.builtin(e)
	}
	var fn *function
	var args []value
	if sel, ok := fun.(*ast.SelectorExpr); ok && b.info().Selections[sel] != nil && b.info().Selections[sel].Kind() == types.MethodVal {
		b.hoist(sel.X)
		b.hoist(e.Args...)
		var receiver value
		fn, receiver = b.method(sel)
		args = []value{receiver}
	} else {
		fn = b.functionOf(fun)
		b.requireBody(fn)
		b.hoist(e.Args...)
	}
	receivers := len(args)
	args = append(args, b.exprs(e.Args)...)
	if b.move(e.Lparen); b.fset.Position(e.Pos()).Line == b.Pos.Line {
		b.move(e.Pos())
	}
	if sig := b.typeOf(fun).Underlying().(*types.Signature); sig.Variadic() && !e.Ellipsis.IsValid() {
		last := sig.Params().Len() - 1
		fixed, rest := receivers+last, b.frame.concrete(sig.Params().At(last).Type())
		args = append(args[:fixed:fixed], b.pack(rest, args[fixed:]))
	}
	return b.call(fn, args)
}

// pack returns the slice that a variadic function gets.
func (b *builder) pack(t types.Type, values []value) value {
	start, n := first(b.allocate("arguments", types.NewArray(elem(t), int64(len(values)))))
	for i, v := range values {
		b.store(b.element(start, i64(i)), v)
	}
	return sliceOf(t, start, n, n)
}

// method returns the method that a hoisted selector names, and its receiver.
func (b *builder) method(e *ast.SelectorExpr) (*function, value) {
	sel := b.info().Selections[e]
	obj, path := sel.Obj(), sel.Index()
	p := b.place(e.X)
	if types.IsInterface(obj.(*types.Func).Signature().Recv().Type()) { // a constraint's
		obj, path, _ = types.LookupFieldOrMethod(p.typ, true, obj.Pkg(), obj.Name())
	}
	b.move(e.Sel.Pos())
	p = b.selectPath(p, path[:len(path)-1])
	b.shape(p.typ)
	fn := methodOf(obj.(*types.Func), p.typ)
	b.requireBody(fn)
	switch wants, is := is[*types.Pointer](fn.obj.Signature().Recv().Type()), is[*types.Pointer](p.typ); {
	case wants && !is:
		return fn, pointerTo(types.NewPointer(p.typ), p)
	case is && !wants:
		p = b.deref(b.load(p))
	}
	return fn, b.load(p)
}

// requireBody refuses a function of an opaque package, before its arguments can
// be refused for a reason that helps less.
func (b *builder) requireBody(fn *function) {
	if fn.obj == nil {
		return
	}
	if _, decl := b.declaration(fn.obj); decl == nil {
		b.refuse("a kernel cannot call %s: gen compiles nothing of package %s, which relies on Go's runtime or the operating system; "+
			"do that on the host, and use slices for what goes in and out", fn.obj.FullName(), fn.obj.Pkg().Path())
	}
}

// call inlines a call. A receiver is the first argument.
func (b *builder) call(fn *function, args []value) []value {
	f := &frame{caller: b.frame, outer: fn.outer, vars: map[types.Object]variable{}, hoisted: map[ast.Expr][]value{}}
	var sig *types.Signature
	if fn.literal != nil {
		f.pkg, f.name, f.body, f.typeArgs, f.types = fn.outer.pkg, fn.outer.name, fn.literal.Body, fn.outer.typeArgs, fn.outer.types
		sig = f.pkg.Info.TypeOf(fn.literal).(*types.Signature)
	} else if results, ok := b.intrinsic(fn, args); ok {
		return results
	} else {
		sig = b.enter(f, fn)
	}
	depth := 0
	for g := b.frame; g != nil; g = g.caller {
		if g.body == f.body {
			depth++
		}
	}
	if depth > maxNesting {
		b.refuse("a kernel cannot use recursion, and %s calls itself; write a loop, with an array as its stack", f.name)
	}
	if b.calls++; b.calls > maxCalls {
		b.refuse("the kernel makes more than %d calls, which are all inlined; call from a loop", maxCalls)
	}

	at, pos := b.at, b.Pos
	b.frame = f
	if f.body == b.decl.Func.Body {
		b.leading = true
	}
	if sig.Recv() != nil {
		b.declare(sig.Recv(), args[0])
		args = args[1:]
	}
	for i, v := range args {
		b.declare(sig.Params().At(i), v)
	}
	for v := range sig.Results().Variables() {
		b.declare(v, b.zero(f.concrete(v.Type())))
		f.results = append(f.results, f.vars[v].place)
	}
	b.Block(func(end *ir.Instr) {
		f.end = end
		b.stmts(f.body.List)
	})
	b.frame, b.at, b.Pos = f.caller, at, pos
	var results []value
	for _, p := range f.results {
		results = append(results, b.load(p))
	}
	return results
}

// enter fills in the frame of a declared function, and returns its signature.
func (b *builder) enter(f *frame, fn *function) *types.Signature {
	b.requireBody(fn)
	pkg, node := b.declaration(fn.obj)
	decl, sig := node.(*ast.FuncDecl), fn.obj.Signature()
	f.pkg, f.body, f.name = pkg, decl.Body, fn.obj.Pkg().Name()+"."+fn.obj.Name()
	if sig.Recv() != nil && pkg.Standard() {
		f.name = fn.obj.FullName()
	}
	switch {
	case decl.Body != nil:
	case pkg.Standard():
		b.refuse("a kernel cannot call %s, which is in assembly or in Go's runtime; write a version in Go, or do that on the host", f.name)
	default:
		b.refuse("a kernel cannot call %s, which is not written in Go; write a version in Go", f.name)
	}
	b.requireTyped(pkg, decl)
	b.inlined[decl] = true
	params := sig.TypeParams()
	if sig.Recv() != nil {
		params = sig.RecvTypeParams()
	}
	f.typeArgs, f.types = map[*types.TypeParam]types.Type{}, map[types.Type]types.Type{}
	for i, t := range fn.typeArgs {
		f.typeArgs[params.At(i)] = t
	}
	return sig
}
