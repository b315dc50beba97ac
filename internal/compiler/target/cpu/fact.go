package cpu

import (
	"math"
	"math/bits"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// A fact is what is known of a value across a gang. Unless the value varies, lane i
// holds that of lane 0 plus i times the stride, even if its item is not running.
type fact struct {
	varies bool
	stride int64
	zeros  int   // lane 0 has at least so many low bits clear
	lo, hi int64 // bound an integer, read with a sign
}

//go:noinline
func (f fact) uniform() bool { return !f.varies && f.stride == 0 }

// fits reports whether an integer is the extension of its low 32 bits.
func (f fact) fits() bool { return f.lo >= math.MinInt32 && f.hi <= math.MaxInt32 }

// anyOf returns the fact of a uniform value about which nothing else is known.
func anyOf(t ir.Type) fact {
	if t == ir.I32 {
		return fact{lo: math.MinInt32, hi: math.MaxInt32}
	}
	return fact{lo: math.MinInt64, hi: math.MaxInt64}
}

func (f fact) join(g fact) fact {
	f.varies = f.varies || g.varies || f.stride != g.stride
	f.zeros, f.lo, f.hi = min(f.zeros, g.zeros), min(f.lo, g.lo), max(f.hi, g.hi)
	return f
}

// An analysis finds the facts of a kernel, and where its items may part.
type analysis struct {
	*liveness
	k     *ir.Kernel
	exact bool
	width int

	facts    map[*ir.Instr]fact
	varFacts map[*ir.Var]fact
	widened  map[*ir.Var]int // how often its bounds have grown

	// Items part at an If whose condition varies, and at a statement that some
	// leave before others. A Set is masked if those that wait meanwhile need the variable.
	parts, masked map[*ir.Instr]bool
	around        []*ir.Instr
}

func analyse(k *ir.Kernel, exact bool, width int) *analysis {
	a := &analysis{
		liveness: findLiveness(k.Body), k: k, exact: exact, width: width,
		facts: map[*ir.Instr]fact{}, varFacts: map[*ir.Var]fact{}, widened: map[*ir.Var]int{},
		parts: map[*ir.Instr]bool{}, masked: map[*ir.Instr]bool{},
	}
	for a.changed = true; a.changed; {
		a.changed = false
		a.follow(k.Body, nil)
	}
	return a
}

//go:noinline
func (a *analysis) fact(in *ir.Instr) fact {
	switch {
	case !in.IsConst():
		return a.facts[in]
	case in.Type.IsInt():
		return fact{zeros: bits.TrailingZeros64(uint64(in.Imm)), lo: in.Int(), hi: in.Int()}
	}
	return anyOf(in.Type)
}

func (a *analysis) part(in *ir.Instr) {
	a.changed = a.changed || !a.parts[in]
	a.parts[in] = true
}

// waiting adds the variables of the items that wait while a list of a statement runs.
func (a *analysis) waiting(outer varSet, in *ir.Instr, isElse bool) varSet {
	switch {
	case !a.parts[in], isElse && ir.Leaves(in.Body):
		return outer
	case in.Op == ir.OpIf && !isElse:
		return outer.union(a.otherwise[in])
	}
	return outer.union(a.after[in])
}

func (a *analysis) follow(list []*ir.Instr, waiting varSet) {
	for _, in := range list {
		switch {
		case in.Op.HasBody():
			if in.Op == ir.OpIf && !a.fact(in.Args[0]).uniform() {
				a.part(in)
			}
			a.around = append(a.around, in)
			a.follow(in.Body, a.waiting(waiting, in, false))
			a.follow(in.Else, a.waiting(waiting, in, true))
			a.around = a.around[:len(a.around)-1]
		case in.Op == ir.OpBreak:
			for i := len(a.around) - 1; a.around[i] != in.Target; i-- {
				if a.parts[a.around[i]] {
					a.part(in.Target)
				}
			}
		case in.Op == ir.OpSet:
			f := a.fact(in.Args[0])
			if a.masked[in] = a.has(waiting, in.Var); a.masked[in] {
				f.varies = true
			}
			a.assign(in.Var, f)
		case in.Op == ir.OpGet:
			if _, ok := a.varFacts[in.Var]; !ok {
				a.assign(in.Var, a.fact(ir.Zero(in.Type)))
			}
			a.facts[in] = a.varFacts[in.Var]
		case in.Type != ir.Void:
			a.facts[in] = a.derive(in)
		}
	}
}

func (a *analysis) assign(v *ir.Var, f fact) {
	old, ok := a.varFacts[v]
	if ok {
		f = old.join(f)
	}
	if ok && (f.lo != old.lo || f.hi != old.hi) {
		if a.widened[v]++; a.widened[v] > 2 {
			f.lo, f.hi = anyOf(v.Type).lo, anyOf(v.Type).hi
		}
	}
	a.varFacts[v], a.changed = f, a.changed || !ok || f != old
}

// derive returns the fact of an instruction from those of its operands.
func (a *analysis) derive(in *ir.Instr) fact {
	f := anyOf(in.Type)
	var args [3]fact
	for i, x := range in.Args[:min(len(in.Args), 3)] {
		args[i] = a.fact(x)
		f.varies = f.varies || !args[i].uniform()
	}
	switch op := in.Op; {
	case op == ir.OpLocalID, op == ir.OpGroupID && a.exact && in.Imm == 0:
		f.stride, f.zeros = 1, bits.TrailingZeros(uint(a.width))
	case op.IsAtomic():
		f.varies = true
	case op == ir.OpBallot:
		f.varies = a.width > subGroup
	case op == ir.OpShuffle:
		f.varies = !args[0].uniform() && (a.width > subGroup || !args[1].uniform())
	case in.Type.IsInt() && op.IsPure() && len(in.Args) > 0:
		if stride, zeros, ok := a.linear(in, args); ok {
			f.varies, f.stride, f.zeros = false, stride, min(zeros, 64)
		}
	}
	if in.Type == ir.I32 {
		f.stride = int64(int32(f.stride))
	}
	if a.width == 1 {
		f.varies, f.stride = false, 0
	}
	if lo, hi, ok := a.bounds(in, args); ok && in.Type.IsInt() && lo >= f.lo && hi <= f.hi {
		f.lo, f.hi = lo, hi
	}
	return f
}

// linear returns the stride of an operation whose lane 0 follows from those of its operands.
func (a *analysis) linear(in *ir.Instr, args [3]fact) (stride int64, zeros int, ok bool) {
	x, y := args[0], args[1]
	if x.varies || y.varies || args[2].varies {
		return 0, 0, false
	}
	constant := y.uniform() && y.lo == y.hi
	// The lanes of x differ only in so many low bits, if no carry leaves them.
	differ := bits.Len64(uint64(x.stride) * uint64(a.width-1))
	confined := constant && x.stride >= 0 && x.stride < 1<<20 && differ <= min(x.zeros, 30)
	shifts := constant && y.lo >= 0 && y.lo < int64(in.Type.Bits())
	switch in.Op {
	case ir.OpAdd:
		return x.stride + y.stride, min(x.zeros, y.zeros), true
	case ir.OpSub:
		return x.stride - y.stride, min(x.zeros, y.zeros), true
	case ir.OpMul:
		return x.stride * y.lo, x.zeros + y.zeros, constant || x.uniform() && y.uniform()
	case ir.OpShl:
		return x.stride << (y.lo & 63), x.zeros + int(y.lo&63), shifts
	case ir.OpShrS, ir.OpShrU:
		whole := y.lo >= int64(differ) || x.stride&(1<<(y.lo&63)-1) == 0
		return x.stride >> (y.lo & 63), max(x.zeros-int(y.lo), 0), shifts && confined && whole
	case ir.OpAnd:
		if low := int64(1)<<differ - 1; y.lo&low == low {
			return x.stride, x.zeros, confined
		}
		return 0, y.zeros, confined && y.zeros >= differ
	case ir.OpNarrow:
		return x.stride, x.zeros, true
	case ir.OpExtendS, ir.OpExtendU:
		// Lanes that stay in so short a range have not wrapped.
		short := x.hi-x.lo <= math.MaxInt32 && (in.Op == ir.OpExtendS || x.lo >= 0)
		return x.stride, x.zeros, short || x.uniform()
	case ir.OpSelect:
		return y.stride, min(y.zeros, args[2].zeros), y.stride == args[2].stride
	}
	return 0, 0, false
}

// bounds returns those of an integer, unless it may have overflowed. They hold
// without any check or condition, so for the lanes of a stride that do not run too.
func (a *analysis) bounds(in *ir.Instr, args [3]fact) (lo, hi int64, ok bool) {
	x, y := args[0], args[1]
	within := func(limit int64) bool { return min(x.lo, y.lo) > -limit && max(x.hi, y.hi) < limit }
	shifts := y.lo == y.hi && y.lo >= 0 && y.lo < int64(in.Type.Bits())
	switch in.Op {
	case ir.OpLocalID:
		return 0, int64((a.k.Items()+a.width-1)&-a.width - 1), true
	case ir.OpGroupSize:
		return 1, 1 << 16, true
	case ir.OpLen, ir.OpGroupID, ir.OpGroups, ir.OpGridSize:
		return 0, 1 << 60, true
	case ir.OpLoad:
		return 0, 1<<(8*in.Width) - 1, in.Width < 4
	case ir.OpBallot:
		return 0, 1<<subGroup - 1, true
	case ir.OpClz, ir.OpPopCount:
		return 0, 64, true
	case ir.OpAdd:
		return x.lo + y.lo, x.hi + y.hi, within(1 << 62)
	case ir.OpSub:
		return x.lo - y.hi, x.hi - y.lo, within(1 << 62)
	case ir.OpMul:
		return min(x.lo*y.lo, x.lo*y.hi, x.hi*y.lo, x.hi*y.hi), max(x.lo*y.lo, x.lo*y.hi, x.hi*y.lo, x.hi*y.hi), within(1 << 31)
	case ir.OpShl:
		return x.lo << (y.lo & 63), x.hi << (y.lo & 63), shifts && y.lo < 32 && x.fits()
	case ir.OpShrS, ir.OpShrU:
		if in.Op == ir.OpShrU && x.lo < 0 {
			return 0, int64(math.MaxUint64 >> (64 - in.Type.Bits()) >> uint64(y.lo&63) & uint64(math.MaxInt64)), shifts && y.lo > 0
		}
		return x.lo >> (y.lo & 63), x.hi >> (y.lo & 63), shifts
	case ir.OpAnd, ir.OpMinU:
		if x.lo < 0 || y.lo >= 0 && y.hi < x.hi {
			x = y
		}
		return 0, x.hi, x.lo >= 0
	case ir.OpOr, ir.OpXor:
		return 0, 1<<bits.Len64(uint64(x.hi|y.hi)) - 1, x.lo >= 0 && y.lo >= 0
	case ir.OpMinS:
		return min(x.lo, y.lo), min(x.hi, y.hi), true
	case ir.OpMaxS:
		return max(x.lo, y.lo), max(x.hi, y.hi), true
	case ir.OpDivS, ir.OpDivU:
		return 0, x.hi / max(y.lo, 1), x.lo >= 0 && y.lo >= 0
	case ir.OpRemS, ir.OpRemU:
		return 0, max(y.hi, 1) - 1, y.lo >= 0 && (x.lo >= 0 || in.Op == ir.OpRemU)
	case ir.OpSelect:
		return min(y.lo, args[2].lo), max(y.hi, args[2].hi), true
	case ir.OpExtendU:
		if x.lo < 0 {
			return 0, math.MaxUint32, true
		}
		return x.lo, x.hi, true
	case ir.OpExtendS, ir.OpNarrow:
		return x.lo, x.hi, true
	}
	return 0, 0, false
}
