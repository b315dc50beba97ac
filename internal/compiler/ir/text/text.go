// Package text reads what ir.Kernel.String writes, so that a test can show a pass
// by a kernel before and after it. A table's bytes are all zero.
package text

import (
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// Parse returns a kernel, which it does not verify.
func Parse(text string) (*ir.Kernel, error) {
	p := parser{k: &ir.Kernel{Pos: ir.Pos{Filename: "k.go", Line: 1}}, memories: map[string]*ir.Memory{"@nil": nil}, funcs: map[string]*ir.Func{}}
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		if p.line(strings.TrimRight(line, "\r\n")); p.err != nil {
			return nil, fmt.Errorf("%q: %w", strings.TrimSpace(line), p.err)
		}
	}
	return p.k, nil
}

type parser struct {
	k        *ir.Kernel
	memories map[string]*ir.Memory
	funcs    map[string]*ir.Func
	err      error

	// These start again in each body.
	values map[string]*ir.Instr
	vars   map[string]*ir.Var
	pos    *ir.Pos
	lists  []*[]*ir.Instr // by depth
}

func (p *parser) fail(format string, args ...any) {
	p.err = errors.Join(p.err, fmt.Errorf(format, args...))
}

func (p *parser) number(word string) int64 {
	n, err := strconv.ParseInt(word, 0, 64)
	p.err = errors.Join(p.err, err)
	return n
}

// setting returns the number in a word like size=4, or 0 if there is none.
func (p *parser) setting(words []string, name string) int {
	for _, word := range words {
		if n, ok := strings.CutPrefix(word, name+"="); ok {
			return int(p.number(n))
		}
	}
	return 0
}

// hint returns the name in a word like @x#1.
func hint(word string) string {
	name, _, _ := strings.Cut(word[1:], "#")
	return name
}

func (p *parser) typ(word string) ir.Type {
	lane, lanes, vector := strings.Cut(word, "x")
	for _, t := range []ir.Type{ir.Bool, ir.I32, ir.I64, ir.F16, ir.F32, ir.F64, ir.Ref} {
		if t.String() == lane && vector {
			return ir.Vector(t, int(p.number(lanes)))
		} else if t.String() == lane {
			return t
		}
	}
	p.fail("%q is no type", word)
	return ir.Void
}

func (p *parser) begin(body *[]*ir.Instr) {
	p.values, p.vars, p.pos, p.lists = map[string]*ir.Instr{}, map[string]*ir.Var{}, nil, []*[]*ir.Instr{body}
}

func (p *parser) line(line string) {
	depth, words := (len(line)-len(strings.TrimLeft(line, " ")))/2-1, strings.Fields(line)
	spaces := map[string]ir.Space{"slice": ir.Global, "global": ir.Global, "shared": ir.Shared, "private": ir.Private, "table": ir.Table}
	switch first := words[0]; {
	case first == "kernel" && len(words) > 1:
		p.header(words[1:])
	case first == "func" && len(words) > 1:
		f := p.function(words[1])
		params, results, _ := strings.Cut(strings.Join(words[2:], " "), "]")
		f.Params, f.Results = p.types(params), p.types(results)
		p.begin(&f.Body)
	case depth < 0 || depth >= len(p.lists):
		p.fail("wrong indentation")
	case first == "value" && len(words) > 1:
		param := devimage.Param{Name: strings.Trim(words[1], `"`), Kind: devimage.ParamValue, Size: p.setting(words, "size")}
		p.k.Params = append(p.k.Params, &ir.Param{Param: param, Align: alignOf(param.Size)})
	case spaces[first] != 0 && len(words) > 1:
		p.memory(spaces[first], words)
	case first == "else" && depth+1 < len(p.lists):
		list := *p.lists[depth]
		p.lists = append(p.lists[:depth+1], &list[len(list)-1].Else)
	default:
		in := p.instr(strings.TrimSpace(line))
		*p.lists[depth] = append(*p.lists[depth], in)
		p.lists = append(p.lists[:depth+1], &in.Body)
	}
}

func alignOf(size int) int { return 1 << bits.TrailingZeros(uint(size|8)) }

func (p *parser) types(list string) (all []ir.Type) {
	for word := range strings.FieldsSeq(strings.Trim(list, "[] ")) {
		all = append(all, p.typ(word))
	}
	return all
}

func (p *parser) header(words []string) {
	p.k.Name = words[0]
	for _, word := range words[1:] {
		switch g := &p.k.Group; word {
		case "exact":
			p.k.Exact = true
		case "unchecked":
			p.k.Unchecked = true
		case "fast":
			p.k.Fast = true
		case "standard":
			p.k.Standard = true
		default:
			if strings.HasPrefix(word, "registers=") {
				p.k.Registers = p.setting(words, "registers")
				continue
			}
			_, p.err = fmt.Sscanf(word, "group=%d,%d,%d", &g[0], &g[1], &g[2])
		}
	}
	p.begin(&p.k.Body)
}

