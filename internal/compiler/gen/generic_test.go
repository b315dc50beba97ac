package gen

import (
	"os"
	"strings"
	"testing"
)

// goFile returns a file that imports package kernel, and the user's packages of those names.
func goFile(pkg, imports, body string) string {
	text := "package " + pkg + "\nimport \"" + gantryPath + "/kernel\"\n"
	for name := range strings.FieldsSeq(imports) {
		text += "import \"example.com/user/" + name + "\"\n"
	}
	return text + "var _ kernel.Dim\n" + strings.ReplaceAll(body, "KERNEL", "\n//gantry:kernel\nfunc") + "\n"
}

func TestLaunchersCompileWhateverTheirTypesAreCalled(t *testing.T) {
	if testing.Short() {
		t.Skip("builds packages")
	}
	m := newModule(t)
	m.write("oa/a.go", `package oa
import "time"
type number interface{ ~int32 | ~float32 }
type Op[T number] struct{ By T }
type Mat struct{ D []float32; When time.Duration }
type Vec[gantry number] struct{ D []gantry }
type Scaled[T number] struct{ D []T; Op Op[T] }
type Outer[T interface{ number }] struct{ In Vec[T] }
type hidden int32
type Shown = hidden`)
	m.write("ob/b.go", "package ob\ntype Mat struct{ D []int8 }")
	m.write("k.go", goFile("p", "oa ob", `
type Mat struct{ D []uint8 }
KERNEL twins(_ kernel.Thread, time oa.Mat, b ob.Mat, c Mat) {}
KERNEL bounded(_ kernel.Thread, v oa.Vec[int32], s oa.Scaled[float32], o oa.Outer[int32]) {}
KERNEL named[gantry, devimage, kernel_named, host_named, MatArg, s any](_ kernel.Thread, x []gantry, m Mat) {}
KERNEL fill[T any](_ kernel.Thread, x []T, m ob.Mat) {}
func use() {
	type local = float32
	type pair = [2]struct{ A local "k:\"v\"" }
	type shown = oa.Shown
	_, _, _, _ = launchFill[local], launchFill[pair], launchFill[oa.Op[local]], launchFill[shown]
	_, _, _, _ = OaMatArg{When: 1}, ObMatArg{}, MatArg{}, VecArg[int32]{}
	_ = launchNamed[int, int, int, int, int, int]
}`))
	m.write("oc/c.go", "package oc\ntype Vec struct{ D []int8 }")
	m.write("k_test.go", goFile("p", "oc", "KERNEL tested(_ kernel.Thread, v oc.Vec) {}\nvar _ OcVecArg"))
	m.must(m.gen(Options{}))
	if out, err := m.vet(); err != nil {
		t.Errorf("%s\n%s", out, m.read("gantry_gen.go"))
	}
	for _, key := range []string{"[func(float32)]", `A float32 "k:`, "[func(oa.Op[float32])]", "[func(oa.Shown)]"} {
		if !strings.Contains(m.read("gantry_gen.go"), key) {
			t.Errorf("no instance has %s", key)
		}
	}
}

func TestAnUpgradeNeverRunsADependencysOldInstance(t *testing.T) {
	long := os.Getenv("GANTRY_TEST_LONG") != "" // generates the library too, and runs the program
	m := newModule(t)
	mod := m.read("go.mod")
	for _, name := range []string{"factor", "lib"} {
		m.write(name+"/go.mod", "module example.com/user/"+name+"\ngo 1.26\n")
		mod += "require example.com/user/" + name + " v0.0.0\nreplace example.com/user/" + name + " => ./" + name + "\n"
	}
	m.write("go.mod", mod)
	m.write("factor/factor.go", "package factor\nconst N = 2")
	m.write("lib/part/part.go", "package part\nconst Zero = 0")
	m.write("lib/lib.go", goFile("lib", "factor lib/part", `
KERNEL Scale[T int32 | int64](_ kernel.Thread, x []T) { x[0] = x[0]*factor.N + part.Zero }
KERNEL Clear[T any](_ kernel.Thread, x []T) { clear(x) }
var _, _ = LaunchScale[int32], LaunchClear[int32]`))
	lib := Options{Patterns: []string{"example.com/user/lib"}}
	if long {
		m.must(m.gen(lib))
	}

	m.write("factor/factor.go", "package factor\nconst N = 3")
	m.write("main.go", `package main
import ("context"; "fmt"; "`+gantryPath+`"; "example.com/user/lib")
var _ = lib.LaunchClear[int32]
func main() {
	ctx, xs := context.Background(), []int32{10}
	rt, _ := gantry.Open()
	dev, _ := rt.Device("host")
	s, _ := dev.NewStream()
	x, _ := gantry.Upload(ctx, s, xs)
	fmt.Println(lib.LaunchScale(s, gantry.Over(1), x), x.Read(ctx, s, xs), xs)
}`)
	m.must(m.gen(Options{}))
	if text := m.read("gantry_gen.go"); !strings.Contains(text, ` example.com/user example.com/user/lib"`) || strings.Contains(text, "Clear") {
		t.Errorf("the user is to hold Scale in place of the library's, and not Clear:\n%s", text)
	}
	if !long {
		return
	}
	if out, err := m.goCommand("run", "."); out != "<nil> <nil> [30]\n" {
		t.Errorf("the program printed %s: %v", out, err)
	}

	identity := func() string {
		_, rest, _ := strings.Cut(m.read("lib/gantry_gen.go"), "lib.Scale@")
		return rest[:8]
	}
	before := identity()
	m.write("lib/part/part.go", "package part\nconst Zero = 1")
	if m.must(m.gen(lib)); identity() == before {
		t.Error("another package of the kernel's module has changed, and its identity has not")
	}
}
