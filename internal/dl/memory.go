package dl

import (
	"bytes"
	"runtime"
	"unsafe"
)

// CString returns a copy of s that ends in NUL. It is Go memory: convert it in
// the call expression, or pin it.
//
//go:noinline
func CString(s string) *byte { return &append([]byte(s), 0)[0] }

// CStrings returns an array of C strings, which pinner holds still. Like the result
// of CString, the array is Go memory.
func CStrings(pinner *runtime.Pinner, list []string) **byte {
	array := make([]*byte, len(list)+1)
	for i, s := range list {
		array[i] = CString(s)
		pinner.Pin(array[i])
	}
	return &array[0]
}

// GoString copies the C string at addr. Zero gives "".
//
//go:noinline
func GoString(addr uintptr) string {
	if addr == 0 {
		return ""
	}
	n := 0
	for *At[byte](addr + uintptr(n)) != 0 {
		n++
	}
	return string(Bytes(addr, n))
}

// Text returns what C wrote into buf: the bytes before the first NUL, or all.
//
//go:noinline
func Text(buf []byte) string {
	text, _, _ := bytes.Cut(buf, []byte{0})
	return string(text)
}

// At returns the address of memory that C owns as a pointer.
func At[T any](addr uintptr) *T { return *(**T)(unsafe.Pointer(&addr)) }

// Bytes returns n bytes of memory that C owns, without copying them.
func Bytes(addr uintptr, n int) []byte { return unsafe.Slice(At[byte](addr), n) }
