//go:build linux && !gantry_hostonly

package examples

import (
	"bufio"
	"bytes"
	"errors"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gantry-go/gantry/examples/internal/picture"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func command(t *testing.T, dir, line string) *exec.Cmd {
	words := strings.Fields(line)
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, words[0]), words[1:]...)
	cmd.Dir = dir
	return cmd
}

func writeSample(t *testing.T, path string, width, height int) {
	t.Helper()
	var file bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, picture.Sample(width, height, 20)); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestOclgrindFindsNothingInTheExamplesAndFindsPlantedMistakes(t *testing.T) {
	icd := testenv.File(t, testenv.Oclgrind, "/usr/lib/oclgrind/liboclgrind-rt-icd.so", "/usr/lib/*/oclgrind/liboclgrind-rt-icd.so")
	testenv.OnlyInFull(t, "it builds eight programs")
	dir := testenv.Examples(t, "saxpy", "reduce", "histogram", "matmul", "nbody", "denoise", "simulation", "testdata/planted")
	writeSample(t, filepath.Join(dir, "in.png"), 2, 17)

	for line, finding := range map[string]string{
		"saxpy":                         "",
		"reduce -n 8200":                "",
		"histogram -n 16500":            "",
		"matmul -n 17":                  "",
		"nbody -n 9 -frames 1":          "",
		"denoise in.png":                "",
		"simulation -side 16 -frames 1": "",
		"planted overrun":               "Invalid write of size 4",
		"planted race":                  "data race",
	} {
		t.Run(line, func(t *testing.T) {
			log := filepath.Join(t.TempDir(), "log")
			cmd := command(t, dir, line)
			cmd.Env = []string{
				"GANTRY_DEVICE=opencl", "OCL_ICD_VENDORS=" + icd,
				"OCLGRIND_DATA_RACES=1", "OCLGRIND_CHECK_API=1", "OCLGRIND_LOG=" + log,
			}
			var apiErrors strings.Builder
			cmd.Stderr = &apiErrors
			if out, err := cmd.Output(); err != nil {
				t.Fatalf("%v\n%s%s", err, out, &apiErrors)
			}
			found, err := os.ReadFile(log) // which only Oclgrind makes
			if err != nil {
				t.Fatal(err)
			}
			if !strings.Contains(string(found), finding) || finding == "" && len(found) > 0 || strings.Contains(apiErrors.String(), "Oclgrind") {
				t.Errorf("want the finding %q; got\n%s%s", finding, found, &apiErrors)
			}
		})
	}
}

func TestComputeSanitizerFindsNothingInTheExamplesAndFindsPlantedMistakes(t *testing.T) {
	testdev.Open(t, testenv.CUDA)
	testenv.Program(t, testenv.Sanitizer, "compute-sanitizer")
	dir := testenv.Examples(t, "saxpy", "reduce", "histogram", "matmul", "nbody", "denoise", "simulation", "testdata/planted")
	for tool, planted := range map[string]struct{ kernel, finding string }{
		"memcheck":  {"overrun", "Invalid __global__ write"},
		"racecheck": {"race", "Race reported"},
	} {
		for _, line := range []string{
			"saxpy", "reduce -n 8200", "histogram -n 16500", "matmul -n 33", "nbody -n 64 -frames 1", "denoise",
			"simulation -side 32 -frames 1", "planted " + planted.kernel,
		} {
			t.Run(tool+" "+line, func(t *testing.T) {
				out, err := sanitize(t, dir, tool, line)
				want := "SUMMARY: 0 "
				if strings.HasPrefix(line, "planted") {
					want, err = planted.finding, nil
				}
				if err != nil || !strings.Contains(out, want) {
					t.Errorf("want %q; got %v\n%s", want, err, out)
				}
			})
		}
	}
}

func TestComputeSanitizerFindsNothingInTiles(t *testing.T) {
	testdev.Open(t, testenv.CUDA)
	testenv.Program(t, testenv.Sanitizer, "compute-sanitizer")
	dir := testenv.Examples(t, "attention", "testdata/products")
	for _, setting := range []string{"GANTRY_WGMMA=0", "GANTRY_WGMMA=1"} {
		for _, line := range []string{"attention -n 390 -heads 1", "products"} {
			t.Run(setting+" "+line, func(t *testing.T) {
				t.Parallel()
				for _, tool := range []string{"memcheck", "racecheck"} {
					if out, err := sanitize(t, dir, tool, line, setting); err != nil || !strings.Contains(out, "SUMMARY: 0 ") {
						t.Errorf("%s gives %v\n%s", tool, err, out)
					}
				}
			})
		}
	}
}

// sanitize runs a program on CUDA, under one of compute-sanitizer's tools.
func sanitize(t *testing.T, dir, tool, line string, settings ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, testenv.Sanitizer, "compute-sanitizer"),
		append([]string{"--tool", tool, "--error-exitcode", "9"}, strings.Fields("./"+line)...)...)
	cmd.Dir, cmd.Env = dir, append(append(os.Environ(), "GANTRY_DEVICE=cuda", "GANTRY_POOL_SIZE=0"), settings...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestInterruptedDenoiseLeavesNothingBehind(t *testing.T) {
	dir := testenv.Examples(t, "denoise")
	in := filepath.Join(dir, "in.png")
	if err := syscall.Mkfifo(in, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := command(t, dir, "denoise -device host in.png")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}

	// The input arrives after the signal, so the job cannot end first.
	if line, err := bufio.NewReader(stdout).ReadString('\n'); !strings.HasPrefix(line, "device: host") {
		t.Fatalf("got %q, %v; want the device", line, err)
	}
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	writeSample(t, in, 1000, 1000)

	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 || !strings.Contains(stderr.String(), "denoise: interrupted") {
		t.Errorf("got %v and %q, want status 130 and a message", err, &stderr)
	}
	if files, _ := os.ReadDir(dir); len(files) != 2 {
		t.Errorf("the folder holds %v, want only the program and its input", files)
	}
}
