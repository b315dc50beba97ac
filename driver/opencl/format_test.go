package opencl_test

import (
	"bytes"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver/opencl"
	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target/spirv"
	"github.com/gantry-go/gantry/internal/testing/fakeicd"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func logged(t *testing.T, settings ...string) (*gantry.Runtime, *bytes.Buffer) {
	log := new(bytes.Buffer)
	logger := slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	return testdev.Runtime(t, append(options(settings...), gantry.WithLogger(logger))...), log
}

func TestGoKernelsUseSPIRVWhereItWasMeasuredOrAskedFor(t *testing.T) {
	intel := fakeicd.Config{Name: "Intel(R) OpenCL"}
	for _, c := range []struct {
		config  fakeicd.Config
		setting string
		want    devimage.Format
	}{
		{intel, "", devimage.FormatSPIRV},
		{intel, "opencl-c", devimage.FormatOpenCLC},
		{intel, "wrong", devimage.FormatSPIRV},
		{fakeicd.Config{Name: intel.Name, Traits: fakeicd.GPU}, "", devimage.FormatOpenCLC},
		{fakeicd.Config{}, "", devimage.FormatOpenCLC},
		{fakeicd.Config{}, "SPIR-V", devimage.FormatSPIRV},
	} {
		rt, log := logged(t, fakeicd.Settings(fakeicd.New(t, c.config)), "GANTRY_OPENCL_FORMAT="+c.setting)
		format := got(rt.Devices())(t)[0].GoFormat
		if format != c.want || strings.Contains(log.String(), "should be spir-v or opencl-c") != (c.setting == "wrong") {
			t.Errorf("%+v: got %s, and the log %q", c, format, log)
		}
	}
}

func TestSPIRVBuildsAreCached(t *testing.T) {
	env := only(t, testenv.SPIRV)
	if !opencl.Isolated(t, env...) {
		return
	}
	idle := got(compiler.Lower(&ir.Kernel{Name: "idle", Exact: true}, spirv.OpenCL(0), nil))(t)
	dir, k := t.TempDir(), gantry.NewProgram(spirv.OpenCL(0).Emit([]*ir.Kernel{idle})).Kernel("idle")
	for range 2 {
		rt, log := logged(t, slices.Concat(env, []string{"GANTRY_CACHE=" + dir})...)
		s := streamOn(t, rt, "")
		must(t, s.Launch(k, gantry.Over(1)))
		must(t, s.Sync(t.Context()))
		must(t, rt.Close())
		if entries := got(filepath.Glob(filepath.Join(dir, "*")))(t); len(entries) != 1 || strings.Contains(log.String(), "cached") {
			t.Fatalf("the cache holds %v, and the log says %q", entries, log)
		}
	}
}
