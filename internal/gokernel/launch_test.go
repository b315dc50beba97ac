package gokernel

import (
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/goabi"
)

var mixedParams = []devimage.Param{
	{Name: "x", Kind: devimage.ParamBuffer, Size: 12},
	{Name: "b", Kind: devimage.ParamValue, Size: 3},
	{Name: "empty", Kind: devimage.ParamBuffer, Size: 4},
}

var mixedArgs = []driver.Arg{
	{Kind: driver.ArgBuffer, View: driver.View{Buffer: 9, Offset: 24, Size: 36}},
	{Value: []byte{1, 2, 3}},
	{Kind: driver.ArgBuffer},
}

func TestDriversSeeAForeignKernel(t *testing.T) {
	r := newRig(t, true)
	img := goImage("k", mixedParams...)
	_, l := r.load(img)
	if !l.Info.Go || l.Info.DynamicLocal || l.Info.MaxGroupSize != 128 || !reflect.DeepEqual(l.Info.Kernel, img.Kernels[0]) {
		t.Errorf("above the layer the kernel is %+v", l.Info)
	}
	if k := r.image.Kernels[0]; r.image.ABI != 0 || k.Name != "go_k" || r.symbol != "go_k" || len(k.Params) != 4 || k.Params[3].Size != 80 {
		t.Errorf("below the layer the image is %+v", r.image)
	}

	l.Args = append(l.Args, mixedArgs...)
	r.failAt(1, l, 1)
	got := r.launched
	if got.Info.Go || len(got.Args) != 4 || got.Args[0].View != (driver.View{Buffer: 9, Size: 60}) || got.Args[1].View != (driver.View{}) {
		t.Fatalf("the driver got %+v", got)
	}
	// The numbers before a kernel's first site stand for the two limits of a device.
	want, _ := binary.Append(nil, binary.LittleEndian, []uint64{1<<32 | 2, 5, 6, 7, 1, 24, 3, 0x030201, 0, 0})
	if !slices.Equal(got.Args[3].Value, want) {
		t.Errorf("block = %v, want %v", got.Args[3].Value, want)
	}
}

func TestForeignKernelsPassThroughUntouched(t *testing.T) {
	r := newRig(t, false)
	m, _ := r.load(goImage("abc")) // its handles are used again below
	r.must(r.dev.Unload(m))
	img := &devimage.Image{Format: devimage.FormatOpenCLC}
	_, l := r.load(img)
	r.must(r.dev.Launch(1, l))
	r.must(r.dev.Drain(1))
	if r.image != img || r.symbol != "native" || l.Info.Go || !reflect.DeepEqual(r.launched, *l) || r.calls["Alloc"]+r.calls["Read"] != 0 {
		t.Errorf("image %+v, launch %+v, calls %v", r.image, r.launched, r.calls)
	}
}

func TestBadInputIsNamed(t *testing.T) {
	r := newRig(t, true)
	img := goImage("k")
	m, l := r.load(img)
	if _, _, err := r.dev.Kernel(m, "go_k"); !errors.Is(err, driver.ErrNoKernel) {
		t.Errorf("a native name: %v", err)
	}
	for _, args := range [][]driver.Arg{nil, {{Value: make([]byte, 9)}}, {{Kind: driver.ArgBuffer}}, {{Kind: driver.ArgLocal}}} {
		l.Args = args
		if err := r.dev.Launch(1, l); err == nil || !strings.Contains(err.Error(), "argument") {
			t.Errorf("arguments %v: %v", args, err)
		}
	}
	img.ABI = goabi.Folded + 1
	if _, _, err := r.dev.Load(img); err == nil || !strings.Contains(err.Error(), "gantry gen") {
		t.Errorf("another version: %v", err)
	}
}

func TestOpenCLIsAskedToRoundCorrectly(t *testing.T) {
	r := newRig(t, true)
	img := goImage("k")
	img.Format = devimage.FormatOpenCLC
	r.load(img)
	if !slices.Contains(r.image.Options, "-D"+goabi.RoundedMacro) || img.Options != nil {
		t.Errorf("options %q; the caller's are now %q", r.image.Options, img.Options)
	}
	r.rejects = "-cl-fp32-correctly-rounded-divide-sqrt"
	r.load(img)
	if len(r.image.Options) != 0 {
		t.Errorf("a device that cannot got %q", r.image.Options)
	}
}

