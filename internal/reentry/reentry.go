// Package reentry runs foreign code: a driver's, a layer's or the program's.
//
// Foreign code that calls back into Gantry must not wait for itself. It is
// entered through a marker function, so that a call which is about to wait can
// look for the marker on its own stack. Other calls pay nothing.
package reentry

import (
	"reflect"
	"runtime"
	"sync/atomic"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// Contain turns a panic in f into an error. It surrounds foreign code wherever
// a panic would have no caller to reach, or would leave start-up or teardown
// half done.
func Contain(f func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = errs.Errorf("panic: %v", p)
		}
	}()
	return f()
}

// Callback runs a function of the program's, counted in active.
//
//go:noinline
func Callback(active *atomic.Int32, f func() error) error {
	active.Add(1)
	defer active.Add(-1)
	return f()
}

// InCallback reports whether the caller is inside [Callback].
func InCallback() bool { return CalledFrom(Callback) }

// Step runs a step of a driver or layer that others may wait for, counted in
// active: a start, a stop, or the making of a context or module.
//
//go:noinline
func Step(active *atomic.Int32, f func() error) error {
	active.Add(1)
	defer active.Add(-1)
	return Contain(f)
}

// InStep reports whether the caller is inside [Step].
func InStep() bool { return CalledFrom(Step) }

// WouldWaitForItself reports whether done is still open, and the caller is
// inside a step that may be the one to close it.
func WouldWaitForItself(done <-chan struct{}) bool {
	select {
	case <-done:
		return false
	default:
		return InStep()
	}
}

// CalledFrom reports whether one of the markers, functions that are never inlined,
// is among the callers, C frames between them included.
func CalledFrom(markers ...any) bool {
	var entries []uintptr
	for _, marker := range markers {
		entries = append(entries, reflect.ValueOf(marker).Pointer())
	}
	pcs := make([]uintptr, 64)
	for skip := 0; ; skip += len(pcs) {
		n := runtime.Callers(skip, pcs)
		for _, pc := range pcs[:n] {
			if f := runtime.FuncForPC(pc - 1); f != nil && slim.Contains(entries, f.Entry()) {
				return true
			}
		}
		if n < len(pcs) {
			return false
		}
	}
}
