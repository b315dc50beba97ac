package marks

import (
	goscanner "go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/testing/expect"
)

const rare = "\ufeffvar\n(é1, _ = 0x1e+2-0X1P-2i+1e+5-.5E-3+1., '\\''+\"\\\\\"+`a\r\n\\`) // c\r\n" +
	"a /* b\n */ c /**/ /*/ */\nif x<-y; a&^=b&^c&&d {x++\n} else\n{ f(z...)\nreturn\n~i>>=j<<k; y--} //\nend"

func TestTokensAreThoseOfGosScanner(t *testing.T) {
	texts := []string{rare}
	for _, name := range expect.Value(filepath.Glob("../../*/*.go"))(t) {
		texts = append(texts, string(expect.Value(os.ReadFile(name))(t)))
	}
	for _, text := range texts {
		var gos goscanner.Scanner
		file := token.NewFileSet().AddFile("", -1, len(text))
		gos.Init(file, []byte(text), func(p token.Position, why string) { t.Fatal(p, why) }, goscanner.ScanComments)
		for s := newScanner(text); ; {
			pos, tok, want := gos.Scan()
			got, at, line := s.next()
			if tok.IsOperator() || tok == token.TILDE {
				want = tok.String()
			} else if tok == token.COMMENT {
				got = strings.ReplaceAll(got, "\r", "")
			}
			if got != want {
				t.Fatalf("%q, want %q, at %.40q", got, want, text[at:])
			} else if tok == token.EOF {
				break
			}
			if p := file.PositionFor(pos, false); got != ";" && (at != p.Offset || line+1 != p.Line) {
				t.Fatalf("%q is at %d on line %d, want %d and %d", got, at, line+1, p.Offset, p.Line)
			}
		}
	}
}
