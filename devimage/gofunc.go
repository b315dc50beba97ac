package devimage

import (
	"errors"
	"reflect"
	"slices"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/kernel"
)

// A GoKernel is a Go function that the host device runs as a kernel.
type GoKernel struct {
	Name string

	// Group is the group size that the kernel requires, where 0 counts as 1, or
	// all zeros if any size will do. A kernel that has a Group may use barriers,
	// shared memory and sub-groups, and runs whole groups. One that has none
	// runs exactly the grid's items.
	Group [3]int

	// Exact says that the kernel uses no group operation even though it has a
	// Group, so that it too runs exactly the grid's items.
	Exact bool

	// Func is a function such as func(t kernel.Thread, a float32, x []float32).
	// Its slices take buffers, and no other part of a parameter holds a pointer.
	// Each item then costs a call by reflection. To avoid that, take a
	// [kernel.Batch] in place of the Thread, as generated code does.
	Func any

	_ struct{}
}

// Go returns an image of Go functions for the host device. If one of them cannot
// be a kernel, the image's Err says why.
func Go(kernels ...GoKernel) Image {
	img := Image{Format: FormatGo, Funcs: slices.Clone(kernels), Kernels: []Kernel{}}
	seen := map[string]bool{}
	for _, k := range kernels {
		desc, err := k.describe()
		if err == nil && seen[k.Name] {
			err = errors.New("another kernel has the same name")
		}
		if err != nil && img.Err == nil {
			img.Err = errs.Errorf("the Go kernel %q: %w", k.Name, err)
		}
		seen[k.Name] = true
		img.Kernels = append(img.Kernels, desc)
	}
	return img
}

func (k GoKernel) describe() (Kernel, error) {
	desc := Kernel{Name: k.Name}
	if k.Name == "" {
		return desc, errors.New("it needs a Name")
	}
	if k.Group != [3]int{} {
		for i, n := range k.Group {
			if n < 0 {
				return desc, errs.Errorf("its Group %v is negative", k.Group)
			}
			desc.Group[i] = max(n, 1)
		}
	}
	var err error
	desc.Params, err = goParams(k.Func)
	return desc, err
}

func goParams(f any) ([]Param, error) {
	t := reflect.TypeOf(f)
	switch {
	case t == nil || t.Kind() != reflect.Func:
		return nil, errs.Errorf("its Func is %T, not a function", f)
	case reflect.ValueOf(f).IsNil():
		return nil, errors.New("its Func is nil")
	case t.NumIn() == 0 || t.In(0) != reflect.TypeFor[kernel.Thread]() && t.In(0) != reflect.TypeFor[kernel.Batch]():
		return nil, errs.Errorf("%v does not take a kernel.Thread first", t)
	case t.NumOut() > 0:
		return nil, errs.Errorf("%v returns a result; write it to a slice instead", t)
	case t.IsVariadic():
		return nil, errs.Errorf("%v is variadic; take a slice instead", t)
	}
	params := []Param{}
	for i := 1; i < t.NumIn(); i++ {
		kind, elem := ParamValue, t.In(i)
		if elem.Kind() == reflect.Slice {
			kind, elem = ParamBuffer, elem.Elem()
		}
		if bad := pointerIn(elem); bad != nil {
			return nil, errs.Errorf("its parameter of type %v cannot be in device memory, because %v holds a pointer", t.In(i), bad)
		}
		if kind == ParamBuffer && elem.Size() == 0 {
			return nil, errs.Errorf("its parameter of type %v has elements of no size, which no buffer holds", t.In(i))
		}
		params = append(params, Param{Kind: kind, Size: int(elem.Size()), Class: goClass(elem)})
	}
	return params, nil
}

// pointerIn returns the part of t that holds a pointer, or nil.
func pointerIn(t reflect.Type) reflect.Type {
	switch t.Kind() {
	case reflect.Array:
		return pointerIn(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if bad := pointerIn(field.Type); bad != nil {
				return bad
			}
		}
	case reflect.Chan, reflect.Func, reflect.Interface, reflect.Map, reflect.Pointer,
		reflect.Slice, reflect.String, reflect.UnsafePointer:
		return t
	}
	return nil
}

func goClass(t reflect.Type) Class {
	switch k := t.Kind(); {
	case k >= reflect.Bool && k <= reflect.Uintptr:
		return ClassInteger
	case k == reflect.Float32 || k == reflect.Float64:
		return ClassFloat
	}
	return ""
}
