package csource

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"unicode"

	"github.com/gantry-go/gantry/internal/errs"
)

// An Option is one option of a compiler that takes them all as one line.
type Option struct {
	Flag  string // such as -I; or text that is passed on as it is
	Value string // of a flag that needs one; it may hold spaces
}

// valueFlag returns the flag that word starts with, if it is one that takes a value.
func valueFlag(word string) string {
	for _, flag := range [...]string{"-D", "-I", "-include", "-isystem", "-imacros"} {
		if strings.HasPrefix(word, flag) {
			return flag
		}
	}
	return ""
}

// Split finds the values that hold spaces in an image's options. A string may
// still have several options: a word such as -DX starts the next, unless the whole
// value names a file. A string with quotes is left as its writer quoted it.
func Split(list []string) (options []Option, err error) {
	var waiting string // a flag whose value is in the next string
	for _, text := range list {
		if strings.ContainsRune(text, 0) {
			return nil, errors.New("an option holds a NUL byte")
		}
		text, waiting = strings.TrimSpace(waiting+" "+text), ""
		for text != "" {
			option, rest := cutOption(text)
			flag := valueFlag(option)
			if whole := strings.TrimSpace(text[len(flag):]); flag != "" && flag != "-D" && rest != "" && exists(whole) {
				option, rest = text, ""
			}
			switch value := strings.TrimSpace(option[len(flag):]); {
			case flag != "" && value == "" && rest == "":
				waiting = flag
			case flag != "" && strings.ContainsFunc(value, unicode.IsSpace) && !strings.Contains(value, `"`):
				options = append(options, Option{flag, value})
			default:
				options = append(options, Option{Flag: option})
			}
			text = rest
		}
	}
	if waiting != "" {
		return nil, errors.New("the option " + waiting + " has no value")
	}
	if line := Join(options); strings.Count(line, `"`)%2 != 0 {
		return nil, errs.Errorf("a quote is not closed in the options %s", line)
	}
	return options, nil
}

// cutOption cuts before the first dash that follows a space, stands outside quotes
// and does not begin a number or a subtraction.
func cutOption(text string) (option, rest string) {
	quoted := false
	for i := 0; i+2 < len(text); i++ {
		next := rune(text[i+2])
		switch {
		case text[i] == '"':
			quoted = !quoted
		case !quoted && text[i] <= ' ' && text[i+1] == '-' && (unicode.IsLetter(next) || next == '-'):
			return strings.TrimSpace(text[:i]), text[i+1:]
		}
	}
	return text, ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Join writes options as one line. The quotes are a word of their own, which is
// the one form that every compiler reads.
func Join(options []Option) string {
	words := make([]string, len(options))
	for i, o := range options {
		if words[i] = o.Flag; o.Value != "" {
			words[i] += ` "` + o.Value + `"`
		}
	}
	return strings.Join(words, " ")
}

// words splits a line as a shell would, with only double quotes.
func words(line string) []string {
	parts := []byte(line)
	quoted := false
	for i, c := range parts {
		if quoted = quoted != (c == '"'); !quoted && c <= ' ' {
			parts[i] = 0
		}
	}
	return strings.FieldsFunc(string(parts), func(r rune) bool { return r == 0 })
}

// whole reports whether a word of two bytes or more is known to take no value after it.
func whole(word string) bool {
	return word[0] != '-' || strings.HasPrefix(word, "-cl-") || word == "-w" || word == "-g" ||
		len(word) > 2 && strings.Contains("DIUWO", word[1:2]) || strings.Contains(word, "=")
}

// Regular rewrites options so that no quote is inside a word, and no word is a
// single letter. It refuses a word that is neither an option nor the value of one.
func Regular(options []Option) (regular []Option, err error) {
	previous := "-w"
	for _, word := range words(Join(options)) {
		word = strings.ReplaceAll(word, `"`, "")
		if previous == "-D" || previous == "-I" || previous == "-U" {
			regular, word = regular[:len(regular)-1], previous+cmp.Or(word, ".")
		}
		if len(word) < 2 || word[0] != '-' && whole(previous) {
			return nil, errs.Errorf("%q is neither an option nor the value of one", word)
		}
		option := Option{Flag: word}
		if flag := valueFlag(word); strings.ContainsFunc(word, unicode.IsSpace) {
			option = Option{flag, word[len(flag):]}
		}
		regular, previous = append(regular, option), word
	}
	return regular, nil
}
