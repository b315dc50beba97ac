package stored

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/archive"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/slim"
)

// Bounds on what a record may ask for. gantry gen stays within them.
const (
	// MaxNesting is how deep lists may nest within one function, and calls.
	MaxNesting = 5000

	maxMemory = 1 << 30
	maxItems  = 1 << 10
)

// A File is a generated file, whose records are decoded as they are needed. It
// never changes, and each result has instructions of its own.
type File struct{ records []archive.Record }

// Open checks a file's frame.
func Open(file string) (File, error) {
	records, err := archive.Read(file)
	return File{records}, err
}

// Kernel decodes a kernel, and all that it calls. The key is all that was read.
func (f File) Kernel(name string) (k Kernel, key string, err error) {
	r := f.reader()
	defer r.catch(&err)
	k = r.open(f.find(archive.Kernel, name), archive.Kernel).kernel()
	return k, string(slim.Concat(r.read...)), nil
}

// Func decodes a function that needs no caller, or returns nil if the file lacks it.
func (f File) Func(name string) (fn *ir.Func, err error) {
	i := f.find(funcRecord, name)
	if i < 0 {
		return nil, nil
	}
	r := f.reader()
	defer r.catch(&err)
	return r.function(i), nil
}

//go:noinline
func (f File) find(kind, name string) int {
	return slices.IndexFunc(f.records, func(r archive.Record) bool { return r.Name == name && r.Kind == kind })
}

// A reader decodes one kernel or function, with the records that it refers to.
type reader struct {
	File
	read   [][]byte // each record, after its name and its length
	funcs  map[int]*ir.Func
	tables map[int]*ir.Memory
	calls  int // how deep the function that is being decoded is called
}

func (f File) reader() *reader {
	return &reader{File: f, funcs: map[int]*ir.Func{}, tables: map[int]*ir.Memory{}}
}

// A damage unwinds the decoding.
type damage struct{ error }

//go:noinline
func require(ok bool, what string) {
	if !ok {
		panic(damage{errs.Errorf("%w (%s)", archive.ErrDamaged, what)})
	}
}

func verified(err error) {
	if err != nil {
		require(false, err.Error())
	}
}

func (*reader) catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case damage:
		*err = r.error
	default:
		panic(r)
	}
}

func (r *reader) open(index int, kinds ...string) *decoder {
	require(index >= 0 && slim.Contains(kinds, r.records[index].Kind), "no such "+kinds[0])
	data, err := r.records[index].Data()
	verified(err)
	r.read = append(r.read, fmt.Appendf(nil, "%q %d", r.records[index].Name, len(data)), data)
	return &decoder{reader: r, index: index, name: r.records[index].Name, data: data}
}

func (r *reader) table(index int) *ir.Memory {
	if r.tables[index] == nil {
		d := r.open(index, tableRecord)
		align := d.align()
		require(len(d.data) > 0, "an empty table")
		r.tables[index] = &ir.Memory{Name: d.name, Space: ir.Table, Size: len(d.data), Align: align, Data: d.data}
	}
	return r.tables[index]
}

func (r *reader) function(index int) *ir.Func {
	if r.funcs[index] != nil {
		return r.funcs[index]
	}
	r.calls++
	require(r.calls <= MaxNesting, "calls too deep")
	d := r.open(index, funcRecord, namedRecord)
	f := &ir.Func{Name: d.name, Params: d.signature(), Results: d.signature(), Named: r.records[index].Kind == namedRecord}
	if !f.Named {
		f.Body = d.body()
		verified(ir.VerifyFunc(f))
	}
	r.calls--
	r.funcs[index] = f
	return f
}

// A decoder reads one record.
type decoder struct {
	*reader
	index int
	name  string
	data  []byte

	k        *ir.Kernel // nil in a function
	pos      *ir.Pos
	instrs   []*ir.Instr
	vars     []*ir.Var
	memories []*ir.Memory // the first is nil
	reasons  []string
}

