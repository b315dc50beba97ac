package devimage

import (
	"hash/crc32"
	"unsafe"

	"github.com/gantry-go/gantry/internal/errs"
)

// A Table is a package-level variable that a kernel has a copy of. A launch fails
// if the two differ, except on the host, which reads the variable itself.
type Table struct {
	Kernel, Name string
	Bytes        []byte // the variable's own memory

	_ struct{}
}

// TableOf describes a variable. Only generated code calls it.
func TableOf[T any](kernel, name string, table *T) Table {
	return Table{Kernel: kernel, Name: name, Bytes: unsafe.Slice((*byte)(unsafe.Pointer(table)), unsafe.Sizeof(*table))}
}

// Watch gives what [Generated] has returned its tables. Only generated code calls it.
func Watch(images []Image, tables ...Table) []Image {
	for i := range images {
		if images[i].Format == FormatIR || images[i].Format == FormatGo {
			images[i].Tables = tables
		}
	}
	return images
}

// CheckTable returns an error unless a package-level variable that a kernel reads
// still has the CRC-32 of the copy in its images. Only generated code of formats 1
// and 2 calls it.
func CheckTable[T any](kernel, name string, table *T, sum uint32) error {
	if crc32.ChecksumIEEE(TableOf(kernel, name, table).Bytes) == sum {
		return nil
	}
	return errs.Errorf("gantry: launch %s: %s has changed since gantry gen copied it into the kernel; "+
		"run go generate or, if the program writes to it, pass it as a parameter", kernel, name)
}
