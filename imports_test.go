package gantry_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const modulePath = "github.com/gantry-go/gantry"

// ownImports maps each folder to what its files import, on any platform and
// with any tags, tests and the standard library aside. The module's own packages
// are named by their folders.
func ownImports(t *testing.T) map[string][]string {
	t.Helper()
	imports := map[string][]string{}
	must(t, fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		list := imports[path.Dir(name)]
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
			if rest, own := strings.CutPrefix(imported, modulePath); own {
				list = append(list, path.Clean("."+rest))
			} else if host, _, _ := strings.Cut(imported, "/"); strings.Contains(host, ".") {
				list = append(list, imported)
			}
		}
		imports[path.Dir(name)] = list
		return nil
	}))
	return imports
}

// oneOf reports whether one of the patterns, which spaces divide, matches a
// package. A * is one folder deep, and a final /... is any number, or none.
func oneOf(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		if root, ok := strings.CutSuffix(pattern, "/..."); ok {
			return strings.HasPrefix(name+"/", root+"/")
		}
		ok, _ := path.Match(pattern, name)
		return ok
	})
}

const (
	puregoPath = "github.com/ebitengine/purego"

	// frontEnd is the half of the compiler that only the tool may link.
	frontEnd = "internal/compiler/source/... internal/compiler/front/... internal/compiler/gen/... golang.org/x/tools/..."

	// testSupport is every package that exists for tests, or to maintain the repository.
	testSupport = "internal/testing/... driver/drivertest layer/internal/layertest libopencl/internal/generate driver/internal/vk/generate internal/calltable/generate internal/compiler/library/generate"
)

func TestImportsPointOneWay(t *testing.T) {
	const (
		internal = "internal/* internal/compiler/... golang.org/x/sys/... "
		contract = "driver devimage kernel " + internal
	)
	// What packages may reach, directly or not. The first row that matches
	// counts. None lists gantry, which is ".", and none may reach the front end.
	rules := []struct{ packages, allowed string }{
		{"kernel", "internal/maths internal/work internal/printing"},
		{"devimage", "kernel " + internal},
		{"driver", "devimage kernel " + internal},
		{"driver/host", contract},
		{"driver/* driver/internal/*", contract + "driver/internal/* " + puregoPath},
		{"layer", contract + "layer/* layer/internal/*"},
		{"layer/*", contract + "layer/internal/*"},
	}
	imports := ownImports(t)
	used := map[int]bool{}
	for dir := range imports {
		row := slices.IndexFunc(rules, func(r struct{ packages, allowed string }) bool { return oneOf(r.packages, dir) })
		if row < 0 || oneOf(testSupport, dir) {
			continue
		}
		for reached, i := []string{dir}, 0; i < len(reached); i++ {
			for _, next := range imports[reached[i]] {
				used[row] = true
				if !oneOf(rules[row].allowed, next) || oneOf(frontEnd, next) {
					t.Errorf("%s must not depend on %q, which %s imports", dir, next, reached[i])
				} else if !slices.Contains(reached, next) {
					reached = append(reached, next)
				}
			}
		}
	}
	for row, rule := range rules {
		if !used[row] {
			t.Errorf("found no imports in %s", rule.packages)
		}
	}
}

// Package collective shows that such a library needs nothing but the public API, and a way to call C.
func TestCollectiveStandsOnThePublicAPI(t *testing.T) {
	list := ownImports(t)["collective"]
	if !slices.Contains(list, ".") {
		t.Errorf("collective imports only %q", list)
	}
	for _, next := range list {
		if !oneOf(". kernel devimage internal/dl internal/privilege", next) {
			t.Errorf("collective imports %s", next)
		}
	}
}

func TestAlgoStandsOnThePublicAPI(t *testing.T) {
	list := ownImports(t)["algo"]
	if !slices.Contains(list, ".") || slices.ContainsFunc(list, func(next string) bool { return !oneOf(". kernel devimage", next) }) {
		t.Errorf("algo imports %q", list)
	}
}

func TestKerneltestStandsOnThePublicAPI(t *testing.T) {
	list := ownImports(t)["kernel/kerneltest"]
	if !slices.Contains(list, ".") || slices.ContainsFunc(list, func(next string) bool { return oneOf("internal/...", next) }) {
		t.Errorf("kerneltest imports %q", list)
	}
}

func TestOnlyTestsImportTestSupport(t *testing.T) {
	for dir, list := range ownImports(t) {
		for _, next := range list {
			if oneOf(testSupport, next) && !oneOf(testSupport, dir) {
				t.Errorf("%s imports %s, which is for tests", dir, next)
			}
		}
	}
}

// The examples show C libraries called as any program would.
func TestOnlyDLCallsC(t *testing.T) {
	for dir, list := range ownImports(t) {
		if slices.Contains(list, puregoPath) && !oneOf("internal/dl examples/...", dir) {
			t.Errorf("%s imports purego; only internal/dl calls C", dir)
		}
	}
}

func TestTheRuntimesPartsImportOnlyThoseBelow(t *testing.T) {
	var below []string
	imports := ownImports(t)
	for _, part := range strings.Fields("calltable reentry timeline lifetime layerstack mempool command staging") {
		part = "internal/" + part
		if _, found := imports[part]; !found {
			t.Errorf("there is no %s", part)
		}
		for _, next := range imports[part] {
			if !slices.Contains(below, next) && !oneOf("driver internal/bytesize internal/cpuid internal/errs internal/finetime internal/gokernel internal/slim internal/worklist golang.org/x/sys/...", next) {
				t.Errorf("%s must not import %q", part, next)
			}
		}
		below = append(below, part)
	}
}
