package marks

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A File is what the tokens of a Go file tell. Every program links this, and
// Go's parser would add half a megabyte to each.
type File struct {
	Constraint string // its //go:build line
	Decls      []Decl
	Imports    [][2]string // the name that each seems to have, and its path
}

// A Decl is a package-level declaration. Its places are offsets in the file.
type Decl struct {
	Name        string // for a method, that of its type, a dot and its own
	At          int    // the name
	First, Last int    // the tokens at the ends of what gives it its meaning
	Sum         uint32 // of those tokens, so neither layout nor comments count
	Group       uint32 // the same for the group= in a function's directive, or 0 if it has none
}

type word struct {
	text      string
	at, depth int    // depth counts the brackets around it
	directive string // of the comment on the lines just above it
}

// Read lists a file's declarations. Of text that is not Go, it lists any.
func Read(text []byte) *File {
	f := &File{}
	for _, d := range split(f.scan(text), 0) {
		keyword, specs := d[0].text, [][]word{d[1:]}
		if len(d) < 2 {
			continue
		} else if d[1].text == "(" {
			specs = split(d[2:max(2, len(d)-1)], 1)
		}
		switch keyword {
		case "func":
			f.function(d)
		case "import":
			f.addImports(specs)
		case "type":
			for _, spec := range specs {
				f.add(spec[0].text, spec[0], spec, "")
			}
		case "const", "var":
			f.values(keyword, specs)
		}
	}
	return f
}

func (f *File) scan(text []byte) (words []word) {
	s := newScanner(string(text))
	depth, directive, below := 0, "", 0
	for {
		token, at, line := s.next()
		if line > below {
			directive = ""
		}
		switch {
		case token == "":
			return words
		case isComment(token):
			below = s.line + 1
			if options, ok := strings.CutPrefix(token, "//gantry:"); ok && directive == "" {
				options, _, _ = strings.Cut(options, "//")
				directive = strings.Join(strings.Fields(options), " ")
			}
			if parts := strings.Fields(token); len(words) == 0 && parts[0] == "//go:build" {
				f.Constraint = strings.Join(parts, " ")
			}
			continue
		case token == ")" || token == "]" || token == "}":
			depth--
		}
		words = append(words, word{token, at, depth, directive})
		if directive = ""; token == "(" || token == "[" || token == "{" {
			depth++
		}
	}
}

// split cuts words at the semicolons of a depth. No part is empty.
//
//go:noinline
func split(words []word, depth int) (parts [][]word) {
	start := 0
	for i := 0; i <= len(words); i++ {
		if i == len(words) || words[i].text == ";" && words[i].depth == depth {
			if i > start {
				parts = append(parts, words[start:i])
			}
			start = i + 1
		}
	}
	return parts
}

func (f *File) addImports(specs [][]word) {
	for _, spec := range specs {
		p, _ := strconv.Unquote(spec[len(spec)-1].text) // it is a string in any file that compiles
		name := path.Base(p)
		if _, err := strconv.Atoi(strings.TrimPrefix(name, "v")); err == nil {
			name = path.Base(path.Dir(p))
		}
		if len(spec) > 1 {
			name = spec[0].text
		}
		f.Imports = append(f.Imports, [2]string{name, p})
	}
}

func (f *File) function(d []word) {
	// A receiver's type is the last name before its type parameters.
	receiver, parameters := "", false
	for _, w := range d[1:] {
		parameters = parameters || w.text == "["
		switch {
		case !isLetter(w.text[0]):
		case w.depth == 0:
			f.add(receiver+w.text, w, d, d[0].directive)
			f.Decls[len(f.Decls)-1].Group = f.group(d[0].directive)
			return
		case !parameters:
			receiver = w.text + "."
		}
	}
}

func (f *File) group(directive string) uint32 {
	_, sizes, _ := strings.Cut(directive, " group=")
	sizes, _, _ = strings.Cut(sizes, " ")
	return crc32.ChecksumIEEE([]byte(sizes + f.imported(new(File).scan([]byte(sizes)))))
}

func (f *File) values(keyword string, specs [][]word) {
	var last []word // which constants without values repeat
	for index, spec := range specs {
		if keyword == "var" || last == nil || slices.ContainsFunc(spec, func(w word) bool { return w.text == "=" }) {
			last = spec
		}
		for i := 0; i < len(spec) && (i == 0 || spec[i-1].text == ","); i += 2 {
			context := fmt.Sprint(keyword, " ", i/2)
			if slices.ContainsFunc(last, func(w word) bool { return w.text == "iota" }) {
				context += fmt.Sprint(" iota", index)
			}
			f.add(spec[i].text, spec[i], last, context)
		}
	}
}

func (f *File) add(name string, ident word, meaning []word, context string) {
	sum := crc32.ChecksumIEEE([]byte(spell(meaning) + context + f.imported(meaning)))
	f.Decls = append(f.Decls, Decl{name, ident.at, meaning[0].at, meaning[len(meaning)-1].at, sum, 0})
}

// spell leaves out the separators that depend on where lines break.
func spell(words []word) string {
	var text bytes.Buffer
	separator := ""
	for _, w := range words {
		switch w.text {
		case ";", ",":
			separator += w.text
		case ")", "]", "}":
			separator = ""
			fallthrough
		default:
			text.WriteString(separator + w.text + " ")
			separator = ""
		}
	}
	return text.String()
}

// imported lists the paths of the packages that words seem to name.
func (f *File) imported(words []word) string {
	qualifiers := map[string]bool{}
	for i := 2; i < len(words); i++ {
		if isLetter(words[i].text[0]) && words[i-1].text == "." && (i == 2 || words[i-3].text != ".") {
			qualifiers[words[i-2].text] = true
		}
	}
	var paths []string
	for _, p := range f.Imports {
		if qualifiers[p[0]] {
			paths = append(paths, " "+p[0]+"="+p[1])
		}
	}
	slices.Sort(paths)
	return strings.Join(paths, "")
}

// ImportName is the name of the mark of an import. A sum covers only the imports
// whose names the file shows, so the others need marks of their own.
func ImportName(path string) string { return "import(" + path + ")" }

// GroupName is the name of the mark of a kernel's group=.
func GroupName(kernel string) string { return kernel + "'s group" }
