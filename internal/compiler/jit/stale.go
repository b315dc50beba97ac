package jit

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/archive"
	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/compiler/marks"
	"github.com/gantry-go/gantry/internal/errs"
)

const regenerate = "since gantry gen compiled the kernel; run go generate, or go tool gantry gen"

func sameLayouts(k stored.Kernel, host devimage.GoKernel) error {
	f := reflect.ValueOf(host.Func)
	if f.Type().NumIn()-1 != len(k.Params) {
		return errors.New("the parameters have changed " + regenerate)
	}
	for i, p := range k.Params {
		if t := f.Type().In(i + 1); marks.Layout(marks.LayoutOf(t)) != k.Layouts[i] {
			return errs.Errorf("the layout of the parameter %s, a %v, has changed %s", p.Name, t, regenerate)
		}
	}
	return nil
}

func sameConstants(k stored.Kernel, constants devimage.Constants) error {
	for _, s := range k.Sources {
		for _, m := range s.Marks {
			if same, compared := constants[s.Package+"."+m.Name]; compared && !same {
				return errs.Errorf("%s.%s has changed %s", s.Package, m.Name, regenerate)
			}
		}
	}
	return nil
}

// sourcesOf returns a function that finds the program's source. In a deployed program that returns nil.
func sourcesOf(lookup func(string) (string, bool)) func() *marks.Tree {
	started := time.Now()
	return sync.OnceValue(func() *marks.Tree {
		if !startedByGo() {
			return nil
		}
		work, _ := lookup("GOWORK")
		return &marks.Tree{Main: startedIn, GoWork: work, Since: started}
	})
}

func (c *Compiler) sameSources(k stored.Kernel, file string) error {
	tree := c.sources()
	if tree == nil || file == "" {
		return nil
	}
	if name := tree.Changed(folderOf(file), k.Sources); name != "" {
		return errs.Errorf("%s has changed %s", name, regenerate)
	}
	return nil
}

func folderOf(file string) string {
	if !filepath.IsAbs(file) { // built with -trimpath
		return ""
	}
	return filepath.Dir(file)
}

// startedIn is in the main module under go run and go test, wherever the program goes later.
var startedIn, _ = os.Getwd()

// startedByGo reports whether go run or go test has built this program for this
// run. They start it from below a folder go-build123 of their own, or from one
// of the build cache, whose name is a SHA-256 and -d.
func startedByGo() bool {
	path, _ := os.Executable()
	folders := strings.Split(filepath.ToSlash(path[max(0, strings.LastIndex(path, "go-build")):]), "/")
	sum, cached := strings.CutSuffix(filepath.Base(filepath.Dir(path)), "-d")
	return len(folders) > 2 && isNumbered(folders[0], "go-build") && isNumbered(folders[1], "b") || cached && len(sum) == 64
}

func isNumbered(name, prefix string) bool {
	return name != prefix && strings.TrimRight(name, "0123456789") == prefix
}

// Tables are the package-level variables that a kernel has copies of.
type Tables []table

type table struct {
	devimage.Table
	copied []byte
}

func tablesOf(k stored.Kernel, all []devimage.Table) (tables Tables, err error) {
	own := slices.DeleteFunc(slices.Clone(all), func(t devimage.Table) bool { return t.Kernel != k.Name })
	if len(own) != len(k.Watched) && all != nil {
		return nil, unusable(archive.ErrDamaged)
	}
	for i, t := range own {
		tables = append(tables, table{t, k.Watched[i].Data})
	}
	return tables, nil
}

// Check returns an error if a variable differs from its copy.
func (tables Tables) Check() error {
	for _, t := range tables {
		if !bytes.Equal(t.Bytes, t.copied) {
			return errs.Errorf("%s has changed since gantry gen copied it into the kernel; "+
				"run go generate or, if the program writes to it, pass it as a parameter", t.Name)
		}
	}
	return nil
}
