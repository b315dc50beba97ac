package opt

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// maxReach is how many instructions apart the parts of a wide access may be.
const maxReach = 200

// Widen joins neighbouring accesses to a buffer, or to shared memory if asked, into accesses
// to vectors of at most that many bytes. It returns what it takes the launch to keep,
// and what has become of each access.
//
// An access that is aligned only for round sizes, such as rows of a multiple of
// four numbers, has its parts beside it for the others. But if the kernel has
// bundles, its stores are poor unless they are wide, so those ask for such sizes.
func Widen(k *ir.Kernel, most int, shared, bundled bool) (kept analysis.Multiples, _ []Access) {
	w := widener{k: k, most: most, shared: shared, alignment: analysis.FindAlignment(k.Body), joined: map[*ir.Instr]*wide{}}
	k.Body = w.list(k.Body)
	for _, access := range w.all {
		if access.always || bundled && access.parts[0].Op == ir.OpStore {
			kept = kept.And(access.needs)
		}
	}
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		access := w.joined[in]
		if access == nil {
			return in
		}
		part := slim.Index(access.parts, in)
		switch sure := kept.Implies(access.needs); {
		case in.Op == ir.OpLoad && part == 0:
			access.load(b, sure)
		case in.Op == ir.OpStore && part == len(access.parts)-1 && sure:
			access.store(b)
		case in.Op == ir.OpStore && part == len(access.parts)-1:
			b.If(access.needs.Test(b), func() { access.store(b) }, func() { b.List = slim.Clone(access.parts) })
		}
		if in.Op == ir.OpLoad {
			return access.values[part]
		}
		return nil
	})
	return kept, w.outcomes
}

// An Access is a load or a store as it was, and the bytes of the one that it is now a part of.
type Access struct {
	*ir.Instr
	Bytes  int
	Narrow string // why it is on its own, if it is
}

// A widener brings the parts of each wide access next to each other.
type widener struct {
	k         *ir.Kernel
	most      int
	shared    bool
	alignment *analysis.Alignment
	all       []*wide
	outcomes  []Access
	joined    map[*ir.Instr]*wide // by part
}

func (w *widener) list(list []*ir.Instr) []*ir.Instr {
	for _, in := range list {
		in.Body, in.Else = w.list(in.Body), w.list(in.Else)
	}
	for i := 0; i < len(list); i++ {
		in := list[i]
		if !isPlain(in) || !in.Touches(ir.Global) && (!w.shared || !in.Touches(ir.Shared)) || w.joined[in] != nil {
			continue
		}
		rest := list[i:min(len(list), i+maxReach)]
		access, why := w.widest(rest)
		if access == nil {
			w.outcomes = append(w.outcomes, Access{in, in.Width, why})
			continue
		}
		// Loads rise to the first of them, and stores sink to the last.
		isPart := func(x *ir.Instr) bool { return slim.Contains(access.parts, x) }
		at := i
		for j, others := i, i; in.Op == ir.OpStore && j < i+len(rest); j++ {
			if isPart(list[j]) {
				at = others
			} else {
				others++
			}
		}
		list = slim.Insert(slim.DeleteFunc(list, isPart), at, access.parts...)
		for _, p := range access.parts {
			w.joined[p], w.outcomes = access, append(w.outcomes, Access{p, len(access.parts) * p.Width, ""})
		}
		w.all = append(w.all, access)
		i--
	}
	return list
}

// widest returns the widest access that list[0] can be a part of, or why there is none.
func (w *widener) widest(list []*ir.Instr) (_ *wide, why string) {
	first, why := list[0], "the thread has no access to the next element close by, or one that may overlap comes between"
	for size := w.most; size > first.Width; size /= 2 {
		parts := w.parts(list, size/first.Width)
		if parts == nil {
			continue
		}
		needs, ok := w.alignment.Multiple(first.Args[0], size)
		if !ok {
			why = "its index is not known to be a multiple of 2"
			continue
		}
		access := &wide{parts: parts, needs: needs, always: len(needs) == 0}
		if first.Touches(ir.Global) {
			access.needs = needs.And(analysis.Aligned(first.Mem, size))
		}
		return access, ""
	}
	return nil, why
}

// parts returns, in order of address, the accesses that can join list[0] in one
// of that many lanes, or nil.
func (w *widener) parts(list []*ir.Instr, lanes int) []*ir.Instr {
	first := list[0]
	size := lanes * first.Width
	start := first.Imm &^ int64(size-1)
	parts, found := make([]*ir.Instr, lanes), 0
	for _, in := range list {
		if in.Op.IsPure() || in.Op == ir.OpGet || in.Op == ir.OpSet {
			continue
		}
		if !isPlain(in) {
			break
		}
		relation := analysis.Relate(in, first, start, size)
		lane := (in.Imm - start) / int64(first.Width)
		if relation == analysis.Overlaps && in.Op == first.Op && in.Width == first.Width && w.joined[in] == nil && parts[lane] == nil {
			if parts[lane], found = in, found+1; found == lanes {
				return parts
			}
			continue
		}
		if relation != analysis.Apart && !commute(first, in, parts) {
			break
		}
	}
	if first.Op != ir.OpLoad || !first.Touches(ir.Global) {
		return nil
	}
	if element := w.k.Params[first.Mem.Param].Size; element%first.Width != 0 || !hasEachElement(parts, found, element/first.Width) {
		return nil
	}
	for lane := range parts {
		if parts[lane] == nil {
			spare := *first
			spare.Args = slim.Clone(first.Args)
			spare.Imm, parts[lane] = start+int64(lane*first.Width), &spare
		}
	}
	return parts
}

// hasEachElement reports whether a load may take in the lanes that nothing needs, because
// they are in elements that it reads anyway. An element has that many lanes.
func hasEachElement(parts []*ir.Instr, found, element int) bool {
	if element%len(parts) == 0 {
		return found == 3 && len(parts) == 4
	}
	for lanes := range slices.Chunk(parts, element) {
		if len(lanes) < element || !slices.ContainsFunc(lanes, func(p *ir.Instr) bool { return p != nil }) {
			return false
		}
	}
	return true
}

// commute reports whether the parts of a wide access, which began with first, can
// pass another access to a buffer.
func commute(first, other *ir.Instr, parts []*ir.Instr) bool {
	if first.Op == ir.OpLoad && other.Op == ir.OpLoad {
		return true
	}
	if other.Mem != first.Mem || other.Args[0] != first.Args[0] || other.Width != first.Width || other.Op == first.Op {
		return false
	}
	// In p.x++; p.y++, the store of x is not in the way of the load of y, which
	// rises, and the load of y is not in the way of the store of x, which sinks.
	met := slices.ContainsFunc(parts, func(p *ir.Instr) bool { return p != nil && p.Imm == other.Imm })
	return met == (first.Op == ir.OpLoad)
}

func isPlain(in *ir.Instr) bool { return in.Op == ir.OpLoad || in.Op == ir.OpStore }
