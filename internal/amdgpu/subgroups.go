package amdgpu

import (
	_ "embed"
	"strings"

	"github.com/gantry-go/gantry/internal/slim"
)

//go:embed subgroups.cl
var subGroups string

// WithSubGroups returns OpenCL C that uses the sub-group extensions, and its
// options, as AMD's compiler needs them.
func WithSubGroups(source []byte, options []string) ([]byte, []string) {
	if !strings.Contains(strings.Join(options, " "), "-cl-std=") {
		// It declares no sub-group function in the default version, 1.2.
		options = append([]string{"-cl-std=CL2.0"}, options...)
	}
	return slim.Concat([]byte(subGroups), source), options
}
