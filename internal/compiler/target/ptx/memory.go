package ptx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target"
)

var spaces = [...]string{ir.Global: "global", ir.Shared: "shared", ir.Private: "local", ir.Table: "global.nc"}

// declare returns a register with the address of the kernel's ith memory.
// Alignment to 16 lets the driver merge neighbouring accesses.
func (e *entry) declare(k *ir.Kernel, i int, m *ir.Memory) string {
	if m.Borrowed {
		return fmt.Sprint("%a", k.InputOf(m))
	}
	switch m.Space {
	case ir.Global:
		n := slices.IndexFunc(k.Pointers, func(p ir.Pointer) bool { return p.Memory == m })
		base := e.def(ir.I64, "cvta.to.global.u64", e.def(ir.I64, "ld.param.u64", "["+target.PointerName(k, n)+"]"))
		if start := k.Pointers[n].Start; start >= 0 {
			return e.def(ir.I64, "add.s64", base, e.word(start))
		}
		return base
	case ir.Table:
		return e.def(ir.I64, "mov.u64", e.table(m))
	}
	if start := e.dynamic; m.Space == ir.Shared && start >= 0 {
		e.dynamic += m.Room()
		return e.align(m, e.def(ir.I32, "add.s32", e.def(ir.I32, "mov.u32", "dynamic"), fmt.Sprint(start)))
	}
	name := fmt.Sprintf("m%d%s", i, target.Hint(m.Name))
	fmt.Fprintf(&e.decls, "\t.%s .align 16 .b8 %s[%d];\n", spaces[m.Space], name, m.Size)
	return e.align(m, e.def(ir.I32, "mov.u32", name))
}

func (e *entry) align(m *ir.Memory, address string) string {
	if m.Align <= 16 {
		return address
	}
	return e.def(ir.I32, "and.b32", e.def(ir.I32, "add.s32", address, fmt.Sprint(m.Align-1)), fmt.Sprint(-m.Align))
}

func (e *entry) address(in *ir.Instr) string {
	base, offset := e.bases[in.Mem], e.operand(in.Args[0])
	if in.Mem.Space == ir.Global {
		sum := e.def(ir.I64, "add.s64", base, offset)
		if in.Imm == 0 {
			return "[" + sum + "]"
		}
		return fmt.Sprintf("[%s+%d]", sum, in.Imm)
	}
	// The sum has to wrap at 32 bits, which PTX does not promise within brackets.
	if in.Imm != 0 {
		offset = e.def(ir.I32, "add.s32", offset, fmt.Sprint(in.Imm))
	}
	if in.Mem.Space == ir.Table {
		return "[" + e.def(ir.I64, "add.s64", base, e.def(ir.I64, "cvt.u64.u32", offset)) + "]"
	}
	return "[" + e.def(ir.I32, "add.s32", base, offset) + "]"
}

// suffix says where an access goes, and what it moves.
func suffix(in *ir.Instr) string {
	t, s := in.Accessed(), "."+spaces[in.Mem.Space]
	if in.Mem.Volatile || in.Op == ir.OpAtomicLoad {
		s = ".volatile" + s
	}
	switch {
	case t.Lanes() > 1:
		return fmt.Sprintf("%s.v%d.u%d", s, t.Lanes(), t.Bits())
	case t.IsFloat():
		return s + "." + kinds[t]
	}
	return fmt.Sprint(s, ".u", 8*in.Width)
}

// vector returns registers for the lanes of a vector.
func (e *entry) vector(t ir.Type, lane func(i int) string) string {
	registers := make([]string, t.Lanes())
	for i := range registers {
		registers[i] = lane(i)
	}
	return strings.Join(registers, ", ")
}

func (e *entry) store(in *ir.Instr) {
	x := in.Args[1]
	if x.IsConst() && in.Width < 4 {
		x = ir.Const(ir.I32, x.Imm&(1<<(8*in.Width)-1))
	}
	address, value := e.address(in), e.operand(x)
	if x.Type.Lanes() > 1 {
		if lanes := strings.Split(value, ", "); x.Type.Bits() == 32 {
			value = e.vector(x.Type, func(i int) string { return e.detached(lanes[i]) })
		}
		value = "{" + value + "}"
	}
	e.op("st"+suffix(in), address, value)
}

// multipliesMuch reports whether a loop does little but add products to many sums.
func multipliesMuch(loop *ir.Instr) bool {
	products := 0
	for in := range ir.Walk(loop.Body) {
		if in.Op == ir.OpMulAdd && in.Type == ir.F32 {
			products++
		}
	}
	return products >= 64 && 4*products >= ir.Size(loop.Body)
}

// detached returns a word for a wide store, in a register of its own if it may be one of such sums.
//
// A wide access needs neighbouring registers. NVIDIA's compiler would keep the sums in those all
// along, where each shares a bank with its factor, so that every product takes two cycles. It sees
// through a plain copy, but does not know that the top bit of the number of groups is 0.
func (e *entry) detached(word string) string {
	if !e.summed {
		return word
	}
	return e.def(ir.I32, "xor.b32", word, e.def(ir.I32, "shr.u32", e.def(ir.I32, "mov.u32", "%nctaid.x"), "31"))
}

var atomics = map[ir.Op]string{
	ir.OpAtomicSwap: "exch.b", ir.OpAtomicCAS: "cas.b", ir.OpAtomicAdd: "add.u", ir.OpAtomicFAdd: "add.f",
	ir.OpAtomicAnd: "and.b", ir.OpAtomicOr: "or.b", ir.OpAtomicXor: "xor.b",
	ir.OpAtomicMinS: "min.s", ir.OpAtomicMinU: "min.u", ir.OpAtomicMaxS: "max.s", ir.OpAtomicMaxU: "max.u",
}

// access writes a load or an atomic.
func (e *entry) access(in *ir.Instr) string {
	if t := in.Type; t.Lanes() > 1 {
		lanes := e.vector(t, func(int) string { return e.register(t.Lane()) })
		e.op("ld"+suffix(in), "{"+lanes+"}", e.address(in))
		return lanes
	}
	if !in.Op.Writes() {
		return e.def(in.Type, "ld"+suffix(in), e.address(in))
	}
	operands := append([]string{e.address(in)}, e.operands(in.Args[1:])...)
	return e.def(in.Type, fmt.Sprint("atom.", spaces[in.Mem.Space], ".", atomics[in.Op], 8*in.Width), operands...)
}
