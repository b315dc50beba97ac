package cpu

import (
	"fmt"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"
	"github.com/gantry-go/gantry/internal/slim"
)

// A Fault is a place at which the code can fail.
type Fault struct {
	ir.Pos
	reason   string
	operands bool // the reason is two formats, the second for a negative index
}

// apartReason is the only fault that is no one item's.
const apartReason = "only some of the items reached this barrier or sub-group operation"

// HasItem reports whether the code has said which item failed.
func (f Fault) HasItem() bool { return f.reason != apartReason }

// Reason returns what Go says of the fault.
func (f Fault) Reason(x, y int64) string {
	if !f.operands {
		return f.reason
	}
	format, negative, _ := strings.Cut(f.reason, "|")
	if x < 0 {
		return fmt.Sprintf(negative, x)
	}
	return fmt.Sprintf(format, x, y)
}

// The IR's reasons that lack Go's numbers.
const (
	indexBounds = "index out of range"
	sliceBounds = "slice bounds out of range"
	conversion  = "cannot convert slice"
)

// growth starts the reason of an append that Go would allocate for.
const growth = "append beyond the capacity"

// describeChecks gives the checks of bounds the words of Go's runtime.
func describeChecks(list []*ir.Instr) {
	describe := func(check *ir.Instr, reason string) {
		check.Reason, check.Args = reason, slim.Concat(check.Args, check.Args[0].Args)
	}
	for i, in := range list {
		describeChecks(in.Body)
		describeChecks(in.Else)
		if in.Op != ir.OpCheck || !in.Args[0].Op.IsCompare() {
			continue
		}
		switch in.Reason {
		case indexBounds:
			describe(in, "index out of range [%d] with length %d|index out of range [%d]")
		case conversion:
			describe(in, "cannot convert slice with length %[2]d to array or pointer to array with length %[1]d")
		case sliceBounds:
			checks, forms := sliceForms(list[i:])
			for j, check := range checks {
				describe(check, sliceBounds+" "+strings.Replace(forms[j], "|", "|"+sliceBounds+" ", 1))
			}
		}
	}
}

// sliceForms returns the checks of the slice expression that starts a list, and the
// form of each. The IR does not name them. They go from the last bound to the first,
// and only a low bound is then subtracted, or added to an address.
func sliceForms(list []*ir.Instr) (checks []*ir.Instr, forms []string) {
	same := func(a, b *ir.Instr) bool { return a == b || a.IsConst() && b.IsConst() && a.Imm == b.Imm }
	checks = list[:1:1]
	bound := list[0].Args[0].Args[0]
	for list = list[1:]; len(list) > 1 && list[0].Op == ir.OpLeU && list[1].Reason == sliceBounds && same(list[0].Args[1], bound); list = list[2:] {
		checks, bound = append(checks, list[1]), list[0].Args[0]
	}
	upper := len(checks)
	for _, in := range list {
		if !in.Op.IsPure() || in.Pos.String() != checks[0].Pos.String() {
			break
		}
		if (in.Op == ir.OpSub || in.Op == ir.OpAdd && !bound.IsConst()) && same(in.Args[1], bound) || in.Op == ir.OpMul && in.Args[0] == bound {
			upper = len(checks) - 1
		}
	}
	limit := "capacity"
	if checks[0].Imm == ir.OfLength {
		limit = "length"
	}
	forms = []string{"[:%d] with " + limit + " %d|[:%d]", "[%d:%d]|[%d:]"}[1-min(upper, 1):]
	if upper > 1 {
		forms = []string{"[::%d] with " + limit + " %d|[::%d]", "[:%d:%d]|[:%d:]", "[%d:%d:]|[%d::]"}
	}
	return checks[:min(len(checks), len(forms))], forms
}

// check ends the call if an item fails, and reports the first that does.
func (e *emitter) check(in *ir.Instr) {
	if slim.Contains([]string{"panic", indexBounds, sliceBounds, conversion}, in.Reason) {
		e.err = unsupported("it can fail with a message that only Go can make")
	} else if strings.HasPrefix(in.Reason, growth) {
		e.err = unsupported("it may append beyond a capacity, where only Go can allocate")
	}
	cond, failed, passed := in.Args[0], e.NewLabel(), e.NewLabel()
	failing := func() mach.Reg { return e.Op(mach.And, 4, e.without(e.exactBits(cond)), e.active()) }
	if e.canTell(cond, true, 0) {
		e.surely(cond, true, failed)
	} else {
		e.Branch(mach.Ne, 4, failing(), e.Const(0), failed)
	}
	e.rarely(failed, func() {
		items := e.active()
		if !e.fact(cond).uniform() {
			items = failing()
			e.Branch(mach.Eq, 4, items, e.Const(0), passed)
		}
		first := lane{reg: e.Op(mach.Ctz, 4, items)}
		for i, x := range in.Args[1:] {
			e.Emit(mach.Of(mach.Store, 8, int64(e.code.Operands+8*i), mach.Context, e.picker(x, 0)(first)))
		}
		e.Emit(mach.Of(mach.Store, 8, int64(e.code.Operands+16), mach.Context, e.Op(mach.Add, 8, e.item, first.reg)))
		e.fail(in.Pos, in.Reason, len(in.Args) > 1)
	})
	e.Place(passed)
	if x, _ := checkedIndex(in); x != nil && e.fact(x).uniform() {
		e.define(x, asIndex, e.scalar(x))
	}
}

func (e *emitter) fail(pos *ir.Pos, reason string, operands bool) {
	if !pos.IsValid() {
		pos = &e.k.Pos
	}
	e.Emit(mach.Of(mach.Exit, 0, int64(FirstFault+len(e.code.Faults))))
	e.code.Faults = append(e.code.Faults, Fault{*pos, reason, operands})
}
