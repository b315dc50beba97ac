package culike

import "unsafe"

// Attributes reads a device's attributes, whose names have the type A, until a call fails.
type Attributes[A ~uintptr] struct {
	Func   *function // cuDeviceGetAttribute or its twin
	Device uintptr
	Err    error // the first failure
}

// Get returns 0 after a failure.
//
//go:noinline
func (a *Attributes[A]) Get(name A) int {
	var v int32
	if a.Err == nil {
		a.Err = a.Func.Call(uintptr(unsafe.Pointer(&v)), uintptr(name), a.Device)
	}
	return int(v)
}
