package gen

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func TestADeployedProgramNeitherOpensNorHoldsItsSource(t *testing.T) {
	testenv.OnlyInFull(t, "it builds a program")
	m, elsewhere := newProgram(t), module{t, t.TempDir()}
	const deployed, asGoRuns = "program", "go-build1/b001/exe/program"
	if out, err := m.goCommand("build", "-o", filepath.Join(elsewhere.dir, asGoRuns)); err != nil {
		t.Fatal(out)
	}
	m.must(os.Link(filepath.Join(elsewhere.dir, asGoRuns), filepath.Join(elsewhere.dir, deployed)))
	if program := elsewhere.read(deployed); strings.Contains(program, "Price *= lib.Factor()") || strings.Contains(program, "two + Bonus") {
		t.Error("the program holds source")
	}

	opens := func(program string) bool {
		watcher, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
		m.must(err)
		defer unix.Close(watcher)
		for _, dir := range []string{m.dir, filepath.Join(m.dir, "lib")} {
			_, err := unix.InotifyAddWatch(watcher, dir, unix.IN_OPEN) // of the folder, or of a file in it
			m.must(err)
		}
		cmd := exec.CommandContext(t.Context(), filepath.Join(elsewhere.dir, program))
		cmd.Dir, cmd.Env = m.dir, append(os.Environ(), "GANTRY_CACHE=off")
		if out, err := cmd.CombinedOutput(); err != nil || string(out) != "host 20 <nil>\nptxsim 20 <nil>\n" {
			t.Errorf("%s gives %v and\n%s", program, err, out)
		}
		n, _ := unix.Read(watcher, make([]byte, 4096)) // it fails if nothing has happened
		return n > 0
	}
	if opens(deployed) {
		t.Error("the deployed program has opened something in its module")
	}
	if !opens(asGoRuns) {
		t.Error("started as by go run, the program has opened nothing in its module")
	}
}
