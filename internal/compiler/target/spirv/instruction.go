package spirv

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// An instruction has a binary form, and prints as spirv-as reads it.
type instruction struct {
	op          name
	typ, result id // 0 where it has none
	operands    []operand
}

type operand interface {
	fmt.Stringer
	encode(b []byte) []byte
}

func (in instruction) encode(b []byte) []byte {
	start := len(b)
	b = in.op.encode(b)
	for _, x := range [...]id{in.typ, in.result} {
		if x != 0 {
			b = x.encode(b)
		}
	}
	for _, x := range in.operands {
		b = x.encode(b)
	}
	binary.LittleEndian.PutUint16(b[start+2:], uint16((len(b)-start)/4))
	return b
}

func (in instruction) String() string {
	var s bytes.Buffer
	if in.result != 0 {
		fmt.Fprintf(&s, "%7v = %s", in.result, in.op)
	} else {
		fmt.Fprintf(&s, "%9s %s", "", in.op)
	}
	if in.typ != 0 {
		fmt.Fprint(&s, " ", in.typ)
	}
	for _, x := range in.operands {
		fmt.Fprint(&s, " ", x)
	}
	return s.String()
}

// An id names the result of an instruction.
type id uint32

func (x id) String() string         { return "%" + literal(x).String() }
func (x id) encode(b []byte) []byte { return literal(x).encode(b) }

type literal uint32

func (x literal) String() string         { return strconv.FormatUint(uint64(x), 10) }
func (x literal) encode(b []byte) []byte { return binary.LittleEndian.AppendUint32(b, uint32(x)) }

// A name is an opcode or an enumerant, spelled as in the specification. A | joins the bits of a mask.
type name string

// capabilitySuffix tells a capability from the execution mode of the same name.
const capabilitySuffix = " capability"

func (x name) String() string { return strings.TrimSuffix(string(x), capabilitySuffix) }

func (x name) encode(b []byte) []byte { return x.number().encode(b) }

func (x name) number() literal {
	if n, ok := numbers[x]; ok {
		return n
	}
	first, rest, ok := strings.Cut(string(x), "|")
	if !ok {
		panic("spirv: no number for " + x)
	}
	return name(first).number() | name(rest).number()
}

// A text is a string without NULs.
type text string

func (x text) String() string {
	return `"` + strings.ReplaceAll(strings.ReplaceAll(string(x), `\`, `\\`), `"`, `\"`) + `"`
}

func (x text) encode(b []byte) []byte { return append(append(b, x...), make([]byte, 4-len(x)%4)...) }

// A number is the value of an OpConstant.
type number struct {
	typ  ir.Type
	bits int64
}

func (x number) encode(b []byte) []byte {
	return binary.LittleEndian.AppendUint64(b, uint64(x.bits))[:len(b)+max(4, x.typ.Size())]
}

func (x number) String() string {
	if x.typ.IsInt() {
		return strconv.FormatUint(uint64(x.bits), 10)
	}
	f := ir.Const(x.typ, x.bits).Float()
	if size := math.Abs(f); size == 0 || 0x1p-126 <= size && size <= math.MaxFloat64 {
		return strconv.FormatFloat(f, 'g', -1, 8*x.typ.Size())
	}
	// The assembler reads the rest reliably only as raw words.
	var words []string
	for w := range slices.Chunk(x.encode(nil), 4) {
		words = append(words, fmt.Sprintf("!%#x", binary.LittleEndian.Uint32(w)))
	}
	return strings.Join(words, " ")
}
