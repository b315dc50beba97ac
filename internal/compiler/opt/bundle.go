package opt

import (
	"cmp"

	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// An Obstacle is why code is not as quick as it might be.
type Obstacle struct {
	Pos    *ir.Pos
	Reason string
}

// A Bundled is a body for several items.
type Bundled struct {
	Body     []*ir.Instr
	Items    int
	Checks   []*ir.Pos  // of those that depend on loaded data, which it makes for each item
	Separate Separation // what it takes the launch to keep
}

// Bundle returns a body in which a thread runs several neighbouring items in step,
// so that their accesses can be joined. Items are in no order, so that is right
// even where buffers overlap. Only the order of one item's own accesses may ask for more.
//
// The thread whose index in the grid's X is g runs the items from g times that
// many. Either it runs them all and returns, or it comes to the body's end having
// changed nothing: at the edge of the grid, or where an item would fail.
//
// The kernel, which is left as it is, has been through [NameItem]. The limits
// bound the bytes of one access, and the instructions of the result.
func Bundle(k *ir.Kernel, vector, size int) (Bundled, *Obstacle) {
	code := k.Clone().Body
	isItem := func(in *ir.Instr) course {
		if in.Op == ir.OpGlobalID {
			return linear
		}
		return 0
	}
	shape := shaper{forecast: newForecast(k, code, isItem), flat: analysis.IsFlat(k)}
	code = mergeStores(shape.exits(code, true))
	code = newForecast(k, code, isItem).liftIndices(code)
	x := &bundler{forecast: newForecast(k, code, isItem)}
	x.findClamps(code)
	items, obstacle := x.choose(code, vector, size)
	if obstacle != nil {
		return Bundled{}, obstacle
	}

	x.Pos, x.masks = &k.Pos, true
	g := x.GlobalID(0)
	x.If(x.Op(ir.OpLeS, x.With(ir.OpDivU, x.With(ir.OpAdd, x.Dim(ir.OpGridSize, 0), int64(items-1)), int64(items)), g), x.Return, nil)
	x.Block(func(giveUp *ir.Instr) {
		x.begin(items, giveUp)
		first := x.With(ir.OpMul, g, int64(items))
		for nth := range items {
			item := x.With(ir.OpAdd, first, int64(nth))
			x.items, x.last = append(x.items, member{map[*ir.Instr]*ir.Instr{}, map[*ir.Var]*ir.Var{}}), item
			for in := range ir.Walk(code) {
				if in.Op == ir.OpGlobalID {
					x.values[nth][in] = item
				}
			}
		}
		x.list(x.raiseLoads(x.hoist(code, nil, false)), nil)
		x.Return()
	})
	return Bundled{x.List, items, x.checks, x.separate}, x.obstacle
}

type bundler struct {
	*forecast
	items    []member
	written  bool        // it is too late to give up
	stores   []*ir.Instr // under the current mask, and yet to be appended
	checks   []*ir.Pos
	separate Separation
	obstacle *Obstacle
}

// A member is one item of a bundle.
type member struct {
	values map[*ir.Instr]*ir.Instr
	vars   map[*ir.Var]*ir.Var
}

// A mask has a Bool for each item, which says whether it runs. Nil is all.
type mask []*ir.Instr

//go:noinline
func usesBuffers(in *ir.Instr) bool {
	return ir.Contains([]*ir.Instr{in}, func(x *ir.Instr) bool { return x.Touches(ir.Global) })
}

func (x *bundler) list(list []*ir.Instr, m mask) {
	for _, in := range list {
		harmless := in.Op.IsPure() && !mayTrap(in) || in.Op == ir.OpGet
		if !harmless && in.Op != ir.OpSet && in.Op != ir.OpStore {
			x.flush(m)
		}
		switch x.Pos = in.Pos; {
		case in.Op == ir.OpGlobalID, mayTrap(in) && x.values[0][in] != nil:
			// A safe load may count on a quotient, even in an item that is masked.
			for nth, it := range x.items {
				it.values[in] = cmp.Or(x.values[nth][in], x.values[0][in])
			}
		case in.Op == ir.OpStore && m != nil:
			x.stores = append(x.stores, in)
		case in.Op == ir.OpIf && usesBuffers(in):
			x.branch(in, m)
		case in.Op == ir.OpMinS && x.safe[in]:
			x.unclamp(in)
		case harmless || x.safe[in]:
			x.each(in, nil)
		default:
			x.each(in, m)
		}
	}
	x.flush(m)
}

// flush appends the stores that wait: side by side if every item makes them.
func (x *bundler) flush(m mask) {
	if len(x.stores) == 0 {
		return
	}
	under := func(m mask) func() {
		return func() {
			for _, in := range x.stores {
				x.each(in, m)
			}
		}
	}
	x.If(x.combine(ir.OpAnd, m), under(nil), under(m))
	x.stores = nil
}

func (x *bundler) combine(op ir.Op, m mask) *ir.Instr {
	all := m[0]
	for _, runs := range m[1:] {
		all = x.Op(op, all, runs)
	}
	return all
}

func (x *bundler) branch(in *ir.Instr, m mask) {
	cond := in.Args[0]
	if x.course(cond) == fixed {
		x.If(x.items[0].value(cond), func() { x.list(in.Body, m) }, func() { x.list(in.Else, m) })
		return
	}
	for side, arm := range [...][]*ir.Instr{in.Body, in.Else} {
		takers := make(mask, len(x.items))
		for nth, it := range x.items {
			if takers[nth] = x.is(it.value(cond), side == 0); m != nil {
				takers[nth] = x.Op(ir.OpAnd, m[nth], takers[nth])
			}
		}
		x.If(x.combine(ir.OpOr, takers), func() { x.list(arm, takers) }, nil)
	}
}

func (it member) value(x *ir.Instr) *ir.Instr {
	if x.IsConst() {
		return x
	}
	return it.values[x]
}

// each appends an instruction, with all that it holds, for one item after another.
func (x *bundler) each(in *ir.Instr, m mask) {
	x.written = x.written || writes(in)
	for in := range ir.Walk([]*ir.Instr{in}) {
		if in.Op != ir.OpCheck {
			continue
		}
		if x.checks = append(x.checks, in.Pos); x.written && x.obstacle == nil {
			x.obstacle = &Obstacle{in.Pos, "a check that depends on what was loaded comes after a write"}
		}
	}
	for nth, it := range x.items {
		own := in.Copy(it.values)
		code := ir.Rewrite([]*ir.Instr{own}, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
			if in.Op == ir.OpCheck {
				b.BreakIf(b.Op(ir.OpNot, in.Args[0]), x.giveUp)
				return nil
			}
			if v := in.Var; v != nil {
				if it.vars[v] == nil {
					it.vars[v] = new(*v)
				}
				in.Var = it.vars[v]
			}
			return in
		})
		run := func() { x.List = append(x.List, code...) }
		switch {
		case m == nil:
			run()
		case in.Type == ir.Void:
			x.If(m[nth], run, nil)
		default:
			it.values[in] = x.Either(in.Type, m[nth], func() *ir.Instr { run(); return own }, func() *ir.Instr { return ir.Zero(in.Type) })
		}
	}
}

