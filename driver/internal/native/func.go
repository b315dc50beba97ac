// Package native is what every driver for a C API needs: finding the vendor's
// library, binding and calling its functions, and checking handles.
package native

import (
	"reflect"
	"strings"
	"unsafe"

	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
)

// A Func is a vendor's function that knows its name, for errors.
type Func struct {
	Name string
	Addr dl.Func

	// Explain turns a result other than zero into an error, usually a [Status].
	Explain func(result int32) error
	// Alone, if it is set, is a library that takes one call at a time.
	Alone *dl.Library
}

// Present reports whether the library has the function.
func (f *Func) Present() bool { return f.Addr != 0 }

// Call calls a function that returns zero for success, with the pointer rules
// of [dl.Func.Call]. It allocates, so hot paths use a [Batch] instead.
//
//go:uintptrescapes
func (f *Func) Call(args ...uintptr) error { return f.Check(int32(f.Raw(args...))) }

// Raw is Call for a function that returns something else.
//
//go:uintptrescapes
func (f *Func) Raw(args ...uintptr) (result uintptr) {
	if f.Alone == nil {
		return f.Addr.Call(args...)
	}
	f.Alone.Exclusive(func() { result = f.Addr.Call(args...) })
	return result
}

// Check turns a result of f into an error that names f, or into nil.
func (f *Func) Check(result int32) error {
	if result == 0 {
		return nil
	}
	return f.failure(result)
}

// failure stands apart so that Check is inlined.
func (f *Func) failure(result int32) error { return errs.Errorf("%s: %w", f.Name, f.Explain(result)) }

// Bind fills in the struct that table points to, whose fields are all of type [Func]. A field's symbol is
// its name after the prefix, unless a tag lists the symbols that will do, newest
// first, as in `c:"cuMemAlloc_v2 cuMemAlloc"`. A tag that ends in ",optional"
// lets the function be absent.
//
//go:noinline
func Bind(table any, lib *dl.Library, prefix string, explain func(int32) error) error {
	return bind(table, lib, explain, func(field reflect.StructField) string {
		if tag := field.Tag.Get("c"); tag != "" && tag[0] != ',' {
			return tag
		}
		return prefix + field.Name + field.Tag.Get("c")
	})
}

// BindTagged is Bind for a struct that serves several libraries, each with tags
// of its own key. A field with no such tag stays absent.
func BindTagged(table any, lib *dl.Library, key string, explain func(int32) error) error {
	return bind(table, lib, explain, func(field reflect.StructField) string { return field.Tag.Get(key) })
}

func bind(table any, lib *dl.Library, explain func(int32) error, tagOf func(reflect.StructField) string) error {
	for field, value := range reflect.ValueOf(table).Elem().Fields() {
		list, optional := strings.CutSuffix(tagOf(field), ",optional")
		if list == "" {
			continue
		}
		symbols := strings.Fields(list)
		// Vendors' manuals leave the version out of a name.
		f := Func{Name: strings.TrimSuffix(symbols[0], "_v2"), Explain: explain}
		for _, symbol := range symbols {
			if f.Addr = lib.Func(symbol); f.Present() {
				break
			}
		}
		if !f.Present() && !optional {
			return errs.Errorf("it has no function %s", f.Name)
		}
		value.Set(reflect.ValueOf(f))
	}
	return nil
}

// Enumerate calls list twice: with no array to learn the count, and then with
// that many copies of blank to fill in.
func Enumerate[T any](blank T, list func(count *uint32, first *T) error) ([]T, error) {
	var count uint32
	if err := list(&count, nil); err != nil || count == 0 {
		return nil, err
	}
	all := make([]T, count)
	for i := range all {
		all[i] = blank
	}
	if err := list(&count, &all[0]); err != nil {
		return nil, err
	}
	return all[:min(int(count), len(all))], nil
}

// Address is for bytes that cannot move: the vendor's own, or ones on the heap
// that the caller keeps alive.
func Address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }
