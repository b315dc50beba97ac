package cpu

import (
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/slim"
)

// programs is the Reason of the atomic operations that the program itself has.
const programs = "program"

// Admit returns an error for a Stored kernel whose results would not be Go's.
func Admit(stored *ir.Kernel) error {
	if stored.Standard {
		return unsupported("it calls a function of package math whose last bits are Go's own; package kernel has ones that compile")
	}
	return nil
}

// Named gives the bodies of what every machine has instructions for. Vectors have no carry flag, so it must be told whether a gang will be one item.
func Named(alone bool) func(name string) []*ir.Instr {
	if !alone {
		return halves
	}
	return func(name string) []*ir.Instr {
		if body := target.Carries(name); body != nil {
			return body
		}
		return halves(name)
	}
}

func halves(name string) []*ir.Instr {
	var b ir.Builder
	switch name {
	case "tofloat16":
		b.Typed(ir.OpReturn, ir.Void, b.Typed(ir.OpBitcast, ir.I32, b.Typed(ir.OpFToF, ir.F16, b.Typed(ir.OpArg, ir.F32))))
	case "fromfloat16":
		// The processor sets the quiet bit of a NaN, and package maths keeps it as it is.
		h := b.Typed(ir.OpArg, ir.I32)
		x := b.Typed(ir.OpFToF, ir.F32, b.Typed(ir.OpBitcast, ir.F16, h))
		nan := b.Op(ir.OpAnd, b.Bits(x), b.With(ir.OpOr, b.With(ir.OpShl, h, 13), ^(1<<22)))
		b.Typed(ir.OpReturn, ir.Void, b.Op(ir.OpSelect, b.Op(ir.OpFEq, x, x), x, b.Typed(ir.OpBitcast, ir.F32, nan)))
	}
	return b.List
}

// Prepare changes an Inlined kernel so that the common passes keep what the host
// promises beyond other devices. In an exact kernel each item becomes a group.
// Each check of bounds gets two more operands, for its message.
func Prepare(k *ir.Kernel) {
	describeChecks(k.Body)
	exact := k.Exact
	k.Exact, k.Unchecked = false, false
	k.Body = ir.Rewrite(k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		switch op := in.Op; {
		case exact && (op == ir.OpGlobalID || op == ir.OpLocalID || op == ir.OpGroupID):
			return position(b, in)
		case op == ir.OpAtomicFMin || op == ir.OpAtomicFMax:
			return atomicExtreme(b, in)
		case op.IsAtomic():
			in.Reason = programs
		case op >= ir.OpReduceAdd && op <= ir.OpReduceMaxU:
			return reduceInOrder(b, in)
		}
		return in
	})
}

func position(b *ir.Builder, in *ir.Instr) *ir.Instr {
	global, size := b.Dim(ir.OpGroupID, int(in.Imm)), b.Typed(ir.OpExtendS, ir.I64, b.Dim(ir.OpGroupSize, int(in.Imm)))
	switch in.Op {
	case ir.OpLocalID:
		return b.Typed(ir.OpNarrow, ir.I32, b.Op(ir.OpRemU, global, size))
	case ir.OpGroupID:
		return b.Op(ir.OpDivU, global, size)
	}
	return global
}

// atomicExtreme writes only if the value changes, which after a while is seldom.
func atomicExtreme(b *ir.Builder, in *ir.Instr) *ir.Instr {
	bits, old := ir.Int(in.Width), &ir.Var{Name: "old", Type: in.Type}
	access := func(op ir.Op, operands ...*ir.Instr) *ir.Instr {
		x := b.Access(op, bits, in.Mem, slim.Concat(in.Args[:1], operands, in.Args[2:])...)
		x.Imm = in.Imm
		return x
	}
	extreme := [ir.NumOps]ir.Op{ir.OpAtomicFMin: ir.OpFMin, ir.OpAtomicFMax: ir.OpFMax}[in.Op]
	b.Loop(func(loop *ir.Instr) {
		seen := access(ir.OpAtomicLoad)
		x := b.Typed(ir.OpBitcast, in.Type, seen)
		b.Set(old, x)
		next := b.Bits(b.Op(extreme, x, in.Args[1]))
		b.BreakIf(b.Op(ir.OpEq, next, seen), loop)
		b.BreakIf(b.Op(ir.OpEq, access(ir.OpAtomicCAS, seen, next), seen), loop)
	})
	return b.Get(old)
}

// reduceInOrder combines the lanes from the first to the last, as package kernel does.
func reduceInOrder(b *ir.Builder, in *ir.Instr) *ir.Instr {
	op := [ir.NumOps]ir.Op{
		ir.OpReduceAdd: ir.OpAdd, ir.OpReduceMin: ir.OpMinS, ir.OpReduceMax: ir.OpMaxS, ir.OpReduceMinU: ir.OpMinU, ir.OpReduceMaxU: ir.OpMaxU,
	}[in.Op]
	if in.Type.IsFloat() {
		op = [ir.NumOps]ir.Op{ir.OpReduceAdd: ir.OpFAdd, ir.OpReduceMin: ir.OpFMin, ir.OpReduceMax: ir.OpFMax}[in.Op]
	}
	lane := func(i int64) *ir.Instr { return b.Op(ir.OpExchange, in.Args[0], ir.Const(ir.I64, i)) }
	all, lanes := lane(0), b.Typed(ir.OpLanes, ir.I32)
	for i := int64(1); i < subGroup; i++ {
		all = b.Op(ir.OpSelect, b.Op(ir.OpLtS, ir.Const(ir.I32, i), lanes), b.Op(op, all, lane(i)), all)
	}
	return all
}
