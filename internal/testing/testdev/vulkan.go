package testdev

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// OnlyVulkan reports whether this process tests Vulkan's devices alone, as one
// that [RunVulkan] has started does.
func OnlyVulkan() bool { return os.Getenv(formatVariable) == string(devimage.FormatVulkan) }

// Lavapipe reports whether a device is Mesa's Vulkan device on the CPU.
func Lavapipe(info gantry.DeviceInfo) bool { return info.Driver == "vulkan" && info.Kind == driver.CPU }

// validation has the variables that turn on Khronos's validation layer. scripts/validate-vulkan reads them too.
//
//go:embed validation.env
var validation string

// VulkanCommand returns a command whose one Vulkan device is lavapipe, under
// Khronos's validation layer with its checks of synchronisation. It needs a
// process to itself, because LLVMs clash.
func VulkanCommand(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	file := func(path string) string { return testenv.File(t, testenv.Lavapipe, testenv.Tools("vulkan", path)) }
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(append(os.Environ(), strings.Fields(validation)...),
		"GANTRY_VULKAN_LIBRARY="+file("lib/libvulkan.so.1"), "VK_DRIVER_FILES="+file("share/vulkan/icd.d/lvp_icd.*.json"),
		"VK_LAYER_PATH="+file("share/vulkan/explicit_layer.d"), formatVariable+"="+string(devimage.FormatVulkan),
		"GANTRY_TEST_REQUIRE=", "GANTRY_CACHE=off", "GORACE=atexit_sleep_ms=0")
	return cmd
}

// RunVulkan runs a [VulkanCommand], and returns what it printed. Any message
// from the layer, which also has spirv-val check each module, fails the test.
func RunVulkan(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := VulkanCommand(t, program, args...).CombinedOutput()
	if err != nil || strings.Contains(string(out), "Validation ") {
		t.Fatalf("the error is %v, and the output:\n%s", err, out)
	}
	return string(out)
}

// AgainOnVulkan runs the package's tests of these names again, on lavapipe. They
// must use [Each].
func AgainOnVulkan(t *testing.T, tests ...string) {
	t.Helper()
	requirePassed(t, RunVulkan(t, os.Args[0], again(tests)...), "vulkan:0", tests)
}

// AllAgainOnVulkan runs all of the package's tests again, on lavapipe, but for those
// that match one of the patterns. None may skip that device.
func AllAgainOnVulkan(t *testing.T, except ...string) {
	t.Helper()
	testenv.OnlyInFull(t, "lavapipe builds slowly")
	if OnlyVulkan() {
		t.Skip("this is that run")
	}
	out := RunVulkan(t, os.Args[0], "-test.v", "-test.skip="+strings.Join(append(except, t.Name()), "|"))
	ends := func(how string) []string {
		return regexp.MustCompile(`--- `+how+`: \S*/vulkan:0\S*`).FindAllString(out, -1)
	}
	if skipped := ends("SKIP"); skipped != nil || ends("PASS") == nil {
		t.Errorf("not every test ran on the device: %q\n%s", skipped, out)
	}
}

func again(tests []string) []string {
	return []string{"-test.v", fmt.Sprint("-test.short=", testing.Short()), "-test.run=^(" + strings.Join(tests, "|") + ")$"}
}

func requirePassed(t *testing.T, out, selector string, tests []string) {
	t.Helper()
	for _, name := range tests {
		passed := false
		for line := range strings.Lines(out) {
			passed = passed || strings.Contains(line, "--- PASS: "+name+"/") && strings.Contains(line, "/"+selector)
		}
		if !passed {
			t.Errorf("%s did not run on the device:\n%s", name, out)
		}
	}
}
