package compiler

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/ir/text"
	"github.com/gantry-go/gantry/internal/compiler/opt"
	"github.com/gantry-go/gantry/internal/testing/expect"
)

var update = flag.Bool("update", false, "write what each pass gives into its file of testdata")

const arrow = "\n=>\n"

// allPasses has each name once, as the first target that has it runs it.
func allPasses() map[string]func(*ir.Kernel) *unit {
	all := map[string]func(*ir.Kernel) *unit{}
	for _, format := range []devimage.Format{devimage.FormatPTX, devimage.FormatOpenCLC, devimage.FormatSPIRV, devimage.FormatVulkan} {
		for _, folds := range []bool{false, true} {
			t := TargetFor(format, devimage.Target{})
			t.Folds = folds
			for _, p := range passes(t) {
				if all[p.name] == nil {
					all[p.name] = func(k *ir.Kernel) *unit {
						u := &unit{stored: k, k: k, target: t, simplify: opt.Simplify}
						if p.name == "bundle" || p.name == "strides" {
							u.specialise()
						}
						if p.name == "widen" {
							u.specialise()
							opt.Narrow(u.quick.Kernel, u.quick.limits)
						}
						if p.name == "calls" {
							u.outlining = &outlining{routines: map[string]*routine{}}
						}
						p.run(u)
						return u
					}
				}
			}
		}
	}
	return all
}

// Each file of testdata is named for a pass. It has a sentence, a kernel, an arrow,
// and what the pass makes of the kernel.
func TestEachPassByAKernelBeforeAndAfter(t *testing.T) {
	for name, run := range allPasses() {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join("testdata", strings.ReplaceAll(name, " ", "-")+".ir")
			data, err := os.ReadFile(file)
			expect.OK(t, err)
			head, want, _ := strings.Cut(strings.ReplaceAll(string(data), "\r\n", "\n"), arrow)
			_, before, _ := strings.Cut(head, "\n")
			k, err := text.Parse(before)
			expect.OK(t, err)
			unchanged := k.Text()
			u := run(k)
			if u.quick != nil {
				u.k = u.quick.join(u.k, u.quick.Kernel)
			}
			switch got := u.k.Text(); {
			case got == unchanged:
				t.Error("the pass does nothing to its example")
			case *update:
				expect.OK(t, os.WriteFile(file, []byte(head+arrow+got), 0o666))
			case got != want:
				t.Errorf("got\n%swant\n%s", got, want)
			}
		})
	}
}

func TestAPassThatBreaksTheRulesIsNamed(t *testing.T) {
	to := TargetFor(devimage.FormatPTX, devimage.Target{})
	to.Passes = slices.Clone(to.Passes)
	to.Passes[0].Run = func(k *ir.Kernel) { k.Body = append([]*ir.Instr{{Op: ir.OpBarrier}}, k.Body...) }
	_, err := Lower(&ir.Kernel{Exact: true}, to, func(string, ir.Form, *ir.Kernel) error { return nil })
	if err == nil || !strings.Contains(err.Error(), `"`+to.Passes[0].Name+`"`) {
		t.Errorf("got %v", err)
	}
}
