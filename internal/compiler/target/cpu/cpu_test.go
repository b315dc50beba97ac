package cpu_test

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/compiler/archive"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/amd64"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/arm64"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func storedKernels(t *testing.T, path string) map[string]*ir.Kernel {
	text := string(expect.Value(os.ReadFile(path))(t))
	file, all := expect.Value(stored.Open(text))(t), map[string]*ir.Kernel{}
	for _, r := range expect.Value(archive.Read(text))(t) {
		if r.Kind == archive.Kernel {
			k, _, err := file.Kernel(r.Name)
			expect.OK(t, err)
			all[r.Name] = k.Kernel
		}
	}
	return all
}

func TestEveryWordOfCodeIsAnInstruction(t *testing.T) {
	allAreInstructions(t, storedKernels(t, "../../../../driver/host/gantry_gen_x_test.txt"))
}

// The code for AVX2 has tables after its last instruction, and is run instead.
func allAreInstructions(t *testing.T, kernels map[string]*ir.Kernel) {
	for _, c := range []struct {
		arch, uses string
		machines   []*mach.Machine
	}{
		{"x86_64", "zmm", []*mach.Machine{amd64.AVX512(), amd64.AVX2()}},
		{"aarch64", ".4s", []*mach.Machine{arm64.NEON()}},
	} {
		var text []byte
		for name, k := range kernels {
			code, err := compiler.ForHost(k, cpu.Options{Machines: c.machines})
			if refused := name == "standardMaths" || name == "panicsWithValue"; refused != (err != nil) {
				t.Errorf("%s: %v", name, err)
			}
			if err == nil && code.Machine == c.machines[0].Name {
				text = append(text, code.Text...)
			}
		}
		if !slices.ContainsFunc(testenv.Disassemble(t, c.arch, text), func(line string) bool { return strings.Contains(line, c.uses) }) {
			t.Errorf("no instruction for %s has %s", c.arch, c.uses)
		}
	}
}

func TestAChainKeepsItsCarryInTheFlag(t *testing.T) {
	k := storedKernels(t, "../../../../driver/host/gantry_gen_x_test.txt")["chains"]
	for _, c := range []struct {
		arch                 string
		machine              *mach.Machine
		add, subtract, again string // the last puts an operand in the flag
	}{
		{"x86_64", amd64.AVX2(), `adc `, `sbb `, `add rax, -1\n`},
		{"aarch64", arm64.NEON(), `adcs `, `(sbcs|ngcs) `, `(cmp x\d+, #1|cmp xzr, x\d+)\n(.*\n){0,2}(adcs|sbcs) `},
	} {
		code := expect.Value(compiler.ForHost(k, cpu.Options{Machines: []*mach.Machine{c.machine}, Scalar: true}))(t)
		text := strings.Join(testenv.Disassemble(t, c.arch, code.Text), "\n")
		for pattern, want := range map[string]int{c.add: 4, c.subtract: 3, c.again: 2} {
			if got := len(regexp.MustCompile(pattern).FindAllString(text, -1)); got != want {
				t.Errorf("%s: %q is there %d times, not %d:\n%s", c.arch, pattern, got, want, text)
			}
		}
	}
}

func TestAnUnknownOperationIsLeftToGo(t *testing.T) {
	for _, typ := range []ir.Type{ir.Void, ir.Bool, ir.I64, ir.F32, ir.Vector(ir.I32, 4)} {
		var b ir.Builder
		b.Typed(ir.OpQuirk, typ)
		_, err := cpu.Compile(&ir.Kernel{Body: b.List}, true, cpu.Options{Machines: []*mach.Machine{amd64.AVX2()}})
		expect.Is(t, err, errors.ErrUnsupported, "lacks")
	}
}
