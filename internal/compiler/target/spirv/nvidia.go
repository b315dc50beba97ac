package spirv

import (
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/lower"
	"github.com/gantry-go/gantry/internal/goabi"
)

// This file has the passes for NVIDIA's Vulkan driver.

func divisions(k *ir.Kernel) {
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		if in.Op.Divides() {
			return lower.Division(b, in)
		}
		return in
	})
}

// disguise keeps driver 580 from recognising what it compiles wrongly, with a zero that it cannot tell to be one.
func disguise(k *ir.Kernel) {
	var start ir.Builder
	start.Pos = &k.Pos
	wide := start.With(ir.OpShrS, start.Add(&ir.Instr{Op: ir.OpWord, Type: ir.I64, Imm: goabi.BlockSize}), 63) // a grid's size is never negative
	zero := start.Typed(ir.OpNarrow, ir.I32, wide)
	zeroLike := func(x *ir.Instr) *ir.Instr {
		if x.Type == ir.I64 {
			return wide
		}
		return zero
	}
	ofItem := map[*ir.Instr]bool{} // computed in 32 bits from the item's place in its group alone
	fixed := map[*ir.Instr]bool{}  // a constant by the time that the driver compiles it
	unshifted := findUnshifted(k.Body)
	k.Body = append(start.List, ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		own := in.Op == ir.OpLocalID || in.Op == ir.OpSubGroupID || in.Op == ir.OpLane || in.Op.IsPure() && len(in.Args) > 0
		fixed[in] = in.Op == ir.OpGroupSize || in.Op == ir.OpSubGroupSize || in.Op == ir.OpSubGroups || in.Op.IsPure() && len(in.Args) > 0
		for _, a := range in.Args {
			own, fixed[in] = own && (a.IsConst() || ofItem[a]), fixed[in] && (a.IsConst() || fixed[a])
		}
		switch op := in.Op; {
		case op.Divides() && in.Type == ir.I64:
			// It calls a subroutine for these, and takes addresses that differ only in the results of two calls for the same.
			return b.Op(ir.OpXor, b.Add(new(*in)), wide)
		case op == ir.OpShrS && in.Type == ir.I32 && in.Args[1].IsConst() && in.Args[0].Op == ir.OpShl:
			// It would compute a narrow integer in 16 bits, and there it negates the least one to 32768.
			in.Args[1] = b.Op(ir.OpXor, zero, in.Args[1])
		case op == ir.OpPopCount || op == ir.OpClz:
			// In a kernel that calls a subroutine, it loads a narrow integer with its sign, and counts the sign's copies too.
			// An exclusive or could cancel that of a division.
			in.Args[0] = b.Op(ir.OpOr, zeroLike(in.Args[0]), in.Args[0])
		case op == ir.OpSelect && in.Type == ir.I64 && in.Args[1].IsConst() && in.Args[2].IsConst():
			// It fails to build some kernels that compare three ways, as cmp.Compare does.
			in.Args[1], in.Args[2] = b.Op(ir.OpXor, wide, in.Args[1]), b.Op(ir.OpXor, wide, in.Args[2])
		case in.Type == ir.I64 && nearsBit31(in):
			// It shifts an int32 by 31 with a signed product, in which 1<<31 is negative.
			in.Args[1] = b.Op(ir.OpXor, zeroLike(in.Args[1]), in.Args[1])
		case op == ir.OpStore && in.Mem.Space == ir.Private && in.Args[1].Type.IsInt() && !in.Args[1].IsConst():
			// Where a local array is a copy of some arguments it reads those instead, at times in the wrong place.
			in.Args[1] = b.Op(ir.OpXor, zeroLike(in.Args[1]), in.Args[1])
		case op == ir.OpLtS || op == ir.OpLeS || op == ir.OpMinS || op == ir.OpMaxS:
			// In a kernel that calls a subroutine, it compares x<<n with a constant as if x had no sign.
			for i, a := range in.Args {
				if (a.IsConst() || fixed[a]) && !unshifted(in.Args[1-i]) {
					in.Args[i] = b.Op(ir.OpXor, zeroLike(a), a)
					break
				}
			}
		case own && in.Type == ir.I32:
			ofItem[in] = true
		case op == ir.OpAnd && in.Type.IsInt() && in.Args[1].IsConst():
			// It makes a choice of x&1 times a number. In 64 bits, the upper halves of that choice's constants are left unset.
			// Its own simplifying could turn any other mask into this one.
			in.Args[1] = b.Op(ir.OpXor, zeroLike(in), in.Args[1])
		}
		return in
	})...)
}

// findUnshifted returns a test for the values that hide no shift: arguments, and those that go up or
// down by constants from a constant or the item's place. A driver needs their limits to unroll loops.
func findUnshifted(body []*ir.Instr) func(*ir.Instr) bool {
	variable := func(x *ir.Instr) *ir.Var {
		if x.Op == ir.OpAdd && x.Args[1].IsConst() {
			return x.Args[0].Var
		}
		return x.Var
	}
	other := map[*ir.Var]bool{nil: true}
	for in := range ir.Walk(body) {
		if in.Op == ir.OpSet && !in.Args[0].IsConst() && in.Args[0].Op != ir.OpLocalID && variable(in.Args[0]) != in.Var {
			other[in.Var] = true
		}
	}
	return func(x *ir.Instr) bool { return x.Op == ir.OpWord || !other[variable(x)] }
}

// nearsBit31 reports whether an instruction shifts left by 31, or by so much that simplifying could join it with another into that.
func nearsBit31(in *ir.Instr) bool {
	if in.Op != ir.OpShl && in.Op != ir.OpMul || !in.Args[1].IsConst() {
		return false
	}
	by := in.Args[1].Imm
	if in.Op == ir.OpShl {
		by = 1 << (by & 63)
	}
	return by&(by-1) == 0 && by >= 1<<16 && by <= 1<<31
}
