package cpu

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"
)

// A vec is the machine's vectors that hold a gang's lanes. There are twice as
// many for lanes of 8 bytes as for lanes of 4. A uniform float is in all of them.
type vec []mach.Reg

// A form is one way to hold a value. A form that nothing uses costs nothing,
// because the builder drops it.
type form struct {
	of    *ir.Instr // nil for the mask
	kind  formKind
	epoch int // of the mask
	block block
}

type formKind uint8

const (
	asScalar formKind = iota // lane 0 of an integer that does not vary; 0 or 1 for a uniform Bool
	asLow                    // lanes of 4 bytes: the low halves of an I64
	asWide                   // lanes of 8 bytes
	asBits                   // a scalar with a bit for each lane of a Bool
	asStored                 // the address of its lanes in the frame
	asBlock                  // what is in memory
	asRows                   // the blocks that a field was read from
	asWindow                 // where that can be read
	asIndex                  // the same as asScalar, once a check has shown that it is small: see checkedIndex
)

//go:noinline
func sizeOf(t ir.Type) int { return max(t.Size(), 4) }

func isReal(t ir.Type) bool { return t.Kind() == ir.KindFloat }

//go:noinline
func (e *emitter) define(in *ir.Instr, kind formKind, v ...mach.Reg) {
	e.forms.Set(form{of: in, kind: kind}, v)
}

// cached returns a form, which it makes unless the code so far has it.
func (e *emitter) cached(f form, build func() vec) vec {
	v := e.forms.Get(f)
	if v == nil {
		v = build()
		e.forms.Set(f, v)
	}
	return v
}

// parted builds the vectors of lanes of a size.
//
//go:noinline
func (e *emitter) parted(size int, part func(i int) mach.Reg) vec {
	v := make(vec, max(e.width/e.perPart, 1)*size/4)
	for i := range v {
		v[i] = part(i)
	}
	return v
}

//go:noinline
func (e *emitter) repeat(size int, r mach.Reg) vec {
	return e.parted(size, func(int) mach.Reg { return r })
}

// each applies an operation to the corresponding parts of vectors.
//
//go:noinline
func (e *emitter) each(op mach.Op, size int, args ...vec) vec {
	return e.eachWith(op, size, 0, args...)
}

//go:noinline
func (e *emitter) eachWith(op mach.Op, size int, imm int64, args ...vec) vec {
	return e.parted(size, func(i int) mach.Reg {
		in := mach.Of(op, size, imm)
		for j, a := range args {
			in.Args[j] = a[i]
		}
		return e.Value(in)
	})
}

// constant returns the vector whose lane i is lane(i).
//
//go:noinline
func (e *emitter) constant(size int, lane func(i int) int64) vec {
	return e.parted(size, func(part int) mach.Reg {
		return e.Lanes(size, func(i int) int64 { return lane(part*e.perPart*4/size + i) })
	})
}

//go:noinline
func (e *emitter) everywhere(size int, x int64) vec {
	return e.constant(size, func(int) int64 { return x })
}

func (e *emitter) splat(size int, r mach.Reg) vec { return e.repeat(size, e.Op(mach.Splat, size, r)) }

// widen doubles the size of lanes with an operation, and narrow halves it.
//
//go:noinline
func (e *emitter) widen(op mach.Op, v vec) vec {
	return e.parted(8, func(i int) mach.Reg { return e.Value(mach.Of(op, 8, int64(i%2), v[i/2])) })
}

//go:noinline
func (e *emitter) narrow(op mach.Op, v vec) vec {
	return e.parted(4, func(i int) mach.Reg { return e.Op(op, 4, v[2*i], v[2*i+1]) })
}

// scalar returns lane 0 of a value that does not vary.
func (e *emitter) scalar(in *ir.Instr) mach.Reg {
	if in.IsConst() {
		return e.Const(in.Imm)
	}
	return e.cached(form{of: in, kind: asScalar}, func() vec {
		if in.Type == ir.Bool {
			return vec{e.truth(in)}
		}
		return vec{e.Op(mach.First, sizeOf(in.Type), e.vec(in)[0])}
	})[0]
}

// vec returns a value in lanes of its own size.
func (e *emitter) vec(in *ir.Instr) vec { return e.sized(in, sizeOf(in.Type)) }

//go:noinline
func (e *emitter) low(in *ir.Instr) vec { return e.sized(in, 4) }

func kindOf(size int) formKind { return asLow + formKind(size/8) }

// sized returns a value in lanes of a size. An I64 or a Bool can have either.
func (e *emitter) sized(in *ir.Instr, size int) vec {
	if in.IsConst() {
		if in.Type == ir.Bool {
			return e.everywhere(size, -in.Imm)
		}
		return e.everywhere(size, in.Imm)
	}
	return e.cached(form{of: in, kind: kindOf(size)}, func() vec {
		switch f := e.fact(in); {
		case in.Type == ir.Bool:
			return e.maskOf(in, size)
		case f.uniform():
			return e.splat(size, e.scalar(in))
		case !f.varies:
			return e.each(mach.VAdd, size, e.splat(size, e.scalar(in)), e.constant(size, func(i int) int64 { return int64(i) * f.stride }))
		case size == 8:
			return e.widen(mach.WidenS, e.forms.Get(form{of: in, kind: asLow}))
		}
		return e.narrow(mach.Pack, e.forms.Get(form{of: in, kind: asWide}))
	})
}

