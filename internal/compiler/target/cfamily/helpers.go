package cfamily

import (
	"embed"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// natives has the named operation that the Imm of an OpNative stands for.
var natives = [...]string{"dotint8", "dotuint8"}

// dotProducts leaves those to a helper, which knows the vendors' instructions.
func dotProducts(name string) []*ir.Instr {
	i := slim.Index(natives[:], name)
	if i < 0 {
		return nil
	}
	var b ir.Builder
	dot := &ir.Instr{Op: ir.OpNative, Type: ir.I32, Imm: int64(i)}
	for j := range int64(3) {
		dot.Args = append(dot.Args, b.Add(&ir.Instr{Op: ir.OpArg, Type: ir.I32, Imm: j}))
	}
	b.Typed(ir.OpReturn, ir.Void, b.Add(dot))
	return b.List
}

// helperFor names the helper that an instruction is a call of, if any.
func (m *module) helperFor(in *ir.Instr) string {
	switch op := in.Op; {
	case (op == ir.OpFDiv || op == ir.OpSqrt || op == ir.OpFAbs) && in.Type == ir.F32:
		return op.String()
	case op == ir.OpFToF && in.Type == ir.F16:
		return "half_from"
	case op == ir.OpFToF && in.Args[0].Type == ir.F16:
		return "half_to"
	case op == ir.OpNative:
		return "dot_" + strings.TrimPrefix(natives[in.Imm], "dot")
	case op == ir.OpMulAdd:
		return "muladd" + typeNames[in.Type]
	case op.IsSubGroup() && m.wave != 0:
		return "wave_" + op.String()
	case op.IsSubGroup():
		return "subgroup_" + op.String()
	case op.IsPure() && len(in.Args) > 1 && in.Args[0].Type.IsFloat():
		return "float_" + op.String()
	}
	return ""
}

// helper declares a helper and returns a call of it.
func (m *module) helper(name string, args ...string) string {
	file, _, _ := strings.Cut(name, "_")
	m.include(file)
	return "gantry_" + name + "(" + strings.Join(args, ", ") + ")"
}

// The helper gantry_a or gantry_a_b is in a.cl.
//
//go:embed helpers/*.cl
var helperFiles embed.FS

func (m *module) include(file string) {
	if slim.Contains(m.included, file) {
		return
	}
	m.included = append(m.included, file)
	text, err := helperFiles.ReadFile("helpers/" + file + ".cl")
	if err != nil {
		panic(err) // only this package names helpers
	}
	source := string(text)
	if file == "dadd" {
		m.include("fadd")
	} else if file != "float" && strings.Contains(source, "gantry_opaque") {
		m.include("float")
	}
	m.declare("\n" + strings.ReplaceAll(source, "\r\n", "\n") + "\n")
}
