package cuda

import (
	_ "embed"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver/internal/culike"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

//go:embed pinned.ptx
var pinnedPTX string

// A copier is the kernel that copies from pinned memory to pinned memory. Every
// cuMemcpy call does that on the CPU, after waiting for the stream.
type copier struct {
	mu     sync.Mutex     // guards module until kernel is set, and orders the loading
	module *culike.Module // nil if this machine compiles no PTX
	kernel atomic.Pointer[culike.Kernel]
}

// loadCopier is first called when pinned memory appears, and not at the first
// copy, because loading code may wait for the device too.
func (d *device) loadCopier() (*culike.Kernel, error) {
	c := &d.copier
	if k := c.kernel.Load(); k != nil {
		return k, nil
	}
	defer slim.Hold(&c.mu)()
	if k := c.kernel.Load(); k != nil {
		return k, nil
	}
	m, err := d.loadCode(&devimage.Image{Format: devimage.FormatPTX, Data: []byte(pinnedPTX)})
	if s := culike.StatusOf(err); s == errNoJIT || s == errJITDisabled {
		c.kernel.Store(new(culike.Kernel))
		return c.kernel.Load(), nil
	}
	if err != nil {
		return nil, err
	}
	k, err := d.NewKernel(m, "gantry_copy")
	if err != nil {
		return nil, errs.Join(err, d.UnloadCode(m))
	}
	c.module = m
	c.kernel.Store(k)
	return k, nil
}

func (d *device) unloadCopier() error {
	defer slim.Hold(&d.copier.mu)()
	if d.copier.module == nil {
		return nil
	}
	return d.UnloadCode(d.copier.module)
}

func (d *device) copy(stream culike.Handle, dst, src uintptr, size int, bothPinned bool) error {
	if bothPinned {
		k, err := d.loadCopier()
		if err != nil {
			return err
		}
		if d.copier.module != nil { // otherwise waiting is all that is left
			const group, bytesPerItem = 256, 16
			return d.LaunchOwn(stream, k, min(size/(group*bytesPerItem)+1, d.gpu.info.ComputeUnits), group, dst, src, uintptr(size))
		}
	}
	// Addresses are unique across devices, so they tell CUDA which way to copy.
	return d.Call(&d.cu.MemcpyAsync, dst, src, uintptr(size), stream)
}
