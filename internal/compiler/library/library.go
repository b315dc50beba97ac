// Package library holds the bodies of the named operations: the functions of
// package maths, and package kernel's scans and group reductions, compiled. A stored kernel has only their names, so it gets the
// bodies of the Gantry that runs it.
//
// A name is that of the Go function in lower case, with a suffix such as ".f32"
// or ".u64" if it takes several kinds of number. A name that has been released stays.
package library

import (
	_ "embed"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

//go:generate go run ./generate

//go:embed library.txt
var file string

// Bodies finds the body of each named operation that a body calls, directly or
// not. If own is not nil it is asked first, and gives nil for a name that it lacks.
func Bodies(body []*ir.Instr, own func(name string) []*ir.Instr) (ir.Bodies, error) {
	named := slim.DeleteFunc(ir.Callees(body), func(f *ir.Func) bool { return !f.Named || f.IsTile() })
	if len(named) == 0 {
		return nil, nil
	}
	all, err := stored.Open(file)
	if err != nil {
		return nil, err
	}
	bodies := ir.Bodies{}
	for _, f := range named {
		found, err := all.Func(f.Name)
		if err != nil {
			return nil, err
		}
		if found == nil || !slices.Equal(found.Params, f.Params) || !slices.Equal(found.Results, f.Results) {
			return nil, errs.Errorf("the kernel uses the operation %q, which this Gantry lacks; upgrade Gantry, or run go generate", f.Name)
		}
		if bodies[f] = found.Body; own != nil {
			if better := own(f.Name); better != nil {
				bodies[f] = better
			}
		}
	}
	return bodies, nil
}