func (d *decoder) bits() uint64 {
	x, n := binary.Uvarint(d.data)
	require(n > 0, "a record ends early")
	d.data = d.data[n:]
	return x
}

func (d *decoder) signed() int64 {
	x := d.bits()
	return int64(x>>1) ^ -int64(x&1)
}

// below reads a number that is less than n.
func (d *decoder) below(n int) int {
	x := d.bits()
	require(x < uint64(n), "a number is out of range")
	return int(x)
}

// length reads that of something whose parts take at least a byte each.
func (d *decoder) length() int { return d.below(len(d.data)) }

func (d *decoder) earlier() int { return d.below(d.index) }

func (d *decoder) take(n int) []byte {
	require(n <= len(d.data), "a record ends early")
	taken := d.data[:n]
	d.data = d.data[n:]
	return taken
}

func (d *decoder) text() string { return string(d.take(d.length())) }

func (d *decoder) sum() uint32 { return binary.LittleEndian.Uint32(d.take(4)) }

func (d *decoder) file() string { return d.open(d.earlier(), fileRecord).name }

func (d *decoder) align() int {
	n := d.below(9)
	require(bits.OnesCount(uint(n)) == 1, "a wrong alignment")
	return n
}

// known returns what a code stands for. An unknown one in a file with the right
// checksum is from a later release.
//
//go:noinline
func known[T any](all []T, code uint64) T {
	if code >= uint64(len(all)) {
		panic(damage{errors.New("the kernel has an operation or a type that this Gantry does not know; upgrade Gantry, or run go generate")})
	}
	return all[code]
}

func (d *decoder) valueType() ir.Type {
	t := known(types[:], d.bits())
	require(t != ir.Void, "a value has no type")
	return t
}

func (d *decoder) signature() []ir.Type {
	list := make([]ir.Type, d.length())
	for i := range list {
		list[i] = d.valueType()
	}
	return list
}

func (d *decoder) position() {
	step, at := d.signed(), new(*cmp.Or(d.pos, &ir.Pos{}))
	if at.Line += int(step >> 1); step&1 != 0 {
		at.Filename = d.file()
	}
	require(at.Line > 0 && at.Line <= math.MaxInt32, "a wrong line")
	d.pos = at
}

func (d *decoder) kernel() Kernel {
	d.position()
	d.k = &ir.Kernel{Name: d.name, Pos: *d.pos, Group: [3]int{d.below(maxItems + 1), d.below(maxItems + 1), d.below(maxItems + 1)}}
	k, flags := Kernel{Kernel: d.k}, d.below((ir.MaxRegisters+1)*oneRegister)
	k.Registers = flags / oneRegister
	k.Exact, k.Unchecked, k.Fast, k.Standard = flags&isExact != 0, flags&isUnchecked != 0, flags&isFast != 0, flags&isStandard != 0
	require(k.Items() > 0 && k.Items() <= maxItems || k.Group == [3]int{} && k.Exact, "a wrong group size")
	for i := range d.length() {
		p := &ir.Param{Param: devimage.Param{Name: d.text(), Kind: known(kinds[:], d.bits()), Size: d.below(maxMemory + 1)}, Align: d.align()}
		if p.Class = known(classes[:], d.bits()); p.Kind == devimage.ParamBuffer {
			require(p.Size > 0, "an element has no size")
			p.Memory = &ir.Memory{Name: p.Name, Space: ir.Global, Align: p.Align, Param: i}
		}
		k.Params, k.Layouts = append(k.Params, p), append(k.Layouts, d.sum())
	}
	require(goabi.LayoutOf(k.Describe().Params).ParamBytes() <= goabi.MaxParamBytes, "too many parameters")
	for range d.length() {
		k.Watched = append(k.Watched, d.table(d.earlier()))
	}
	for range d.length() {
		s := Source{Module: d.file()}
		s.Package = s.Module + d.text()
		for range d.length() {
			name, flags := d.text(), d.below(markFlags)
			m := Mark{Name: name, Absent: flags&isAbsent != 0, Copied: flags&isCopied != 0}
			if !m.Absent {
				m.Sum = d.sum()
			}
			s.Marks = append(s.Marks, m)
		}
		k.Sources = append(k.Sources, s)
	}
	k.Body = d.body()
	verified(ir.Verify(k.Kernel, ir.Stored))
	return k
}