func TestSPIRVTrustsOnlyADriverThatAgreedToRound(t *testing.T) {
	module := func(opcode, result byte) []byte {
		return append(make([]byte, 20), 42, 0, 3, 0, 9, 0, 0, 0, 7, 0, 0, 0, opcode, 0, 3, 0, 9, 0, 0, 0, result, 0, 0, 0)
	}
	for _, c := range []struct {
		name, rejects string
		data, want    []byte
		options       int
	}{
		{"agreed", "", module(42, goabi.RoundedID), module(41, goabi.RoundedID), 1},
		{"rejected", goabi.RoundedOption, module(42, goabi.RoundedID), module(42, goabi.RoundedID), 0},
		{"no division", "", module(42, 8), module(42, 8), 0},
		{"damaged", "", make([]byte, 41), make([]byte, 41), 0},
	} {
		r, img := newRig(t, true), goImage("k")
		r.rejects, img.Format, img.Data = c.rejects, devimage.FormatSPIRV, slices.Clone(c.data)
		r.load(img)
		if !slices.Equal(r.image.Data, c.want) || len(r.image.Options) != c.options || !slices.Equal(img.Data, c.data) {
			t.Errorf("%s: the driver got %v and %q; the caller's is now %v", c.name, r.image.Data, r.image.Options, img.Data)
		}
	}
}

func TestSymbolsAreDistinctIdentifiers(t *testing.T) {
	seen := map[string]string{}
	for _, name := range []string{"a", "a_", "a__", "aé", "a_e9_", "a_é", "a.b", "a_2e_b", "main"} {
		s := goabi.Symbol(name)
		if other, ok := seen[s]; ok || strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
			t.Errorf("%q gives %q; before it: %q", name, s, other)
		}
		seen[s] = name
	}
}

func quietLaunch(t testing.TB, params []devimage.Param, args []driver.Arg) (rig, *driver.Launch) {
	r := newRig(t, true)
	r.discard = true
	_, l := r.load(goImage("k", params...))
	l.Args = append(l.Args, args...)
	return r, l
}

func TestLaunchAllocatesNothing(t *testing.T) {
	r, l := quietLaunch(t, mixedParams, mixedArgs)
	if n := testing.AllocsPerRun(100, func() { r.must(r.dev.Launch(1, l)) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// No lock is held across the driver, so a second launch may overtake the first while that allocates.
func TestFirstLaunchesThatRaceShareOneCell(t *testing.T) {
	r, l := quietLaunch(t, nil, nil)
	launch := func() driver.Buffer {
		r.must(r.dev.Launch(1, l))
		return r.launched.Args[len(r.launched.Args)-2].View.Buffer
	}
	var second driver.Buffer
	r.discard, r.during = false, func(call string) {
		if call == "Alloc" {
			r.during = nil
			second = launch()
		}
	}
	if first := launch(); first != second || r.calls["Alloc"] != 2 {
		t.Errorf("they report to %d and %d, of %d cells", first, second, r.calls["Alloc"])
	}
}

func TestConcurrentLaunchesKeepTheirStreamsCell(t *testing.T) {
	r, l := quietLaunch(t, nil, nil)
	r.must(r.dev.Launch(1, l))
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 100 {
				if err := errors.Join(r.dev.Launch(1, l), r.dev.Fault(1)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	if r.calls["Alloc"] != 1 {
		t.Errorf("%d cells", r.calls["Alloc"])
	}
}

func BenchmarkLaunch(b *testing.B) {
	r, l := quietLaunch(b, mixedParams, mixedArgs)
	for b.Loop() {
		_ = r.dev.Launch(1, l)
	}
}

func BenchmarkForeignLaunch(b *testing.B) {
	r, l := quietLaunch(b, nil, nil)
	l.Kernel, l.Info = 1000, &driver.KernelInfo{}
	for b.Loop() {
		_ = r.dev.Launch(1, l)
	}
}
