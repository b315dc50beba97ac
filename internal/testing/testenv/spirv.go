package testenv

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// ValidateSPIRV has spirv-val check a module, by the rules of OpenCL 1.2. The
// tool knows none of its extensions, so a module that needs one for sub-groups,
// 64-bit atomics or float atomics gets the general rules.
func ValidateSPIRV(t testing.TB, module []byte) {
	t.Helper()
	file, env := filepath.Join(t.TempDir(), "module.spv"), "opencl1.2"
	if err := os.WriteFile(file, module, 0o600); err != nil {
		t.Fatal(err)
	}
	const int64Atomics = "\x11\x00\x02\x00\x0c\x00\x00\x00" // its OpCapability
	if minor := module[5]; minor > 0 || bytes.Contains(module, []byte(int64Atomics)) || bytes.Contains(module, []byte("SPV_EXT_")) {
		env = fmt.Sprint("spv1.", minor)
	}
	Run(t, Program(t, SPIRV, "spirv-val"), "--target-env", env, file)
}
