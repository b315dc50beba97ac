package opt

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// A course is how a value goes from one copy of some code to the next.
type course uint8

const (
	fixed      course = iota + 1 // it stays the same
	linear                       // an I64 to which each copy adds the same, with wrapping
	varied                       // it can be computed ahead
	unforeseen                   // it depends on what the code loads, or on a variable that it sets
)

// A forecast computes, ahead of several copies of some code, what they will
// compute: those of neighbouring items, or of a loop's next trips. It tests there
// all that could stop a copy, and gives up unless none is stopped. Nothing has
// happened by then, so the code as it was can take over, and fail where it should.
type forecast struct {
	ir.Builder
	k       *ir.Kernel
	courses map[*ir.Instr]course      // of each instruction in the code; any other is fixed
	values  []map[*ir.Instr]*ir.Instr // by copy
	giveUp  *ir.Instr                 // what to break out of

	// masks says that a branch may be run by copies that do not take it. Those of
	// its loads that are in bounds in every copy become safe.
	masks bool
	safe  map[*ir.Instr]bool

	// These are for bundles. A clamp at one of the edges becomes safe too.
	clamps map[*ir.Instr]clamp
	edges  map[*ir.Instr]bool
	last   *ir.Instr // the index of the last item
}

// newForecast follows the values of some code. given has the course of those that
// differ between copies by themselves, and 0 for all others.
func newForecast(k *ir.Kernel, code []*ir.Instr, given func(*ir.Instr) course) *forecast {
	f := &forecast{k: k, courses: map[*ir.Instr]course{}, safe: map[*ir.Instr]bool{}}
	for in := range ir.Walk(code) {
		if f.courses[in] = given(in); f.courses[in] == 0 {
			f.courses[in] = f.derive(in)
		}
	}
	return f
}

//go:noinline
func (f *forecast) course(x *ir.Instr) course { return max(fixed, f.courses[x]) }

func (f *forecast) foresees(x *ir.Instr) bool { return f.course(x) != unforeseen }

func (f *forecast) derive(in *ir.Instr) course {
	if !in.Op.IsPure() {
		return unforeseen
	}
	c := fixed
	for _, a := range in.Args {
		c = max(c, f.course(a))
	}
	switch op := in.Op; {
	case c != linear, op == ir.OpAdd, op == ir.OpSub:
		return c
	case op == ir.OpMul && f.course(in.Args[0]) != f.course(in.Args[1]), op == ir.OpShl && in.Args[1].IsConst():
		return linear
	}
	return varied
}

// begin makes room for that many copies.
//
//go:noinline
func (f *forecast) begin(copies int, giveUp *ir.Instr) {
	f.values, f.giveUp = make([]map[*ir.Instr]*ir.Instr, copies), giveUp
	for i := range f.values {
		f.values[i] = map[*ir.Instr]*ir.Instr{}
	}
}

// value appends what a copy will have for x, which is foreseen.
func (f *forecast) value(x *ir.Instr, nth int) *ir.Instr {
	if f.courses[x] == 0 {
		return x
	}
	if f.course(x) == fixed {
		nth = 0
	}
	if known := f.values[nth][x]; known != nil {
		return known
	}
	for _, a := range x.Args {
		f.values[nth][a] = f.value(a, nth)
	}
	if x.Op == ir.OpLoad {
		f.requireInBounds(x, nil)
	}
	ahead := x.Copy(f.values[nth])
	if mayTrap(ahead) {
		traps := ir.OpLeS
		if x.Op == ir.OpDivU || x.Op == ir.OpRemU {
			traps = ir.OpEq
		}
		f.BreakIf(f.With(traps, ahead.Args[1], 0), f.giveUp)
	}
	return f.Add(ahead)
}

func mayTrap(in *ir.Instr) bool {
	return in.Op.Divides() && (!in.Args[1].IsConst() || in.Args[1].Int() < 1)
}

// always appends a Bool that is true only if cond is as wanted in every copy.
func (f *forecast) always(cond *ir.Instr, want bool) *ir.Instr {
	all := ir.ConstBool(true)
	for _, fact := range analysis.Implied(cond, want) {
		if !fact.Splits() {
			all = f.Op(ir.OpAnd, all, f.inEachCopy(fact.Cond, fact.Value))
		}
	}
	return all
}

func (f *forecast) inEachCopy(cond *ir.Instr, want bool) *ir.Instr {
	if f.course(cond) == fixed {
		return f.is(f.value(cond, 0), want)
	}
	if moving, _, ok := f.bound(cond); ok {
		return f.atTheEnds(cond, moving, want)
	}
	all := ir.ConstBool(true)
	for nth := range f.values {
		all = f.Op(ir.OpAnd, all, f.is(f.value(cond, nth), want))
	}
	return all
}

func (f *forecast) is(cond *ir.Instr, want bool) *ir.Instr {
	if want {
		return cond
	}
	return f.Op(ir.OpNot, cond)
}

// bound recognises a test of which is less: a linear or clamped value, or a fixed one.
func (f *forecast) bound(cond *ir.Instr) (moving, bound *ir.Instr, ok bool) {
	if !slices.Contains([]ir.Op{ir.OpLtS, ir.OpLeS, ir.OpLtU, ir.OpLeU}, cond.Op) {
		return nil, nil, false
	}
	if moving, bound = cond.Args[0], cond.Args[1]; f.course(moving) == fixed {
		moving, bound = bound, moving
	}
	return moving, bound, (f.course(moving) == linear || f.clamps[moving].held) && f.course(bound) == fixed
}

