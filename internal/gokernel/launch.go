package gokernel

import (
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
)

// launch serves callers that have no Packed of their own: layers, and replays.
func (l *layer) launch(h driver.Stream, in *driver.Launch) error {
	k := l.kernels.get(in.Kernel)
	if k == nil {
		return l.next.Launch(h, in)
	}
	if err := k.check(in.Args); err != nil {
		return err
	}
	s := l.stream(h)
	p := s.spare.Swap(nil)
	if p == nil {
		p = new(Packed)
	}
	defer s.spare.Store(p)
	if p.kernel != k {
		p.layOut(k)
	}
	p.SetGrid(in)
	for i := range in.Args {
		if arg := &in.Args[i]; arg.Kind == driver.ArgBuffer {
			p.SetSlice(i, &arg.View)
		} else {
			copy(p.value(i), arg.Value)
		}
	}
	return p.Launch(h, in.Job)
}

func (k *Kernel) check(args []driver.Arg) error {
	if len(args) != len(k.slots) {
		return errs.Errorf("%s takes %d arguments, not %d", k.name, len(k.slots), len(args))
	}
	for i, p := range k.slots {
		arg := &args[i]
		if p.buffer && arg.Kind != driver.ArgBuffer || !p.buffer && (arg.Kind != driver.ArgValue || len(arg.Value) != p.size) {
			return errs.Errorf("argument %d of %s does not fit parameter %s", i+1, k.name, k.params[i].Name)
		}
	}
	return nil
}
