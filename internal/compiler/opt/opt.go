// Package opt makes kernels smaller and faster without changing what they do.
//
// It leaves instruction selection, scheduling and code motion to the vendors'
// compilers, and does what they cannot: it turns Go's variables and pointers
// into plain values, and removes the checks that cannot fail.
package opt

import (
	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// maxRounds bounds the time spent on a kernel. Each round is correct by itself.
const maxRounds = 12

// maxUnrolled is the size beyond which unrolling lets no kernel grow.
const maxUnrolled = 500_000

// Simplify folds constants, propagates copies, keeps private memory in
// variables, unrolls short loops, and removes dead code and needless checks.
//
// What gantry gen refuses is decided from its result. So a change to it may only
// make it prove more, and its limits are no matter of tuning: Specialise has those.
func Simplify(k *ir.Kernel) { rounds(k, nil, unrolling{loop: 400, private: 6000, room: maxUnrolled}) }

// SimplifyRolled is Simplify that unrolls nothing.
func SimplifyRolled(k *ir.Kernel) { rounds(k, nil, unrolling{}) }

// Specialise simplifies a kernel further, for the launches that keep the limits.
// A loop that indexes private memory may grow to that many instructions.
func Specialise(k *ir.Kernel, limits analysis.Limits, unrolled int) {
	rounds(k, limits, unrolling{loop: 400, private: unrolled, shared: unrolled / 3, room: maxUnrolled})
}

// KnowSubGroups tells a kernel the size of a full sub-group, unless that is 0.
func KnowSubGroups(k *ir.Kernel, size int) {
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		switch {
		case size == 0:
		case in.Op == ir.OpSubGroupSize:
			return ir.Const(ir.I32, int64(size))
		case in.Op == ir.OpSubGroupID: // for its range
			return b.With(ir.OpMinS, b.Add(new(*in)), int64((k.Items()-1)/size))
		case in.Op == ir.OpLane:
			return b.With(ir.OpAnd, b.Add(new(*in)), int64(size-1))
		}
		return in
	})
}

func rounds(k *ir.Kernel, limits analysis.Limits, u unrolling) {
	s := newSimplifier(k, limits)
	promote(k)
	for round, size := 0, -1; round < maxRounds; round++ {
		// The first round shows what the offsets are, and the last must tidy up.
		if s.unrolling = (unrolling{}); round > 0 && round < maxRounds-1 {
			s.unrolling, s.inMemory = u, analysis.IndexedByData(k)
			s.unrolling.room -= size
		}
		s.run()
		sweep(k)
		promoted := promote(k)
		before := size
		if size = ir.Size(k.Body); size == before && !promoted && !s.unrolled {
			break
		}
	}
}

// Narrow moves constant offsets into accesses, and computes in 32 bits what fits
// them. Both hide facts from Simplify, so it comes afterwards.
func Narrow(k *ir.Kernel, limits analysis.Limits) {
	splitOffsets(k)
	s := newSimplifier(k, limits)
	for round := range 3 { // learn the loops, narrow their variables, then the rest
		s.narrows = round == 2
		s.run()
		if round == 1 {
			narrowVars(k, s.assigned, s.loops)
		}
	}
	sweep(k)
}

// SplitOffsets is the first half of Narrow alone.
func SplitOffsets(k *ir.Kernel) {
	splitOffsets(k)
	Tidy(k)
}

// Tidy removes what a lowering has left over.
func Tidy(k *ir.Kernel) {
	sweep(k) // or what a rare branch computes for itself would come from ahead of it again
	newSimplifier(k, nil).run()
	sweep(k)
}

// sweep removes what nothing uses, and control flow that makes no difference.
func sweep(k *ir.Kernel) { k.Body = restructure(dropUnused(k.Body)) }
