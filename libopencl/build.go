// Package libopencl builds Gantry's libOpenCL.so.1, an OpenCL loader for programs
// in any language. It is written in C, because a Go library cannot be unloaded.
// Building needs Linux with glibc and a C compiler, but no OpenCL headers.
package libopencl

//go:generate go run ./internal/generate

import (
	"context"

	"github.com/gantry-go/gantry/internal/clbuild"
)

// Loader is the name of the file that Build writes.
const Loader = "libOpenCL.so.1"

// Options says how to build. The zero Options compiles with cc.
type Options struct {
	CC    string // the compiler, with any flags, as in the variable CC
	Cache bool   // reuse an earlier build, from the folder that GANTRY_CACHE names

	_ struct{}
}

// Build puts the loader into dir, with the link libOpenCL.so. Programs that are
// running on an earlier build there are not disturbed.
func Build(ctx context.Context, dir string, o Options) error {
	return clbuild.BuildLoader(ctx, dir, clbuild.Options{CC: o.CC, Cache: o.Cache})
}
