//go:build linux && !gantry_hostonly

package examples

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/testing/fakeze"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// Each of the first four fails unless it agrees with plain Go.
func TestExamplesRunOnLevelZerosTestDriver(t *testing.T) {
	env := append(os.Environ(), append(fakeze.Env(t), "GANTRY_DEVICE=levelzero")...)
	dir := testenv.Examples(t, "saxpy", "reduce", "histogram", "matmul", "nbody", "denoise", "simulation")
	writeSample(t, filepath.Join(dir, "in.png"), 20, 17)
	for _, line := range []string{
		"saxpy", "reduce -n 8200", "histogram -n 16500", "matmul -n 17", "nbody -n 9 -frames 1", "denoise in.png", "simulation -side 16 -frames 1",
	} {
		t.Run(line, func(t *testing.T) {
			cmd := command(t, dir, line)
			cmd.Env = env
			out, err := cmd.CombinedOutput()
			if err != nil || !strings.Contains(string(out), "levelzero:0") || strings.Contains(string(out), "violation") {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
