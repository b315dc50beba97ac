package gantry

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// Devices starts every driver and lists the devices, best first: discrete GPUs,
// integrated GPUs, other accelerators, and then CPUs, of which the host device
// is the last. A GPU that two drivers see is listed twice, in the order of
// the drivers' ranks: CUDA, OpenCL, Level Zero. Obsolete devices follow them all,
// and then come the devices of each [driver.OnRequest], in the same order.
// A driver that failed is no error here: Drivers gives its reason.
func (rt *Runtime) Devices() ([]DeviceInfo, error) {
	if err := rt.enter(); err != nil {
		return nil, opError("list devices", nil, err)
	}
	defer rt.calls.Leave()
	var infos []DeviceInfo
	for _, c := range rt.candidates(rt.slots...) {
		infos = append(infos, cloneInfo(*c.info()))
	}
	return infos, nil
}

// Device opens a handle on the best device that matches a selector:
// "driver", "driver:index", "driver:gpu" or "driver:cpu", in any letter case.
//
// Two selectors choose by themselves, unless GANTRY_DEVICE is set. The empty one
// opens the first that Devices lists, but never that of a [driver.OnRequest].
// "best" opens the fastest for Go kernels: it considers every driver, and puts
// the host, which runs no foreign kernel, ahead of other drivers for the CPU.
//
// Each call gives a handle of its own. The handles on one device share a
// context, so that their buffers, streams and events work together.
func (rt *Runtime) Device(selector string) (*Device, error) {
	if err := rt.enter(); err != nil {
		return nil, opError("open device", nil, err)
	}
	defer rt.calls.Leave()

	op := "open device"
	selector = strings.TrimSpace(selector)
	if set, _ := rt.env.Lookup("GANTRY_DEVICE"); strings.TrimSpace(set) != "" && (selector == "" || rt.meansBest(selector)) {
		selector = strings.TrimSpace(set)
		op += " " + strconv.Quote(selector) + " (from GANTRY_DEVICE)"
	} else if selector != "" {
		op += " " + strconv.Quote(selector)
	}
	found, err := rt.find(selector)
	if err != nil {
		return nil, opError(op, nil, err)
	}
	c, err := rt.shareContext(found)
	if err != nil {
		return nil, opError("open device "+found.info().Selector, nil, err)
	}
	return rt.newDevice(c), nil
}

// A candidate is one device of a started driver.
type candidate struct {
	slot  *driverSlot
	index int
}

func (c candidate) info() *DeviceInfo { return &c.slot.instance.Devices[c.index] }

// grade is 0 for the best kind of device.
//
//go:noinline
func (c candidate) grade() int {
	switch info := c.info(); {
	case info.Obsolete:
		return 4
	case info.Kind == driver.GPU && !info.Integrated:
		return 0
	case info.Kind == driver.GPU:
		return 1
	case info.Kind == driver.CPU:
		return 3
	}
	return 2
}

// listedBefore is the order of Devices.
func listedBefore(a, b candidate) int {
	return cmp.Or(lastIf(a.slot.onRequest(), b.slot.onRequest()), a.grade()-b.grade(), a.slot.instance.Rank-b.slot.instance.Rank)
}

// fasterForGo is the order of the selector "best".
func fasterForGo(a, b candidate) int {
	return cmp.Or(a.grade()-b.grade(), lastIf(a.slot.name != "host", b.slot.name != "host"), listedBefore(a, b))
}

// lastIf orders false before true.
func lastIf(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// candidates starts the drivers and returns their devices, as Devices lists them.
func (rt *Runtime) candidates(slots ...*driverSlot) []candidate {
	var all []candidate
	for _, slot := range slots {
		if rt.start(slot) == nil {
			for i := range slot.instance.Devices {
				all = append(all, candidate{slot, i})
			}
		}
	}
	sort.SliceStable(all, func(i, j int) bool { return listedBefore(all[i], all[j]) < 0 })
	return all
}

// meansBest lets a driver that is named "best" keep its name.
func (rt *Runtime) meansBest(selector string) bool {
	return strings.EqualFold(selector, "best") && rt.slotNamed(selector) == nil
}

func (rt *Runtime) find(selector string) (candidate, error) {
	switch {
	case selector == "":
		return rt.findDefault()
	case rt.meansBest(selector):
		return rt.findBest()
	}
	name, which, qualified := strings.Cut(strings.ToLower(selector), ":")
	slot := rt.slotNamed(name)
	if slot == nil {
		return candidate{}, rt.errNoDevice(errs.Errorf("a selector is driver[:index|gpu|cpu] or best, and the drivers are %s", rt.driverNames()))
	}
	for _, c := range rt.candidates(slot) {
		if !qualified || which == strconv.Itoa(c.index) || which == string(c.info().Kind) {
			return c, nil
		}
	}
	return candidate{}, rt.errNoDevice(rt.whyNone(slot))
}

// findDefault starts no more drivers than it must: nothing beats a discrete GPU
// under its native driver.
func (rt *Runtime) findDefault() (candidate, error) {
	slots := slim.DeleteFunc(slim.Clone(rt.slots), (*driverSlot).onRequest)
	for _, slot := range slots {
		if own := rt.candidates(slot); len(own) > 0 && own[0].grade() == 0 && slot.instance.Rank <= 0 {
			return own[0], nil
		}
	}
	if all := rt.candidates(slots...); len(all) > 0 {
		return all[0], nil
	}
	if len(slots) == 0 && len(rt.slots) > 0 {
		return candidate{}, errs.Errorf(`%w: the empty selector starts none of the runtime's drivers (%s); name one, or use "best"`, ErrNoDevice, rt.driverNames())
	}
	return candidate{}, rt.errNoneIn(slots)
}

// findBest starts the drivers on request only where no other has a discrete GPU.
func (rt *Runtime) findBest() (candidate, error) {
	if c, err := rt.findDefault(); err == nil && c.grade() == 0 {
		return c, nil
	}
	if all := rt.candidates(rt.slots...); len(all) > 0 {
		return slices.MinFunc(all, fasterForGo), nil
	}
	return candidate{}, rt.errNoneIn(rt.slots)
}

// errNoneIn explains why none of the drivers has a device.
func (rt *Runtime) errNoneIn(slots []*driverSlot) error {
	if len(slots) == 0 {
		return errs.Errorf("%w: the runtime has no drivers", ErrNoDevice)
	}
	err := ErrNoDevice
	for _, slot := range slots {
		err = errs.Errorf("%w; %w", err, rt.whyNone(slot))
	}
	return err
}

// whyNone explains why a driver lacks the device that was asked for.
func (rt *Runtime) whyNone(slot *driverSlot) error {
	if err := rt.start(slot); err != nil {
		return errs.Errorf("driver %s did not start: %w", slot.name, err)
	}
	if len(slot.instance.Devices) > 0 {
		return errs.Errorf("driver %s has none with that index or kind", slot.name)
	}
	err := errs.Errorf("driver %s found no device", slot.name)
	for _, lib := range slot.instance.Libraries {
		if lib.Err != nil {
			err = errs.Errorf("%w (%s: %w)", err, cmp.Or(lib.Name, lib.Source), lib.Err)
		}
	}
	return err
}

func (rt *Runtime) errNoDevice(why error) error {
	var devices []string
	for _, c := range rt.candidates(rt.slots...) {
		devices = append(devices, fmt.Sprintf("%s (%s)", c.info().Selector, c.info().Name))
	}
	return errs.Errorf("%w: %w; the devices are: %s", ErrNoDevice, why, listOrNone(devices))
}
