package stored

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/archive"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// Write returns the file of some kernels, and of some functions that need no
// caller. What is the same is stored once. Every program carries the file that has
// such functions, so it is tight.
func Write(kernels []Kernel, funcs ...*ir.Func) []byte {
	w := writer{indices: map[archive.Record]int{}, funcs: map[*ir.Func]int{}}
	for _, f := range funcs {
		w.function(f)
	}
	for _, k := range kernels {
		w.kernel(k)
	}
	return archive.Write(w.records, len(funcs) > 0)
}

type writer struct {
	records []archive.Record
	indices map[archive.Record]int
	funcs   map[*ir.Func]int
}

func (w *writer) record(kind, name string, data []byte) int {
	r := archive.NewRecord(kind, name, data)
	if _, ok := w.indices[r]; !ok {
		w.indices[r], w.records = len(w.records), append(w.records, r)
	}
	return w.indices[r]
}

func (w *writer) table(m *ir.Memory) int {
	return w.record(tableRecord, m.Name, append([]byte{byte(m.Align)}, m.Data...))
}

func (w *writer) function(f *ir.Func) int {
	if _, ok := w.funcs[f]; !ok {
		e, kind := encoder{writer: w}, namedRecord
		for _, list := range [][]ir.Type{f.Params, f.Results} {
			e.number(len(list))
			for _, t := range list {
				e.number(code(types[:], t))
			}
		}
		if !f.Named {
			kind = funcRecord
			e.body(f.Body)
		}
		w.funcs[f] = w.record(kind, f.Name, e.data)
	}
	return w.funcs[f]
}

func (w *writer) kernel(k Kernel) {
	e := encoder{writer: w}
	e.position(&k.Pos)
	e.number(k.Group[0], k.Group[1], k.Group[2], flag(k.Exact, isExact)|flag(k.Unchecked, isUnchecked)|flag(k.Fast, isFast)|flag(k.Standard, isStandard)|k.Registers*oneRegister, len(k.Params))
	for i, p := range k.Params {
		e.text(p.Name)
		e.number(code(kinds[:], p.Kind), p.Size, p.Align, code(classes[:], p.Class))
		e.sum(k.Layouts[i])
	}
	e.number(len(k.Watched))
	for _, m := range k.Watched {
		e.number(w.table(m))
	}
	e.number(len(k.Sources))
	for _, s := range k.Sources {
		e.number(w.record(fileRecord, s.Module, nil))
		e.text(strings.TrimPrefix(s.Package, s.Module))
		e.number(len(s.Marks))
		for _, m := range s.Marks {
			e.text(m.Name)
			if e.number(flag(m.Absent, isAbsent) | flag(m.Copied, isCopied)); !m.Absent {
				e.sum(m.Sum)
			}
		}
	}
	e.body(k.Body)
	w.record(archive.Kernel, k.Name, e.data)
}

func flag(set bool, bit int) int {
	if set {
		return bit
	}
	return 0
}

// code panics for what the Stored form cannot have, which ir.Verify has ruled out.
func code[T comparable](all []T, x T) int {
	i := slim.Index(all, x)
	if i < 0 {
		panic(fmt.Sprintf("stored: %v has no code", x))
	}
	return i
}

// An encoder writes one record.
type encoder struct {
	*writer
	data []byte

	pos      ir.Pos
	instrs   map[*ir.Instr]int
	vars     map[*ir.Var]int
	memories map[*ir.Memory]int // from 1
	reasons  []string
}

func (e *encoder) number(all ...int) {
	for _, n := range all {
		e.data = binary.AppendUvarint(e.data, uint64(n))
	}
}

func (e *encoder) signed(n int64) { e.data = binary.AppendVarint(e.data, n) }

func (e *encoder) sum(x uint32) { e.data = binary.LittleEndian.AppendUint32(e.data, x) }

func (e *encoder) text(s string) {
	e.number(len(s))
	e.data = append(e.data, s...)
}

func (e *encoder) position(at *ir.Pos) {
	moved := at.Filename != e.pos.Filename
	if e.signed(int64(at.Line-e.pos.Line)<<1 | int64(flag(moved, 1))); moved {
		e.number(e.record(fileRecord, at.Filename, nil))
	}
	e.pos = *at
}

func (e *encoder) body(body []*ir.Instr) {
	e.instrs, e.vars, e.memories = map[*ir.Instr]int{}, map[*ir.Var]int{}, map[*ir.Memory]int{}
	vars, memories := ir.Vars(body), ir.Memories(body)
	e.number(len(vars))
	for i, v := range vars {
		e.vars[v] = i
		e.number(code(types[:], v.Type))
		e.text(v.Name)
	}
	e.number(len(memories))
	for i, m := range memories {
		e.memories[m] = i + 1
		switch e.number(code(spaces[:], m.Space)); m.Space {
		case ir.Global:
			e.number(m.Param)
		case ir.Table:
			e.number(e.table(m))
		default:
			e.number(m.Size, m.Align)
			e.text(m.Name)
		}
	}
	e.list(body)
}

func (e *encoder) list(list []*ir.Instr) {
	e.number(len(list))
	for _, in := range list {
		e.instrs[in] = len(e.instrs)
		e.number(code(ops[:], in.Op))
		e.data = append(e.data, byte(code(types[:], in.Type)|min(len(in.Args), manyArgs)<<typeBits))
		if len(in.Args) >= manyArgs {
			e.number(len(in.Args))
		}
		e.fields(in)
		for _, a := range in.Args {
			e.operand(in, a)
		}
		if in.Op.HasBody() {
			e.list(in.Body)
		}
		if in.Op == ir.OpIf {
			e.list(in.Else)
		}
	}
}

func (e *encoder) fields(in *ir.Instr) {
	at := len(e.data)
	e.data = append(e.data, 0)
	has := func(bit int, set bool) bool {
		e.data[at] |= byte(flag(set, bit))
		return set
	}
	if has(hasImm, in.Imm != 0) {
		e.signed(in.Imm)
	}
	if has(hasWidth, in.Width != 0) {
		e.number(in.Width)
	}
	if has(hasVar, in.Var != nil) {
		e.number(e.vars[in.Var])
	}
	if has(hasMem, in.Mem != nil) {
		e.number(e.memories[in.Mem])
	}
	if has(hasTarget, in.Target != nil) {
		e.number(e.instrs[in] - e.instrs[in.Target])
	}
	if has(hasFunc, in.Func != nil) {
		e.number(e.function(in.Func))
	}
	if has(hasReason, in.Reason != "") {
		if i := slim.Index(e.reasons, in.Reason); i >= 0 {
			e.number(i)
		} else {
			e.number(len(e.reasons))
			e.text(in.Reason)
			e.reasons = append(e.reasons, in.Reason)
		}
	}
	if has(hasPos, in.Pos != nil && (in.Pos.Line != e.pos.Line || in.Pos.Filename != e.pos.Filename)) {
		e.position(in.Pos)
	}
}

func (e *encoder) operand(user, a *ir.Instr) {
	if !a.IsConst() {
		e.number(2 * (e.instrs[user] - e.instrs[a]))
		return
	}
	switch e.number(2*code(types[:], a.Type) + 1); a.Type {
	case ir.Ref:
		e.number(e.memories[a.Mem])
	case ir.F32: // the low bits are often zero
		e.number(int(bits.ReverseBytes32(uint32(a.Imm))))
	case ir.F64:
		e.number(int(bits.ReverseBytes64(uint64(a.Imm))))
	default:
		e.signed(a.Int())
	}
}
