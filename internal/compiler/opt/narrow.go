package opt

import (
	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// narrowed computes an operation on I64s, whose result lies within r, in 32 bits.
// It returns nil if that would be wrong, or no cheaper.
func (s *simplifier) narrowed(in *ir.Instr, r analysis.Span) *ir.Instr {
	if op := in.Op; !op.KeepsLowBits() && !op.Shifts() && !op.Orders() && !op.IsCompare() && op != ir.OpDivU && op != ir.OpRemU {
		return nil
	}
	if in.Args[0].Type != ir.I64 || !r.Fits(ir.I32) {
		return nil
	}
	args := slim.Clone(in.Args)
	for _, a := range args {
		q := s.Span(a)
		free := len(a.Args) == 0 || a.Op == ir.OpExtendS || in.Op.Divides()
		switch {
		case a.Type == ir.I32:
			if q.Lo < 0 || q.Hi > 31 {
				return nil
			}
		case !q.Fits(ir.I32) || !free, q.Lo < 0 && (in.Op == ir.OpShrU || in.Op.Divides()):
			return nil
		}
	}
	for i, a := range args {
		if a.Type == ir.I64 {
			args[i] = s.op(ir.OpNarrow, ir.I32, a)
		}
	}
	if in.Op.IsCompare() {
		return s.op(in.Op, ir.Bool, args...)
	}
	result := s.op(in.Op, ir.I32, args...)
	s.Confine(result, r)
	return s.op(ir.OpExtendS, ir.I64, result)
}

// narrowVars gives 32 bits to the I64 variables that need no more.
func narrowVars(k *ir.Kernel, assigned map[*ir.Var]analysis.Span, loops map[loopVar]trend) {
	narrow := map[*ir.Var]bool{}
	for v, r := range assigned {
		if r.Fits(ir.I32) {
			v.Type, narrow[v] = ir.I32, true
		}
	}
	for lv, t := range loops {
		if narrow[lv.v] && !t.Fits(ir.I32) {
			delete(loops, lv)
		}
	}
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		if !narrow[in.Var] {
			return in
		}
		if in.Op == ir.OpGet {
			return b.Typed(ir.OpExtendS, ir.I64, b.Get(in.Var))
		}
		in.Args[0] = b.Typed(ir.OpNarrow, ir.I32, in.Args[0])
		return in
	})
}

// splitOffsets moves the constant part of each offset into its access, so that
// neighbouring accesses share one address.
//
//go:noinline
func splitOffsets(k *ir.Kernel) {
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		if in.Op.IsAccess() {
			if rest, c := split(b, in.Args[0], 8); c > -1<<24 && c < 1<<24 {
				in.Args[0], in.Imm = rest, in.Imm+c
			}
		}
		return in
	})
}

// split returns a value and a constant whose wrapping sum is x.
func split(b *ir.Builder, x *ir.Instr, depth int) (*ir.Instr, int64) {
	switch {
	case x.IsConst():
		return ir.Zero(x.Type), x.Int()
	case depth == 0:
	case x.Op == ir.OpAdd:
		left, c := split(b, x.Args[0], depth-1)
		if right, d := split(b, x.Args[1], depth-1); c != 0 || d != 0 {
			return b.Op(ir.OpAdd, left, right), c + d
		}
	case x.Op == ir.OpSub:
		left, c := split(b, x.Args[0], depth-1)
		if right, d := split(b, x.Args[1], depth-1); c != 0 || d != 0 {
			return b.Op(ir.OpSub, left, right), c - d
		}
	case x.Op == ir.OpMul && x.Args[1].IsConst():
		if rest, c := split(b, x.Args[0], depth-1); c != 0 {
			return b.Op(ir.OpMul, rest, x.Args[1]), c * x.Args[1].Int()
		}
	case x.Op == ir.OpNarrow:
		if rest, c := split(b, x.Args[0], depth-1); c != 0 {
			return b.Typed(ir.OpNarrow, ir.I32, rest), c
		}
	}
	return x, 0
}
