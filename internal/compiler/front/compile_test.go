package front

import (
	"fmt"
	"go/scanner"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/compiler/ir/text"
	"github.com/gantry-go/gantry/internal/compiler/source"
	"github.com/gantry-go/gantry/internal/compiler/target/spirv"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// compile compiles a package of testdata. It also returns the rest of each
// comment that starts with the mark, by file and line; "+N" moves it N lines down.
func compile(t *testing.T, name, mark string) (kernels []*Kernel, refusals scanner.ErrorList, marked map[string]string) {
	t.Helper()
	testenv.Program(t, testenv.Go, "go")
	set, err := source.Load(t.Context(), filepath.Join("testdata", name), nil, ".")
	if err != nil {
		t.Fatal(err)
	}
	p := set.Roots[0]
	p.Parse()
	var decls []Decl
	marked = map[string]string{}
	pattern := regexp.MustCompile(`^// ` + mark + `(?:\+(\d))?(?: (.*))?$`)
	for _, file := range p.Files {
		found, errs := Find(set.Fset, file)
		decls, refusals = append(decls, found...), append(refusals, errs...)
		for _, group := range file.Comments {
			for _, c := range group.List {
				if m, at := pattern.FindStringSubmatch(c.Text), set.Fset.Position(c.Pos()); m != nil {
					marked[line(at.Filename, at.Line+int((m[1] + "0")[0]-'0'))] = m[2]
				}
			}
		}
	}
	kernels, errs := Compile(p, decls)
	return kernels, append(refusals, errs...), marked
}

func line(file string, n int) string { return fmt.Sprintf("%s:%d", filepath.Base(file), n) }

func TestRefusalsSayWhereAndWhatToWrite(t *testing.T) {
	_, refusals, wanted := compile(t, "refused", "want")
	got := map[string][]string{}
	for _, r := range Distinct(refusals) {
		at := line(r.Pos.Filename, r.Pos.Line)
		got[at] = append(got[at], r.Msg)
		fromGo := strings.HasPrefix(r.Msg, "undefined") || strings.HasPrefix(r.Msg, "cannot use 1.5")
		if _, ok := wanted[at]; !ok {
			t.Errorf("got %v, want nothing", r)
		} else if !filepath.IsAbs(r.Pos.Filename) || r.Pos.Column == 0 || !fromGo && !strings.Contains(r.Msg, "; ") {
			t.Errorf("%v lacks a full position, or advice", r)
		}
	}
	for at, want := range wanted { // " && " parts the refusals of one line
		if !slices.EqualFunc(got[at], strings.Split(want, " && "), strings.Contains) {
			t.Errorf("%s: got %q, want %q", at, got[at], want)
		}
	}
}

func TestALimitOnRegistersIsStoredAndReachesThePTX(t *testing.T) {
	kernels, refusals, _ := compile(t, "limited", "want")
	want := map[string]int{"anyGroup": 40, "twoGroupsFit": 80, "oneGroupHasToFit": 128}
	if len(refusals) > 0 || len(kernels) != len(want) {
		t.Fatal(refusals)
	}
	to := compiler.TargetFor(devimage.FormatPTX, devimage.Target{})
	for _, k := range kernels {
		file, err := stored.Open(string(stored.Write([]stored.Kernel{k.Kernel})))
		expect.OK(t, err)
		read, _, err := file.Kernel(k.Name)
		expect.OK(t, err)
		parsed, err := text.Parse(read.Text())
		expect.OK(t, err)
		lowered, err := compiler.Lower(parsed, to, nil)
		expect.OK(t, err)
		if limit := fmt.Sprintf(".maxnreg %d\n", want[k.Name]); !strings.Contains(string(to.Emit([]*ir.Kernel{lowered}).Data), limit) {
			t.Errorf("the PTX of %s lacks %q", k.Name, limit)
		}
	}
}

func TestProductsAreMadeInTheRegistersThatThereAre(t *testing.T) {
	ptxas, file := testenv.Program(t, testenv.CUDATools, "ptxas"), filepath.Join(t.TempDir(), "k.ptx")
	kernels, refusals, _ := compile(t, "crowded", "want")
	want := map[string]string{"fewest": "mma.sync", "justEnough": "wgmma", "largeGroup": "mma.sync"}
	if len(refusals) > 0 || len(kernels) != len(want) {
		t.Fatal(refusals)
	}
	to := compiler.TargetFor(devimage.FormatPTX, devimage.Target{Arch: "sm_90a"})
	for _, k := range kernels {
		lowered, err := compiler.Lower(k.Kernel.Kernel, to, nil)
		expect.OK(t, err)
		code := to.Emit([]*ir.Kernel{lowered}).Data
		if !strings.Contains(string(code), want[k.Name]) {
			t.Errorf("the PTX of %s lacks %s", k.Name, want[k.Name])
		} else {
			expect.OK(t, os.WriteFile(file, code, 0o666))
			testenv.Run(t, ptxas, "-arch=sm_90a", "-o", file+".cubin", file)
		}
	}
}

func TestOptimiser(t *testing.T) {
	accepted, refusals, checks := compile(t, "optimised", "check")
	if len(refusals) > 0 {
		t.Fatal(refusals)
	}
	var kernels []*ir.Kernel
	for _, k := range accepted {
		lowered, err := compiler.Lower(k.Kernel.Kernel, spirv.OpenCL(0), nil)
		if err != nil {
			t.Fatal(err)
		}
		kernels = append(kernels, lowered)
	}
	t.Run("RemovesExactlyTheNeedlessChecks", func(t *testing.T) {
		var got []string
		for _, k := range kernels {
			for _, s := range k.Sites {
				got = append(got, line(s.File, s.Line))
			}
		}
		slices.Sort(got)
		if got, want := slices.Compact(got), slices.Sorted(maps.Keys(checks)); !slices.Equal(got, want) {
			t.Errorf("checks are left at\n%v, want\n%v", got, want)
		}
	})
	t.Run("KeepsCountedArraysInRegisters", func(t *testing.T) {
		for _, k := range kernels {
			if k.Footprint(ir.Private) > 0 {
				t.Errorf("private memory is left in %v", k.Text())
			}
		}
	})
	t.Run("FindsReadOnlyParameters", func(t *testing.T) {
		for _, k := range kernels {
			for _, p := range k.Params {
				if p.ReadOnly != (p.Name == "in") {
					t.Errorf("%s of %s: ReadOnly is %v", p.Name, k.Name, p.ReadOnly)
				}
			}
		}
	})
	t.Run("NeedsNoFloat64ForFloat32", func(t *testing.T) {
		for _, k := range kernels {
			if k.Needs() != 0 {
				t.Errorf("%s needs %v", k.Name, k.Needs())
			}
		}
	})
}
