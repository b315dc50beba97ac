package amd64

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// A listing is code, and what a disassembler should make of it.
type listing struct {
	assembler
	want   []string
	random *rand.Rand
}

func (l *listing) expect(format string, args ...any) {
	l.want = append(l.want, fmt.Sprintf(format, args...))
}

func (l *listing) check(t *testing.T) {
	t.Helper()
	got := testenv.Disassemble(t, "x86_64", l.finish())
	for i, want := range l.want {
		if i >= len(got) || got[i] != want {
			t.Fatalf("%q is read as %q", want, got[min(i, len(got)-1)])
		}
	}
}

func scalarName(size int, n int64) string {
	if n >= 8 {
		return fmt.Sprint("r", n, map[int]string{1: "b", 2: "w", 4: "d"}[size])
	}
	name := [...]string{"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"}[n]
	if size == 1 {
		return strings.TrimSuffix(name, "x") + "l"
	}
	return map[int]string{4: "e", 8: "r"}[size] + name
}

// memory returns an operand with a base that needs each of the special encodings in turn.
func (l *listing) memory() (operand, string) {
	at := mem([...]int64{0, 2, 5, 12, 13, 15}[l.random.IntN(6)], [...]int64{0, 64, 127, 128, -8, -129, 1 << 20}[l.random.IntN(7)])
	text := strings.NewReplacer("+0", "", "+", " + ", "-", " - ").Replace(fmt.Sprintf("[%s%+d]", scalarName(8, at.reg), at.offset))
	return at, text
}

// form appends a vector instruction. Each operand is its field (r, v, m or M, which
// may be memory) and its kind: whole, half, xmm, k, or a scalar of 4 or 8 bytes. i is a byte.
func (l *listing) form(op *opcode, length int, operands string) {
	var r, v int64
	var rm operand
	var texts []string
	for field := range strings.FieldsSeq(operands) {
		if field == "i" {
			texts = append(texts, "1")
			continue
		}
		n := l.random.Int64N(16 << flag(l.evex))
		text := fmt.Sprint(map[byte]string{'w': "xyz"[length:][:1], 'h': "xxy"[length:][:1], 'x': "x"}[field[1]], "mm", n)
		switch field[1] {
		case 'k':
			n, text = k1, "k1"
		case '4', '8':
			n %= 16
			text = scalarName(int(field[1]-'0'), n)
		}
		switch {
		case field[0] == 'r':
			r = n
		case field[0] == 'v':
			v = n
		case field[0] == 'M' && l.random.IntN(2) == 0:
			rm, text = l.memory()
		default:
			rm = reg(n)
		}
		texts = append(texts, text)
	}
	if l.vector(op, length, r, v, rm); strings.HasSuffix(operands, "i") {
		l.bytes(1)
	}
	name := op.name
	if l.evex {
		name = strings.NewReplacer("vpand", "vpandd", "vpor", "vpord", "vpxor", "vpxord", "vround", "vrndscale", "i128", "i32x4").Replace(name)
	}
	l.expect("%s %s", name, strings.Join(texts, ", "))
}

func (l *listing) forms(length int, operands string, ops ...*opcode) {
	for _, op := range ops {
		for i := 0; i < 12 && op != nil; i++ {
			l.form(op, length, operands)
		}
	}
}

func TestVectorInstructionsAreWhatTheyAreCalled(t *testing.T) {
	for _, whole := range []int{ymm, zmm} {
		l := &listing{assembler: assembler{evex: whole == zmm}, random: rand.New(rand.NewPCG(1, 2))}
		l.common(whole)
		l.special(whole)
		if whole == ymm {
			l.forms(ymm, "rw vw Mw", vpshufb, vpackusdw, vpackuswb)
			l.forms(xmm, "rx vx Mx", vpunpckldq)
			l.forms(ymm, "rw Mw i", vpermq, vpshufd)
			l.forms(ymm, "r4 mw", movmsk[:]...)
			l.vector(vblendvps, ymm, 9, 2, reg(11))
			l.bytes(14 << 4)
			l.expect("vblendvps ymm9, ymm2, ymm11, ymm14")
		} else {
			l.forms(zmm, "rw vw Mw i", vpternlogd)
			l.forms(zmm, "mh rw i", vextracti64x4)
			l.forms(zmm, "rw vw mh i", vinserti64x4)
			l.forms(zmm, "mx rw", vpmovdb)
			l.forms(zmm, "mh rw", vpmovdw, vpmovqd)
			l.forms(zmm, "rw mk", fromMask[:]...)
			l.forms(zmm, "rk mw", toMask[:]...)
			l.vex(kmovw, xmm, 9, 0, reg(k1))
			l.expect("kmovw r9d, k1")
		}
		l.check(t)
	}
}

