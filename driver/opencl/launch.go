package opencl

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// A launcher is a cl_kernel, and what its arguments are set to.
type launcher struct {
	dev     *device
	id      kernelID
	queue   queueID // of its last launch
	params  []devimage.Param
	frame   frame
	args    []argument
	changed []int   // the arguments that this launch must set
	spent   []memID // sub-buffers to release after this launch
}

// enoughLaunchers is how many a kernel has before its streams share them.
const enoughLaunchers = 16

// An argument knows a buffer by its driver.Buffer, which is never used again,
// and not by its cl_mem, whose address a later buffer may get.
type argument struct {
	valid  bool
	kind   driver.ArgKind
	value  []byte
	view   driver.View
	local  int
	object memID
}

func (d *device) launch(h driver.Stream, launch *driver.Launch) error {
	s, k := d.streams.Get(h), d.kernels.Get(launch.Kernel)
	if s == nil {
		return native.Stale("stream")
	}
	if k == nil {
		return native.Stale("kernel")
	}
	if err := k.check(launch.Args); err != nil {
		return err
	}
	// These two count a grid's groups in 32 bits: one then crashes, and the other runs none.
	if g := &launch.Groups; uint64(g[0])*uint64(g[1])*uint64(g[2]) > math.MaxUint32 && (d.name == pocl || d.name == rusticl) {
		return errs.Errorf("%w: the grid has %v groups, and this driver runs fewer than 2^32 at once; use larger groups, or several launches", errors.ErrUnsupported, *g)
	}
	l, err := k.take(s.id)
	if err != nil {
		return err
	}
	defer k.put(l)
	l.queue = s.id
	if l.args == nil {
		l.params, l.args = k.info.Params, make([]argument, len(launch.Args))
	}

	if err = l.enqueue(s, launch); err == nil {
		err = s.flush(&l.frame)
	}
	for _, id := range l.spent {
		if failed := drop(&d.releaseMem, id, false); failed != nil {
			err = errs.Join(err, failed, s.Finish())
		}
	}
	l.spent = l.spent[:0]
	return err
}

// check refuses what drivers crash on and the runtime may not know of.
func (k *kernel) check(args []driver.Arg) error {
	if len(args) != len(k.memory) {
		return errs.Errorf("the kernel takes %d arguments, not %d", len(k.memory), len(args))
	}
	local := k.local
	for i := range args {
		switch arg := &args[i]; {
		case k.memory[i] && arg.Kind == driver.ArgValue:
			return errs.Errorf("argument %d is a value, and the kernel takes a buffer or local memory there", i+1)
		case arg.Kind == driver.ArgLocal:
			local += arg.Local
		}
	}
	if limit := k.module.dev.info.LocalMemory; local > limit {
		return errs.Errorf("the kernel needs %d bytes of local memory, and the device has %d", local, limit)
	}
	return nil
}

// take prefers the launcher that the queue had last, whose arguments are likely
// to be right already.
func (k *kernel) take(q queueID) (*launcher, error) {
	k.mu.Lock()
	i := slices.IndexFunc(k.spare, func(l *launcher) bool { return l.queue == q || l.queue == 0 })
	if i < 0 && len(k.spare) < enoughLaunchers {
		k.mu.Unlock()
		return k.newLauncher()
	}
	defer k.mu.Unlock()
	i = max(i, 0) // the one that has rested longest
	l := k.spare[i]
	k.spare = slim.Delete(k.spare, i, i+1)
	return l, nil
}

func (k *kernel) put(l *launcher) {
	k.mu.Lock()
	k.spare = append(k.spare, l)
	k.mu.Unlock()
}

func (l *launcher) enqueue(s *stream, launch *driver.Launch) (err error) {
	l.changed = l.changed[:0]
	for i := 0; i < len(launch.Args) && err == nil; i++ {
		err = l.update(i, &launch.Args[i])
	}
	switch {
	case err != nil:
	case s.tail == nil:
		err = l.run(launch, nil)
	default:
		err = s.tail.follow(l.dev, &l.frame, func(event *uintptr) error { return l.run(launch, event) })
	}
	if err != nil {
		for _, i := range l.changed {
			l.args[i].valid = false
		}
	}
	return err
}

