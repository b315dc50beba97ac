//go:build unix

package native

import (
	"golang.org/x/sys/unix"

	"github.com/gantry-go/gantry/internal/errs"
)

// mapCode leaves the instruction cache to the system, which sees to it when a page becomes executable.
func mapCode(code []byte) ([]byte, error) {
	pages, err := unix.Mmap(-1, 0, len(code), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	copy(pages, code)
	if err := unix.Mprotect(pages, unix.PROT_READ|unix.PROT_EXEC); err != nil {
		return nil, errs.Join(err, unix.Munmap(pages))
	}
	return pages, nil
}

func unmapCode(pages []byte) error { return unix.Munmap(pages) }
