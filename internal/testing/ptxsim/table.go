package ptxsim

import (
	"math"
	"math/bits"
)

// A meaning is what an instruction does. One of its fields is set.
type meaning struct {
	// compute gives the first operand from up to three others, of which those
	// that are absent are zero. The result is cut to the width of its register.
	compute func(a, b, c uint64) uint64
	effect  func(*thread, *instr)
	warp    func(lanes, *instr) // its last operand is the member mask
	group   func([]*thread, *instr)

	whole bool // a warp operation has no mask
}

// A form is a family of instructions.
type form struct {
	// names is a regular expression for whole mnemonics, whose dots are literal.
	names string

	// operands has a word for each operand:
	//
	//	u32, pred  that type
	//	T, D       the mnemonic's last type, and its first
	//	W, H       twice and half as wide as T
	//	[], label  an address, and a place to jump to
	//	[u64]      a second address, which is a register
	//
	// A type may follow = if the operand is written, ~ if its register may be
	// wider, and a length if it is a vector: a digit, v for the mnemonic's own,
	// or n for half the columns of its shape.
	operands string

	meaning func(mnemonic) meaning
	since   release
}

// A release is a target and a version of the ISA: {90, 78} is sm_90 and PTX 7.8.
type release struct{ sm, isa int }

// always is for what is older than every target.
var always release

// targets has the architectures, each with the first ISA that knows it.
var targets = map[string]release{
	"sm_30": {30, 30}, "sm_35": {35, 31}, "sm_37": {37, 41}, "sm_50": {50, 40}, "sm_52": {52, 41}, "sm_53": {53, 42},
	"sm_60": {60, 50}, "sm_61": {61, 50}, "sm_62": {62, 50}, "sm_70": {70, 60}, "sm_72": {72, 61}, "sm_75": {75, 63},
	"sm_80": {80, 70}, "sm_86": {86, 71}, "sm_87": {87, 74}, "sm_89": {89, 78}, "sm_90": {90, 78}, "sm_90a": {90, 80},
	"sm_100": {100, 86}, "sm_120": {120, 87},
}

// Parts of names.
const (
	ints     = `.[su](16|32|64)`
	anyInt   = `.[su](8|16|32|64)`
	words    = `.b(16|32|64)`
	floats   = `.f(32|64)`
	stored   = `((.v[24])?.([bsu](8|16|32)|f32)|(.v2)?.[bsuf]64)`
	rounds   = `.r[nzmp]`
	wgmma    = `wgmma.mma_async.sync.aligned.m64n(16|32|64|128|256)k16.f32(.f16.f16|.bf16.bf16)`
	atomicIn = `(.global|.shared)?`
)

