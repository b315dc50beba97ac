package gantry_test

import (
	"errors"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/host"
	"github.com/gantry-go/gantry/internal/testing/fakedriver"
)

// workstation returns drivers that list their devices worst first.
func workstation(t *testing.T) gantry.Option {
	integrated := fakedriver.Info("Integrated", driver.GPU)
	integrated.Integrated = true
	portable := fakedriver.New(t, fakedriver.Config{Name: "portable", Rank: 1, Devices: []driver.DeviceInfo{
		fakedriver.Info("Processor", driver.CPU), fakedriver.Info("Board", driver.Accelerator),
		integrated, fakedriver.Info("First", driver.GPU),
	}})
	return gantry.WithDrivers(host.New(), portable, fakedriver.New(t, fakedriver.Config{Name: "native", Devices: twoGPUs()}))
}

func selectors(t *testing.T, rt *gantry.Runtime) (list []string) {
	t.Helper()
	infos, err := rt.Devices()
	must(t, err)
	for _, info := range infos {
		list = append(list, info.Selector)
	}
	return list
}

func chosen(t *testing.T, rt *gantry.Runtime, selector string) string {
	t.Helper()
	return made[*gantry.Device](t)(rt.Device(selector)).Info().Selector
}

func TestDevicesAreListedBestFirst(t *testing.T) {
	rt := open(t, workstation(t))
	list := selectors(t, rt)
	same(t, list, []string{"native:0", "native:1", "portable:3", "portable:2", "portable:1", "portable:0", chosen(t, rt, "host")})
	for _, selector := range list {
		equal(t, "the device that a listed selector opens", chosen(t, rt, selector), selector)
	}
}

func TestSelectorsPickTheBestMatch(t *testing.T) {
	for selector, want := range map[string]string{
		"":             "native:0",
		"native":       "native:0",
		"NaTiVe:1":     "native:1",
		"portable":     "portable:3",
		"portable:GPU": "portable:3",
		"portable:cpu": "portable:0",
		"portable:2":   "portable:2",
	} {
		equal(t, "selector "+selector, chosen(t, open(t, workstation(t)), selector), want)
	}
}

// reserve is a driver on request that counts its starts.
type reserve struct {
	driver.Driver
	starts int
}

func (*reserve) OnRequest() {}

func (r *reserve) Start(env driver.Env) (*driver.Instance, error) {
	r.starts++
	return r.Driver.Start(env)
}

func TestBestIsTheFastestForGoAndTheEmptySelectorIgnoresDriversOnRequest(t *testing.T) {
	gpu, cpu := fakedriver.Info("GPU", driver.GPU), fakedriver.Info("CPU", driver.CPU)
	integrated, obsolete := gpu, gpu
	integrated.Integrated, obsolete.Obsolete = true, true
	for _, c := range []struct {
		usual, extra driver.DeviceInfo
		empty, best  string
		bestStarts   int
	}{
		{gpu, gpu, "usual:0", "usual:0", 0},
		{integrated, integrated, "usual:0", "usual:0", 1},
		{integrated, gpu, "usual:0", "extra:0", 1},
		{cpu, integrated, "usual:0", "extra:0", 1},
		{cpu, cpu, "usual:0", "host", 1},
		{obsolete, obsolete, "host", "host", 1},
	} {
		extra := &reserve{Driver: fakedriver.New(t, fakedriver.Config{Name: "extra", Devices: []driver.DeviceInfo{c.extra}})}
		usual := fakedriver.New(t, fakedriver.Config{Name: "usual", Rank: 1, Devices: []driver.DeviceInfo{c.usual}})
		rt := open(t, gantry.WithDrivers(extra, usual, host.New()))
		equal(t, "the empty selector", chosen(t, rt, ""), c.empty)
		equal(t, "starts for the empty selector", extra.starts, 0)
		equal(t, "best", chosen(t, rt, " Best "), c.best)
		equal(t, "starts for best", extra.starts, c.bestStarts)
		equal(t, "the last device", selectors(t, rt)[2], "extra:0")
		equal(t, "by name", chosen(t, rt, "extra"), "extra:0")
	}

	rt := open(t, gantry.WithDrivers(&reserve{Driver: fakedriver.New(t, fakedriver.Config{})}))
	is(t, errOf(rt.Device("")), gantry.ErrNoDevice, "fake", `"best"`)
	equal(t, "best, with no other driver", chosen(t, rt, "best"), "fake:0")
}

