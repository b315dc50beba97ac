package marks

import (
	"strings"
	"unicode/utf8"
)

// Each word in these has a space on either side.
const (
	operators = " &^= <<= >>= ... && || <- ++ -- == != <= >= := << >> &^ += -= *= /= %= &= |= ^= "
	// After these, Go puts no semicolon at the end of a line.
	unfinished = " case chan const default defer else for func go goto if import interface map package range select struct switch type var "
)

func among(words, word string) bool { return strings.Contains(words, " "+word+" ") }

// A scanner cuts Go into tokens, as package go/scanner does, which would add 64 KB to every program.
// Text that is not Go gives tokens too.
type scanner struct {
	text     string
	at       int
	line     int  // how many have ended before at
	mayEnd   bool // the end of the line would end a statement
	hasEnded bool // a comment has held the end of such a line
}

// next returns a token or a comment, with its offset and its line, or "" after the last.
// The end of a line that ends a statement is a semicolon.
func (s *scanner) next() (token string, at, line int) {
	for ; !s.hasEnded && s.at < len(s.text); s.at++ {
		switch c := s.text[s.at]; {
		case c == '\n' && !s.mayEnd:
			s.line++
		case c == '\n':
			return s.semicolon()
		case c != ' ' && c != '\t' && c != '\r':
			return s.take()
		}
	}
	if s.mayEnd {
		return s.semicolon()
	}
	return "", s.at, s.line
}

func (s *scanner) semicolon() (token string, at, line int) {
	s.mayEnd, s.hasEnded = false, false
	return ";", s.at, s.line
}

func (s *scanner) take() (token string, at, line int) {
	at, line = s.at, s.line
	token = s.text[at : at+tokenLength(s.text[at:])]
	s.at, s.line = at+len(token), line+strings.Count(token, "\n")
	switch c := token[0]; {
	case isComment(token):
		s.hasEnded = s.mayEnd && s.line > line
	case isLetter(c):
		s.mayEnd = !among(unfinished, token)
	default:
		s.mayEnd = isNumber(token) || strings.IndexByte("\"'`)]}", c) >= 0 || token == "++" || token == "--"
	}
	if token[0] == '`' {
		token = strings.ReplaceAll(token, "\r", "")
	}
	return token, at, line
}

// tokenLength measures the token or the comment that starts a text.
func tokenLength(text string) int {
	n := 1
	switch c := text[0]; {
	case strings.HasPrefix(text, "//"):
		n = through(text, 2, "\n")
		return len(strings.TrimSuffix(text[:n], "\n"))
	case strings.HasPrefix(text, "/*"):
		return through(text, 2, "*/")
	case c == '`':
		return through(text, 1, "`")
	case c == '"' || c == '\'':
		for ; n < len(text) && text[n] != c; n++ {
			if text[n] == '\\' {
				n++
			}
		}
		return min(n+1, len(text))
	case isLetter(c):
		for n < len(text) && (isLetter(text[n]) || isDigit(text[n])) {
			n++
		}
	case isNumber(text):
		exponent := byte('e')
		if len(text) > 1 && text[1]|lowerCase == 'x' {
			exponent = 'p'
		}
		for ; n < len(text); n++ {
			if c := text[n]; !isLetter(c) && !isDigit(c) && c != '.' && (c != '+' && c != '-' || text[n-1]|lowerCase != exponent) {
				break
			}
		}
	default:
		for n = min(3, len(text)); n > 1 && !among(operators, text[:n]); {
			n--
		}
	}
	return n
}

// through measures a text to the end of the first closer from an offset on, or all of it if it has none.
func through(text string, from int, closer string) int {
	if i := strings.Index(text[from:], closer); i >= 0 {
		return from + i + len(closer)
	}
	return len(text)
}

const lowerCase = 'a' - 'A'

func isLetter(c byte) bool {
	return 'a' <= c|lowerCase && c|lowerCase <= 'z' || c == '_' || c >= utf8.RuneSelf
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isNumber(text string) bool {
	return isDigit(text[0]) || text[0] == '.' && len(text) > 1 && isDigit(text[1])
}

func isComment(token string) bool {
	return len(token) > 1 && token[0] == '/' && (token[1] == '/' || token[1] == '*')
}

func newScanner(text string) *scanner {
	return &scanner{text: text, at: len(text) - len(strings.TrimPrefix(text, "\ufeff"))}
}
