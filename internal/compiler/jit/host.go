package jit

import (
	"errors"
	"strings"
	"time"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/compiler/marks"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu"
)

// A Host compiles kernels for the host device, from any goroutine. It keeps no
// cache, so that no file decides what code runs in the process.
type Host struct{ c Compiler }

// NewHost returns a Host that looks for the program's source however it was started.
// A false alarm costs only speed, because the Go function then runs.
func NewHost(lookup func(string) (string, bool)) *Host {
	work, _ := lookup("GOWORK")
	tree := &marks.Tree{GoWork: work, Since: time.Now()}
	if startedByGo() {
		tree.Main = startedIn
	}
	return &Host{Compiler{sources: func() *marks.Tree { return tree }}}
}

// SameGroup returns an error, under go run and go test, if the numbers in a kernel's group= have been edited.
// Its Go function would run in groups of the old size, which is in the generated file.
func (h *Host) SameGroup(img *devimage.Image, f devimage.GoKernel) error {
	tree := h.c.sources()
	if tree.Main == "" || img.Source == "" {
		return nil
	}
	k, _, _ := h.c.open(img, f.Name) // without IR there are no sources
	name, _, _ := strings.Cut(f.Name, "[")
	if tree.Regrouped(folderOf(img.Source), k.Sources, name[strings.LastIndex(name, ".")+1:], f.Group) {
		return errors.New("the group has changed " + regenerate)
	}
	return nil
}

// Compile returns the code of one function of an image that has IR. Each launch has to check its tables.
func (h *Host) Compile(img *devimage.Image, f devimage.GoKernel, o cpu.Options) (*cpu.Code, Tables, error) {
	k, _, err := h.c.open(img, f.Name)
	if err != nil {
		return nil, nil, err
	}
	tables, err := tablesOf(k, img.Tables)
	if err != nil {
		return nil, nil, err
	}
	if k.Group != f.Group || k.Exact != (f.Exact || f.Group == [3]int{}) {
		return nil, nil, errors.New("the group has changed " + regenerate)
	}
	code, err := compiler.ForHost(k.Kernel, o)
	return code, tables, err
}
