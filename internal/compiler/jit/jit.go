// Package jit is how the runtime gets a device's code for a kernel that gantry gen
// has stored: from the cache, or else from the compiler. It refuses a kernel that
// is no longer what the program's Go says.
package jit

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/cache"
	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/compiler/lower"
	"github.com/gantry-go/gantry/internal/compiler/marks"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
)

// A Compiler serves one runtime, from any goroutine.
type Compiler struct {
	log     *slog.Logger
	cache   func() (*cache.Cache, string) // with what tells this compiler from others
	sources func() *marks.Tree            // nil in a deployed program
}

// New returns a compiler with the runtime's settings. It touches no file yet.
func New(lookup func(string) (string, bool), log *slog.Logger) *Compiler {
	return &Compiler{
		log: log,
		cache: sync.OnceValues(func() (*cache.Cache, string) {
			c, _ := cache.Open(lookup) // the drivers report a wrong setting
			if self := identity(); self != "" {
				return c, self
			}
			return nil, ""
		}),
		sources: sourcesOf(lookup),
	}
}

// Cache returns the cache, which may be nil, and what tells this compiler from others.
func (c *Compiler) Cache() (*cache.Cache, string) { return c.cache() }

// Choices returns an image with no code, for ranking, of each format that a stored
// kernel can be lowered to for a device.
func Choices(device devimage.Target) (all []devimage.Image) {
	for _, format := range device.Formats {
		if t := compiler.TargetFor(format, device); t != nil {
			all = append(all, devimage.Image{Format: format, Arch: t.Arch, Version: t.Version, ABI: goabi.Version})
		}
	}
	return all
}

// A Variant is one way to lower one kernel.
type Variant struct {
	Kernel string
	Format devimage.Format // of one of the device's Choices
	Shape
}

// A Shape is what one launch may need of a kernel's code.
type Shape struct {
	Folded bool                   // its grid is too large for the device
	Shared [lower.MaxSized]uint16 // the sizes of its shared slices, in units of sharedUnit
}

// Duties are what each launch of some code has to see to. Either may be nil.
type Duties struct {
	Tables Tables
	Sizer  *Sizer
}

// Lower returns one kernel of an image of FormatIR. The kernel may still need what
// the device lacks.
func (c *Compiler) Lower(img *devimage.Image, v Variant, device devimage.Target) (code devimage.Image, duties Duties, err error) {
	k, content, err := c.open(img, v.Kernel)
	if err != nil {
		return code, duties, err
	}
	if duties.Tables, err = tablesOf(k, img.Tables); err != nil {
		return code, duties, err
	}
	if duties.Sizer, err = sizerOf(k.Kernel); err != nil {
		return code, duties, unusable(err)
	}

	t := compiler.TargetFor(v.Format, device)
	t.Folds = v.Folded
	for _, units := range v.Shared {
		t.Shared = append(t.Shared, max(1, int(units))*sharedUnit)
	}
	store, self := c.cache()
	key := cache.NewKey("lowered kernel 3", self, content, fmt.Sprint(v, device.Features, device.Traits, t.Warpgroups, t.Room), t.Arch, t.Version.String())
	if entry, ok := store.Get(key); ok {
		if _, err := cache.Decode(entry, &code); err == nil {
			return code, duties, nil
		}
	}
	if code, err = emit(k.Kernel, t); err != nil {
		return code, duties, unusable(err)
	}
	if err := store.PutValue(key, code, nil); err != nil {
		c.log.Debug("gantry: a lowered kernel is not cached", "kernel", v.Kernel, "error", err)
	}
	return code, duties, nil
}

// Check returns an error if a kernel of an image of FormatIR is damaged or stale.
func (c *Compiler) Check(img *devimage.Image, kernel string) error {
	_, _, err := c.open(img, kernel)
	return err
}

func (c *Compiler) open(img *devimage.Image, kernel string) (k stored.Kernel, content string, err error) {
	if k, content, err = read(img, kernel); err != nil {
		return k, content, unusable(err)
	}
	if i := slices.IndexFunc(img.Funcs, func(f devimage.GoKernel) bool { return f.Name == kernel }); i >= 0 {
		err = sameLayouts(k, img.Funcs[i])
	}
	return k, content, cmp.Or(err, sameConstants(k, img.Constants), c.sameSources(k, img.Source))
}

func read(img *devimage.Image, kernel string) (k stored.Kernel, content string, err error) {
	file, err := stored.Open(string(img.Data))
	if err != nil {
		return k, "", err
	}
	return file.Kernel(kernel)
}

func unusable(err error) error { return errs.Errorf("the kernels that gantry gen wrote: %w", err) }

func emit(k *ir.Kernel, t *target.Target) (devimage.Image, error) {
	k, err := compiler.Lower(k, t, nil)
	if err != nil {
		return devimage.Image{}, err
	}
	img := t.Emit([]*ir.Kernel{k})
	if t.Folds {
		img.ABI = goabi.Folded
	}
	return img, nil
}
