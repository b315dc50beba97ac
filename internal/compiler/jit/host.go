package jit

import (
	"errors"
	"slices"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu"
)

// A Host compiles kernels for the host device, from any goroutine. It keeps no
// cache, so that no file decides what code runs in the process.
type Host struct{ c Compiler }

// NewHost returns a Host with the runtime's settings. It touches no file yet.
func NewHost(lookup func(string) (string, bool)) *Host {
	return &Host{Compiler{sources: sourcesOf(lookup)}}
}

// Check returns an error, under go run and go test, if not even a kernel's Go function
// would run as its source says, because the generated Go has a copy of something that has changed.
func (h *Host) Check(img *devimage.Image, kernel string) error {
	if img.Source == "" || h.c.sources() == nil {
		return nil
	}
	k, _, _ := read(img, kernel) // the Go function runs even if that is damaged
	for i := range k.Sources {
		k.Sources[i].Marks = slices.DeleteFunc(k.Sources[i].Marks, func(m stored.Mark) bool { return !m.Copied })
	}
	return h.c.sameSources(k, img.Source)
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
