package opencl

import (
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/slim"
)

// A query reads properties through one of the clGet*Info calls. After the first
// failure, which err keeps, all reads give zero.
type query struct {
	f       *function
	subject []uintptr // an object, and for some calls a device or an index
	err     error
}

//go:noinline
func (f *function) about(subject ...uintptr) *query { return &query{f: f, subject: subject} }

// optional returns a copy, for a property whose absence is no failure.
func (q query) optional() *query { return &q }

func (q *query) read(name, size uintptr, value unsafe.Pointer) (needed uintptr) {
	switch {
	case q.err != nil:
		return 0
	case len(q.subject) == 1:
		q.err = q.f.Call(q.subject[0], name, size, uintptr(value), uintptr(unsafe.Pointer(&needed)))
	default:
		q.err = q.f.Call(q.subject[0], q.subject[1], name, size, uintptr(value), uintptr(unsafe.Pointer(&needed)))
	}
	return needed
}

// get reads a property of a fixed size.
//
//go:noinline
func get[T any](q *query, name uintptr) T {
	var value, zero T
	if q.read(name, unsafe.Sizeof(value), unsafe.Pointer(&value)); q.err != nil {
		return zero
	}
	return value
}

// getAll reads an array of any length.
func getAll[T any](q *query, name uintptr) []T {
	size := unsafe.Sizeof(*new(T))
	n := q.read(name, 0, nil) / size
	if q.err != nil || n == 0 {
		return nil
	}
	values := make([]T, n)
	if q.read(name, n*size, unsafe.Pointer(&values[0])); q.err != nil {
		return nil
	}
	return values
}

func (q *query) text(name uintptr) string { return strings.TrimSpace(dl.Text(getAll[byte](q, name))) }

func (q *query) flag(name uintptr) bool { return get[uint32](q, name) != 0 }

type extensions []string

//go:noinline
func (e extensions) has(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !slim.Contains(e, name) })
}

// A version is 100 times the major number plus the minor one.
type version int

const (
	v12 version = 102
	v20 version = 200
	v21 version = 201
)

// parseVersion reads "OpenCL 1.2 anything". It returns 0 for other text.
func parseVersion(text string) version {
	v := versionAfter("OpenCL ", text)
	return version(100*v.Major + v.Minor)
}

// versionAfter reads the version that follows a prefix. It is zero for other text.
func versionAfter(prefix, text string) devimage.Version {
	text, ok := strings.CutPrefix(text, prefix)
	first, rest, _ := strings.Cut(strings.TrimSpace(text), ".")
	major, err := strconv.Atoi(first)
	minor, also := strconv.Atoi(strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789")))
	if !ok || err != nil || also != nil {
		return devimage.Version{}
	}
	return devimage.Version{Major: major, Minor: minor}
}
