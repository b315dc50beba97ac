package devimage

import (
	"bytes"
	"errors"
	"slices"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

const (
	spirvMagic        = "\x03\x02\x23\x07"
	spirvMagicSwapped = "\x07\x23\x02\x03"
)

// Numbers from the SPIR-V specification.
const (
	opName              = 5
	opEntryPoint        = 15
	opExecutionMode     = 16
	opCapability        = 17
	opTypeInt           = 21
	opTypeFloat         = 22
	opTypeVector        = 23
	opTypeImage         = 25
	opTypeSampler       = 26
	opTypeArray         = 28
	opTypeStruct        = 30
	opTypePointer       = 32
	opTypeQueue         = 37
	opTypePipe          = 38
	opConstant          = 43
	opFunction          = 54
	opFunctionParameter = 55
	opFunctionEnd       = 56
	opFunctionCall      = 57
	opDecorate          = 71

	capabilityShader       = 1
	capabilityFloat16      = 9
	capabilityFloat64      = 10
	capabilityInt64Atomics = 12

	storageConstant       = 0
	storageWorkgroup      = 4
	storageCrossWorkgroup = 5
	storageFunction       = 7

	modelKernel         = 6
	modeLocalSize       = 17
	decorationPacked    = 10
	decorationParamAttr = 38
	paramAttrNoWrite    = 6
)

// A spirvModule holds what has been read so far. Its maps are keyed by ID, and
// get only what its budget has counted.
type spirvModule struct {
	*budget
	needs   Features
	shader  bool
	entries []spirvEntry
	missing bool // a function is called and not defined

	types  spirvTypes
	params map[uint64][]Param    // of each function that has begun
	places map[uint64]spirvPlace // of each parameter
	groups map[uint64][3]int

	function uint64 // the one being read, or 0
}

type spirvEntry struct {
	function uint64
	name     string
}

type spirvPlace struct {
	function uint64
	index    int
}

// An instruction is an operation and its operands. One with too few reads as
// zeros, and is the driver's to refuse.
type instruction struct {
	op       uint64
	operands []byte
}

//go:noinline
func (in instruction) word(i int) uint64 {
	if 4*i >= len(in.operands) {
		return 0
	}
	return u32(in.operands, 4*i)
}

func (in instruction) text(i int) []byte {
	s, _, _ := bytes.Cut(in.operands[min(4*i, len(in.operands)):], []byte{0})
	return s
}

const spirvHeaderSize = 20

func (p *parser) parseSPIRV(data []byte) (Image, error) {
	if len(data) < spirvHeaderSize || len(data)%4 != 0 {
		return Image{}, errs.Errorf("cut short: %d bytes are not a header and whole words", len(data))
	}
	if hasMagic(data, spirvMagicSwapped) {
		if err := p.spendCopy(len(data)); err != nil {
			return Image{}, err
		}
		data = slim.Clone(data)
		for word := range slices.Chunk(data, 4) {
			slices.Reverse(word)
		}
	}
	m := spirvModule{
		budget: &p.budget, types: newSPIRVTypes(&p.budget),
		params: map[uint64][]Param{}, places: map[uint64]spirvPlace{}, groups: map[uint64][3]int{},
	}
	// Names and constants come before what they describe. Reading the module
	// several times spares keeping them all.
	for _, pass := range []func(instruction){m.types.prepare, m.define, m.annotate} {
		if err := m.each(data, pass); err != nil {
			return Image{}, err
		}
	}
	if m.function != 0 || len(m.params) == 0 || m.missing {
		return Image{}, errors.New("cut short: a function is missing or does not end")
	}

	img := Image{
		Format: FormatSPIRV, Version: Version{Major: int(data[6]), Minor: int(data[5])},
		Needs: m.needs, Data: data, Kernels: []Kernel{},
	}
	if m.shader {
		return p.describeShaders(img)
	}
	listed := map[uint64]bool{}
	for _, e := range m.entries {
		params := m.params[e.function]
		if listed[e.function] { // a function under a second name is described again
			m.declared += len(params)
			for _, param := range params {
				m.nameBytes += len(param.Name)
			}
		}
		if listed[e.function] = true; m.full() {
			return Image{}, m.excess()
		}
		img.Kernels = append(img.Kernels, Kernel{Name: e.name, Params: params, Group: m.groups[e.function]})
	}
	return img, nil
}

func (m *spirvModule) each(data []byte, visit func(instruction)) error {
	r := reader{data: data}
	for at := spirvHeaderSize; at < len(data) && !m.full(); {
		words := r.slice("an instruction", uint64(at), 4*u16(data, at+2))
		if r.err != nil {
			return r.err
		}
		if len(words) == 0 {
			return errs.Errorf("the instruction at offset %d has a false size of 0", at)
		}
		visit(instruction{u16(words, 0), words[4:]})
		at += len(words)
	}
	return m.excess()
}

// define takes in the entry points, the functions and their parameters.
func (m *spirvModule) define(in instruction) {
	switch in.op {
	case opCapability:
		m.require(in.word(0))
	case opEntryPoint:
		if in.word(0) == modelKernel {
			m.entries = append(m.entries, spirvEntry{in.word(1), m.declare(in.text(2))})
		}
	case opFunction:
		m.declared++
		m.function = in.word(1)
		m.params[m.function] = []Param{}
	case opFunctionParameter:
		m.declared++
		m.places[in.word(1)] = spirvPlace{m.function, len(m.params[m.function])}
		m.params[m.function] = append(m.params[m.function], m.types.known[in.word(0)].param)
	case opFunctionEnd:
		m.function = 0
	default:
		m.types.define(in)
	}
}

// annotate takes in what refers to a function or a parameter.
func (m *spirvModule) annotate(in instruction) {
	switch in.op {
	case opEntryPoint:
		m.missing = m.missing || m.params[in.word(1)] == nil
	case opFunctionCall:
		m.missing = m.missing || m.params[in.word(2)] == nil
	case opExecutionMode:
		if in.word(1) == modeLocalSize && m.params[in.word(0)] != nil {
			m.groups[in.word(0)] = [3]int{int(in.word(2)), int(in.word(3)), int(in.word(4))}
		}
	case opName:
		if p := m.param(in.word(0)); p != nil {
			p.Name = string(in.text(1))
			m.nameBytes += len(p.Name)
		}
	case opDecorate:
		if p := m.param(in.word(0)); p != nil && in.word(1) == decorationParamAttr && in.word(2) == paramAttrNoWrite {
			p.ReadOnly = p.Kind == ParamBuffer
		}
	}
}

// param returns nil for an ID that is no parameter's.
func (m *spirvModule) param(id uint64) *Param {
	if at, ok := m.places[id]; ok && at.index < len(m.params[at.function]) {
		return &m.params[at.function][at.index]
	}
	return nil
}

func (m *spirvModule) require(capability uint64) {
	switch capability {
	case capabilityShader:
		m.shader = true
	case capabilityFloat16:
		m.needs |= Float16
	case capabilityFloat64:
		m.needs |= Float64
	case capabilityInt64Atomics:
		m.needs |= Atomics64
	}
}
