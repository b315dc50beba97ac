package spirv

import (
	"fmt"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/lower"
)

// matrixStatement writes one of the OpMachines on cooperative matrices.
func (f *function) matrixStatement(in *ir.Instr) {
	f.extend("SPV_KHR_cooperative_matrix", "CooperativeMatrixKHR")
	t, element, v := f.matrix(in.Args[0])
	get := func(i int) operand {
		t, _, v := f.matrix(in.Args[i])
		return f.compute("OpLoad", t, v)
	}
	switch in.Func.Name {
	case lower.MatrixZero:
		f.do("OpStore", v, f.once(fmt.Sprint("zeros", t), func() id {
			return f.define(globals, "OpConstantComposite", t, f.define(globals, "OpConstantNull", element))
		}))
	case lower.MatrixMulAdd:
		operands := []operand{get(1), get(2), get(0)}
		if lower.MatrixOf(in.Args[0]).Element == ir.Int32 {
			operands = append(operands, name("MatrixASignedComponentsKHR|MatrixBSignedComponentsKHR|MatrixCSignedComponentsKHR|MatrixResultSignedComponentsKHR"))
		}
		f.do("OpStore", v, f.compute("OpCooperativeMatrixMulAddKHR", t, operands...))
	default:
		cell := int(in.Args[3].Imm)
		p := f.cellAt(in.Mem, cell, f.value(in.Args[1]), 0)
		how := []operand{f.constant(ir.I32, in.Args[4].Imm), f.constant(ir.I32, in.Args[2].Imm/int64(cell)), name("NonPrivatePointer")}
		if in.Func.Name == lower.MatrixLoad {
			f.do("OpStore", v, f.compute("OpCooperativeMatrixLoadKHR", t, append([]operand{p}, how...)...))
		} else {
			f.do("OpCooperativeMatrixStoreKHR", append([]operand{p, get(0)}, how...)...)
		}
	}
}

// matrix returns the type, the type of the elements, and the variable of the matrix that a constant names.
func (f *function) matrix(which *ir.Instr) (t, element, variable id) {
	m := lower.MatrixOf(which)
	switch m.Element {
	case ir.Float16:
		f.require("Float16")
		element = f.halfType()
	case ir.Int8:
		f.require("Int8")
		element = f.declare(globals, "OpTypeInt", literal(8), literal(1))
	case ir.Int32:
		element = f.declare(globals, "OpTypeInt", literal(32), literal(1))
	default:
		element = f.typeOf(ir.F32)
	}
	operands := []operand{element}
	for _, n := range [...]int{scopeSubgroup, m.Rows, m.Cols, m.Use} {
		operands = append(operands, f.constant(ir.I32, int64(n)))
	}
	t = f.declare(globals, "OpTypeCooperativeMatrixKHR", operands...)
	return t, element, f.once(fmt.Sprint("matrix", f.self, which.Imm), func() id { return f.local(t) })
}
