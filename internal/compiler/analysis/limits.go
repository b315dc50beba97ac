package analysis

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// Limits are what may be assumed of a launch. The zero value assumes nothing.
type Limits []limit

// A limit says that an input lies between 0 and most.
type limit struct {
	input input
	most  int64
}

// ordinary bounds lengths and counts, so that the sum of two fits 32 bits.
const ordinary = 1<<30 - 1

// OrdinaryLimits returns limits that nearly every launch of k keeps, and under
// which most of its indices fit 32 bits. A poor guess costs only speed.
func OrdinaryLimits(k *ir.Kernel) Limits {
	var limits Limits
	dims, used := usedDimensions(k), 0
	for _, is := range dims {
		if is {
			used++
		}
	}
	// The product of the sides is an ordinary number too.
	side := [...]int64{ordinary, ordinary, 1 << 15, 1 << 10}[used]
	for dim, is := range dims {
		l := limit{gridSize(int64(dim)), 1}
		if is {
			l.most = side
		}
		limits = append(limits, l)
	}
	counts := findCounts(k)
	for in := range ir.Walk(k.Body) {
		factor, isCount := counts[in]
		if _, known := limits.of(inputOf(in)); known || in.Op != ir.OpLen && (in.Op != ir.OpParam || !isCount) {
			continue
		}
		l := limit{inputOf(in), ordinary}
		if factor && in.Op == ir.OpParam {
			l.most = side
		}
		limits = append(limits, l)
	}
	return limits
}

// An input is something that a launch gives.
type input struct {
	op    ir.Op
	width int
	imm   int64
	mem   *ir.Memory
}

func inputOf(in *ir.Instr) input { return input{in.Op, in.Width, in.Imm, in.Mem} }

func gridSize(dim int64) input { return input{op: ir.OpGridSize, imm: dim} }

//go:noinline
func (ls Limits) of(x input) (most int64, ok bool) {
	if i := slices.IndexFunc(ls, func(l limit) bool { return l.input == x }); i >= 0 {
		return ls[i].most, true
	}
	return 0, false
}

// Test appends the code that tells whether a launch keeps the limits.
func (ls Limits) Test(b *ir.Builder) *ir.Instr {
	bits, ok := ir.Zero(ir.I64), ir.ConstBool(true)
	for _, l := range ls {
		x := b.Add(&ir.Instr{Op: l.input.op, Type: ir.I64, Width: l.input.width, Imm: l.input.imm, Mem: l.input.mem})
		if bits = b.Op(ir.OpOr, bits, x); l.most < ordinary {
			ok = b.Op(ir.OpAnd, ok, b.Op(ir.OpLeU, b.Typed(ir.OpNarrow, ir.I32, x), ir.Const(ir.I32, l.most)))
		}
	}
	return b.Op(ir.OpAnd, ok, b.Op(ir.OpLeU, bits, ir.Const(ir.I64, ordinary)))
}

// IsFlat reports whether a kernel makes no use of Y or Z.
func IsFlat(k *ir.Kernel) bool {
	dims := usedDimensions(k)
	return !dims[1] && !dims[2]
}

// usedDimensions finds the dimensions that matter to more than an early return,
// such as that of the items beyond the grid.
func usedDimensions(k *ir.Kernel) (dims [3]bool) {
	needed := map[*ir.Instr]bool{}
	for _, in := range slices.Backward(slim.Collect(ir.Walk(k.Body))) {
		returns := in.Op == ir.OpIf && len(in.Body) == 1 && in.Body[0].Op == ir.OpReturn
		if returns || in.Op.IsPure() && !needed[in] {
			continue
		}
		for _, a := range in.Args {
			needed[a] = true
		}
		if in.Op.HasDim() {
			dims[in.Imm] = true
		}
	}
	return dims
}

// findCounts returns the I64s that indices and the ends of loops are sums and
// products of, and whether each is multiplied by something that is not constant.
func findCounts(k *ir.Kernel) map[*ir.Instr]bool {
	sets, counts := setsOf(k.Body), map[*ir.Instr]bool{}
	var visit func(x *ir.Instr, factor bool)
	visit = func(x *ir.Instr, factor bool) {
		if was, seen := counts[x]; x.Type != ir.I64 || seen && (was || !factor) {
			return
		}
		counts[x] = factor
		var parts []*ir.Instr
		switch x.Op {
		case ir.OpMul:
			parts, factor = x.Args, factor || !x.Args[1].IsConst()
		case ir.OpAdd, ir.OpSub, ir.OpMinS, ir.OpMaxS, ir.OpSelect:
			parts = x.Args
		case ir.OpDivS, ir.OpRemS, ir.OpDivU, ir.OpRemU:
			parts = x.Args[1:]
		case ir.OpGet:
			parts = sets[x.Var]
		}
		for _, p := range parts {
			visit(p, factor)
		}
	}
	for in := range ir.Walk(k.Body) {
		switch {
		case in.Op.IsAccess():
			visit(in.Args[0], false)
		case in.Op == ir.OpLtS, in.Op == ir.OpLeS:
			visit(in.Args[0], false)
			visit(in.Args[1], false)
		}
	}
	return counts
}
