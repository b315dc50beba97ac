package analysis

import "github.com/gantry-go/gantry/internal/compiler/ir"

// A level says which items agree on a value, or on getting somewhere.
type level uint8

const (
	perGroup level = iota
	perSubGroup
	perItem
)

// A reach is the level of control at a statement, and the branch that caused it.
type reach struct {
	level level
	cause *ir.Instr
}

func (r reach) or(q reach) reach {
	if q.level > r.level {
		return q
	}
	return r
}

// A Uniformity knows which items agree on each value of a Resolved kernel. It takes
// the kernel to be free of data races: items that load from one address get one value.
type Uniformity struct {
	k       *ir.Kernel
	values  Scoped[*ir.Instr, level]
	levels  map[any]level       // by *ir.Var and private *ir.Memory
	reaches map[*ir.Instr]reach // of loops, and of collective operations
	leaving []exit              // the breaks and returns that skip the current statement
	changed bool
}

type exit struct {
	target *ir.Instr // nil for the kernel
	reach
}

// FindUniformity follows what differs between items through a kernel.
func FindUniformity(k *ir.Kernel) *Uniformity {
	u := &Uniformity{k: k, levels: map[any]level{}, reaches: map[*ir.Instr]reach{}, changed: true}
	u.values.Grow(ir.Size(k.Body))
	for u.changed {
		u.changed, u.leaving = false, nil
		u.list(k.Body, reach{})
	}
	return u
}

func (u *Uniformity) raise(x any, l level) {
	if l > u.levels[x] {
		u.levels[x], u.changed = l, true
	}
}

func (u *Uniformity) at(r reach) reach {
	for _, e := range u.leaving {
		r = r.or(e.reach)
	}
	return r
}

func (u *Uniformity) list(list []*ir.Instr, around reach) {
	for _, in := range list {
		here, l := u.at(around), perGroup
		for _, a := range in.Args {
			if l < perItem && !a.IsConst() {
				l = max(l, u.values.Get(a))
			}
		}
		switch op := in.Op; {
		case op == ir.OpLocalID, op == ir.OpLane, op == ir.OpResult, op.IsAtomic():
			l = perItem
		case op == ir.OpSubGroupID, op == ir.OpBallot:
			l = perSubGroup
		case op == ir.OpShuffle:
			l = max(perSubGroup, u.values.Get(in.Args[1]))
		case op == ir.OpGet:
			l = u.levels[in.Var]
		case op == ir.OpSet:
			u.raise(in.Var, max(l, here.level))
		case op == ir.OpLoad:
			l = max(l, u.levels[in.Mem])
		case op == ir.OpStore && in.Mem.Space == ir.Private:
			u.raise(in.Mem, max(l, here.level))
		case op == ir.OpInvoke:
			for m := range in.Lends {
				if m.Space == ir.Private {
					u.raise(m, perItem)
				}
			}
		case op == ir.OpIf:
			u.list(in.Body, here.or(reach{l, in}))
			u.list(in.Else, here.or(reach{l, in}))
		case op == ir.OpBlock, op == ir.OpLoop:
			u.statement(in, here)
		case (op == ir.OpBreak || op == ir.OpReturn) && here.level > perGroup:
			u.leaving = append(u.leaving, exit{in.Target, here})
		}
		if in.Op.IsCollective() {
			u.reaches[in] = here
		}
		if l > perGroup && l > u.values.Get(in) {
			u.values.Set(in, l)
			u.changed = true
		}
	}
}

func (u *Uniformity) statement(in *ir.Instr, here reach) {
	u.list(in.Body, here.or(u.reaches[in]))
	// Items that leave a loop miss all of its later trips.
	if again := u.at(here); in.Op == ir.OpLoop && again.level > u.reaches[in].level {
		u.reaches[in], u.changed = again, true
	}
	kept := u.leaving[:0]
	for _, e := range u.leaving {
		if e.target != in {
			kept = append(kept, e)
		}
	}
	u.leaving = kept
}

// WholeGroupHas reports whether a value is the same in all the items of a group.
func (u *Uniformity) WholeGroupHas(value *ir.Instr) bool { return u.values.Get(value) == perGroup }

// WholeGroupLoops reports whether all the items of a group make the same trips of a loop.
func (u *Uniformity) WholeGroupLoops(loop *ir.Instr) bool { return u.reaches[loop].level == perGroup }

// SubGroupsPart reports whether only some of a group's sub-groups may get to one of their operations.
func (u *Uniformity) SubGroupsPart() bool {
	return ir.Contains(u.k.Body, func(in *ir.Instr) bool { return in.Op.IsCollective() && u.reaches[in].level > perGroup })
}

// AllDivergent yields each collective operation that only some of its items may get
// to, and the branch that is to blame.
func (u *Uniformity) AllDivergent(yield func(op, cause *ir.Instr) bool) {
	for in := range ir.Walk(u.k.Body) {
		allowed := perGroup
		if in.Op.IsSubGroup() {
			allowed = perSubGroup
		}
		if r := u.reaches[in]; in.Op.IsCollective() && r.level > allowed && !yield(in, r.cause) {
			return
		}
	}
}

// Divergent returns the first of those, or nils.
func (u *Uniformity) Divergent() (op, cause *ir.Instr) {
	for op, cause := range u.AllDivergent {
		return op, cause
	}
	return nil, nil
}