func (l *listing) common(whole int) {
	for _, ops := range binaries {
		l.forms(whole, "rw vw Mw", ops[:]...)
	}
	for op, ops := range unaries {
		l.forms(whole, map[bool]string{false: "rw Mw", true: "rw Mw i"}[mach.Op(op) == mach.FRound], ops[:]...)
	}
	for _, op := range widenings {
		l.forms(whole, "rw Mh", op)
	}
	for _, op := range narrowings {
		l.forms(whole, "rh Mw", op)
	}
	l.forms(whole, "rw vw Mw", fma213[0], fma213[1], fma231[0], fma231[1])
	l.forms(whole, "rw Mw", vload)
	l.forms(whole, "Mx rw i", vextracti128)
	l.forms(whole, "rw vw Mw", vpunpckldq, vpunpckhdq)
	l.forms(xmm, "rx Mx", vload)
	l.forms(whole, "rw vw Mw i", vshufps)
	l.forms(whole, "rw vw Mx i", vinserti128)
	l.forms(whole, "rw Mh", vpmovzxwd, vcvtph2ps)
	l.forms(whole, "rw Mx", vpmovzxbd, broadcast[0], broadcast[1])
	l.forms(whole, "mh rw i", vcvtps2ph)
	for length := range whole + 1 {
		l.forms(length, "Mw rw", vstore)
	}
	for _, ops := range append(binaries[mach.FAdd:mach.FDiv+1:mach.FDiv+1], fma213, fma231, unaries[mach.FSqrt]) {
		for wide, suffix := range []string{"ss", "sd"} {
			op := ops.single(uint8(wide))
			op.name = op.name[:len(op.name)-2] + suffix
			l.forms(xmm, "rx vx Mx", op)
		}
	}
	l.forms(xmm, "rx Mx", compareReals[:]...)
	l.forms(xmm, "rx m4", toVector[0])
	l.forms(xmm, "rx m8", toVector[1])
	l.forms(xmm, "m4 rx", fromVector[0])
	l.forms(xmm, "M8 rx", fromVector[1])
	l.forms(xmm, "rx vx M8", longToReal[:]...)
	l.forms(xmm, "r8 mx", realToLong[:]...)
}

// special has the instructions in which a field is a part of the opcode.
func (l *listing) special(whole int) {
	v, into := map[int]string{ymm: "ymm", zmm: "zmm"}[whole], "k1"
	if whole == ymm {
		into = "ymm1"
	}
	for op, ops := range comparisons {
		for _, c := range ops {
			if l.vector(c, whole, 1, 9, reg(3)); op >= mach.FEq {
				l.bytes(byte(op - mach.FEq))
			}
			l.expect("%s %s, %s9, %[3]s3", c.name, into, v)
		}
	}
	for wide, lane := range []string{"d", "q"} {
		for digit, name := range map[int64]string{6: "vpsll", 2: "vpsrl", 4: "vpsra"} {
			if digit != 4 || wide == 0 {
				l.vector(shiftLanes[wide], whole, digit, 10, reg(3))
				l.bytes(7)
				l.expect("%s%s %s10, %[3]s3, 7", name, lane, v)
			}
		}
		l.vector(broadcast[wide], whole, 10, 0, operand{reg: 9, memory: true, offset: 4, indexed: true, index: 12, scale: 2})
		l.expect("%s %s10, [r9 + 4*r12 + 4]", broadcast[wide].name, v)
		for index := range int64(16 << flag(l.evex)) {
			mask, text := int64(t1), "%s %s15, [r9 + %[2]s%d + 4], ymm14"
			if l.evex {
				mask, text = 0, "%s %s15 {k1}, [r9 + %[2]s%d + 4]"
			}
			if index != t0 && index != t1 {
				l.vector(gather[wide], whole, t0, mask, operand{reg: 9, memory: true, offset: 4, indexed: true, index: index})
				l.expect(text, gather[wide].name, v, index)
			}
		}
	}
}

