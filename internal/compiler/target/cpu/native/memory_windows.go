package native

import (
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/gantry-go/gantry/internal/errs"
)

func mapCode(code []byte) ([]byte, error) {
	size := uintptr(len(code))
	addr, err := windows.VirtualAlloc(0, size, windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	pages := unsafe.Slice(*(**byte)(unsafe.Pointer(&addr)), size)
	copy(pages, code)
	var old uint32
	if err := windows.VirtualProtect(addr, size, windows.PAGE_EXECUTE_READ, &old); err != nil {
		return nil, errs.Join(err, unmapCode(pages))
	}
	return pages, nil
}

func unmapCode(pages []byte) error {
	return windows.VirtualFree(uintptr(unsafe.Pointer(&pages[0])), 0, windows.MEM_RELEASE)
}
