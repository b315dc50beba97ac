// Package errs keeps one copy of errors.Join in a program. Go's compiler inlines
// that function, at some 400 bytes a call, and the drivers have a hundred calls.
package errs

import "errors"

// Join is [errors.Join].
//
//go:noinline
func Join(all ...error) error { return errors.Join(all...) }