func (p *parser) memory(space ir.Space, words []string) {
	m := &ir.Memory{Name: hint(words[1]), Space: space, Size: p.setting(words, "size"), Align: p.setting(words, "align"), Volatile: words[0] == "global"}
	switch p.memories[words[1]] = m; words[0] {
	case "table":
		m.Data = make([]byte, m.Size)
	case "slice":
		param := &ir.Param{Param: devimage.Param{Name: m.Name, Kind: devimage.ParamBuffer, Size: m.Size}, Align: alignOf(m.Size), Memory: m}
		m.Size, m.Align, m.Param, p.k.Params = 0, param.Align, len(p.k.Params), append(p.k.Params, param)
	}
}

// function returns that of a word like !f#0. A named one gets its types from its uses.
func (p *parser) function(word string) *ir.Func {
	if p.funcs[word] == nil {
		p.funcs[word] = &ir.Func{Name: hint(word), Named: !strings.Contains(word, "#")}
	}
	return p.funcs[word]
}

func (p *parser) instr(line string) *ir.Instr {
	in := &ir.Instr{}
	if before, quoted, ok := strings.Cut(line, ` "`); ok {
		quoted, p.err = strconv.QuotedPrefix(`"` + quoted)
		in.Reason, _ = strconv.Unquote(quoted)
		line = before + line[len(before)+1+len(quoted):]
	}
	line, at, moved := strings.Cut(line, " ; ")
	if file, number, _ := strings.Cut(at, ":"); moved {
		p.pos = &ir.Pos{Filename: file, Line: int(p.number(number))}
	}
	if result, rest, ok := strings.Cut(line, " = "); ok {
		name, t, typed := strings.Cut(result, " ")
		if p.values[name], line = in, rest; typed {
			in.Type = p.typ(t)
		}
	}
	words := strings.Fields(line)
	for op := range ir.Ops {
		if len(words) > 0 && op.String() == words[0] {
			in.Op, in.Pos = op, p.pos
			p.fields(in, words[1:])
			return in
		}
	}
	p.fail("unknown operation")
	return in
}

func (p *parser) fields(in *ir.Instr, words []string) {
	for _, word := range words {
		switch word[0] {
		case '$':
			if p.vars[word] == nil {
				p.vars[word] = &ir.Var{Name: hint(word)}
			}
			in.Var = p.vars[word]
		case '@':
			in.Mem = find(p, p.memories, word)
		case '!':
			in.Func = p.function(word)
		case '#':
			index, offset, _ := strings.Cut(word[1:], "+")
			in.Imm = p.number(index)<<32 | p.number(offset)
		case 'w':
			in.Width = p.setting(words, "width")
		case '%', '&', 'b', 'f', 'i':
			in.Args = append(in.Args, p.operand(word))
		default:
			in.Imm = p.number(word)
		}
	}
	if p.err == nil {
		complete(in)
	}
}

// complete sets what the text leaves to be understood.
func complete(in *ir.Instr) {
	switch op := in.Op; {
	case op == ir.OpGet:
		in.Var.Type = in.Type
	case op == ir.OpSet:
		in.Var.Type = in.Args[0].Type
	case op == ir.OpBreak, op == ir.OpResult:
		if in.Target, in.Args = in.Args[0], nil; op == ir.OpResult && len(in.Target.Func.Results) == int(in.Imm) {
			in.Target.Func.Results = append(in.Target.Func.Results, in.Type)
		}
	case op == ir.OpCall && in.Func.Params == nil:
		for _, a := range in.Args {
			in.Func.Params = append(in.Func.Params, a.Type)
		}
	case in.Width == 0 && (op.IsAccess() || op == ir.OpParam):
		in.Width = in.Accessed().Size()
	}
}

func find[T any](p *parser, known map[string]*T, word string) *T {
	x, ok := known[word]
	if !ok {
		p.fail("%s is not defined", word)
	}
	return x
}

func (p *parser) operand(word string) *ir.Instr {
	switch word[0] {
	case '%':
		return find(p, p.values, word)
	case '&':
		return ir.ConstRef(find(p, p.memories, word[1:]))
	}
	name, value, _ := strings.Cut(strings.TrimSuffix(word, ")"), "(")
	t := p.typ(name)
	if !t.IsFloat() {
		return ir.Const(t, p.number(value))
	}
	x, err := strconv.ParseFloat(value, t.Bits())
	p.err = errors.Join(p.err, err)
	return ir.ConstFloat(t, x)
}
