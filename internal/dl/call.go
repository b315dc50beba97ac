package dl

import "github.com/ebitengine/purego"

// A Func is the address of a C function whose parameters are all integers or
// pointers. Zero is no function, and must not be called.
type Func uintptr

// Call calls f. A pointer that is converted to uintptr in the call expression
// itself is moved to the heap and kept alive. A C int comes back in the low 32
// bits: convert it with int32.
//
// The argument list is allocated. A hot path passes a reused slice instead,
// and keeps what it points to alive and on the heap itself.
//
//go:uintptrescapes
func (f Func) Call(args ...uintptr) uintptr {
	r, _, _ := purego.SyscallN(uintptr(f), args...)
	return r
}

// Guarded is [Guard] for a function that can fail. It goes round each call that
// may start a vendor's driver or compiler.
//
//go:noinline
func Guarded(f func() error) (err error) {
	Guard(func() { err = f() })
	return err
}
