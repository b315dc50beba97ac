package front

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/compiler/opt"
	"github.com/gantry-go/gantry/internal/compiler/source"
)

const (
	// maxInstances stops a kernel whose function arguments multiply beyond all use.
	maxInstances = 50_000

	// maxNesting is how often a function may be inside itself. Other type or
	// function arguments can make that end; recursion never does.
	maxNesting = 16
)

// A function is a declared function with its type arguments, or a closure with
// the variables that it has captured.
type function struct {
	obj      *types.Func
	typeArgs []types.Type

	closure *closure
	refs    []*ir.Instr // of the variables, each of which starts its memory
}

// A closure is a function literal where it was written.
type closure struct {
	number   int
	body     *ast.BlockStmt
	sig      *types.Signature
	scope    *scope
	captures []capture
	loop     *rangeBody // if it is the body of a range over a function
}

// A capture is a variable of the function around a literal.
type capture struct {
	obj  types.Object
	was  variable
	refs []int // where its own Ref, or those of its function, are in function.refs
}

// closureOf captures what the nodes use of the variables around them, and some more.
func (b *builder) closureOf(c *closure, more []types.Object, nodes ...ast.Node) *function {
	b.closures++
	c.number, c.scope = b.closures, b.frame.scope
	for _, root := range nodes {
		for n := range ast.Preorder(root) {
			id, _ := n.(*ast.Ident)
			more = append(more, b.info().Uses[id])
		}
	}
	fn, seen := &function{closure: c}, map[types.Object]bool{}
	for _, obj := range more {
		v, ok := b.frame.vars[obj]
		if !ok || seen[obj] {
			continue
		}
		captured, refs := capture{obj: obj, was: v}, []*ir.Instr{v.ref}
		if seen[obj] = true; v.fn != nil {
			refs = v.fn.refs
		}
		for _, ref := range refs {
			if !slices.Contains(fn.refs, ref) {
				fn.refs = append(fn.refs, ref)
			}
			captured.refs = append(captured.refs, slices.Index(fn.refs, ref))
		}
		c.captures = append(c.captures, captured)
	}
	return fn
}

// with returns the function as another one sees it, where its variables have other Refs.
func (fn function) with(refs []*ir.Instr) *function {
	fn.refs = refs
	return &fn
}

// A scope is a declared function with its type arguments. Its literals share it.
type scope struct {
	pkg      *source.Package
	name     string
	typeArgs map[*types.TypeParam]types.Type
	types    map[types.Type]types.Type // with typeArgs put in
}

// A frame is a body that is being translated.
type frame struct {
	*scope
	caller *frame // nil for the kernel
	body   *ast.BlockStmt
	called int // the instructions that its calls stand for

	vars    map[types.Object]variable
	hoisted map[ast.Expr][]value
	targets []target

	loop     *rangeBody // nil in a function that the user wrote as one
	returned *function  // if that is its result
	outputs  []place    // of the results; only a big one has a Ref
	named    []place    // the results, if they have names
	end      *ir.Instr  // the block that ends before those are read
}

func newFrame(s *scope, caller *frame, body *ast.BlockStmt) *frame {
	return &frame{scope: s, caller: caller, body: body, vars: map[types.Object]variable{}, hoisted: map[ast.Expr][]value{}}
}

// An instance is a function translated for some type and function arguments.
//
// It takes the Refs that it has captured, its parameters, and the Ref of each
// big result. A parameter is its leaves, the Refs that its function has
// captured, or the Ref of a copy if it is big.
type instance struct {
	params   []*types.Var
	results  []types.Type
	returned *function // if that is its result, which is then the Refs of that

	raw   *ir.Func // with every variable in memory, for checkEscapes
	clean *ir.Func // to be stored; nil until it is done
	size  int      // of clean, with all that it calls
}

