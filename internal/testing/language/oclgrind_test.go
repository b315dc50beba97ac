package language

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// Oclgrind sees what results cannot show: an access out of bounds, or a barrier
// that some items miss.
func TestFailingKernelsRunCleanInOclgrind(t *testing.T) {
	if testing.Short() {
		t.Skip("builds slowly")
	}
	if testdev.OnlyVulkan() {
		t.Skip("this process has no OpenCL device")
	}
	vendors := t.TempDir()
	library := testenv.File(t, testenv.Oclgrind, "/usr/lib/oclgrind/liboclgrind-rt-icd.so")
	must(t, os.WriteFile(filepath.Join(vendors, "oclgrind.icd"), []byte(library), 0o666))
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=TestWhatPanics|TestFaultHangsNoBarrier|TestGroupsShare")
	cmd.Env = append(os.Environ(), "OCL_ICD_VENDORS="+vendors, "OCL_ICD_FILENAMES=", "GANTRY_TEST_REQUIRE=")
	out, err := cmd.CombinedOutput()
	complaint := regexp.MustCompile(`Invalid (read|write)|divergence|address is not aligned`)
	if err != nil || complaint.Match(out) || strings.Count(string(out), "/opencl:0 (") != 3 {
		t.Errorf("%v\n%s", err, out)
	}
}
