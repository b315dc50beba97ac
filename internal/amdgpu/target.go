// Package amdgpu holds what the compiler, the images and two drivers all need to
// know of AMD's GPUs: their names, and what their OpenCL C lacks.
package amdgpu

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/internal/slim"
)

// Triple precedes a target ID in code objects and in comgr's names.
const Triple = "amdgcn-amd-amdhsa--"

// A Target is a target ID, such as gfx90a:sramecc+:xnack-.
type Target struct {
	Processor string // "gfx90a", or a family such as "gfx11-generic"
	// Features has those that are stated. Code that states none runs either way.
	Features map[string]bool

	generation int
}

// Parse reads a target ID.
func Parse(id string) (t Target, ok bool) {
	parts := strings.Split(id, ":")
	digits, ok := strings.CutPrefix(parts[0], "gfx")
	if family, generic := strings.CutSuffix(digits, "-generic"); generic {
		digits, _, _ = strings.Cut(family, "-")
	} else if _, err := strconv.ParseUint(digits, 16, 16); err == nil && len(digits) > 2 {
		digits = digits[:len(digits)-2] // the last two are the minor version and the stepping
	} else {
		return Target{}, false
	}
	generation, err := strconv.ParseUint(digits, 10, 8)
	if !ok || err != nil {
		return Target{}, false
	}
	t = Target{Processor: parts[0], Features: map[string]bool{}, generation: int(generation)}
	for _, part := range parts[1:] {
		name := strings.TrimRight(part, "+-")
		if _, twice := t.Features[name]; twice || name == "" || len(name) != len(part)-1 {
			return Target{}, false
		}
		t.Features[name] = part[len(name)] == '+'
	}
	return t, true
}

// String gives the ID with its features in order, as compilers want them.
func (t Target) String() string {
	id := t.Processor
	for _, name := range slices.Sorted(maps.Keys(t.Features)) {
		id += ":" + name + map[bool]string{true: "+", false: "-"}[t.Features[name]]
	}
	return id
}

// Wave is the size of a sub-group in code that asks for no other.
func (t Target) Wave() int {
	if t.generation < 10 {
		return 64
	}
	return 32
}

// FlushesSubnormals reports whether compilers give up subnormal float32 numbers for it.
func (t Target) FlushesSubnormals() bool { return t.generation < 9 }

// families lists the processors that run the code of each generic target.
var families = map[string]string{
	"gfx9-generic":    "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c",
	"gfx9-4-generic":  "gfx940 gfx941 gfx942 gfx950",
	"gfx10-1-generic": "gfx1010 gfx1011 gfx1012 gfx1013",
	"gfx10-3-generic": "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036",
	"gfx11-generic":   "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153",
	"gfx12-generic":   "gfx1200 gfx1201",
	"gfx12-5-generic": "gfx1250 gfx1251",
}

// RunsOn reports whether code for t runs on a device: it is for that processor or
// its family, and the device has each feature as the code states it.
func (t Target) RunsOn(device Target) bool {
	for name, on := range t.Features {
		if has, stated := device.Features[name]; !stated || has != on {
			return false
		}
	}
	return t.Processor == device.Processor || slim.Contains(strings.Fields(families[t.Processor]), device.Processor)
}
