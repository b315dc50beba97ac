package marks

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/slim"
)

// A Tree is the source of the running program, as far as it is the user's own.
// It reads each folder once, and is safe from any goroutine.
type Tree struct {
	Main   string    // a folder of the main module, or "" if that is the kernel's
	GoWork string    // the value of GOWORK
	Since  time.Time // a folder with a later file may not be what was compiled, and does not count

	mu      sync.Mutex // guards folders
	folders map[string]folder
}

// A folder has the declarations of all its Go files by their names. It is nil if it tells nothing.
type folder map[string][]found

type found struct {
	sum   uint32
	built bool // in every build of the package
}

// Changed returns the name of a declaration that is no longer as a kernel had it,
// or "". from is the folder of the kernel's package, or "" if it is not known.
func (t *Tree) Changed(from string, sources []stored.Source) string {
	modules := t.modules(from)
	for _, s := range sources {
		root, ok := modules[s.Module]
		if !ok {
			continue
		}
		dir := filepath.Join(root, strings.TrimPrefix(s.Package, s.Module))
		f, external := t.folder(strings.TrimSuffix(dir, "_test")), strings.HasSuffix(dir, "_test")
		if _, err := os.Stat(dir); err == nil && external {
			continue // a folder of that name, or the external tests of the one beside it
		}
		for _, m := range s.Marks {
			if f != nil && f.contradicts(m) && (!m.Absent || !external) {
				return s.Package + "." + m.Name
			}
		}
	}
	return ""
}

// contradicts gives the benefit of the doubt, since it cannot tell which files were built.
func (f folder) contradicts(m stored.Mark) bool {
	if m.Absent {
		return slices.ContainsFunc(f[m.Name], func(d found) bool { return d.built })
	}
	return !slices.ContainsFunc(f[m.Name], func(d found) bool { return d.sum == m.Sum })
}

func (t *Tree) folder(dir string) folder {
	defer slim.Hold(&t.mu)()
	if _, ok := t.folders[dir]; !ok {
		if t.folders == nil {
			t.folders = map[string]folder{}
		}
		t.folders[dir] = t.read(dir)
	}
	return t.folders[dir]
}

func (t *Tree) read(dir string) folder {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil
	}
	f := folder{}
	for _, entry := range entries {
		e := entry.Name()
		name := filepath.Join(dir, e)
		if filepath.Ext(name) != ".go" || strings.ContainsAny(e[:1], "._") {
			continue
		}
		if info, err := os.Stat(name); err != nil || info.ModTime().After(t.Since) && !info.ModTime().After(time.Now()) {
			return nil
		}
		text, err := os.ReadFile(name)
		if err != nil {
			return nil
		}
		file := Read(text)
		if file.Constraint == "//go:build ignore" {
			continue // so it was not built
		}
		suffix := strings.TrimSuffix(e[strings.LastIndex(e, "_")+1:], ".go")
		built := file.Constraint == "" && !slim.Contains(strings.Fields(narrowing), suffix)
		for _, d := range file.Decls {
			f[d.Name] = append(f[d.Name], found{d.Sum, built})
			f[GroupName(d.Name)] = append(f[GroupName(d.Name)], found{d.Group, built})
		}
		for _, p := range file.Imports {
			f[ImportName(p[1])] = []found{{}}
		}
	}
	return f
}

// narrowing has the endings that keep a file out of some builds.
const narrowing = `test aix android darwin dragonfly freebsd hurd illumos ios js linux netbsd openbsd plan9 solaris wasip1 windows zos
	386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x wasm`

// modules returns, by their paths, the folders of the modules that the user works on:
// the main one, those of its workspace, their local replacements, and the kernel's.
func (t *Tree) modules(from string) map[string]string {
	modules := map[string]string{}
	add := func(dir string) {
		words := wordsOf(filepath.Join(dir, "go.mod"))
		if i := slim.Index(words, "module"); i >= 0 && i+1 < len(words) && !isCopy(dir) {
			modules[words[i+1]] = dir
		}
	}
	main := cmp.Or(t.Main, from)
	lists, work := []string{above(main, "go.mod")}, t.GoWork
	if work == "" || work == "auto" {
		work = above(main, "go.work")
	}
	if work != "off" {
		for _, used := range foldersIn(work, withoutReplacements(wordsOf(work))) {
			lists = append(lists, filepath.Join(used, "go.mod"))
		}
		lists = append(lists, work)
	}
	for _, list := range lists { // the later have the last word
		words := wordsOf(list)
		if _, err := os.Stat(filepath.Join(filepath.Dir(list), "vendor", "modules.txt")); err == nil {
			words = withoutReplacements(words)
		}
		for _, dir := range foldersIn(list, words) {
			add(dir)
		}
	}
	for _, dir := range []string{main, from} {
		if file := above(dir, "go.mod"); file != "" && !isCopy(dir) {
			add(filepath.Dir(file))
		}
	}
	return modules
}

// isCopy reports whether a folder is vendored or in the module cache, which gantry gen leaves alone.
func isCopy(dir string) bool {
	return slim.Contains(strings.Split(filepath.ToSlash(dir), "/"), "vendor") || strings.Contains(dir, "@v")
}

// foldersIn returns the folders among the words of a go.mod or go.work file.
func foldersIn(file string, words []string) (dirs []string) {
	for _, word := range words {
		if filepath.IsAbs(word) {
			dirs = append(dirs, word)
		} else if word[0] == '.' {
			dirs = append(dirs, filepath.Join(filepath.Dir(file), word))
		}
	}
	return dirs
}

// withoutReplacements is for a module that builds them from its vendor folder.
//
//go:noinline
func withoutReplacements(words []string) (kept []string) {
	for i, word := range words {
		if i == 0 || words[i-1] != "=>" {
			kept = append(kept, word)
		}
	}
	return kept
}

// above returns the nearest file of that name in or above a folder, or "".
func above(dir, name string) string {
	for ; dir != ""; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		} else if dir == filepath.Dir(dir) {
			break
		}
	}
	return ""
}

// wordsOf returns the words of a go.mod or go.work file, which need not exist.
func wordsOf(file string) (words []string) {
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "//")
		for line = strings.TrimSpace(line); line != ""; line = strings.TrimSpace(line) {
			raw, err := strconv.QuotedPrefix(line)
			word, _ := strconv.Unquote(raw)
			if err != nil {
				raw = strings.Fields(line)[0]
				word = raw
			}
			if line = line[len(raw):]; word != "" {
				words = append(words, word)
			}
		}
	}
	return words
}