func (b *builder) instance(fn *function, args []value) *instance {
	key := b.identify(nil, fn)
	for _, v := range args {
		if v.fn != nil {
			key = b.identify(key, v.fn)
		}
	}
	if in := b.instances[string(key)]; in != nil && in.clean != nil {
		return in
	}
	f, sig := b.enter(fn)
	depth, within := 0, 0
	for g := b.frame; g != nil; g = g.caller {
		if depth++; g.body == f.body {
			within++
		}
	}
	switch {
	case within > 0 && b.recursive[f.body]: // each further call would nest as deep again
		panic(refusal{})
	case b.instances[string(key)] != nil || within > maxNesting:
		b.recursive[f.body] = true
		b.object("a kernel cannot use recursion, and %s calls itself; write a loop, with an array as its stack", f.name)
		panic(refusal{})
	case depth >= stored.MaxNesting:
		b.giveUp("the kernel's calls are nested over %d deep; call from a loop", stored.MaxNesting)
	case len(b.instances) >= maxInstances:
		b.giveUp("the kernel calls over %d functions, each counted once for every set of type and function arguments; call from a loop", maxInstances)
	}
	in := &instance{raw: &ir.Func{Name: f.name}}
	b.instances[string(key)], b.byRaw[in.raw] = in, in

	defer func() {
		if in.clean == nil { // it was refused
			delete(b.instances, string(key))
		}
	}()

	at, pos, around := b.at, b.Pos, b.loop
	b.frame, b.Pos, b.loop = f, nil, nil
	if !isLibrary(f.pkg) {
		b.Pos = b.portable(f.pkg, f.body.Pos())
	}
	in.raw.Body = b.Nested(func() {
		b.receive(in, fn, sig, args)
		if f.loop != nil {
			b.yieldBody(in.params)
		} else {
			b.functionBody()
		}
	})
	if in.returned = f.returned; f.returned != nil {
		in.raw.Results = slices.Repeat([]ir.Type{ir.Ref}, len(f.returned.refs))
	}
	if len(b.refusals) > 0 && !ir.Leaves(in.raw.Body) { // its return was refused
		end := &ir.Instr{Op: ir.OpReturn}
		for _, t := range in.raw.Results {
			end.Args = append(end.Args, ir.Zero(t))
		}
		in.raw.Body = append(in.raw.Body, end)
	}
	clean := *in.raw
	clean.Body = b.cleaned(in.raw.Body)
	in.clean, in.size = &clean, ir.Size(clean.Body)+f.called
	b.frame, b.at, b.Pos, b.loop = f.caller, at, pos, around
	return in
}

// identify appends what tells a function from all others.
func (b *builder) identify(key []byte, fn *function) []byte {
	if fn.closure != nil {
		return fmt.Append(key, fn.closure.number, ";")
	}
	key = fmt.Appendf(key, "%p", fn.obj)
	for _, t := range fn.typeArgs {
		if b.typeIDs.At(t) == nil {
			b.typeIDs.Set(t, b.typeIDs.Len())
		}
		key = fmt.Append(key, " ", b.typeIDs.At(t))
	}
	return append(key, ';')
}

// enter returns the frame of a function, and its signature.
func (b *builder) enter(fn *function) (*frame, *types.Signature) {
	if c := fn.closure; c != nil {
		f := newFrame(c.scope, b.frame, c.body)
		f.loop = c.loop
		return f, c.sig
	}
	b.requireBody(fn)
	pkg, node := b.declaration(fn.obj)
	decl, sig := node.(*ast.FuncDecl), fn.obj.Signature()
	s := scopeOf(fn)
	if s.pkg = pkg; sig.Recv() != nil && pkg.Standard() {
		s.name = fn.obj.FullName()
	}
	switch {
	case decl.Body != nil:
	case pkg.Standard():
		b.refuse("a kernel cannot call %s, which is in assembly or in Go's runtime; write a version in Go, or do that on the host", s.name)
	default:
		b.refuse("a kernel cannot call %s, which is not written in Go; write a version in Go", s.name)
	}
	b.requireTyped(pkg, decl)
	b.entered[decl] = true
	b.dependOn(fn.obj)
	return newFrame(s, b.frame, decl.Body), sig
}

func scopeOf(fn *function) *scope {
	s := &scope{name: fn.obj.Pkg().Name() + "." + fn.obj.Name(), typeArgs: map[*types.TypeParam]types.Type{}, types: map[types.Type]types.Type{}}
	sig := fn.obj.Signature()
	params := sig.TypeParams()
	if sig.Recv() != nil {
		params = sig.RecvTypeParams()
	}
	for i, t := range fn.typeArgs {
		s.typeArgs[params.At(i)] = t
	}
	return s
}

