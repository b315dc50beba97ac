package culike

import (
	"errors"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
)

func (d *Device) lendStream(h driver.Stream, f func() error) error {
	if d.streams.Get(h) == nil {
		return native.Stale("stream")
	}
	return d.Lend(f)
}

func (d *Device) native(o driver.Object) (h uintptr, offset int, err error) {
	switch o := o.(type) {
	case driver.Stream:
		if s := d.streams.Get(o); s != nil {
			return s.native, 0, nil
		}
	case driver.Event:
		if e := d.event(o); e != nil {
			return e.native, 0, nil
		}
	case driver.Buffer:
		if b := d.buffers.Get(o); b != nil {
			return b.native, 0, nil
		}
	case driver.Module:
		if m := d.modules.Get(o); m != nil {
			return m.Native, 0, nil
		}
	case driver.Graph:
		if g := d.graphs.Get(o); g != nil {
			return g.native, 0, nil
		}
	default:
		return 0, 0, errs.Errorf("%w: a %T has no native handle", errors.ErrUnsupported, o)
	}
	return 0, 0, native.Stale("object")
}