func TestScalarInstructionsAreWhatTheyAreCalled(t *testing.T) {
	l := &listing{random: rand.New(rand.NewPCG(1, 2))}
	for r := range int64(16) {
		for _, size := range []int{4, 8} {
			l.scalars(size, r)
		}
		at, text := l.memory()
		for _, size := range []int{1, 2, 4, 8} {
			l.plain(map[bool]*opcode{true: storeByte, false: store}[size == 1], size, r, at)
			l.expect("mov %s, %s", text, scalarName(size, r))
		}
		for _, op := range []*opcode{movzxByte, movzxWord} {
			l.plain(op, 4, r, at)
			l.expect("movzx %s, %s", scalarName(4, r), text)
		}
		l.plain(movzxByte, 1, r, reg(r))
		l.expect("movzx %s, %s", scalarName(4, r), scalarName(1, r))
		l.plain(movsxd, 8, r, reg(15-r))
		l.expect("movsxd %s, %s", scalarName(8, r), scalarName(4, 15-r))
		l.plain(lea, 8, 1, operand{reg: r, memory: true, indexed: true, index: 12})
		l.expect("lea rcx, [%s + r12]", scalarName(8, r))
		for scale := range uint8(4) {
			index := [...]int64{2, 5, 12, 13}[scale]
			l.plain(mov, 8, 1, operand{reg: r, memory: true, offset: 8, indexed: true, index: index, scale: scale})
			l.expect("mov rcx, [%s + %s + 8]", scalarName(8, r), strings.TrimPrefix(fmt.Sprint(1<<scale, "*", scalarName(8, index)), "1*"))
		}
		l.plain(imulConstant, 8, r, at)
		l.int32(-300)
		l.expect("imul %s, %s, -300", scalarName(8, r), text)
		l.plain(movConstant, 4, 0, at)
		l.int32(300)
		l.expect("mov %s, 300", text)
		l.plain(prefetch, 4, 2, at)
		l.expect("prefetcht1 %s", text)
		l.plain(jmp, 4, 4, at)
		l.expect("jmp %s", text)
		l.constant(r, 7)
		l.expect("mov %s, 7", scalarName(4, r))
		l.constant(r, -7)
		l.expect("mov %s, -7", scalarName(8, r))
		l.constant(r, 1<<40)
		l.expect("movabs %s, %d", scalarName(8, r), int64(1<<40))
	}
	for c, name := range strings.Fields("e ne l ge le g b ae be a") {
		l.plain(cmov(mach.Cond(c)), 8, 0, reg(9))
		l.expect("cmov%s rax, r9", name)
		l.plain(set(mach.Cond(c)), 1, 0, reg(int64(c)))
		l.expect("set%s %s", name, scalarName(1, int64(c)))
		here := l.newLabel()
		l.place(here)
		l.jumpIf(conditions[c], here)
		l.expect("j%s -6", name)
	}
	l.check(t)
}

func (l *listing) scalars(size int, r int64) {
	at, text := l.memory()
	name := scalarName(size, r)
	for kind, op := range scalars {
		if kind == mach.Shl || kind == mach.ShrS || kind == mach.ShrU {
			op.w = width(size / 8)
			l.vex(op, xmm, r, 15-r, at)
			l.expect("%s %s, %s, %s", op.name, name, text, scalarName(size, 15-r))
		} else {
			l.plain(op, size, r, at)
			l.expect("%s %s, %s", op.name, name, text)
		}
	}
	for _, op := range []*opcode{mov, cmp, lea} {
		l.plain(op, size, r, at)
		l.expect("%s %s, %s", op.name, name, text)
	}
	for _, op := range []*opcode{add, adc, sub, sbb, and, or, xor, cmp} {
		for _, x := range []int64{-3, 128} {
			l.immediate(op, size, reg(r), x)
			l.expect("%s %s, %d", op.name, name, x)
		}
	}
	for _, op := range []*opcode{xadd, cmpxchg} {
		l.plain(op, size, r, at)
		l.expect("%s %s, %s", op.name, text, name)
	}
	for digit, op := range map[int64]string{4: "mul", 6: "div", 7: "idiv"} {
		l.plain(unary, size, digit, reg(r))
		l.expect("%s %s", op, name)
	}
	for digit, op := range map[int64]string{4: "shl", 5: "shr", 7: "sar"} {
		l.plain(shift, size, digit, reg(r))
		l.bytes(3)
		l.expect("%s %s, 3", op, name)
	}
}
