// Package compiler is the half of the kernel compiler that a program links. It
// lowers the IR that gantry gen has stored to the code of one device, through a
// list of named passes. The other half is packages source, front and gen.
package compiler

import (
	"cmp"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/amdgpu"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/library"
	"github.com/gantry-go/gantry/internal/compiler/lower"
	"github.com/gantry-go/gantry/internal/compiler/opt"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/compiler/target/cfamily"
	"github.com/gantry-go/gantry/internal/compiler/target/ptx"
	"github.com/gantry-go/gantry/internal/compiler/target/spirv"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
)

// MaxSize is the most instructions that a kernel may have once its calls are
// inlined. It bounds the time and the memory of every pass.
const MaxSize = 2_000_000

// TargetFor returns the target that writes a format for a device, or nil if none does.
func TargetFor(format devimage.Format, device devimage.Target) *target.Target {
	switch format {
	case devimage.FormatPTX:
		return ptx.For(device)
	case devimage.FormatOpenCLC:
		if gpu, ok := amdgpu.Parse(device.Arch); ok {
			return cfamily.AMD(gpu).ForGPU()
		}
		return tuned(cfamily.For(device), device)
	case devimage.FormatSPIRV:
		return tuned(spirv.Fit(spirv.OpenCL(goabi.Traits(device.Traits)), device), device)
	case devimage.FormatVulkan:
		return spirv.Fit(spirv.Vulkan(goabi.Traits(device.Traits)), device)
	}
	return nil
}

// tuned leaves a CPU's OpenCL with one body. Its driver builds slowly, and puts
// neighbouring items in the lanes of vectors itself.
func tuned(t *target.Target, device devimage.Target) *target.Target {
	if goabi.Traits(device.Traits)&goabi.IsGPU != 0 {
		return t.ForGPU()
	}
	return t
}

// A Watcher is shown the kernel after each pass, once it has been verified. It
// must not change it, and its error ends the work.
type Watcher func(pass string, form ir.Form, k *ir.Kernel) error

// Resolve runs the passes that are the same for every target, and from whose
// results gantry gen decides what to refuse. It leaves the Stored kernel as it is.
func Resolve(stored *ir.Kernel, watch Watcher) (*ir.Kernel, error) {
	u := &unit{stored: stored, target: &target.Target{}, simplify: opt.Simplify}
	return u.run(resolving(), watch)
}

// Lower returns a Stored kernel, which it leaves as it is, in the Concrete form
// for the target's Emit. The watcher may be nil.
func Lower(stored *ir.Kernel, t *target.Target, watch Watcher) (*ir.Kernel, error) {
	u := &unit{stored: stored, target: t, simplify: opt.Simplify}
	return u.run(passes(t), watch)
}

// Passes names the passes of a target, in order.
func Passes(t *target.Target) (names []string) {
	for _, p := range passes(t) {
		names = append(names, p.name)
	}
	return names
}

// A unit is one kernel on its way through the passes.
type unit struct {
	stored   *ir.Kernel
	target   *target.Target
	simplify func(*ir.Kernel)
	named    ir.Bodies

	outlining *outlining // nil if every call is inlined
	own       *ir.Func   // what a routine is made of

	err   error      // that a pass has ended with
	k     *ir.Kernel // serves every launch
	quick *quick     // nil unless there is a second body, and it has yet to be joined

	unbundled *opt.Obstacle // for Explain, like the rest
	eachItem  []*ir.Pos     // the checks that a bundle makes for each of its items
	strided   []opt.Stride
	fetching  []*ir.Pos // the loops that load a trip ahead
}

// run verifies the kernel after each pass if someone watches, and otherwise
// only as it comes in and as it goes out.
func (u *unit) run(passes []pass, watch Watcher) (*ir.Kernel, error) {
	if err := u.link(); err != nil {
		return nil, err
	}
	if u.target.Calls && !hasTiles(u.stored) {
		u.outline()
	}
	for i, p := range passes {
		if p.run(u); u.err != nil {
			return nil, u.err
		}
		if watch == nil && i > 0 && i < len(passes)-1 {
			continue
		}
		k := u.k
		if u.quick != nil {
			k = u.quick.join(k.Clone(), u.quick.Clone())
		}
		err := ir.Verify(k, p.form)
		for _, r := range ir.Routines(k.Body) {
			err = cmp.Or(err, ir.Verify(r, ir.Concrete))
		}
		if err != nil {
			return nil, errs.Errorf("the compiler's pass %q has left wrong code; run go generate, and report this if it stays: %w", p.name, err)
		}
		if watch != nil {
			if err := watch(p.name, p.form, k); err != nil {
				return nil, err
			}
		}
	}
	return u.k, nil
}

// link finds the bodies of the named operations.
func (u *unit) link() (err error) {
	named := u.target.Named
	if u.stored.Fast && u.target.Approximates {
		u.stored, named = lower.Approximate(u.stored), lower.Approximations(named)
	}
	if u.named, err = library.Bodies(u.stored.Body, named); err != nil {
		return err
	}
	// The library's bodies may have grown since gantry gen counted them.
	if ir.InlinedSize(u.stored.Body, u.named) > 2*MaxSize {
		return ErrTooLarge
	}
	return nil
}

// ErrTooLarge says that a kernel is over MaxSize.
var ErrTooLarge = errs.Errorf("the kernel has over %d instructions, with each call counted as the code that it runs; call from a loop", MaxSize)