// instructions is all that the simulator knows. The first form whose names and
// operands fit is the one.
var instructions = []form{
	{`add` + ints, "=T T T", bitwise(sum), always},
	{`sub` + ints, "=T T T", bitwise(func(a, b, _ uint64) uint64 { return a - b }), always},
	{`(add|sub)(.cc|c|c.cc).u64`, "=T T T", extended, release{20, 43}},
	{`dp4a.(s32.s32|u32.u32)`, "=T T T T", typed(byteProducts), release{61, 50}},
	{`neg.s(16|32|64)`, "=T T", bitwise(func(a, _, _ uint64) uint64 { return -a }), always},
	{`abs.s(16|32|64)`, "=T T", typed(func(t typ, a, _, _ uint64) uint64 { return choose(-a, a, a>>(t.bits-1)) }), always},
	{`mul.lo` + ints, "=T T T", bitwise(lowProduct), always},
	{`mad.lo` + ints, "=T T T T", bitwise(lowProduct), always},
	{`mul.hi` + ints, "=T T T", typed(highProduct), always},
	{`mad.hi` + ints, "=T T T T", typed(highProduct), always},
	{`mul.wide.[su](16|32)`, "=W T T", typed(wideProduct), always},
	{`mad.wide.[su](16|32)`, "=W T T W", typed(wideProduct), always},
	{`div` + ints, "=T T T", typed(quotient), always},
	{`rem` + ints, "=T T T", typed(remainder), always},
	{`min` + ints, "=T T T", typed(minimum), always},
	{`max` + ints, "=T T T", typed(maximum), always},

	{`(and|or|xor)(.pred|` + words + `)`, "=T T T", logic, always},
	{`not(.pred|` + words + `)`, "=T T", bitwise(func(a, _, _ uint64) uint64 { return ^a }), always},
	{`shl` + words, "=T T u32", bitwise(func(a, b, _ uint64) uint64 { return a << b }), always},
	{`shr.[bsu](16|32|64)`, "=T T u32", typed(shiftRight), always},
	{`shf.[lr].(wrap|clamp).b32`, "=T T T u32", funnelShift, release{32, 31}},
	{`bfe.u32`, "=T T u32 u32", bitwise(func(a, at, bits uint64) uint64 { return a >> (at & 0xff) & (1<<(bits&0xff) - 1) }), always},
	{`popc.b(32|64)`, "=u32 T", bitwise(func(a, _, _ uint64) uint64 { return uint64(bits.OnesCount64(a)) }), always},
	{`clz.b(32|64)`, "=u32 T", typed(func(t typ, a, _, _ uint64) uint64 { return uint64(t.bits - bits.Len64(a)) }), always},
	{`brev.b(32|64)`, "=T T", typed(func(t typ, a, _, _ uint64) uint64 { return bits.Reverse64(a) >> (64 - t.bits) }), always},

	{`add(.rn)?` + floats, "=T T T", arithmetic(floatSum), always},
	{`sub(.rn)?` + floats, "=T T T", arithmetic(func(a, b float64) float64 { return a - b }), always},
	// A product that names no rounding may or may not be fused, so it has no one meaning.
	{`mul.rn` + floats, "=T T T", arithmetic(func(a, b float64) float64 { return a * b }), always},
	{`div.rn` + floats, "=T T T", arithmetic(func(a, b float64) float64 { return a / b }), always},
	{`fma.rn` + floats, "=T T T T", typed(fusedProduct), always},
	{`(add|sub|mul).rn.f16`, "=T T T", halfArithmetic, release{53, 42}},
	{`fma.rn.f16`, "=T T T T", halfArithmetic, release{53, 42}},
	{`(add|sub|mul).rn.bf16`, "=T T T", halfArithmetic, release{90, 78}},
	{`fma.rn.bf16`, "=T T T T", halfArithmetic, release{80, 70}},
	{`rcp.rn` + floats, "=T T", arithmetic(func(a, _ float64) float64 { return 1 / a }), always},
	{`sqrt.rn` + floats, "=T T", arithmetic(func(a, _ float64) float64 { return math.Sqrt(a) }), always},
	{`rsqrt.approx.f32`, "=T T", arithmetic(func(a, _ float64) float64 { return 1 / math.Sqrt(a) }), always},
	{`rcp.approx.ftz.f32`, "=T T", arithmetic(func(a, _ float64) float64 { return 1 / a }), always},
	{`sqrt.approx.ftz.f32`, "=T T", arithmetic(func(a, _ float64) float64 { return math.Sqrt(a) }), always},
	{`ex2.approx.ftz.f32`, "=T T", arithmetic(func(a, _ float64) float64 { return math.Exp2(a) }), always},
	{`lg2.approx.ftz.f32`, "=T T", arithmetic(func(a, _ float64) float64 { return math.Log2(a) }), always},
	{`sin.approx.ftz.f32`, "=T T", arithmetic(func(a, _ float64) float64 { return math.Sin(a) }), always},
	{`cos.approx.ftz.f32`, "=T T", arithmetic(func(a, _ float64) float64 { return math.Cos(a) }), always},
	{`min.NaN.f32`, "=T T T", arithmetic(func(a, b float64) float64 { return min(a, b) }), release{80, 70}},
	{`max.NaN.f32`, "=T T T", arithmetic(func(a, b float64) float64 { return max(a, b) }), release{80, 70}},
	{`neg` + floats, "=T T", arithmetic(func(a, _ float64) float64 { return -a }), always},
	{`abs` + floats, "=T T", arithmetic(func(a, _ float64) float64 { return math.Abs(a) }), always},

	{`setp` + comparisons(""), "=pred T T", setPredicate, always},
	{`setp` + comparisons(`.(and|or|xor)`), "=pred T T pred", setPredicate, always},
	{`selp(.[bsu](16|32|64)|` + floats + `)`, "=T T T pred", bitwise(choose), always},
	{`mov(.pred|.[bsu](16|32|64)|` + floats + `)`, "=T T", bitwise(func(a, _, _ uint64) uint64 { return a }), always},
	{`mov.b(32|64)`, "=T 2H", pack, always},
	{`mov.b(32|64)`, "=2H T", unpack, always},

	{`cvt` + anyInt + anyInt, "=~D ~T", convert, always},
	{`cvt` + rounds + `.f(16|32|64)` + anyInt, "=~D ~T", convert, always},
	{`cvt` + rounds + `i` + anyInt + `.f(16|32|64)`, "=~D ~T", convert, always},
	{`cvt` + rounds + `i(.f32.f32|.f64.f64)`, "=~D ~T", convert, always},
	{`cvt(` + rounds + `(.f16.f32|.f16.f64|.f32.f64)|.f32.f16|.f64.f16|.f64.f32)`, "=~D ~T", convert, always},
	{`cvt.r[nz].bf16.f32`, "=D T", convert, release{80, 70}},
	{`cvt.f32.bf16`, "=D T", convert, release{80, 71}},
	{`cvta(.to)?.(global|shared|local|const).u64`, "=T T", convertAddress, always},

	{`ld(.volatile` + atomicIn + `|.global|.shared|.local|.const|.param)?` + stored, "=~vT []", load, always},
	{`ld.global.nc` + stored, "=~vT []", load, release{32, 31}},
	{`st(.volatile` + atomicIn + `|.global|.shared|.local)?` + stored, "[] ~vT", store, always},
	{`membar.(cta|gl|sys)`, "", does(func(*thread, *instr) {}), always},

	{`atom` + atomicIn + `.add.(u32|s32|u64)`, "=T [] T", atomically(bitwise(sum)), always},
	{`atom` + atomicIn + `.add.f32`, "=T [] T", atomically(arithmetic(floatSum)), always},
	{`atom` + atomicIn + `.add.f64`, "=T [] T", atomically(arithmetic(floatSum)), release{60, 50}},
	{`atom` + atomicIn + `.min.[su](32|64)`, "=T [] T", atomically(typed(minimum)), release{32, 31}},
	{`atom` + atomicIn + `.max.[su](32|64)`, "=T [] T", atomically(typed(maximum)), release{32, 31}},
	{`atom` + atomicIn + `.(and|or|xor).b(32|64)`, "=T [] T", atomically(logic), release{32, 31}},
	{`atom` + atomicIn + `.exch.b(32|64)`, "=T [] T", atomically(bitwise(func(_, b, _ uint64) uint64 { return b })), always},
	{`atom` + atomicIn + `.cas.b(32|64)`, "=T [] T T", atomically(bitwise(func(a, b, c uint64) uint64 { return choose(c, a, bit(a == b)) })), always},
	{`red` + atomicIn + `.add.(u32|s32|u64)`, "[] T", atomically(bitwise(sum)), always},

	{`bra(.uni)?`, "label", does(jump), always},
	{`exit`, "", does(exit), always},
	{`ret`, "", does(leave), always},
	{`trap`, "", does(func(*thread, *instr) { failf("the kernel trapped") }), always},

	{`bar.sync`, "u32", barrier, always},
	{`bar.red.((and|or).pred|popc.u32)`, "=T u32 pred", reducingBarrier, always},
	{`bar.warp.sync`, "b32", func(mnemonic) meaning { return meaning{warp: func(lanes, *instr) {}} }, release{30, 60}},
	{`shfl.sync.(up|down|bfly|idx).b32`, "=T T T T b32", shuffle, release{30, 60}},
	{`vote.sync.((all|any).pred|ballot.b32)`, "=T pred b32", vote, release{30, 60}},

	{`ldmatrix.sync.aligned.m8n8.x4(.trans)?.shared.b16`, "=4b32 []", loadMatrices, release{75, 65}},
	{`mma.sync.aligned.m8n8k4(.row|.col)(.row|.col).f32.f16.f16.f32`, "=8T 2b32 2b32 8T", multiplyInQuadPairs, release{70, 64}},
	{`mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32`, "=4T 2b32 1b32 4T", multiplyMatrices, release{75, 65}},
	{`mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32`, "=2T 1b32 1b32 2T", multiplyMatrices, release{75, 65}},
	{`mma.sync.aligned.m16n8k16.row.col.f32(.f16.f16|.bf16.bf16).f32`, "=4T 4b32 2b32 4T", multiplyMatrices, release{80, 70}},
	{`mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32`, "=4T 4b32 2b32 4T", multiplyMatrices, release{80, 70}},
	{`mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32`, "=4T 4b32 2b32 4T", multiplyMatrices, release{80, 70}},
	{`cp.async.cg.shared.global`, "[] [u64] u32", does(startCopy), release{80, 70}},
	{`cp.async.cg.shared.global`, "[] [u64] u32 u32", does(startCopy), release{80, 70}},
	{`cp.async.commit_group`, "", does(commitCopies), release{80, 70}},
	{`cp.async.wait_group`, "u32", does(awaitCopies), release{80, 70}},
	{wgmma, "=nD u64 u64 u32 u32 u32 u32 u32", multiplyInWarpgroup, release{90, 80}},
	{wgmma, "=nD 4b32 u64 u32 u32 u32 u32", multiplyInWarpgroup, release{90, 80}},
	{`wgmma.fence.sync.aligned`, "", does(fenceRegisters), release{90, 80}},
	{`wgmma.commit_group.sync.aligned`, "", does(commitProducts), release{90, 80}},
	{`wgmma.wait_group.sync.aligned`, "u32", does(awaitProducts), release{90, 80}},
	{`fence.proxy.async(.shared::cta)?`, "", does(fenceProxy), release{90, 80}},
}

func comparisons(combined string) string {
	return `(.(eq|ne)` + combined + words + `|.(eq|ne|lt|le|gt|ge)` + combined + ints +
		`|.((eq|ne|lt|le|gt|ge)u?|num|nan)` + combined + floats + `)`
}

func does(effect func(*thread, *instr)) func(mnemonic) meaning {
	return func(mnemonic) meaning { return meaning{effect: effect} }
}
