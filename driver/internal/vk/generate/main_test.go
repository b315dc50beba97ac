package main

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func TestBindingsAreCurrentAndAgreeWithTheHeader(t *testing.T) {
	w, err := generate(testenv.File(t, testenv.Lavapipe, registryFile()), "../../../vulkan")
	expect.OK(t, err)
	source, err := w.source()
	expect.OK(t, err)
	if committed, _ := os.ReadFile("../vk.gen.go"); !bytes.Equal(source, committed) {
		t.Error("vk.gen.go is out of date; run go generate in its folder")
	}

	checks := "#define VK_ENABLE_BETA_EXTENSIONS\n#include <vulkan/vulkan.h>\n#include <stddef.h>\n"
	assert := func(format string, args ...any) {
		checks += fmt.Sprintf("_Static_assert("+format+", \"\");\n", args...)
	}
	for name := range w.constants {
		if value := w.value(name); value[0] != '"' {
			assert("%s == (%s)", name, value)
		}
	}
	declarations := "package vk\nimport \"unsafe\"\n"
	for _, text := range w.types {
		declarations += text
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", declarations, 0)
	expect.OK(t, err)
	pkg, err := (&types.Config{Importer: importer.Default()}).Check("vk", files, []*ast.File{file}, nil)
	expect.OK(t, err)
	sizes := types.SizesFor("gc", "amd64")
	for name := range w.types {
		typ := pkg.Scope().Lookup(strings.TrimPrefix(name, "Vk")).Type().Underlying()
		assert("sizeof(%s) == %d", name, sizes.Sizeof(typ))
		if s, ok := typ.(*types.Struct); ok {
			offsets := sizes.Offsetsof(slices.Collect(s.Fields()))
			for _, m := range w.registry.types[name].Members {
				if _, at, _ := types.LookupFieldOrMethod(s, false, pkg, fieldName(m.Name)); at != nil {
					assert("offsetof(%s, %s) == %d", name, m.Name, offsets[at[0]])
				}
			}
		}
	}
	path := filepath.Join(t.TempDir(), "checks.c")
	expect.OK(t, os.WriteFile(path, []byte(checks), 0o600))
	testenv.Run(t, testenv.Program(t, testenv.CC, "gcc"), "-fsyntax-only", "-I", testenv.Tools("vulkan", "include"), path)
}
