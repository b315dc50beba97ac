// Package errs keeps one copy of errors.Join and fmt.Errorf in a program. Go's compiler
// inlines them, at 400 and 200 bytes a call, and Gantry has hundreds of calls.
package errs

import (
	"errors"
	"fmt"
)

// Join is [errors.Join].
//
//go:noinline
func Join(all ...error) error { return errors.Join(all...) }

// Errorf is [fmt.Errorf].
//
//go:noinline
func Errorf(format string, args ...any) error { return fmt.Errorf(format, args...) }
