package gen

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/format"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/archive"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

const userMain = `package main

import (
	"context"
	"fmt"

	gpu "github.com/gantry-go/gantry"
)

//go:generate go tool gantry gen ./...

// These take names that the generated file would like.
var gantry, devimage, kernel_double int

func main() {
	ctx, xs := context.Background(), []int32{1, 2, 3}
	rt, _ := gpu.Open()
	defer rt.Close()
	dev, _ := rt.Device("host")
	s, _ := dev.NewStream()
	x, _ := gpu.Upload(ctx, s, xs)
	fmt.Println(dev.Load(ctx, kernelProgram), launchDouble(s, gpu.Over(3), x), x.Read(ctx, s, xs), xs)
}
`

func TestGoGenerateServesAUsersModule(t *testing.T) {
	testenv.OnlyInFull(t, "it builds programs, much as the test of the tutorial does")
	m := newModule(t)
	m.write("main.go", userMain)
	m.write("kernels.go", kernels("main", double))
	m.write("lib/lib.go", "//go:build !never\n\n"+strings.Replace(
		kernels("lib", "func Über(_ kernel.Thread, _ []color.RGBA, _ color.Gray) {}"), "import", `import "image/color"; import`, 1))
	m.write("lib/lib_test.go", kernels("lib", double)+"var _, _ = launchDouble, LaunchÜber")
	m.write("lib/x_test.go", kernels("lib_test", double)+"var _, _ = launchDouble, testKernelProgram")
	for _, args := range [][]string{{"generate"}, {"vet", "./lib"}} {
		if out, err := m.goCommand(args...); err != nil {
			t.Fatalf("go %s: %v\n%s", args, err, out)
		}
	}
	if out, err := m.goCommand("run", "."); out != "<nil> <nil> <nil> [2 4 6]\n" {
		t.Errorf("the program printed %s: %v", out, err)
	}
	for name, text := range m.generated() {
		if formatted, err := format.Source([]byte(text)); strings.HasSuffix(name, ".go") && string(formatted) != text {
			t.Errorf("%s is not formatted: %v", name, err)
		}
	}
	if !strings.Contains(m.read("lib/gantry_gen.go"), "\n//go:build !never\n") {
		t.Error("the launchers lack the build constraint of their kernels")
	}

	m.write("main.go", strings.Replace(userMain, "[]int32", "[]float32", 1))
	if out, err := m.goCommand("build", "."); err == nil || !strings.Contains(out, "in argument to launchDouble") {
		t.Errorf("a buffer of the wrong type gave %v: %s", err, out)
	}
}

func TestOutputFollowsTheSource(t *testing.T) {
	m := newModule(t)
	m.write("k.go", kernels("p", double))
	m.wantError(m.gen(Options{Check: true}), "out of date", "gantry_gen.go")
	m.must(m.gen(Options{}))
	first := m.generated()
	unchanged := func(after string) {
		t.Helper()
		if got := m.generated(); !maps.Equal(got, first) || len(got) != 2 {
			t.Fatalf("after %s the files are %v", after, slices.Collect(maps.Keys(got)))
		}
	}

	m.write("gantry_gen.go", strings.ReplaceAll(first["gantry_gen.go"], "\n", "\r\n"))
	m.must(m.gen(Options{Check: true}))
	if testenv.Sampled() {
		return
	}

	m.write("gantry_gen.go", "<<<<<<< ours\n"+first["gantry_gen.go"])
	m.must(os.Remove(filepath.Join(m.dir, "gantry_gen.txt")))
	m.must(m.gen(Options{}))
	unchanged("a bad merge was repaired")

	m.write("k.go", kernels("p", strings.Replace(double, "= 2", "= 3", 1)))
	m.wantError(m.gen(Options{Check: true}), "out of date: gantry_gen.txt;")
	m.write("sub/k.go", kernels("sub", "func bad(t kernel.Thread) { defer bad(t) }"))
	err := m.gen(Options{Patterns: []string{"./..."}})
	if _, ok := errors.AsType[Refusals](err); !ok || !strings.HasPrefix(err.Error(), filepath.Join("sub", "k.go")+":6:29: ") {
		t.Errorf("got %v, want a refusal at sub/k.go:6:29", err)
	}
	unchanged("a check and a refusal")

	elsewhere := newModule(t)
	elsewhere.write("k.go", kernels("p", double))
	elsewhere.must(elsewhere.gen(Options{}))
	if !maps.Equal(elsewhere.generated(), first) {
		t.Error("the same source gives other files in another directory")
	}

	m.write("k.go", "package p\n")
	m.must(m.gen(Options{}))
	if got := m.generated(); len(got) > 0 {
		t.Errorf("with no kernels, %v are left", slices.Collect(maps.Keys(got)))
	}
}

