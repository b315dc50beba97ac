package opt

import (
	"math"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// A shaper rids a kernel of its returns, ahead of bundling.
type shaper struct {
	*forecast
	flat bool // the grid has one row, so few bundles lie at any edge
}

// exits rewrites a list whose end is the kernel's. At the top, a test for the edge
// of the data becomes a check, so that the few bundles which it cuts give up. One that
// follows a write is no edge: the items on both sides of it have work. After any other
// early return, the rest of the list moves into the other arm.
func (s shaper) exits(list []*ir.Instr, top bool) []*ir.Instr {
	var b ir.Builder
	returns := func(arm []*ir.Instr) bool { return ir.Leaves(arm) && arm[len(arm)-1].Op == ir.OpReturn }
	if returns(list) {
		list = list[:len(list)-1]
	}
	for i, in := range list {
		b.Pos = in.Pos
		switch rest := list[i+1:]; {
		case in.Op != ir.OpIf:
		case top && len(in.Body) == 1 && returns(in.Body) && len(in.Else) == 0 && s.isEdge(in.Args[0], false):
			asCheck(&b, in, true)
			continue
		case top && len(rest) == 0 && len(in.Else) == 0 && s.isEdge(in.Args[0], true):
			asCheck(&b, in, false)
			return append(b.List, s.exits(in.Body, true)...)
		case len(rest) == 0 || returns(in.Body):
			in.Body, in.Else = s.exits(in.Body, false), s.exits(slim.Concat(in.Else, rest), false)
			return append(b.List, in)
		}
		b.Add(in)
		top = top && !writes(in)
	}
	return b.List
}

func writes(in *ir.Instr) bool {
	return ir.Contains([]*ir.Instr{in}, func(x *ir.Instr) bool { return x.Op.Writes() })
}

// isEdge reports whether the items of nearly every bundle agree on a condition.
func (s shaper) isEdge(cond *ir.Instr, inside bool) bool {
	return !slices.ContainsFunc(analysis.Implied(cond, inside), func(f analysis.Fact) bool {
		if f.Splits() || s.course(f.Cond) == fixed {
			return false
		}
		_, bound, ok := s.bound(f.Cond)
		return !ok || !s.flat && !bound.Op.ReadsLaunch()
	})
}

// mergeStores makes one store, after a branch, of two to one place that end its arms.
func mergeStores(list []*ir.Instr) []*ir.Instr {
	return ir.Rewrite(list, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		if in.Op != ir.OpIf {
			return in
		}
		var after []*ir.Instr
		for {
			one, other := lastStore(in.Body), lastStore(in.Else)
			if one < 0 || other < 0 || !samePlace(in.Body[one], in.Else[other]) {
				break
			}
			merged, value := *in.Body[one], &ir.Var{Name: "stored", Type: in.Body[one].Accessed()}
			for _, store := range [...]*ir.Instr{in.Body[one], in.Else[other]} {
				*store = ir.Instr{Op: ir.OpSet, Var: value, Args: store.Args[1:], Pos: store.Pos}
			}
			after = append(b.Nested(func() {
				merged.Args = []*ir.Instr{recompute(b, merged.Args[0], in.Body), b.Get(value)}
				b.Add(&merged)
			}), after...)
		}
		b.Add(in)
		b.List = append(b.List, after...)
		return nil
	})
}

// lastStore returns the index of a store after which an arm only computes, or -1.
func lastStore(arm []*ir.Instr) int {
	for i, in := range slices.Backward(arm) {
		if in.Op == ir.OpStore && in.Touches(ir.Global) {
			return i
		} else if !in.Op.IsPure() && in.Op != ir.OpSet && in.Op != ir.OpGet {
			break
		}
	}
	return -1
}

func samePlace(a, b *ir.Instr) bool {
	return a.Mem == b.Mem && a.Imm == b.Imm && a.Width == b.Width && a.Accessed() == b.Accessed() && sameValue(a.Args[0], b.Args[0], 6)
}

func sameValue(a, b *ir.Instr, depth int) bool {
	return a == b || depth > 0 && a.Op.IsPure() && a.Op == b.Op && a.Type == b.Type && a.Imm == b.Imm && a.Mem == b.Mem && a.Width == b.Width &&
		slices.EqualFunc(a.Args, b.Args, func(a, b *ir.Instr) bool { return sameValue(a, b, depth-1) })
}

// recompute appends a value of an arm again, after its branch. It is pure as far as it is the arm's.
func recompute(b *ir.Builder, x *ir.Instr, arm []*ir.Instr) *ir.Instr {
	if !slim.Contains(arm, x) {
		return x
	}
	again := map[*ir.Instr]*ir.Instr{}
	for _, a := range x.Args {
		again[a] = recompute(b, a, arm)
	}
	return b.Add(x.Copy(again))
}

// liftIndices computes in 64 bits each index of 32 that grows evenly from item to
// item, so that it is seen to. Checks make a bundle give up where it would wrap.
func (f *forecast) liftIndices(list []*ir.Instr) []*ir.Instr {
	indices := map[*ir.Instr]bool{}
	for in := range ir.Walk(list) {
		if in.Touches(ir.Global) {
			x, _ := peel(in)
			if x.Op == ir.OpMul && x.Args[1].IsConst() {
				x = x.Args[0]
			}
			indices[x] = (x.Op == ir.OpExtendS || x.Op == ir.OpExtendU) && f.course(x) == varied
		}
	}
	return ir.Rewrite(list, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		if !indices[in] {
			return in
		}
		var code ir.Builder
		index, least := f.lift(&code, in.Args[0], 6), int64(0)
		if index == nil {
			return in
		}
		for _, x := range code.List {
			b.Add(x)
		}
		if in.Op == ir.OpExtendS {
			least = math.MinInt32
		}
		b.Typed(ir.OpCheck, ir.Void, b.Op(ir.OpLeS, ir.Const(ir.I64, least), index))
		b.Typed(ir.OpCheck, ir.Void, b.With(ir.OpLeS, index, least+math.MaxUint32))
		return index
	})
}

// lift returns a linear or fixed I64 whose low half is x, or nil.
func (f *forecast) lift(b *ir.Builder, x *ir.Instr, depth int) *ir.Instr {
	switch op := x.Op; {
	case x.IsConst():
		return ir.Const(ir.I64, x.Int())
	case f.course(x) == fixed:
		return b.Typed(ir.OpExtendS, ir.I64, x)
	case op == ir.OpNarrow && f.course(x.Args[0]) == linear:
		return x.Args[0]
	case depth > 0 && (op == ir.OpAdd || op == ir.OpSub || op == ir.OpMul && x.Args[1].IsConst()):
		if left, right := f.lift(b, x.Args[0], depth-1), f.lift(b, x.Args[1], depth-1); left != nil && right != nil {
			return b.Op(op, left, right)
		}
	}
	return nil
}
