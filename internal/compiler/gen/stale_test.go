package gen

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// The module lies below Gantry, so that it may use the PTX simulator as its device.
const (
	userPath = gantryPath + "/user"

	staleMain = `package main

import (
	"context"
	"fmt"

	"` + gantryPath + `"
	"` + gantryPath + `/driver/host"
	"` + gantryPath + `/internal/testing/ptxsim"
	"` + gantryPath + `/kernel"
	"example.com/lib"
)

type row struct{ Price, Count int32 }

const pair, quad = 2, 4

//gantry:kernel group=pair*lib.Pairs
func raise(t kernel.Thread, rows []row) { rows[t.Global().X].Price *= lib.Factor() * int32(t.GroupSize().X) / 4 }

func main() {
	rt, _ := gantry.Open(gantry.WithDrivers(host.New(), ptxsim.New()))
	defer rt.Close()
	for _, name := range []string{"host", "ptxsim"} {
		dev, _ := rt.Device(name)
		s, _ := dev.NewStream()
		rows := []row{{Price: 10, Count: 1}}
		b, _ := gantry.Upload(context.Background(), s, rows)
		err := launchRaise(s, gantry.Over(1), b)
		_ = b.Read(context.Background(), s, rows)
		fmt.Println(name, rows[0].Price, err)
	}
}
`
	staleLib = "package lib\n\nconst two = 2\n\nconst Pairs, Bonus = 2, 0\n\nfunc Factor() int32 { return two + Bonus }\n"
)

// newProgram returns a module with staleMain, which has been generated.
func newProgram(t *testing.T) module {
	m := newModule(t)
	m.write("go.mod", strings.Replace(m.read("go.mod"), "example.com/user", userPath, 1)+"require example.com/lib v0.0.0\nreplace example.com/lib => ./lib\n")
	m.write("lib/go.mod", "module example.com/lib\n")
	m.write("lib/lib.go", staleLib)
	m.write("main.go", staleMain)
	m.write("main_test.go", "package main\nimport \"testing\"\nfunc TestMain(*testing.M) { main() }\n")
	m.must(m.gen(Options{}))
	return m
}

func TestStaleCodeNeverRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("builds programs")
	}
	m := newProgram(t)
	prints := func(out string, err error, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if err != nil || !strings.Contains(out, part) {
				t.Errorf("got %v and\n%swant %q", err, out, part)
			}
		}
	}
	run := func(args string, parts ...string) {
		t.Helper()
		out, err := m.goCommand(strings.Fields(args)...)
		prints(out, err, parts...)
	}
	deployed := func(parts ...string) {
		t.Helper()
		program := filepath.Join(m.dir, "deployed.exe")
		run("build -o " + program)
		cmd := exec.CommandContext(t.Context(), program)
		cmd.Dir, cmd.Env = m.dir, append(os.Environ(), "GANTRY_CACHE=off")
		out, err := cmd.CombinedOutput()
		prints(string(out), err, parts...)
	}

	m.write("main.go", strings.Replace(staleMain, "type row", "func other() {}\n\n// A comment.\ntype row", 1))
	if testenv.Full() {
		run("run .", "host 20 <nil>", "ptxsim 20 <nil>")
	}

	m.write("lib/lib.go", strings.Replace(staleLib, "= 2", "= 3", 1))
	for _, args := range testenv.Sample(2, []string{"run .", "run .", "test -v ."}) { // the second comes from Go's cache
		run(args, "host 30 <nil>", "ptxsim 10 gantry: launch raise on ptxsim:0: example.com/lib.two has changed", "run go generate")
	}
	if !testenv.Full() {
		return
	}
	m.write("main.go", strings.Replace(staleMain, "group=pair*", "group=quad*", 1))
	run("run .", "host 10 gantry: launch raise on host: "+userPath+".raise's group has changed", "run go generate")

	m.write("main.go", staleMain)
	m.write("lib/lib.go", strings.Replace(staleLib, "= 2, 0", "= 2, 5", 1))
	deployed("host 70 <nil>", "ptxsim 10 gantry: launch raise on ptxsim:0: example.com/lib.Bonus has changed")

	m.write("lib/lib.go", strings.Replace(staleLib, "= 2, 0", "= 6, 0", 1))
	m.write("main.go", strings.NewReplacer("Price, Count int32", "Count, Price int32", "= 2, 4", "= 4, 4").Replace(staleMain))
	deployed("host 120 <nil>", "ptxsim 10 gantry: launch raise on ptxsim:0: the layout of the parameter rows")
}