func TestEachKernelIsLoweredWithItsOwnNeeds(t *testing.T) {
	m := newModule(t)
	m.write("k.go", kernels("p", double, "func wide(t kernel.Thread, a float64, x, y []float64) { y[0] = a * x[0] }"))
	m.must(m.gen(Options{}))
	for _, format := range []devimage.Format{devimage.FormatPTX, devimage.FormatOpenCLC, devimage.FormatSPIRV} {
		images := testdev.Lowered(t, m.read("gantry_gen.txt"), format)
		if len(images) != 2 || images[0].Needs != 0 || images[1].Needs != devimage.Float64 {
			t.Fatalf("%s has the images %v", format, images)
		}
		k, want := images[1].Kernels[0], []devimage.Param{
			{Name: "a", Kind: devimage.ParamValue, Size: 8, Class: devimage.ClassFloat},
			{Name: "x", Kind: devimage.ParamBuffer, Size: 8, Class: devimage.ClassFloat, ReadOnly: true},
			{Name: "y", Kind: devimage.ParamBuffer, Size: 8, Class: devimage.ClassFloat},
		}
		if format == devimage.FormatPTX {
			want = append(want, devimage.Param{Name: goabi.Gate, Kind: devimage.ParamBuffer, Size: 8, ReadOnly: true})
		}
		if !slices.Equal(k.Params, want) || !slices.Equal(k.Sites, []devimage.Site{{File: "k.go", Line: 9, Reason: "index out of range"}}) {
			t.Errorf("wide is described as %v", k)
		}
	}
}

func TestEmitPrintsCodeWithLinesAndWritesNothing(t *testing.T) {
	m := newModule(t)
	m.write("k.go", kernels("p", double))
	for target, want := range map[string]string{"ptx": ".loc ", "opencl": "#line 6 ", "spirv": " 6 0\n"} {
		var out bytes.Buffer
		m.must(m.gen(Options{Emit: target, Out: &out}))
		if code := out.String(); !strings.Contains(code, "go_double") || !strings.Contains(code, want) || len(m.generated()) > 0 {
			t.Errorf("%s gave %d files and\n%s", target, len(m.generated()), code)
		}
	}
}

func TestBadInputGetsAClearError(t *testing.T) {
	m := newModule(t)
	m.wantError(m.gen(Options{Emit: "metal"}), `"metal"`, "ptx, opencl")
	m.wantError(m.gen(Options{Emit: "ptx", Check: true}), "do not go together")
	m.wantError(m.gen(Options{}), "no Go files")
	m.wantError(m.gen(Options{Patterns: []string{"./missing"}}), "missing")

	m.write("syntax/k.go", "package p\nfunc {")
	m.write("cr/k.go", strings.ReplaceAll("// Kernels.\n"+kernels("p", double), "\n", "\r"))
	m.write("zero/k.go", kernels("p", double)+"\x00")
	m.write("taken/k.go", kernels("p", double)+"func launchDouble() {}")
	m.write("mixed/a.go", kernels("p", double))
	m.write("mixed/b.go", "//go:build !never\n\n"+kernels("p", "func other(kernel.Thread) {}"))
	m.write("unknown/k.go", strings.Replace(kernels("p", double), gantryPath, "example.com/user/absent", 1))
	m.wantError(m.gen(Options{Patterns: []string{"./..."}}),
		"k.go:2:6: expected", "carriage return (CR) alone", "NUL", "declares launchDouble as the launcher of double", "one //go:build line", "could not import example.com/user/absent/kernel")

	const mine = "package p // written by hand\n"
	m.write("k.go", kernels("p", double))
	m.write("gantry_gen.go", mine)
	m.wantError(m.gen(Options{}), "was not written by gantry gen")
	m.write("k.go", "package p\n")
	m.wantError(m.gen(Options{Emit: "ptx"}), "no kernels")
	if m.must(m.gen(Options{})); m.read("gantry_gen.go") != mine {
		t.Error("gen changed a file that is not its own")
	}
}

