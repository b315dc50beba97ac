package amd64

import "github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"

// Scalar instructions. Where a number stands for the register operand, a comment gives it.
var (
	add          = &opcode{"add", 0, 0, 0x03, w0}
	or           = &opcode{"or", 0, 0, 0x0b, w0}
	adc          = &opcode{"adc", 0, 0, 0x13, w0}
	sbb          = &opcode{"sbb", 0, 0, 0x1b, w0}
	and          = &opcode{"and", 0, 0, 0x23, w0}
	sub          = &opcode{"sub", 0, 0, 0x2b, w0}
	xor          = &opcode{"xor", 0, 0, 0x33, w0}
	cmp          = &opcode{"cmp", 0, 0, 0x3b, w0}
	imul         = &opcode{"imul", 0, 1, 0xaf, w0}
	imulConstant = &opcode{"imul", 0, 0, 0x69, w0}
	lea          = &opcode{"lea", 0, 0, 0x8d, w0}
	mov          = &opcode{"mov", 0, 0, 0x8b, w0}
	movsxd       = &opcode{"movsxd", 0, 0, 0x63, w0}
	movzxByte    = &opcode{"movzx", 0, 1, 0xb6, w0}
	movzxWord    = &opcode{"movzx", 0, 1, 0xb7, w0}
	store        = &opcode{"mov", 0, 0, 0x89, w0}
	storeByte    = &opcode{"mov", 0, 0, 0x88, w0}
	movConstant  = &opcode{"mov", 0, 0, 0xc7, w0} // 0
	xadd         = &opcode{"xadd", 0, 1, 0xc1, w0}
	cmpxchg      = &opcode{"cmpxchg", 0, 1, 0xb1, w0}
	unary        = &opcode{"mul", 0, 0, 0xf7, w0}        // 4; div is 6 and idiv 7
	shift        = &opcode{"shl", 0, 0, 0xc1, w0}        // 4; shr is 5 and sar 7
	prefetch     = &opcode{"prefetcht1", 0, 1, 0x18, w0} // 2
	jmp          = &opcode{"jmp", 0, 0, 0xff, w0}        // 4

	scalars = map[mach.Op]*opcode{
		mach.Add: add, mach.Sub: sub, mach.Mul: imul, mach.And: and, mach.Or: or, mach.Xor: xor,
		mach.Clz:      {"lzcnt", 2, 1, 0xbd, w0},
		mach.Ctz:      {"tzcnt", 2, 1, 0xbc, w0},
		mach.PopCount: {"popcnt", 2, 1, 0xb8, w0},
		mach.Shl:      {"shlx", 1, 2, 0xf7, w0},
		mach.ShrS:     {"sarx", 2, 2, 0xf7, w0},
		mach.ShrU:     {"shrx", 3, 2, 0xf7, w0},
	}

	conditions = [...]byte{
		mach.Eq: 4, mach.Ne: 5, mach.LtS: 12, mach.GeS: 13, mach.LeS: 14, mach.GtS: 15, mach.LtU: 2, mach.GeU: 3, mach.LeU: 6, mach.GtU: 7,
	}
)

func cmov(c mach.Cond) *opcode { return &opcode{"cmov", 0, 1, 0x40 + conditions[c], w0} }

func set(c mach.Cond) *opcode { return &opcode{"set", 0, 1, 0x90 + conditions[c], w0} } // 0

// A pair is an instruction for lanes of 4 bytes, and one for lanes of 8.
type pair [2]*opcode

// single returns the form for one float of a pair from floats or fused.
func (p pair) single(wide uint8) *opcode {
	op := *p[wide]
	if op.escape == 1 {
		op.prefix = 2 + wide
	} else {
		op.code++
	}
	return &op
}

//go:noinline
func floats(name string, code byte) pair {
	return pair{{name + "ps", 0, 1, code, w0}, {name + "pd", 1, 1, code, wE}}
}

