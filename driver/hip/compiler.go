package hip

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/amdgpu"
	"github.com/gantry-go/gantry/internal/cache"
	"github.com/gantry-go/gantry/internal/csource"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// A compiler turns source into code objects. It loads each library only when there
// is source for it.
type compiler struct {
	env     driver.Env
	version release
	cache   func() *cache.Cache
	comgr   func() (*comgr, error)
	hiprtc  func() (*hiprtc, error)

	mu   sync.Mutex // guards libs
	libs []*dl.Library
}

// newCompiler takes the file of libamdhip64, beside which the others usually lie.
func newCompiler(env driver.Env, version release, hip string) *compiler {
	c := &compiler{env: env, version: version}
	c.cache = sync.OnceValue(func() *cache.Cache {
		store, err := cache.Open(env.Lookup)
		if err != nil {
			env.Logger.Warn("gantry: compiled code is not cached", "driver", name, "error", err)
		}
		return store
	})
	c.comgr = lazily(c, "Go kernels and source need comgr", searchComgr(hip, version), startComgr)
	c.hiprtc = lazily(c, "HIP C++ needs hiprtc", searchHiprtc(env, hip, version), startHiprtc)
	return c
}

//go:noinline
func lazily[P any](c *compiler, need string, s native.Search, start func(*dl.Library) (P, error)) func() (P, error) {
	return sync.OnceValues(func() (none P, err error) {
		lib, found, err := s.Open(c.env)
		if err != nil {
			return none, errs.Errorf("%w: %s: %w", errors.ErrUnsupported, need, err)
		}
		c.mu.Lock()
		c.libs = append(c.libs, lib)
		c.mu.Unlock()
		started, err := start(lib)
		if err != nil {
			return none, errs.Errorf("%w: %s: %s: %w", errors.ErrUnsupported, need, found.Name, err)
		}
		return started, nil
	})
}

func (c *compiler) close() (err error) {
	for _, lib := range c.libs {
		err = errs.Join(err, lib.Close(false))
	}
	return err
}

// A tool is comgr or hiprtc. Its options name no architecture.
type tool interface {
	file() string
	compile(source []byte, target amdgpu.Target, options []string) (code []byte, log string, err error)
}

// toolFor first makes sure that AMD's LLVM knows the target: it crashes on others.
func (c *compiler) toolFor(format devimage.Format, target amdgpu.Target) (tool, error) {
	comgr, err := c.comgr()
	switch {
	case err != nil:
		return nil, err
	case !comgr.knows(target):
		return nil, errs.Errorf("%w: comgr %s does not compile for %s; install a newer ROCm, or add a code object to the program",
			errors.ErrUnsupported, comgr.version, target)
	case format == devimage.FormatHIPC:
		return c.hiprtc()
	}
	return comgr, nil
}

// A cache entry is a code object.
const entryFormat = "hip 1"

// build compiles source for a device and has the result loaded. Cached code that
// is rejected is compiled again.
func (c *compiler) build(img *devimage.Image, target amdgpu.Target, load func(code []byte) error) error {
	tool, err := c.toolFor(img.Format, target)
	if err != nil {
		return err
	}
	source, options, err := prepare(img, target)
	if err != nil {
		return &driver.BuildError{Image: img.String(), Err: err}
	}
	store := c.cache()
	key, keyed := store.KeyOf(cache.Build{
		Library: tool.file(), Source: source, Options: options,
		Compiler: []string{entryFormat, string(img.Format), fmt.Sprint(int(c.version)), target.String()},
	})
	if !keyed {
		store = nil
	}
	if code, ok := store.Get(key); ok {
		err := load(code)
		if _, rejected := errors.AsType[*driver.BuildError](err); !rejected {
			return err
		}
	}

	code, log, err := tool.compile(source, target, options)
	if err == nil && len(code) == 0 {
		err = errors.New("the compiler made no code object; leave out options such as -fgpu-rdc")
	}
	if err != nil {
		return &driver.BuildError{Image: img.String(), Log: log, Err: err}
	}
	if err := store.Put(key, code); err != nil {
		c.env.Logger.Debug("gantry: compiled code is not cached", "driver", name, "error", err)
	}
	return load(code)
}

// prepare returns an image's text, and its options one to a string.
func prepare(img *devimage.Image, device amdgpu.Target) (source []byte, options []string, err error) {
	if err := csource.Check(img.Data); err != nil {
		return nil, nil, err
	}
	source, options = csource.Trim(img.Data), img.Options
	// Source with an architecture is a Go kernel that was lowered for this driver.
	if img.Format == devimage.FormatOpenCLC && img.Arch == "" && img.Needs.Has(devimage.SubGroups) {
		source, options = amdgpu.WithSubGroups(source, options)
	}
	split, err := csource.Split(options)
	if err == nil {
		split, err = csource.Regular(split)
	}
	options = nil
	for _, o := range split {
		keep, refusal := screen(o.Flag+o.Value, device)
		if err = cmp.Or(err, refusal); keep {
			options = append(options, o.Flag+o.Value)
		}
	}
	return source, options, err
}

// machineOptions are the ones for AMD's GPUs. LLVM exits on some others, such as -mcmodel.
var machineOptions = strings.Fields("mwavefrontsize64 mcumode mtgsplit munsafe-fp-atomics mamdgpu-ieee mcode-object-version mprintf-kind")

// screen keeps from AMD's compilers the options that can end the process. They run
// inside it, and crash or exit on an architecture that they do not know, and on any
// mistake in an option for LLVM itself, to which there are many ways.
func screen(option string, device amdgpu.Target) (keep bool, err error) {
	flag, value, _ := strings.Cut(strings.TrimLeft(option, "-"), "=")
	starts := func(prefixes string) bool {
		return slices.ContainsFunc(strings.Fields(prefixes), func(p string) bool { return strings.HasPrefix(flag, p) })
	}
	switch {
	case option[0] != '-': // the value of the one before
		return true, nil
	case starts("offload-arch gpu-architecture cuda-gpu-arch amdgpu-target mcpu march"):
		if target, ok := amdgpu.Parse(value); !ok || !target.RunsOn(device) {
			return false, errs.Errorf("the option %s is not for this device, which is %s; leave it out", option, device)
		}
		return false, nil
	case starts("D U I include isystem imacros O g w W std cl- f") && !starts("Wl, Wp, Wa,"):
		return true, nil
	case slim.Contains(machineOptions, strings.Replace(flag, "mno-", "m", 1)):
		return true, nil
	}
	return false, errs.Errorf("the option %s could make AMD's compiler end the process; compile with hipcc or clang, and load the code object", option)
}