func TestFilesAreRefusedAndTheOutputStays(t *testing.T) {
	m := newModule(t)
	m.write("doc.go", "package p\n")
	m.write("a.go", kernels("p", double))
	m.write("b.go", kernels("p", "func other(kernel.Thread) {}"))
	m.write("a_test.go", kernels("p", "func tested(kernel.Thread) {}"))
	m.write("x_test.go", "package p_test\n")
	m.must(m.gen(Options{}))
	first := m.generated()
	for _, files := range testenv.Sample(2, [][]string{{"doc.go"}, {"a.go"}, {"./a.go", "./b.go"}, {"a_test.go"}, {"x_test.go"}, {filepath.Join(m.dir, "a.go")}}) {
		for _, check := range []bool{false, true} {
			m.wantError(m.gen(Options{Patterns: files, Check: check}), files[0], "packages, not files", "name the directory")
		}
	}
	m.wantError(m.gen(Options{Patterns: []string{".", "a.go"}}), ".go")
	if !maps.Equal(m.generated(), first) || len(first) != 4 {
		t.Errorf("of %d files, %d are left, or they changed", len(first), len(m.generated()))
	}

	m.write("dir.go/k.go", kernels("dir", double))
	m.must(m.gen(Options{Patterns: []string{"./dir.go"}}))
}

func TestFilesWithNamesLikeTheOutputsAreTheUsers(t *testing.T) {
	m := newModule(t)
	mine := map[string]string{
		"gantry_generic.go":      kernels("p", "func generic(_ kernel.Thread, x []int) { x[0] = helper() }"),
		"gantry_gen_helper.go":   "package p\nfunc helper() int { return 1 }\n",
		"gantry_generic_test.go": kernels("p", double),
		"gantry_gen_old.txt":     archive.Magic,
	}
	for name, text := range mine {
		m.write(name, text)
	}
	m.wantError(m.gen(Options{Check: true}), "out of date: gantry_gen.txt, gantry_gen.go, gantry_gen_test.txt, gantry_gen_test.go;")
	m.must(m.gen(Options{}))
	if !strings.Contains(m.read("gantry_gen.go"), "launchGeneric") || !strings.Contains(m.read("gantry_gen_test.go"), "launchDouble") {
		t.Error("a launcher is missing")
	}
	for name, text := range mine {
		if m.read(name) != text {
			t.Errorf("gen changed %s", name)
		}
	}
}

func TestGofmtLeavesTheOutputAsItIs(t *testing.T) {
	m := newModule(t)
	m.write("k.go", kernels("p",
		"func slice(t kernel.Thread, x []struct{ A, B float32 }) {}",
		"func nested(t kernel.Thread, v [2]struct{ A, B struct{ C, D int8 `k:\"v\"` } }, x []struct{ E int }) {}"))
	m.must(m.gen(Options{}))
	text := m.read("gantry_gen.go")
	if formatted, err := format.Source([]byte(text)); string(formatted) != text {
		t.Errorf("gofmt changes this (%v):\n%s", err, text)
	}
}

func TestKernelsOfAnotherBuildKeepTheirFiles(t *testing.T) {
	m := newModule(t)
	m.write("doc.go", "package p\n")
	m.write("k.go", strings.ReplaceAll("//go:build gpu\n\n"+kernels("p", double), "\n", "\r\n"))
	m.wantError(m.gen(Options{}), "k.go:8:1: build constraints exclude", "--tags")
	m.must(m.gen(Options{Tags: "gpu"}))
	first := m.generated()
	m.must(m.gen(Options{Check: true}))
	if m.must(m.gen(Options{})); len(first) != 2 || !maps.Equal(m.generated(), first) {
		t.Errorf("of %d files, %d are left", len(first), len(m.generated()))
	}
}

