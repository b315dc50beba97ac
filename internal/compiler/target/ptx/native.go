package ptx

import (
	"slices"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target"
)

// A native is an instruction that does a named operation, from some architecture on.
type native struct {
	operation, instruction string
	since                  int
}

// natives has what the Imm of an OpNative stands for.
var natives = [...]native{
	target.AddSum: {"", "add", 0}, target.AddCarry: {"", "add", 0}, target.SubDifference: {"", "sub", 0}, target.SubBorrow: {"", "sub", 0},

	{"dotint8", "dp4a.s32.s32", 61}, {"dotuint8", "dp4a.u32.u32", 61},
	{"addfloat16", "add.rn.f16", 53}, {"subfloat16", "sub.rn.f16", 53}, {"mulfloat16", "mul.rn.f16", 53}, {"fmafloat16", "fma.rn.f16", 53},
	{"addbfloat16", "add.rn.bf16", 90}, {"subbfloat16", "sub.rn.bf16", 90}, {"mulbfloat16", "mul.rn.bf16", 90}, {"fmabfloat16", "fma.rn.bf16", 80},
	{"tobfloat16", "cvt.rn.bf16.f32", 80},
}

func (a arch) named(name string) []*ir.Instr {
	if body := target.Carries(name); body != nil {
		return body
	}
	i := slices.IndexFunc(natives[:], func(n native) bool { return n.operation == name && n.since <= a.number })
	if i < 0 {
		return target.Halves(name)
	}
	var b ir.Builder
	args := func(t ir.Type, n int) (all []*ir.Instr) {
		for i := range n {
			all = append(all, b.Add(&ir.Instr{Op: ir.OpArg, Type: t, Imm: int64(i)}))
		}
		return all
	}
	op := func(i int, t ir.Type, args ...*ir.Instr) *ir.Instr {
		return b.Add(&ir.Instr{Op: ir.OpNative, Type: t, Imm: int64(i), Args: args})
	}
	switch instruction := natives[i].instruction; {
	case strings.HasPrefix(instruction, "dp4a"):
		b.Typed(ir.OpReturn, ir.Void, op(i, ir.I32, args(ir.I32, 3)...))
	case strings.HasPrefix(instruction, "cvt"): // a NaN keeps its bits, as it does in package maths
		x := args(ir.F32, 1)[0]
		nan := b.With(ir.OpOr, b.With(ir.OpShrU, b.Bits(x), 16), 0x40)
		b.Typed(ir.OpReturn, ir.Void, b.Op(ir.OpSelect, b.Op(ir.OpFNe, x, x), nan, b.Typed(ir.OpBitcast, ir.I32, op(i, ir.F16, x))))
	default:
		x := args(ir.I32, 2+strings.Count(instruction, "fma"))
		for j := range x {
			x[j] = b.Typed(ir.OpBitcast, ir.F16, x[j])
		}
		b.Typed(ir.OpReturn, ir.Void, b.Typed(ir.OpBitcast, ir.I32, op(i, ir.F16, x...)))
	}
	return b.List
}

// A link is one step of a chain of carries or borrows.
type link struct {
	instruction   string
	operands      [3]string
	result, carry string
}

// native writes an OpNative. The two results of a link come from one instruction,
// and the next link takes its carry from the flag where nothing has come between.
func (e *entry) native(in *ir.Instr, args []string) string {
	name := natives[in.Imm].instruction
	if in.Imm > target.SubBorrow {
		return e.def(in.Type, name, args...)
	}
	if l := (link{instruction: name, operands: [3]string(args)}); e.link.instruction != name || e.link.operands != l.operands {
		form := "c.cc.u64"
		switch {
		case in.Args[2].Is(0):
			form = ".cc.u64"
		case e.link.instruction == name && e.link.carry == args[2]:
		case name == "add":
			e.def(ir.I64, "add.cc.u64", args[2], "-1")
		default:
			e.def(ir.I64, "sub.cc.u64", "0", args[2])
		}
		l.result, l.carry = e.def(ir.I64, name+form, args[0], args[1]), e.def(ir.I64, name+"c.u64", "0", "0")
		if name == "sub" {
			l.carry = e.def(ir.I64, "and.b64", l.carry, "1")
		}
		e.link = l
	}
	if in.Imm == target.AddSum || in.Imm == target.SubDifference {
		return e.link.result
	}
	return e.link.carry
}
