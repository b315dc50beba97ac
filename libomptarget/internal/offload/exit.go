//go:build linux && amd64

package offload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/discovery"
	"github.com/gantry-go/gantry/internal/dl"
)

// holdCUDA comes before CUDA starts, and puts off its end until the program's destructors
// have run. See handlers.h. The library stays loaded.
func (p *Process) holdCUDA() {
	names := dl.CUDANames()
	if path, _ := listingSetting("GANTRY_CUDA_LIBRARY"); path != "" {
		names = []string{path}
	}
	skipped, _ := listingSetting(discovery.SkipSetting)
	for _, name := range names {
		if discovery.Check(skipped, name) != nil {
			return
		}
		if library, err := dl.Open(name); err == nil { // the driver reports a failure
			p.holdHandlers.Call(uintptr(library.Func("cuInit")))
			return
		}
	}
}

// patience bounds the waits of a process that is exiting.
const patience = 5 * time.Second

// excuse deals with a failure during exit, where the vendor's driver or our own runtime
// may be gone. A thread that merely was still busy lets the process end without it.
func (p *Process) excuse(err error) error {
	switch p.exiting.Load() {
	case 0:
		return err
	case int64(unix.Gettid()):
	default:
		time.Sleep(patience)
	}
	return fmt.Errorf("%w; the process is exiting, and a GPU's driver may have ended first: see GANTRY_OPENMP_EARLY", err)
}

// exit comes from atexit, before the handlers of the vendors' drivers. Destructors
// of the program's may follow it, and use the devices.
func (p *Process) exit(*struct{}) (int, error) {
	if p.exiting.Swap(int64(unix.Gettid())) == 0 {
		p.windDown(func(d *device) bool { return !p.listingOf(d.family).lasts })
	}
	return 0, nil
}

// windDown readies some of the devices for the end of their driver.
func (p *Process) windDown(some func(*device) bool) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_ = p.locked(func() error {
		for _, d := range *p.devices.Load() {
			if d.dev != nil && some(d) {
				for _, lib := range slices.Backward(p.libraries) {
					p.destruct(d.images[lib])
				}
				_ = d.dev.Trim(ctx) // or else the pool might free memory while the driver ends
			}
		}
		return nil
	})
}

func (p *Process) destruct(img *image) {
	if err := img.destruct(); err != nil {
		p.warn("%v", err)
	}
}

// end comes last of all. It closes the runtime only if layers have reports to write.
func (p *Process) end(*struct{}) (int, error) {
	p.windDown(func(d *device) bool { return p.listingOf(d.family).lasts })
	if p.layers == "" {
		return 0, nil
	}
	var rt *gantry.Runtime
	_ = p.locked(func() error {
		if rt = p.rt; rt == nil {
			say("there is no report, because no device was used; LIBOMPTARGET_INFO=16 tells why regions run on the host")
		}
		return nil
	})
	if rt == nil {
		return 0, nil
	}
	for _, d := range *p.devices.Load() {
		d.close(strings.Contains(strings.ToLower(p.layers), "leaks"))
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience) // another thread may be in a kernel that never ends
	defer cancel()
	if err := rt.Shutdown(ctx); errors.Is(err, context.DeadlineExceeded) {
		p.warn("%v", errors.Join(err, rt.Flush()))
	} else if err != nil {
		p.tell(infoDevices, "%v", err) // a vendor's driver may have ended before us
	}
	return 0, nil
}