func TestTableThatNoLauncherCanCheckIsRefused(t *testing.T) {
	m := newModule(t)
	m.write("lib/internal/data/data.go", "package data\nvar K = [2]int{1, 2}")
	m.write("lib/lib.go", "package lib\nimport \"example.com/user/lib/internal/data\"\nfunc At(i int) int { return data.K[i] }")
	m.write("k.go", strings.Replace(kernels("p", "func k(_ kernel.Thread, x []int) { x[0] = lib.At(x[0]) }"), "import", `import "example.com/user/lib"; import`, 1))
	m.wantError(m.gen(Options{}), "lib.go:3:", "may change data.K")
}

func TestADotImportMayNotBringALaunchersName(t *testing.T) {
	m := newModule(t)
	m.write("lib/lib.go", "package lib\nconst C, LaunchScale = 1, 2")
	m.write("k.go", strings.Replace(kernels("p", "func Scale(_ kernel.Thread, x []int) { x[0] = C }"), "import", `import . "example.com/user/lib"; import`, 1))
	m.wantError(m.gen(Options{}), "gantry gen declares LaunchScale")
}

func BenchmarkHundredKernels(b *testing.B) {
	m := newModule(b)
	var funcs []string
	for i := range 100 {
		funcs = append(funcs, fmt.Sprintf(`func k%d(t kernel.Thread, x, y []float32) {
	i := t.Global().X
	for j := range 3 {
		y[i] += kernel.Exp(-x[i+j]) * kernel.Sin(x[i]*%[1]d) / kernel.Log(x[j])
	}
}`, i))
	}
	m.write("k.go", kernels("p", funcs...))
	for b.Loop() {
		m.must(m.gen(Options{}))
	}
}

func TestAddressOfAHiddenTableMayNotLeak(t *testing.T) {
	const lib = "package lib\nvar gain = [2]int{1, 2}\ntype Curve struct{ T *[2]int }\n"
	for _, c := range testenv.Sample(2, []struct{ use, other, want string }{
		{"func At(x []int) int { return sum(gain[:]) }\nfunc sum(s []int) int { return s[0] + s[1] }", "", ""},
		{"func (c *Curve) Init() { c.T = &gain }\nfunc At(x []int) int { var c Curve; c.Init(); return c.T[x[0]] }", "", "takes its address"},
		{"func with(f func(*[2]int)) { f(&gain) }\nfunc At(x []int) (n int) { with(func(p *[2]int) { n = p[x[0]] }); return }", "", "takes its address"},
		{"func Use(set bool) int { p := &gain; if set { p[0] = 5 }; return p[1] }\nfunc At([]int) int { return Use(false) }", "", "cannot write to"},
		{"func At(x []int) int { return gain[x[0]] }", "//go:build never\n\npackage lib\nfunc init() { gain[0] = 3 }", "other.go:4 writes to it"},
		{"func At(x []int) int { return gain[x[0]] }", "//go:build never\n\npackage lib\nfunc init() { copy(gain[:], []int{3}) }", "other.go:4 takes its address"},
		{"func At(x []int) int { p := &gain; if x[0] < 0 { panic(p) }; return p[x[0]] }", "", "takes its address"},
		{"func at[T int8 | int](i T) int { p := &gain; return p[i] }\nfunc At(x []int) int { return at(x[0]) }", "", "takes its address"},
		{"func At(x []int) int { return gain[x[0]] }", "//go:build never\n\npackage lib\nfunc f(gain []int) { gain[0] = 3 }", ""},
	}) {
		m := newModule(t)
		m.write("lib/lib.go", lib+c.use)
		m.write("lib/other.go", cmp.Or(c.other, "package lib"))
		m.write("k.go", strings.Replace(kernels("p", "func k(_ kernel.Thread, x []int) { x[0] = lib.At(x) }"), "import", `import "example.com/user/lib"; import`, 1))
		if err := m.gen(Options{}); c.want == "" {
			m.must(err)
		} else {
			m.wantError(err, "gain", c.want)
		}
	}
}

