package devimage

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/internal/csource"
	"github.com/gantry-go/gantry/internal/errs"
)

func isPTX(data []byte) bool {
	s := ptxScanner{text: csource.Trim(data)}
	s.next()
	return s.is(".version")
}

// parsePTX reads the declarations, and leaves the instructions to the driver.
func (p *parser) parsePTX(data []byte) (Image, error) {
	data = csource.Trim(data)
	if err := csource.Check(data); err != nil {
		return Image{}, err
	}
	if bytes.Contains(data, []byte("\r\n")) {
		if err := p.spendCopy(len(data)); err != nil {
			return Image{}, err
		}
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	img := Image{Format: FormatPTX, Data: data, Kernels: []Kernel{}}
	s := ptxScanner{budget: &p.budget, text: data}
	if err := s.module(&img); err != nil {
		return Image{}, errs.Errorf("line %d: %w", lineAt(data, s.pos), err)
	}
	return img, nil
}

func lineAt(text []byte, pos int) int { return 1 + bytes.Count(text[:pos], []byte("\n")) }

// A ptxScanner splits PTX into directives, words, strings and punctuation.
type ptxScanner struct {
	*budget
	text  []byte
	pos   int
	token []byte // empty at the end
}

func (s *ptxScanner) is(token string) bool { return string(s.token) == token }

// accept moves past the token if it is the given one.
//
//go:noinline
func (s *ptxScanner) accept(token string) bool {
	found := s.is(token)
	if found {
		s.next()
	}
	return found
}

// take returns the token and moves past it.
func (s *ptxScanner) take() string {
	token := string(s.token)
	s.next()
	return token
}

// name takes the name of a kernel or a parameter.
func (s *ptxScanner) name() string {
	name := s.declare(s.token)
	s.next()
	return name
}

// number takes a positive integer, and gives 0 for anything else.
func (s *ptxScanner) number() int {
	n, err := strconv.ParseInt(strings.TrimSuffix(s.take(), "U"), 0, 32)
	if err != nil {
		return 0
	}
	return int(n)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '$' || c == '%'
}

func (s *ptxScanner) next() {
	s.skipBlanks()
	rest := s.text[s.pos:]
	n := min(1, len(rest))
	switch {
	case n == 0:
	case rest[0] == '"':
		n = through(rest, 1, `"`)
	case rest[0] == '.' || isWordByte(rest[0]):
		for n < len(rest) && (isWordByte(rest[n]) || rest[n] == '.' && isDigit(rest[0])) {
			n++
		}
	}
	s.token, s.pos = rest[:n], s.pos+n
}

// skipBlanks skips white space, comments and the preprocessor's line markers.
func (s *ptxScanner) skipBlanks() {
	for s.pos < len(s.text) {
		switch rest := s.text[s.pos:]; {
		case rest[0] == ' ' || '\t' <= rest[0] && rest[0] <= '\r':
			s.pos++
		case rest[0] == '#' || hasMagic(rest, "//"):
			s.pos += through(rest, 1, "\n")
		case hasMagic(rest, "/*"):
			s.pos += through(rest, 2, "*/")
		default:
			return
		}
	}
}

// through returns the length of text up to and with the first end after from.
func through(text []byte, from int, end string) int {
	if i := bytes.Index(text[from:], []byte(end)); i >= 0 {
		return from + i + len(end)
	}
	return len(text)
}

func (s *ptxScanner) module(img *Image) error {
	s.next()
	s.accept(".version")
	major, minor, _ := strings.Cut(string(s.token), ".")
	var errMajor, errMinor error
	img.Version.Major, errMajor = strconv.Atoi(major)
	img.Version.Minor, errMinor = strconv.Atoi(minor)
	if errMajor != nil || errMinor != nil {
		return errs.Errorf(".version is followed by %.20q, not by a number such as 8.0", s.token)
	}
	s.next()
	for more := s.accept(".target"); more; more = s.accept(",") {
		if arch, ok := parseCUDAArch(s.take()); ok {
			img.Arch = arch.String()
		}
	}
	if img.Arch == "" {
		return errors.New("want a .target such as sm_75 after .version")
	}

	depth, declaring := 0, false
	for len(s.token) > 0 {
		switch string(s.token) {
		case ".entry":
			if k := s.entry(); s.full() {
				return s.excess()
			} else if s.is("{") {
				img.Kernels = append(img.Kernels, k)
			}
			declaring = true
			continue
		case ".visible", ".extern", ".weak", ".func", ".global", ".const", ".shared":
			declaring = true
		case ";":
			declaring = false
		case "{":
			depth++
		case "}":
			if depth, declaring = depth-1, false; depth < 0 {
				return errors.New("a } closes nothing")
			}
		}
		s.next()
	}
	if depth > 0 || declaring {
		return errors.New("cut short: the last declaration does not end")
	}
	return nil
}

// entry reads a kernel's heading, up to its body or a prototype's semicolon.
func (s *ptxScanner) entry() Kernel {
	s.next()
	k := Kernel{Name: s.name(), Params: []Param{}}
	for more := s.accept("(") && !s.is(")"); more; more = s.accept(",") {
		param, ok := s.param()
		if k.Params = append(k.Params, param); !ok || s.full() {
			k.Params = nil
			break
		}
	}
	for len(s.token) > 0 && !s.is("{") && !s.is(";") && !s.full() {
		switch s.take() {
		case ".pragma":
			for hasMagic(s.token, `"`) || s.is(",") {
				s.next()
			}
			s.accept(";")
		case ".reqntid":
			k.Group = [3]int{1, 1, 1}
			for i := 0; i < 3 && (i == 0 || s.accept(",")); i++ {
				k.Group[i] = s.number()
			}
			if min(k.Group[0], k.Group[1], k.Group[2]) == 0 {
				k.Group = [3]int{}
			}
		}
	}
	return k
}

// param reads ".param .u64 .ptr .global .align 4 name" or the like. It gives up
// on what is not a number, a pointer or an array of numbers.
func (s *ptxScanner) param() (p Param, ok bool) {
	var pointer bool
	for hasMagic(s.token, ".") {
		switch word := s.take(); word {
		case ".param", ".global", ".const":
		case ".ptr":
			pointer = true
		case ".align":
			s.next()
		case ".b8", ".b16", ".b32", ".b64", ".b128", ".u64", ".s64": // compilers pass pointers as integers
			p = untypedParam(ptxTypeSize(word))
		case ".u8", ".u16", ".u32", ".s8", ".s16", ".s32":
			p = Param{Kind: ParamValue, Size: ptxTypeSize(word), Class: ClassInteger}
		case ".f32", ".f64":
			p = Param{Kind: ParamValue, Size: ptxTypeSize(word), Class: ClassFloat}
		case ".f16":
			p = untypedParam(2)
		default:
			return Param{}, false
		}
	}
	if pointer {
		p = Param{Kind: ParamBuffer}
	}
	name := s.name()
	for s.accept("[") {
		const limit = 1 << 20 // far more than any device takes
		if p = untypedParam(p.Size * s.number()); p.Size > limit || !s.accept("]") {
			return Param{}, false
		}
	}
	p.Name = name
	return p, p.bytes() > 0 && (s.is(",") || s.is(")"))
}

func ptxTypeSize(name string) int {
	bits, _ := strconv.Atoi(name[len(".b"):])
	return bits / 8
}
