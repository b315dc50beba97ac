package cpu

import (
	"math/bits"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// A lowering takes a Resolved kernel to the operations that the emitter has. No
// common pass may follow it, because OpLocalID then counts all the items of a group.
type lowering struct {
	k     *ir.Kernel
	exact bool
	width int
	fuse  bool
}

func (l lowering) run() {
	b := ir.Builder{Pos: &l.k.Pos}
	b.Block(func(end *ir.Instr) {
		b.List = ir.Rewrite(l.k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
			if in.Op == ir.OpReturn {
				in.Op, in.Target = ir.OpBreak, end
			}
			return l.instr(b, in)
		})
	})
	l.k.Body = threadExits(b.List)
	ownLoopVars(l.k)
}

// item returns the item's index in its group, or in its row of the grid.
func (l lowering) item(b *ir.Builder) *ir.Instr {
	if l.exact {
		return b.Typed(ir.OpNarrow, ir.I32, b.Dim(ir.OpGroupID, 0))
	}
	return b.Dim(ir.OpLocalID, 0)
}

func (l lowering) instr(b *ir.Builder, in *ir.Instr) *ir.Instr {
	switch op := in.Op; {
	case op == ir.OpLocalID:
		x, inner := l.item(b), 1
		for _, n := range l.k.Group[:in.Imm] {
			inner *= n
		}
		if x = divide(b, ir.OpDivU, x, int64(inner)); inner*l.k.Group[in.Imm] < l.k.Items() {
			x = divide(b, ir.OpRemU, x, int64(l.k.Group[in.Imm]))
		}
		return x
	case op == ir.OpLane:
		return b.With(ir.OpAnd, l.item(b), subGroup-1)
	case op.Divides() && in.Args[1].IsConst() && in.Args[1].Int() > 0:
		return divide(b, op, in.Args[0], in.Args[1].Int())
	case op == ir.OpEq && in.Args[0].Type == ir.Bool:
		return b.Op(ir.OpNot, b.Op(ir.OpXor, in.Args...))
	case op == ir.OpNe && in.Args[0].Type == ir.Bool:
		return b.Op(ir.OpXor, in.Args...)
	case op == ir.OpMulAdd && l.fuse:
		in.Op = ir.OpFMA
	case op == ir.OpMulAdd:
		return b.Op(ir.OpFAdd, b.Op(ir.OpFMul, in.Args[0], in.Args[1]), in.Args[2])
	case op == ir.OpRsqrt:
		root := b.Op(ir.OpSqrt, b.Typed(ir.OpFToF, ir.F64, in.Args[0]))
		return b.Typed(ir.OpFToF, ir.F32, b.Op(ir.OpFDiv, ir.ConstFloat(ir.F64, 1), root))
	case op == ir.OpFToU:
		return toUnsigned(b, in.Type, in.Args[0])
	case in.Touches(ir.Private) && l.width > 1:
		// The items' copies of each number lie side by side.
		own := b.With(ir.OpMul, b.With(ir.OpAnd, l.item(b), int64(l.width-1)), int64(in.Width))
		in.Args[0], in.Imm = b.Op(ir.OpAdd, b.With(ir.OpMul, in.Args[0], int64(l.width)), own), in.Imm*int64(l.width)
	}
	return in
}

// divide divides by a positive constant, with shifts if it is a power of two.
func divide(b *ir.Builder, op ir.Op, x *ir.Instr, by int64) *ir.Instr {
	shift, size := int64(bits.TrailingZeros64(uint64(by))), int64(x.Type.Bits())
	switch {
	case by&(by-1) != 0:
		return b.With(op, x, by)
	case by == 1 && (op == ir.OpDivU || op == ir.OpDivS):
		return x
	case op == ir.OpDivU:
		return b.With(ir.OpShrU, x, shift)
	case op == ir.OpRemU || by == 1:
		return b.With(ir.OpAnd, x, by-1)
	}
	biased := b.Op(ir.OpAdd, x, b.With(ir.OpShrU, b.With(ir.OpShrS, x, size-1), size-shift))
	if op == ir.OpDivS {
		return b.With(ir.OpShrS, biased, shift)
	}
	return b.Op(ir.OpSub, x, b.With(ir.OpAnd, biased, -by))
}

func toUnsigned(b *ir.Builder, t ir.Type, x *ir.Instr) *ir.Instr {
	if t == ir.I32 {
		return b.Typed(ir.OpNarrow, t, b.Typed(ir.OpFToS, ir.I64, x))
	}
	top := ir.ConstFloat(x.Type, 1<<63)
	small := b.Op(ir.OpFLt, x, top)
	low := b.Typed(ir.OpFToS, t, b.Op(ir.OpSelect, small, x, b.Op(ir.OpFSub, x, top)))
	return b.Op(ir.OpOr, low, b.Op(ir.OpSelect, small, ir.Zero(t), ir.Const(t, -1<<63)))
}

