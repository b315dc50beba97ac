package ptxsim

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// An instr is an instruction that is ready to run. Operands are registers' numbers.
type instr struct {
	guard, d, a, b, c int32
	base              int32  // of its address
	when              uint64 // what the guard holds if it is to run
	mask              uint64 // of d
	meaning
	operands []int32 // but for an address or a label
	offset   uint64  // of its address
	target   int     // of its label

	line int
	text string
}

// decoded is a form that has been narrowed to one mnemonic.
type decoded struct {
	mnemonic
	meaning
	operands []operand
	since    release
}

type operand struct {
	typ
	word             string
	written, relaxed bool
	length           int  // of a vector, or 1
	braced           bool // even if its length is 1
}

var patterns = sync.OnceValue(func() (all []*regexp.Regexp) {
	for _, f := range instructions {
		all = append(all, regexp.MustCompile("^("+strings.ReplaceAll(f.names, ".", `\.`)+")$"))
	}
	return all
})

func formsOf(name string) (found []decoded) {
	m := mnemonic{parts: strings.Split(name, ".")}
	for _, part := range m.parts {
		if t, ok := types[part]; ok {
			m.types = append(m.types, t)
		}
	}
	for i, f := range instructions {
		if !patterns()[i].MatchString(name) {
			continue
		}
		d := decoded{mnemonic: m, meaning: f.meaning(m), since: f.since}
		if d.warp != nil || d.group != nil {
			d.effect = wait
		}
		for word := range strings.FieldsSeq(f.operands) {
			d.operands = append(d.operands, m.operand(word))
		}
		found = append(found, d)
	}
	return found
}

// operand interprets a word of a form's operands.
func (m mnemonic) operand(word string) operand {
	o := operand{length: 1}
	word, o.written = strings.CutPrefix(word, "=")
	word, o.relaxed = strings.CutPrefix(word, "~")
	if word[0] == 'v' {
		o.length, word = m.lanes(), word[1:]
	} else if word[0] == 'n' {
		o.length, word = m.columns()/2, word[1:]
	} else if isDigit(word[0]) {
		o.length, o.braced, word = int(word[0]-'0'), true, word[1:]
	}
	switch o.word = word; word {
	case "T":
		o.typ = m.last()
	case "D":
		o.typ = m.first()
	case "W":
		o.typ = typ{m.last().kind, m.last().bits * 2}
	case "H":
		o.typ = typ{m.last().kind, m.last().bits / 2}
	default:
		o.typ = types[word]
	}
	return o
}

// A body decodes the statements of one kernel.
type body struct {
	*parser
	*kernel
	scope
	registers map[string]register // that are declared singly, or have been used
	ranges    map[string]register // by prefix, with their count for a number
	constants map[uint64]int32
	labels    map[string]int
	jumps     map[int]string // the label of each instruction that has one
	calls     []call         // that have yet to be linked
}

type register struct {
	typ
	number int32
}

func newBody(p *parser, s scope) *body {
	b := &body{
		parser: p, kernel: &kernel{initial: make([]uint64, regFirst), masks: make([]uint64, regFirst)}, scope: s,
		registers: map[string]register{"%laneid": {u32, regLane}}, ranges: map[string]register{},
		constants: map[uint64]int32{}, labels: map[string]int{}, jumps: map[int]string{},
	}
	for name, first := range map[string]int32{"%tid.": regTid, "%ntid.": regNtid, "%ctaid.": regCtaid, "%nctaid.": regNctaid} {
		for d, letter := range "xyz" {
			b.registers[name+string(letter)] = register{u32, first + int32(d)}
		}
	}
	return b
}

// statements reads up to the closing brace, at which control does last.
func (b *body) statements(last func(*thread, *instr)) {
	for !b.accept("}") {
		switch {
		case b.accept(".loc"):
			b.count()
			b.count()
			b.count()
		case b.accept(".reg"):
			t := b.typ()
			b.list(func() { b.declare(t) })
			b.expect(";")
		case strings.HasPrefix(b.token, "."):
			b.variable(&b.scope, shared, local)
			b.expect(";")
		default:
			b.instruction()
		}
	}
	b.code = append(b.code, instr{meaning: meaning{effect: last}})
	for at, label := range b.jumps {
		target, ok := b.labels[label]
		if b.code[at].target = target; !ok {
			b.last = b.code[at].line
			failf("unknown label %s", label)
		}
	}
}

func (b *body) declare(t typ) {
	name := b.parser.name()
	if b.accept("<") {
		if _, taken := b.ranges[name]; taken {
			failf("%s is declared twice", name)
		}
		b.ranges[name] = register{t, int32(b.count())}
		b.expect(">")
		return
	}
	if _, taken := b.lookUp(name); taken {
		failf("%s is declared twice", name)
	}
	b.registers[name] = register{t, b.allocate(garbage, t.mask())}
}

func (b *body) allocate(value, mask uint64) int32 {
	b.initial, b.masks = append(b.initial, value&mask), append(b.masks, mask)
	return int32(len(b.initial) - 1)
}

