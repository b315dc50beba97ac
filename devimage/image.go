// Package devimage recognises device code, unpacks the containers that it comes
// in, and matches it to a device.
package devimage

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/internal/slim"
)

// An Image is the code of some kernels in one format, for one target. Its methods
// only read it, and a program keeps a copy of its own.
type Image struct {
	Format Format

	// Arch is the architecture that the code is for, such as "sm_90" or
	// "gfx90a:xnack-", or empty for source code and SPIR-V.
	Arch string

	// Version is the version of PTX or SPIR-V that the code is written in.
	Version Version

	// Needs is what a device must have to run the code.
	Needs Features

	Data    []byte   // the code or source; for FormatGo, any IR that gantry gen wrote for Funcs
	Options []string // for the compiler of a source image

	// Kernels lists every entry point, or is nil if only a driver can tell.
	Kernels []Kernel

	// Members describes the images inside a fatbin, without their Data.
	Members []Image

	// Silent says that a member of a fatbin is known not to call printf.
	Silent bool

	// Funcs holds the code of a FormatGo image, in the order of Kernels. For a
	// FormatIR image it holds the functions that the kernels were compiled from.
	Funcs []GoKernel

	// Source is the path, as the Go compiler saw it, of the file that holds an image with IR.
	Source string

	// Tables are the variables that the kernels of an image with IR have copies of.
	Tables []Table

	// Constants are those that the kernels of an image with IR were compiled with.
	Constants Constants

	// ABI is the version of the calling convention of code that gantry gen
	// compiled from Go, and 0 for all other images.
	ABI int

	// Err is why the image cannot be used. Constructors that return no error
	// put theirs here, and a launch reports it.
	Err error

	_ struct{}
}

// Format is the language or encoding of an image.
type Format string

// The formats. Containers are unpacked, so they need none, except that a fatbin
// stays whole: only NVIDIA's driver can decompress every kind.
const (
	FormatGo      Format = "go"
	FormatPTX     Format = "ptx"
	FormatCubin   Format = "cubin"
	FormatFatbin  Format = "fatbin"
	FormatCUDAC   Format = "cuda-c++"
	FormatOpenCLC Format = "opencl-c"
	FormatSPIRV   Format = "spir-v"        // in OpenCL's flavour
	FormatVulkan  Format = "vulkan-spir-v" // compute shaders
	FormatZebin   Format = "zebin"         // machine code for an Intel GPU
	FormatAMDGPU  Format = "amdgpu"        // an AMD code object
	FormatHIPC    Format = "hip-c++"
)

// FormatIR is what gantry gen writes. A driver need not know it: the runtime
// turns each kernel into a format that the device's driver lists.
const FormatIR Format = "gantry-ir"

// Formats that containers hold beside the others, and that no built-in driver loads.
const (
	FormatBitcode Format = "llvm-bitcode" // NVIDIA's link-time IR too
	FormatUnknown Format = "unknown"
)

// A Version is a major and a minor number. The zero Version is unknown.
type Version struct {
	Major, Minor int

	_ struct{}
}

// String returns the version as in "7.8".
func (v Version) String() string { return strconv.Itoa(v.Major) + "." + strconv.Itoa(v.Minor) }

// OpenCLC returns an image of OpenCL C source, with options for its compiler.
func OpenCLC(src string, opts ...string) Image {
	return Image{Format: FormatOpenCLC, Data: []byte(src), Options: slim.Clone(opts)}
}

// CUDAC returns an image of CUDA C++ source, with options for NVRTC, which must
// be installed where the image is loaded. Declare its kernels extern "C".
func CUDAC(src string, opts ...string) Image {
	return Image{Format: FormatCUDAC, Data: []byte(src), Options: slim.Clone(opts)}
}

// HIPC returns an image of HIP C++ source, with options for hiprtc, which must be
// installed where the image is loaded. Declare its kernels extern "C".
func HIPC(src string, opts ...string) Image {
	return Image{Format: FormatHIPC, Data: []byte(src), Options: slim.Clone(opts)}
}

// Clone returns a copy that shares no memory with img.
func (img Image) Clone() Image {
	img.Data = slim.Clone(img.Data)
	img.Options = slim.Clone(img.Options)
	img.Funcs = slices.Clone(img.Funcs)
	img.Tables = slices.Clone(img.Tables)
	img.Constants = maps.Clone(img.Constants)
	img.Kernels = slices.Clone(img.Kernels)
	for i := range img.Kernels {
		k := &img.Kernels[i]
		k.Params = slices.Clone(k.Params)
		k.Sites = slices.Clone(k.Sites)
		k.Prints = slim.Clone(k.Prints)
	}
	img.Members = slices.Clone(img.Members)
	for i, member := range img.Members {
		img.Members[i] = member.Clone()
	}
	return img
}

// String names the image by its format and architecture: "cubin sm_90", or
// "fatbin (cubin sm_90, ptx sm_75)".
func (img Image) String() string {
	if len(img.Members) > 0 {
		names := make([]string, len(img.Members))
		for i, member := range img.Members {
			names[i] = member.String()
		}
		return string(img.Format) + " (" + strings.Join(names, ", ") + ")"
	}
	if img.Arch == "" {
		return string(img.Format)
	}
	return string(img.Format) + " " + img.Arch
}
