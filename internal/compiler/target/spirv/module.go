// Package spirv writes kernels as SPIR-V in two flavours. That for OpenCL and Level
// Zero is version 1.0, or 1.3 if they shuffle or vote in sub-groups. That for
// Vulkan is version 1.5; vulkan.go, glsl.go, access.go and matrix.go hold what it writes differently.
//
// Variables stay in memory, which every driver's first pass undoes.
package spirv

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/lower"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/slim"
)

// OpenCL returns the target of SPIR-V in OpenCL's flavour, for a device with those traits.
func OpenCL(traits goabi.Traits) *target.Target {
	version := devimage.Version{Major: 1}
	start := func() *module {
		m := newModule(devimage.FormatSPIRV, version)
		m.require("Addresses")
		m.require("Kernel")
		m.add(memoryModel, "OpMemoryModel", name("Physical64"), name("OpenCL"))
		return m
	}
	passes := append([]target.Pass{floatAtomics(traits)}, target.OpenCLPasses()...)
	return &target.Target{Format: devimage.FormatSPIRV, Version: version, Named: target.Halves, Calls: true, Passes: passes, Emit: flavour(start).emit, List: flavour(start).list}
}

func floatAtomics(traits goabi.Traits) target.Pass {
	return target.Pass{Name: "float atomics", Form: ir.Guarded, Run: func(k *ir.Kernel) { lower.FloatAtomics(k, traits) }}
}

// Fit gives each item a sub-group of its own, if the device has none that the kernel can use.
func Fit(t *target.Target, device devimage.Target) *target.Target {
	run := lower.NoSubGroups
	switch {
	case !device.Features.Has(devimage.SubGroups):
	case t.Format == devimage.FormatSPIRV && goabi.Traits(device.Traits)&goabi.IsPoCL != 0:
		run = func(k *ir.Kernel) {
			if ir.Contains(k.Body, func(in *ir.Instr) bool { return in.Op.IsSubGroup() }) && analysis.FindUniformity(k).SubGroupsPart() {
				lower.NoSubGroups(k)
			}
		}
	default:
		return t
	}
	t.Passes = append([]target.Pass{{Name: "no sub-groups", Form: ir.Guarded, Run: run}}, t.Passes...)
	return t
}

// A flavour starts a module.
type flavour func() *module

func (start flavour) translate(kernels []*ir.Kernel) *module {
	m := start()
	for _, k := range kernels {
		for _, r := range ir.Routines(k.Body) {
			m.routines[r] = m.routine(r)
		}
		if m.shader != nil {
			m.shaderEntry(k)
		} else {
			m.entry(k)
		}
	}
	return m
}

//go:noinline
func (start flavour) emit(kernels []*ir.Kernel) devimage.Image {
	m := start.translate(kernels)
	const magic, generator, schema = 0x07230203, 0, 0
	code := make([]byte, 0, 24*len(m.sections[functions]))
	for _, word := range []literal{magic, literal(m.version.Major<<16 | m.version.Minor<<8), generator, literal(m.last + 1), schema} {
		code = word.encode(code)
	}
	for _, section := range m.sections {
		for _, in := range section {
			code = in.encode(code)
		}
	}
	img := target.Image(m.format, string(code), kernels)
	img.Version = m.version
	return img
}

// list returns the module that emit writes as text, which spirv-as assembles.
func (start flavour) list(kernels []*ir.Kernel) []byte {
	m := start.translate(kernels)
	listing := fmt.Appendf(nil, "; SPIR-V %v\n", m.version)
	for _, in := range slim.Concat(m.sections[:]...) {
		if in.op == "OpFunction" {
			listing = append(listing, '\n')
		}
		listing = fmt.Appendln(listing, in)
	}
	return listing
}

// A section is a part of a module. They come in this order.
type section int

const (
	capabilities section = iota
	extensions
	imports
	memoryModel
	entryPoints
	executionModes
	files
	names
	decorations
	globals // types, constants and variables
	functions
)

// A module declares things as kernels come to use them.
type module struct {
	sections [functions + 1][]instruction
	format   devimage.Format
	version  devimage.Version
	shader   *shader // nil in OpenCL's flavour
	last     id

	known     map[string]id // by a key for what it is
	types     [ir.Ref]id    // those of one lane
	integers  [9]id         // by size
	paths     map[string]id
	constants map[number]id
	tables    map[*ir.Memory]id
	routines  map[*ir.Kernel]id
}