// NameItem returns a copy of a kernel that asks for its item's index in X with an
// OpGlobalID, and in no other way. Any thread can then run any item.
func NameItem(k *ir.Kernel) (*ir.Kernel, *Obstacle) {
	if !k.Exact {
		return nil, &Obstacle{&k.Pos, "the kernel has a group operation"}
	}
	inX := func(x *ir.Instr, op ir.Op) bool { return x.Op == op && x.Imm == 0 }
	extends := func(x *ir.Instr, op ir.Op) bool {
		return (x.Op == ir.OpExtendS || x.Op == ir.OpExtendU) && inX(x.Args[0], op)
	}
	either := func(x *ir.Instr, op ir.Op, f func(a, b *ir.Instr) bool) bool {
		return x.Op == op && (f(x.Args[0], x.Args[1]) || f(x.Args[1], x.Args[0]))
	}
	isStart := func(group, size *ir.Instr) bool {
		return inX(group, ir.OpGroupID) && (extends(size, ir.OpGroupSize) || k.Group[0] > 0 && size.Is(int64(k.Group[0])))
	}
	k = k.Clone()
	top := ir.Builder{Pos: &k.Pos}
	item := top.Dim(ir.OpGlobalID, 0)
	k.Body = append(top.List, ir.Rewrite(k.Body, func(_ *ir.Builder, in *ir.Instr) *ir.Instr {
		if either(in, ir.OpAdd, func(start, local *ir.Instr) bool {
			return either(start, ir.OpMul, isStart) && extends(local, ir.OpLocalID)
		}) {
			return item
		}
		return in
	})...)
	sweep(k)
	for in := range ir.Walk(k.Body) {
		if inX(in, ir.OpGroupID) || inX(in, ir.OpLocalID) || inX(in, ir.OpGroups) {
			return nil, &Obstacle{&k.Pos, "the kernel asks where its item is in its group"}
		}
	}
	if !slim.Contains(k.Body, item) {
		return nil, &Obstacle{&k.Pos, "its items do not differ"}
	}
	return k, nil
}