func (d *decoder) body() []*ir.Instr {
	for range d.length() {
		d.vars = append(d.vars, &ir.Var{Type: d.valueType(), Name: d.text()})
	}
	d.memories = []*ir.Memory{nil}
	for range d.length() {
		d.memories = append(d.memories, d.memory())
	}
	body := d.list(0)
	require(len(d.data) == 0, "a record goes on")
	return body
}

func (d *decoder) memory() *ir.Memory {
	space := known(spaces[:], d.bits())
	require(d.k != nil || space != ir.Global, "a function has a kernel's memory")
	switch space {
	case ir.Global:
		m := d.k.Params[d.below(len(d.k.Params))].Memory
		require(m != nil, "a value is used as a buffer")
		return m
	case ir.Table:
		return d.table(d.earlier())
	}
	m := &ir.Memory{Space: space, Size: d.below(maxMemory + 1), Align: d.align(), Name: d.text()}
	require(m.Size > 0 && (space == ir.Private || (d.k == nil || !d.k.Exact) && m.Size%4 == 0 && m.Align >= 4), "a wrong memory")
	return m
}

func (d *decoder) list(depth int) []*ir.Instr {
	require(depth <= MaxNesting, "lists too deep")
	var list []*ir.Instr
	for range d.length() {
		in := &ir.Instr{Op: known(ops[:], d.bits())}
		head := d.take(1)[0]
		in.Type = known(types[:], uint64(head&(1<<typeBits-1)))
		args := int(head >> typeBits)
		if args == manyArgs {
			args = d.length()
		}
		d.fields(in)
		in.Args = make([]*ir.Instr, args)
		for i := range in.Args {
			in.Args[i] = d.operand()
		}
		list, d.instrs = append(list, in), append(d.instrs, in)
		if in.Op.HasBody() {
			in.Body = d.list(depth + 1)
		}
		if in.Op == ir.OpIf {
			in.Else = d.list(depth + 1)
		}
	}
	return list
}

func (d *decoder) fields(in *ir.Instr) {
	has := d.take(1)[0]
	if has&hasImm != 0 {
		in.Imm = d.signed()
	}
	if has&hasWidth != 0 {
		in.Width = d.below(9)
	}
	if has&hasVar != 0 {
		in.Var = d.vars[d.below(len(d.vars))]
	}
	if has&hasMem != 0 {
		in.Mem = d.memories[d.below(len(d.memories))]
	}
	if has&hasTarget != 0 {
		in.Target = d.back(d.bits())
	}
	if has&hasFunc != 0 {
		in.Func = d.function(d.earlier())
	}
	if has&hasReason != 0 {
		i := d.below(len(d.reasons) + 1)
		if i == len(d.reasons) {
			d.reasons = append(d.reasons, d.text())
		}
		in.Reason = d.reasons[i]
	}
	if has&hasPos != 0 {
		d.position()
	}
	in.Pos = d.pos
}

func (d *decoder) back(distance uint64) *ir.Instr {
	require(distance > 0 && distance <= uint64(len(d.instrs)), "no such instruction")
	return d.instrs[len(d.instrs)-int(distance)]
}

func (d *decoder) operand() *ir.Instr {
	x := d.bits()
	if x&1 == 0 {
		return d.back(x >> 1)
	}
	switch t := known(types[:], x>>1); t {
	case ir.Ref:
		return ir.ConstRef(d.memories[d.below(len(d.memories))])
	case ir.F32:
		return ir.Const(t, int64(bits.ReverseBytes32(uint32(d.bits()))))
	case ir.F64:
		return ir.Const(t, int64(bits.ReverseBytes64(d.bits())))
	case ir.Bool:
		return ir.ConstBool(d.signed() != 0)
	default:
		return ir.Const(t, d.signed())
	}
}
