package front

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/lower"
	"github.com/gantry-go/gantry/internal/goabi"
)

// What a kernel may use, in bytes. A device may have less.
const (
	maxShared  = 1 << 20   // the host's limit
	maxPrivate = 512 << 10 // CUDA's
)

// A fault is a refusal at a position of the IR.
type fault struct {
	at  *ir.Pos
	msg string
}

func faultAt(at *ir.Pos, format string, args ...any) *fault {
	return &fault{at, fmt.Sprintf(format, args...)}
}

// judge refuses what only the whole kernel shows. Lowering relies on it. A kernel
// that is not complete lacks the statements that were refused.
func judge(kernel *Kernel, complete bool) (faults []*fault) {
	refuse := func(at *ir.Pos, format string, args ...any) { faults = append(faults, faultAt(at, format, args...)) }
	stored, k, faults := resolve(kernel)
	if k == nil {
		return faults
	}
	complete = complete && stored == kernel.Kernel.Kernel
	blamed := map[*ir.Instr]bool{}
	for op, cause := range analysis.FindUniformity(k).AllDivergent {
		what, group := "barrier or call of kernel.Shared", "group"
		if op.Op != ir.OpBarrier {
			what, group = "sub-group operation", "sub-group"
		} else if op.Reason == lower.TileUse {
			what = "operation on tiles"
		}
		if op.Reason == lower.TileArgument && op.Pos.Line == cause.Pos.Line {
			refuse(op.Pos, "the matrix or the place of this Load can differ between items; work them out from t.Group() and the parameters")
		} else if !blamed[cause] {
			refuse(op.Pos, "only part of a %s may reach this %s, because the condition at %v can differ between items; "+
				"put the work under the condition, and keep this out of it and ahead of any early return", group, what, cause.Pos)
		}
		blamed[cause] = true
	}
	faults = append(faults, unequalBroadcasts(stored, len(blamed) > 0)...)
	for in := range ir.Walk(k.Body) {
		if complete && in.Op == ir.OpCheck && in.Reason == appendFails && in.Args[0].Is(0) {
			refuse(in.Pos, "this appends beyond the slice's capacity, and a device cannot allocate; make it with room, as in make([]T, 0, 16)")
		}
	}
	faults = append(faults, unknownLengths(k)...)
	lower.Prints(k) // it adds a parameter
	if n := goabi.LayoutOf(k.Describe().Params).ParamBytes(); n > goabi.MaxParamBytes {
		refuse(&k.Pos, "the parameters take %d bytes, and may take %d; pass the large ones in a slice", n, goabi.MaxParamBytes)
	}
	if n := k.Footprint(ir.Shared); n > maxShared {
		refuse(&k.Pos, "the kernel shares %d bytes, and may share %d; use smaller tiles", n, maxShared)
	}
	if n := k.Footprint(ir.Private); n > maxPrivate {
		refuse(&k.Pos, "the local variables take %d bytes for each item, and may take %d; pass a slice as scratch space", n, maxPrivate)
	}
	return faults
}

// resolve returns the Resolved form of a kernel, or nil. Lowering stops at a wrong use of
// tiles, so it takes each of those out and tries again; stored is what is then left.
func resolve(kernel *Kernel) (stored, resolved *ir.Kernel, faults []*fault) {
	stored = kernel.Kernel.Kernel
	lostTile, overLimit := false, false
	for {
		k, err := compiler.Resolve(stored, func(pass string, _ ir.Form, k *ir.Kernel) error {
			if pass == compiler.Simplified {
				faults = append(faults, tableWrites(k.Body, func(*ir.Memory) bool { return true })...)
			}
			return nil
		})
		wrong, ok := errors.AsType[*lower.TileError](err)
		if !ok {
			if err != nil && stored == kernel.Kernel.Kernel {
				faults = append(faults, faultAt(&stored.Pos, "%v", err))
			}
			return stored, k, faults
		}
		ofKernel := wrong.Kind == lower.WrongGroup || wrong.Kind == lower.TooManyTiles
		if follows := lostTile && wrong.Kind == lower.UnknownTile || ofKernel && overLimit || wrong.Kind == lower.WrongGroup && kernel.guessedGroup; !follows {
			faults = append(faults, &fault{wrong.Pos, wrong.Message})
		}
		rest, gone := without(stored, wrong.Pos)
		if gone == nil {
			return stored, nil, faults
		}
		stored, overLimit = rest, overLimit || ofKernel
		lostTile = lostTile || slices.ContainsFunc(gone, func(in *ir.Instr) bool {
			return slices.Contains([]string{ir.TileNew, ir.TileSums, ir.TileRowSum, ir.TileRowMax}, in.TileOp())
		})
	}
}

