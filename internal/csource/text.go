// Package csource prepares device source, and the options for it, for the
// vendors' compilers. It knows only what OpenCL C, CUDA C++ and PTX share.
package csource

import (
	"bytes"
	"errors"

	"github.com/gantry-go/gantry/internal/errs"
)

// Trim drops a byte-order mark, and the NULs that end a C string.
func Trim(text []byte) []byte {
	return bytes.TrimRight(bytes.TrimPrefix(text, []byte("\uFEFF")), "\x00")
}

// CheckBytes refuses text at whose NUL a compiler would silently stop.
func CheckBytes(text []byte) error {
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		return errors.New("the source is UTF-16 text; save it as UTF-8")
	}
	before, _, found := bytes.Cut(Trim(text), []byte{0})
	if !found {
		return nil
	}
	return errs.Errorf("line %d: a NUL byte, where the compiler would stop reading; remove it, or save the source as UTF-8 if it is UTF-16",
		1+bytes.Count(before, []byte("\n")))
}

// Check is CheckBytes for NVIDIA's compilers, which also take a lone CR for a
// space. That is harmless unless it is meant to end a comment or a directive.
func Check(text []byte) error {
	if err := CheckBytes(text); err != nil {
		return err
	}
	n := 0
	for whole := range bytes.Lines(Trim(text)) {
		n++
		whole = bytes.TrimSpace(whole)
		if last := bytes.LastIndexByte(whole, '\r'); last >= 0 &&
			(bytes.Contains(whole[:last], []byte("//")) || bytes.IndexByte(whole, '#') >= 0 || bytes.IndexByte(whole, '\\') >= 0) {
			return errs.Errorf("line %d: lines end in CR (carriage return) alone, which the compiler does not take for a line end; save the source with LF or CRLF", n)
		}
	}
	return nil
}