func (b *body) constant(value uint64) int32 {
	if b.constants[value] == 0 {
		b.constants[value] = b.allocate(value, 1<<64-1)
	}
	return b.constants[value]
}

func (b *body) lookUp(name string) (register, bool) {
	if r, ok := b.registers[name]; ok {
		return r, true
	}
	prefix := strings.TrimRight(name, "0123456789")
	all := b.ranges[prefix]
	if n, err := strconv.Atoi(name[len(prefix):]); err != nil || n >= int(all.number) {
		return register{}, false
	}
	r := register{all.typ, b.allocate(garbage, all.mask())}
	b.registers[name] = r
	return r, true
}

// instruction reads an instruction or a label.
func (b *body) instruction() {
	in, start := instr{line: b.line}, b.start
	if b.accept("@") {
		in.when = bit(!b.accept("!"))
		in.guard = b.register(operand{typ: pred}, false)
	}
	name := b.take()
	if in.guard == 0 && b.accept(":") {
		if _, taken := b.labels[name]; taken {
			failf("%s is declared twice", name)
		}
		b.labels[name] = len(b.code)
		return
	}
	if name == "call" {
		b.call(in)
		return
	}
	if b.forms[name] == nil {
		if b.forms[name] = formsOf(name); b.forms[name] == nil {
			failf("unknown instruction %q", name)
		}
	}

	// If no form fits, the first one's complaint stands.
	before := b.scanner
	var complaint failure
	for i := range b.forms[name] {
		b.scanner = before
		switch f := b.try(&in, &b.forms[name][i]); {
		case f == "":
			in.text = b.text[start:b.start]
			b.take()
			b.code = append(b.code, in)
			return
		case i == 0:
			complaint = f
		}
	}
	panic(complaint)
}

// try reads the operands of one form, up to the semicolon.
func (b *body) try(in *instr, d *decoded) (complaint failure) {
	defer catch(func(f failure) { complaint = f })
	if d.since.sm > b.release.sm || d.since.isa > b.release.isa {
		failf("it needs sm_%d and PTX %d.%d", d.since.sm, d.since.isa/10, d.since.isa%10)
	}
	in.meaning, in.operands = d.meaning, make([]int32, 0, 4)
	for i, o := range d.operands {
		if i > 0 {
			b.expect(",")
		}
		switch {
		case o.word == "[]":
			b.address(in, d.space())
		case o.word == "[u64]":
			b.expect("[")
			in.operands = append(in.operands, b.register(operand{typ: types["u64"]}, false))
			b.expect("]")
		case o.word == "label":
			b.jumps[len(b.code)] = b.parser.name()
		case o.length > 1 || o.braced:
			for _, before := range "{" + strings.Repeat(",", o.length-1) {
				b.expect(string(before))
				in.operands = append(in.operands, b.value(o, false))
			}
			b.expect("}")
		default:
			op := d.parts[0]
			in.operands = append(in.operands, b.value(o, op == "mov" || op == "cvt" || op == "cvta"))
		}
	}
	if b.token != ";" {
		failf("got %q, want %q", b.token, ";")
	}
	first := in.operands[:4] // those that are absent are register 0
	in.d, in.a, in.b, in.c, in.mask = first[0], first[1], first[2], first[3], b.masks[first[0]]
	return ""
}

// value reads a register or a constant. Only instructions that move can read a
// special register, or the address of a variable.
func (b *body) value(o operand, moves bool) int32 {
	if o.written || b.token == "" {
		return b.register(o, false)
	}
	if b.token == "-" || isDigit(b.token[0]) {
		return b.constant(b.literal(o.typ))
	}
	if v, ok := b.named[b.token]; ok && moves {
		if b.take(); o.isFloat() || o.bits < 32 || v.base > o.mask() {
			failf("the address of %s is no %v", v.name, o.typ)
		}
		return b.constant(v.base)
	}
	return b.register(o, moves)
}

func (b *body) register(o operand, special bool) int32 {
	name := b.take()
	r, ok := b.lookUp(name)
	switch {
	case !ok:
		failf("%q is no register", name)
	case r.number < regFirst && !special:
		failf("%s can only be moved from", name)
	case !o.takes(r.typ, o.relaxed):
		failf("%s is a %v, which does not fit %v", name, r.typ, o.typ)
	}
	return r.number
}

func (b *body) address(in *instr, s space) {
	b.expect("[")
	if v, ok := b.named[b.token]; ok {
		if b.take(); s == generic {
			in.offset = v.space.window()
		} else if s != v.space {
			failf("%s is in %s memory", v.name, spaceNames[v.space])
		}
		in.offset += v.base
	} else if s == global || s == generic {
		in.base = b.register(operand{typ: types["u64"]}, false)
	} else {
		in.base = b.register(operand{typ: u32, relaxed: true}, false)
	}
	if b.accept("+") {
		offset := b.integer(32)
		if int64(offset) != int64(int32(offset)) {
			failf("the offset does not fit in 32 signed bits")
		}
		in.offset += offset
	}
	b.expect("]")
}
