package arm64

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func TestInstructionsAreWhatTheyAreCalled(t *testing.T) {
	var a assembler
	var want []string
	is := func(text string, op opcode, regs ...int64) {
		a.op(op, regs...)
		want = append(want, text)
	}
	for op, name := range map[mach.Op]string{
		mach.Add: "add", mach.Sub: "sub", mach.Mul: "mul", mach.DivS: "sdiv", mach.DivU: "udiv",
		mach.And: "and", mach.Or: "orr", mach.Xor: "eor", mach.Shl: "lsl", mach.ShrU: "lsr", mach.ShrS: "asr",
	} {
		is(name+" w1, w2, w19", scalars[op].sized(4), 1, 2, 19)
		is(name+" x1, x2, x19", scalars[op].sized(8), 1, 2, 19)
	}
	for op, name := range map[mach.Op]string{
		mach.VAdd: "add", mach.VSub: "sub", mach.VShl: "ushl", mach.VShrU: "ushl", mach.VShrS: "sshl", mach.VEq: "cmeq", mach.VGt: "cmgt",
		mach.FAdd: "fadd", mach.FSub: "fsub", mach.FMul: "fmul", mach.FDiv: "fdiv", mach.FEq: "fcmeq", mach.FLt: "fcmgt", mach.FLe: "fcmge",
	} {
		is(name+" v1.4s, v2.4s, v31.4s", binaries[op].lanes(4), 1, 2, 31)
		is(name+" v1.2d, v2.2d, v31.2d", binaries[op].lanes(8), 1, 2, 31)
	}
	for op, name := range map[mach.Op]string{mach.VMul: "mul", mach.VMinS: "smin", mach.VMinU: "umin", mach.VMaxS: "smax", mach.VMaxU: "umax"} {
		is(name+" v1.4s, v2.4s, v3.4s", binaries[op], 1, 2, 3)
	}
	for name, op := range map[string]opcode{"and": bitwise[mach.VAnd], "orr": vorr, "eor": veor, "bsl": bsl, "bit": bit, "bif": bif, "uzp1": uzp1.to(1)} {
		is(name+" v1.16b, v2.16b, v3.16b", op, 1, 2, 3)
	}
	for name, op := range map[string]opcode{
		"fsqrt": fsqrt, "scvtf": scvtf, "fcvtzs": fcvtzs, "neg": neg | 2<<22,
		"frintn": roundings[mach.ToEven], "frintm": roundings[mach.Down], "frintp": roundings[mach.Up], "frintz": roundings[mach.ToZero],
	} {
		is(name+" v1.4s, v2.4s", op, 1, 2)
		is(name+" v1.2d, v2.2d", op.lanes(8), 1, 2)
	}
	for name, op := range map[string]opcode{"shl": shl, "ushr": ushr, "sshr": sshr, "usra": usra} {
		is(name+" v1.4s, v2.4s, #31", op.by(4, 31), 1, 2)
		is(name+" v1.2d, v2.2d, #1", op.by(8, 1), 1, 2)
	}
	for c, name := range strings.Fields("eq ne lt ge le gt lo hs ls hi") {
		is("csel x1, x2, x3, "+name, csel|long|conditions[c]<<12, 1, 2, 3)
		is(fmt.Sprintf("b.%s #8", name), jumpIf|2<<5|conditions[c])
	}
	for text, op := range map[string]opcode{
		"umulh x1, x2, x3": scalars[mach.MulHi], "subs w1, w2, w3": subs, "msub x1, x2, x3, x0": msub | long, "stlxr w3, w1, [x2]": stlxr,
		"adds x1, x2, x3": adds | long, "adcs x1, x2, x3": adcs | long, "sbcs x1, x2, x3": sbcs | long, "csinc x1, x2, x3, eq": csinc | long,
		"fmla v1.2d, v2.2d, v3.2d": fmla | double, "umull v1.2d, v2.2s, v3.2s": umull,
		"zip1 v1.4s, v2.4s, v3.4s": zip1.to(4), "zip2 v1.4s, v2.4s, v3.4s": zip2.to(4),
		"uzp1 v1.4s, v2.4s, v3.4s": uzp1.to(4), "uzp2 v1.4s, v2.4s, v3.4s": uzp2.to(4), "uzp1 v1.8h, v2.8h, v3.8h": uzp1.to(2),
	} {
		is(text, op, 1, 2, 3)
	}
	for text, op := range map[string]opcode{
		"add x1, x2, #5": addConstant | long | 5<<10, "sub w1, w2, #5": subConstant | 5<<10, "subs w1, w2, #5": subsConstant | 5<<10,
		"clz w1, w2": clz, "rbit x1, x2": rbit | long, "sxtw x1, w2": sxtw, "cbz w1, #8": cbz, "cbnz w1, #8": cbnz, "adr x1, #8": adr,
		"ldar w1, [x2]": ldar, "ldaxr x1, [x2]": ldaxr | upper, "ld1r { v1.4s }, [x2]": ld1r | 2<<10, "ld1r { v1.2d }, [x2]": ld1r | 3<<10,
		"ld1 { v1.s }[3], [x2]": ld1Lane | upper | 1<<12, "ld1 { v1.d }[1], [x2]": ld1Lane | upper | 1<<10,
		"cnt v1.8b, v2.8b": cnt, "addv b1, v2.8b": addv, "xtn v1.8b, v2.8h": xtn.to(1), "xtn v1.4h, v2.4s": xtn.to(2), "xtn v1.2s, v2.2d": xtn.to(4),
		"sshll2 v1.2d, v2.4s, #0": sxtl.from(4) | upper, "ushll v1.8h, v2.8b, #0": uxtl.from(1), "ushll v1.4s, v2.4h, #0": uxtl.from(2),
		"fcvtl v1.4s, v2.4h": fcvtl, "fcvtl2 v1.2d, v2.4s": fcvtl | double | upper, "fcvtn v1.4h, v2.4s": fcvtn, "fcvtn v1.2s, v2.2d": fcvtn | double,
		"dup v1.4s, w2": dup.lane(4, 0), "dup v1.2d, x2": dup.lane(8, 0), "dup v1.2d, v2.d[0]": dupLane.lane(8, 0),
		"mov w1, v2.s[2]": umov.lane(4, 2), "mov x1, v2.d[0]": umov.lane(8, 0) | upper, "smov x1, v2.s[3]": smov.lane(4, 3),
		"scvtf s1, x2": longToReal, "scvtf d1, x2": longToReal | double, "fcvtzs x1, s2": realToLong, "fcvtzs x1, d2": realToLong | double,
	} {
		is(text, op, 1, 2)
	}
	is("fcmp s2, s31", fcmp.lanes(4), 0, 2, 31)
	is("fcmp d2, d31", fcmp.lanes(8), 0, 2, 31)
	is("br x16", br, 0, s0)
	is("ret", ret)
	is("dmb ish", dmb)
	is("prfm pldl2keep, [x0]", prfm)
	is("b #0", jump)
	a.access(loads, 1, 1, 2, 4095)
	a.access(0, 2, 1, 2, -2)
	a.access(loads|ofVector, 16, 1, 2, 32)
	a.access(ofVector, 8, 1, 2, 4)
	a.access(loads, 8, 1, 2, 1<<16+1)
	a.constant(1, -1<<32-2)
	want = append(want, "ldrb w1, [x2, #4095]", "sturh w1, [x2, #-2]", "ldr q1, [x2, #32]", "stur d1, [x2, #4]",
		"mov x23, #1", "movk x23, #1, lsl #16", "ldr x1, [x2, x23]", "mov x1, #-2", "movk x1, #65534, lsl #32")

	got := testenv.Disassemble(t, "aarch64", a.finish())
	if len(got) != len(want) {
		t.Fatalf("%d instructions are read as %d", len(want), len(got))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("%q is read as %q", want[i], got[i])
		}
	}
}