func TestBestObeysGantryDeviceAndYieldsToADriverOfThatName(t *testing.T) {
	equal(t, "with the variable", chosen(t, open(t, workstation(t), settings("GANTRY_DEVICE=portable:cpu")), "best"), "portable:0")

	cpu := []driver.DeviceInfo{fakedriver.Info("CPU", driver.CPU)}
	rt := open(t, gantry.WithDrivers(fakedriver.New(t, fakedriver.Config{Devices: cpu}), host.New()), settings("GANTRY_DEVICE=best"))
	equal(t, "as the variable", chosen(t, rt, ""), "host")

	rt = open(t, gantry.WithDrivers(fakedriver.New(t, fakedriver.Config{Name: "best", Devices: cpu}), host.New()), settings("GANTRY_DEVICE=host"))
	equal(t, "a driver's name", chosen(t, rt, "best"), "best:0")
}

func TestBadSelectorsListTheDevices(t *testing.T) {
	rt := open(t, workstation(t))
	for _, selector := range []string{
		"abacus", "native:2", "native:-1", "native:cpu", "native:", ":0", "native:0:0", "native:first", "native:99999999999999999999",
	} {
		is(t, errOf(rt.Device(selector)), gantry.ErrNoDevice, selector, "native:0", "First", "portable:2", "host")
	}
	equal(t, "the best device afterwards", chosen(t, rt, ""), "native:0")
}

func TestGantryDeviceReplacesNoSelectorThatNamesADriver(t *testing.T) {
	rt := open(t, workstation(t), settings("GANTRY_DEVICE=Portable:CPU"))
	equal(t, "the default", chosen(t, rt, ""), "portable:0")
	equal(t, "a selector of the program's", chosen(t, rt, "native:1"), "native:1")
	equal(t, "an empty variable", chosen(t, open(t, workstation(t), settings("GANTRY_DEVICE=")), ""), "native:0")

	rt = open(t, workstation(t), settings("GANTRY_DEVICE=abacus"))
	is(t, errOf(rt.Device("")), gantry.ErrNoDevice, "GANTRY_DEVICE", "abacus")
}

func TestWithEnvHidesTheProcessEnvironment(t *testing.T) {
	t.Setenv("GANTRY_DEVICE", "native:1")
	t.Setenv("GANTRY_LAYERS", "")
	equal(t, "with WithEnv", chosen(t, open(t, workstation(t)), ""), "native:0")

	rt := made[*gantry.Runtime](t)(gantry.Open(workstation(t)))
	equal(t, "without it", chosen(t, rt, ""), "native:1")
	must(t, rt.Close())
}

func TestASettingThatIsNotSetHasNoValue(t *testing.T) {
	only := func(name string) (string, bool) { return "native:1", name == "GANTRY_DEVICE" }
	equal(t, "the device", chosen(t, open(t, workstation(t), gantry.WithEnv(only)), ""), "native:1")
}

func TestNoDeviceSaysWhatEachDriverLacks(t *testing.T) {
	absent := fakedriver.New(t, fakedriver.Config{Name: "absent"})
	absent.Fail("Start", errors.New("install the vendor's driver"))
	empty := fakedriver.New(t, fakedriver.Config{Name: "empty", Devices: []driver.DeviceInfo{}})
	rt := open(t, gantry.WithDrivers(absent, empty))

	same(t, selectors(t, rt), nil)
	is(t, errOf(rt.Device("")), gantry.ErrNoDevice, "absent", "install the vendor's driver", "empty")
	is(t, errOf(rt.Device("absent:0")), gantry.ErrNoDevice, "install the vendor's driver")
	is(t, errOf(open(t, gantry.WithDrivers()).Device("")), gantry.ErrNoDevice, "no driver")
}

func TestHostIsTheDefaultWhenNothingElseStarts(t *testing.T) {
	absent := fakedriver.New(t, fakedriver.Config{})
	absent.Fail("Start", errInjected)
	rt := open(t, gantry.WithDrivers(absent, host.New()))
	equal(t, "the driver", made[*gantry.Device](t)(rt.Device("")).Info().Driver, "host")
}

func TestDeviceInfoIsTheCallersToChange(t *testing.T) {
	f := plain(t)
	infos, err := f.rt.Devices()
	must(t, err)
	infos[0].Formats[0], infos[0].Selector = devimage.FormatPTX, "mine"
	f.dev.Info().Formats[0] = devimage.FormatPTX

	same(t, selectors(t, f.rt), []string{"fake:0"})
	same(t, f.dev.Info().Formats, []devimage.Format{devimage.FormatOpenCLC})
	f.usable()
}
