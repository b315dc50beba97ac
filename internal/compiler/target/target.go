// Package target says what a target of the compiler is, and holds what all
// emitters share. Each target is a package below it.
package target

import (
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/lower"
	"github.com/gantry-go/gantry/internal/goabi"
)

// A Target is a format of code, as one kind of device takes it.
type Target struct {
	Format  devimage.Format
	Arch    string           // of the code, if the format has architectures
	Version devimage.Version // the least that its code needs

	Tuning Tuning

	// Folds asks for code that follows goabi.Folded. It is never tuned.
	Folds bool

	// Calls says that Emit takes routines, so that large functions need not be inlined.
	Calls bool

	// Approximates says that Emit takes an OpApprox, and Extremes that it takes an
	// OpFMin and an OpFMax of F32s.
	Approximates, Extremes bool

	// Tensor says that Emit takes the OpMachines of NVIDIA's sm_80, and Warpgroups those of sm_90a too.
	Tensor, Warpgroups bool

	// Early are the older tensor cores whose OpMachines Emit takes instead.
	Early lower.EarlyCores

	// Matrices are the cooperative matrices whose OpMachines Emit takes.
	Matrices goabi.Matrices

	// Room is the bytes that a group may share. It goes with Tensor.
	Room int

	// Shared has the sizes of the memories that the launch sizes.
	Shared []int

	// SubGroupSize is that of every full sub-group, or 0 if only the driver knows.
	SubGroupSize int

	// Named, if it is not nil, may give a named operation another body than the
	// library's. That body must give the same bits, but for those of a NaN that
	// arithmetic makes. Nil is the library's.
	Named func(name string) []*ir.Instr

	// Limit, if it is not nil, changes a Guarded kernel that passes limits of a
	// driver's own. rolled returns it again with no loop unrolled, or nil.
	Limit func(k *ir.Kernel, rolled func() *ir.Kernel)

	// Passes take a Guarded kernel to the Concrete form that Emit needs.
	Passes []Pass

	// Emit returns one image of some kernels. List, if the image is not text,
	// returns the same code as text.
	Emit func([]*ir.Kernel) devimage.Image
	List func([]*ir.Kernel) []byte
}

// Tuning is how far a target's kernels get a second, quicker body for ordinary
// launches. The zero value gives none.
type Tuning struct {
	Kernel   int  // the most instructions in a kernel that is worth building twice
	Unrolled int  // the most that a loop over private memory may be unrolled to
	Vector   int  // the most bytes in one access to a buffer
	Shared   bool // shared memory starts at a multiple of that, and takes such accesses too
	Bundled  int  // the most instructions in the items that one thread runs together

	Prefetches bool // loops over tiles load a trip ahead
}

// ForGPU tunes a target whose code goes through a compiler like LLVM, and returns it.
func (t *Target) ForGPU() *Target {
	t.Tuning, t.Approximates, t.Limit = Tuning{Kernel: 2000, Unrolled: 8000, Vector: 16, Bundled: 1600}, true, nil
	return t
}

// A Pass changes a kernel, and leaves it in some form.
type Pass struct {
	Name string
	Form ir.Form
	Run  func(*ir.Kernel)
}

// Convention is the pass of every target that brings the Concrete form.
func Convention() Pass { return Pass{"convention", ir.Concrete, lower.Convention} }

// OpenCLPasses are those of a target with the operations of OpenCL 1.2, atomic
// addition of floats, and the driver's own sub-groups.
func OpenCLPasses() []Pass {
	return []Pass{
		{"votes", ir.Guarded, lower.Votes},
		Convention(),
		{"sub-groups", ir.Concrete, lower.DeviceSubGroups},
	}
}

// Image returns the image of code that was emitted for the kernels.
func Image(format devimage.Format, code string, kernels []*ir.Kernel) devimage.Image {
	img := devimage.Image{Format: format, Data: []byte(code), ABI: goabi.Version}
	if len(kernels) == 1 && kernels[0].Bundle > 0 {
		img.ABI = goabi.Bundled + kernels[0].Bundle
	}
	for _, k := range kernels {
		img.Needs |= k.Needs()
		img.Kernels = append(img.Kernels, k.Describe())
	}
	return img
}

// Rotation recognises x<<n | x>>(width-n) for a constant n.
func Rotation(in *ir.Instr) (x, n *ir.Instr, ok bool) {
	if in.Op != ir.OpOr {
		return nil, nil, false
	}
	left, right := in.Args[0], in.Args[1]
	if left.Op != ir.OpShl {
		left, right = right, left
	}
	if left.Op != ir.OpShl || right.Op != ir.OpShrU || left.Args[0] != right.Args[0] {
		return nil, nil, false
	}
	n, m := left.Args[1], right.Args[1]
	return left.Args[0], n, n.IsConst() && m.IsConst() && n.Imm+m.Imm == int64(8*in.Type.Size())
}
