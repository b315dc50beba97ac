package compiler

import (
	"fmt"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/opt"
	"github.com/gantry-go/gantry/internal/slim"
)

// A kernel keeps functions out of line only if it is large. Its code is then quicker
// to build and no slower to run, since it would not fit a GPU's instruction cache.
const (
	largeKernel   = 12_000 // instructions, with every call inlined
	largeFunction = 150    // beyond those that pass its arguments
	leastSaved    = 1_500  // by one function
)

// An outlining has the functions of a kernel that become routines.
type outlining struct {
	kept     map[*ir.Func]bool
	routines map[string]*routine
	failed   bool // one has turned out not to fit, and the work has to start again
}

type routine struct {
	*ir.Kernel
	checks []*ir.Instr // one for each site
}

// chooseOutlining returns nil if all is to be inlined.
func chooseOutlining(body []*ir.Instr, named ir.Bodies) *outlining {
	if ir.InlinedSize(body, named) < largeKernel {
		return nil
	}
	funcs, copies := ir.Callees(body), map[*ir.Func]int{}
	count := func(body []*ir.Instr, times int) {
		for in := range ir.Walk(body) {
			copies[in.Func] += times
		}
	}
	count(body, 1)
	for _, f := range slices.Backward(funcs) {
		count(f.Body, copies[f])
	}

	o := &outlining{kept: map[*ir.Func]bool{}, routines: map[string]*routine{}}
	sizes, bound := map[*ir.Func]int{}, map[*ir.Func]bool{}
	for _, f := range funcs {
		for in := range ir.Walk(named.Of(f)) {
			sizes[f] += 1 + sizes[in.Func]
			bound[f] = bound[f] || bound[in.Func] || needsCaller(in)
		}
		passing := 2 * (len(f.Params) + len(f.Results))
		if !bound[f] && !slices.Contains(f.Results, ir.Ref) && sizes[f] >= largeFunction+passing && (copies[f]-1)*sizes[f] >= leastSaved {
			o.kept[f], sizes[f] = true, passing
		}
	}
	if len(o.kept) == 0 {
		return nil
	}
	return o
}

// outline settles which functions become routines, and lowers them. It tries, since
// only the simplified code shows where pointers point, and what barriers depend on.
func (u *unit) outline() {
	for u.outlining = chooseOutlining(u.stored.Body, u.named); u.outlining != nil; u.outlining.failed = false {
		clear(u.outlining.routines)
		for _, p := range resolving() {
			if p.run(u); u.outlining.failed {
				break
			}
		}
		if !u.outlining.failed {
			if !isUniform(u.k) {
				u.outlining = nil
			}
			return
		}
	}
}

// needsCaller reports whether an instruction has to be in one body with all that calls it.
func needsCaller(in *ir.Instr) bool {
	op := in.Op
	return op.IsCollective() || op.IsSubGroup() || op.ReadsLaunch() || op == ir.OpPrint || op == ir.OpPrecedes ||
		op.IsAccess() && in.Mem == nil && in.Accessed() == ir.Ref
}

func (o *outlining) keeps(f *ir.Func) bool { return o != nil && o.kept[f] }

// invoke turns each call that is left into an OpInvoke.
func (u *unit) invoke() {
	if u.outlining == nil {
		return
	}
	outputs := map[*ir.Func]*ir.Memory{}
	u.k.Body = ir.Rewrite(u.k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		switch in.Op {
		case ir.OpCall:
			if outputs[in.Func] == nil {
				outputs[in.Func] = &ir.Memory{Name: "results", Space: ir.Private, Size: 8 * (1 + len(in.Func.Results)), Align: 8}
			}
			u.call(b, in, outputs[in.Func])
			return nil
		case ir.OpResult:
			return fromNumber(b, in.Type, b.Access(ir.OpLoad, numberType(in.Type), outputs[in.Target.Func], ir.Const(ir.I32, 8+8*in.Imm)))
		}
		return in
	})
}

func (u *unit) call(b *ir.Builder, call *ir.Instr, outputs *ir.Memory) {
	if slices.ContainsFunc(call.Args, func(a *ir.Instr) bool { return a.Type == ir.Ref && !a.IsConst() }) {
		u.outlining.kept[call.Func], u.outlining.failed = false, true
	}
	if u.outlining.failed {
		return
	}
	r := u.routine(call)
	invoke := &ir.Instr{Op: ir.OpInvoke, Func: &ir.Func{Routine: r.Kernel}}
	for _, a := range call.Args {
		if a.Type != ir.Ref {
			invoke.Args = append(invoke.Args, toNumber(b, a))
		} else if isLent(a) {
			invoke.Func.Memories = append(invoke.Func.Memories, a.Mem)
		}
	}
	invoke.Func.Memories = append(invoke.Func.Memories, outputs)
	if len(r.checks) == 0 {
		b.Add(invoke)
		return
	}
	// The caller fails where the routine has.
	first := ir.Zero(ir.I32)
	b.Access(ir.OpStore, ir.I32, outputs, first, first)
	b.Add(invoke)
	site := b.Access(ir.OpLoad, ir.I32, outputs, first)
	b.If(b.With(ir.OpNe, site, 0), func() {
		for i, check := range r.checks {
			b.Add(&ir.Instr{Op: ir.OpCheck, Args: []*ir.Instr{b.With(ir.OpNe, site, int64(i+1))}, Reason: check.Reason, Pos: calledFrom(check.Pos, call.Pos)})
		}
	}, nil)
}