// result defines a value by lanes of a size, which for an I64 that fits may be 4.
func (e *emitter) result(in *ir.Instr, size int, v vec) {
	switch uniform := e.fact(in).uniform(); {
	case uniform && isReal(in.Type):
		e.define(in, kindOf(size), e.repeat(size, v[0])...)
	case uniform:
		e.define(in, asScalar, e.Op(mach.First, size, v[0]))
	default:
		e.define(in, kindOf(size), v...)
	}
}

// fromScalar defines a value that does not vary by the bits of its lane 0.
func (e *emitter) fromScalar(in *ir.Instr, r mach.Reg) {
	if e.define(in, asScalar, r); isReal(in.Type) {
		e.result(in, sizeOf(in.Type), e.splat(sizeOf(in.Type), r))
	}
}

// value writes an instruction that only computes.
func (e *emitter) value(in *ir.Instr) {
	switch op := in.Op; {
	case op == ir.OpGet:
		e.get(in)
	case op.ReadsLaunch():
		e.fromScalar(in, e.launch(in))
	case op == ir.OpBallot:
		e.ballot(in)
	case op == ir.OpShuffle:
		e.shuffle(in)
	case in.Type == ir.Bool:
		// Each use makes the form that it needs.
		if _, compares := conditions[op]; !compares && logic[op] == 0 && floatComparisons[op] == 0 && op != ir.OpNot && op != ir.OpSelect {
			e.unknown(in)
		}
	case op == ir.OpBitcast:
		e.define(in, kindOf(sizeOf(in.Type)), e.vec(in.Args[0])...)
		if e.fact(in).uniform() {
			e.define(in, asScalar, e.scalar(in.Args[0]))
		}
	case op == ir.OpFToS:
		e.toInteger(in)
	case isReal(in.Type):
		e.result(in, sizeOf(in.Type), e.float(in))
	case !in.Type.IsInt() || len(in.Args) == 0:
		e.unknown(in)
	case e.fact(in).varies:
		e.integer(in)
	default:
		e.fromScalar(in, e.scalarInteger(in))
	}
}

// unknown refuses the kernel, and lets the emitter get to its end.
func (e *emitter) unknown(in *ir.Instr) vec {
	e.err = unsupported("the host's compiler lacks the operation %v", in.Op)
	e.define(in, asScalar, e.Const(0))
	e.define(in, asBits, e.Const(0))
	e.define(in, asLow, e.everywhere(4, 0)...)
	e.define(in, asWide, e.everywhere(8, 0)...)
	return e.everywhere(8, 0)
}

func (e *emitter) launch(in *ir.Instr) mach.Reg {
	switch in.Op {
	case ir.OpLocalID:
		return e.item
	case ir.OpGroupID:
		if e.exact && in.Imm == 0 {
			return e.item
		}
		return e.Word(e.code.At[in.Imm])
	case ir.OpParam, ir.OpLen, ir.OpAddress, ir.OpGroupSize, ir.OpGroups, ir.OpGridSize:
	default:
		e.unknown(in)
	}
	return e.input(inputOf(in, e.k.Params))
}

//go:noinline
func inputOf(in *ir.Instr, params []*ir.Param) Input {
	input := Input{Op: in.Op, Index: int(in.Imm)}
	switch in.Op {
	case ir.OpParam:
		input.Index, input.Offset = in.ParamAt()
		input.Width = in.Width
	case ir.OpLen:
		input.Index, input.Width = in.Mem.Param, params[in.Mem.Param].Size
	case ir.OpAddress:
		input.Index = in.Mem.Param
	}
	return input
}

func (e *emitter) input(want Input) mach.Reg {
	i := slices.IndexFunc(e.code.Inputs, func(in Input) bool { in.At = 0; return in == want })
	if i < 0 {
		want.At = e.Reserve(8)
		i, e.code.Inputs = len(e.code.Inputs), append(e.code.Inputs, want)
	}
	return e.Word(e.code.Inputs[i].At)
}

// heldSize returns the size of the lanes in which a variable is kept.
func (e *emitter) heldSize(v *ir.Var) int {
	if v.Type == ir.I64 && e.varFacts[v].fits() {
		return 4
	}
	return sizeOf(v.Type)
}

func (e *emitter) variable(v *ir.Var) vec {
	if e.variables[v] == nil {
		if e.varFacts[v].varies {
			e.variables[v] = e.parted(e.heldSize(v), func(int) mach.Reg { return e.Var(true) })
		} else {
			e.variables[v] = vec{e.Var(isReal(v.Type))}
		}
	}
	return e.variables[v]
}

func (e *emitter) get(in *ir.Instr) {
	held, size := e.variable(in.Var), e.heldSize(in.Var)
	switch {
	case e.fact(in).varies:
		e.result(in, size, e.parted(size, func(i int) mach.Reg { return e.Copy(held[i]) }))
	case isReal(in.Type):
		e.result(in, size, vec{e.Copy(held[0])})
	default:
		e.fromScalar(in, e.Copy(held[0]))
	}
}

func (e *emitter) set(in *ir.Instr) {
	held, size := e.variable(in.Var), e.heldSize(in.Var)
	if !e.varFacts[in.Var].varies && !isReal(in.Var.Type) {
		e.Move(held[0], e.scalar(in.Args[0]))
		return
	}
	value := e.sized(in.Args[0], size)
	for i, r := range held {
		if e.masked[in] {
			e.Set(r, mach.Blend, size, e.activeLanes(size)[i], value[i], r)
		} else {
			e.Move(r, value[i])
		}
	}
}
