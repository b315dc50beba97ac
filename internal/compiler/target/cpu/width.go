package cpu

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// maxWidth is the most items in a gang: a mask has 32 bits.
const maxWidth = 32

// chooseWidth returns the items in a gang.
func chooseWidth(k *ir.Kernel, exact bool, o Options) (int, error) {
	// An item that spins would keep the others of its gang from letting it go.
	switch waits := mayWait(k.Body); {
	case waits && exchanges(k):
		return 0, unsupported("it has sub-group operations, and its items may wait for each other")
	case waits, o.Scalar && !exchanges(k):
		return 1, nil
	}
	// Several vectors at once share the scalar work and hide each other's latency.
	// That pays even for some values in memory, but not for much more code, nor in
	// a loop that runs until its last item has left.
	m, trial := o.Machines[0], k.Clone()
	lowering{k: trial, exact: exact, width: subGroup}.run()
	a := analyse(trial, exact, subGroup)
	width, size, live, room := max(m.VectorSize/4, subGroup), a.size(), a.pressure(), 3*len(m.Vectors)*m.VectorSize
	if ir.Contains(trial.Body, a.leftByData) {
		room = min(room/3, 1024) // as much hides any latency
	}
	for width < maxWidth && live*4*2*width <= room && size*width*width <= 3200*m.VectorSize {
		width *= 2
	}
	// A gang is best kept to one row of its group.
	for !exact && width > subGroup && k.Group[0]%width != 0 {
		width /= 2
	}
	return width, nil
}

// exchanges reports whether a kernel needs its sub-groups to be in the lanes of vectors.
func exchanges(k *ir.Kernel) bool { return ir.Has(k.Body, ir.OpShuffle) || ir.Has(k.Body, ir.OpBallot) }

// isDoubtful reports whether the kernel can do without vectors, and has something at which they are poor.
func (a *analysis) isDoubtful() bool {
	body := a.k.Body
	return a.width > 1 && !exchanges(a.k) && !ir.Has(body, ir.OpMachine) && ir.Contains(body, func(in *ir.Instr) bool {
		switch op := in.Op; {
		case op.HasBody():
			return a.parts[in] && (op == ir.OpLoop || ir.Has(in.Body, ir.OpLoop) || ir.Has(in.Else, ir.OpLoop))
		case op.IsAccess():
			f := a.fact(in.Args[0])
			return f.varies || f.stride > longestStride && in.Mem.Space != ir.Private
		case op == ir.OpMul || op == ir.OpMulHiU || op.Divides():
			_, shifts := exponent(in.Args[1])
			return in.Type == ir.I64 && a.fact(in).varies && !a.fact(in).fits() && !shifts
		}
		return false
	})
}

// leftByData reports whether in is a loop that items leave by more than their index.
//
//go:noinline
func (a *analysis) leftByData(in *ir.Instr) bool {
	return in.Op == ir.OpLoop && a.parts[in] && slices.ContainsFunc(in.Body, func(x *ir.Instr) bool {
		return x.Op == ir.OpIf && ir.Has(x.Body, ir.OpBreak) && slices.ContainsFunc(x.Args[0].Args, func(y *ir.Instr) bool { return a.fact(y).varies })
	})
}

// size estimates the instructions for each vector of a gang.
func (a *analysis) size() (n int) {
	for in := range ir.Walk(a.k.Body) {
		if n++; in.Op.IsAccess() {
			if f := a.fact(in.Args[0]); f.varies || f.stride != 0 && f.stride != int64(in.Width) {
				n += 6
			}
		}
	}
	return n
}

// pressure estimates the most words that an item holds in vectors at once.
func (a *analysis) pressure() int {
	words := func(in *ir.Instr) int {
		switch f := a.fact(in); {
		case !f.varies || in.Type == ir.Bool:
			return 0
		case in.Type == ir.I64 && f.fits():
			return 1
		}
		return sizeOf(in.Type) / 4
	}
	held, most := 0, 1
	live := map[*ir.Instr]bool{}
	for _, in := range slices.Backward(slim.Collect(ir.Walk(a.k.Body))) {
		if live[in] {
			held -= words(in)
		}
		for _, x := range in.Args {
			if !live[x] {
				live[x], held = true, held+words(x)
			}
		}
		most = max(most, held)
	}
	return most
}

// mayWait reports whether a loop decides anything by the result of one of the
// program's atomic operations in it, as a lock does.
func mayWait(body []*ir.Instr) bool {
	isOwn := func(in *ir.Instr) bool { return in.Op.IsAtomic() && in.Reason == programs }
	if !ir.Contains(body, isOwn) {
		return false
	}
	values, vars, memories := map[*ir.Instr]bool{}, map[*ir.Var]bool{}, map[*ir.Memory]bool{}
	for changed := true; changed; {
		changed = false
		for in := range ir.Walk(body) {
			follows := isOwn(in) || in.Op == ir.OpGet && vars[in.Var] || in.Op == ir.OpLoad && memories[in.Mem] ||
				slices.ContainsFunc(in.Args, func(a *ir.Instr) bool { return values[a] })
			if follows && !values[in] {
				values[in], vars[in.Var], changed = true, true, true
				memories[in.Mem] = memories[in.Mem] || in.Op == ir.OpStore
			}
		}
	}
	return ir.Contains(body, func(loop *ir.Instr) bool {
		return loop.Op == ir.OpLoop && ir.Contains(loop.Body, isOwn) &&
			ir.Contains(loop.Body, func(in *ir.Instr) bool { return in.Op == ir.OpIf && values[in] })
	})
}
