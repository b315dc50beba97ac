package hip

import (
	"cmp"
	"errors"
	"sync"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/culike"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// importDevice takes any ownership, because a device's number owns nothing.
func (in *instance) importDevice(n driver.NativeDevice, _ driver.Ownership) (*driver.Device, int, error) {
	if n.API != name {
		return nil, 0, errs.Errorf("the API is %q, not %q", n.API, name)
	}
	if n.Context != 0 {
		return nil, 0, errors.New("HIP's contexts are deprecated: leave Context zero, and give the device's number")
	}
	t, err := in.open(int(n.Device))
	return t, int(n.Device), err
}

func (d *device) importStream(h uintptr, own driver.Ownership) (driver.Stream, error) {
	if h == streamLegacy {
		h = 0 // the same stream, under the name that every call of every version knows
	}
	return d.ImportStream(h, own, func() error {
		switch on := int(int32(d.hip.GetStreamDeviceID.Raw(h))); {
		case on < 0:
			return errs.Errorf("%#x is no stream that HIP knows", h)
		case on != d.gpu.ordinal:
			return native.Foreign("stream")
		}
		return nil
	})
}

// An allocation is what HIP knows of an address.
type allocation struct {
	ordinal      int32
	managed      uint32
	onDevice     uintptr
	onHost       *byte // nil for device memory
	offset, size uintptr
	registered   bool // the program's own memory, which hipHostRegister has pinned
}

// allocation avoids two attributes. The numbers of memory types changed in HIP 6,
// and a range's size is cut to 32 bits.
func (hip *api) allocation(address uintptr) (*allocation, error) {
	a := new(allocation)
	get := func(into unsafe.Pointer, attribute pointerAttribute) error {
		return hip.PointerGetAttribute.Call(uintptr(into), uintptr(attribute), address)
	}
	var start, base uintptr
	err := cmp.Or(
		get(unsafe.Pointer(&a.ordinal), pointerOrdinal),
		get(unsafe.Pointer(&a.managed), pointerManaged),
		get(unsafe.Pointer(&a.onDevice), pointerOnDevice),
		get(unsafe.Pointer(&start), pointerRangeStart),
		hip.MemGetAddressRange.Call(uintptr(unsafe.Pointer(&base)), uintptr(unsafe.Pointer(&a.size)), address))
	if err != nil {
		return nil, err
	}
	if err := get(unsafe.Pointer(&a.onHost), pointerOnHost); err != nil && culike.StatusOf(err) != culike.ErrInvalidValue {
		return nil, err
	}
	a.offset, a.registered = cmp.Or(uintptr(unsafe.Pointer(a.onHost)), a.onDevice)-start, base == 0
	return a, nil
}

type variables struct {
	mu    sync.Mutex // guards count
	count map[uintptr]int
}

type findGlobal = func(driver.Module, string) (uintptr, int, error)

func (v *variables) noting(find findGlobal) findGlobal {
	v.count = map[uintptr]int{}
	return func(m driver.Module, name string) (uintptr, int, error) {
		at, size, err := find(m, name)
		if err == nil {
			defer slim.Hold(&v.mu)()
			v.count[at]++
		}
		return at, size, err
	}
}

func (v *variables) take(at uintptr) bool {
	defer slim.Hold(&v.mu)()
	n := v.count[at]
	if v.count[at]--; n <= 1 {
		delete(v.count, at)
	}
	return n > 0
}

func (d *device) importBuffer(h uintptr, size int, own driver.Ownership) (driver.Memory, error) {
	owned, err := native.Owns(title, "memory", own)
	if err != nil {
		return driver.Memory{}, err
	}
	variable := d.variables.take(h)
	var a *allocation
	err = d.Do(func() (err error) { a, err = d.hip.allocation(h); return err })
	switch {
	case culike.StatusOf(err) == culike.ErrInvalidValue || err == nil && a.offset >= a.size:
		err = errs.Errorf("%#x is not the address of memory that this device can use", h)
	case err != nil:
	case int(a.ordinal) != d.gpu.ordinal && !variable:
		err = native.Foreign("memory")
	case owned && a.registered:
		err = errors.New("HIP cannot free memory that hipHostRegister has pinned: use Borrow")
	default:
		err = native.CheckRange(a.offset, a.size, size, owned)
	}
	if err != nil {
		return driver.Memory{}, err
	}
	var host []byte
	if a.onHost != nil && a.managed == 0 {
		host = unsafe.Slice(a.onHost, a.size-a.offset)[:size]
	}
	return d.AddBuffer(a.onDevice, host, owned)
}

// importModule takes the caller's word: HIP names neither a module's device nor its kernels.
func (d *device) importModule(h uintptr, own driver.Ownership) (driver.Module, []string, error) {
	owned, err := native.Owns(title, "a module", own)
	if err != nil {
		return 0, nil, err
	}
	if h == 0 {
		return 0, nil, native.Null("module")
	}
	d.Output.Expect(nil)
	return d.AddModule(&culike.Module{Native: h, Owned: owned}), nil, nil
}