func TestWhatGenAcceptsCompilesWithItsTests(t *testing.T) {
	testenv.OnlyInFull(t, "it builds packages")
	m := newModule(t)
	const look = "var lut = [2]int32{1, 2}\n\n//gantry:kernel\nfunc look(t kernel.Thread, v []int32) { v[0] = lut[v[1]] }"
	const grouped = "\nconst side, T uint8 = 4, 2\n\n//gantry:kernel group=side*2,len(lut),tagged\nfunc shaped(kernel.Thread) {}\n\n" +
		"//gantry:kernel group=T,side\nfunc hiding[T any](kernel.Thread) {}"
	m.write("a/k.go", "//go:build go1.21\n\n"+kernels("a", double)+look+grouped)
	m.write("a/dotted.go", "//go:build go1.21\n\n"+strings.Replace(kernels("a", "func dotted(_ kernel.Thread, x []int) { x[0] = Wide + size.Wide + derived }"),
		"\n\n//gantry:kernel", "\nimport (. \"example.com/user/a/size\"; size \"example.com/user/a/size\")\nconst derived = side2\n\n//gantry:kernel group=Wide,size.Wide", 1))
	m.write("a/size/size.go", "package sizes\nconst Wide = 8")
	m.write("a/side.go", "//go:build !other\n\npackage a\nconst side2 = 2")
	m.write("a/tagged.go", "//go:build !other\n\npackage a\nconst tagged = 2")
	m.write("a/names_test.go", "package a\nimport kernel_look \"fmt\"\nvar errors, devimage, gantry, kernelProgramData = kernel_look.Sprint, 1, 2, 3")
	m.write("a/k_test.go", kernels("a", "func look_(kernel.Thread) {}"))
	m.write("a/other.go", "//go:build other\n\npackage a\nvar kernel_double, uint, nil, sizes int\nconst side2 = 3")
	m.must(m.gen(Options{Patterns: []string{"./a"}}))
	for _, tags := range []string{"", "other"} {
		if out, err := m.goCommand("vet", "-tags", tags, "./a"); err != nil {
			t.Errorf("with the tags %q: %s", tags, out)
		}
	}
	if text := m.read("a/gantry_gen.go"); !strings.Contains(text, "{int(sizes_.Wide), int(sizes_.Wide), 1}") || !strings.Contains(text, "sizes_.Wide == 8") || strings.Contains(text, "derived") {
		t.Errorf("want another package's constant named, and none that differs between builds, in\n%s", text)
	}

	m.write("b/k.go", kernels("b", double))
	m.write("b/k_test.go", "package b\nfunc launchDouble() {}\ntype error int")
	m.write("lib/lib.go", "package lib\ntype hidden int\ntype Row []hidden\ntype Open = struct{ a int }")
	m.write("c/k.go", strings.Replace(kernels("c", "func k(kernel.Thread, lib.Row, lib.Open) {}"), "import", `import "example.com/user/lib"; import`, 1))
	m.write("d/k.go", kernels("d", "func a[error any](kernel.Thread) {}", "func b[b any](kernel.Thread) {}", "func c[elem any](kernel.Thread, row) {}")+
		"type elem int8\ntype row struct{ D []elem }")
	m.write("e/k.go", strings.Replace(kernels("e", "func k(kernel.Thread) {}"), ":kernel", `:kernel group=len("ab")`, 1))
	m.write("e/k_test.go", "package e\nvar len int")
	m.wantError(m.gen(Options{Patterns: []string{"./..."}}), "needs Go's own len", "k_test.go:2:6: gantry gen declares launchDouble", "needs Go's own error", "cannot name lib.hidden",
		"needs the error that this type parameter hides", "needs the b that", "needs the elem that")
}

func TestAnInterruptedGenLeavesNothing(t *testing.T) {
	m := newModule(t)
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if err := write(ctx, []file{{filepath.Join(m.dir, "gantry_gen.go"), []byte("new")}}); !errors.Is(err, context.Canceled) || len(m.generated()) > 0 {
		t.Errorf("got %v, and the files %v", err, m.generated())
	}
	m.write("k.go", kernels("p", double))
	m.must(m.gen(Options{}))
	m.write(".gantry_gen.txt.123", "of a gen that was killed")
	m.write(".gantry_gen.txt.swp", "of an editor")
	m.must(m.gen(Options{}))
	if got := m.generated(); len(got) != 3 || got[".gantry_gen.txt.swp"] == "" {
		t.Errorf("the files are %v", slices.Collect(maps.Keys(got)))
	}
}

