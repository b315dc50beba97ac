package devimage

// A spirvType is a type as a parameter and as a member of a struct.
type spirvType struct {
	param       Param
	size, align int // 0 if they are unknown
}

// spirvTypes lays types out as OpenCL C does. Its maps are keyed by ID.
type spirvTypes struct {
	*budget
	known   map[uint64]spirvType
	packed  map[uint64]bool
	lengths map[uint64]int // the constants that are some array's length
}

func newSPIRVTypes(b *budget) spirvTypes {
	return spirvTypes{b, map[uint64]spirvType{}, map[uint64]bool{}, map[uint64]int{}}
}

// prepare notes what define must know before it meets a type.
func (t spirvTypes) prepare(in instruction) {
	switch {
	case in.op == opTypeArray:
		t.declared++
		t.lengths[in.word(2)] = 0
	case in.op == opDecorate && in.word(1) == decorationPacked:
		t.declared++
		t.packed[in.word(0)] = true
	}
}

func (t spirvTypes) define(in instruction) {
	const largest = 1 << 20 // far more than any device takes as a value
	var typ spirvType
	switch elem := in.word(1); in.op {
	case opConstant:
		if _, wanted := t.lengths[in.word(1)]; wanted && in.word(3) == 0 {
			t.lengths[in.word(1)] = int(min(in.word(2), largest+1))
		}
		return
	case opTypeInt:
		typ = naturalType(Param{Size: int(in.word(1) / 8), Class: ClassInteger})
	case opTypeFloat:
		typ = naturalType(Param{Size: int(in.word(1) / 8), Class: ClassFloat})
	case opTypeVector:
		lane, lanes := t.known[elem].param, int(min(in.word(2)+in.word(2)%2, largest+1))
		typ = naturalType(Param{Size: lane.Size * lanes, Lanes: lanes, LaneClass: lane.Class})
	case opTypeArray:
		typ.size, typ.align = t.known[elem].size*t.lengths[in.word(2)], t.known[elem].align
	case opTypeStruct:
		typ = t.layOut(in)
	case opTypePointer:
		typ.param = t.pointer(in.word(1), in.word(2))
	case opTypeImage, opTypeSampler, opTypeQueue, opTypePipe:
		typ.param.Kind = ParamOpaque
	default:
		return
	}
	if typ.size > largest {
		typ = spirvType{}
	}
	t.declared++
	t.known[in.word(0)] = typ
}

// naturalType is a number or a vector, which is aligned to its size.
//
//go:noinline
func naturalType(p Param) spirvType {
	p.Kind = ParamValue
	return spirvType{p, p.Size, p.Size}
}

func (t spirvTypes) layOut(in instruction) spirvType {
	roundUp := func(n, to int) int { return (n + to - 1) / to * to }
	whole := spirvType{align: 1}
	for i := 1; 4*i < len(in.operands); i++ {
		member := t.known[in.word(i)]
		if member.size == 0 {
			return spirvType{}
		}
		if t.packed[in.word(0)] {
			member.align = 1
		}
		whole.size, whole.align = roundUp(whole.size, member.align)+member.size, max(whole.align, member.align)
	}
	whole.size = roundUp(whole.size, whole.align)
	return whole
}

// pointer says nothing of a buffer's elements: LLVM's pointers have no type, so
// the one in the module may be a translator's guess.
func (t spirvTypes) pointer(storage, elem uint64) Param {
	switch storage {
	case storageCrossWorkgroup:
		return Param{Kind: ParamBuffer}
	case storageConstant:
		return Param{Kind: ParamBuffer, ReadOnly: true}
	case storageWorkgroup:
		return Param{Kind: ParamLocal}
	case storageFunction: // a struct, passed by value, whose type LLVM does keep
		return Param{Kind: ParamValue, Size: t.known[elem].size}
	}
	return Param{}
}
