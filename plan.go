package gantry

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/command"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/gokernel"
)

// A plan is a launch in the driver's form. A stream keeps the plans of its recent
// kernels, so that a launch like an earlier one only fills in its arguments.
type plan struct {
	call   command.Call // the plan belongs to whoever has begun it
	next   *plan        // the one that was taken after it last time; guarded as plans are
	kernel *loadedKernel
	sig    *signature // what launch.Args is laid out for
	grid   Grid       // what the geometry is laid out for, if hasItems

	hasItems bool
	mustFold bool // the grid is too large for the device, and another variant of the kernel takes it
	launch   driver.Launch
	values   []byte // of launch.Args, unless they lie in packed
	packed   gokernel.Packed
	command  command.Command
}

// plans are guarded by the stream's holdings' lock.
type plans struct {
	kept []*plan
	last *plan
	turn int // where to look for one to replace
}

const mostPlans = 64

// take returns a plan that is not in use, one for k if there is one.
func (ps *plans) take(k *Kernel) (p *plan, isForK bool) {
	last := ps.last
	if last != nil && last.next != nil && !last.next.call.Busy() && last.next.isFor(k) {
		ps.last = last.next
		return ps.last, true
	}
	if ps.last, isForK = ps.find(k); last != nil {
		last.next = ps.last
	}
	return ps.last, isForK
}

func (ps *plans) find(k *Kernel) (p *plan, isForK bool) {
	for _, p := range ps.kept {
		if !p.call.Busy() && p.isFor(k) {
			return p, true
		}
	}
	return ps.takeOther(), false
}

func (ps *plans) takeOther() *plan {
	if len(ps.kept) < mostPlans {
		ps.kept = append(ps.kept, new(plan))
		return ps.kept[len(ps.kept)-1]
	}
	for range ps.kept {
		ps.turn = (ps.turn + 1) % mostPlans
		if p := ps.kept[ps.turn]; !p.call.Busy() {
			return p
		}
	}
	return new(plan)
}

func (p *plan) isFor(k *Kernel) bool { return k != nil && p.kernel != nil && p.kernel.Kernel == *k }

func (p *plan) setKernel(k *loadedKernel) {
	p.kernel, p.sig, p.hasItems = k, nil, false
	p.launch.Kernel, p.launch.Info = k.handle, &k.info
}

// setTypes checks the arguments' types, and makes room for their values.
func (p *plan) setTypes(args []any, goKernels gokernel.Finder) error {
	sig := p.kernel.signature.Load()
	if !sig.matches(args) {
		types := make([]reflect.Type, len(args))
		for i, arg := range args {
			types[i] = reflect.TypeOf(arg)
		}
		var err error
		if sig, err = checkSignature(types, &p.kernel.info); err != nil {
			return err
		}
		p.kernel.signature.Store(sig)
	}

	p.sig, p.hasItems, p.command = nil, false, command.Command{Kind: command.Launch, Kernel: &p.launch}
	if m := p.kernel.module; m.Tables != nil {
		p.command.Check = &m.Tables
	}
	p.values = slices.Grow(p.values[:0], sig.valueBytes)[:sig.valueBytes]
	p.launch.Args = p.launch.Args[:0]
	for i := range sig.args {
		t := &sig.args[i]
		arg := driver.Arg{Kind: t.kind}
		if t.kind == driver.ArgValue {
			arg.Value = p.values[t.offset : t.offset+t.size : t.offset+t.size]
		}
		p.launch.Args = append(p.launch.Args, arg)
	}
	if goKernels != nil {
		if k := goKernels(p.launch.Kernel); k != nil {
			if err := p.packed.Bind(k, p.launch.Args); err != nil {
				return err
			}
			p.command.Packed = &p.packed
		}
	}
	p.sig = sig
	return nil
}

// setArgs fills in the arguments, holds the buffers and reserves a turn. It is
// called with the stream's holdings locked, and unlocks them. It keeps no pointer
// to an argument, so that callers need not allocate them.
func (p *plan) setArgs(s *Stream, args []any) error {
	defer s.state.Holdings.Unlock()
	if !p.sig.matches(args) || len(p.launch.Args) != len(args) {
		if err := p.setTypes(args, s.device.ctx.goKernels); err != nil {
			return err
		}
		if s.state.Records() {
			p.command.Origin = &origin{p.kernel, p.sig, &s.device.ctx.info}
		}
	}
	local := 0
	for i := range args {
		var err error
		switch arg, data := &p.launch.Args[i], pointerIn(&args[i]); arg.Kind {
		case driver.ArgValue:
			setValue(arg.Value, data)
		case driver.ArgBuffer:
			v := (*Buffer[byte])(data).asView()
			if err = s.useLocked(&p.call, v); err != nil {
				break
			}
			if arg.View = v.all(); p.command.Packed != nil {
				p.packed.SetSlice(i, &arg.View)
			}
		case driver.ArgLocal:
			arg.Local = (*LocalMemory)(data).bytes
			err = checkLocal(arg.Local, local, s.device.ctx.info.LocalMemory)
			local += arg.Local
		}
		if err != nil {
			return errs.Errorf("%s: %w", p.sig.args[i].label, err)
		}
	}
	p.call.ReserveLocked()
	return nil
}

func setValue(value []byte, data unsafe.Pointer) {
	switch len(value) {
	case 4:
		*(*[4]byte)(value) = *(*[4]byte)(data)
	case 8:
		*(*[8]byte)(value) = *(*[8]byte)(data)
	default:
		copy(value, unsafe.Slice((*byte)(data), len(value)))
	}
}

func checkLocal(bytes, earlier, limit int) error {
	switch {
	case bytes <= 0:
		return errs.Errorf("local memory of %d bytes is not positive", bytes)
	case bytes > orUnlimited(limit)-earlier:
		return errs.Errorf("local memory of %d bytes is over the device's limit of %d in all", bytes, limit)
	}
	return nil
}

// setGrid lays out the geometry, and sets hasItems and mustFold.
func (p *plan) setGrid(g *Grid, dev *DeviceInfo) (err error) {
	from, limits := p.kernel.module.from, dev.MaxGroups
	if from.isLowered() {
		limits = [3]int{goabi.MaxGroups, goabi.MaxGroups, goabi.MaxGroups}
	}
	p.grid = *g
	if p.hasItems, err = g.layOut(&p.launch, p.launch.Info, dev, limits); p.hasItems && p.command.Packed != nil {
		p.packed.SetGrid(&p.launch)
	}
	p.mustFold = p.hasItems && from.isLowered() && !from.Folded && isTooLarge(&p.launch, dev, from.Format)
	return err
}
