// Package ptx writes kernels as PTX, the assembly language that NVIDIA's
// driver compiles. It leaves registers, scheduling and dead code to the driver.
package ptx

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target"
)

// emit returns one image of the kernels.
func (a arch) emit(kernels []*ir.Kernel, overlaps bool) devimage.Image {
	m := module{files: map[string]int{}, tables: map[*ir.Memory]string{}, routines: map[*ir.Kernel]string{}, overlaps: overlaps}
	name, version := a.String(), a.version()
	if slices.ContainsFunc(kernels, hasWarpgroups) {
		name, version = hopper, devimage.Version{Major: 8}
	}
	fmt.Fprintf(&m.head, ".version %v\n.target %v\n.address_size 64\n\n", version, name)
	var entries bytes.Buffer
	for _, k := range kernels {
		for _, r := range ir.Routines(k.Body) {
			m.routines[r] = fmt.Sprintf("f%d%s", len(m.routines), target.Hint(r.Name))
			entries.WriteString(m.entry(r))
		}
		entries.WriteString(m.entry(k))
	}
	img := target.Image(devimage.FormatPTX, m.head.String()+entries.String(), kernels)
	img.Arch, img.Version = name, version
	return img
}

// A module declares files and tables in its head as kernels come to use them.
type module struct {
	head     bytes.Buffer
	files    map[string]int
	tables   map[*ir.Memory]string
	routines map[*ir.Kernel]string

	hasDynamic bool
	overlaps   bool // each kernel begins with goabi.Overlap
}

func (m *module) file(name string) int {
	if m.files[name] == 0 {
		m.files[name] = len(m.files) + 1
		fmt.Fprintf(&m.head, ".file %d %s\n", m.files[name], target.Quote(name))
	}
	return m.files[name]
}

// table puts a table in global memory. Constant memory is small, and serves a
// warp's different addresses one at a time.
func (m *module) table(t *ir.Memory) string {
	if name, ok := m.tables[t]; ok {
		return name
	}
	name := fmt.Sprintf("table%d%s", len(m.tables), target.Hint(t.Name))
	m.tables[t] = name
	fmt.Fprintf(&m.head, ".global .align 16 .b8 %s[%d] = {", name, t.Size)
	for i, b := range t.Data {
		if i > 0 {
			m.head.WriteByte(',')
		}
		if i%32 == 0 {
			m.head.WriteString("\n\t")
		}
		fmt.Fprint(&m.head, b)
	}
	m.head.WriteString("\n};\n")
	return name
}
