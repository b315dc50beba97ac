package ir

import (
	"math"
	"slices"

	"github.com/gantry-go/gantry/internal/slim"
)

// A Func is a function of the stored form. It may not call itself.
//
// Each call has Private and Shared memories and Vars of its own, which start with any
// contents. They outlast the call, as a Go variable does whose address is
// returned, but the next trip of a loop round the call may use them again.
type Func struct {
	Name            string // a hint for readers, unless the function is Named
	Params, Results []Type
	Body            []*Instr

	// Named says that this is an operation whose body the runtime carries, and
	// that Name is its permanent name. Its own Body is nil.
	Named bool

	// An OpInvoke has a Func of its own, with only these: the code, and the
	// caller's memory for each of that code's Inputs which is one.
	Routine  *Kernel
	Memories []*Memory
}

// Bodies has the body of each named operation, in which nothing is called.
type Bodies map[*Func][]*Instr

// Of returns the body of any function.
func (named Bodies) Of(f *Func) []*Instr {
	if f.Named {
		return named[f]
	}
	return f.Body
}

// Callees lists the functions that a body calls, directly or not. Each comes
// after those that it calls.
func Callees(body []*Instr) (all []*Func) {
	seen := map[*Func]bool{nil: true}
	var visit func(body []*Instr)
	visit = func(body []*Instr) {
		for in := range Walk(body) {
			if f := in.Func; !seen[f] && in.Op == OpCall {
				seen[f] = true
				visit(f.Body)
				all = append(all, f)
			}
		}
	}
	visit(body)
	return all
}

// InlinedSize is about the Size that a body has after Inline. It takes no
// longer for one that would be huge.
func InlinedSize(body []*Instr, named Bodies) int {
	sizes := map[*Func]int{}
	size := func(body []*Instr) (n int) {
		for in := range Walk(body) {
			n = min(n+1+sizes[in.Func], math.MaxInt32)
		}
		return n
	}
	for _, f := range Callees(body) {
		sizes[f] = size(named.Of(f))
	}
	return size(body)
}

// A Frame is one inlined call. The outermost body has the nil Frame.
type Frame struct {
	Caller *Frame
	Call   *Instr
}

// Inline returns a copy of a body in which each call is replaced by the code that
// it runs. Code with no position gets that of its call. If made is not nil, it
// is told of the copy that each call gets of each Private or Shared memory.
func Inline(body []*Instr, named Bodies, made func(in *Frame, original, clone *Memory)) []*Instr {
	x := inlining{Builder: &Builder{}, named: named, made: made}
	x.run(body)
	return x.List
}

// InlineExcept is Inline that keeps the calls of some functions.
func InlineExcept(body []*Instr, named Bodies, kept func(*Func) bool) []*Instr {
	x := inlining{Builder: &Builder{}, named: named, kept: kept}
	x.run(body)
	return x.List
}

// InlineHere is Inline that changes the body, and copies only the code of its calls.
func InlineHere(body []*Instr, named Bodies) []*Instr {
	returned := map[*Instr][]*Instr{}
	return Rewrite(body, func(b *Builder, in *Instr) *Instr {
		switch {
		case in.Op == OpCall && !in.Func.IsTile():
			x := inlining{Builder: b, named: named}
			returned[in] = x.call(in, in.Args)
			return nil
		case in.Op == OpResult && returned[in.Target] != nil:
			return returned[in.Target][in.Imm]
		}
		in.Args = slim.Clone(in.Args) // which it may have shared with another
		return in
	})
}

// An inlining copies the body of one frame.
type inlining struct {
	*Builder
	named Bodies
	made  func(*Frame, *Memory, *Memory)
	kept  func(*Func) bool

	frame *Frame
	site  *Pos
	args  []*Instr

	copies   map[*Instr]*Instr
	vars     map[*Var]*Var
	memories map[*Memory]*Memory
	returned map[*Instr][]*Instr // by call

	// A function that can return early is a block, and leaves its results in
	// variables. Any other gives them as values.
	end     *Instr
	outputs []*Var
	results []*Instr
}

func (x *inlining) run(body []*Instr) {
	x.copies, x.vars, x.memories, x.returned = make(map[*Instr]*Instr, Size(body)), map[*Var]*Var{}, map[*Memory]*Memory{}, map[*Instr][]*Instr{}
	x.list(body)
}

func (x *inlining) list(list []*Instr) {
	x.List = slices.Grow(x.List, len(list))
	for _, in := range list {
		if x.Pos = in.Pos; in.Pos == nil {
			x.Pos = x.site
		} else if x.site != nil && (in.Op == OpCall || in.Op == OpCheck || in.Op == OpRequire) {
			x.Pos = new(*in.Pos)
			x.Pos.Caller = x.site
		}
		args := make([]*Instr, len(in.Args))
		for i, a := range in.Args {
			args[i] = x.operand(a)
		}
		switch {
		case in.Op == OpCall && !in.Func.IsTile() && (x.kept == nil || !x.kept(in.Func)):
			x.returned[in] = x.call(in, args)
		case in.Op == OpResult && x.copies[in.Target] == nil:
			x.copies[in] = x.returned[in.Target][in.Imm]
		case in.Op == OpArg && x.frame != nil:
			x.copies[in] = x.args[in.Imm]
		case in.Op == OpReturn && x.end != nil:
			for i, v := range x.outputs {
				x.Set(v, args[i])
			}
			x.Break(x.end)
		case in.Op == OpReturn && x.frame != nil:
			x.results = args
		default:
			c := x.Add(new(*in))
			x.copies[in], c.Pos = c, x.Pos
			c.Args, c.Var, c.Mem, c.Target = args, x.variable(in.Var), x.memory(in.Mem), x.copies[in.Target]
			if in.Op.HasBody() {
				c.Body, c.Else = x.Nested(func() { x.list(in.Body) }), x.Nested(func() { x.list(in.Else) })
			}
		}
	}
}

func (x *inlining) call(call *Instr, args []*Instr) []*Instr {
	f, body := call.Func, x.named.Of(call.Func)
	callee := inlining{Builder: x.Builder, named: x.named, made: x.made, kept: x.kept, frame: &Frame{x.frame, call}, site: x.Pos, args: args}
	last := len(body) - 1
	if last >= 0 && body[last].Op == OpReturn && !Contains(body[:last], func(in *Instr) bool { return in.Op == OpReturn }) {
		callee.run(body)
		return callee.results
	}
	for _, t := range f.Results {
		callee.outputs = append(callee.outputs, &Var{Name: "result", Type: t})
	}
	x.Block(func(end *Instr) {
		callee.end = end
		callee.run(body)
	})
	x.Pos = callee.site
	for _, v := range callee.outputs {
		callee.results = append(callee.results, x.Get(v))
	}
	return callee.results
}

func (x *inlining) operand(a *Instr) *Instr {
	switch a.Op {
	case OpConst:
		return a
	case OpRef:
		return ConstRef(x.memory(a.Mem))
	}
	return x.copies[a]
}

func (x *inlining) variable(v *Var) *Var {
	if v != nil && x.vars[v] == nil {
		x.vars[v] = new(*v)
	}
	return x.vars[v]
}

func (x *inlining) memory(m *Memory) *Memory {
	if m == nil || m.Borrowed || m.Space != Shared && (m.Space != Private || x.frame == nil) {
		return m
	}
	if x.memories[m] == nil {
		x.memories[m] = new(*m)
		if x.made != nil {
			x.made(x.frame, m, x.memories[m])
		}
	}
	return x.memories[m]
}