func newModule(format devimage.Format, version devimage.Version) *module {
	return &module{
		format: format, version: version, last: goabi.RoundedID,
		known: map[string]id{}, paths: map[string]id{},
		constants: map[number]id{}, tables: map[*ir.Memory]id{}, routines: map[*ir.Kernel]id{},
	}
}

func (m *module) newID() id {
	m.last++
	return m.last
}

// add appends an instruction that has no result.
//
//go:noinline
func (m *module) add(s section, op name, operands ...operand) {
	m.sections[s] = append(m.sections[s], instruction{op: op, operands: operands})
}

// define appends an instruction, and returns its result.
//
//go:noinline
func (m *module) define(s section, op name, typ id, operands ...operand) id {
	result := m.newID()
	m.sections[s] = append(m.sections[s], instruction{op, typ, result, operands})
	return result
}

// once returns what create returned the first time for this key.
//
//go:noinline
func (m *module) once(key string, create func() id) id {
	x, ok := m.known[key]
	if !ok {
		x = create()
		m.known[key] = x
	}
	return x
}

// declare is define for what must not be there twice, and has no type.
func (m *module) declare(s section, op name, operands ...operand) id {
	key := []byte(op)
	for _, x := range operands {
		key = x.encode(key)
	}
	return m.once(string(key), func() id { return m.define(s, op, 0, operands...) })
}

func (m *module) require(capability name) {
	if !slices.ContainsFunc(m.sections[capabilities], func(in instruction) bool { return in.operands[0] == capability }) {
		m.add(capabilities, "OpCapability", capability)
	}
}

//go:noinline
func (m *module) decorate(x id, decoration name, operands ...operand) {
	m.add(decorations, "OpDecorate", append([]operand{x, decoration}, operands...)...)
}

func (m *module) file(path string) id {
	if m.paths[path] == 0 {
		m.paths[path] = m.declare(files, "OpString", text(strings.Trim(target.Quote(path), `"`)))
	}
	return m.paths[path]
}

func (m *module) typeOf(t ir.Type) id {
	if t.Lanes() > 1 {
		return m.vector(t.Lane(), literal(t.Lanes()))
	}
	if m.types[t] == 0 {
		m.types[t] = m.scalar(t)
	}
	return m.types[t]
}

func (m *module) scalar(t ir.Type) id {
	switch t {
	case ir.Void:
		return m.declare(globals, "OpTypeVoid")
	case ir.Bool:
		return m.declare(globals, "OpTypeBool")
	case ir.I32, ir.I64, ir.F16:
		return m.integer(t.Size())
	case ir.F64:
		m.require("Float64")
	}
	return m.declare(globals, "OpTypeFloat", literal(8*t.Size()))
}

// integer is the type of integers of that many bytes.
func (m *module) integer(size int) id {
	if m.integers[size] != 0 {
		return m.integers[size]
	}
	if capability := [...]name{1: "Int8", 2: "Int16", 8: "Int64"}[size]; capability != "" {
		m.require(capability)
	}
	m.integers[size] = m.declare(globals, "OpTypeInt", literal(8*size), literal(0))
	return m.integers[size]
}

func (m *module) vector(t ir.Type, n literal) id {
	return m.declare(globals, "OpTypeVector", m.typeOf(t), n)
}

//go:noinline
func (m *module) pointerTo(class name, typ id) id {
	return m.declare(globals, "OpTypePointer", class, typ)
}

// constant returns the constant of type t with the low bits of x.
func (m *module) constant(t ir.Type, x int64) id {
	if t.Size() == 4 {
		x = int64(uint32(x))
	}
	n := number{t, x}
	if known := m.constants[n]; known != 0 {
		return known
	}
	switch {
	case t != ir.Bool:
		m.constants[n] = m.define(globals, "OpConstant", m.typeOf(t), n)
	case x != 0:
		m.constants[n] = m.define(globals, "OpConstantTrue", m.typeOf(t))
	default:
		m.constants[n] = m.define(globals, "OpConstantFalse", m.typeOf(t))
	}
	return m.constants[n]
}
