package gantry

import (
	"context"
	"errors"
	"slices"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/compiler/jit"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/reentry"
	"github.com/gantry-go/gantry/internal/timeline"
)

// Load loads the program now, instead of at its first launch, and registers it.
// A [*BuildError] carries the compiler's log. If ctx ends first, the loading
// goes on. With a ctx that cannot end, such as context.Background, all of it
// happens on the calling goroutine, as a caller inside dlopen needs.
func (d *Device) Load(ctx context.Context, p *Program) error {
	return d.call("load program", func() error {
		if err := usable(ctx); err != nil {
			return err
		}
		if p == nil {
			return errNil("program")
		}
		if ctx.Done() == nil || reentry.InStep() {
			// In a step, another goroutine could not tell that it waits for this one.
			return reentry.Contain(func() error { return d.ctx.load(p) })
		}
		// A call of its own, which may outlast this one.
		if err := d.enter(); err != nil {
			return err
		}
		var result error
		done := make(chan struct{})
		go func() {
			defer close(done)
			defer d.calls.Leave()
			result = reentry.Contain(func() error { return d.ctx.load(p) })
		}()
		if err := timeline.Await(ctx, done); err != nil {
			return err
		}
		return result
	})
}

// load loads the best image of a program, and any other that declares a kernel
// which the better ones lack.
func (c *deviceContext) load(p *Program) error {
	if p.imported != nil {
		err := c.acquireImported(p.imported)
		if err == nil {
			p.imported.Release()
		}
		return err
	}
	order, err := c.rank(p, func(string) bool { return true })
	if err != nil {
		return err
	}
	have, loaded := map[string]bool{}, false
	adds := func(code code) bool {
		return !loaded || slices.ContainsFunc(code.declared(p), func(k devimage.Kernel) bool { return !have[k.Name] })
	}
	rejections := map[code]error{}
	for _, code := range order {
		if !adds(code) {
			continue
		}
		m, err := c.acquireCode(p, code)
		if err == nil && code.Format == devimage.FormatPTX {
			// CUDA loads a function only when it is asked for, and that may wait for the device.
			_, err = c.findKernel(Kernel{program: p, name: code.Kernel}, m)
		}
		switch {
		case err == nil:
			for _, name := range m.kernels {
				have[name] = true
			}
			loaded = true
			m.Release()
		case rejected(err):
			rejections[code] = err
		default:
			return err
		}
	}
	// A rejection counts only if no other image made up for it, and a kernel for
	// other devices only if there is none for this one.
	var failures []error
	for _, code := range order {
		if err := rejections[code]; adds(code) && (!loaded || !errors.Is(err, ErrNoImage)) {
			failures = append(failures, err)
		}
	}
	return joinDistinct(failures)
}

// A code is what one module is loaded from: an image of a program, or a variant
// of one kernel of an image of FormatIR.
type code struct {
	image int
	jit.Variant
}

func (c code) isLowered() bool { return c.Format != "" }

func (c code) declared(p *Program) []devimage.Kernel {
	if c.isLowered() {
		return []devimage.Kernel{{Name: c.Kernel}}
	}
	return p.images[c.image].Kernels
}

// rank registers a program, and returns its code that fits the device and may
// have a wanted kernel, best first.
func (c *deviceContext) rank(p *Program, wanted func(kernel string) bool) ([]code, error) {
	c.rt.programs.add(p)
	var images []devimage.Image
	var codes []code
	isWanted, choices := func(k devimage.Kernel) bool { return wanted(k.Name) }, jit.Choices(c.info.Target)
	for i, img := range p.images {
		switch {
		case len(img.Kernels) > 0 && !slices.ContainsFunc(img.Kernels, isWanted):
		case img.Format != devimage.FormatIR || img.Err != nil || len(choices) == 0:
			images, codes = append(images, img), append(codes, code{image: i})
		default:
			for _, k := range img.Kernels {
				for j := 0; j < len(choices) && isWanted(k); j++ {
					images, codes = append(images, choices[j]), append(codes, code{i, jit.Variant{Kernel: k.Name, Format: choices[j].Format}})
				}
			}
		}
	}
	if len(images) == 0 && len(p.images) > 0 {
		return nil, nil
	}
	order, err := c.info.Rank(images)
	best := make([]code, len(order))
	for i, at := range order {
		best[i] = codes[at]
	}
	return best, err
}

// imageOf returns the image that a driver gets for some code.
func (c *deviceContext) imageOf(p *Program, code code) (*devimage.Image, jit.Duties, error) {
	if !code.isLowered() {
		return &p.images[code.image], jit.Duties{}, nil
	}
	target := c.info.Target
	if c.info.Kind == driver.GPU {
		target.Traits |= uint32(goabi.IsGPU)
	}
	img, duties, err := c.rt.compiler.Lower(&p.images[code.image], code.Variant, target)
	if err != nil {
		return nil, duties, err
	}
	// Only now is it known what the kernel needs.
	if bytes := img.Kernels[0].SharedMemory; bytes > orUnlimited(c.info.LocalMemory) {
		return nil, duties, jit.TooMuchShared(int64(bytes), int64(c.info.LocalMemory))
	}
	_, err = c.info.Rank([]devimage.Image{img})
	return &img, duties, err
}

func joinDistinct(failures []error) error {
	seen := map[string]bool{}
	return errs.Join(slices.DeleteFunc(failures, func(err error) bool {
		if err == nil || seen[err.Error()] {
			return true
		}
		seen[err.Error()] = true
		return false
	})...)
}

// rejected reports whether a load failed because of the image itself.
func rejected(err error) bool {
	_, build := errors.AsType[*BuildError](err)
	return (build || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, ErrNoImage)) &&
		!errors.Is(err, ErrOutOfMemory) && !errors.Is(err, ErrDeviceLost)
}
