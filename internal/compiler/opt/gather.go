package opt

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

const (
	maxGathered = 16 // loads that wait together, each with its address in registers
	maxGuarded  = 32 // instructions in a branch that is only a guard
)

// GatherLoads moves loads down past the checks that do not need them. No vendor
// moves a load above a branch, so with a check before each, a GPU would wait for
// one load at a time.
func GatherLoads(k *ir.Kernel) { k.Body = gather(k.Body) }

func gather(list []*ir.Instr) []*ir.Instr {
	if len(list) == 0 {
		return nil
	}
	g := gatherer{out: make([]*ir.Instr, 0, len(list)), isHeld: map[any]bool{}}
	for _, in := range list {
		if isGuard(in) {
			for _, lifted := range liftChecks(in) {
				g.add(lifted)
			}
		}
		in.Body, in.Else = gather(in.Body), gather(in.Else)
		g.add(in)
	}
	return append(g.out, g.held...)
}

type gatherer struct {
	out, held []*ir.Instr
	isHeld    map[any]bool // the held instructions, and the variables that they use
	loads     int
}

func (g *gatherer) release() {
	g.out, g.held, g.loads = append(g.out, g.held...), g.held[:0], 0
	clear(g.isHeld)
}

func (g *gatherer) add(in *ir.Instr) {
	guard := isGuard(in) && !slices.ContainsFunc(slim.Concat(in.Body, in.Else), func(x *ir.Instr) bool { return !mayWait(x) })
	if in.Op == ir.OpLoad || guard {
		if g.loads == maxGathered {
			g.release()
		}
		g.loads++
	}
	waits := len(g.held) > 0 &&
		(in.Var != nil && g.isHeld[in.Var] || slices.ContainsFunc(in.Args, func(a *ir.Instr) bool { return g.isHeld[a] }))
	switch {
	case guard, mayWait(in) && (waits || in.Op.IsAccess()):
		g.held, g.isHeld[in] = append(g.held, in), true
		for x := range ir.Walk([]*ir.Instr{in}) {
			g.isHeld[x.Var] = true
		}
		return
	case waits, !mayWait(in) && in.Op != ir.OpCheck:
		g.release()
	}
	g.out = append(g.out, in)
}

// mayWait reports whether a failed check may come before an instruction that
// it came after. Nothing sees variables or shared memory after a failure.
//
//go:noinline
func mayWait(in *ir.Instr) bool {
	return in.Op.IsPure() || in.Op == ir.OpGet || in.Op == ir.OpSet || in.Op == ir.OpLoad || in.Op == ir.OpStore && in.Mem.Space == ir.Shared
}

// isGuard recognises a short branch round an access to a buffer, as at the edge of a matrix.
func isGuard(in *ir.Instr) bool {
	return in.Op == ir.OpIf && len(in.Body)+len(in.Else) <= maxGuarded &&
		slices.ContainsFunc(slim.Concat(in.Body, in.Else), func(x *ir.Instr) bool { return x.Op.IsAccess() && x.Mem.Space == ir.Global })
}

// liftChecks takes the first checks out of a branch, with what they need, and
// returns code that makes them ahead of it.
func liftChecks(branch *ir.Instr) []*ir.Instr {
	b := ir.Builder{Pos: branch.Pos}
	for _, arm := range []*[]*ir.Instr{&branch.Body, &branch.Else} {
		lifted := liftable(*arm)
		for _, in := range *arm {
			if !lifted[in] {
				continue
			}
			if in.Op == ir.OpCheck {
				elsewhere := branch.Args[0]
				if arm == &branch.Body {
					elsewhere = b.Op(ir.OpNot, elsewhere)
				}
				in.Args[0] = b.Op(ir.OpOr, elsewhere, in.Args[0])
			}
			b.Add(in)
		}
		*arm = slim.DeleteFunc(*arm, func(in *ir.Instr) bool { return lifted[in] })
	}
	return b.List
}

func liftable(arm []*ir.Instr) map[*ir.Instr]bool {
	stays, lifted := map[*ir.Instr]bool{}, map[*ir.Instr]bool{}
	for _, in := range arm {
		stays[in] = slices.ContainsFunc(in.Args, func(a *ir.Instr) bool { return stays[a] })
		if in.Op == ir.OpCheck && !stays[in] {
			lifted[in] = true
		} else if !mayWait(in) {
			break
		} else if !in.Op.IsPure() || in.Op.Divides() {
			stays[in] = true
		}
	}
	for _, in := range slices.Backward(arm) {
		for _, a := range in.Args {
			lifted[a] = lifted[a] || lifted[in]
		}
	}
	return lifted
}