// threadExits moves a break on the result of && or || into the two arms that set that result.
func threadExits(list []*ir.Instr) []*ir.Instr {
	for i := 0; i < len(list); i++ {
		in := list[i]
		in.Body, in.Else = threadExits(in.Body), threadExits(in.Else)
		if in.Op != ir.OpIf || i+2 >= len(list) || list[i+1].Op != ir.OpGet {
			continue
		}
		get, at := list[i+1], i+2
		cond := get
		if list[at].Op == ir.OpNot && list[at].Args[0] == get && at+1 < len(list) {
			cond, at = list[at], at+1
		}
		sets := func(arm []*ir.Instr) bool {
			return len(arm) > 0 && arm[len(arm)-1].Op == ir.OpSet && arm[len(arm)-1].Var == get.Var
		}
		exit := list[at]
		if exit.Op != ir.OpIf || exit.Args[0] != cond || len(exit.Body) != 1 || exit.Body[0].Op != ir.OpBreak || len(exit.Else) > 0 || !sets(in.Body) || !sets(in.Else) {
			continue
		}
		for _, arm := range []*[]*ir.Instr{&in.Body, &in.Else} {
			b := ir.Builder{List: *arm, Pos: exit.Pos}
			switch value, leave := b.List[len(b.List)-1].Args[0], new(*exit.Body[0]); {
			case value.IsConst() && value.Is(0) == (cond != get):
				b.Add(leave)
			case cond != get:
				b.BreakIf(b.Op(ir.OpNot, value), leave.Target)
			default:
				b.BreakIf(value, leave.Target)
			}
			*arm = b.List
		}
		list = slim.Delete(list, at, at+1)
		list = slim.Concat(list[:i], flattened(in), list[i+1:])
	}
	return list
}

// flattened puts one arm of an If after it, if the other never gets there.
func flattened(in *ir.Instr) []*ir.Instr {
	b := ir.Builder{Pos: in.Pos}
	if ir.Leaves(in.Else) {
		in.Args[0], in.Body, in.Else = b.Op(ir.OpNot, in.Args[0]), in.Else, in.Body
	}
	if b.Add(in); ir.Leaves(in.Body) && !ir.Leaves(in.Else) {
		b.List, in.Else = append(b.List, in.Else...), nil
	}
	return b.List
}

// ownLoopVars gives each loop its own copy of the variables that it sets for later
// code. Items that leave early then take their values along, and the copy that the
// others go on with needs no mask, and may even be a scalar.
func ownLoopVars(k *ir.Kernel) {
	live := findLiveness(k.Body)
	var visit func(list []*ir.Instr) []*ir.Instr
	original := map[*ir.Var]*ir.Var{}
	origin := func(v *ir.Var) *ir.Var {
		if original[v] != nil {
			return original[v]
		}
		return v
	}
	visit = func(list []*ir.Instr) []*ir.Instr {
		var b ir.Builder
		for _, in := range list {
			if in.Op == ir.OpLoop {
				vars, inside := leaking(in, live, origin)
				copies := map[*ir.Var]*ir.Var{}
				for _, v := range vars {
					copies[v] = new(*v)
					if original[copies[v]] = origin(v); live.has(live.before[in], origin(v)) {
						b.Set(copies[v], valueAfter(&b, v))
					}
				}
				in.Body = ir.Rewrite(in.Body, func(b *ir.Builder, x *ir.Instr) *ir.Instr {
					if c := copies[x.Var]; c != nil {
						x.Var = c
					}
					for _, v := range vars {
						if x.Op == ir.OpBreak && !inside[x.Target] && live.has(live.after[x.Target], origin(v)) {
							b.Set(v, b.Get(copies[v]))
						}
					}
					return x
				})
			}
			in.Body, in.Else = visit(in.Body), visit(in.Else)
			b.Add(in)
		}
		return b.List
	}
	k.Body = visit(k.Body)

	// A variable starts as zero.
	var b ir.Builder
	live = findLiveness(k.Body)
	for _, v := range live.vars {
		if live.has(live.before[k.Body[0]], v) {
			b.Set(v, ir.Zero(v.Type))
		}
	}
	k.Body = append(b.List, k.Body...)
}

// valueAfter returns that of a variable after what has been built. If that has just set it, the
// value may be uniform although the variable, which items set at different times later, is not.
func valueAfter(b *ir.Builder, v *ir.Var) *ir.Instr {
	sets := func(in *ir.Instr) bool { return in.Op == ir.OpSet && in.Var == v }
	for _, in := range slices.Backward(b.List) {
		if sets(in) {
			return in.Args[0]
		} else if ir.Contains(in.Body, sets) || ir.Contains(in.Else, sets) {
			break
		}
	}
	return b.Get(v)
}

// leaking returns the variables that a loop sets and that may be read after it, and its statements.
func leaking(loop *ir.Instr, live *liveness, origin func(*ir.Var) *ir.Var) (vars []*ir.Var, inside map[*ir.Instr]bool) {
	inside = map[*ir.Instr]bool{}
	var out varSet
	var visit func(list []*ir.Instr)
	visit = func(list []*ir.Instr) {
		// What is set on the way out, for a loop round this one, is as good as outside.
		last := len(list) - 1
		exits := last >= 0 && list[last].Op == ir.OpBreak && !inside[list[last].Target]
		for _, in := range list {
			switch {
			case in.Op.HasBody():
				inside[in] = true
				visit(in.Body)
				visit(in.Else)
			case in.Op == ir.OpBreak && exits:
				out = out.union(live.after[in.Target])
			case in.Op == ir.OpSet && !exits && !slices.Contains(vars, in.Var):
				vars = append(vars, in.Var)
			}
		}
	}
	visit(loop.Body)
	return slim.DeleteFunc(vars, func(v *ir.Var) bool { return !live.has(out, origin(v)) }), inside
}