// without returns a copy of a kernel that lacks the operations on tiles at a position
// or, if there are none, the writes there.
func without(stored *ir.Kernel, at *ir.Pos) (rest *ir.Kernel, gone []*ir.Instr) {
	rest = new(*stored)
	rest.Body = inlinedButBroadcasts(stored)
	here := func(in *ir.Instr) bool { return in.Pos != nil && at != nil && *in.Pos == *at }
	tiles := ir.Contains(rest.Body, func(in *ir.Instr) bool { return here(in) && in.TileOp() != "" })
	rest.Body = ir.Rewrite(rest.Body, func(_ *ir.Builder, in *ir.Instr) *ir.Instr {
		switch {
		case here(in) && (in.TileOp() != "" || !tiles && in.Op.Writes()):
			gone = append(gone, in)
		case in.Op != ir.OpResult || !slices.Contains(gone, in.Target):
			return in
		}
		if in.Type == ir.Void {
			return nil
		}
		return ir.Zero(in.Type)
	})
	return rest, gone
}

// unknownLengths finds the shared slices of a Resolved kernel that a launch cannot size.
func unknownLengths(k *ir.Kernel) (faults []*fault) {
	if _, unknown := lower.NewSizer(k); unknown == nil {
		return nil
	}
	k = k.Clone()
	drop := func(match func(*ir.Instr) bool) {
		k.Body = ir.Rewrite(k.Body, func(_ *ir.Builder, in *ir.Instr) *ir.Instr {
			if in.Op == ir.OpReserve && match(in) {
				return nil
			}
			return in
		})
	}
	if sized := lower.Sized(k); len(sized) > lower.MaxSized {
		drop(func(in *ir.Instr) bool {
			if in.Mem == sized[lower.MaxSized] {
				faults = append(faults, faultAt(in.Pos, "a kernel may have %d shared slices, and this is one more; take one, and cut it into parts", lower.MaxSized))
			}
			return slices.Index(sized, in.Mem) >= lower.MaxSized
		})
	}
	for {
		_, unknown := lower.NewSizer(k)
		if unknown == nil {
			return faults
		}
		faults = append(faults, faultAt(unknown.Pos, "a launch has to work out the length of each shared slice; compute it in a few steps, with no branch, loop or variable index, "+
			"from integer parameters, their fields and lengths, and the grid's sizes, before anything writes to those"))
		drop(func(in *ir.Instr) bool { return in.Mem == unknown.Mem })
	}
}

const broadcast = "kernel.GroupBroadcast"

func isBroadcast(f *ir.Func) bool { return f.Name == broadcast && f.Body[0].Pos == nil } // a user's has positions

func inlinedButBroadcasts(stored *ir.Kernel) []*ir.Instr {
	return ir.InlineExcept(stored.Body, nil, func(f *ir.Func) bool { return f.Named || isBroadcast(f) })
}

// unequalBroadcasts finds each GroupBroadcast whose index can differ between items.
// In a copy of the kernel, it makes a barrier depend on the index. If the kernel
// diverges anyway, it leaves out those that another condition is to blame for.
func unequalBroadcasts(stored *ir.Kernel, diverges bool) (faults []*fault) {
	if !slices.ContainsFunc(ir.Callees(stored.Body), func(f *ir.Func) bool { return !f.Named && isBroadcast(f) }) {
		return nil
	}
	trial, unknown := *stored, &ir.Memory{Name: "unknown", Space: ir.Global, Align: 8}
	trial.Body = inlinedButBroadcasts(stored)
	trial.Body = ir.Rewrite(trial.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		if in.Op != ir.OpCall || in.Func.Named {
			return in
		}
		index := in.Args[len(in.Args)-1]
		if index.Type == ir.Ref { // of a big result
			index = in.Args[len(in.Args)-2]
		}
		if !index.IsConst() {
			b.If(b.Op(ir.OpEq, index, b.Access(ir.OpLoad, ir.I64, unknown, i64(0))), func() { b.Add(&ir.Instr{Op: ir.OpBarrier, Reason: broadcast}) }, nil)
		}
		return in
	})
	if !ir.Contains(trial.Body, func(in *ir.Instr) bool { return in.Reason == broadcast }) {
		return nil
	}
	k, err := compiler.Resolve(&trial, nil)
	if err != nil {
		return []*fault{faultAt(&stored.Pos, "%v", err)}
	}
	for op, cause := range analysis.FindUniformity(k).AllDivergent {
		if op.Reason == broadcast && (!diverges || *cause.Pos == *op.Pos) {
			faults = append(faults, faultAt(op.Pos, "the index of this GroupBroadcast can differ between items; "+
				"to give each item a value of its own choice, use shared memory and a barrier, or kernel.Shuffle"))
		}
	}
	return faults
}

// tableWrites finds where a body with no calls may write to one of some tables.
func tableWrites(body []*ir.Instr, matters func(table *ir.Memory) bool) (faults []*fault) {
	refs := analysis.FindRefs(body)
	for in := range ir.Walk(body) {
		if !in.Op.IsAccess() || in.Op == ir.OpLoad {
			continue
		}
		for _, m := range refs.Accessed(in) {
			if m.Space == ir.Table && matters(m) {
				faults = append(faults, faultAt(in.Pos, "a kernel cannot write to the package-level variable %s; pass a slice for results", m.Name))
			}
		}
	}
	return faults
}