func TestVendoredPackagesAreLeftAlone(t *testing.T) {
	m := module{t, t.TempDir()}
	testenv.Program(t, testenv.Go, "go")
	t.Setenv("GOFLAGS", "-mod=vendor") // the default, which the user's own flags may not keep
	m.write("go.mod", "module example.com/user\ngo 1.26\nrequire example.com/lib v1.0.0\n")
	m.write("p.go", "package p\nimport _ \"example.com/lib\"\n")
	m.write("vendor/modules.txt", "# example.com/lib v1.0.0\n## explicit\nexample.com/lib\n")
	m.write("vendor/example.com/lib/lib.go", "package lib\n")
	m.write("vendor/example.com/lib/gantry_gen.txt", archive.Magic+"2")
	for _, pattern := range []string{"example.com/lib", "./vendor/...", "all"} {
		m.must(m.gen(Options{Patterns: []string{pattern}}))
		m.read("vendor/example.com/lib/gantry_gen.txt")
	}
}

func TestAKernelThatInlinesWithoutEndIsRefusedAtACall(t *testing.T) {
	m := newModule(t)
	source := kernels("p", "func k(_ kernel.Thread, x []uint32) { x[0] = f40(x[1], x) }") + "func f0(v uint32, x []uint32) uint32 { return x[v] }\n"
	for i := range 40 {
		source += fmt.Sprintf("func f%d(v uint32, x []uint32) uint32 { return f%d(f%[2]d(v, x), x) }\n", i+1, i)
	}
	m.write("k.go", source)
	m.wantError(m.gen(Options{}), "k.go:2", "over 2000000 instructions")
}

func TestEmitFollowsTheArchitecture(t *testing.T) {
	m := newModule(t)
	m.write("k.go", kernels("p", double))
	for _, c := range testenv.Sample(2, []struct{ emit, arch, want, lacks string }{
		{"ptx", "", ".target sm_60", "sm_90"},
		{"ptx", "sm_90", ".target sm_90", "sm_60"},
		{"hip", "", "GANTRY_WAVE 64", ".target"},
		{"hip", "gfx1100", "GANTRY_WAVE 32", ".target"},
		{"ir", "gfx90a", "; after waves", ".target"},
		{"ir", "", `"index out of range"`, "; after"},
		{"ir", "sm_90", "; after convention", ".target"},
	}) {
		var out bytes.Buffer
		if m.must(m.gen(Options{Emit: c.emit, Arch: c.arch, Out: &out})); !strings.Contains(out.String(), c.want) || strings.Contains(out.String(), c.lacks) {
			t.Errorf("%v gave\n%s", c, &out)
		}
	}
	m.wantError(m.gen(Options{Emit: "ptx", Arch: "gfx90a"}), `"gfx90a"`, "sm_90")
	var explained strings.Builder
	if m.must(m.gen(Options{Explain: true, Arch: "gfx1100", Out: &explained})); !strings.Contains(explained.String(), ": a thread runs ") {
		t.Errorf("--explain printed %q", &explained)
	}
	m.wantError(m.gen(Options{Explain: true, Emit: "ptx"}), "--explain")
	m.wantError(m.gen(Options{Emit: "hip", Arch: "sm_90"}), `"sm_90"`, "gfx942")
	m.wantError(m.gen(Options{Arch: "sm_90"}), "--arch goes with")
}

func TestEachRefusalOfALineIsReportedOnce(t *testing.T) {
	m := newModule(t)
	m.write("k.go", strings.Replace(kernels("p", "func k(t kernel.Thread, p *int, s string) { t.Barrier() }"), "//gantry:kernel", "//gantry:kernel group=2000", 1))
	err := m.gen(Options{})
	m.wantError(err, "group=2000", "a pointer", "a string")
	if refusals, _ := errors.AsType[Refusals](err); len(refusals) != 3 {
		t.Errorf("got %v, want three refusals", err)
	}
}
