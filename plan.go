package gantry

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
)

// A plan is a launch in the driver's form. A stream keeps the plans of its recent
// kernels, so that a launch like an earlier one only fills in its arguments.
type plan struct {
	claim  // the plan belongs to the call that has the claim
	kernel *loadedKernel
	sig    *signature // what launch.Args is laid out for
	grid   Grid       // what the geometry is laid out for, if hasItems

	hasItems bool
	unready  []*allocation // the buffers whose first contents the launch must wait for
	launch   driver.Launch
	values   []byte
}

// plans are guarded by the stream's holdings.mu.
type plans struct {
	kept []*plan
	turn int // where to look for one to replace
}

const mostPlans = 16

// take returns a plan that it has marked busy, one for k if there is one.
func (ps *plans) take(k *Kernel) *plan {
	for _, p := range ps.kept {
		if !p.busy && p.isFor(k) {
			p.busy = true
			return p
		}
	}
	return ps.takeOther()
}

func (ps *plans) takeOther() *plan {
	if len(ps.kept) < mostPlans {
		ps.kept = append(ps.kept, &plan{claim: claim{busy: true}})
		return ps.kept[len(ps.kept)-1]
	}
	for range ps.kept {
		ps.turn = (ps.turn + 1) % mostPlans
		if p := ps.kept[ps.turn]; !p.busy {
			p.busy = true
			return p
		}
	}
	return &plan{claim: claim{busy: true}}
}

func (p *plan) isFor(k *Kernel) bool { return k != nil && p.kernel != nil && p.kernel.Kernel == *k }

func (p *plan) setKernel(k *loadedKernel) {
	p.kernel, p.sig, p.hasItems = k, nil, false
	p.launch.Kernel, p.launch.Info = k.handle, &k.info
}

// setTypes checks the arguments' types, and makes room for their values.
func (p *plan) setTypes(args []any) error {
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

	p.sig = sig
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
	return nil
}

// setArgs fills in the arguments, and holds the buffers. It is called with the
// stream's holdings.mu held, and unlocks it. It keeps no pointer to an argument,
// so that callers need not allocate them.
func (p *plan) setArgs(st *streamState, args []any) error {
	defer st.holdings.mu.Unlock()
	p.unready = p.unready[:0]
	if !p.sig.matches(args) || len(p.launch.Args) != len(args) {
		if err := p.setTypes(args); err != nil {
			return err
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
			if err = st.holdBuffer(&p.claim, v); err != nil {
				break
			}
			if arg.View = v.all(); !v.alloc.readyOn(&st.line) {
				p.unready = append(p.unready, v.alloc)
			}
		case driver.ArgLocal:
			arg.Local = (*LocalMemory)(data).bytes
			err = checkLocal(arg.Local, local, st.ctx.info.LocalMemory)
			local += arg.Local
		}
		if err != nil {
			return fmt.Errorf("%s: %w", p.sig.args[i].label, err)
		}
	}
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

// holdBuffer adds a buffer of the stream's device to a claim. It is called with
// st.holdings.mu held.
func (st *streamState) holdBuffer(c *claim, v *view) error {
	if v != nil && v.alloc != nil && v.alloc.ctx != st.ctx {
		return v.alloc.errNotOn("buffer", st.ctx)
	}
	if err := v.check(); err != nil {
		return err
	}
	open := st.holdings.hold(c, &v.alloc.object)
	runtime.KeepAlive(v.whole)
	if !open {
		return errClosed("buffer")
	}
	return nil
}

func checkLocal(bytes, earlier, limit int) error {
	switch {
	case bytes <= 0:
		return fmt.Errorf("local memory of %d bytes is not positive", bytes)
	case bytes > orUnlimited(limit)-earlier:
		return fmt.Errorf("local memory of %d bytes is over the device's limit of %d in all", bytes, limit)
	}
	return nil
}

// setGrid lays out the geometry, and sets hasItems.
func (p *plan) setGrid(g *Grid, dev *DeviceInfo) (err error) {
	if !p.hasItems || p.grid != *g {
		p.grid = *g
		p.hasItems, err = g.layOut(&p.launch, p.launch.Info, dev)
	}
	return err
}