// atTheEnds makes such a test in the first copy and in the last. That speaks for those
// between if the moving value goes one way, and does not wrap. Ranges nearly always
// prove the tests of that.
func (f *forecast) atTheEnds(cond, moving *ir.Instr, want bool) *ir.Instr {
	end := len(f.values) - 1
	all := f.Op(ir.OpAnd, f.is(f.value(cond, 0), want), f.is(f.value(cond, end), want))
	inOrder := func(x, y *ir.Instr) { all = f.Op(ir.OpAnd, all, f.Op(ir.OpLeS, x, y)) }

	// If the first two values are moderate, so is the step.
	const moderate = 1 << 56
	for nth := range 2 {
		x := f.value(moving, nth)
		inOrder(ir.Const(ir.I64, -moderate), x)
		inOrder(x, ir.Const(ir.I64, moderate))
	}
	if cond.Op == ir.OpLtS || cond.Op == ir.OpLeS {
		return all
	}
	// With no sign, it also wraps where it crosses 0. So neither end may be negative.
	zero := ir.Zero(ir.I64)
	if less := cond.Args[0]; want == (moving == less) {
		_, bound, _ := f.bound(cond)
		inOrder(zero, f.value(bound, 0)) // both are below it
	} else {
		inOrder(zero, f.value(moving, 0))
		inOrder(zero, f.value(moving, end))
	}
	return all
}

// require gives up unless ok holds. A path that is not nil says whether that matters.
func (f *forecast) require(ok, path *ir.Instr) {
	failed := f.Op(ir.OpNot, ok)
	if path != nil {
		failed = f.Op(ir.OpAnd, path, failed)
	}
	f.BreakIf(failed, f.giveUp)
}

// requireInBounds makes a foreseen load from a buffer safe, whatever comes before it.
// Its own check may be gone, on the strength of a test that it is about to pass by.
func (f *forecast) requireInBounds(load, path *ir.Instr) {
	size, index := int64(f.k.Params[load.Mem.Param].Size), load.Args[0]
	limit := f.Add(&ir.Instr{Op: ir.OpLen, Type: ir.I64, Mem: load.Mem})
	var code ir.Builder
	switch element, at := peel(load); {
	case size > 1 && element.Op == ir.OpMul && element.Args[1].Is(size) && 0 <= at && at < size:
		index = element.Args[0]
	case load.Imm != 0:
		index = code.With(ir.OpAdd, index, load.Imm)
		fallthrough
	default:
		limit = f.With(ir.OpMul, limit, size)
	}
	inside := code.Op(ir.OpLtU, index, limit)
	for _, in := range code.List {
		f.courses[in] = f.derive(in)
	}
	f.require(f.always(inside, true), path)
	f.safe[load] = true
}

// peel returns a value and a constant whose sum is where an access goes.
//
//go:noinline
func peel(access *ir.Instr) (*ir.Instr, int64) {
	if x := access.Args[0]; x.Op == ir.OpAdd && x.Args[1].IsConst() {
		return x.Args[0], access.Imm + x.Args[1].Int()
	}
	return access.Args[0], access.Imm
}

// hoist makes the checks that it foresees, and returns the list without them. The
// path, unless it is nil, is true if some copy gets to the list.
//
//go:noinline
func (f *forecast) hoist(list []*ir.Instr, path *ir.Instr, masked bool) []*ir.Instr {
	return slim.DeleteFunc(list, func(in *ir.Instr) bool {
		f.Pos = in.Pos
		switch {
		case in.Op == ir.OpCheck && f.foresees(in.Args[0]) && !in.Args[0].IsConst():
			f.require(f.always(in.Args[0], true), path)
			return true
		case in.Op == ir.OpLoad && masked && in.Touches(ir.Global) && f.foresees(in.Args[0]):
			f.requireInBounds(in, path)
		case f.clampsAtEdge(in):
			f.requireInside(in, path)
		case in.Op == ir.OpIf && ir.Contains([]*ir.Instr{in}, func(x *ir.Instr) bool { return x.Op == ir.OpCheck || x.Touches(ir.Global) }):
			cond := in.Args[0]
			masked := masked || f.masks && f.course(cond) != fixed
			in.Body, in.Else = f.hoist(in.Body, f.further(path, cond, true), masked), f.hoist(in.Else, f.further(path, cond, false), masked)
		case in.Op.HasBody():
			in.Body = f.hoist(in.Body, path, false)
		}
		return false
	})
}

// further returns the path to an arm of a branch.
func (f *forecast) further(path, cond *ir.Instr, taken bool) *ir.Instr {
	if !f.foresees(cond) {
		return path
	}
	some := f.Op(ir.OpNot, f.always(cond, !taken))
	if path == nil {
		return some
	}
	return f.Op(ir.OpAnd, path, some)
}

// asCheck appends a check that fails where a branch is taken, or else where it is not.
func asCheck(b *ir.Builder, branch *ir.Instr, taken bool) *ir.Instr {
	cond := branch.Args[0]
	if taken {
		cond = b.Op(ir.OpNot, cond)
	}
	return b.Add(&ir.Instr{Op: ir.OpCheck, Args: []*ir.Instr{cond}, Pos: branch.Pos})
}
