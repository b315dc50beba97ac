package vulkan_test

import (
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/testing/expect"
)

// NVIDIA's libraries leave a destructor with each thread that has called them.
func TestTheVendorsLibrariesOutliveTheRuntime(t *testing.T) {
	maps := func() string { return string(expect.Value(os.ReadFile("/proc/self/maps"))(t)) }
	var libraries []string
	t.Run("on a thread that then ends", func(t *testing.T) {
		runtime.LockOSThread()
		open(t)
		libraries = regexp.MustCompile(`/\S+\.so\S*`).FindAllString(maps(), -1)
	})
	after := maps()
	for _, library := range libraries {
		if !strings.Contains(after, library) {
			t.Fatalf("%s was unloaded", library)
		}
	}
}
