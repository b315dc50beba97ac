package jit

import (
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/cache"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func Generated(t testing.TB, name string) *devimage.Image {
	data, err := os.ReadFile(filepath.Join("../../..", name))
	expect.OK(t, err)
	img := devimage.Generated(string(data))[0]
	expect.OK(t, img.Err)
	return &img
}

var Formats = []devimage.Format{devimage.FormatPTX, devimage.FormatOpenCLC, devimage.FormatSPIRV}

func TestEachVariantHasAnEntryOfItsOwnInTheCache(t *testing.T) {
	img, dir := Generated(t, "bench/internal/kernels/gantry_gen.txt"), t.TempDir()
	settings := testenv.Settings("GANTRY_CACHE=" + dir)
	lowerAll := func(c *Compiler) (all []devimage.Image) {
		add := func(v Variant, device devimage.Target) {
			code, _, err := c.Lower(img, v, device)
			expect.OK(t, err)
			all = append(all, code)
		}
		for _, format := range Formats {
			add(Variant{Kernel: img.Kernels[0].Name, Format: format}, devimage.Target{})
		}
		add(Variant{Kernel: img.Kernels[1].Name, Format: devimage.FormatPTX}, devimage.Target{})
		add(Variant{Kernel: img.Kernels[1].Name, Format: devimage.FormatPTX}, devimage.Target{Arch: "sm_90"})
		add(Variant{Kernel: img.Kernels[1].Name, Format: devimage.FormatPTX, Shape: Shape{Folded: true}}, devimage.Target{})
		return all
	}
	entries := func() []string {
		names, _ := filepath.Glob(filepath.Join(dir, "*"))
		return names
	}
	first := lowerAll(New(settings, slog.Default()))
	if len(entries()) != len(first) {
		t.Fatalf("%d entries for %d variants", len(entries()), len(first))
	}
	before, err := os.Stat(entries()[0])
	expect.OK(t, err)
	expect.OK(t, os.WriteFile(entries()[1], []byte("damaged"), 0o666))
	if again := lowerAll(New(settings, slog.Default())); !reflect.DeepEqual(again, first) {
		t.Error("the cache gives other images")
	}
	if after, err := os.Stat(entries()[0]); err != nil || !os.SameFile(before, after) {
		t.Errorf("an entry was written again: %v", err)
	}

	other := New(settings, slog.Default())
	store, _ := other.cache()
	other.cache = func() (*cache.Cache, string) { return store, "another Gantry" }
	if lowerAll(other); len(entries()) != 2*len(first) {
		t.Errorf("another build of the compiler leaves %d entries", len(entries()))
	}
}

func TestAnOperationOfALaterReleaseIsAClearError(t *testing.T) {
	img := Generated(t, "examples/internal/nlm/gantry_gen.txt")
	file, err := stored.Open(string(img.Data))
	expect.OK(t, err)
	k, _, err := file.Kernel(img.Kernels[0].Name)
	expect.OK(t, err)
	for _, f := range ir.Callees(k.Body) {
		if f.Named {
			f.Name = "later.f32"
		}
	}
	img.Data = stored.Write([]stored.Kernel{k})
	_, _, err = New(testenv.Settings(), slog.Default()).Lower(img, Variant{Kernel: k.Name, Format: devimage.FormatPTX}, devimage.Target{})
	if err == nil || !strings.Contains(err.Error(), `"later.f32", which this Gantry lacks; upgrade Gantry`) {
		t.Errorf("got %v", err)
	}
}
