//go:build linux && amd64

package offload

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/cuda"
	"github.com/gantry-go/gantry/driver/hip"
	"github.com/gantry-go/gantry/internal/privilege"
	"github.com/gantry-go/gantry/libomptarget/internal/x86"
)

// A family is a driver, and what OpenMP needs to know about its devices.
type family struct {
	driver  driver.Driver
	formats []devimage.Format // the images that make it start

	constructor, destructor string // kernels; only GPUs have them, and a device runtime
	listsObjects            bool   // the host must gather the functions that those kernels call
	needsHeap               bool   // the host must provide the memory of malloc
	clockRate               uint64 // ticks in a second of the clock that omp_get_wtime reads

	holdEnd func(*Process) // if it is not nil, it comes before the driver starts, and tries to put off its end

	runtimeID, vendorID     int // as OpenMP's additional definitions number them
	runtimeName, vendorName string
}

// families are in the order of their devices' numbers.
var families = []*family{
	{
		driver: cuda.New(), formats: []devimage.Format{devimage.FormatCubin, devimage.FormatPTX, devimage.FormatFatbin},
		constructor: "nvptx$device$init", destructor: "nvptx$device$fini", listsObjects: true, clockRate: 1e9, holdEnd: (*Process).holdCUDA,
		runtimeID: 1, runtimeName: "cuda", vendorID: 11, vendorName: "nvidia",
	},
	{
		driver: hip.New(), formats: []devimage.Format{devimage.FormatAMDGPU},
		constructor: "amdgcn.device.init", destructor: "amdgcn.device.fini", needsHeap: true, clockRate: 1e8,
		runtimeID: 5, runtimeName: "hip", vendorID: 1, vendorName: "amd",
	},
	{driver: x86.New(), formats: []devimage.Format{x86.Format}, vendorName: "unknown"},
}

func (f *family) isGPU() bool { return f.constructor != "" }

func (f *family) serves(lib *library) bool {
	return slices.ContainsFunc(lib.images, func(img devimage.Image) bool { return slices.Contains(f.formats, img.Format) })
}

// A listing is the devices of one driver, or why it has none.
type listing struct {
	devices []gantry.DeviceInfo
	err     error
	lasts   bool // at exit, the driver ends after the program's destructors
}

// listingOf starts a driver, and no other. It does so in a runtime of its own, which
// has no context or layer, and so need not be closed.
func (p *Process) listingOf(f *family) *listing {
	name := f.driver.Name()
	if p.listings[name] != nil {
		return p.listings[name]
	}
	l := new(listing)
	if f.holdEnd != nil {
		f.holdEnd(p)
	}
	rt, err := gantry.Open(gantry.WithDrivers(f.driver), gantry.WithEnv(listingSetting))
	if err == nil {
		l.devices, err = rt.Devices()
	}
	l.lasts = f.holdEnd != nil && p.holdsHandlers.Call() != 0
	if err == nil && len(l.devices) == 0 {
		err = cmp.Or(rt.Drivers()[0].Err, gantry.ErrNoDevice)
	}
	if err != nil {
		l.err = fmt.Errorf("driver %s: %w", name, err)
	}
	p.listings[name] = l
	return l
}

func listingSetting(name string) (string, bool) {
	if name == "GANTRY_LAYERS" || privilege.Raised() || privilege.Switched() {
		return "", false
	}
	return os.LookupEnv(name)
}

// survey numbers the devices that some library has an image for.
func (p *Process) survey() error {
	if p.surveying {
		return nil // a constructor that a starting driver has run makes do with the devices so far
	}
	p.surveying = true
	defer func() { p.surveying = false }()
	for changes := p.changes.Load(); p.surveyed.Load() != changes; changes = p.changes.Load() {
		devices, idleGPU := slices.Clone(*p.devices.Load()), false
		for _, f := range families {
			if !slices.ContainsFunc(p.libraries, f.serves) {
				continue
			}
			for _, info := range p.listingOf(f).devices {
				switch {
				case slices.ContainsFunc(devices, func(d *device) bool { return d.info.Selector == info.Selector }):
				case slices.ContainsFunc(p.libraries, func(lib *library) bool { return lib.fits(&info) == nil }):
					devices = append(devices, newDevice(p, f, len(devices), info))
				default:
					idleGPU = true
				}
			}
		}
		p.devices.Store(&devices)
		p.surveyed.Store(changes)
		unusable := slices.ContainsFunc(p.libraries, func(lib *library) bool { return lib.isUnusable() })
		if len(devices) == 0 && !p.mandatory && (idleGPU || unusable || p.tells(infoDevices)) {
			p.warn("regions run on the host: %v", p.whyNone())
		}
	}
	return nil
}

// whyNone explains that no image fits any device.
func (p *Process) whyNone() error {
	var reasons []error
	add := func(err error) {
		if err != nil && !slices.ContainsFunc(reasons, func(other error) bool { return other.Error() == err.Error() }) {
			reasons = append(reasons, err)
		}
	}
	for _, lib := range p.libraries {
		if lib.isUnusable() {
			add(cmp.Or(lib.damage, fmt.Errorf("the program has %s, which no driver loads; build it with --offload-arch, and without -fopenmp-target-jit", lib.imageNames())))
		}
		for _, f := range families {
			l := p.listings[f.driver.Name()]
			if l == nil || !f.serves(lib) {
				continue
			}
			if l.err != nil {
				add(fmt.Errorf("the program has %s: %w", lib.imageNames(), l.err))
			}
			for _, info := range l.devices {
				add(lib.fits(&info))
			}
		}
	}
	return cmp.Or(errors.Join(reasons...), errors.New("the program has no device image"))
}

// open makes the runtime that the devices work in.
func (p *Process) open() (err error) {
	if p.rt != nil {
		return nil
	}
	var drivers []driver.Driver
	for _, f := range families {
		drivers = append(drivers, unloadsAtOnce{f.driver})
	}
	p.rt, err = gantry.Open(gantry.WithDrivers(drivers...))
	return err
}

// unloadsAtOnce keeps a driver from unloading in the background, where it might still
// be at work when the program, after its last dlclose, exits.
type unloadsAtOnce struct{ driver.Driver }

func (u unloadsAtOnce) Start(env driver.Env) (*driver.Instance, error) {
	in, err := u.Driver.Start(env)
	if err != nil {
		return nil, err
	}
	open := in.Open
	in.Open = func(index int) (*driver.Device, error) {
		table, err := open(index)
		if err == nil {
			table.QuickUnload = true
		}
		return table, err
	}
	return in, nil
}