func calledFrom(at, caller *ir.Pos) *ir.Pos {
	if !at.IsValid() {
		return caller
	}
	chained := *at
	chained.Caller = calledFrom(at.Caller, caller)
	return &chained
}

// isLent is false for nil and for a table, which a routine knows by itself.
func isLent(ref *ir.Instr) bool { return ref.Mem != nil && ref.Mem.Space != ir.Table }

// routine lowers a function, once for the spaces that its pointers are in.
func (u *unit) routine(call *ir.Instr) *routine {
	f := call.Func
	key := fmt.Sprintf("%p", f)
	for _, a := range call.Args {
		if a.Type == ir.Ref && isLent(a) {
			key += " " + a.Mem.Space.String()
		} else if a.Type == ir.Ref {
			key += fmt.Sprintf(" %p", a.Mem)
		}
	}
	if r := u.outlining.routines[key]; r != nil {
		return r
	}
	r := &routine{Kernel: wrap(call)}
	r.Name, r.Unchecked, u.outlining.routines[key] = fmt.Sprint(f.Name, "#", len(u.outlining.routines)), u.stored.Unchecked, r

	inner := &unit{stored: r.Kernel, target: u.target, named: u.named, simplify: opt.Simplify, outlining: u.outlining, own: f}
	for _, p := range resolving() {
		if p.run(inner); u.outlining.failed {
			return r
		}
	}
	var checks []*ir.Instr
	for _, p := range guarding() {
		if p.name == checked {
			checks = slim.DeleteFunc(slim.Collect(ir.Walk(inner.k.Body)), func(in *ir.Instr) bool { return in.Op != ir.OpCheck })
		}
		p.run(inner)
	}
	r.checks = make([]*ir.Instr, len(inner.k.Sites))
	for _, in := range checks {
		r.checks[in.Imm] = in
	}
	for _, p := range u.target.Passes {
		p.Run(inner.k)
	}
	r.Kernel = inner.k
	return r
}

// wrap returns a routine that makes a call like the one given, and stores its results.
func wrap(like *ir.Instr) *ir.Kernel {
	var b ir.Builder
	k, call := &ir.Kernel{Routine: true}, &ir.Instr{Op: ir.OpCall, Func: like.Func}
	borrow := func(space ir.Space) *ir.Memory {
		m := &ir.Memory{Space: space, Size: 1, Align: 8, Borrowed: true}
		k.Inputs = append(k.Inputs, ir.Input{Memory: m})
		return m
	}
	for _, a := range like.Args {
		switch {
		case a.Type != ir.Ref:
			k.Inputs = append(k.Inputs, ir.Input{Type: numberType(a.Type)})
			a = fromNumber(&b, a.Type, b.Add(&ir.Instr{Op: ir.OpArg, Type: numberType(a.Type), Imm: int64(len(k.Inputs) - 1)}))
		case isLent(a):
			a = ir.ConstRef(borrow(a.Mem.Space))
		}
		call.Args = append(call.Args, a)
	}
	b.Add(call)
	outputs := borrow(ir.Private)
	for i, t := range like.Func.Results {
		x := b.Add(&ir.Instr{Op: ir.OpResult, Type: t, Target: call, Imm: int64(i)})
		b.Access(ir.OpStore, numberType(t), outputs, ir.Const(ir.I32, int64(8+8*i)), toNumber(&b, x))
	}
	k.Body = b.List
	return k
}

// A Bool is passed as an I32.
func numberType(t ir.Type) ir.Type {
	if t == ir.Bool {
		return ir.I32
	}
	return t
}

func toNumber(b *ir.Builder, x *ir.Instr) *ir.Instr {
	if x.Type == ir.Bool {
		return b.Op(ir.OpSelect, x, ir.Const(ir.I32, 1), ir.Zero(ir.I32))
	}
	return x
}

func fromNumber(b *ir.Builder, t ir.Type, x *ir.Instr) *ir.Instr {
	if t == ir.Bool {
		return b.With(ir.OpNe, x, 0)
	}
	return x
}
