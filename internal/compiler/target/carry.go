package target

import "github.com/gantry-go/gantry/internal/compiler/ir"

// The Imms of the OpNatives that [Carries] makes. Each takes two numbers, and a carry or a borrow of 0 or 1.
const (
	AddSum = iota
	AddCarry
	SubDifference
	SubBorrow
)

// Carries gives the bodies of bits.Add64 and bits.Sub64 for a target that has instructions for them.
func Carries(name string) []*ir.Instr {
	first := int64(AddSum)
	if name == "subborrow" {
		first = SubDifference
	} else if name != "addcarry" {
		return nil
	}
	var b ir.Builder
	arg := func(i int64) *ir.Instr { return b.Add(&ir.Instr{Op: ir.OpArg, Type: ir.I64, Imm: i}) }
	x, y, carry := arg(0), arg(1), arg(2)
	result := func(i int64) *ir.Instr {
		return b.Add(&ir.Instr{Op: ir.OpNative, Type: ir.I64, Imm: first + i, Args: []*ir.Instr{x, y, carry}})
	}
	b.Typed(ir.OpReturn, ir.Void, result(0), result(1))
	return b.List
}
