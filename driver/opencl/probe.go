package opencl

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// Only the compiler knows what a type's name stands for, after macros, includes
// and attributes. So the source is built once more, with empty kernels at its end
// whose required group sizes spell out the answers. None of them ever runs.

// probeFacts are three for a type T, each a byte, since a compiler may refuse a
// group of over 256: its place among the built-in types or 0, and its size.
func probeFacts() [3]string {
	return [...]string{"GANTRY_PLACE(%[1]s)", "sizeof(%[1]s) < 65536 ? sizeof(%[1]s) %% 256 : 0", "sizeof(%[1]s) < 65536 ? sizeof(%[1]s) / 256 : 0"}
}

// mostProbes bounds the builds that go into finding a type that has no size.
const mostProbes = 8

// probeTypes returns what it can learn of the named types.
func (d *device) probeTypes(source []byte, options string, named map[string][]*devimage.Param) (map[string]cType, error) {
	names := slim.DeleteFunc(slices.Sorted(maps.Keys(named)), func(name string) bool { return identifier(name) == "" })
	types := map[string]cType{}
	for builds, groups := 0, [][]string{names}; builds < mostProbes && len(groups) > 0 && len(names) > 0; builds++ {
		group := groups[0]
		groups = groups[1:]
		switch err := d.probe(source, options, group, types); {
		case exhausted(err):
			return nil, err
		case err != nil && len(group) > 1: // an incomplete type fails them all
			groups = append(groups, group[:len(group)/2], group[len(group)/2:])
		case err != nil:
			d.log.Debug("gantry: arguments of a type are not checked", "driver", apiName, "type", group[0], "error", err)
		}
	}
	return types, nil
}

// identifier returns the word of a name such as "struct body", or "" if the type
// has none that source could use.
func identifier(typeName string) string {
	if tag, word, ok := strings.Cut(typeName, " "); ok && (tag == "struct" || tag == "union" || tag == "enum") {
		typeName = word
	}
	if strings.ContainsAny(typeName, " ()[]*:<") {
		return ""
	}
	return typeName
}

func (d *device) probe(source []byte, options string, names []string, into map[string]cType) error {
	text, builtIns := probeSource(names)
	m, err := d.compile(&devimage.Image{Format: devimage.FormatOpenCLC, Data: slim.Concat(source, []byte(text))}, options+" -w")
	if err != nil {
		return err
	}
	for i := 0; i < len(names) && err == nil; i++ {
		var facts [3]int
		for j := 0; j < len(facts) && err == nil; j++ {
			err = m.inspect(probeName(i, j), func(id kernelID) error {
				q := d.getKernelGroupInfo.about(uintptr(id), uintptr(d.device))
				facts[j] = get[[3]int](q, kernelCompileWorkGroupSize)[0] - 1
				return q.err
			})
		}
		switch place := facts[0]; {
		case err != nil || slices.Min(facts[:]) < 0:
		case 0 < place && place <= len(builtIns):
			into[names[i]], _ = builtInType(builtIns[place-1])
		default:
			into[names[i]] = cType{size: facts[1] + 256*facts[2]}
		}
	}
	return errs.Join(err, drop(&d.releaseProgram, m.id, false))
}

func probeName(typ, fact int) string { return fmt.Sprintf("gantry_probe_%d_%d", typ, fact) }

// probeSource returns the text to append, and the built-in types by their places.
func probeSource(names []string) (text string, builtIns []string) {
	var b bytes.Buffer
	b.WriteString("\n\n")
	// chain defines a macro that gives the place of T among the types, or else next.
	chain := func(macro, next string, types []string) {
		for _, name := range types {
			fmt.Fprintf(&b, "#undef %s\n", name)
		}
		fmt.Fprintf(&b, "#define %s(T) (", macro)
		for _, name := range types {
			builtIns = append(builtIns, name)
			fmt.Fprintf(&b, "__builtin_types_compatible_p(T, %s) ? %d : ", name, len(builtIns))
		}
		fmt.Fprintf(&b, "%s)\n", next)
	}
	next := "0"
	for _, optional := range [...][2]string{{"cl_khr_fp16", "half"}, {"cl_khr_fp64", "double"}} {
		macro := "GANTRY_" + optional[1]
		fmt.Fprintf(&b, "#ifdef %s\n#pragma OPENCL EXTENSION %[1]s : enable\n", optional[0])
		chain(macro, next, withVectors(optional[1]))
		fmt.Fprintf(&b, "#else\n#define %s(T) %s\n#endif\n", macro, next)
		next = macro + "(T)"
	}
	chain("GANTRY_PLACE", next, append(withVectors("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float"), "half", "sampler_t"))

	for i, name := range names {
		fmt.Fprintf(&b, "#undef %s\n", identifier(name))
		for j, fact := range probeFacts() {
			fmt.Fprintf(&b, "__kernel __attribute__((reqd_work_group_size(1 + (%s), 1, 1))) void %s(__global int *gantry_unused) {}\n",
				fmt.Sprintf(fact, name), probeName(i, j))
		}
	}
	return b.String(), builtIns
}

//go:noinline
func withVectors(scalars ...string) (types []string) {
	for _, scalar := range scalars {
		for _, lanes := range []string{"", "2", "3", "4", "8", "16"} {
			types = append(types, scalar+lanes)
		}
	}
	return types
}
