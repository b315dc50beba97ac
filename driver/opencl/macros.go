package opencl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
)

// withMacros returns the image to build. A macro tells Go kernels what NVIDIA's
// hardware has, or to report the two limits past which Mesa's CPU device gives
// wrong results.
func (d *device) withMacros(img *devimage.Image) (*devimage.Image, error) {
	llvmpipe, macro := strings.HasPrefix(d.info.Name, "llvmpipe"), fmt.Sprint(goabi.SMMacro, "=", d.sm)
	switch {
	case !llvmpipe && d.sm == 0 || !slices.ContainsFunc(img.Kernels, isGoEntry):
		return img, nil
	case llvmpipe && img.Format != devimage.FormatOpenCLC:
		return nil, errs.Errorf("%w: llvmpipe runs Go kernels only as OpenCL C", errors.ErrUnsupported)
	case llvmpipe:
		macro = goabi.LLVMPipeMacro
	}
	told := *img
	told.Options = append(slices.Clip(img.Options), "-D"+macro)
	return &told, nil
}

// isGoEntry recognises the entry point of a Go kernel, as package gokernel describes it.
func isGoEntry(k devimage.Kernel) bool {
	n := len(k.Params)
	return strings.HasPrefix(k.Name, goabi.Symbol("")) && n >= 2 && k.Params[n-2].Name == "cell" && k.Params[n-1].Name == "block"
}