// update notes what argument i is to be, unless it has that value already.
func (l *launcher) update(i int, arg *driver.Arg) (err error) {
	last := &l.args[i]
	same, lasting := last.valid && last.kind == arg.Kind, true
	switch arg.Kind {
	case driver.ArgValue:
		if same && bytes.Equal(last.value, arg.Value) {
			return nil
		}
		last.value = append(last.value[:0], arg.Value...)
	case driver.ArgLocal:
		if same && last.local == arg.Local {
			return nil
		}
		last.local = arg.Local
	case driver.ArgBuffer:
		if same && last.view == arg.View {
			return nil
		}
		last.view = arg.View
		if last.object, lasting, err = l.memory(arg.View); err != nil {
			err = errs.Errorf("argument %d: %w", i+1, err)
		}
	}
	last.kind, last.valid = arg.Kind, lasting
	l.changed = append(l.changed, i)
	return err
}

// native returns what clSetKernelArg takes.
func (a *argument) native() (size, value uintptr) {
	switch a.kind {
	case driver.ArgValue:
		return uintptr(len(a.value)), uintptr(unsafe.Pointer(unsafe.SliceData(a.value)))
	case driver.ArgLocal:
		return uintptr(a.local), 0
	}
	return wordSize, uintptr(unsafe.Pointer(&a.object))
}

// run sets the arguments that have changed, and queues the kernel. It leaves Go
// once for all of that, unless the driver needs care between the calls.
func (l *launcher) run(launch *driver.Launch, event *uintptr) error {
	d, fr := l.dev, &l.frame
	for i := range 3 {
		fr.local[i], fr.global[i] = uintptr(launch.Group[i]), uintptr(launch.Group[i]*launch.Groups[i])
	}
	args := [...]uintptr{uintptr(l.queue), uintptr(l.id), uintptr(launch.Dims), 0,
		uintptr(unsafe.Pointer(&fr.global)), uintptr(unsafe.Pointer(&fr.local)), 0, 0, uintptr(unsafe.Pointer(event))}
	if d.name == rusticl {
		for _, i := range l.changed {
			if err := l.set(i); err != nil {
				return l.refused(i, err)
			}
		}
		return fr.call(&d.enqueueKernel, args[:]...)
	}

	for _, i := range l.changed {
		size, value := l.args[i].native()
		fr.batch.Add(&d.setKernelArg.Func, uintptr(l.id), uintptr(i), size, value)
	}
	fr.batch.Add(&d.enqueueKernel.Func, args[:]...)
	last, err := fr.batch.Run()
	if last < len(l.changed) {
		return l.refused(l.changed[last], err)
	} else if statusOf(err) == outOfResources {
		return errs.Errorf("%w; the kernel's local variables, registers or local memory may be more than the device has free", err)
	}
	return err
}

func (l *launcher) set(i int) error {
	size, value := l.args[i].native()
	err := l.frame.call(&l.dev.setKernelArg, uintptr(l.id), uintptr(i), size, value)
	if err != nil && l.args[i].kind == driver.ArgValue && l.dev.name == rusticl && l.params[i].Class == "" {
		// It leaves the padding at a struct's end out of the struct's size.
		for padding := uintptr(1); statusOf(err) == invalidArgSize && padding < min(size&-size, 8); padding++ {
			err = l.frame.call(&l.dev.setKernelArg, uintptr(l.id), uintptr(i), size-padding, value)
		}
	}
	return err
}

// refused explains clSetKernelArg's error for argument i.
func (l *launcher) refused(i int, err error) error {
	if statusOf(err) == invalidArgSize {
		size, _ := l.args[i].native()
		err = errs.Errorf("the kernel takes something of another size than these %d bytes: %w", size, err)
	}
	return errs.Errorf("argument %d: %w", i+1, err)
}

// memory returns the object for a view, and whether it outlasts this launch.
func (l *launcher) memory(v driver.View) (id memID, lasting bool, err error) {
	if v.Buffer == 0 {
		return 0, true, nil
	}
	b := l.dev.buffers.Get(v.Buffer)
	if b == nil {
		return 0, false, native.Stale("buffer")
	}
	if id, lasting, err = b.view(v); err == nil && !lasting {
		l.spent = append(l.spent, id)
	}
	return id, lasting, err
}
