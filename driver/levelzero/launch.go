package levelzero

import (
	"encoding/binary"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// slot is the room that a value of that size takes among a stream's values.
func slot(size int) int { return (size + 15) &^ 15 }

func (d *device) launch(h driver.Stream, l *driver.Launch) error {
	k := d.kernels.Get(l.Kernel)
	if k == nil {
		return native.Stale("kernel")
	}
	const gridSize = int(unsafe.Sizeof(groupCount{}))
	size, local := slot(gridSize), k.local
	for i := range l.Args {
		arg := &l.Args[i]
		if arg.Kind == driver.ArgBuffer && arg.View.Buffer != 0 && d.buffers.Get(arg.View.Buffer) == nil {
			return native.Stale("buffer")
		}
		if arg.Kind == driver.ArgLocal {
			local += arg.Local
		}
		size += slot(max(len(arg.Value), pointerSize))
	}
	if limit := d.gpu.info.LocalMemory; local > limit {
		return errs.Errorf("the launch needs %d bytes of local memory, with the kernel's own %d, and the device has %d", local, k.local, limit)
	}

	s, err := d.enter(h)
	if err != nil {
		return err
	}
	defer s.mu.Unlock()
	values := s.reserve(size)
	*(*groupCount)(unsafe.Pointer(&values[0])) = groupCount{uint32(l.Groups[0]), uint32(l.Groups[1]), uint32(l.Groups[2])}
	d.setArgs(&s.batch, k, l.Args, values[slot(gridSize):])

	defer slim.Hold(&k.mu)()
	if k.group != l.Group {
		s.batch.Add(&d.ze.KernelSetGroupSize, uintptr(k.native), uintptr(l.Group[0]), uintptr(l.Group[1]), uintptr(l.Group[2]))
	}
	k.group = l.Group
	if err = s.submit(&d.ze.CommandListAppendLaunchKernel, uintptr(s.native), uintptr(k.native), native.Address(values), 0, 0, 0); err != nil {
		k.group = [3]int{}
	}
	return err
}

// setArgs adds a call for each argument to b, and keeps what they point to in values.
func (d *device) setArgs(b *native.Batch, k *kernel, args []driver.Arg, values []byte) {
	for i := range args {
		size, value := pointerSize, native.Address(values)
		switch arg := &args[i]; {
		case arg.Kind == driver.ArgValue:
			size = copy(values, arg.Value)
		case arg.Kind == driver.ArgLocal:
			size, value = arg.Local, 0
		case arg.View.Buffer == 0:
			value = 0
		default:
			binary.NativeEndian.PutUint64(values, uint64(d.buffers.Get(arg.View.Buffer).at(arg.View.Offset)))
		}
		b.Add(&d.ze.KernelSetArgumentValue, uintptr(k.native), uintptr(i), uintptr(size), value)
		values = values[slot(max(len(args[i].Value), pointerSize)):]
	}
}