//go:noinline
func fused(name string, code byte) pair {
	return pair{{name + "ps", 1, 2, code, w0}, {name + "pd", 1, 2, code, w1}}
}

//go:noinline
func integers(name string, code byte) pair {
	return pair{{name + "d", 1, 2, code, w0}, {name + "q", 1, 2, code, w1}}
}

// Vector instructions of two operands and a result.
var binaries = [...]pair{
	mach.VAdd:     {{"vpaddd", 1, 1, 0xfe, w0}, {"vpaddq", 1, 1, 0xd4, wE}},
	mach.VSub:     {{"vpsubd", 1, 1, 0xfa, w0}, {"vpsubq", 1, 1, 0xfb, wE}},
	mach.VMul:     {{"vpmulld", 1, 2, 0x40, w0}},
	mach.VMulWide: {1: {"vpmuludq", 1, 1, 0xf4, wE}},
	mach.VMinS:    {{"vpminsd", 1, 2, 0x39, w0}},
	mach.VMinU:    {{"vpminud", 1, 2, 0x3b, w0}},
	mach.VMaxS:    {{"vpmaxsd", 1, 2, 0x3d, w0}},
	mach.VMaxU:    {{"vpmaxud", 1, 2, 0x3f, w0}},
	mach.VAnd:     {{"vpand", 1, 1, 0xdb, w0}, {"vpand", 1, 1, 0xdb, w0}},
	mach.VOr:      {{"vpor", 1, 1, 0xeb, w0}, {"vpor", 1, 1, 0xeb, w0}},
	mach.VXor:     {{"vpxor", 1, 1, 0xef, w0}, {"vpxor", 1, 1, 0xef, w0}},
	mach.VShl:     integers("vpsllv", 0x47),
	mach.VShrU:    integers("vpsrlv", 0x45),
	mach.VShrS:    {{"vpsravd", 1, 2, 0x46, w0}},
	mach.FAdd:     floats("vadd", 0x58),
	mach.FSub:     floats("vsub", 0x5c),
	mach.FMul:     floats("vmul", 0x59),
	mach.FDiv:     floats("vdiv", 0x5e),
}

// With AVX-512 a comparison's result is a k register.
var comparisons = map[mach.Op]pair{
	mach.VEq: {{"vpcmpeqd", 1, 1, 0x76, w0}, {"vpcmpeqq", 1, 2, 0x29, wE}},
	mach.VGt: {{"vpcmpgtd", 1, 1, 0x66, w0}, {"vpcmpgtq", 1, 2, 0x37, wE}},
	mach.FEq: floats("vcmpeq", 0xc2),
	mach.FLt: floats("vcmplt", 0xc2),
	mach.FLe: floats("vcmple", 0xc2),
}

// Vector instructions of one operand and a result of the same length.
var unaries = [...]pair{
	mach.FSqrt:      floats("vsqrt", 0x51),
	mach.FRound:     {{"vroundps", 1, 3, 0x08, w0}, {"vroundpd", 1, 3, 0x09, wE}},
	mach.IntToFloat: {{"vcvtdq2ps", 0, 1, 0x5b, w0}},
	mach.FloatToInt: {{"vcvttps2dq", 2, 1, 0x5b, w0}},
}

// Those whose operand is half as long as the result.
var widenings = [...]*opcode{
	mach.WidenS:        {"vpmovsxdq", 1, 2, 0x25, w0},
	mach.WidenU:        {"vpmovzxdq", 1, 2, 0x35, w0},
	mach.IntToDouble:   {"vcvtdq2pd", 2, 1, 0xe6, w0},
	mach.FloatToDouble: {"vcvtps2pd", 0, 1, 0x5a, w0},
}

// Those whose result is half as long as the operand.
var narrowings = [...]*opcode{
	mach.DoubleToInt:   {"vcvttpd2dq", 1, 1, 0xe6, wE},
	mach.DoubleToFloat: {"vcvtpd2ps", 1, 1, 0x5a, wE},
}

