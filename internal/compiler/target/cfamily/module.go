// Package cfamily writes kernels as OpenCL C 1.2.
//
// Integers are unsigned, so that they wrap, and become signed only for the
// operation that needs it. No name from Go appears without a generated prefix.
package cfamily

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/slim"
)

// OpenCL returns the target of OpenCL C.
func OpenCL() *target.Target {
	return &target.Target{Format: devimage.FormatOpenCLC, Named: named, Calls: true, Limit: guardLLVMPipe, Passes: target.OpenCLPasses(), Emit: emit}
}

func named(name string) []*ir.Instr {
	if body := dotProducts(name); body != nil {
		return body
	}
	return target.Halves(name)
}

// For returns [OpenCL] for a device. One that does not have OpenCL's sub-groups
// gets NVIDIA's warps or, failing those, a sub-group for each item.
func For(device devimage.Target) *target.Target {
	t := OpenCL()
	if !device.Features.Has(devimage.SubGroups) {
		t.Emit = func(kernels []*ir.Kernel) devimage.Image {
			img := emit(kernels)
			if img.Needs.Has(devimage.SubGroups) {
				img.Data, img.Needs = append([]byte("#define GANTRY_NO_SUBGROUPS\n"), img.Data...), img.Needs&^devimage.SubGroups
			}
			return img
		}
	}
	return t
}

func emit(kernels []*ir.Kernel) devimage.Image { return new(module).emit(kernels) }

//go:noinline
func (m *module) emit(kernels []*ir.Kernel) devimage.Image {
	m.tables, m.routines = map[*ir.Memory]string{}, map[*ir.Kernel]string{}
	var entries bytes.Buffer
	var needs devimage.Features
	for _, k := range kernels {
		needs |= k.Needs()
		for _, r := range ir.Routines(k.Body) {
			m.routines[r] = fmt.Sprintf("f%d%s", len(m.routines), target.Hint(r.Name))
			entries.WriteString(m.entry(r))
		}
		entries.WriteString(m.entry(k))
	}
	var head bytes.Buffer
	// Some drivers print the number of warnings to standard error.
	head.WriteString("#pragma clang diagnostic ignored \"-Weverything\"\n")
	head.WriteString("#pragma OPENCL FP_CONTRACT OFF\n")
	if m.wave != 0 {
		fmt.Fprintf(&head, "#define GANTRY_WAVE %d\n", m.wave)
	}
	if needs.Has(devimage.Float64) {
		head.WriteString("#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n")
	}
	if needs.Has(devimage.Atomics64) {
		head.WriteString("#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n")
		head.WriteString("#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable\n")
	}
	return target.Image(devimage.FormatOpenCLC, head.String()+m.head.String()+entries.String(), kernels)
}

// A module declares types, helpers and tables in its head as kernels come to
// use them.
type module struct {
	wave     int // the size of sub-groups on an AMD GPU, or 0 in portable code
	head     bytes.Buffer
	declared []string
	included []string // the files of helpers
	tables   map[*ir.Memory]string
	routines map[*ir.Kernel]string
}

// declare adds source to the head, once.
//
//go:noinline
func (m *module) declare(source string) {
	if !slim.Contains(m.declared, source) {
		m.declared = append(m.declared, source)
		m.head.WriteString(source)
	}
}

func (m *module) table(t *ir.Memory) string {
	if name, ok := m.tables[t]; ok {
		return name
	}
	name := fmt.Sprintf("table%d%s", len(m.tables), target.Hint(t.Name))
	m.tables[t] = name
	fmt.Fprintf(&m.head, "\n__constant %s = {", array(t, name))
	for at := 0; at < t.Size; at += t.Align {
		var element [8]byte
		copy(element[:t.Align], t.Data[at:])
		separator := " "
		if at/t.Align%8 == 0 {
			separator = "\n\t"
		}
		fmt.Fprintf(&m.head, "%s%#x,", separator, binary.LittleEndian.Uint64(element[:]))
	}
	m.head.WriteString("\n};\n")
	return name
}
