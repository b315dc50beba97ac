package compiler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/opt"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/slim"
)

// A Remark says what has become of a line of a kernel, in an ordinary launch.
type Remark struct {
	Pos  ir.Pos
	Text string
}

// Explain lowers a Stored kernel, and tells which checks remain, which accesses are
// wide, and why others are not. The remarks are in the order of their lines.
func Explain(stored *ir.Kernel, t *target.Target) ([]Remark, error) {
	u := &unit{stored: stored, target: t, simplify: opt.Simplify}
	e := explainer{unit: u}
	all := passes(t)
	for i, p := range all {
		switch p.name {
		case checked:
			all[i].run = func(u *unit) { e.checks(); p.run(u) }
		case widened:
			all[i].run = func(u *unit) {
				q := u.quick
				if p.run(u); q != nil {
					e.shape(q)
					e.accesses(q.accesses)
				} else if ir.Has(u.k.Body, ir.OpMachine) {
					e.add(&stored.Pos, "one body serves every launch; tiles have wide loads and stores of their own")
				} else {
					e.add(&stored.Pos, "one body serves every launch, since the kernel is too large for two; no access is wide")
				}
			}
		}
	}
	_, err := u.run(all, nil)
	slices.SortFunc(e.remarks, func(a, b Remark) int {
		return cmp.Or(cmp.Compare(a.Pos.Filename, b.Pos.Filename), a.Pos.Line-b.Pos.Line, cmp.Compare(a.Text, b.Text))
	})
	return slices.Compact(e.remarks), err
}

type explainer struct {
	*unit
	remarks []Remark
}

func (e *explainer) add(at *ir.Pos, format string, args ...any) {
	if !at.IsValid() {
		at = &e.stored.Pos
	}
	e.remarks = append(e.remarks, Remark{ir.Pos{Filename: at.Filename, Line: at.Line}, fmt.Sprintf(format, args...)})
}

func (e *explainer) checks() {
	k, bundled := e.k, e.quick != nil && e.quick.items > 0
	if e.quick != nil && !bundled {
		k = e.quick.Kernel
	}
	for in := range ir.Walk(k.Body) {
		switch {
		case in.Op != ir.OpCheck:
		case bundled && !slim.Contains(e.eachItem, in.Pos):
			e.add(in.Pos, "check is made once for the thread's items: %s", in.Reason)
		case slices.ContainsFunc(e.strided, func(s opt.Stride) bool { return slim.Contains(s.Checks, in.Pos) }):
			e.add(in.Pos, "check is made once for several trips: %s", in.Reason)
		default:
			e.add(in.Pos, "check remains: %s", in.Reason)
		}
	}
}

func (e *explainer) shape(q *quick) {
	if q.items > 0 {
		e.add(&e.stored.Pos, "a thread runs %d items", q.items)
	} else {
		e.add(e.unbundled.Pos, "a thread runs one item, because %s", e.unbundled.Reason)
	}
	for _, s := range e.strided {
		e.add(s.Pos, "the loop makes %d trips at once, with %d loads in flight", s.Trips, s.Trips*s.Loads)
	}
	for _, loop := range e.fetching {
		e.add(loop, "the loop starts its loads a trip early")
	}
}

// accesses speaks of each line's loads from a buffer, or stores to it, by the widest.
func (e *explainer) accesses(all []opt.Access) {
	slices.SortStableFunc(all, func(a, b opt.Access) int { return b.Bytes - a.Bytes })
	said := map[string]bool{}
	for _, a := range all {
		what := fmt.Sprintf("%s of %s", a.Op, a.Mem.Name)
		if at := fmt.Sprint(a.Pos, what); a.Touches(ir.Global) && !said[at] {
			if said[at] = true; a.Narrow != "" {
				e.add(a.Pos, "%s is not wide, because %s", what, a.Narrow)
			} else {
				e.add(a.Pos, "%s is wide: %d bytes", what, a.Bytes)
			}
		}
	}
}
