package drivertest_test

import (
	"errors"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/drivertest"
	"github.com/gantry-go/gantry/driver/host"
	"github.com/gantry-go/gantry/internal/testing/ptxsim"
)

func TestASelectorPicksOneDevice(t *testing.T) {
	drivertest.Config{Selector: "HOST:cpu"}.Run(t, host.New())
}

// A flawed driver is a sound one whose description and tables have been edited.
type flawed struct {
	driver.Driver
	edit func(*driver.DeviceInfo, *driver.Device)
}

func (f flawed) Start(env driver.Env) (*driver.Instance, error) {
	in, err := f.Driver.Start(env)
	if err != nil {
		return nil, err
	}
	f.edit(&in.Devices[0], &driver.Device{})
	open := in.Open
	in.Open = func(index int) (*driver.Device, error) {
		d, err := open(index)
		if err == nil {
			f.edit(&driver.DeviceInfo{}, d)
		}
		return d, err
	}
	return in, nil
}

// verdict runs the suite's tests that match a pattern in another process, where
// they may fail, and reports whether they passed and what they printed.
func verdict(t *testing.T, drv driver.Driver, pattern string, env ...string) (passed bool, out string) {
	t.Helper()
	const variable = "GANTRY_TEST_VERDICT"
	if os.Getenv(variable) != "" {
		drivertest.Run(t, drv)
		t.SkipNow() // a failure stands
	}
	name := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.short", "-test.timeout=2m", "-test.run="+name+"//"+pattern)
	cmd.Env = slices.Concat(os.Environ(), []string{variable + "=1", "GORACE=atexit_sleep_ms=0"}, env)
	text, err := cmd.CombinedOutput()
	if strings.Contains(string(text), "\npanic: ") {
		t.Fatalf("the suite panicked:\n%s", text)
	}
	return err == nil, string(text)
}

func fails(t *testing.T, drv driver.Driver, pattern, cause string, env ...string) {
	t.Helper()
	if passed, out := verdict(t, drv, pattern, env...); passed || !strings.Contains(out, cause) {
		t.Errorf("want a failure that names %q, got:\n%s", cause, out)
	}
}

func TestAMissingCallIsNamed(t *testing.T) {
	optional := strings.Fields("Close Idle Watch Fault Discard JobFault EndJob GraphJob Reach WhileIdle")
	for field, call := range reflect.ValueOf(hostsTable(t)).Elem().Fields() {
		if call.Kind() != reflect.Func || call.IsNil() {
			continue
		}
		t.Run(field.Name, func(t *testing.T) {
			drv := flawed{host.New(), func(_ *driver.DeviceInfo, d *driver.Device) {
				reflect.ValueOf(d).Elem().FieldByName(field.Name).SetZero()
			}}
			const some = "(Table|FreeMemory|EventsMeasure|WriteLetsGo)"
			if !slices.Contains(optional, field.Name) {
				fails(t, drv, some, "has no "+field.Name)
			} else {
				verdict(t, drv, some)
			}
		})
	}
}

func hostsTable(t *testing.T) *driver.Device {
	in, err := host.New().Start(driver.Env{})
	if err != nil {
		t.Fatal(err)
	}
	d, err := in.Open(0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(d.Close(), in.Stop()); err != nil {
			t.Error(err)
		}
	})
	return d
}

func TestADriverThatFailsOnlyCompiledGoFails(t *testing.T) {
	// Such a kernel reports its faults in pinned memory, which the host must see.
	fails(t, flawed{ptxsim.New(), func(_ *driver.DeviceInfo, d *driver.Device) {
		alloc := d.Alloc
		d.Alloc = func(size int, pinned bool) (driver.Memory, error) {
			m, err := alloc(size, pinned)
			m.Host = slices.Clone(m.Host)
			return m, err
		}
	}}, "generated", "want a fault in advance")
}

func TestAFeatureThatGoesUndetectedFails(t *testing.T) {
	fails(t, flawed{host.New(), func(info *driver.DeviceInfo, _ *driver.Device) {
		info.Features &^= devimage.Float64
	}}, "go/Float64", "does not report float64")
}

func TestWhatIsRequiredDoesNotSkip(t *testing.T) {
	noNVRTC := flawed{host.New(), func(info *driver.DeviceInfo, d *driver.Device) {
		info.Formats = append(info.Formats, devimage.FormatCUDAC)
		load := d.Load
		d.Load = func(img *devimage.Image) (driver.Module, []string, error) {
			if img.Format == devimage.FormatCUDAC {
				return 0, nil, errors.ErrUnsupported
			}
			return load(img)
		}
	}}
	if passed, out := verdict(t, noNVRTC, "cuda", "GANTRY_TEST_REQUIRE="); !passed || !strings.Contains(out, "needs nvrtc") {
		t.Errorf("want a skip, got:\n%s", out)
	}
	fails(t, noNVRTC, "cuda", "lists nvrtc", "GANTRY_TEST_REQUIRE=nvrtc")
	fails(t, noNVRTC, "Info", `lists "cdua"`, "GANTRY_TEST_REQUIRE=cdua")
}
