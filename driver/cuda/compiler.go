package cuda

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/cache"
	"github.com/gantry-go/gantry/internal/csource"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

const nvrtcSetting = "GANTRY_NVRTC_LIBRARY"

// A compiler turns CUDA C++ into code. It loads NVRTC, which is large, only
// when there is some to compile.
type compiler struct {
	env    driver.Env
	driver release

	once  sync.Once // sets the fields below
	nvrtc *nvrtc
	cache *cache.Cache
	err   error
}

func newCompiler(env driver.Env, driver release) *compiler {
	return &compiler{env: env, driver: driver}
}

func (c *compiler) start() {
	var err error
	if c.cache, err = cache.Open(c.env.Lookup); err != nil {
		c.env.Logger.Warn("gantry: compiled code is not cached", "driver", name, "error", err)
	}
	if path := native.Location(c.env, nvrtcSetting); path != "" {
		if c.nvrtc, err = openNVRTC(path); err != nil {
			c.err = errs.Errorf("%w: CUDA C++ needs NVRTC: %s: %w", errors.ErrUnsupported, nvrtcSetting, err)
		}
		return
	}
	for _, path := range nvrtcNames(c.env, c.driver) {
		if c.nvrtc, err = openNVRTC(path); err == nil {
			c.err = nil
			return
		}
		if c.err == nil {
			c.err = errs.Errorf("%w: CUDA C++ needs NVRTC: %w; install the CUDA toolkit, name the library in %s, or add PTX to the program",
				errors.ErrUnsupported, err, nvrtcSetting)
		}
	}
}

func (c *compiler) close() error {
	if c.nvrtc == nil {
		return nil
	}
	return c.nvrtc.close()
}

// A cache entry is the kernels as a value, then the code.
const entryFormat = "cuda 3"

// build compiles source for a device and has the result loaded. Cached code
// that is rejected is compiled again.
func (c *compiler) build(source *devimage.Image, capability int, load func(*devimage.Image) error) error {
	if c.once.Do(c.start); c.err != nil {
		return c.err
	}
	if err := csource.Check(source.Data); err != nil {
		return &driver.BuildError{Image: source.String(), Err: err}
	}
	if strings.ContainsRune(strings.Join(source.Options, ""), 0) {
		return &driver.BuildError{Image: source.String(), Err: errors.New("an option holds a NUL byte")}
	}
	options, err := c.options(source, capability)
	if err != nil {
		return err
	}
	text := csource.Trim(source.Data)
	key, keyed := c.cache.KeyOf(cache.Build{
		Library: c.nvrtc.CompileProgram.Addr.File(), Source: text, Options: options,
		Compiler: []string{entryFormat, c.driver.String(), c.nvrtc.version.String()},
	})
	store := c.cache
	if !keyed {
		store = nil
	}
	if entry, ok := store.Get(key); ok {
		if code, err := readEntry(entry); err == nil {
			err = load(code)
			if _, rejected := errors.AsType[*driver.BuildError](err); !rejected {
				return err
			}
		}
	}

	code, log, err := c.compile(text, options)
	if err != nil {
		return &driver.BuildError{Image: source.String(), Log: log, Err: err}
	}
	if log != "" {
		c.env.Logger.Debug("gantry: NVRTC has warnings", "driver", name, "log", log)
	}
	if err := store.PutValue(key, code.Kernels, code.Data); err != nil {
		c.env.Logger.Debug("gantry: compiled code is not cached", "driver", name, "error", err)
	}
	return load(code)
}

// compile returns code whose kernels are described by their types in the source.
func (c *compiler) compile(source []byte, options []string) (code *devimage.Image, log string, err error) {
	data, log, err := c.nvrtc.compile(source, options)
	if err == nil {
		code, err = parseCompiled(data)
	}
	if err == nil {
		err = c.nvrtc.describe(code.Kernels, source, options)
	}
	return code, log, err
}

func parseCompiled(data []byte) (*devimage.Image, error) {
	images, err := devimage.Parse(data)
	if err != nil {
		return nil, errs.Errorf("NVRTC made no code that can be loaded: %w", err)
	}
	return &images[0], nil
}

func readEntry(entry []byte) (*devimage.Image, error) {
	var kernels []devimage.Kernel
	data, err := cache.Decode(entry, &kernels)
	if err != nil {
		return nil, err
	}
	code, err := parseCompiled(data)
	if err != nil {
		return nil, err
	}
	code.Kernels = kernels
	return code, nil
}

// options adds the architecture, unless the image names one, and the toolkit's
// headers, after the image's own.
func (c *compiler) options(source *devimage.Image, capability int) ([]string, error) {
	options := slim.Clone(source.Options)
	if !hasOption(options, "-arch", "--gpu-architecture") {
		arch, err := c.nvrtc.arch(capability)
		if err != nil {
			return nil, err
		}
		options = append(options, arch)
	}
	if headers := headersBeside(c.nvrtc.path); headers != "" {
		options = append(options, "--include-path="+headers)
	}
	return options, nil
}

func hasOption(options []string, prefixes ...string) bool {
	return slices.ContainsFunc(options, func(option string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(strings.TrimSpace(option), p) })
	})
}
