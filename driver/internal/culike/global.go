package culike

import (
	"strings"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
)

func (d *Device) global(h driver.Module, name string) (at uintptr, size int, err error) {
	m := d.modules.Get(h)
	if m == nil {
		return 0, 0, native.Stale("module")
	}
	if name != "" && !strings.Contains(name, "\x00") {
		err = d.Do(func() error {
			return d.API.ModuleGetGlobal.Call(uintptr(unsafe.Pointer(&at)), uintptr(unsafe.Pointer(&size)),
				m.Native, uintptr(unsafe.Pointer(dl.CString(name))))
		})
		if StatusOf(err) != ErrNotFound {
			return at, size, err
		}
	}
	return 0, 0, errs.Errorf("%w %q", driver.ErrNoGlobal, name)
}
