package source

import (
	"go/ast"
	"go/build"
	"go/build/constraint"
	"go/token"
	"io"
	"path/filepath"
	"strings"
)

// IsTest reports whether a file is built only for tests.
func IsTest(fset *token.FileSet, f *ast.File) bool {
	return strings.HasSuffix(fset.File(f.FileStart).Name(), "_test.go")
}

// BuildLine returns a file's //go:build line, or "".
func BuildLine(f *ast.File) string {
	for _, group := range f.Comments {
		for _, c := range group.List {
			if c.Pos() < f.Package && constraint.IsGoBuild(c.Text) {
				return c.Text
			}
		}
	}
	return ""
}

// NamesPlatform reports whether a file's name ends in a GOOS or a GOARCH.
func NamesPlatform(fset *token.FileSet, f *ast.File) bool {
	nowhere := build.Context{OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("package p")), nil }}
	matches, _ := nowhere.MatchFile(filepath.Split(fset.File(f.FileStart).Name())) // that file always reads
	return !matches
}