var (
	vload, vstore = &opcode{"vmovups", 0, 1, 0x10, w0}, &opcode{"vmovups", 0, 1, 0x11, w0}

	vpmovzxbd    = &opcode{"vpmovzxbd", 1, 2, 0x31, w0}
	vpmovzxwd    = &opcode{"vpmovzxwd", 1, 2, 0x33, w0}
	vcvtph2ps    = &opcode{"vcvtph2ps", 1, 2, 0x13, w0}
	vcvtps2ph    = &opcode{"vcvtps2ph", 1, 3, 0x1d, w0}
	vinserti128  = &opcode{"vinserti128", 1, 3, 0x38, w0}
	vshufps      = &opcode{"vshufps", 0, 1, 0xc6, w0}
	vextracti128 = &opcode{"vextracti128", 1, 3, 0x39, w0}
	vpunpckldq   = &opcode{"vpunpckldq", 1, 1, 0x62, w0}
	vpunpckhdq   = &opcode{"vpunpckhdq", 1, 1, 0x6a, w0}
	shiftLanes   = pair{{"vpslld", 1, 1, 0x72, w0}, {"vpsllq", 1, 1, 0x73, wE}} // 6; 2 and 4 shift right
	fma213       = fused("vfmadd213", 0xa8)
	fma231       = fused("vfmadd231", 0xb8)
	broadcast    = pair{{"vpbroadcastd", 1, 2, 0x58, w0}, {"vpbroadcastq", 1, 2, 0x59, wE}}
	toVector     = pair{{"vmovd", 1, 1, 0x6e, w0}, {"vmovq", 1, 1, 0x6e, w1}}
	fromVector   = pair{{"vmovd", 1, 1, 0x7e, w0}, {"vmovq", 1, 1, 0x7e, w1}}
	longToReal   = pair{{"vcvtsi2ss", 2, 1, 0x2a, w1}, {"vcvtsi2sd", 3, 1, 0x2a, w1}}
	realToLong   = pair{{"vcvttss2si", 2, 1, 0x2c, w1}, {"vcvttsd2si", 3, 1, 0x2c, w1}}
	compareReals = pair{{"vucomiss", 0, 1, 0x2e, w0}, {"vucomisd", 1, 1, 0x2e, wE}}
	gather       = pair{{"vpgatherdd", 1, 2, 0x90, w0}, {"vpgatherqq", 1, 2, 0x91, w1}}

	// Only with AVX2.
	vblendvps = &opcode{"vblendvps", 1, 3, 0x4a, w0}
	vpermq    = &opcode{"vpermq", 1, 3, 0x00, w1}
	vpshufb   = &opcode{"vpshufb", 1, 2, 0x00, w0}
	vpackusdw = &opcode{"vpackusdw", 1, 2, 0x2b, w0}
	vpackuswb = &opcode{"vpackuswb", 1, 1, 0x67, w0}
	vpshufd   = &opcode{"vpshufd", 1, 1, 0x70, w0}
	movmsk    = floats("vmovmsk", 0x50)

	// Only with AVX-512.
	vextracti64x4 = &opcode{"vextracti64x4", 1, 3, 0x3b, w1}
	vinserti64x4  = &opcode{"vinserti64x4", 1, 3, 0x3a, w1}
	vpternlogd    = &opcode{"vpternlogd", 1, 3, 0x25, w0}
	vpmovdb       = &opcode{"vpmovdb", 2, 2, 0x31, w0}
	vpmovdw       = &opcode{"vpmovdw", 2, 2, 0x33, w0}
	vpmovqd       = &opcode{"vpmovqd", 2, 2, 0x35, w0}
	kmovw         = &opcode{"kmovw", 0, 1, 0x93, w0} // to a scalar register, with VEX
	fromMask      = pair{{"vpmovm2d", 2, 2, 0x38, w0}, {"vpmovm2q", 2, 2, 0x38, w1}}
	toMask        = pair{{"vpmovd2m", 2, 2, 0x39, w0}, {"vpmovq2m", 2, 2, 0x39, w1}}
)
