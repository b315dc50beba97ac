package cache

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/internal/csource"
	"github.com/gantry-go/gantry/internal/slim"
)

// A Build is one run of a vendor's compiler.
type Build struct {
	Library  string   // the compiler's file, if it is known
	Compiler []string // what else tells compilers and their targets apart
	Source   []byte
	Options  []string
}

// KeyOf returns the key of a build's result. There is none if the cache is off,
// or if the build depends on something that a key cannot see change.
func (c *Cache) KeyOf(b Build) (key Key, ok bool) {
	if c == nil {
		return "", false
	}
	// A vendor reads some variables at its start, and others at each build.
	variables := slim.Concat(c.variables, []string{""}, vendorVariables())
	inputs := slim.Clone(b.Options)
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		// These make Intel's compiler obey variables of any name, or take code from files.
		if name == "NEOReadDebugKeys" || name == "IGC_ShaderOverride" {
			return "", false
		}
		inputs = append(inputs, value)
	}
	if !csource.StandsAlone(b.Source, inputs...) {
		return "", false
	}
	return NewKey(stamp(b.Library), fmt.Sprintf("%q %q %q", b.Compiler, b.Options, variables), string(b.Source)), true
}

// stamp tells apart two builds of a library that state the same version.
func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return path
	}
	return fmt.Sprint(path, " ", info.Size(), " ", info.ModTime().UnixNano())
}

// vendorPrefixes begin the names of the variables that vendors' compilers read.
const vendorPrefixes = "POCL_ OCLGRIND_ CLVK_ CLSPV_ OPENCL_ CL_ CCC_ " + // and C layers, Apple's, and clang's
	"RUSTICL_ CLOVER_ CLC_ MESA_ NIR_ GALLIUM_ GALLIVM_ LP_ ACO_ R600_ NOUVEAU_ ZINK_ IR3_ PAN_ AGX_ " + // Mesa
	"AMD_ GPU_ HSA_ ROC OCL_ " +
	"IGC_ NEO INTEL_ VOLCANO_ Override " +
	"CUDA_ NVRTC_ NVVM_ LIBNVVM_ PTXAS_ __NV __CUDA"

// vendorVariables reads the real environment, because vendors do. It leaves out
// those that only find vendors, devices and caches, and so change no code.
func vendorVariables() []string {
	prefixes := strings.Fields(vendorPrefixes)
	return slices.Sorted(slices.Values(slim.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) ||
			strings.HasPrefix(name, "OCL_ICD_") || strings.HasSuffix(name, "_VISIBLE_DEVICES") || strings.HasSuffix(name, "_CACHE_DIR")
	})))
}