// receive declares what an instance is given, and its results.
func (b *builder) receive(in *instance, fn *function, sig *types.Signature, args []value) {
	f := b.frame
	arg := func(t ir.Type) *ir.Instr {
		in.raw.Params = append(in.raw.Params, t)
		return b.Add(&ir.Instr{Op: ir.OpArg, Type: t, Imm: int64(len(in.raw.Params) - 1)})
	}
	refs := func(n int) (all []*ir.Instr) {
		for range n {
			all = append(all, arg(ir.Ref))
		}
		return all
	}
	params := slices.Collect(sig.Params().Variables())
	if fn.closure != nil {
		f.recapture(fn.closure, refs(len(fn.refs)))
	} else if sig.Recv() != nil {
		params = slices.Insert(params, 0, sig.Recv())
	}
	for i, p := range params {
		v := value{typ: f.concrete(p.Type())}
		switch given := args[i].fn; {
		case given != nil && is[*types.Signature](v.typ):
			v.fn = given.with(refs(len(given.refs)))
		case b.shape(v.typ).big:
			v.at = &place{v.typ, arg(ir.Ref), i64(0)}
		default:
			for _, l := range b.shape(v.typ).leaves {
				v.parts = append(v.parts, arg(l.t))
			}
		}
		in.params = append(in.params, types.NewParam(p.Pos(), p.Pkg(), p.Name(), v.typ))
		if b.declare(p, v); f.loop != nil {
			f.vars[in.params[i]] = f.vars[p]
		}
	}
	if r := sig.Results(); r.Len() == 1 && r.At(0).Name() == "" && is[*types.Signature](f.concrete(r.At(0).Type())) {
		in.results, f.outputs = []types.Type{f.concrete(r.At(0).Type())}, []place{{typ: f.concrete(r.At(0).Type())}}
		return
	}
	for v := range sig.Results().Variables() {
		out := place{typ: f.concrete(v.Type()), offset: i64(0)}
		if b.shape(out.typ).big {
			out.ref = arg(ir.Ref)
		}
		for _, l := range b.shape(out.typ).leaves {
			in.raw.Results = append(in.raw.Results, l.t)
		}
		if in.results, f.outputs = append(in.results, out.typ), append(f.outputs, out); v.Name() != "" {
			b.declare(v, b.zero(out.typ))
			f.named = append(f.named, f.vars[v].place)
		}
	}
}

// recapture gives the body of a closure the variables around its literal.
func (f *frame) recapture(c *closure, refs []*ir.Instr) {
	for _, captured := range c.captures {
		v, own := captured.was, []*ir.Instr{}
		for _, i := range captured.refs {
			own = append(own, refs[i])
		}
		if v.fn != nil {
			v.fn = v.fn.with(own)
		} else {
			v.ref = own[0]
		}
		f.vars[captured.obj] = v
	}
}

func (b *builder) functionBody() {
	f := b.frame
	if f.named == nil {
		if b.stmts(f.body.List); f.outputs == nil && !ir.Leaves(b.List) {
			b.Return()
		}
		return
	}
	b.Block(func(end *ir.Instr) {
		f.end = end
		b.stmts(f.body.List)
	})
	var results []value
	for _, p := range f.named {
		results = append(results, b.own(p))
	}
	b.leave(results)
}

// returnValues is a return statement. It has no values if the results have names.
func (b *builder) returnValues(results []value) {
	switch f := b.frame; {
	case f.loop != nil:
		b.returnFromLoop(results)
	case f.named == nil:
		b.leave(results)
	default:
		for i, v := range results {
			b.store(f.named[i], v)
		}
		b.Break(f.end)
	}
}

func (b *builder) leave(results []value) {
	var parts []*ir.Instr
	for i, v := range results {
		if f, out := b.frame, b.frame.outputs[i]; out.ref != nil {
			b.store(out, v)
		} else if v.fn != nil {
			if f.returned != nil && string(b.identify(nil, f.returned)) != string(b.identify(nil, v.fn)) {
				b.refuse("a function that returns a function must always return the same one; choose within that")
			}
			f.returned, parts = v.fn, slices.Clone(v.fn.refs)
		} else {
			parts = append(parts, b.assignable(v, out.typ).parts...)
		}
	}
	b.Typed(ir.OpReturn, ir.Void, parts...)
}

// cleaned returns a copy of a raw body, as it is to be stored.
func (b *builder) cleaned(raw []*ir.Instr) []*ir.Instr {
	if nesting(raw) >= stored.MaxNesting {
		b.refuse("the statements of %s are nested over %d deep; use a table, or split the function", b.frame.name, stored.MaxNesting)
	}
	body := ir.CloneList(raw)
	for in := range ir.Walk(body) {
		if callee := b.byRaw[in.Func]; callee != nil {
			in.Func = callee.clean
		}
	}
	return opt.Clean(body)
}

func nesting(list []*ir.Instr) (depth int) {
	for _, in := range list {
		if in.Op.HasBody() {
			depth = max(depth, 1+nesting(in.Body), 1+nesting(in.Else))
		}
	}
	return depth
}
