// Package vulkan is the driver for any GPU with Vulkan 1.2. It needs only Vulkan's
// loader, which comes with the GPU's own driver, or on macOS with MoltenVK or
// KosmicKrisp.
//
// It runs Go kernels and compute shaders. The setting GANTRY_VULKAN_LIBRARY names
// the loader, which is otherwise searched for. The empty selector never starts
// this driver: use "vulkan" or "best".
package vulkan

import (
	"errors"
	"log/slog"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/vk"
	"github.com/gantry-go/gantry/internal/cache"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/handle"
	"github.com/gantry-go/gantry/internal/slim"
)

const (
	name = "vulkan"

	// rank puts lavapipe after the host.
	rank = 101

	apiVersion = 1<<22 | 2<<12
)

// New returns the Vulkan driver. It loads nothing until a runtime starts it.
func New() driver.Driver { return factory{} }

type factory struct{}

func (factory) Name() string { return name }
func (factory) OnRequest()   {}

// An instance is the state of the driver in one runtime. Its objects are in
// shared tables because events and buffers cross between devices.
type instance struct {
	lib   *dl.Library
	own   *api
	gpus  []*gpu
	cache *cache.Cache
	log   *slog.Logger

	streams  handle.Table[driver.Stream, *stream]
	events   handle.Table[driver.Event, *event]
	buffers  handle.Table[driver.Buffer, *buffer]
	stagings handle.Table[driver.Staging, *buffer]
	modules  handle.Table[driver.Module, *module]
	kernels  handle.Table[driver.Kernel, *kernel]
	graphs   handle.Table[driver.Graph, *graph]
}

func (factory) Start(env driver.Env) (*driver.Instance, error) {
	_, started, err := start(env)
	return started, err
}

func start(env driver.Env) (*instance, *driver.Instance, error) {
	lib, found, err := search().Open(env)
	if err != nil {
		return nil, nil, err
	}
	in := &instance{lib: lib, log: env.Logger}
	if in.cache, err = cache.Open(env.Lookup); err != nil {
		env.Logger.Warn("gantry: Vulkan's pipelines are not cached", "error", err)
	}
	var skipped []error
	// The loader unloads the vendors' libraries with the instance, and those without a device when it lists the devices.
	if err = dl.Keeping(in.create); err == nil {
		err = dl.Keeping(func() (err error) {
			skipped, err = in.discover()
			return err
		})
	}
	if err != nil {
		return nil, nil, errs.Join(errs.Errorf("%s: %w", found.Name, err), in.stop())
	}

	started := &driver.Instance{Rank: rank, Libraries: []driver.Library{found}, Open: in.open, Import: in.importDevice, Stop: in.stop}
	for _, g := range in.gpus {
		started.Devices = append(started.Devices, g.info)
	}
	for _, why := range skipped {
		started.Libraries = append(started.Libraries, driver.Library{Name: found.Name, Source: found.Source, Err: why})
	}
	return in, started, nil
}

func (in *instance) create() error {
	global, missing := bind(in.lib, 0)
	if slim.Contains(missing, "vkEnumerateInstanceVersion") {
		return errors.New("it is no loader of Vulkan 1.1 or newer; update the GPU's driver")
	}
	offered, err := extensionNames(func(count *uint32, first *vk.ExtensionProperties) error {
		return global.vk.EnumerateInstanceExtensionProperties(nil, count, first)
	})
	if err != nil {
		return err
	}
	var version uint32
	if err := global.vk.EnumerateInstanceVersion(&version); err != nil || version < apiVersion {
		return errs.Join(err, errs.Errorf("the loader is for Vulkan %s, and 1.2 is needed; update the GPU's driver", versionText(version)))
	}
	info := vk.InstanceCreateInfo{PApplicationInfo: vk.ApplicationInfo{PEngineName: dl.CString("Gantry"), ApiVersion: apiVersion}.Typed()}
	if slim.Contains(offered, vk.KHRPortabilityEnumerationExtensionName) { // MoltenVK is listed only so
		info.Flags = vk.InstanceCreateEnumeratePortabilityBitKHR
		info.EnabledExtensionCount, info.PpEnabledExtensionNames = cStrings(vk.KHRPortabilityEnumerationExtensionName)
	}
	var h vk.Instance
	if err := global.vk.CreateInstance(info.Typed(), &h); err != nil {
		return errs.Errorf("%w; install the Vulkan driver of the GPU, such as Debian's mesa-vulkan-drivers", err)
	}
	in.own, missing = bind(in.lib, h)
	return lacking(missing)
}

// discover lists the devices, and says why it left any out.
func (in *instance) discover() (skipped []error, err error) {
	all, err := in.own.physicalDevices()
	for _, h := range all {
		if g, err := describe(in.own, h); err != nil {
			skipped = append(skipped, err)
		} else {
			in.gpus = append(in.gpus, g)
		}
	}
	return skipped, err
}

// stop leaves the loader mapped: it does not say that it can be unloaded.
func (in *instance) stop() error {
	if in.own != nil && in.own.vk.Raw.DestroyInstance.Present() {
		dl.Guard(func() { in.own.vk.DestroyInstance(in.own.native) })
	}
	return in.lib.Close(false)
}
