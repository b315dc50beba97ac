package layer_test

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func TestExamplesRunUnderValidateWithNoReport(t *testing.T) {
	dir := testenv.Examples(t, testenv.Sample(2, []string{"saxpy", "reduce", "histogram", "matmul", "nbody", "denoise", "simulation", "clblast", "cublas"})...)
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 40, 30))); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "in.png"), picture.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}

	run := func(t *testing.T, need testenv.Need, line string) {
		words := strings.Fields(line)
		cmd := exec.CommandContext(t.Context(), filepath.Join(dir, words[0]), words[1:]...)
		cmd.Dir = dir
		selector := testdev.Open(t, need).Info().Selector
		cmd.Env = append(os.Environ(), "GANTRY_LAYERS=leaks,count,validate", "GANTRY_DEVICE="+selector)
		// The table shows that the layers were on, and the device the right one.
		out, err := cmd.CombinedOutput()
		if err != nil || !bytes.Contains(out, []byte("gantry count: "+selector)) {
			t.Errorf("%v\n%s", err, out)
		}
		// Saxpy alone leaves its objects to Runtime.Close.
		if leaked := bytes.Contains(out, []byte("gantry leaks:")); leaked != (line == "saxpy") {
			t.Errorf("leaks were reported: %v\n%s", leaked, out)
		}
	}
	for _, need := range []testenv.Need{"host", testenv.PoCL, testenv.CUDA} {
		for _, line := range testenv.Sample(2, []string{"saxpy", "reduce -n 8200", "histogram -n 16500", "matmul -n 17", "nbody -n 9 -frames 2", "denoise in.png", "simulation -side 16 -frames 2"}) {
			t.Run(string(need)+" "+line, func(t *testing.T) { run(t, need, line) })
		}
	}
	if testenv.Sampled() {
		return
	}
	t.Run("cublas", func(t *testing.T) {
		testenv.File(t, testenv.CuBLAS, "/usr/local/cuda*/lib64/libcublas.so*", "/usr/lib/*/libcublas.so*")
		run(t, testenv.CUDA, "cublas")
	})
	t.Run("clblast", func(t *testing.T) {
		testenv.File(t, testenv.CLBlast, "/usr/lib/*/libclblast.so*", "/usr/lib*/libclblast.so*")
		run(t, testenv.PoCL, "clblast")
	})
}
