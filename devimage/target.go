package devimage

import "strings"

// A Target says which images a device can run.
type Target struct {
	Formats []Format // what its driver loads
	Arch    string   // its own architecture, such as "sm_90", if it has one

	// The newest versions that its driver reads; zero if unknown.
	PTXVersion, SPIRVVersion Version

	Features Features

	// Traits tells Gantry's compiler what else a device promises. The bits
	// are private, and zero promises nothing.
	Traits uint32

	// GoFormat, if it is set, is the format in which kernels that were compiled
	// from Go run best. Such an image ranks before all others.
	GoFormat Format

	_ struct{}
}

// Features is a set of abilities that some devices lack.
type Features uint32

// The features.
const (
	Float64   Features = 1 << iota // arithmetic on float64
	Float16                        // arithmetic on 16-bit floats; storing them needs no feature
	Atomics64                      // atomic operations on 64-bit integers
	SubGroups                      // shuffle, ballot and reduce within a sub-group

	// ForwardProgress promises that a group which has started runs to its end, even
	// while other groups of its launch wait for it in a loop that reads memory
	// atomically. It does not promise that any other group starts meanwhile, nor
	// that groups start in the order of their indices.
	ForwardProgress
)

// Has reports whether f includes all of want.
func (f Features) Has(want Features) bool { return f&want == want }

// Names lists the features in f.
//
//go:noinline
func (f Features) Names() []string {
	names := []string{}
	for i, name := range []string{"float64", "float16", "atomics64", "sub-groups", "forward-progress"} {
		if f.Has(1 << i) {
			names = append(names, name)
		}
	}
	return names
}

// String returns the names of the features, with commas between them.
func (f Features) String() string { return strings.Join(f.Names(), ", ") }
