package marks_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gantry-go/gantry/internal/compiler/front"
	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/compiler/marks"
	"github.com/gantry-go/gantry/internal/compiler/source"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testenv"
	"github.com/gantry-go/gantry/kernel"
)

const original = `package p

import (
	. "math"
	"math/bits"

	"example.com/p/go-units"
	"github.com/gantry-go/gantry/kernel"
)

const (
	first = iota
	second
	unused = 9
)

type inner struct{ n int }

func (i inner) get() int { return i.n }

type outer struct{ inner }

var table = [2]int{1, 2}

func helper(n int) int { return min(n, table[second]) + bits.Len(uint(n)) + MaxInt8 + units.Dozen }

func other() {}

const wide, narrow = 8, 4

//gantry:kernel group=wide,units.Dozen,tagged math=fast
func k(t kernel.Thread, x []outer) { x[0].n = helper(x[1].get()) }
`

// The generated file cannot name this constant, so it holds its value.
const tagged = "//go:build !other\n\npackage p\nconst tagged = first + 2"

func TestOnlyAChangeToWhatAKernelUsesCounts(t *testing.T) {
	testenv.Program(t, testenv.Go, "go")
	write := func(dir, name, text string) {
		expect.OK(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		expect.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	dir := t.TempDir()
	root, err := filepath.Abs("../../..")
	expect.OK(t, err)
	write(dir, "go.mod", "module example.com/p\ngo 1.26.0\nrequire github.com/gantry-go/gantry v0.0.0\nreplace github.com/gantry-go/gantry => "+root+"\n")
	write(dir, "go.sum", string(expect.Value(os.ReadFile(filepath.Join(root, "go.sum")))(t))) // so that no server is asked
	write(dir, "k.go", original)
	write(dir, "tagged.go", tagged)
	write(dir, "go-units/units.go", "package units\nconst Dozen = 12")
	set, err := source.Load(t.Context(), dir, []string{"-mod=mod"}, ".")
	expect.OK(t, err)
	p := set.Roots[0]
	p.Parse()
	decls, _ := front.Find(set.Fset, p.Files[0])
	kernels, refusals := front.Compile(p, decls)
	expect.OK(t, refusals.Err())
	sources, copied := kernels[0].Sources, slices.Clone(kernels[0].Sources)
	for i, s := range copied {
		copied[i].Marks = slices.DeleteFunc(slices.Clone(s.Marks), func(m stored.Mark) bool { return !m.Copied })
	}

	for _, c := range []struct{ old, now, file, text, want, onHost string }{
		{old: "func other() {}", now: "// New.\nfunc another() {}\n\n"},
		{old: "unused = 9", now: "unused = 8"},
		{old: "{1, 2}", now: "{\n1, // one\n2,\n}"},
		{old: "{ return i.n }", now: "{\n\treturn i.n\n}"},
		{old: "\n", now: "\r\n"},
		{old: "package p", now: "\ufeffpackage p"},
		{old: "func helper", now: "func gone", file: "moved.go", text: strings.ReplaceAll(original, "func k", "func k2")},
		{file: "min_plan9.go", text: "package p\nfunc min() {}"},
		{file: "old.go", text: "//go:build !go1.21\n\npackage p\nfunc min() {}\nfunc helper() {}"},
		{file: "broken.go", text: "package p\nfunc {"},

		{old: "x[1]", now: "x[2]", want: "k"},
		{old: "group=wide", now: "group=16", want: "k", onHost: "k's group"},
		{old: "group=wide", now: "group=narrow", want: "k", onHost: "k's group"},
		{old: "group=wide,units.Dozen,tagged", now: "", want: "k", onHost: "k's group"},
		{old: " math=fast", now: "", want: "k"},
		{old: "= 8, 4", now: "= 16, 4", want: "wide"},
		{file: "tagged.go", text: strings.Replace(tagged, "2", "3", 1), want: "tagged", onHost: "tagged"},
		{old: "min(n,", now: "max(n,", want: "helper"},
		{old: `"math/bits"`, now: `"example.com/bits"`, want: "helper"},
		{old: `. "math"`, now: `. "example.com/math"`, want: "import(math)"},
		{old: "go-units", now: "other-units", want: "import(example.com/p/go-units)", onHost: "import(example.com/p/go-units)"},
		{old: "{1, 2}", now: "{1, 3}", want: "table"},
		{old: "\tsecond", now: "\tbetween\n\tsecond", want: "second"},
		{old: "= iota", now: "= iota + 1", want: "first", onHost: "first"},
		{old: "{ n int }", now: "{ m, n int }", want: "inner"},
		{old: "return i.n", now: "return -i.n", want: "inner.get"},
		{old: "func other", now: "func (outer) get", want: "outer.get"},
		{old: "min(n,", now: "max(n,", file: "copy.go", text: "//go:build ignore\n\n" + original, want: "helper"},
		{file: "my_min.go", text: "package p\nfunc min() {}", want: "min"},
		{file: "min.go", text: "package p\nfunc min() {}", want: "min"},
	} {
		edited := t.TempDir()
		write(edited, "go.work", "go 1.26\nuse (\n\t./app // a comment\n\t\"./the p\"\n)\n")
		write(edited, "app/go.mod", "module example.com/app\n")
		write(edited, "the p/go.mod", "module example.com/p\n")
		write(edited, "the p/k.go", strings.ReplaceAll(original, c.old, c.now))
		write(edited, "the p/tagged.go", tagged)
		if c.file != "" {
			write(edited, "the p/"+c.file, c.text)
		}
		from, later := filepath.Join(edited, "app"), time.Now().Add(time.Hour)
		if got := strings.TrimPrefix((&marks.Tree{Since: later}).Changed(from, sources), "example.com/p."); got != c.want {
			t.Errorf("%+v: %q has changed", c, got)
		}
		if got := strings.TrimPrefix((&marks.Tree{Since: later}).Changed(from, copied), "example.com/p."); got != c.onHost {
			t.Errorf("%+v: for the Go function, %q has changed", c, got)
		}
		for why, tree := range map[string]*marks.Tree{"with no workspace": {GoWork: "off", Since: later}, "after the program started": {}} {
			if got := tree.Changed(from, sources); got != "" {
				t.Errorf("%s, %+v: %q has changed", why, c, got)
			}
		}
	}

	// Only the main module's replacements count, wherever the kernel is.
	edited, later := t.TempDir(), time.Now().Add(time.Hour)
	write(edited, "p/go.mod", "module example.com/p\n")
	write(edited, "p/tagged.go", tagged)
	write(edited, "p/k.go", strings.ReplaceAll(original, "x[1]", "x[2]"))
	write(edited, "replacing/go.mod", "module example.com/a\nreplace example.com/p => ../p\n")
	write(edited, "plain/go.mod", "module example.com/b\n")
	for _, c := range []struct{ main, kernel, want string }{{"replacing", "plain", "example.com/p.k"}, {"plain", "replacing", ""}} {
		tree := &marks.Tree{Main: filepath.Join(edited, c.main), Since: later}
		if got := tree.Changed(filepath.Join(edited, c.kernel), sources); got != c.want {
			t.Errorf("%+v: %q has changed", c, got)
		}
	}
}

func TestTheHalvesHaveLayoutsOfTheirOwn(t *testing.T) {
	if half := marks.LayoutOf(reflect.TypeFor[[]kernel.Float16]()); half == marks.LayoutOf(reflect.TypeFor[[]kernel.BFloat16]()) {
		t.Errorf("both are %s", half)
	}
}
